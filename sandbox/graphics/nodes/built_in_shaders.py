"""The shaders of nodes that have none of their own, and the uniforms of a model's material."""

from weakref import WeakKeyDictionary

import moderngl

from sandbox.graphics.frame_uniforms import FrameUniforms
from sandbox.graphics.shader import Shader, built_in
from sandbox.graphics.textures.texture import Textures
from sandbox.world.item import UniformValues
from sandbox.world.meshes.geometry import Part, Topology
from sandbox.world.model.surface import PbrSurface

_MAPS = ("color", "metal_roughness", "normal", "occlusion", "emissive")
_SRGB_MAPS = ("color", "emissive")
_PLAIN = PbrSurface(metallic=0.0, roughness=0.6, blends=True)  # of a mesh that has no material
_INVISIBLE = 0.02  # alpha


class BuiltInShaders:
    """A program for each set of features, since even a blank texture costs time to sample."""

    def __init__(self, ctx: moderngl.Context, frame: FrameUniforms, textures: Textures) -> None:
        self._ctx = ctx
        self._frame = frame
        self._textures = textures
        self._made: dict[object, Shader] = {}
        self._uniforms: WeakKeyDictionary[PbrSurface, dict[object, UniformValues]]
        self._uniforms = WeakKeyDictionary()

    def clear(self) -> None:
        self._made.clear()

    def lit(self, textured: bool, unlit: bool, faceted: bool) -> Shader:
        wanted = {"TEXTURED": textured, "UNLIT": unlit, "FACETED": faceted}
        return self._shader("lit.frag", *filter(wanted.get, wanted))

    def material(self, bits: int) -> Shader:
        return self._shader("../material.frag", f"FEATURES {bits}")

    def _shader(self, name: str, *defines: str) -> Shader:
        key = name, defines, self._frame.lighting.defines
        if key not in self._made:
            self._made[key] = built_in(self._ctx, name, None, self._frame, defines)
        return self._made[key]

    def feed(self, shader: Shader, surface: PbrSurface | None, features: int) -> None:
        surface = surface or _PLAIN
        known = self._uniforms.setdefault(surface, {})
        key = features, shader.traits.takes_maps
        if key not in known:
            known[key] = {
                "u_metallic": surface.metallic,
                "u_roughness": surface.roughness,
                "u_emissive": surface.emissive,
                "u_alpha_cutoff": _INVISIBLE if surface.cutoff is None else surface.cutoff,
                "sandbox_masked": surface.cutoff is not None,
                "sandbox_strengths": (surface.normal_scale, surface.occlusion_strength),
                "sandbox_features": features,
            } | (self._maps_of(surface) if shader.traits.takes_maps else {})
        shader.feed_all(known[key])

    def _maps_of(self, surface: PbrSurface) -> UniformValues:
        uniforms: UniformValues = {f"{name}_map": self._textures.blank for name in _MAPS}
        for name, placed in surface.maps.items():
            matrix = placed.from_uvs.astype("f4")
            if placed.uses_second_uvs:  # The shader reads that from this otherwise unused cell.
                matrix[2, 2] += 1
            uniforms[f"{name}_uvs"] = matrix
            uniforms[f"{name}_map"] = self._textures.of_map(placed.map, name in _SRGB_MAPS)
        return uniforms


def features_of(part: Part, mode: Topology, has_texture: bool, knows_winding: bool) -> int:
    """The feature bits of material.glsl for a part.

    With `has_texture`, the node has a texture of its own.
    """
    surface = part.surface or _PLAIN
    maps = set(surface.maps)
    if has_texture:
        maps.discard("color")
    if mode != "triangles" and not part.has_tangents:
        maps.discard("normal")
    flags = (
        *(name in maps for name in _MAPS),
        has_texture or bool(part.image and not part.surface),
        surface.unlit,
        surface.cutoff is not None,
        surface.blends or has_texture,
        mode != "triangles" and (part.faceted or not part.surface),
        part.faceted,
        part.surface is not None and (knows_winding or mode != "triangles"),
        part.has_tangents,
    )
    return sum(flag << bit for bit, flag in enumerate(flags))
