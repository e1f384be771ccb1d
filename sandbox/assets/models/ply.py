"""PLY: faces or points, with colours or a texture."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sandbox.assets.models.model_file import EmptyModelError, ModelFile
from sandbox.assets.models.ply_elements import PlyElement, read_elements, split
from sandbox.assets.models.submeshes import (
    Submesh,
    Vertices,
    joined,
    split_vertices,
    triangulated,
    with_normals,
)
from sandbox.errors import InputError
from sandbox.world.arrays import Floats, with_alpha
from sandbox.world.meshes.geometry import Geometry, Part, unit
from sandbox.world.model.surface import Map

_RGB = "red green blue alpha", "red green blue", "diffuse_red diffuse_green diffuse_blue"
_UV = "texture_u texture_v", "u v", "s t"


def read(file: ModelFile) -> Geometry:
    data = file.path.read_bytes()
    file.refuse_utf16(data)
    header, data = split(data)
    if header.counts.get("tristrips"):
        raise InputError(f"{file.path} is made of triangle strips; export it with plain faces")
    file.check_triangles(header.counts.get("face", 0))
    textures = re.findall(r"(?i)[\r\n]comment\s+texturefile[ \t]+([^\r\n]+)", header.text)
    pixels = file.image(textures[0].strip()) if textures else None
    for feature, is_used in {
        "all but its first texture": textures[1:],
        "Gaussian splats": "f_dc_0" in header.text,
        "its edges": header.counts.get("edge"),
    }.items():
        if is_used:
            file.leave_out(feature)
    elements = read_elements(header, data, file)
    del data
    if "vertex" not in elements:
        raise EmptyModelError
    vertices = _vertices(elements["vertex"])
    if "face" in elements:
        submesh = _faces(vertices, elements["face"], None if pixels is None else Map(pixels), file)
    else:
        points = np.arange(len(vertices["positions"]))[:, None]
        submesh = with_normals(vertices, points, Part(0, 0, mode="points"))
    return joined([submesh])


def _vertices(element: PlyElement) -> Vertices:
    if (positions := _columns(element, "x y z")) is None:
        raise ValueError("its vertices have no x, y and z")
    vertices: Vertices = {"positions": positions.astype("f8")}
    if (normals := _columns(element, "nx ny nz")) is not None:
        vertices["normals"] = unit(normals.astype("f4"))
    if (colors := _colors(element)) is not None:
        vertices["colors"] = colors
    if (uvs := _columns(element, *_UV)) is not None:
        vertices["uvs"] = uvs
    return vertices


def _faces(vertices: Vertices, faces: PlyElement, image: Map | None, file: ModelFile) -> Submesh:
    likeliest_first = "vertex_indices", "vertex_index", *faces.sizes
    name = next((each for each in likeliest_first if each in faces.sizes), "")
    if not name:
        raise ValueError("its faces have no list of vertices")
    corners = faces.columns[name]
    sizes = faces.sizes[name]
    if corners.dtype.kind == "f" or ((corners < 0) | (corners >= len(vertices["positions"]))).any():
        raise ValueError("a face names a vertex that it lacks")
    corners = corners.astype("i4")  # It is a copy, with room for the vertices that are split.
    file.check_triangles(int((sizes - 2).clip(0).sum()))
    if "normals" in vertices and not np.linalg.norm(vertices["normals"], axis=1)[corners].all():
        del vertices["normals"]
    if np.array_equal(faces.sizes.get("texcoord", ()), 2 * sizes):
        pairs = faces.columns["texcoord"].astype("f4").view("u8")  # Whole numbers sort faster.
        uvs, numbers = np.unique(pairs, return_inverse=True)
        vertices["uvs"] = uvs[split_vertices(vertices, corners, numbers)].view("2f4")
    if image and "uvs" not in vertices:
        file.leave_out("its texture, for which it has no coordinates")
        image = None
    if image:  # Scanners leave a grey in the colours, which their own viewers do not show.
        vertices.pop("colors", None)
    elif (colors := _colors(faces)) is not None:
        colors, numbers = np.unique(colors, return_inverse=True, axis=0)
        vertices["colors"] = colors[split_vertices(vertices, corners, numbers.repeat(sizes))]
    if (sizes < 3).any():
        file.leave_out("its faces of under three corners")
        corners = corners[(sizes >= 3).repeat(sizes)]
        sizes = sizes[sizes >= 3]
    if not len(sizes):
        raise EmptyModelError
    triangles = corners[triangulated(vertices["positions"], corners, sizes)]
    return with_normals(vertices, triangles, Part(0, 0, image, mode="triangles"))


def _columns(element: PlyElement, *choices: str) -> NDArray[Any] | None:
    """The columns, side by side, of the first choice of names that the element has all of."""
    plain = element.columns.keys() - element.sizes.keys()
    names = next((each.split() for each in choices if plain.issuperset(each.split())), None)
    return np.column_stack([element.columns[name] for name in names]) if names else None


def _colors(element: PlyElement) -> Floats | None:
    if (stored := _columns(element, *_RGB)) is None:
        return None
    brightest = stored.max()
    if brightest > 255:
        white = 65535
    elif stored.dtype.kind in "iu" or brightest > 2:
        white = 255
    else:
        white = 1
    colors = np.array(with_alpha(stored / white))
    if not colors[:, 3].any():  # Some write 0 for opaque.
        colors[:, 3] = 1
    return colors
