"""Speed and size, as counts that are the same on any machine. A change must earn what it adds."""

import ast
import json
import subprocess
import sys
from collections import Counter

import pytest

from tests.support import ROOT

pytestmark = pytest.mark.own_driver

CUBE = "def setup(self): self.add(cube(), spin=Spin())"
CROWD = """
def setup(self):
    for n in range({count}):
        node = self.add(Mesh(self.rng.random(({vertices}, 3))), shader="tint.frag")
        node.uniforms["tint"] = n / 9
"""
TINT = "uniform float tint; out vec4 color; void main() { color = vec4(tint); }"
FIRST_FRAME = """
import json, sys
from sandbox.commands.main import main
main(["spinning_cube", "--headless", "--frames", "1", "--size", "64x64"])
print(json.dumps(list(sys.modules)))
"""


def calls_a_frame(player):
    """Of our own functions and of moderngl's compiled ones, in the least of several frames."""
    player.frames(40)
    frames = []

    def count(frame, event, function):
        if event == "call" and str(ROOT / "sandbox") in frame.f_code.co_filename:
            # Other tests may have had moderngl patched, for tools that a plain run does not use.
            files = frame.f_code.co_filename + frame.f_back.f_code.co_filename
            is_counter = frame.f_code.co_filename.endswith("moderngl_calls.py")
            frames[-1]["python"] += is_counter or "adapter.py" not in files
        elif event == "c_call" and type(function.__self__).__module__ == "mgl":
            frames[-1]["gl"] += 1

    for _ in range(9):
        frames.append(Counter())
        sys.setprofile(count)
        try:
            player.frames()
        finally:
            sys.setprofile(None)
    return min(frames, key=Counter.total)


def test_the_cubes_frame(play, scene):
    calls = calls_a_frame(play(scene(CUBE), quality="medium", hud="fps"))
    assert 0 < calls["python"] <= 95
    assert 0 < calls["gl"] <= 6


@pytest.mark.parametrize(("vertices", "calls"), [(3, {}), (300, {"python": 400, "gl": 100})])
def test_each_further_node_with_its_own_mesh_and_uniforms(play, scene, write, vertices, calls):
    """Small meshes are merged. Of a large one's four calls, one counts the draw."""
    write("tint.frag", TINT)
    counts = []
    for count in 100, 200:
        player = play(scene(CROWD.format(count=count, vertices=vertices)), quality="medium")
        counts.append(calls_a_frame(player))
        player.stop()
    assert counts[1] - counts[0] == calls


def test_the_modules_before_the_first_frame():
    said = subprocess.check_output([sys.executable, "-c", FIRST_FRAME], text=True)
    modules = json.loads(said.splitlines()[-1])
    tops = Counter(name.partition(".")[0] for name in modules)
    assert tops["sandbox"] <= 209
    of_python = sum(tops[name] for name in sys.stdlib_module_names)
    assert of_python <= 195  # 163 on Python 3.11, and 188 on 3.14
    assert len(modules) - of_python - tops["sandbox"] - tops["numpy"] <= 72
    heavy = {"jinja2", "msgspec", "pandas", "plotly", "psutil", "rich", "slimgui", "trimesh"}
    assert not heavy & tops.keys()


def test_the_size_of_the_source():
    """By syntax, so that packing lines gains nothing."""
    trees = (ast.parse(path.read_bytes()) for path in (ROOT / "sandbox").rglob("*.py"))
    nodes = (node for tree in trees for node in ast.walk(tree))
    assert sum(isinstance(node, ast.stmt | ast.expr) for node in nodes) <= 234_500
