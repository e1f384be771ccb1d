"""Changing a scene while it runs: saved files, parameters and restarts."""

import logging
import weakref
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sandbox.errors import InputError, SandboxError
from sandbox.hud.rows import Row
from sandbox.live.control import Action, Announce, Binding, Control, Edits
from sandbox.measure.events import KeyAction, Reloaded, Remark
from sandbox.measure.spans import doing
from sandbox.runtime.frame import SetUp
from sandbox.runtime.loading.blame import blaming
from sandbox.runtime.session import Session
from sandbox.scene.param import Param, Value, format_value, params_of
from sandbox.scene.saved_params import View, save
from sandbox.sources import SETTLE_TIME

if TYPE_CHECKING:
    from sandbox.runtime.loading.patch import Patch

log = logging.getLogger(__name__)

# Each file that was read gets a stat. Unlike a watcher of folders, that follows a set of files
# that changes with every save, and works through links and on network and container mounts.
LONGEST_BETWEEN_LOOKS = 0.1
_SHORTEST_BETWEEN_LOOKS = 0.02
_LOOKING_SHARE = 0.005  # of the time, between those two limits


class LiveEditor(Control):
    """Where failures are survived, an edit that fails leaves the last good version running."""

    def __init__(
        self,
        session: Session,
        edits: Edits,
        on_reload: Callable[[], None],
        on_change: Callable[[], None],
        announce: Announce,
    ) -> None:
        self._picked = 0  # the parameter that - and = change
        self._has_picked = False
        self._session = session
        self._timeline = session.timeline
        self._edits = edits
        self._on_reload = on_reload
        self._on_change = on_change
        self._announce = announce
        self._failure: str | None = None
        self._wanted: dict[str, Value | None] = {}  # parameters that wait among the edits
        self._saved: set[Path] = set()
        self._unapplied: set[Path] = set()
        self.next_check = 0.0

    def bindings(self) -> list[Binding]:
        keys: dict[str, Action] = {
            "tab": partial(self._pick, 1),
            "shift+tab": partial(self._pick, -1),
        }
        keys |= {sign: partial(self._nudge, -1 if sign == "-" else 1) for sign in "-=+"}
        restart = partial(self._edits.add, self._restart, ends_instance=True)
        clear = partial(self._edits.add, self._clear, ends_instance=True)
        return [
            Binding("R", "restart the scene", {"r": restart}),
            Binding("Shift+R", "clear it, keeping the view", {"shift+r": clear}),
            Binding("Tab, -, +", "pick and change a parameter", keys, "-=+"),
        ]

    def scene_rows(self) -> list[Row]:
        """The rows of the scene's parameters and of what it shows, but not of constants."""
        stage = self._timeline.instance.stage
        params = []
        for place, (name, param) in enumerate(params_of(self._timeline.file.scene_type).items()):
            is_picked = place == self._picked
            is_in_use = name in stage.params.given or (is_picked and self._has_picked)
            if is_in_use or not param.is_constant:
                params.append(
                    Row(name, format_value(self.value_of(param)), is_picked, minor=not is_in_use)
                )
        return params + [Row(str(label), format_value(v)) for label, v in stage.shown.items()]

    @property
    def error(self) -> str | None:
        failure = self._failure or self._timeline.failure
        return self._timeline.file.without_folder(failure) if failure else None

    def look_for_saves(self, now: float) -> None:
        if now >= self.next_check:
            started = self._session.clocks.now()
            file = self._timeline.file
            file.modules.follow_late_imports()
            saved = file.sources.changed()
            affordable = (self._session.clocks.now() - started) / _LOOKING_SHARE
            interval = min(max(affordable, _SHORTEST_BETWEEN_LOOKS), LONGEST_BETWEEN_LOOKS)
            self.next_check = now + (SETTLE_TIME if file.sources.is_settling else interval)
            if saved:
                self._saved |= saved
                in_python = _in_python(self._saved | self._unapplied)
                ends_instance = bool(in_python) and not self._patch_for(in_python)
                self._edits.add(self._take_saves, ends_instance)

    def _take_saves(self) -> None:
        if not self._saved:
            return
        saved = self._saved
        self._saved = set()
        self._unapplied |= saved
        names = sorted(path.name for path in saved)
        instance = weakref.ref(self._timeline.instance)  # A replaced one must be freed at once.
        if self._attempt(self._reload, f"of {' and '.join(names)}"):
            self._announce(Reloaded(names, keeps_state=self._timeline.instance is instance()))

    def _restart(self) -> None:
        restart = SetUp("restart", loads_file=self._timeline.file.can_run_again)
        done = self._attempt(lambda: self._session.set_up(restart), "for a restart")
        self._announce(KeyAction("r", "restarted" if done else "restart failed"))

    def _clear(self) -> None:
        """Set the scene up again as it stands, which empties a shader's buffers."""
        done = self._attempt(lambda: self._session.set_up(SetUp("in place")), "for clearing")
        self._announce(KeyAction("shift+r", "cleared" if done else "clearing failed"))

    def _pick(self, step: int) -> str:
        self._picked += step
        self._has_picked = True
        return self._nudge(0)

    def _nudge(self, direction: int) -> str:
        params = list(params_of(self._timeline.file.scene_type).values())
        if not params:
            return "this scene has no parameters"
        self._picked %= len(params)
        param = params[self._picked]
        if direction:
            self.set_param(param, param.nudged(self.value_of(param), direction))
        return f"parameter {param.name} = {format_value(self.value_of(param))}"

    def value_of(self, param: Param[Any]) -> Value:
        wanted = self._wanted.get(param.name)
        return self._timeline.instance.stage.params.of(param) if wanted is None else wanted

    def set_param(self, param: Param[Any], given: object) -> None:
        """Set a parameter to a value or to typed text. None gives it back its default."""
        try:
            value = None if given is None else param.parse(given)
        except InputError as error:
            self._announce(Remark(str(error)))
            return
        instance = self._timeline.instance
        before = self._wanted.get(param.name, instance.stage.params.given.get(param.name))
        if value == before:  # A slider that is held still.
            return
        self._wanted[param.name] = value
        self._edits.add(self._take_params, instance.needs_set_up_for(param.name))

    def _take_params(self) -> None:
        """A save before them may have taken some away."""
        known = params_of(self._timeline.file.scene_type)
        values = {name: value for name, value in self._wanted.items() if name in known}
        self._wanted = {}
        if not values:
            return
        self._session.set_params(values)
        if names := sorted(filter(self._timeline.instance.needs_set_up_for, values)):
            self._attempt(lambda: self._session.set_up(SetUp("in place")), f"for {names[0]}")
        self._on_change()

    def save_params(self) -> None:
        file = self._timeline.file
        known = params_of(file.scene_type)
        chosen = file.chosen | self._wanted
        values = {name: v for name, v in chosen.items() if name in known and v is not None}
        instance = self._timeline.instance
        view = View(**vars(instance.stage.camera.moves))
        if "buttons" in instance.scene._input_in_use():
            mouse = self._session.present.input.mouse
            view = replace(view, dragged_from=mouse.click_position, dragged_to=mouse.drag_position)
        try:
            saved = save(file.path, values, view)
        except InputError as error:
            self._announce(Remark(str(error)))
        else:
            self._announce(Remark(f"saved {saved.name}"))

    def _reload(self) -> None:
        if not self._change_in_place():
            self._session.set_up(SetUp("in place", loads_file=True))
        self._unapplied.clear()

    def _change_in_place(self) -> bool:
        """False if the scene must be set up again."""
        timeline = self._timeline
        in_python = _in_python(self._unapplied)
        patch = self._patch_for(in_python) if in_python else None
        if (in_python or timeline.failure) and not patch:
            return False
        if self._unapplied & timeline.file.sources.data_files:
            return False
        try:
            with blaming(timeline.file.path):
                if not timeline.instance.stage.assets.swap(self._unapplied - in_python):
                    return False
        except SandboxError:
            if in_python:  # The new code may no longer use the file that is broken.
                return False
            raise
        if patch:
            patch.apply()
            timeline.take_new_code()
        return True

    def _patch_for(self, saved: set[Path]) -> "Patch | None":
        from sandbox.runtime.loading.patch import patch_for  # late, for the sake of the start

        return patch_for(self._timeline.file, saved)

    def _attempt(self, change: Callable[[], None], why: str) -> bool:
        self._session.errors.forget()
        try:
            with doing(why, "reload"):
                change()
        except SandboxError as error:
            if not self._timeline.survives_failures:
                raise
            self._failure = str(error)  # The exception would keep the failed scene alive.
            log.error("%s", self._failure)
            return False
        finally:
            self._timeline.time.resync()
        if not self._unapplied:
            self._failure = None
        self._on_reload()
        return True


def _in_python(paths: set[Path]) -> set[Path]:
    return {path for path in paths if path.suffix.lower() == ".py"}
