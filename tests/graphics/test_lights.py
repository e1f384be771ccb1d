"""A scene's own lights, their shadows, the sky, and nodes that add their colour."""

import numpy as np
import pytest
from PIL import Image

from sandbox import Session
from sandbox.errors import SandboxError
from sandbox.live.governing.scene_knobs import knobs_of
from sandbox.quality.levels import LEVELS
from tests.support import rendered

# The floor from above: 8 units are 64 pixels, with +X to the right and -Z up.
FROM_ABOVE = """
background = ambient = (0, 0, 0)
bloom = 0
def setup(self):
    self.camera.position, self.camera.height = (0, 20, 0), 8
    self.floor = self.add(plane(8), {floor})
"""
CUBE = "self.add(cube(), (0, 1.5, 0), {})"


@pytest.fixture
def floor(scene):
    """Gives the colour at a place (x, z) of the floor, under those lines of `setup`."""

    def floor(*lines, floor="", at=0.0, more=""):
        body = FROM_ABOVE.format(floor=floor) + "".join(f"    {line}\n" for line in lines)
        picture = rendered(scene(body + more), at, (64, 64))
        return lambda x, z: picture[int(32 + 8 * z), int(32 + 8 * x)]

    return floor


@pytest.mark.parametrize("more", ["", "hdr = True"])
@pytest.mark.parametrize("look", ["", "shader='material.frag'", "shader='own.frag'"])
@pytest.mark.slow
def test_twelve_lights_each_colour_their_own_patch(floor, write, look, more):
    write(
        "own.frag",
        """#include "sandbox/lighting.glsl"
        in vec3 v_world, v_normal;
        out vec4 color;
        void main() { color = vec4(lit(vec3(1.0), v_normal, v_world), 1.0); }""",
    )
    places = [(x, z) for x in (-3, -1, 1, 3) for z in (-2, 0, 2)]
    colors = [tuple(np.roll((0.7, 0, 0), n).tolist()) for n in range(12)]
    lights = [
        f"self.light(({x}, 0.2, {z}), color={color}, range=0.9)"
        for (x, z), color in zip(places, colors, strict=True)
    ]
    seen = floor(*lights, floor=look, more=more)
    for place, color in zip(places, colors, strict=True):
        # sRGB of 0.448 * 0.96 * (1 - 0.049)^2 / (1 + 8 * 0.049) is 144, less for the slant.
        assert seen(*place).argmax() == np.argmax(color) and 110 < seen(*place).max() < 160
        assert sorted(seen(*place))[1] == 0
    assert not seen(0, 3.6).any()


@pytest.mark.parametrize("more", ["", "hdr = True"])
def test_a_white_light_of_1_shows_a_surface_in_its_own_colour(floor, more):
    sun = "self.light(direction=(3**0.5, -1, 0), color=2)"  # The slant halves it.
    seen = floor(sun, floor="color=(0.6, 0.4, 0.2)", more=more)
    assert seen(0, 0) == pytest.approx([153, 102, 51], abs=4)


def test_a_spot_lights_its_cone_and_follows_its_parent(floor):
    seen = floor(
        "arm = self.add(position=(0, 2, 0), spin=Spin((0, 1, 0), 90))",
        "self.light((2, 0, 0), direction=(0, -1, 0), angle=53, parent=arm)",
        at=1,
    )
    assert seen(0, -2).min() > 150 and seen(0.6, -2).min() > 100
    assert not seen(1.2, -2).any() and not seen(2, 0).any()


@pytest.mark.parametrize(
    "light",
    ["direction=(1, -1, 0)", "(-3, 5, 0), direction=(1, -1.5, 0), angle=110, range=40"],
)
@pytest.mark.parametrize("look", ["", "shader='material.frag'"])
@pytest.mark.slow
def test_a_shadow_falls_where_the_light_is_blocked(floor, light, look):
    light = f"self.light({light}, shadow=True)"
    seen = floor(light, CUBE.format(""), floor=look)
    assert not seen(1.5, 0).any()
    open_floor = [seen(x, z).min() for x in np.arange(-2.5, 3, 0.125) for z in (-1.5, 1.5)]
    assert min(open_floor) > 100  # No surface shadows itself.
    for no_shadow in "casts_shadow=False", "blend='add'":
        assert floor(light, CUBE.format(no_shadow), floor=look)(1.5, 0).min() > 100


