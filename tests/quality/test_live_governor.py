"""The governor in live runs with real drawing, on a clock that goes by each test's own costs."""

import random
from contextlib import nullcontext
from dataclasses import replace
from itertools import count, pairwise
from pathlib import Path

import moderngl
import numpy as np
import pytest
from PIL import Image
from pytest import approx

from benchmarks.draws import around_draws
from benchmarks.pretend_screen import PretendScreen
from sandbox.graphics import renderer
from sandbox.quality.levels import LEVELS
from tests.live.slow_gpu import RINGS, Sitting
from tests.support import cli, pixels, read_capture_rows, rendered, said

SIZE = (256, 144)
PARTICLES = """
    count = Param(by_quality=(5, 10, 20, 40, 80))
    bloom = 0
    def setup(self): self.add(cube(), texture="checker")
    def update(self, dt): self.simulated = self.count
"""
VEIL = """
in vec2 v_uv; uniform sampler2D u_frame; out vec4 color;
void main() { color = texture(u_frame, v_uv) + %s; }
"""


def lowered(player):
    return {each.name or each.kind: each.value for each in player.quality.lowered}


def decisions(records):
    return [text for text in said(records) if text.startswith("governor")]


def changes(records):
    return sum(a.quality is not b.quality for a, b in pairwise(records))


def rate(records):
    return len(records) / sum(record.frame_time for record in records)


@pytest.mark.parametrize("pacing", ["limit", "skip", "timer"])
@pytest.mark.slow
def test_it_drops_explains_and_recovers(play, write, pacing):
    player = play(write("rings.glsl", RINGS), size=SIZE, quality="auto", fps=60, pacing=pacing)
    load = 0.1
    player.charge_passes(scene=lambda: load)
    assert decisions(player.seconds(2)) == ["governor: 9.8 FPS: resolution 50%"]
    assert player.records[-1].scale == 0.5 and rate(player.seconds(2)) > 30
    load = 0.02
    player.seconds(1)
    assert player.quality is LEVELS[-1]


@pytest.mark.parametrize("cost", [0.125, 0.4, 1.2, 1.9])
@pytest.mark.slow
def test_heavy_shader_holds_the_floor_within_a_second(play, write, cost):
    sitting = Sitting(play, write("rings.glsl", RINGS), cost, quality="auto")
    later = [record for record in sitting.run(4) if record.start + record.frame_time > 1]
    assert rate(later) >= 30 and changes(later) <= 1
    assert cost * later[-1].scale ** 2 > 0.6 / 30


def test_frame_that_would_take_long_is_not_waited_for(play, write):
    sitting = Sitting(play, write("rings.glsl", RINGS), 9.0, quality="auto")
    first = sitting.run(2)[0]
    assert first.scale == 0.125 and first.frame_time < 0.7


@pytest.mark.own_driver
@pytest.mark.slow
def test_cpu_time_is_paid_for_with_its_own_knob(play, scene):
    player = play(scene(PARTICLES), size=SIZE, quality="auto")
    player.charge_passes(scene=0.002)
    player.frame_cost = lambda: player.scene.simulated / 1000
    player.seconds(3)
    assert lowered(player) == {"count": 2} and player.scene.simulated == 20
    assert not changes(player.seconds(20))


def test_parameter_that_saves_nothing_is_given_back(play, scene):
    player = play(scene(PARTICLES + "    antialias = False"), size=SIZE, quality="auto")
    player.charge_passes(scene=0.1)
    player.seconds(4)
    assert list(lowered(player)) == ["resolution"] and player.scene.simulated == 80


@pytest.mark.parametrize(("faint", "plain"), [("first", "second"), ("second", "first")])
@pytest.mark.slow
def test_of_two_equal_costs_the_effect_that_shows_least_goes(play, scene, write, faint, plain):
    write(f"{faint}.frag", VEIL % "0.004")
    write(f"{plain}.frag", VEIL % "0.3")
    body = """
        bloom, antialias, scalable = 0, False, False
        def setup(self): self.post("first.frag"), self.post("second.frag")
    """
    player = play(scene(body), size=SIZE, quality="auto")
    player.charge_passes(first=0.02, second=0.02)
    assert decisions(player.seconds(2)) == [f"governor: 24 FPS: {faint} off"]
    rows = {row.label: row.value + row.detail for row in player.run.quality.rows()}
    assert rows[faint] == "off, saves 20.0 ms"


