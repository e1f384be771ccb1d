"""All the lighting of one instance of a scene, brought up to date before its nodes are drawn."""

import logging
from collections.abc import Sequence
from functools import lru_cache, partial

import moderngl

from sandbox.graphics.assets import Assets
from sandbox.graphics.frame_uniforms import LightingValues
from sandbox.graphics.lighting.casters import sphere_of_casters
from sandbox.graphics.lighting.placed_lights import PlacedLight, PlacedLights, light_uniforms
from sandbox.graphics.lighting.shadows import Atlas, ShadowView, shadow_uniforms
from sandbox.graphics.lighting.sky import Sky
from sandbox.graphics.renderer import Renderer
from sandbox.graphics.shader import Shader
from sandbox.graphics.targets import TargetFormat
from sandbox.quality.levels import Quality
from sandbox.world.arrays import Floats, shaped
from sandbox.world.camera import Camera
from sandbox.world.color import as_light
from sandbox.world.item import UniformValues
from sandbox.world.light import Light
from sandbox.world.table import NodeTable

log = logging.getLogger(__name__)

_MOST = {"lights": 32, "shadows": 8}
_USUAL_AMBIENT = (0.25, 0.27, 0.32)
_MORE_ROOM = 4  # lights at a time, once the scene runs


class SceneLighting:
    """The lights, shadows and sky of a scene. It is made at the first light or sky.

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
        self._placed = PlacedLights()
        self._shadows_made_from: object = None
        self._shadow_cameras: list[Camera] = []
        self._shadow_uniforms: dict[str, bytes] = {}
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
        uniforms: UniformValues = {}
        if self.sky:
            uniforms |= self.sky.uniforms(hdr, self._values.is_sky_read)
        if self._room:
            is_shown = table.shown()
            shown = [light for light in self._lights if is_shown[light.row]]
            rows = table.rows() if rows is None else rows
            placed = self._placed.place(shown, table.placed(rows))
            drawn = self._nearest(placed, "lights", viewer)
            shadowed = self._nearest(
                [each for each in drawn if each.light.shadow], "shadows", viewer
            )
            others = [each for each in drawn if each not in shadowed]
            around = _USUAL_AMBIENT if ambient is None else shaped(ambient, (3,), "ambient")
            uniforms["sandbox_lighting_ambient"] = _packed_light(*around)
            uniforms |= light_uniforms([*shadowed, *others], self._room)
            if self.shadows:
                uniforms |= self._draw_shadows(shadowed, table, rows, viewer, quality)
        self._values.uniforms = uniforms

    def _make_room(self, has_ambient: bool) -> None:
        count = len(self._lights)
        if count > self._room:
            self._room = min(_MOST["lights"], count + _MORE_ROOM - 1 if self._room else count)
        shadows = min(_MOST["shadows"], sum(light.shadow for light in self._lights))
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

    def _nearest(self, lights: list[PlacedLight], what: str, viewer: Camera) -> list[PlacedLight]:
        """Of too many lights or shadows, those that reach nearest to the viewer are kept.

        They stay in their order, so that the shader's sums do not change as the camera moves.
        """
        most = _MOST[what]
        if len(lights) <= most:
            return lights
        if what not in self._warned:
            self._warned.add(what)
            message = "The scene has %d %s, and only the nearest %d are drawn."
            log.warning(message, len(lights), what, most)
        eye = viewer.eye
        kept = set(sorted(lights, key=lambda light: light.distance_from(eye))[:most])
        return [light for light in lights if light in kept]

    def _draw_shadows(
        self,
        lights: list[PlacedLight],
        table: NodeTable,
        rows: Floats,
        viewer: Camera,
        quality: Quality,
    ) -> UniformValues:
        """The maps are drawn every time, but aimed anew only when what they follow has changed."""
        atlas = Atlas.of(self.shadows, quality)
        made_from = lights, viewer.state(), atlas, self.shadows
        if made_from != self._shadows_made_from:
            view = ShadowView(viewer, atlas.tile, partial(sphere_of_casters, table, rows))
            self._shadow_cameras = [light.shadow_camera(view) for light in lights]
            self._shadow_uniforms = shadow_uniforms(self._shadow_cameras, atlas, self.shadows)
            self._shadows_made_from = None if view.follows_casters else made_from
        renderer = self._renderer
        target = renderer.targets.get(TargetFormat(atlas.size, colors=0, depth=True))
        target.clear()
        draw = partial(renderer.nodes.draw_opaque, table, rows, renderer.depth_only)
        for number, camera in enumerate(self._shadow_cameras):
            target.viewport = atlas.viewport(number)
            renderer.draw_aside(target, camera, None, draw)
        return {**self._shadow_uniforms, "sandbox_lighting_shadows": target.depth_attachment}


@lru_cache(maxsize=1)
def _packed_light(*color: float) -> bytes:
    return as_light(color).astype("f4").tobytes()
