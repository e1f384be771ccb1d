"""Over whole runs, the figures agree with each other and with the capture."""

import random
import re
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pytest import approx

from benchmarks.pretend_screen import PretendScreen
from benchmarks.pretend_window import FakeClock, PretendWindow
from sandbox.display.vsync import VsyncProbe
from sandbox.measure.analysis.capture_reader import read_capture
from sandbox.measure.analysis.run_summary import bound_line, summary_lines
from sandbox.measure.analysis.statistics import figures_of
from sandbox.measure.analysis.writers import open_writers
from sandbox.measure.summary import MeanFrame, RunSummary
from tests.support import cli
from tests.support import record as record_of

STRETCHES = st.lists(
    st.tuples(st.integers(1, 25), st.floats(0.0005, 0.06), st.sampled_from([0, 0.003, 0.11, 1.7])),
    min_size=1,
    max_size=5,
)


@settings(max_examples=30, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(STRETCHES, st.sampled_from([None, 24]), st.sampled_from(["auto", "medium"]))
@pytest.mark.slow
def test_the_summary_the_hud_and_the_report_agree(play, scene, stretches, cap, quality):
    player = play(scene("def setup(self): self.add(cube())"), fps=cap, quality=quality)
    longest = 0.0
    for count, cpu, gpu in stretches:
        player.frame_cost, player.gpu_cost = (lambda cpu=cpu: cpu), (lambda gpu=gpu: gpu)
        for record in player.frames(count):
            parts = record.cpu_time + record.wait_time + (record.gpu_time or 0)
            assert parts == approx(record.frame_time, abs=1e-4)
            longest = max(longest, record.frame_time)
        rows = (row for control in player.run._controls for row in control.rows())
        for saving in re.findall(r"saves ([\d.,]+) ms", " ".join(row.value for row in rows)):
            assert float(saving.replace(",", "")) / 1e3 <= 1.01 * longest
    summary = RunSummary()
    with ExitStack() as stack:
        (writer,) = open_writers(Path("a.csv"), None, player.session.describe, stack)
        for record in player.records:
            summary.add(record)
            writer.write(record)
    said = "\n".join(summary_lines("demo", summary))
    frames, seconds, fps = re.search(r"(\d+) frames? in (\S+) s, average (\S+) FPS", said).groups()
    figures = figures_of(read_capture(Path("a.csv")))
    assert int(frames) == figures["frames"] == len(player.records)
    assert float(seconds) == approx(figures["duration_s"], abs=0.006)
    assert float(fps) == approx(figures["frames"] / figures["duration_s"], rel=1e-3, abs=0.06)
    causes = {total.name: total.hitches for total in summary.causes.costliest_first()}
    assert causes == {each["cause"]: each["hitches"] for each in figures["causes"]}
    assert sum(causes.values()) == figures["hitches"]


@pytest.mark.parametrize(
    ("frame", "gpu", "cap", "words"),
    [(140, 113, None, "GPU-bound"), (16.7, 10, None, "waiting"), (100, 70, 10, "waiting")],
)
def test_work_that_misses_the_rate_is_not_called_waiting(frame, gpu, cap, words):
    mean = MeanFrame()
    times = {"cpu_time": 0.001, "gpu_time": gpu / 1e3, "work_time": (gpu + 1) / 1e3}
    mean.add(record_of(0, frame / 1e3, fps_cap=cap, **times))
    assert mean.bound == words


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"fps_cap": 60}, "is cap-bound"),
        ({"vsync": True, "synced": True}, "is vsync-bound"),
        ({"fps_cap": 200, "vsync": True, "synced": True}, "is vsync-bound"),
        ({}, "is held back by a wait"),
    ],
)
def test_the_summary_names_what_a_quick_frame_waits_for(fields, words):
    mean = MeanFrame()
    mean.add(record_of(0, 1 / 60, cpu_time=0.001, **fields))
    assert words in bound_line("game", mean)


def test_the_noise_of_a_busy_machine_is_no_refresh_rate():
    clock = FakeClock()
    screen = PretendScreen()
    screen.reported = lambda now: 0  # as Xvfb does
    window = PretendWindow((8, 8), screen, clock)
    noise = random.Random(1)
    window.present = lambda: clock.sleep(noise.uniform(0.0003, 0.0045 if window.vsync else 0.0006))
    found = [VsyncProbe(window, clock.clocks()).measure(try_vsync=True) for _ in range(300)]
    window.close()
    assert not any(each.period for each in found)


@pytest.mark.own_driver
@pytest.mark.slow
def test_a_moment_past_the_end_of_a_recording_is_refused(scene):
    path = scene("def setup(self): self.add(cube())")
    cli(path, "--headless", "--size", "32x32", "--frames", 5, "--record", "a.jsonl")
    for command in ("profile",), ("render", "-o", "a.png"):
        done = cli(*command, path, "--replay", "a.jsonl", "--at", 50, status=2)
        assert "--at 50 is past the end of a.jsonl" in done.stderr


@pytest.mark.own_driver
@pytest.mark.slow
def test_a_heat_map_of_nothing_is_refused(scene):
    done = cli("profile", scene("def draw(self): pass"), "--size", "32x32", "-o", "h.png", status=2)
    assert "no heat map: nothing was counted" in done.stderr and not Path("h.png").exists()
