"""The regression gate: a suite against its baseline."""

import math
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from sandbox.measure.analysis.bench_results import SceneResult, SuiteResults
from sandbox.measure.analysis.verdict import Ratio, ratio_of_runs

MOST_RUNS = 3
_AMOUNT_OF_WORK = ("size", "quality")


class GateRow(NamedTuple):
    """What the gate says of one scene."""

    name: str
    status: str
    failure: str | None = None  # why the scene fails the gate
    ratio: Ratio | None = None  # its time over the baseline's, if the two can be compared


@dataclass(frozen=True)
class Gate:
    """A scene fails if its best estimate is over `limit`. Its repeats say how sure that is."""

    baseline: SuiteResults
    limit: float = math.inf  # 0.1 is 10% slower

    def wants_repeat(self, result: SceneResult) -> bool:
        """A scene near or over the limit runs again, until repeats agree or there are enough."""
        row = self.judge(result)
        if not row.ratio or not row.ratio.is_over(self.limit / 2):
            return False
        runs_agree = result.repeats and row.status == "REGRESSED"
        return len(result.rates) < MOST_RUNS and not runs_agree

    def rows(self, current: SuiteResults, whole_suite: bool = False) -> list[GateRow]:
        """With `whole_suite`, the run was to cover every scene of the baseline."""
        rows = {name: _not_measured(name, "was not measured") for name in current.planned}
        for name in self.baseline.latest() if whole_suite else ():
            rows.setdefault(name, _not_measured(name, "is no longer among the scenes"))
        for result in current.done:
            rows[result.name] = self._other_work(result.name, current) or self.judge(result)
        return list(rows.values())

    def judge(self, result: SceneResult) -> GateRow:
        name = result.name
        if not (found := self.baseline.latest().get(name)):
            return GateRow(name, "not in the baseline")
        old = found[0]
        if old.own_score != result.own_score:
            how = "gained" if result.own_score else "lost"
            why = f"{name} has {how} score() since the baseline; make a new baseline"
            return GateRow(name, "NOT COMPARABLE", why)
        # A rate is the inverse of a time, so the baseline takes B's place.
        ratio = ratio_of_runs(result.rates, [fmean(old.rates)])
        if not ratio.is_over(self.limit):
            status = "ok" if self.limit < math.inf else "no --fail-over"
            return GateRow(name, status, None, ratio)
        why = f"{name} is more than {100 * self.limit:g}% slower"
        if ratio.low > 1 + self.limit:
            return GateRow(name, "REGRESSED", why, ratio)
        why += " on average, though not in every run; a longer --duration would tell better"
        return GateRow(name, "UNCLEAR", why, ratio)

    def _other_work(self, name: str, current: SuiteResults) -> GateRow | None:
        """Refuse another size or quality, since fewer pixels would hide any regression."""
        if self.limit == math.inf or not (found := self.baseline.latest().get(name)):
            return None
        old = found[1].settings
        now = current.settings
        for key in _AMOUNT_OF_WORK:
            if key in old and key in now and old[key] != now[key]:
                why = f"{name} has {key} {now[key]}, and had {old[key]} in the baseline"
                return GateRow(name, "NOT COMPARABLE", why)
        return None

    def differences(self, current: SuiteResults) -> list[str]:
        """List what differs from the baseline besides the code."""
        latest = self.baseline.latest()
        new = {"renderer": current.renderer, **current.settings}
        notes = []
        if absent := [name for name in latest if name not in current.planned]:
            notes.append(f"in the baseline, but not run now: {', '.join(absent)}")
        for suite in self.baseline, *self.baseline.earlier:
            old = {"renderer": suite.renderer, **suite.settings}
            notes += [
                f"{key} differs: {old.get(key)} in the baseline, {new[key]} now"
                for key in new
                if old.get(key) != new[key]
            ]
        for result in current.done:
            if result.name in latest:
                notes += _other_inputs(latest[result.name][0], result)
        return list(dict.fromkeys(notes))


def _other_inputs(old: SceneResult, new: SceneResult) -> list[str]:
    # A baseline that does not record its parameters can differ only from a file of saved ones.
    if "params" not in old.figures and "params_file" not in new.figures:
        return []
    notes = []
    for key in "params", "replay":
        was = old.figures.get(key)
        now = new.figures.get(key)
        if (was or now) and was != now:
            notes.append(f"{key} of {new.name}: {was} in the baseline, {now} now")
    return notes


def _not_measured(name: str, why: str) -> GateRow:
    return GateRow(name, "NOT MEASURED", f"{name} {why}")
