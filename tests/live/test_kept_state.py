"""Saves that keep the running state, and scenes in packages."""

import subprocess
import sys
from pathlib import Path

import pytest

from sandbox import Session
from tests.support import cli, said

pytestmark = pytest.mark.own_driver

PLAYER = """
from dataclasses import dataclass
from functools import cache

START = 0
STRIDE = 1
DOUBLE = 2 * STRIDE
PACE = 1.0
moves = []

@dataclass
class Gear:
    weight: int = 1

class Walker:
    def stride(self):
        return 1

class Player(Walker):
    reach = 1
    def __init__(self):
        self.place = START
    def update(self):
        moves.append(1)
        return super().stride() * self.__bonus() * self.reach
    def __bonus(self):
        return 1 * TWICE

STEEP = 1
TWICE = 3
TWICE = 1

@cache
def slope():
    return 1 * STEEP

def build():
    return inner()

def inner():
    return 1

def story():
    while True:
        yield 1
"""
GAME = """
from sandbox import Param, Scene, cube
import player
from player import DOUBLE, PACE, START, Gear, Player, slope

GRIP = 1
GAIN = 1
BUILDERS = [player.build]

def pace(gain=GAIN):
    return gain * GRIP * PACE

class Game(Scene):
    boost = Param(1)
    background = (0, 0, 0)
    scalable = True

    def setup(self):
        self.hero, self.gear, self.count = Player(), Gear(), START
        self.add(cube()).uniforms.update({})
        self.built = [build() for build in BUILDERS]
        self.action = self.tale = None

    def update(self, dt):
        self.action = self.action or self.walk
        self.tale = self.tale or player.story()
        self.count += 1
        self.speed = self.hero.update() * self.action() * pace() * slope() * self.boost
        self.speed *= DOUBLE // 2 * next(self.tale) * self.gear.weight * self.built[0]

    def walk(self, legs=1):
        return 1 * legs
"""


def edit(name, old, new):
    text = Path(name).read_text()
    assert text.count(old) == 1
    Path(name).write_text(text.replace(old, new))


@pytest.mark.parametrize(
    ("name", "old", "new", "speed", "is_kept"),
    [
        ("game.py", "self.boost\n", "self.boost * 7\n", 7, True),
        ("game.py", "        return 1", "        return 7", 7, True),
        ("game.py", "GRIP = 1", "GRIP = 14 // 2", 7, True),
        ("game.py", "GAIN = 1", "GAIN = 7", 7, False),
        ("game.py", "legs=1", "legs=7", 7, False),
        ("player.py", "STEEP = 1", "STEEP = 7", 7, True),
        ("player.py", "PACE = 1.0", "PACE = 7.0", 7, True),
        ("player.py", "TWICE = 3", "TWICE = 7", 1, False),
        ("game.py", "Param(1)", "Param(7)", 7, False),
        ("game.py", "(0, 0, 0)", "(1, 0, 0)  # red", 1, True),
        ("game.py", "scalable = True", "scalable = False", 1, False),
        ("game.py", "def pace(", "def more(): return 7\ndef pace(", 1, False),
        ("player.py", "STRIDE = 1", "STRIDE = 7", 7, False),
        ("player.py", "* self.reach", "* 7", 7, True),
        ("player.py", "reach = 1", "reach = 7", 7, True),
        (
            "player.py",
            "def stride(self):\n        return 1",
            "def stride(self):\n        return 7",
            7,
            True,
        ),
        (
            "player.py",
            "def __bonus(self):\n        return 1",
            "def __bonus(self):\n        return 7",
            7,
            True,
        ),
        ("player.py", "def slope():\n    return 1", "def slope():\n    return 7", 7, False),
        ("game.py", "self.action = self.tale = None", "self.action = self.tale = 0", 1, False),
        ("game.py", "    def walk", "    def draw(self): pass\n    def walk", 1, False),
        ("game.py", "GRIP = 1", "GRIP = 1\nprint('loaded')", 1, False),
        ("player.py", "START = 0", "START = 5", 1, False),
        ("player.py", "self.place = START", "self.place = -1", 1, False),
        ("player.py", "weight: int = 1", "weight: int = 7", 7, False),
        ("player.py", "def inner():\n    return 1", "def inner():\n    return 7", 7, False),
        ("player.py", "yield 1", "yield 7", 7, False),
    ],
)
@pytest.mark.slow
def test_a_save_keeps_the_state_unless_setup_would_notice(
    play, write, name, old, new, speed, is_kept
):
    write("player.py", PLAYER)
    player = play(write("game.py", GAME))
    player.seconds(1)
    edit(name, old, new)
    outcome = "state kept" if is_kept else "set up again"
    assert f"reloaded {name}: {outcome}" in said(player.after_save())
    assert (player.scene.speed, player.scene.count > 100) == (speed, is_kept)
    assert (len(sys.modules["player"].moves) > 100) == is_kept


