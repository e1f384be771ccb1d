"""Holding still while a load comes and goes, as it does beside other programs."""

from collections import deque

_SHORT_LIVED = 4.0  # seconds. A rise that the load undoes so soon was not worth making.
# Each such rise makes it wait longer: 0.5, 2, 8, 32 and 60 seconds.
_FIRST_WAIT = 0.5
_BACK_OFF = 4.0
_LONGEST_WAIT = 60.0
_LOAD_GONE = 3.0  # If the work falls by this factor, it is the scene that has changed.


class BackOff:
    """How long there must have been room before quality rises. At first, no time at all."""

    def __init__(self) -> None:
        self._wait = 0.0
        self._has_risen = False  # in the last change
        self._has_fitted = False  # since then. If not, the rise failed under the same load.
        self._recent: deque[tuple[float, float]] = deque()  # ages of the setting, with the work

    def note_fit(self) -> None:
        self._has_fitted = True

    def note_change(self, is_rise: bool, age: float) -> None:
        """`age` is that of the setting that is left."""
        if self._has_risen and age >= _SHORT_LIVED + 2 * self._wait:
            self._wait = 0.0
        elif self._has_risen and self._has_fitted and not is_rise:
            self._wait = min(_LONGEST_WAIT, max(_FIRST_WAIT, _BACK_OFF * self._wait))
        self._has_risen = is_rise
        self._has_fitted = False
        self._recent.clear()

    def worst_work(self, age: float, work: float) -> float | None:
        """Note the work at that age, and return the worst within the wait, or None if too early."""
        recent = self._recent
        recent.append((age, work))
        while recent[0][0] < age - self._wait:
            recent.popleft()
        worst = max(each for _, each in recent)
        if worst > _LOAD_GONE * work:
            self._wait = 0.0
            return work
        return worst if age >= self._wait else None
