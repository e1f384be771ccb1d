"""Plants hitches of known kinds among innocent work, and logs the frame of each."""

import gc
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import glfw
import numpy as np

from sandbox import Param, Scene, Spin, cube

KINDS = (
    *("python", "nested", "sleep", "numpy", "c_call", "operator", "collection", "gpu"),
    *("first_use", "reload", "upload", "swap", "system", "thread"),
)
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


class Planted(Scene):
    seed = Param(0)
    work_ms = Param(1.0)  # in every frame
    plants = Param(70)
    least_ms = Param(15.0)  # of a hitch
    kinds = Param(",".join(KINDS))

    def setup(self) -> None:
        self.random, self.frame, self.kind = random.Random(self.seed), -1, ""
        self.next_frame, self.next_time = 25, 0.0
        self.queue: list[str] = []
        self.log: list[tuple[int, str]] = []
        self.add(cube(), texture="checker", spin=Spin())
        self.folder = tempfile.TemporaryDirectory()
        self.edited = self.write_shader("edited.frag", 60)
        self.program(self.edited)
        self.mirror = self.program("stress.frag")
        self.heap = [[n] for n in range(round(4e4 * self.least_ms))]
        self.values = self.rng.random(4_000_000)
        self.pixels = np.zeros((round(64 * self.least_ms), 4096, 4), "f4")
        self.big = self.texture(np.zeros(self.pixels.shape, "u1"))
        self.pauser = subprocess.Popen([sys.executable, "-c", PAUSER], stdin=subprocess.PIPE)
        self.late_swap, swap = 0.0, glfw.swap_buffers
        glfw.swap_buffers = lambda window: (time.sleep(self.late_swap), swap(window))  # type: ignore[assignment,func-returns-value]

    def write_shader(self, name: str, terms: int) -> Path:
        """New to the driver's cache, as an author's is."""
        body = "".join(f"v = sin(v.yzx * {random.random():.6f}) + v;" for _ in range(terms))
        code = f"out vec4 c; void main() {{ vec3 v = gl_FragCoord.xyz; {body} c = v.xyzz; }}"
        (path := Path(self.folder.name, name)).write_text(code)
        return path

    def update(self, dt: float) -> None:
        self.frame, self.kind, self.late_swap = self.frame + 1, "", 0.0
        self.seconds = self.random.uniform(1, 3) * self.least_ms / 1e3
        # Far enough apart for each to be over, and to be held against ordinary frames.
        if self.frame >= self.next_frame and self.time.elapsed >= self.next_time:
            self.next_frame = self.frame + 25
            self.next_time = self.time.elapsed + 0.3 + 0.4 * (self.queue[-1:] in ([], ["reload"]))
            if len(self.log) == self.plants:
                sys.exit()
            self.queue = self.queue or self.random.sample(
                kinds := self.kinds.split(","), len(kinds)
            )
            self.kind = self.queue.pop()
            self.log.append((self.frame, self.kind))
        physics = partial(innocent_physics, self.work_ms / 1e3)
        steps: list[Callable[[], None]] = [self.plant, innocent_helper, physics]
        for step in self.random.sample(steps, 3):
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
                guilty_numpy(self.values[: round(seconds / 3e-8)])
            case "c_call":
                guilty_c_call(round(seconds / 2e-8))
            case "operator":
                guilty_operator(round(1.7e5 * (seconds / 0.015) ** 0.63))
            case "collection":
                gc.collect()
            case "reload":
                self.write_shader("edited.frag", round(2e4 * seconds))
            case "upload":
                self.big.write(self.pixels)
            case "swap":
                self.late_swap = seconds
            case "system":
                assert self.pauser.stdin
                os.write(self.pauser.stdin.fileno(), b"%f\n" % seconds)
            case "thread":
                threading.Timer(self.random.random() / 200, guilty_thread, [seconds]).start()

    def draw(self) -> None:
        self.ctx.disable(self.ctx.DEPTH_TEST)
        with self.timed("innocent_pass"):
            self.mirror["u_load"] = 0
            self.target.viewport = (0, 0, 32, 32)
            self.mirror.draw()
        if self.kind == "first_use":
            self.program(self.write_shader(f"late{self.frame}.frag", 12)).draw()
        if self.kind == "gpu":
            with self.timed("mirror"):
                self.mirror["u_load"] = round(6e3 * self.seconds)
                self.target.viewport = (0, 0, *self.size)
                self.mirror.draw()

    def teardown(self) -> None:
        self.pauser.kill()
        self.pauser.wait()
        self.folder.cleanup()
        print(json.dumps({"planted": self.log}))
