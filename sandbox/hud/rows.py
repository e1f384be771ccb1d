"""The rows of the full HUD: which matter most, and which there is no room for."""

from collections.abc import Iterator, Sequence
from itertools import count, groupby
from typing import NamedTuple

from sandbox.hud import palette
from sandbox.hud.canvas import Canvas, Color
from sandbox.hud.recent_frames import Figures
from sandbox.measure.spans import Label

MARGIN, PADDING, LINE = 10, 10, 17
INNER_WIDTH = 256
LEFT = MARGIN + PADDING
RIGHT = LEFT + INNER_WIDTH

_RULE = 6  # from a baseline down to the line between two groups
_COLUMN = 56  # the width of the GPU's times
# The groups, by their headings.
_RATE = "Frame rate"
_SECTION = "Sections, ms"
_HITCH = "Hitches in the last 20 s"
_COUNTER = "Counters"
_SETTING = "Settings"
_SCENE = "Scene"
_ROOM_FOR_HEADINGS = 250
_MOST = 100  # of a group: more than any screen has room for
_ALWAYS_SHOWN = 8  # sections
_SLIGHT = 0.005  # Further sections must take this share of a frame.


class Row(NamedTuple):
    label: str
    value: str = ""
    chosen: bool = False
    minor: bool = False  # Only the full HUD has it, and there it is among the first to go.
    detail: str = ""  # follows the value in the full HUD


class _Text(NamedTuple):
    text: str
    x: float  # of its right end, if that is past the middle
    line: int
    color: Color


class _Entry(NamedTuple):
    group: str
    rank: float  # The lowest are kept.
    texts: list[_Text]
    section: Label | None = None
    around: tuple[Label, ...] = ()

    @property
    def height(self) -> int:
        return LINE * (1 + max(text.line for text in self.texts))


def draw_rows(
    canvas: Canvas,
    figures: Figures | None,
    rates: Sequence[Row],
    counters: Sequence[Row],
    settings: Sequence[Row],
    scene: Sequence[Row],
    y: float,
    bottom: float,
) -> float:
    """Draw rows from the baseline `y` down to `bottom` at most. Returns the last baseline."""
    has_headings = bottom - y >= _ROOM_FOR_HEADINGS
    entries = list(_plain_rows(canvas, _RATE, rates))
    total = len(rates) + len(counters) + len(settings) + len(scene)
    if figures:
        entries += _sections(canvas, figures)
        entries += _hitches(canvas, figures, is_labelled=not has_headings)
        total += len(figures.sections) + len(figures.hitches)
    entries += _plain_rows(canvas, _COUNTER, counters)
    entries += _plain_rows(canvas, _SETTING, settings)
    entries += _scene_lines(canvas, scene)
    kept = _that_fit(entries, bottom - y, has_headings)
    if len(kept) < total:
        kept = _that_fit(entries, bottom - y - LINE, has_headings)
    y = _draw_entries(canvas, kept, y, has_headings)
    if len(kept) < total:
        y += LINE
        canvas.text(f"{total - len(kept)} more rows do not fit", LEFT, y, palette.DIM, 12)
    return y


def _draw_entries(canvas: Canvas, kept: list[_Entry], y: float, has_headings: bool) -> float:
    """Draw each group under a rule. Returns the last baseline."""
    shown = {entry.section for entry in kept}
    for group, members in groupby(kept, key=lambda entry: entry.group):
        canvas.rectangle(LEFT, y + _RULE, INNER_WIDTH, 1, palette.RULE)
        y += _RULE
        if has_headings or group == _SECTION:
            y += LINE
            _draw_heading(canvas, group, y)
        for entry in members:
            # Indented under a section that is left out, a row would seem to belong to another.
            indent = _indent(len(shown.intersection(entry.around)))
            for text, x, line, color in entry.texts:
                right = x > INNER_WIDTH / 2
                start = x if right else x + indent
                canvas.text(text, start, y + LINE * (line + 1), color, right=right)
            y += entry.height
    return y


