"""Four bars at one speed, moved in four ways. Press L, V or [ and watch which ones shake."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sandbox import Node, Param, Scene, cube, plane

TRACK = 7.2
LANES = {
    "raw delta": (1.0, 0.35, 0.3),
    "the sandbox's delta": (0.3, 0.9, 0.55),
    "fixed steps, not blended": (1.0, 0.7, 0.2),
    "fixed steps, blended": (0.35, 0.7, 1.0),
}


def label(text: str) -> np.ndarray:
    image = Image.new("LA", (768, 64), (255, 0))
    ImageDraw.Draw(image).text((764, 32), text, (255, 255), ImageFont.load_default(46), anchor="rm")
    return np.asarray(image)


class Judder(Scene):
    speed = Param(2.4, low=0.0, high=12.0)
    magnify = Param(4, low=1, high=20)  # the errors of the two rough bars
    bloom = 0.3

    def setup(self) -> None:
        self.camera.position, self.camera.fov = (0, 0, 12), 21
        self.raw, self.smooth, self.stepped, self.blended = map(self.lane, range(4), LANES)
        self.by_raw = self.by_ours = self.by_steps = 0.0  # how far each has gone

    def lane(self, row: int, name: str) -> Node:
        y, color = 1.42 - 1.04 * row, LANES[name]
        self.add(cube(), (0, y, -0.1), scale=(TRACK + 0.3, 0.62, 0.1), color=(0.16, 0.18, 0.24))
        sign = self.add(plane(), (TRACK / 2 - 1.6, y + 0.49, 0), scale=(3.4, 1, 0.28), color=color)
        sign.rotation, sign.texture = (90, 0, 0), self.texture(label(name))
        sign.shader = self.program("unlit.frag")
        return self.add(cube(), (0, y, 0), scale=(0.14, 0.56, 0.14), color=np.multiply(color, 1.3))

    def fixed_update(self, dt: float) -> None:
        self.by_steps += self.speed * dt
        place(self.blended, self.by_steps)  # Moved here, it is drawn between the steps.

    def update(self, dt: float) -> None:
        self.by_ours += self.speed * dt
        time = self.time
        stalled = time.paused or time.real_delta > 0.25
        self.by_raw += self.speed * (dt if stalled else time.real_delta * time.scale)
        place(self.smooth, self.by_ours)
        for bar, distance in (self.raw, self.by_raw), (self.stepped, self.by_steps):
            place(bar, self.by_ours + self.magnify * (distance - self.by_ours))


def place(bar: Node, distance: float) -> None:
    bar.position[0] = distance % TRACK - TRACK / 2
