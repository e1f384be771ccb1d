"""Hitches of known kinds, and the innocent work that they are planted among."""

import gc
import json
import os
import random
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

PAUSER = """import sys, time, psutil
for line in sys.stdin:
    parent = psutil.Process().parent()
    parent.suspend(), time.sleep(float(line)), parent.resume()"""


def innocent_physics(seconds: float) -> None:
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass


def innocent_helper() -> None:
    time.sleep(0)  # It lets go of the GIL, which invites a sample.


def guilty_python(seconds: float) -> None:
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        sum([n * n for n in range(50)])


def guilty_nested(seconds: float, depth: int = 4) -> None:
    end = time.perf_counter() + seconds / 5
    while time.perf_counter() < end:
        json.dumps({"depth": depth}, indent=1)
    if depth:
        guilty_nested(seconds, depth - 1)


def guilty_sleep(seconds: float) -> None:
    time.sleep(seconds)


def guilty_numpy(values: np.ndarray) -> None:
    np.sort(values)


def guilty_c_call(count: int) -> int:
    return sum(range(count))


def guilty_operator(exponent: int) -> object:
    return 7**exponent


def guilty_thread(seconds: float) -> None:
    sum(range(round(seconds / 2e-8)))  # one call that keeps the GIL


class Planter:
    """Call `step` once a frame. Each kind that is not Python's own is left to the caller."""

    def __init__(
        self, seed: int, kinds: Sequence[str], count: int, least: float, work: float
    ) -> None:
        """A hitch takes one to three times `least`, and every frame has `work` seconds."""
        self.frame = -1
        self.kind = ""  # of this frame's plant
        self.seconds = 0.0
        self.is_done = False
        self._random = random.Random(seed)
        self._kinds = kinds
        self._count = count
        self._least = least
        self._work = work
        self._next_frame = 25
        self._next_time = 0.0
        self._queue: list[str] = []
        self._log: list[tuple[int, str]] = []
        self._heap = [[n] for n in range(round(4e7 * least))]
        self._values = np.random.default_rng(seed).random(4_000_000)
        self._pauser = subprocess.Popen([sys.executable, "-c", PAUSER], stdin=subprocess.PIPE)

    def step(self, now: float) -> None:
        self.frame += 1
        self.kind = ""
        self.seconds = self._random.uniform(1, 3) * self._least
        # Far enough apart for each to be over, and to be held against ordinary frames.
        if self.frame >= self._next_frame and now >= self._next_time:
            self._next_frame = self.frame + 25
            self._next_time = now + 0.3 + 0.4 * (self._queue[-1:] in ([], ["reload"]))
            self.is_done = len(self._log) == self._count
            if self.is_done:
                return
            self._queue = self._queue or self._random.sample(self._kinds, len(self._kinds))
            self.kind = self._queue.pop()
            self._log.append((self.frame, self.kind))
        physics = partial(innocent_physics, self._work)
        steps: list[Callable[[], None]] = [self.plant, innocent_helper, physics]
        for step in self._random.sample(steps, 3):
            step()

    def plant(self) -> None:
        seconds = self.seconds
        match self.kind:
            case "python":
                guilty_python(seconds)
            case "nested":
                guilty_nested(seconds)
            case "sleep":
                guilty_sleep(seconds)
            case "numpy":
                guilty_numpy(self._values[: round(seconds / 3e-8)])
            case "c_call":
                guilty_c_call(round(seconds / 2e-8))
            case "operator":
                guilty_operator(round(1.7e5 * (seconds / 0.015) ** 0.63))
            case "collection":
                gc.collect()
            case "system":
                assert self._pauser.stdin
                os.write(self._pauser.stdin.fileno(), b"%f\n" % seconds)
            case "thread":
                threading.Timer(self._random.random() / 200, guilty_thread, [seconds]).start()

    def close(self) -> None:
        """It prints the frame and the kind of each plant."""
        self._pauser.kill()
        self._pauser.wait()
        print(json.dumps({"planted": self._log}))
