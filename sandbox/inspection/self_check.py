"""Trying each of the sandbox's instruments on this machine."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import moderngl
import numpy as np

from sandbox import bundled
from sandbox.errors import SandboxError
from sandbox.glsl.dialect import Stages, with_defines
from sandbox.glsl.source import joined
from sandbox.glsl.wrap_main import IMAGE_EXTENSIONS
from sandbox.gpu.driver import Driver
from sandbox.gpu.trials.target import Check
from sandbox.graphics.compiler import compile_stages, read_feedback_stages, read_stages
from sandbox.measure.heat import HeatMap
from sandbox.runtime.session import Session
from sandbox.scene.scene import Scene
from sandbox.sources import Sources
from sandbox.world.meshes.shapes import cube

_BACKGROUND = 0.2, 0.4, 0.6
_COLOR = 0.8, 0.2, 0.0
_WHOLE_PROGRAMS = "sandbox/hud.glsl", "sandbox/panel.glsl", "sprite.glsl", "stars.glsl"
_FEEDBACK_PROGRAMS = {"sandbox/skin.vert": "posed_position", "stars_move.vert": "next_star"}
_SWITCH = re.compile(r"#ifdef (?!\w+_SHADER)(\w+)")


class KnownScene(Scene):
    """A cube of one colour on a background of another."""

    background = _BACKGROUND
    bloom = 0.0

    def setup(self) -> None:
        self.add(cube(), color=_COLOR, shader="unlit.frag")


def self_checks(session: Session) -> dict[str, Check]:
    """Run every check on an unstarted session of `KnownScene`.

    An error fails only its own check.
    """
    driver = session.display.driver
    checks: dict[str, Callable[[], Check]] = {
        "GPU time": partial(_check_gpu_time, driver),
        "shaders": partial(_check_shaders, session.display.ctx),
        "picture": partial(_check_picture, session),
        "loops": lambda: driver.loops,
        "slicer": partial(_check_slicer, driver),
        "shader clock": partial(_check_clock, driver),
        "prices": lambda: driver.prices,
        "heat map": partial(_check_heat_map, session),
    }
    return {name: _outcome(check) for name, check in checks.items()}


def _outcome(check: Callable[[], Check]) -> Check:
    try:
        return check()
    except (SandboxError, moderngl.Error) as error:
        return Check(False, " ".join(str(error).split()))


def _check_gpu_time(driver: Driver) -> Check:
    timers = driver.timers
    if not timers.finish_waits:
        return Check(False, "no amount of work takes any time, so no GPU time is given")
    read = f"{timers.query_time * 1e3:.2f} ms for a draw of {timers.finish_time * 1e3:.2f} ms"
    if driver.has_false_timers:
        return Check(True, f"by glFinish, since this driver's queries are known to be off: {read}")
    if timers.agrees:
        return Check(True, f"a timer query reads {read}")
    return Check(False, f"a timer query reads {read}, so glFinish is used instead")


def _check_shaders(ctx: moderngl.Context) -> Check:
    """Compile each built-in program with none of its switches, and with all of them."""
    count = 0
    for path, stages, varyings in _built_in_programs():
        code = "".join(map(joined, stages.values()))
        switches = sorted(set(_SWITCH.findall(code)))
        for defines in [[], switches] if switches else [[]]:
            switched = {stage: with_defines(lines, defines) for stage, lines in stages.items()}
            compile_stages(ctx, switched, path, varyings).release()
        count += 1
    return Check(True, f"all {count} built-in programs compile")


def _built_in_programs() -> Iterator[tuple[Path, Stages, tuple[str, ...]]]:
    sources = Sources(bundled.SHADERS)
    fragments = *bundled.SHADERS.glob("*.frag"), *bundled.BUILT_IN.glob("*.frag")
    whole = (bundled.SHADERS / name for name in _WHOLE_PROGRAMS)
    for path in *sorted(fragments), *whole, bundled.SCENES / "raymarch.glsl":
        yield path, read_stages(path, sources), ()
    for name, varying in _FEEDBACK_PROGRAMS.items():
        path = bundled.SHADERS / name
        yield path, read_feedback_stages(path, sources), (varying,)


def _check_picture(session: Session) -> Check:
    if not session.display.driver.picture.ok:
        return session.display.driver.picture
    session.start()
    session.seek(0.0)
    picture = np.asarray(session.picture(), int)
    height, width, _ = picture.shape
    found = picture[0, 0].tolist(), picture[height // 2, width // 2].tolist()
    expected = np.round(255 * np.array([_BACKGROUND, _COLOR])).astype(int).tolist()
    if np.allclose(found, expected, atol=2):
        return Check(True, f"a known scene has its colours at {session.present.quality.name}")
    return Check(False, f"a known scene has the colours {found} in place of {expected}")


def _check_slicer(driver: Driver) -> Check:
    if driver.slices.ok and not driver.multisampled_slices.ok:
        return Check(True, f"{driver.slices.text}; one blended with antialiasing stays whole")
    return driver.slices


def _check_clock(driver: Driver) -> Check:
    check = driver.clock
    if check.is_usable:
        return check
    return Check(check.ok, f"{check.text}, so a line's cost comes from counts")


def _check_heat_map(session: Session) -> Check:
    """The cube is in the middle of the picture, and only its shader counts."""
    ctx = session.display.ctx
    if not set(IMAGE_EXTENSIONS) <= ctx.extensions:
        return Check(True, "there is none, since a shader cannot write to an image here")
    if not session.has_started:
        return Check(False, "it cannot be tried, since there is no picture")
    heat = HeatMap(ctx, cell=1, frames=1, seconds=1.0)
    session.count_heat(heat.cell)
    heat.start_frame(session.stage.size)
    session.draw_nearly_still()
    heat.end_frame()
    times = heat.heat()
    if times.any() and not times[0].any():
        return Check(True, "it shows time where a cube is, and none beside it")
    return Check(False, "it does not show where a cube is")
