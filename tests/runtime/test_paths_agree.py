"""For random scenes and random orders of events, every way to a moment reaches the same state."""

import random
from pathlib import Path

import numpy as np
import pytest

from sandbox import Session
from sandbox.input.events import Button, Key, Move, Wheel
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
    """Nothing that steers the camera, which stays the user's through a seek."""
    key = Key(0, rng.choice(KEYS), rng.choice(["press", "release"]))
    move = Move(0, (rng.random(), rng.random()))
    return rng.choice([[key], [move], [Button(0, "right", rng.random() < 0.5)], [key, move]])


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
    player.run._pacer.wait_until = lambda deadline, on_waking: 0.0
    player.run._pacer.next_deadline = lambda start: start  # Each record then comes at once.
    model, checked = Model(player), 0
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
            model.seek(seconds := rng.choice(others))
            assert player.scene.state == model.states[seconds]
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


@pytest.mark.parametrize("seed", range(24, 48))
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
