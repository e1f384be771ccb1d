"""One rocket flies 50 units a second; the other moves per frame. Press L and watch them part."""

from sandbox import Node, Scene, cube, plane, sphere

SPEED = 50.0
TRACK = 100.0


class Rocket(Scene):
    def setup(self) -> None:
        self.camera.position, self.camera.target = (0, 62, 70), (0, 0, 0)
        self.add(plane(), scale=(TRACK + 14, 1, 40), color=(0.13, 0.16, 0.24))
        marks = [(x, 0, 0) for x in range(-50, 51, 10)]
        self.add_many(cube(), marks, scale=(0.25, 0.1, 40), color=(0.36, 0.44, 0.6))
        self.timed_rocket = self.build(lane=10, color=(0.25, 0.85, 0.55))
        self.naive_rocket = self.build(lane=-10, color=(1.0, 0.32, 0.3))
        self.timed_rocket.velocity = (SPEED, 0, 0)

    def build(self, lane: float, color: tuple[float, float, float]) -> Node:
        rocket = self.add(position=(-TRACK / 2, 4, lane))
        self.add(sphere(), scale=(15, 4.4, 4.4), color=(0.92, 0.94, 1), parent=rocket)
        self.add(sphere(), (4.2, 0, 0), scale=(8, 3.9, 3.9), color=color, parent=rocket)
        for fin in (3.5, 7.5, 0.4), (3.5, 0.4, 7.5):
            self.add(cube(), (-5, 0, 0), scale=fin, color=color, parent=rocket)
        self.add(sphere(), (-10, 0, 0), scale=(9, 2.2, 2.2), color=(3, 1.7, 0.5), parent=rocket)
        return rocket

    def update(self, dt: float) -> None:
        if dt:
            # The mistake: a step for each frame is right at 60 FPS and at no other rate.
            self.naive_rocket.position[0] += SPEED / 60
            self.show("green, per second", f"{SPEED:.0f} units/s")
            self.show("red, per frame", f"{SPEED / 60 / dt:.0f} units/s")
        for rocket in self.timed_rocket, self.naive_rocket:
            rocket.position[0] = (rocket.position[0] + TRACK / 2) % TRACK - TRACK / 2
