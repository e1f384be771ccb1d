"""What the sandbox's own parts cost."""

import os
import random
import subprocess
import sys
import tempfile
import time
import timeit
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, redirect_stdout
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import fmean, median

import numpy as np

from benchmarks.draws import around_draws
from benchmarks.harness import SANDBOX, SCENES, live_run, print_table, run
from sandbox import Instances, Spin, cube
from sandbox.commands.scripting.session import ScriptSession
from sandbox.live.window import HudControl
from sandbox.measure.analysis.capture_writer import CaptureWriter
from sandbox.measure.events import Reloaded
from sandbox.measure.record import FrameRecord
from sandbox.measure.spans import HUD, UPDATE, Label, Span
from sandbox.quality.levels import LEVELS
from sandbox.runtime.loading.catalog import find_scene
from sandbox.runtime.settings import Settings
from sandbox.sizes import Size, format_size

NODES = 100_000
_BARE_LOOP = """import glfw, moderngl
glfw.init()
window = glfw.create_window(320, 240, "bare", None, None)
glfw.make_context_current(window)
moderngl.create_context().clear()
glfw.swap_buffers(window)"""
_ONE_FRAME = {
    "bare loop": _BARE_LOOP,
    "bare loop, with numpy and Pillow imported": "import numpy, PIL.ImageDraw\n" + _BARE_LOOP,
    "raylib": """import pyray
pyray.init_window(320, 240, "raylib")
pyray.begin_drawing()
pyray.draw_fps(230, 215)
pyray.end_drawing()""",
    "pyglet": """import pyglet
window = pyglet.window.Window(320, 240)
pyglet.window.FPSDisplay(window).draw()
window.flip()""",
}
_OF_ONE_NODE = (
    "node.color = (0.1, 0.2, 0.3)",
    "node.position = (1.0, 2.0, 3.0)",
    "node.rotation = (10.0, 20.0, 30.0)",
    "node.matrix",
    "spinning.matrix",
    "scene.add(cube(), (1.0, 2.0, 3.0))",
)


def hud() -> None:
    """The loop thread's CPU time inside the HUD. A software renderer's vertices are in its draw."""
    rows = [
        (mode, *(f"{1e3 * t:.3f}" for t in _hud_times(mode))) for mode in ("fps", "compact", "full")
    ]
    headings = ("--hud", "Python, ms a frame", "inside its one draw call")
    print_table("The HUD on spinning_cube, 1280x720, 60 FPS", headings, rows)
    sizes = (640, 360), (1280, 720)
    columns = ("", "the compact HUD", "the full HUD", "one blended picture of its size", "ratio")
    print_table("Added to an uncapped frame, ms", columns, map(_hud_beside_picture, sizes))


def _hud_beside_picture(size: Size) -> tuple[str, ...]:
    """Means, so that the HUD's four refreshes a second count. They take turns."""
    settings = Settings(size=size, quality="medium", vsync=False)
    times: defaultdict[str, list[float]] = defaultdict(list)
    with live_run(SCENES / "overlay.py", settings) as live:
        frames, scene, box = live.frames(), live._timeline.instance.scene, None
        hud = next(control for control in live._controls if isinstance(control, HudControl))
        for _ in range(9):
            for case in "compact", "full", "off", "picture":
                hud.set_mode("off" if case == "picture" else case)
                scene.box = box if case == "picture" else None  # type: ignore[attr-defined]
                list(islice(frames, 20))
                times[case].append(fmean(record.frame_time for record in islice(frames, 300)))
                box = live.hud._canvas.panels[0] if case == "full" else box
    full, off, picture = (median(times[case]) for case in ("full", "off", "picture"))
    added = median(times["compact"]) - off, full - off, picture - off
    return format_size(size), *(f"{1e3 * t:.2f}" for t in added), f"{added[1] / added[2]:.2f}"