def format_ms(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    ms = seconds * 1e3
    if ms < 9.99:
        return f"{ms:.2f}"
    return f"{ms:.1f}" if ms < 999 else f"{ms:.0f}"


def _that_fit(entries: list[_Entry], room: float, has_headings: bool) -> list[_Entry]:
    kept = []
    groups = set()
    for place in sorted(range(len(entries)), key=lambda place: entries[place].rank):
        entry = entries[place]
        room -= entry.height
        if entry.group not in groups:
            room -= _RULE + LINE if has_headings or entry.group == _SECTION else _RULE
        if room < 0:
            break
        kept.append(place)
        groups.add(entry.group)
    return [entries[place] for place in sorted(kept)]


def _draw_heading(canvas: Canvas, group: str, y: float) -> None:
    canvas.text(group, LEFT, y, palette.HEADING, 12)
    if group == _SECTION:
        canvas.text("CPU", RIGHT - _COLUMN, y, palette.CPU, 12, right=True)
        canvas.text("GPU", RIGHT, y, palette.GPU, 12, right=True)


def _sections(canvas: Canvas, figures: Figures) -> Iterator[_Entry]:
    sections = figures.sections
    # Rounded, or the cheap ones would change places all the time.
    costs = {label: round(cpu + (gpu or 0), 5) for label, (cpu, gpu) in sections.items()}
    slight = _SLIGHT * figures.frame_time
    ranks = {}
    for built_in in False, True:
        first_rank = 0.6 if built_in else 0.1
        of_kind = (label for label in costs if (label.kind == "pass") == built_in)
        for place, label in enumerate(sorted(of_kind, key=lambda label: -costs[label])[:_MOST]):
            if place < _ALWAYS_SHOWN or costs[label] > slight:
                ranks[label] = first_rank + 0.7 * place
    for label, (cpu, gpu) in sections.items():
        if label not in ranks:
            continue
        around = figures.around.get(label, ())
        room = INNER_WIDTH - 96 - _indent(len(around))
        if label.kind == "pass":
            name = _Text(canvas.cut(label.name, room), LEFT, 0, palette.DIM)
        else:
            name = _Text(canvas.cut(label.text, room), LEFT, 0, palette.TEXT)
        texts = [
            name,
            _Text(format_ms(cpu), RIGHT - _COLUMN, 0, palette.TEXT),
            _Text(format_ms(gpu), RIGHT, 0, palette.TEXT),
        ]
        yield _Entry(_SECTION, ranks[label], texts, label, around)


def _indent(depth: int) -> int:
    return 9 * min(4, depth)


def _hitches(canvas: Canvas, figures: Figures, is_labelled: bool) -> Iterator[_Entry]:
    for place, (cause, times) in enumerate(figures.hitches):
        value = f"{cause.seconds * 1e3:.0f} ms"
        if times > 1:
            value = f"{times} times, up to {value}"
        name = f"hitch: {cause.name}" if is_labelled else cause.name
        lines = canvas.wrap(name[:200], INNER_WIDTH - canvas.width(value, 13) - 8)[:2]
        texts = [_Text(text, LEFT, line, palette.HITCH_TEXT) for line, text in enumerate(lines)]
        yield _Entry(_HITCH, 3 * place - 0.5, [*texts, _Text(value, RIGHT, 0, palette.HITCH_TEXT)])


def _plain_rows(canvas: Canvas, group: str, rows: Sequence[Row]) -> Iterator[_Entry]:
    for place, row in enumerate(rows):
        rank = 4.5 + place if row.minor else 1.5 + place / 10
        yield _row(canvas, group, rank, row)


def _scene_lines(canvas: Canvas, rows: Sequence[Row]) -> Iterator[_Entry]:
    major_places = count(0)
    minor_places = count(3)  # What a scene shows outlasts its parameters.
    for row in rows:
        place = next(minor_places if row.minor else major_places)
        if row.chosen:
            yield _row(canvas, _SCENE, -1, row)
        elif place < _MOST:
            yield _row(canvas, _SCENE, 0.4 * place, row)


def _row(canvas: Canvas, group: str, rank: float, row: Row) -> _Entry:
    label = canvas.cut(row.label, INNER_WIDTH * 0.6)
    lines = canvas.wrap((row.value + row.detail)[:200], INNER_WIDTH - canvas.width(label, 13) - 12)[
        :3
    ]
    bright, dim = (palette.ACCENT,) * 2 if row.chosen else (palette.TEXT, palette.DIM)
    values = (_Text(text, RIGHT, line, bright) for line, text in enumerate(lines))
    return _Entry(group, rank, [_Text(label, LEFT, 0, dim), *values])
