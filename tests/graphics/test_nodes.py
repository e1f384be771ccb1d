"""Nodes as rows of arrays, drawn together, and the pictures that depend on their order."""

import gc
import logging
import pickle
from itertools import permutations

import moderngl
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

from sandbox import Mesh, Node, Spin, cube, plane
from sandbox.world import rows as columns
from tests.support import rendered

BLACK = "background = (0, 0, 0)\n"


def built(scene, *lines, head="", at=0.0, **options):
    body = "".join(f"    {line}\n" for line in ("self.camera.position = (0, 0, 4)", *lines))
    return rendered(scene(f"{BLACK}{head}\ndef setup(self):\n{body}"), at, **options)


def same(a, b):
    change = abs(a - b).max(axis=2)
    return a.max() > 60 and (change > 6).mean() < 0.004


def random_tree(count, seed):
    rng, nodes = np.random.default_rng(seed), [root := Node()]
    for _ in range(count):
        position, scale, axis, velocity = rng.uniform(0.5, 1.5, (4, 3)) * rng.choice(
            (-1, 1), (4, 3)
        )
        motion = {"spin": Spin(axis, rng.normal(0, 90)), "velocity": velocity}
        pose = {"position": position, "scale": scale, "rotation": rng.uniform(0, 360, 3)}
        parent = nodes[rng.integers(len(nodes))]
        nodes.append(Node(None, parent, time_scale=rng.uniform(0, 2), **pose, **motion))
    return root, nodes[1:]


@pytest.mark.slow
def test_the_table_moves_and_places_a_tree_as_each_node_does():
    (root, nodes), (other_root, others) = random_tree(5000, 1), random_tree(5000, 1)
    root.table.advance(0.7)
    other_root.advance(0.7)
    rows, table = [node.row for node in nodes], root.table
    expected = np.array([node.matrix for node in others])
    assert_allclose(columns.matrices(table.placed(table.rows()))[rows], expected, atol=1e-7)
    assert (table.mirrored(table.rows())[rows] == (np.linalg.det(expected) < 0)).all()


def test_a_held_position_stays_its_nodes_while_others_come_and_go():
    root = Node()
    kept, gone = Node(None, root, velocity=(1, 0, 0)).position, Node(None, root, position=7)
    last_place = gone.position
    gone.remove()
    del gone
    for _ in range(3):
        for node in [Node(None, root, position=3) for _ in range(5000)]:
            node.remove()
        gc.collect()
    nodes = [Node(None, root, position=3) for _ in range(20)]
    root.table.advance(2)
    assert (kept.tolist(), last_place.tolist()) == ([2, 0, 0], [7, 7, 7])
    assert len(root.table.rows()) < 5100 and nodes[0].position.tolist() == [3, 3, 3]


CROWD = (
    "arm = self.add(rotation=(20, 0, 30), scale=(1, 0.8, 1.1), spin=Spin())",
    "for n in range(40):",
    "    place, axis, color = self.rng.uniform(-1, 1, (3, 3))",
    "    node = self.add(cube(0.3), place, rotation=90 * axis, scale=axis + 1.5, color=abs(color),",
    "        spin=Spin(axis, 70), texture='checker', parent=[arm, None][n % 2], shader=SHADER)",
)


@pytest.mark.parametrize("shader", ["None", "'unlit.frag'"])
@pytest.mark.slow
def test_nodes_alike_are_one_draw_and_look_as_they_do_alone(scene, monkeypatch, shader):
    lines, calls = [line.replace("SHADER", shader) for line in CROWD], []
    alone = built(scene, *lines, "    node.uniforms", at=1, size=(160, 120))
    render = moderngl.VertexArray.render
    monkeypatch.setattr(moderngl.VertexArray, "render", lambda *a: calls.append(render(*a)))
    assert same(built(scene, *lines, at=1, size=(160, 120)), alone) and len(calls) == 1


def test_a_shader_that_reads_u_model_or_u_color_still_gets_each_nodes(scene, write):
    body = "color = vec4(u_model[3].x * 0.25 + 0.5, u_color.g, 0, 1);"
    write(
        "s.frag",
        f"uniform mat4 u_model; uniform vec4 u_color; out vec4 color; void main() {{ {body} }}",
    )
    add = "self.add(cube(0.3), (n / 5 - 1, 0, 0), color=(1, n / 10, 1), shader='s.frag')"
    row = built(scene, f"for n in range(11): {add}")[24]
    assert row[18].tolist() == approx([64, 0, 0], abs=1) and row[46].tolist() == approx(
        [191, 255, 0], abs=1
    )


