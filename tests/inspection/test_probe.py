import json
import math
import textwrap
from pathlib import Path

import pytest
from pytest import approx

from sandbox.errors import InputError
from sandbox.inspection.instrument import draw_instrumented
from sandbox.inspection.nan_search import findings_of, nan_searches
from sandbox.inspection.shaders import shaders_at
from sandbox.inspection.subject import SceneSubject
from tests.inspection.support import probed, started
from tests.support import cli, pixels

SHADER = """
    #define TWICE(x) (2. * (x))
    struct Ray { vec2 from; int hits[2]; bool is_lit; };
    const float GAIN = 3.;
    float seed;
    float next() { return seed += 1.; }
    float half_of(float x) {
        if (x > 2.) return x / 2.;
        return 0.;
    }
    void mainImage(out vec4 o, vec2 p) {
        float sum = 0.;
        for (int i = 0; i < 4; i++) {
            sum += half_of(float(i + 1));
            if (sum > 1.) break;
        }
        for (int n = 0; n < 3; n++) sum += float(n);
        Ray ray = Ray(p, int[2](-7, 2147483647), true);
        float sample = next() +
            next();
        if (p.x < 2.)
            sum = -1.;
        else if (p.x > 9.) {
            discard;
        }
        // Nothing is here.
        o = vec4(sum, sample, ray.from);
    }
"""


@pytest.mark.parametrize(
    ("line", "expression", "values"),
    [
        (11, "p", [[3.5, 2.5]]),
        (12, "i", [0, 1, 2]),
        (13, "vec2(i, sum)", [[0, 0], [1, 0], [2, 1.5]]),
        (14, "sum", [0, 0, 1.5]),  # also when it leaves by the break
        (15, "sum", [1.5]),
        (6, "x", [1, 2, 3]),
        (7, "x", [1, 2, 3]),
        (8, "x", [1, 2]),
        (5, "seed", [1, 2]),  # after the returned value has been worked out
        (16, "sum", [4.5]),
        (16, "sum + float(n)", [1.5, 3.5, 6.5]),
        (17, "ray", [[3.5, 2.5, -7, 2147483647, True]]),
        (17, "uvec2(ray.hits[0], 5)", [[2**32 - 7, 5]]),
        (17, "mat3x2(0.1)", [[0.1, 0, 0, 0.1, 0, 0]]),
        (18, "sample", [3]),
        (19, "TWICE(sample) + GAIN + half_of(8.) + iTime", [13]),
        (20, "p.x < 2.", [False]),
        (21, "sum", []),
        (22, "sum", [4.5]),
        (3, "GAIN", [3]),
        (27, "o", [[4.5, 3, 3.5, 2.5]]),
    ],
)
@pytest.mark.slow
def test_values_after_a_line(write, line, expression, values):
    assert probed(write("a.glsl", SHADER), line, expression) == values


@pytest.mark.parametrize("loop", ["\n    o.x += 1.;", "{\n    o.x += 1.; }", "{ o.x +=\n    1.; }"])
def test_a_loops_last_line_runs_in_each_round(write, loop):
    code = f"void mainImage(out vec4 o, vec2 p) {{ for (int i = 0; i < 2; i++) {loop} }}"
    assert probed(write("a.glsl", code), 2, "o.x") == [1, 2]


def test_a_discarded_pixel_has_the_values_up_to_there(write):
    path = write("a.glsl", SHADER)
    assert probed(path, 23, "sum", (12, 0)) == [4.5]
    assert probed(path, 26, "sum", (12, 0)) == []


@pytest.mark.own_driver
@pytest.mark.parametrize(
    ("line", "expression", "message"),
    [
        (13, "summ", "a.glsl:13 has no variable summ; try sum"),
        (11, "ray", "has no variable ray"),
        (13, "sum +", "not a GLSL expression"),
        (13, "sum; discard", "not a GLSL expression"),
        (13, "", "not a GLSL expression"),
        (13, "sum++", "changes a variable"),
        (13, "next()", "next changes a variable"),
        (13, "p + vec3(1)", "the driver refuses that expression: .*a.glsl:13"),
        (25, "sum", "a.glsl:25 has no shader code"),
        (99, "sum", "has no line 99"),
        ("b.glsl:3", "sum", "there are a.glsl"),
        ("x", "sum", "N or FILE:N"),
    ],
)
def test_refusals_name_the_cause(write, line, expression, message):
    with pytest.raises(InputError, match=message):
        probed(write("a.glsl", SHADER), line, expression)


