"""An OpenGL sandbox in which time is right and every number can be trusted."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sandbox.assets.models.load import load_model as load_model
    from sandbox.commands.scripting.run import run as run
    from sandbox.commands.scripting.session import ScriptSession
    from sandbox.quality.level_governor import QualityGovernor as QualityGovernor
    from sandbox.scene.param import Param as Param
    from sandbox.scene.scene import Scene as Scene
    from sandbox.timing.time_source import TimeSource as TimeSource
    from sandbox.tools.bench.suite import run_suite as run_suite
    from sandbox.watch.watch import Watch as Watch
    from sandbox.world.camera import Camera as Camera
    from sandbox.world.instances import Instances as Instances
    from sandbox.world.light import Light as Light
    from sandbox.world.meshes.mesh import Mesh as Mesh
    from sandbox.world.meshes.shapes import cube as cube
    from sandbox.world.meshes.shapes import plane as plane
    from sandbox.world.meshes.shapes import sphere as sphere
    from sandbox.world.node import Node as Node
    from sandbox.world.spin import Spin as Spin

    Session = ScriptSession

__version__ = "0.4.0"

# Loaded on first use, so that `import sandbox` costs nothing and needs no OpenGL.
_HOMES = {
    "Camera": "world.camera",
    "Instances": "world.instances",
    "Light": "world.light",
    "Mesh": "world.meshes.mesh",
    "Node": "world.node",
    "Param": "scene.param",
    "QualityGovernor": "quality.level_governor",
    "Scene": "scene.scene",
    "Session": "commands.scripting.session:ScriptSession",
    "Spin": "world.spin",
    "TimeSource": "timing.time_source",
    "Watch": "watch.watch",
    "cube": "world.meshes.shapes",
    "load_model": "assets.models.load",
    "plane": "world.meshes.shapes",
    "run": "commands.scripting.run",
    "run_suite": "tools.bench.suite",
    "sphere": "world.meshes.shapes",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __dir__() -> list[str]:
        return __all__

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'sandbox' has no attribute {name!r}")
        module, _, own_name = _HOMES[name].partition(":")
        return getattr(import_module(f"sandbox.{module}"), own_name or name)
