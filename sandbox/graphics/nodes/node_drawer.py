"""Drawing a scene's nodes: those that look alike together, and the translucent ones last."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any, NamedTuple

import moderngl
import numpy as np

from sandbox.gpu.state import BLENDING
from sandbox.graphics.frame_uniforms import FrameUniforms
from sandbox.graphics.nodes.buffers import InstanceBuffers, RowBuffer, one_plain_instance
from sandbox.graphics.nodes.draw_calls import own_shader
from sandbox.graphics.nodes.pieces import Piece, farthest_first, split
from sandbox.graphics.nodes.surface_drawer import Draw, SurfaceDrawer
from sandbox.graphics.shader import Shader
from sandbox.graphics.textures.texture import Textures
from sandbox.world import rows as columns
from sandbox.world.arrays import Floats
from sandbox.world.instances import Instances
from sandbox.world.matrices import IDENTITY, Matrix, as_array, matrix_of
from sandbox.world.meshes.mesh import Mesh
from sandbox.world.meshes.posed import work_out_poses
from sandbox.world.table import MOST_TIMED_NAMES, Group, NodeTable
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
        """A copy that stays as it is when the nodes move or are removed."""
        pieces = [piece._replace(item=copy(piece.item)) for piece in self.pieces]
        return Translucent(pieces, self.rows.copy())


class NodeDrawer:
    """Draws into the bound target, in two steps so that a sky or a hook can come between them.

    `draw_opaque` returns what is left for `draw_translucent`. That refers to the live nodes, so it
    must be `copied` if the scene's code may run first.
    """

    def __init__(self, ctx: moderngl.Context, frame: FrameUniforms, textures: Textures) -> None:
        self.surfaces = SurfaceDrawer(ctx, frame, textures)
        self._most_names = 0.0
        self._ctx = ctx
        self._frame = frame
        self._single = one_plain_instance(ctx)
        self._row_buffer = RowBuffer(ctx, {})
        self._instance_buffers = InstanceBuffers(ctx)

    @contextmanager
    def parted_by_name(self, is_timed: bool = False) -> Iterator[None]:
        """In the block, nodes of different names are drawn apart, so that each can be looked at.

        If it `is_timed`, a crowd of many names stays together, since that is its true cost.
        """
        self._most_names = MOST_TIMED_NAMES if is_timed else math.inf
        try:
            yield
        finally:
            self._most_names = 0.0

    def draw_opaque(
        self, table: NodeTable, rows: Floats | None, override: Shader | None
    ) -> Translucent | None:
        """Draw the opaque nodes, with `rows` in place of the table's.

        An `override` makes all opaque.
        """
        if Mesh.watched:
            for mesh in list(Mesh.watched):
                mesh.take_in_writes()
        if table.animated:
            work_out_poses(table.animated.values())
        few = table.few if rows is None and not override else None
        if few is not None and (draws := self._draws_of_few(few)) is not None:
            self.surfaces.draw(draws, None)
            return None
        rows = table.rows() if rows is None else rows
        rest = Translucent([], table.placed(rows))
        self.surfaces.draw(
            self._opaque_draws(table, table.mirrored(rows), override, rest), override
        )
        return rest if rest.pieces else None

    def draw_translucent(self, translucent: Translucent, keep_depth: bool) -> None:
        """With `keep_depth` they are also drawn into the depth, for something that will read it."""
        target = self._ctx.fbo
        try:
            draws = self._translucent_draws(*translucent, keep_depth)
            self.surfaces.draw(draws, None, moderngl.BLEND)
        finally:
            target.depth_mask = True
            self._ctx.blend_func = BLENDING

    def _draws_of_few(self, few: list[tuple[Any, Any]]) -> list[Draw] | None:
        """The draws of a small scene, or None if a node is translucent.

        It reads only what a scene can write to unnoticed: the cells, and the alpha of meshes and
        textures. All else was settled when the table listed the nodes.
        """
        draws: list[Draw] = []
        placed: dict[Any, tuple[Matrix, bool]] = {}
        for node, parent in few:
            floats = node.cells.tolist()
            matrix = matrix_of(floats)
            x, y, z = floats[columns.SCALE]
            mirrored = x * y * z < 0
            if parent in placed:
                above, is_parent_mirrored = placed[parent]
                matrix = (as_array(matrix) @ as_array(above)).ravel().tolist()
                mirrored ^= is_parent_mirrored
            placed[node] = matrix, mirrored
            if node.mesh is None:
                continue
            if floats[columns.ALPHA] < 1 or getattr(node.material.texture, "translucent", False):
                return None
            uniforms = _pack_matrix(*matrix), _pack_color(*floats[columns.COLOR])
            for part, is_translucent in enumerate(node.mesh.drawn_geometry.translucent):
                if is_translucent:
                    return None
                draws.append((node, part, self._single, 1, *uniforms, mirrored))
        return draws

    def _opaque_draws(
        self,
        table: NodeTable,
        mirrored: np.ndarray | None,
        override: Shader | None,
        rest: Translucent,
    ) -> Iterator[Draw]:
        """The draws of a scene of any size. The translucent pieces are added to `rest`."""
        rows = rest.rows
        tinted = _below_one(rows[:, columns.ALPHA])
        groups = table.groups(self._most_names)
        if override and override.is_depth_only:
            groups = [group for group in groups if group.item.casts_shadow]
        if table.merges:
            groups = self._with_merges(table, groups, override)
        lone_rows = [group.lone_row for group in groups if group.lone_row]
        lone = zip(*_packed(rows, lone_rows), strict=True)
        for item, members, lone_row, _, _, _ in groups:
            translucent_parts = _translucent_parts(item)
            if lone_row:
                matrix, color = next(lone)
                is_mirrored = mirrored is not None and mirrored.item(lone_row)
                is_tinted = tinted is not None and tinted.item(lone_row)
                if translucent_parts == _ONE_OPAQUE and not is_tinted:
                    yield item, 0, self._single, 1, matrix, color, is_mirrored
                    continue
                pieces = [Piece(item, 0, members, is_mirrored, is_tinted)]
            elif type(item) is Instances:
                pieces = _batch_pieces(item, mirrored is not None and mirrored[item.row], override)
            else:
                masks = (None if mask is None else mask[members] for mask in (mirrored, tinted))
                pieces = split(item, members, *masks)
            for part, is_translucent in enumerate(translucent_parts):
                for first in pieces:
                    piece = first._replace(part=part) if part else first
                    if override is None and (is_translucent or piece.tinted is not False):
                        rest.pieces.append(piece)
                    else:
                        yield from self._piece_draws(piece, rows, override)

    def _with_merges(
        self, table: NodeTable, groups: list[Group], override: Shader | None
    ) -> list[Group]:
        from sandbox.graphics.nodes.merge import drawable  # late, for the sake of the start

        found = []
        for group in groups:
            found += drawable(self._ctx, table, group, override) if group.members else [group]
        return found

    def _translucent_draws(
        self, pieces: list[Piece], rows: Floats, keep_depth: bool
    ) -> Iterator[Draw]:
        ctx = self._ctx
        blend_func: Any = BLENDING
        for piece in self._in_blending_order(pieces, rows):
            adds = piece.adds
            # What may have opaque spots must still hide what is behind them.
            ctx.fbo.depth_mask = not (piece.tinted or adds)
            wanted: Any = _ADDING if adds else BLENDING
            if wanted is not blend_func:
                ctx.blend_func = blend_func = wanted
            yield from self._piece_draws(piece, rows, None)
        if keep_depth:
            ctx.fbo.depth_mask = True
            ctx.blend_func = moderngl.ZERO, moderngl.ONE
            for piece in pieces:
                if piece.tinted and not piece.adds:
                    yield from self._piece_draws(piece, rows, None)

    def _in_blending_order(self, pieces: list[Piece], rows: Floats) -> Iterable[Piece]:
        if all(piece.adds for piece in pieces):  # A sum has no order.
            return pieces
        for number, piece in enumerate(pieces):
            if piece.which is None and not _numbers_instances(piece.item, None):
                pieces[number] = piece.with_copies(np.arange(piece.item.count))
        return farthest_first(pieces, rows, self._frame.view.camera.view)

    def _piece_draws(self, piece: Piece, rows: Floats, override: Shader | None) -> Iterator[Draw]:
        """Yield a piece's draws.

        Its instances go into shared buffers, so each must be made at once.
        """
        item, part, which, mirrored, _, towards = piece
        shader = own_shader(item, override)
        if towards is not None and not item.has_own_meshes:
            faces = item.mesh.drawn_geometry.parts[part]
            buffers = self.surfaces.calls.buffers_of(item.mesh)
            buffers.sort_faces(piece.shape, faces, part, towards[0])
        if type(item) is Instances:
            matrix = _pack_matrix(*matrix_of(rows[item.row].tolist()))
            self._instance_buffers.upload(item, slice(item.count) if which is None else which)
            count = item.count if which is None else len(which)
            yield item, part, self._instance_buffers, count, matrix, _WHITE, mirrored
            return
        assert which is not None
        if item.is_merge:
            count = item.upload(self.surfaces.calls.buffers_of(item.mesh), rows, which, towards)
            yield item, part, item.copies, count, _UNMOVED, _WHITE, mirrored
            return
        if len(which) > 1 and (shader is None or shader.traits.takes_many_nodes):
            self._row_buffer.upload(rows[_as_slice(which), : columns.DRAWN])
            yield item, part, self._row_buffer, len(which), _UNMOVED, _WHITE, mirrored
            return
        for matrix, color in zip(*_packed(rows, which), strict=True):
            yield item, part, self._single, 1, matrix, color, mirrored


def _batch_pieces(batch: Instances, flipped: bool, override: Shader | None) -> list[Piece]:
    """The pieces of a batch's first part. It is `flipped` if its parent is mirrored."""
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
    if _numbers_instances(batch, override):
        return [Piece(batch, 0, None, _of_all(mirrored), _of_all(tinted))]
    return split(batch, np.arange(count), mirrored, tinted)


def _numbers_instances(batch: Instances, override: Shader | None) -> bool:
    """Whether its shader reads gl_InstanceID, so that it must be drawn whole and in order."""
    shader = own_shader(batch, override)
    return bool(shader and shader.traits.numbers_instances)


def _of_all(mask: np.ndarray | None) -> bool | None:
    """True if the mask is set for all, False if for none, and None if only for some."""
    if mask is None or not mask.any():
        return False
    return True if mask.all() else None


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


def _below_one(alphas: Floats) -> np.ndarray | None:
    return alphas < 1 if alphas.min() < 1 else None


def _as_slice(rows: Indices) -> Indices | slice:
    """Rows that follow one another are given as a slice, which saves a copy."""
    in_order = rows[-1] - rows[0] == len(rows) - 1 and (np.diff(rows) == 1).all()
    return slice(rows[0], rows[-1] + 1) if in_order else rows
