"""Nodes that differ in their uniforms or meshes share a draw, and look as they do drawn alone."""

import gc
import json
import weakref

import numpy as np
import pytest

from sandbox import Session
from tests.support import cli

TINT = """
uniform float gain, tint = 0.5;
uniform vec2 pair;
uniform float unused;
uniform sampler2D image;
in vec2 v_uv;
in vec4 v_color;
out vec4 color;
void main() { color = vec4(gain * tint, pair * texture(image, v_uv).r, v_color.a); }
"""
SWELL = """
#include "sandbox/mesh.glsl"
uniform float tint = 0.5;
void main() { place(in_position * (1.0 + tint), in_normal); }
"""
SCENE = """
def setup(self):
    rng = self.rng
    self.nodes = []
    self.shader = self.program("tint.frag", {vertex})
    self.shader["gain"] = 0.9
    self.shader["image"] = self.texture("checker")
    self.add(sphere(0.5), color=(0, 1, 0, 0.5))
    for n in range(40):
        corners = rng.normal(0, 0.25, (6 + n % 3 * 3, 3))
        shard = Mesh(corners, uvs=rng.random(2), colors=rng.random(3))
        node = self.add({mesh}, rng.uniform(-1, 1, 3), spin=Spin(rng.normal(size=3)), {options})
        self.nodes.append(node)
        if node.shader:
            node.uniforms.update(tint=n / 40, pair=tuple(rng.random(2)), unused=1)
    {more}
"""
OWN = "shader=self.shader"
CLEAR = "color=(1, 1, 1, 0.6)"
SUN = "self.light(direction=(1, -2, -1), shadow=True); self.add(plane(6), (0, -1.2, 0))"
CASES = {
    "uniforms": ("cube(0.3)", OWN, None, ""),
    "uniforms of both stages": ("cube(0.3)", OWN, "swell.vert", SUN),
    "meshes": ("shard", "", None, ""),
    "closed meshes, some mirrored": ("cube(0.2 + n / 200)", "scale=(-1) ** n", None, SUN),
    "points": ("Mesh(shard.positions, mode='points')", "", None, ""),
    "lines": ("Mesh(shard.positions[:6], mode='lines')", "", None, ""),
    "translucent meshes": ("shard", CLEAR, None, ""),
    "some translucent": ("shard", "color=(1, 1, 1, 1 - n % 2 / 2)", None, ""),
    "all at once": ("shard", f"{OWN}, {CLEAR}", None, SUN),
}


@pytest.fixture
def crowd(scene, write):
    write("tint.frag", TINT)
    write("swell.vert", SWELL)

    def crowd(mesh, options, vertex=None, more=""):
        return scene(SCENE.format(mesh=mesh, options=options, vertex=repr(vertex), more=more))

    return crowd


def drawn(path, change=lambda scene: None):
    with Session(path, size=(128, 96), quality="medium") as session:
        session.step(5)
        change(session.scene)
        draws = session.measure(0.05).draws
        return np.asarray(session.picture()).astype(int), draws


def assert_as_alone(monkeypatch, path, change=lambda scene: None):
    """Returns the draws that merging has saved."""
    together, draws = drawn(path, change)
    monkeypatch.setattr("sandbox.world.table.LEAST_MERGED", 999)
    monkeypatch.setattr("sandbox.graphics.nodes.merge.LEAST_MERGED", 999)
    alone, lone_draws = drawn(path, change)
    assert (abs(alone - alone[0, 0]).max(axis=2) > 30).mean() > 0.02
    assert (abs(together - alone).max(axis=2) > 3).mean() < 0.002
    return lone_draws - draws


@pytest.mark.parametrize("case", CASES)
def test_a_merged_draw_has_the_same_picture(monkeypatch, crowd, case):
    assert assert_as_alone(monkeypatch, crowd(*CASES[case])) >= 36


CHANGES = {
    "a value": lambda s: s.nodes[3].uniforms.update(tint=1, pair=np.ones(2)),
    "the shader's value": lambda s: s.shader.__setitem__("gain", 0.3),
    "one name fewer": lambda s: s.nodes[3].uniforms.pop("tint"),
    "another name": lambda s: s.nodes[3].uniforms.update(gain=s.nodes[3].uniforms.pop("tint")),
    "a mesh's vertices": lambda s: s.nodes[3].mesh.positions.__imul__(4),
    "another mesh": lambda s: setattr(s.nodes[3], "mesh", s.nodes[4].mesh),
    "removal": lambda s: [node.remove() for node in s.nodes[::4]],
    "hiding": lambda s: [setattr(node, "visible", False) for node in s.nodes[::4]],
    "its program taken": lambda s: setattr(s.shader.program["gain"], "value", 0.2),
}


@pytest.mark.parametrize("change", CHANGES)
def test_it_follows_a_change(monkeypatch, crowd, change):
    assert_as_alone(monkeypatch, crowd("shard", OWN), CHANGES[change])


def test_a_mesh_that_a_node_has_given_up_is_no_longer_drawn(monkeypatch, crowd):
    def change(scene):
        old = scene.nodes[0].mesh
        scene.nodes[0].mesh = scene.nodes[1].mesh
        old.positions *= 4

    assert_as_alone(monkeypatch, crowd("cube(0.3)", OWN), change)


def test_a_scene_that_has_been_emptied_lets_go_of_its_merged_nodes(crowd):
    with Session(crowd("shard", ""), size=(128, 96), quality="medium") as session:
        session.picture()
        nodes = session.scene.nodes
        mesh = weakref.ref(nodes[7].mesh)
        next(iter(nodes[0].parent.children)).remove()  # the translucent sphere
        while nodes:
            nodes.pop().remove()
        session.step(2)
        session.picture()
        gc.collect()
        assert mesh() is None


def test_a_uniform_with_the_name_of_a_swizzle_is_set_node_by_node(monkeypatch, crowd, write):
    write("tint.frag", TINT.replace("gain", "r"))
    path = crowd("cube(0.3)", OWN, more="for node in self.nodes: node.uniforms['r'] = 1")
    assert assert_as_alone(monkeypatch, path) == 0


def test_a_save_reaches_the_merged_nodes(play, crowd, write):
    player = play(crowd("cube(3)", OWN), quality="medium")
    player.frames(3)
    write("tint.frag", TINT.replace("v_color.a)", "1.0) * 1e-6 + vec4(1, 0, 1, 1)"))
    player.after_save()
    assert (player.picture() == (255, 0, 255)).all(axis=2).mean() > 0.5


@pytest.mark.slow
@pytest.mark.own_driver
def test_profile_and_check_name_the_nodes(crowd):
    path = crowd("shard", f"{OWN}, name=f'shard {{n}}'", more="self.nodes[7].position = (0, 0, 99)")
    small = "--size", "128x96", "--json"
    found = json.loads(cli("profile", path, *small, "--duration", 0.2).stdout)
    assert "shard 0 and 39 more" in [draw["name"] for draw in found["draws"]]
    assert "tint.frag" in {line["shader"] for line in found["shader_lines"]}
    path = crowd("shard", "name=f'shard {n}'", more="self.nodes[7].position = (0, 0, 99)")
    (finding,) = json.loads(cli("check", path, *small, status=1).stdout)["findings"]
    assert "`shard 7`" in finding["text"]
