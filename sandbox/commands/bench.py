"""`sandbox bench`: the scored suite."""

import shutil
import tempfile
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sandbox.analysis.bench_results import BLOCKS, SceneResult, SuiteResults, claim_folder
from sandbox.commands.bench_scene import Machine, Measured, run_scene
from sandbox.commands.worker import Channel, Done, Worker
from sandbox.errors import InputError, SandboxError
from sandbox.loading.catalog import find_scene
from sandbox.loading.loader import open_named_scenes, open_scene
from sandbox.outputs import replacing
from sandbox.runtime.settings import Settings, format_size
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
    yield from Suite(scenes, output, overwrite, **options).run(progress)


class Suite:
    def __init__(
        self, scenes: Sequence[PathLike], output: PathLike | None, overwrite: bool, **options: Any
    ) -> None:
        settings = Settings.given(**{"quality": "medium", "duration": DURATION, **options})
        self._settings = replace(settings, vsync=False, hud="off")
        if settings.quality == "auto":
            raise InputError("a benchmark needs a pinned quality, not auto")
        self._plan = _plan(scenes, self._settings)
        self._folder = Path(output) if output else None
        self._old = claim_folder(self._folder, self._plan, overwrite) if self._folder else None
        self._machine: Machine | None = None
        self.results = SuiteResults("", {}, list(self._plan))
        self.saved = False

    def run(
        self, progress: Progress, repeat: Callable[[SceneResult], bool] = lambda result: False
    ) -> Generator[SceneResult, None, None]:
        """A scene is measured again for as long as `repeat` says so of its result."""
        for place, name in enumerate(self._plan):
            title = f"{name} ({place + 1} of {len(self._plan)}) - N skips, Esc cancels"

            def report(share: float, name: str = name, place: int = place) -> None:
                progress(name, (place + share) / len(self._plan))

            with tempfile.TemporaryDirectory() as scratch:
                first, later = (
                    [Path(scratch, f"{n}.csv"), Path(scratch, f"{n}.png")] for n in "12"
                )
                result = self._measure(name, title, first, report)
                while result and result.status == "done" and repeat(result):
                    again = self._measure(name, title, later, report)
                    if again and again.status == "done":
                        again = replace(result, repeats=[*result.repeats, again.rate])
                    result = again
                if result is None:
                    return
                self._add(result, first)
            yield result

    def _measure(
        self, name: str, title: str, files: list[Path], report: Callable[[float], None]
    ) -> SceneResult | None:
        """None if the user cancelled the suite."""
        path, settings = self._plan[name]
        report(0.0)
        with Worker(name, run_scene, path, settings, title, files, self._machine) as worker:
            machine = worker.receive()  # A failure before this is no fault of the scene's.
            if self._machine is None:
                self._machine = machine
                self.results.renderer = machine.renderer
                self.results.settings = _shared_settings(machine, self._settings)
            try:
                while not isinstance(message := worker.receive(), Done):
                    report(message)
            except SandboxError as error:
                return SceneResult(name, "failed", error=str(error))
        if isinstance(message.result, Measured):
            return _result_of(name, message.result, files[0])
        return SceneResult(name, "skipped") if message.result == "skipped" else None

    def _add(self, result: SceneResult, files: list[Path]) -> None:
        """Saved at once, so that a cancelled suite keeps what it finished."""
        results = self.results
        results.results.append(result)
        if results.done == [result]:  # A window manager may have resized it since it opened.
            results.settings["size"] = result.figures["size"]
        if self._folder is None or (self._old and not results.done):
            return
        for file in files if result.status == "done" else ():
            with replacing(self._folder / f"{result.name}{file.suffix}") as draft:
                shutil.copyfile(file, draft)
        if self._old:
            results.keep_from(self._old)
        results.save(self._folder)
        self.saved = True


def _result_of(name: str, measured: Measured, capture_path: Path) -> SceneResult:
    # Late, since pandas is slow to import and `from sandbox import *` comes here.
    from sandbox.analysis.capture_reader import read_capture
    from sandbox.analysis.statistics import block_means, figures_of

    capture, own = read_capture(capture_path), measured.own_score
    figures = figures_of(capture)
    figures.update(file=f"{name}.csv", size=format_size(measured.size))
    score = figures["frames"] if own is None else own
    return SceneResult(name, "done", score, own is not None, figures, block_means(capture, BLOCKS))


def _plan(scenes: Sequence[PathLike], settings: Settings) -> dict[str, tuple[Path, Settings]]:
    """A name for each scene, and the parameters that are its own. Meets bad input early."""
    found = [(find_scene(str(name)), dict[str, str]()) for name in scenes]
    if settings.params or not scenes:  # Either takes running the scenes' code.
        with Worker("loading the scenes", _survey, [path for path, _ in found], settings) as worker:
            found = worker.receive().result
    plan: dict[str, tuple[Path, Settings]] = {}
    for path, params in found:
        taken = {name.casefold() for name in plan}
        names = (path.stem + (f"-{n}" if n > 1 else "") for n in range(1, len(found) + 2))
        name = next(name for name in names if name.casefold() not in taken)
        plan[name] = path, replace(settings, params=params)
    return plan


def _survey(
    _channel: Channel, paths: list[Path], settings: Settings
) -> list[tuple[Path, dict[str, str]]]:
    found, unused = [], dict(settings.params)
    for path in paths or [path for path, _ in open_named_scenes()]:
        try:
            known = params_of(open_scene(path).scene_type)
        except SandboxError:  # Reported in its turn. It may be the one with those parameters.
            known, unused = {}, {}
        own = {key: str(value) for key, value in settings.params.items() if key in known}
        parse_values(known, own)
        unused = {key: value for key, value in unused.items() if key not in own}
        found.append((path, own))
    if unused:
        raise InputError(f"none of these scenes has a parameter {next(iter(unused))!r}")
    return found


def _shared_settings(machine: Machine, settings: Settings) -> dict[str, Any]:
    return {
        "size": format_size(machine.size),
        "display": "window" if machine.windowed else "headless",
        "quality": settings.quality,
        "duration": settings.duration,
        "time_scale": settings.time_scale,
        "params": dict(settings.params),
        "gpu_timing": machine.timer_type.method,
    }
