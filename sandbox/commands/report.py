"""`sandbox report`: the figures and graphs of captures."""

import logging
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from sandbox.commands.options import Parser
from sandbox.commands.printing.tables import format_counters, print_json, print_lines, print_table
from sandbox.measure.analysis.bench_results import SuiteResults, read_results, results_file
from sandbox.measure.analysis.capture_format import COUNTERS
from sandbox.measure.analysis.capture_reader import is_capframex, read_capture
from sandbox.measure.analysis.report_page import (
    ReportedRun,
    format_animation_error,
    format_figure,
    reported_runs,
    write_report,
)
from sandbox.measure.analysis.statistics import section_tables
from sandbox.measure.summary import Figures
from sandbox.outputs import check_output
from sandbox.streams import printable

log = logging.getLogger(__name__)

_COLUMNS = {
    "frames": ("frames", 0),
    "average FPS": ("average_fps", 1),
    "1% low": ("low_1_percent_fps", 1),
    "p99 ms": ("p99_ms", 2),
    "CPU ms": ("cpu_ms", 2),
    "GPU ms": ("gpu_ms", 2),
    "hitches": ("hitches", 0),
}
_OF_A_CAUSE = ("hitches", "lost_ms", "worst_ms")


def add_arguments(parser: Parser) -> None:
    about = "a CSV of the sandbox, PresentMon, MangoHud or Fraps, or a bench folder"
    parser.option("files", nargs="+", type=Path, metavar="FILE", about=about)
    parser.option(
        "-o", "--output", type=Path, metavar="PAGE.html", about="write a page with graphs"
    )
    parser.option(
        "--process", metavar="NAME", about="the name or PID to take from PresentMon files"
    )
    parser.switch("--json", "print only JSON")


def main(options: Namespace) -> int:
    check_output(options.output, (".html", ".htm"), options.files)
    runs, suites = read_runs(options.files, options.process)
    if options.output:
        write_report(options.output, runs, suites)
    if options.json:
        print_json([run.figures for run in runs])
    else:
        _print_runs(runs)
    if options.output:
        log.info("Wrote %s", options.output)
    return 0


def read_runs(
    paths: Sequence[Path], process: str | None = None
) -> tuple[list[ReportedRun], list[tuple[SuiteResults, Path]]]:
    """A bench folder stands for its captures."""
    files = []
    suites = []
    for path in paths:
        if results_file(path).suffix.lower() == ".json" and not is_capframex(path):
            suite = read_results(path)
            folder = results_file(path).parent
            suites.append((suite, folder))
            files += [folder / Path(f"{result.name}.csv").name for result in suite.done]
        else:
            files.append(path)
    return reported_runs([read_capture(file, process) for file in files]), suites


def _print_runs(runs: list[ReportedRun]) -> None:
    rows = []
    for name, _, figures in runs:
        rows.append([f"{name} (sampled)" if figures["sampled"] else name, *_cells(figures)])
        for level, at_level in figures.get("by_quality", {}).items():
            rows.append([f"  at {level}", *_cells(at_level)])
    print_table(["run", *_COLUMNS, "animation error, p95 ms"], rows)
    for name, _, figures in runs:
        run = printable(name) if len(runs) > 1 else ""
        _print_counters(figures, run)
        _print_sections(figures, run)
        _print_causes(figures, run)
        for note in figures["notes"]:
            print_lines(f"{name}: {note}")


def _print_counters(figures: Figures, run: str) -> None:
    if all(figures.get(name) is not None for name in COUNTERS):
        print(f"\nThe most in a frame{run and f' of {run}'}: {format_counters(figures)}.")


def _print_sections(figures: Figures, run: str) -> None:
    tables = section_tables(figures)
    for level, sections in tables.items():
        heading = " ".join(filter(None, ["section", run and f"of {run}", level]))
        rows = (
            [name, format_figure(times["cpu_ms"], 3), format_figure(times["gpu_ms"], 3)]
            for name, times in sections.items()
        )
        print()
        print_table([heading, "CPU ms", "GPU ms"], rows)
    if tables:
        print("A section includes those inside it; built-in passes are in brackets.")


def _print_causes(figures: Figures, run: str) -> None:
    rows = [
        [total["cause"], *(format_figure(total[key], 0) for key in _OF_A_CAUSE)]
        for total in figures.get("causes", ())
    ]
    if rows:
        heading = f"cause of hitches in {run}" if run else "cause of hitches"
        print()
        print_table([heading, "hitches", "ms lost", "worst ms"], rows)


def _cells(figures: Figures) -> list[str]:
    cells = [format_figure(figures.get(key), digits) for key, digits in _COLUMNS.values()]
    return [*cells, format_animation_error(figures)]
