"""A pretend window on a GPU that is as slow as a test says, with a user who acts at set times."""

import math
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from benchmarks.draws import around_draws
from benchmarks.pretend_screen import PretendScreen
from sandbox.display.input.events import Key, Typed
from sandbox.gpu.state import DrawingState
from sandbox.timing.slices import Area

RINGS = """
uniform float gain = 1.0;
void mainImage(out vec4 color, vec2 place) {
    color = vec4(gain * sin(90.0 * length(place / iResolution.y)), 0, 0, 1);
}
"""


@dataclass
class Shown:
    time: float
    picture: np.ndarray


class Sitting:
    """Each of the author's draws takes `cost` seconds for the whole window, and less for a part."""

    def __init__(self, play, path, cost, size=(256, 144), **options):
        self.player = play(path, screen=PretendScreen(60), size=size, vsync=False, **options)
        self.cost = cost
        self.shown = []
        self.draws = []  # when each of the author's was made
        self.areas = []  # and how many pixels it had
        self.polls = []
        self._clock = self.player.clock
        self._origin = self._clock.now
        self._plans = []
        self.player.frame_cost = lambda: 0.0
        display = self.player.display
        display.poll = self._poll
        self._swap = display.present
        display.present = self._present

    @property
    def now(self):
        return self._clock.now - self._origin

    def at(self, seconds, action):
        self._plans.append((seconds, action))
        self._plans.sort(key=lambda plan: plan[0])

    def press(self, seconds, *keys):
        """Together, as Shift and F12."""
        events = [Key(0, key, "press") for key in keys]
        events += [Typed(0, key, key) for key in keys if len(key) == 1]
        events += [Key(0, key, "release") for key in keys]
        self.at(seconds, lambda: self.player.display.input.extend(events))

    def run(self, seconds):
        with around_draws(self.player.display.ctx, self._costing):
            return list(self.player.run.frames(duration=seconds))

    def last_draw_before(self, seconds):
        return max(time for time in self.draws if time < seconds)

    def picture_at(self, seconds):
        return [each for each in self.shown if each.time <= seconds][-1].picture

    def _poll(self):
        self.polls.append(self.now)
        while self._plans and self._plans[0][0] <= self.now:
            self._plans.pop(0)[1]()

    def _present(self):
        self.shown.append(Shown(self.now, np.asarray(self.player.display.read()).astype(int)))
        self._swap()

    @contextmanager
    def _costing(self, drawn):
        player = self.player
        if player.stage.assets.shader_of(drawn):
            state = DrawingState(player.display.ctx)
            area = Area(*state.viewport)
            area = area.within(Area(*state.scissor or area))
            seconds = self.cost * area.pixels / math.prod(player.display.size)
            if player.stage.quality.tiles and player.display.ctx.fbo is player.display.screen:
                seconds *= player.stage.quality.tiles
            player.session.profiler.timer.wait_for(lambda: self._clock.render(seconds))
            self.draws.append(self.now)
            self.areas.append(area.pixels)
        yield
