"""The regression gate: a suite against its baseline."""

import math
from typing import NamedTuple

from sandbox.analysis.bench_results import SceneResult, SuiteResults
from sandbox.analysis.verdict import Ratio, paired_ratio


class Change(NamedTuple):
    name: str
    slowdown: Ratio | None  # None if the baseline has nothing to hold it against
    regressed: bool


def changes(baseline: SuiteResults, current: SuiteResults, fail_over: float) -> list[Change]:
    """A scene has regressed if its whole interval is more than `fail_over` percent slower."""
    before = {(result.name, result.own_score): result for result in baseline.done}
    found = []
    for result in current.done:
        old = before.get((result.name, result.own_score))
        ratio = _slowdown(old, result) if old else None
        found.append(Change(result.name, ratio, bool(ratio and ratio.low > 1 + fail_over / 100)))
    return found


def differences(baseline: SuiteResults, current: SuiteResults) -> list[str]:
    """What, besides the code, is not as it was."""
    old, new = ({"renderer": suite.renderer, **suite.settings} for suite in (baseline, current))
    absent = [result.name for result in baseline.done if result.name not in current.planned]
    return [f"in the baseline, but not run now: {', '.join(absent)}"] * bool(absent) + [
        f"{key} differs: {old.get(key)} in the baseline, {new.get(key)} now"
        for key in new
        if old.get(key) != new[key]
    ]


def _slowdown(old: SceneResult, new: SceneResult) -> Ratio:
    if new.own_score:  # One number, with no measure of its noise.
        before, now = old.score or 0.0, new.score or 0.0
        ratio = before / now if min(before, now) > 0 else math.inf if now < before else 1.0
        return Ratio(ratio, ratio, ratio)
    # The figure is that of the whole runs; their blocks say how far it can be trusted.
    ratio = old.figures["average_fps"] / new.figures["average_fps"]
    blocks = paired_ratio(old.block_ms, new.block_ms)
    return Ratio(ratio, ratio * blocks.low / blocks.value, ratio * blocks.high / blocks.value)