NODES = """
    def setup(self):
        self.camera.position = (0, 0, 5)
        for z, x in (-1, 0), (1, 0), (0, 0), (2, 30):
            self.add(cube(), (x, 0, z), shader="a.frag").uniforms["tag"] = z
"""
SURFACE = """
    #include "lib.glsl"
    in vec3 v_world;
    uniform float tag;
    out vec4 color;
    void main() { color = vec4(tripled(tag)); }
"""


def test_a_scenes_own_shader_gives_its_nearest_surface(scene, write):
    write("a.frag", SURFACE)
    write("lib.glsl", "float tripled(float x) {\n    return 3. * x;\n}")
    path = scene(NODES)
    assert probed(path, 5, "vec2(tag, v_world.z)", (8, 6)) == [approx([1, 1.5])]
    assert probed(path, "LIB.glsl:2", "x", (8, 6)) == [1]
    assert probed(path, 5, "tag", (0, 0)) is None


def test_an_earlier_pass_from_a_nearer_camera_hides_nothing(scene, write):
    write("a.frag", SURFACE)
    write("lib.glsl", "float tripled(float x) { return 3. * x; }")
    mirror = """
        def before_draw(self):
            self.mirror = getattr(self, "mirror", None) or self.framebuffer()
            self.draw_nodes(self.mirror, Camera(position=(0, 0, -3)))
    """
    path = scene(textwrap.dedent(NODES) + textwrap.dedent(mirror))
    assert probed(path, 5, "tag", (8, 6)) == [1]


def export(write, image, buffer="", common=""):
    reads = [{"channel": 0, "type": "buffer", "id": "257"}]
    tabs = [
        {"type": "common", "name": "Common", "code": common},
        {"type": "buffer", "name": "Buffer A", "code": buffer, "outputs": [{"id": "257"}]},
        {"type": "image", "name": "Image", "code": image},
    ]
    return write("a.json", json.dumps({"renderpass": [tab | {"inputs": reads} for tab in tabs]}))


def main(body):
    reading = "o = texelFetch(iChannel0, ivec2(p), 0);"
    return f"void mainImage(out vec4 o, vec2 p) {{\n{reading}\n{body}\n}}"


def test_tabs_have_their_own_lines_and_the_frame_is_that_of_render(write):
    path = export(write, main("o *= 2.;"), main("o += 1.;"))
    assert probed(path, "Buffer A:3", "vec2(o.x, iFrame)", at=0.1) == [[7, 6]]
    assert probed(path, 3, "o.x", at=0.1) == [14]


def found(path):
    with started(path) as session:
        instruments, _ = nan_searches(shaders_at(SceneSubject(session), 0))
        draw_instrumented(SceneSubject(session), instruments)
        return [(f.place.number, f.operation, f.kind, f.pixels) for f in findings_of(instruments)]


@pytest.mark.parametrize(
    ("fault", "findings"),
    [
        ("v = vec3(x);", []),
        ("v = clamp(vec3(sqrt(x - 0.5)), 0., 1.);", [(4, "sqrt", "NaN", 48)]),
        ("v = vec3(x > 0. ? 1. / x : 0.);", []),
        ("v = vec3(1. / (1. + 1. / x));", [(4, "/", "infinity", 48)]),
        ("v /= x;", [(4, "/=", "NaN", 48)]),
        ("v = vec3(1) +\nnormalize(vec3(x));", [(5, "normalize", "NaN", 48)]),
        ("v.x = 1e30 * (2. - x)\n* 1e30;", [(5, "*", "infinity", 192)]),
        ("mat2 m = inverse(mat2(x));", [(4, "inverse", "NaN", 48)]),
        ("if (acos(2. - x) > 9.) v++;", [(4, "acos", "NaN", 48)]),
        (
            "v.x = min(log(x * 0.), 1.);\nv.y = sqrt(x - 0.5);",
            [(4, "log", "infinity", 192), (5, "sqrt", "NaN", 48)],
        ),
    ],
)
@pytest.mark.slow
def test_the_line_that_first_makes_one_is_named(write, fault, findings):
    code = f"""void mainImage(out vec4 o, vec2 p) {{
        float x = step(4., p.x);
        vec3 v = vec3(x);
        {fault}
        o = vec4(pow(max(v * 2., 0.), vec3(0.45)), 1);
    }}"""
    assert found(write("a.glsl", code)) == findings


