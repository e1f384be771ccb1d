"""glTF against its specification, on files that are made here."""

import base64
import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from sandbox import Scene, Session, load_model
from sandbox.errors import InputError
from tests.support import rendered

SQUARE = [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]
UVS = [(0, 1), (1, 1), (1, 0), (0, 0)]
UNLIT = {"extensions": {"KHR_materials_unlit": {}}}
RED, GREEN, BLUE, BLACK = [255, 0, 0], [0, 255, 0], [0, 0, 255], [0, 0, 0]
TURN = 0.5**0.5


def uri(data):
    return "data:;base64," + base64.b64encode(data).decode()


class Model(dict):
    """One square on one node, to build on."""

    def __init__(self, material=UNLIT, **attributes):
        super().__init__(asset={"version": "2.0"}, materials=[dict(material)], nodes=[{"mesh": 0}])
        given = {"POSITION": SQUARE, "TEXCOORD_0": UVS} | attributes
        numbers = {name: self.accessor(rows) for name, rows in given.items()}
        self.primitive = {"attributes": numbers, "mode": 6, "material": 0}
        self["meshes"], self.material = [{"primitives": [self.primitive]}], self["materials"][0]

    def add(self, kind, entry):
        self.setdefault(kind, []).append(entry)
        return len(self[kind]) - 1

    def view(self, rows):
        buffer = self.add("buffers", {"uri": uri(rows.tobytes()), "byteLength": rows.nbytes})
        return self.add("bufferViews", {"buffer": buffer, "byteLength": rows.nbytes})

    def accessor(self, rows, **more):
        rows = rows if isinstance(rows, np.ndarray) else np.array(rows, "f4")
        kind = {1: "SCALAR", 16: "MAT4"}.get(rows[0].size, f"VEC{rows[0].size}")
        component = {1: 5121, 2: 5123, 4: 5126}[rows.itemsize]
        entry = {"count": len(rows), "type": kind, "componentType": component}
        return self.add("accessors", entry | {"bufferView": self.view(rows)} | more)

    def texture(self, pixels, **sampler):
        Image.fromarray(np.array(pixels, "u1")).save(png := io.BytesIO(), "png")
        source = self.add("images", {"uri": uri(png.getvalue())})
        number = self.add("samplers", {"magFilter": 9728} | sampler)
        return {"index": self.add("textures", {"source": source, "sampler": number})}

    def paint(self, pixels, info=(), **sampler):
        texture = self.texture(pixels, **sampler) | dict(info)
        self.material["pbrMetallicRoughness"] = {"baseColorTexture": texture}
        return self

    def animate(self, node, path, values, interpolation="LINEAR", times=(0, 2), name=None):
        sampler = {"input": self.accessor(times), "output": self.accessor(values)}
        channels = [{"sampler": 0, "target": {"node": node, "path": path}}]
        samplers = [sampler | {"interpolation": interpolation}]
        self.add("animations", {"name": name, "channels": channels, "samplers": samplers})
        return self

    def save(self):
        Path("m.gltf").write_text(json.dumps(self))
        return Path("m.gltf").absolute()

    def session(self, is_hdr=False, **options):
        """The square fills the middle half of a picture 80 wide, and a unit is 20 pixels."""
        path = self.save()

        class Flat(Scene):
            background, hdr = (0, 0, 0), is_hdr

            def setup(self):
                self.camera.position, self.camera.height = (0, 0, 9), 4
                self.node = self.add(load_model(path), **options)

        return Session(Flat, size=(80, 80), quality="medium")

    def picture(self, at=0, **options):
        with self.session(**options) as session:
            session.seek(at)
            return np.asarray(session.picture())[..., :3].astype(int)

    def stripes(self, **options):
        return self.picture(**options)[40, 25:60:10].tolist()


