"""The author's own passes, depth in post effects, HDR, and simulation on the GPU."""

import moderngl
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

from sandbox import Camera
from sandbox.errors import SandboxError
from sandbox.quality.levels import BY_NAME
from tests.support import cli, flat, rendered, said, sections

SHADOW = """
def setup(self):
    self.camera.position = (0, 6, 0.01)
    self.surface = self.program("shadowed.frag")
    self.add(plane(9), shader=self.surface)
    self.box = self.add(cube(0.6), (1, 1, 0), velocity=(0, 0, 40), shader=self.surface)
    self.sun, self.shadow = Camera((5, 5, 0), height=9), self.framebuffer((256, 256))
    self.surface["u_shadow"] = self.shadow.depth
def update(self, dt): self.box.position[2] %= 0.8
def before_draw(self):
    self.draw_nodes(self.shadow, self.sun)
    self.surface["u_light"] = self.sun.view_projection
"""


def test_a_shadow_map_is_of_this_frame_and_has_its_own_row(play, scene):
    player = play(scene(SHADOW), hud="full")
    shades = set()
    for _ in range(6):
        picture = player.picture()
        in_shadow = picture[24, 32, 0] < 0.7 * picture[24, 10, 0]
        assert in_shadow == (player.scene.box.position[2] < 0.3)
        shades.add(in_shadow)
    assert shades == {True, False}
    assert {"shadow", "(before draw)", "(scene)"} <= sections(player.records[-1]).keys()
    assert player.display.ctx.error == "GL_NO_ERROR"


MIRROR = """
background = (0, 0, 1)
def setup(self):
    self.camera.position = (0, 0, 2)
    self.view = self.framebuffer()
    self.add(plane(), rotation=(90, 0, 0), texture=self.view.color, shader="unlit.frag")
    self.add(cube(3), (0, 0, 7), color=(1, 0, 0), shader="unlit.frag")
def before_draw(self):
    self.draw_nodes(self.view, Camera((0, 0, -2), (0, 0, 6)))
"""


@pytest.mark.slow
def test_a_mirror_is_not_in_its_own_picture_and_follows_the_size(play, scene):
    player = play(scene(MIRROR), quality="ultra")
    color = player.scene.view.color
    for _ in BY_NAME:
        assert player.centre() == [255, 0, 0]
        assert player.scene.view.size == color.size == player.scene.size
        player.press("q")
    assert player.scene.camera.aspect == 64 / 48 and player.display.ctx.error == "GL_NO_ERROR"


def test_a_g_buffer_holds_every_node_whatever_its_shader(play, scene, write):
    outputs = "layout(location = 0) out vec4 place; layout(location = 1) out vec4 size;"
    main = "void main() { place = vec4(v_world, 1); size = u_resolution.xyxy; }"
    write("g.frag", f"in vec3 v_world; uniform vec2 u_resolution; {outputs} {main}")
    body = """
        def setup(self):
            self.g = self.framebuffer((9, 7), "f4", colors=2)
            self.add_many(cube(), [(0, 0, -30)], color=(1, 1, 1, 0.5), shader="unlit.frag")
        def draw(self):
            self.draw_nodes(self.g, Camera((0, 0, 0), (0, 0, -1), height=2), "g.frag")
            assert self.ctx.fbo is self.target
    """
    player = play(scene(body))
    player.frames()
    place, size = (np.frombuffer(t.read(), "f4").reshape(7, 9, 4) for t in player.scene.g.colors)
    assert_allclose(place[3, 4], (0, 0, -29.5, 1), atol=1e-4)
    assert size[3, 4].tolist() == [9, 7, 9, 7] and not place[0, 0].any()


