"""The names under which a program's uniforms can be set, and why another name cannot."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

_ELEMENT = re.compile(r"(.+)\[(\d+)\]")
_DECLARATION = re.compile(r"\buniform\b([^;{]*)(?:\{([^}]*)\})?")
_STRUCT = re.compile(r"\bstruct\b[^{;]*\{([^}]*)\}")


class Element:
    """One member of an array. It stands in for a moderngl uniform."""

    array_length = 1

    def __init__(self, array: Any, index: int) -> None:
        self.name = f"{array.name}[{index}]"
        self._array = array
        self._index = index
        self._bytes = slice(index * array.element_size, (index + 1) * array.element_size)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._array, name)

    @property
    def value(self) -> Any:
        whole = self._array.value
        return whole[self._index] if self._array.array_length > 1 else whole

    def read(self) -> bytes:
        return bytes(self._array.read()[self._bytes])

    def write(self, data: bytes) -> None:
        whole = bytearray(self._array.read())
        whole[self._bytes] = data
        self._array.write(bytes(whole))


def element_named(name: str, uniforms: Mapping[str, Any]) -> Element | None:
    """None if there is none, as when the compiler has trimmed its array."""
    found = _ELEMENT.fullmatch(name)
    array = uniforms.get(found[1]) if found else None
    if found and array and int(found[2]) < array.array_length:
        return Element(array, int(found[2]))
    return None


def why_not_set(name: str, code: str, uniforms: Mapping[str, Any]) -> str | None:
    """For a name that is not among the uniforms. None if the compiler may just have removed it."""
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
