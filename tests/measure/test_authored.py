"""Libraries are not the author's code, wherever they are installed."""

import os
import runpy
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from sandbox.authored import authored_stack, is_authored
from tests.support import ROOT

pytestmark = pytest.mark.own_driver


@pytest.mark.parametrize(
    "name",
    [
        ".local/lib/python3.13/site-packages/lib.py",
        "AppData/Roaming/Python/Python313/Site-Packages/lib.py",
        "usr/lib/python3/dist-packages/lib/part.py",
    ],
)
def test_a_folder_of_packages_is_known_by_its_name(write, name):
    assert not is_authored(str(write(name, ""))) and is_authored(str(write("packages/mine.py", "")))


def test_what_pip_put_beside_the_authors_files_is_told_from_them(write, monkeypatch):
    write("lib-1.dist-info/RECORD", "lib/part.py,sha256=0,0\n")
    monkeypatch.syspath_prepend(Path.cwd())
    assert not is_authored(str(write("lib/part.py", ""))) and is_authored(str(write("mine.py", "")))


@pytest.mark.skipif(os.name == "nt", reason="needs links")
@pytest.mark.parametrize("call", ["__import__('random').choice([])", "self.ctx.buffer(b'')"])
@pytest.mark.slow
def test_errors_name_the_scene_with_linked_and_outside_libraries(scene, write, call):
    """As under Homebrew, with the packages in pip's user folder."""
    venv.create("bare", symlinks=True)
    Path("linked").symlink_to(sysconfig.get_path("stdlib"))
    Path("checkout").symlink_to(ROOT)
    write("site/sitecustomize.py", "import sysconfig\nsysconfig.get_path = lambda _: 'linked'")
    folders = Path("site").absolute(), Path("checkout").absolute(), sysconfig.get_path("purelib")
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}
    path = scene(f"def setup(self): {call}")
    command = "bare/bin/python", "-m", "sandbox", "render", path, "-o", "a.png"
    error = subprocess.run(command, env=env, capture_output=True, text=True).stderr
    assert error.startswith(f"{path}:4: ") and "from " not in error.partition("\n")[2]


def test_the_end_of_a_loops_round_is_on_the_loops_line(write):
    code = """\
def pairs(n):
    for a in range(n):
        for b in range(n):
            if b > n:
                break
            if a == b:
                n += 0
"""
    pairs = runpy.run_path(str(write("game.py", code)))["pairs"]
    lines = set()

    def note(frame, event, argument):
        frame.f_trace_opcodes = True
        if event == "opcode":
            lines.add(authored_stack(frame, hooks_only=False)[0].line)
        return note

    before = sys.gettrace()
    sys.settrace(note)
    try:
        pairs(3)
    finally:
        sys.settrace(before)
    assert lines == {2, 3, 4, 6, 7}