def test_mending_update_goes_on_from_where_it_failed_and_errors_have_new_lines(play, write):
    write("player.py", PLAYER)
    player = play(write("game.py", GAME), forgiving=True)
    player.seconds(1)
    edit("game.py", "GRIP = 1", "\n\nGRIP = 1 / 0")
    player.after_save()
    assert "game.py:7: ZeroDivisionError" in player.run.hud.error and player.scene.speed == 1
    edit("game.py", "1 / 0", "None")
    player.after_save()
    assert "game.py:12: TypeError" in player.run.hud.error
    edit("game.py", "GRIP = None", "GRIP = 3")
    player.after_save()
    assert (player.run.hud.error, player.scene.speed) == (None, 3) and player.scene.count > 100


TOY = "void mainImage(out vec4 o, vec2 p) { o = vec4(red); }"
BY_BACKGROUND = " def update(self, dt): self.background = (self.red, 0, 0)"
FRAME = """
from dataclasses import dataclass
from enum import Enum, auto
from concurrent.futures import ThreadPoolExecutor
import sys
from sandbox import Scene
{top}
class Level(Scene):
    def setup(self):
        {setup}
    def update(self, dt):
        self.seen = {seen}
"""
# Each has the code at the top, in `setup` and in `update`, and then an edit.
UNSEEN_BY_NAME = {
    "a setter": (
        "class B:\n @property\n def r(self): pass\n @r.setter\n def r(self, v): self.m = 3 * v",
        "self.b = B(); self.b.r = 2",
        "self.b.m",
        ("3 * v", "4 * v"),
    ),
    "an operator": (
        "class V:\n def __neg__(self): return 3",
        "self.v = -V()",
        "self.v",
        ("3", "4"),
    ),
    "a registered class": (
        "ALL = []\n@ALL.append\nclass Orc:\n def __init__(self): self.hp = 3",
        "self.orc = ALL[0]()",
        "self.orc.hp",
        ("3", "4"),
    ),
    "reordered fields": (
        "@dataclass\nclass B:\n a: int\n b: int",
        "pass",
        "B(1, 2).a",
        (" a: int\n b: int", " b: int\n a: int"),
    ),
    "a new special method": (
        "@dataclass\nclass B:\n a: int\n #",
        "pass",
        "B(1).a",
        (" #", " def __post_init__(self): self.a = 4"),
    ),
    "an enum": ("class E(Enum):\n A = 3", "pass", "E.A.value", ("3", "4")),
    "a subclass": (
        "class A: pass\n#",
        "self.n = len(A.__subclasses__())",
        "self.n",
        ("#", "class B(A): pass"),
    ),
    "a global that is set": ("N = 3", "global N; N += 1", "N", ("N = 3", "N = 4")),
    "reflection": (
        "N = 3",
        "self.n = getattr(sys.modules[__name__], chr(78))",
        "self.n",
        ("3", "4"),
    ),
    "a lambda that was kept": (
        "def make(): return lambda: 3",
        "self.f = None",
        "(setattr(self, 'f', self.f or make()), self.f())",
        ("3", "4"),
    ),
    "a thread": (
        "class W:\n def work(self): return 3",
        "self.n = ThreadPoolExecutor().submit(W().work).result()",
        "self.n",
        ("3", "4"),
    ),
    "a cached result": (
        "from functools import cache\ndef f(): return 3\n@cache\ndef g(): return f()",
        "pass",
        "g()",
        ("3", "4"),
    ),
}


