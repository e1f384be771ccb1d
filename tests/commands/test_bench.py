import json
import signal
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from sandbox import run_suite
from sandbox.measure.analysis.bench_results import SceneResult, SuiteResults
from sandbox.measure.analysis.gate import Gate
from tests.support import RELEASED, ROOT, SANDBOX, cli, eventually, posix_only, read_capture_rows

SMALL = ("--headless", "--size", "64x48")
QUICK = (*SMALL, "--duration", "0.6")
NAPPING = """
    ms = Param(4.0)
    def update(self, dt):
        time.sleep(self.ms / 1e3)
"""


def results(folder):
    return json.loads(Path(folder, "results.json").read_text())


@pytest.mark.usefixtures("fake_time")
@pytest.mark.slow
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
        step = rows["scene_time_s"].diff().max()
        assert 0.3 <= rows["scene_time_s"].min() <= 0.3 + step + 1e-6
        longest = max(step, rows["frame_ms"].max() / 1e3)  # The last one cannot be made up for.
        assert rows["scene_time_s"].max() == approx(0.9, abs=0.05 * 0.6 + longest)
        assert set(rows["quality"]) == {2} and set(rows["vsync"]) == {0}
    assert Path("out/report.html").read_text("utf-8").count('<img src="data:image/png') == 3


@pytest.mark.usefixtures("fake_time")
@pytest.mark.slow
def test_gate_and_earlier_results(scene):
    path = scene(NAPPING)
    cli("bench", path, "-o", "base", *QUICK, "--set", "ms=10")
    before = results("base")
    assert "--overwrite" in cli("bench", path, "-o", "base", *QUICK, status=2).stderr
    cli("bench", path, "-o", "base", "--overwrite", "--baseline", "base", *QUICK, status=2)
    assert results("base") == before
    gated = ("--baseline", "base", "--fail-over", "10", *QUICK)
    smaller = cli("bench", path, "-o", "smaller", *gated, "--size", "9x9", status=1)
    assert "NOT COMPARABLE" in smaller.stdout and "size 9x9" in smaller.stderr
    assert "params differs" in cli("bench", path, "-o", "better", *gated).stderr
    assert (
        "more than 10% slower"
        in cli("bench", path, "-o", "worse", *gated, "--set", "ms=40", status=1).stderr
    )


def result_of(fps, *repeats, score=None):
    return SceneResult("a", "done", score, score is not None, {"average_fps": fps}, None, repeats)


def gate_on(*old):
    return Gate(SuiteResults("r", {}, ["a"], list(old)), 0.1)


@pytest.mark.parametrize(
    ("runs", "status", "again"),
    [
        ([99], "ok", False),
        ([93], "ok", True),
        ([49], "REGRESSED", True),
        ([49, 51], "REGRESSED", False),
        ([85, 100, 99], "ok", False),
        ([40, 95], "UNCLEAR", True),
        ([40, 95, 96], "UNCLEAR", False),
    ],
)
def test_gate_goes_by_all_repeats_and_passes_nothing_over_the_limit(runs, status, again):
    gate, result = gate_on(result_of(100)), result_of(*runs)
    change = gate.judge(result)
    assert (change.status, gate.wants_repeat(result)) == (status, again)
    assert bool(change.failure) == (change.ratio.value > 1.1)


@pytest.mark.parametrize(("score", "fails"), [(80, True), (0, True), (95, False), (200, False)])
def test_own_score_is_gated_on_that_score(score, fails):
    change = gate_on(result_of(100, score=100)).judge(result_of(20, score=score))
    assert bool(change.failure) is fails


def test_scene_that_cannot_be_held_against_the_baseline_fails_the_gate():
    plain, scored = result_of(100), result_of(100, score=5)
    assert "gained score()" in gate_on(plain).judge(scored).failure
    assert "lost score()" in gate_on(scored).judge(plain).failure
    others = SuiteResults("r", {}, [], [])
    assert gate_on(plain).rows(others) == []
    assert "no longer" in gate_on(plain).rows(others, whole_suite=True)[0].failure


UNEVEN = (
    ROOT / "benchmarks" / "scenes" / "uneven.py",
    *("--set", "work_ms=15", "--set", "freeze_every=15"),  # A busy machine distorts short frames.
)


@pytest.mark.usefixtures("fake_time")
@pytest.mark.slow
def test_slow_stretch_and_freezes_fail_the_gate():
    options = *UNEVEN, *SMALL, "--duration", 2, "--overwrite"
    cli("bench", *options, "-o", "base")
    gated = "-o", "new", "--baseline", "base", "--fail-over", 10
    for fault in "slow_ms=150", "freeze_ms=180":
        assert "REGRESSED" in cli("bench", *options, *gated, "--set", fault, status=1).stdout


@pytest.mark.parametrize(("ms", "status"), [(4, 0), (40, 1)])
@pytest.mark.usefixtures("fake_time")
@pytest.mark.slow
def test_baseline_of_format_1_still_gates_and_a_closed_pipe_changes_nothing(scene, ms, status):
    gated = "--baseline", RELEASED / "1", "--fail-over", "10", "--set", f"ms={ms}"
    command = [*SANDBOX, "bench", scene(NAPPING), "-o", "out", *QUICK, *gated]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
        assert process.wait(60) == status
    assert Path("out/report.html").is_file()


