"""glTF's materials, with their textures, samplers and texture coordinates."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sandbox.assets.models.gltf_file import GltfFile, JsonObject, extension
from sandbox.world.arrays import Floats
from sandbox.world.model.surface import Map, PbrSurface, PlacedMap, Shrinking, Wrap

_WRAPS: dict[int, Wrap] = {33071: "clamp", 33648: "mirror"}
_NEAREST = 9728
_SHRINKING: dict[int, Shrinking] = {_NEAREST: "nearest", 9729: "linear"}  # The rest use mipmaps.
_V_UP = np.array([(1, 0, 0), (0, -1, 0), (0, 1, 1)], float)  # glTF's v runs down the image.


class GltfMaterial(NamedTuple):
    surface: PbrSurface
    color: Floats  # linear
    image: Map | None  # for the author's own shader
    uv_set: int  # That set, times `to_uvs`, is the mesh's `uvs`.
    to_uvs: Floats
    second_uv_set: int | None


class GltfMaterials:
    """`get(number)` reads a material once, and gives the default one for None."""

    def __init__(self, gltf: GltfFile) -> None:
        self._gltf = gltf
        self.get = cache(self._read)
        self._map = cache(self._read_map)

    def _read(self, number: int | None) -> GltfMaterial:
        material = JsonObject() if number is None else self._gltf.document.materials[number]
        pbr = material.pbrMetallicRoughness or _from_specular(material)
        infos = {
            "color": pbr.baseColorTexture,
            "metal_roughness": pbr.metallicRoughnessTexture,
            "normal": material.normalTexture,
            "occlusion": material.occlusionTexture,
            "emissive": material.emissiveTexture,
        }
        is_cut = material.alphaMode == "MASK"
        blends = material.alphaMode == "BLEND"
        found = {}
        for name, info in infos.items():
            has_alpha = name == "color" and (is_cut or blends)
            if info and (source := self._map(info.index, has_alpha)):
                found[name] = (source, *_coordinates(info))
        # The first map decides the mesh's `uvs`, and the others are placed against those.
        _, uv_set, to_uvs = next(iter(found.values()), (None, 0, _V_UP))
        maps = {}
        second = None
        for name, (source, own_set, matrix) in found.items():
            if own_set == uv_set and np.linalg.det(to_uvs):
                maps[name] = PlacedMap(source, np.linalg.inv(to_uvs) @ matrix, False)
            elif second in (None, own_set):
                maps[name] = PlacedMap(source, matrix, True)
                second = own_set
            else:
                self._gltf.file.leave_out("a third set of texture coordinates")
        glow = extension(material, "KHR_materials_emissive_strength") or {}
        emissive = material.emissiveFactor or (0, 0, 0)
        surface = PbrSurface(
            metallic=_or(pbr.metallicFactor, 1.0),
            roughness=_or(pbr.roughnessFactor, 1.0),
            emissive=tuple(n * glow.get("emissiveStrength", 1.0) for n in emissive),
            normal_scale=_or(getattr(material.normalTexture, "scale", None), 1.0),
            occlusion_strength=_or(getattr(material.occlusionTexture, "strength", None), 1.0),
            cutoff=_or(material.alphaCutoff, 0.5) if is_cut else None,
            blends=blends,
            double_sided=bool(material.doubleSided),
            unlit=extension(material, "KHR_materials_unlit") is not None,
            maps=maps,
        )
        color = np.array(pbr.baseColorFactor or [1] * 4, float)
        image = maps["color"].map if "color" in maps else None
        return GltfMaterial(surface, color, image, uv_set, to_uvs, second)

    def _read_map(self, number: int, has_alpha: bool) -> Map | None:
        document = self._gltf.document
        texture = document.textures[number]
        source = (extension(texture, "EXT_texture_webp") or {}).get("source", texture.source)
        if source is None:
            self._gltf.file.leave_out("a texture that has no PNG, JPEG or WebP image")
            return None
        if (pixels := self._gltf.image(source)) is None:
            return None
        sampler = JsonObject() if texture.sampler is None else document.samplers[texture.sampler]
        wraps = _WRAPS.get(sampler.wrapS, "repeat"), _WRAPS.get(sampler.wrapT, "repeat")
        pixels = pixels if has_alpha else pixels[..., :3]
        return Map(pixels, wraps, sampler.magFilter == _NEAREST, _SHRINKING.get(sampler.minFilter))


def _from_specular(material: Any) -> Any:
    """The old specular and gloss extension is named in a warning, but its colour need not go."""
    old = extension(material, "KHR_materials_pbrSpecularGlossiness")
    if old is None:
        return JsonObject()
    return JsonObject(
        baseColorFactor=old.diffuseFactor,
        baseColorTexture=old.diffuseTexture,
        metallicFactor=0.0,
        roughnessFactor=0.6,
    )


def _coordinates(info: Any) -> tuple[int, Floats]:
    """The number of a texture's UV set, and the matrix from that set to the image."""
    moved = extension(info, "KHR_texture_transform") or {}
    u, v = moved.get("scale", (1, 1))
    angle = moved.get("rotation", 0.0)
    c, s = math.cos(angle), math.sin(angle)
    matrix = np.array([(u * c, -u * s, 0), (v * s, v * c, 0), (*moved.get("offset", (0, 0)), 1)])
    return moved.get("texCoord", info.texCoord or 0), matrix @ _V_UP


def _or(value: float | None, default: float) -> float:
    return default if value is None else float(value)
