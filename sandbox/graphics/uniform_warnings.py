"""Warnings for a value that reaches no uniform, and for a uniform that gets no value."""

import logging
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import moderngl

from sandbox.glsl.automatic_uniforms import AUTOMATIC_UNIFORMS, names_of
from sandbox.graphics.uniform_table import reads_nothing

log = logging.getLogger(__name__)

_DECLARATION = re.compile(r"\buniform\b([^;{]*)(?:\{([^}]*)\})?")
_STRUCT = re.compile(r"\bstruct\b[^{;]*\{([^}]*)\}")


class UniformWarnings:
    """Warns of each name of one shader once, however often that is recompiled."""

    def __init__(self, ctx: moderngl.Context, path: Path) -> None:
        self._ctx = ctx
        self._path = path
        self._warned: set[str] = set()

    def follow(self, code: str, uniforms: Mapping[str, Any]) -> None:
        """Take a new program, with the uniforms that the compiler has kept."""
        self._code = code
        self._uniforms = uniforms
        self._looked_up = set(self._warned)

    def check_name(self, name: str) -> None:
        """The author has set a name that is not among the uniforms."""
        if name not in self._looked_up:
            self._looked_up.add(name)
            if why := _why_not_set(name, self._code, self._uniforms):
                self._warn(name, f" {why}")

    def check_first_draw(self, unset: Iterable[str]) -> None:
        """`unset` names the numeric uniforms that nothing has filled in."""
        for name, uniform in self._uniforms.items():
            if reads_nothing(self._ctx, uniform):
                advice = f"so it reads black; set shader[{name!r}] to a texture"
                self._warn(name, f": nothing feeds the sampler {name}, {advice}")
        for name in set(unset).intersection(names_of("sandbox")):
            if not any(self._uniforms[name].read()):
                why = f"it is filled in only as a {AUTOMATIC_UNIFORMS[name].types[0]}"
                self._warn(name, f": nothing sets {name}, so it is 0: {why}")

    def _warn(self, name: str, text: str) -> None:
        if name not in self._warned:
            self._warned.add(name)
            log.warning("%s%s", self._path, text)


def _why_not_set(name: str, code: str, uniforms: Mapping[str, Any]) -> str | None:
    """The reason why a name sets nothing, or None if the compiler may have removed it.

    Scenes set such ones as they start, so this only scans the declarations of every branch.
    """
    plain: set[str] = set()
    in_blocks: set[str] = set()
    for declaration, members in _DECLARATION.findall(code):
        plain.update(_words(declaration))
        in_blocks.update(_words(members))
    first, *fields = _words(name) or [name]
    known_fields = _words(" ".join(_STRUCT.findall(code)))
    if first in in_blocks - plain:
        return f"has {name!r} in a uniform block, which takes a buffer"
    if members := [other for other in uniforms if other.startswith((f"{name}.", f"{name}["))]:
        return f"takes {name!r} a part at a time, such as {members[0]!r}"
    if (size := _size_exceeded(name, code)) is not None:
        return f"has no uniform {name!r}: that array holds {size}"
    # A macro may declare it.
    in_macros = _words(" ".join(re.findall(r"#\s*define\b.*\buniform\b", code)))
    is_declared = first in plain or (in_macros and first in _words(code))
    if is_declared and set(fields) <= set(known_fields):
        return None
    near = get_close_matches(name, {*uniforms, *plain}, 1)
    return f"has no uniform {name!r}" + (f"; did you mean {near[0]!r}?" if near else "")


def _size_exceeded(name: str, code: str) -> int | None:
    if used := re.match(r"(\w+)\[(\d+)\]", name):
        declared = re.findall(rf"\buniform\b[^;]*\b{used[1]}\s*\[\s*(\d+)\s*\]", code)
        if declared and int(used[2]) >= max(map(int, declared)):
            return max(map(int, declared))
    return None


def _words(text: str) -> list[str]:
    return re.findall(r"\b[A-Za-z_]\w*", text)
