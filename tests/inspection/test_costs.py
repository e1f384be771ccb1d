import json
import re
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from sandbox.glsl.instrumentation.counters import RunCounters
from sandbox.inspection.attribution import Attribution, StopwatchTimes
from sandbox.inspection.shader_profile import profile_shaders
from sandbox.inspection.shaders import shaders_at
from sandbox.inspection.subject import SceneSubject
from tests.inspection.support import started
from tests.support import cli

SHADER = """
    float waves(float x, int count) {
        for (int i = 0; i < count; i++)
            x = sin(x + 1.);
        return x;
    }
    float few(float x) { return waves(x, 100); }
    float many(float x) { return waves(x, 300); }
    void mainImage(out vec4 o, vec2 p) {
        o.r = few(p.x);
        if (p.x < 8.) o.g = many(p.y);
        if (p.x > 24.) return;
        o.b = p.y < 4. ? few(p.y) : 0.;
    }
"""


def costs_of(path, use_clock=False):
    with started(path, (32, 16)) as session:
        subjects = shaders_at(SceneSubject(session), 0)
        return profile_shaders(SceneSubject(session), dict.fromkeys(subjects, 0.01), use_clock)


def test_counts_are_exact_and_each_caller_gets_its_own_work(write):
    (costs,) = costs_of(write("a.glsl", SHADER))
    runs = {
        line.place.number: line.runs_per_pixel for line in costs.lines if line.place.number != 8
    }
    few = 1 + 0.75 * 0.25
    rounds = 100 * few + 300 / 4
    assert runs == {
        2: rounds,
        3: rounds,
        4: few + 0.25,
        6: few,
        7: 0.25,
        9: 1,
        10: 1,
        11: 1,
        12: 0.75,
    }
    assert costs.method == "counts" and costs.lines[0].place.number == 3
    assert sum(line.share for line in costs.lines) == approx(1, abs=0.001)
    functions = {function.name: function for function in costs.functions}
    assert list(functions) == ["mainImage", "waves", "few", "many"]
    callers = {
        caller.name: (caller.share, caller.calls_per_pixel) for caller in functions["waves"].callers
    }
    assert callers["many"] == approx((75 / rounds, 0.25), abs=0.005)
    assert functions["few"].share < 0.001 < functions["few"].share_with_calls
    (loop,) = costs.loops
    assert (loop.function, loop.rounds_per_pixel, loop.runs_per_pixel) == (
        "waves",
        rounds,
        few + 0.25,
    )


def test_readings_are_shared_out_without_the_stopwatches_own_time(write):
    code = """
        void mainImage(out vec4 o, vec2 p) {
            for (int i = 0; i < 10; i++) {
                o.r = sin(o.r);
                o.g = sin(o.g) + sin(o.b) + sin(o.a);
            }
            if (p.x < 0.)
                o = sin(o);
        }"""
    with started(write("a.glsl", code)) as session:
        counters = RunCounters(shaders_at(SceneSubject(session), 0)[0].code, "cpu")
    loop, choice = counters.code.unit.functions[0].body.statements[-2:]
    counts = np.ones(counters.count)
    counts[counters.of_statement[loop.body]] = 10
    counts[counters.of_statement[choice.branches[0]]] = 0

    def times(runs_untaken, medium):
        attribution = Attribution(counters, counts, runs_untaken)
        long = StopwatchTimes([loop, choice], [1005, 205], 14, inside=5, outside=7)
        own = attribution.own_times(long, medium, watch_price=1e9)
        lines = np.array([piece.line.number for piece in counters.pieces])
        return [own[lines == number].sum() for number in (3, 4, 6, 7)], own.sum()

    (first, second, test, branch), total = times(False, StopwatchTimes())
    assert total == approx(1200) and second / first == approx(3, abs=0.1)
    assert (test, branch) == approx((200, 0))
    (first, *_, branch), total = times(True, StopwatchTimes(loop.body.parts[:1], [750], inside=5))
    assert (first, total) == approx((700, 1200)) and branch > 190


@pytest.mark.real_clock
@pytest.mark.beyond_macos
def test_the_clock_sees_what_counts_cannot(write):
    code = """
        void mainImage(out vec4 o, vec2 p) {
            float unused = p.y;
            for (int i = 0; i < 3000; i++) unused = sin(unused + 1.);
            for (int i = 0; i < 900; i++) p.x = sin(p.x + 1.);
            for (int i = 0; i < 300; i++) p.y = sin(p.y + 1.);
            o = p.xyxy;
        }"""
    (costs,) = costs_of(write("a.glsl", code), use_clock=True)
    shares = {line.place.number: line.share for line in costs.lines}
    assert costs.method == "clock" and shares[3] < 0.1
    assert (shares[4], shares[5]) == approx((0.75, 0.25), abs=0.1)


