"""Recording all that reaches a scene, and playing it to the scene again."""

import hashlib
import logging
import random
import secrets
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np

from sandbox.display.display import Display
from sandbox.input.recording import Call, Header, Update, read_recording
from sandbox.loading.loader import SceneFile, SceneType, open_scene
from sandbox.quality.levels import LEVELS
from sandbox.runtime.host import SceneHost
from sandbox.runtime.seeking import Progress, run_for
from sandbox.runtime.settings import Settings
from sandbox.scene.param import params_of
from sandbox.scene.saved_params import fitting
from sandbox.scene.scene import overrides
from sandbox.timing.schedules import FixedSchedule, Schedule
from sandbox.timing.time_source import STEP

log = logging.getLogger(__name__)

_RATE_FRAMES = 15  # Their median, so that a hitch comes again only if its cause does.


def open_with(path: Path, settings: Settings, scene_type: SceneType | None = None) -> SceneFile:
    """With the parameters and the random numbers of the recording, if there is one."""
    recorded = seed = None
    if settings.replay:
        header = read_recording(settings.replay).header
        recorded, seed = (header.params, settings.replay), header.seed
    elif settings.record:
        seed = secrets.randbits(32)
    if seed is not None:  # Before the file runs, which may draw numbers or set a seed of its own.
        random.seed(seed)
        np.random.seed(seed % 2**32)
    file = open_scene(path, settings.params, scene_type or settings.scene_class, recorded)
    return replace(file, seed=seed or 0)


def header_of(host: SceneHost) -> Header:
    file = host.file
    return Header(
        file.name, _digest(file.path), host.size, host.quality.level, file.chosen, file.seed
    )


def mention_differences(path: Path, settings: Settings) -> None:
    assert settings.replay
    header, name = read_recording(settings.replay).header, settings.replay.name
    if header.digest != _digest(path):
        what = "has changed since" if header.scene == path.stem else f"is not {header.scene!r} of"
        log.warning("%s %s %s, so the run may go another way.", path.name, what, name)
    if abs(settings.size[0] * header.size[1] / settings.size[1] / header.size[0] - 1) > 0.01:
        log.warning("%s was recorded in another shape, so the mouse may point elsewhere.", name)


def _digest(path: Path) -> str:
    return (
        hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16]
        if path.is_file()
        else ""
    )


class Replay:
    """A schedule. Past the recording's end, it goes on in fixed steps with no input."""

    def __init__(self, host: SceneHost, display: Display, settings: Settings) -> None:
        assert settings.replay
        self.recording = read_recording(settings.replay)
        self.played = 0  # frames
        self._host = host
        self._display = display
        self._settings = settings
        self._params = dict(host.file.chosen)
        self._quality = host.quality
        self._random_states = host.first_random_states
        host.is_replaying = True
        self._follow_size(*self.recording.header.size)

    @property
    def frames_left(self) -> int:
        return max(0, len(self.recording.frames) - self.played)

    @property
    def time(self) -> float:
        """That of the frame that was played last."""
        return self.recording.times[max(0, min(self.played, len(self.recording.times)) - 1)]

    @property
    def usual_frame_time(self) -> float:
        """Of the recorded frames around this one."""
        first = max(0, min(self.played, len(self.recording.frames)) - _RATE_FRAMES // 2)
        around = self.recording.frames[first : first + _RATE_FRAMES]
        times = [update.real_delta for calls in around for update in calls[-1][1][:1]]
        return median(times or [STEP]) or STEP

    def frames_by(self, seconds: float) -> int:
        return max(1, bisect_right(self.recording.times, seconds + 1e-9))

    def steps(self) -> Iterable[float]:
        self.played += 1
        if self.played > len(self.recording.frames):
            self._host.input.release_all()
            self._host.time.paused = False
            return (self._host.time.assume(STEP),)
        *calls, (_, updates) = self.recording.frames[self.played - 1]
        for call in calls:
            self._make(call)
        return self._steps(updates)

    def play_to(self, seconds: float, progress: Progress = lambda share: None) -> None:
        """Up to the last frame by that time, which is left for the caller to draw."""
        count = self.frames_by(seconds) - self.played
        for done in range(count):
            self._draw_skipped()
            self._host.advance(self.steps())
            progress((done + 1) / count)

    def rewind(self) -> None:
        host = self._host
        host.file.chosen.clear()
        host.file.chosen.update(self._params)
        host.quality, self.played = self._quality, 0
        host.first_random_states = self._random_states  # A restart has replaced them.
        self._follow_size(*self.recording.header.size)
        host.rewind(keep_camera=False)

    def _draw_skipped(self) -> None:
        """A hook that draws may keep state too."""
        host, scene = self._host, self._host.scene
        may_have_state = (
            scene.feedback or overrides(scene, "draw") or overrides(scene, "before_draw")
        )
        if self.played and may_have_state and not host.is_drawn:
            host.draw()

    def _steps(self, updates: list[Update]) -> Iterator[float]:
        time = self._host.time
        for update in updates:
            time.scale, time.paused = update.scale, False
            if update.paused:
                time.step(update.seconds)
            time.real_delta, time.unscaled_delta = update.real_delta, update.unscaled_delta
            self._host.fixed_steps.dictate(update.fixed_steps, update.dropped)
            yield update.seconds

    def _make(self, call: Call) -> None:
        host, (name, *arguments) = self._host, call
        match name:
            case "input":
                host.input.restore(arguments)
            case "advance":
                host.advance(self._steps(arguments[0]))
            case "draw":
                host.draw()
            case "param":
                self._set_param(*arguments)
            case "set up":
                keep_place, rewinds = arguments
                host.rewind() if rewinds else host.rebuild(keep_place=keep_place)
            case "jump":
                host.jump(*arguments)
            case "steer":
                host.steer(*arguments)
            case "level" if "quality" in self._settings.from_recording:
                host.choose_level(LEVELS[arguments[0]].name)
            case "size":
                self._follow_size(*arguments)
            case "date":
                host.stage.date = arguments[0]

    def _set_param(self, name: str, value: object) -> None:
        params = params_of(self._host.file.scene_type)
        if name in params and name not in self._settings.params:
            given = {} if value is None else fitting({name: value}, params, self.recording.path)
            self._host.set_param(name, given.get(name))

    def _follow_size(self, width: int, height: int) -> None:
        if "size" in self._settings.from_recording:
            self._host.aspect = width / height  # A window may not get the size that it asks for.
        if "resizing" in self._settings.from_recording:
            self._display.resize((width, height))


def start_at(
    host: SceneHost,
    display: Display,
    settings: Settings,
    at: float,
    step: float = STEP,
    progress: Progress = lambda share: None,
) -> Schedule:
    """Move a new scene to `at`. Returns the schedule to go on with, a `step` a frame unless the
    run is a replay.
    """
    if not settings.replay:
        run_for(host, at, step, progress)
        return FixedSchedule(host.time, step, started=True)
    replay = Replay(host, display, settings)
    replay.play_to(at, progress)
    return replay
