"""Drawing a scene's nodes: those that look alike together, and the translucent ones last."""

from __future__ import annotations

import struct
from copy import copy
from typing import Any, NamedTuple

import moderngl
import numpy as np

from sandbox.graphics.frame_uniforms import FrameUniforms
from sandbox.graphics.nodes.buffers import InstanceBuffers, RowBuffer, one_plain_instance
from sandbox.graphics.nodes.draw_calls import own_shader
from sandbox.graphics.nodes.pieces import Piece, farthest_first, split
from sandbox.graphics.nodes.surface_drawer import SurfaceDrawer
from sandbox.graphics.passes import BLENDING
from sandbox.graphics.shader import Shader
from sandbox.graphics.textures.texture import Textures
from sandbox.world import rows as columns
from sandbox.world.arrays import Floats
from sandbox.world.instances import Instances
from sandbox.world.matrices import IDENTITY, Matrix, as_array, matrix_of
from sandbox.world.meshes.mesh import Mesh
from sandbox.world.meshes.posed import work_out_poses
from sandbox.world.table import FEW, NodeTable
from sandbox.world.tree import Indices

_pack_matrix = struct.Struct("16f").pack
_pack_color = struct.Struct("4f").pack
_WHITE = _pack_color(1, 1, 1, 1)
_UNMOVED = _pack_matrix(*IDENTITY)
_ONE_OPAQUE = (False,)
_FEW_MATRICES = 24  # Up to so many, plain floats are quicker than arrays.
_ADDING = moderngl.SRC_ALPHA, moderngl.ONE, moderngl.ZERO, moderngl.ONE


class Translucent(NamedTuple):
    """What is left to draw after the opaque nodes."""

    pieces: list[Piece]
    rows: Floats  # in the world's space

    def copied(self) -> Translucent:
        """It stays as it is when nodes move or go."""
        pieces = [piece._replace(item=copy(piece.item)) for piece in self.pieces]
        return Translucent(pieces, self.rows.copy())


