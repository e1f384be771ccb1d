import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pyrr import matrix44

from sandbox import Instances, Mesh, Node, Param, Spin, cube, plane, sphere
from sandbox.errors import InputError
from sandbox.world.camera import Camera
from sandbox.world.meshes.geometry import face_normals

vectors = st.tuples(*[st.floats(-50, 50)] * 3)
axes = vectors.filter(lambda axis: np.linalg.norm(axis) > 0.1)


def test_positive_spin_about_y_takes_x_towards_minus_z():
    node = Node(spin=Spin(axis=(0, 1, 0), degrees_per_second=45))
    node.advance(2)
    assert_allclose([1, 0, 0, 1] @ node.matrix, [0, 0, -1, 1], atol=1e-12)


@given(vectors, vectors, axes, vectors, st.floats(-720, 720), st.floats(0, 100), st.floats(-2, 2))
def test_nodes_and_instances_agree_with_pyrr(position, scale, axis, velocity, rate, seconds, speed):
    parent = Node(position=(1, 2, 3), rotation=(10, 20, 30))
    common = {"scale": scale, "spin": Spin(axis, rate), "velocity": velocity, "time_scale": speed}
    node = Node(None, parent, position=position, **common)
    batch = Instances(cube(), parent, [position], **common)
    for _ in range(4):
        parent.advance(seconds / 4)
    expected = (
        matrix44.create_from_scale(np.array(scale))
        @ matrix44.create_from_axis_rotation(np.array(axis), np.radians(rate * seconds * speed))
        @ matrix44.create_from_translation(position + np.multiply(velocity, seconds * speed))
        @ parent.matrix
    )
    assert_allclose(node.matrix, expected, atol=1e-7)
    assert_allclose(batch.matrices[0], expected, atol=1e-4)


def test_time_scales_multiply_down_the_tree_and_removal_takes_children():
    root = Node()
    arm = Node(None, root, time_scale=0.5)
    hand = Node(None, arm, velocity=(8, 0, 0), time_scale=0.5)
    root.advance(1)
    arm.remove()
    root.advance(1)
    assert hand.position.tolist() == [2, 0, 0]


def test_new_spin_starts_from_the_pose_reached():
    node = Node(spin=Spin((0, 1, 0), 30))
    node.advance(1)
    before, node.spin = node.matrix, Spin((1, 0, 0), 10)
    assert_allclose(node.matrix, before)


def test_instance_arrays_stay_writable():
    positions = np.zeros((4, 3))
    batch = Instances(cube(), None, positions, scale=np.arange(4.0))
    positions[1] = 5
    batch.colors = (1, 0, 0)
    assert batch.matrices[1, 3, :3].tolist() == [5, 5, 5]
    assert (batch.scales[3].tolist(), batch.colors[2].tolist()) == ([3, 3, 3], [1, 0, 0, 1])


@pytest.mark.parametrize("mesh", [cube(), sphere(), plane(segments=3)])
def test_shapes_face_the_way_their_normals_do(mesh):
    agreement = (face_normals(mesh.positions, mesh.indices) * mesh.normals[mesh.indices[:, 0]]).sum(
        axis=1
    )
    assert agreement.min() > -1e-9 and agreement.max() > 0


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Node(position=(1, 2)), "position must be 3 numbers"),
        (lambda: Node(spin=Spin((0, 0, 0))), "axis needs a direction"),
        (lambda: Node(color="red"), "3 or 4 numbers"),
        (lambda: Node(color=(255, 128, 0)), "from 0 to 1"),
        (lambda: Mesh([(0, 0, 0)] * 3, indices=[0, 1, 3]), "indices must be from 0 to 2"),
        (lambda: Instances(cube(), None, [1, 2, 3]), "positions must be N x 3"),
        (lambda: Param(50, low=1, high=32), "from 1 up to 32"),
        (lambda: Param(by_quality=(1, 2)), "5 values"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_camera_moves_ten_units_a_second_in_any_direction():
    camera = Camera()
    start = camera.position.copy()
    camera.move(1, 1, 0.5)
    assert_allclose(camera.position - start, [5 / 2**0.5, 0, -5 / 2**0.5])


@pytest.mark.parametrize("position", [(0, 5, 0), (0, 0, 0)])
def test_camera_never_gives_nan(position):
    camera = Camera()
    camera.position = position
    assert np.isfinite(camera.view).all()
    camera.orbit(1, 9, 1e-9)
    assert np.isfinite(camera.view).all()


def test_parameters_parse_and_step():
    assert Param(False).parse("ON") is True
    assert Param(1, choices=(0.5, 1, 2)).parse("0.5") == 0.5
    assert Param(by_quality=(0.25, 0.5, 1, 1, 2)).parse("1.5") == 1.5
    assert Param(0.5, 0, 1).nudged(0.5, 1) == 0.55
    assert Param(32, 1, 32).nudged(32, 1) == 32
    assert Param("a", choices=("a", "b")).nudged("a", -1) == "b"
    for param, text in (Param(1), "1.5"), (Param(1.0), "nan"), (Param(1, 0, 3), "4"):
        with pytest.raises(InputError):
            param.parse(text)


def test_each_instance_can_have_its_own_grey():
    batch = Instances(cube(), None, np.zeros((2, 3)), color=np.array([0.25, 0.5]))
    assert batch.colors.tolist() == [[0.25, 0.25, 0.25, 1], [0.5, 0.5, 0.5, 1]]
