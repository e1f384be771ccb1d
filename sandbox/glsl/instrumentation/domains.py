"""The arguments for which GLSL leaves a result undefined, and code that looks out for them.

What a driver gives there proves nothing, since the next may give something else.
"""

from collections.abc import Iterator
from dataclasses import dataclass

_FLOATS = ("float", "vec2", "vec3", "vec4")
_NUMBERS = (*_FLOATS, "int", "uint", *(f"{sign}vec{width}" for sign in "iu" for width in "234"))
HUGE = "1e30"


@dataclass(frozen=True)
class Domain:
    """Of a built-in function, whose parameters are `a`, `b` and `c`."""

    outside: str  # a condition on one component of each
    gives_nan: bool = True  # on some GPUs
    signatures: tuple[str, ...] = ("T",)  # T is any float or vector, and F is a float.
    result: str = ""  # if it is not the plain call


_POW = "a < 0.0 || (a == 0.0 && b == 0.0)"
DOMAINS = {
    **dict.fromkeys(("sqrt", "inversesqrt", "log", "log2"), Domain("a < 0.0")),
    **dict.fromkeys(("asin", "acos", "atanh"), Domain("abs(a) > 1.0")),
    "acosh": Domain("a < 1.0"),
    "pow": Domain(_POW, signatures=("TT",)),
    "pow_of_abs": Domain(_POW, signatures=("TT",), result="pow(abs(x), y)"),
    "mod": Domain("b == 0.0", signatures=("TT", "TF")),
    "normalize": Domain("dot(x, x) == 0.0"),
    "atan": Domain("a == 0.0 && b == 0.0", False, ("TT",)),
    "clamp": Domain("b > c", False, ("TTT", "TFF")),
    "smoothstep": Domain("a >= b", False, ("TTT", "FFT")),
}


def guarded_function(name: str) -> Iterator[str]:
    """`sandbox_NAME(check, ...)`, which reports to `sandbox_outside` or `sandbox_undefined_if`."""
    domain = DOMAINS[name]
    report = "sandbox_outside" if domain.gives_nan else "sandbox_undefined_if"
    overloads = {
        tuple(kind if letter == "T" else "float" for letter in signature): kind
        for signature in domain.signatures
        for kind in _FLOATS
    }
    for kinds, result in overloads.items():
        names = "xyz"[: len(kinds)]
        parameters = ", ".join(map(" ".join, zip(kinds, names, strict=True)))
        steps = ["bool is_outside = false; float a, b, c;"]
        for part in range(_FLOATS.index(result) + 1):
            for letter, value, kind in zip("abc", names, kinds, strict=False):
                steps.append(f"{letter} = {value}{'' if kind == 'float' else [part]};")
            steps.append(f"is_outside = is_outside || {domain.outside};")
        steps.append(f"{report}(is_outside, check);")
        steps.append(f"return {domain.result or name + '(' + ', '.join(names) + ')'};")
        yield f"{result} sandbox_{name}(int check, {parameters}) {{ {' '.join(steps)} }}"


def guards_of_operands() -> Iterator[str]:
    """`sandbox_within` and `sandbox_nonzero`, which hand a value on."""
    for kind in _NUMBERS:
        parts = [f"v[{n}]" for n in range(int(kind[-1]))] if kind[-1].isdigit() else ["v"]
        is_outside = " || ".join(f"float({p}) <= low || float({p}) >= high" for p in parts)
        is_zero = " || ".join(f"float({part}) == 0.0" for part in parts)
        for head, condition in (
            (f"within({kind} v, float low, float high", is_outside),
            (f"nonzero({kind} v", is_zero),
        ):
            body = f"sandbox_undefined_if({condition}, check); return v;"
            yield f"{kind} sandbox_{head}, int check) {{ {body} }}"
