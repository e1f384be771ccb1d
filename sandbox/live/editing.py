"""Changing a scene while it runs: saved files, parameters and restarts."""

import logging
from collections.abc import Callable
from pathlib import Path

from sandbox.errors import SandboxError
from sandbox.loading.blame import blaming
from sandbox.loading.loader import load_scene_type
from sandbox.loading.modules import helpers
from sandbox.runtime.host import SceneHost
from sandbox.scene.param import format_value, params_of

log = logging.getLogger(__name__)

# A stat of each file that was read, this often. Unlike a watcher of folders, it follows a set of
# files that changes with every save, and works through links and on network and container mounts.
CHECK_EVERY = 0.1


class LiveEditor:
    def __init__(
        self, host: SceneHost, on_reload: Callable[[], None], on_change: Callable[[], None]
    ) -> None:
        self.picked = 0  # the parameter that - and = change
        self._host = host
        self._on_reload = on_reload
        self._on_change = on_change
        self._failure: str | None = None
        self._saved: set[Path] = set()
        self._unapplied: set[Path] = set()
        self._next_check = 0.0
        self._quality = host.quality

    @property
    def error(self) -> str | None:
        failure = self._failure or self._host.held
        return failure.replace(f"{self._host.file.path.parent}/", "") if failure else None

    def look_for_saves(self, now: float) -> None:
        if now >= self._next_check:
            self._next_check = now + CHECK_EVERY
            helpers.track_late_imports(self._host.file.sources)
            self._saved |= self._host.file.sources.changed()

    def follow(self) -> str | None:
        """Take in saved files and a new quality level. Returns what to tell the user."""
        if self._host.quality is not self._quality:
            self._follow_quality()
        if not self._saved:
            return None
        saved, self._saved = self._saved, set()
        self._unapplied |= saved
        names = ", ".join(sorted(path.name for path in saved))
        return f"reloaded {names}" if self._attempt(self._reload) else None

    def restart(self) -> str:
        host = self._host
        done = self._attempt(lambda: host.rebuild(host.file.scene_type, keep_place=False))
        return "restarted" if done else "restart failed"

    def pick_next(self) -> str:
        self.picked += 1
        return self.nudge(0)

    def nudge(self, direction: int) -> str:
        host = self._host
        params = list(params_of(host.file.scene_type).values())
        if not params:
            return "this scene has no parameters"
        self.picked %= len(params)
        param = params[self.picked]
        value = host.stage.value_of(param)
        if direction:
            value = param.nudged(value, direction)
            host.file.chosen[param.name] = host.stage.param_values[param.name] = value
            if param.name in host.params_read_in_setup:
                self._attempt(lambda: host.rebuild(host.file.scene_type))
            self._on_change()
        return f"parameter {param.name} = {format_value(value)}"

    def _follow_quality(self) -> None:
        """A value that only `setup` reads can take effect only by setting up again."""
        host, old, self._quality = self._host, self._quality, self._host.quality
        frozen = host.params_read_in_setup - host.stage.params_read - host.stage.param_values.keys()
        ladders = [
            p.by_quality for name, p in params_of(type(host.scene)).items() if name in frozen
        ]
        if any(ladder and ladder[old.level] != ladder[host.quality.level] for ladder in ladders):
            self._attempt(lambda: host.rebuild(host.file.scene_type), is_edit=False)

    def _reload(self) -> None:
        host = self._host
        with blaming(host.file.path):
            swapped = not host.held and host.stage.assets.swap(self._unapplied)
        if not swapped:
            host.rebuild(load_scene_type(host.file.path, host.file.sources)[0])
        self._unapplied.clear()

    def _attempt(self, change: Callable[[], None], is_edit: bool = True) -> bool:
        """In a window, a failure leaves the last good version running."""
        try:
            change()
        except SandboxError as error:
            if not self._host.holds_on_error:
                raise
            self._failure = str(error)  # The exception would keep the failed scene alive.
            log.error("%s", self._failure)
            return False
        finally:
            self._host.time.resync()
        if not self._unapplied:
            self._failure = None
        if is_edit:
            self._on_reload()
        return True
