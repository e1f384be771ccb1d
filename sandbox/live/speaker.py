"""Keeping the sound of a live run in step with its picture."""

import json
import logging
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

from sandbox import bundled
from sandbox.assets.media.player import Cue, Decoded
from sandbox.assets.media.sound import Sound

log = logging.getLogger(__name__)

_CUE_EVERY = 0.01  # at most
_TIME_TO_END = 2.0
_LEAST_PATIENCE = 0.3  # Scene time stands still through the rest of a longer stall.


class Speaker:
    """Starts the player's process, and cues it after each frame. If there is no way to play, it
    says so once.
    """

    def __init__(self) -> None:
        path = [str(bundled.PACKAGE.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
        self._process: subprocess.Popen[bytes] | None = subprocess.Popen(
            [sys.executable, "-P", "-m", "sandbox.assets.media.player"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(path), "OPENBLAS_NUM_THREADS": "1"},
            bufsize=0,
        )
        assert self._process.stdin
        self._input = self._process.stdin
        if sys.platform != "win32" or sys.version_info >= (3, 12):
            os.set_blocking(self._input.fileno(), False)  # A device that hangs must not stop us.
        self._last = Cue()

    def cue(self, sounds: Sequence[Sound], now: float, seconds: float, speed: float) -> None:
        """The picture of that scene time is being shown."""
        if not self._process or (speed == self._last.speed and now < self._last.shown + _CUE_EVERY):
            return
        if self._process.poll() is not None:
            self.close()
            return
        frame_time = now - self._last.shown if self._last.speed else 0.0
        tracks = [Decoded(str(sound.file), sound.length) for sound in sounds]
        self._last = Cue(now, seconds, speed, now + max(_LEAST_PATIENCE, 2 * frame_time), tracks)
        with suppress(OSError):  # It has just ended.
            self._input.write(json.dumps(vars(self._last)).encode() + b"\n")

    def close(self) -> None:
        process = self._process
        self._process = None
        if not process:
            return
        self._input.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_TIME_TO_END)
        process.kill()
        with process:
            reason = process.stdout.read().decode().strip() if process.stdout else ""
        if reason:
            log.warning("The sound is not played: %s.", reason)