@pytest.mark.parametrize(
    ("top", "setup", "seen", "change"), UNSEEN_BY_NAME.values(), ids=UNSEEN_BY_NAME
)
@pytest.mark.slow
def test_a_save_shows_what_a_fresh_start_does(play, write, top, setup, seen, change):
    path = write("level.py", FRAME.format(top=top, setup=setup, seen=seen))
    player = play(path)
    player.frames(3)
    before = player.scene.seen
    edit("level.py", *change)
    player.after_save()
    after = player.scene.seen
    fresh = play(path)
    fresh.frames(3)
    assert before != after == fresh.scene.seen


def test_a_data_file_that_setup_read_is_followed_and_one_that_it_writes_is_not(play, write):
    setup = "self.n = [open(name).read() for name in ('level.txt', 'score.txt')]"
    write("level.txt", "1"), write("score.txt", "0")
    seen = "self.n[0], Path('score.txt').write_text(str(self.time.elapsed))"
    top = "from pathlib import Path"
    player = play(write("level.py", FRAME.format(top=top, setup=setup, seen=seen)))
    first = player.scene
    player.after_save()
    assert player.scene is first
    write("level.txt", "2")
    assert "reloaded level.txt: set up again" in said(player.after_save())
    assert player.scene.seen[0] == "2"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.glsl", "#define red 0.4\n" + TOY),
        ("a.glsl", "uniform float red = 0.4;\n" + TOY),
        ("a.py", "from sandbox import *\nclass A(Scene):\n red = Param(0.4)\n" + BY_BACKGROUND),
    ],
)
@pytest.mark.slow
def test_an_edit_of_a_default_wins_over_an_older_value_from_the_keys(play, write, name, text):
    player = play(write(name, text))
    player.press("-")
    write(name, text + "\n")
    player.after_save()
    assert 80 < player.centre()[0] < 100  # Another edit leaves the value alone.
    edit(name, "0.4", "0.8")
    player.after_save()
    assert player.centre()[0] == 204


def test_an_edit_shows_in_a_paused_shaders_buffers_and_moves_them_no_further(play, write):
    step = "o = vec4(red, texelFetch(iChannel0, ivec2(p), 0).g + 1. / 255., 0.2, 1);"
    head = '#iChannel0 "self"\nuniform float red = 0.4;\n'
    player = play(write("a.glsl", f"{head}void mainImage(out vec4 o, vec2 p) {{ {step} }}"))
    player.seconds(2)
    player.press("space")
    _, steps, _ = player.centre()
    edit("a.glsl", "0.2", "0.8")
    player.after_save()
    assert player.centre() == [102, steps, 204]
    player.press("-")
    assert player.centre() == [92, steps, 204]