@pytest.mark.parametrize(("picture", "goes"), [("0.2", "resolution"), ("fract(x * 0.5)", "veil")])
@pytest.mark.slow
def test_resolution_goes_first_only_where_it_shows_least(play, scene, write, picture, goes):
    write("veil.frag", VEIL % "0.02")
    main = f"float x = floor(gl_FragCoord.x); color = vec4(vec3({picture}), 1);"
    write("picture.frag", f"out vec4 color; void main() {{ {main} }}")
    body = """
        bloom, antialias = 0, False
        def setup(self): self.post("veil.frag")
        def draw(self): self.program("picture.frag").draw()
    """
    player = play(scene(body), size=SIZE, quality="auto")
    player.charge_passes(scene=0.02, veil=0.02)
    player.seconds(2)
    assert list(lowered(player)) == [goes]


def test_measuring_calls_no_hook(play, scene):
    body = """
        calls = 0
        def setup(self): self.add(cube(), texture="checker")
        def draw(self): self.calls += 1
    """
    player = play(scene(body), size=SIZE, quality="auto")
    player.charge_passes(scene=0.08, bloom=0.01)
    records = player.seconds(3)
    assert changes(records) and player.scene.calls == len(records)
    assert player.session.renderer.sample_pass is None


def test_scene_that_reads_the_level_gets_it_as_a_knob(play, scene):
    body = """
        bloom, antialias = 0, False
        def update(self, dt): self.seen = self.quality.level
    """
    player = play(scene(body), size=SIZE, quality="auto")
    player.frame_cost = lambda: 0.012 * (1 + player.scene.seen)
    player.seconds(3)
    assert lowered(player) == {"level": 1} and player.stage.size == SIZE


@pytest.mark.own_driver
@pytest.mark.slow
def test_cpu_bound_scene_keeps_its_quality_and_says_why_once(play):
    player = play("spinning_cube", quality="auto")
    rng = random.Random(0)
    player.frame_cost = lambda: 0.04 * rng.lognormvariate(0, 0.25)
    (decision,) = decisions(player.seconds(20))
    assert decision.endswith("FPS: CPU-bound, so lower quality does not help")
    assert not changes(player.records)


@pytest.mark.slow
def test_cpu_bound_scene_that_turns_gpu_bound_is_helped_within_two_seconds(play):
    player = play("spinning_cube", size=SIZE, quality="auto")
    player.frame_cost = lambda: 0.06
    player.seconds(3)
    player.charge_passes(scene=0.07)
    player.seconds(2)
    assert rate(player.seconds(1)) > 30


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
@pytest.mark.own_driver
def test_it_holds_still_under_a_steady_and_noisy_load(play, write, seed):
    player = play(write("rings.glsl", RINGS), size=SIZE, quality="auto")
    rng = random.Random(seed)
    player.charge_passes(scene=lambda: 0.2 * rng.lognormvariate(0, 0.2))
    player.seconds(5)
    minute = player.seconds(60)
    assert changes(minute) <= 3 and rate(minute) > 30


@pytest.mark.slow
def test_nothing_is_given_up_at_52_fps_under_vsync(play):
    player = play("spinning_cube", quality="auto", screen=PretendScreen(60))
    frames = count()
    player.gpu_cost = lambda: 0.03 if next(frames) % 9 == 0 else 0.004
    records = player.seconds(6)
    assert 45 < rate(records[60:]) < 55 and not decisions(records)


@pytest.mark.own_driver
@pytest.mark.slow
def test_light_frames_that_wait_do_not_hide_heavy_ones(play):
    player = play("spinning_cube", size=SIZE, quality="auto", fps=60)
    frames = count()
    player.charge_passes(scene=lambda: 0.16 * (next(frames) % 6 == 0))
    player.seconds(6)
    assert rate(player.seconds(4)) > 30


def test_chosen_cap_below_the_floor_is_left_alone(play):
    player = play("spinning_cube", size=SIZE, quality="auto", fps=20)
    player.charge_passes(scene=0.043)
    assert not decisions(player.seconds(3))


@pytest.mark.slow
def test_missed_refresh_counts_as_a_slow_frame(play):
    player = play("spinning_cube", size=SIZE, quality="auto", screen=PretendScreen(50))
    player.charge_passes(scene=lambda: 0.021 if player.quality.samples else 0.012)
    player.seconds(2)
    assert lowered(player) and rate(player.seconds(1)) == approx(50, abs=1)


