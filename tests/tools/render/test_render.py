"""Samples, motion blur, alpha, floats, sequences, the saved view and accumulation."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import OpenEXR
import pytest
from PIL import Image

from benchmarks.pretend_window import FakeClock
from sandbox.commands.printing import tables as printing
from sandbox.commands.render import RenderJob, render
from sandbox.display.input.events import Button, Key, Move, Wheel
from sandbox.errors import InputError, SandboxError
from sandbox.runtime.settings import Settings
from tests.support import cli, pixels, rendered


def shot(path, name="a.png", size=(32, 32), quality="medium", fps=None, frames=None, **order):
    settings = Settings(size=size, quality=quality, fps=fps, frames=frames)
    render(path, RenderJob(Path(name), **order), settings, lambda _: None)
    if name.endswith(".exr"):
        (channel,) = OpenEXR.File(name).channels().values()
        return channel.pixels.astype(float)
    return np.asarray(Image.open(name)).astype(int) if name == "a.png" else None


def toy(body, head=""):
    return f"{head}\nvoid mainImage(out vec4 o, vec2 p) {{ {body} }}"


DISC = "o = vec4(length(p - 16.0) < 10.3);"
FLAT_ON = """background, bloom = (0, 0, 0), 0
def setup(self):
    self.camera.position, self.camera.height = (0, 0, 50), 32
"""
BALL = FLAT_ON + "    self.ball = self.add(sphere(10.3, 128), shader='unlit.frag')\n"


@pytest.mark.parametrize("kind", ["shader", "varying", "buffer", "filtered", "nodes", "hook"])
@pytest.mark.slow
def test_samples_give_each_pixel_its_share_of_a_disc(write, scene, kind):
    write("disc.glsl", toy(DISC))
    by_uv = """varying vec2 v_texcoord;
        void main() { gl_FragColor = vec4(length(v_texcoord * 32.0 - 16.0) < 10.3); }"""
    path = {
        "shader": lambda: Path("disc.glsl").absolute(),
        "varying": lambda: write("a.frag", by_uv),
        "buffer": lambda: write(
            "a.glsl", toy("o = texelFetch(iChannel0, ivec2(p), 0);", '#iChannel0 "disc.glsl"')
        ),
        "filtered": lambda: write(
            "a.glsl",
            toy(
                "o = READ(p.x < 0.0 ? p : p / iResolution.xy);",
                '#iChannel0 "disc.glsl"\n#define READ(uv) texture(iChannel0, uv)',
            ),
        ),
        "nodes": lambda: scene(BALL),
        "hook": lambda: scene(BALL + "def draw(self): pass"),
    }[kind]()
    y, x = (np.indices((512, 512)) + 0.5) / 16 - 16
    true = 255 * (np.hypot(x, y) < 10.3).reshape(32, 16, 32, 16).mean(axis=(1, 3))
    assert abs(shot(path)[..., 0] - true).max() > 60
    assert abs(shot(path, samples=64)[..., 0] - true).max() < 18


@pytest.mark.parametrize("blur", [None, 1.0])
@pytest.mark.slow
def test_samples_leave_a_state_as_it_would_be(write, scene, blur):
    write(
        "count.glsl",
        toy(
            "o = texelFetch(iChannel0, ivec2(p), 0) + vec4(1, iTimeDelta, p == vec2(0.5), 0);",
            '#iChannel0 "self"',
        ),
    )
    shader = write(
        "a.glsl",
        toy(
            "o = texelFetch(iChannel0, ivec2(p), 0) / vec4(255, 1, 255, 1) + step(31.5, p.y);",
            '#iChannel0 "count.glsl"',
        ),
    )
    for name, order in ("plain", {}), ("sampled", {"samples": 4, "motion_blur": blur}):
        shot(shader, name + "%d.png", frames=4, **order)
    assert (pixels("plain3.png") == pixels("sampled3.png"))[1:].all()  # The top row has an edge.
    assert pixels("plain3.png")[-1, 0].tolist() == [4, 26, 4]
    counting = scene(
        "draws = 0\ndef draw(self):\n    self.draws += 1\n    self.ctx.clear(self.draws / 255)"
    )
    shot(counting, "own%d.png", frames=4, samples=4)
    assert pixels("own3.png")[0, 0, 0] == 4


@pytest.mark.parametrize("kind", ["shader", "nodes", "hook"])
@pytest.mark.slow
def test_motion_blur_smears_over_the_frames_interval(write, scene, kind):
    body = (
        FLAT_ON
        + "    self.add(cube(), (-24, 0, 0), scale=32, velocity=(160, 0, 0), shader='unlit.frag')\n"
    )
    path = scene(body + ("def draw(self): pass" if kind == "hook" else ""))
    if kind == "shader":
        path = write("a.glsl", toy("o = vec4(p.x < 8.0 + 160.0 * iTime);"))
    for share in 1.0, 0.5:
        row = shot(path, fps=10, samples=64, motion_blur=share)[16, :, 0]
        ramp = 255 * (1 - (np.arange(32) + 0.5 - 8) / (16 * share)).clip(0, 1)
        assert abs(row - ramp).max() < 9


EDGE = FLAT_ON + "    self.box = self.add(cube(), (-56, 0, 0), scale=32, shader='unlit.frag')\n"
MOVERS = {
    "update": "def update(self, dt): self.box.position[0] += 160 * dt",
    "fixed_update": "def fixed_update(self, dt): self.box.position[0] += 160 * dt",
    "velocity": "    self.box.velocity = 160, 0, 0\ndef update(self, dt): pass",
    "camera": """def update(self, dt):
    self.camera.position[0] = self.camera.target[0] = -160 * self.time.elapsed""",
    "instances": """    self.box.remove()
    self.all = self.add_many(cube(), np.array([[-56.0, 0, 0]]), scale=32, shader='unlit.frag')
