"""Tables, progress bars and JSON."""

import json
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from itertools import zip_longest

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, Task, TaskProgressColumn, TextColumn
from rich.table import Table
from rich.text import Text

from sandbox.glsl.source import Place
from sandbox.measure.summary import Figures
from sandbox.streams import printable

Report = tuple[Figures, list[str]]  # for JSON, and in words

_LINE_EVERY = 10.0
_LONGEST_SHOWN = 10**9


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """The first column is names and the others are figures, none of them ever cut short.

    A column with no figure is left out, and so is a table with no row.
    """
    rows = list(rows)
    columns = zip_longest(headings, *rows, fillvalue="")
    shown = [column for column in columns if any(cell not in ("", "-") for cell in column[1:])]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, (heading, *_) in enumerate(shown):
        table.add_column(Text(heading), justify="right" if place else "left", no_wrap=True)
    for row in list(zip(*shown, strict=True))[1:]:
        table.add_row(*(Text(printable(cell)) for cell in row))
    if rows:
        Console(width=1000).print(table)


def print_top(headings: Sequence[str], rows: Sequence[Sequence[str]], most: int) -> None:
    """Print the first rows of a table that has the costliest first, and count the others."""
    if rows:
        print()
        print_table(headings, rows[:most])
    if len(rows) > most:
        print(f"--json has the cheaper ones too: {len(rows) - most:,} more.")


def place_figures(place: Place) -> Figures:
    """Describe a line of a shader for JSON."""
    return {"file": str(place.path), "tab": place.tab or None, "line": place.number}


def format_counters(figures: Figures) -> str:
    draws = "1 draw" if figures["draws"] == 1 else f"{figures['draws']:,} draws"
    return draws + (
        ", {vertices:,} vertices, {uploaded_bytes:,} bytes uploaded, "
        "and {gpu_objects:,} GL objects of {gpu_memory_mb:,.1f} MB"
    ).format_map(figures)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=1, allow_nan=False))


def print_report(figures: Figures, text: Iterable[str], as_json: bool) -> None:
    """Print a tool's result in one of its two forms. Its figures must name the `renderer`."""
    if as_json:
        print_json(figures)
    else:
        print_renderer(figures["renderer"])
        print_lines(*text)


def print_renderer(renderer: str) -> None:
    """A machine may have several GPUs, so each result says which one it is from."""
    print_lines(f"Drawn by {renderer}.")


def print_lines(*lines: str) -> None:
    """Print lines that may hold text from a file."""
    for line in lines:
        print(printable(line))


@contextmanager
def progress_bar(label: str, with_time_left: bool = False) -> Iterator[Callable[..., None]]:
    """Yields `update(share, label)`. It has no thread, which would disturb a measurement.

    Where there is no terminal to draw it on, one `with_time_left` prints a line now and then.
    """
    console = Console(stderr=True)
    words = TextColumn("{task.description}", markup=False)
    columns = words, BarColumn(), TaskProgressColumn(), TextColumn("{task.fields[left]}")
    hidden = not console.is_terminal
    with Progress(
        *columns,
        console=console,
        auto_refresh=False,
        transient=True,
        disable=hidden,
        speed_estimate_period=math.inf,
        get_time=time.perf_counter,
    ) as bar:
        bar.add_task(label, total=100, left="")
        (task,) = bar.tasks
        shown = -1, "", ""
        next_line = time.perf_counter() + _LINE_EVERY

        def update(share: float, label: str = label) -> None:
            nonlocal shown, next_line
            if label != shown[1]:  # Each stage has its own pace.
                bar.reset(task.id, description=printable(label))
            bar.update(task.id, completed=100 * share)
            percent = int(100 * share)
            left = _time_left(task) if with_time_left else ""
            if (percent, label, left) != shown:
                shown = percent, label, left
                bar.update(task.id, left=left, refresh=True)
            if hidden and left and time.perf_counter() > next_line:
                next_line = time.perf_counter() + _LINE_EVERY
                print(printable(f"{label}: {percent}%, {left}"), file=sys.stderr, flush=True)

        yield update


def _time_left(task: Task) -> str:
    """rich goes by the pace since the first progress, so loading and compiling do not count."""
    seconds = task.time_remaining
    if not seconds or (task.elapsed or 0) < 1:
        return ""
    return f"{timedelta(seconds=min(seconds, _LONGEST_SHOWN))} left"
