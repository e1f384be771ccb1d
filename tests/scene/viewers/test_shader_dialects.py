"""Shaders mean what they mean in the tool that they were written for."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from sandbox.display.input.events import Key
from sandbox.errors import SceneError
from sandbox.glsl.source import joined
from sandbox.runtime.loading.loader import open_scene
from sandbox.scene.param import params_of
from sandbox.scene.viewers.shader_passes import read_passes
from sandbox.sources import Sources
from tests.glsl.test_glsl import validate
from tests.support import rendered

GREEN = [0, 255, 0]


def main(body):
    return f"\nvoid mainImage(out vec4 o, vec2 p) {{ {body} }}\n"


def green_if(condition, before=""):
    return main(f"{before} o = {condition} ? vec4(0, 1, 0, 1) : vec4(1, 0, 0, 1);")


CASES = {
    "locals": green_if(
        "sum == 0.", "float sum; for (int n; n < 3; n++) { float a; sum += a; a += p.x; }"
    ),
    "out": "void f(out vec2 v) { v.x += 1.; }" + green_if("v == vec2(1, 0)", "vec2 v = p; f(v);"),
    "structs": "struct S { vec2 v[2]; }; S g;"
    + green_if("t == 0.", "float t; for (int n; n < 3; n++) { S s; t += s.v[1].y++ + g.v[0].x; }"),
    "defines": "#if !defined(GL_ES) || HW_PERFORMANCE != 1\n#error no\n#endif" + green_if("true"),
    "packing": green_if("unpackHalf2x16(packHalf2x16(vec2(1.5, -2))) == vec2(1.5, -2)"),
    "negative power": green_if("abs(pow(-4. * iTime, .5) - 2.) < .01"),
    "desktop words": green_if("sample + buffer == 3.", "float sample = 1., buffer = 2.;"),
    "off branch": '#if 0\n#include "gone.glsl"\nuniform float iTime;\nvoid main() {}\n#endif'
    + green_if("iTime == 1."),
    "unused": 'uniform samplerCube sky;\n#iChannel1 "file://gone.png"' + green_if("true"),
    "ported output": "#define gl_FragColor o" + main("gl_FragColor = vec4(0, 1, 0, 1);"),
    "glslsandbox": "uniform float time; uniform vec2 resolution;"
    "void main() { gl_FragColor = vec4(0, time * resolution.x / 64., 0, 1); }",
    "bonzomatic": "#version 410 core\nuniform float fGlobalTime; uniform vec2 v2Resolution;"
    "out vec4 c; void main() { c = vec4(0, fGlobalTime * v2Resolution.y / 48., 0, 1); }",
    "own overload": "struct H { float d; }; const float HALF = mix(0., 1., .5);"
    "H mix(H a, H b, float t) { return H(mix(a.d, b.d, t)); }"
    "float length(H h) { return h.d; } float round(const in float x) { return 7.; }"
    + green_if(
        "length(mix(H(0.), H(4.), HALF)) + round(1.) + round(vec2(.8)).x + length(v[1]) == 15."
        "&& v.length() == 2",
        "vec2 v[2]; v[1] = vec2(3, 4);",
    ),
    "own texture": "vec3 texture(float x) { return vec3(0, x, 0); } uniform sampler2D none;"
    + main("o.rgb = texture(1.);"),
    "precision": "precision highp sampler2D; precision lowp float; uniform lowp samplerCube sky;"
    + green_if("true"),
    "extensions": "#ifdef GL_OES_standard_derivatives\n"
    "#extension GL_OES_standard_derivatives : enable\n#endif\n"
    "#if defined(GL_OES_standard_derivatives) && GL_EXT_shader_texture_lod\n"
    "void main() { gl_FragColor = vec4(0, fwidth(gl_FragCoord.x), 0, 1); }\n#endif",
    "platform": "#if defined(PLATFORM_LINUX) || defined(PLATFORM_OSX) || defined(PLATFORM_WIN)\n"
    "void main() { gl_FragColor = vec4(0, 1, 0, 1); }\n#endif",
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.slow
def test_its_own_tools_meaning_holds(write, caplog, name):
    path = write("a.glsl", CASES[name])
    assert (rendered(path, 1) == GREEN).all() and not caplog.text
    stages = read_passes(path, Sources(path.parent), {})[0][-1].stages(opaque=True)
    validate(stages)
    assert not re.search(r"\bprecision\b|p +sampler", joined(stages["fragment"]))


@pytest.mark.parametrize("name", ["own overload", "extensions"])
def test_a_scenes_own_shader_has_the_same_meaning(scene, write, name):
    code = CASES[name].replace("vec2 v[2];", "vec2 v[2] = vec2[2](vec2(0), vec2(0));")
    ending = "void main() { mainImage(gl_FragColor, vec2(0)); }" if "mainImage" in code else ""
    write("a.frag", f"{code}\n{ending}")
    assert (rendered(scene("def draw(self): self.program('a.frag').draw()")) == GREEN).all()


@pytest.mark.parametrize(
    "target", ['"file://self"', r'"file:\\self"', r'"FILE:\self"', "'file://self'", "file://self"]
)
def test_a_channel_may_be_written_in_any_way(write, caplog, target):
    body = main("o = texelFetch(iChannel0, ivec2(p), 0) + 1. / 255.;")
    assert (rendered(write("a.glsl", f"#iChannel0 {target} // itself{body}"), 1) == 61).all()
    assert not caplog.text


@pytest.mark.parametrize(
    "name",
    ["lib/a b.glsl", r"lib\a b.glsl;", "'lib/a b.glsl'", "<lib/a b.glsl>", "file://lib/a b.glsl"],
)
def test_an_include_may_be_written_in_any_way(write, caplog, name):
    write("lib/a b.glsl", "const bool IS_IN = true;")
    path = write("a.glsl", f"#include {name} // a remark" + green_if("IS_IN"))
    assert (rendered(path) == GREEN).all() and not caplog.text


@pytest.mark.parametrize("kind", ["buffer", "doubleBuffer"])
@pytest.mark.parametrize(
    ("remark", "size"),
    [("16x8", "16, 8"), ("0.25", "16, 12"), (".5", "32, 24"), ("blur", "64, 48")],
)
def test_glslviewer_sizes_a_buffer_by_its_comment(write, caplog, kind, remark, size):
    code = f"""
        // uniform sampler2D u_{kind}0; // 3x3
        uniform sampler2D u_{kind}0; // {remark}
        uniform vec2 u_resolution;
        void main() {{
        #if defined(BUFFER_0) || defined(DOUBLE_BUFFER_0)
            gl_FragColor = u_resolution.xyxy;
        #else
            vec4 sizes = vec4(texture2D(u_{kind}0, vec2(0.5)).xy, textureSize(u_{kind}0, 0));
            gl_FragColor = vec4(0, sizes == vec2({size}).xyxy && u_resolution.x == 64., 0, 1);
        #endif
        }}
    """
    assert (rendered(write("a.frag", code)) == GREEN).all() and not caplog.text


@pytest.mark.parametrize("name", ["f", "pow"])
def test_an_error_lists_the_candidates(write, name):
    own = f"float {name}(float a, float b, float c) {{ return a; }}"
    with pytest.raises(SceneError) as failure:
        rendered(write("a.glsl", own + main(f"o = vec4({name}(p.x));")))
    first, line, *candidates = str(failure.value).splitlines()
    assert first.endswith(f"`{name}(float)'") and "mainImage" in line
    assert f"    float {name}(float, float, float)" in candidates


@pytest.mark.parametrize(
    ("head", "warning"),
    [
        ('#iChannel0 "file://clip.MP4"', "needs clip.MP4"),
        ('#iChannel0 "file://song.mp3"', "so it gets silence"),
        ('#iChannel0 "https://example.invalid/a.png"', "nothing is downloaded"),
        ("#iSomething 1", "#iSomething on line 1 is not supported"),
    ],
)
def test_what_is_left_out_is_named(write, caplog, head, warning):
    rendered(write("a.glsl", head + main("o = texture(iChannel0, p);")))
    assert warning in caplog.text


def test_buffers_run_from_a_to_d(write):
    def reads(name):
        return f'#iChannel0 "file://{name}.glsl"'

    write("buffer_a.glsl", reads("buffer_b") + main("o = 0. * texture(iChannel0, p) + 1.;"))
    write("buffer_b.glsl", reads("buffer_a") + main("o = texture(iChannel0, p);"))
    head = reads("buffer_a") + '\n#iChannel1 "file://buffer_b.glsl"'
    both = "texture(iChannel0, p).x * texture(iChannel1, p).x == 1."
    assert (rendered(write("image.glsl", head + green_if(both))) == GREEN).all()


def tab(name, kind, code, output="", inputs=()):
    wired = [{"channel": n, **each} for n, each in enumerate(inputs)]
    return {"name": name, "type": kind, "code": code, "outputs": [{"id": output}], "inputs": wired}


def export(*tabs):
    Path("toy.json").write_text(json.dumps({"info": {}, "renderpass": tabs}), "utf-8-sig")
    return "toy.json"


def test_export_opens_with_its_tabs_wiring_and_samplers(caplog):
    Image.fromarray(np.array([[0, 255], [9, 9]], "u1")).save("wood.png")
    sampler = {"filter": "nearest", "wrap": "clamp", "vflip": "false"}
    inputs = [
        {"type": "buffer", "id": "4dXGR8"},
        {"type": "texture", "filepath": "/media/a/wood.png", "sampler": sampler},
        {"type": "texture", "filepath": "/media/a/gone.png"},
    ]
    colors = "texture(iChannel0, p).x, texture(iChannel1, vec2(1.2, .4)).x"
    path = export(
        tab("Image", "image", main(f"o = vec4({colors}, texture(iChannel2, p).xx);"), "", inputs),
        tab("Buffer A", "buffer", main("o = vec4(FIFTH);"), "4dXGR8"),
        tab("Common", "common", "#define FIFTH .2"),
        tab("Sound", "sound", "vec2 mainSound(int s, float t) { return vec2(0); }"),
    )
    assert rendered(path)[5, 5, :2].tolist() == [51, 255]
    assert "needs gone.png" in caplog.text and "sound is not supported" in caplog.text


def test_error_in_an_export_names_the_tab_and_its_line():
    common = tab("Common", "common", "float a;\nfloat b;")
    with pytest.raises(SceneError, match=r"toy\.json, Image:2: .*nowhere"):
        rendered(export(common, tab("Image", "image", main("o = nowhere;"))))


@pytest.mark.slow
def test_cubemaps_from_six_images_and_from_a_cube_tab(write):
    for n, face in enumerate(["px", "nx", "py", "ny", "pz", "nz"]):
        Image.new("L", (4, 4), 40 * n).save(f"sky_{face}.png")
    look = main("o.r = texture(iChannel0, vec3(0, -1, 0)).r; o.g = texture(iChannel0, -p.yxy).g;")
    assert rendered(write("a.glsl", '#iChannel0 "file://sky_{}.png"' + look))[0, 0, 0] == 120
    code = "void mainCubemap(out vec4 o, vec2 p, vec3 from, vec3 ray) { o.rgb = ray * .5 + .5; }"
    image = main("o = texture(iChannel0, vec3(-2, 6, 3));")
    wired = [{"type": "cubemap", "id": "4dX3Rr"}]
    path = export(tab("Image", "image", image, "", wired), tab("Cube A", "cubemap", code, "4dX3Rr"))
    assert rendered(path)[5, 5].tolist() == approx(127.5 + np.array([-2, 6, 3]) * 127.5 / 7, abs=2)


def test_keyboard_rows_are_held_pressed_and_toggled(play):
    code = main("for (int n; n < 3; n++) o[n] = texelFetch(iChannel0, ivec2(81, n), 0).x;")
    player = play(export(tab("Image", "image", code, "", [{"type": "keyboard"}])))
    player.display.input.extend([Key(0, "q", "press")])
    seen = [player.centre(), player.centre()]
    player.display.input.extend([Key(0, "q", "release")])
    assert [*seen, player.centre()] == [[255, 255, 255], [255, 0, 255], [0, 0, 255]]
    assert player.quality.name == "medium"


def test_unset_uniforms_are_parameters(write):
    head = "#iUniform float size = 0.2 in {0.0, 2.0}\nuniform vec3 tint; uniform float unused;"
    path = write("a.glsl", head + main("o = vec4(size, tint.yz, 1);"))
    params = params_of(open_scene(path).scene_type)
    assert (sorted(params), params["size"].high, params["tint"].color) == (
        ["size", "tint"],
        2,
        True,
    )
    assert rendered(path, tint="#00ff00")[0, 0].tolist() == [51, 255, 0]
