import ctypes
import json
import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from benchmarks.pretend_window import FakeClock
from sandbox.gpu import software_renderer
from sandbox.gpu.gl import Functions
from sandbox.gpu.trials.timers import TimerCheck, settled_check
from sandbox.measure.events import QueriesDistrusted
from sandbox.measure.time_queries import Plausibility, QueryReading
from sandbox.measure.timers import QueryTimer, WaitTimer
from tests.assets.test_gltf import Model
from tests.support import SANDBOX, ZINK, cli, read_capture_rows, sections

HEAVY = """
    def setup(self):
        self.heavy, self.copy = self.program("stress.frag"), self.program("picture.frag")
        self.heavy["u_load"] = 300
        self.between = self.ctx.framebuffer(self.ctx.texture(self.size, 4))
        self.copy["u_picture"] = self.between.color_attachments[0]
    def draw(self):
        with self.timed("outer"):
            for _ in range(2):
                with self.timed("nap"):
                    time.sleep(0.01)
            with self.timed("passes"):
                self.between.use()
                self.heavy.draw()
                self.target.use()
                self.copy.draw()
"""


def check_with(reading, seed):
    """The start-up check on a busy machine, where any draw may be held up by several ms."""
    rng = np.random.default_rng(seed)

    def time_draw(rounds):
        true = 0.0003 * rounds
        inside, outside = rng.exponential(0.003, 2) * (rng.random(2) < 0.5)
        return TimerCheck(reading(true) + inside, true + inside + outside)

    return settled_check(time_draw).agrees


@pytest.mark.parametrize(
    ("reading", "trusted"),
    [(lambda t: t, True), (lambda t: t / 100, False), (lambda t: 3 * t, False)],
    ids=["true", "too low", "too high"],
)
@pytest.mark.own_driver
def test_noise_does_not_flip_the_check_of_the_timers(reading, trusted):
    assert np.mean([check_with(reading, seed) == trusted for seed in range(500)]) > 0.995


@pytest.mark.parametrize(
    ("gpu_times", "waited", "trusted"),
    [
        ([0.005] * 100, 0.004, True),
        ([0.004] * 30 + [900.0] + [0.004] * 30, 0, True),  # a suspend
        ([0.04] * 5, 0, False),
        ([0.008] * 30, 0, False),  # Each could be true, but not all of them.
        ([0.0] * 5, 0, False),
        ([0.0003] * 5, 0.04, False),
    ],
)
def test_readings_that_cannot_be_true_end_the_trust(gpu_times, waited, trusted):
    plausibility, frame = Plausibility(), max(0.005, waited)
    for n, gpu_time in enumerate(gpu_times):
        plausibility.accepts(gpu_time, n * frame, (n + 2) * frame, waited)
    assert plausibility.trusted is trusted


def test_false_queries_give_way_to_finish_and_are_never_shown(play, monkeypatch):
    player = play("stress", timer=QueryTimer, real_clock=True)
    monkeypatch.setattr(QueryReading, "seconds", lambda reading: 40.0)
    records = player.records
    # A driver that works behind the CPU's back answers its queries when it likes.
    while len(records) < 200 and not any(QueriesDistrusted() in r.events for r in records):
        player.frames()
    player.frames(12)
    assert [record.index for record in records] == list(range(len(records)))
    assert all(r.gpu_time is None or r.gpu_time < r.frame_time for r in records)
    assert records[-1].gpu_time and any(QueriesDistrusted() in r.events for r in records)


@pytest.mark.real_clock
def test_sections_nest_repeat_and_put_time_where_it_was_spent(play, scene):
    player = play(scene(HEAVY), real_clock=True, size=(320, 240))
    records = player.frames(8)[2:]
    for record in records:
        (nap, nap_gpu), passes, outer = (sections(record)[n] for n in ("nap", "passes", "outer"))
        assert nap >= 0.02 and outer[0] >= nap + passes[0] and outer[1] >= nap_gpu + passes[1]
    # The second pass waits for the first inside a GL call, which is still the GPU's time.
    assert np.median([sections(r)["passes"][1] / sum(sections(r)["passes"]) for r in records]) > 0.8


