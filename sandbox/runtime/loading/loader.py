"""From a file to a `Scene` subclass. Needs no OpenGL, so bad input is met before a window opens."""

import ast
import logging
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from sandbox.errors import InputError, SandboxError, cannot_read
from sandbox.glsl.source import SHADER_SUFFIXES
from sandbox.runtime.loading.blame import blaming
from sandbox.runtime.loading.catalog import find_scene, named_scenes
from sandbox.runtime.loading.modules import SceneModules
from sandbox.scene.lint.attributes import Suspects
from sandbox.scene.lint.source import check_source
from sandbox.scene.param import Value, edited_params, params_of, parse_values
from sandbox.scene.saved_params import fitting, params_file, read_saved
from sandbox.scene.scene import Scene
from sandbox.sources import PathLike, Sources

if TYPE_CHECKING:
    from sandbox.runtime.loading.snapshot import ModuleSnapshot

log = logging.getLogger(__name__)


SceneType = type[Scene] | str  # the class itself, or its name in the file
SceneLike = type[Scene] | PathLike

_IMPORTS_SCENE = re.compile(rb"from sandbox import (\([^)]*|.*)\bScene\b|\bsandbox\.Scene\b")


class NoSceneError(InputError):
    pass


@dataclass(frozen=True)
class SceneFile:
    """One loading of a scene's file. Its code may run only while `modules` are active."""

    path: Path
    sources: Sources
    modules: SceneModules
    scene_type: type[Scene]
    description: str
    chosen: dict[str, Value]  # the parameter values that the user set
    asked_for: SceneType | None = None
    snapshot: "ModuleSnapshot | None" = (
        None  # of a class that was given, in place of running its file
    )
    suspects: Suspects = field(default_factory=dict)  # attributes that may be misspelt

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def can_run_again(self) -> bool:
        """Whether `loaded_again` would give the same Python code, with its first state."""
        return bool(self.snapshot) or self.modules.are_as_on_disk()

    def without_folder(self, message: str) -> str:
        """Take the scene's folder out of the message's paths, since the HUD has no room for it."""
        return message.replace(f"{self.path.parent}{os.sep}", "")

    def choose(self, name: str, value: Value | None) -> None:
        """Set a parameter for the user. A value of None gives it back its default."""
        if value is None:
            self.chosen.pop(name, None)
        else:
            self.chosen[name] = value

    def loaded_again(self) -> "SceneFile":
        """Load the scene anew.

        A value that the user had set gives way to a newer default in the file.
        """
        if self.snapshot:
            self.snapshot.restore()
            return self
        modules = self.modules.next_loading()
        file = _load(self.path, self.sources, modules, dict(self.chosen), self.asked_for)
        for name in edited_params(params_of(self.scene_type), params_of(file.scene_type)):
            file.choose(name, None)
        return file

    def lint(self) -> None:
        """Warn of the mistakes that its source shows, and note the `suspects` anew."""
        trees = {}
        for path, text in self.modules.texts.items():
            with suppress(SyntaxError, ValueError):  # It has been saved since, or is compiled.
                trees[path] = ast.parse(text)
        self.suspects.clear()
        self.suspects.update(check_source(trees, self.scene_type))


def locate(scene: SceneLike) -> tuple[Path, type[Scene] | None]:
    """Find the scene's file.

    A class that has none, as in a notebook, gets a name in the current folder.
    """
    if isinstance(scene, str | os.PathLike):
        return find_scene(os.fspath(scene)), None
    if not (isinstance(scene, type) and issubclass(scene, Scene)):
        raise InputError(f"a scene is a Scene subclass, a name or a path, not {scene!r}")
    file = getattr(sys.modules.get(scene.__module__), "__file__", None)
    return Path(file if file and Path(file).is_file() else f"{scene.__name__}.py").absolute(), scene


def name_in_file(scene_type: type[Scene], path: Path) -> str | None:
    """The class's name, if running that file would make the class again."""
    return scene_type.__name__ if path.is_file() and "." not in scene_type.__qualname__ else None


