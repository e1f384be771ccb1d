"""An author's function with the name of a built-in one.

In WebGL it stands beside the built-in forms. Some desktop drivers refuse it, and others let it hide
them. So it gets another name, under which each built-in form is defined too.
"""

import re
from collections.abc import Iterator

from sandbox.glsl.source import Line

# The result, then the parameters. F, I, U and B are a float, int, uint or bool, or a vector of
# them. M is a matrix. All those of one form have one size.
_FORMS = {
    "radians degrees sin cos tan asin acos sinh cosh tanh asinh acosh atanh exp log exp2 log2 sqrt "
    "inversesqrt floor trunc round roundEven ceil fract normalize dFdx dFdy fwidth": "F F",
    "atan": "F F, F F F",
    "pow reflect": "F F F",
    "abs sign": "F F, I I",
    "mod": "F F F, F F float",
    "min max": "F F F, F F float, I I I, I I int, U U U, U U uint",
    "clamp": "F F F F, F F float float, I I I I, I I int int, U U U U, U U uint uint",
    "mix": "F F F F, F F F float, F F F B",
    "step": "F F F, F float F",
    "smoothstep": "F F F F, F float float F",
    "isnan isinf": "B F",
    "length": "float F",
    "distance dot": "float F F",
    "cross": "vec3 vec3 vec3",
    "faceforward": "F F F F",
    "refract": "F F F float",
    "inverse transpose": "M M",
    "determinant": "float M",
    "matrixCompMult": "M M M",
    "outerProduct": "mat2 vec2 vec2, mat3 vec3 vec3, mat4 vec4 vec4",
    "any all": "bool bvec2, bool bvec3, bool bvec4",
    "equal notEqual lessThan lessThanEqual greaterThan greaterThanEqual": "bvec2 vec2 vec2, "
    "bvec3 vec3 vec3, bvec4 vec4 vec4, bvec2 ivec2 ivec2, bvec3 ivec3 ivec3, bvec4 ivec4 ivec4",
    "texture": "vec4 sampler2D vec2, vec4 sampler3D vec3, vec4 samplerCube vec3",
    "textureLod": "vec4 sampler2D vec2 float, vec4 sampler3D vec3 float, "
    "vec4 samplerCube vec3 float",
    "texelFetch": "vec4 sampler2D ivec2 int, vec4 sampler3D ivec3 int",
    "textureSize": "ivec2 sampler2D int, ivec3 sampler3D int, ivec2 samplerCube int",
    "noise1 noise2 noise3 noise4 modf": "",
}
_BUILT_IN = {name: forms for names, forms in _FORMS.items() for name in names.split()}
_SIZES = {
    "F": ("float", "vec2", "vec3", "vec4"),
    "I": ("int", "ivec2", "ivec3", "ivec4"),
    "U": ("uint", "uvec2", "uvec3", "uvec4"),
    "B": ("bool", "bvec2", "bvec3", "bvec4"),
    "M": ("mat2", "mat2", "mat3", "mat4"),
}
_DEFINITION = re.compile(r"\b(\w+)\s+(\w+)\s*\(([^()]*)\)\s*\{")
_QUALIFIERS = {"const", "in", "out", "inout", "lowp", "mediump", "highp"}
_CONSTANT = r"\bconst\b[^;(){}]*=[^;]*;"  # Only a built-in function may be called in one.
_METHOD = r"\. *length\b"


def is_built_in(function: str) -> bool:
    return function in _BUILT_IN


def with_own_names(lines: list[Line]) -> tuple[list[Line], list[Line]]:
    """The definitions of the built-in forms, and the lines with the new names."""
    code = "\n".join(line.text for line in lines)
    own = _own_forms(code)
    if not own:
        return [], lines
    names = "|".join(own)
    call = rf"(?<![.\w])({names})(?=\s*\()"
    alias = rf"(#\s*define\s+\w+\s+(?:{names}))(?=\s*$)"

    def renamed(found: re.Match[str]) -> str:
        return f"{found[0]}_" if found[1] or found[2] else found[0]

    texts = re.sub(f"{_CONSTANT}|{_METHOD}|{call}|{alias}", renamed, code, flags=re.M).split("\n")
    definitions = [Line(text) for name in own for text in _forwarders(name, own[name])]
    return definitions, [line._replace(text=text) for line, text in zip(lines, texts, strict=True)]


def _own_forms(code: str) -> dict[str, set[tuple[str, ...]]]:
    """The types of the parameters, by the function's name."""
    forms: dict[str, set[tuple[str, ...]]] = {}
    for result, name, parameters in _DEFINITION.findall(code):
        words = [re.findall(r"\w+", parameter) for parameter in parameters.split(",")]
        if name in _BUILT_IN and result != "define":
            types = (next((w for w in each if w not in _QUALIFIERS), "") for each in words)
            forms.setdefault(name, set()).add(tuple(types))
    return forms


def _forwarders(name: str, own: set[tuple[str, ...]]) -> Iterator[str]:
    taken = set(own)
    for form in filter(None, _BUILT_IN[name].split(", ")):
        for size in range(4):
            result, *types = (
                _SIZES[word][size] if word in _SIZES else word for word in form.split()
            )
            if tuple(types) not in taken:
                taken.add(tuple(types))
                parameters = ", ".join(f"{kind} p{n}" for n, kind in enumerate(types))
                arguments = ", ".join(f"p{n}" for n in range(len(types)))
                yield f"{result} {name}_({parameters}) {{ return {name}({arguments}); }}"