@pytest.mark.real_clock
def test_waiting_for_the_gil_is_not_gpu_time(play, scene):
    body = """
        def draw(self):
            import threading
            worker = threading.Thread(target=sum, args=[range(1_000_000)])
            worker.start()
            worker.join()
    """
    records = play(scene(body), real_clock=True).frames(7)
    assert np.median([record.gpu_time / record.frame_time for record in records]) < 0.4


def test_recursive_section_counts_once(play, scene):
    body = """
        def update(self, dt):
            with self.timed("a"), self.timed("a"):
                self.spend(0.5)
    """
    player = play(scene(body))
    player.scene.spend = player.clock.sleep
    assert sections(player.frames()[0])["a"][0] == approx(0.5, abs=1e-4)


def test_queries_come_from_a_bounded_pool(play, scene):
    body = """
        def draw(self):
            for n in range(600):
                with self.timed("first" if n == 0 else "rest"):
                    pass
    """
    player = play(scene(body), timer=QueryTimer, real_clock=True)
    for _ in range(3):
        (record,) = player.frames()
        player.records.clear()
    made = ctypes.c_uint()
    Functions(player.display.ctx).glGenQueries(1, ctypes.byref(made))
    assert made.value < 2048
    assert sections(record)["first"][1] is not None and sections(record)["rest"][1] is None
    assert player.display.ctx.error == "GL_NO_ERROR"


BUSY = """
    where = Param("draw")
    def setup(self):
        self.heavy, self.own = self.program("stress.frag"), self.ctx.simple_framebuffer(self.size)
        self.heavy["u_load"], self.query = 200, self.ctx.query(time=True, samples=True)
    def update(self, dt):
        time.sleep(0.004)
        if self.where == "update":
            self.ctx.enable_only(moderngl.NOTHING)
            self.own.use()
            self.heavy.draw()
            self.own.read((1, 1))
    def draw(self):
        if self.where == "draw":
            self.heavy.draw()
        elif self.where == "query":
            with self.query, self.timed("inside"):
                self.heavy.draw()
            self.heavy.draw()
            print("query", self.query.elapsed / 1e6, self.query.samples, self.ctx.error)
"""
BUSY_OPTIONS = ("--headless", "--size", "320x240", "--hud", "off")


def busy_run(scene, where, env):
    options = "--quality", "medium", "--frames", 24, "--set", f"where={where}", "--capture", "c.csv"
    output = cli(scene(BUSY), *BUSY_OPTIONS, *options, env=env).stdout
    return read_capture_rows("c.csv")[4:], output


@pytest.mark.own_driver
@pytest.mark.real_clock
def test_frames_are_even_on_a_gpu_that_works_behind_the_cpus_back(scene):
    rows, _ = busy_run(scene, "draw", ZINK)
    assert "# gpu_timing=timer queries" in Path("c.csv").read_text()
    # Each frame waits for the GPU's work on the one before, and not for several or none.
    pairs = rows[["frame_ms"]].assign(before=rows["gpu_ms"].shift()).dropna()
    assert (pairs.min(axis=1) / pairs.max(axis=1)).median() > 0.75
    assert (rows["gpu_ms"] / rows["frame_ms"]).median() == approx(1, abs=0.1)


@pytest.mark.own_driver
@pytest.mark.real_clock
def test_governor_sees_the_load_on_such_a_gpu(scene):
    body = """
        def draw(self):
            self.program("stress.frag")["u_load"] = 400
            self.program("stress.frag").draw()
            self.first = getattr(self, "first", self.size)
            if self.size < self.first: print("lowered"), exit()
    """
    assert "lowered" in cli(scene(body), *BUSY_OPTIONS, "--frames", 100, env=ZINK).stdout


