"""Playing a clip: a thread decodes a few frames ahead of the one that is shown."""

import threading
from bisect import bisect_right
from contextlib import closing, suppress
from queue import Empty, Queue

from sandbox.assets.media.frame_sequence import Frames, FrameSequence
from sandbox.errors import SandboxError

_AHEAD_BYTES = 64_000_000
_LEAST_AHEAD, _MOST_AHEAD = 2, 12  # frames
_FURTHEST_RUN = 60  # frames. To one that is further on, a seek is quicker.
_SAME_TIME = 1e-6


class _Decoding:
    """A thread that decodes from one frame on, and loops.

    It queues None for a frame that the file lacks.
    """

    def __init__(self, clip: FrameSequence, first: int) -> None:
        room = _AHEAD_BYTES // (4 * clip.size[0] * clip.size[1])
        self.queue: Queue[bytes | None] = Queue(min(_MOST_AHEAD, max(_LEAST_AHEAD, room)))
        self.upcoming = first  # the number of the next item
        self._is_wanted = True
        threading.Thread(
            target=self._run, args=(clip, first), name="sandbox video", daemon=True
        ).start()

    def stop(self) -> None:
        self._is_wanted = False
        with suppress(Empty):
            self.queue.get_nowait()  # The thread may be waiting for room.

    def _run(self, clip: FrameSequence, first: int) -> None:
        while self._is_wanted:
            with closing(clip.frames_from(first)) as frames:
                for _ in range(first, len(clip.starts)):
                    if not self._is_wanted:
                        return
                    self.queue.put(_next_or_none(frames))
            first = 0


def _next_or_none(frames: Frames) -> bytes | None:
    """Whoever waits for a frame must get an answer."""
    with suppress(OSError, SandboxError):
        return next(frames, None)
    return None


class FramePlayer:
    """The clip loops. `close` ends its thread."""

    def __init__(self, clip: FrameSequence) -> None:
        self._clip = clip
        self._shown: int | None = None
        self._decoding: _Decoding | None = None

    def position(self, seconds: float) -> float:
        return max(0.0, (seconds + _SAME_TIME) % self._clip.duration - _SAME_TIME)

    def new_frame(self, seconds: float, may_lag: bool) -> bytes | None:
        """The frame at that time, or None to keep the last. If it `may_lag` it does not wait, and
        gives the nearest that is ready.
        """
        count = len(self._clip.starts)
        wanted = bisect_right(self._clip.starts, self.position(seconds) + _SAME_TIME) - 1
        if wanted == self._shown:
            return None
        decoding = self._decoding
        if not decoding or (wanted - decoding.upcoming) % count > _FURTHEST_RUN:
            self.close()
            decoding = self._decoding = _Decoding(self._clip, wanted)
        pixels = None
        with suppress(Empty):
            while self._shown != wanted:
                pixels = decoding.queue.get(block=not may_lag) or pixels
                self._shown = decoding.upcoming
                decoding.upcoming = (decoding.upcoming + 1) % count
        return pixels

    def close(self) -> None:
        if self._decoding:
            self._decoding.stop()
        self._decoding = None