@pytest.mark.parametrize(
    ("body", "code", "problem"),
    [
        ("self.p = self.program('a.frag'); self.p.program", "", "has taken hold"),
        (
            "self.p = self.program('a.frag')",
            "(" * 150 + "1" + ")" * 150 + ";",
            "cannot read .*a.frag:2",
        ),
    ],
)
def test_a_shader_that_cannot_be_instrumented_says_why(scene, write, body, code, problem):
    write("a.frag", f"out vec4 color;\nvoid main() {{ {code} color = vec4(1); }}")
    (costs,) = costs_of(scene(f"def setup(self): {body}\ndef draw(self): self.p.draw()"))
    assert re.search(problem, costs.problem) and not costs.lines


@pytest.mark.own_driver
@pytest.mark.slow
def test_profile_prints_the_source_and_gives_json_without_a_clock(write):
    path = write("a.glsl", SHADER.replace("x + 1.);", "x + 1.);  // \x1b[31m [bold]hot"))
    options = path, "--size", "32x16", "--duration", 0.05
    without = {"MESA_EXTENSION_OVERRIDE": "-GL_ARB_shader_clock"}
    text = cli("profile", *options, env=without).stdout
    assert "estimated from counts" in text
    assert re.search(r"#+ +78\.\d% +194 +3 +x = sin\(x \+ 1\.\);  // \?\[31m \[bold\]hot", text)
    figures = json.loads(cli("profile", *options, "--json", env=without).stdout)
    first = figures["shader_lines"][0]
    assert (Path(first["file"]), first["line"]) == (path, 3) and first["share"] == approx(
        0.78, abs=0.01
    )
    assert figures["shader_functions"][0]["name"] == "waves"
    assert figures["shaders"][0]["method"] == "counts"


@pytest.mark.slow
def test_each_buffer_and_each_nodes_shader_has_its_own_lines(scene, write):
    write("b.glsl", SHADER)
    code = '#iChannel0 "b.glsl"\nvoid mainImage(out vec4 o, vec2 p) { o = texture(iChannel0, p); }'
    buffer, image = costs_of(write("a.glsl", code))
    assert (str(buffer.lines[0].place), str(image.lines[0].place)) == ("b.glsl:3", "a.glsl:2")
    write(
        "a.frag", "out vec4 c;\nvoid main() {\nif (gl_FragCoord.x < 16.) discard;\nc = vec4(1); }"
    )
    (node,) = costs_of(scene("def setup(self): self.add(sphere(), shader='a.frag')"))
    assert {line.place.number: line.runs_per_pixel for line in node.lines} == {
        3: 1,
        4: approx(0.5, abs=0.1),
    }


@pytest.mark.beyond_macos
def test_a_shader_with_nothing_to_time_says_so(scene, write):
    write("a.frag", "void main() {}")
    (costs,) = costs_of(scene("def draw(self): self.program('a.frag').draw()"), use_clock=True)
    assert (costs.method, costs.lines) == ("counts", [])
    assert costs.why_counts == "no statement is long enough to time"


@pytest.mark.slow
def test_a_shaders_time_is_that_of_its_draw():
    options = "--size", "64x48", "--duration", 0.6, "--json"
    figures = json.loads(cli("profile", "raymarch", *options).stdout)
    (shader,) = figures["shaders"]
    assert shader["gpu_ms"] == pytest.approx(figures["draws"][0]["gpu_ms"], abs=0.002)


@pytest.mark.parametrize(
    "choice",
    [
        "o = AA == 1 ? one(p) : four(p);",
        "bool is_fine = AA > 1; if (is_fine && p.x > 0.) o = four(p); else o = one(p);",
        "o = one(p); if (AA == 1) return; o = four(p);",
        "o = either(p, AA);",
    ],
)
@pytest.mark.slow
def test_code_that_the_compiler_removes_costs_nothing(write, choice):
    code = """const int AA = 1;
        vec4 one(vec2 p) { vec4 c; for (int i = 0; i < 20; i++) c += sin(c + p.xyxy); return c; }
        vec4 four(vec2 p) { return one(p + 1.) + one(p + 2.) + one(p + 3.) + one(p + 4.); }
        vec4 either(vec2 p, int n) { return n == 1 ? one(p) : four(p); }
        void mainImage(out vec4 o, vec2 p) { CHOICE }"""
    (costs,) = costs_of(write("a.glsl", code.replace("CHOICE", choice)), use_clock=True)
    assert sum(line.share_with_calls for line in costs.lines if line.place.number == 3) == 0


def test_an_array_that_starts_at_zero_is_declared_once(write):
    code = "void mainImage(out vec4 o, vec2 p) {\nfloat a[50];\no = vec4(a[int(p.x)]);\n}"
    (costs,) = costs_of(write("a.glsl", code))
    assert {line.runs_per_pixel for line in costs.lines} == {1}
