"""Turning uniforms into values of each node, so that nodes which differ in them share a draw."""

import re
from collections.abc import Mapping

from sandbox.glsl.dialect import Stages, header_of
from sandbox.glsl.source import Line
from sandbox.glsl.tokens import renamed
from sandbox.glsl.wrap_main import wrap_main

_DECLARATION = re.compile(r"\buniform\b[^;{]*;")
_TYPES = {1: "float", 2: "vec2", 3: "vec3", 4: "vec4"}


def with_node_values(stages: Stages, widths: Mapping[str, int]) -> Stages:
    """Make each uniform an attribute of its name, which the vertex stage hands on.

    `widths` gives the floats of each. Whatever this gets wrong is a compile error.
    """
    flat = {name: f"sandbox_flat_{name}" for name in widths}
    types = {name: _TYPES[width] for name, width in widths.items()}
    outputs = [f"in {types[name]} {name}; flat out {types[name]} {flat[name]};" for name in flat]
    inputs = [f"flat in {types[name]} {flat[name]};" for name in flat]
    handing_on = " ".join(f"{flat[name]} = {name};" for name in flat)
    return {
        "vertex": wrap_main(_redeclared(stages["vertex"], widths, outputs), handing_on, ""),
        "fragment": renamed(_redeclared(stages["fragment"], widths, inputs), flat),
    }


def _redeclared(lines: list[Line], names: Mapping[str, int], ours: list[str]) -> list[Line]:
    """The uniforms stay under other names, since one declaration may have several."""
    unused = {name: f"sandbox_unused_{name}" for name in names}

    def set_aside(found: re.Match[str]) -> str:
        return renamed([Line(found[0])], unused)[0].text

    header = header_of(lines)
    body = [n._replace(text=_DECLARATION.sub(set_aside, n.text)) for n in lines if n not in header]
    return [*header, *map(Line, ours), *body]
