"""Taking a session's pictures on a fixed clock, each from as many samples as were asked for."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache, partial

import moderngl
import numpy as np
from PIL import Image

from sandbox.errors import InputError
from sandbox.graphics.passes import Film
from sandbox.hints import warn_once
from sandbox.measure.timers import FinishTimer
from sandbox.runtime.frame import SAME_TIME
from sandbox.runtime.session import Progress, Session
from sandbox.runtime.settings import MAX_SIDE
from sandbox.scene.scene import Scene
from sandbox.sizes import Offset, Size, format_size
from sandbox.tools.render.shutter import Shutter
from sandbox.world.arrays import Floats, Pixels
from sandbox.world.color import to_displayed, to_linear

log = logging.getLogger(__name__)


MOST_SAMPLES = 4096
_PLASTIC = 1.324717957244746  # Steps of its inverse powers cover a square evenly.
_BRIGHTEST = 65504.0  # that a half float holds
_WATCHED_FRAMES = 3
_ROUNDING = 2 / 255
_REPLAY_SLACK = 0.002  # A recorded frame that came this late still counts as on time.
_MOST_JUDDER = 0.25  # of a frame's interval
_JUDDERS = (
    "The recording's frames do not fall evenly on the video's, so motion judders. Record with "
    "--fps {:g}, at a --scale that holds that rate."
)
_WOULD_MOVE_ON = (
    "--motion-blur draws each frame many times, and each drawing moves this scene on. "
    "Change its state in `update`"
)
_IN_BUFFERS = "a buffer that holds a state is drawn once a frame, or it would run ahead"
_STAYS_SHARP = (
    "--motion-blur moves the nodes, the camera and the time between two frames. "
    "What `update` keeps for `draw` in other ways stays sharp."
)


@dataclass(frozen=True)
class Shots:
    """The moments to take pictures of, and how."""

    first: float
    fps: float
    count: int
    samples: int = 1
    shutter: float = 0.0  # the share of a frame's interval that the samples are spread over
    has_alpha: bool = False
    has_floats: bool = False


def pictures(
    session: Session,
    shots: Shots,
    progress: Progress,
    at_each_start: Callable[[], None] = lambda: None,
    lead_in: Progress = lambda share: None,
) -> Iterator[Pixels]:
    """Start the session and yield its pictures, or fewer if a replayed game ends early.

    The way to the first picture has a progress of its own, since its frames may cost anything from
    nothing to as much as the others.

    A picture has its top row first. Bytes are as displayed, and floats are linear light. With an
    alpha, the floats' colours are multiplied by it, and the bytes' are not.
    """
    exposure = _Exposure(session, shots)
    session.start(FinishTimer, step=1 / shots.fps)
    needed = exposure.first_frame_needed()
    with session.drawing_in_slices():
        session.seek(needed, lambda seconds: lead_in(seconds / needed if needed else 1.0))
    lags = []  # of a replay's frames, behind the pictures that show them
    for number in range(shots.count):
        start = shots.first + number / shots.fps
        replay = session.replay if number else None
        if replay:
            start += _REPLAY_SLACK
        exposure.go_to(start)
        if replay and not replay.is_at_end:
            lags.append(start - replay.position)
            if np.ptp(lags[-2:]) * shots.fps > _MOST_JUDDER:
                warn_once(_JUDDERS.format(shots.fps), place="")
        at_each_start()
        yield exposure.take(start, partial(_report, progress, number, shots.count))
        progress((number + 1) / shots.count)
        if session.timeline.has_ended:
            return


def _report(progress: Progress, done: float, whole: float, share_of_next: float) -> None:
    progress((done + share_of_next) / whole)


class _Exposure:
    """Draws the samples of each picture and averages them. Make it before the display opens.

    A sample is one more drawing of the frame, moved by a part of a pixel. A scene's own drawing
    hooks may move it on, and may not follow the camera, so such a scene is drawn larger instead.

    For motion blur, a scene that only follows the time is taken to each sample's moment. One with
    update hooks must get the same calls as with no blur, so a `Shutter` poses it.
    """

    def __init__(self, session: Session, shots: Shots) -> None:
        self._session = session
        self._shots = shots
        self._factor = 1
        self._draws = shots.samples
        scene_type = session.file.scene_type
        self._is_shader = scene_type._takes_samples
        draws_itself = _has_hook(scene_type, "draw", "before_draw") or scene_type.feedback
        self._jitters = shots.samples > 1 and (self._is_shader or not draws_itself)
        self._shutter: Shutter | None = None
        self._is_checked = False
        if shots.samples > 1 and not self._jitters:
            self._factor = 2 if shots.shutter else math.ceil(math.sqrt(shots.samples))
            self._draws = shots.samples if shots.shutter else 1
            _check_room(session, self._factor)
            session.enlarge(self._factor)
        session.film = Film(shots.has_alpha, shots.has_floats, self._jitters, self._factor)
        has_updates = _has_hook(scene_type, "update", "fixed_update")
        is_by_time = self._is_shader or session.recording
        self._poses = bool(shots.shutter) and has_updates and not is_by_time
        if shots.shutter and scene_type.feedback and not self._is_shader:
            raise InputError(_WOULD_MOVE_ON)
        if self._poses and not self._jitters:
            log.warning(_STAYS_SHARP)

    def first_frame_needed(self) -> float:
        """A shutter must have seen the frames before the first, to tell a motion from a jump."""
        shots = self._shots
        if not self._poses:
            return shots.first
        return max(0, math.ceil(shots.first * shots.fps - SAME_TIME) - _WATCHED_FRAMES) / shots.fps

    def go_to(self, start: float) -> None:
        session = self._session
        clock = session.fixed_clock
        with session.drawing_in_slices():
            if not self._poses:
                session.seek(start)
                return
            self._shutter = self._shutter or Shutter(session.stage)
            while clock.position < start - SAME_TIME and not session.timeline.has_ended:
                session.timeline.finish_frame()
                self._shutter.open()
                following = clock.position + clock.step
                session.seek(following if following < start - SAME_TIME else start)
                self._shutter.close()

    def take(self, start: float, progress: Progress) -> Pixels:
        """Return the picture of the frame at `start`. Call `go_to` first."""
        session = self._session
        shots = self._shots
        if self._jitters and self._is_shader:
            self._draw()  # In this drawing, a shader's buffers take their step.
        if shots.samples == 1 and not (shots.has_alpha or shots.has_floats):
            self._draw(progress)
            return _read(session.display.screen, "f1", 3)
        if shots.shutter and not self._jitters:
            self._check_drawing_moves_nothing()
        first = self._sample(0, start, partial(_report, progress, 0, self._draws))
        total = first.astype("f8")
        are_alike = True
        for number in range(1, self._draws):
            sample = self._sample(number, start, partial(_report, progress, number, self._draws))
            are_alike = are_alike and np.array_equal(sample, first)
            total += sample
        if self._draws > 1 and session.scene._has_unsampled_buffers:
            self._tell_of_buffers(are_alike, first)
        return self._finished(total / self._draws)

    def _check_drawing_moves_nothing(self) -> None:
        """The first drawing is the frame's own, and what it sets may show only in the second."""
        drawings = []
        for _ in range(3):
            self._draw(again=True)
            drawings.append(self._with_text(self._colors()))
        if not np.allclose(drawings[1], drawings[2], atol=_ROUNDING):
            raise InputError(_WOULD_MOVE_ON)

    def _tell_of_buffers(self, are_alike: bool, sample: Floats) -> None:
        if self._is_checked or (sample == sample[0, 0]).all():  # A flat picture shows nothing.
            return
        self._is_checked = True
        if are_alike:
            raise InputError(f"--samples and --motion-blur would change nothing: {_IN_BUFFERS}")
        log.warning(
            "Only a part of the picture gets the samples: %s. What comes through such a buffer "
            "gets no motion blur, and edges that are drawn into it stay jagged.",
            _IN_BUFFERS,
        )

    def _sample(self, number: int, start: float, progress: Progress) -> Floats:
        if self._jitters:
            self._set_jitter(_offsets(self._draws)[number])
        try:
            with self._at_moment(start, (number + 0.5) / self._draws * self._shots.shutter):
                self._draw(progress, again=self._jitters or bool(self._shots.shutter))
                return self._with_text(self._colors())
        finally:
            if self._jitters:
                self._set_jitter(None)

    def _at_moment(self, start: float, share: float) -> AbstractContextManager[None]:
        """Show the scene that share of a frame's interval away from the frame at `start`."""
        if self._shutter:
            return self._shutter.back_by(share)
        if share:
            with self._session.drawing_in_slices():
                self._session.seek(start + share / self._shots.fps)
        return nullcontext()

    def _set_jitter(self, offset: Offset | None) -> None:
        stage = self._session.stage
        self._session.film.jitter = offset
        if offset and not self._is_shader:
            stage.camera.jitter = -2 * offset[0] / stage.size[0], -2 * offset[1] / stage.size[1]
        else:
            stage.camera.jitter = (0.0, 0.0)

    def _draw(self, progress: Progress = lambda share: None, again: bool = False) -> None:
        session = self._session
        with session.drawing_in_slices(progress):
            if again or session.timeline.awaits_drawing:
                session.timeline.draw()
        session.check_drawing()

    def _colors(self) -> Floats:
        """RGB or RGBA of one drawing, multiplied by the alpha."""
        instance = self._session.timeline.instance
        screen = self._session.display.screen
        has_floats = self._shots.has_floats
        is_linear = has_floats and instance.scene.hdr is True
        colors = _read_floats(screen)[..., :3]
        if not self._shots.has_alpha:
            return to_linear(colors) if has_floats and not is_linear else colors
        alpha = _coverage(instance.stage.target, screen.size)
        if is_linear:
            return np.dstack([colors, alpha])
        if self._is_shader:  # A shader file's colours come unmultiplied.
            return np.dstack([(to_linear(colors) if has_floats else colors) * alpha, alpha])
        if instance.scene.hdr is True:
            colors = _multiplied_as_displayed(colors, alpha)
        alpha = np.maximum(alpha, colors.max(axis=2, keepdims=True).clip(0, 1))  # A glow shows too.
        if has_floats:
            colors = to_linear(_divided(colors, alpha)) * alpha
        return np.dstack([colors, alpha])

    def _with_text(self, colors: Floats) -> Floats:
        session = self._session
        instance = session.timeline.instance
        if not (instance.stage.texts and session.film.takes_text_apart):
            return colors
        instance.painter.paint_text_alone()
        text = _read_floats(session.display.screen).copy()
        alpha = text[..., 3:]
        if self._shots.has_floats:
            text[..., :3] = to_linear(_divided(text[..., :3], alpha)) * alpha
        return np.asarray(text[..., : colors.shape[2]] + colors * (1 - alpha))

    def _finished(self, mean: Floats) -> Pixels:
        if (factor := self._factor) > 1:
            height, width, channels = mean.shape
            blocks = mean.reshape(height // factor, factor, width // factor, factor, channels)
            mean = blocks.sum(axis=1).sum(axis=2) / factor**2
        if self._shots.has_floats:
            return mean.astype("f4")
        if self._shots.has_alpha:
            mean[..., :3] = _divided(mean[..., :3], mean[..., 3:])
        return np.asarray(mean.clip(0, 1) * 255 + 0.5, "u1")


def _has_hook(scene_type: type[Scene], *names: str) -> bool:
    return any(getattr(scene_type, name) is not getattr(Scene, name) for name in names)


def _check_room(session: Session, factor: int) -> None:
    size = session.settings.size
    if max(size) * factor > MAX_SIDE:
        most = (MAX_SIDE // max(size)) ** 2
        why = "since a scene with `draw` or `before_draw` is drawn larger"
        raise InputError(f"at {format_size(size)}, --samples is {most} at most, {why}")


@cache
def _offsets(count: int) -> list[Offset]:
    """Place the samples in a pixel, so that each has a row and a column to itself.

    Their order is unrelated to either, or what moves would be sheared.
    """
    spread = (0.5 + np.arange(count)[:, None] / (_PLASTIC, _PLASTIC**2)) % 1
    places = spread.argsort(axis=0).argsort(axis=0)
    return [(x, y) for x, y in ((places + 0.5) / count - 0.5).tolist()]


def _read(target: moderngl.Framebuffer, dtype: str, channels: int) -> Pixels:
    width, height = target.size
    data = target.read(components=channels, dtype=dtype)
    return np.frombuffer(data, "u1" if dtype == "f1" else dtype).reshape(height, width, -1)[::-1]


def _read_floats(target: moderngl.Framebuffer) -> Floats:
    if target.color_attachments[0].dtype == "f1":
        return np.asarray(_read(target, "f1", 4) / np.float32(255))
    return np.nan_to_num(_read(target, "f4", 4), posinf=_BRIGHTEST, neginf=0.0)


def _coverage(target: moderngl.Framebuffer, size: Size) -> Floats:
    """Read the alpha from the scene's own target, since the effects after it keep none."""
    alpha = Image.fromarray(_read_floats(target)[..., 3].clip(0, 1))
    return np.asarray(alpha.resize(size, Image.Resampling.BILINEAR))[..., None]


def _multiplied_as_displayed(colors: Floats, alpha: Floats) -> Floats:
    """An HDR picture was multiplied as light, but a viewer lays it over its background as it is."""
    light = to_linear(colors)
    covered = np.minimum(light, alpha)
    return np.asarray(
        alpha * to_displayed(_divided(covered, alpha)) + to_displayed(light - covered)
    )


def _divided(colors: Floats, alpha: Floats) -> Floats:
    return np.asarray(colors / np.maximum(alpha, 1e-6))
