import json
import os
import re
import signal
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from pytest import approx

from sandbox import run_suite
from sandbox.measure.analysis.capture_reader import read_capture
from sandbox.measure.analysis.capture_writer import CaptureWriter
from sandbox.measure.analysis.statistics import figures_of, hitches_in
from sandbox.measure.analysis.verdict import (
    Ratio,
    paired_ratio,
    pooled_ratio,
    ratio_of_runs,
    student_t_95,
)
from sandbox.tools.compare.comparison import NEGLIGIBLE, needs_repeats
from tests.commands.test_bench import NAPPING, QUICK, SMALL, UNEVEN
from tests.support import SANDBOX, cli, eventually, flat, posix_only, record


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
    assert np.mean([r.verdict(NEGLIGIBLE) in ("slower", "faster") for r in same]) < 0.07
    rounds = [pooled_ratio([ratio(1) for _ in range(3)]).verdict(NEGLIGIBLE) for _ in range(200)]
    assert rounds.count("slower") + rounds.count("faster") < 4
    assert {
        pooled_ratio([ratio(1.2) for _ in range(3)]).verdict(NEGLIGIBLE) for _ in range(50)
    } == {"slower"}
    assert paired_ratio([1.0] * 9, [1.015] * 9).verdict(NEGLIGIBLE) == "no difference"
    assert [student_t_95(n) for n in (2, 7, 100)] == approx([4.303, 2.365, 1.984], rel=0.01)


def test_luck_of_a_process_is_noise_and_no_verdict():
    lucky = [paired_ratio([1.0] * 9, [luck] * 9) for luck in (1.05, 0.97, 1.01)]
    assert needs_repeats(lucky[0]) and pooled_ratio(lucky).verdict(NEGLIGIBLE) == "unclear"


@pytest.mark.usefixtures("fake_time")
@pytest.mark.slow
def test_compare_counts_freezes_and_says_so():
    output = cli("compare", *UNEVEN, "--b", "freeze_ms=180", *SMALL, "--duration", 6).stdout
    assert "B is slower" in output and "in hitches" in output


@pytest.mark.usefixtures("fake_time")
@pytest.mark.slow
def test_too_few_samples_are_unclear(scene):
    body = "def update(self, dt): time.sleep(0.04 * np.random.random() ** 6)"
    for _ in range(3):  # One run in twenty may rightly find a difference.
        result = json.loads(cli("compare", scene(body), *SMALL, "--duration", 0.1, "--json").stdout)
        if result["verdict"] not in ("slower", "faster"):
            break
    assert result["verdict"] == "unclear" and result["duration_needed_s"] > 0.1


@pytest.mark.parametrize("work", ["sum(range(100))", "hashlib.sha256(DATA)"], ids=["gil", "no gil"])
@pytest.mark.real_clock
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
@pytest.mark.real_clock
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
@pytest.mark.slow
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


@pytest.mark.real_clock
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


@pytest.mark.slow
def test_compared_scenes_keep_their_own_bindings(scene, write):
    write("s.frag", "uniform sampler2D zero;\n" + flat("texture(zero, vec2(0)).rgb"))
    body = """
        red = Param(0)
        def setup(self): self.ctx.texture((1, 1), 3, bytes([self.red, 0, 0])).use(0)
        def draw(self): self.program("s.frag").draw()
    """
    assert "up to 99 of" in cli("compare", scene(body), "--b", "red=99", *QUICK).stdout


@pytest.mark.usefixtures("fake_time")
@pytest.mark.slow
def test_compare_tells_that_pictures_differ(scene, write):
    for side, color in ("a", "1, 0, 0"), ("b", "0, 1, 0"):
        write(f"{side}/palette.py", f"COLOR = {color}")
        scene("from palette import COLOR as background", f"{side}/demo.py")
    assert "100% of pixels" in cli("compare", "a/demo.py", "b/demo.py", *QUICK).stdout
    assert (
        "differ in size"
        in cli("compare", "a/demo.py", "--b", "size=8x8", "--b", "quality=low", *QUICK).stdout
    )


@pytest.mark.usefixtures("fake_time")
@pytest.mark.slow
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


POLLING = """
    import threading, time
    from time import monotonic
    from sandbox import Scene
    class Demo(Scene):
        def setup(self):
            self.turns, self.busy, self.due = 0, 0.0, monotonic()
            threading.Thread(target=self.work, daemon=True).start()
        def work(self):
            while True:
                {wait}
                self.turns += 1
        def poll(self):
            self.due += 0.05
            while monotonic() < self.due: time.sleep(0.001)
        def update(self, dt):
            started = time.perf_counter()
            time.sleep(0.01)
            self.busy += time.perf_counter() - started
        def teardown(self): print("turns", self.turns, self.busy, flush=True)
"""