def update(self, dt): self.all.positions[:, 0] += 160 * dt""",
}


@pytest.mark.parametrize("more", ["", "\ndef draw(self): pass"])
@pytest.mark.parametrize("mover", MOVERS)
@pytest.mark.slow
def test_what_the_hooks_move_is_smeared_over_the_interval_before(scene, mover, more):
    row = shot(scene(EDGE + MOVERS[mover] + more), at=0.3, fps=10, samples=64, motion_blur=0.5)
    ramp = 255 * (1 - (np.arange(32) + 0.5 - 16) / 8).clip(0, 1)
    assert abs(row[16, :, 0] - ramp).max() < 9


def test_motion_blur_leaves_the_calls_and_the_state_as_they_are(scene, capsys):
    path = scene("""updates = steps = x = 0
def setup(self): self.box = self.add(cube(), spin=Spin((0, 1, 0), 777), velocity=(0.1, 0, 0))
def fixed_update(self, dt): self.steps += 1
def update(self, dt):
    self.updates += 1
    self.box.position[1] += (1 - self.box.position[1]) * 0.02
def teardown(self): print(self.updates, self.steps, self.box.matrix.round(12).tolist())""")
    for blur in 0.0, 1.0:
        shot(path, "a%d.png", at=0.27, fps=24, frames=5, samples=4, motion_blur=blur)
    sharp, blurred = capsys.readouterr().out.splitlines()
    assert sharp == blurred


def test_what_draw_moves_by_the_delta_goes_on_under_motion_blur(scene):
    body = (
        "def update(self, dt): pass\ndef draw(self): self.box.position[0] += 160 * self.time.delta"
    )
    shot(scene(EDGE + body), "a%d.png", at=0.2, fps=10, frames=2, samples=4, motion_blur=0.1)
    assert [(pixels(f"a{n}.png")[16, :, 0] > 128).sum() for n in (0, 1)] == [8, 24]


def test_a_wrap_around_is_not_smeared(scene):
    body = """    self.box = self.add(cube(2), (-12, 0, 0), shader='unlit.frag')