def test_several_lights_have_shadows_at_once(floor):
    ways = {(1, 0): (1, 0, 0), (-1, 0): (0, 1, 0), (0, 1): (0, 0, 1)}
    suns = [
        f"self.light(direction=({x}, -1, {z}), color={c}, shadow=True)"
        for (x, z), c in ways.items()
    ]
    seen = floor(*suns, CUBE.format(""))
    for (x, z), color in ways.items():
        assert (seen(1.5 * x, 1.5 * z) > 0).tolist() == [not each for each in color]


def test_lights_can_come_change_hide_and_go(scene):
    path = scene(FROM_ABOVE.format(floor="shader='material.frag'"))
    with Session(path, size=(32, 32), quality="medium") as session:

        def centre():
            return session.picture().getpixel((20, 20))

        assert min(centre()) > 100
        lamp = session.scene.light((1, 1, 1), color=(1, 0, 0))
        assert centre()[0] > 150 and centre()[1] < 15
        lamp.color = 0, 0, 1
        others = [session.scene.light((99, 0, n)) for n in range(50)]
        assert centre()[2] > 150 and centre()[0] < 15
        lamp.visible = False
        assert centre() == (0, 0, 0)
        others[49].position = 1, 1, 1
        assert min(centre()) > 150
        others[49].remove()
        assert centre() == (0, 0, 0)


def test_a_scene_with_no_light_has_no_code_and_no_pass_for_them(play):
    player = play("spinning_cube")
    player.frames(2)
    assert [each.name for each in player.timeline.instance.painter.passes] == ["scene"]
    shader = player.session.renderer.nodes.surfaces.calls.shaders.lit(True, False, False)
    assert not [name for name in shader if "lighting" in name]


def test_the_shadows_size_is_a_knob(play):
    player = play("shadows")
    player.frames(2)
    (knob,) = (d for d in knobs_of(player.timeline.instance, LEVELS[4]) if "shadow" in d.label)
    assert knob.words == ["2048", "1024", "512", "256"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("self.light((0, 1, 0), shadow=True)", "only a sun or a spot"),
        ("self.light(direction=(0, 0, 0))", "direction cannot be"),
        ("self.light((0, 1, 0), angle=200)", "up to 170"),
        ("self.light((0, 1, 0), range=-1)", "range is 0 or more"),
        ("self.add(cube(), blend='additive')", "'normal' or 'add'"),
        ("self.sky('missing.png')", "cannot find missing.png"),
    ],
)
@pytest.mark.own_driver
def test_a_bad_light_or_sky_is_named(scene, call, message):
    with pytest.raises(SandboxError, match=f"demo.py:4.*{message}"):
        rendered(scene(f"def setup(self): {call}"))


DIRECTIONS = """
in vec3 v_direction;
uniform float u_time;
out vec4 color;
void main() { color = vec4(0.4 + 0.3 * normalize(v_direction), 1.0) * (1.0 - u_time); }
"""
AXES = [(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)]


@pytest.mark.parametrize("axis", AXES)
@pytest.mark.slow
def test_metal_mirrors_the_sky_that_is_behind_the_camera(scene, write, axis):
    write("ways.frag", DIRECTIONS)
    eye = 4 * np.add(axis, (0.35, 0.25, 0.15))
    path = scene(f"""
        def setup(self):
            self.camera.position = {eye.tolist()}
            self.sky("ways.frag")
            self.light((50, 50, 50))
            ball = self.add(sphere(0.8, 64), shader="material.frag")
            ball.uniforms.update(u_metallic=1, u_roughness=0)
    """)
    back = eye / np.linalg.norm(eye)
    picture = rendered(path, size=(65, 65))
    assert picture[32, 32] == pytest.approx(255 * (0.4 + 0.3 * back), abs=8)
    assert picture[::64, ::64].mean(axis=(0, 1)) == pytest.approx(255 * (0.4 - 0.26 * back), abs=8)
    assert rendered(path, 0.5, (65, 65))[32, 32] == pytest.approx(picture[32, 32] / 2, abs=8)


def test_a_panorama_has_its_middle_ahead_and_shows_through_glass(scene):
    picture = np.zeros((32, 64, 3), "u1")
    picture[:16, 32:48] = 200, 0, 0
    picture[16:, 16:32] = 0, 0, 200
    Image.fromarray(picture).save("around.png")
    path = scene("""
        def setup(self):
            self.camera.position = 0, 0, 3
            self.sky("around.png")
            self.add(cube(), scale=(9, 9, 0.1), color=(0, 0, 0, 0.5), shader="unlit.frag")
    """)
    seen = rendered(path, size=(64, 64))
    assert abs(seen[[8, 56, 8], [56, 8, 8]] - [(100, 0, 0), (0, 0, 100), (0, 0, 0)]).max() < 3


