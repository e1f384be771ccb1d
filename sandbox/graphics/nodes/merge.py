"""Drawing nodes that differ in their uniforms or their small meshes in one call."""

from dataclasses import replace
from functools import cached_property
from operator import attrgetter, itemgetter
from typing import Any

import moderngl
import numpy as np

from sandbox.graphics.nodes.buffers import MeshBuffers, RowBuffer
from sandbox.graphics.nodes.draw_calls import own_shader
from sandbox.graphics.shader import Shader
from sandbox.world.arrays import Floats
from sandbox.world.item import Material
from sandbox.world.meshes.geometry import merged, middles_and_radii
from sandbox.world.meshes.mesh import Mesh
from sandbox.world.node import Node
from sandbox.world.rows import DRAWN
from sandbox.world.table import LEAST_MERGED, Group, NodeTable
from sandbox.world.tree import Indices

_OF_THE_FIRST = "name", "site", "row", "cells", "mesh", "material", "_parent"
_GEOMETRY = attrgetter("mesh.drawn_geometry")
_UNIFORMS = attrgetter("material.uniforms")


def drawable(
    ctx: moderngl.Context, table: NodeTable, group: Group, override: Shader | None
) -> list[Group]:
    """What to draw for a group whose members differ: a `Merge`, or else each member alone."""
    merge = table.merges.get(group.look)
    if not (merge and merge.is_of(group)):
        merge = table.merges[group.look] = Merge(ctx, group)
    return [group._replace(item=merge)] if merge.prepare(override) else merge.lone_groups