def update(self, dt): self.box.position[0] = -12 + (self.time.elapsed * 80 + 1) % 28"""
    path = scene(FLAT_ON.replace("50)", "20)") + body)
    row = shot(path, at=0.4, fps=10, samples=16, motion_blur=1.0)[16, :, 0]
    assert (row > 0).sum() <= 4


@pytest.mark.parametrize("head", ["", "feedback = True", "def update(self, dt): pass"])
def test_motion_blur_is_refused_where_drawing_moves_the_scene_on(scene, head):
    body = "\nn = 0\ndef draw(self):\n    self.n += 1\n    self.ctx.clear(self.n / 50)"
    with pytest.raises(InputError, match="each drawing moves this scene on"):
        shot(scene(head + body), samples=4, motion_blur=1.0)


@pytest.mark.parametrize(
    "place", ["uv", "1.0 - uv", "uv + 3.0 / R", "vec2(3.5) / R", "(floor(p) + 0.5) / R"]
)
def test_samples_do_not_blur_a_buffer_that_is_read_at_its_texels(write, place):
    write("checks.glsl", toy("o = vec4(ivec2(p) % 2, 0, 1);"))
    code = f"vec2 R = iResolution.xy, uv = p / R; o = texture(iChannel0, {place});"
    path = write("a.glsl", toy(code, '#iChannel0 "checks.glsl"'))
    assert (shot(path, samples=16) == shot(path)).all()


@pytest.mark.parametrize("blur", [0.0, 1.0])
def test_samples_that_cannot_reach_a_buffer_are_refused(write, blur):
    write("disc.glsl", toy(DISC + " o.a = texture(iChannel0, p).a;", '#iChannel0 "self"'))
    shown = toy("o = texelFetch(iChannel0, ivec2(p), 0);", '#iChannel0 "disc.glsl"')
    with pytest.raises(InputError, match="would change nothing"):
        shot(write("a.glsl", shown), samples=4, motion_blur=blur)


@pytest.mark.parametrize("more", ["", "hdr = True"])
@pytest.mark.parametrize("quality", ["medium", "ultra"])
@pytest.mark.slow
def test_alpha_is_the_cover_and_edges_keep_their_colour(scene, more, quality):
    body = """    self.background = 1, 0, 0
    self.sky(np.ones((2, 4, 3)))
    self.add(sphere(6.3, 64), (-8, 0, 0), color=(0.2, 0.6, 0.4), shader='unlit.frag')
    self.add(cube(8), (8, 0, 0), color=(0.2, 0.6, 0.4, 0.5), shader='unlit.frag')
