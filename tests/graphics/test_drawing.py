from itertools import pairwise

import moderngl
import numpy as np
import pytest
from PIL import Image
from pytest import approx

from sandbox.quality.levels import BY_NAME
from tests.gallery import AT, GALLERY, LEVELS, alike, drawn, reference
from tests.support import ROOT, cli, flat, pixels, rendered


@pytest.mark.parametrize("quality", LEVELS)
@pytest.mark.parametrize("name", GALLERY)
@pytest.mark.slow
def test_gallery_scene_matches_its_reference_picture(name, quality):
    expected = pixels(reference(name, quality))
    assert alike(drawn(name, quality), expected)
    assert not alike(drawn(name, quality, AT + 0.1), expected)


@pytest.mark.parametrize("name", GALLERY)
@pytest.mark.slow
def test_gallery_scene_draws_moves_repeats_and_follows_quality(name):
    def at(seconds, quality="ultra"):
        return rendered(name, seconds, (160, 90), quality)

    picture = at(1.3)
    assert len(np.unique(picture.reshape(-1, 3), axis=0)) > 100
    assert (picture == at(1.3)).all()
    assert (picture != at(0.4)).any()
    assert (picture != at(1.3, "minimum")).any()
    assert (ROOT / "docs" / "images" / f"{name}.jpg").is_file()


@pytest.mark.slow
def test_every_level_looks_different():
    pictures = [rendered("spinning_cube", 0.5, (320, 180), name) for name in BY_NAME]
    assert all((abs(a - b).max(axis=2) > 8).mean() > 0.003 for a, b in pairwise(pictures))


@pytest.mark.slow
def test_cube_turns_exactly_45_degrees_a_second(scene):
    def posed(degrees):
        body = f"""
            def setup(self):
                self.add(cube(1.4), texture="checker", rotation=(0, {degrees}, 0))
                self.add(plane(9), position=(0, -1.1, 0), shader="floor.frag")
                self.camera.position, self.camera.target = (2.4, 1.9, 3.5), (0, -0.15, 0)
        """
        return rendered(scene(body), size=(320, 180))

    assert (rendered("spinning_cube", 2, (320, 180)) == posed(90)).all()
    assert (rendered("spinning_cube", 7 * 86400 + 0.5, (320, 180)) == posed(22.5)).all()
    assert (posed(90) != posed(90.2)).any()


@pytest.mark.parametrize("fps", [5, 5000])
@pytest.mark.slow
def test_speed_is_the_same_at_any_frame_rate(play, fps):
    player = play("spinning_cube", size=(8, 8))
    player.frame_cost = lambda: 1 / fps
    last = player.seconds(1)[-1]
    assert last.scene_time == approx(last.start, abs=2e-4)
    angle = next(iter(player.stage.root.children)).angle  # It may be a few frames past that record.
    assert angle == approx(45 * player.stage.time.elapsed)


def test_rocket_flies_50_units_a_second_and_its_rival_does_not(play):
    player = play("rocket")
    player.frame_cost = lambda: 1 / 30
    player.frames(31)
    assert player.scene.timed_rocket.position[0] + 50 == approx(50, abs=0.01)
    assert player.scene.naive_rocket.position[0] + 50 == approx(25, abs=0.01)


def test_instances_draw_like_nodes(scene):
    common = (
        "scale=(0.3, 0.9, 0.5), spin=Spin((1, 2, 3), 70), color=(1, 0.5, 0), velocity=(0, 0.2, 0)"
    )
    places = "[(-1, 0, 0), (1, 0, 0)]"
    singly = rendered(
        scene(f"def setup(self): [self.add(cube(), p, {common}) for p in {places}]"), 1
    )
    batched = rendered(scene(f"def setup(self): self.add_many(cube(), {places}, {common})"), 1)
    assert singly.max() > 150 and abs(singly - batched).max() <= 1


def test_bloom_spills_light_only_with_effects(scene, write):
    write("white.frag", flat("1, 1, 1"))
    path = scene('background = (0, 0, 0)\ndef setup(self): self.add(cube(), shader="white.frag")')
    plain, glowing = (
        rendered(path, size=(160, 120), quality=q)[:, :, 0] for q in ("medium", "high")
    )
    assert set(np.unique(plain)) == {0, 255}
    assert (glowing[plain == 0] > 20).sum() > 200