@pytest.mark.parametrize(
    ("stolen", "runs", "kept"), [([0], 1, 1), ([9, 0.05], 2, 2), ([9, 7, 8, 9], 4, 2)]
)
@pytest.mark.real_clock
def test_a_run_that_the_host_slowed_is_done_again(scene, monkeypatch, caplog, stolen, runs, kept):
    body = """
        def setup(self): open("log", "a").write("+")
        def score(self): return len(open("log").read())
        def update(self, dt):
            with self.timed(f"run {self.score()}"): pass
    """
    readings = iter([reading for seconds in stolen for reading in (0, seconds)])
    monkeypatch.setattr("sandbox.tools.bench.suite._stolen_time", lambda: next(readings))
    (result,) = run_suite([scene(body)], "out", headless=True, size=(8, 8), duration=0.1)
    assert (len(Path("log").read_text()), result.score) == (runs, kept)
    assert f"run {kept}" in Path("out/demo.csv").read_text()
    assert ("slowed all 4 tries" in caplog.text) == (runs == 4)


@pytest.mark.slow
def test_from_python_results_arrive_one_by_one(scene, monkeypatch):
    monkeypatch.setattr("sandbox.tools.bench.suite._stolen_time", lambda: 0.0)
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
    player.stage.mode = "bench"
    player.frame_cost = lambda: 0.004 + player.scene.count * 1e-5
    player.seconds(2)
    assert 0.97 * 2933 < player.scene.score() <= 2933


@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP"])
@pytest.mark.slow
@posix_only
def test_interrupt_tears_down_and_keeps_what_is_finished(scene, name):
    number = signal.Signals[name]
    body = """
        def update(self, dt):
            open("started", "w")
            time.sleep(60)
        def teardown(self): open("torn down", "w")
    """
    command = [*SANDBOX, "bench", scene(NAPPING), scene(body, "endless.py"), "-o", "out", *QUICK]
    with subprocess.Popen(command) as process:
        eventually(Path("started").exists, lambda: "the second scene")
        process.send_signal(number)
        assert process.wait(20) == 128 + number
    assert Path("torn down").exists()
    assert results("out")["unfinished"] == ["endless"]
    assert {p.name for p in Path("out").iterdir()} == {
        "results.json",
        "report.html",
        "demo.csv",
        "demo.png",
    }


@pytest.mark.real_clock
def test_forced_vsync_does_not_cap_a_windowed_bench(window, driver):
    options = "-o", "out", "--size", "64x48", "--duration", 0.3
    app = window("bench", "rocket", "spinning_cube", *options, env=driver(forced=True, hz=20))
    assert app.finish(key=None).count("forces vsync on") == 1
    assert min(scene["average_fps"] for scene in results("out")["scenes"]) > 2 * 20


@pytest.mark.parametrize("name", ["demo.png", "demo.csv", "results.json", "report.html"])
@pytest.mark.usefixtures("fake_time")
@pytest.mark.slow
def test_bench_replaces_only_its_own_files_and_empty_ones(scene, write, name):
    path = scene("pass")
    for text in '{"format_version": 1, "mine": true}', "<!doctype html><title>Benchmark: mine":
        write(name, text)
        assert name in cli("bench", path, "-o", ".", "--overwrite", *QUICK, status=2).stderr
        assert Path(name).read_text() == text
    write(name, "")
    cli("bench", path, "-o", ".", *QUICK)


@pytest.mark.usefixtures("fake_time")
@pytest.mark.slow
def test_texture_beside_a_capture_of_its_name_is_not_a_bench_result(scene):
    cli(scene("pass"), *SMALL, "--frames", 1, "--capture", "demo.csv", "--screenshot", "demo.png")
    cli("bench", "demo.py", "-o", ".", "--overwrite", *QUICK, status=2)


@pytest.mark.usefixtures("fake_time")
@pytest.mark.slow
def test_earlier_results_stay_until_there_are_new_ones(scene):
    def files():
        return {path.name: path.read_bytes() for path in Path("out").iterdir()}

    command = "bench", scene(NAPPING, "a.py"), scene(NAPPING, "b.py"), "-o", "out", *QUICK
    cli(*command)
    before = files()
    (
        scene("def score(self): 1 / 0", "a.py"),
        scene("def draw(self): __import__('os').abort()", "b.py"),
    )
    assert "b crashed" in cli(*command, "--overwrite", status=1).stderr
    assert files() == before
    scene(NAPPING.replace("4.0", "5.0"), "a.py")
    cli(*command, "--overwrite", status=1)
    assert files()["b.csv"] == before["b.csv"] and files()["a.csv"] != before["a.csv"]
    scene(NAPPING.replace("4.0", "20.0"), "b.py")
    gated = "--baseline", "out", "--fail-over", 50
    assert "b is more than" in cli("bench", "b.py", "-o", "new", *QUICK, *gated, status=1).stderr


@pytest.mark.usefixtures("fake_time")
@pytest.mark.slow
def test_scene_that_cannot_load_or_exits_does_not_stop_the_suite(scene, write):
    scenes = write("cut.glb", "glTF"), scene("def draw(self): exit()", "quits.py"), scene("pass")
    cli("bench", *scenes, "-o", "out", *QUICK, status=1)
    assert [failure["name"] for failure in results("out")["failed"]] == ["cut", "quits"]
    cli("render", "quits.py", "-o", "a.png", status=1)
    cli("quits.py", "--headless")
