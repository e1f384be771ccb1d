import json
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from pytest import approx

from sandbox import run_suite
from sandbox.analysis.bench_results import SceneResult, SuiteResults
from sandbox.analysis.gate import Gate
from sandbox.analysis.verdict import paired_ratio, pooled_ratio, student_t_95
from tests.support import RELEASED, ROOT, SANDBOX, cli, eventually, flat, read_capture_rows

SMALL = ("--headless", "--size", "64x48")
QUICK = (*SMALL, "--duration", "0.6")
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
        step = rows["scene_time_s"].diff().max()
        assert 0.3 <= rows["scene_time_s"].min() <= 0.3 + step + 1e-6
        longest = max(step, rows["frame_ms"].max() / 1e3)  # The last one cannot be made up for.
        assert rows["scene_time_s"].max() == approx(0.9, abs=0.05 * 0.6 + longest)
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
    smaller = cli("bench", path, "-o", "smaller", *gated, "--size", "9x9", status=1)
    assert "NOT COMPARABLE" in smaller.stdout and "size 9x9" in smaller.stderr
    assert "params differs" in cli("bench", path, "-o", "better", *gated).stderr
    assert (
        "more than 10% slower"
        in cli("bench", path, "-o", "worse", *gated, "--set", "ms=40", status=1).stderr
    )


def result_of(fps, *repeats, score=None):
    return SceneResult(
        "a", "done", score, score is not None, {"average_fps": fps}, [], None, repeats
    )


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
    change = gate.change_of(result)
    assert (change.status, gate.wants_repeat(result)) == (status, again)
    assert bool(change.failure) == (change.slowdown > 0.1)


@pytest.mark.parametrize(("score", "fails"), [(80, True), (0, True), (95, False), (200, False)])
def test_own_score_is_gated_on_that_score(score, fails):
    change = gate_on(result_of(100, score=100)).change_of(result_of(20, score=score))
    assert bool(change.failure) is fails


def test_scene_that_cannot_be_held_against_the_baseline_fails_the_gate():
    plain, scored = result_of(100), result_of(100, score=5)
    assert "gained score()" in gate_on(plain).change_of(scored).failure
    assert "lost score()" in gate_on(scored).change_of(plain).failure
    others = SuiteResults("r", {}, [], [])
    assert gate_on(plain).changes(others) == []
    assert "no longer" in gate_on(plain).changes(others, whole_suite=True)[0].failure


UNEVEN = (
    ROOT / "benchmarks" / "scenes" / "uneven.py",
    *("--set", "work_ms=15", "--set", "freeze_every=15"),  # A busy machine distorts short frames.
)


def test_slow_stretch_and_freezes_fail_the_gate():
    options = *UNEVEN, *SMALL, "--duration", 2, "--overwrite"
    cli("bench", *options, "-o", "base")
    gated = "-o", "new", "--baseline", "base", "--fail-over", 10
    for fault in "slow_ms=150", "freeze_ms=180":
        assert "REGRESSED" in cli("bench", *options, *gated, "--set", fault, status=1).stdout


@pytest.mark.parametrize(("ms", "status"), [(4, 0), (40, 1)])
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
def test_a_run_that_the_host_slowed_is_done_again(scene, monkeypatch, caplog, stolen, runs, kept):
    body = """
        def setup(self): open("log", "a").write("+")
        def score(self): return len(open("log").read())
        def update(self, dt):
            with self.timed(f"run {self.score()}"): pass
    """
    readings = iter([reading for seconds in stolen for reading in (0, seconds)])
    monkeypatch.setattr("sandbox.benchmarking.suite._stolen_time", lambda: next(readings))
    (result,) = run_suite([scene(body)], "out", headless=True, size=(8, 8), duration=0.1)
    assert (len(Path("log").read_text()), result.score) == (runs, kept)
    assert f"run {kept}" in Path("out/demo.csv").read_text()
    assert ("slowed all 4 tries" in caplog.text) == (runs == 4)


def test_from_python_results_arrive_one_by_one(scene, monkeypatch):
    monkeypatch.setattr("sandbox.benchmarking.suite._stolen_time", lambda: 0.0)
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


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_interrupt_tears_down_and_keeps_what_is_finished(scene, number):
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
    assert np.mean([r.verdict in ("slower", "faster") for r in same]) < 0.07
    rounds = [pooled_ratio([ratio(1) for _ in range(3)]).verdict for _ in range(200)]
    assert rounds.count("slower") + rounds.count("faster") < 4
    assert {pooled_ratio([ratio(1.2) for _ in range(3)]).verdict for _ in range(50)} == {"slower"}
    assert paired_ratio([1.0] * 9, [1.015] * 9).verdict == "no difference"
    assert [student_t_95(n) for n in (2, 7, 100)] == approx([4.303, 2.365, 1.984], rel=0.01)


def test_luck_of_a_process_is_noise_and_no_verdict():
    lucky = [paired_ratio([1.0] * 9, [luck] * 9) for luck in (1.05, 0.97, 1.01)]
    assert lucky[0].needs_repeats and pooled_ratio(lucky).verdict == "unclear"


def test_compare_counts_freezes_and_says_so():
    output = cli("compare", *UNEVEN, "--b", "freeze_ms=180", *SMALL, "--duration", 6).stdout
    assert "B is slower" in output and "in hitches" in output