@pytest.mark.parametrize("quality", BY_NAME)
@pytest.mark.slow
def test_plain_moderngl_shares_depth_and_its_state_does_not_leak(play, scene, write, quality):
    write("red.frag", flat("1, 0, 0"))
    write(
        "green.glsl",
        """
        #ifdef VERTEX_SHADER
        in vec2 corner;
        void main() { gl_Position = vec4(corner, 0.999, 1); }
        #else
        out vec4 color;
        void main() { color = vec4(0, 1, 0, 1); }
        #endif
        """,
    )
    body = """
        bloom = 0
        def setup(self):
            self.add(cube(), shader="red.frag")
            corners = self.ctx.buffer(np.array([-1, -1, 3, -1, -1, 3], "f4"))
            self.sky = self.ctx.vertex_array(self.program("green.glsl"), corners, "corner")
        def draw(self):
            assert self.target.size == self.size and self.ctx.fbo is self.target
            self.sky.render()
            self.ctx.viewport = self.ctx.scissor = (0, 0, 1, 1)
            self.ctx.wireframe = True
            self.ctx.depth_func, self.target.depth_mask = ">", False
    """
    player = play(scene(body), quality=quality)
    player.frames(3)
    assert (player.centre(), player.picture()[-3, -3].tolist()) == ([255, 0, 0], [0, 255, 0])
    assert player.display.ctx.error == "GL_NO_ERROR"


@pytest.mark.parametrize("quality", BY_NAME)
def test_screen_and_reading_work_at_every_level(play, scene, quality):
    body = """
        background = (1, 0, 0)
        def draw(self):
            self.ctx.simple_framebuffer((4, 4)).use()
            self.ctx.screen.use()
            self.seen = self.ctx.fbo is self.target, list(self.target.read()[:3]), self.ctx.error
    """
    player = play(scene(body), quality=quality)
    player.frames(2)
    assert player.scene.seen == (True, [255, 0, 0], "GL_NO_ERROR")


def test_array_uniform_of_which_only_the_first_is_used(scene, write):
    write("s.frag", "uniform float w[4];\n" + flat("w[0], 0, 0"))
    body = 'def setup(self): self.post("s.frag", 0)["w"].write(np.array([0.2, 1, 1, 1]))'
    assert rendered(scene(body))[0, 0].tolist() == [51, 0, 0]


FLOOR = """
    bloom, antialias = 0, False
    def setup(self):
        self.add(plane(400, repeat={repeat}), texture="checker", shader={shader})
        self.camera.position, self.camera.target = (0, 1, 0), (0, 0, -6)
"""


def test_ultra_keeps_a_distant_floor_sharper(scene):
    path = scene(FLOOR.format(repeat=200, shader=None))
    high, ultra = (
        rendered(path, size=(160, 120), quality=q)[42:50, :, 0] for q in ("high", "ultra")
    )
    assert ultra.std() > 1.3 * high.std()


@pytest.mark.parametrize("shader", [None, "'unlit.frag'"])
@pytest.mark.slow
def test_texture_seen_edge_on_does_not_hang_the_renderer(scene, shader):
    """Unguarded, llvmpipe does not finish this picture within the time limit."""
    cli(
        "render", scene(FLOOR.format(repeat=1e6, shader=shader)), "-o", "a.png", "--size", "320x240"
    )
    assert pixels("a.png")[120:].mean() > 40


def test_node_uniforms_stay_with_their_node(scene, write):
    write("tint.frag", "uniform vec3 tint = vec3(0, 0, 1);\n" + flat("tint"))
    body = """
        def setup(self):
            self.camera.position = (0, 0, 3)
            self.add(cube(), (-1, 0, 0), shader="tint.frag").uniforms["tint"] = (1, 0, 0)
            self.add(cube(), (1, 0, 0), shader="tint.frag")
    """
    assert rendered(scene(body))[24, [12, 52]].tolist() == [[255, 0, 0], [0, 0, 255]]


def test_translucent_node_blends_over_one_added_later(scene):
    body = """
        def setup(self):
            self.camera.position = (0, 0, 4)
            self.add(cube(), (0, 0, 1), color=(1, 0, 0, 0.5), shader="unlit.frag")
            self.add(cube(), (0, 0, -1), color=(0, 0, 1), shader="unlit.frag")
    """
    assert rendered(scene(body))[24, 32].tolist() == approx([128, 0, 128], abs=1)


def test_removed_uniform_is_harmless_and_unknown_one_warns_once(play, scene, write, caplog):
    write("s.frag", "uniform float unused;\n" + flat("1, 1, 0"))
    body = """
        def draw(self):
            shader = self.program("s.frag")
            shader["unused"] = shader["unsued"] = shader["unused"].value = 1
            shader.draw()
    """
    player = play(scene(body))
    player.frames(3)
    assert player.centre() == [255, 255, 0]
    assert [m.split("s.frag ")[1] for m in caplog.messages] == [
        "has no uniform 'unsued'; did you mean 'unused'?"
    ]


