"""What a single node and a batch of instances have in common."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, get_args

from sandbox.authored import Site
from sandbox.world.arrays import Floats
from sandbox.world.matrices import as_array, matrix_of
from sandbox.world.meshes.mesh import Mesh
from sandbox.world.table import NodeTable

T = TypeVar("T")
Attributes = dict[str, object]  # a scene's own, by name
UniformValues = dict[str, Any]  # by name
Blend = Literal["normal", "add"]


@dataclass(eq=False, slots=True)
class Material:
    """How an item is drawn. Its shader and texture belong to `graphics`, and are only carried."""

    shader: Any = None  # None for the default one
    texture: Any = None  # None for the mesh's own, if it has any
    uniforms: UniformValues | None = None
    blend: Blend = "normal"
    casts_shadow: bool = True
    draw_calls: dict[Any, Any] = field(default_factory=dict)  # worked out from these, and the mesh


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
        item._note_change()


class _ChangeTracked(Generic[T]):
    """An attribute that tells the table of its changes. Reading it costs no more than any other."""

    def __init__(self, checked: Callable[[Any], T]) -> None:
        self._checked = checked

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    if TYPE_CHECKING:

        def __get__(self, item: Item, owner: type) -> T: ...

    def __set__(self, item: Item, value: T) -> None:
        value = self._checked(value)
        if vars(item)[self._name] is not value:
            vars(item)[self._name] = value
            item._note_change()


def _checked(mesh: Mesh | None) -> Mesh | None:
    if mesh is not None and not isinstance(mesh, Mesh):
        raise TypeError(f"expected a mesh, such as cube(), not {mesh!r}")
    return mesh


class Item(ABC):
    """A place in the scene's tree, and how to draw what is there. With no parent, it is a root."""

    mesh = _ChangeTracked(_checked)
    visible = _ChangeTracked(bool)
    texture = _OfMaterial("self.texture")
    shader = _OfMaterial("self.program")
    site: Site | None = None  # the author's line that added it
    is_origin = False  # It is the root of a scene, which hands nothing down.
    is_merge = False  # It stands in for several nodes while they are drawn.
    has_own_meshes = False  # Its mesh is theirs, merged.
    clip_time = 0.0  # how far its clip has played
    _clip: str | None = None

    def __init__(self, mesh: Mesh | None, parent: Item | None) -> None:
        if parent is not None and not isinstance(parent, Item):
            raise TypeError(f"a parent must be a node, not {parent!r}")
        self.name = "node"
        self.material = Material()
        self.children: dict[Item, None] = {}  # an ordered set
        self.table: NodeTable = parent.table if parent else NodeTable()
        self.row, self.cells = self.table.new_row()
        self.depth: int = parent.depth + 1 if parent else 0
        self._parent = parent
        tracked = self.__dict__
        tracked["mesh"] = _checked(mesh)
        tracked["visible"] = True

    def _attach(self) -> None:
        """Enter the scene. This comes last, so that an item with a bad argument never does."""
        parent = self._parent
        if parent:
            parent.children[self] = None
        if parent is None or parent.row in self.table.items:
            self.table.attach(self, parent.row if parent else 0)

    @property
    def parent(self) -> Item | None:
        return self._parent

    @property
    def uniforms(self) -> UniformValues:
        """The item's own values for its shader's uniforms."""
        if self.material.uniforms is None:
            self.uniforms = {}
        return self.material.uniforms  # type: ignore[return-value]

    @uniforms.setter
    def uniforms(self, values: UniformValues) -> None:
        if not isinstance(values, dict):
            raise TypeError(f"uniforms is a dict of names and values, not {values!r}")
        self.material.uniforms = values
        self._note_change()

    @property
    def blend(self) -> Blend:
        """It is "normal", or "add" for an item whose colour is added to what is behind it."""
        return self.material.blend

    @blend.setter
    def blend(self, blend: Blend) -> None:
        if blend not in get_args(Blend):
            raise ValueError(f"blend is 'normal' or 'add', not {blend!r}")
        self.material.blend = blend
        self._note_change()

    @property
    def casts_shadow(self) -> bool:
        """Whether it is drawn into shadow maps. An item that blends by adding never is."""
        return self.material.casts_shadow and self.material.blend != "add"

    @casts_shadow.setter
    def casts_shadow(self, casts: bool) -> None:
        self.material.casts_shadow = bool(casts)
        self._note_change()

    @property
    def clip(self) -> str | None:
        """The animation of its model that is playing. Another starts from its beginning."""
        return self._clip

    @clip.setter
    def clip(self, name: str | None) -> None:
        if name == self._clip:
            return
        if name is not None:
            clips = self.mesh.clips if self.mesh else {}
            if name not in clips:
                known = list(clips) or "none"
                raise ValueError(f"there is no clip {name!r}; this mesh has {known}")
        self._clip = name
        self.clip_time = 0.0
        if self.row in self.table.items:
            self.table.animated[self.row] = self
        self._note_change()

    @property
    def matrix(self) -> Floats:
        """Local to world, 4x4, in pyrr's layout: `[x, y, z, 1] @ matrix`."""
        local = as_array(matrix_of(self.cells.tolist()))
        parent = self._parent
        if parent is None or parent.is_origin:
            return local
        return local @ self.table.matrix_cache.world_matrix(parent)

    def remove(self) -> None:
        """Take this out of the scene, with its children."""
        if self._parent is not None:
            self._parent.children.pop(self, None)
            going: list[Item] = [self]
            for item in going:
                going += item.children
                self.table.detach(item)

    def look(self) -> int:
        """A number that is equal for items with the same mesh and material, but for the values of
        their uniforms. It is 0 if there is nothing to draw.
        """
        if self.mesh is None:
            return 0
        return self.look_with(id(self.mesh.key)) if self._clip is None else id(self)

    def look_with(self, shape: object) -> int:
        """Its look, with `shape` standing for its mesh."""
        material = self.material
        shader, texture = id(material.shader), id(material.texture)
        is_plain = material.uniforms is None
        return hash((shape, shader, texture, material.blend, material.casts_shadow, is_plain))

    @abstractmethod
    def advance(self, delta: float) -> None:
        """Apply `delta` seconds of spin and velocity, to its children too."""

    def _note_change(self) -> None:
        self.material.draw_calls.clear()
        self.table.note_change(self, self.visible)
