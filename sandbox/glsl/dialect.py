"""Turning WebGL and older GLSL into strict `330 core`, which is all that macOS takes."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Literal

from sandbox.errors import SandboxError
from sandbox.glsl.built_in_functions import BUILT_IN_FUNCTIONS
from sandbox.glsl.source import Line, joined
from sandbox.glsl.tokens import MAX_BRACKETS, OWN_PREFIX, renamed, replace_tokens, words_of

ShaderStage = Literal["vertex", "geometry", "fragment", "compute"]
Stages = dict[ShaderStage, list[Line]]

COLOR_OUTPUT = "sandbox_color"
CLOCK_EXTENSION = "GL_ARB_shader_clock"

_VERSION = re.compile(r"\s*#\s*version\s+(\d+)")
_EXTENSION = re.compile(r"\s*#\s*extension\s+(\w+)")
_DROPPED = re.compile(r"\s*#\s*(version|extension|line|pragma\s+once)\b")
_NOW_BUILT_IN = re.compile(r"GL_(OES_\w+|EXT_(shader_texture_lod|frag_depth|draw_buffers))")
_OLD_LOOKUP = re.compile(r"texture(?:[123]D|Cube)((?:Proj)?(?:Lod|Grad)?)(?:EXT|ARB)?")
_STAND_IN = """#undef SANDBOX_IF{0}
#ifdef {0}
#define SANDBOX_IF{0} {0}
#else
#define SANDBOX_IF{0} 0
#endif"""

# Free names on the web, but keywords in 3.30.
_RESERVED = {"active", "common", "filter", "partition"}
_NEW_QUALIFIERS = {"flat", "layout", "smooth", "centroid"}
# WebGL 1's, for what 3.30 has anyway. Only a driver may define a name that starts with GL_.
WEBGL_EXTENSIONS = ("GL_OES_standard_derivatives", "GL_EXT_shader_texture_lod", "GL_EXT_frag_depth")
_OLD_OUTPUTS = {
    "gl_FragColor": COLOR_OUTPUT,
    "gl_FragData": COLOR_OUTPUT,
    "gl_FragDepthEXT": "gl_FragDepth",
}
_PRECISIONS = ("lowp", "mediump", "highp")
_Pairs = set[tuple[str, str]]  # each word of a shader, with the one after it


def strict(lines: list[Line], stage: ShaderStage, defines: Iterable[str] = ()) -> list[Line]:
    """The lines to hand to the driver. A version above 330 is the author's choice, and is kept."""
    asked = [int(found[1]) for line in lines if (found := _VERSION.match(line.text))]
    head = [Line(f"#version {max([430 if stage == 'compute' else 330, *asked])} core")]
    for line in lines:
        if (found := _EXTENSION.match(line.text)) and not _NOW_BUILT_IN.fullmatch(found[1]):
            head.append(line._replace(text=f"#extension {found[1]} : enable"))
    head += _define_lines([f"{stage.upper()}_SHADER", *defines])
    body = [line for line in lines if not _DROPPED.match(line.text)]
    _refuse_runaway(head, body)
    words = words_of(joined(body))
    if _may_define_built_in(words):
        from sandbox.glsl.overloads import with_own_names  # late, since it needs the parser

        body = with_own_names(head, body)
    pairs = set(pairwise([*words, ""]))
    renames = _renames(pairs, stage)
    head += [Line(f"#define {renames[name]} 1") for name in WEBGL_EXTENSIONS if name in renames]
    if stage == "fragment" and COLOR_OUTPUT in renames.values():
        head.append(Line(f"out vec4 {COLOR_OUTPUT};"))
    if any(word in _PRECISIONS or word == "gl_FragData" for word, _ in pairs):
        body = list(map(_without_leftovers, body))
    return head + _undefined_as_zero(renamed(body, renames))


def header_of(lines: Iterable[Line]) -> list[Line]:
    """The `#version` and `#extension` lines, which must come before all code."""
    return [line for line in lines if line.directive in ("version", "extension")]


def in_strict_words(expression: str) -> str:
    """Replace the WebGL names in an expression, as `strict` has done in its shader."""
    line = _without_leftovers(Line(expression))
    words = words_of(line.text)
    names = {w: f"texture{found[1]}" for w in words if (found := _OLD_LOOKUP.fullmatch(w))}
    (line,) = renamed([line], names | _OLD_OUTPUTS)
    return line.text


def _may_define_built_in(words: list[str]) -> bool:
    """Whether a built-in function's name follows what may be a type, as in a definition."""
    return any(
        name in BUILT_IN_FUNCTIONS
        and after == "("
        and before.isidentifier()
        and before not in ("return", "else", "do")
        for before, name, after in zip(words, words[1:], words[2:], strict=False)
    )


