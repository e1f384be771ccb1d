import json
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image
from pytest import approx

from sandbox import load_model
from sandbox.assets.images import load_image
from sandbox.errors import InputError
from tests.support import rendered


def export_box(name, **options):
    box = trimesh.creation.box((400, 400, 400))
    box.apply_translation((5000, 0, 0))
    box.visual.vertex_colors = (255, 0, 0, 255)
    kind = Path(name).suffix[1:].lower()
    if kind == "gltf":
        files = trimesh.exchange.gltf.export_gltf(trimesh.Scene(box), embed_buffers=True)
        Path(name).write_bytes(files["model.gltf"])
    else:
        box.export(name, file_type=options.pop("file_type", kind), **options)
    return Path(name)


KINDS = [
    ("é.GLB", {}),
    ("a.gltf", {}),
    ("a.obj", {}),
    ("a.ply", {}),
    ("a.ply", {"encoding": "ascii"}),
    ("a.STL", {}),
    ("a.stl", {"file_type": "stl_ascii"}),
]


@pytest.mark.parametrize(("name", "options"), KINDS)
def test_model_is_framed_lit_and_coloured(name, options):
    picture = rendered(export_box(name, **options))
    covered = (picture != picture[0, 0]).any(axis=2)
    assert 0.15 < covered.mean() < 0.7 and not covered[[0, -1]].any()
    assert np.ptp(picture[covered][:, 0]) > 20
    assert "stl" in name.lower() or picture[24, 32, 0] > 4 * picture[24, 32, 1]


