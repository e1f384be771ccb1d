"""Where a run's time goes, by line, and what keeps growing in it."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

from sandbox.authored import Site
from sandbox.gpu.call_log import MB, Ledger, ObjectOrigin, Tally
from sandbox.measure.sampler import Sample

_FIRST_LENGTH = 0.25
_MOST_PERIODS = 32  # Beyond that they are joined in pairs, so a long run takes no more memory.
_LEAST_PERIODS = 5
_LOADING = 0.1  # the share of a run, at its start, that is not looked at
# The last quarter must rise by this share of an even quarter, or else the thing is levelling off.
_STILL_RISING = 0.3
_LIMITER_RUNS = 0.7  # at most, as a share of how much other lines run
_STAND_IN = 0.1  # This share, half of it work, stands in for other lines where few were sampled.
_WITHOUT_A_PAUSE = 0.95  # the share of the time between two samples in which the process ran
_LEAST_OBJECTS = 6
_LEAST_SLOWING = 1.25
_LEAST_RISE = 0.001  # of a function's time in a frame
_CERTAIN = 3.5  # times the error of sampling, by which that time must rise
_LEAST_MEMORY_RATE = MB
_LEAST_MEMORY_RISE = 8 * MB  # in a whole run, at any rate


_Times = Any  # a Counter of seconds by site


class LineCost(NamedTuple):
    site: Site
    seconds: float  # a frame, with the libraries that it calls


class Growth(NamedTuple):
    kind: str  # a kind of GL object, "time" or "memory"
    site: Site | None
    per_second: float  # objects, seconds of a frame, or bytes
    text: str


@dataclass
class _Period:
    """A stretch of a run. Times are sums; objects and memory are as at its end."""

    seconds: float
    frames: int
    objects: dict[ObjectOrigin, Tally]
    memory: int
    busy: _Times = field(default_factory=Counter)
    waiting: _Times = field(default_factory=Counter)
    samples: Counter[Site] = field(default_factory=Counter)

    @property
    def work(self) -> _Times:
        """A limiter's first sample also stands for the work before it, so it is left out.

        It runs for much less of its time than the other lines do. On a busy machine they all wait.
        """
        whole = self.busy.total() + self.waiting.total()
        all_busy = self.busy.total() + _STAND_IN * whole / 2
        all_time = whole + _STAND_IN * whole
        work: _Times = Counter()
        for site, busy in self.busy.items():
            time = busy + self.waiting[site]
            if busy > _LIMITER_RUNS * time * (all_busy - busy) / (all_time - time):
                work[site] = busy
        return work

    def __add__(self, later: "_Period") -> "_Period":
        return _Period(
            self.seconds + later.seconds,
            self.frames + later.frames,
            later.objects,
            later.memory,
            self.busy + later.busy,
            self.waiting + later.waiting,
            self.samples + later.samples,
        )


class Trends:
    """Cuts a run into periods. Call `mark` after a frame once the clock has passed `due`."""

    def __init__(
        self, samples: deque[Sample], ledger: Ledger | None, step: float | None = None
    ) -> None:
        """With a `step`, rates are by a fixed clock on which each frame takes that long."""
        self.due = 0.0
        self.memory: Callable[[], int] = lambda: 0  # of the process, where that is followed
        self._samples = samples
        self._ledger = ledger or Ledger()
        self._step = step
        self._periods: list[_Period] = []
        self._length = _FIRST_LENGTH  # of the periods in `_periods`, but for the last
        self._last: tuple[float, int] | None = None

    def mark(self, now: float, frames: int) -> None:
        """`frames` is the number of frames so far."""
        last = self._last
        self._last = now, frames
        self.due = now + _FIRST_LENGTH
        if last is None or frames <= last[1]:
            return
        seconds = self._step * (frames - last[1]) if self._step else now - last[0]
        origins = list(self._ledger.by_origin.items())
        objects = {origin: replace(tally) for origin, tally in origins if origin.site}
        period = _Period(seconds, frames - last[1], objects, self.memory())
        goes_on = False
        for sample in takewhile(lambda each: each.time > last[0], reversed(self._samples.copy())):
            _add_sample(period, sample, goes_on)
            goes_on = sample.process_time > _WITHOUT_A_PAUSE * sample.seconds
        self._append(period)

    def lines(self) -> list[LineCost]:
        """The author's lines by the time in which they ran, the costliest first."""
        return self._by_line(lambda period: period.work)

    def waits(self) -> list[LineCost]:
        """The lines in which the program stood still, as in a limiter, by their time."""
        working = dict(self.lines())
        found = self._by_line(lambda period: period.busy + period.waiting)
        return [line for line in found if line.site not in working]

    def growth(self) -> list[Growth]:
        periods = self._periods[int(_LOADING * len(self._periods)) :]
        if len(periods) < _LEAST_PERIODS:
            return []
        return [*_leaks(periods), *_slowdowns(periods), *_swelling(periods)]

    def _append(self, period: _Period) -> None:
        periods = self._periods
        if self._length > _FIRST_LENGTH and periods[-1].seconds < self._length:
            periods[-1] += period
            return
        periods.append(period)
        if len(periods) == _MOST_PERIODS:
            self._periods = [a + b for a, b in zip(periods[::2], periods[1::2], strict=True)]
            self._length = 2 * max(self._length, min(each.seconds for each in periods))

    def _by_line(self, times_of: Callable[[_Period], Counter[Site]]) -> list[LineCost]:
        if not self._periods:
            return []
        whole = _joined(self._periods)
        found = times_of(whole).most_common()
        return [LineCost(site, seconds / whole.frames) for site, seconds in found]