def box(picture):
    """Left, bottom, right and top of what is drawn, in units."""
    rows, columns = np.nonzero(picture.any(axis=2))
    edges = columns.min() - 40, 39 - rows.max(), columns.max() - 39, 40 - rows.min()
    return approx([edge / 20 for edge in edges], abs=0.051)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ({}, [RED, RED, GREEN, GREEN]),
        ({"alphaMode": "MASK"}, [BLACK, BLACK, GREEN, GREEN]),
        ({"alphaMode": "MASK", "alphaCutoff": 0.1}, [RED, RED, GREEN, GREEN]),
        ({"alphaMode": "BLEND"}, [[51, 0, 0]] * 2 + [[0, 204, 0]] * 2),
    ],
)
@pytest.mark.slow
def test_alpha_modes(mode, expected):
    assert Model(UNLIT | mode).paint([[[*RED, 51], [*GREEN, 204]]]).stripes() == expected


@pytest.mark.parametrize("shader", [None, "unlit.frag"])
@pytest.mark.parametrize(
    ("wrap", "beyond"), [(10497, [RED, GREEN]), (33071, [GREEN, GREEN]), (33648, [GREEN, RED])]
)
@pytest.mark.slow
def test_samplers_and_texture_transforms(wrap, beyond, shader):
    twice = {"extensions": {"KHR_texture_transform": {"scale": [2, 1]}}}
    model = Model().paint([[RED, GREEN]], twice, wrapS=wrap)
    assert model.stripes(shader=shader) == [RED, GREEN, *beyond]


def test_an_index_may_be_written_as_a_float():
    model = Model().paint([[RED]])
    model["nodes"][0]["mesh"] = 0.0
    model["accessors"][0]["count"] = 4.0
    assert model.stripes() == [RED] * 4


def test_each_map_has_its_own_coordinates():
    model = Model({}, TEXCOORD_1=[(0.25, 0.25)] * 4).paint([[BLACK]])
    turned = {"KHR_texture_transform": {"rotation": np.pi / 2, "offset": [0, 0.5], "texCoord": 1}}
    glow = model.texture([[GREEN, RED], [BLUE, BLUE]]) | {"extensions": turned}
    model.material |= {"emissiveFactor": [0.5] * 3, "emissiveTexture": glow}
    assert model.stripes() == [approx([0, 188, 0], abs=3)] * 4


def test_colours_are_multiplied_and_blended_as_light_at_full_precision():
    painted = np.array([(0, 131, 65535), (65535, 131, 65535)], "u2")[[0, 1, 1, 0]]
    model = Model(COLOR_0=painted).paint([[[255, 255, 188]]])
    model.material["pbrMetallicRoughness"]["baseColorFactor"] = [1, 1, 0.5, 0.3]
    assert model.picture()[40, 40].tolist() == approx([190, 7, 137], abs=1)


def test_one_side_is_drawn_unless_it_is_double_sided_and_a_mirror_keeps_it():
    for material, scale, is_seen in (
        ({}, [1, 1, -1], False),
        ({}, [-1, 1, 1], True),
        ({"doubleSided": True}, [1, 1, -1], True),
    ):
        model = Model(UNLIT | material)
        model["nodes"][0]["scale"] = scale
        assert model.picture().any() == is_seen


def test_lines_and_points_beside_triangles():
    model = Model()
    for mode, places in (3, [(-1.5, -1, 0), (-1.5, 1, 0)]), (0, [(1.5, 0, 0)]):
        attributes = {"POSITION": model.accessor(places)}
        model["meshes"][0]["primitives"].append({"attributes": attributes, "mode": mode})
    drawn = model.picture().any(axis=2)
    assert (drawn[:, :15].sum(), drawn[:, 15:65].sum(), drawn[:, 65:].sum()) == (40, 1600, 9)