@pytest.mark.own_driver
@pytest.mark.slow
def test_the_command_gives_json_and_a_picture(write):
    path = write("a.glsl", SHADER)
    options = "--size", "16x12", "--line", 21, "--value", "vec2(p.x / 2., sqrt(p.y - 1.))"
    done = cli("probe", path, *options, "--pixel", "1,0", "-o", "v.png", "--range=0,1", "--json")
    figures = json.loads(done.stdout)
    assert figures["values"] == [[0.75, "NaN"]] and figures["pixels"] == 24
    assert figures["components"][1]["nan"] == 2
    picture = pixels("v.png")
    assert picture.shape == (12, 16, 3) and picture[-2, 0].tolist() == approx(
        [64, 255 * math.sqrt(0.5), 0], abs=1
    )
    assert picture[-1, 0, 1] == 0 < picture[-1, 0, 2] and picture[0, 9].max() < 80
    text = cli("probe", path, "--size", "16x12", "--line", 13).stdout
    assert "sum (float) at pixel 8,6, where the line runs 3 times" in text
    assert "outside the 16x12" in cli("probe", path, *options, "--pixel", "16,0", status=2).stderr


@pytest.mark.own_driver
@pytest.mark.slow
def test_a_nan_in_a_buffer_is_traced_to_the_frame_that_made_it(write):
    path = export(write, main(""), main("o += sqrt(abs(float(iFrame - 3)) - step(p.x, 1.));"))
    figures = json.loads(cli("probe", path, "--nan", "--at", 1, "--size", "8x4", "--json").stdout)
    (nan,) = figures["nans"]
    assert (Path(nan["file"]), nan["tab"], nan["line"], nan["pixels"]) == (path, "Buffer A", 3, 4)
    assert figures["found_at_s"] == approx(3 / 60)


@pytest.mark.parametrize(
    ("code", "operation", "kind"),
    [
        ("pow(x - 1., 2.5)", "pow", "NaN"),
        ("pow(vec2(1, x - 1.), vec2(3.)).x", "pow", "NaN"),
        ("pow(x, 0.)", "pow", "NaN"),
        ("mod(vec2(1), x).x", "mod", "NaN"),
        ("acos(2. + x)", "acos", "NaN"),
        ("normalize(vec3(x)).x", "normalize", "NaN"),
        ("atan(x, x)", "atan", "undefined"),
        ("smoothstep(1., x, vec2(0.5)).x", "smoothstep", "undefined"),
        ("clamp(0.5, 1, x)", "clamp", "undefined"),
        ("float(7 / n)", "/", "undefined"),
        ("float(3 * (n - 1) % 2)", "%", "undefined"),
        ("float((n -= 3, n %= 2))", "%=", "undefined"),
        ("float(1 << n + 32)", "<<", "undefined"),
        ("float(uvec2(x - 2., 1).x)", "uvec2", "undefined"),
        ("table[n + 2]", "the index", "undefined"),
        ("p[n - 1]", "the index", "undefined"),
    ],
)
@pytest.mark.slow
def test_what_glsl_leaves_undefined_is_named_whatever_the_driver_gives(
    write, code, operation, kind
):
    shader = """void mainImage(out vec4 o, vec2 p) {
        float x = step(1.0, p.x) * 0.5, table[2] = float[](1., 2.);
        int n = int(2. * x);
        o = vec4(0);
        if (p.x < 1.) o.x = CODE;
        o.y = table[n] + float(n % 2 << 1) + pow(x + 1., 2.) + smoothstep(0., 1., x);
    }"""
    (finding,) = found(write("a.glsl", shader.replace("CODE", code)))
    assert finding[:3] == (5, operation, kind)


def test_an_undefined_result_hides_no_nan(write):
    body = "float x = smoothstep(1., 0., p.x);\no = vec4(pow(-p.x, 0.5));"
    kinds = [(line, kind) for line, _, kind, _ in found(write("a.glsl", main(body)))]
    assert kinds == [(4, "NaN"), (3, "undefined")]


@pytest.mark.parametrize(
    "code",
    [
        "void mainImage(out vec4 o, vec2 p) { int n = 0; while (bool go = n < 3) n++;"
        " for (; bool go = n < 5;) n++; o = vec4(sqrt(4.5 - float(n))); }",
        "#define mainImage(o, p) o = vec4(sqrt(-p.x))",
        "layout(origin_upper_left) in vec4 gl_FragCoord; out vec4 c;"
        " void main() { c = vec4(sqrt(-gl_FragCoord.y)); }",
    ],
)
def test_rare_but_valid_glsl_can_be_inspected(write, code):
    assert [each[:3] for each in found(write("a.frag", code))] == [(1, "sqrt", "NaN")]


@pytest.mark.parametrize("name", ["gl_FragColor", "gl_FragData[0]"])
def test_the_old_names_of_the_output_have_its_value(write, name):
    path = write("a.frag", f"void main() {{\n{name} = vec4(0.25, 0.5, 0.75, 1);\n}}")
    assert probed(path, 2, name) == [[0.25, 0.5, 0.75, 1]]
