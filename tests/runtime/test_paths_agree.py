"""For random scenes and random orders of events, every way to a moment reaches the same state."""

import itertools
import random
import runpy
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from typing import ClassVar

import numpy as np
import pytest

from sandbox import Scene, Session
from sandbox.display.input.events import Button, Key, Move, Wheel
from tests.support import rendered

pytestmark = pytest.mark.own_driver

SKELETON = """
import random
from hashlib import md5
import numpy as np
from sandbox import *
OWN, CALLS = random.Random(random.random()), []
class Demo(Scene):
    detail = Param(by_quality=(1, 2, 3, 4, 5))
    built = Param(by_quality=(1, 1, 2, 2, 3))
    def setup(self):
        self.state, self.box = (), self.add(cube(), spin=Spin())
        self.pad = self.framebuffer((2, 2), "f4")
        self.mix(random.random(), self.size, {setup})
    def mix(self, *values):
        self.state += (repr(values),)
        self.box.color = [byte / 255 for byte in md5(repr(self.state).encode()).digest()[:3]]
    def feed_back(self):
        self.pad.clear(np.frombuffer(self.pad.read(dtype="f4"), "f4")[0] + 1)
        return self.pad.read(dtype="f4")[3]
"""
INGREDIENTS = (
    *("self.rng.random()", "random.random()", "np.random.normal()", "OWN.random()"),
    *("CALLS.append(0) or len(CALLS)", "round(self.time.delta, 9)", "round(self.time.elapsed, 7)"),
    *("round(self.time.real_delta, 9)", "self.time.paused", "self.time.scale", "self.detail"),
    *("*self.keys", "*self.pressed", "*self.mouse.buttons", "self.mouse.position", "self.size"),
    *("self.mouse.clicked", "self.mouse.wheel", "self.mouse.drag", "self.camera.aspect"),
    *("self.quality.level", "self.feed_back()"),
    "self.camera.ray(self.mouse.position)[1].round(9).tolist()",
)
HOOKS = "fixed_update(self, dt)", "update(self, dt)", "before_draw(self)", "draw(self)"
KEYS = "wasd"


def random_scene(rng, write):
    source = SKELETON.format(setup=rng.choice(["", "self.built"]))
    for hook in rng.sample(HOOKS, rng.randint(1, 4)):
        ingredients = rng.sample(INGREDIENTS, rng.randint(2, 9))
        if hook == "draw(self)" and rng.random() < 0.4:
            pixel = "sum(self.target.read((self.size[0] // 2, self.size[1] // 2, 1, 1)))"
            ingredients.append(f"self.time.elapsed > {rng.uniform(-0.2, 0.3)} and {pixel}")
        source += f"    def {hook}: self.mix({hook[:4]!r}, {', '.join(ingredients)})\n"
    return write("demo.py", source)


def random_input(rng):
    key = Key(0, rng.choice(KEYS), rng.choice(["press", "release"]))
    move = Move(0, (rng.random(), rng.random()))
    orbit = [Button(0, "left", True), move, Button(0, "left", False), Wheel(0, rng.random())]
    return rng.choice([[key], [move], [Button(0, "right", rng.random() < 0.5)], [key, move], orbit])


class Model:
    """The state in which each scene time was first reached, on the way that is now the history."""

    def __init__(self, player):
        self.player, self.states = player, {}

    def play(self, frames):
        player = self.player
        for _ in range(frames):
            before = player.time.elapsed
            player.frames()
            if player.time.elapsed > before or not self.states:
                self.states = {t: state for t, state in self.states.items() if t <= before}
                self.states[player.time.elapsed] = player.scene.state

    def seek(self, seconds):
        self.player.run.scrubber.go_to(seconds)
        while self.player.run.scrubber.target is not None:
            self.player.frames()


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.slow
def test_playing_scrubbing_and_replaying(play, write, seed):
    rng = random.Random(seed)
    path = random_scene(rng, write)
    player = play(path, record=Path("run.jsonl"), pacing=rng.choice(["limit", "skip"]))
    player.frame_cost = lambda: rng.uniform(0.002, 0.05)
    player.run.hud.say = lambda *_: None
    player.run._pacer.sleep_until = lambda deadline: None
    player.run._pacer.next_deadline = lambda start: start  # Each record then comes at once.
    model, checked = Model(player), 0
    drawing_hooks = path.read_text().count("draw(self)")
    model.play(6)
    for action in rng.choices(["play", "key", "input", "seek", "between", "resize"], k=40):
        if action == "key":
            key = rng.choice(["space", "space", "q", "p"])
            player.display.input.extend([Key(0, key, "press"), Key(0, key, "release")])
        elif action == "input":
            player.display.input.extend(random_input(rng))
        elif action == "resize":
            player.display.resize((rng.randint(8, 64), rng.randint(8, 48)))
        elif action == "between":
            model.seek(rng.uniform(0, max(model.states)))
        elif action == "seek" and (others := sorted(model.states.keys() - {player.time.elapsed})):
            view = replace(player.stage.camera.moves)
            model.seek(seconds := rng.choice(others))
            state = player.scene.state
            if player.timeline.frame.view:  # That moment is drawn once more, from the user's view.
                assert player.stage.camera.moves == view
                state = state[: len(state) - drawing_hooks]
            assert state == model.states[seconds]
            checked += 1
        model.play(rng.randint(0, 4))
    player.display.input.extend([Button(0, "left", True), Move(0, (0.1, 0.2)), Wheel(0, 1)])
    picture, state = player.picture(), player.scene.state
    player.stop()
    with Session(path, replay="run.jsonl") as replay:
        for seconds in 1e3, rng.random(), 1e3:
            replay.seek(seconds)
        assert checked > 0
        assert replay.scene.state == state
        assert (np.asarray(replay.picture()) == picture).all()