def _add_sample(period: _Period, sample: Sample, goes_on: bool) -> None:
    """Time in which the process did not run is no cost of the line, unless the driver held it.

    Nor is it a wait of the line if the sample is very late, as when no core was free.
    If the process has woken and `goes_on` without a pause, any wait was before this line.
    """
    if site := sample.line:
        busy = sample.seconds if sample.in_driver else min(sample.seconds, sample.process_time)
        if goes_on and busy > (1 - _WITHOUT_A_PAUSE) * sample.seconds:
            busy = max(busy, sample.seconds - sample.late)
        period.busy[site] += busy
        if sample.late < sample.seconds / 2:
            period.waiting[site] += sample.seconds - busy
        period.samples[site] += 1


def _joined(periods: Sequence[_Period]) -> _Period:
    return sum(periods[1:], periods[0])


def _quarters(periods: Sequence[_Period]) -> list[Sequence[_Period]]:
    """They leave out the first period, whose end is where they start."""
    cuts = [1 + (len(periods) - 1) * quarter // 4 for quarter in range(5)]
    return [periods[start:end] for start, end in pairwise(cuts)]


def _steady_rise(periods: Sequence[_Period], level_of: Callable[[_Period], float]) -> float:
    """By how much it has risen, if it rose in every quarter and is not levelling off, or else 0.

    That goes by frames, since a program that slows down leaks less in each second.
    """
    quarters = _quarters(periods)
    levels = [level_of(periods[0]), *(level_of(quarter[-1]) for quarter in quarters)]
    rises = [after - before for before, after in pairwise(levels)]
    frames = [sum(period.frames for period in quarter) for quarter in quarters]
    is_still_rising = rises[-1] / frames[-1] >= _STILL_RISING * sum(rises) / sum(frames)
    return sum(rises) if min(rises) > 0 and is_still_rising else 0.0


def _leaks(periods: Sequence[_Period]) -> list[Growth]:
    found = (_leak(periods, origin) for origin in periods[-1].objects)
    return sorted(filter(None, found), key=lambda growth: -growth.per_second)


def _leak(periods: Sequence[_Period], origin: ObjectOrigin) -> Growth | None:
    def tally(period: _Period) -> Tally:
        return period.objects.get(origin, Tally())

    assert origin.site
    seconds = sum(period.seconds for period in periods[1:])
    tallies = list(map(tally, periods))
    first, *_, last = tallies
    if any(b.bytes < a.bytes or b.alive < a.alive for a, b in pairwise(tallies)):
        return None
    kept = _steady_rise(periods, lambda period: tally(period).alive)
    size = format_bytes((last.bytes - first.bytes) / seconds)
    if kept >= _LEAST_OBJECTS:
        made = last.made - first.made
        plural = "queries" if origin.kind == "query" else f"{origin.kind}s"
        text = f"{origin.site.place} makes {_rate(made / seconds)} {plural} a second"
        text += f" ({size})" if last.bytes > first.bytes else ""
        text += " and frees " + ("none" if kept == made else _rate((made - kept) / seconds))
        return Growth(origin.kind, origin.site, kept / seconds, text)
    swelling = _steady_rise(periods, lambda period: tally(period).bytes)
    if swelling / seconds >= _LEAST_MEMORY_RATE / 16 and not kept:
        text = f"the {origin.kind} of {origin.site.place} grows by {size} a second"
        return Growth("memory", origin.site, swelling / seconds, text)
    return None


def _slowdowns(periods: Sequence[_Period]) -> Iterator[Growth]:
    quarters = [_joined(quarter) for quarter in _quarters(periods)]
    seconds = sum(quarter.seconds for quarter in quarters)
    first = quarters[0]
    last = quarters[-1]
    by_rise = sorted(
        _joined(quarters).work,
        key=lambda n: last.busy[n] / last.frames - first.busy[n] / first.frames,
    )
    for function, line in {site.whole_function: site for site in by_rise}.items():
        times = [_of_function(quarter.busy, function) / quarter.frames for quarter in quarters]
        rise = times[-1] - times[0]
        least_step = min(after - before for before, after in pairwise(times))
        is_large = times[-1] >= _LEAST_SLOWING * times[0] and rise >= _LEAST_RISE
        count = _of_function(last.samples, function)
        is_known = rise * count**0.5 >= _CERTAIN * times[-1]
        if is_large and is_known and least_step >= _STILL_RISING * rise / 3:
            text = f"{line} grew from {_rate(times[0] * 1e3)} to {_rate(times[-1] * 1e3)} ms"
            yield Growth("time", line, rise / (0.75 * seconds), text)


def _of_function(by_line: Counter[Site], function: Site) -> float:
    return sum(amount for site, amount in by_line.items() if site.whole_function == function)


def _swelling(periods: Sequence[_Period]) -> Iterator[Growth]:
    """A driver may keep its objects in the process, perhaps twice over, so those are left out."""

    def beyond_gl(period: _Period) -> int:
        return period.memory - 2 * sum(tally.bytes for tally in period.objects.values())

    rise = _steady_rise(periods, beyond_gl)
    rate = rise / sum(period.seconds for period in periods[1:])
    if (rate >= _LEAST_MEMORY_RATE or rise >= _LEAST_MEMORY_RISE) and periods[-1].memory:
        yield Growth("memory", None, rate, f"the process grows by {format_bytes(rate)} a second")


def _rate(number: float) -> str:
    return f"{number:,.0f}" if number >= 9.5 else f"{number:.2g}"


def format_bytes(size: float) -> str:
    if size >= MB:
        return f"{_rate(size / MB)} MB"
    return f"{_rate(size / 1024)} kB" if size >= 1024 else f"{size:.0f} bytes"


def process_memory() -> int:
    """The bytes that this process holds in RAM. The first call takes some 25 ms."""
    return int(_process().memory_info().rss)


@cache
def _process() -> Any:
    import psutil  # late, for the sake of the start

    return psutil.Process()
