import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from sandbox.glsl.source import Place
from sandbox.measure.analysis.flip import flip_errors, perceived, worst_part
from sandbox.measure.timers import FinishTimer
from sandbox.runtime.loading.loader import open_scene
from sandbox.runtime.session import Session
from sandbox.runtime.settings import Settings
from sandbox.scene.viewers.shader_passes import read_passes
from sandbox.sources import Sources
from sandbox.tools.tune import trial
from sandbox.tools.tune.ladder import measure_ladder
from sandbox.tools.tune.options import options_of
from sandbox.tools.tune.search import MAX_ERROR, Search
from sandbox.tools.tune.tuned_copy import write_tuned_copy
from tests.inspection.support import started
from tests.support import cli, pixels, rendered

pytestmark = pytest.mark.own_driver


def test_flip_agrees_with_its_reference():
    """The figures are those of flip-evaluator 1.7 for these pictures."""
    y, x = np.mgrid[:48, :64]
    a = np.dstack([4 * x, 5 * y, 255 * ((x // 8 + y // 8) % 2)]).astype("u1")
    moved = flip_errors(perceived(a), perceived(np.roll(a, 1, axis=1)))
    darker = flip_errors(perceived(a), perceived(a // 4 * 3))
    assert (moved.mean(), darker.mean()) == approx((0.2065, 0.6121), abs=2e-4)
    assert not flip_errors(perceived(a), perceived(a)).any()


def test_the_worst_part_finds_what_a_mean_hides():
    errors = np.zeros((180, 320), "f4")
    errors[93:103, 17:27] = 0.8
    assert errors.mean() < 0.002 and worst_part(errors) == approx(0.8)


def options_in(path):
    passes, _ = read_passes(path, Sources(path.parent), {})
    shares = {Place(path, "", number): 1 / number for number in range(1, 20)}
    return options_of([each.code for each in passes], {}, shares)


def test_numbers_are_followed_to_the_loops_that_they_end(write):
    code = """
        #define STEPS 80
        #define AA 1
        #define PI 3.14159
        #define UNUSED 7
        const float EPS = .001, STRIDE = 2.;
        float fbm(float x, int n) { for (int i = n; i-- > 0;) x = sin(x); return x; }
        void mainImage(out vec4 o, vec2 p) {
            for (int i = 0; i < STEPS; i++) { o.x += .4 * fbm(p.x, 6); if (o.x < EPS) break; }
            for (int i = -4; i <= 4; i++) o.y += PI / 9.;
            for (float t = 0.; t < 1.; t += .01) o.z += t;
            for (float t = 1.; t < p.x; t *= STRIDE) o.w += t;
        #if AA
            o *= .5;
        #endif
        }"""
    halved = [
        (option.name, option.place.number, [*option.values_at(0.5).values()])
        for option in options_in(write("a.glsl", code))
    ]
    assert halved == [
        ("AA", 2, [0]),
        ("loop bound", 8, [3]),
        ("STEPS", 1, [40]),
        ("EPS", 5, [0.008]),
        ("step scale", 8, [0.8]),
        ("loop bound", 9, [2]),
        ("loop bound", 9, [2, 2]),
        ("loop bound", 10, [0.5]),
        ("loop step", 10, [0.02]),
        ("PI", 3, [1.57]),
    ]


SHADER = """
    #define IDLE 64
    #define LATE 40
    #define SPOT 48
    #define PLAIN 32
    void mainImage(out vec4 o, vec2 p) {
        o = vec4(.2);
        for (int i = 0; i < IDLE; i++) o.r += i < 16 ? .02 : 1e-7 * sin(o.r);
        for (int i = 0; i < LATE; i++) o.g += iTime > 10. ? .015 : 1e-7 * sin(o.g);
        for (int i = 0; i < SPOT; i++) o += (length(p - 20.) < 4. && i > 44 ? .3 : 0.) + 1e-7 * o;
        for (int i = 0; i < PLAIN; i++) o.b += .02 + 1e-7 * sin(o.b);
    }
"""


@pytest.mark.slow
def test_advice_is_what_saves_time_and_shows_at_no_moment_and_in_no_part(write, monkeypatch):
    def pretend_time(session):
        chosen = {"IDLE": 64, "LATE": 40, "SPOT": 48, "PLAIN": 32} | session.file.chosen
        # Another program slows the first frames, in which the shader is as it was.
        return (1e-5 * sum(chosen.values()) * (2 if next(frames) in range(2, 6) else 1),) * 2

    frames = itertools.count()
    monkeypatch.setattr(trial, "_timed", pretend_time)
    path = write("a.glsl", SHADER)
    settings = Settings(size=(160, 60), quality="medium", headless=True, duration=1e4)
    with Session(path, settings, "render", open_scene(path).scene_type) as session:
        session.start(FinishTimer)
        advice = Search(session, 0, MAX_ERROR, lambda _: None).advice()
    assert [change.values for change in advice.changes] == [{"IDLE": 16}]
    assert advice.outcome.savings[0] == approx(48 / 184) and advice.outcome.error < 0.001
    assert advice.changes[0].alone.saving == approx(48 / 184)
    refused = {change.option.name: change.alone for change in advice.refused}
    assert refused["SPOT"].error < MAX_ERROR < refused["PLAIN"].error


def copy_with(path, values, output):
    return write_tuned_copy(path, values, Path(output))


def test_a_copy_differs_only_in_its_numbers():
    text = (
        "\ufeff// caf\udce9 8\r\n/* 8\r\n */ const /* 8 */ int A = \\\r\n 8, B =\xa08; // 8\r\n"
        "\t#define C -8.\r\nvoid mainImage(out vec4 o, vec2 p) { o = vec4(A, B, C, 8); }"
    )
    path = Path("a.glsl").absolute()
    path.write_bytes(text.encode("utf-8", "surrogateescape"))
    copy_with(path, {"B": 4, "C": -0.5}, "b.glsl")
    expected = text.replace("\xa08", "\xa04").replace("-8.", "-0.5")
    assert Path("b.glsl").read_bytes() == expected.encode("utf-8", "surrogateescape")


@pytest.mark.parametrize("values", [{"OWN": 2.0}, {"OWN": 2.0, "SHARED": 30.0}])
def test_a_copy_in_another_folder_has_its_includes_buffers_and_images(write, values):
    write("in/lib/shared.glsl", "#define SHARED 10.")
    Image.new("RGB", (2, 2), (0, 0, 77)).save("in/blue.png")
    start = '#include "lib/shared.glsl"\nvoid mainImage(out vec4 o, vec2 p) {'
    write(
        "in/bufA.glsl",
        f'#iChannel0 "blue.png"\n{start} o = texture(iChannel0, p); o.r = SHARED; }}',
    )
    body = "o = texture(iChannel0, vec2(.5)); o.rg = vec2(o.r, OWN * SHARED) / 255.; }"
    path = write("in/a.glsl", f'#iChannel0 "file://bufA.glsl"\n#define OWN 1.\n{start}{body}')
    originals = {file: file.read_bytes() for file in Path("in").rglob("*.*")}
    Path("out").mkdir()
    written = copy_with(path, values, "out/tuned.glsl")
    shared = values.get("SHARED", 10)
    assert rendered("out/tuned.glsl")[0, 0].tolist() == [shared, 2 * shared, 77]
    assert len(written) == (3 if "SHARED" in values else 1)
    assert originals == {file: file.read_bytes() for file in Path("in").rglob("*.*")}


def test_a_copy_changes_the_definitions_that_are_then_in_force(write):
    code = "#define FINE 1\n#if FINE\n#define N 90\n#else\n#define N 60\n#endif\n"
    code += "void mainImage(out vec4 o, vec2 p) { o = vec4(N + 7) / 255.; }"
    path = write("a.glsl", code)
    copy_with(path, {"FINE": 0, "N": 30, f"{path}:7#17": 3}, "b.glsl")
    assert rendered("b.glsl")[0, 0, 0] == 33 and "N 90" in Path("b.glsl").read_text()


def test_a_copy_of_an_export_changes_its_tabs(write):
    image = "void mainImage(out vec4 o, vec2 p) { o = vec4(N / 255.); }"
    tabs = [{"type": "common", "code": "#define N 9."}, {"type": "image", "code": image}]
    copy_with(write("a.json", json.dumps([{"renderpass": tabs}])), {"N": 70.0}, "b.json")
    assert rendered("b.json")[0, 0].tolist() == [70] * 3


def test_a_python_scene_gets_the_governors_ladder(scene, monkeypatch):
    body = """
        antialias, scalable, bloom = False, False, 0
        seen = Param(by_quality=(0.1, 0.1, 0.1, 0.1, 0.9))
        unseen = Param(by_quality=(1, 1, 1, 2, 4))
        idle = Param(by_quality=(1, 2, 3, 4, 5))
        def update(self, dt):
            self.background = (self.seen, 0, 0)
            self.cost = 4 * self.seen + self.unseen + 0 * self.idle
    """
    monkeypatch.setattr(trial, "_timed", lambda run: (run.timeline.instance.scene.cost,) * 2)
    with started(scene(body)) as session:
        ladder = measure_ladder(session, 0.1, lambda _: None)
    assert [level.knob.text(level.step) for level in ladder.levels] == [
        "unseen 2",
        "unseen 1",
        "seen 0.1",
    ]
    assert [level.outcome.saving for level in ladder.levels] == approx(
        [2 / 7.6, 3 / 7.6, 6.2 / 7.6]
    )
    assert ladder.levels[1].outcome.error == 0 and ladder.levels[2].outcome.error > 0.5


@pytest.mark.slow
def test_the_command_prints_a_python_scenes_ladder(scene):
    body = """
        antialias, scalable, bloom = False, False, 0
        work = Param(by_quality=(1, 1, 1, 1, 2_000_000))
        def update(self, dt): sum(range(self.work))
    """
    lines = cli("tune", scene(body), "--size", "32x32", "--at", 0.05).stdout.splitlines()
    assert lines[-1].startswith("work 1 ") and lines[-1].endswith("0.000, looks the same")


HEAVY = """
    #define ROUNDS 1600
    void mainImage(out vec4 o, vec2 p) {
        for (int i = 0; i < ROUNDS; i++) p = cos(p);
        o = p.xyxy;
    }
"""


@pytest.mark.real_clock
def test_the_command_advises_and_compare_confirms_it(write):
    path = write("a.glsl", HEAVY)
    options = "--size", "48x27", "--json"
    assert "it is an input" in cli("tune", path, "-o", path, status=2).stderr
    advice = json.loads(cli("tune", path, *options, "-o", "b.glsl").stdout)
    (change,) = advice["changes"]
    assert (change["name"], change["from"], change["line"]) == ("ROUNDS", 1600, 1)
    assert change["to"] <= 400 and advice["error"] == 0
    assert Path("b.glsl").read_text() == path.read_text().replace("1600", str(change["to"]))
    done = cli("compare", path, "b.glsl", *options, "--duration", 0.3, "-o", "d.png")
    assert advice["saving"] > 0.5 > json.loads(done.stdout)["ratio"]
    assert pixels("d.png").shape[1] == 3 * 48


@pytest.mark.parametrize("seconds", [0.0005, 0.005, 0.05])
@pytest.mark.parametrize("ramp", [0.02, 0.1, 0.25])
def test_a_gpu_is_timed_once_its_clock_has_risen(seconds, ramp):
    rng = np.random.default_rng(0)
    busy = 0.0

    def time_frame():
        """After idling, its clock rises from a third of the full rate."""
        nonlocal busy
        taken = seconds / min(1, (1 + 2 * busy / ramp) / 3) * (1 + rng.exponential(0.01))
        busy += taken
        return taken

    assert trial.settled_time(time_frame, 0.15) == approx(seconds, rel=0.02)


@pytest.mark.slow
def test_noise_on_a_gpu_is_no_saving(write, monkeypatch):
    rng = np.random.default_rng(0)
    monkeypatch.setattr(trial, "settled_time", lambda *_: 0.01 * rng.uniform(1, 1.3))
    path = write("a.glsl", SHADER)
    settings = Settings(size=(160, 60), quality="medium", headless=True, duration=1e4)
    with Session(path, settings, "render", open_scene(path).scene_type) as session:
        session.start(FinishTimer)
        session.display.driver.draws_on_cpu = False
        assert Search(session, 0, MAX_ERROR, lambda _: None).advice().changes == []