@pytest.mark.slow
def test_metal_mirrors_its_room_in_its_own_colour_and_maps_shape_the_light():
    bulge = [(x * 0.9, y * 0.9, 0.6) for x, y, _ in SQUARE]

    def seen(metallic, roughness, normals=bulge, **maps):
        pbr = {"baseColorFactor": [0.5, 0.2, 0, 1], "metallicFactor": metallic}
        model = Model(
            {"pbrMetallicRoughness": pbr | {"roughnessFactor": roughness}}, NORMAL=normals
        )
        model.material |= {name: model.texture([[texel]]) for name, texel in maps.items()}
        return model.picture()[21:59, 21:59]

    metal, matte, plastic = seen(1, 0.2), seen(1, 1), seen(0, 0.2)
    assert metal[19, 19, 2] < 3 < 20 < plastic[19, 19, 2]
    assert abs(np.diff(metal, axis=0)).max() > 4 * abs(np.diff(matte, axis=0)).max()
    assert seen(0, 1, occlusionTexture=BLACK).mean() < 0.9 * seen(0, 1).mean()
    bumped = seen(0, 1, [(0, 0, 1)] * 4, normalTexture=[51, 204, 194])
    assert abs(bumped - seen(0, 1, [(-0.6, 0.6, 0.52)] * 4)).max() <= 2


@pytest.mark.parametrize(
    ("path", "values", "interpolation", "expected"),
    [
        ("translation", [(0, 0, 0), (2, 0, 0)], "LINEAR", [-0.5, -1, 1.5, 1]),
        ("translation", [(0, 1, 0), (2, 0, 0)], "STEP", [-1, 0, 1, 2]),
        ("scale", [(1, 1, 1), (3, 1, 1)], "LINEAR", [-1.5, -1, 1.5, 1]),
        ("rotation", [(0, 0, 0, 1), (0, -0.866, 0, 0.5)], "LINEAR", [-0.866, -1, 0.866, 1]),
        ("rotation", [(0, 0, 0, 1), (0, 0.866, 0, -0.5)], "LINEAR", [-0.866, -1, 0.866, 1]),
        # At a quarter, the end weighs 5/32 and the first slope 9/64 of the two seconds.
        ("translation", np.float32([0, 0, 2, 0, 1.6, 0])[:, None] * np.float32([1, 0, 0]),
         "CUBICSPLINE", [-0.1875, -1, 1.8125, 1]),
    ],
)  # fmt: skip
def test_nodes_move_by_their_keys_and_start_again(path, values, interpolation, expected):
    model = Model().animate(0, path, values, interpolation)
    assert expected == box(model.picture(2.5, clip="clip 1"))


def test_clips_follow_scene_time_and_each_node_has_its_own():
    model = Model().animate(0, "translation", [(0, 0, 0), (2, 0, 0)], name="slide")
    with model.session(clip="slide", time_scale=0.25, scale=0.5) as session:
        scene = session.scene
        assert scene.node.mesh.clips == {"slide": 2}
        scene.add(scene.node.mesh, scale=0.5)
        for seconds in 6, 2, 4:
            session.seek(seconds)
            assert [-0.5, -0.5, 0.5 + seconds / 8, 0.5] == box(
                np.asarray(session.picture())[..., :3]
            )
        with pytest.raises(ValueError, match=r"no clip 'walk'.*slide"):
            scene.node.clip = "walk"


@pytest.mark.parametrize("shader", [None, "unlit.frag"])
def test_skin_follows_its_joints_and_not_its_node(shader):
    joints = np.array([(0, 1, 0, 0)] * 4, "u1")
    model = Model(JOINTS_0=joints, WEIGHTS_0=[(1, 0, 0, 0)] * 2 + [(0.5, 0.5, 0, 0)] * 2)
    model["nodes"] = [
        {"mesh": 0, "skin": 0, "translation": [9, 0, 0]},
        {"children": [2], "rotation": [0, 0, TURN, TURN]},
        {"translation": [0, 1, 0]},
    ]
    binds = np.tile(np.identity(4, "f4"), (2, 1, 1))
    binds[1, 3, 1] = -1
    model["skins"] = [{"joints": [1, 2], "inverseBindMatrices": model.accessor(binds)}]
    model.animate(2, "translation", [(0, 1, 0), (0, 3, 0)])
    corners = load_model(model.save()).positions[:, :2]
    assert [*corners.min(axis=0), *corners.max(axis=0)] == approx([-1, -1, 1, 1])
    assert box(model.picture(1, clip="clip 1", shader=shader)) == [-1.5, -1, 1, 1]