def test_governor_goes_on_from_a_pinned_level(play, write):
    player = play(write("rings.glsl", RINGS), size=SIZE, quality="minimum")
    player.charge_passes(scene=0.1)
    player.press("g")
    assert {record.scale for record in player.seconds(2)} == {0.5}
    assert player.press("q")[-1].quality is LEVELS[0]


@pytest.mark.slow
def test_only_the_present_size_is_kept_in_memory(play, write):
    player = play(write("rings.glsl", RINGS), size=SIZE, quality="auto")
    player.charge_passes(scene=lambda: 0.04 * 1.5 ** (player.clock.now - start))
    start = player.clock.now
    assert changes(player.seconds(8)) > 4
    widths = {
        wanted.size[0]
        for wanted, _ in player.session.renderer.targets._kept
        if wanted.dtype != "f4"
    }
    assert {width for width in widths if width > 20} == {player.stage.size[0]}


@pytest.mark.parametrize("quality", ["minimum", "low"])
def test_a_channel_is_never_made_nearest(write, quality):
    Image.fromarray(np.array([[0, 255]], "u1")).save(Path("two.png"))
    main = "void mainImage(out vec4 o, vec2 p) { o = texture(iChannel0, p / iResolution.xy); }"
    path = write("soft.glsl", f'#iChannel0 "file://two.png"\n{main}')
    assert len(np.unique(rendered(path, quality=quality)[..., 0])) > 12


def test_a_texture_is_nearest_only_as_the_built_in_looks_picture(play, scene, write):
    write("own.frag", VEIL.replace("u_frame", "u_texture") % "0.0")
    body = """
        def setup(self):
            self.shared = self.texture("checker")
            self.add(cube(), texture=self.shared)
            self.add(cube(), (1, 0, 0), texture=self.shared, shader="own.frag")
    """
    player = play(scene(body), quality="low")
    filters = {}

    def note(drawn):
        shader = player.stage.assets.shader_of(drawn)
        filters[shader and shader.path.name] = player.scene.shared.filter[1]
        return nullcontext()

    player.frames(3)
    with around_draws(
        player.display.ctx,
        lambda drawn: note(drawn) if player.session.renderer.nodes.surfaces.item else nullcontext(),
    ):
        player.frames()
    assert filters == {None: moderngl.NEAREST, "own.frag": moderngl.LINEAR}


REPLAYED = """
    count = Param(by_quality=(5, 10, 20, 40, 80))
    bloom, antialias, total = 0, False, 0
    def setup(self): self.box = self.add(cube())
    def update(self, dt):
        self.total += self.count
        self.box.rotation = 0, self.total, 0
"""


@pytest.mark.slow
def test_recording_holds_the_knobs_and_render_takes_back_the_harmless(play, scene):
    path = scene(REPLAYED)
    player = play(path, size=SIZE, quality="auto", record=Path("run.jsonl"), hud="off")
    player.charge_passes(scene=0.08)
    player.frame_cost = lambda: player.scene.count / 1000
    qualities = [record.quality for record in player.seconds(3)]
    assert lowered(player).keys() == {"count", "resolution"}
    turned = player.scene.total
    player.stop()

    replayed = play(path, replay=Path("run.jsonl"), uses_recorded_quality=True, size=SIZE)
    assert [record.quality for record in replayed.frames(len(qualities))] == qualities
    replayed.stop()

    cli("render", path, "--replay", Path("run.jsonl"), "-o", Path("end.png"))
    still = scene(
        f"bloom, antialias = 0, False\ndef setup(self): self.add(cube(), rotation=(0, {turned}, 0))"
    )
    assert pixels(Path("end.png")) == approx(rendered(still, size=SIZE, quality="ultra"), abs=1)


def test_capture_has_the_scale():
    cli(
        "spinning_cube",
        "--headless",
        "--frames",
        2,
        "--quality",
        "low",
        "--size",
        "200x100",
        "--capture",
        "a.csv",
    )
    assert read_capture_rows(Path("a.csv"))["scale"].tolist() == [0.7, 0.7]


def test_level_that_the_gpu_lacks_is_passed_over(play, monkeypatch):
    *lower, ultra = renderer.LEVELS
    monkeypatch.setattr(renderer, "LEVELS", (*lower, replace(ultra, samples=1024)))
    player = play("spinning_cube", quality="ultra")
    assert [player.press("q")[-1].quality.level for _ in range(5)] == [2, 1, 0, 3, 2]


