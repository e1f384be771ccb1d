import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pytest import approx

from sandbox import bundled
from sandbox.errors import InputError, SandboxError, SceneError
from sandbox.glsl.source import Line, joined, read_lines
from sandbox.graphics.compiler import explain, read_stages
from sandbox.scene.viewers.shader_passes import read_passes
from sandbox.sources import Sources
from tests.support import rendered

SHADERTOY = """
// Dégradé
#define MIX(a, b) \\
    vec4(a, b, 0.0)
float round(float x) { return x; }
float noise2(float common) { return common; }
void mainImage(out vec4 o, in vec2 p) { o = MIX(p / iResolution.xy, noise2(round(iTime)) / 4.0); }
"""
WEBGL = """
#ifdef GL_ES
precision mediump float;
#endif
#extension GL_OES_standard_derivatives : require
uniform vec2 u_resolution;
uniform float u_time;
uniform sampler2D texture;
varying vec2 v_texcoord;
void main() { gl_FragColor = vec4(v_texcoord, u_time / 4.0, texture2D(texture, u_resolution).a); }
"""
ES3 = """#version 300 es
precision highp float;
uniform vec2 iResolution;
uniform float iTime;
out vec4 result;
void main() { result = vec4(gl_FragCoord.xy / iResolution, iTime / 4.0, 1.0); }
"""
COUNTER = """
#iChannel0 "self"
void mainImage(out vec4 o, in vec2 p) {
    o = iFrame == 0 ? vec4(0) : texelFetch(iChannel0, ivec2(p), 0) + vec4(1.0 / 255.0);
}
"""


def validate(stages):
    """Under 420 as well: under 330, the validator lets through what macOS refuses."""
    for stage, lines in stages.items():
        for version in "330", "420":
            code = joined(lines).replace("#version 330", f"#version {version}")
            command = ["glslangValidator", "--stdin", "-S", stage[:4]]
            done = subprocess.run(command, input=code, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("source", [SHADERTOY, WEBGL, ES3], ids=["shadertoy", "webgl", "es3"])
@pytest.mark.parametrize("quality", ["ultra", "minimum"])
@pytest.mark.slow
def test_shaders_run_unchanged_in_their_own_colours(source, quality):
    path = Path("dégradé.GLSL").absolute()
    path.write_text(source, encoding="utf-8-sig", newline="\r\n")
    picture = rendered(path, 2, quality=quality)
    assert picture[12, 48].tolist() == approx([48.5 / 64 * 255, 35.5 / 48 * 255, 128], abs=1)
    sources = Sources(path.parent)
    validate(read_passes(path, sources, {})[0][0].stages(opaque=True))


PROGRAMS = [
    *(path for path in sorted(bundled.SHADERS.rglob("*.frag")) if path.name != "clock.frag"),
    bundled.SHADERS / "sprite.glsl",
    bundled.SHADERS / "sandbox/hud.glsl",
    bundled.SHADERS / "sandbox/tiles/stretch.glsl",
]


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.name)
@pytest.mark.own_driver
@pytest.mark.slow
def test_bundled_shaders_are_strict(path):
    validate(read_stages(path, Sources(path.parent), defines=["TEXTURED", "TAPS 3", "TILE 8"]))


@pytest.mark.parametrize("mistake", ["float x = nowhere;", "float x = ;"])
def test_error_names_the_line_through_nested_includes(write, mistake):
    write(
        "a.glsl", '\n/* two\nlines */\n#include "lib/b.glsl"\nvoid mainImage(out vec4 o, vec2 p) {}'
    )
    write("lib/b.glsl", '// #include "commented_out.glsl"\n#include "c.glsl"\n#include "c.glsl"')
    inner = write("lib/c.glsl", f"float fine;\n\n{mistake}\n")
    with pytest.raises(SceneError, match=f"^{inner}:3: "):
        rendered("a.glsl")


