"""Turning WebGL and older GLSL into strict `330 core`, which is all that macOS takes."""

import re
from collections.abc import Iterable
from typing import Literal

from sandbox.glsl.overloads import with_own_names
from sandbox.glsl.source import Line, joined

ShaderStage = Literal["vertex", "geometry", "fragment", "compute"]

COLOR_OUTPUT = "sandbox_color"

_VERSION = re.compile(r"\s*#\s*version\s+(\d+)")
_EXTENSION = re.compile(r"\s*#\s*extension\s+(\w+)")
_DROPPED = re.compile(r"\s*#\s*(version|extension|line|pragma\s+once)\b")
_NOW_BUILT_IN = re.compile(r"GL_(OES_\w+|EXT_(shader_texture_lod|frag_depth|draw_buffers))")
_WORD = re.compile(r"\bgl_FragData\s*\[\s*0\s*\]|\b[A-Za-z_]\w*")
_OLD_LOOKUP = re.compile(r"texture(?:[123]D|Cube)((?:Proj)?(?:Lod|Grad)?)(?:EXT|ARB)?")
_DEFINITION = re.compile(r"\b(?:void|float|int|uint|bool|[biu]?vec[234]|mat[234])\s+(\w+)")
_CONDITIONAL = re.compile(r"\s*#\s*(ifdef|ifndef|if|elif|endif)\b")
# Captures a name, unless `defined` asks about it, it is called as a macro, or it is the driver's.
_OPERAND = re.compile(r"\bdefined\b[\s(]*\w+|\b\w+\s*\([^)]*\)|\b(?!__)([A-Za-z_]\w*)")
_STAND_IN = """#undef SANDBOX_IF{0}
#ifdef {0}
#define SANDBOX_IF{0} {0}
#else
#define SANDBOX_IF{0} 0
#endif"""

# Free names on the web, but keywords in 3.30.
_NEW_KEYWORDS = {"active", "common", "filter", "flat", "layout", "partition", "smooth", "centroid"}
# WebGL 1's, for what 3.30 has anyway. Only a driver may define a name that starts with GL_.
WEBGL_EXTENSIONS = ("GL_OES_standard_derivatives", "GL_EXT_shader_texture_lod", "GL_EXT_frag_depth")
# They mean nothing in 3.30, and AMD's driver for Windows refuses those for samplers.
_PRECISION = re.compile(r"\bprecision\s+\w+\s+\w+\s*;|\b(low|medium|high)p\s+(?=[iu]?sampler)")


def strict(lines: list[Line], stage: ShaderStage, defines: Iterable[str] = ()) -> list[Line]:
    """The lines to hand to the driver. A version above 330 is the author's choice, and is kept."""
    asked = [int(found[1]) for line in lines if (found := _VERSION.match(line.text))]
    head = [Line(f"#version {max([430 if stage == 'compute' else 330, *asked])} core")]
    for line in lines:
        if (found := _EXTENSION.match(line.text)) and not _NOW_BUILT_IN.fullmatch(found[1]):
            head.append(line._replace(text=f"#extension {found[1]} : enable"))
    names = f"{stage.upper()}_SHADER", *defines  # Each is 1, unless a value follows it.
    head += [Line(f"#define {name}{' 1' * (' ' not in name)}") for name in names]
    body = [line for line in lines if not _DROPPED.match(line.text)]
    forwarders, body = with_own_names(body)
    renames = _renames(joined(body), stage)
    head += [Line(f"#define {renames[name]} 1") for name in WEBGL_EXTENSIONS if name in renames]
    if stage == "fragment" and COLOR_OUTPUT in renames.values():
        head.append(Line(f"out vec4 {COLOR_OUTPUT};"))

    def rename(word: re.Match[str]) -> str:
        return renames.get(word[0], word[0])

    renamed = [
        line._replace(text=_WORD.sub(rename, _PRECISION.sub("", line.text))) for line in body
    ]
    return head + forwarders + _undefined_as_zero(renamed)


def _undefined_as_zero(lines: list[Line]) -> list[Line]:
    """Most drivers take an undefined name in `#if` for 0, as C does. Apple's refuses it.

    So each name gives way to a stand-in, which is defined just before the `#if` of its chain.
    """
    lines, openings = list(lines), []
    needed: dict[int, set[str]] = {}  # by the place of a chain's first line
    for place, line in enumerate(lines):
        if not (found := _CONDITIONAL.match(line.text)):
            continue
        if found[1].startswith("if"):
            openings.append(place)
        if found[1] == "endif":
            del openings[-1:]
        elif found[1] in ("if", "elif") and openings:
            condition = line.text[found.end() :]
            needed.setdefault(openings[-1], set()).update(filter(None, _OPERAND.findall(condition)))
            condition = _OPERAND.sub(lambda w: f"SANDBOX_IF{w[1]}" if w[1] else w[0], condition)
            lines[place] = line._replace(text=found[0] + condition)
    result: list[Line] = []
    for place, line in enumerate(lines):
        for name in sorted(needed.get(place, ())):
            result += map(Line, _STAND_IN.format(name).splitlines())
        result.append(line)
    return result


def _renames(code: str, stage: ShaderStage) -> dict[str, str]:
    words = set(_WORD.findall(code))
    renames = {"varying": "in" if stage == "fragment" else "out", "attribute": "in"}
    renames["gl_FragDepthEXT"] = "gl_FragDepth"
    for word in words:
        if word == "gl_FragColor" or word.startswith("gl_FragData"):
            renames[word] = COLOR_OUTPUT
        elif word in WEBGL_EXTENSIONS:
            renames[word] = f"SANDBOX_{word}"
        elif (lookup := _OLD_LOOKUP.fullmatch(word)) and not _defines_macro(code, word):
            renames[word] = f"texture{lookup[1]}"
            if "texture" in words and not re.search(r"\btexture\s*\(", code):
                renames["texture"] = "texture_"  # a variable, which would hide the function
    for name in _DEFINITION.findall(code):
        if name in _NEW_KEYWORDS:
            renames[name] = f"{name}_"
    return renames


def _defines_macro(code: str, name: str) -> bool:
    return bool(re.search(rf"#\s*define\s+{name}\b", code))
