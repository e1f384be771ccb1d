"""What each quality level would cost: its share of the CPU load, joined with its GPU share."""

import math
from dataclasses import dataclass, replace

from sandbox.quality.frame_cost import Cost

STEP = 1.6  # what a level that was never tried is expected to cost, against the one below
BEST_STEP = 0.88  # and the least that it may: scaling a picture up can cost more than it saves
CLIFF = 3.6  # A larger step may be a load that changed during the switch, so it is measured twice.
SURPRISE = 1.35  # A share that is off by more discredits all that was learnt.
CPU_NOISE = 1.3  # A smaller change of CPU time at a switch is taken for the scene's own.
ONCE = 0.94  # A share that was measured only once may well be too high by this factor.
TREND_TIME, STEEPEST = 0.5, 0.6  # A drifting load is allowed for: over so long, up to this rate.
MEMORY = 3  # switches that a share is the mean of


@dataclass
class _Share:
    cpu: float
    gpu: float
    cpu_load: float = math.inf  # The loads when this level was last measured.
    gpu_load: float = math.inf
    switches: int = 1


class LevelCosts:
    """A switch measures how two levels compare. Between switches, the frames measure the loads."""

    def __init__(self, levels: int, level: int) -> None:
        self._levels = levels
        self._level = level
        self._shares = {level: _Share(1.0, 1.0)}
        self._source = self._shares[level]  # of the level before the last switch
        self._trend = 0.0  # how fast the GPU load grows, as a share a second
        self._span = 0.0
        self._prior: _Share | None = None  # of this level, before that switch

    def switch(self, level: int) -> None:
        self._source, self._prior = self._shares[self._level], self._shares.get(level)
        self._level = level
        self._shares.setdefault(level, replace(self._source))

    def learn_share(self, now: Cost, span: float, small: float) -> None:
        """Just after a switch, when the loads still go on as they did before it.

        `now` is the mean over `span` seconds, and a CPU time under `small` does not matter.
        """
        source, prior, switches = self._source, self._prior, 1
        growth = math.exp(
            max(-STEEPEST, min(STEEPEST, self._trend)) * min(TREND_TIME, (self._span + span) / 2)
        )
        cpu, gpu = now.cpu / source.cpu_load, now.gpu / source.gpu_load / growth
        if _alike(cpu, source.cpu, CPU_NOISE) or abs(cpu - source.cpu) * source.cpu_load < small:
            cpu = source.cpu
        if prior and _alike(gpu, prior.gpu, SURPRISE) and _alike(cpu, prior.cpu, SURPRISE):
            switches = min(MEMORY, prior.switches + 1)
            gpu = prior.gpu * (gpu / prior.gpu) ** (1 / switches)
        elif self._matters(now, cpu, gpu, prior) if prior else self._undercuts(gpu, now):
            self._shares = {}
        self._shares[self._level] = _Share(cpu, gpu, now.cpu / cpu, now.gpu / gpu, switches)

    def learn_loads(self, now: Cost, span: float, seconds: float | None) -> None:
        """`seconds` have passed since the last call; None if a trend cannot be told from that."""
        share, self._span = self._shares[self._level], span
        if seconds and share.gpu_load < math.inf:
            growth = math.log(now.gpu / share.gpu / share.gpu_load)
            self._trend += (growth - self._trend * seconds) / (TREND_TIME + seconds)
        else:
            self._trend = 0.0
        share.cpu_load, share.gpu_load = now.cpu / share.cpu, now.gpu / share.gpu

    def expected(
        self, now: Cost, hope_above: float, hope_below: float, explore: bool
    ) -> list[float]:
        """Each level's work time. The hopes are factors up to 1, for what may be out of date.

        With `explore`, a better level that may never have had a fair trial gets its best case.
        """
        # 1 where the CPU and the GPU run side by side, and 0 where their times add up.
        overlap = min(1.0, max(0.0, (now.cpu + now.gpu - now.work) / min(now.cpu, now.gpu)))
        costs = []
        for level in range(self._levels):
            cpu, gpu = now.cpu, now.gpu
            if level > self._level:
                cpu, gpu = self._above(level, now, hope_above, explore)
            elif level < self._level:
                cpu, gpu = self._below(level, now, hope_below)
            costs.append(cpu + gpu - overlap * min(cpu, gpu))
        return costs

    def _matters(self, now: Cost, cpu: float, gpu: float, prior: _Share) -> bool:
        error = now.cpu * abs(1 - prior.cpu / cpu) + now.gpu * abs(1 - prior.gpu / gpu)
        return error > 0.2 * now.work

    def _undercuts(self, gpu: float, now: Cost) -> bool:
        """Whether a lower level was found to cost far more than this."""
        return now.gpu > 0.1 * now.work and any(
            level < self._level and BEST_STEP * share.gpu > SURPRISE * gpu
            for level, share in self._shares.items()
        )

    def _above(self, level: int, now: Cost, hope: float, explore: bool) -> tuple[float, float]:
        here, share = self._shares[self._level], self._shares.get(level)
        if explore and (below := self._shares.get(level - 1)):
            unconfirmed = share and share.switches == below.switches == 1
            if not share or (unconfirmed and _is_cliff(below, share)):
                share = replace(below, gpu=BEST_STEP * below.gpu)
        share = share or self._guess(level)
        if explore and share.switches == 1:
            hope *= ONCE
        # A load that has grown since then may have grown by the same at every level.
        cpu = now.cpu + min(here.cpu_load, share.cpu_load) * (share.cpu - here.cpu)
        load = min(here.gpu_load, share.gpu_load)
        if (share.gpu_load - load) * here.gpu < 0.01 * now.work:  # too small a drop to scale up
            load = share.gpu_load
        gpu = now.gpu + load * (share.gpu - here.gpu)
        return max(min(cpu, now.cpu), cpu * hope**3), max(min(gpu, now.gpu), gpu * hope)

    def _below(self, level: int, now: Cost, hope: float) -> tuple[float, float]:
        here, share = self._shares[self._level], self._shares.get(level) or self._guess(level)
        cpu, gpu = now.cpu * share.cpu / here.cpu, now.gpu * share.gpu / here.gpu
        if level == 0:
            # A new load may follow the quality level, as a `by_quality` parameter makes CPU time
            # do. One trial of the lowest level tells.
            tried = level in self._shares
            if now.cpu > now.gpu and (not tried or here.cpu_load > 2 * share.cpu_load):
                cpu /= 2
            gpu = min(gpu, 1.05 * share.gpu * share.gpu_load)
        return cpu, gpu * hope

    def _guess(self, level: int) -> _Share:
        """From the nearest levels that have been tried."""
        low = max((known for known in self._shares if known < level), default=None)
        high = min((known for known in self._shares if known > level), default=None)
        if low is None or high is None:
            nearest = min(self._shares, key=lambda known: abs(known - level))
            share = self._shares[nearest]
            return _Share(share.cpu, share.gpu * STEP ** (level - nearest))
        a, b, way = self._shares[low], self._shares[high], (level - low) / (high - low)
        return _Share(a.cpu * (b.cpu / a.cpu) ** way, a.gpu * (b.gpu / a.gpu) ** way)


def _is_cliff(lower: _Share, upper: _Share) -> bool:
    return upper.gpu > CLIFF * lower.gpu or upper.cpu > CPU_NOISE * lower.cpu


def _alike(one: float, other: float, factor: float) -> bool:
    return 1 / factor < one / other < factor
