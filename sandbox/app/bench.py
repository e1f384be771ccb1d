"""`sandbox bench`: the scored suite."""

import tempfile
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from sandbox.analysis.bench_results import SceneResult, SuiteResults, claim_folder
from sandbox.app.assembly import best_timer, open_display, running
from sandbox.app.bench_scene import SkippedError, measure_scene
from sandbox.app.catalog import find_scene
from sandbox.app.loader import open_named_scenes, open_scene
from sandbox.app.settings import Settings, format_size
from sandbox.display.display import Display
from sandbox.errors import InputError, SandboxError
from sandbox.graphics.gpu_timers import GpuTimer
from sandbox.scene.param import params_of, parse_values
from sandbox.sources import PathLike

Progress = Callable[[str, float], None]  # a scene's name, and the share of the suite that is done

DURATION = 5.0


def run_suite(
    scenes: Sequence[PathLike] = (),
    output: PathLike | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = lambda name, done: None,
    **options: Any,
) -> Generator[SceneResult, None, None]:
    """Benchmark the scenes, or all of them, and yield each result as it finishes.

    `options` are the command line's: `duration=`, `size=(w, h)`, `quality=`, `headless=`,
    `params={"name": "value"}`. The folder `output` is kept up to date after every scene.
    """
    settings = Settings.given(**{"quality": "medium", "duration": DURATION, **options})
    settings = replace(settings, vsync=False, hud="off")
    if settings.quality == "auto":
        raise InputError("a benchmark needs a pinned quality, not auto")
    plan = _plan(scenes, settings)
    with ExitStack() as stack:
        folder = Path(output or stack.enter_context(tempfile.TemporaryDirectory()))
        claim_folder(folder, plan, overwrite)
        display = stack.enter_context(closing(open_display(settings, "bench")))
        timer = best_timer(display)
        suite = SuiteResults(
            display.renderer, _shared_settings(display, timer, settings), list(plan)
        )
        for place, (name, (path, own)) in enumerate(plan.items()):
            display.set_title(f"{name} ({place + 1} of {len(plan)}) - N skips, Esc cancels")

            def report(share: float, name: str = name, place: int = place) -> None:
                progress(name, (place + share) / len(plan))

            try:
                with running(open_scene(path, own.params), display, own, "bench", timer) as loop:
                    result = measure_scene(loop, name, own, folder, report)
            except SkippedError:
                if display.closing:
                    return
                result = SceneResult(name, "skipped")
            except SandboxError as error:
                result = SceneResult(name, "failed", error=str(error))
            suite.add(result, folder)
            yield result


def _plan(scenes: Sequence[PathLike], settings: Settings) -> dict[str, tuple[Path, Settings]]:
    """A name for each scene, and the parameters that are its own. Meets bad input early."""
    paths = [find_scene(str(name)) for name in scenes] or [path for path, _ in open_named_scenes()]
    plan: dict[str, tuple[Path, Settings]] = {}
    unused = dict(settings.params)
    for path in paths:
        try:
            known = params_of(open_scene(path).scene_type)
        except SandboxError:  # Reported in its turn. It may be the one with those parameters.
            known, unused = {}, {}
        own = {key: str(value) for key, value in settings.params.items() if key in known}
        parse_values(known, own)
        unused = {key: value for key, value in unused.items() if key not in own}
        taken = {name.casefold() for name in plan}
        names = (path.stem + (f"-{n}" if n > 1 else "") for n in range(1, len(paths) + 2))
        plan[next(n for n in names if n.casefold() not in taken)] = (
            path,
            replace(settings, params=own),
        )
    if unused:
        raise InputError(f"none of these scenes has a parameter {next(iter(unused))!r}")
    return plan


def _shared_settings(display: Display, timer: GpuTimer, settings: Settings) -> dict[str, Any]:
    return {
        "size": format_size(display.size),
        "display": "window" if display.windowed else "headless",
        "quality": settings.quality,
        "duration": settings.duration,
        "time_scale": settings.time_scale,
        "params": dict(settings.params),
        "gpu_timing": timer.method,
    }
