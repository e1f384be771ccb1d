import json
import subprocess
from pathlib import Path

from PIL import Image

from tests.support import cli, flat


def git(*arguments):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True).stdout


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
