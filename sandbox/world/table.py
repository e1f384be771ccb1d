"""All the nodes of a scene, as rows of one array."""

from __future__ import annotations

import weakref
from collections import defaultdict
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sandbox.world import rows as columns
from sandbox.world.arrays import Floats, advance_angles
from sandbox.world.matrix_cache import MatrixCache
from sandbox.world.meshes.mesh import Mesh
from sandbox.world.tree import Indices, Tree

FEW = 8  # Up to so many items, plain floats are quicker than arrays.

LEAST_MERGED = 16  # nodes that differ. Fewer are as quick to draw one by one.

_MOST_MERGED_VERTICES = 128  # of a mesh's copies. Each vertex gets its node's row in every frame.
MOST_TIMED_NAMES = 32  # Drawn one by one, more would cost far more than they do together.
_MOST_REMEMBERED = 500  # rows. Comparing more would slow a scene that asks only once a frame.
_PAGE = 4096  # rows. A page never moves, since a scene may hold on to `node.position`.
_PLAIN = columns.PLAIN.data
_LINKS = np.dtype([("parent", "i8"), ("serial", "i8"), ("look", "i8"), ("visible", "?")])


class Group(NamedTuple):
    """Visible items that look alike, or differ only in their uniforms or their small meshes."""

    item: Any  # the first
    rows: Indices
    lone_row: int  # if it is one node alone, and otherwise 0
    members: list[Any] | None = None  # the item of each row, if they differ
    has_own_meshes: bool = False
    look: int = 0