def _hud_times(mode: str) -> tuple[float, float]:
    settings = Settings(quality="medium", hud=mode, fps=60, vsync=False)
    spent: defaultdict[str, float] = defaultdict(float)

    def watch(owner: object, name: str) -> None:
        method = getattr(owner, name)

        def timed(*arguments: object) -> object:
            started = time.thread_time()
            result = method(*arguments)
            spent[name] += time.thread_time() - started
            return result

        setattr(owner, name, timed)

    with live_run(find_scene("spinning_cube"), settings) as live:
        watch(live.hud, "draw")
        watch(live.hud, "observe")
        watch(live.hud._painter._shown.vertex_array, "render")
        watch(live.hud._painter._contents.vertex_array, "render")
        for record in live.frames(count=1200):
            if record.index < 600:
                spent.clear()
    return (spent["draw"] + spent["observe"] - spent["render"]) / 600, spent["render"] / 600


def nodes() -> None:
    from pyglm import glm

    rng = np.random.default_rng(0)
    places, axes = rng.normal(size=(2, NODES, 3))
    spin = Spin(axes, rng.uniform(10, 90, NODES))
    spinning = Instances(cube(), None, places, spin=spin)
    moving = Instances(cube(), None, places.copy(), spin=spin, velocity=axes)
    pairs = [(glm.translate(glm.vec3(*p)), glm.vec3(*a)) for p, a in zip(places, axes, strict=True)]
    jobs: dict[str, Callable[[], object]] = {
        "sandbox, spinning": lambda: spinning.advance(1 / 60),
        "sandbox, spinning and travelling": lambda: moving.advance(1 / 60),
        "PyGLM loop, spinning": lambda: [glm.rotate(place, 0.01, axis) for place, axis in pairs],
    }
    rows = [
        (name, f"{1e3 * median(_timed(job) for _ in range(40)):.2f}") for name, job in jobs.items()
    ]
    print_table(f"Moving {NODES:,} nodes, without drawing", ("", "ms"), rows)
    rows = [(case, f"{1e3 * _python_for_nodes(case):.2f}") for case in ("plain", "nested", "churn")]
    print_table("The sandbox's Python for 10,000 separate spinning nodes", ("", "ms"), rows)
    print_table("One node", ("", "µs"), _times_of_one_node())


def _times_of_one_node() -> Iterator[tuple[str, str]]:
    with ScriptSession("spinning_cube", size=(8, 8)) as session:
        scene = session.scene
        names = {"scene": scene, "cube": cube, "node": scene.add(cube())}
        names["spinning"] = scene.add(cube(), spin=Spin())
        session.step(2)
        for code in _OF_ONE_NODE:
            seconds = median(timeit.repeat(code, globals=names, number=1000, repeat=7))
            yield f"`{code}`", f"{1e3 * seconds:.1f}"


def _python_for_nodes(case: str) -> float:
    """A frame's CPU time outside its draw calls, in which llvmpipe runs the vertex shader."""
    params = {"count": "10000", **({} if case == "plain" else {case: "on"})}
    settings = Settings(size=(320, 240), quality="medium", hud="off", vsync=False, params=params)
    drawing = [0.0]

    @contextmanager
    def timed(_drawn: object) -> Iterator[None]:
        started = time.thread_time()
        yield
        drawing[0] += time.thread_time() - started

    with (
        redirect_stdout(None),
        live_run(SCENES / "crowd.py", settings) as live,
        around_draws(live._display.ctx, timed),
    ):
        times = []
        for record in live.frames(count=120):
            times.append(record.thread_time - drawing[0])
            drawing[0] = 0.0
    return median(times)