def test_changes_to_one_node_of_a_crowd_show(play, scene):
    body = """
        def setup(self):
            self.camera.position, look = (0, 0, 4), {"shader": "unlit.frag"}
            self.all = [self.add(cube(), (0, 0, -n), color=(1, 0, n/20), **look) for n in range(20)]
    """
    player = play(scene(body))
    first, second, third, *_ = player.scene.all
    assert player.centre() == [255, 0, 0]
    first.visible = False
    assert player.centre() == [255, 0, 13]
    second.remove()
    third.texture = player.scene.texture(np.full((1, 1, 3), 128, "u1"))
    assert player.centre() == [128, 0, 13]
    third.mesh, first.visible = None, True
    first.color[1] = 1
    assert player.centre() == [255, 255, 0]


def test_a_chain_of_3000_parents(scene):
    chain = (
        "node = None",
        "for n in range(3000): node = self.add(position=(1 / 3000, 0, 0), parent=node)",
    )
    last = "self.add(cube(), parent=node)", "assert abs(node.matrix[3, 0] - 1) < 1e-9"
    assert same(built(scene, *chain, *last, at=1), built(scene, "self.add(cube(), (1, 0, 0))"))
    assert built(scene, *chain, *last, "next(iter(self._stage.root.children)).remove()").max() == 0


NORMALS = "in vec3 v_normal; out vec4 color; void main() { color = vec4(v_normal * 0.5 + 0.5, 1); }"
TURNED = "self.add(rotation=(25, 35, 0))"
FILLER = "for n in range(20): self.add(cube(0.1), (9, 9, 9), shader='n.frag')"


@pytest.mark.parametrize(
    "lines",
    [
        [f"self.add(cube(), scale=(-1, 1, 1), parent={TURNED}, shader='n.frag')"],
        [f"self.add(cube(), scale=-1, parent={TURNED}, shader='n.frag')", FILLER],
        [f"self.add(cube(), parent=self.add(scale=(1, -1, 1), parent={TURNED}), shader='n.frag')"],
        [
            f"self.add_many(cube(), [(0, 0, 0), (9, 9, 9)], scale=[(1, 1, -1), (1, 1, 1)], "
            f"parent={TURNED}, shader='n.frag')"
        ],
        [
            f"self.add_many(cube(), [(0, 0, 0)], parent=self.add(scale=-1, parent={TURNED}), "
            "shader='n.frag')"
        ],
    ],
)
def test_a_mirrored_cube_looks_like_a_cube(scene, write, lines):
    write("n.frag", NORMALS)
    assert same(
        built(scene, *lines), built(scene, f"self.add(cube(), parent={TURNED}, shader='n.frag')")
    )


LAYERS = (((1, 0, 0, 0.5), 1), ((0, 1, 0, 0.5), 0), ((0, 0, 1, 0.5), -1))  # colour and z
SQUARE = "np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, -1, 0), (1, 1, 0), (-1, 1, 0)]) / 2"
UNLIT = "shader='unlit.frag'"


def as_instances(layers):
    colors, places = [c for c, _ in layers], [(0, 0, z) for _, z in layers]
    return [f"self.add_many(cube(0.5), {places}, color={colors}, {UNLIT})"]


def as_two_batches(layers):
    return as_instances(layers[:2]) + as_instances(layers[2:])


def as_nodes_with_one_origin(layers):
    return [f"self.add(Mesh({SQUARE} + (0, 0, {z})), color={c}, {UNLIT})" for c, z in layers]


def as_shells(layers):
    return [f"self.add(sphere({1 + z / 2}), color={c}, {UNLIT})" for c, z in layers]


def as_one_mesh(layers):
    corners = f"np.concatenate([{SQUARE} + (0, 0, z) for z in {[z for _, z in layers]}])"
    return [f"self.add(Mesh({corners}, colors=np.repeat({[c for c, _ in layers]}, 6, 0)), {UNLIT})"]


@pytest.mark.parametrize(
    "way", [as_instances, as_two_batches, as_nodes_with_one_origin, as_shells, as_one_mesh]
)
@pytest.mark.slow
def test_translucent_layers_blend_from_far_to_near_in_any_order(scene, way):
    for layers in permutations(LAYERS):
        assert built(scene, *way(layers))[24, 33].tolist() == approx([128, 64, 32], abs=2)


