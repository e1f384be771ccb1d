"""The regression gate: a suite against its baseline."""

import math
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from sandbox.measure.analysis.bench_results import SceneResult, SuiteResults

MOST_RUNS = 3
_AMOUNT_OF_WORK = ("size", "quality")


class Change(NamedTuple):
    name: str
    slowdown: float | None  # 0.1 is 10% slower; None if there is nothing to hold it against
    runs: list[float]  # the slowdown of each
    status: str
    failure: str | None = None


@dataclass(frozen=True)
class Gate:
    """A scene fails if its best estimate is over `limit`. Its repeats say how sure that is."""

    baseline: SuiteResults
    limit: float = math.inf  # 0.1 is 10% slower

    def wants_repeat(self, result: SceneResult) -> bool:
        """A scene near or over the limit, until repeats agree or there have been enough."""
        change = self.change_of(result)
        if change.slowdown is None or change.slowdown <= self.limit / 2:
            return False
        agreed = len(change.runs) > 1 and min(change.runs) > self.limit
        return len(change.runs) < MOST_RUNS and not agreed

    def changes(self, current: SuiteResults, whole_suite: bool = False) -> list[Change]:
        """With `whole_suite`, the run was to cover every scene of the baseline."""
        done = {result.name: result for result in current.done}
        names = dict.fromkeys([*current.planned, *(self.baseline.latest() if whole_suite else ())])
        changes = []
        for name in names:
            if name in done:
                changes.append(self._other_work(done[name], current) or self.change_of(done[name]))
            else:
                why = f"{name} {_why_not(name, current)}"
                changes.append(Change(name, None, [], "NOT MEASURED", why))
        return changes

    def change_of(self, result: SceneResult) -> Change:
        name = result.name
        if not (found := self.baseline.latest().get(name)):
            return Change(name, None, [], "not in the baseline")
        old = found[0]
        if old.own_score != result.own_score:
            how = "gained" if result.own_score else "lost"
            why = f"{name} has {how} score() since the baseline; make a new baseline"
            return Change(name, None, [], "NOT COMPARABLE", why)
        before = fmean([old.rate, *old.repeats])
        rates = [result.rate, *result.repeats]
        slowdown = _slowdown(before, fmean(rates))
        runs = [_slowdown(before, r) for r in rates]
        if slowdown <= self.limit:
            return Change(name, slowdown, runs, "ok" if self.limit < math.inf else "no --fail-over")
        why = f"{name} is more than {100 * self.limit:g}% slower"
        if min(runs) > self.limit:
            return Change(name, slowdown, runs, "REGRESSED", why)
        why += " on average, though not in every run; a longer --duration would tell better"
        return Change(name, slowdown, runs, "UNCLEAR", why)

    def _other_work(self, result: SceneResult, current: SuiteResults) -> Change | None:
        """Fewer pixels would hide any regression."""
        if self.limit == math.inf or not (found := self.baseline.latest().get(result.name)):
            return None
        old = found[1].settings
        now = current.settings
        for key in _AMOUNT_OF_WORK:
            if key in old and key in now and old[key] != now[key]:
                why = f"{result.name} has {key} {now[key]}, and had {old[key]} in the baseline"
                return Change(result.name, None, [], "NOT COMPARABLE", why)
        return None

    def differences(self, current: SuiteResults) -> list[str]:
        """What, besides the code, is not as it was."""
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


def _why_not(name: str, current: SuiteResults) -> str:
    return "was not measured" if name in current.planned else "is no longer among the scenes"


def _slowdown(before: float, now: float) -> float:
    if min(before, now) > 0:
        return before / now - 1
    return math.inf if now < before else 0.0