def test_morph_targets_with_sparse_offsets():
    model = Model()
    sparse = {
        "count": 2,
        "indices": {"bufferView": model.view(np.array([1, 2], "u1")), "componentType": 5121},
        "values": {"bufferView": model.view(np.array([(1, 0, 0)] * 2, "f4"))},
    }
    offsets = model.accessor(SQUARE, bufferView=None, sparse=sparse)
    model.primitive["targets"], model["nodes"][0]["weights"] = [{"POSITION": offsets}], [0.25]
    model.animate(0, "weights", [0, 1])
    assert box(model.picture()) == [-1, -1, 1.25, 1]
    assert box(model.picture(1.5, clip="clip 1")) == [-1, -1, 1.75, 1]


def test_the_viewer_plays_the_first_clip_and_the_clip_is_a_parameter():
    model = Model().animate(0, "scale", [(1, 1, 1), (1, 3, 1)], name="tall")
    path = model.animate(0, "scale", [(1, 1, 1), (3, 1, 1)], name="wide").save()
    assert (rendered(path, 0) != rendered(path, 1)).any()
    assert (rendered(path, 1) == rendered(path, 1, clip="tall")).all()
    assert (rendered(path, 1) != rendered(path, 1, clip="wide")).any()
    assert (rendered(path, 0, clip="rest pose") == rendered(path, 1, clip="rest pose")).all()


def test_instances_are_drawn_and_other_extensions_are_named(caplog):
    model = Model()
    copies = {"attributes": {"TRANSLATION": model.accessor([(-0.5, 0, 0), (1, 0, 0)])}}
    model["nodes"][0]["extensions"] = {"EXT_mesh_gpu_instancing": copies}
    model["extensionsUsed"] = ["EXT_mesh_gpu_instancing", "KHR_materials_sheen"]
    assert box(model.picture()) == [-1.5, -1, 2, 1]
    assert "is drawn without KHR_materials_sheen\n" in caplog.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"asset": {"version": "1.0"}}, "is glTF 1"),
        ({"nodes": [{"children": [1]}, {"children": [0], "mesh": 0}]}, "its own ancestor"),
        ({"nodes": [{"mesh": 7}]}, "refers to something that it lacks"),
        ({"nodes": []}, "nothing to draw"),
        ({"buffers": [{"uri": "gone.bin", "byteLength": 9}]}, "needs gone.bin"),
        ({"accessors": [{"count": 10**9, "type": "VEC3", "componentType": 5126}]}, "the limit"),
    ],
)
def test_refusals_name_the_cause(change, message):
    (model := Model()).update(change)
    with pytest.raises(InputError, match=message):
        load_model(model.save())


@pytest.mark.slow
def test_any_mesh_can_be_metal_and_a_cut_out_casts_its_own_shadow(scene):
    Model({"alphaMode": "MASK"}).paint([[[*RED, 0], [*RED, 255]]]).save()
    body = """
        metal = Param(0.0)
        def setup(self):
            self.camera.position, self.camera.height = (0, 0, 9), 4
            self.add(load_model("m.gltf"), (0, 4, 4))
            self.surface = self.program("shadowed_material.frag")
            wall = self.add(plane(4), rotation=(90, 0, 0), shader=self.surface)
            wall.uniforms.update(u_metallic=self.metal, u_roughness=0.1)
            self.sun = Camera(position=(0, 8, 8), height=8)
            self.map = self.framebuffer((256, 256), colors=0)
        def before_draw(self):
            self.draw_nodes(self.map, self.sun, "depth_only.frag")
            self.surface["u_shadow"] = self.map.depth
            self.surface["u_light"] = self.sun.view_projection
    """
    lit, hole, shaded = rendered(scene(body), size=(80, 80))[40, [5, 30, 50], 0]
    assert abs(lit - hole) < 5 and shaded < 0.8 * lit
    assert np.ptp(rendered("demo.py", size=(80, 80), metal=1)[40, [30, 50], 0]) < 20