class NodeDrawer:
    """Draws into the bound target, in two steps so that a sky or a hook can come between them.

    `draw_opaque` returns what is left for `draw_translucent`. That refers to the live nodes, so it
    must be `copied` if the scene's code may run first.
    """

    def __init__(self, ctx: moderngl.Context, frame: FrameUniforms, textures: Textures) -> None:
        self.surfaces = SurfaceDrawer(ctx, frame, textures)
        self.by_name = False  # Draw nodes of different names apart, so that each can be timed.
        self._ctx = ctx
        self._frame = frame
        self._single = one_plain_instance(ctx)
        self._row_buffer = RowBuffer(ctx)
        self._instance_buffers = InstanceBuffers(ctx)
        self._rows: Floats = np.empty(0)  # in the world's space

    def draw_opaque(
        self, table: NodeTable, rows: Floats | None, override: Shader | None
    ) -> Translucent | None:
        """`rows` stand in for the table's. With an `override`, everything is opaque."""
        if Mesh.watched:
            for mesh in list(Mesh.watched):
                mesh.take_in_writes()
        if table.animated:
            work_out_poses(table.animated.values())
        self.surfaces.begin(override)
        try:
            is_small = rows is None and len(table.items) <= FEW and not (table.batches or override)
            if is_small and self._draw_few(table):
                return None
            rest = self._draw_opaque(table, table.rows() if rows is None else rows)
        finally:
            self.surfaces.end()
        return Translucent(rest, self._rows) if rest else None

    def draw_translucent(self, translucent: Translucent, keep_depth: bool) -> None:
        """`keep_depth`: something will read the depth, so they must be in it."""
        self.surfaces.begin(None, blends=True)
        self._rows = translucent.rows
        try:
            self._draw_translucent(translucent.pieces, keep_depth)
        finally:
            self.surfaces.end()

    def _draw_few(self, table: NodeTable) -> bool:
        """False, with nothing drawn, if one is translucent."""
        few: list[tuple[Any, bytes, bytes, bool]] = []
        if not self._gather(table.items[0], IDENTITY, False, few):
            return False
        for node, matrix, color, mirrored in few:
            for part in range(len(node.mesh.drawn_geometry.parts)):
                self.surfaces.draw(node, part, self._single, 1, matrix, color, mirrored)
        return True

    def _gather(self, parent: Any, above: Matrix, flipped: bool, found: list[Any]) -> bool:
        """False at the first translucent node."""
        for node in parent.children:
            if not node.visible:
                continue
            floats = node.cells.tolist()
            matrix = matrix_of(floats)
            if above is not IDENTITY:
                matrix = (as_array(matrix) @ as_array(above)).ravel().tolist()
            x, y, z = floats[columns.SCALE]
            mirrored = flipped != (x * y * z < 0)
            if node.mesh is not None:
                if floats[columns.ALPHA] < 1 or True in _translucent_parts(node):
                    return False
                color = _pack_color(*floats[columns.COLOR])
                found.append((node, _pack_matrix(*matrix), color, mirrored))
            if node.children and not self._gather(node, matrix, mirrored, found):
                return False
        return True

    def _draw_opaque(self, table: NodeTable, rows: Floats) -> list[Piece]:
        """Returns the rest."""
        self._rows = table.placed(rows)
        mirrored = table.mirrored(rows)
        tinted = _below_one(rows[:, columns.ALPHA])
        override = self.surfaces.override
        groups = table.groups(self.by_name)
        if override and override.is_depth_only:
            groups = [group for group in groups if group.item.casts_shadow]
        lone_rows = [group.lone_row for group in groups if group.lone_row]
        lone = zip(*_packed(self._rows, lone_rows), strict=True)
        later: list[Piece] = []
        draw = self.surfaces.draw
        for item, members, lone_row in groups:
            clear_parts = _translucent_parts(item)
            if lone_row:
                matrix, color = next(lone)
                is_mirrored = mirrored is not None and mirrored.item(lone_row)
                is_tinted = tinted is not None and tinted.item(lone_row)
                if clear_parts == _ONE_OPAQUE and not is_tinted:
                    draw(item, 0, self._single, 1, matrix, color, is_mirrored)
                    continue
                pieces = [Piece(item, 0, members, is_mirrored, is_tinted)]
            else:
                pieces = self._pieces(item, members, mirrored, tinted)
            for part, is_clear in enumerate(clear_parts):
                for piece in pieces:
                    mixed = piece.which is None and _is_partly_tinted(item)
                    if override is None and (is_clear or piece.tinted or mixed):
                        later.append(piece._replace(part=part) if part else piece)
                    else:
                        self._draw_piece(piece._replace(part=part) if part else piece)
        return later

    def _pieces(
        self, item: Any, members: Indices, mirrored: np.ndarray | None, tinted: np.ndarray | None
    ) -> list[Piece]:
        """Of a group's first part. The masks are of all rows."""
        if type(item) is Instances:
            return self._batch_pieces(item, mirrored is not None and mirrored[item.row])
        if mirrored is None and tinted is None:
            return [Piece(item, 0, members, False)]
        masks = (None if mask is None else mask[members] for mask in (mirrored, tinted))
        return split(item, members, *masks)

    def _batch_pieces(self, batch: Instances, flipped: bool) -> list[Piece]:
        count = batch.count
        if not count:
            return []
        scales = batch.scales[:count]
        tinted = _below_one(batch.colors[:count, 3])
        mirrored = None
        if scales.min() < 0 or flipped:
            mirrored = (scales.prod(axis=1) < 0) != flipped
        if mirrored is None and tinted is None:
            return [Piece(batch, 0, None, False)]
        pieces = split(batch, np.arange(count), mirrored, tinted)
        if not self._numbers_instances(batch):
            return pieces
        sides = {piece.mirrored for piece in pieces}
        side = sides.pop() if len(sides) == 1 else None
        all_tinted = all(piece.tinted for piece in pieces)
        return [Piece(batch, 0, None, side, all_tinted)]

    def _numbers_instances(self, batch: Instances) -> bool:
        """If so, they must be drawn all at once and in their own order."""
        shader = own_shader(batch, self.surfaces.override)
        return bool(shader and shader.traits.numbers_instances)

    def _draw_translucent(self, pieces: list[Piece], keep_depth: bool) -> None:
        if all(piece.adds for piece in pieces):  # A sum has no order.
            for piece in pieces:
                self._draw_blended(piece)
            return
        for number, piece in enumerate(pieces):
            if piece.which is None and not self._numbers_instances(piece.item):
                pieces[number] = piece.with_copies(np.arange(piece.item.count))
        for piece, nearness in farthest_first(pieces, self._rows, self._frame.view.camera.view):
            if nearness is not None:
                mesh = piece.item.mesh
                buffers = self.surfaces.calls.buffers_of(mesh)
                buffers.sort_faces(mesh.drawn_geometry, piece.part, nearness)
            self._draw_blended(piece)
        if keep_depth:
            self._draw_depth([piece for piece in pieces if piece.tinted and not piece.adds])

    def _draw_blended(self, piece: Piece) -> None:
        target = self._ctx.fbo
        adds = piece.adds
        # What may have opaque spots must still hide what is behind them.
        target.depth_mask = not (piece.tinted or adds)
        if adds:
            self._ctx.blend_func = _ADDING  # type: ignore[assignment]
        try:
            self._draw_piece(piece)
        finally:
            target.depth_mask = True
            if adds:
                self._ctx.blend_func = BLENDING

    def _draw_depth(self, pieces: list[Piece]) -> None:
        self._ctx.blend_func = moderngl.ZERO, moderngl.ONE
        try:
            for piece in pieces:
                self._draw_piece(piece)
        finally:
            self._ctx.blend_func = BLENDING

    def _draw_piece(self, piece: Piece) -> None:
        item, part, which, mirrored, _ = piece
        draw = self.surfaces.draw
        shader = own_shader(item, self.surfaces.override)
        if type(item) is Instances:
            buffers = self._instance_buffers
            matrix = _pack_matrix(*matrix_of(self._rows[item.row].tolist()))
            buffers.upload(item, slice(item.count) if which is None else which)
            count = item.count if which is None else len(which)
            draw(item, part, buffers, count, matrix, _WHITE, mirrored)
            return
        assert which is not None
        if len(which) > 1 and (shader is None or shader.traits.takes_many_nodes):
            self._row_buffer.upload(self._rows[_as_slice(which), : columns.DRAWN])
            draw(item, part, self._row_buffer, len(which), _UNMOVED, _WHITE, mirrored)
            return
        for matrix, color in zip(*_packed(self._rows, which), strict=True):
            draw(item, part, self._single, 1, matrix, color, mirrored)


