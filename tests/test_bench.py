import json
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from sandbox import run_suite
from sandbox.analysis import gate
from sandbox.analysis.bench_results import SceneResult, SuiteResults
from sandbox.analysis.verdict import paired_ratio, student_t_95
from tests.support import SANDBOX, cli, eventually, flat, read_capture_rows

QUICK = ("--headless", "--size", "64x48", "--duration", "0.6")
NAPPING = """
    ms = Param(4.0)
    def update(self, dt):
        time.sleep(self.ms / 1e3)
"""


def results(folder):
    return json.loads(Path(folder, "results.json").read_text())


def test_suite_scores_reports_failures_and_goes_on(scene):
    scenes = (
        scene(NAPPING, "fast.py"),
        scene("def draw(self): 1 / 0", "bad.py"),
        scene(NAPPING.replace("4.0", "25.0"), "slow.py"),
        scene("def score(self): return 7.5", "own.py"),
    )
    assert (
        "bad.py:4: ZeroDivisionError" in cli("bench", *scenes, "-o", "out", *QUICK, status=1).stderr
    )
    suite = results("out")
    fast, slow, own = suite["scenes"]
    assert (fast["score"], own["score"], suite["failed"][0]["name"]) == (fast["frames"], 7.5, "bad")
    assert suite["total_frames"] == fast["frames"] + slow["frames"]
    assert suite["geometric_mean_fps"] == approx((fast["average_fps"] * slow["average_fps"]) ** 0.5)
    assert json.loads(cli("report", "out/slow.csv", "--json").stdout)[0]["p99_ms"] == slow["p99_ms"]
    for name in "fast", "slow":
        rows = read_capture_rows(f"out/{name}.csv")
        assert (rows["scene_time_s"].min(), rows["scene_time_s"].max()) == approx(
            (0.3, 0.9), abs=0.15
        )
        assert set(rows["quality"]) == {2} and set(rows["vsync"]) == {0}
    assert Path("out/report.html").read_text("utf-8").count('<img src="data:image/png') == 3


def test_gate_and_earlier_results(scene):
    path = scene(NAPPING)
    cli("bench", path, "-o", "base", *QUICK, "--set", "ms=10")
    before = results("base")
    assert "--overwrite" in cli("bench", path, "-o", "base", *QUICK, status=2).stderr
    cli("bench", path, "-o", "base", "--overwrite", "--baseline", "base", *QUICK, status=2)
    assert results("base") == before
    gated = ("--baseline", "base", "--fail-over", "10", *QUICK)
    assert "params differs" in cli("bench", path, "-o", "better", *gated).stderr
    assert (
        "more than 10% slower"
        in cli("bench", path, "-o", "worse", *gated, "--set", "ms=40", status=1).stderr
    )


def suite_of(block_ms, score=None):
    figures = {"average_fps": 1e3 / np.mean(block_ms)}
    return SuiteResults(
        "r", {}, ["a"], [SceneResult("a", "done", score, score is not None, figures, block_ms)]
    )


@pytest.mark.parametrize(
    ("now", "regressed"),
    [([11.5] * 10, True), ([10.9] * 10, False), ([8, 15] * 5, False), ([5] * 10, False)],
)
def test_gate_needs_the_slowdown_to_be_beyond_noise(now, regressed):
    assert gate.changes(suite_of([10] * 10), suite_of(now), 10)[0].regressed is regressed


@pytest.mark.parametrize(("score", "regressed"), [(80, True), (0, True), (95, False), (200, False)])
def test_own_score_is_gated_on_that_score(score, regressed):
    (change,) = gate.changes(suite_of([10] * 10, 100), suite_of([50] * 10, score), 10)
    assert change.regressed is regressed


def test_from_python_results_arrive_one_by_one(scene):
    log = """
        def setup(self): open("log", "a").write("+")
        def teardown(self): open("log", "a").write("-")
    """
    suite = run_suite(
        [scene(log), scene(log, "b/demo.py")], headless=True, size=(32, 32), duration=0.2
    )
    assert [(result.name, Path("log").read_text()) for result in suite] == [
        ("demo", "+-"),
        ("demo-2", "+-+-"),
    ]


