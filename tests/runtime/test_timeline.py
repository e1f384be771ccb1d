import numpy as np
import pytest
from pytest import approx

from sandbox import Session
from sandbox.display.input.state import NO_INPUT, Snapshot
from sandbox.quality.levels import LEVELS
from sandbox.runtime.frame import Frame
from sandbox.runtime.history import FrameList
from sandbox.timing.time_source import Update
from tests.support import flat, rendered

WALK = """
def setup(self): self.place, self.marks = 0.0, []
def update(self, dt):
    self.place += dt * self.rng.normal()
    if self.time.elapsed > 1 and not self.marks: self.marks.append(self.place)
"""


def test_a_step_back_after_a_pause_is_the_same_run(play, scene):
    player = play(scene(WALK))
    for _ in range(2):
        player.seconds(0.7), player.press("space"), player.frames(9), player.press("space")
    player.press("space")
    played = player.scene
    player.press(",")
    assert player.scene is not played and player.scene.marks == played.marks != []


@pytest.mark.parametrize("hook", ["before_draw", "draw"])
def test_what_moves_while_drawing_gets_as_far_by_every_path(play, scene, hook):
    path = scene(f"""
        x = 0
        def {hook}(self):
            self.x += self.time.delta
            self.ctx.clear(self.x / 4)
            self.background = (self.x / 4, 0, 0)
    """)
    assert rendered(path, 2)[0, 0, 0] == approx(127, abs=2)
    player = play(path)
    player.seconds(0.5), player.press("space")
    for seconds in 2, 0.255:
        player.run.scrubber.go_to(seconds)
        player.frames(3)
        assert player.scene.x == approx(seconds)


def test_a_shader_seeds_its_buffer_in_frame_0_by_every_path(write):
    color = "iFrame == 0 ? vec4(1, 0, 0, 1) : texture(iChannel0, p) + vec4(0, 1. / 255., 0, 0)"
    path = write(
        "a.glsl", f'#iChannel0 "self"\nvoid mainImage(out vec4 c, vec2 p) {{ c = {color}; }}'
    )
    with Session(path, size=(4, 4)) as stepped, Session(path, size=(4, 4)) as sought:
        stepped.step(30), sought.seek(0.5)
        assert stepped.picture() == sought.picture()
        assert sought.picture().getpixel((0, 0)) == (255, 30, 0) == (*rendered(path, 0.5)[0, 0],)


def test_unseen_frames_shade_no_pixels_of_the_picture(scene, write):
    write("s.frag", flat("1, 0, 0"))
    body = """
        def setup(self): self.reds, self.own = [], self.framebuffer()
        def draw(self):
            from sandbox.gpu.adapter import unwatched
            self.own.use(), self.target.use(), self.target.clear()
            self.program("s.frag").draw()
            self.reds.append(unwatched(self.target.read)()[0])
    """
    with Session(scene(body), size=(8, 8), quality="medium") as session:
        session.seek(0.1)
        assert session.scene.reds == [255, 0, 0, 0, 0, 0, 255]
        assert session.picture().getpixel((0, 0)) == (255, 0, 0)


@pytest.mark.parametrize(
    "read",
    [
        "self.target.read()[0]",
        "self.ctx.copy_framebuffer(self.own, self.ctx.screen) or self.own.read()[0]",
        "self.target.color_attachments[0].read()[0]",
    ],
)
@pytest.mark.slow
def test_a_scene_that_begins_to_read_its_picture_gets_the_true_pixels(scene, read):
    body = f"""
        background, seen, antialias = (1, 0, 0), 0, False
        def setup(self): self.own = self.framebuffer()
        def update(self, dt): self.background = (0.2 * (self.time.elapsed > 0), 0, 0)
        def draw(self):
            if self.time.elapsed > 0.51: self.seen += {read}
    """
    with Session(scene(body), size=(4, 4)) as session:
        session.seek(1)
        assert session.scene.seen == 30 * 51


SLOW_MOTION = """
def update(self, dt):
    self.time.scale = 0.5 if self.time.elapsed > 0.99 else 1
    self.time.paused = self.time.elapsed > 1.99
"""


def test_a_scenes_own_speed_and_pause_go_back_with_it(scene, caplog):
    with Session(scene(SLOW_MOTION), size=(4, 4)) as session:
        session.seek(1.5), session.step(60), session.step(60)
        assert session.scene.time.elapsed == approx(2, abs=0.01)
        session.seek(0.5), session.step(6)
        assert session.scene.time.elapsed == approx(0.6)
        session.seek(9)
        assert "stopped its own time at 1.99" in caplog.text


def test_the_users_speed_stays_through_a_seek(play, scene):
    player = play(scene(WALK))
    player.seconds(0.5), player.press("]"), player.seconds(0.2)
    player.run.scrubber.go_to(0.2)
    player.frames(2)
    assert player.time.scale == 2


def test_a_scene_that_gains_state_by_a_save_can_go_back(play, scene):
    player = play(scene("pass"))
    player.seconds(1)
    scene("total = 0\ndef update(self, dt): self.total += dt * (1 + len(self.pressed))")
    player.after_save(), player.press("w"), player.seconds(0.2), player.press("space")
    player.press(",")
    assert player.scene.total == approx(player.time.elapsed + 0.01, abs=1e-3)


def test_the_history_gives_back_what_it_was_given():
    rng, frames, kept = np.random.default_rng(0), [], FrameList()
    snapshots = NO_INPUT, Snapshot(keys=("w",))
    for place in range(9000):
        seconds, date = rng.random(2).tolist()
        update = Update(seconds, 2.0, place % 7 == 0, 0.5, 0.25, place % 3 or None, place % 2)
        updates = [update] * (1 if place % 500 else place % 3)
        conditions = (8, 8 + place // 2000), LEVELS[place // 4000], snapshots[place // 900 % 2]
        frames.append(Frame(*conditions, updates, date if place % 5 else None, is_new=False))
        kept.append(frames[-1])
        if place == 5000:
            del frames[3990:]
            kept.truncate(3990)
    assert [kept[place] for place in range(len(kept))] == frames