@pytest.mark.parametrize(("name", "options"), KINDS)
def test_cut_off_model_says_so(name, options):
    path = export_box(name, **options)
    data = path.read_bytes()
    path.write_bytes(
        data[: data.rindex(b"f ") + 4] if "obj" in name else data[: len(data) * 4 // 5]
    )
    with pytest.raises(InputError, match="cut off"):
        load_model(path)


@pytest.mark.parametrize(("name", "options"), [KINDS[n] for n in (1, 2, 4, 6)])
def test_bom_and_crlf_change_nothing(name, options):
    path = export_box(name, **options)
    clean = load_model(path)
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert (load_model(path).positions == clean.positions).all()


def test_node_transforms_and_linear_colours():
    box = trimesh.creation.box()
    material = trimesh.visual.material.PBRMaterial(baseColorFactor=(0.2, 1.0, 0.0, 1.0))
    box.visual = trimesh.visual.TextureVisuals(material=material)
    scene = trimesh.Scene()
    for x in 0, 10:
        scene.add_geometry(box, transform=trimesh.transformations.translation_matrix((x, 0, 0)))
    scene.export("two.glb")
    mesh = load_model("two.glb")
    assert (mesh.positions[:, 0].min(), mesh.positions[:, 0].max()) == (-0.5, 10.5)
    assert mesh.colors[0].tolist() == approx([0.48, 1, 0, 1], abs=0.01)


def test_obj_with_relative_indices_materials_and_a_texture(write, scene):
    Path("art").mkdir()
    Image.new("RGB", (4, 4), (0, 0, 255)).save("art/Blue.PNG")
    write(
        "art/two.mtl",
        "newmtl red # é\nKd 1 0 0\nnewmtl blue\nKd 0.8 0.8 0.8\nmap_Kd C:\\art\\blue.png\n",
    )
    quads = (
        f"usemtl {name}\nv {x} -1 0\nv {x + 1} -1 0\nv {x + 1} 1 0\nv {x} 1 0\n"
        "vt 0 0\nf -4/-1 -3/-1 -2/-1 -1/-1\n"
        for name, x in (("red", -1), ("blue", 0))
    )
    write("art/two.obj", "mtllib two.mtl\n" + "".join(quads))
    path = scene(
        'def setup(self): self.add(load_model("two.obj"), shader="unlit.frag")', "art/s.py"
    )
    assert rendered(path)[24, [24, 40]].tolist() == [[255, 0, 0], [0, 0, 255]]


TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"


def test_model_in_map_coordinates_is_still_framed(write):
    far = "v 5e6 5e6 0\nv 5000000.1 5e6 0\nv 5e6 5000000.1 0\nf 1 2 3\n"
    near = rendered(write("near.obj", TRIANGLE + "f 1 2 3\n"))
    assert near.max() > 150 and abs(rendered(write("far.obj", far)) - near).max() <= 1


def test_obj_oddities(write):
    write("m.mtl", "newmtl glass\nKd 0.5\nd 0.25\n")
    faces = "vt 1 1\nvt 0.5 0\nvn 0 0 0\nusemtl glass\nf 1/2/1 2/2/1 3/2/1\nf 1//1 2//1 3//1\n"
    mesh = load_model(write("m.obj", "mtllib m.mtl\n" + TRIANGLE + faces))
    assert mesh.uvs[mesh.indices[:, 0]].tolist() == [[0.5, 0], [0, 0]]
    assert (mesh.normals == (0, 0, 1)).all()
    assert mesh.colors[0].tolist() == approx([0.5, 0.5, 0.5, 0.25], abs=0.01)


def test_damaged_texture_of_a_model_is_named(write):
    write("m.mtl", "newmtl a\nmap_Kd -s 1 1 1 t.png\n"), write("t.png", "text")
    with pytest.raises(InputError, match=r"t\.png is not an image"):
        load_model(write("m.obj", f"mtllib m.mtl\n{TRIANGLE}vt 0 0\nusemtl a\nf 1/1 2/1 3/1\n"))


def test_gltf_camera_is_ignored_and_compression_is_refused_by_name():
    path = export_box("a.gltf")
    document = json.loads(path.read_text())
    document["cameras"] = [
        {"type": "perspective", "perspective": {"yfov": 1, "znear": 1, "aspectRatio": 1}}
    ]
    document["nodes"].append({"camera": 0, "children": document["scenes"][0]["nodes"]})
    document["scenes"][0]["nodes"] = [len(document["nodes"]) - 1]
    path.write_text(json.dumps(document))
    assert len(load_model(path).indices) == 12
    path.write_text(json.dumps(document | {"extensionsRequired": ["KHR_draco_mesh_compression"]}))
    with pytest.raises(InputError, match="uses KHR_draco_mesh_compression"):
        load_model(path)


def test_huge_image_is_refused_from_its_header():
    Image.new("L", (1, 1)).save("big.png")
    data = bytearray(Path("big.png").read_bytes())
    data[16:24] = struct.pack(">II", 60000, 60000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    Path("big.png").write_bytes(data)
    with pytest.raises(InputError, match="the limit is 16384"):
        load_image(Path("big.png"))


def test_cut_off_image_says_so():
    Image.effect_noise((64, 64), 50).save("cut.png")
    Path("cut.png").write_bytes(Path("cut.png").read_bytes()[:900])
    with pytest.raises(InputError, match="cut off"):
        load_image(Path("cut.png"))


def area(mesh):
    a, b, c = mesh.positions[mesh.indices].transpose(1, 0, 2)
    return np.cross(b - a, c - a)[:, 2] / 2


@pytest.mark.parametrize("start", range(8))
def test_concave_face_keeps_its_notch_and_its_side(write, start):
    u = np.roll([(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)], start, axis=0)
    text = "".join(f"v {x} {y} 0\n" for x, y in u) + "f 1 2 3 4 \\\n 5 6 7 8"
    areas = area(load_model(write("u.obj", text)))
    assert areas.sum() == 7 and areas.min() >= 0


def test_obj_with_several_material_files_lines_and_points(write):
    write("a b.mtl", "newmtl red\nKd 1 0 0\n"), write("c.mtl", "newmtl blue\n\tKd 0 0 1\n")
    body = "usemtl red\nf 1 2 3\nusemtl blue\nl 1 2 3\np 3\n"
    mesh = load_model(write("m.obj", "mtllib a b.mtl c.mtl\n" + TRIANGLE + body))
    parts = [(part.mode, part.rows) for part in mesh.geometry.parts]
    assert parts == [("triangles", 1), ("lines", 2), ("points", 1)]
    assert mesh.colors[mesh.indices[:, 0], :3].tolist() == [[1, 0, 0], *[[0, 0, 1]] * 3]


def test_obj_faces_are_flat_unless_they_share_a_smoothing_group(write):
    roof = "v 0 0 0\nv 0 0 1\nv 1 -1 0\nv -1 -1 0\ns {}\nf 1 2 3\nf 2 1 4\n"
    flat, smooth = (load_model(write(f"{s}.obj", roof.format(s))) for s in ("off", 1))
    assert flat.normals[flat.indices[0, 0]].tolist() == approx([0.5**0.5, 0.5**0.5, 0])
    assert smooth.normals[smooth.indices[0, 0]].tolist() == [0, 1, 0]


def test_obj_is_the_same_in_small_blocks_and_when_too_large_to_split(monkeypatch):
    clean = rendered(path := export_box("a.obj"))
    monkeypatch.setattr("sandbox.assets.models.obj_text._BLOCK", 30)
    monkeypatch.setattr("sandbox.assets.models.obj.MOST_SPLIT_FACES", 0)
    assert len(load_model(path := path.rename("b.obj")).positions) == 8
    assert abs(rendered(path) - clean).max() <= 1


def test_obj_over_the_limit_is_refused_before_it_is_parsed(write, monkeypatch):
    for module in "obj", "model_file":
        monkeypatch.setattr(f"sandbox.assets.models.{module}.MAX_TRIANGLES", 6)
    assert len(load_model(write("a.obj", TRIANGLE + "f 1 2 3 1 # two\n" * 3)).indices) == 6
    with pytest.raises(InputError, match="limit of 6 triangles"):
        load_model(write("b.obj", "v not a number\n" + "f 1 2 3 1\n" * 3 + "f 1 2 3\n"))


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.obj", TRIANGLE.encode("utf-16"), "UTF-16"),
        ("a.glb", b"version https://git-lfs.github.com/spec/v1\noid", "Git LFS pointer"),
        ("a.png", b"version https://git-lfs.github.com/spec/v1\noid", "Git LFS pointer"),
        ("a.ply", b"ply\nformat ascii 1.0\nelement tristrips 1\nend_header\n", "triangle strips"),
        ("a.png", b"#?RADIANCE\n", "is a Radiance HDR image"),
        ("a.png", b"DDS " + struct.pack("<31I", 124, 0, 1, 1, *[0] * 15, 4, 116, *[0] * 10), "DDS"),
    ],
)
def test_unreadable_file_is_refused_for_the_right_reason(name, data, message):
    Path(name).write_bytes(data)
    with pytest.raises(InputError, match=message):
        (load_image if name.endswith("png") else load_model)(Path(name).absolute())


@pytest.mark.parametrize(
    ("depth", "channels"), [(1, 1), (2, 1), (4, 1), (8, 1), (16, 1), (8, 3), (16, 3)]
)
def test_the_transparent_colour_of_every_kind_of_png(depth, channels):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    key = 2**depth - 1 if depth < 16 else 0x1234
    bits = "".join(f"{value:0{depth}b}" * channels for value in (key, key - 1) * 4)
    chunks = {
        b"IHDR": struct.pack(">IIBB3x", 8, 1, depth, channels - 1),
        b"tRNS": struct.pack(">H", key) * channels,
        b"IDAT": zlib.compress(int(bits, 2).to_bytes(1 + len(bits) // 8)),
        b"IEND": b"",
    }
    path = Path("a.png").absolute()
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks, chunks.values())))
    assert load_image(path)[0, :, 3].tolist() == [0, 255] * 4
