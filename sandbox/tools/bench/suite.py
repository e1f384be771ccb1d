"""The scored suite: each scene in a process of its own, and the results kept as they come."""

import logging
import shutil
import tempfile
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil

from sandbox.errors import InputError, SandboxError
from sandbox.measure.analysis.bench_results import SceneResult, SuiteResults, claim_folder
from sandbox.outputs import replacing
from sandbox.runtime.inputs import inputs_of, mention_inputs
from sandbox.runtime.loading.loader import (
    SceneLike,
    locate,
    name_in_file,
    open_named_scenes,
    open_scene,
)
from sandbox.runtime.loading.modules import stop_if_being_loaded
from sandbox.runtime.settings import (
    MEASURED_QUALITY,
    SCENE_OPTIONS,
    WINDOW_OPTIONS,
    Settings,
    check_options,
)
from sandbox.scene.param import format_value, params_of, parse_values
from sandbox.sizes import format_size
from sandbox.sources import PathLike
from sandbox.tools.bench.suite_scene import Machine, Measured, run_scene
from sandbox.tools.worker import Done, JobPipe, Worker

log = logging.getLogger(__name__)

Progress = Callable[[str, float], None]  # a scene's name, and the share of the suite that is done

DURATION = 5.0
_MOST_TRIES = 4
# A run is disturbed if the host has taken more than both: seconds, and a share of the run.
_MOST_STOLEN = 0.1
_MOST_STOLEN_SHARE = 0.03