def test_scene_joins_in_with_parameters_and_effects(play, scene, write):
    write("red.frag", "out vec4 color; void main() { color = vec4(1, 0, 0, 1); }")
    body = """
        taps = Param(by_quality=(1, 2, 4, 8, 16))
        count = Param(by_quality=(1, 1, 1, 2, 2))
        def setup(self):
            self.made_with = self.count
            self.post("red.frag")
    """
    player = play(scene(body), quality="high")
    assert (player.centre(), player.scene.taps, player.scene.made_with) == ([255, 0, 0], 8, 2)
    player.press("q")
    assert (player.centre()[0] < 30, player.scene.taps, player.scene.made_with) == (True, 4, 1)
    player.press("=", "q")
    assert player.scene.taps == 6


@pytest.mark.own_driver
@pytest.mark.parametrize("costs", [(20, 22, 24, 80, 90), (5, 10, 20, 45, 60), (8, 9, 25, 26, 70)])
def test_fixed_cost_for_each_level_ends_at_the_best_that_fits(play, scene, costs):
    body = """
        bloom, antialias, scalable = 0, False, False
        def update(self, dt): self.seen = self.quality.level
    """
    player = play(scene(body), quality="auto")
    player.frame_cost = lambda: costs[player.scene.seen] / 1000
    player.seconds(4)
    assert player.scene.seen == max(level for level, cost in enumerate(costs) if cost < 30)
    assert not changes(player.seconds(10))


def test_built_in_knobs_are_measured_out_of_sight_so_one_change_is_enough(play):
    player = play("spinning_cube", size=SIZE, quality="auto")

    def scene_cost():
        """The filtering is nearly all of it, which no first guess expects."""
        return 0.09 if player.stage.quality.filtering == "anisotropic" else 0.01

    player.charge_passes(scene=scene_cost, bloom=0.002, upscale=0.008)
    assert changes(player.seconds(6)) == 1 and lowered(player) == {"filtering": 3}


@pytest.mark.own_driver
@pytest.mark.slow
def test_a_load_that_comes_and_goes_gets_few_changes(play):
    player = play("spinning_cube", size=SIZE, quality="auto")
    player.charge_passes(scene=lambda: 0.042 if player.clock.now % 7 > 3.5 else 0.024)
    player.seconds(20)
    minute = player.seconds(60)
    assert changes(minute) <= 2 and rate(minute) > 30


def test_scene_that_draws_what_a_survey_cannot_is_not_judged_by_one(play, scene, write):
    write("flat.frag", "out vec4 color; void main() { color = vec4(0.5); }")
    body = """
        def setup(self):
            self.add(cube())
            self.own = self.ctx.vertex_array(self.program("flat.frag"), [])
        def draw(self): self.own.render(vertices=3)
    """
    player = play(scene(body), size=SIZE, quality="auto")
    player.charge_passes(scene=0.08)
    records = player.seconds(3)
    assert max(each.frame_time for each in records) < 0.2 and rate(records[-9:]) > 30


SPOT = "void mainImage(out vec4 o, vec2 p) { o = vec4(p.x < 60.0 ? fract(p.x * p.y * 0.37) : 0.); }"
SMOOTH = (
    "void mainImage(out vec4 o, vec2 p) { o = vec4(0.5 + 0.5 * sin(p.x * 0.5) * sin(p.y * 0.5)); }"
)


@pytest.mark.parametrize(
    ("code", "has_tiles"), [(SPOT, True), (SMOOTH, False)], ids=["spot", "all"]
)
def test_tiles_are_chosen_only_where_they_lose_less(play, write, code, has_tiles):
    player = play(write("heavy.glsl", code), size=SIZE, quality="auto")
    player.charge_passes(scene=0.07)
    assert changes(player.seconds(3)) == 1 and rate(player.seconds(1)) > 30
    assert ("tiles" in lowered(player)) is has_tiles


COUNTER = """
#iChannel0 "self"
void mainImage(out vec4 o, vec2 p) {
    float before = iFrame == 0 ? 0.0 : texelFetch(iChannel0, ivec2(p), 0).r;
    o = vec4(before + 1.0 / 255.0, iResolution.x / 1020.0, 0, 1);
}
"""


