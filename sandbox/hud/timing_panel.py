"""The full HUD's panel: rates, the graph's frame, where the time goes, and the settings."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from sandbox.hud import palette
from sandbox.hud.canvas import Canvas
from sandbox.hud.history import AVERAGE_FRAMES, Figures

MARGIN, PADDING, LINE = 10, 10, 17
INNER_WIDTH = 256
LEFT = MARGIN + PADDING
RIGHT = LEFT + INNER_WIDTH
GRAPH_TOP, GRAPH_HEIGHT = 84, 56
_MOST_ROWS = 24


class Row(NamedTuple):
    label: str
    value: str = ""
    chosen: bool = False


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


def draw_timing_panel(
    canvas: Canvas, status: Status, figures: Figures | None, ceiling: float
) -> None:
    y: float = MARGIN + PADDING + 11
    canvas.text(canvas.wrap(status.title, INNER_WIDTH - 80)[0], LEFT, y, palette.TEXT)
    _draw_graph_frame(canvas, status.budget, ceiling)
    if figures:
        canvas.text(figures.bound, RIGHT, y, palette.ACCENT, right=True)
        _draw_rates(canvas, figures)
    y = GRAPH_TOP + GRAPH_HEIGHT + LINE + 1
    if figures:
        _draw_legend(canvas, figures, y)
        y = _draw_sections(canvas, figures, y)
    for rows in (status.settings, status.scene):
        y = _draw_rows(canvas, rows[:_MOST_ROWS], y) if rows else y
    canvas.rectangle(MARGIN, MARGIN, INNER_WIDTH + 2 * PADDING, y + PADDING - MARGIN, palette.PANEL)
    canvas.rectangle(LEFT, GRAPH_TOP, INNER_WIDTH, GRAPH_HEIGHT, palette.WELL)


def _draw_rates(canvas: Canvas, figures: Figures) -> None:
    columns = (
        (f"FPS, last {AVERAGE_FRAMES}", _rate(figures.average_fps), 0),
        ("now", _rate(figures.instant_fps), 82),
        ("1% low", _rate(figures.low_1_percent_fps), 142),
        ("p99 ms", _ms(figures.p99), 204),
    )
    for label, value, x in columns:
        canvas.text(value, LEFT + x, 58, palette.TEXT, 16 if x else 22)
        canvas.text(label, LEFT + x, 73, palette.DIM, 12)


def _draw_graph_frame(canvas: Canvas, budget: float, ceiling: float) -> None:
    if budget <= ceiling:
        y = GRAPH_TOP + GRAPH_HEIGHT * (1 - budget / ceiling)
        canvas.rectangle(LEFT, y, INNER_WIDTH, 1, palette.BUDGET, over=True)
    label = f"budget {_ms(budget)} ms" if budget <= ceiling else f"top {_ms(ceiling)} ms"
    canvas.rectangle(LEFT, GRAPH_TOP, canvas.width(label, 12) + 8, 16, palette.PANEL, over=True)
    canvas.text(
        label, LEFT + 4, GRAPH_TOP + 12, palette.BUDGET if budget <= ceiling else palette.DIM, 12
    )


def _draw_legend(canvas: Canvas, figures: Figures, y: float) -> None:
    parts = (
        ("CPU", figures.cpu_time, palette.CPU),
        ("GPU", figures.gpu_time, palette.GPU),
        ("wait", figures.wait_time, palette.WAIT),
    )
    for place, (label, seconds, color) in enumerate(parts):
        x = LEFT + 82 * place
        canvas.rectangle(x, y - 9, 8, 8, color, over=True)
        canvas.text(f"{label} {_ms(seconds)}", x + 12, y, palette.TEXT)
    canvas.text("ms", RIGHT, y, palette.DIM, right=True)


def _draw_sections(canvas: Canvas, figures: Figures, y: float) -> float:
    y = _rule(canvas, y) + LINE
    canvas.text("section, ms", LEFT, y, palette.DIM, 12)
    canvas.text("CPU", RIGHT - 56, y, palette.CPU, 12, right=True)
    canvas.text("GPU", RIGHT, y, palette.GPU, 12, right=True)
    for name, (cpu, gpu) in list(figures.sections.items())[:_MOST_ROWS]:
        y += LINE
        built_in = name.startswith("(")
        indent = 9 * min(4, figures.depths[name])
        label = canvas.wrap(name.strip("()") if built_in else name, INNER_WIDTH - 100 - indent)[0]
        canvas.text(label, LEFT + indent, y, palette.DIM if built_in else palette.TEXT)
        canvas.text(_ms(cpu), RIGHT - 56, y, palette.TEXT, right=True)
        canvas.text(_ms(gpu), RIGHT, y, palette.TEXT, right=True)
    return y


def _draw_rows(canvas: Canvas, rows: list[Row], y: float) -> float:
    y = _rule(canvas, y)
    for label, value, chosen in rows:
        label = canvas.wrap(label, INNER_WIDTH * 0.6)[0]
        used = canvas.text(label, LEFT, y + LINE, palette.ACCENT if chosen else palette.DIM)
        for line in canvas.wrap(value[:200], INNER_WIDTH - used - 12)[:3]:
            y += LINE
            canvas.text(line, RIGHT, y, palette.ACCENT if chosen else palette.TEXT, right=True)
    return y


def _rule(canvas: Canvas, y: float) -> float:
    canvas.rectangle(LEFT, y + 8, INNER_WIDTH, 1, palette.RULE, over=True)
    return y + 8


def _rate(fps: float) -> str:
    return f"{fps:.1f}" if fps < 999 else f"{fps:.0f}"


def _ms(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    ms = seconds * 1e3
    return f"{ms:.2f}" if ms < 9.99 else f"{ms:.1f}" if ms < 999 else f"{ms:.0f}"
