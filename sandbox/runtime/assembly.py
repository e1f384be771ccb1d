"""Putting a display, a scene and a frame loop together."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sandbox.display.display import Display
from sandbox.display.headless import Headless
from sandbox.errors import NoDisplayError, SandboxError
from sandbox.gpu.profiler import Profiler
from sandbox.gpu.timers import FinishTimer, GpuTimer
from sandbox.graphics.renderer import Renderer
from sandbox.graphics.timer_check import best_timer_type
from sandbox.loading.loader import SceneFile
from sandbox.runtime.host import SceneHost
from sandbox.runtime.loop import FrameLoop
from sandbox.runtime.settings import Settings, format_size
from sandbox.scene.stage import Mode
from sandbox.timing.pacer import Pacer
from sandbox.timing.time_source import Clock, TimeSource
from sandbox.world.quality import BY_NAME

log = logging.getLogger(__name__)


def open_display(settings: Settings, title: str) -> Display:
    """A window if one is wanted and can be had, else its headless twin."""
    if not settings.headless:
        from sandbox.display.window import Window

        try:
            return Window(
                settings.size,
                title,
                settings.monitor,
                settings.mode,
                settings.fullscreen,
                settings.fit_screen,
            )
        except NoDisplayError as error:
            if settings.wants_monitor:
                raise
            log.warning("There is %s, so this runs offscreen.", error)
    return Headless(settings.size)


def best_timer(display: Display) -> GpuTimer:
    return best_timer_type(display.ctx)(display.ctx)


@contextmanager
def running(
    file: SceneFile,
    display: Display,
    settings: Settings,
    mode: Mode,
    timer: GpuTimer | None = None,
    clock: Clock = time.perf_counter,
    sleep: Callable[[float], None] = time.sleep,
) -> Iterator[FrameLoop]:
    """Set the scene up, hand over its loop, and tear it down whatever happens."""
    profiler = Profiler(
        timer or FinishTimer(display.ctx, clock), clock, keep_method=mode == "compare"
    )
    renderer = Renderer(display.ctx, profiler)
    wanted = BY_NAME.get(settings.quality, renderer.levels[-1])
    quality = [level for level in renderer.levels if level.level <= wanted.level][-1]
    if quality != wanted:
        log.warning("This GPU lacks what %s needs; using %s.", wanted.name, quality.name)
    scene_time = TimeSource(clock)
    scene_time.scale = settings.time_scale
    host = SceneHost(file, display, renderer, profiler, scene_time, clock, mode, quality)
    try:
        yield FrameLoop(display, host, profiler, Pacer(display.idle, clock, sleep), clock)
    except BaseException:
        try:
            host.close()
        except SandboxError as second:  # It must not hide the first.
            log.error("%s", second)
        raise
    host.close()


def describe_run(loop: FrameLoop, settings: Settings) -> dict[str, str]:
    """The header of a capture."""
    host, display = loop.host, loop.display
    return {
        "scene": host.file.name,
        "renderer": display.renderer,
        "size": format_size(display.size),
        "display": "window" if display.windowed else "headless",
        "gpu_timing": loop.profiler.timer.method,
        "quality": settings.quality,
        "vsync": str(int(display.vsync)),
        "pacing": settings.pacing,
        "fps": f"{settings.fps:g}" if settings.fps else "",
        "min_fps": f"{settings.min_fps:g}",
        "time_scale": f"{settings.time_scale:g}",
        "hud": settings.hud,
        **{f"param.{name}": str(value) for name, value in host.file.chosen.items()},
    }
