"""Each trial passes on a true driver, and fails on one that lies."""

import json
import re
import subprocess
import time
from contextlib import closing

import moderngl
import numpy as np
import pytest

from sandbox.commands.main import main
from sandbox.display.headless import Headless
from sandbox.glsl.heat import HeatCounting, with_heat
from sandbox.glsl.instrumentation.prices import price_of_iteration
from sandbox.glsl.source import joined
from sandbox.gpu import gl
from sandbox.gpu.driver import Driver, driver_of
from sandbox.gpu.gl import Functions
from sandbox.gpu.state import DrawingState
from sandbox.gpu.trials.prices import OPERATIONS, settled_prices
from sandbox.graphics.compiler import read_stages
from sandbox.sources import Sources
from tests.inspection.test_costs import costs_of
from tests.pretend_machine import SHORT_CLOCK, rewriting_shaders
from tests.support import ROOT

pytestmark = pytest.mark.own_driver

THREE_LOOPS = """
    void mainImage(out vec4 o, vec2 p) {
        for (int i = 0; i < 1200; i++) p.x = sin(p.x * 1.3 + iTime);
        for (int i = 0; i < 600; i++) p.y = sin(p.y * 1.3 + p.x);
        for (int i = 0; i < 200; i++) p.x = sin(p.x * 1.3 + p.y);
        o = p.xyxy;
    }
"""


def rewrite(old, new):
    def lie(monkeypatch):
        monkeypatch.setattr(moderngl.Context, "program", rewriting_shaders({old: new}))

    return lie


def draw_nothing(monkeypatch):
    monkeypatch.setattr(moderngl.VertexArray, "render", lambda *_, **__: None)


def ignore_scissor(monkeypatch):
    scissor = property(moderngl.Framebuffer.scissor.fget, lambda *_: None)
    monkeypatch.setattr(moderngl.Framebuffer, "scissor", scissor)


def false_queries(monkeypatch):
    def read(_query, _what, result):
        result._obj.value = 10**9

    monkeypatch.setattr(gl.Functions, "glGetQueryObjectui64v", staticmethod(read), raising=False)
    start = Driver.__init__
    monkeypatch.setattr(Driver, "__init__", lambda self, _, *ctx: start(self, "A CPU", *ctx))


LIES = {
    "no pixels": (draw_nothing, "picture", "does not give back"),
    "no time": (draw_nothing, "GPU time", "no amount of work"),
    "wrong colours": (rewrite(r"\* v_color;", "* v_color.bgra;"), "picture", "in place of"),
    "false queries": (false_queries, "GPU time", "reads 1000.00 ms"),
    "a refused shader": (rewrite("u_strength", "0 0"), "shaders", ".frag"),
    "no scissor": (ignore_scissor, "slicer", "none is sliced"),
    "miscounted loops": (rewrite(r"count \+= 1", "count += 7"), "loops", "counts"),
    "a stopped clock": (rewrite(r"clock2x32ARB\(\)", "uvec2(7u)"), "shader clock", "0 and 0"),
    "a refused clock": (rewrite("clock2x32ARB", "nothing"), "shader clock", "refuses"),
    "a short clock": (rewrite(*SHORT_CLOCK), "shader clock", "only 20 bits"),
    "a free pow": (rewrite(r"REPEAT\(pow\(v, w\)\)", "REPEAT(v)"), "prices", "miss"),
    "no atomics": (rewrite(r"imageAtomicAdd\(.*", ""), "heat map", "does not show"),
}


def checked(capsys):
    status = main(["info", "--check", "--json", "--headless"])
    checks = json.loads(capsys.readouterr().out)["checks"]
    return status, {check["name"]: check for check in checks}


@pytest.fixture(autouse=True)
def own_streams_and_signals(monkeypatch):
    monkeypatch.setattr("sandbox.commands.main.guard_streams", lambda: None)
    monkeypatch.setattr("sandbox.commands.main.raise_on_signals", lambda: None)
    monkeypatch.setattr("sandbox.commands.main._log_to_terminal", lambda: None)


@pytest.mark.real_clock
def test_every_check_passes_here_within_20_seconds(capsys):
    started = time.perf_counter()
    status, checks = checked(capsys)
    assert [check for check in checks.values() if not check["ok"]] == [] and status == 0
    assert len(checks) == 8 and time.perf_counter() - started < 20


