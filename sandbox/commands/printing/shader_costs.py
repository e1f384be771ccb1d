"""What `profile` says of the inside of shaders: as JSON, as tables, and beside the source."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict

from rich.console import Console
from rich.text import Text

from sandbox.commands.printing.tables import place_figures, print_lines, print_top
from sandbox.glsl.source import Place
from sandbox.inspection.shader_costs import (
    LoopCost,
    ShaderCosts,
    ShaderFunctionCost,
    ShaderLineCost,
)
from sandbox.inspection.shaders import File, source_of
from sandbox.measure.analysis.report_page import format_figure
from sandbox.measure.summary import Figures
from sandbox.streams import printable

_Cost = ShaderLineCost | ShaderFunctionCost | LoopCost

_MOST_FUNCTIONS = 8
_MOST_ROWS = 4
_MOST_CALLERS = 4
_LEAST_SHOWN = 0.01  # of its shader's time, for a function
_LEAST_LISTED = 0.005  # and for a line
_LEAST_OF_SHADER = 0.05  # of all shaders' time
_LEAST_MARKED = 0.0005  # of a line. Less rounds to nothing.
_BAR_WIDTH = 8
_STYLES = ((0.2, "bold bright_red"), (0.05, "yellow"), (0.0, "default"))  # from each share up


def figures_of(shaders: list[ShaderCosts]) -> Figures:
    """The JSON of all shaders. Its lines, functions and loops each have the costliest first."""
    return {
        "shaders": [_of_shader(shader) for shader in shaders],
        "shader_lines": _entries((s, cost) for s in shaders for cost in s.lines),
        "shader_functions": _entries((s, cost) for s in shaders for cost in s.functions),
        "shader_loops": _entries((s, cost) for s in shaders for cost in s.loops),
    }


def print_shaders(shaders: list[ShaderCosts]) -> None:
    least = _LEAST_OF_SHADER * sum(shader.gpu_time for shader in shaders)
    shown = [shader for shader in shaders if shader.gpu_time >= least] or shaders[:1]
    for shader in shown:
        title = f"{shader.name} takes {format_figure(shader.gpu_time * 1e3, 3)} ms"
        if shader.problem:
            print_lines(f"\n{title}, and has no figures for its lines: {shader.problem}.")
            continue
        print_lines(f"\n{title}. Shares of that, {_method_in_words(shader)}:")
        console = Console()
        for line in annotated_source(shader):
            console.print(line, soft_wrap=True)
        _print_functions(shader)
        _print_loops(shader)
    if len(shown) < len(shaders):
        print(f"\n--json has the cheaper shaders too: {len(shaders) - len(shown)} more.")


def annotated_source(shader: ShaderCosts) -> Iterator[Text]:
    """Yield the lines that cost something, and the first line of each function that has one."""
    costs = {line.place: line for line in shader.lines if line.share_with_calls >= _LEAST_LISTED}
    firsts = [each.place for each in shader.functions if each.share_with_calls >= _LEAST_SHOWN]
    numbers: dict[File, list[int]] = {}
    for place in sorted({*costs, *firsts}):
        numbers.setdefault(place[:2], []).append(place.number)
    heading = f"{'':{_BAR_WIDTH}} {'self':>6} {'total':>6} {'runs':>7} {'line':>5}"
    for file, shown in numbers.items():
        yield Text(f"{heading}  {printable(Place(*file, 0).file)}", "bold")
        source = source_of(file)
        for number in shown:
            margin = _margin(costs.get(Place(*file, number)))
            code = printable("".join(source[number - 1 : number]).expandtabs(4).rstrip())
            yield Text.assemble(margin, (f" {number:5}  ", "dim"), code)


def _method_in_words(shader: ShaderCosts) -> str:
    words = "by the shader clock"
    if shader.method == "counts":
        words = f"estimated from counts of runs, since {shader.why_counts}"
    if shader.why_flat:
        words += f". Every operation counts alike, since {shader.why_flat}"
    return words


def _margin(cost: ShaderLineCost | None) -> Text:
    if cost is None:
        return Text(" " * (_BAR_WIDTH + 22))
    own = _percent(cost.share)
    with_calls = _percent(cost.share_with_calls)
    bar = "#" * min(_BAR_WIDTH, round(2 * _BAR_WIDTH * cost.share))  # It is full at a half.
    return Text.assemble(
        (f"{bar:>{_BAR_WIDTH}} {own:>6} ", _style(cost.share)),
        (f"{with_calls if with_calls != own else '':>6} ", _style(cost.share_with_calls)),
        (f"{_count(cost.runs_per_pixel):>7}", "cyan"),
    )


def _style(share: float) -> str:
    return next(style for least, style in _STYLES if share >= least)


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= _LEAST_MARKED else ""


def _count(runs: float) -> str:
    if runs >= 100 or not runs:
        return f"{runs:,.0f}"
    return f"{runs:.3g}" if runs >= 0.01 else "<0.01"


def _print_functions(shader: ShaderCosts) -> None:
    rows = [
        [
            f"{function.name} ({function.place})",
            f"{function.share:.1%}",
            f"{function.share_with_calls:.1%}",
            _count(function.calls_per_pixel),
            ", ".join(f"{c.name} {c.share:.0%}" for c in function.callers[:_MOST_CALLERS]),
        ]
        for function in shader.functions
    ]
    headings = ["shader function", "self", "total", "calls per pixel", "by caller"]
    if len(rows) > 1:
        print_top(headings, rows, _MOST_FUNCTIONS)


def _print_loops(shader: ShaderCosts) -> None:
    loops = [
        [
            f"in {loop.function} ({loop.place})",
            f"{loop.share:.1%}",
            _count(loop.rounds_per_pixel),
            _count(loop.rounds_per_pixel / (loop.runs_per_pixel or 1)),
        ]
        for loop in shader.loops
    ]
    print_top(["loop", "total", "iterations per pixel", "per entry"], loops, _MOST_ROWS)


def _entries(costs: Iterable[tuple[ShaderCosts, _Cost]]) -> list[Figures]:
    entries = []
    for shader, cost in costs:
        entry: Figures = {"shader": shader.name} | place_figures(cost.place) | asdict(cost)
        entry["gpu_ms"] = cost.share * shader.gpu_time * 1e3
        del entry["place"]
        entries.append(entry)
    return sorted(entries, key=lambda entry: -entry["gpu_ms"])


def _of_shader(shader: ShaderCosts) -> Figures:
    return {
        "name": shader.name,
        "gpu_ms": shader.gpu_time * 1e3,
        "method": None if shader.problem else shader.method,
        "problem": shader.problem,
        "basis": None if shader.problem else _method_in_words(shader),
    }