@pytest.mark.parametrize("env", [{}, ZINK], ids=["default", "zink"])
@pytest.mark.own_driver
@pytest.mark.real_clock
def test_work_in_update_that_is_read_back_is_gpu_time(scene, env):
    rows, _ = busy_run(scene, "update", env)
    assert 4 < rows["cpu_ms"].median() < 7
    assert ((rows["gpu_ms"] + 4) / rows["frame_ms"]).median() == approx(1, abs=0.12)


@pytest.mark.own_driver
@pytest.mark.real_clock
def test_authors_own_query_and_ours_both_read_right(scene):
    rows, output = busy_run(scene, "query", ZINK)
    lines = [line.split()[1:] for line in output.splitlines() if line.startswith("query")]
    assert {tuple(line[1:]) for line in lines} == {(str(320 * 240), "GL_NO_ERROR")}
    own = np.array([float(line[0]) for line in lines[4:]])
    inside = rows["sections"].str.extract(r"inside=[\d.]+/([\d.]+)")[0].astype(float)
    assert np.median(own / rows["gpu_ms"]) == approx(0.5, abs=0.08)
    assert np.median(own / inside) == approx(1, abs=0.05)
    assert (rows["gpu_ms"] / rows["frame_ms"]).median() > 0.8


@pytest.mark.parametrize("env", [{}, ZINK], ids=["default", "zink"])
@pytest.mark.parametrize("queue", [0, 2])
@pytest.mark.own_driver
@pytest.mark.slow
def test_waiting_in_the_next_clear_is_waiting(window, driver, env, queue):
    options = "--size", "64x48", "--quality", "medium", "--hud", "off", "--capture", "c.csv"
    pretend = driver(waits_in="clear", queue=queue, fake_clock=True)
    window("spinning_cube", *options, "--frames", 60, env=env | pretend).finish(key=None)
    rows = read_capture_rows("c.csv")[10:].median(numeric_only=True)
    assert rows["frame_ms"] == approx(16.68, abs=0.2) and np.isnan(rows["fps_cap"])
    assert rows["cpu_ms"] < 3 and rows["gpu_ms"] < 3 and rows["wait_ms"] > 12


@pytest.mark.parametrize("options", [{}, {"waits_in": "clear", "queue": 2}, {"hz": 240}])
@pytest.mark.parametrize("forced", [False, True])
@pytest.mark.own_driver
@pytest.mark.slow
def test_probe_finds_vsync_wherever_the_driver_waits(window, driver, options, forced):
    pretend = driver(forced=forced, fake_clock=True, **options)
    info = window("info", "--json", env=pretend).finish(key=None)
    expected = {"blocks": True, "forced": forced, "measured_hz": options.get("hz", 59.94)}
    assert json.loads(info)["vsync"] == approx(expected, rel=0.002)


@pytest.mark.real_clock
def test_true_timer_queries_are_trusted_and_used(scene):
    """Mesa's softpipe draws on the calling thread, so its queries are right."""
    softpipe = {"GALLIUM_DRIVER": "softpipe", "LIBGL_ALWAYS_SOFTWARE": "1"}
    assert json.loads(cli("info", "--json", env=softpipe).stdout)["gpu_timers"]["trusted"]
    options = "--headless", "--size", "48x48", "--quality", "medium", "--hud", "off", "--frames", 9
    cli("stress", *options, "--set", "load=40", "--capture", "c.csv", env=softpipe)
    rows = read_capture_rows("c.csv")
    assert "# gpu_timing=timer queries" in Path("c.csv").read_text()
    assert rows["frame"].tolist() == list(range(9))
    assert (rows["gpu_ms"] / rows["frame_ms"]).median() == approx(1, abs=0.15)


@pytest.mark.real_clock
def test_gpu_time_is_the_whole_of_a_heavy_draw(play, scene):
    player = play("stress", real_clock=True, size=(320, 240), params={"load": "300"})
    started = time.perf_counter()
    records = player.frames(10)[2:]
    assert sum(r.frame_time for r in records) < time.perf_counter() - started
    assert np.median([r.gpu_time / r.frame_time for r in records]) > 0.85