@pytest.mark.slow
@pytest.mark.parametrize(("lie", "name", "words"), LIES.values(), ids=LIES)
def test_a_driver_that_lies_fails_its_check(monkeypatch, capsys, lie, name, words):
    lie(monkeypatch)
    status, checks = checked(capsys)
    assert status == 1 and not checks[name]["ok"] and words in checks[name]["text"]


@pytest.mark.parametrize(
    ("lie", "why"),
    [(rewrite(*SHORT_CLOCK), "only 20 bits"), (rewrite(r"sandbox_counted", "0 0"), "refuses")],
)
@pytest.mark.slow
def test_a_clock_that_is_short_or_refused_leaves_the_counts(monkeypatch, write, lie, why):
    lie(monkeypatch)
    (costs,) = costs_of(write("a.glsl", THREE_LOOPS), use_clock=True)
    assert costs.method == "counts" and why in costs.why_counts
    assert [line.share for line in costs.lines[:3]] == pytest.approx([0.6, 0.3, 0.1], abs=0.01)


def test_a_gpus_shader_clock_is_not_believed(monkeypatch, write):
    monkeypatch.setattr("sandbox.gpu.driver._SOFTWARE", ())
    (costs,) = costs_of(write("a.glsl", THREE_LOOPS), use_clock=True)
    assert costs.method == "counts" and "waits between pixels" in costs.why_counts


def test_a_heat_maps_code_passes_the_compiler_behind_amds_windows_driver(write):
    path = write("a.glsl", THREE_LOOPS)
    lines = read_stages(path, Sources(path.parent))["fragment"]
    code = joined(with_heat(lines, HeatCounting("gpu", 1), set()))
    command = ["glslangValidator", "--stdin", "-S", "frag"]
    done = subprocess.run(command, input=code, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("price_list", ["cpu", "gpu"])
def test_noise_does_not_fail_true_prices(price_list):
    def outcome(seed):
        rng = np.random.default_rng(seed)

        def time_draw(kind, iterations):
            held_up = rng.exponential(0.003) * (rng.random() < 0.5)
            return 0.001 + 1e-6 * iterations * prices[kind] + held_up

        return settled_prices(time_draw, price_list).price_list

    prices = [price_of_iteration(operation, price_list) for operation in OPERATIONS]
    assert np.mean([outcome(seed) == price_list for seed in range(300)]) > 0.99


def test_a_trial_leaves_the_drawing_state_and_runs_only_when_asked_for(play):
    player = play("spinning_cube", quality="ultra")
    player.frames(3)
    ctx = player.display.ctx
    trials = "picture", "slices", "multisampled_slices", "loops", "timers", "clock", "prices"
    assert not vars(driver_of(ctx)).keys() & set(trials)
    state = DrawingState(ctx)
    ctx.enable_only(moderngl.DEPTH_TEST)
    player.display.screen.scissor = 1, 2, 3, 4
    assert driver_of(ctx).slices.ok
    assert (state.tests_depth, state.blends, state.scissor) == (True, False, (1, 2, 3, 4))
    assert state.is_bound(player.display.screen) and ctx.error == "GL_NO_ERROR"


def test_a_driver_that_draws_nothing_gets_no_figures_from_its_gpu(monkeypatch, capsys):
    def figures(*arguments):
        assert main([*arguments, "--size", "32x32", "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    draw_nothing(monkeypatch)
    monkeypatch.setattr("gc.freeze", lambda: None)
    start = Driver.__init__
    monkeypatch.setattr(Driver, "__init__", lambda self, _, *ctx: start(self, "A GPU", *ctx))
    profile = figures("profile", "raymarch", "--duration", "0.1")
    assert profile["gpu_ms"] is profile["passes"][0]["gpu_ms"] is None and not profile["shaders"]
    for command in ["probe", "raymarch", "--nan"], ["tune", "raymarch"]:
        assert figures(*command).keys() <= {"scene", "at_s", "renderer", "problem"}


def test_only_the_driver_goes_by_a_renderers_name():
    asking = re.compile('"(llvmpipe|zink|softpipe)"')
    files = (path for path in (ROOT / "sandbox").rglob("*.py"))
    assert [path.name for path in files if asking.search(path.read_text("utf-8"))] == ["driver.py"]
    with closing(Headless((1, 1))) as display:
        assert display.driver is driver_of(display.ctx)


@pytest.mark.parametrize(("mask", "is_core"), [(1, True), (2, False), (0, False)])
def test_a_context_that_names_no_profile_is_not_core(monkeypatch, mask, is_core):
    monkeypatch.setattr(Functions, "integer", lambda *_: mask)
    assert Functions(lambda name: 0).is_core_profile() is is_core
