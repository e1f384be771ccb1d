"""Meshes and instances, on the GPU."""

import weakref
from collections.abc import Mapping
from itertools import accumulate
from typing import Any, NamedTuple

import moderngl
import numpy as np
from numpy.typing import NDArray

from sandbox.gpu.adapter import write_unwatched
from sandbox.graphics.shader import Shader
from sandbox.measure.spans import doing
from sandbox.world.arrays import Floats
from sandbox.world.instances import Instances
from sandbox.world.meshes.geometry import CORNERS, Geometry, Part
from sandbox.world.meshes.posed import Posed
from sandbox.world.rows import DRAWN, PLAIN
from sandbox.world.tree import Indices

_MODES = {
    "triangles": moderngl.TRIANGLES,
    "lines": moderngl.LINES,
    "line_strip": moderngl.LINE_STRIP,
    "points": moderngl.POINTS,
}
_VERTEX_ARRAYS = {
    "positions": ("in_position", 3),
    "normals": ("in_normal", 3),
    "uvs": ("in_uv", 2),
    "colors": ("in_color", 4),
    "second_uvs": ("sandbox_second_uv", 2),
    "tangents": ("sandbox_in_tangent", 4),
}
# A shader may have an attribute that it does not need for this mesh. It gets one of that width.
_STAND_INS = {"second_uvs": "uvs", "tangents": "colors"}
_INSTANCE_ARRAYS = {
    "positions": ("in_offset", 3),
    "scales": ("in_scale", 3),
    "axes": ("in_axis", 3),
    "angles": ("in_angle", 1),
    "colors": ("in_tint", 4),
}
# A node's row is a basis, and then the same as an instance.
_ROW_ATTRIBUTES = {f"sandbox_basis_{axis}": 3 for axis in "xyz"} | dict(_INSTANCE_ARRAYS.values())

_SMALL_UPLOAD = 65_536  # bytes. It is no hitch, and noting it would take as long as making it.


class VertexBinding(NamedTuple):
    buffer: moderngl.Buffer
    attributes: Mapping[str, int]  # name: floats
    per_instance: bool = False

    def content(self, used: Shader) -> list[tuple[object, ...]]:
        """Its entry for `ctx.vertex_array`. Unused attributes become padding, since `skip_errors`
        would bind them to gl_VertexID.
        """
        layout = " ".join(
            f"{n}f" if name in used else f"{n}x4" for name, n in self.attributes.items()
        )
        names = [name for name in self.attributes if name in used]
        if self.per_instance:
            layout += "/i"
        return [(self.buffer, layout, *names)] if names else []


def refill(buffer: moderngl.Buffer, data: NDArray[Any], dtype: str = "f4") -> None:
    """Write the data into new memory, since the GPU may still be reading the old."""
    data = np.ascontiguousarray(data, dtype)
    buffer.orphan(data.nbytes)
    if data.nbytes < _SMALL_UPLOAD:
        write_unwatched(buffer, data)
    else:
        buffer.write(data)


def _bindings(
    ctx: moderngl.Context, arrays: Mapping[str, tuple[str, int]], per_instance: bool
) -> list[VertexBinding]:
    return [
        VertexBinding(
            ctx.buffer(reserve=16, dynamic=per_instance), {attribute: width}, per_instance
        )
        for attribute, width in arrays.values()
    ]


