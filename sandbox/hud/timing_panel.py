"""The HUD's panel: the frame's times and the graph, above the compact rows or the full ones."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sandbox.gpu.call_log import Counters
from sandbox.hud import palette
from sandbox.hud.canvas import TEXT_SIZE, Area, Box, Canvas, Color
from sandbox.hud.graph import MARK_SHARE
from sandbox.hud.recent_frames import AVERAGE_FRAMES, Figures
from sandbox.hud.rows import INNER_WIDTH, LEFT, LINE, MARGIN, PADDING, Row, draw_rows, format_ms
from sandbox.measure.causes import UNAVOIDABLE
from sandbox.measure.trends import format_bytes, process_memory

_COMPACT_WIDTH = 192  # inside the padding
_COMPACT_HEIGHT = 300  # at most, which is 7% of a window of 1280x720
_FIRST_BASELINE = MARGIN + PADDING + 12
_FIGURE_RIGHT = LEFT + 106  # of the three times
_COMPACT_GRAPH = 36
_GRAPH_LABELS = 11  # the height of the line under the graph
_GRAPH_HEIGHTS = ((480, 52), (280, 28))  # of the full HUD, from this height of the window on
_LEAST_HEIGHT = 150
_MOST_COVERED = 0.25  # of the window, by the full HUD
# It may always be this high, plus its graph: enough for the rows that matter most.
_USEFUL_HEIGHT = 242
_COUNTER = 90, 24  # the room that it takes, at the lower right


@dataclass(frozen=True)
class Status:
    """What the run has to say about itself."""

    title: str
    limits: dict[str, float]  # the frame times that are aimed for, by what sets each; least first
    settings: Sequence[Row]
    scene: Sequence[Row] = ()
    rates: Sequence[Row] = ()
    waits_for: str = ""  # what holds back a frame that has time to spare, if that is known
    hint: str = ""  # of the key for help


def graph_ceiling(figures: Figures | None, status: Status) -> float:
    """The seconds at the graph's top. It halves and doubles, so that it seldom moves."""
    budget = min(status.limits.values(), default=1 / 60)
    typical = 1 / figures.average_fps if figures else budget
    doublings = math.ceil(math.log2(typical / (1.25 * budget)))
    return 1.5 * budget * 2.0 ** (doublings if doublings > 0 else min(0, doublings + 2))


def has_room(area: Area, covered: float, is_full: bool) -> bool:
    """Where the F2 panel has `covered` some of the width, a third must be left to the picture."""
    width = (INNER_WIDTH if is_full else _COMPACT_WIDTH) + 2 * PADDING
    if covered and area[0] - covered - width < area[0] / 3:
        return False
    return area[0] >= MARGIN + width and area[1] >= _LEAST_HEIGHT


def draw_compact(
    canvas: Canvas,
    status: Status,
    figures: Figures | None,
    ceiling: float,
    area: Area,
    has_finding: bool,
) -> Box | None:
    """Returns the hole that it leaves for the graph's bars, if there is room for those."""
    width = _COMPACT_WIDTH
    y = _draw_times(canvas, status, figures, width, _FIRST_BASELINE)
    height = _COMPACT_GRAPH if area[1] >= 2 * _LEAST_HEIGHT else 0
    graph = _draw_graph_frame(canvas, status, ceiling, (width, height), y + 7)
    y += height and 7 + height + _GRAPH_LABELS
    bottom = min(MARGIN + _COMPACT_HEIGHT - PADDING, _bottom_of(area, width))
    counters = _compact_counters(figures.counters) if figures else []
    rows = [*counters, *status.settings, *status.scene]
    lines = [line for row in rows if not row.minor for line in _compact_lines(canvas, row)]
    hitch = list(_hitch_lines(canvas, figures)) if figures and not has_finding else []
    room = int(bottom - y) // LINE - len(hitch)
    if len(lines) > room:
        lines[max(0, room - 1) :] = [("more in the full HUD", "", palette.DIM)]
    for label, value, color in *lines, *hitch:
        y += LINE
        canvas.text(label, LEFT, y, palette.DIM if color == palette.TEXT else color)
        canvas.text(value, LEFT + width, y, color, right=True)
    _draw_panel(canvas, width, y, graph)
    return graph


def draw_full(
    canvas: Canvas, status: Status, figures: Figures | None, ceiling: float, area: Area
) -> Box | None:
    """Returns the hole that it leaves for the graph's bars, if there is room for those."""
    width = INNER_WIDTH
    height = next((height for least, height in _GRAPH_HEIGHTS if area[1] >= least), 0)
    canvas.text(canvas.cut(status.title, width), LEFT, _FIRST_BASELINE - 1, palette.HEADING)
    y = _draw_times(canvas, status, figures, width, _FIRST_BASELINE + LINE + 2)
    if figures:
        words = f"wait {format_ms(figures.wait_time)} ms"
        canvas.text(words, LEFT + width, y - LINE, palette.DIM, right=True)
        canvas.rectangle(
            LEFT + width - canvas.width(words, TEXT_SIZE) - 12, y - LINE - 9, 8, 8, palette.WAIT
        )
    graph = _draw_graph_frame(canvas, status, ceiling, (width, height), y + 7)
    y += height and 7 + height + _GRAPH_LABELS
    share = _MOST_COVERED * area[0] * area[1] / (width + 2 * PADDING)
    bottom = min(_bottom_of(area, width), max(share, _USEFUL_HEIGHT + height))
    rates = [*(_rate_rows(figures) if figures else ()), *status.rates]
    counters = _counter_rows(figures.counters) if figures else []
    y = draw_rows(canvas, figures, rates, counters, status.settings, status.scene, y, bottom)
    _draw_panel(canvas, width, y, graph)
    return graph


