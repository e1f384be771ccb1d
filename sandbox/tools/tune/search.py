"""Trying a shader file's numbers one by one and then together, and checking what comes of it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from sandbox.errors import SandboxError
from sandbox.glsl.constants import Values
from sandbox.glsl.source import Place
from sandbox.graphics.targets import scaled
from sandbox.inspection.shader_profile import profile_shaders
from sandbox.inspection.shaders import shaders_of
from sandbox.inspection.subject import SceneSubject
from sandbox.measure.analysis.verdict import ratio_of_runs
from sandbox.runtime.session import Progress, Session
from sandbox.scene.viewers.shader_params import ConstantParam
from sandbox.scene.viewers.shader_scene import ShaderScene
from sandbox.sizes import Size
from sandbox.timing.time_source import STEP
from sandbox.tools.tune.gestures import gestures_of, keys_of
from sandbox.tools.tune.options import Option, options_of
from sandbox.tools.tune.trial import UNCHANGED, Conditions, Outcome, Trial, outcome_of, run_trial

MAX_ERROR = 0.025
PART_OVER_MEAN = 10  # The worst small part may have so many times the error that is allowed.
DURATION = 50.0

_LEAST_SAVING = 0.04
_FLAT = 1e-5  # the strongest edge of a picture that has none
_TRIALS_AN_OPTION = 4
_ROUNDS_ON_GPU = 4  # With so many, chance alone gives a saving one time in 70.
_SHARE_FOR_OPTIONS, _SHARE_FOR_JOINING = 0.5, 0.7  # Each must end by that share of the time.
# Seconds after the start. The advice is checked at other moments than it was chosen at.
_SEARCH_MOMENTS = (1.0, 7.3)
_CHECK_MOMENTS = (0.2, 2.9, 5.1, 11.7, 16.3, 23.0)
_FINAL_MOMENTS = (0.2, 3.7, 13.9)
_LONG_MOMENTS = (2.5, 5.0, 10.0)
_LEAST_WIDTH = 48
_NEARLY_WHOLE = 0.8  # of the width
_FIRST_WIDTH, _SEARCH_WIDTH = 160, 320  # in pixels that are compared
_SEARCH_FRAME, _FINAL_FRAME = 0.04, 0.9  # The longest that a frame may take. It is made smaller.
_SEARCH_RUN, _FINAL_RUN = 0.8, 3.0  # The same for all the frames of a shader with buffers.


@dataclass(frozen=True)
class TunedNumber:
    """New values for one option, with what they do when nothing else is changed."""

    option: Option
    factor: float
    alone: Outcome

    @property
    def values(self) -> Values:
        return self.option.values_at(self.factor)


@dataclass
class Advice:
    """`outcome` is that of all the changes together, in `conditions`."""

    changes: list[TunedNumber]
    outcome: Outcome
    conditions: Conditions
    frame_time: float
    checked_at: Sequence[float] = ()
    refused: list[TunedNumber] = field(default_factory=list)  # They save time, and show.
    tried: int = 0
    untried: int = 0
    tried_mouse: bool = False
    tried_keys: Sequence[str] = ()
    is_blank: bool = False  # The picture has one colour, so nothing could show.


class Search:
    """Runs once, on a session that has started. Its scene's class must outlast a rewind."""

    def __init__(self, session: Session, at: float, max_error: float, progress: Progress) -> None:
        self._session = session
        self._at = at
        self._max_error = max_error
        self._progress = progress
        self._size = session.display.size
        self._duration = session.settings.duration or DURATION
        self._started = session.clocks.now()
        self._chosen = {n: v for n, v in session.file.chosen.items() if not isinstance(v, str)}
        self._changed: set[str] = set()
        self._plain: dict[Conditions, Trial] = {}
        self._timed_again: set[Conditions] = set()
        first = Conditions(self._scaled(0.0, _FIRST_WIDTH), (at,))
        self._pixel_time = run_trial(session, first).times[0] / math.prod(first.size)

    @property
    def _scene(self) -> ShaderScene:
        scene = self._session.scene
        assert isinstance(scene, ShaderScene)
        return scene

    def advice(self) -> Advice:
        search = self._conditions(_SEARCH_MOMENTS, _SEARCH_FRAME, _SEARCH_RUN)
        gestures = tuple(gestures_of(self._scene))
        search = replace(search, gestures=gestures[:1])
        options = self._options(search)
        found: list[list[TunedNumber]] = []
        for option in options:
            if found and self._share_of_time() > _SHARE_FOR_OPTIONS:
                break
            found.append(self._try_option(option, search))
        unseen = [[change for change in each if self._is_advisable(change.alone)] for each in found]
        check = self._conditions(_CHECK_MOMENTS, _SEARCH_FRAME, _SEARCH_RUN)
        check = replace(check, repeats=1, gestures=gestures)
        long = self._long_conditions(check)
        advice = self._confirmed(self._joined(unseen, check), unseen, long)
        advice.checked_at = sorted({*check.moments, *long.moments, *advice.conditions.moments})
        advice.tried_mouse = "buttons" in self._scene._input_in_use()
        advice.tried_keys = keys_of(self._scene)
        advice.is_blank = not any(each.edges.max() > _FLAT for each in self._plain[search].pictures)
        advice.tried = len(found)
        advice.untried = len(options) - len(found)
        advised = {change.option for change in advice.changes}
        for changes in found:
            visible = [c for c in changes if c.alone.saving > 2 * _LEAST_SAVING]
            visible = [c for c in visible if not self._is_unseen(c.alone)]
            if visible and visible[0].option not in advised:
                advice.refused.append(min(visible, key=lambda change: change.alone.error))
        return advice

    def _share_of_time(self) -> float:
        return (self._session.clocks.now() - self._started) / self._duration

    def _conditions(self, offsets: Sequence[float], frame: float, run: float) -> Conditions:
        """Choose the largest size and latest moments at which a frame and a run take so long."""
        factor = math.sqrt(frame / self._pixel_time / math.prod(self._size))
        size = self._size if factor > _NEARLY_WHOLE else self._scaled(factor, _FIRST_WIDTH)
        moments = self._moments(offsets, size, run)
        return Conditions(size, moments, stride=max(1, size[0] // _SEARCH_WIDTH))

    def _long_conditions(self, check: Conditions) -> Conditions:
        """Choose a size so small that buffers can be followed for long, as errors build up."""
        if check.moments[-1] >= self._at + _LONG_MOMENTS[-1]:
            return check
        pixels = _FINAL_RUN * STEP / _LONG_MOMENTS[-1] / self._pixel_time
        size = self._scaled(math.sqrt(pixels / math.prod(self._size)), _LEAST_WIDTH)
        return Conditions(size, self._moments(_LONG_MOMENTS, size, _FINAL_RUN), repeats=1)

    def _scaled(self, factor: float, least_width: int) -> Size:
        """Scale the full size, but not below that width, and never up."""
        return scaled(self._size, min(1.0, max(factor, least_width / self._size[0])))

    def _moments(self, offsets: Sequence[float], size: Size, run: float) -> tuple[float, ...]:
        if self._scene.has_buffers:  # Every frame on the way must be drawn.
            reach = STEP * max(2 * len(offsets), run / self._pixel_time / math.prod(size))
            offsets = [offset * min(1, reach / offsets[-1]) for offset in offsets]
        return tuple(sorted({self._at + STEP * round(offset / STEP) for offset in offsets}))

    def _options(self, conditions: Conditions) -> list[Option]:
        time = self._plain_trial(conditions).times[-1]
        subject = SceneSubject(self._session)
        shares: dict[Place, float] = {}
        for shader in profile_shaders(subject, dict.fromkeys(shaders_of(subject), time), False):
            for loop in shader.loops:
                shares[loop.place] = max(shares.get(loop.place, 0), loop.share)
        options = options_of([each.code for each in self._scene.passes], self._chosen, shares)
        literals = (c for option in options for c in option.constants if not c.name.isidentifier())
        self._scene.add_params({each.name: ConstantParam(each) for each in literals})
        return options

    def _try_option(self, option: Option, conditions: Conditions) -> list[TunedNumber]:
        """Halve the number while that cannot be seen, and then close in on where it shows."""
        changes: list[TunedNumber] = []
        unseen = 1.0  # the least factor that could not be seen
        visible = 0.0  # the greatest that could
        tried = [option.values_at(1.0)]
        factor = 0.5
        while len(changes) < _TRIALS_AN_OPTION:
            values = option.values_at(factor)
            if values in tried:
                break
            tried.append(values)
            if (outcome := self._outcome(values, conditions)) is None:
                break
            changes.append(TunedNumber(option, factor, outcome))
            if self._is_unseen(outcome):
                unseen = factor
            elif outcome.saving > 2 * _LEAST_SAVING:
                visible = factor
            else:
                break
            factor = math.sqrt(unseen * visible) if visible else unseen / 2
        return changes

    def _joined(self, unseen: list[list[TunedNumber]], conditions: Conditions) -> list[TunedNumber]:
        """Each option adds its boldest change that keeps the whole unseen, and saves more."""
        boldest_first = [sorted(each, key=_saving, reverse=True) for each in unseen if each]
        joined: list[TunedNumber] = []
        saving = 0.0
        for changes in sorted(boldest_first, key=lambda each: -_saving(each[0])):
            if changes[0].values.keys() & values_of(joined).keys():
                continue
            for change in self._ever_milder(changes, conditions):
                if joined and self._share_of_time() > _SHARE_FOR_JOINING:
                    return joined
                if outcome := self._outcome_if_unseen([*joined, change], conditions):
                    if 1 - outcome.saving < (1 - saving) * (1 - _LEAST_SAVING):
                        joined.append(change)
                        saving = outcome.saving
                    break
        return joined

    def _ever_milder(
        self, changes: list[TunedNumber], conditions: Conditions
    ) -> Iterator[TunedNumber]:
        """Yield the changes, then half of the last, which may show only under new conditions."""
        yield from changes
        half = replace(changes[-1], factor=math.sqrt(changes[-1].factor))
        outcome = self._outcome(half.values, conditions)
        if outcome and self._is_advisable(outcome):
            yield replace(half, alone=outcome)

    def _confirmed(
        self, changes: list[TunedNumber], unseen: list[list[TunedNumber]], long: Conditions
    ) -> Advice:
        """Check the changes at the full size, and take back the most visible while they show."""
        final = self._conditions(_FINAL_MOMENTS, _FINAL_FRAME, _FINAL_RUN)
        final = replace(final, repeats=1, stride=1)
        while changes:
            outcome = self._outcome_if_unseen(changes, final)
            if outcome and (not self._scene.has_buffers or self._outcome_if_unseen(changes, long)):
                frame_time, saving = self._timed_in_turn(values_of(changes), final)
                outcome = replace(outcome, savings=[saving, *outcome.savings[1:]])
                if min(saving, outcome.saving) >= _LEAST_SAVING:
                    return Advice(changes, outcome, final, frame_time)
                break
            changes = _milder(changes, unseen) if self._share_of_time() < 1 else []
        frame_time = self._pixel_time * math.prod(final.size)
        return Advice([], UNCHANGED, final, frame_time)

    def _outcome_if_unseen(
        self, changes: list[TunedNumber], conditions: Conditions
    ) -> Outcome | None:
        outcome = self._outcome(values_of(changes), conditions)
        return outcome if outcome and self._is_unseen(outcome) else None

    def _timed_in_turn(self, values: Values, final: Conditions) -> tuple[float, float]:
        """Return the time of a plain frame and the share that is saved, at the first moment.

        A machine's speed drifts, so the two take turns. There is no saving unless every changed
        turn was quicker than every plain one.
        """
        frame_time = self._plain[final].times[0]
        repeats = max(1, min(10, int(_FINAL_FRAME / frame_time)))
        first = replace(final, moments=final.moments[:1], repeats=repeats)
        trials = []
        rounds = min(repeats, 2) if self._session.display.driver.draws_on_cpu else _ROUNDS_ON_GPU
        for each in ({}, values) * rounds:
            self._set(each)
            trials.append(run_trial(self._session, first, with_pictures=False))
        plain = [trial.costs[0] for trial in trials[::2]]
        changed = [trial.costs[0] for trial in trials[1::2]]
        ratio = ratio_of_runs(plain, changed, typical=min)
        saving = 1 - ratio.value if ratio.verdict() == "faster" else 0.0
        return min(trial.times[0] for trial in trials[::2]), saving

    def _outcome(self, values: Values, conditions: Conditions) -> Outcome | None:
        """Try these values against the plain shader. Return None if the shader fails."""
        self._progress(min(1.0, self._share_of_time()))
        plain = self._plain_trial(conditions)
        self._set(values)
        try:
            trial = run_trial(self._session, conditions)
        except SandboxError:
            return None
        if conditions not in self._timed_again and sum(trial.costs) < sum(plain.costs):
            self._time_again(plain, conditions)
        return outcome_of(trial, plain)

    def _time_again(self, plain: Trial, conditions: Conditions) -> None:
        """If another program slowed the plain trial, every change would seem to save."""
        self._timed_again.add(conditions)
        self._set({})
        again = run_trial(self._session, conditions, with_pictures=False)
        plain.costs = list(map(min, plain.costs, again.costs))

    def _plain_trial(self, conditions: Conditions) -> Trial:
        if conditions not in self._plain:
            self._set({})
            self._plain[conditions] = run_trial(self._session, conditions)
        return self._plain[conditions]

    def _set(self, values: Values) -> None:
        """Set these constants, and put all others back to what they were."""
        self._session.set_params({name: self._chosen.get(name) for name in self._changed} | values)
        self._changed = set(values)

    def _is_unseen(self, outcome: Outcome) -> bool:
        limit = self._max_error
        is_close = outcome.error <= limit and outcome.worst_part <= PART_OVER_MEAN * limit
        return is_close and not outcome.has_new_edge

    def _is_advisable(self, outcome: Outcome) -> bool:
        return outcome.saving >= _LEAST_SAVING and self._is_unseen(outcome)


def values_of(changes: Sequence[TunedNumber]) -> Values:
    return {name: value for change in changes for name, value in change.values.items()}


def _milder(changes: list[TunedNumber], unseen: list[list[TunedNumber]]) -> list[TunedNumber]:
    worst = max(changes, key=lambda c: PART_OVER_MEAN * c.alone.error + c.alone.worst_part)
    alike = [change for each in unseen for change in each if change.option is worst.option]
    milder = sorted((each for each in alike if _saving(each) < _saving(worst)), key=_saving)
    return [each for each in changes if each is not worst] + milder[-1:]


def _saving(change: TunedNumber) -> float:
    return change.alone.saving
