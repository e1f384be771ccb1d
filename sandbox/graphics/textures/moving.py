"""Textures that follow scene time: a sound's picture, a video and an animation."""

from abc import ABC, abstractmethod
from pathlib import Path

import moderngl
import numpy as np
from numpy.typing import NDArray

from sandbox.assets.media.analyser import WIDTH, Analyser
from sandbox.assets.media.frame_player import FramePlayer
from sandbox.assets.media.frame_sequence import FrameSequence, open_animation
from sandbox.assets.media.kinds import kind_of
from sandbox.assets.media.sound import open_sound
from sandbox.assets.media.video import lacks_pictures, open_video
from sandbox.graphics.textures.texture import Texture, TextureOptions
from sandbox.measure.spans import doing


class MovingTexture(Texture, ABC):
    """A texture that follows scene time, and loops.

    `position` is the seconds from its own start.
    """

    position = 0.0

    @abstractmethod
    def follow_time(self, seconds: float, may_lag: bool) -> None:
        """Show what is due at that time. With `may_lag`, it does not wait for its decoder."""

    def close(self) -> None:
        pass


class SoundTexture(MovingTexture):
    """512 by 2, as on Shadertoy: the spectrum is the lower row, and the waveform the upper."""

    def __init__(self, ctx: moderngl.Context, path: Path) -> None:
        self.sound = open_sound(path)
        super().__init__(ctx, np.zeros((2, WIDTH), "u1"), "linear")
        self.pin("linear")
        self.swizzle = "R001"
        self.repeat_x = self.repeat_y = False
        self._analyser = Analyser(self.sound)
        self._rows = np.zeros((2, WIDTH), "u1")
        self._seconds: float | None = None

    @property
    def spectrum(self) -> NDArray[np.float64]:
        """The loudness from 0 to 1 of each frequency, in steps of 21.5 Hz."""
        return np.asarray(self._rows[0] / 255)

    @property
    def waveform(self) -> NDArray[np.float64]:
        """The latest samples, from 0 to 1, with silence in the middle."""
        return np.asarray(self._rows[1] / 255)

    def follow_time(self, seconds: float, may_lag: bool) -> None:
        if seconds != self._seconds:
            self._seconds = seconds
            with doing("reading a sound"):
                self.position = self.sound.position(seconds)
                self._rows = self._analyser.rows(seconds)
            self.upload(self._rows.data)


class ClipTexture(MovingTexture):
    """The current frame of a video or an animation. `close` ends the thread that decodes it."""

    def __init__(
        self, ctx: moderngl.Context, clip: FrameSequence, name: str, how: TextureOptions
    ) -> None:
        width, height = clip.size
        super().__init__(ctx, np.zeros((height, width, 4), "u1"), "linear", how.srgb)
        self.pin("linear")
        self.translucent = clip.has_holes
        self._is_upside_down = how.is_upside_down
        self._player = FramePlayer(clip)
        self._activity = f"a frame of {name}"

    def follow_time(self, seconds: float, may_lag: bool) -> None:
        self.position = self._player.position(seconds)
        with doing(self._activity):
            if pixels := self._player.new_frame(seconds, may_lag):
                rows = np.frombuffer(pixels, "u1").reshape(self.shape)
                self.upload(rows[::-1].tobytes() if self._is_upside_down else pixels)

    def close(self) -> None:
        self._player.close()


def moving_texture(ctx: moderngl.Context, path: Path, how: TextureOptions) -> MovingTexture | None:
    """Open a sound, a video or an animation as a texture. Returns None for a still picture."""
    with doing(f"loading {path.name}"):
        kind = kind_of(path)
        if kind == "sound" or (kind == "video" and lacks_pictures(path)):
            return SoundTexture(ctx, path)
        clip = open_video(path) if kind == "video" else open_animation(path)
        return ClipTexture(ctx, clip, path.name, how) if clip else None
