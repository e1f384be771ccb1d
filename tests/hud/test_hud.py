import re
from pathlib import Path

import moderngl
import numpy as np
import pytest
from pytest import approx

from benchmarks.pretend_screen import PretendScreen
from sandbox.hud.recent_frames import RecentFrames
from sandbox.runtime.settings import Settings
from tests.support import record, said

SIZE = (640, 480)
CHINESE_FONT = Path("/usr/share/fonts/truetype/wqy/wqy-microhei.ttc")


def ink(picture):
    """The box around everything that is not the background: top, bottom, left, right."""
    rows, columns = np.nonzero((picture != picture[0, 0]).any(axis=2))
    return rows.min(), rows.max(), columns.min(), columns.max()


@pytest.mark.parametrize("shade", [0, 1])
@pytest.mark.slow
def test_counter_is_legible_at_the_lower_right_and_changes_once_a_second(play, scene, shade):
    player = play(scene(f"background = ({shade},) * 3"), size=SIZE, hud="fps")
    player.frame_cost = lambda: 0.02 + player.clock.now / 100
    shown = [player.picture()[-40:, -90:].tobytes() for _ in range(75)]
    assert len(set(shown)) == 1 + int(player.clock.now)
    top, bottom, left, right = ink(picture := player.picture())
    assert top > 440 and left > 550
    assert np.ptp(picture[top:bottom, left:right]) > 200


def test_hud_is_sharp_at_every_quality_and_scales_for_hidpi(play, scene):
    def counter(quality, scale=1.0):
        player = play(scene("pass"), size=SIZE, hud="fps", quality=quality)
        player.display.scale = scale
        return player.picture()

    assert (counter("minimum") == counter("ultra")).all()
    (_, _, left, right), (_, _, wide_left, wide_right) = (
        ink(counter("medium")),
        ink(counter("medium", 2)),
    )
    assert wide_right - wide_left == approx(2 * (right - left), rel=0.15)


def test_full_hud_is_one_draw_call(play, scene, monkeypatch):
    player, calls = play(scene("pass"), size=SIZE, hud="full"), []
    render = moderngl.VertexArray.render
    monkeypatch.setattr(moderngl.VertexArray, "render", lambda *a: calls.append(render(*a)))
    player.press("f1", "space")
    calls.clear()
    player.frames(100)
    assert len(calls) - 100 in range(6)  # The further ones paint its picture again.


def test_graph_marks_hitches_and_quality_changes(play, scene):
    def count(color):
        return (player.picture()[70:142, 20:280] == color).all(axis=2).sum()

    hitch, change, cpu = (255, 84, 104), (212, 155, 255), (92, 184, 255)
    player = play(scene("pass"), size=SIZE, hud="full")
    player.frame_cost = lambda: 0.02
    player.frames(30)
    assert count(cpu) > 500 and count(hitch) == count(change) == 0
    player.clock.now += 0.1
    player.press("q")
    assert count(hitch) > 0 and count(change) > 0


def test_figures():
    history = RecentFrames()
    for index in range(200):
        history.add(record(index, 0.05 if index in (3, 4) else [0.001, 0.004][index % 2]))
    figures = history.figures()
    assert (figures.instant_fps, figures.average_fps, figures.low_1_percent_fps) == approx(
        (250, 400, 20)
    )


@pytest.mark.parametrize(
    ("cpu", "gpu", "bound"), [(8, 2, "CPU-bound"), (2, 8, "GPU-bound"), (2, 3, "waiting")]
)
def test_bound(cpu, gpu, bound):
    history = RecentFrames()
    history.add(record(cpu_time=cpu / 1e3, gpu_time=gpu / 1e3, work_time=(cpu + gpu) / 1e3))
    assert history.figures().bound == bound


def test_keys_are_acknowledged_and_shown(play, scene):
    body = """
        taps = Param(8, low=1, high=32)
        gain = Param(0.5, low=0, high=1)
        def update(self, dt): self.show("twice", 2 * self.taps)
    """
    player = play(scene(body), size=SIZE, quality="auto")
    blank = player.picture()
    keys = "q", "]", "]", "[", "space", "l", "p", "=", "tab", "-", "g", "h"
    events = said(player.press(*keys) + player.frames())
    assert len([event for event in events if "loading" not in event]) == len(keys)
    status = player.run.status()
    rows = {row.label: row.value + row.detail for row in status.settings + status.scene}
    assert rows["quality"] == "high, auto, 640x480"
    assert (rows["scene"], rows["time scale"], rows["FPS cap"]) == ("paused", "2x", "15")
    assert rows["frame pacing"] == "frame skipping"
    assert (rows["taps"], rows["gain"], rows["twice"]) == ("9", "0.45", "18")
    assert (player.picture()[400:450, 500:] != blank[400:450, 500:]).any()


@pytest.mark.slow
def test_font_draws_chinese_and_outlasts_a_full_atlas(play, scene):
    if not CHINESE_FONT.exists():
        pytest.skip("needs fonts-wqy-microhei")
    player = play(scene("pass"), size=SIZE, font=CHINESE_FONT)

    def message(text):
        player.run.hud.say(f"x {text}")
        return player.picture()

    first = message("帧率")
    assert (first != message("质量")).any()
    for start in range(0x4E00, 0x4E00 + 6000, 200):
        message("".join(map(chr, range(start, start + 200))))
    assert (message("帧率") == first).all()


