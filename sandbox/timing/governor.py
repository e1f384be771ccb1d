"""Holds a frame rate at the best quality that the machine affords.

Costs here are shares of the frame budget: 1.0 is exactly `min_fps`.
"""

WINDOW = 0.17  # seconds of frames behind each decision
FITS = 0.9  # what a better level must be expected to cost before it is chosen
SAME = 0.95  # Two costs closer than this are the same.
WORTHWHILE = 0.85  # A level that misses the floor anyway must cut the best one's cost to this.
NEW_LOAD = 1.4  # A cost that jumps by this factor casts doubt on what was learnt.
CLIFF = 2.5  # A larger step between two neighbouring levels is suspect.
FIRST_RETRY = 0.6  # seconds; each retry that fails makes the next one later
FUTILE_RETRY = 20.0


class QualityGovernor:
    """Chooses `level`, from 0 to `levels - 1`, from the frames that it observes.

    It keeps an expected cost for each level it has tried. A switch measures how two levels
    compare; between switches, all costs follow the current one as the load changes. A level
    with no expected cost is worth trying, so forgetting one is how it gets another chance.
    """

    def __init__(self, levels: int, min_fps: float = 30.0) -> None:
        self.min_fps = min_fps
        self._top = levels - 1
        self.restart(self._top)

    def restart(self, level: int) -> None:
        """Go on from `level` with nothing learnt: the scene or the window is a different one."""
        self.level = level
        self.futile = False  # below the floor at the best level, because no other helps
        self._costs: dict[int, float] = {}
        self._switched = False
        self._patience, self._waited = FIRST_RETRY, 0.0
        self._window: list[float] = []
        self._span = 0.0

    def observe(self, frame_time: float, work_time: float | None) -> None:
        """Take one frame. `work_time` is the frame without its waits, or None if unknown."""
        blind = work_time is None
        work = frame_time if work_time is None else min(work_time, frame_time)
        self._window.append(work * self.min_fps)
        self._span += frame_time
        if not self._window_is_full():
            return
        cost, slow = _judge(self._window, blind)
        self._waited += self._span
        self._window, self._span = [], 0.0
        self._learn(cost)
        self._retry(cost, slow, blind)
        level = self._retreat(cost) if slow else self._advance(cost, blind)
        self.futile = slow and level == self.level == self._top
        self._switched = level != self.level
        if self._switched:
            self.level, self._waited = level, 0.0

    def _window_is_full(self) -> bool:
        if self._switched and len(self._window) == 2 and min(self._window) > 1.15:
            return True  # Plainly too slow: each further frame here is a stutter.
        return len(self._window) >= 3 and self._span >= WINDOW

    def _learn(self, cost: float) -> None:
        if not self._switched:
            change = cost / self._costs.get(self.level, cost)
            self._costs = {level: known * change for level, known in self._costs.items()}
            if not 1 / NEW_LOAD < change < NEW_LOAD:
                self._patience, self._waited = FIRST_RETRY, 0.0
                self._forget(range(self.level))
        self._costs[self.level] = cost

    def _retry(self, cost: float, slow: bool, blind: bool) -> None:
        """Now and then forget what keeps us here, in case it was noise or is out of date."""
        if self.futile:
            if self._waited > FUTILE_RETRY:
                self._forget(range(min(1, self._top)))
                self._patience = FIRST_RETRY
            return
        if slow:  # Is the gain over the best level real?
            doubted, pressing = self._top, cost > 0.5 * self._costs.get(self._top, 0.0)
        elif blind or cost < 0.7:  # Blind, the wait for vsync hides any room that there is.
            doubted = self.level + 1
            # A cliff may be a load that went away during the switch.
            pressing = blind or self._costs.get(doubted, 0.0) > CLIFF * cost
        else:
            return
        if (pressing or not slow) and self._waited > self._patience * (1 if pressing else 10):
            self._forget(range(doubted, self._top + 1))
            self._patience = min(4 * self._patience, 9 if blind else 30)
            self._waited = 0.0

    def _forget(self, levels: range) -> None:
        for level in levels:
            if level != self.level:
                self._costs.pop(level, None)

    def _advance(self, cost: float, blind: bool) -> int:
        untried = {self.level + 1: cost if blind else 1.1 * cost}
        expected = untried | self._costs
        for level in range(self._top, self.level, -1):
            if expected.get(level, 2.0) <= max(FITS, cost / SAME):
                return level
        return self.level

    def _retreat(self, cost: float) -> int:
        costs = self._costs
        for level in range(self.level - 1, -1, -1):
            if level not in costs or (costs[level] <= min(1.03, SAME * cost) and not self.futile):
                return level
        cheapest = min(costs, key=costs.__getitem__)
        if costs[cheapest] > WORTHWHILE * costs.get(self._top, 0.0):
            return self._top
        return cheapest if costs[cheapest] < SAME * cost else self.level


def _judge(window: list[float], blind: bool) -> tuple[float, bool]:
    """The cost of a window's frames, less a lone hitch, and whether they are too slow."""
    others = (sum(window) - max(window)) / (len(window) - 1)
    cost = max(1e-9, others if max(window) > 1.3 * others else sum(window) / len(window))
    overruns = sum(frame > 1.005 for frame in window)
    # Blind, whole frames jitter around the refresh interval, and 29.97 FPS must pass for 30.
    slow = cost > 1.03 if blind else cost > 0.95 and overruns >= 2
    # A load that arrived inside the window is all in its last frames.
    return (max(cost, min(window[-2:])) if slow else cost), slow