def run_suite(
    scenes: Sequence[SceneLike] = (),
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
    stop_if_being_loaded()
    yield from Suite(scenes, output, overwrite, **options).run(progress)


class Suite:
    """Making one checks the options and claims the folder. `run` is called once.

    `results` grows as scenes finish, and `saved` tells whether the folder has been written to.
    """

    def __init__(
        self, scenes: Sequence[SceneLike], output: PathLike | None, overwrite: bool, **options: Any
    ) -> None:
        check_options(options, (*SCENE_OPTIONS, *WINDOW_OPTIONS, "duration"), "run_suite")
        usual = {} if options.get("replay") else {"duration": DURATION}
        settings = Settings.given(MEASURED_QUALITY, **usual | options)
        if settings.replay and len(scenes) != 1:
            raise InputError("--replay needs one scene: the one that was recorded")
        self._settings = replace(settings, vsync=False, hud="off")
        self._plan = _plan(scenes, self._settings)
        for path, own in self._plan.values():
            mention_inputs(path, own)
        self._folder = Path(output) if output else None
        self._old = claim_folder(self._folder, self._plan, overwrite) if self._folder else None
        self._machine: Machine | None = None
        self.results = SuiteResults("", {}, list(self._plan))
        self.saved = False

    def run(
        self, progress: Progress, repeat: Callable[[SceneResult], bool] = lambda result: False
    ) -> Generator[SceneResult, None, None]:
        """A scene is measured again for as long as `repeat` says so of its result."""
        for name in self._plan:
            with tempfile.TemporaryDirectory() as scratch:
                result, files = self._measure_undisturbed(name, scratch, progress)
                while result and result.status == "done" and repeat(result):
                    again, _ = self._measure_undisturbed(name, scratch, progress)
                    if again and again.status == "done":
                        again = replace(result, repeats=[*result.repeats, *again.rates])
                    result = again
                if result is None:
                    return
                self._add(result, files)
            yield result

    def _measure_undisturbed(
        self, name: str, scratch: str, progress: Progress
    ) -> tuple[SceneResult | None, list[Path]]:
        """Return a result with its capture and picture. A run that the host slowed is repeated."""
        tries = []
        for _ in range(_MOST_TRIES):
            folder = tempfile.mkdtemp(dir=scratch)
            files = [Path(folder, "run.csv"), Path(folder, "run.png")]
            started = time.perf_counter()
            before = _stolen_time()
            result = self._measure(name, files, progress)
            stolen = _stolen_time() - before
            allowed = max(_MOST_STOLEN, _MOST_STOLEN_SHARE * (time.perf_counter() - started))
            if stolen <= allowed or not result or result.status != "done":
                return result, files
            tries.append((stolen, result, files))
        log.warning("%s: this virtual machine's host slowed all %d tries.", name, _MOST_TRIES)
        _, result, files = min(tries, key=lambda each: each[0])
        return result, files

    def _measure(self, name: str, files: list[Path], progress: Progress) -> SceneResult | None:
        """Run the scene once. Return None if the user cancelled the suite."""
        path, settings = self._plan[name]
        place = len(self.results.results)
        count = len(self._plan)
        title = f"{name} ({place + 1} of {count}) - N skips, Esc cancels"
        progress(name, place / count)
        with Worker(name, run_scene, path, settings, title, files, self._machine) as worker:
            machine = worker.receive()  # A failure before this is no fault of the scene's.
            if self._machine is None:
                self._machine = machine
                self.results.renderer = machine.renderer
                self.results.settings = _shared_settings(machine, self._settings)
            try:
                while not isinstance(message := worker.receive(), Done):
                    progress(name, (place + message) / count)
            except SandboxError as error:
                return SceneResult(name, "failed", error=str(error))
        if isinstance(message.result, Measured):
            return _result_of(name, message.result, files[0], inputs_of(path, settings))
        return SceneResult(name, "skipped") if message.result == "skipped" else None

    def _add(self, result: SceneResult, files: list[Path]) -> None:
        """Save the result at once, so that a cancelled suite keeps what it finished."""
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


def _stolen_time() -> float:
    """The seconds for which a virtual machine's host has kept it waiting. Only Linux tells."""
    return getattr(psutil.cpu_times(), "steal", 0.0)


def _result_of(
    name: str, measured: Measured, capture_path: Path, inputs: dict[str, str]
) -> SceneResult:
    # Late, since pandas is slow to import and `from sandbox import *` comes here.
    from sandbox.measure.analysis.capture_reader import read_capture
    from sandbox.measure.analysis.statistics import block_means, figures_of

    capture = read_capture(capture_path)
    own = measured.own_score
    figures = figures_of(capture)
    figures.update(
        file=f"{name}.csv", size=format_size(measured.size), params=measured.params, **inputs
    )
    figures["block_ms"] = block_means(capture)
    # A replay always has the same frames, so it scores those that it would draw in the usual time.
    frames = round(DURATION * figures["average_fps"]) if "replay" in inputs else figures["frames"]
    score = frames if own is None else own
    return SceneResult(name, "done", score, own is not None, figures)


def _plan(scenes: Sequence[SceneLike], settings: Settings) -> dict[str, tuple[Path, Settings]]:
    """Name each scene and give it its own parameters. Bad input fails here, before any run."""
    found = [_located(scene, settings) for scene in scenes]
    if settings.params or not scenes:  # Either takes running the scenes' code.
        with Worker("loading the scenes", _survey, found, settings) as worker:
            found = worker.receive().result
    plan: dict[str, tuple[Path, Settings]] = {}
    for path, own in found:
        plan[_unused_name(own.scene_class or path.stem, plan)] = path, own
    return plan


def _unused_name(stem: str, names: Iterable[str]) -> str:
    """A scene's name is used for files, so it must differ from others by more than letter case."""
    taken = {name.casefold() for name in names}
    name = stem
    number = 1
    while name.casefold() in taken:
        number += 1
        name = f"{stem}-{number}"
    return name


def _located(scene: SceneLike, settings: Settings) -> tuple[Path, Settings]:
    path, scene_type = locate(scene)
    name = name_in_file(scene_type, path) if scene_type else None
    if scene_type and not name:
        raise InputError(
            f"each scene gets a process of its own, so {scene_type.__name__} must be at the top "
            "level of a file; Session.measure() takes any class"
        )
    return path, replace(settings, scene_class=name)


def _survey(
    _pipe: JobPipe, scenes: list[tuple[Path, Settings]], settings: Settings
) -> list[tuple[Path, Settings]]:
    found = []
    unused = dict(settings.params)
    for path, own in scenes or [(path, settings) for path, _ in open_named_scenes()]:
        try:
            known = params_of(open_scene(path, scene_type=own.scene_class).scene_type)
        except SandboxError:  # Reported in its turn. It may be the one with those parameters.
            known = {}
            unused = {}
        params = {key: value for key, value in settings.params.items() if key in known}
        parse_values(known, params)
        unused = {key: value for key, value in unused.items() if key not in params}
        found.append((path, replace(own, params=params)))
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
        "params": {name: format_value(value) for name, value in settings.params.items()},
        "gpu_timing": machine.timer_type.method,
    }
