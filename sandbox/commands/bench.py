"""`sandbox bench`: the scored suite, and its gate."""

import logging
import math
from argparse import Namespace
from contextlib import closing
from pathlib import Path

from sandbox.commands.options import Parser, add_scene_options, add_window_options, given_settings
from sandbox.commands.printing.tables import print_lines, print_table, progress_bar
from sandbox.commands.report import read_runs
from sandbox.errors import InputError
from sandbox.measure.analysis.bench_results import (
    REPORT,
    SceneResult,
    SuiteResults,
    read_results,
    results_file,
)
from sandbox.measure.analysis.gate import Gate
from sandbox.measure.analysis.report_page import format_figure, write_report
from sandbox.outputs import check_not_input, full_path
from sandbox.runtime.settings import check_range
from sandbox.streams import printable
from sandbox.tools.bench.suite import Suite

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("scenes", nargs="*", metavar="SCENE", about="(all that `sandbox list` shows)")
    parser.option(
        "-o", "--output", type=full_path, required=True, metavar="DIR", about="for the results"
    )
    parser.switch("--overwrite", "replace earlier results in DIR")
    parser.number("--duration", "SECONDS", "of real time for each scene, after its warm-up (5)")
    parser.option(
        "--baseline", type=full_path, metavar="DIR", about="earlier results to compare with"
    )
    parser.number("--fail-over", "PERCENT", "exit 1 if a scene is this much slower, beyond noise")
    add_scene_options(parser, "medium")
    add_window_options(parser)


def main(options: Namespace) -> int:
    gate = _read_gate(options)
    suite = Suite(options.scenes, options.output, options.overwrite, **given_settings(options))
    try:
        with progress_bar("starting") as progress:
            results = suite.run(
                lambda name, done: progress(done, name),
                lambda result: bool(gate and gate.wants_repeat(result)),
            )
            with closing(results):
                for result in results:
                    log.info("%s", _in_words(result))
    finally:
        if suite.saved:
            _sum_up(options.output)
        else:
            log.info("No scene finished, so %s is as it was.", options.output)
    passed = _print_gate(gate, suite.results, not options.scenes) if gate else True
    return int(not passed or any(result.error for result in suite.results.results))


def _read_gate(options: Namespace) -> Gate | None:
    check_range("--fail-over", options.fail_over, 0)
    if options.baseline is None:
        if options.fail_over is not None:
            raise InputError("--fail-over needs --baseline DIR")
        return None
    check_not_input(results_file(options.output), [results_file(options.baseline)])
    limit = math.inf if options.fail_over is None else options.fail_over / 100
    return Gate(read_results(options.baseline), limit)


def _in_words(result: SceneResult) -> str:
    if result.status == "done":
        return f"{result.name}: score {result.score:.10g}, {result.figures['average_fps']:.1f} FPS"
    return f"{result.name}: {result.status}" + (f"\n{result.error}" if result.error else "")


def _sum_up(folder: Path) -> None:
    runs, suites = read_runs([folder])
    write_report(folder / REPORT, runs, suites)
    suite = suites[0][0]
    rows = [_row_of(result) for result in suite.done]
    rows += [[result.name, "failed"] for result in suite.results if result.error]
    rows += [[name, "not finished"] for name in suite.unfinished]
    print_table(["scene", "score", "average FPS", "1% low", "p99 ms"], rows)
    mean = format_figure(suite.geometric_mean_fps, 1)
    print(
        f"\nTotal {suite.total_frames:,} frames; geometric mean {mean} FPS. See {folder / REPORT}"
    )
    if kept := [result.name for old in suite.earlier for result in old.done]:
        print_lines(f"The earlier results of {', '.join(kept)} are kept, for use as a baseline.")


def _row_of(result: SceneResult) -> list[str]:
    score = f"{result.score:,.10g}"
    if result.own_score:
        score += " (own)"
    keys = ("average_fps", "low_1_percent_fps", "p99_ms")
    return [result.name, score, *(format_figure(result.figures[key]) for key in keys)]


def _print_gate(gate: Gate, suite: SuiteResults, whole_suite: bool) -> bool:
    judged = gate.rows(suite, whole_suite)
    rows = [
        [row.name, f"{row.ratio.value - 1:+.1%}" if row.ratio else "-", row.status]
        for row in judged
    ]
    print()
    print_table(["against the baseline", "slower by", "gate"], rows)
    for difference in gate.differences(suite):
        log.warning("Note: %s", printable(difference))
    if gate.limit == math.inf:
        return True
    failures = [row.failure for row in judged if row.failure]
    if not failures and not any(row.ratio for row in judged):
        failures.append("no scene could be held against the baseline")
    for failure in failures:
        log.error("Gate failed: %s.", printable(failure))
    return not failures
