"""Long runs: random abuse in a real window, a replay of it, two monitors and a million frames.

The abuse goes to a scene, a slow shader and a watched program, and ends with a storm of keys.

python -m tests.soak [SECONDS]

The monitors need the Debian package xserver-xorg-video-dummy. It fails on a crash, a hang, a GL
error, a lost row or memory that keeps growing.
"""

import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.harness import print_table
from tests.desktop import App, two_monitors, weston, xvfb
from tests.support import SANDBOX, cli, eventually, flat, read_capture_rows

_KEYS = (
    *("v", "q", "q", "g", "l", "p", "h", "F1", "F11", "space", "period", "r", "Tab", "minus"),
    *("equal", "bracketleft", "bracketright", "Left", "Up", "F12", "F2", "F2", "F3", "comma"),
)
SCENE = """
import numpy as np
from sandbox import *

class Soaked(Scene):
    count = Param(20, low=1, high=200)
    def setup(self):
        self.add(cube(), texture="checker", spin=Spin())
        self.add_many(cube(0.1), self.rng.normal(size=(self.count, 3)), shader="own.frag")
        self.post("sandbox/copy.frag")
        self.own, self.mirror = self.ctx.simple_framebuffer((256, 256)), self.framebuffer()
        self.total = 0.0
    def fixed_update(self, dt):
        self.total += dt + len(self.keys)
    def before_draw(self):
        self.draw_nodes(self.mirror)
    def draw(self):
        with self.timed("check"):
            if (error := self.ctx.error) != "GL_NO_ERROR":
                print(error, flush=True)
"""
SHADER = """
#define ROUNDS 150
void mainImage(out vec4 color, in vec2 pixel) {
    vec2 p = pixel / iResolution.y;
    for (int n = 0; n < ROUNDS; n++) {
        p += 0.02 * sin(3.0 * p.yx + iTime);
    }
    color = vec4(fract(p), sqrt(p.x - 0.2), 1.0);
}
"""
PROGRAM = """
import glfw, moderngl
glfw.init()
window = glfw.create_window(640, 480, "soaked", None, None)
glfw.make_context_current(window)
moderngl.init_context()
ctx = moderngl.get_context()
def on_key(_, key, *rest):
    if key == glfw.KEY_ESCAPE:
        glfw.set_window_should_close(window, True)
glfw.set_key_callback(window, on_key)
while not glfw.window_should_close(window):
    ctx.clear(0.2, 0.3, 0.4)
    glfw.swap_buffers(window)
    glfw.poll_events()
    if (error := ctx.error) != "GL_NO_ERROR":
        print(error, flush=True)
"""
_RECORDED = "--size", "640x480", "--capture", "c.csv", "--record", "r.jsonl"
_ACTIONS_A_SECOND = 4
_KEYS_IN_A_STORM = 300
_LONGEST_EXIT = 20


class Subject(NamedTuple):
    files: dict[str, str]
    arguments: tuple[str, ...]
    opening: tuple[tuple[int, int], ...] = ()  # clicks in the panel


SUBJECTS = {
    "scene": Subject(
        {"soaked.py": SCENE, "own.frag": flat("1, 0.5, 0")}, ("soaked.py", *_RECORDED)
    ),
    # It is slow enough for slices and the governor. The clicks probe the line in its loop.
    "shader": Subject(
        {"soaked.glsl": SHADER.lstrip()}, ("soaked.glsl", *_RECORDED), ((500, 428), (500, 226))
    ),
    "watch": Subject({"soaked.py": PROGRAM}, ("watch", "--capture", "c.csv", "soaked.py")),
}


class Abuse(NamedTuple):
    display: str
    subject: str
    actions: int
    reloads: int
    sizes: int
    crashed_or_hung: bool
    errors: int
    seconds_to_quit: float | None
    megabytes_by_quarter: list[int]

    def check(self):
        assert not self.crashed_or_hung and not self.errors, self
        assert self.seconds_to_quit is not None, f"Esc did not end it: {self}"
        has_reloaded = self.reloads or self.subject == "watch"
        assert has_reloaded and self.sizes > 1, f"the abuse did not reach the window: {self}"
        # The first half is left for caches to fill. A large window takes memory too.
        assert self.megabytes_by_quarter[3] < 1.5 * max(self.megabytes_by_quarter[:2]), self


def abuse(display, seconds, name="scene", seed=0):
    subject = SUBJECTS[name]
    rng = random.Random(seed)
    memory = []
    with display() as env, tempfile.TemporaryDirectory() as folder:
        good = {Path(folder, file): text for file, text in subject.files.items()}
        _restore(good)
        with App(subject.arguments, env, folder) as app:
            eventually(Path(folder, "c.csv").exists, lambda: app.output)
            time.sleep(2)
            _open(app, subject)
            # Counted and not timed, so that a busy machine goes through the same window sizes.
            while len(memory) < _ACTIONS_A_SECOND * seconds and app.process.poll() is None:
                _act(app, rng, good)
                memory.append(_megabytes(app.process.pid))
            app.xdotool("search", "--name", "^soaked", "windowactivate")  # It may be minimised.
            alive = _draws_on(app, Path(folder, "c.csv"))
            to_quit = _storm_and_quit(app, rng)
            if not alive or to_quit is None:
                print(display.__name__, name, "status", app.process.poll(), app.output[-2000:])
            sizes = len(read_capture_rows(Path(folder, "c.csv")).groupby(["width", "height"]))
            problems = sum(app.output.count(sign) for sign in ("Traceback", "GL_INVALID", "GL_OUT"))
            reloads = app.output.count("reloaded")
        _restore(good)
        if "--record" in subject.arguments:
            replay = subject.arguments[0], "--replay", "r.jsonl", "-o", "end.png"
            problems += "GL_" in cli("render", *replay, cwd=folder).stdout
    quarter = len(memory) // 4
    quarters = [round(median(memory[n * quarter :][:quarter])) for n in range(4)]
    figures = len(memory), reloads, sizes, not alive, problems, to_quit, quarters
    return Abuse(display.__name__, name, *figures)