def test_too_few_samples_are_unclear(scene):
    body = "def update(self, dt): time.sleep(0.04 * np.random.random() ** 6)"
    for _ in range(3):  # One run in twenty may rightly find a difference.
        result = json.loads(cli("compare", scene(body), *SMALL, "--duration", 0.1, "--json").stdout)
        if result["verdict"] not in ("slower", "faster"):
            break
    assert result["verdict"] == "unclear" and result["duration_needed_s"] > 0.1


@pytest.mark.parametrize("work", ["sum(range(100))", "hashlib.sha256(DATA)"], ids=["gil", "no gil"])
def test_busy_thread_slows_only_its_own_side(write, work):
    source = f"""
        import hashlib, os, threading
        from sandbox import Param, Scene
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # A spare core would hide it.
        DATA = bytes(50_000_000)
        def spin():
            while True: {work}
        class Demo(Scene):
            busy = Param(False)
            def setup(self):
                for _ in range(3 * self.busy): threading.Thread(target=spin, daemon=True).start()
            def update(self, dt): sum(range(200_000))
    """
    done = cli(
        "compare", write("demo.py", source), "--b", "busy=on", *SMALL, "--duration", 2, "--json"
    )
    assert json.loads(done.stdout)["verdict"] == "slower" and json.loads(done.stdout)["ratio"] > 1.5


@pytest.mark.parametrize("how", ["pass", "sys.path.append(str(Path(__file__).parent / 'lib'))"])
def test_each_checkout_runs_its_own_helper(write, how):
    source = f"""
        import sys, time
        from pathlib import Path
        from sandbox import Scene
        {how}
        class Demo(Scene):
            def update(self, dt):
                import helper
                time.sleep(helper.COST)
    """
    for side, cost in ("a", 0.003), ("b", 0.1):
        write(f"{side}/demo.py", source)
        write(f"{side}/{'' if how == 'pass' else 'lib/'}helper.py", f"COST = {cost}")
    assert (
        json.loads(cli("compare", "a/demo.py", "b/demo.py", *QUICK, "--json").stdout)["ratio"] > 3
    )
    a, b = run_suite(["a/demo.py", "b/demo.py"], headless=True, size=(8, 8), duration=0.3)
    assert a.score > 3 * b.score


@pytest.mark.parametrize("own_group", [True, False])
def test_killed_comparison_leaves_no_process_behind(scene, own_group):
    """The system may wake a group of its own when its parent has gone. Windows never does."""
    body = f"""
        def setup(self):
            import os
            os.setpgid(0, 0 if {own_group} else os.getpgid(os.getppid()))
            open(f"pid-{{os.getpid()}}", "w")
    """
    with subprocess.Popen([*SANDBOX, "compare", scene(body), *SMALL]) as process:
        eventually(lambda: len(list(Path().glob("pid-*"))) == 2, lambda: "both sides")
        workers = [psutil.Process(int(path.name[4:])) for path in Path().glob("pid-*")]
        eventually(
            lambda: any(worker.status() == psutil.STATUS_STOPPED for worker in workers),
            lambda: "a side to be suspended",
        )
        process.kill()

    def ended(worker):
        with suppress(psutil.NoSuchProcess):
            return worker.status() == psutil.STATUS_ZOMBIE
        return True

    eventually(lambda: all(map(ended, workers)), lambda: "the workers to end", timeout=10)


def test_forced_vsync_does_not_cap_a_windowed_bench(window, driver):
    options = "-o", "out", "--size", "64x48", "--duration", 0.3
    app = window("bench", "rocket", "spinning_cube", *options, env=driver(forced=True, hz=20))
    assert app.finish(key=None).count("forces vsync on") == 1
    assert min(scene["average_fps"] for scene in results("out")["scenes"]) > 2 * 20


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


@pytest.mark.parametrize("name", ["demo.png", "demo.csv", "results.json", "report.html"])
def test_bench_replaces_only_its_own_files_and_empty_ones(scene, write, name):
    path = scene("pass")
    for text in '{"format_version": 1, "mine": true}', "<!doctype html><title>Benchmark: mine":
        write(name, text)
        assert name in cli("bench", path, "-o", ".", "--overwrite", *QUICK, status=2).stderr
        assert Path(name).read_text() == text
    write(name, "")
    cli("bench", path, "-o", ".", *QUICK)


def test_texture_beside_a_capture_of_its_name_is_not_a_bench_result(scene):
    cli(scene("pass"), *SMALL, "--frames", 1, "--capture", "demo.csv", "--screenshot", "demo.png")
    cli("bench", "demo.py", "-o", ".", "--overwrite", *QUICK, status=2)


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
    scene(NAPPING, "a.py")
    cli(*command, "--overwrite", status=1)
    assert files()["b.csv"] == before["b.csv"] and files()["a.csv"] != before["a.csv"]
    scene(NAPPING.replace("4.0", "20.0"), "b.py")
    gated = "--baseline", "out", "--fail-over", 50
    assert "b is more than" in cli("bench", "b.py", "-o", "new", *QUICK, *gated, status=1).stderr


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


def test_compare_measures_the_opening_of_a_fast_scene_and_says_how_far_it_got(scene):
    path = scene(
        "ms = Param(0)\n"
        "def update(self, dt): time.sleep(self.ms / 1e3 * (1 < self.time.elapsed < 2))"
    )
    options = "--b", "ms=30", "--size", "32x32", "--duration", 3, "--json"
    found = json.loads(cli("compare", path, *options).stdout)
    assert found["scene_time_s"][0] <= 0.2 and found["ratio"] > 1.5
    found = json.loads(cli("compare", path, *options, "--at", 2, "--duration", 1.5).stdout)
    assert 2 < found["scene_time_s"][0] <= 2.2 and found["ratio"] < 1.5
