"""The HUD's small panels: acknowledgements, the key help and errors."""

from collections.abc import Sequence

from sandbox.hud import palette
from sandbox.hud.canvas import TEXT_SIZE, Area, Canvas
from sandbox.hud.rows import LINE, MARGIN, PADDING

COUNTER_ROW = 30  # the height that it takes, at the window's foot
MESSAGES_HEIGHT = 66  # as a rule

_MESSAGE_LINE, _MESSAGE_PADDING = 20, 6
_MOST_ERROR_LINES = 14
_ERROR_LINE = 19


def draw_counter(canvas: Canvas, counter: str, activity: str, area: Area) -> None:
    right = area[0] - MARGIN
    bottom = area[1] - MARGIN
    for text, color in (counter, palette.TEXT), (activity, palette.DIM):
        if text:
            width = canvas.width(text, TEXT_SIZE)
            canvas.panel(canvas.box(right - width - 6, bottom - 16, width + 6, 16), palette.PLATE)
            canvas.text(text, right - 3, bottom - 3, color, right=True)
            right -= width + 10


def draw_messages(canvas: Canvas, messages: Sequence[str], area: Area, bottom: float) -> None:
    """Draw the messages at the right edge, where they hide least."""
    right = area[0] - MARGIN
    room = right - MARGIN - 2 * _MESSAGE_PADDING
    lines = [line for text in messages for line in canvas.wrap(text, room, TEXT_SIZE)]
    for line in reversed(lines):
        width = canvas.width(line, TEXT_SIZE) + 2 * _MESSAGE_PADDING
        box = canvas.box(right - width, bottom - _MESSAGE_LINE, width, _MESSAGE_LINE)
        canvas.panel(box, palette.SOLID_PANEL)
        canvas.text(line, right - _MESSAGE_PADDING, bottom - 6, palette.ACCENT, right=True)
        bottom -= _MESSAGE_LINE + 2


def draw_help(canvas: Canvas, keys: Sequence[tuple[str, str]], area: Area) -> None:
    room = max(1, int(area[1] - MARGIN - 2 * PADDING) // LINE)
    if len(keys) > room:
        keys = [*keys[: room - 1], ("", f"{len(keys) - room + 1} more in a taller window")]
    key_width = max(canvas.width(key, TEXT_SIZE) for key, _ in keys)
    action_width = max(canvas.width(action, TEXT_SIZE) for _, action in keys)
    width = key_width + action_width + 3 * PADDING + 4
    left = max(0, area[0] - MARGIN - width)
    box = canvas.box(left, MARGIN, width, LINE * len(keys) + 2 * PADDING - 4)
    canvas.panel(box, palette.SOLID_PANEL)
    for number, (key, action) in enumerate(keys):
        y = MARGIN + PADDING + 11 + LINE * number
        canvas.text(key, left + PADDING, y, palette.ACCENT)
        canvas.text(action, left + key_width + 2 * PADDING + 4, y, palette.TEXT)


def draw_error(canvas: Canvas, error: str, area: Area, bottom: float) -> float:
    """Drawn over everything else. Returns its top."""
    width = area[0] - 2 * MARGIN
    most = min(_MOST_ERROR_LINES, max(2, int(bottom - 2 * PADDING) // _ERROR_LINE))
    paragraphs = [text[:400] for text in error.splitlines()[: most + 1]]
    lines = [line for text in paragraphs for line in canvas.wrap(text, width - 2 * PADDING, 14)]
    if len(lines) > most:
        lines[most - 1 :] = ["The rest is in the terminal."]
    top = max(0, bottom - _ERROR_LINE * len(lines) - 2 * PADDING + 4)
    canvas.panel(canvas.box(MARGIN, top, width, bottom - top), palette.ERROR_PANEL)
    canvas.rectangle(MARGIN, top, 3, bottom - top, palette.HITCH)
    for number, line in enumerate(lines):
        y = top + PADDING + 12 + _ERROR_LINE * number
        canvas.text(line, MARGIN + PADDING + 3, y, palette.TEXT, 14)
    return top
