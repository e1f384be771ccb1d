"""What a single node and a batch of instances have in common."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from sandbox.world.arrays import Floats
from sandbox.world.material import Material
from sandbox.world.mesh import Mesh

Matrix = Sequence[float]  # sixteen, row by row: for one node, plain floats are quicker than numpy
IDENTITY: Matrix = (1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1)


class _OfMaterial:
    """A field of the item's material. A file's name is refused on the line that assigns it."""

    def __init__(self, loader: str) -> None:
        self._loader = loader

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, item: Item | None, owner: type) -> Any:
        return self if item is None else getattr(item.material, self._name)

    def __set__(self, item: Item, value: object) -> None:
        if isinstance(value, str | os.PathLike):
            raise TypeError(f"load it first: node.{self._name} = {self._loader}({value!r})")
        setattr(item.material, self._name, value)


class Item(ABC):
    """A place in the scene's tree, and how to draw what is there."""

    texture = _OfMaterial("self.texture")
    shader = _OfMaterial("self.program")
    uniforms = _OfMaterial("dict")

    def __init__(self, mesh: Mesh | None, parent: Item | None) -> None:
        self.name = "node"
        self.mesh = mesh
        self.material = Material()
        self.visible = True
        self.children: dict[Item, None] = {}  # an ordered set
        self._parent = parent
        if parent is not None:
            parent.children[self] = None

    @property
    def parent(self) -> Item | None:
        return self._parent

    @property
    def matrix(self) -> Floats:
        """Local to world, 4x4, in pyrr's layout: `[x, y, z, 1] @ matrix`."""
        local = np.reshape(self.place(IDENTITY), (4, 4))
        return local if self.parent is None else local @ self.parent.matrix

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
