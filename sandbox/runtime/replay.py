"""A recording as a source of frames, fitted to the options of this run."""

import logging
from collections import deque
from collections.abc import Generator, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from statistics import median

from sandbox.quality.levels import LEVELS, lowering
from sandbox.runtime.frame import SAME_TIME, Frame
from sandbox.runtime.instance import Equipment
from sandbox.runtime.recording import Recording, digest_of, seconds_of
from sandbox.runtime.settings import Settings
from sandbox.runtime.timeline import Timeline
from sandbox.scene.param import Value, params_of
from sandbox.scene.saved_params import fitting
from sandbox.streams import printable
from sandbox.timing.time_source import STEP

log = logging.getLogger(__name__)

_RATE_FRAMES = 15  # Their median, so that a hitch comes again only if its cause does.
_SAME_SHAPE = 0.01


def mention_differences(scene: Path, settings: Settings) -> None:
    """Say whatever may make the replay go another way than its run."""
    assert settings.replay
    recording = Recording(settings.replay)
    header = recording.header
    name = settings.replay.name
    changes = _changed_files(recording, scene)
    if header.scene != scene.stem and header.digest != digest_of(scene):
        changes = [f"{scene.name} is not {header.scene!r} of {name}"]
    for change in changes:
        log.warning("%s, so the run may go another way.", printable(change))
    recorded_aspect = header.size[0] / header.size[1]
    if abs(settings.size[0] / settings.size[1] / recorded_aspect - 1) > _SAME_SHAPE:
        log.warning("%s was recorded in another shape, so the mouse may point elsewhere.", name)


def _changed_files(recording: Recording, scene: Path) -> list[str]:
    digests = recording.digests()
    own = digests.pop(recording.header.scene + scene.suffix, [])
    changes = []
    for name, recorded in {scene.name: [recording.header.digest, *own], **digests}.items():
        now = digest_of(scene.parent / name)
        if now not in recorded:
            changes.append(f"{name} has changed since {recording.path.name}")
        elif set(recorded) != {now}:
            changes.append(f"{name} was edited while {recording.path.name} was recorded")
    return changes


def fitted(frame: Frame, settings: Settings, equipment: Equipment) -> Frame:
    """Changes a recorded frame to have the size and the quality that this run gives it."""
    renderer = equipment.renderer
    if settings.recorded_size == "shape":
        frame.aspect = frame.size[0] / frame.size[1]
    if settings.recorded_size in ("ignored", "shape"):
        frame.size = equipment.display.size
    if not settings.uses_recorded_quality:
        frame.quality = renderer.level_named(settings.quality)
        return frame
    recorded = frame.quality.taken_back() if settings.undoes_governor else frame.quality
    preset = renderer.level_named(LEVELS[recorded.preset].name)
    frame.quality = lowering(preset.level, recorded.lowered)
    return frame


class Replay:
    """Past the recording's end, it goes on in fixed steps with no input.

    As a track, its seconds are the real ones of the recorded run, less its stalls.
    """

    def __init__(self, recording: Recording, timeline: Timeline, settings: Settings) -> None:
        self.recording = recording
        self._timeline = timeline
        self._settings = settings
        self._first_params = dict(timeline.file.chosen)
        self._overridden = set(settings.params)
        self._recent: deque[float] = deque(maxlen=_RATE_FRAMES)
        self._size = timeline.equipment.display.size
        self._upcoming: list[Frame] | None = None  # the frames up to the next picture
        self._start()

    @property
    def is_at_end(self) -> bool:
        return self._upcoming is None or self._timeline.has_ended

    @property
    def usual_frame_time(self) -> float:
        """The usual time of the last few frames, as they were recorded."""
        return median(self._recent or [STEP]) or STEP

    def has_frame_by(self, seconds: float) -> bool:
        if self._upcoming is None or self._timeline.has_ended:
            return False
        return self.position + seconds_of(self._upcoming) <= seconds + SAME_TIME

    def override(self, names: Iterable[str]) -> None:
        """From now on, these parameters keep the values that the user gives them."""
        self._overridden.update(names)

    def next_frames(self) -> Iterable[Frame]:
        frames = self._upcoming
        self.pictures_played += 1
        if frames is None:
            return (self._past_the_end(),)
        self._upcoming = next(self._pictures, None)
        self.position += seconds_of(frames)
        self._recent.extend(update.real_delta for update in frames[-1].updates[:1])
        size = frames[-1].size
        if self._settings.recorded_size == "resized" and size != self._size:
            self._size = size
            self._timeline.equipment.display.resize(size)
        return map(self._fitted, frames)

    def frames_to(self, seconds: float, from_start: bool) -> Generator[Frame, None, None]:
        if from_start or seconds < self.position - SAME_TIME:
            yield self.rewinding()
        while not self.pictures_played or self.has_frame_by(seconds):
            yield from self.next_frames()

    def rewinding(self) -> Frame:
        """The frame that takes the scene back to the start. The next ones follow from there."""
        self._start()
        names = params_of(self._timeline.file.scene_type).keys() - self._overridden
        params = {name: self._first_params.get(name) for name in names}
        return replace(self._timeline.rewinding("from scratch"), params=params)

    def _start(self) -> None:
        self.position = 0.0
        self.pictures_played = 0
        self._pictures = self.recording.pictures()
        self._upcoming = next(self._pictures, None)

    def _past_the_end(self) -> Frame:
        time = self._timeline.time
        time.paused = False
        self.position += STEP
        frame = self._timeline.frame.afterwards()
        frame.input = frame.input.with_nothing_held()
        frame.updates = [time.fixed_clock_update(STEP)]
        return frame

    def _fitted(self, frame: Frame) -> Frame:
        if frame.params:
            frame.params = self._fitting_params(frame.params)
        frame = fitted(frame, self._settings, self._timeline.equipment)
        scene = self._timeline.instance.scene
        # Before format 3, a shader with buffers was drawn at full resolution at every level.
        if (
            self.recording.header.format_version < 3
            and scene._can_undo_draw
            and not scene._lone_shader
        ):
            frame.quality = frame.quality.at_scale(1.0)
        return frame

    def _fitting_params(self, recorded: Mapping[str, object]) -> dict[str, Value | None]:
        params = params_of(self._timeline.file.scene_type)
        names = (recorded.keys() & params.keys()) - self._overridden
        values = {name: recorded[name] for name in names if recorded[name] is not None}
        defaults: dict[str, Value | None] = dict.fromkeys(names - values.keys())
        return defaults | fitting(values, params, self.recording.path)
