"""The governor for someone else's loop, with one knob: a quality level."""

import math

from sandbox.quality.governor import Governor
from sandbox.quality.knobs import Knob
from sandbox.quality.load import CPU, FrameCost

_LEVEL_COST = 1.45  # what a level is expected to cost, against the one below
_TINY = 1e-6  # A coarse clock can give times of 0.
_LATE = 1.03  # budgets. Without the work's time, a frame's jitter must not pass for slowness.
_HIDDEN_WORK = 0.8  # of a frame: taken for its work, where it waited an unknown time
# Where the times cannot show room, only a trial finds it. The wait doubles after each that fails.
_FIRST_WAIT = 0.5
_LONGEST_WAIT = 7.0
_WAIT_WHILE_STUCK = 12.0  # Such a trial makes slow frames slower still.
_MOVED = 1.2  # A total that changes by this factor may be another kind of load.


class QualityGovernor:
    """Chooses `level`, from 0 to `levels - 1`, from the frames that it observes.

    Set `refresh_period` while swaps wait for the screen, and `cap_period` under a limiter.
    """

    def __init__(self, levels: int, min_fps: float = 30.0) -> None:
        self.min_fps = min_fps
        self.refresh_period: float | None = None
        self.cap_period: float | None = None
        self._top = levels - 1
        shares = [_LEVEL_COST**-step for step in range(levels)]
        guesses = {"GPU": shares, "work": shares, CPU: [math.sqrt(share) for share in shares]}
        self._governor = Governor([Knob(range(levels), guesses, is_uneven=True)], min_fps)
        self._wait = _FIRST_WAIT
        self._on_trial: int | None = None  # the level
        self._first_work: float | None = None  # at the present level

    @property
    def level(self) -> int:
        return self._top - self._governor.setting[0]

    def observe(
        self,
        frame_time: float,
        work_time: float | None,
        cpu_time: float | None = None,
        gpu_time: float | None = None,
    ) -> None:
        """Take one frame, drawn at `level`. `work_time` is the frame without its waits.

        Any but `frame_time` may be None where it is unknown.
        """
        governor = self._governor
        governor.min_fps = self.min_fps
        governor.refresh_period = self.refresh_period
        governor.cap_period = self.cap_period
        work = _TINY + (self._guess_work(frame_time) if work_time is None else work_time)
        parts = {"work": work}
        if work_time is not None and cpu_time is not None and gpu_time is not None:
            parts = {CPU: cpu_time, "GPU": gpu_time}
        governor.observe(FrameCost(_TINY + frame_time, work, parts))
        if governor.decide():
            self._first_work = None
        elif governor.is_due and (work_time is None or (governor.is_stuck and CPU not in parts)):
            self._check_for_hidden_room()

    def _guess_work(self, frame_time: float) -> float:
        limit = _LATE * self._governor.budget
        guess = _HIDDEN_WORK * frame_time
        return max(limit, guess) if frame_time > limit else guess

    def _check_for_hidden_room(self) -> None:
        """A wait hides room, and a total hides a load that has moved between CPU and GPU."""
        governor = self._governor
        assert governor.estimate
        work = governor.estimate.work
        self._first_work = self._first_work or work
        moved = max(work, self._first_work) / min(work, self._first_work)
        if moved > _MOVED:
            governor.invalidate()
            self._wait = _FIRST_WAIT
            self._first_work = None
        else:
            self._try_next_level(_WAIT_WHILE_STUCK if governor.is_stuck else self._wait)

    def _try_next_level(self, wait: float) -> None:
        """After a trial that went well, the next follows at once."""
        (step,) = self._governor.setting
        if self._on_trial is not None and self.level >= self._on_trial:
            self._wait = wait = _FIRST_WAIT
        if step and self._governor.age >= wait:
            self._governor.change_to((step - 1,))
            self._wait = min(_LONGEST_WAIT, 2 * self._wait)
            self._on_trial = self.level
            self._first_work = None
        elif self._on_trial is not None and self.level < self._on_trial:
            self._on_trial = None
