"""What the panel shows, and which input is its own."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from slimgui import imgui

from sandbox.display.input.events import Button, InputEvent, Key, Move, Point, Typed, Wheel
from sandbox.errors import InputError
from sandbox.hud.canvas import Area
from sandbox.inspection.texel_view import CHANNELS
from sandbox.live.controls import Controls
from sandbox.live.pacing import CAPS
from sandbox.live.panel.backend import Backend
from sandbox.live.panel.inspector import PICTURE, Inspector
from sandbox.live.panel.line_costs import LineCosts
from sandbox.live.panel.shader_section import ShaderSection
from sandbox.live.panel.shader_view import ShaderView
from sandbox.live.panel.widgets import (
    FIGURE_WIDTH,
    INFINITY_COLOR,
    NAN_COLOR,
    choice,
    figure_beside,
    label,
    param_row,
    range_row,
)
from sandbox.runtime.session import Session
from sandbox.runtime.settings import HUD_MODES
from sandbox.scene.param import Param, params_of
from sandbox.scene.saved_params import file_to_save

_WIDTH = 330
_SOURCE_WIDTH = 800  # while it shows a shader, if that is no more than this share of the window
_SOURCE_SHARE = 0.56
_MARGIN = 10
_COUNTER_HEIGHT = 24
_LOW_WINDOW = 480  # Below this height, only one section starts open.
_LOW_SHARE = 0.55  # of such a window's height, which is the most that the panel takes
_FEW_PARAMS = 8  # With more, a shader's constants start folded.
_WINDOW = (
    imgui.WindowFlags.NO_TITLE_BAR
    | imgui.WindowFlags.NO_MOVE
    | imgui.WindowFlags.ALWAYS_AUTO_RESIZE
    | imgui.WindowFlags.NO_NAV
)


class Panel:
    """`lay_out` runs the widgets, which act on the controls, and `draw` shows the last layout.

    It outlives `hide`, so that it opens again with the same sections.
    """

    def __init__(self, session: Session, controls: Controls) -> None:
        self.inspector = Inspector(session)
        self.shader_view = ShaderView(session)
        self.backend = Backend(session.display, session.settings.font)
        line_costs = LineCosts(session, self.shader_view, controls.edits)
        self._shader_section = ShaderSection(self.shader_view, line_costs, self.backend.code_font)
        self._width: float = _WIDTH
        self._shows_source = False
        self._session = session
        self._scene_time = session.timeline.time
        self._controls = controls
        self._params_name = _params_name(session.file.path)
        self._mouse: Point = (-1.0, -1.0)
        self._box = (0.0, 0.0, 0.0)  # its left, right and bottom edges
        self._held: set[str] = set()  # the buttons that went down on it
        self._has_popup = False
        self._reads_pixels = False
        self._is_laid_out = False
        self._makes_room = False  # The tall Shader section has just opened, so the others fold.

    @property
    def covered(self) -> Area:
        """The width and the height that it takes, from the window's upper right corner."""
        return self._width + _MARGIN, self._box[2]

    @property
    def is_under_mouse(self) -> bool:
        width, height = self.backend.area
        left, right, bottom = self._box
        x, y = self._mouse[0] * width, (1 - self._mouse[1]) * height
        return self._has_popup or (left <= x <= right and _MARGIN <= y <= bottom)

    def handle(self, event: InputEvent) -> bool:
        """Returns whether the event is the panel's alone.

        ImGui takes one step of a click or of typing in each layout. A slow frame may hold a whole
        drag, so each of those steps gets a layout of its own.
        """
        is_ours = self._owns(event)
        is_step = is_ours and not isinstance(event, Wheel)
        is_step |= isinstance(event, Key) and self.backend.is_typing
        if is_step:
            self.lay_out(0.0)  # The mouse arrives first.
        self.backend.take(event)
        if is_step:
            self.lay_out(0.0)
        return is_ours

    def _owns(self, event: InputEvent) -> bool:
        """A drag belongs to whatever it began on."""
        match event:
            case Move(_, position):
                self._mouse = position
            case Button(_, name, True) if self.is_under_mouse:
                self._held.add(name)
                return True
            case Button(_, name, False) if name in self._held:
                self._held.remove(name)
                return True
            case Wheel():
                return self.is_under_mouse
            case Key(_, "f2", _):  # It closes the panel, even in the middle of typing.
                return False
            case Typed() | Key(_, _, "press" | "repeat"):
                return self.backend.is_typing
        return False

    def lay_out(self, seconds: float) -> None:
        """Run the widgets. Call it before the frame, so that what the user changes shows in it."""
        self.backend.begin(seconds)
        width, height = self.backend.area
        wide = min(_SOURCE_WIDTH, _SOURCE_SHARE * width) if self._shows_source else 0
        self._width = max(_WIDTH, round(wide))
        across = max(60, min(self._width, width - 2 * _MARGIN))
        imgui.set_next_window_pos((width - _MARGIN, _MARGIN), pivot=(1, 0))
        most = max(40, height - 2 * _MARGIN - _COUNTER_HEIGHT)
        is_low = height < _LOW_WINDOW
        if is_low:
            most = max(40, _LOW_SHARE * height)
        first = "Parameters" if params_of(self._session.file.scene_type) else "Time"
        imgui.set_next_window_size_constraints((across, 0), (across, most))
        imgui.begin("panel", flags=_WINDOW)
        try:
            imgui.begin_disabled(self._session.replay is not None)
            for title, section in (
                ("Parameters", self._params),
                ("Time", self._time),
                ("Run", self._run),
            ):
                if self._header(title, starts_open=title == first or not is_low):
                    section()
            imgui.end_disabled()
            if not self.is_under_mouse:
                self.shader_view.point_at(self._mouse)
            self._reads_pixels = self._header("Buffers", starts_open=not is_low)
            if self._reads_pixels:
                self._buffers()
            self._makes_room = False
            self._shows_source = self._header("Shader", starts_open=False)
            if self._shows_source:
                self._makes_room = imgui.is_item_toggled_open()
                self._shader_section.lay_out(most, has_opened=self._makes_room)
            elif self.shader_view.question:  # Nothing would say why the picture is gone.
                self.shader_view.pick(None)
            right = width - _MARGIN
            self._box = right - across, right, _MARGIN + imgui.get_window_height()
            self._has_popup = imgui.is_popup_open("", imgui.PopupFlags.ANY_POPUP)
        finally:
            imgui.end()
            imgui.render()
            self._is_laid_out = True

    def draw(self) -> None:
        if not self._is_laid_out:  # It was opened in the middle of this frame.
            self.lay_out(0.0)
        self.backend.draw()

    def hide(self) -> None:
        self.inspector.choose(PICTURE)
        self.shader_view.pick(None)
        self.backend.let_go()
        self._held.clear()

    @property
    def inspected(self) -> str | None:
        """The name of what is shown in place of the picture."""
        return None if self.inspector.chosen == PICTURE else self.inspector.chosen

    def draw_buffer(self) -> None:
        """Draw the inspected buffer or value. Call it before the HUD is drawn."""
        if self.shader_view.probe:
            self.shader_view.draw()
            return
        reads = self._reads_pixels and not self.is_under_mouse
        self.inspector.draw(self._mouse if reads else None)

    def _header(self, title: str, starts_open: bool) -> bool:
        """Returns whether its section is open."""
        if self._makes_room:
            imgui.set_next_item_open(False)
        flags = imgui.TreeNodeFlags.DEFAULT_OPEN if starts_open else imgui.TreeNodeFlags.NONE
        return imgui.collapsing_header(title, flags=flags)[0]

    def _params(self) -> None:
        editor = self._controls.editor
        file = self._session.file
        params = params_of(file.scene_type).values()
        self._param_rows(param for param in params if not param.is_constant)
        if constants := [param for param in params if param.is_constant]:
            flags = imgui.TreeNodeFlags.NO_TREE_PUSH_ON_OPEN
            if len(params) <= _FEW_PARAMS:
                flags |= imgui.TreeNodeFlags.DEFAULT_OPEN
            if imgui.tree_node(f"constants: {len(constants)}###constants", flags):
                self._param_rows(constants)
        if not params:
            imgui.text_disabled("This scene has no Param.")
            return
        if imgui.button("Save"):
            editor.save_params()
            self._params_name = _params_name(file.path)
        imgui.same_line()
        imgui.text_disabled(f"to {self._params_name}")

    def _param_rows(self, params: Iterable[Param[Any]]) -> None:
        editor = self._controls.editor
        chosen = self._session.file.chosen
        for param in params:
            changed, new = param_row(param, editor.value_of(param), param.name in chosen)
            if changed:
                editor.set_param(param, new)

    def _time(self) -> None:
        scrubber = self._controls.scrubber
        playback = self._controls.playback
        time = self._scene_time
        buttons = {
            "To start": lambda: scrubber.go_to(0),
            "Step back": playback.step_back,
            f"{'Play' if time.paused else 'Pause'}###pause": playback.toggle_pause,
            "Step": playback.step,
        }
        width = (imgui.get_content_region_avail()[0] - 15) / 4
        for place, (name, action) in enumerate(buttons.items()):
            if place:
                imgui.same_line()
            if imgui.button(name, (width, 0)):
                action()
        length = scrubber.length
        now = time.elapsed if scrubber.target is None else scrubber.target
        imgui.set_next_item_width(-FIGURE_WIDTH)
        moved, seconds = imgui.slider_float("##time", now, 0, length, "##%.2f")
        if moved or (imgui.is_item_active() and not time.paused):  # Held, it stands still.
            scrubber.go_to(seconds, is_dragged=True)
        figure_beside(f"{now:.2f} of {length:g} s")
        self._loop(length)
        label("time scale", FIGURE_WIDTH)
        flags = imgui.SliderFlags.LOGARITHMIC
        changed, speed = imgui.slider_float("##speed", time.scale, 1 / 16, 16, "##%.2f", flags)
        figure_beside(f"{time.scale:.2f}x")
        if changed:
            playback.set_speed(speed)
        if scrubber.target is not None and scrubber.is_slow:
            imgui.progress_bar(scrubber.progress, overlay=f"replaying, {scrubber.progress:.0%}")

    def _loop(self, length: float) -> None:
        scrubber = self._controls.scrubber
        label("loop")
        changed, loops = imgui.checkbox("##loops", scrubber.loop is not None)
        if changed:
            end = min(length, max(1.0, self._scene_time.elapsed))
            scrubber.set_loop((0.0, end) if loops else None)
        if scrubber.loop:
            imgui.same_line()
            imgui.set_next_item_width(-0.01)
            _, start, end = imgui.drag_float_range2(
                "##loop", *scrubber.loop, 0.02, 0, 1e6, "%.2f s"
            )
            scrubber.set_loop((max(0.0, start), max(end, start + 0.05, 0.05)))

    def _run(self) -> None:
        pacing = self._controls.pacing
        quality = self._controls.quality
        hud = self._controls.hud
        label("vsync")
        if imgui.checkbox("##vsync", self._session.display.vsync)[0]:
            self._controls.say(pacing.toggle_vsync())
        rates = sorted({*CAPS, pacing.cap or 60})
        caps = {"none": None} | {f"{rate:g} FPS": rate for rate in rates}
        if cap := choice("cap", list(caps), f"{pacing.cap:g} FPS" if pacing.cap else "none"):
            self._controls.say(pacing.set_cap(caps[cap]))
        levels = ["auto", *(level.name for level in reversed(self._session.renderer.levels))]
        chosen = "auto" if quality.automatic else quality.name_of(self._session.present.quality)
        if level := choice("quality", levels, chosen):
            self._controls.say(quality.choose(level))
        if mode := choice("HUD", HUD_MODES, hud.mode):
            hud.set_mode(mode)

    def _buffers(self) -> None:
        inspector = self.inspector
        if name := choice("show", inspector.names(), inspector.chosen):
            inspector.choose(name)
            self.shader_view.pick(None)
        if inspector.chosen != PICTURE:
            look = inspector.look
            look.channel = choice("channel", CHANNELS, look.channel) or look.channel
            look.range, wants_fit = range_row(look.range)
            if wants_fit:
                inspector.fit()
            imgui.text_disabled(inspector.about)
            imgui.text_disabled("Stripes would mark")
            for text, color in ("NaN", NAN_COLOR), ("infinity", INFINITY_COLOR):
                imgui.same_line()
                imgui.text_colored(color, text)
            if inspector.odd_values:
                imgui.text(inspector.odd_values)
        if self.shader_view.probe:
            imgui.text_disabled("A shader's value is shown.")
        elif pixel := inspector.pixel:
            label(f"{pixel.x}, {pixel.y}")
            imgui.text(pixel.text)
        else:
            imgui.text_disabled("Point at the picture to read a pixel.")


def _params_name(scene: Path) -> str:
    try:
        return file_to_save(scene).name
    except InputError:  # Saving says what is wrong with it.
        return "a file beside the scene"