def test_translucent_things_are_hidden_by_opaque_ones_and_show_a_backdrop(scene, write):
    write("sky.frag", "out vec4 color; void main() { color = vec4(1); }")
    colors = [(0, 1, 0, 0.5), (1, 0, 0, 1), (0, 0, 1, 0.5)]
    batch = f"self.add_many(cube(0.5), [(0, 0, 1), (0, 0, 0), (0, 0, -1)], color={colors}, {UNLIT})"
    assert built(scene, batch)[24, 32].tolist() == approx([128, 128, 0], abs=1)
    backdrop = "def draw(self): self.program('sky.frag').draw()"
    picture = built(scene, f"self.add(cube(), color=(1, 0, 0, 0.5), {UNLIT})", head=backdrop)
    assert picture[24, 32].tolist() == approx([255, 128, 128], abs=1) and picture[0, 0].min() == 255


def test_finely_mixed_batches_take_a_bounded_number_of_draws(scene, monkeypatch):
    calls, render = [], moderngl.VertexArray.render
    monkeypatch.setattr(moderngl.VertexArray, "render", lambda *a: calls.append(render(*a)))
    add = "self.add_many(cube(0.05), self.rng.normal(size=(5000, 3)), color=(n, 1, 0, 0.5))"
    assert built(scene, f"for n in 0, 1: {add}").max() > 60 and len(calls) <= 260


MESHES = f"""
{BLACK}
def setup(self):
    self.camera.position = (0, 0, 4)
    self.mesh = cube()
    self.early = self.mesh.colors[:, 1]
    self.add(self.mesh, {UNLIT})
    for n in range(COUNT): self.add(cube(), (0, 0, -2), color=(0, 0, 1), {UNLIT})
"""


@pytest.mark.parametrize("count", [1, 20])
def test_every_kind_of_write_to_a_mesh_shows_and_reaches_no_other(play, scene, count):
    player = play(scene(MESHES.replace("COUNT", str(count))))
    mesh = player.scene.mesh
    assert player.centre() == [255, 255, 255]
    player.scene.early[:] = 0
    assert player.centre() == [255, 0, 255]
    mesh.colors[:, 2] = 0
    assert player.centre() == [255, 0, 0]
    mesh.positions += (5, 0, 0)
    assert player.centre() == [0, 0, 255]
    mesh.update(
        [(-1, -1, 0), (1, -1, 0), (0, 1, 0)], uvs=0, indices=[0, 1, 2], colors=(0, 1, 0, 0.5)
    )
    assert player.centre() == approx([0, 128, 128], abs=1)
    assert cube().colors.min() == 1


def test_update_follows_with_normals_and_any_number_of_points():
    ground = plane()
    ground.update(positions=ground.positions[:, [1, 2, 0]])
    assert_allclose(ground.normals, [(1, 0, 0)] * 4)
    trail = Mesh([(0, 0, 0), (1, 0, 0)], colors=(1, 0, 0), mode="line_strip")
    trail.update(positions=np.zeros((5, 3)))
    assert trail.indices.ravel().tolist() == [0, 1, 2, 3, 4] and trail.colors[4, 1] == 0
    with pytest.raises(ValueError, match="needs new uvs"):
        ground.update(positions=np.zeros((6, 3)))
    assert_allclose(pickle.loads(pickle.dumps(ground)).positions, ground.positions)


@pytest.mark.slow
def test_a_sampler_that_nothing_feeds_warns_once(play, scene, write, caplog):
    samplers = "uniform sampler2D u_set, u_forgotten, u_plain; out vec4 color;"
    total = " + ".join(f"texture({name}, vec2(0))" for name in ("u_set", "u_forgotten", "u_plain"))
    write("s.frag", f"{samplers} void main() {{ color = {total}; }}")
    body = """
        def setup(self): self.add(cube(), shader="s.frag")
        def before_draw(self):
            shader = self.program("s.frag")
            shader["u_set"], shader["u_plain"] = self.texture("checker"), 3
            self.texture("noise").use(3)
    """
    with caplog.at_level(logging.WARNING):
        play(scene(body), quality="auto").frames(5)
    (warning,) = caplog.messages
    assert "nothing feeds the sampler u_forgotten" in warning


@pytest.mark.parametrize("alpha", [1, 0.5])
def test_a_mesh_that_is_replaced_frees_its_buffers(play, scene, alpha):
    player = play(
        scene(f"""
        def setup(self): self.node = self.add(cube(), color=(1, 1, 1, {alpha}))
        def update(self, dt): self.node.mesh = Mesh(self.rng.normal(size=(30, 3)))
    """)
    )
    before = player.frames(10)[-1].counters.gpu_objects
    assert player.frames(50)[-1].counters.gpu_objects <= before + 10


def test_an_add_that_fails_leaves_no_node(play, scene):
    player = play(
        scene("""
        def setup(self):
            try: self.add(cube(), texture="nope.png")
            except Exception: pass
    """)
    )
    assert player.frames(3)[-1].counters.draws == 0
