import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from sandbox import load_model
from sandbox.errors import InputError

ENCODINGS = {"ascii": None, "binary_little_endian": "<", "binary_big_endian": ">"}
CODES = {"uchar": "B", "ushort": "H", "int": "i", "float": "f", "double": "d"}
XYZ, RGB = ["float x", "float y", "float z"], ["uchar red", "uchar green", "uchar blue"]
CORNERS = "list uchar int vertex_indices"
# A square of area 1, a triangle of 0.5 and an L of 3, which a fan would overfill.
POINTS = [(0, 0), (1, 0), (1, 1), (0, 1), (2, 0), (5, 1), (4, 1), (4, 2), (3, 2), (3, 0), (5, 0)]
SHAPES = [[0, 1, 2, 3], [1, 4, 2], [5, 6, 7, 8, 9, 10]]
VERTICES = XYZ, [(x, y, 0) for x, y in POINTS]

in_every_encoding = pytest.mark.parametrize("encoding", ENCODINGS)


def ply(encoding, comment="é", **elements):
    """Each element is its properties and its rows."""
    lines, body = ["ply", f"format {encoding} 1.0", f"comment {comment}"], b""
    for name, (properties, rows) in elements.items():
        lines += [f"element {name} {len(rows)}", *(f"property {each}" for each in properties)]
        for row in rows:
            codes, values = "", []
            for each, value in zip(properties, row, strict=True):
                *size, kind = (CODES[word] for word in each.split()[:-1] if word != "list")
                codes += size[0] + kind * len(value) if size else kind
                values += [len(value), *value] if size else [value]
            order, text = ENCODINGS[encoding], " ".join(map(str, values)) + "\n"
            body += struct.pack(order + codes, *values) if order else text.encode()
    Path("a.ply").write_bytes("\n".join([*lines, "end_header\n"]).encode("latin-1") + body)
    return Path("a.ply")


def areas(mesh):
    a, b, c = mesh.positions[mesh.indices].transpose(1, 0, 2)
    return np.cross(b - a, c - a)[:, 2] / 2


@in_every_encoding
def test_faces_of_any_size_and_shape_keep_their_area_and_colour(encoding):
    colors = (255, 0, 0), (0, 255, 0), (0, 0, 255)
    faces = [(7, shape, *color) for shape, color in zip(SHAPES, colors, strict=True)]
    path = ply(encoding, vertex=VERTICES, face=(["ushort flags", CORNERS, *RGB], faces))
    mesh = load_model(path)
    assert (areas(mesh) >= 0).all()
    assert areas(mesh) @ mesh.colors[mesh.indices[:, 0], :3] == approx([1, 0.5, 3])


@in_every_encoding
def test_sizes_that_only_average_out_to_the_first_are_not_taken_for_equal(encoding):
    faces = [[[0, 1, 2, 3]], [[1, 4, 2]], [[5, 6, 7, 8, 9]], [[0, 1]], [[]]]
    mesh = load_model(ply(encoding, vertex=VERTICES, face=([CORNERS], faces)))
    assert areas(mesh).sum() == approx(1 + 0.5 + 2)


@in_every_encoding
def test_quads_keep_their_colours(encoding):
    faces = [([0, 1, 2, 3], 255, 0, 0), ([8, 9, 10, 5], 0, 0, 255)]
    mesh = load_model(ply(encoding, vertex=VERTICES, face=([CORNERS, *RGB], faces)))
    assert ((mesh.colors[:, 2] == 1) == (mesh.positions[:, 0] > 2)).all()


@in_every_encoding
def test_a_texture_with_a_seam_keeps_the_files_normals(encoding):
    Image.new("RGB", (2, 2)).save("skin.png")
    normals = np.array([(1, 0, 0), (0, 1, 0), (0, 0, 1), (0.6, 0.8, 0), (0, 0.6, 0.8)])
    rows = [(*point, 0, *normal) for point, normal in zip(POINTS, normals, strict=False)]
    faces = [([0, 1, 2, 3], [0, 0, 1, 0, 1, 1, 0, 1]), ([1, 4, 2], [0.5] * 6)]
    path = ply(
        encoding,
        "TextureFile skin.png",
        vertex=([*XYZ, "float nx", "float ny", "float nz"], rows),
        face=([CORNERS, "list uchar float texcoord"], faces),
    )
    mesh = load_model(path)
    square, triangle = mesh.indices[:2].ravel(), mesh.indices[2]
    assert (mesh.uvs[square] == mesh.positions[square, :2]).all()
    assert (mesh.uvs[triangle] == 0.5).all()
    assert mesh.normals[triangle] == approx(normals[[1, 4, 2]])


@in_every_encoding
def test_colours_beside_texture_coordinates_other_elements_and_a_last_line_break(encoding):
    rows = [(x, y, 0, 0.5, 0.5, 255, 0, 0) for x, y in POINTS]
    path = ply(
        encoding,
        camera=(["list int double matrix"], [[[1, 2]], [[3]]]),
        vertex=([*XYZ, "float s", "float t", *RGB], rows),
        face=([CORNERS], [[SHAPES[1]]]),
    )
    path.write_bytes(path.read_bytes() + b"\r\n")
    mesh = load_model(path)
    assert mesh.colors.tolist() == [[1, 0, 0, 1]] * 3 and (mesh.uvs == 0.5).all()


@in_every_encoding
def test_a_cut_anywhere_is_noticed(encoding):
    path = ply(encoding, vertex=VERTICES, face=([CORNERS], [[shape] for shape in SHAPES]))
    data = path.read_bytes()
    for length in range(len(data) - 2):
        Path(f"{length}.ply").write_bytes(data[:length])
        with pytest.raises(InputError, match="cut off"):
            load_model(f"{length}.ply")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"3 1 4 2", b"3 1 4 11", "a vertex that it lacks"),
        (b"3 1 4 2", b"3 1 4 -1", "a vertex that it lacks"),
        (b"3 1 4 2", b"-3 1 4 2", "a list's length"),
        (b"1 1 0\n", b"1 1\n", "fewer numbers than"),
        (b"1 1 0\n", b"1 1,5 0\n", "not a number"),
        (b"face 1", b"face", "the line 'element face'"),
        (b"float y", b"real y", "real"),
        (b"vertex 11", b"vertex 99999999999", "cut off"),
        (b"face 1", b"face 10000001", "the limit"),
    ],
)
def test_damage_is_named(old, new, message):
    path = ply("ascii", vertex=VERTICES, face=([CORNERS], [[SHAPES[1]]]))
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        load_model(path)


def test_text_with_more_than_its_header_declares_or_with_empty_lines(caplog):
    path = ply("ascii", vertex=VERTICES, face=([CORNERS], [[SHAPES[1]]]))
    data = path.read_bytes().replace(b"1 1 0\n", b"1 1 0 9 9\n\n \n", 1) + b"3 0 1 2\n"
    path.write_bytes(data.replace(b"\n", b"\r"))
    assert areas(load_model(path)).tolist() == [0.5]
    assert "without the lines that its header does not count" in caplog.text


@in_every_encoding
def test_a_name_with_a_space_moves_no_column(encoding):
    path = ply(encoding, vertex=(["float scan_time", *XYZ], [(9, 1, 2, 3)]))
    path.write_bytes(path.read_bytes().replace(b"scan_time", b"scan time"))
    assert load_model(path).positions.tolist() == [[1, 2, 3]]
