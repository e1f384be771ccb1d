"""From trimesh's placed meshes and their materials to one `Mesh`."""

from pathlib import Path
from typing import Any

import numpy as np
from trimesh.visual.material import PBRMaterial

from sandbox.formats.images import check_image_size, rgba_pixels
from sandbox.world.arrays import Floats, Pixels, with_alpha
from sandbox.world.geometry import Part
from sandbox.world.mesh import Mesh


def flatten(placed: list[tuple[Any, Any]], path: Path) -> Mesh:
    """Join trimesh meshes, each with its world matrix. Colours go into the vertices."""
    pieces: list[Mesh] = []
    parts: list[Part] = []
    decoded: dict[int, Pixels] = {}
    for source, matrix in placed:
        material: Any = getattr(source.visual, "material", None)
        pieces.append(_piece(source, matrix, linear=path.suffix.lower().startswith(".gl")))
        if id(material) not in decoded and (image := _image(material, path)) is not None:
            decoded[id(material)] = image
        first = parts[-1].first + parts[-1].rows if parts else 0
        part = Part(first, len(source.faces), decoded.get(id(material)))
        if parts and parts[-1].image is part.image:  # One draw serves both.
            part = parts[-1]._replace(rows=parts.pop().rows + part.rows)
        parts.append(part)
    arrays = [piece.geometry.arrays for piece in pieces]
    offsets = np.cumsum([0] + [len(each["positions"]) for each in arrays])
    positions, normals, uvs, colors = (
        np.concatenate([each[name] for each in arrays])
        for name in ("positions", "normals", "uvs", "colors")
    )
    indices = [each["indices"] + offset for each, offset in zip(arrays, offsets, strict=False)]
    return Mesh(positions, normals, uvs, np.concatenate(indices), colors, parts=parts)


def _piece(source: Any, matrix: Floats, linear: bool) -> Mesh:
    visual, faces = source.visual, np.asarray(source.faces)
    # Only the cache tells the file's normals from those trimesh would make by smoothing edges.
    smooth = "vertex_normals" in source._cache and visual.kind != "face"
    smooth = smooth and np.asarray(source.vertex_normals)[faces].any(axis=2).all()
    take: Any = slice(None) if smooth else faces.ravel()
    positions = np.asarray(source.vertices) @ matrix[:3, :3].T + matrix[:3, 3]
    uvs = getattr(visual, "uv", None)
    if visual.kind == "face":
        colors = np.repeat(visual.face_colors / 255, 3, axis=0)
    else:
        colors = np.broadcast_to(_vertex_colors(visual), (len(positions), 4))[take].copy()
    if linear and visual.kind:  # glTF colours are linear; everything here is as displayed.
        colors[:, :3] **= 1 / 2.2
    if linear and visual.kind == "vertex":  # It has no material, and the default one is opaque.
        colors[:, 3] = 1
    return Mesh(
        positions[take],
        source.vertex_normals @ np.linalg.pinv(matrix[:3, :3]) if smooth else None,
        0.0 if uvs is None or len(uvs) != len(positions) else np.asarray(uvs)[take, :2],
        faces if smooth else None,
        colors,
    )


def _vertex_colors(visual: Any) -> Floats:
    if visual.kind == "vertex":
        return np.asarray(visual.vertex_colors / 255)
    material: Any = getattr(visual, "material", None)
    if isinstance(material, PBRMaterial):
        color = np.ones(4) if material.baseColorFactor is None else material.baseColorFactor / 255
        if (painted := visual.vertex_attributes.get("color")) is not None:
            full = np.iinfo(painted.dtype).max if painted.dtype.kind in "iu" else 1
            color = color * np.asarray(with_alpha(painted / full))
        if material.alphaMode != "BLEND":
            color[..., 3] = 1
        return color
    if _is_stand_in(material):
        return np.ones(4)
    color = np.ones(4) if material.image else np.asarray(material.diffuse / 255)
    # Some exporters write 0 for opaque.
    color[3] = float(np.ravel(material.kwargs.get("d", color[3]))[0]) or 1
    return color


def _is_stand_in(material: Any) -> bool:
    """Where a file has texture coordinates but no material, trimesh makes up a dark grey one."""
    image = getattr(material, "image", None)
    return material is None or (image is not None and image.format is None)


def _image(material: Any, path: Path) -> Pixels | None:
    pbr = isinstance(material, PBRMaterial)
    image = material.baseColorTexture if pbr else None if _is_stand_in(material) else material.image
    if image is None:
        return None
    check_image_size(image, path)
    pixels = rgba_pixels(image)
    return pixels[:, :, :3] if pbr and material.alphaMode in (None, "OPAQUE") else pixels