def _restore(good):
    for path, text in good.items():
        path.write_text(text)


def _open(app, subject):
    window = app.xdotool("search", "--name", "^soaked")
    if window and subject.opening:
        app.xdotool("windowactivate", window, "sleep", 0.5, "key", "F2", "sleep", 3)
        for x, y in subject.opening:
            app.xdotool("mousemove", "--window", window, x, y, "sleep", 0.5, "click", 1, "sleep", 1)


def _storm_and_quit(app, rng):
    """The seconds from Esc to the end. A first Esc may only leave one of the panel's text boxes."""
    keys = [key for key in _KEYS if key != "F11"]
    app.xdotool("key", "--delay", 2, *rng.choices(keys, k=_KEYS_IN_A_STORM), "Escape", "Escape")
    start = time.perf_counter()
    try:
        app.process.wait(_LONGEST_EXIT)
    except subprocess.TimeoutExpired:
        return None
    return round(time.perf_counter() - start, 1)


def _draws_on(app, capture):
    """A paused scene draws only when it is stepped, and the panel may be taking the keys."""
    written = capture.stat().st_size
    for key in ["period", "F2"] * 5:
        time.sleep(1.5)
        if capture.stat().st_size > written:
            return True
        app.press(key)
    return False


def _act(app, rng, good):
    window = app.xdotool("search", "--name", "^soaked")
    match rng.choice(["key"] * 6 + ["save", "save", "resize", "hide", "drag", "panel", "panel"]):
        case "save":
            path = rng.choice(list(good))
            path.write_text(good[path] + rng.choice(["", "\n", "\n\n", "broken("]))
        case "resize" if window:
            app.xdotool("windowsize", window, *(rng.choice([1, 7, 300, 900]) for _ in "xy"))
        case "hide" if window:
            app.xdotool("windowminimize", window, "sleep", 0.3, "windowactivate", window)
        case "resize" | "hide":  # xdotool cannot see a Wayland window; Weston resizes by mouse.
            start, end = ((rng.randrange(1400), rng.randrange(900)) for _ in range(2))
            app.xdotool("mousemove", *start, "keydown", "super", "mousedown", 3, "sleep", 0.1)
            app.xdotool("mousemove", *end, "sleep", 0.1, "mouseup", 3, "keyup", "super")
        case "drag":
            app.xdotool("mousemove", rng.randrange(400, 900), rng.randrange(300, 600), "click", 4)
        case "panel":  # A drag where it would be, which may scrub, set a value or pick a buffer.
            inside = ("--window", window) if window else ()
            x, y = (
                rng.randrange(360, 640 if window else 1000),
                rng.randrange(480 if window else 700),
            )
            app.xdotool("mousemove", *inside, x, y, "sleep", 0.1, "mousedown", 1, "sleep", 0.1)
            app.xdotool(
                "mousemove_relative", "--", rng.randrange(-90, 90), 0, "sleep", 0.1, "mouseup", 1
            )
        case _:
            # Weston 10 drops a client that goes fullscreen from a size larger than the screen.
            app.press(rng.choice([key for key in _KEYS if window or key != "F11"]))
    time.sleep(rng.uniform(0, 0.2))


def monitors():
    """The limiter's rate and the size, as a window goes to the second monitor and back."""
    options = "--size", "320x240", "--quality", "medium", "--capture", "c.csv"
    with two_monitors() as env, tempfile.TemporaryDirectory() as folder:
        with App(["spinning_cube", *options], env, folder) as app:
            there, back = (("windowmove", app.ready().id, x, 100) for x in (1200, 100))
            for step in there, ("key", "F11"), ("key", "F11"), back:
                app.xdotool("sleep", 2, *step, "sleep", 1)
            time.sleep(2)
            app.finish()
        rows = read_capture_rows(Path(folder, "c.csv"))[["width", "fps_cap"]].dropna()
    return rows[(rows.diff() != 0).any(axis=1)].to_numpy().tolist()


def million_frames():
    with tempfile.TemporaryDirectory() as folder:
        capture, memory = Path(folder, "million.csv"), []
        options = "--headless --size 32x32 --quality medium --hud fps --frames 1000000"
        command = [*SANDBOX, "spinning_cube", *options.split(), "--capture", str(capture)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            while time.sleep(2) or process.poll() is None:
                memory.append(_megabytes(process.pid))
        with capture.open() as file:
            rows = sum(line[0].isdigit() for line in file)
    return rows, round(memory[1], 1), round(max(memory), 1)


def _megabytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 1e6


if __name__ == "__main__":
    duration = float(sys.argv[1]) if sys.argv[1:] else 200
    results = []
    with ThreadPoolExecutor() as both:
        for name in SUBJECTS:
            results += both.map(abuse, (xvfb, weston), [duration] * 2, [name] * 2)
    print_table("Random abuse", Abuse._fields, results)
    for result in results:
        result.check()
    assert monitors() == [[320, 60], [320, 100], [800, 100], [320, 100], [320, 60]]
    rows, at_first, most = million_frames()
    print_table("A capture", ("rows", "MB at the start", "most MB"), [(rows, at_first, most)])
    assert rows == 1_000_000 and most < at_first + 5