def stepped(path, options, inputs, frames):
    """The plain way: one step at a time, each after the calls that were made before it."""
    with Session(path, **options) as session:
        for frame in range(frames):
            for name, keys in inputs.get(frame, ()):
                getattr(session, name)(*keys)
            session.step()
        return session.scene.state, session.picture()


@pytest.mark.parametrize("seed", range(48, 56))
@pytest.mark.slow
def test_a_session_that_is_given_a_class_goes_back_as_well(write, seed):
    rng = random.Random(seed)
    path = random_scene(rng, write)
    path.write_text(path.read_text().replace("Random(random.random())", "Random(1)"))
    scene_type = runpy.run_path(path)["Demo"]
    with Session(scene_type, size=(16, 12)) as session:
        session.seek(0.3)
        first = session.scene.state
        session.seek(rng.uniform(0, 0.29)), session.seek(0.3)
        assert session.scene.state == first and isinstance(session.scene, scene_type)


def test_going_back_restores_what_a_class_names_and_nothing_else():
    class Game(Scene):
        frames = 0
        hits: ClassVar = {"all": []}

        def update(self, dt):
            nonlocal total
            total += 1
            Game.frames += 1
            self.hits["all"].append(total)

    total, unnamed = 0, []
    with Session(Game, size=(8, 8)) as session:
        session.seek(1)
        unnamed.append(1)
        session.seek(0.5)
    assert (total, Game.frames, len(Game.hits["all"]), unnamed) == (31, 31, 31, [1])


@pytest.mark.parametrize("seed", range(24, 48))
@pytest.mark.slow
def test_stepping_seeking_and_rendering(write, seed):
    rng = random.Random(seed)
    path = random_scene(rng, write)
    options = {"size": (32, 24), "quality": rng.choice(["low", "medium", "ultra"])}
    inputs, frame = {}, 0
    with Session(path, **options) as session:
        seconds = rng.uniform(0, 0.6)
        session.seek(rng.uniform(0, 0.6)), session.seek(seconds)
        assert (np.asarray(session.picture()) == rendered(path, seconds, **options)).all()
        session.seek(0)
        for _ in range(6):
            calls = [("hold", rng.sample(KEYS, rng.randint(0, 3))), ("press", rng.choice(KEYS))]
            inputs[frame] = calls[: rng.randint(1, 2)]
            for name, keys in inputs[frame]:
                getattr(session, name)(*keys)
            frames = rng.randint(1, 9)
            if rng.random() < 0.5:
                session.step(frames)
            else:
                session.seek((frame + rng.uniform(0.1, frames)) / 60)
                session.seek((frame + frames) / 60)
            frame += frames
            if rng.random() < 0.5:
                session.picture()
        for moment in frame, rng.randrange(frame), rng.randrange(frame), frame:
            session.seek(moment / 60)
            state, picture = stepped(path, options, inputs, moment)
            assert session.scene.state == state
            assert session.picture() == picture


def test_going_back_restores_slots_and_buffers_and_names_an_iterator(caplog):
    @dataclass(slots=True)
    class Slotted:
        count: int = 0

    plain, slotted, data = SimpleNamespace(count=0), Slotted(), bytearray(1)
    old_random, numbers = np.random.RandomState(1), itertools.count()

    class Counting(Scene):
        def update(self, dt):
            plain.count += 1
            slotted.count += 1
            data[0] += 1
            next(numbers)
            self.seen = plain.count, slotted.count, data[0], old_random.random()

    with Session(Counting, size=(8, 8)) as session:
        seen = []
        for seconds in 0.5, 1.0, 0.5:
            session.seek(seconds)
            seen.append(session.scene.seen)
    assert seen[0] == seen[2] != seen[1]
    assert "A count outside the scene's instance cannot go back" in caplog.text