@pytest.mark.parametrize(
    "log", ["0:2(5): error: bad", "0(2) : error C1008: bad", "ERROR: 0:2: bad"]
)
def test_every_vendors_log_is_understood(log):
    lines = [Line("#version 330"), Line("oops", Path("mine.frag"), 41)]
    text = explain(
        f"GLSL Compiler failed\n\nfragment_shader\n====\n{log}\n", {"fragment": lines}, Path("x")
    )
    assert text.startswith("mine.frag:41: error") and "bad" in text


FILLER = st.sampled_from(
    ["", "  ", '// é #include "x"', "/* a\nb */", "#define A \\\n 1", "int a;"]
)


@given(
    st.lists(st.lists(FILLER, max_size=5), min_size=1, max_size=5), st.sampled_from(["\n", "\r\n"])
)
@pytest.mark.own_driver
def test_every_line_knows_its_origin(fillers, line_end):
    with tempfile.TemporaryDirectory() as folder:
        for depth, filler in enumerate(fillers):
            include = [f'#include "{depth + 1}.glsl"'] * (depth + 1 < len(fillers))
            text = "\n".join(
                [*filler, f"int before{depth};", *include, *filler, f"int after{depth};"]
            )
            Path(folder, f"{depth}.glsl").write_text(text, encoding="utf-8", newline=line_end)
        lines = read_lines(Path(folder, "0.glsl"), Sources(Path(folder)))
        marked = [line for line in lines if "before" in line.text or "after" in line.text]
        assert len(marked) == 2 * len(fillers) and joined(lines).isascii()
        for line in marked:
            assert line.path.read_text("utf-8").split("\n")[line.number - 1] == line.text