SHOW_PICTURE = """
    def setup(self):
        self.shader = self.program("picture.frag")
        self.shader["u_picture"] = self.picture = self.texture({source})
    def draw(self):
        self.shader.draw()
"""


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "L", "LA", "I;16"])
@pytest.mark.slow
def test_image_files_of_any_depth_keep_their_shades_and_way_up(scene, mode):
    shades = np.repeat([[204], [51]], 8, axis=0).repeat(5, axis=1)
    if mode == "I;16":
        Image.fromarray((shades * 257).astype("u2")).save("É.PNG")
    else:
        Image.fromarray(shades.astype("u1")).convert(mode).save("É.PNG")
    picture = rendered(scene(SHOW_PICTURE.format(source='"É.PNG"')))
    assert picture[[10, 38], 32].tolist() == [[204] * 3, [51] * 3]


def test_texture_is_writable_with_fresh_mipmaps(play, scene):
    player = play(
        scene(
            "bloom = 0\n"
            + SHOW_PICTURE.format(source='np.zeros((512, 512, 3), "u1")').replace("\n    ", "\n")
        )
    )
    player.scene.picture.write(np.full((512, 512, 3), 0.4))
    assert player.centre() == [102] * 3
    player.press("q", "q", "q", "q")
    assert (player.quality.name, player.centre()) == ("high", [102] * 3)


def test_texture_units_0_to_31_are_left_to_the_scene(play, scene, write):
    write("s.frag", "uniform sampler2D own;\n" + flat("texture(own, vec2(0)).rgb"))
    body = """
        bloom, unit = 0, 0
        def setup(self):
            self.add(cube(0.1), (0, 9, 0), texture="checker")
            self.kept = [self.ctx.texture((1, 1), 3, bytes([n + 1] * 3)) for n in range(32)]
            for unit, texture in enumerate(self.kept):
                texture.use(unit)
        def draw(self):
            self.texture(np.zeros((2, 2, 3)))
            self.program("s.frag")["own"] = self.unit
            self.program("s.frag").draw()
    """
    player = play(scene(body), quality="ultra", hud="fps", size=(200, 200))
    for player.scene.unit in range(32):
        assert player.centre()[0] == player.scene.unit + 1


def test_shader_with_sixteen_textures(scene, write):
    samplers = "".join(f"uniform sampler2D t{n};\n" for n in range(16))
    write("s.frag", samplers + flat("+".join(f"texture(t{n}, vec2(0)).rgb" for n in range(16))))
    body = """
        def draw(self):
            for n in range(16):
                self.program("s.frag")[f"t{n}"] = self.texture(np.full((1, 1, 3), n, "u1"))
            self.program("s.frag").draw()
    """
    assert rendered(scene(body))[0, 0, 0] == sum(range(16))


def test_texture_settings_reach_opengl_and_outlast_a_change_of_level(play, scene):
    player = play(scene('def setup(self): self.picture = self.texture("checker")'))
    picture, filters = player.scene.picture, (moderngl.NEAREST_MIPMAP_LINEAR, moderngl.LINEAR)
    picture.anisotropy, picture.filter = 4, filters
    for _ in range(5):
        player.press("q")
        assert (picture.anisotropy, picture.filter) == (4, filters)
        assert (picture.gl.anisotropy, picture.gl.filter) == (4, filters)
    with pytest.raises(AttributeError):
        picture.size = (1, 1)


def test_shader_first_asked_for_in_draw_has_its_uniforms_at_once(scene, write):
    write("s.frag", "uniform float u_time;\n" + flat("u_time, 0, 0"))
    assert rendered(scene('def draw(self): self.program("s.frag").draw()'), 0.4)[0, 0, 0] == 102


@pytest.mark.parametrize(
    ("mode", "least", "most"), [("points", 36, 36), ("lines", 30, 36), ("line_strip", 46, 53)]
)
def test_mesh_is_drawn_by_its_topology(scene, mode, least, most):
    body = f"""
        background = (0, 0, 0)
        def setup(self):
            self.camera.position = (0, 0, 3.5)
            corners = [(-0.5, -0.5, 0), (0.5, -0.5, 0), (0.5, 0.5, 0), (-0.5, 0.5, 0)]
            self.add(Mesh(corners, mode={mode!r}), color=(1, 0, 0))
    """
    assert least <= (rendered(scene(body)) == (255, 0, 0)).all(axis=2).sum() <= most