"""
    picture = shot(scene(FLAT_ON + body + more), quality=quality, alpha=True, samples=4)
    alpha = picture[..., 3]
    assert (alpha[0, 0], alpha[16, 8]) == (0, 255) and abs(alpha[16, 24] - 128) <= 1
    assert len(np.unique(alpha)) > 4 and abs(picture[alpha > 50][:, :3] - (51, 153, 102)).max() <= 6


def test_a_shader_file_gives_its_own_alpha_and_a_glow_shows(write, scene):
    path = write("a.glsl", toy("o = vec4(1, 0.6, 0.2, 0.4);"))
    assert shot(path, alpha=True)[0, 0].tolist() == [255, 153, 51, 102]
    spark = scene(FLAT_ON + "    self.add(cube(8), color=(0.4, 0.2, 0), blend='add')")
    assert shot(spark, alpha=True)[16, 16] == pytest.approx([255, 128, 0, 102], abs=1)


def test_an_exr_has_linear_light_past_1(write, scene):
    bright = scene(
        "hdr = True\n"
        + FLAT_ON
        + "    self.add(cube(8), (0, 8, 0), color=(12, 6, 0), shader='unlit.frag')"
    )
    picture = shot(bright, "a.exr", alpha=True)
    assert (
        picture[8, 16] == pytest.approx([12, 12 * 0.214, 0, 1], abs=0.05) and not picture[24].any()
    )
    ramp = shot(write("a.glsl", toy("o = vec4(0.5 + p.x / 32000.0, 2, 0, 1);")), "a.exr")
    assert len(np.unique(ramp[0, :, 0])) > 4 and ramp[0, 0, :2] == pytest.approx(
        [0.214, 4.95], 0.01
    )


def test_a_sequence_replaces_nothing_unless_it_finishes(scene):
    body = """
        def update(self, dt):
            assert self.time.elapsed < 0.09
            self.background = ({}, self.time.elapsed, 0)
    """
    shot(scene(body.format(0)), "f%03d.png", frames=3)
    assert [pixels(f"f00{n}.png")[0, 0, 1] for n in range(3)] == pytest.approx([0, 8.5, 17], abs=1)
    with pytest.raises(SandboxError, match="AssertionError"):
        shot(scene(body.format(1)), "f%03d.png", frames=5)
    assert sorted(path.name for path in Path().glob("*.png")) == [
        "f000.png",
        "f001.png",
        "f002.png",
    ]
    assert pixels("f000.png")[0, 0, 0] == 0
    with pytest.raises(InputError, match=r"f001\.png: it is an input"):
        shot(scene("def setup(self): self.texture('f001.png')"), "f%03d.png", frames=3)
    assert pixels("f002.png")[0, 0, 1] == 17


@pytest.mark.own_driver
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("-o", "a.mp4", "--alpha"), "--alpha needs .png or .exr"),
        (("-o", "a%d.gif"), "sequence needs .png or .exr"),
        (("-o", "a%d%d.png"), "2 places for a number"),
        (("-o", "a.png", "--crf", 3), "quality of an MP4"),
        (("-o", "a.png", "--samples", 0), "--samples must be"),
        (("-o", "a.png", "--motion-blur", 2), "--motion-blur must be"),
        (("-o", "a.png", "--samples", 400), "--samples is 36 at most"),
    ],
)
@pytest.mark.slow
def test_what_cannot_be_done_is_refused(options, message):
    assert message in cli("render", "stress", *options, status=2).stderr
    assert not list(Path().iterdir())


@pytest.mark.own_driver
def test_crf_trades_size_for_quality(write):
    path = write("a.glsl", toy("o = fract(sin(p.xyxy * p.yxxy + iTime) * 999.0);"))
    for crf in 5, 40:
        shot(path, f"{crf}.mp4", (64, 64), frames=8, crf=crf)
    assert Path("5.mp4").stat().st_size > 3 * Path("40.mp4").stat().st_size


@pytest.mark.own_driver
def test_the_time_left_leaves_out_the_loading(monkeypatch, capsys):
    clock = FakeClock(tick=0)
    monkeypatch.setattr(printing, "time", SimpleNamespace(perf_counter=clock))
    with printing.progress_bar("playing", with_time_left=True) as progress:
        for label, clock.now, share in [
            ("playing", 30, 0.1),
            ("playing", 40, 0.2),
            ("rendering", 60, 0.25),
            ("rendering", 160, 0.5),
        ]:
            progress(share, label)
    lines = ["playing: 20%, 0:01:20 left", "rendering: 50%, 0:03:20 left"]
    assert capsys.readouterr().err.strip().splitlines() == lines


DRAG = Button(0, "left", True), Move(0, (0.1, 0.1)), Button(0, "left", False), Wheel(0, 2)


@pytest.mark.slow
def test_save_keeps_the_last_drag_of_a_shader_that_reads_it(play, write):
    path = write("turn.glsl", toy("o = vec4(iMouse.xy / iResolution.xy, 0, 1);"))
    player = play(path)
    player.session.present.input.set_last_drag((0.1, 0.1), (0.75, 0.25))
    player.frames(2)
    player.run._editor.save_params()
    assert rendered(path, at=0.5)[0, 0].tolist() == pytest.approx([191, 64, 0], abs=4)


def test_paused_buffers_follow_a_drag_and_a_resize(play, write):
    write("lit.glsl", toy("o = vec4(iMouse.x / iResolution.x, 1, 0, 1);"))
    player = play(
        write("a.glsl", toy("o = texelFetch(iChannel0, ivec2(p), 0);", '#iChannel0 "lit.glsl"'))
    )
    player.frames(3)
    player.press("space")
    player.session.present.input.set_last_drag((0.1, 0.1), (0.5, 0.5))
    player.frames(2)
    assert player.picture()[0, 0].tolist() == pytest.approx([128, 255, 0], abs=4)
    player.session.display.resize((96, 72))
    player.frames(2)
    assert player.picture()[0, -1, 1] == 255


def test_save_keeps_the_view_for_render_and_recordings(play, scene):
    path = scene("def setup(self): self.add(cube(), texture='checker')")
    before = rendered(path)
    player = play(path)
    player.display.input.extend([*DRAG, Key(0, "left", "press")])
    player.frames(3)
    player.press("left")
    framed = player.picture()
    player.run._editor.save_params()
    assert (framed != before).any() and abs(rendered(path) - framed).mean() < 0.1
    cli(
        path,
        "--headless",
        "--frames",
        2,
        "--size",
        "64x48",
        "--quality",
        "medium",
        "--record",
        "a.jsonl",
    )
    Path("demo.params.json").unlink()
    cli("render", path, "--replay", "a.jsonl", "-o", "a.png")
    assert abs(pixels("a.png") - framed).mean() < 0.1


@pytest.mark.parametrize(("fps", "judders"), [(30, False), (60, False), (22, True), (38, True)])
@pytest.mark.own_driver
@pytest.mark.slow
def test_a_replay_that_judders_in_the_video_is_pointed_out(play, scene, fps, judders):
    path = scene("def setup(self): pass")
    player = play(path, fps=fps, quality="medium", record=Path("a.jsonl").absolute())
    player.seconds(1)
    player.stop()
    said = cli("render", path, "--replay", "a.jsonl", "-o", "a.gif").stderr
    assert said.count("judders") == judders


COUNTING = toy(
    """o = texelFetch(iChannel0, ivec2(p), 0) + vec4(1.0 / 255.0, 0, 0, 0);
    o.gb = vec2(iFrame, gain + u_camera.x) / 255.0;""",
    '{}\n#iChannel0 "self"\nuniform float gain = 1.0;\nuniform vec3 u_camera;',
)


@pytest.mark.parametrize("change", ["camera", "parameter", "code", "key"])
@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.slow
def test_an_accumulating_shader_starts_over(play, write, change, declared):
    code = COUNTING.replace("{}", "#pragma accumulate" if declared else "")
    player = play(write("a.glsl", code))
    player.display.input.extend(DRAG)
    player.frames(80)
    place = player.scene.camera.position.copy()
    assert player.centre()[0] > 75
    if change == "camera":
        player.display.input.append(Wheel(0, 1))
    elif change == "parameter":
        player.session.set_params({"gain": 3.0})
    elif change == "code":
        write("a.glsl", code.replace("1.0 / 255.0", "1.0 / 255.0 + 0.0"))
        player.after_save()
    else:
        player.display.input.append(Key(0, "left_shift", "press"))
        player.press("r")
    count, frame, _ = player.centre()
    assert (count < 30) == (declared or change == "key") and frame == count - 1
    assert change == "camera" or player.scene.camera.position == pytest.approx(place)


@pytest.mark.parametrize("hdr", [False, True])
@pytest.mark.slow
def test_text_keeps_its_colour_with_an_alpha_and_is_linear_in_floats(scene, hdr):
    text = 'self.text("H", (0.5, 0.5), size=700, color=0.2)'
    path = scene(f"hdr = {hdr}\ndef update(self, dt): {text}")
    picture = shot(path, size=(64, 64), quality="ultra", alpha=True)
    assert (picture == (51, 51, 51, 255)).all(axis=2).sum() > 200 and picture[0, 0, 3] == 0
    assert shot(path, "a.exr", size=(64, 64)).max() == pytest.approx(0.0331, abs=0.001)