def _bottom_of(area: Area, width: float) -> float:
    """The lowest baseline that the window has room for."""
    is_beside_counter = area[0] >= LEFT + width + PADDING + _COUNTER[0]
    return area[1] - PADDING - (MARGIN if is_beside_counter else _COUNTER[1] + 4)


def _draw_panel(canvas: Canvas, width: float, last_baseline: float, graph: Box | None) -> None:
    box = canvas.box(MARGIN, MARGIN, width + 2 * PADDING, last_baseline + PADDING - MARGIN)
    canvas.panel(box, palette.PANEL, over=False, hole=graph)


def _draw_times(
    canvas: Canvas, status: Status, figures: Figures | None, width: float, y: float
) -> float:
    """Draw the frame's time, the CPU's and the GPU's from the baseline `y`. Returns the last."""
    canvas.text("Frame", LEFT, y, palette.TEXT)
    canvas.text(
        _in_ms(figures.frame_time if figures else None),
        _FIGURE_RIGHT,
        y,
        palette.TEXT,
        16,
        right=True,
    )
    if figures:
        is_held = figures.bound == "waiting" and status.waits_for
        limit = f"{status.waits_for}-bound" if is_held else figures.bound
        canvas.text(limit, LEFT + width, y, palette.ACCENT, right=True)
    parts = (
        ("CPU", figures.cpu_time if figures else None, palette.CPU),
        ("GPU", figures.gpu_time if figures else None, palette.GPU),
    )
    for label, seconds, color in parts:
        y += LINE
        canvas.text(label, LEFT, y, color)
        canvas.text(_in_ms(seconds), _FIGURE_RIGHT, y, color, right=True)
    canvas.text(status.hint, LEFT + width, y, palette.DIM, 12, right=True)
    return y


def _in_ms(seconds: float | None) -> str:
    return "-" if seconds is None else f"{format_ms(seconds)} ms"


def _draw_graph_frame(
    canvas: Canvas, status: Status, ceiling: float, size: Area, top: float
) -> Box | None:
    """Draw a line for each limit that is in its range, and return the graph's box."""
    width, height = size
    if not height:
        return None
    box = canvas.box(LEFT, top, width, height)
    bottom = top + height
    top += MARK_SHARE * height
    labels = []
    for (name, seconds), color in zip(status.limits.items(), palette.LIMITS, strict=False):
        if seconds <= ceiling:
            canvas.rectangle(LEFT, bottom - (bottom - top) * seconds / ceiling, width, 1, color)
            labels.append((f"{name} {format_ms(seconds)} ms", color))
    x: float = LEFT
    for label, color in labels or [(f"top {format_ms(ceiling)} ms", palette.DIM)]:
        canvas.text(label, x, bottom + _GRAPH_LABELS, color, 11)
        x += canvas.width(label, 11) + 10
    return box


def _compact_lines(canvas: Canvas, row: Row) -> Iterator[tuple[str, str, Color]]:
    label = canvas.cut(row.label, _COMPACT_WIDTH * 0.6)
    room = _COMPACT_WIDTH - canvas.width(label, TEXT_SIZE) - 10
    for line in canvas.wrap(row.value[:100], room)[:2]:
        yield label, line, palette.ACCENT if row.chosen else palette.TEXT
        label = ""


def _hitch_lines(canvas: Canvas, figures: Figures) -> Iterator[tuple[str, str, Color]]:
    """The costliest recent hitch that the author can act on, under its label."""
    causes = [cause for cause, _ in figures.hitches if cause.what not in UNAVOIDABLE]
    if causes:
        cause = max(causes, key=lambda cause: cause.seconds)
        yield "hitch", f"{cause.seconds * 1e3:.0f} ms", palette.HITCH_TEXT
        for line in canvas.wrap(cause.name[:100], _COMPACT_WIDTH)[:2]:
            yield line, "", palette.HITCH_TEXT


def _compact_counters(counters: Counters | None) -> list[Row]:
    memory = format_bytes(process_memory())
    if counters is None:
        return [Row("memory", memory)]
    on_gpu = format_bytes(counters.gpu_bytes)
    return [Row("draws", f"{counters.draws:,}"), Row("memory", f"{memory}, GPU {on_gpu}")]


def _counter_rows(counters: Counters | None) -> list[Row]:
    memory = Row("process memory", format_bytes(process_memory()), minor=True)
    if counters is None:
        return [memory]
    draws, vertices, uploaded, objects, gpu_bytes = counters
    return [
        Row("draws", f"{draws:,}, with {vertices:,} vertices"),
        Row("uploaded", format_bytes(uploaded), minor=True),
        Row("GL objects", f"{objects:,}, {format_bytes(gpu_bytes)}"),
        memory,
    ]


def _rate_rows(figures: Figures) -> list[Row]:
    rows = [
        Row("last frame", _rate(figures.instant_fps), minor=True),
        Row(f"last {AVERAGE_FRAMES} frames", _rate(figures.average_fps)),
        Row("1% low", _rate(figures.low_1_percent_fps)),
        Row("p99 frame time", _in_ms(figures.p99)),
    ]
    if figures.input_lag is not None:
        rows.append(Row("input lag", f"{_in_ms(figures.input_lag)} or more"))
    return rows


def _rate(fps: float) -> str:
    return f"{fps:.1f} FPS" if fps < 999 else f"{fps:.0f} FPS"
