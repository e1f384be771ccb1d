"""Kept world matrices are never stale, and none is made twice."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sandbox import Node, Spin
from sandbox.world import matrix_cache
from sandbox.world import rows as columns


def afresh(node):
    own = columns.matrices(node.cells[None])[0]
    return own @ afresh(node.parent) if node.parent else own


@pytest.mark.parametrize("count", [5, 30])  # A few are advanced one by one.
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_a_matrix_follows_every_kind_of_change(seed, count):
    rng = np.random.default_rng(seed)
    nodes = [root := Node()]
    held = [np.zeros(3)]

    def add():
        motion = {"spin": Spin(), "velocity": rng.normal(size=3) * rng.integers(2)}
        nodes.append(Node(None, nodes[-min(len(nodes), rng.integers(1, 3))], **motion))

    def any_node():
        return nodes[rng.integers(1, len(nodes))]

    def assign(name, value):
        setattr(any_node(), name, value)

    changes = (
        lambda: assign("position", rng.normal(size=3)),
        lambda: assign("scale", rng.uniform(0.8, 1.2, 3)),
        lambda: assign("rotation", rng.uniform(0, 360, 3)),
        lambda: assign("angle", rng.uniform(0, 360)),
        lambda: assign("spin", Spin(rng.normal(size=3))),
        lambda: held.append(any_node().position),
        lambda: held.append(any_node().scale),
        lambda: held[rng.integers(len(held))].fill(rng.uniform(0.8, 1.2)),
        lambda: root.table.advance(0.1),
        lambda: any_node().advance(0.1),
    )
    for _ in range(count):
        add()
    for step in range(200):
        changes[rng.integers(len(changes))]()
        if step == 150:
            any_node().remove()
        node = any_node()
        assert_allclose(node.matrix, afresh(node), atol=1e-9)


def test_building_a_chain_makes_each_matrix_once(monkeypatch):
    made = []
    matrix_of = matrix_cache.matrix_of
    monkeypatch.setattr(matrix_cache, "matrix_of", lambda row: made.append(row) or matrix_of(row))
    link = Node()
    link.position[0] = 5
    for length in range(1, 3001):
        link = Node(None, link, position=(1, 0, 0), spin=Spin())
        link.rotation = (length, 0, 0)
        assert link.matrix[3, 0] == pytest.approx(5 + length)
    assert len(made) == 3000