def test_shader_with_buffers_is_scaled_as_in_a_smaller_window_and_then_left_alone(play, write):
    player = play(write("counter.glsl", COUNTER), size=SIZE, quality="auto")
    load = 0.2
    player.charge_passes(scene=lambda: load)
    records = player.seconds(4)
    assert decisions(records)[0].endswith("which restarts its buffers")
    steps = sum(each.quality is records[-1].quality for each in records)
    assert player.centre()[:2] == approx([steps, player.stage.size[0] / 4], abs=1)
    assert rate(records[-9:]) > 30
    for load in 0.3, 0.14:  # noqa: B007
        assert not changes(player.seconds(2))


@pytest.mark.slow
def test_buffers_are_not_restarted_for_a_small_gain(play, write):
    player = play(write("counter.glsl", COUNTER), size=SIZE, quality="auto")
    load = 0.2
    player.charge_passes(scene=lambda: load)
    player.seconds(4)
    load = 0.15
    assert not changes(player.seconds(40))
    load = 0.08
    assert changes(player.seconds(40))


@pytest.mark.parametrize("seed", range(3))
def test_buffers_are_not_restarted_for_a_rise_while_too_slow(play, write, seed):
    player = play(write("counter.glsl", COUNTER), size=SIZE, quality="auto")
    rng = np.random.default_rng(seed)
    player.charge_passes(scene=lambda: 0.5)
    player.frame_cost = lambda: cpu * rng.uniform(0.9, 1.1)
    cpu = 0.04
    records = player.seconds(20)
    cpu = 0.08
    records += player.seconds(40)
    scales = [record.scale for record in records]
    assert scales == sorted(scales, reverse=True)
    assert "no further step gains enough" in "".join(said(records))


def test_f12_says_when_buffers_keep_its_resolution_down(play, write):
    player = play(write("counter.glsl", COUNTER), size=SIZE, quality="minimum")
    player.frames(3)
    assert "at 50% resolution" in said([*player.press("f12"), *player.frames(5)])[0]


def test_q_scales_a_shader_with_buffers_and_a_pause_keeps_them(play, write):
    player = play(write("counter.glsl", COUNTER), size=SIZE, quality="medium")
    player.frames(20)
    player.press("q")
    assert player.stage.size == (179, 101) and player.centre()[0] <= 3
    assert player.session.best_quality.resolution == 0.7


def test_old_recording_of_a_shader_with_buffers_replays_at_full_resolution(play, write):
    path = write("counter.glsl", COUNTER)
    player = play(path, size=SIZE, quality="low", record=Path("run.jsonl"))
    player.frames(3)
    player.stop()
    text = Path("run.jsonl").read_text().replace('"format_version":3', '"format_version":2')
    Path("run.jsonl").write_text(text)
    player = play(path, replay=Path("run.jsonl"), uses_recorded_quality=True, size=SIZE)
    assert {each.scale for each in player.frames(3)} == {1}


def test_scale_pins_the_resolution_under_the_governor_and_q(play):
    player = play("spinning_cube", size=SIZE, quality="auto", scale=0.5)
    player.charge_passes(scene=0.3)
    assert {each.scale for each in player.seconds(3)} == {0.5}
    player.run.quality.choose("ultra")
    pressed = [player.press("q")[-1] for _ in range(5)]
    assert [(each.quality.preset, each.scale) for each in pressed] == [
        (level, 0.5) for level in (3, 2, 1, 0, 4)
    ]


@pytest.mark.own_driver
@pytest.mark.parametrize("scale", [0, 2, "nan"])
def test_scale_out_of_range_is_refused(scale):
    assert "--scale must be" in cli("spinning_cube", "--scale", scale, status=2).stderr


def test_new_code_is_compiled_from_its_first_pass(play, scene, monkeypatch):
    """Even if it comes while the old code's passes are being compiled."""
    player = play(scene("def setup(self): self.add(cube())"), size=SIZE, quality="auto")
    player.charge_passes(scene=lambda: 0.1)
    compiled = []

    def prepare(_quality, passes):
        compiled.append(passes.start)
        player.clock.sleep(1.0)  # So a frame has time for only one.
        return True

    monkeypatch.setattr(player.timeline, "prepare", prepare)
    player.frames(20)
    assert compiled[:2] == [0, 1]
    player.run.quality.governor.invalidate()
    compiled.clear()
    player.frames(20)
    assert compiled[0] == 0
