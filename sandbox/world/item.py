"""What a single node and a batch of instances have in common."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from sandbox.world.mesh import Mesh

if TYPE_CHECKING:
    from sandbox.graphics.shader import Shader
    from sandbox.graphics.texture import Texture
    from sandbox.world.node import Node

T = TypeVar("T")
Matrix = Sequence[float]  # sixteen, row by row: for one node, plain floats are quicker than numpy
IDENTITY: Matrix = (1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1)


class _Loaded(Generic[T]):
    """Refuses a file's name on the line that assigns it, not later while drawing."""

    def __init__(self, loader: str) -> None:
        self._loader = loader

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    if TYPE_CHECKING:

        def __get__(self, item: Item, owner: type) -> T | None: ...

    def __set__(self, item: Item, value: T | None) -> None:
        if isinstance(value, str | os.PathLike):
            raise TypeError(f"load it first: node.{self._name} = {self._loader}({value!r})")
        item.__dict__[self._name] = value


class Item(ABC):
    """A place in the scene's tree, and how to draw what is there."""

    texture: _Loaded[Texture] = _Loaded("self.texture")
    shader: _Loaded[Shader] = _Loaded("self.program")

    def __init__(self, mesh: Mesh | None, parent: Node | None) -> None:
        self.mesh = mesh
        self.texture = self.shader = None
        self.uniforms: dict[str, Any] = {}
        self.visible = True
        self.children: dict[Item, None] = {}  # an ordered set
        self._parent = parent
        if parent is not None:
            parent.children[self] = None

    @property
    def parent(self) -> Node | None:
        return self._parent

    def remove(self) -> None:
        """Take this out of the scene, with its children."""
        if self._parent is not None:
            self._parent.children.pop(self, None)

    @abstractmethod
    def advance(self, delta: float) -> None:
        """Apply `delta` seconds of spin and velocity."""

    @abstractmethod
    def tint_is_translucent(self) -> bool: ...

    @abstractmethod
    def place(self, parent_matrix: Matrix) -> Matrix:
        """The world matrix to draw with."""