MAIN = "\nvoid mainImage(out vec4 o, vec2 p) { o = vec4(1); }"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('#include "b.glsl"' + MAIN, r"b.glsl:1: include cycle: a.glsl -> b.glsl -> a.glsl"),
        ('#include "gone.glsl"' + MAIN, r"a.glsl:1: cannot find gone.glsl"),
        ("vec2 mainSound(int s, float t) {}", r"sound \(mainSound\) is not supported"),
        ('/*{"ISFVSN": "2"}*/' + MAIN, "is an ISF shader"),
        ("varying vec3 v_light; void main() { gl_FragColor = v_light.xyzz; }", "nothing feeds"),
        (MAIN[:-3], "cut off"),
        (MAIN + " /* and", "cut off"),
        ("", "empty"),
        ("x" * 5_000_000, "may be 4 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_the_cause(write, source, message):
    write("a.glsl", source), write("b.glsl", '#include "a.glsl"')
    with pytest.raises(SandboxError, match=message):
        rendered("a.glsl")


@pytest.mark.slow
@pytest.mark.own_driver
def test_includes_that_multiply_are_refused(write):
    for n in range(40):
        write(f"{n}.glsl", f'#include "{n + 1}.glsl"\n' * 2)
    write("40.glsl", "int a;")
    with pytest.raises(InputError, match="over 200,000 lines"):
        rendered("0.glsl")


@pytest.mark.parametrize(
    ("source", "params"),
    [
        (
            '#iChannel1 "file://pic.png"\nvoid mainImage(out vec4 o, vec2 p) {'
            "o = texture(iChannel1, p / iResolution.xy) * iChannelResolution[1].y / 16.0; }",
            {},
        ),
        (
            "uniform sampler2D u_tex0; // pic.png\nvarying vec2 v_texcoord;\n"
            "void main() { gl_FragColor = texture2D(u_tex0, v_texcoord); }",
            {},
        ),
        (
            "void mainImage(out vec4 o, vec2 p) { o = texture(iChannel0, p / iResolution.xy); }",
            {"iChannel0": "pic.png"},
        ),
    ],
)
def test_image_channels(write, source, params):
    Image.fromarray(np.repeat([[[200, 0, 0]], [[0, 0, 90]]], 8, axis=0).astype("u1")).save(
        "pic.png"
    )
    assert rendered(write("a.frag", source), **params)[[10, 38], 5].tolist() == [
        [200, 0, 0],
        [0, 0, 90],
    ]


def test_feedback_steps_once_a_frame_and_buffers_run_first(write):
    write("count.glsl", COUNTER)
    write(
        "show.glsl",
        '#iChannel2 "file://count.glsl"\n'
        "void mainImage(out vec4 o, vec2 p) { o = 2.0 * texture(iChannel2, vec2(0.5)); }",
    )
    assert rendered("count.glsl", 1)[5, 5].tolist() == [60] * 3
    assert rendered("show.glsl", 1)[5, 5].tolist() == [120] * 3


def test_glslviewer_double_buffer(write):
    source = """
        uniform sampler2D u_doubleBuffer0;
        varying vec2 v_texcoord;
        void main() {
            gl_FragColor = texture2D(u_doubleBuffer0, v_texcoord);
        #ifdef DOUBLE_BUFFER_0
            gl_FragColor += 1.0 / 255.0;
        #endif
        }
    """
    assert rendered(write("a.frag", source), 0.5)[5, 5].tolist() == [31] * 3


def test_feedback_outlives_quality_changes_edits_and_pauses(play, write):
    player = play(write("count.glsl", COUNTER), quality="ultra", scale=1)
    for _ in range(5):
        player.press("q")
    write("count.glsl", COUNTER + "// edited")
    player.after_save()
    player.press("space")
    moved = len({record.scene_time for record in player.records}) - 1
    assert player.picture()[0, 0].tolist() == [moved] * 3


def test_shadertoy_mouse(play, write):
    player = play(
        write("m.glsl", "void mainImage(out vec4 o, vec2 p) { o = iMouse; }"), size=(100, 100)
    )
    mouse, shader = player.stage.input.mouse, player.scene._shaders[0]
    seen = []
    for change in (
        {
            "clicked": True,
            "buttons": {"left"},
            "click_position": (0.1, 0.2),
            "drag_position": (0.1, 0.2),
        },
        {"drag_position": (0.3, 0.4)},
        {"buttons": set()},
    ):
        vars(mouse).update(change)
        player.frames()
        seen.append(shader["iMouse"].value)
    assert seen == [(10, 20, 10, 20), (30, 40, 10, -20), (30, 40, -10, -20)]


CONDITIONS = """
#define LEVEL 2
#define TWICE(n) (2 * n)
#if FANCY
#define RED 0.0
#elif LEVEL > 1 && !defined(FANCY) && TWICE(LEVEL) == 4 && __VERSION__ > 100 && MISSING == 0
#define RED 1.0
#endif
#define FANCY 1
#if FANCY
#define GREEN 1.0
#endif
void main() { gl_FragColor = vec4(RED, GREEN, 0.0, 1.0); }
"""


def test_undefined_name_in_a_condition_is_zero_even_for_a_strict_compiler(write):
    path = write("a.frag", CONDITIONS)
    assert rendered(path)[0, 0].tolist() == [255, 255, 0]
    # Under an ES version, the reference compiler refuses such a name, as Apple's always does.
    ours = joined(read_stages(path, Sources(path.parent))["fragment"]).partition("\n")[2]
    for code, refused in (CONDITIONS, True), (ours, False):
        write("es.frag", "#version 300 es\n" + code)
        done = subprocess.run(["glslangValidator", "-E", "es.frag"], capture_output=True)
        assert bool(done.returncode) is refused


def test_no_bundled_smoothstep_has_its_edges_reversed():
    """GLSL leaves that undefined, and drivers differ."""
    files = [path for folder in (bundled.SHADERS, bundled.SCENES) for path in folder.rglob("*.*")]
    code = " ".join(path.read_text("utf-8") for path in files if path.suffix != ".pyc")
    edges = re.findall(r"smoothstep\((-?[\d.][\d.e-]*), (-?[\d.][\d.e-]*),", code)
    assert edges and [pair for pair in edges if float(pair[0]) >= float(pair[1])] == []
