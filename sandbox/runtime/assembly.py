"""Putting a display, a scene and what times them together."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from sandbox.display.display import Display
from sandbox.display.headless import Headless
from sandbox.errors import NoDisplayError, SandboxError
from sandbox.gpu.software_renderer import threads_spread
from sandbox.loading.loader import SceneFile
from sandbox.measure.meter import FrameMeter
from sandbox.measure.profiler import Profiler
from sandbox.measure.timers import FinishTimer, GpuTimer
from sandbox.runtime.host import SceneHost
from sandbox.runtime.replay import mention_differences
from sandbox.runtime.settings import Settings
from sandbox.scene.saved_params import mention_saved, params_file, read_saved
from sandbox.scene.stage import Mode
from sandbox.sizes import format_size
from sandbox.timing.clocks import Clocks, system_clocks
from sandbox.timing.time_source import TimeSource

log = logging.getLogger(__name__)


class Runtime(NamedTuple):
    """A scene that is set up, and all that a `FrameLoop` needs to run it."""

    display: Display
    host: SceneHost
    profiler: Profiler
    meter: FrameMeter
    clocks: Clocks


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


@contextmanager
def running(
    file: SceneFile,
    display: Display,
    settings: Settings,
    mode: Mode,
    timer_type: type[GpuTimer] = FinishTimer,
    clocks: Clocks | None = None,
) -> Iterator[Runtime]:
    """Set the scene up, and tear it down whatever happens."""
    clocks = clocks or system_clocks()
    clock = clocks.now
    profiler = Profiler(timer_type(display.ctx, clocks), clocks, keep_method=mode == "compare")
    scene_time = TimeSource(clock)
    scene_time.scale = settings.time_scale
    host = SceneHost(
        file, display, profiler, scene_time, clock, mode, settings.quality, settings.font
    )
    try:
        with threads_spread(display.ctx):
            yield Runtime(display, host, profiler, FrameMeter(clocks), clocks)
    except BaseException:
        try:
            host.close()
        except SandboxError as second:  # It must not hide the first.
            log.error("%s", second)
        raise
    host.close()


def describe_run(runtime: Runtime, settings: Settings) -> dict[str, str]:
    """The header of a capture."""
    display, host, profiler, *_ = runtime
    return {
        "scene": host.file.name,
        "renderer": display.renderer,
        "size": format_size(display.size),
        "display": "window" if display.windowed else "headless",
        "gpu_timing": profiler.timer.method,
        "quality": settings.quality,
        "vsync": str(int(display.vsync)),
        "pacing": settings.pacing,
        "fps": f"{settings.fps:g}" if settings.fps else "",
        "min_fps": f"{settings.min_fps:g}",
        "time_scale": f"{settings.time_scale:g}",
        "hud": settings.hud,
        **inputs_of(host.file.path, settings),
        **{f"param.{name}": str(value) for name, value in host.file.chosen.items()},
    }


def inputs_of(scene: Path, settings: Settings) -> dict[str, str]:
    """The file besides the scene's own that decides what it does, for results to record."""
    if settings.replay:
        return {"replay": settings.replay.name}
    return {"params_file": params_file(scene).name} if read_saved(scene) else {}


def mention_inputs(scene: Path, settings: Settings, for_whom: str = "") -> None:
    if settings.replay:
        mention_differences(scene, settings)
    else:
        mention_saved(scene, settings.params, for_whom)
