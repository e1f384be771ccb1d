"""A small game: move the mouse, or press the arrows. Try --record game.jsonl, then --replay it."""

import numpy as np

from sandbox import Param, Scene, cube, sphere

WALL, BACK, FRONT = 4.0, -4.2, 3.2


class Breakout(Scene):
    controls = False
    speed = Param(6.0, low=1.0, high=20.0, log=True)
    paddle_color = Param((0.4, 0.8, 1.0), color=True)

    def setup(self) -> None:
        self.camera.position, self.camera.target = (0, 9.5, 7.2), (0, 0, 0.1)
        self.add(cube(), (0, -0.35, 0), scale=(2 * WALL + 0.8, 0.3, 9.2), color=(0.13, 0.16, 0.25))
        for x in -WALL - 0.3, WALL + 0.3:
            self.add(cube(), (x, 0, 0), scale=(0.2, 0.4, 9.2), color=(0.32, 0.38, 0.55))
        self.add(cube(), (0, 0, BACK - 0.3), scale=(8.8, 0.4, 0.2), color=(0.32, 0.38, 0.55))
        self.paddle = self.add(cube(), (0, 0, FRONT + 0.3), scale=(1.6, 0.3, 0.3))
        self.ball = self.add(sphere(0.22), (0, 0, 2), color=(2.2, 2.1, 1.8))
        self.heading = np.array([0.5, 0, -0.87])
        self.points, self.lives, self.is_played = 0, 3, False
        self.last_mouse: tuple[float, float] | None = None
        self.aim = 0.0
        self.build_wall()

    def build_wall(self) -> None:
        self.bricks = [
            self.add(cube(), (x - 3.5, 0, 0.55 * row - 3.4), scale=(0.92, 0.34, 0.47), color=color)
            for row, color in enumerate(0.62 + 0.38 * np.cos(np.arange(4)[:, None] + (0, 4, 2)))
            for x in range(8)
        ]

    def fixed_update(self, dt: float) -> None:
        ball, heading, paddle = self.ball.position, self.heading, self.paddle.position
        self.aim += 9 * dt * (("right" in self.keys) - ("left" in self.keys))
        paddle[0] = self.aim = np.clip(self.aim if self.is_played else 0.9 * ball[0], -3.3, 3.3)
        ball += heading * self.speed * dt * (self.lives > 0)
        heading[0] *= -1 if abs(ball[0]) > WALL and ball[0] * heading[0] > 0 else 1
        heading[2] *= -1 if ball[2] < BACK and heading[2] < 0 else 1
        if FRONT < ball[2] < FRONT + 0.5 and abs(off := ball[0] - paddle[0]) < 1:
            heading[:] = np.sin(off), 0, -np.cos(off)
        for brick in [b for b in self.bricks if (abs(b.position - ball) < (0.6, 1, 0.4)).all()][:1]:
            brick.remove()
            self.bricks.remove(brick)
            heading[2], self.points = (
                np.copysign(heading[2], ball[2] - brick.position[2]),
                self.points + 1,
            )
        if ball[2] > FRONT + 2:
            self.lives, ball[:], heading[:] = self.lives - 1, (paddle[0], 0, 2), (0.5, 0, -0.87)
        if not self.bricks:
            self.build_wall()

    def update(self, dt: float) -> None:
        if self.last_mouse not in (None, self.mouse.position):
            origin, direction = self.camera.ray(self.mouse.position)
            self.aim, self.is_played = (origin - direction * origin[1] / direction[1])[0], True
        self.last_mouse, self.is_played = self.mouse.position, self.is_played or bool(self.keys)
        self.paddle.color = self.paddle_color
        self.text(f"{self.points} points, {self.lives} lives", (0.5, 1), size=34)
        if not self.is_played:
            self.text(
                "move the mouse to play", self.paddle.position + np.array([0, 0, 0.65]), size=22
            )
        if not self.lives:
            self.text("Click to play again", (0.5, 0.42), size=56, color=(1, 0.83, 0.47))
            self.points, self.lives = (0, 3) if self.mouse.clicked else (self.points, 0)