def test_added_nodes_sum_in_any_order_and_hide_behind_solid_ones(floor):
    seen = floor(
        "self.floor.color = 0",
        "self.add(plane(4), (0, 2, 0), color=(0.4, 0, 0), blend='add')",
        "self.add_many(plane(2), [(0, 1, 0), (0, 3, 0)], color=(0.2, 0.4, 0, 0.5), blend='add')",
        "self.add(plane(0.5), (1.5, 5, 0), color=(0, 0, 1), shader='unlit.frag')",
        floor="shader='unlit.frag'",
    )
    assert seen(0, 0) == pytest.approx([153, 102, 0], abs=2)
    assert seen(-1.5, 0).tolist() == [102, 0, 0] and seen(1.5, 0).tolist() == [0, 0, 255]


def test_one_number_is_an_opaque_grey(floor):
    assert floor(floor="color=0.4, shader='unlit.frag'")(0, 0).tolist() == [102] * 3


SCALED = """unit = Param(1.0)
reach = Param(10.0)
def setup(self):
    k = self.unit
    self.camera.position, self.camera.near = (0, 5 * k, 6 * k), 0.1 * k
    self.add(plane(FLOOR), color=0.8)
    ADD
    self.light(LIGHT, shadow=True)
"""
ADDS = [
    "self.add(cube(k), (0, 1.5 * k, 0))",
    "self.add_many(cube(k), [(0, 1.5 * k, 0), (k, k, 0)])",
]


def shadow_of(scene, text, **params):
    """How much darker each pixel is for the shadow."""
    lit = rendered(scene(text.replace("shadow=True", "shadow=False")), size=(128, 96), **params)
    return 1 - rendered(scene(text), size=(128, 96), **params)[..., 0] / lit[..., 0].clip(1)


@pytest.mark.parametrize("add", ADDS)
@pytest.mark.parametrize("width", ["12 * k", "50"])
@pytest.mark.parametrize(
    ("light", "changed"),
    [
        ("direction=(1, -1, -0.5)", {"unit": 0.01}),
        ("direction=(1, -1, -0.5), range=self.reach * 2", {"reach": 5000}),
        ("(0, 4 * k, 0), direction=(0, -1, 0), angle=90, range=self.reach * 9", {"reach": 900}),
        ("(0, 4 * k, 0), direction=(0, -1, 0), angle=90, range=self.reach * 9", {"unit": 0.002}),
    ],
)
@pytest.mark.slow
def test_a_shadow_is_the_same_at_any_scale_and_range(scene, light, changed, width, add):
    text = SCALED.replace("LIGHT", light).replace("FLOOR", width).replace("ADD", add)
    usual = shadow_of(scene, text) > 0.2
    assert usual.sum() > 100
    assert (usual != (shadow_of(scene, text, **changed) > 0.2)).sum() < 0.2 * usual.sum()


def test_lights_and_shadows_that_are_not_drawn_are_told_of_once(scene, caplog):
    body = (
        "def setup(self):\n    for n in range(33): self.light(direction=(n, -9, 0), shadow=n < 9)"
    )
    rendered(scene(body + "\ndef draw(self): pass"), at=0.1)
    assert [record.getMessage() for record in caplog.records] == [
        "The scene has 33 lights, and only the nearest 32 are drawn.",
        "The scene has 9 shadows, and only the nearest 8 are drawn.",
    ]


@pytest.mark.parametrize(
    "change",
    [
        "self.sun.direction = (-1, -1, 0)",
        "self.sun.range = 6",
        "self.camera.position = (40, 3, 3); self.camera.target = (40, 0, 0)",
    ],
)
def test_a_shadow_follows_a_change_after_steady_frames(scene, change):
    body = f"""
        def setup(self):
            self.add(plane(100), (0, -0.5, 0))
            self.add_many(cube(), [(0, 0, 0), (40, 0, 0)])
            self.camera.position = (0, 3, 3)
            self.sun = self.light(direction=(1, -1, 0), shadow=True)
        def update(self, dt):
            if self.time.elapsed >= {{}}: {change}
    """
    pictures = []
    for start in 0, 0.05:
        with Session(scene(body.format(start)), size=(64, 64), quality="medium") as session:
            session.step(6)
            pictures.append(np.asarray(session.picture()))
    assert (pictures[0] == pictures[1]).all()
