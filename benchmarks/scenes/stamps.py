"""Lets a scene time itself exactly as the peers are timed: one stamp a frame, from user code."""

import json
import time

from sandbox import Scene


class Stamped(Scene):
    def __init__(self) -> None:
        self.stamps: list[float] = []
        self.cpu: list[float] = []

    def update(self, dt: float) -> None:
        self.stamps.append(time.perf_counter())
        self.cpu.append(time.process_time())

    def teardown(self) -> None:
        print(json.dumps({"stamps": self.stamps, "cpu": self.cpu}))