def test_a_framebuffer_keeps_its_picture_and_settings_through_a_resize(play, scene):
    player = play(scene("def setup(self): self.kept = self.framebuffer()"))
    kept = player.scene.kept
    kept.clear(1, 0, 0, 1)
    kept.color.filter = moderngl.NEAREST, moderngl.NEAREST
    player.press("q")
    assert kept.read() == b"\xff\0\0" * 45 * 34 and kept.color.filter[0] == moderngl.NEAREST
    for wrong, message in (
        ({"size": 5}, "width, height"),
        ({"dtype": "rgb"}, "f2"),
        ({"colors": 99}, "0 to"),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            player.scene.framebuffer(**wrong)


@pytest.mark.parametrize("height", [None, 5])
@pytest.mark.parametrize("quality", BY_NAME)
@pytest.mark.slow
def test_post_effects_read_depth_at_every_level(scene, write, quality, height):
    main = (
        "void main() { color = vec4(world_position(v_uv).z, -view_position(v_uv).z / 10.0, 0, 1); }"
    )
    write("d.frag", f'#include "sandbox/depth.glsl"\nin vec2 v_uv; out vec4 color; {main}')
    body = f"""
        def setup(self):
            self.camera.position, self.camera.height = (0, 0, 4.6), {height}
            self.add(cube(1.2))
            self.post("d.frag", min_level=0)
    """
    picture = rendered(scene(body), quality=quality)
    assert picture[24, 32].tolist() == approx([153, 102, 0], abs=1) and picture[0, 0, 1] == 255


@pytest.mark.parametrize("camera", [Camera((1, 2, 3), (0, 1, 0), 60), Camera((3, 9, 1), height=4)])
def test_a_ray_goes_through_what_is_seen_at_its_point(camera):
    camera.aspect = 1.7
    origin, direction = camera.ray((0.9, 0.2))
    clip = np.append(origin + 5 * direction, 1) @ camera.view_projection
    assert_allclose(clip[:2] / clip[3], (0.8, -0.6), atol=1e-5)
    assert np.linalg.norm(direction) == approx(1)


def glowing(scene, *lines, quality="medium", hdr=True):
    body = "".join(f"    {line}\n" for line in ("self.camera.position = (0, 0, 4)", *lines))
    head = f"hdr = {hdr}\nbackground = (0.2, 0.1, 0)\n"
    return rendered(scene(f"{head}def setup(self):\n{body}"), size=(160, 120), quality=quality)


@pytest.mark.parametrize("quality", BY_NAME)
@pytest.mark.slow
def test_hdr_shows_ordinary_colours_as_given_and_lets_effects_see_past_1(scene, write, quality):
    texture = "np.full((1, 1, 3), (51, 128, 178), 'u1')"
    for look in "color=(0.2, 0.5, 0.7)", f"texture={texture}":
        picture = glowing(scene, f"self.add(cube(), {look}, shader='unlit.frag')", quality=quality)
        assert picture[60, 80].tolist() == approx([51, 128, 178], abs=2)
        assert picture[0, 0].tolist() == approx([51, 26, 0], abs=1)
    write(
        "dim.frag",
        "in vec2 v_uv; uniform sampler2D u_frame;" + flat("texture(u_frame, v_uv).rgb / 37.0"),
    )
    lines = "self.add(cube(), color=(8.0, 8, 8), shader='unlit.frag')", "self.post('dim.frag', 0)"
    assert glowing(scene, *lines, quality=quality)[60, 80].tolist() == approx([128] * 3, abs=1)


def test_hdr_blends_light_and_never_clips(scene):
    veil = "self.add(cube(), color=(1, 1, 1, 0.25), shader='unlit.frag')"
    assert glowing(scene, veil)[60, 80, 2] == approx(137, abs=1)
    lamp = "self.add(cube(), color=({0}, 0.5 * {0}, 0.0), shader='unlit.frag')"
    sums = [glowing(scene, lamp.format(light))[60, 80].sum() for light in (1.0, 2.0, 4.0, 16.0)]
    assert sums == sorted(set(sums))


def test_bloom_grows_with_brightness_and_is_not_spoilt_by_one_bad_pixel(scene, write):
    lamp = "self.add(cube(0.2), color=[{}] * 3, shader='unlit.frag')"
    glows = [
        glowing(scene, lamp.format(c), quality="high")[60, 95, 2] for c in (0.7, 4.0, 16.0, 64.0)
    ]
    assert glows[0] == 0 and all(np.diff(glows) > 15)
    write("nan.frag", "uniform float u_time;" + flat("vec3(u_time / u_time)"))
    picture = glowing(scene, "self.add(cube(0.1), shader='nan.frag')", quality="ultra")
    assert picture[60, 100].tolist() == approx([51, 26, 0], abs=1)


FEEDBACK = """
def setup(self):
    self.buffers = [self.ctx.buffer(np.zeros((4, 2), "f4")) for _ in "ab"]
    step = self.program("step.vert", varyings=["next", "spare"])
    self.steps = [
        self.ctx.vertex_array(step, [(b, "f f", "value", "unread")]) for b in self.buffers
    ]
def fixed_update(self, dt):
    self.steps[0].transform(self.buffers[1])
    self.steps.reverse(), self.buffers.reverse()
"""
COMPUTE = """
def setup(self):
    self.buffers = [self.ctx.buffer(np.zeros(8, "f4"))]
    self.step = self.compute("step.comp")
    self.step["State"].binding = 3
    self.buffers[0].bind_to_storage_buffer(3)
def fixed_update(self, dt): self.step.run(2)
"""
SOURCES = {
    "step.vert": "in float value, unread; out float next, spare;\n"
    "void main() { next = value + RATE * u_delta; spare = 0.0; }",
    "step.comp": "layout(local_size_x = 4) in; layout(std430) buffer State { float v[]; };\n"
    "void main() { v[gl_GlobalInvocationID.x] += RATE * u_delta; }",
}


@pytest.mark.parametrize(
    ("name", "body"),
    [("step.vert", FEEDBACK), pytest.param("step.comp", COMPUTE, marks=pytest.mark.own_driver)],
)
def test_gpu_simulation_has_includes_true_lines_and_keeps_its_state(play, scene, write, name, body):
    def value():
        return np.frombuffer(player.scene.buffers[0].read(), "f4")[0]

    write("rate.glsl", "uniform float u_delta;\nconst float RATE = 1.0;\n")
    write(name, '#include "rate.glsl"\n' + SOURCES[name])
    player = play(scene(body), forgiving=True)
    player.seconds(1)
    assert value() == approx(1, abs=0.03)
    write(name, '#include "rate.glsl"\n' + SOURCES[name].replace("RATE", "typo"))
    player.after_save()
    assert player.run.hud.error.startswith(f"{name}:3: ")
    write(name, '#include "rate.glsl"\n' + SOURCES[name].replace("RATE", "0.0 * RATE"))
    assert f"reloaded {name}: state kept" in said(player.after_save())
    reached = value()
    player.seconds(0.5)
    assert value() == reached > 1.2


def test_a_saved_shader_is_swapped_into_the_authors_own_vertex_array(play, scene, write):
    body = """
        def setup(self): self.cover = self.ctx.vertex_array(self.program("s.frag"), [])
        def draw(self): self.cover.render(vertices=3)
    """
    write("s.frag", flat("1, 0, 0"))
    player = play(scene(body))
    before = player.scene
    write("s.frag", flat("0, 1, 0"))
    player.after_save()
    assert player.centre() == [0, 255, 0] and player.scene is before


@pytest.mark.own_driver
def test_compute_says_what_it_needs_on_opengl_4_1(scene, write):
    write("step.comp", SOURCES["step.comp"])
    old = {"MESA_GL_VERSION_OVERRIDE": "4.1FC", "MESA_GLSL_VERSION_OVERRIDE": "410"}
    error = cli("render", scene(COMPUTE), "-o", "a.png", env=old, status=1).stderr
    assert "demo.py:6: step.comp is a compute shader, which needs OpenGL 4.3" in error


def test_an_unknown_varying_is_named(scene, write):
    write("step.vert", "in float value; out float next; void main() { next = value; }")
    with pytest.raises(SandboxError, match="nxet"):
        rendered(scene('def setup(self): self.program("step.vert", varyings=["nxet"])'))


def test_a_resized_shadow_map_has_edges_as_soft_as_a_new_one(play, scene):
    path = scene("""
        map_size = Param(256)
        def setup(self):
            self.surface = self.program("shadowed.frag")
            self.add(cube(), shader=self.surface)
            self.add(plane(6), (0, -0.8, 0), shader=self.surface)
            self.sun = Camera(position=(-4, 6, 2), height=8, far=20)
            self.shadow = self.framebuffer((512, 512), colors=0)
            self.surface["u_shadow"] = self.shadow.depth
        def before_draw(self):
            self.shadow.resize((self.map_size,) * 2)
            self.draw_nodes(self.shadow, self.sun, "depth_only.frag")
            self.surface["u_light"] = self.sun.view_projection
    """)

    def picture_after(first, then):
        player = play(path, size=(320, 180), time_scale=0, params={"map_size": first})
        player.frames(2)
        player.session.set_params({"map_size": then})
        return player.picture()

    assert (picture_after(512, 256) == picture_after(256, 256)).all()
