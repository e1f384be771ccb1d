"""`sandbox bench`."""

import logging
import math
from argparse import Namespace
from contextlib import closing
from pathlib import Path

from sandbox.analysis import gate
from sandbox.analysis.bench_results import (
    REPORT,
    SceneResult,
    SuiteResults,
    read_results,
    results_file,
)
from sandbox.analysis.report_page import format_figure, write_report
from sandbox.app.bench import run_suite
from sandbox.app.settings import check_range
from sandbox.cli.options import given_settings
from sandbox.cli.printing import print_table, printable, progress_bar
from sandbox.cli.report import read_runs
from sandbox.errors import InputError
from sandbox.outputs import check_not_input

log = logging.getLogger(__name__)


def bench_command(options: Namespace) -> int:
    baseline, finished = _read_baseline(options), 0
    try:
        with progress_bar("starting") as progress:
            results = run_suite(
                options.scenes,
                options.output,
                overwrite=options.overwrite,
                progress=lambda name, done: progress(done, name),
                **given_settings(options),
            )
            with closing(results):
                for result in results:
                    finished += 1
                    log.info("%s", _in_words(result))
    finally:
        suite = _sum_up(options.output) if finished else None
    if suite is None:
        log.info("Cancelled before any scene had finished.")
        return int(options.fail_over is not None)
    passed = _print_gate(baseline, suite, options.fail_over) if baseline else True
    return int(not passed or any(result.error for result in suite.results))


def _read_baseline(options: Namespace) -> SuiteResults | None:
    check_range("--fail-over", options.fail_over, 0)
    if options.baseline is None:
        if options.fail_over is not None:
            raise InputError("--fail-over needs --baseline DIR")
        return None
    check_not_input(results_file(options.output), [results_file(options.baseline)])
    return read_results(options.baseline)


def _in_words(result: SceneResult) -> str:
    if result.status == "done":
        return f"{result.name}: score {result.score:.10g}, {result.figures['average_fps']:.1f} FPS"
    return f"{result.name}: {result.status}" + (f"\n{result.error}" if result.error else "")


def _sum_up(folder: Path) -> SuiteResults:
    runs, suites = read_runs([folder])
    write_report(folder / REPORT, runs, suites)
    suite = suites[0][0]
    keys = ("average_fps", "low_1_percent_fps", "p99_ms")
    rows = [
        [
            r.name,
            f"{r.score:,.10g}" + " (own)" * r.own_score,
            *(format_figure(r.figures[k]) for k in keys),
        ]
        for r in suite.done
    ]
    rows += [[result.name, "failed"] for result in suite.results if result.error]
    rows += [[name, "not finished"] for name in suite.unfinished]
    print_table(["scene", "score", "average FPS", "1% low", "p99 ms"], rows)
    mean = format_figure(suite.geometric_mean_fps, 1)
    print(
        f"\nTotal {suite.total_frames:,} frames; geometric mean {mean} FPS. See {folder / REPORT}"
    )
    return suite


def _print_gate(baseline: SuiteResults, suite: SuiteResults, fail_over: float | None) -> bool:
    changes = gate.changes(baseline, suite, math.inf if fail_over is None else fail_over)
    rows, passed = [], "no --fail-over" if fail_over is None else "ok"
    for name, ratio, regressed in changes:
        if ratio is None:
            rows.append([name, "-", "-", "not in the baseline"])
        else:
            interval = (
                f"{ratio.low - 1:+.1%} to {ratio.high - 1:+.1%}" if ratio.low < ratio.high else "-"
            )
            rows.append(
                [name, f"{ratio.value - 1:+.1%}", interval, "REGRESSED" if regressed else passed]
            )
    print()
    print_table(["against the baseline", "slower by", "95% interval", "gate"], rows)
    for difference in gate.differences(baseline, suite):
        log.warning("Note: %s", printable(difference))
    if fail_over is None:
        return True
    failures = [f"{c.name} is more than {fail_over:g}% slower" for c in changes if c.regressed]
    failures += [f"{name} was not measured" for name in suite.unfinished]
    if not any(change.slowdown for change in changes):
        failures.append("no scene could be held against the baseline")
    for failure in failures:
        log.error("Gate failed: %s.", failure)
    return not failures
