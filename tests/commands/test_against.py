import json
import shutil
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from sandbox.tools.compare.revision import checked_out
from tests.support import cli, flat


def git(*arguments):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True).stdout


@pytest.mark.real_clock
def test_against_a_revision_uses_its_scene_shaders_and_helpers_and_changes_nothing(scene, write):
    body = """
        def setup(self):
            self.texture("untracked.png")
            import beside, package.cost
            self.seconds = beside.SECONDS + package.cost.SECONDS
        def draw(self):
            time.sleep(self.seconds)
            self.program("s.frag").draw()
    """
    path = scene(body, "scenes/demo.py")

    def version(seconds, color):
        write("scenes/beside.py", f"SECONDS = {seconds}")
        write("package/cost.py", f"SECONDS = {seconds}")
        write("shaders/s.frag", flat(color))

    version(0.003, "1, 0, 0")
    git("init"), git("add", "."), git("commit", "-m", "first")
    version(0.012, "0, 1, 0")
    Image.new("RGB", (2, 2)).save("scenes/untracked.png")
    git("add", "package")

    def everything():
        return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}

    before, options = everything(), ("--size", "32x32", "--duration", 0.5, "--json", "--against")
    found = json.loads(cli("compare", path, *options, "HEAD").stdout)
    assert (found["verdict"], found["pictures_differ"]) == ("slower", True) and found["ratio"] > 2.2
    assert everything() == before
    assert "has no revision 'nope'" in cli("compare", path, *options, "nope", status=2).stderr
    assert (
        "new.py is not in HEAD"
        in cli("compare", scene("pass", "new.py"), *options, "HEAD", status=2).stderr
    )


@pytest.mark.slow
def test_against_takes_no_untracked_code_and_says_when_saved_parameters_differ(scene, write):
    path = scene(
        'n = Param(0)\ndef draw(self): self.program("new/s.frag" if self.n > 2 else "floor.frag")'
    )
    write("demo.params.json", '{"n": 1}')
    git("init"), git("add", "."), git("commit", "-m", "first")
    write("demo.params.json", '{"n": 2}'), write("new/s.frag", flat("1, 0, 0"))
    command = "compare", path, "--against", "HEAD", "--size", "8x8", "--duration", 0.1
    told = cli(*command).stderr
    assert "for A: n=1" in told and "for B: n=2" in told
    assert "cannot find new/s.frag" in cli(*command, "--set", "n=3", status=1).stderr


@pytest.mark.slow
def test_against_takes_a_submodule_as_that_revision_had_it(scene, write):
    path = scene("from palette.colors import COLOR as background")
    write("palette/colors.py", "COLOR = 1, 0, 0")
    inside = "-C", "palette"
    git(*inside, "init"), git(*inside, "add", "."), git(*inside, "commit", "-m", "red")
    git("init"), git("submodule", "add", "./palette"), git("add", "."), git("commit", "-m", "first")
    write("palette/colors.py", "COLOR = 0, 1, 0")
    git(*inside, "commit", "-am", "green")
    command = "compare", path, "--size", "8x8", "--duration", 0.1, "--against"
    assert "100% of pixels" in cli(*command, "HEAD").stdout
    assert "an empty one" in cli(*command, "", status=2).stderr
    shutil.rmtree("palette/.git")
    assert "no longer a submodule" in cli(*command, "HEAD", status=2).stderr


def test_ignored_folders_are_shared_where_links_are_not_allowed(scene, write, monkeypatch):
    def refuse(*_):
        raise OSError("A required privilege is not held by the client")

    path = scene("pass")
    write(".gitignore", "assets/\n*.bin"), write("assets/deep/a.txt", "a"), write("b.bin", "b")
    git("init"), git("add", "."), git("commit", "-m", "first")
    monkeypatch.setattr(Path, "symlink_to", refuse)
    with checked_out(path, "HEAD") as revision:
        assert [(revision.copy / n).read_text() for n in ("assets/deep/a.txt", "b.bin")] == [*"ab"]
    assert Path("assets/deep/a.txt").read_text() == "a"
