"""The HUD's small panels: acknowledgements, the key help and errors."""

from collections.abc import Sequence

from sandbox.hud import palette
from sandbox.hud.canvas import Canvas
from sandbox.hud.timing_panel import LINE, MARGIN, PADDING

Area = tuple[float, float]

_MOST_ERROR_LINES = 14


def draw_messages(canvas: Canvas, messages: Sequence[str], area: Area, bottom: float) -> None:
    lines = [line for text in messages for line in canvas.wrap(text, area[0] - 4 * MARGIN, 15)]
    for line in reversed(lines):
        width = canvas.width(line, 15)
        left = (area[0] - width) / 2
        canvas.rectangle(
            left - PADDING, bottom - 26, width + 2 * PADDING, 26, palette.SOLID_PANEL, over=True
        )
        canvas.text(line, left, bottom - 8, palette.ACCENT, 15)
        bottom -= 29


def draw_help(canvas: Canvas, keys: Sequence[tuple[str, str]], area: Area) -> None:
    key_width, action_width = (max(canvas.width(row[n], 13) for row in keys) for n in (0, 1))
    width = key_width + action_width + 3 * PADDING + 4
    left = area[0] - MARGIN - width
    canvas.rectangle(
        left, MARGIN, width, LINE * len(keys) + 2 * PADDING - 4, palette.SOLID_PANEL, over=True
    )
    for number, (key, action) in enumerate(keys):
        y = MARGIN + PADDING + 11 + LINE * number
        canvas.text(key, left + PADDING, y, palette.ACCENT)
        canvas.text(action, left + key_width + 2 * PADDING + 4, y, palette.TEXT)


def draw_error(canvas: Canvas, error: str, area: Area, bottom: float) -> float:
    """Drawn over everything else. Returns its top."""
    width = area[0] - 2 * MARGIN
    paragraphs = [text[:400] for text in error.splitlines()[:_MOST_ERROR_LINES]]
    lines = [line for text in paragraphs for line in canvas.wrap(text, width - 2 * PADDING, 14)]
    lines = lines[:_MOST_ERROR_LINES]
    top = max(0, bottom - 19 * len(lines) - 2 * PADDING + 4)
    canvas.rectangle(MARGIN, top, width, bottom - top, palette.ERROR_PANEL, over=True)
    canvas.rectangle(MARGIN, top, 3, bottom - top, palette.HITCH, over=True)
    for number, line in enumerate(lines):
        canvas.text(line, MARGIN + PADDING + 3, top + PADDING + 12 + 19 * number, palette.TEXT, 14)
    return top
