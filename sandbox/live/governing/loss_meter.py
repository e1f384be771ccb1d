"""Keeps each knob's losses up to date, from frames that are drawn anyway."""

from collections import deque
from collections.abc import Sequence

from sandbox.graphics.passes import Pass
from sandbox.live.governing.losses import FramePatches, Losses
from sandbox.live.governing.scene_knobs import SceneKnob
from sandbox.measure.spans import PassName
from sandbox.quality.levels import KnobKind
from sandbox.runtime.session import Session

_SET_UP_AGAIN = 0.1  # the loss of a change that starts the scene afresh: more than most others
_LEAST_LOSS = 1e-4  # Even where nothing shows, the knob that saves more comes first.


class LossMeter:
    """From `start` to `stop`, it reads a few patches of each frame. It never draws.

    One frame shows what an effect or the resolution loses. For the other knobs the scene would have
    to draw twice, which could change its state. So their losses are guesses, corrected by the two
    frames on either side of a change, as far as the scene's own motion lets that be seen.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self._losses = Losses()
        self._corrections: dict[tuple[KnobKind, str], float] = {}  # factors, by kind and name
        self._samples: deque[FramePatches] = deque(maxlen=3)
        self._around_change: list[FramePatches] = []  # the last frame before it, and two after
        self._frame: object = None

    @property
    def is_running(self) -> bool:
        return self._session.renderer.sample_pass is not None

    @property
    def has_frame(self) -> bool:
        return bool(self._samples)

    def start(self) -> None:
        self._session.renderer.sample_pass = self._take

    def stop(self) -> None:
        self._session.renderer.sample_pass = None
        self._samples.clear()
        self._around_change = []

    def forget(self) -> None:
        self._corrections.clear()

    def measure(self, knobs: Sequence[SceneKnob]) -> bool:
        """Update the losses from the last frames, and return whether a guess was corrected."""
        corrections = dict(self._corrections)
        if self._samples and self._samples[-1]:
            self._samples[-1].update(self._losses)
        if self._around_change and all(self._around_change):
            self._correct(knobs, *self._around_change)
        self._around_change = []
        return self._corrections != corrections

    def losses_of(self, knob: SceneKnob) -> list[float]:
        factor = self._corrections.get((knob.kind, knob.name), 1.0)
        once = _SET_UP_AGAIN if knob.sets_up_again else 0.0
        losses = knob.losses(self._losses)
        for step in range(1, len(losses)):
            losses[step] = once + factor * losses[step] + _LEAST_LOSS * step
        return losses

    def _take(self, done: Pass) -> None:
        timeline = self._session.timeline
        if timeline.frame is not self._frame or not self._samples:
            self._frame = timeline.frame
            self._begin(FramePatches(timeline.frame.quality, timeline.instance.scene.hdr is True))
        if done.name != PassName.BEFORE_DRAW:
            self._read(done)

    def _read(self, done: Pass) -> None:
        """The reading counts as waiting, or the scene would seem slower for being measured."""
        session = self._session
        session.display.ctx.finish()
        started = session.clocks.now()
        with session.profiler.interlude():
            self._samples[-1].add(done)
            if done.target is session.display.screen:
                session.display.finish_reading()
        session.meter.add_wait(session.clocks.now() - started)

    def _begin(self, sample: FramePatches) -> None:
        self._samples.append(sample)
        if len(self._samples) < 3:
            return
        old, new, later = self._samples
        if new.quality is not old.quality and later.quality is new.quality:
            self._around_change = [old, new, later]

    def _correct(
        self, knobs: Sequence[SceneKnob], old: FramePatches, new: FramePatches, later: FramePatches
    ) -> None:
        changed = [k for k in knobs if k.step_in(old.quality) != k.step_in(new.quality)]
        if len(changed) != 1 or not changed[0].guessed_loss:
            return
        (knob,) = changed
        guessed = knob.losses(self._losses)
        guess = abs(guessed[knob.step_in(new.quality)] - guessed[knob.step_in(old.quality)])
        seen = new.difference_from(old)
        motion = later.difference_from(new)
        loss = min(max(guess, seen - motion), seen + motion)
        if loss != guess:
            self._corrections[knob.kind, knob.name] = loss / max(guess, _LEAST_LOSS)