def lit_card(normals, **material):
    pbr = {"baseColorFactor": [0.2, 0.6, 0.1, 1], "metallicFactor": 0}
    model = Model({"pbrMetallicRoughness": pbr} | material, NORMAL=normals)
    model["nodes"][0]["rotation"] = [0.05, 0.25, 0.17, 0.95]
    return model


def roughest_step(picture):
    inside = picture[31:49, 31:49, 1]
    return max(abs(np.diff(inside, axis=axis)).max() for axis in range(2))


@pytest.mark.parametrize("shader", [None, "sandbox/lit.frag", "material.frag"])
@pytest.mark.parametrize("lean", [0, 0.5])
def test_normals_that_lie_along_a_face_or_lean_past_it_light_it_evenly(shader, lean):
    normals = [(0, 1, lean), (0, 1, -lean), (0, 1, -lean), (0, 1, lean)]
    picture = lit_card(normals).picture(shader=shader)
    assert roughest_step(picture) <= 6 and picture[40, 40, 1] > 100


def test_a_gltf_face_has_the_side_that_its_corners_give_and_another_may_go_the_wrong_way_round():
    towards, away = (lit_card([(0, 0, z)] * 4) for z in (1, -1))
    assert towards.picture()[40, 40, 1] > away.picture()[40, 40, 1] + 30
    plain = [model.picture(shader="sandbox/lit.frag") for model in (towards, away)]
    assert abs(plain[0] - plain[1]).max() <= 1


def bumpy(bump, tangent=None):
    """Its normal map leans the same way everywhere."""
    given = {"TANGENT": [tangent] * 4} if tangent else {}
    material = {"pbrMetallicRoughness": {"metallicFactor": 0, "baseColorFactor": [0.5] * 3 + [1]}}
    model = Model(material, NORMAL=[(0, 0, 1)] * 4, **given)
    model.material["normalTexture"] = model.texture([[[*(128 + 100 * n for n in bump), 206]]])
    return model


def shade(model, **options):
    return approx(model.picture(**options)[40, 40].tolist(), abs=2)


@pytest.mark.parametrize("shader", [None, "material.frag"])
@pytest.mark.slow
def test_given_tangents_turn_a_normal_map(shader):
    right, up, down = (shade(bumpy(bump), shader=shader) for bump in ((1, 0), (0, 1), (0, -1)))
    assert right.expected != up and up.expected != down
    assert shade(bumpy((1, 0), (1, 0, 0, 1)), shader=shader).expected == right
    assert shade(bumpy((1, 0), (0, 1, 0, 1)), shader=shader).expected == up
    assert shade(bumpy((0, 1), (1, 0, 0, -1)), shader=shader).expected == down


def test_given_tangents_follow_nodes_mirrors_clips_and_morphs():
    up = shade(bumpy((0, 1)))
    turned, mirrored = bumpy((1, 0), (1, 0, 0, 1)), bumpy((0, 1), (1, 0, 0, 1))
    assert shade(turned, rotation=(0, 0, 90)).expected == up
    assert shade(mirrored, scale=(-1, 1, 1)).expected == up
    turned.animate(0, "rotation", [(0, 0, TURN, TURN)] * 2, name="go")
    assert shade(turned, clip="go").expected == up
    turned["nodes"][0]["rotation"], mirrored["nodes"][0]["scale"] = [0, 0, TURN, TURN], [-1, 1, 1]
    assert shade(turned).expected == up and shade(mirrored).expected == up
    morphed = bumpy((1, 0), (1, 0, 0, 1)).animate(0, "weights", [1, 1], name="go")
    morphed.primitive["targets"] = [{"TANGENT": morphed.accessor([(-1, 1, 0)] * 4)}]
    assert shade(morphed, clip="go").expected == up


def test_lines_with_normals_are_lit():
    def brightest(**normals):
        model = Model({"pbrMetallicRoughness": {"metallicFactor": 0}}, **normals)
        model.primitive["mode"] = 2
        return model.picture().max()

    assert brightest(NORMAL=[(0, -1, 0)] * 4) + 30 < brightest(NORMAL=[(0, 1, 0)] * 4) < brightest()


