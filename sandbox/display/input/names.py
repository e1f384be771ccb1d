"""Sets of the names of keys and buttons, which every process goes through in the same order.

A plain set of strings goes by their hashes. Those differ from one process to the next, so a scene
that loops over its keys would replay differently.
"""

from collections.abc import Callable, Iterator
from typing import Any

_SET_OPERATIONS = (
    *("__and__", "__or__", "__sub__", "__xor__", "__rand__", "__ror__", "__rsub__", "__rxor__"),
    *("copy", "difference", "intersection", "symmetric_difference", "union"),
)


class _Alphabetical:
    """What both kinds of set have in common."""

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(super().__iter__(), key=str))  # type: ignore[misc]

    def __repr__(self) -> str:
        return "{" + ", ".join(map(repr, self)) + "}" if self else "set()"


class Names(_Alphabetical, set[str]):
    """Alphabetical, and so is what its operations give."""

    def pop(self) -> str:
        first = min(self, key=str, default="")
        self.remove(first)
        return first


class FrozenNames(_Alphabetical, frozenset[str]):
    """A set of key or button names that cannot be changed."""


def _keeping_order(ordered: type, operation: Callable[..., Any]) -> Callable[..., Any]:
    def operate(*operands: Any) -> Any:
        result = operation(*operands)
        return result if result is NotImplemented else ordered(result)

    return operate


for _ordered in Names, FrozenNames:
    for _name in _SET_OPERATIONS:
        setattr(_ordered, _name, _keeping_order(_ordered, getattr(_ordered, _name)))
