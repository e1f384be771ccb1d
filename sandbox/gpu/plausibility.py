"""Whether timer queries can still be believed while a scene runs."""


class Plausibility:
    """Holds each frame's query reading against the real clock."""

    def __init__(self) -> None:
        self._gpu_free = 0.0  # the earliest that the GPU can have finished what it has reported
        self._doubt = 0.0

    @property
    def trusted(self) -> bool:
        """A lone false reading, as after a suspend, is forgiven in time."""
        return self._doubt < 4

    def accepts(self, gpu_time: float, submitted: float, done: float, waited: float) -> bool:
        """The frame began at `submitted` and was over by `done`, after `waited` seconds of waiting
        that only its GPU work can explain.
        """
        self._gpu_free = max(self._gpu_free, submitted) + 0.95 * gpu_time
        possible = gpu_time > 0 and self._gpu_free <= done
        if not possible:
            self._gpu_free = 0.0
        # Another program on the GPU can cause this too, so it is no reason to drop the reading.
        suspect = waited > 10 * gpu_time + 0.02
        self._doubt = max(0.0, self._doubt - 0.1) if possible and not suspect else self._doubt + 1
        return possible
