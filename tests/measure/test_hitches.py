import gc
import json
import os
import random
import re
import signal
import subprocess
import sys
import threading
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from benchmarks import pretend_windows
from benchmarks.hitches import judged_plants
from benchmarks.pretend_window import FakeClock
from sandbox.authored import Site
from sandbox.measure.causes import Evidence, Hitch, Ticks
from sandbox.measure.edit_price import EditPrice
from sandbox.measure.events import Priced
from sandbox.measure.sampler import Sample
from sandbox.measure.spans import COLLECTION, Label, Span
from tests.support import SANDBOX, cli, eventually, flat, read_capture_rows, record, said, sections

UPDATE, PHYSICS, PATH = (
    Site(name, "game.py", line + 1, line)
    for name, line in (("update", 5), ("physics", 20), ("find_path", 40))
)


def samples(*stretches, late=0.0, busy=True, **fields):
    """One every 2 ms, for each (stack, ms)."""
    rest = {"in_driver": False, "elsewhere": [], **fields}
    return [
        Sample(0, 0.002, late, 0.002 * busy, stack, **rest)
        for stack, ms in stretches
        for _ in range(ms // 2)
    ]


def cause(slow, usual, slow_samples=(), usual_samples=(), in_flight=(), software=False, **ticks):
    ordinary = [Evidence(usual, usual_samples)] * 10
    return (
        Hitch(Evidence(slow, slow_samples), ordinary, in_flight, software, Ticks(**ticks))
        .cause()
        .text
    )


def busy(ms, **fields):
    return record(frame_time=ms / 1e3, **{"thread_time": ms / 1e3, **fields})


def test_steady_heavy_work_is_not_blamed_for_what_came_on_top():
    usual = [([PHYSICS, UPDATE], 30)]
    found = cause(busy(64), busy(30), samples(([PATH, UPDATE], 34), *usual), samples(*usual))
    assert found == "find_path (game.py:41) 34 ms"


def test_two_slow_functions_are_blamed_on_their_caller():
    slow = samples(([PATH, UPDATE], 10), ([PHYSICS, UPDATE], 10))
    assert cause(busy(22), busy(2), slow) == "update (game.py:6) 20 ms"


def test_time_in_nobodys_function_is_only_placed():
    slow, usual = (busy(ms, sections={"hud": (ms / 1e3, 0)}) for ms in (22, 2))
    assert cause(slow, usual, samples(([], 20), ([PHYSICS], 2))) == "CPU: hud 20 ms"


def test_the_wait_for_a_missed_refresh_is_not_the_cause():
    def synced(ms, work):
        swap = (ms - work) / 1e3
        times = {"cpu_time": work / 1e3, "wait_time": swap, "present_time": swap}
        return busy(ms, thread_time=work / 1e3, synced=True, **times)

    usual, slow = samples(([PHYSICS], 10)), samples(([PHYSICS], 10), ([PATH], 8))
    assert cause(synced(33.6, 17.5), synced(16.7, 10), slow, usual).startswith("find_path")
    assert cause(synced(50, 10), synced(16.7, 10), usual, usual) == "the swap 30 ms"


def test_with_queries_the_gpu_is_blamed_a_frame_later_and_only_if_waited_for():
    def frame(cpu, wait, gpu):
        times = {"cpu_time": cpu / 1e3, "wait_time": wait / 1e3, "present_time": wait / 1e3}
        times |= {"gpu_time": gpu / 1e3, "sections": {"mirror": (0, gpu / 1e3)}}
        return busy(cpu + wait, thread_time=cpu / 1e3, overlapped=True, **times)

    usual = frame(1, 1, 2)
    assert cause(frame(1, 81, 2), usual, in_flight=[frame(1, 1, 82)]) == "GPU: mirror 80 ms"
    assert cause(frame(41, 1, 43), usual, samples(([PATH], 40))).startswith("find_path")
    unmeasured = frame(1, 1, 2)
    assert cause(frame(1, 81, 2), usual, in_flight=[unmeasured]) == "the swap 80 ms"
    unmeasured.awaited = 0.082
    assert cause(frame(1, 81, 2), usual, in_flight=[unmeasured]) == "GPU 80 ms"


def test_asleep_stopped_and_kept_from_the_gil_are_told_apart():
    slow, usual = busy(32, thread_time=0.002), busy(2)
    held = Sample(0, 0.03, 0.028, 0.0, [PHYSICS], False, [])
    assert cause(slow, usual, samples(([PATH], 30), busy=False)).startswith("find_path")
    assert cause(slow, usual, [held]) == "OS stall 30 ms"
    on_a_gpu = busy(32, thread_time=0.002, overlapped=True)
    assert cause(on_a_gpu, usual, [held._replace(in_driver=True)]) == "the graphics driver 30 ms"
    assert cause(slow, usual, [held._replace(process_time=0.03)]) == "other threads 30 ms"
    worker = held._replace(process_time=0.03, elsewhere=[PATH, UPDATE])
    idle = samples(([], 2), elsewhere=[UPDATE])
    assert cause(slow, usual, [worker], idle) == "another thread: find_path (game.py:41) 30 ms"


def test_a_line_that_usually_computes_is_not_said_to_wait():
    slow, usual = busy(36, thread_time=0.006), busy(6)
    standing = samples(([PHYSICS], 36), busy=False)
    assert cause(slow, usual, standing, samples(([PHYSICS], 6))) == "unknown 30 ms"
    limited = busy(16, thread_time=0.006, blocked_time=0.01)
    late = busy(46, thread_time=0.006, blocked_time=0.04)
    asleep = samples(([PATH], 10), busy=False)
    assert cause(late, limited, 4 * asleep, asleep).startswith("a longer wait than usual")


def test_a_collection_in_another_thread_is_not_taken_for_a_stopped_process():
    late = [Sample(0, 0.05, 0.048, 0.0, [UPDATE], False, [])]  # Its CPU time went to the last one.
    slow = busy(52, thread_time=0.002)
    assert cause(slow, busy(2), late) == "OS stall 50 ms"
    slow.activities = [Span(COLLECTION, 0.001, 0.05, 0.049, thread="loader")]
    assert cause(slow, busy(2), late) == "garbage collection 49 ms"


def test_a_software_renderer_that_starves_the_sampler_is_not_other_threads():
    slow = busy(32, thread_time=0.002, cpu_time=0.002, gpu_time=0.03)
    starved = Sample(0, 0.03, 0.028, 0.06, [], False, [])
    assert cause(slow, busy(2, gpu_time=0.0), [starved], software=True) == "GPU 30 ms"


@pytest.mark.parametrize("ticks_counted", [0, 1])
def test_a_coarse_cpu_clock_never_turns_a_wait_into_the_current_line(ticks_counted):
    slow = busy(22, thread_time=ticks_counted / 64, overlapped=True)
    usual = busy(2, thread_time=0, overlapped=True)
    held = Sample(0, 0.02, 0.018, 0.0, [PHYSICS], False, [])
    in_driver = samples(([PHYSICS], 20), in_driver=True)
    for waiting in [held], [held._replace(process_time=1 / 64, elsewhere=[PATH])], in_driver:
        assert cause(slow, usual, waiting, cpu=1 / 64) == "unknown 20 ms"
    assert cause(slow, usual, samples(([PATH], 20)), cpu=1 / 64).startswith("find_path")


def test_a_sample_that_waited_a_tick_for_the_gil_names_nobody_by_itself():
    def late(site):
        return Sample(0, 0.016, 0.015, 0.016, [site, UPDATE], False, [])

    assert cause(busy(18), busy(2), [late(PHYSICS)], gil=1 / 64) == "CPU 16 ms"
    long = [late(PATH)] * 5 + [late(PHYSICS)]
    assert cause(busy(98), busy(2), long, gil=1 / 64).startswith("find_path")


WINDOWS = """
import itertools, sys, time
from sandbox.timing.clocks import system_clocks
# A machine that holds the thread up once, early on, and otherwise leaves it alone.
readings = itertools.count()
time.perf_counter = lambda: time.clock_gettime(time.CLOCK_THREAD_CPUTIME_ID) + (next(readings) > 3)
clocks = system_clocks()
with clocks.fine_waits() as tick:
    ratios = []
    for _ in range(20):
        start = clocks.thread_time(), time.clock_gettime(time.CLOCK_THREAD_CPUTIME_ID)
        sum(range(100_000))
        true = time.clock_gettime(time.CLOCK_THREAD_CPUTIME_ID) - start[1]
        ratios.append((clocks.thread_time() - start[0]) / true)
print(tick, clocks.cpu_tick, sorted(ratios)[10])
"""


@pytest.mark.own_driver
@pytest.mark.parametrize(("is_fine", "expected"), [(True, [0, 0, 1]), (False, [1 / 64, 1 / 64, 0])])
def test_windows_gets_finer_clocks_or_knows_that_it_has_none(tmp_path, is_fine, expected):
    env = os.environ | pretend_windows.environment(tmp_path, is_fine)
    output = subprocess.check_output([sys.executable, "-c", WINDOWS], env=env)
    assert [float(word) for word in output.split()] == approx(expected, rel=0.1)


def test_collections_uploads_and_a_lower_cap_on_a_fake_clock(play, scene):
    player = play(scene("def update(self, dt): self.step()\ndef step(self): pass"))
    player.frames(30)

    def slowly(*_):
        player.clock.now += 0.02

    def hitch(step):
        player.scene.step = step
        (slow,) = player.frames()
        del player.scene.step
        assert not any(record.cause for record in player.frames(25))
        return slow.cause.text

    class Garbage:
        __del__ = slowly

    def collect():
        garbage = Garbage()
        garbage.itself, garbage = garbage, None
        gc.collect()

    class SlowPixels:
        def __array__(self, *_, **__):
            slowly()
            return pixels

    pixels = np.zeros((2, 2, 3), "u1")
    texture = player.scene.texture(pixels)
    assert hitch(collect) == "garbage collection 20 ms"
    assert hitch(lambda: texture.write(SlowPixels())).startswith("texture upload (test_hitches.py:")
    assert {r.cause.name for r in player.press("l") + player.frames(3) if r.cause} == {
        "a lower FPS cap"
    }


def test_the_sampler_names_a_function_on_a_fake_clock(play, scene, monkeypatch):
    monkeypatch.setattr("sandbox.authored.is_authored", lambda file: file.endswith("demo.py"))
    body = """
        def update(self, dt): self.think(0.06 * ("f" in self.pressed))
        def think(self, seconds): self.spend(seconds)
    """
    player = play(scene(body))
    player.scene.spend = player.clock.sleep
    player.frames(30)
    assert player.press("f")[0].cause.text == "think (demo.py:5) 60 ms"


@pytest.mark.own_driver
@pytest.mark.real_clock
def test_planted_hitches_are_named():
    """A busy machine really does stop us now and then, so this asks less than the benchmark."""
    options = "--headless", "--set", "plants=48", "--set", "least_ms=30", "--set"
    kinds = "python,nested,sleep,numpy,c_call,collection,gpu,first_use,reload,upload,system,thread"
    judged = list(judged_plants(1, (*options, f"kinds={kinds}"), {}))
    assert {kind for kind, outcome, _ in judged if outcome == "right"} == set(kinds.split(","))


GAME = """
def find_path(self):
    time.sleep(0.06)
def update(self, dt):
    self.n = getattr(self, "n", 0) + 1
    with self.timed("logic"), self.timed("paths"):
        if self.n % 30 == 0:
            self.find_path()
    if self.n == 5:
        threading.Thread(target=self.job, name="loader").start()
def job(self):
    with self.timed("load"), self.timed("load"):
        start = time.perf_counter()
        time.sleep(0.07)
        slept = time.perf_counter() - start
    print("slept", slept * 1e3)
def setup(self):
    global threading
    import threading
    self.add(cube())
"""


@pytest.mark.own_driver
@pytest.mark.real_clock
def test_summary_capture_report_and_trace_all_name_the_cause(scene):
    outputs = "--capture", "run.csv", "--trace", "run.json", "--size", "64x48", "--fps", 200
    out = cli(scene(GAME), "--headless", "--frames", 100, "--quality", "high", *outputs).stdout
    name = "find_path (demo.py:5)"
    assert re.search(rf"{re.escape(name)} \d+ ms in 3,", out)
    rows = read_capture_rows("run.csv")
    assert rows["frame"][rows["cause"] == name].tolist() == [29, 59, 89]
    for n in 29, 59, 89:  # The sleep is never short, but a busy machine may lengthen it.
        assert 55 < rows["cause_ms"][n] <= rows["frame_ms"][n]
    assert rows["cause_ms"][[29, 59, 89]].min() < 75
    lost = sum(rows["frame_ms"][n] - rows["frame_ms"][n - 20 : n].median() for n in (29, 59, 89))
    (figures,) = json.loads(cli("report", "run.csv", "--json", "-o", "page.html").stdout)
    (total,) = (total for total in figures["causes"] if total["cause"] == name)
    assert total["hitches"] == 3 and total["lost_ms"] == approx(lost, abs=0.01)
    assert sum(total["hitches"] for total in figures["causes"]) == figures["hitches"]
    slept = float(re.search(r"slept ([\d.]+)", out)[1])
    assert figures["sections"]["load (thread)"]["cpu_ms"] == approx(slept, abs=5)
    assert name in Path("page.html").read_text("utf-8") and name in cli("report", "run.csv").stdout

    tracks = read_trace(Path("run.json").read_text())
    assert {"frame", "logic", "paths", "(bloom)", "swap"} <= names(tracks["frame loop"])
    assert {"GPU frame", "(scene)"} <= names(tracks["GPU"]) and name in names(tracks["hitches"])
    (load,) = (event for event in tracks["thread loader"] if event["name"] == "load")
    assert load["dur"] == approx(slept * 1e3, abs=5000)
    frames = [event for event in tracks["frame loop"] if event["name"] == "frame"]
    assert [frame["dur"] for frame in frames] == approx((rows["frame_ms"] * 1e3).tolist(), abs=2)
    assert all(a["ts"] + a["dur"] == b["ts"] for a, b in pairwise(frames))
    counted = [event["args"]["ms"] for event in tracks["frame time"]]
    assert counted == approx(rows["frame_ms"].tolist(), abs=0.001)
    assert [event["args"] for event in tracks["scale"]] == [{"%": 100}]


def names(events):
    return {event["name"] for event in events}


def read_trace(text):
    """Checks what the Trace Event format asks: the fields, and that slices nest on each track."""
    events, titles, tracks = json.loads(text), {}, {}
    assert events[0]["args"]["format_version"] == 1
    for event in events:
        assert {"name", "ph", "ts", "pid", "tid"} <= event.keys() and event["ts"] >= 0
        if event["name"] == "thread_name":
            titles[event["tid"]] = event["args"]["name"]
        elif event["ph"] == "C":
            tracks.setdefault(event["name"], []).append(event)
        elif event["ph"] != "M":
            assert event["ph"] == "X" or (event["ph"], event["s"]) == ("i", "t")
            tracks.setdefault(titles[event["tid"]], []).append(event)
    for track in tracks.values():
        ends = []
        for start, minus_length in sorted((e["ts"], -e.get("dur", 0)) for e in track):
            ends = [end for end in ends if end > start]
            assert all(start - minus_length <= end for end in ends)
            ends.append(start - minus_length)
    return tracks


@pytest.mark.own_driver
@pytest.mark.slow
def test_a_killed_runs_trace_lacks_only_its_bracket_and_other_files_are_not_replaced(write):
    path = Path("run.json")
    with subprocess.Popen([*SANDBOX, "rocket", "--headless", "--trace", path]) as process:
        eventually(lambda: path.exists() and path.read_text().count("\n") > 20, lambda: "frames")
        process.send_signal(signal.SIGSTOP if hasattr(signal, "SIGSTOP") else signal.SIGTERM)
        process.kill()
    assert "left out" in str(read_trace(path.read_text() + "]")["frame loop"])
    cli("rocket", "--headless", "--frames", 2, "--trace", path)
    write("package.json", "{}")
    assert "not a trace" in cli("rocket", "--trace", "package.json", status=2).stderr


def test_a_threads_section_has_its_own_row_and_none_of_the_frames_time(play, scene):
    player = play(scene("pass"), hud="full", size=(640, 480))
    started, go_on = threading.Event(), threading.Event()

    def job():
        with player.scene.timed("bake"):
            started.set()
            go_on.wait()

    player.frames(2)
    (thread := threading.Thread(target=job)).start()
    started.wait()
    player.frames(7)
    go_on.set()
    thread.join()
    records = player.frames(60)
    assert player.run.hud._history.figures().sections[Label("thread section", "bake")] == (
        approx(0.07, 0.01),
        None,
    )
    assert not any("bake" in name for record in records for name in sections(record))


@pytest.mark.own_driver
@pytest.mark.parametrize("extra", ["", "load_model"])
@pytest.mark.slow
def test_the_sandboxs_imports_stay_out_of_collections(scene, write, extra):
    write("one.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    load = f"{extra}('one.obj')" if extra else "None"
    body = (
        f"def setup(self): {load}\ndef update(self, dt): print(len(__import__('gc').get_objects()))"
    )
    out = cli(scene(body), "--headless", "--frames", 2, "--size", "64x48").stdout
    assert int(out.split()[0]) < 10_000


def priced(before, after, noise=0.0, name="water.frag", rendering=None, **changed):
    clock = FakeClock()
    price, rng, found = EditPrice(clock if rendering else None), random.Random(3), []
    for index in range(700):
        if index == 400:
            price.start([name], index)
        gpu = (before if index < 400 else after) * (
            1 + noise * rng.choice((-1, 1)) * (index // 50 % 2)
        )
        fields = {"cpu_time": gpu, "gpu_time": gpu, **(changed if index >= 400 else {})}
        if rendering:
            clock.sleep(rendering[index >= 400])
        found.append(price.observe(record(index, **fields)))
    return [event.text for event in found if event]


def test_a_saves_price_is_told_once_and_only_beyond_noise():
    assert priced(0.0041, 0.0063) == ["water.frag: GPU 4.1 to 6.3 ms (+54%)"]
    assert priced(0.004, 0.002, name="a.py", gpu_time=0.004) == ["a.py: CPU 4.0 to 2.0 ms (-50%)"]
    assert priced(0.0041, 0.0043) == priced(0.004, 0.005, noise=0.4) == []
    assert priced(0.0041, 0.0063, quality=1) == priced(0.0041, 0.0063, size=(9, 9)) == []


def test_a_software_renderer_that_got_less_of_the_machine_is_no_price():
    assert priced(0.004, 0.006, rendering=(0.008, 0.008)) == []
    assert priced(0.004, 0.006, rendering=(0.008, 0.006)) == []
    assert priced(0.006, 0.004, rendering=(0.008, 0.009)) == []
    assert priced(0.004, 0.006, rendering=(0.008, 0.011)) == [
        "water.frag: GPU 4.0 to 6.0 ms (+50%)"
    ]
    assert priced(0.006, 0.003, rendering=(0.011, 0.006)) == [
        "water.frag: GPU 6.0 to 3.0 ms (-50%)"
    ]


def test_the_governor_waits_for_a_saves_price(play, write):
    path = write("sea.frag", flat("1, 0, 0"))
    player, cost = play(path, quality="auto"), 0.01
    player.charge_passes(scene=lambda: cost)
    player.seconds(2)
    write("sea.frag", flat("0, 1, 0"))
    time.sleep(0.04)
    while "reloaded sea.frag: state kept" not in said(player.frames()):
        pass
    cost = 0.05
    records = player.seconds(4)
    (price,) = (e for record in records for e in record.events if isinstance(e, Priced))
    assert price.text == "sea.frag: GPU 10.0 to 50.0 ms (+400%)" and records[-1].quality.lowered


STUCK = "def {hook}:\n    while True:\n        try: {work}\n        except Exception: pass"


@pytest.mark.own_driver
@pytest.mark.slow
def test_a_stuck_hook_is_named_and_a_save_or_esc_gets_through(window, scene):
    path = scene(STUCK.format(hook="setup(self)", work="time.sleep(60)"))
    app = window(path, "--size", "200x150")
    app.expect("demo.py:6: stuck in setup")
    scene("pass")
    app.ready()
    for hook in "update(self, dt)", "setup(self)":
        scene(STUCK.format(hook=hook, work="pass"))
        app.expect("stuck in " + hook.partition("(")[0])
        assert "stuck in" in app.xdotool("getwindowname", app.id)
        scene(f"def setup(self): print('mended {hook}', flush=True)")
        app.expect(f"mended {hook}")
        app.expect("reloaded demo.py")
    scene(STUCK.format(hook="draw(self)", work="pass"))
    app.expect("stuck in draw")
    assert "stopped here" in app.finish(status=1)


@pytest.mark.own_driver
@pytest.mark.slow
def test_a_slow_hook_is_mentioned_and_left_to_finish(window, scene):
    app = window(scene("def setup(self): time.sleep(4); print('done')"), "--frames", 2)
    output = app.finish(key=None)
    assert output.count("stuck in setup") == 1 and "done" in output


COLLECTING = """
import gc, time
from sandbox.measure import sampler
from sandbox.measure.sampler import Sampler
sampler.PROMPT_SWITCH = 1e-5
def nest(n): return n and nest(n - 1)
def wide(n, a=1, b=2, c=3, d=4, e=5, f=6, g=7): return n and wide(n - 1)
gc.callbacks.append(lambda *_: time.sleep(1e-4))
gc.set_threshold(9, 10**9, 10**9)
from sandbox.timing.clocks import system_clocks
sampler, end = Sampler(system_clocks(), lambda now: now), time.perf_counter() + 2
with sampler.running():
    while time.perf_counter() < end: nest(200), wide(200)
assert len(sampler.samples) > 100 and gc.get_threshold()[0] == 9
"""


@pytest.mark.own_driver
@pytest.mark.slow
def test_a_collection_in_the_middle_of_a_sample_neither_crashes_nor_hangs():
    subprocess.run([sys.executable, "-c", COLLECTING], check=True, timeout=30)
