import json
import time
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from sandbox.graphics.gpu_timers import QueryTimer
from sandbox.graphics.timer_check import TimerCheck
from tests.support import cli, read_capture_rows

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


@pytest.mark.parametrize(("query", "trusted"), [(0.8, False), (105, True), (4294, False)])
def test_timer_is_believed_only_if_it_agrees_with_a_finished_draw(query, trusted):
    assert TimerCheck(query, 111).trusted is trusted


def test_sections_nest_repeat_and_put_time_where_it_was_spent(play, scene):
    player = play(scene(HEAVY), real_clock=True, size=(320, 240))
    records = player.frames(8)[2:]
    for record in records:
        (nap, nap_gpu), passes, outer = (record.sections[n] for n in ("nap", "passes", "outer"))
        assert nap >= 0.02 and outer[0] >= nap + passes[0] and outer[1] >= nap_gpu + passes[1]
        assert record.cpu_time + record.gpu_time + record.wait_time == approx(record.frame_time)
    # The second pass waits for the first inside a GL call, which is still the GPU's time.
    assert np.median([r.sections["passes"][1] / sum(r.sections["passes"]) for r in records]) > 0.8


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
    assert player.frames()[0].sections["a"][0] == approx(0.5, abs=1e-4)


def test_queries_are_read_late_from_a_bounded_pool(play, scene):
    body = """
        def draw(self):
            for n in range(600):
                with self.timed("first" if n == 0 else "rest"):
                    pass
    """
    player = play(scene(body), timer=QueryTimer, real_clock=True)
    records = player.frames(12)
    timer = player.run.loop.profiler.timer
    assert [record.index for record in records] == list(range(12))
    assert player.run.loop.meter.index == 12 + timer.frames_late
    assert len(timer._spare) + sum(map(len, timer._ended)) <= 4 * timer.MAX_SEGMENTS
    assert records[-1].sections["first"][1] is not None and records[-1].sections["rest"][1] is None
    assert player.display.ctx.error == "GL_NO_ERROR"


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


def test_gpu_time_is_the_whole_of_a_heavy_draw(play, scene):
    player = play("stress", real_clock=True, size=(320, 240), params={"load": "300"})
    started = time.perf_counter()
    records = player.frames(10)[2:]
    assert sum(r.frame_time for r in records) < time.perf_counter() - started
    assert np.median([r.gpu_time / r.frame_time for r in records]) > 0.85
