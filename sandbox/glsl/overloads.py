"""An author's function with the name of a built-in one.

In WebGL it stands beside the built-in forms. Some desktop drivers refuse it, and others let it hide
them. So it gets another name, under which each built-in form is defined too.
"""

from collections.abc import Iterator
from itertools import pairwise

from sandbox.errors import SandboxError
from sandbox.glsl.source import Line
from sandbox.glsl.tokens import OWN_PREFIX, Origin, respelt, words_of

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
_BEFORE_CALLS = ("return", "else", "do")

_Forms = dict[str, set[tuple[str, ...]]]  # the types of the parameters, by the function's name


def with_own_names(
    head: list[Line], body: list[Line], words: list[str]
) -> tuple[list[Line], list[Line]]:
    """The definitions of the built-in forms, and the body with the new names.

    `words` are those of the body. Most shaders need no more than a look at them.
    """
    triples = zip(words, words[1:], words[2:], strict=False)
    if not any(b in _BUILT_IN and c == "(" and _may_be_type(a) for a, b, c in triples):
        return [], body
    try:
        own, calls = _own_forms_and_calls([*head, *body])
    except SandboxError:  # The driver says what is wrong.
        return [], body
    if not own:
        return [], body
    definitions = [Line(text) for name in own for text in _forwarders(name, own[name])]
    return definitions, [_with_new_names(line, own, calls) for line in body]


def _may_be_type(word: str) -> bool:
    return word.isidentifier() and word not in _BEFORE_CALLS


def _own_forms_and_calls(lines: list[Line]) -> tuple[_Forms, dict[Origin, bool]]:
    """For where each call was written: whether it can take the new name. A constant's cannot."""
    # Late, so that a scene whose shaders need no parsing starts sooner.
    from sandbox.glsl.parsing.parser import parse_lines
    from sandbox.glsl.parsing.syntax import Declaration

    unit = parse_lines(lines)
    own: _Forms = {}
    for function in unit.functions:
        if function.name in _BUILT_IN:
            types = tuple(parameter.full_type for parameter in function.parameters)
            own.setdefault(function.name, set()).add(types)
    calls: dict[Origin, bool] = {}
    statements = [each for function in unit.functions for each in function.body.walk()]
    for statement in *unit.declarations, *statements:
        is_constant = isinstance(statement, Declaration) and statement.is_constant
        for whole in statement.expressions:
            for call in whole.walk():
                origin = unit.tokens[call.start].origin
                if origin and call.kind == "call" and call.text in own:
                    calls[origin] = calls.get(origin, True) and not is_constant
    return own, calls


def _with_new_names(line: Line, own: _Forms, calls: dict[Origin, bool]) -> Line:
    """A definition, or a call in a branch that only the driver may take, is told by its `(`."""
    words = words_of(line.text)
    new_names = {}
    for place, (before, word) in enumerate(pairwise(["", *words])):
        if word in own:
            looks_like_call = words[place + 1 : place + 2] == ["("] and before != "."
            if calls.get(Origin(line, place), looks_like_call):
                new_names[place] = OWN_PREFIX + word
    return respelt(line, new_names)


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
                body = f"{{ return {name}({arguments}); }}"
                yield f"{result} {OWN_PREFIX}{name}({parameters}) {body}"
