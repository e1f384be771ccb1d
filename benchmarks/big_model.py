"""The memory that a large OBJ takes, and how soon one over the limit is refused."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.harness import print_table

_RENDER = """
import resource, sys
from sandbox.commands.main import main
status = main(["render", sys.argv[1], "-o", sys.argv[1] + ".png"])
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9)
sys.exit(status)
"""


def _write_terrain(path: Path, side: int, is_textured: bool) -> None:
    """Two triangles for each of `side` x `side` squares."""
    across = np.linspace(0, 1, side + 1)
    corner = "{0}/{0}/{0}" if is_textured else "{0}"
    with path.open("w") as file:
        for z in across:
            heights = 0.03 * np.sin(30 * across) * np.cos(20 * z)
            for x, y in zip(across.tolist(), heights.tolist(), strict=True):
                file.write(f"v {x:.5f} {y:.5f} {z:.5f}\n")
                file.write(f"vt {x:.4f} {z:.4f}\nvn {y:.2f} 1 0\n" * is_textured)
        for row in range(side):
            near = [
                corner.format(n) for n in range(row * (side + 1) + 1, (row + 2) * (side + 1) + 1)
            ]
            for a, b, c, d in zip(
                near[:side], near[1:], near[side + 1 :], near[side + 2 :], strict=False
            ):
                file.write(f"f {a} {c} {b}\nf {b} {c} {d}\n")


def _render(side: int, is_textured: bool, status: int) -> tuple[float, float]:
    """Seconds, and the most memory in GB."""
    with tempfile.TemporaryDirectory() as folder:
        _write_terrain(path := Path(folder, "terrain.obj"), side, is_textured)
        start = time.perf_counter()
        done = subprocess.run([sys.executable, "-c", _RENDER, path], capture_output=True, text=True)
        assert done.returncode == status and (not status or "the limit" in done.stderr), done.stderr
        return time.perf_counter() - start, float(done.stdout.split()[-1])


def big_model() -> None:
    rows = [
        (name, *(f"{figure:.2f}" for figure in _render(*case)))
        for name, case in {
            "5 million triangles": (1582, False, 0),
            "the same with UVs and normals": (1582, True, 0),
            "10.03 million: refused": (2240, False, 2),
        }.items()
    ]
    print_table("`sandbox render terrain.obj`", ("", "seconds", "most memory, GB"), rows)