@pytest.mark.own_driver
@pytest.mark.parametrize("spare", [0, 1])
@pytest.mark.slow
def test_llvmpipes_threads_get_a_core_each_unless_some_are_spare(scene, spare):
    body = """
        def draw(self):
            import os, psutil
            for thread in psutil.Process().threads():
                if psutil.Process(thread.id).name().startswith("llvmpipe"):
                    print("cores", sorted(os.sched_getaffinity(thread.id)))
    """
    cores = sorted(os.sched_getaffinity(0))[:4]
    env = {"GALLIUM_DRIVER": "llvmpipe", "LIBGL_ALWAYS_SOFTWARE": "1"}
    env["LP_NUM_THREADS"] = str(len(cores) - spare)
    out = subprocess.check_output(
        [*SANDBOX, scene(body), "--headless", "--size", "8x8", "--frames", "1"],
        env=os.environ | env,
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
        text=True,
    )
    found = [json.loads(line[6:]) for line in out.splitlines() if line.startswith("cores")]
    assert found == ([cores] * (len(cores) - 1) if spare else [[core] for core in cores])


CROWDED_CORE = """
import os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))  # New threads wait their turn.
from sandbox import Session
from sandbox.gpu import software_renderer
threads = software_renderer._threads
software_renderer.spread_threads = lambda: print(len(set(threads().values()))) or []
Session("rocket", size=(8, 8), quality="medium").close()
"""


@pytest.mark.own_driver
@pytest.mark.slow
def test_llvmpipes_threads_are_found_although_they_had_no_core_yet():
    env = {"GALLIUM_DRIVER": "llvmpipe", "LIBGL_ALWAYS_SOFTWARE": "1", "LP_NUM_THREADS": "16"}
    command = sys.executable, "-c", CROWDED_CORE
    for _ in range(12):  # Without the wait, about one start in four misses some.
        assert subprocess.check_output(command, env=os.environ | env, text=True) == "16\n"


FLUSHING = """
def setup(self):
    self.out = self.ctx.buffer(reserve=4)
    self.step = self.ctx.vertex_array(self.program("step.vert", varyings=["next"]), [])
    self.add(load_model("m.gltf"), clip="go" if self.how == "skin" else None)
def draw(self):
    if self.how == "transform": self.step.transform(self.out, vertices=1)
    time.sleep(0.02)
how = Param("")
"""


@pytest.mark.own_driver
@pytest.mark.real_clock
@pytest.mark.parametrize("how", ["skin", "transform"])
def test_pythons_time_after_a_transform_is_not_gpu_time(scene, write, how):
    write("step.vert", "out float next; void main() { next = 1.0; }")
    Model().animate(0, "translation", [(0, 0, 0), (1, 0, 0)], name="go").save()
    options = "--quality", "medium", "--frames", 20, "--set", f"how={how}", "--capture", "c.csv"
    cli(scene(FLUSHING), "--headless", "--size", "32x32", *options, env=ZINK)
    assert "# gpu_timing=timer queries" in Path("c.csv").read_text()
    assert read_capture_rows("c.csv")["gpu_ms"].median() < 10


@pytest.mark.parametrize("threads", [2, 16])
def test_a_limiters_sleep_is_no_time_of_llvmpipes(monkeypatch, threads):
    monkeypatch.setattr(software_renderer, "_threads", lambda: dict.fromkeys(range(threads)))
    clock = FakeClock()
    rendered = []
    clocks = replace(clock.clocks(), thread_time=lambda: 0.0)
    timer = WaitTimer(lambda: None, lambda: threads * sum(rendered), clocks)
    timer.begin_frame()
    rendered.append(0.003)
    clock.sleep(0.003 + 0.012)
    assert timer.end_frame().seconds() == pytest.approx(0.003, rel=0.3)
