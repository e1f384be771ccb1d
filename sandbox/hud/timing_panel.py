"""The full HUD's panel: the rates and the graph's frame, above its rows."""

import math
from dataclasses import dataclass

from sandbox.hud import palette
from sandbox.hud.canvas import Area, Box, Canvas
from sandbox.hud.graph import MARK_SHARE
from sandbox.hud.recent_frames import AVERAGE_FRAMES, Figures
from sandbox.hud.rows import (
    INNER_WIDTH,
    LEFT,
    LINE,
    MARGIN,
    PADDING,
    RIGHT,
    Row,
    draw_rows,
    format_ms,
)
from sandbox.measure.trends import format_bytes, process_memory

_GRAPH_TOP = 77
_GRAPH_HEIGHTS = ((480, 63), (280, 28))  # from this height of the window on
_WIDTH = INNER_WIDTH + 2 * PADDING
_LEAST_HEIGHT = 150
_MOST_COVERED = 0.25  # of the window
# The panel may always be this high, plus its graph: enough for the rows that matter most.
_USEFUL_HEIGHT = 222
_COUNTER = 90, 24  # the room that it takes, at the lower right


@dataclass(frozen=True)
class Status:
    """What the run has to say about itself."""

    title: str
    budget: float  # the frame time that is aimed for
    settings: list[Row]
    scene: list[Row]


def graph_ceiling(figures: Figures | None, budget: float) -> float:
    """The seconds at the graph's top. It halves and doubles, so that it seldom moves."""
    typical = 1 / figures.average_fps if figures else budget
    doublings = math.ceil(math.log2(typical / (1.25 * budget)))
    return 1.5 * budget * 2.0 ** (doublings if doublings > 0 else min(0, doublings + 2))


def has_room(area: Area, covered: float) -> bool:
    """Where the F2 panel has `covered` some of the width, a third must be left to the picture."""
    if covered and area[0] - covered - _WIDTH < area[0] / 3:
        return False
    return area[0] >= RIGHT + PADDING and area[1] >= _LEAST_HEIGHT


def draw_timing_panel(
    canvas: Canvas, status: Status, figures: Figures | None, ceiling: float, area: Area
) -> Box | None:
    """Returns the hole that it leaves for the graph's bars, if there is room for those."""
    y: float = MARGIN + PADDING + 11
    canvas.text(canvas.cut(status.title, INNER_WIDTH - 80), LEFT, y, palette.TEXT)
    height = next((height for least, height in _GRAPH_HEIGHTS if area[1] >= least), 0)
    graph = canvas.box(LEFT, _GRAPH_TOP, INNER_WIDTH, height) if height else None
    if graph:
        _draw_graph_frame(canvas, status.budget, ceiling, height)
    if figures:
        canvas.text(figures.bound, RIGHT, y, palette.ACCENT, right=True)
        _draw_rates(canvas, figures)
        _draw_legend(canvas, figures, _GRAPH_TOP + height + LINE)
    beside_counter = area[0] >= RIGHT + PADDING + _COUNTER[0]
    bottom = area[1] - PADDING - (MARGIN if beside_counter else _COUNTER[1] + 4)
    share = _MOST_COVERED * area[0] * area[1] / _WIDTH
    bottom = min(bottom, max(share, _USEFUL_HEIGHT + height))
    settings = [*status.settings, *_lag_rows(figures), *_counter_rows(figures)]
    y = draw_rows(canvas, figures, settings, status.scene, _GRAPH_TOP + height + LINE, bottom)
    box = canvas.box(MARGIN, MARGIN, _WIDTH, y + PADDING - MARGIN)
    canvas.panel(box, palette.PANEL, over=False, hole=graph)
    return graph


def _counter_rows(figures: Figures | None) -> list[Row]:
    if figures is None:
        return []
    memory = Row("process memory", format_bytes(process_memory()), minor=True)
    if figures.counters is None:
        return [memory]
    draws, vertices, uploaded, objects, gpu_bytes = figures.counters
    return [
        Row("draws", f"{draws:,}, with {vertices:,} vertices"),
        Row("uploaded", format_bytes(uploaded), minor=True),
        Row("GL objects", f"{objects:,}, {format_bytes(gpu_bytes)}"),
        memory,
    ]


def _lag_rows(figures: Figures | None) -> list[Row]:
    if figures is None or figures.input_lag is None:
        return []
    return [Row("input lag", f"{format_ms(figures.input_lag)} ms or more")]


def _draw_rates(canvas: Canvas, figures: Figures) -> None:
    columns = (
        (f"FPS, last {AVERAGE_FRAMES}", _rate(figures.average_fps), 0),
        ("now", _rate(figures.instant_fps), 82),
        ("1% low", _rate(figures.low_1_percent_fps), 142),
        ("p99 ms", format_ms(figures.p99), 204),
    )
    for label, value, x in columns:
        canvas.text(value, LEFT + x, 58, palette.TEXT, 16 if x else 22)
        canvas.text(label, LEFT + x, 73, palette.DIM, 12)


def _draw_graph_frame(canvas: Canvas, budget: float, ceiling: float, height: float) -> None:
    top, bottom = _GRAPH_TOP + MARK_SHARE * height, _GRAPH_TOP + height
    if budget <= ceiling:
        y = bottom - (bottom - top) * budget / ceiling
        canvas.rectangle(LEFT, y, INNER_WIDTH, 1, palette.BUDGET)
        label = f"budget {format_ms(budget)} ms"
        color = palette.BUDGET
    else:
        label = f"top {format_ms(ceiling)} ms"
        color = palette.DIM
    canvas.rectangle(LEFT, top, canvas.width(label, 12) + 8, 16, palette.PANEL)
    canvas.text(label, LEFT + 4, top + 12, color, 12)


def _draw_legend(canvas: Canvas, figures: Figures, y: float) -> None:
    parts = (
        ("CPU", figures.cpu_time, palette.CPU),
        ("GPU", figures.gpu_time, palette.GPU),
        ("wait", figures.wait_time, palette.WAIT),
    )
    for place, (label, seconds, color) in enumerate(parts):
        x = LEFT + 82 * place
        canvas.rectangle(x, y - 9, 8, 8, color)
        canvas.text(f"{label} {format_ms(seconds)}", x + 12, y, palette.TEXT)
    canvas.text("ms", RIGHT, y, palette.DIM, right=True)


def _rate(fps: float) -> str:
    return f"{fps:.1f}" if fps < 999 else f"{fps:.0f}"