def start() -> None:
    cold = {**os.environ, "MESA_SHADER_CACHE_DISABLE": "true"}
    cases = {"shaders in the driver's cache": dict(os.environ), "no shader cache": cold}
    rows = [
        (name, f"{median(_first_frame(env) for _ in range(7)):.2f}") for name, env in cases.items()
    ]
    print_table("From starting `sandbox spinning_cube` to its first frame", ("", "seconds"), rows)
    small = "--size", "320x240", "--no-vsync", "--quality", "medium", "--hud", "fps"
    commands: dict[str, tuple[object, ...]] = {
        "sandbox": (*SANDBOX, SCENES / "plain_cube.py", *small, "--frames", 1)
    }
    commands |= {name: (sys.executable, "-c", code) for name, code in _ONE_FRAME.items()}
    times = defaultdict(list)
    for _ in range(7):
        for name, command in commands.items():
            times[name].append(_timed(partial(run, *command)))
    rows = [(name, f"{median(each):.2f}") for name, each in times.items()]
    print_table("Start, one frame and exit, at 320x240", ("", "seconds"), rows)


def _first_frame(env: dict[str, str]) -> float:
    """The capture file appears when the first frame has been presented."""
    with tempfile.TemporaryDirectory() as folder:
        capture, started = Path(folder, "first.csv"), time.perf_counter()
        command = [*SANDBOX, "spinning_cube", "--frames", "2", "--capture", str(capture)]
        with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as process:
            while not capture.exists() and process.poll() is None:
                time.sleep(0.002)
            return time.perf_counter() - started


def reload() -> None:
    scene = """from sandbox import *
class Edited(Scene):
    def setup(self):
        self.add(cube(), texture="checker")
        self.add(plane(9), shader="own.frag")
"""
    shader = "in vec2 v_uv; out vec4 color; void main() { color = vec4(v_uv, 0.5, 1.0); }"
    with tempfile.TemporaryDirectory() as folder:
        files = {Path(folder, "edited.py"): scene, Path(folder, "own.frag"): shader}
        for path, text in files.items():
            path.write_text(text)
        settings, rows = Settings(quality="high"), []
        with live_run(Path(folder, "edited.py"), settings) as live:
            frames = live.frames()
            for path, text in files.items():
                delays = []
                longest = []
                for _ in range(7):
                    list(islice(frames, random.randrange(20, 40)))  # to fall anywhere between looks
                    # New to the driver's shader cache, as an edit is.
                    path.write_text(text.replace("0.5", str(random.random())))
                    saved = time.perf_counter()
                    next(r for r in frames if any(isinstance(e, Reloaded) for e in r.events))
                    delays.append(time.perf_counter() - saved)
                    longest.append(max(record.frame_time for record in islice(frames, 60)))
                figures = median(delays), max(delays), median(longest)
                rows.append((path.suffix, *(f"{seconds:.2f}" for seconds in figures)))
    headings = "file", "median", "worst of 7", "the longest of the next 60 frames"
    print_table("From a save to its frame, in seconds", headings, rows)


def report() -> None:
    with tempfile.TemporaryDirectory() as folder:
        capture, page = Path(folder, "million.csv"), Path(folder, "page.html")
        _write_million_frames(capture)
        seconds = _timed(
            lambda: run(
                "time", "-f", "%M", "-o", f"{page}.kb", *SANDBOX, "report", capture, "-o", page
            )
        )
        megabytes = int(Path(f"{page}.kb").read_text()) * 1024 / 1e6
        row = (f"{seconds:.1f}", f"{megabytes:.0f}", f"{page.stat().st_size / 1e6:.1f}")
    print_table(
        "`report -o` on a million frames with four sections",
        ("seconds", "peak MB", "page MB"),
        [row],
    )


def _write_million_frames(path: Path) -> None:
    times = np.random.default_rng(0).lognormal(-5, 0.1, 1_000_000)
    times[::997] *= 8
    with closing(CaptureWriter(path, {"scene": "million"})) as capture:
        for index, (start, t) in enumerate(
            zip(times.cumsum().tolist(), times.tolist(), strict=True)
        ):
            record = FrameRecord(
                index, start, t, 0.3 * t, 0.1 * t, start, LEVELS[2], False, 1, (1280, 720), None
            )
            record.gpu_time = 0.6 * t
            record.spans = [
                Span(label, start, start, 0.07 * t, 0.15 * t)
                for label in (UPDATE, Label("pass", "scene"), HUD, Label("section", "own"))
            ]
            capture.write(record)


def _timed(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started
