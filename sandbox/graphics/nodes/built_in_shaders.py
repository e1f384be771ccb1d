"""The shaders of nodes that have none of their own."""

from typing import Any
from weakref import WeakKeyDictionary

import moderngl

from sandbox.graphics.frame_uniforms import FrameUniforms
from sandbox.graphics.shader import Shader, built_in
from sandbox.graphics.texture import Textures
from sandbox.world.geometry import Arrays, Topology
from sandbox.world.model.surface import Surface

_COLOR_MAPS = ("color", "emissive")


class BuiltInShaders:
    """A program for each set of features, since even a blank texture costs time to sample."""

    def __init__(self, ctx: moderngl.Context, frame: FrameUniforms, textures: Textures) -> None:
        self._ctx = ctx
        self._frame = frame
        self._textures = textures
        self._made: dict[object, Shader] = {}
        self._uniforms: WeakKeyDictionary[Surface, dict[str, Any]] = WeakKeyDictionary()
        self._last_set: dict[Shader, dict[str, Any]] = {}

    def clear(self) -> None:
        self._made.clear()
        self._last_set.clear()

    def lit(self, textured: bool, mode: Topology, faceted: bool) -> Shader:
        if (key := (textured, mode, faceted)) not in self._made:
            unlit = mode != "triangles"  # Lines and points face no way.
            self._make(key, "lit.frag", TEXTURED=textured, UNLIT=unlit, FACETED=faceted)
        return self._made[key]

    def for_surface(
        self, surface: Surface, mode: Topology, faceted: bool, arrays: Arrays
    ) -> Shader:
        """With that surface's uniforms set."""
        features = {f"{name.upper()}_MAP": True for name in surface.maps} | {
            "UNLIT": surface.unlit,
            "CUTOFF": surface.cutoff is not None,
            "BLENDS": surface.blends,
            "NO_NORMALS": mode != "triangles",
            "FACETED": faceted,
            "SECOND_UVS": "second_uvs" in arrays,
        }
        if (key := tuple(features.items())) not in self._made:
            self._make(key, "surface.glsl", **features)
        if surface not in self._uniforms:
            self._uniforms[surface] = self._uniforms_of(surface)
        shader, uniforms = self._made[key], self._uniforms[surface]
        if self._last_set.get(shader) is not uniforms:
            self._last_set[shader] = uniforms
            for name, value in uniforms.items():
                shader.feed(name, value)
        return shader

    def _make(self, key: object, file: str, **features: bool) -> None:
        defines = [name for name, is_on in features.items() if is_on]
        self._made[key] = built_in(self._ctx, file, None, self._frame, defines)

    def _uniforms_of(self, surface: Surface) -> dict[str, Any]:
        strengths = surface.normal_scale, surface.occlusion_strength
        uniforms: dict[str, Any] = {
            "factors": (surface.metallic, surface.roughness, *strengths),
            "emissive": surface.emissive,
            "cutoff": surface.cutoff,
        }
        for name, placed in surface.maps.items():
            matrix = placed.from_uvs.astype("f4")
            matrix[2, 2] += placed.uses_second_uvs
            uniforms[f"{name}_uvs"] = matrix
            uniforms[f"{name}_map"] = self._textures.of_map(placed.map, name in _COLOR_MAPS)
        return uniforms
