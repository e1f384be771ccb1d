"""A shader file's numeric #defines and global consts are parameters."""

import json

import numpy as np
import pytest

from sandbox import Session
from sandbox.errors import InputError
from sandbox.runtime.loading.loader import open_scene
from sandbox.scene.param import params_of
from tests.support import cli, rendered

SHADER = """
    #define FINE 0
    #if FINE
    #define RED 255
    #else
    #define RED (10) // a remark
    #endif
    #define LOW -2.5e1
    #define SAME(x) x
    #define TWICE (RED * 2)
    const float A = 3, B = A * 2.;
    const int FOLLOWS = RED;
    const uint BITS = 0x4u;
    const vec3 TINT = vec3(1, .5, +1.);
    const bool LIT = true;
    void mainImage(out vec4 o, vec2 p) {
        const float LOCAL = 1.;
        o.rgb = LIT ? TINT * vec3(FOLLOWS, 15.-LOW, B + float(BITS)) / 255. : vec3(0);
    }
"""


def test_which_are_constants(write):
    params = params_of(open_scene(write("a.glsl", SHADER)).scene_type)
    expected = {"FINE": 0, "RED": 10, "LOW": -25.0, "A": 3.0, "BITS": 4}
    expected |= {"TINT": (1.0, 0.5, 1.0), "LIT": True}
    assert repr({name: param.default for name, param in params.items()}) == repr(expected)


@pytest.mark.parametrize(
    ("values", "color"),
    [
        ({}, [10, 20, 10]),
        ({"RED": "64", "LOW": "5", "A": "-0.5"}, [64, 5, 3]),
        ({"FINE": "1", "BITS": "94"}, [255, 20, 100]),
        ({"FINE": "1", "RED": "7", "LOW": "-45"}, [7, 30, 10]),
        ({"TINT": "2,0,0"}, [20, 0, 0]),
        ({"LIT": "off"}, [0, 0, 0]),
    ],
)
def test_set_changes_the_picture(write, values, color):
    assert rendered(write("a.glsl", SHADER), **values)[0, 0].tolist() == color


@pytest.mark.parametrize(
    ("values", "message"),
    [({"RED": "1.5"}, "a whole number"), ({"BITS": "-1"}, "from 0"), ({"READ": "1"}, "try RED")],
)
def test_a_bad_value_is_refused(write, values, message):
    with pytest.raises(InputError, match=message):
        rendered(write("a.glsl", SHADER), **values)


def test_a_script_sets_one_while_it_runs(write):
    with Session(write("a.glsl", SHADER), size=(8, 8)) as session:
        session.set(RED=99)
        assert np.asarray(session.picture())[0, 0, 0] == 99


def test_constants_follow_a_save_which_keeps_the_buffers(play, write):
    counter = """
        #iChannel0 "self"
        {}
        void mainImage(out vec4 o, vec2 p) {{
            o = vec4(texelFetch(iChannel0, ivec2(p), 0).x + 1. / 255., {}, 0, 1);
        }}"""
    player = play(write("a.glsl", counter.format("#define OLD 0.", "OLD")))
    assert not [row for row in player.run.status().scene if row.label == "OLD"]
    player.frames(30)
    write("a.glsl", counter.format("const float NEW = 1.;", "NEW"))
    player.after_save()
    assert player.centre()[0] > 50 and list(params_of(type(player.scene))) == ["NEW"]
    player.press("-")
    assert player.centre()[1] in (229, 230)


@pytest.mark.parametrize("declaration", ["#iUniform float tint = {}", "uniform float tint = {};"])
def test_a_uniforms_new_default_keeps_the_buffers_unless_it_was_set(play, write, declaration):
    def save(value, above=""):
        code = "o = vec4(texelFetch(iChannel0, ivec2(p), 0).x + 1. / 255., tint, 0, 1);"
        head = f'#iChannel0 "self"\n{above}{declaration.format(value)}\n'
        return write("a.glsl", f"{head}void mainImage(out vec4 o, vec2 p) {{ {code} }}")

    player = play(save(0.2))
    player.frames(30)
    save(0.4, above="// This moves it down.\n")
    player.after_save()
    assert player.centre()[0] > 50 and player.centre()[1] == 102
    player.press("=")
    assert player.centre()[1] > 102
    save(0.8)
    player.after_save()
    assert player.centre()[1] == 204


@pytest.mark.own_driver
@pytest.mark.usefixtures("fake_time")
@pytest.mark.slow
def test_compare_takes_one_for_a_side(write):
    options = "--b", "RED=60", "--size", "8x8", "--duration", 0.1, "--json"
    found = json.loads(cli("compare", write("a.glsl", SHADER), *options).stdout)
    assert found["largest_change"] == 50