def _refuse_runaway(head: list[Line], body: list[Line]) -> None:
    """Refuse code that would hang or crash a driver. That takes macros, or very many brackets."""
    own = joined([line for line in body if line.is_authors])
    if "define" not in own and sum(map(own.count, "([{")) <= MAX_BRACKETS:
        return
    # Late, so that a scene whose shaders need no preprocessing starts sooner.
    from sandbox.glsl.parsing.preprocessor import RunawayError, driver_preprocessor

    try:
        driver_preprocessor(head, ()).run([*head, *body])
    except RunawayError:
        raise
    except SandboxError:  # The driver says what is wrong, if it agrees.
        pass


def _without_leftovers(line: Line) -> Line:
    """Drop the index of `gl_FragData[0]`, and the precisions that AMD's Windows driver refuses."""
    words = words_of(line.text)
    dropped: list[int] = []
    for place, word in enumerate(words):
        following = words[place + 1 : place + 4]
        if word == "precision" and following[2:] == [";"]:
            dropped += range(place, place + 4)
        elif word in _PRECISIONS and "sampler" in "".join(following[:1]):
            dropped.append(place)
        elif word == "gl_FragData" and following == ["[", "0", "]"]:
            dropped += range(place + 1, place + 4)
    return replace_tokens(line, dict.fromkeys(dropped, ""))


def _undefined_as_zero(lines: list[Line]) -> list[Line]:
    """Most drivers take an undefined name in `#if` for 0, as C does. Apple's refuses it.

    So each name gives way to a stand-in, which is defined just before the `#if` of its chain.
    """
    result: list[Line] = []
    openings = []  # the place in `result` of each chain that is open
    for line in lines:
        directive = line.directive
        if directive in ("if", "ifdef", "ifndef"):
            openings.append(len(result))
        result.append(line)
        if directive == "endif":
            del openings[-1:]
        elif directive in ("if", "elif") and openings:
            operands = _operands(words_of(line.text))
            stand_ins = {n: f"SANDBOX_IF{name}" for n, name in operands.items()}
            result[-1] = replace_tokens(line, stand_ins)
            start = openings[-1]
            for name in dict.fromkeys(operands.values()):
                result[start:start] = map(Line, _STAND_IN.format(name).splitlines())
    return result


def _operands(words: list[str]) -> dict[int, str]:
    """The names of an `#if` by their places, less the driver's and those in `defined` or a call."""
    operands = {}
    depth = 0  # of a call's parentheses
    for place in range(2, len(words)):
        before, word = words[place - 1 : place + 1]
        is_called = words[place + 1 : place + 2] == ["("]
        is_exempt = depth or is_called or word.startswith("__") or "defined" in (before, word)
        if word == "(" and (depth or (place > 2 and before.isidentifier())):
            depth += 1
        elif word == ")" and depth:
            depth -= 1
        elif word.isidentifier() and not is_exempt:
            operands[place] = word
    return operands


def _renames(pairs: _Pairs, stage: ShaderStage) -> dict[str, str]:
    words = {word for word, _ in pairs}
    renames = {"varying": "in" if stage == "fragment" else "out", "attribute": "in"}
    renames |= _OLD_OUTPUTS
    renames |= {name: f"SANDBOX_{name}" for name in WEBGL_EXTENSIONS}
    own = _RESERVED | _named_like_qualifiers(pairs)
    for word in words:
        if (lookup := _OLD_LOOKUP.fullmatch(word)) and ("define", word) not in pairs:
            renames[word] = f"texture{lookup[1]}"
            if ("texture", "(") not in pairs:
                own.add("texture")  # a variable, which would hide the function
    renames |= {name: OWN_PREFIX + name for name in own}
    return {name: renames[name] for name in words & renames.keys()}


def _named_like_qualifiers(pairs: _Pairs) -> set[str]:
    """The newer qualifiers that are used as names. A name has punctuation after it, not a type."""
    return {
        word
        for word, following in pairs
        if word in _NEW_QUALIFIERS
        and following in ("(", "[", ",", ";", "=", ")")
        and (word, following) != ("layout", "(")
    }


def with_defines(lines: list[Line], defines: Iterable[str]) -> list[Line]:
    """Add `#define`s to a shader that is already strict."""
    version, *rest = lines
    return [version, *_define_lines(defines), *rest]


def with_extension(lines: list[Line], name: str) -> list[Line]:
    """Make a shader that is already strict require an extension."""
    version, *rest = lines
    return [version, Line(f"#extension {name} : require"), *rest]


def _define_lines(defines: Iterable[str]) -> list[Line]:
    """Each macro is 1, unless a value follows its name."""
    return [Line(f"#define {each}" if " " in each else f"#define {each} 1") for each in defines]