class MeshBuffers:
    """One mesh's vertices and indices. It does not keep the geometry alive, only its arrays."""

    def __init__(self, ctx: moderngl.Context) -> None:
        made = _bindings(ctx, _VERTEX_ARRAYS, per_instance=False)
        self.bindings = dict(zip(_VERTEX_ARRAYS, made, strict=True))
        self.indices = ctx.buffer(reserve=16)
        self.arrays: Mapping[str, NDArray[Any]] = {}
        self._order: NDArray[np.uint32] = np.empty(0, "u4")  # what `indices` holds
        self._sorted_for: dict[int, object] = {}  # by part
        self.ranges: list[tuple[int, int, int]] = []  # of each part: mode, count and first

    def follow(self, geometry: Geometry) -> None:
        """Upload the arrays that have changed."""
        old = self.arrays
        self._sorted_for.clear()
        self.arrays = geometry.arrays
        with doing("mesh upload"):
            for name, binding in self.bindings.items():
                source = name if name in self.arrays else _STAND_INS[name]
                shared = self.bindings[source].buffer
                if source != name and (not old or binding.buffer is shared):
                    self.bindings[name] = binding._replace(buffer=shared)
                elif self.arrays[source] is not old.get(name):  # Vertex arrays may hold its buffer.
                    refill(binding.buffer, self.arrays[source])
            if self.arrays["indices"] is not old.get("indices"):
                self._set_indices(geometry)

    def sort_faces(self, shape: Geometry | Posed, part: Part, number: int, towards: Floats) -> None:
        """Put the faces of the part with that number in order, for a viewer in that direction."""
        # These buffers are freed with their geometry, so they must not keep it alive.
        sorted_for = weakref.ref(shape), towards.tobytes()
        if sorted_for == self._sorted_for.get(number):
            return
        self._sorted_for[number] = sorted_for
        _, count, start = self.ranges[number]
        nearness = shape.face_centres(number) @ towards
        order = self._order.copy()
        order[start : start + count] = self.arrays["indices"][part.first + nearness.argsort()].flat
        self.set_order(order)

    def set_order(self, order: NDArray[np.uint32]) -> None:
        if not np.array_equal(order, self._order):
            self._order = order
            refill(self.indices, order, "u4")

    def _set_indices(self, geometry: Geometry) -> None:
        modes = [part.mode or geometry.mode for part in geometry.parts]
        runs = [
            geometry.indices_of(part)[:, : CORNERS[mode]]
            for part, mode in zip(geometry.parts, modes, strict=True)
        ]
        starts = accumulate((run.size for run in runs), initial=0)
        self.ranges = [
            (_MODES[mode], run.size, start)
            for mode, run, start in zip(modes, runs, starts, strict=False)
        ]
        is_mixed = len(set(modes)) > 1
        self._order = np.concatenate(runs, None) if is_mixed else self.arrays["indices"].ravel()
        refill(self.indices, self._order, "u4")


class InstanceSource:
    """What a draw's instances are read from."""

    corners = 0  # If set, only so many of the mesh's indices are drawn.

    def __init__(self, bindings: list[VertexBinding], are_nodes: bool = False) -> None:
        self.bindings = bindings
        self.are_nodes = are_nodes


def one_plain_instance(ctx: moderngl.Context) -> InstanceSource:
    """Lets a single node use the same vertex shader as a batch."""
    return InstanceSource(
        [VertexBinding(ctx.buffer(PLAIN[:DRAWN].astype("f4")), _ROW_ATTRIBUTES, True)]
    )


class RowBuffer(InstanceSource):
    """Rows of the node table, with any `values` after them. It holds the last upload.

    They are instances or else, for a merged mesh, there is one for each vertex.
    """

    def __init__(
        self, ctx: moderngl.Context, values: Mapping[str, int], per_instance: bool = True
    ) -> None:
        buffer = ctx.buffer(reserve=16, dynamic=True)
        binding = VertexBinding(buffer, _ROW_ATTRIBUTES | dict(values), per_instance)
        super().__init__([binding], are_nodes=True)
        self.filled_from: object = None

    def upload(self, rows: Floats) -> None:
        refill(self.bindings[0].buffer, rows)


class InstanceBuffers(InstanceSource):
    """A buffer for each array of a batch. They hold the last upload, and serve all batches."""

    def __init__(self, ctx: moderngl.Context) -> None:
        super().__init__(_bindings(ctx, _INSTANCE_ARRAYS, per_instance=True))

    def upload(self, batch: Instances, which: Indices | slice) -> None:
        """Upload those instances.

        This is done for every draw, since a scene's writes go unnoticed.
        """
        for name, binding in zip(_INSTANCE_ARRAYS, self.bindings, strict=True):
            refill(binding.buffer, getattr(batch, name)[which])