@pytest.mark.parametrize(
    "wait", ["self.poll()", "time.sleep(0.05)", "threading.Event().wait(0.05)"]
)
@pytest.mark.real_clock
def test_work_by_the_wall_clock_comes_as_often_as_in_a_live_run(write, wait):
    path = write("demo.py", POLLING.format(wait=wait))
    output = cli("compare", path, "--size", "8x8", "--duration", 1.5).stderr
    turns, busy = np.array(re.findall(r"turns (\S+) (\S+)", output), float).sum(axis=0)
    assert turns / busy == approx(20, rel=0.4)  # Counted twice, it is 40 or more.


@pytest.mark.slow
def test_a_clock_that_a_scene_keeps_in_its_class_can_be_called(write):
    source = """
        import time
        from sandbox import Scene
        class Demo(Scene):
            now, now_ns, nap = time.perf_counter, time.time_ns, time.sleep
            def update(self, dt): self.now(), self.now_ns(), self.nap(0.001)
    """
    assert "B/A is" in cli("compare", write("demo.py", source), *QUICK).stdout


def test_time_lost_to_hitches_is_the_reports():
    times = [0.016 if n % 4 == 3 else 0.002 for n in range(90)] + [0.03] * 200
    with closing(CaptureWriter(Path("c.csv"), {})) as capture:
        for index, seconds in enumerate(times):
            capture.write(record(index, seconds))
    figures = figures_of(read_capture(Path("c.csv")))
    lost = sum(cause["lost_ms"] for cause in figures["causes"]) / 1e3
    assert hitches_in(times) == (figures["hitches"], approx(lost)) and lost > 0.5


@pytest.mark.parametrize(("ms", "limit", "status"), [(60, 50, 1), (60, 5000, 0), (1, 0, 0)])
@pytest.mark.usefixtures("fake_time")
@pytest.mark.slow
def test_fail_over_is_a_gate(scene, ms, limit, status):
    options = "--a", "ms=10", "--b", f"ms={ms}", "--fail-over", limit, "--json", *QUICK
    done = cli("compare", scene(NAPPING), *options, status=status)
    assert json.loads(done.stdout)["failed"] == ("50% slower" in done.stderr) == bool(status)


def test_the_gate_passes_a_negligible_difference_and_fails_a_doubtful_large_one():
    assert not Ratio.around(1.01, 0.005).is_over(0, NEGLIGIBLE)
    assert Ratio.around(1.3, 0.5).is_over(0.1, NEGLIGIBLE)


@pytest.mark.parametrize(
    ("a", "b", "noise", "verdict"),
    [
        ([10, 11], [12, 13], 0, "slower"),
        ([10, 11], [12, 13], 1.5, "unclear"),
        ([10, 12.5], [12, 19], 0, "unclear"),
        ([10, 11], [8, 9], 0, "faster"),
        ([10, 10.1], [10.1, 10.2], 0, "no difference"),
        ([0, 0], [1, 2], 0, "slower"),
        ([1, 2], [0, 0], 0, "faster"),
        ([0, 0], [0, 0], 0, "no difference"),
    ],
)
def test_few_runs_differ_only_if_all_lie_clear_of_the_others(a, b, noise, verdict):
    assert ratio_of_runs(a, b, noise=noise).verdict(NEGLIGIBLE) == verdict


@pytest.mark.parametrize("command", ["compare --b quality=low", "bench --headless -o out"])
@pytest.mark.slow
@posix_only
def test_ctrl_c_while_a_worker_starts_prints_no_traceback(write, command):
    slow_start = "import sys, time\nif '--multiprocessing-fork' in sys.argv:\n    {}"
    write("site/sitecustomize.py", slow_start.format("open('started', 'w'), time.sleep(1)"))
    env = os.environ | {"PYTHONPATH": str(Path("site").absolute())}
    name, *options = command.split()
    with subprocess.Popen(
        [*SANDBOX, name, "spinning_cube", *options, "--size", "8x8"],
        env=env,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        eventually(Path("started").exists, lambda: "the worker")
        os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate(timeout=60)[1]
    assert "Traceback" not in errors and "Fatal" not in errors and process.returncode == 130
