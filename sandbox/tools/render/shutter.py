"""Drawing a scene as it was between its last two frames, with no call of its update hooks."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from sandbox.scene.stage import Stage
from sandbox.world.interpolation import StepInterpolation

_MOVED_IN_BATCHES = "positions", "angles"


class Shutter:
    """Call `open` before a frame is played and `close` after it. Then `back_by` poses the scene.

    Spin, velocity and clips go back exactly. What the hooks moved goes back along a straight line,
    unless it jumped. The scene is left bit for bit as it was.
    """

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self._by_hooks = StepInterpolation(stage.root.table, stage.camera, {})
        self._watching: AbstractContextManager[None] | None = None
        self._opened_at = 0.0
        self._interval = 0.0  # of scene time

    def open(self) -> None:
        self._opened_at = self.stage.time.elapsed
        self._watching = self._by_hooks.watching()
        with self._as_drawn():
            self._watching.__enter__()

    def close(self) -> None:
        assert self._watching
        self._interval = self.stage.time.elapsed - self._opened_at
        with self._as_drawn():
            self.stage.move(-self._interval)
            self._watching.__exit__(None, None, None)

    @contextmanager
    def back_by(self, share: float) -> Iterator[None]:
        """In the block, the scene is posed that share of the last frame's interval earlier."""
        with self._as_drawn(), self._held_back(self._by_hooks, share):
            self.stage.move(-share * self._interval)
            self.stage.time.elapsed -= share * self._interval
            yield

    @contextmanager
    def _as_drawn(self) -> Iterator[None]:
        """In the block, all is where the frame shows it, which may be between two fixed steps."""
        time = self.stage.time
        true = time.elapsed, time.steps_ahead
        ahead = self.stage.steps_ahead()
        time.steps_ahead = 0.0
        try:
            with self._held_back(self.stage.interpolation, ahead):
                yield
        finally:
            time.elapsed, time.steps_ahead = true

    @contextmanager
    def _held_back(self, interpolation: StepInterpolation, share: float) -> Iterator[None]:
        """Move all back by that share, and restore it afterwards, whatever the block moved."""
        table = self.stage.root.table
        camera = self.stage.camera
        true_rows = table.rows().copy()
        true_view = camera.position.copy(), camera.target.copy()
        clip_times = {item: item.clip_time for item in table.animated.values()}
        batches = {batch: vars(batch).copy() for batch in table.batches.values()}
        try:
            for batch in batches:  # The scene may share the arrays that are there.
                vars(batch).update({key: getattr(batch, key).copy() for key in _MOVED_IN_BATCHES})
            camera.position, camera.target = true_view - interpolation.camera_lag(share)
            with interpolation.held_back(share) as rows:
                if rows is not None:
                    table.write(rows)
                yield
        finally:
            table.write(true_rows)
            camera.position, camera.target = true_view
            for item, clip_time in clip_times.items():
                item.clip_time = clip_time
            for batch, members in batches.items():
                vars(batch).update(members)
