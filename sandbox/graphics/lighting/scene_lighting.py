"""All the lighting of one instance of a scene, brought up to date before its nodes are drawn."""

import logging
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import moderngl

from sandbox.graphics.assets import Assets
from sandbox.graphics.frame_uniforms import LightingValues
from sandbox.graphics.lighting.beams import (
    MOST_LIGHTS,
    MOST_SHADOWS,
    Beam,
    Beams,
    light_uniforms,
)
from sandbox.graphics.lighting.casters import sphere_of_casters
from sandbox.graphics.lighting.shadows import Atlas, Casters, camera_of, shadow_uniforms
from sandbox.graphics.lighting.sky import Sky
from sandbox.graphics.renderer import Renderer
from sandbox.graphics.shader import Shader
from sandbox.graphics.targets import TargetFormat
from sandbox.quality.levels import Quality
from sandbox.world.arrays import Floats, shaped
from sandbox.world.camera import Camera
from sandbox.world.color import as_light
from sandbox.world.light import Light
from sandbox.world.table import NodeTable

log = logging.getLogger(__name__)

_USUAL_AMBIENT = (0.25, 0.27, 0.32)
_MORE_ROOM = 4  # lights at a time, once the scene runs


class SceneLighting:
    """A scene has one only from its first light or sky on.

    Shaders are compiled for a number of lights and of shadows. Those only grow, so a light that
    comes and goes compiles them once at most.
    """

    def __init__(
        self, ctx: moderngl.Context, renderer: Renderer, assets: Assets, values: LightingValues
    ) -> None:
        self.sky: Sky | None = None
        self.shadows = 0  # that there is room for
        self._ctx = ctx
        self._renderer = renderer
        self._assets = assets
        self._values = values
        self._lights: list[Light] = []
        self._beams = Beams()
        self._room = 0  # for lights
        self._warned: set[str] = set()

    def add(self, light: Light) -> None:
        self._lights.append(light)

    def set_sky(self, shader: Shader | None) -> None:
        if not (self.sky and self.sky.shader is shader):
            self.sky = Sky(self._ctx, self._renderer, shader) if shader else None

    def update(
        self,
        table: NodeTable,
        rows: Floats | None,
        viewer: Camera,
        quality: Quality,
        hdr: bool,
        ambient: Sequence[float] | None,
    ) -> None:
        """Place the lights and draw their shadows for one view. `rows` replace the table's."""
        self._lights = [light for light in self._lights if table.items.get(light.row) is light]
        self._make_room(has_ambient=ambient is not None)
        uniforms: dict[str, object] = {}
        if self.sky:
            uniforms |= self.sky.uniforms(hdr, self._values.is_sky_read)
        if self._room:
            beams, shadows = self._drawn_beams(table, rows, viewer)
            around = _USUAL_AMBIENT if ambient is None else shaped(ambient, (3,), "ambient")
            uniforms["sandbox_lighting_ambient"] = _packed_light(*around)
            uniforms |= light_uniforms(beams, self._room)
            if self.shadows:
                draw = partial(self._renderer.nodes.draw_opaque, table, rows)
                casters = partial(sphere_of_casters, table, rows)
                uniforms |= self._draw_shadows(beams[:shadows], viewer, quality, draw, casters)
        self._values.uniforms = uniforms

    def _make_room(self, has_ambient: bool) -> None:
        count = len(self._lights)
        if count > self._room:
            self._room = min(MOST_LIGHTS, count + _MORE_ROOM - 1 if self._room else count)
        shadows = min(MOST_SHADOWS, sum(light.shadow for light in self._lights))
        self.shadows = max(self.shadows, shadows)
        wanted = {
            f"SANDBOX_LIGHTS {self._room}": self._room,
            f"SANDBOX_SHADOWS {self.shadows}": self.shadows,
            "SANDBOX_SKY": self.sky,
            "SANDBOX_SKY_LIGHT": self.sky and self._room and not has_ambient,
        }
        defines = tuple(define for define, is_on in wanted.items() if is_on)
        if defines != self._values.defines:
            self._values.defines = defines
            for shader in self._assets.shaders.values():
                shader.follow_lighting()

    def _drawn_beams(
        self, table: NodeTable, rows: Floats | None, viewer: Camera
    ) -> tuple[list[Beam], int]:
        is_shown = table.shown()
        lights = [light for light in self._lights if is_shown[light.row]]
        self._warn_of_too_many(len(lights), MOST_LIGHTS, "lights")
        self._warn_of_too_many(sum(light.shadow for light in lights), MOST_SHADOWS, "shadows")
        placed = table.placed(table.rows() if rows is None else rows)
        return self._beams.drawn(lights, placed, viewer.eye)

    def _warn_of_too_many(self, count: int, most: int, what: str) -> None:
        if count > most and what not in self._warned:
            self._warned.add(what)
            log.warning(
                "The scene has %d %s, and only the nearest %d are drawn.", count, what, most
            )

    def _draw_shadows(
        self,
        beams: list[Beam],
        viewer: Camera,
        quality: Quality,
        draw_nodes: Callable[[Shader], object],
        casters: Casters,
    ) -> dict[str, object]:
        atlas = Atlas.of(self.shadows, quality)
        target = self._renderer.targets.get(TargetFormat(atlas.size, colors=0, depth=True))
        target.clear()
        cameras = [camera_of(beam, viewer, atlas.tile, casters) for beam in beams]
        draw = partial(draw_nodes, self._renderer.depth_only)
        for number, camera in enumerate(cameras):
            target.viewport = atlas.viewport(number)
            self._renderer.draw_aside(target, camera, None, draw)
        uniforms = shadow_uniforms(cameras, atlas, self.shadows)
        return {**uniforms, "sandbox_lighting_shadows": target.depth_attachment}


@lru_cache(maxsize=1)
def _packed_light(*color: float) -> bytes:
    return as_light(color).astype("f4").tobytes()