class NodeTable:
    """An item owns a row from `new_row` on, and is in the scene from `attach` to `detach`.

    Row 0 is the root. Items write to their cells directly, but must call `note_change` when their
    look or visibility changes, because the tree and the groups are cached.
    """

    def __init__(self) -> None:
        self.items: dict[int, Any] = {}  # by row: those in the scene, the oldest first
        self.batches: dict[int, Any] = {}  # those that hold instances
        self.animated: dict[int, Any] = {}  # those that have been given a clip
        self.merges: dict[int, Any] = {}  # by a group's look. They belong to `graphics`.
        self.matrix_cache = MatrixCache()
        self._pages: list[Floats] = []
        self._memories: list[memoryview] = []  # of each row
        self._count = 0  # of the rows, free ones too
        self._serial = 0  # the last that was given out
        self._free: list[int] = []
        self._owners: dict[int, object] = {}
        self._links = np.zeros(16, _LINKS)
        self._last_placed: tuple[object, Floats] = None, np.empty(0)
        self._regroupings = Mesh.regroupings

    def new_row(self) -> tuple[int, Floats]:
        """Take a row and its cells.

        It is free again once nothing refers to them, or to a view of them.
        """
        row = self._free.pop() if self._free else self._append_row()
        memory = self._memories[row]
        memory[:] = _PLAIN
        cells = np.frombuffer(memory)
        free = self._free
        self._owners[row] = weakref.ref(cells, lambda _: free.append(row))
        return row, cells

    def attach(self, item: Any, parent_row: int) -> None:
        self._serial += 1
        self.items[item.row] = item
        self._links[item.row] = parent_row, self._serial, item.look(), True
        self._forget_all()

    def detach(self, item: Any) -> None:
        self.batches.pop(item.row, None)
        self.animated.pop(item.row, None)
        if self.items.pop(item.row, None):
            self._links[item.row] = 0, 0, 0, False
            self._forget_all()
            if len(self.items) <= FEW:  # A small scene is not grouped, which would drop them.
                self.merges = {}

    def note_change(self, item: Any, visible: bool) -> None:
        if item.row in self.items:
            before = self._links.item(item.row)
            now = (*before[:2], item.look(), visible)
            if now != before:
                self._links[item.row] = now
                self._forget("_groups", "_named_groups")
            self._forget("few")

    @cached_property
    def few(self) -> list[tuple[Any, Any]] | None:
        """The plan of a small scene: its visible nodes, each with its parent and after it.

        It is None unless there are only a few items, and none is a batch or blends by adding.
        """
        if len(self.items) > FEW or self.batches:
            return None
        plan = []
        pending = list(reversed(self.items[0].children))
        while pending:
            node = pending.pop()
            if node.visible:
                plan.append((node, node.parent))
                pending += reversed(node.children)
        return None if any(node.blend == "add" for node, _ in plan) else plan

    @property
    def serials(self) -> Indices:
        """For each row, a number that no other item has had; 0 if the row is not in the scene."""
        return self._links["serial"][: self._count]

    def rows(self) -> Floats:
        """All the rows.

        They must not be written to, since they may be the table itself or a copy.
        """
        pages = self._used_pages()
        return pages[0] if len(pages) == 1 else np.concatenate(pages)

    def write(self, rows: Floats) -> None:
        """Replace the table's first rows with these."""
        for start, page in zip(range(0, len(rows), _PAGE), self._pages, strict=False):
            part = rows[start : start + _PAGE]
            page[: len(part)] = part

    def columns(self, which: int | slice) -> Floats:
        """A copy of those columns of all the rows."""
        return np.concatenate([page[:, which] for page in self._used_pages()])

    def advance(self, delta: float) -> None:
        """Apply spin, velocity and clips. They are exact over any length of time."""
        if len(self.items) <= FEW and not self.animated:
            for item in self.items[0].children:
                item.advance(delta)
            return
        time_scales = self.columns(columns.TIME_SCALE)
        in_scene = self.serials > 0
        deltas = self._tree.products(time_scales) * (delta * in_scene)
        for number, page in enumerate(self._used_pages()):
            own = deltas[number * _PAGE :][:_PAGE]
            angles = page[:, columns.ANGLE].copy()
            advance_angles(angles, page[:, columns.RATE] * own)
            page[:, columns.ANGLE] = angles
            for axis in range(3):  # Column by column beats broadcasting over rows of three.
                if (speeds := page[:, columns.VELOCITY.start + axis]).any():
                    page[:, columns.POSITION.start + axis] += speeds * own
        for row, batch in self.batches.items():
            batch.advance(deltas[row])
        for row, item in self.animated.items():
            item.clip_time += float(deltas[row])

    def placed(self, rows: Floats) -> Floats:
        """Those rows, with each one's basis and position taken from its parent's space to the
        world's. It is not to be written to.
        """
        tree = self._tree
        if not len(tree.nested):
            return rows
        if len(rows) > _MOST_REMEMBERED:
            return self._placed(tree, rows)
        key = tree, rows.tobytes()  # The lights, each shadow and the picture all ask in one frame.
        if key != self._last_placed[0]:
            self._last_placed = key, self._placed(tree, rows)
        return self._last_placed[1]

    def _placed(self, tree: Tree, rows: Floats) -> Floats:
        above = tree.inherited(columns.matrices(rows[tree.holders]), np.matmul)
        frames = rows[tree.nested, : columns.POSITION.stop].reshape(-1, 4, 3) @ above[:, :3, :3]
        frames[:, 3] += above[:, 3, :3]
        rows = rows.copy()
        rows[tree.nested, : columns.POSITION.stop] = frames.reshape(-1, 12)
        return rows

    def shown(self) -> np.ndarray:
        """For each row, whether it is in the scene, and visible with all that it hangs from."""
        return self._tree.products(self._links["visible"][: self._count])

    def mirrored(self, rows: Floats) -> np.ndarray | None:
        """For each row, whether it is turned inside out. None if there is no negative scale."""
        scales = rows[:, columns.SCALE]
        if not any(scales[:, axis].min() < 0 for axis in range(3)):
            return None
        return np.asarray(self._tree.products(np.sign(scales).prod(axis=1)) < 0)

    def groups(self, most_names: float = 0) -> list[Group]:
        """The visible groups, the oldest first.

        Those whose items have up to `most_names` names are parted by name.
        """
        if self._regroupings != Mesh.regroupings:
            self._regroupings = Mesh.regroupings
            self._forget("_groups", "_named_groups")
            self._links["look"][list(self.items)] = [item.look() for item in self.items.values()]
        if not most_names:
            return self._groups
        if most_names not in self._named_groups:
            self._named_groups[most_names] = self._parted(most_names)
        return self._named_groups[most_names]

    def names_of_crowds(self) -> dict[str, str]:
        """Map the first name of each group that has too many to part to a name for them all."""
        counts = {group.item.name: len(self._names(group)) for group in self.groups()}
        return {
            name: f"{name} and {n - 1:,} more" for name, n in counts.items() if n > MOST_TIMED_NAMES
        }

    def _names(self, group: Group) -> set[str]:
        return {self.items[row].name for row in group.rows.tolist()}

    def _grouped(self, looks: Indices) -> list[Group]:
        rows = np.flatnonzero(self.shown() & (looks != 0))
        rows = rows[np.lexsort((self.serials[rows], looks[rows]))]
        if not len(rows):
            return []
        starts = np.flatnonzero(np.diff(looks[rows], prepend=0))
        ends = np.append(starts[1:], len(rows))
        own = self._links["look"][rows]
        is_mixed = np.minimum.reduceat(own, starts) != np.maximum.reduceat(own, starts)
        order = np.argsort(self.serials[rows[starts]])
        spans = np.column_stack([rows[starts], starts, ends, is_mixed, looks[rows[starts]]])
        groups = []
        for row, start, end, has_own_meshes, look in spans[order].tolist():
            item = self.items[row]
            lone_row = row if end - start == 1 and row not in self.batches else 0
            members = None
            if has_own_meshes or (end - start > 1 and item.material.uniforms is not None):
                members = list(map(self.items.__getitem__, rows[start:end].tolist()))
            groups.append(Group(item, rows[start:end], lone_row, members, has_own_meshes, look))
        return groups

    @cached_property
    def _groups(self) -> list[Group]:
        looks = self._links["look"][: self._count].copy()
        groups = self._grouped(looks)
        if len(groups) >= LEAST_MERGED:
            for look, rows in self._with_small_meshes(groups).items():
                if len(rows) >= LEAST_MERGED:
                    looks[np.concatenate(rows)] = look
            groups = self._grouped(looks)
        self.merges = {each.look: self.merges.get(each.look) for each in groups if each.members}
        return groups

    @cached_property
    def _named_groups(self) -> dict[float, list[Group]]:
        return {}

    def _parted(self, most_names: float) -> list[Group]:
        looks = np.zeros(self._count, "i8")
        for group in self._groups:
            looks[group.rows] = group.look
            if len(self._names(group)) <= most_names:
                names = (self.items[row].name for row in group.rows.tolist())
                looks[group.rows] = [hash((group.look, name)) for name in names]
        return self._grouped(looks)

    def _with_small_meshes(self, groups: list[Group]) -> dict[int, list[Indices]]:
        """The rows of the groups whose meshes could be merged, by the look that they then have."""
        found = defaultdict(list)
        for item, rows, *_ in groups:
            geometry = item.mesh.drawn_geometry
            is_small = len(rows) * len(geometry.arrays["positions"]) <= _MOST_MERGED_VERTICES
            is_unchanged = item.mesh.key is geometry
            if is_small and is_unchanged and geometry.kind and item.row not in self.batches:
                found[item.look_with(geometry.kind)].append(rows)
        return found

    @cached_property
    def _tree(self) -> Tree:
        return Tree(self._links["parent"][: self._count])

    def _forget_all(self) -> None:
        """Groups are made from the tree, so one look tells whether anything is cached."""
        cached = self.__dict__
        if "_tree" in cached or "few" in cached:
            self._forget("_tree", "_groups", "_named_groups", "few")

    def _forget(self, *cached: str) -> None:
        for name in cached:
            vars(self).pop(name, None)

    def _used_pages(self) -> list[Floats]:
        return [*self._pages[:-1], self._pages[-1][: (self._count - 1) % _PAGE + 1]]

    def _append_row(self) -> int:
        if self._count % _PAGE == 0:
            self._pages.append(np.zeros((_PAGE, columns.WIDTH)))
        if self._count == len(self._links):
            self._links = np.concatenate([self._links, np.zeros_like(self._links)])
        self._memories.append(self._pages[-1][self._count % _PAGE].data)
        self._count += 1
        self._forget_all()
        return self._count - 1
