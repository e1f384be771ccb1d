"""Changes that pass by their mean error at rest, and still show."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sandbox.measure.timers import FinishTimer
from sandbox.runtime.loading.loader import open_scene
from sandbox.runtime.session import Session
from sandbox.runtime.settings import Settings
from sandbox.tools.tune import trial
from sandbox.tools.tune.edges import has_new_edge
from sandbox.tools.tune.search import MAX_ERROR, Search
from sandbox.tools.tune.tuned_copy import save_for_copy, write_tuned_copy
from tests.support import cli, pixels, rendered

pytestmark = pytest.mark.own_driver

LOOP = """#define N 40
HEAD
void mainImage(out vec4 o, vec2 p) {
    float sum = 0.;
    for (int i = 0; i < N; i++) sum += .02 + 1e-7 * sin(sum);
    o = vec4(SHOWN);
}"""
KEY = "texelFetch(iChannel0, ivec2(71, 0), 0).x"


def advised(path, monkeypatch):
    def pretend_time(session):
        chosen = session.file.chosen
        return (1e-5 * chosen.get("N", 40) * (0.1 if chosen.get("FAST") else 1),) * 2

    monkeypatch.setattr(trial, "_timed", pretend_time)
    settings = Settings(size=(160, 60), quality="medium", headless=True, duration=1e4)
    with Session(path, settings, "render", open_scene(path).scene_type) as session:
        session.start(FinishTimer)
        advice = Search(session, 0, MAX_ERROR, lambda _: None).advice()
    return [change.values for change in advice.changes]


@pytest.mark.parametrize(
    ("head", "shown", "is_advised"),
    [
        ("", "iMouse.z < -9. ? sum : .5", True),
        ("", "iMouse.z > 0. ? sum : .5", False),
        ("", "iMouse.x > .7 * iResolution.x ? sum : .5", False),
        ('#iChannel0 "keyboard"', f"{KEY} > .5 ? sum : .5", False),
        ("", "p.x == 80.5 && sum < .79 ? .53 : .5", False),
        ('#iChannel0 "self"', "texture(iChannel0, p).x * 1e-9 + (iFrame > 300 ? sum : .5)", False),
    ],
)
@pytest.mark.slow
def test_what_shows_only_with_input_as_a_seam_or_late(write, monkeypatch, head, shown, is_advised):
    path = write("a.glsl", LOOP.replace("HEAD", head).replace("SHOWN", shown))
    assert bool(advised(path, monkeypatch)) == is_advised


@pytest.mark.slow
def test_a_milder_number_is_advised_if_half_shows_only_late(write, monkeypatch):
    shown = "iTime > 10. ? min(sum, .5) : .5"
    path = write("a.glsl", LOOP.replace("HEAD", "").replace("SHOWN", shown))
    assert advised(path, monkeypatch) == [{"N": 28}]


def test_an_edge_that_only_moves_is_not_new():
    plain = np.zeros((60, 160, 3), "u1")
    plain[:, 80:] = 200
    speckled = plain.copy()
    speckled[::9, ::9] += 20
    assert not has_new_edge(plain, plain[:, np.arange(1, 161).clip(0, 159)])
    assert not has_new_edge(plain, speckled)
    faint = 5 * (np.indices((60, 160, 3)).sum(axis=0) // 4 % 2).astype("u1")
    assert has_new_edge(faint, faint + 12 * (np.arange(60) > 30).astype("u1")[:, None, None])
    assert has_new_edge(plain, plain + 8 * (np.arange(60) > 30).astype("u1")[:, None, None])


SWITCHED = """#version 330
#define WARM
#ifndef GUARD
#define GUARD
#endif
void mainImage(out vec4 o, vec2 p) {
    o = vec4(0);
#if 0
#elif defined(FAST)
    o.g = 1.;
#endif
#ifdef WARM
    o.r = 1.;
#endif
}"""


def test_switches_can_be_set_and_written(write):
    path = write("a.glsl", SWITCHED)
    assert rendered(path)[0, 0].tolist() == [255, 0, 0]
    assert rendered(path, FAST="true", WARM="false")[0, 0].tolist() == [0, 255, 0]
    assert "no parameter" in cli("render", path, "-o", "a.png", "--set", "GUARD=0", status=2).stderr
    (copy,) = write_tuned_copy(path, {"FAST": True, "WARM": False}, Path("b.glsl").absolute())
    assert copy.read_text().startswith("#version 330\n#define FAST\n#undef WARM\n")
    assert rendered(copy)[0, 0].tolist() == [0, 255, 0]


@pytest.mark.slow
def test_a_switch_that_saves_time_is_advised(write, monkeypatch):
    code = LOOP.replace("HEAD", "#ifdef FAST\n#endif").replace("SHOWN", "sum")
    assert advised(write("a.glsl", code), monkeypatch) == [{"FAST": True}]


def test_a_copy_elsewhere_keeps_its_images_and_parameters(write):
    Image.new("RGB", (4, 4), (255, 0, 0)).save("a.png")
    Image.new("RGB", (4, 4), (0, 255, 0)).save("b.png")
    code = (
        "void mainImage(out vec4 o, vec2 p) { o = texture(iChannel0, p) + texture(iChannel1, p); }"
    )
    inputs = [
        {"channel": n, "type": "texture", "filepath": f"/media/{name}.png"}
        for n, name in enumerate("ax")
    ]
    path = write("a.json", json.dumps({"renderpass": [{"code": code, "inputs": inputs}]}))
    output = Path("out/a.json").absolute()
    output.parent.mkdir()
    Image.new("RGB", (4, 4)).save("out/a.png")
    write_tuned_copy(path, {}, output)
    save_for_copy(path, {"iChannel1": "b.png"}, output)
    assert rendered(output)[0, 0].tolist() == [255, 255, 0]
    assert pixels("out/a.png").max() == 0