def open_scene(
    path: Path,
    params: Mapping[str, object] | None = None,
    scene_type: SceneType | None = None,
    recorded: tuple[Mapping[str, object], Path] | None = None,
    is_live: bool = False,
) -> SceneFile:
    """Load a scene.

    `params` win over the saved ones, or over those that were `recorded` in a file.
    """
    sources = Sources(path.parent)
    file = _load(path, sources, SceneModules(sources, is_live=is_live), {}, scene_type)
    known = params_of(file.scene_type)
    stored, source = recorded or (read_saved(path), params_file(path))
    file.chosen.update(fitting(stored, known, source) | parse_values(known, params or {}))
    return file


def open_named_scenes() -> Iterator[tuple[Path, SceneFile | SandboxError]]:
    """Every scene that has a name, or why it does not load. Helper modules are passed over."""
    for path in named_scenes().values():
        try:
            yield path, open_scene(path)
        except NoSceneError:
            continue
        except SandboxError as error:
            yield path, error


def _load(
    path: Path,
    sources: Sources,
    modules: SceneModules,
    chosen: dict[str, Value],
    asked_for: SceneType | None,
) -> SceneFile:
    if isinstance(asked_for, type):
        from sandbox.runtime.loading.snapshot import (
            ModuleSnapshot,
        )  # late, for the sake of the start

        snapshot = ModuleSnapshot(asked_for)
        return SceneFile(path, sources, modules, asked_for, "", chosen, asked_for, snapshot)
    sources.track(path)
    with modules.active():
        found = _scene_type(path, sources, modules, asked_for)
    file = SceneFile(path, sources, modules, *found, chosen, asked_for)
    file.lint()
    return file


def _scene_type(
    path: Path, sources: Sources, modules: SceneModules, name: str | None
) -> tuple[type[Scene], str]:
    """The class, and its one-line description."""
    if path.suffix.lower() in (*SHADER_SUFFIXES, ".json"):
        from sandbox.scene.viewers.shader_scene import shader_scene

        return shader_scene(path, sources)
    if path.suffix.lower() != ".py":
        from sandbox.scene.viewers.model_scene import model_scene

        return model_scene(path), f"The model {path.name}."
    try:
        source = path.read_bytes()
    except OSError as error:
        raise cannot_read(path, error) from None
    with _without_own_loop(path, source), blaming(path), modules.following_imports():
        module = modules.execute(path, source)
    scene_type = vars(module).get(name) if name else _only_scene(module, path)
    if not (isinstance(scene_type, type) and issubclass(scene_type, Scene)):
        where = "outside any function or `if __name__`"
        raise NoSceneError(f"{path} has no Scene subclass {name} {where}")
    return scene_type, (module.__doc__ or scene_type.__doc__ or "").strip().partition("\n")[0]


@contextmanager
def _without_own_loop(path: Path, source: bytes) -> Iterator[None]:
    if _IMPORTS_SCENE.search(source):
        yield
        return
    from sandbox.runtime.loading import programs  # late, for the sake of the start

    try:
        with programs.stopping_own_loops():
            yield
    except programs.OwnLoop:
        raise _no_scene(path) from None


def _only_scene(module: ModuleType, path: Path) -> type[Scene]:
    defined = {
        member
        for member in vars(module).values()
        if isinstance(member, type)
        and issubclass(member, Scene)
        and member.__module__ == module.__name__
    }
    leaves = [cls for cls in defined if not any(cls in other.__mro__[1:] for other in defined)]
    if not leaves:
        raise _no_scene(path)
    if len(leaves) > 1:
        names = ", ".join(sorted(cls.__name__ for cls in leaves))
        raise InputError(f"{path} has several Scene subclasses ({names}); keep one to a file")
    return leaves[0]


def _no_scene(path: Path) -> NoSceneError:
    return NoSceneError(
        f"{path} has no Scene subclass; `sandbox new NAME` writes one that runs. "
        f"For a program with a loop of its own, use `sandbox watch {path.name}`, "
        f"or give a tool --program, as in `sandbox check --program {path.name}`"
    )
