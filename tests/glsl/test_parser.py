import random
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandbox import bundled
from sandbox.errors import InputError, SandboxError
from sandbox.glsl.parsing.parser import parse
from sandbox.glsl.parsing.preprocessor import Preprocessor
from sandbox.glsl.shader_code import ShaderCode
from sandbox.glsl.source import code_lines
from sandbox.glsl.tokens import words_of
from sandbox.sources import Sources
from tests.support import cli, rendered

pytestmark = pytest.mark.own_driver


def parsed(code):
    return parse(Preprocessor({}).run(code_lines(code, Path("a.glsl"))))


def bracketed(unit, expression):
    if not expression.operands:
        return unit.text_of(expression)
    inner = " ".join(bracketed(unit, operand) for operand in expression.operands)
    return f"<{expression.text or expression.kind} {inner}>"


@pytest.mark.parametrize(
    ("code", "tree"),
    [
        ("a - b * c + d", "<- a <* b c> d>"),
        ("a = b += c || d && !e", "<= a <+= b <|| c <&& d <! e>>>>>"),
        ("a ? b, c : d ? e : f = g", "<conditional a <, b c> d e <= f g>>"),
        ("i++<1e2", "<< <++ i> 1e2>"),
        ("-a.x[1]--", "<- <-- <index <x a> 1>>>"),
        ("(float(i))", "<( <float i>>"),
        ("vec2[2](a, b)[n].length()", "<length() <index <vec2[] a b> n>>"),
        ("a << 1 & .5e-3 == 0xFFu", "<& <<< a 1> <== .5e-3 0xFFu>>"),
    ],
)
def test_precedence(code, tree):
    unit = parsed(f"void main() {{ {code}; }}")
    assert bracketed(unit, unit.functions[0].body.statements[0].expression) == tree


@pytest.mark.parametrize(
    "code",
    [
        "vec3[10] p; const float[] w = float[](1., 2.), v[2]; vec2 f(float[2], out vec2);",
        "struct S { float a, b[2]; } s, t; struct { int n; } nameless; S[2] g(void) { return; }",
        "layout(std140, binding = 0) uniform B { vec4 c; } b; layout(triangles) in; ;",
        "precision highp float; invariant gl_Position; float smooth, flat; int a[] = { 1, 2, };",
        "void f() { smooth = 1.; for (;;) if (a) do b; while (c); else switch (d) { case 1:; } }",
        "#define L(n) for (int i; i++ < n;)\n#define M void mainImage(out vec4 o, vec2 p) {\n"
        "M L(9) L(3) o.x++, o *= 2.; }",
        "void f() {" + "if (a) b; else " * 5000 + "c = " + "d ? e : " * 5000 + "1" + "+1" * 5000
        + "; }",
    ],
    ids=lambda code: code[:20],
)  # fmt: skip
def test_it_reads_golfed_and_unusual_code(code):
    assert parsed(code).problem is None


def test_a_name_means_the_nearest_declaration_before_it():
    unit = parsed("float a;\nvoid f(int a) {\n{ vec2 a = vec2(a); a; }\na; }\nvoid g() { a; }")
    uses = [n for n, token in enumerate(unit.tokens) if token.text == "a"][3:]
    assert [unit.variable_at("a", use).type for use in uses] == ["int", "vec2", "int", "float"]


def test_a_token_knows_where_it_was_written_and_where_it_acts():
    *_, number, _ = parsed("#define N 12\n#define SAME(x) x\n\nint a = SAME(N);").tokens
    assert (number.line.number, number.origin.line.number, number.origin.place) == (4, 1, 3)


def test_what_it_cannot_read_is_skipped_and_the_shader_still_runs(write):
    code = """
        void mainImage(out vec4 o, vec2 p) {
            float zeroed;
            zeroed += DEEP;
            o = vec4(0, zeroed, 0, 1);
        }""".replace("DEEP", "(" * 150 + "1." + ")" * 150)
    assert parsed(code).problem.startswith("a.glsl:4: ")
    assert (rendered(write("a.glsl", code)) == [0, 255, 0]).all()


PASTING = "#define C(a) a##a\n#define D(a) C(a)\n" + "D(" * 60 + "x" + ")" * 60
DOUBLING = "".join(f"#define A{n + 1} A{n} A{n}\n" for n in range(60)) + "A60"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("#define A0 x\n" + DOUBLING, "macros grow"),
        ("#define F(x) x x\n" + "F(" * 50 + "1" + ")" * 50, "macros grow"),
        (PASTING, "macros grow"),
        ("#define F(x) x\n" + "F(" * 300 + "1" + ")" * 300, "macros are nested over 200"),
        ("float a = " + "(" * 50_000 + "1", "brackets are nested over 1,000"),
        ("void main()" + "{" * 50_000, "brackets are nested over 1,000"),
    ],
    ids=lambda value: value[:14],
)
@pytest.mark.slow
def test_runaway_code_is_refused_quickly(code, message):
    started = time.process_time()
    with pytest.raises(InputError, match=rf"a\.glsl:\d+: {message}"):
        parsed(code)
    assert time.process_time() - started < 5


@pytest.mark.parametrize(
    "code", ["(" * 500 + "a" + ")" * 500, "- " * 5000 + "a", "a" + ".x" * 5000, "a = " * 5000 + "a"]
)
def test_deep_nesting_is_a_problem_and_no_crash(code):
    assert "nested over 100 deep" in parsed(f"void main() {{ {code}; }}").problem


SAMPLE = (bundled.SCENES / "raymarch.glsl").read_text("utf-8")
WORDS = sorted({*words_of(SAMPLE), "struct", "switch", "case", "do", "##", "precision", "layout"})
WORDS += ["\n#define ", "\n#if ", "\n#else\n", "\n#endif\n", "\n#undef ", "\n", "[", "]", "0x"]


def survives(code):
    """The only way to fail is with a message."""
    try:
        lines = code_lines(code, Path("a.glsl"))
        read = ShaderCode(lines, "a.glsl", Sources(Path()))
        read.stages({}, opaque=True)
    except SandboxError as error:
        return str(error).startswith("a.glsl")
    return all(f.start < f.body.start < f.end <= len(read.unit.tokens) for f in read.unit.functions)


@given(st.lists(st.sampled_from(WORDS), max_size=30))
@settings(max_examples=200)
def test_fuzz_with_random_words(words):
    assert survives(" ".join(words) + "\nvoid mainImage(out vec4 o, vec2 p) {}")


def mutated(seed):
    rng = random.Random(seed)
    lines = [words_of(line.text) for line in code_lines(SAMPLE, Path("a.glsl"))]
    for _ in range(rng.randint(1, 6)):
        words = rng.choice(lines)
        place = rng.randrange(len(words) + 1)
        words[place : place + rng.randrange(3)] = rng.choices(WORDS, k=rng.randrange(3))
    return "\n".join(map(" ".join, lines))


@pytest.mark.slow
def test_fuzz_with_a_damaged_shader():
    assert [seed for seed in range(150) if not survives(mutated(seed))] == []


@pytest.mark.parametrize("code", [PASTING, "(" * 2000])
def test_a_scenes_own_shader_is_refused_too(scene, write, code):
    write("a.frag", code)
    with pytest.raises(SandboxError, match=r"a\.frag:\d: (macros grow|brackets are)"):
        rendered(scene("def draw(self): self.program('a.frag').draw()"))


def test_the_cube_starts_without_the_parser():
    options = "--headless", "--size", "8x8", "--frames", 1
    imports = cli("spinning_cube", *options, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "sandbox.glsl.dialect" in imports and "sandbox.glsl.parsing.parser" not in imports