CROWDED = """
size_of_army = Param(3)
def update(self, dt):
    self.show("enemies", 12)
    for n in range(40):
        with self.timed(f"part {n}"): self.work(n)
def work(self, n): pass
"""


def texts_shown(player, monkeypatch):
    """With the baseline of each."""
    texts, canvas = {}, player.run.hud._canvas
    draw = canvas.text
    monkeypatch.setattr(
        canvas, "text", lambda t, x, y, *a, **k: (texts.update({t: y}), draw(t, x, y, *a, **k))[1]
    )
    player.seconds(0.3)
    return texts


@pytest.mark.parametrize("size", [(640, 360), (480, 270), (1280, 720), (320, 600)])
@pytest.mark.slow
def test_the_panel_fits_keeps_what_matters_and_says_what_is_folded(play, scene, monkeypatch, size):
    player = play(scene(CROWDED), size=size, hud="full")
    player.scene.work = lambda n: player.clock.sleep(0.003 * (n == 37))
    player.seconds(0.6)
    player.clock.now += 0.1
    player.seconds(0.3)
    texts = texts_shown(player, monkeypatch)
    assert {"part 37", "enemies", "size_of_army", "100 ms"} <= texts.keys()
    assert max(texts.values()) < size[1] - 8
    assert any(text.endswith("more rows do not fit") for text in texts)


@pytest.mark.parametrize(("height", "folded"), [(720, False), (175, True)])
def test_a_section_is_indented_only_under_one_that_is_shown(
    play, scene, monkeypatch, height, folded
):
    body = """
        def update(self, dt):
            with self.timed("inner"): pass
    """
    player = play(scene(body), size=(400, height), hud="full")
    player.seconds(0.3)
    lefts = {}
    monkeypatch.setattr(
        player.run.hud._canvas, "text", lambda text, x, *rest, **more: lefts.update({text: x})
    )
    player.seconds(0.3)
    assert ("update" not in lefts) == folded == (lefts["inner"] == lefts["Sections, ms"])


def test_a_window_too_small_for_the_panel_says_so(play, scene, monkeypatch):
    player = play(scene(CROWDED), size=(200, 120), hud="full")
    assert list(texts_shown(player, monkeypatch)) == ["-- FPS, no room for the HUD"]


def test_overlapping_panels_are_blended_once(play, scene):
    player = play(scene("background = (1, 1, 1)"), size=(320, 240), hud="full")
    player.seconds(0.3)
    beside = player.picture()[12, 12]
    player.press("f1")
    assert (player.picture()[12, 12] == beside).all() and beside.tolist() == approx(
        (42, 44, 50), abs=1
    )


def test_the_last_of_very_many_texts_is_drawn(play, scene):
    body = """
        background = (0, 0, 0)
        def update(self, dt):
            for n in range(2000):
                self.text("12345678", (0, 0))
            self.text("last", (1, 1), color=(1, 0, 0))
    """
    assert play(scene(body), size=(200, 100)).picture()[:20, -40:, 0].max() > 200


def test_the_compact_hud_is_the_default_and_has_only_what_is_not(play, scene, monkeypatch):
    assert Settings().hud == "compact"
    player = play(scene(CROWDED), size=(1280, 720), hud="compact")
    texts = texts_shown(player, monkeypatch)
    assert {"Frame", "CPU", "GPU", "draws", "memory", "vsync", "quality", "enemies"} <= texts.keys()
    assert not {"time scale", "FPS cap", "size_of_army", "part 1", "hitch"} & texts.keys()
    player.press("]", "l", "=")
    player.seconds(2)
    player.scene.work = lambda n: player.clock.sleep(0.01)
    player.frames()
    player.scene.work = lambda n: None
    player.seconds(0.3)
    assert {"time scale", "FPS cap", "size_of_army", "hitch"} <= texts.keys()


def test_the_compact_hud_covers_7_percent_at_most(play, scene):
    body = "def update(self, dt): [self.show(f'a long name {n}', 'x' * 80) for n in range(30)]"
    player = play(scene(body), size=(1280, 720), hud="compact")
    player.seconds(0.6)
    player.clock.now += 0.3
    player.seconds(0.3)
    covered = (player.picture() != player.picture()[0, 0]).any(axis=2)
    assert 0.05 < covered.mean() <= 0.07


def test_the_graph_names_vsync_and_the_governors_floor(play, scene, monkeypatch):
    player = play(scene("pass"), size=SIZE, hud="compact", quality="auto", screen=PretendScreen(60))
    player.seconds(1)
    assert {"vsync 16.7 ms", "vsync-bound", "F1: keys"} <= texts_shown(player, monkeypatch).keys()
    player.frame_cost = lambda: 0.025
    player.seconds(1)
    assert {"governor 33.3 ms", "CPU-bound"} <= texts_shown(player, monkeypatch).keys()


def test_v_and_q_say_what_they_did_to_the_frame_time(play, scene):
    player = play(scene("pass"), hud="compact", screen=PretendScreen(60))
    player.frame_cost = lambda: 0.004 * (1 + player.quality.level)

    def answer_to(key):
        player.seconds(0.5)
        player.press(key)
        player.seconds(0.5)
        return player.run.hud.messages[-1][0]

    assert re.fullmatch(
        r"quality low: frame still 16.7 ms, its work 12.0 to 8.0\d ms", answer_to("q")
    )
    assert re.fullmatch(r"vsync off: frame 16.7 to 8.\d\d ms", answer_to("v"))