@pytest.mark.parametrize(("shrinking", "is_mixed"), [(9728, False), (9729, False), (9987, True)])
def test_a_palette_that_asks_for_no_mipmaps_gets_none(shrinking, is_mixed):
    far_apart = [(0.25, 1), (400.25, 1), (400.25, 0), (0.25, 0)]  # ten whole repeats a pixel
    model = Model(TEXCOORD_0=far_apart).paint([[RED, GREEN]], minFilter=shrinking)
    assert (model.picture()[40, 40, 1] > 100) == is_mixed


def lose_image(model):
    del model.paint([[RED]])["textures"][0]["source"]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda m: m["asset"].update(version="2.1", minVersion="2.1"), "glTF 2.1"),
        (lambda m: m["nodes"][0].update(extensions={"EXT_unlisted": {}}), "EXT_unlisted"),
        (lambda m: m.animate(0, "shear", [0, 1]), "'shear'"),
        (lambda m: m.paint([[RED]], {"texCoord": 1}), "texture coordinates"),
        (lambda m: m["meshes"][0]["primitives"].append({"attributes": {}}), "no positions"),
        (lose_image, "a texture that has no"),
        (lambda m: m["asset"].update(version="2.1", minVersion="2.0"), ""),
        (lambda m: m["nodes"][0].update(extras={"extensions": {"mine": 1}}), ""),
    ],
)
def test_what_is_not_drawn_is_named(caplog, change, named):
    change(model := Model())
    load_model(model.save())
    assert named in caplog.text and bool(named) == bool(caplog.text)


@pytest.mark.parametrize("rest", [1, -1])
@pytest.mark.parametrize("own", [1, -1])
@pytest.mark.slow
def test_a_clip_that_mirrors_one_part_hides_neither(rest, own):
    scales = [(rest, 1, 1), (-rest, 1, 1), (-rest, 1, 1)]
    model = Model().animate(1, "scale", scales, "STEP", (0, 1, 2), "go")
    model["nodes"] = [{"mesh": 0, "translation": [x, 0, 0], "scale": [rest, 1, 1]} for x in (-1, 1)]
    for at in 0.5, 1.5:
        assert box(model.picture(at, clip="go", scale=(own, 1, 1))) == [-2, -1, 2, 1]
        assert not model.picture(at, clip="go", rotation=(0, 180, 0)).any()


@pytest.mark.parametrize("is_one_part", [False, True])
def test_translucent_parts_and_faces_are_in_the_order_of_their_pose(is_one_part):
    material = UNLIT | {"alphaMode": "BLEND"}
    red, green = [(1, 0, 0, 0.5)] * 4, [(0, 1, 0, 0.5)] * 4
    if is_one_part:
        both = {"POSITION": SQUARE * 2, "TEXCOORD_0": UVS * 2, "COLOR_0": red + green}
        model = Model(material, **both).animate(0, "weights", [-1, 1], name="go")
        corners = np.array([0, 1, 2, 0, 2, 3, 4, 5, 6, 4, 6, 7], "u2")
        forward = model.accessor([(0, 0, 0)] * 4 + [(0, 0, 1)] * 4)
        model.primitive.update(mode=4, indices=model.accessor(corners))
        model.primitive["targets"] = [{"POSITION": forward}]
    else:
        model = Model(material, COLOR_0=red)
        model.animate(1, "translation", [(0, 0, -1), (0, 0, 1)], name="go")
        attributes = model.primitive["attributes"] | {"COLOR_0": model.accessor(green)}
        other = model.add("meshes", {"primitives": [model.primitive | {"attributes": attributes}]})
        model.add("nodes", {"mesh": other})
    assert model.picture(0.5, clip="go")[30, 35].tolist() == approx([128, 64, 0], abs=2)
    assert model.picture(1.5, clip="go")[30, 35].tolist() == approx([64, 128, 0], abs=2)
