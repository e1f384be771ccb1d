"""An author's own vertex array, which follows its shader through a save."""

import re
from collections.abc import Callable, Container, Sequence
from typing import Any, Protocol, Self

import moderngl

from sandbox.gpu.adapter import recast, replace_in_place, set_program

Content = Sequence[Sequence[Any]]  # as `ctx.vertex_array` takes it
Make = Callable[[moderngl.Program, Content], moderngl.VertexArray]

_ATTRIBUTE = re.compile(r"(\d*)(?:n?[fiu])([1248]?)")


class Owner(Protocol):
    swappable: bool

    def call_refreshed(
        self, draw: Callable[..., None], *arguments: Any, **options: Any
    ) -> None: ...

    def render_own(self, render: Callable[..., None], *arguments: Any, **options: Any) -> None: ...


class OwnVertexArray(moderngl.VertexArray):
    _owner: Owner
    _make: Make
    _given: Content

    @classmethod
    def create(
        cls,
        owner: Owner,
        program: moderngl.Program,
        declared: Container[str],
        make: Make,
        content: Content,
    ) -> Self:
        made = recast(make(program, _with_padding(content, program, declared)), cls)
        made._owner = owner
        made._make = make
        made._given = content
        set_program(made, owner)
        return made

    def remade(self, program: moderngl.Program, declared: Container[str]) -> Callable[[], None]:
        """Prepare the change to a new program. Raises KeyError if that lacks an attribute."""
        fresh = self._make(program, _with_padding(self._given, program, declared))
        fresh.mode = self.mode
        fresh.instances = self.instances
        fresh.scope = self.scope
        if self.vertices >= 0:
            fresh.vertices = self.vertices
        set_program(fresh, self._owner)
        return lambda: replace_in_place(self, fresh)

    def render(self, *arguments: Any, **options: Any) -> None:
        self._owner.render_own(super().render, *arguments, **options)

    def render_indirect(self, *arguments: Any, **options: Any) -> None:
        self._owner.call_refreshed(super().render_indirect, *arguments, **options)

    def transform(self, *arguments: Any, **options: Any) -> None:
        self._owner.call_refreshed(super().transform, *arguments, **options)

    def bind(self, *arguments: Any, **options: Any) -> None:
        self._owner.swappable = False  # A new program may put that attribute elsewhere.
        super().bind(*arguments, **options)


def _with_padding(content: Content, program: moderngl.Program, declared: Container[str]) -> Content:
    """Turn each attribute that the compiler has removed into padding."""
    kept = []
    for buffer, layout, *names in content:
        removed = {n for n in names if n in declared and program.get(n, None) is None}
        if removed and layout:
            layout = _padded(layout, names, removed)
            names = [n for n in names if n not in removed]
        if names or not removed:
            kept.append((buffer, layout, *names))
    return kept


def _padded(layout: str, names: Sequence[str], removed: Container[str]) -> str:
    """A layout such as "3f 2f/i", with padding of the same size for each removed attribute."""
    fields, slash, divisor = layout.partition("/")
    formats = fields.split()
    remaining_names = iter(names)
    for place, text in enumerate(formats):
        attribute = _ATTRIBUTE.fullmatch(text)  # Padding has no name.
        if attribute and next(remaining_names, None) in removed:
            formats[place] = f"{attribute[1] or 1}x{attribute[2] or 4}"
    return " ".join(formats) + slash + divisor
