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


class Names(set[str]):
    """Alphabetical, and so is what its operations give."""

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(super().__iter__(), key=str))

    def __repr__(self) -> str:
        return _as_literal(self)

    def pop(self) -> str:
        first = min(self, key=str, default="")
        self.remove(first)
        return first


class FrozenNames(frozenset[str]):
    """A set of key or button names that cannot be changed."""

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(super().__iter__(), key=str))

    def __repr__(self) -> str:
        return _as_literal(self)


def _as_literal(names: Names | FrozenNames) -> str:
    return "{" + ", ".join(map(repr, names)) + "}" if names else "set()"


def _keeping_order(ordered: type, operation: Callable[..., Any]) -> Callable[..., Any]:
    def operate(*operands: Any) -> Any:
        result = operation(*operands)
        return result if result is NotImplemented else ordered(result)

    return operate


for _ordered in Names, FrozenNames:
    for _name in _SET_OPERATIONS:
        setattr(_ordered, _name, _keeping_order(_ordered, getattr(_ordered, _name)))
