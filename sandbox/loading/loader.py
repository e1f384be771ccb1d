"""From a file to a `Scene` subclass. Needs no OpenGL, so bad input is met before a window opens."""

import gc
import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

from sandbox.errors import InputError, SandboxError
from sandbox.formats.glsl_source import SHADER_SUFFIXES
from sandbox.loading.blame import blaming
from sandbox.loading.catalog import named_scenes
from sandbox.loading.modules import SceneModules
from sandbox.scene.param import Value, params_of, parse_values
from sandbox.scene.scene import Scene
from sandbox.sources import Sources

log = logging.getLogger(__name__)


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

    @property
    def name(self) -> str:
        return self.path.stem

    def loaded_again(self) -> "SceneFile":
        return _load(self.path, self.sources, self.chosen)


def open_scene(path: Path, params: Mapping[str, str] | None = None) -> SceneFile:
    file = _load(path, Sources(path.parent), {})
    file.chosen.update(parse_values(params_of(file.scene_type), params or {}))
    return file


def freeze_libraries(path: Path) -> None:
    """Keep all that is imported so far out of the collections of the scene at `path`.

    What is frozen is never freed, so call it before the scene loads, in a process of our own.
    """
    with suppress(OSError):  # `open_scene` says what is wrong.
        if path.suffix.lower() == ".py" and b"load_model" in path.read_bytes():
            import_module("sandbox.formats.model_reader")  # Alone, it doubles a collection.
    gc.freeze()


def open_named_scenes() -> Iterator[tuple[Path, SceneFile | SandboxError]]:
    """Every scene that has a name, or why it does not load. Helper modules are passed over."""
    for path in named_scenes().values():
        try:
            yield path, open_scene(path)
        except NoSceneError:
            continue
        except SandboxError as error:
            yield path, error


def _load(path: Path, sources: Sources, chosen: dict[str, Value]) -> SceneFile:
    sources.track(path)
    modules = SceneModules(sources)
    with modules.active():
        return SceneFile(path, sources, modules, *_scene_type(path, sources, modules), chosen)


def _scene_type(path: Path, sources: Sources, modules: SceneModules) -> tuple[type[Scene], str]:
    """The class, and its one-line description."""
    if path.suffix.lower() in SHADER_SUFFIXES:
        from sandbox.viewers.shader_scene import shader_scene

        return shader_scene(path, sources)
    if path.suffix.lower() != ".py":
        from sandbox.viewers.model_scene import model_scene

        return model_scene(path), f"The model {path.name}."
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    with blaming(path), modules.following_imports():
        module = modules.execute(path, source)
    scene_type = _only_scene(module, path)
    return scene_type, (module.__doc__ or scene_type.__doc__ or "").strip().partition("\n")[0]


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
        raise NoSceneError(f"{path} has no Scene subclass; `sandbox new NAME` writes one that runs")
    if len(leaves) > 1:
        names = ", ".join(sorted(cls.__name__ for cls in leaves))
        raise InputError(f"{path} has several Scene subclasses ({names}); keep one to a file")
    for habit in "render", "on_render":
        if hasattr(leaves[0], habit) and leaves[0].draw is Scene.draw:
            log.warning("%s: %s() is not a hook here; the one that draws is draw()", path, habit)
    return leaves[0]
