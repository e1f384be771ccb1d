"""From a file to a `Scene` subclass. Needs no OpenGL, so bad input is met before a window opens."""

import logging
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from sandbox.errors import InputError, SandboxError
from sandbox.formats.glsl_source import SHADER_SUFFIXES
from sandbox.loading.blame import blaming
from sandbox.loading.catalog import named_scenes
from sandbox.loading.modules import following_imports, helpers
from sandbox.scene.param import Value, params_of, parse_values
from sandbox.scene.scene import Scene
from sandbox.sources import Sources, active_sources

log = logging.getLogger(__name__)

_MODULE_NAME = "__scene__"


class NoSceneError(InputError):
    pass


@dataclass
class SceneFile:
    path: Path
    sources: Sources
    scene_type: type[Scene]
    description: str
    chosen: dict[str, Value]  # the parameter values that the user set

    @property
    def name(self) -> str:
        return self.path.stem


def open_scene(path: Path, params: Mapping[str, str] | None = None) -> SceneFile:
    sources = Sources(path.parent)
    scene_type, description = load_scene_type(path, sources)
    chosen = parse_values(params_of(scene_type), params or {})
    return SceneFile(path, sources, scene_type, description, chosen)


def open_named_scenes() -> Iterator[tuple[Path, SceneFile | SandboxError]]:
    """Every scene that has a name, or why it does not load. Helper modules are passed over."""
    for path in named_scenes().values():
        try:
            yield path, open_scene(path)
        except NoSceneError:
            continue
        except SandboxError as error:
            yield path, error


def load_scene_type(path: Path, sources: Sources) -> tuple[type[Scene], str]:
    """The class, and its one-line description."""
    sources.track(path)
    if path.suffix.lower() in SHADER_SUFFIXES:
        from sandbox.viewers.shader_scene import shader_scene

        return shader_scene(path, sources)
    if path.suffix.lower() != ".py":
        from sandbox.viewers.model_scene import model_scene

        active_sources.set(sources)
        return model_scene(path), f"The model {path.name}."
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    module = sys.modules[_MODULE_NAME] = ModuleType(_MODULE_NAME)
    module.__file__ = str(path)
    helpers.start_over(path.parent)
    with blaming(path), following_imports(sources):
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    scene_type = _only_scene(module, path)
    return scene_type, (module.__doc__ or scene_type.__doc__ or "").strip().partition("\n")[0]


def _only_scene(module: ModuleType, path: Path) -> type[Scene]:
    defined = {
        member
        for member in vars(module).values()
        if isinstance(member, type)
        and issubclass(member, Scene)
        and member.__module__ == _MODULE_NAME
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