def test_sprites_scores_a_count_that_holds_30_fps(play):
    player = play("sprites", params={"count": "10"}, size=(8, 8))
    player.host.stage.mode = "bench"
    player.frame_cost = lambda: 0.004 + player.scene.count * 1e-5
    player.seconds(2)
    assert 0.97 * 2933 < player.scene.score() <= 2933


def test_ctrl_c_keeps_what_is_finished(scene):
    endless = scene(
        'def update(self, dt):\n    open("started", "w")\n    time.sleep(60)', "endless.py"
    )
    with subprocess.Popen(
        [*SANDBOX, "bench", scene(NAPPING), endless, "-o", "out", *QUICK]
    ) as process:
        eventually(Path("started").exists, lambda: "the second scene")
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    assert results("out")["unfinished"] == ["endless"]
    assert {p.name for p in Path("out").iterdir()} == {
        "results.json",
        "report.html",
        "demo.csv",
        "demo.png",
    }


def test_verdicts_on_a_drifting_noisy_machine():
    rng = np.random.default_rng(0)

    def ratio(true):
        drift = np.exp(rng.normal(0, 0.03, 100).cumsum())
        a, b = (
            drift * rng.lognormal(0, 0.05, (2, 100)) * np.where(rng.random((2, 100)) < 0.03, 2, 1)
        )
        return paired_ratio(a, b * true)

    same = [ratio(1) for _ in range(400)]
    assert np.mean([r.low < 1 < r.high for r in same]) == approx(0.95, abs=0.03)
    assert np.mean([r.verdict == "no difference" for r in same]) > 0.95
    assert {ratio(1.1).verdict for _ in range(50)} == {"slower"}
    assert paired_ratio([1.0] * 9, [1.015] * 9).verdict == "no difference"
    assert [student_t_95(n) for n in (2, 7, 100)] == approx([4.303, 2.365, 1.984], rel=0.01)


def test_compare_gives_a_verdict_on_the_same_scene_times(scene):
    body = (
        NAPPING
        + '        print("noise")\n'
        + '        open(f"times{self.ms}", "a").write(f"{self.time.elapsed} ")'
    )
    done = cli("compare", scene(body), "--a", "ms=12", "--b", "ms=4", "--json", *QUICK)
    result = json.loads(done.stdout)
    assert (
        result["verdict"] == "faster"
        and result["interval"][0] < result["ratio"] < result["interval"][1]
    )
    assert not result["pictures_differ"]
    assert Path("times12.0").read_text() == Path("times4.0").read_text()


def test_compared_scenes_keep_their_own_bindings(scene, write):
    write("s.frag", "uniform sampler2D zero;\n" + flat("texture(zero, vec2(0)).rgb"))
    body = """
        red = Param(0)
        def setup(self): self.ctx.texture((1, 1), 3, bytes([self.red, 0, 0])).use(0)
        def draw(self): self.program("s.frag").draw()
    """
    assert "up to 99 of" in cli("compare", scene(body), "--b", "red=99", *QUICK).stdout


def test_bench_never_replaces_a_file_that_it_did_not_write(scene, write):
    write("demo.png", "a texture")
    cli("bench", scene("pass"), "-o", ".", "--overwrite", *QUICK, status=2)
    assert Path("demo.png").read_text() == "a texture"


def test_scene_that_cannot_load_or_exits_does_not_stop_the_suite(scene, write):
    scenes = write("cut.glb", "glTF"), scene("def draw(self): exit()", "quits.py"), scene("pass")
    cli("bench", *scenes, "-o", "out", *QUICK, status=1)
    assert [failure["name"] for failure in results("out")["failed"]] == ["cut", "quits"]
    cli("render", "quits.py", "-o", "a.png", status=1)
    cli("quits.py", "--headless")


def test_compare_tells_that_pictures_differ(scene, write):
    for side, color in ("a", "1, 0, 0"), ("b", "0, 1, 0"):
        write(f"{side}/palette.py", f"COLOR = {color}")
        scene("from palette import COLOR as background", f"{side}/demo.py")
    assert "100% of pixels" in cli("compare", "a/demo.py", "b/demo.py", *QUICK).stdout
    assert (
        "differ in size"
        in cli("compare", "a/demo.py", "--b", "size=8x8", "--b", "quality=low", *QUICK).stdout
    )
