"""All that we know of GLSL's built-in functions: their types, their prices and their domains."""

from typing import NamedTuple

Price = tuple[int, int]  # on a CPU and on a GPU, in additions of one component


class BuiltInFunction(NamedTuple):
    """Each of the `forms` gives the result's type and then the parameters'.

    F, I, U and B are a float, int, uint or bool, or a vector of them, and M is a square matrix.
    All those of one form have one size. The conditions are on `a`, `b` and `c`, which are one
    component of each argument, or on the whole first argument `x`. GLSL leaves the result open
    where they hold, so what one driver gives there proves nothing.
    """

    forms: str
    price: Price = (1, 1)  # for each component of the widest argument
    call_price: Price = (0, 0)
    may_overflow: bool = False  # Finite arguments can give a NaN or an infinity.
    nan_if: str = ""  # Some GPUs give a NaN there.
    undefined_if: str = ""

    def signatures(self) -> dict[tuple[str, ...], str]:
        """The type of the result, by the types of the parameters."""
        found = {}
        for form in filter(None, self.forms.split(", ")):
            for size in range(4):
                result, *types = (_SIZES[t][size] if t in _SIZES else t for t in form.split())
                found[tuple(types)] = result
        return found


_SIZES = {
    "F": ("float", "vec2", "vec3", "vec4"),
    "I": ("int", "ivec2", "ivec3", "ivec4"),
    "U": ("uint", "uvec2", "uvec3", "uvec4"),
    "B": ("bool", "bvec2", "bvec3", "bvec4"),
    "M": ("mat2", "mat2", "mat3", "mat4"),
}
_Row = BuiltInFunction
_ROWS = {
    "radians degrees floor trunc round roundEven ceil": _Row("F F"),
    "fract": _Row("F F", (2, 1)),
    "dFdx dFdy fwidth": _Row("F F", (3, 3)),
    "sin cos": _Row("F F", (28, 5)),
    "tan": _Row("F F", (62, 14), may_overflow=True),
    "asin acos": _Row("F F", (22, 14), may_overflow=True, nan_if="abs(a) > 1.0"),
    "atan": _Row("F F, F F F", (40, 24), may_overflow=True, undefined_if="a == 0.0 && b == 0.0"),
    "sinh cosh tanh asinh": _Row("F F", (45, 14), may_overflow=True),
    "acosh": _Row("F F", (45, 14), may_overflow=True, nan_if="a < 1.0"),
    "atanh": _Row("F F", (45, 14), may_overflow=True, nan_if="abs(a) > 1.0"),
    "exp exp2": _Row("F F", (18, 5), may_overflow=True),
    "log log2": _Row("F F", (24, 5), may_overflow=True, nan_if="a < 0.0"),
    "sqrt inversesqrt": _Row("F F", (8, 4), may_overflow=True, nan_if="a < 0.0"),
    "pow": _Row("F F F", (44, 9), may_overflow=True, nan_if="a < 0.0 || (a == 0.0 && b == 0.0)"),
    "mod": _Row("F F F, F F float", (9, 7), may_overflow=True, nan_if="b == 0.0"),
    "abs": _Row("F F, I I"),
    "sign": _Row("F F, I I", (2, 1)),
    "min max": _Row("F F F, F F float, I I I, I I int, U U U, U U uint"),
    "clamp": _Row(
        "F F F F, F F float float, I I I I, I I int int, U U U U, U U uint uint",
        (2, 1),
        undefined_if="b > c",
    ),
    "mix": _Row("F F F F, F F F float, F F F B", (3, 2), may_overflow=True),
    "step": _Row("F F F, F float F"),
    "smoothstep": _Row(
        "F F F F, F float float F", (12, 6), may_overflow=True, undefined_if="a >= b"
    ),
    "isnan isinf": _Row("B F"),
    "floatBitsToInt": _Row("I F", (0, 0)),
    "floatBitsToUint": _Row("U F", (0, 0)),
    "intBitsToFloat": _Row("F I", (0, 0), may_overflow=True),
    "uintBitsToFloat": _Row("F U", (0, 0), may_overflow=True),
    "length": _Row("float F", (2, 1), (8, 4), may_overflow=True),
    "distance": _Row("float F F", (3, 2), (8, 4), may_overflow=True),
    "dot": _Row("float F F", (2, 1), may_overflow=True),
    "cross": _Row("vec3 vec3 vec3", (3, 2), may_overflow=True),
    "normalize": _Row("F F", (3, 2), (8, 4), may_overflow=True, nan_if="dot(x, x) == 0.0"),
    "faceforward": _Row("F F F F", (4, 3)),
    "reflect": _Row("F F F", (4, 3), may_overflow=True),
    "refract": _Row("F F F float", (4, 3), (8, 4), may_overflow=True),
    "transpose": _Row("M M", (0, 0)),
    "inverse": _Row("M M", (6, 5), may_overflow=True),
    "determinant": _Row("float M", (2, 1), may_overflow=True),
    "matrixCompMult": _Row("M M M", may_overflow=True),
    "outerProduct": _Row("mat2 vec2 vec2, mat3 vec3 vec3, mat4 vec4 vec4", may_overflow=True),
    "any all": _Row("bool bvec2, bool bvec3, bool bvec4"),
    "not": _Row("bvec2 bvec2, bvec3 bvec3, bvec4 bvec4"),
    "equal notEqual lessThan lessThanEqual greaterThan greaterThanEqual": _Row(
        "bvec2 vec2 vec2, bvec3 vec3 vec3, bvec4 vec4 vec4, "
        "bvec2 ivec2 ivec2, bvec3 ivec3 ivec3, bvec4 ivec4 ivec4"
    ),
    "texture": _Row(
        "vec4 sampler2D vec2, vec4 sampler3D vec3, vec4 samplerCube vec3", (0, 0), (140, 24)
    ),
    "textureLod": _Row(
        "vec4 sampler2D vec2 float, vec4 sampler3D vec3 float, vec4 samplerCube vec3 float",
        (0, 0),
        (140, 24),
    ),
    "texelFetch": _Row("vec4 sampler2D ivec2 int, vec4 sampler3D ivec3 int", (0, 0), (50, 16)),
    "textureSize": _Row("ivec2 sampler2D int, ivec3 sampler3D int, ivec2 samplerCube int"),
    "noise1 noise2 noise3 noise4 modf": _Row(""),
}
BUILT_IN_FUNCTIONS = {name: row for names, row in _ROWS.items() for name in names.split()}


def is_texture_lookup(name: str) -> bool:
    return name.startswith(("texture", "texel")) and name != "textureSize"


def built_in_function(name: str) -> BuiltInFunction:
    """A function that the table lacks counts as a plain lookup, or as a cheap and harmless one."""
    return BUILT_IN_FUNCTIONS.get(name, _ROWS["texture"] if is_texture_lookup(name) else _Row(""))
