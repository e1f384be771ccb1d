"""A scene that changes the working folder moves none of the user's files."""

from pathlib import Path

import pytest

from sandbox import Session
from tests.support import cli

pytestmark = pytest.mark.own_driver

GAME = """
    import os
    from pathlib import Path
    from sandbox import Scene, cube
    os.chdir("game")
    class Game(Scene):
        def setup(self): self.add(cube(), shader="flat.frag")
        def update(self, dt): self.title = Path("a.png").read_text()
"""
NAMES = "a.png", "a.csv", "a.json", "a.jsonl"


@pytest.fixture
def game(write):
    for name in NAMES:
        write(f"game/{name}", "the game's own")
    write("game/flat.frag", "out vec4 color; void main() { color = vec4(1); }")
    yield write("game/game.py", GAME)
    assert {Path("game", name).read_text() for name in NAMES} == {"the game's own"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "render game/game.py -o a.png",
        "profile game/game.py -o a.png --duration 0.05",
        "probe game/game.py --line 1 -o a.png",
        "compare game/game.py -o a.png --duration 0.05 --b quality=ultra",
        "game/game.py --headless --frames 2 --screenshot a.png --capture a.csv --trace a.json"
        " --record a.jsonl",
    ],
)
def test_outputs_go_where_the_command_was_given(game, command):
    cli(*command.split(), "--size", "32x24")
    assert all(Path(name).stat().st_size for name in NAMES if name in command.split())


def test_a_session_gives_the_program_its_own_folder_back(game):
    here = Path.cwd()
    with Session(game, size=(8, 8)) as session:
        assert Path.cwd() == here
        session.seek(0.1)
        session.seek(0.05)
        assert Path.cwd() == here and session.scene.title == "the game's own"


def test_a_live_run_reloads_it_and_saves_pictures_in_the_users_folder(game, play):
    here = Path.cwd()
    player = play(game)
    player.press("r", "f12")
    player.stop()
    assert (here / "game-001.png").exists() and not player.run.hud.error