def _packed(rows: Floats, which: Indices | list[int]) -> tuple[list[bytes], list[bytes]]:
    """The matrices and the colours of those rows, as uniforms."""
    if len(which) <= _FEW_MATRICES:
        plain = [rows[row].tolist() for row in which]
        matrices = [_pack_matrix(*matrix_of(row)) for row in plain]
        return matrices, [_pack_color(*row[columns.COLOR]) for row in plain]
    taken = rows[which]
    return _bytes_of(columns.matrices(taken).reshape(-1, 16)), _bytes_of(taken[:, columns.COLOR])


def _bytes_of(rows: Floats) -> list[bytes]:
    floats = np.ascontiguousarray(rows, "f4")
    each: list[bytes] = floats.view(f"V{floats[0].nbytes}").ravel().tolist()
    return each


def _translucent_parts(item: Any) -> tuple[bool, ...]:
    parts: tuple[bool, ...] = item.mesh.drawn_geometry.translucent
    material = item.material
    is_all = material.blend == "add" or getattr(material.texture, "translucent", False)
    return (True,) * len(parts) if is_all else parts


def _is_partly_tinted(batch: Instances) -> bool:
    return bool(batch.colors[: batch.count, 3].min() < 1)


def _below_one(alphas: Floats) -> np.ndarray | None:
    return alphas < 1 if alphas.min() < 1 else None


def _as_slice(rows: Indices) -> Indices | slice:
    """Where they follow one another, which saves a copy."""
    in_order = rows[-1] - rows[0] == len(rows) - 1 and (np.diff(rows) == 1).all()
    return slice(rows[0], rows[-1] + 1) if in_order else rows