SCENE = """
from sandbox import Scene
{imports}
class Level(Scene):
    def setup(self):
        self.size_seen = helper.SIZE
        print("size", helper.SIZE)
"""
LAYOUTS = {
    "relative": ("game/level.py", "from . import helper", True),
    "by name": ("game/level.py", "from game import helper", True),
    "from below": ("game/levels/first.py", "from .. import helper", True),
    "as a neighbour": ("game/level.py", "import helper", True),
    "relative, with no __init__": ("game/level.py", "from . import helper", False),
    "by name, with no __init__": ("game/level.py", "from game import helper", False),
    "from outside": ("scenes/level.py", "from game import helper", True),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.slow
def test_a_scene_imports_its_package_and_a_save_of_it_reloads(play, write, layout):
    name, imports, has_init = LAYOUTS[layout]
    if has_init:
        write("game/__init__.py", "")
    write("game/helper.py", "SIZE = 1")
    player = play(write(name, SCENE.format(imports=imports)))
    assert player.scene.size_seen == 1
    for size in 2, 3:
        write("game/helper.py", f"SIZE = {size}")
        player.after_save()
        assert player.scene.size_seen == size


def test_a_package_is_named_with_dots_and_its_folder_gets_advice(write):
    write("game/__init__.py", "")
    write("game/main.py", "from sandbox import Scene\nclass Main(Scene): pass")
    cli("render", "game.main", "-o", "a.png", "--size", "8x8")
    assert "game/main.py" in cli("render", "game", "-o", "a.png", status=2).stderr


@pytest.mark.slow
def test_a_package_runs_from_any_folder_and_wins_over_another_copy(write):
    for copy, size in ("project", 1), ("installed", 9):
        write(f"{copy}/game/__init__.py", "from game.level import Level")
        write(f"{copy}/game/helper.py", f"SIZE = {size}")
        write(f"{copy}/game/level.py", SCENE.format(imports="from game import helper"))
    options = "render", "project/game/level.py", "-o", "a.png", "--size", "8x8"
    assert "size 1" in cli(*options, env={"PYTHONPATH": "installed"}).stdout
    script = Path(sys.executable).with_name("sandbox")
    assert b"size 1" in subprocess.check_output([script, *options])


def test_a_helper_that_the_program_had_imported_is_shared_until_it_is_saved(
    play, write, monkeypatch
):
    monkeypatch.syspath_prepend(write("helper.py", "SIZE = 1").parent)
    import helper

    try:
        helper.SIZE = 5
        path = write("level.py", SCENE.format(imports="import helper"))
        with Session(path, size=(8, 8)) as session:
            assert session.scene.size_seen == 5
        player = play(path)
        write("helper.py", "SIZE = 20")
        player.after_save()
        assert player.scene.size_seen == 20
        play(write("other.py", SCENE.format(imports="class helper: SIZE = 0")))
        assert sys.modules["helper"] is helper
    finally:
        sys.modules.pop("helper")


CACHED = """from functools import cache, cached_property
SPEED = 1
class Game(Scene):
    NAME = 1
    def setup(self): self.early = EARLY
    def update(self, dt): self.seen = SEEN
    @DECORATOR
    def pace(self): return SPEED
"""


@pytest.mark.parametrize(
    ("decorator", "early", "seen", "name"),
    [
        ("cached_property", "0", "self.pace", "SPEED"),
        ("property\n    @cache", "0", "self.pace", "SPEED"),
        ("property", "int('{0.NAME}'.format(self))", "self.early", "NAME"),
    ],
)
def test_an_edit_shows_through_a_cache_and_a_format(play, write, decorator, early, seen, name):
    code = CACHED.replace("DECORATOR", decorator).replace("EARLY", early).replace("SEEN", seen)
    player = play(write("game.py", f"from sandbox import Scene\n{code}"))
    player.frames(3)
    write("game.py", f"from sandbox import Scene\n{code.replace(f'{name} = 1', f'{name} = 22')}")
    player.after_save()
    assert player.scene.seen == 22


@pytest.mark.parametrize(
    ("name", "before", "reading"),
    [
        ("level.txt", "", "open('level.txt').read()[-2:]"),
        ("level.py", "N = 1", "open('level.py').read()[-2:]"),
        ("level.py", "N = 1", "str(__import__('runpy').run_path('level.py')['N'])"),
    ],
)
def test_an_empty_file_and_code_that_is_not_imported_are_data(
    play, scene, write, name, before, reading
):
    write(name, before)
    player = play(scene(f"def setup(self): self.seen = {reading}"))
    write(name, "N = 22")
    player.after_save()
    assert player.scene.seen == "22"
