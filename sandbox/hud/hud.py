"""What is on screen over the scene, and when it is laid out again."""

import math
import string
from collections.abc import Callable, Sequence
from pathlib import Path

import moderngl

from sandbox.gpu.call_log import LOG
from sandbox.hud import notices, timing_panel
from sandbox.hud.canvas import Area, Box, Canvas, moved
from sandbox.hud.glyphs import Glyphs
from sandbox.hud.graph import Graph
from sandbox.hud.painter import Layout, Painter
from sandbox.hud.recent_frames import RecentFrames
from sandbox.hud.rows import MARGIN
from sandbox.hud.timing_panel import Status
from sandbox.measure.events import format_fps
from sandbox.measure.record import FrameRecord
from sandbox.measure.summary import FpsCounter
from sandbox.sizes import Size
from sandbox.timing.clocks import Clock

REFRESH = 0.25  # Figures that change faster cannot be read.
MESSAGE_TIME = 2.5
ERROR_TIME = 10.0  # for which an OpenGL error is shown


class Hud:
    """Lays text out a few times a second. Other frames change at most one bar of the graph."""

    @LOG.uncounted()
    def __init__(
        self,
        ctx: moderngl.Context,
        status: Callable[[], Status],
        keys: Callable[[], Sequence[tuple[str, str]]],
        clock: Clock,
        font: Path | None = None,
    ) -> None:
        self.counter = FpsCounter()
        self._keys = keys  # for the help
        self._shows_help = False
        self.error: str | None = None
        self.covered = (0.0, 0.0)  # the size of the F2 panel, at the upper right
        self.corner: str | None = None  # of the panel, or else of the counter alone
        self.activity = ""  # what the scene is slowly doing, beside the counter
        self._clock = clock
        self._status = status
        self._glyphs = Glyphs(ctx, font)
        self._painter = Painter(ctx, self._glyphs.texture)
        self._canvas = Canvas(self._glyphs, 1.0)
        self.messages: list[tuple[str, float]] = []  # each with the time at which it goes
        self._due = 0.0
        self._shown: object = None
        self.set_mode("compact")

    def set_mode(self, mode: str) -> None:
        self.mode = mode
        self.has_panel = mode in ("compact", "full")
        self._history = RecentFrames()
        self._graph = Graph()
        self._due = 0.0

    @property
    def counter_corner(self) -> str:
        return self.corner if self.corner and self.mode == "fps" else "bottom-right"

    def toggle_help(self) -> None:
        self._shows_help = not self._shows_help

    def say(self, message: str, seconds: float = MESSAGE_TIME) -> None:
        """Show it for a moment, in place of any earlier message with the same first word."""
        topic = message.split()[:1]
        others = [(text, end) for text, end in self.messages if text.split()[:1] != topic]
        self.messages = [*others[-1:], (message, self._clock() + seconds)]
        self._due = 0.0

    def observe(self, record: FrameRecord) -> bool:
        """Take a finished frame. True if the once-a-second counter has a new value."""
        if self.has_panel:
            self._history.add(record)
            if bar := self._graph.add(record):
                self._painter.add_bar(*bar)
            if not record.index:
                self._due = 0.0
        return self.counter.count(record.visible_time)

    def is_stale(self, size: Size, scale: float) -> bool:
        """It has changed since it was drawn, and not only in its figures."""
        now = self._clock()
        has_old_message = now >= self._due and any(end <= now for _, end in self.messages)
        has_news = self._due == 0 or has_old_message
        return has_news or self._contents(size, scale) != self._shown

    def draw(self, size: Size, scale: float) -> None:
        if self.is_due(size, scale):
            self.refresh(size, scale)
        self._painter.draw()

    def is_due(self, size: Size, scale: float) -> bool:
        return self._clock() >= self._due or self._contents(size, scale) != self._shown

    @LOG.uncounted()
    def refresh(self, size: Size, scale: float) -> None:
        """Lay it out again, and paint it into its kept picture."""
        self._shown = self._contents(size, scale)
        is_changing = self.has_panel or self.messages or self.activity or self._shows_help
        self._due = self._clock() + REFRESH if is_changing else math.inf
        if scale != self._canvas.scale:
            self._glyphs.clear()
            self._canvas = Canvas(self._glyphs, scale)
        self._glyphs.making_room(lambda: self._lay_out(size, scale))

    def prepare_glyphs(self) -> None:
        """Draw the panel's glyphs now, or its first frame would be a hitch."""
        for size in 11, 12, 13:
            self._canvas.width(string.ascii_letters + string.digits + "(),.:%-_", size)
        self._canvas.width(string.digits + ". ms", 16)

    def draw_as_set(self) -> None:
        """Draw the HUD. The caller has set the state, and premultiplied blending."""
        self._painter.draw_as_set()

    def _contents(self, size: Size, scale: float) -> object:
        is_active = bool(self.activity)
        return size, scale, self.covered, self.counter.fps, self._shows_help, self.error, is_active

    def _lay_out(self, size: Size, scale: float) -> None:
        canvas = self._canvas
        graph = self._graph
        area = size[0] / scale, size[1] / scale
        old_scales = graph.height, graph.ceiling
        canvas.clear()
        hole = self._lay_out_figures(area)
        self._lay_out_notices(area)
        layout = Layout(size, canvas.quads(), canvas.panels, hole)
        graph.height = hole[3] - hole[1] if hole else 0
        lacks_bars = self._painter.paint(layout)
        if lacks_bars or old_scales != (graph.height, graph.ceiling):
            self._painter.set_bars(graph.all_pixels(), graph.oldest)

    def _lay_out_figures(self, area: Area) -> Box | None:
        """The timing panel and the counter. Returns the hole that is left for the graph."""
        counter = format_fps(self.counter.fps)
        figures = self._history.figures()
        covered_width, _ = self.covered
        hole = None
        is_full = self.mode == "full"
        if self.has_panel and timing_panel.has_room(area, covered_width, is_full):
            status = self._status()
            ceiling = timing_panel.graph_ceiling(figures, status)
            self._graph.ceiling = ceiling
            given = self._canvas, status, figures, ceiling, area
            if is_full:
                hole = timing_panel.draw_full(*given)
            else:
                hole = timing_panel.draw_compact(*given, has_finding=bool(self.error))
            hole = self._move_panel(area, hole)
        elif is_full:
            counter += ", no room for the HUD"
        if self.mode != "off":
            notices.draw_counter(self._canvas, counter, self.activity, area)
        if self.counter_corner != "bottom-right":
            self._canvas.move_to(self.counter_corner, area, MARGIN)
        return hole

    def _move_panel(self, area: Area, hole: Box | None) -> Box | None:
        """It stays above the counter. Returns where its hole is then."""
        if not self.corner:
            return hole
        height = area[1] - notices.COUNTER_ROW * (self.corner == "bottom-right")
        x, y = self._canvas.move_to(self.corner, (area[0], height), MARGIN)
        return hole and moved(hole, x, y)

    def _lay_out_notices(self, area: Area) -> None:
        """The help, the error and the messages. The last two keep clear of the F2 panel."""
        canvas = self._canvas
        if self._shows_help:
            notices.draw_help(canvas, self._keys(), area)
        covered_width, covered_height = self.covered
        bottom = area[1] - notices.COUNTER_ROW
        if self.error or covered_height > bottom - notices.MESSAGES_HEIGHT:
            area = max(area[0] / 2, area[0] - covered_width), area[1]
        if self.error:
            bottom = notices.draw_error(canvas, self.error, area, bottom) - 6
        self.messages = [(text, end) for text, end in self.messages if end > self._clock()]
        notices.draw_messages(canvas, [text for text, _ in self.messages], area, bottom)
