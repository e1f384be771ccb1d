"""Where new frames come from: a real clock or a fixed one, and the user."""

import time
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from typing import Protocol

from sandbox.display.display import Display
from sandbox.display.input.state import NO_INPUT, InputState
from sandbox.quality.levels import Quality
from sandbox.runtime.frame import SAME_TIME, Frame
from sandbox.runtime.timeline import Timeline
from sandbox.timing.schedules import SpanSchedule, steps_over
from sandbox.timing.time_source import Update

_LONGEST_STANDSTILL = 10.0  # A seek gives up on a scene that keeps its own time stopped for longer.


class Source(Protocol):
    def next_frames(self) -> Iterable[Frame]:
        """The frames up to the next picture."""


class Present:
    """What the user decides, as it stands now: the size, the quality and the input."""

    def __init__(self, display: Display, quality: Quality, has_date: bool) -> None:
        self.input = InputState()
        self._display = display
        self.quality = quality
        self._has_date = has_date
        self._last_input = NO_INPUT

    def choose_quality(self, quality: Quality) -> None:
        self.quality = quality

    def frame(self, updates: list[Update], steps: Iterable[float] = ()) -> Frame:
        """The next one. It gets the input that has come since the last."""
        self._last_input = self.input.take_snapshot()
        date = time.time() if self._has_date else None
        return Frame(self._display.size, self.quality, self._last_input, updates, date, steps)

    def between_frames(self) -> Frame:
        """One to carry an edit. New input is left for the next frame."""
        at_rest = self._last_input.at_rest()
        return Frame(self._display.size, self.quality, at_rest, [], is_drawn=False)


class Scheduled:
    """Frames that move as far as a schedule says."""

    def __init__(self, present: Present, schedule: SpanSchedule) -> None:
        self._present = present
        self._schedule = schedule

    def next_frames(self) -> Iterable[Frame]:
        return (self._present.frame([], self._schedule.steps()),)


class FixedClock:
    """A `step` a frame, whatever the real time. As in a live run, the first frame has none.

    As a track, its seconds are unscaled, and count from the scene's start.
    """

    def __init__(self, timeline: Timeline, present: Present, step: float) -> None:
        self.step = step
        self.position = 0.0
        self._timeline = timeline
        self._present = present

    def next_frames(self) -> Iterable[Frame]:
        return (self.frame(self.step if self._timeline.has_started else 0.0),)

    def frame(self, seconds: float) -> Frame:
        self._timeline.finish_frame()  # Its drawing may change the speed.
        self.position += seconds
        return self._present.frame([self._timeline.time.fixed_clock_update(seconds)])

    def frames_to(self, seconds: float, from_start: bool) -> Generator[Frame, None, None]:
        timeline = self._timeline
        if from_start or seconds < self.position - SAME_TIME:
            yield self.rewinding()
        if not timeline.has_started:
            yield self.frame(0.0)
        skipped = seconds - self.position - self.step
        if skipped > SAME_TIME and not timeline.instance.keeps_state:
            self.position += skipped
            update = timeline.time.fixed_clock_update(skipped)
            yield self.jump(timeline.time.elapsed + update.delta)
        steps = steps_over(max(0.0, seconds - self.position), self.step)
        yield from map(self.frame, steps)
        self.position = seconds

    def rewinding(self) -> Frame:
        self.position = 0.0
        return self._timeline.rewinding("from scratch")

    def jump(self, elapsed: float) -> Frame:
        return replace(self._present.between_frames(), jump_to=elapsed)


class SceneTime:
    """The track whose seconds are the scene's: through the history, and on by a fixed clock.

    With `whole_frames`, it stops at the last frame that is not past the time that was asked for.
    Otherwise it lands exactly, on a part of a frame. That part stays out of the history, so the
    state at a time does not depend on where the scene has stopped before.
    """

    def __init__(self, timeline: Timeline, clock: FixedClock, whole_frames: bool = False) -> None:
        self._timeline = timeline
        self._time = timeline.time
        self._clock = clock
        self._whole_frames = whole_frames

    def frames_to(self, seconds: float, from_start: bool) -> Generator[Frame, None, None]:
        speed = self._time.scale
        paused = self._time.paused
        try:
            if self._timeline.instance.keeps_state:
                yield from self._played_frames(seconds, from_start)
                self._set_clock(speed or 1.0, paused=False)
                yield from self._new_frames(seconds)
            elif abs(seconds - self._time.elapsed) > SAME_TIME or not self._timeline.has_started:
                self._set_clock(speed or 1.0, paused=False)
                yield from self._jump(seconds)
        finally:
            self._set_clock(speed, paused)

    def _set_clock(self, speed: float, paused: bool) -> None:
        """What the user has set is of the present. What the scene sets is part of its state."""
        if not self._timeline.pace.scene_sets_speed:
            self._time.scale = speed
        if not self._timeline.pace.scene_sets_pause:
            self._time.paused = paused

    def _jump(self, seconds: float) -> Iterator[Frame]:
        """The last step is taken, so that the frame has the usual delta."""
        speed = 0.0 if self._time.paused else self._time.scale
        last_step = min(seconds, self._clock.step * speed)
        yield self._clock.jump(seconds - last_step)
        yield self._clock.frame(last_step / speed if speed else 0.0)

    def _played_frames(self, seconds: float, from_start: bool) -> Iterator[Frame]:
        history = self._timeline.history
        must_go_back = seconds < self._time.elapsed - SAME_TIME
        if from_start or must_go_back or (history.has_diverged and self._goes_on(seconds)):
            yield self._timeline.rewinding()
        while history.has_future and not history.has_diverged and self._goes_on(seconds):
            frame = history.upcoming
            if self._is_past(frame.delta, seconds):
                yield self._part_of(frame, seconds)
            else:
                history.move_on()
                yield frame

    def _new_frames(self, seconds: float) -> Iterator[Frame]:
        history = self._timeline.history
        furthest = self._time.elapsed
        standstill = 0.0
        while not history.has_future and self._goes_on(seconds):
            (frame,) = self._clock.next_frames()
            if self._is_past(frame.delta, seconds):
                history.add_future(frame)
                yield self._part_of(frame, seconds)
                return
            yield frame
            standstill = standstill + self._clock.step if self._time.elapsed <= furthest else 0.0
            furthest = max(furthest, self._time.elapsed)
            if standstill > _LONGEST_STANDSTILL:
                return

    def _goes_on(self, seconds: float) -> bool:
        if not self._timeline.has_started:
            return True
        if not self._whole_frames:
            return self._time.elapsed < seconds - SAME_TIME
        history = self._timeline.history
        usual = self._clock.step * self._time.scale
        return not self._is_past(history.upcoming.delta if history.has_future else usual, seconds)

    def _is_past(self, delta: float, seconds: float) -> bool:
        return self._time.elapsed + delta > seconds + SAME_TIME

    def _part_of(self, frame: Frame, seconds: float) -> Frame:
        part = replace(frame.cut_short(max(0.0, seconds - self._time.elapsed)), is_new=False)
        self._timeline.history.diverge(part)
        return part
