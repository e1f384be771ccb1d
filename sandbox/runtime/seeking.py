"""Moving a scene to another time without showing the way there."""

import math
from collections.abc import Callable
from itertools import chain

from sandbox.input.state import NO_INPUT
from sandbox.runtime.host import SceneHost
from sandbox.scene.scene import overrides
from sandbox.timing.schedules import steps_over
from sandbox.timing.time_source import STEP

Progress = Callable[[float], None]  # the share that is done

SAME_TIME = 1e-9


def run_for(
    host: SceneHost, seconds: float, step: float = math.inf, progress: Progress = lambda share: None
) -> None:
    """Go forward by unscaled `seconds`, in steps of `step` if the scene has state to build up."""
    stateful = host.has_state or overrides(host.scene, "update")
    steps, count = steps_over(seconds, step if stateful else math.inf)
    if not host.has_started:  # A scene's first update has a delta of 0, as in a live run.
        steps, count = chain([0.0], steps), count + 1
    for done, each in enumerate(steps, 1):
        _step(host, each)
        progress(done / count)
    host.time.resync()


def go_to(host: SceneHost, elapsed: float, must_stop: Callable[[], bool] = lambda: False) -> bool:
    """Go to that scene time, with the history's deltas and input for as far as it has any.

    False if it had to stop on the way.
    """
    if host.has_state and elapsed < host.time.elapsed - SAME_TIME:
        host.rewind()
    time, history, present = host.time, host.history, host.input.snapshot()
    paused, has_stepped = time.paused, False
    host.input.restore((history.input_now() or NO_INPUT).at_rest())
    try:
        if not host.has_state:
            host.jump(elapsed)
        while not host.held and (
            (left := elapsed - time.elapsed) > SAME_TIME or not host.has_started
        ):
            if has_stepped and must_stop():
                return False
            scale, is_new = time.scale, history.upcoming is None
            delta, seen = history.upcoming or (STEP * (scale or 1) * host.has_started, None)
            if not is_new and delta > left + SAME_TIME:  # It lands between two of its frames.
                history.split(left)
                continue
            history.place += not is_new
            if seen:
                host.input.restore(seen)
            time.scale, time.paused = 1.0, False  # The delta is scaled already.
            _step(host, min(delta, max(0.0, left)), is_new)
            time.scale, has_stepped = scale if time.scale == 1 else time.scale, True
        return True
    finally:
        time.paused = paused
        host.input.restore(present)
        time.resync()


def _step(host: SceneHost, seconds: float, is_new: bool = True) -> None:
    if host.scene.feedback and host.has_started and not host.is_drawn:  # The next builds on it.
        host.record("draw")
        host.draw()
    host.advance([host.time.assume(seconds)], is_new)
