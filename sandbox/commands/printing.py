"""Tables, progress bars and JSON."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Table
from rich.text import Text

from sandbox.glsl.source import Place
from sandbox.streams import printable


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """The first column is names and the others are figures, none of them ever cut short."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, heading in enumerate(headings):
        table.add_column(Text(heading), justify="right" if place else "left", no_wrap=True)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=1000).print(table)


def print_top(headings: Sequence[str], rows: Sequence[Sequence[str]], most: int) -> None:
    """Of rows that have the costliest first."""
    if rows:
        print()
        print_table(headings, rows[:most])
    if len(rows) > most:
        print(f"{len(rows) - most:,} cheaper ones are in --json.")


def place_figures(place: Place) -> dict[str, object]:
    """For JSON."""
    return {"file": str(place.path), "tab": place.tab or None, "line": place.number}


def print_json(value: object) -> None:
    print(json.dumps(value, indent=1, allow_nan=False))


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[..., None]]:
    """Yields `update(share, label)`. It has no thread, which would disturb a measurement."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    hidden = not console.is_terminal
    with Progress(
        *columns, console=console, auto_refresh=False, transient=True, disable=hidden
    ) as bar:
        task, shown = bar.add_task(label, total=100), (-1, "")

        def update(share: float, label: str = label) -> None:
            nonlocal shown
            if (now := (int(100 * share), label)) != shown:
                shown = now
                bar.update(task, completed=now[0], description=printable(label), refresh=True)

        yield update