class Merge(Node):
    """Stands in for a group's nodes, and has the first one's name. It is not in the scene.

    Each pass calls `prepare`, and then `upload` before each draw of some of the nodes.
    """

    is_merge = True

    def __init__(self, ctx: moderngl.Context, group: Group) -> None:
        vars(self).update({name: getattr(group.item, name) for name in _OF_THE_FIRST})
        self.has_own_meshes = group.has_own_meshes
        self._ctx = ctx
        self._first = group.item
        self._members: list[Any] = group.members or []
        self._geometries = list(map(_GEOMETRY, self._members))
        self._rows = group.rows
        self._places = np.zeros(group.rows.max() + 1, np.intp)  # of each row, among the members
        self._places[group.rows] = np.arange(len(group.rows))
        self._by_names: dict[tuple[str, ...], tuple[Material, RowBuffer]] = {}
        self._chosen: list[object] = []  # what the mesh's indices are for. Copies share the list.

    def is_of(self, group: Group) -> bool:
        """It outlasts a change to other nodes of the scene."""
        members = group.members or []
        if members is not self._members:
            if members != self._members or list(map(_GEOMETRY, members)) != self._geometries:
                return False
            self._members = members
        return True

    @cached_property
    def lone_groups(self) -> list[Group]:
        return [
            Group(item, self._rows[place : place + 1], item.row)
            for place, item in enumerate(self._members)
        ]

    def prepare(self, override: Shader | None) -> bool:
        """Take the nodes' present uniforms. Returns False if one draw cannot have them all."""
        shader = own_shader(self._first, override)
        if len(self._rows) < LEAST_MERGED or (shader and not self._suits(shader)):
            return False
        values = self._uniform_values(shader, override)
        if values is None:
            return False
        own = self._first.material.shader
        if values:
            own = own.with_node_values(tuple(values)) if shader and shader is not override else None
            if not own or any(_width(own, name) != n.shape[1] for name, n in values.items()):
                return False
        self._take(own, values)
        return True

    def extents_of(self, which: Indices) -> tuple[Floats, Floats]:
        """The middle and the radius of each of those rows' meshes."""
        middles, radii = self._extents
        return middles[self._places[which]], radii[self._places[which]]

    def upload(
        self, buffers: MeshBuffers, rows: Floats, which: Indices, towards: Floats | None
    ) -> int:
        """Fill `copies` for the rows `which`, and return the number of instances.

        `towards` has the viewer's direction for each, if their faces are to be sorted.
        """
        if not self.has_own_meshes:
            self.copies.upload(self._with_values(rows, which))
            return len(which)
        if self.copies.filled_from is not rows:
            self.copies.filled_from = rows
            self.copies.upload(self._with_values(rows, self._rows).repeat(self._sizes[0], axis=0))
        chosen: list[object] = [self.copies, which.tobytes(), towards is None or towards.tobytes()]
        if chosen != self._chosen:
            self._chosen[:] = chosen
            order = buffers.arrays["indices"][self._faces(self._places[which], towards)].ravel()
            buffers.set_order(order)
            self.copies.corners = len(order)
        return 1

    def _suits(self, shader: Shader) -> bool:
        numbers_vertices = self.has_own_meshes and shader.traits.numbers_vertices
        return shader.traits.takes_many_nodes and not numbers_vertices

    def _uniform_values(
        self, shader: Shader | None, override: Shader | None
    ) -> dict[str, Floats] | None:
        """A column or more for each uniform that the shader reads. None unless all the nodes give
        plain numbers for the same names. Drawing them alone then says what is wrong.
        """
        names = self._first.material.uniforms
        if names is None:
            return {}
        given = list(map(_UNIFORMS, self._members))
        if sum(map(len, given)) != len(names) * len(given):
            return None
        values = {}
        for name in sorted(names):
            try:
                column = list(map(itemgetter(name), given))
                if shader and name not in shader and (override or shader.mentions(name)):
                    continue
                numbers = np.array(column)
            except (KeyError, ValueError):
                return None
            if numbers.dtype.kind not in "biuf":
                return None
            values[name] = numbers.reshape(len(given), -1)
        return values

    def _take(self, shader: Shader | None, values: dict[str, Floats]) -> None:
        known = self._by_names.get(tuple(values))
        if not known or known[0].shader is not shader:
            material = replace(self._first.material, shader=shader, uniforms=None, draw_calls={})
            widths = {name: each.shape[1] for name, each in values.items()}
            known = material, RowBuffer(self._ctx, widths, per_instance=not self.has_own_meshes)
            self._by_names[tuple(values)] = known
        self.material, self.copies = known
        self.copies.filled_from = None
        self._values = values
        # The first node may have taken another mesh that is alike, and its old one may change.
        vars(self)["mesh"] = self._merged_mesh if self.has_own_meshes else self._first.mesh

    def _with_values(self, rows: Floats, which: Indices) -> Floats:
        values = (each[self._places[which]] for each in self._values.values())
        return np.hstack([rows[which, :DRAWN], *values], dtype="f4", casting="unsafe")

    def _faces(self, places: Indices, towards: Floats | None) -> Indices:
        """The faces of those members in turn."""
        sizes = self._sizes[1]
        counts = sizes[places]
        owners = np.arange(len(places)).repeat(counts)
        faces = np.arange(len(owners)) + (sizes.cumsum()[places] - counts.cumsum())[owners]
        if towards is not None:
            centres = self._merged_mesh.drawn_geometry.face_centres(0)[faces]
            faces = faces[np.lexsort((np.einsum("ij,ij->i", centres, towards[owners]), owners))]
        return np.asarray(faces)

    @cached_property
    def _merged_mesh(self) -> Mesh:
        mesh = Mesh.of(merged(self._geometries))
        mesh.shape = self._first.mesh.shape
        return mesh

    @cached_property
    def _sizes(self) -> Indices:
        """The members' numbers of vertices, and then of faces."""
        names = "positions", "indices"
        return np.array([[len(each.arrays[name]) for each in self._geometries] for name in names])

    @cached_property
    def _extents(self) -> tuple[Floats, Floats]:
        return middles_and_radii([each.extent(0) for each in self._geometries])


def _width(variant: Shader, name: str) -> int:
    width: int = variant.original.uniforms.members[name].dimension
    return width
