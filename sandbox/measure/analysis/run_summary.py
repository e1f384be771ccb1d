"""What the terminal says at the end of a run."""

from collections.abc import Iterator, Sequence

from sandbox.measure.causes import UNAVOIDABLE
from sandbox.measure.summary import CauseTotal, FrameTimes, MeanFrame, RunSummary
from sandbox.measure.trends import Growth, LineCost, Trends
from sandbox.quality.levels import LEVELS, UNGRADED
from sandbox.streams import printable

_MOST_CAUSES = 8
_CAUSES_ON_A_LINE = 2
_MOST_LINES = 3
# These two are shares of a frame.
_LEAST_SHARE = 0.005
_LONG_WAIT = 0.2


def summary_lines(name: str, summary: RunSummary, is_verbose: bool = True) -> Iterator[str]:
    """Finish the summary, and put it into words. A run with no frames has no lines."""
    levels = sorted(summary.by_level.items(), reverse=True)
    is_graded = UNGRADED.grade not in summary.by_level
    if is_graded and len(levels) == 1:
        level, times = levels[0]
        yield f"{name} at {_level_in_words(level, summary)}: {_in_words(times)}"
    elif levels:
        yield f"{name}: {_in_words(summary.overall())}"
        for level, times in levels if is_verbose and is_graded else ():
            yield f"  at {_level_in_words(level, summary)}: {_in_words(times)}"
    summary.finish()
    yield from _cause_lines(summary.causes.costliest_first(), is_verbose)


def bound_line(name: str, mean: MeanFrame) -> str:
    parts = f"CPU {mean.cpu_time * 1e3:.1f} ms"
    if mean.gpu_time is not None:
        parts += f", GPU {mean.gpu_time * 1e3:.1f} ms"
    state = mean.bound
    if state == "waiting":
        state = (
            f"{mean.limit}-bound"
            if mean.limit
            else "held back by a wait, as for a limiter or a free core"
        )
    return f"{name} is {state}: {parts}, in a frame of {mean.frame_time * 1e3:.1f} ms."


def answer_lines(
    name: str, mean: MeanFrame, trends: Trends, gpu_lines: list[LineCost]
) -> Iterator[str]:
    """What holds a watched program back: the CPU or the GPU, which lines, and what grows."""
    yield bound_line(name, mean)
    lines = trends.lines()
    is_of_draws = mean.bound == "GPU-bound" and gpu_lines
    for site, seconds in (gpu_lines if is_of_draws else lines)[:_MOST_LINES]:
        if seconds >= _LEAST_SHARE * mean.frame_time:
            what = f"the draws of {site}" if is_of_draws else site
            yield printable(f"  {seconds * 1e3:6.1f} ms  {what}")
    unplaced = mean.cpu_time - sum(line.seconds for line in lines)
    if mean.bound == "waiting" and unplaced > mean.cpu_time / 2:
        # A system may not run the sampler for some milliseconds after it has woken the program.
        yield f"  {unplaced * 1e3:6.1f} ms  on no known line; `sandbox profile --program` sees more"
    for site, seconds in trends.waits()[:1]:
        if seconds >= _LONG_WAIT * mean.frame_time:
            yield printable(f"  {seconds * 1e3:6.1f} ms  waiting in {site}")
    if mean.swap_time >= _LONG_WAIT * mean.frame_time:
        yield f"  {mean.swap_time * 1e3:6.1f} ms  in the swap, which shows the frame"
    growth = trends.growth()
    yield from growth_lines(growth)
    if any(each.site is None for each in growth):
        yield "`sandbox profile --program` looks for the line that keeps the memory."


def growth_lines(growth: Sequence[Growth]) -> Iterator[str]:
    for each in growth:
        yield printable(f"Growth: {each.text}.")


def _level_in_words(level: int, summary: RunSummary) -> str:
    name = LEVELS[level].name
    scales = summary.governed_scales.get(level)
    if not scales:
        return name
    if min(scales) == 1:
        return f"{name} or better"
    ends = dict.fromkeys(f"{scale:.0%}" for scale in (min(scales), max(scales)))
    return f"{name}, {' to '.join(ends)} resolution"


def _in_words(times: FrameTimes) -> str:
    tail = times.tail()
    frames = "frame" if times.frames == 1 else "frames"
    return (
        f"{times.frames} {frames} in {times.seconds:.2f} s, average {times.average_fps:.1f} FPS, "
        f"1% low {tail.low_1_percent_fps:.1f}, p99 {tail.p99 * 1e3:.2f} ms"
    )


def _cause_lines(totals: list[CauseTotal], is_verbose: bool) -> Iterator[str]:
    """The causes that the author can act on come first."""
    if not totals:
        return
    totals = sorted(totals, key=lambda total: total.name in UNAVOIDABLE)
    most = _MOST_CAUSES if is_verbose else _CAUSES_ON_A_LINE
    causes = list(map(_cause_in_words, totals[:most]))
    if rest := totals[most:]:
        causes.append(f"{len(rest)} more {sum(total.lost_time for total in rest) * 1e3:.0f} ms")
    heading = f"Hitches: {sum(total.hitches for total in totals)}. Time lost, by cause:"
    if is_verbose:
        yield heading
        yield from (printable(f"  {cause}") for cause in causes)
    else:
        yield printable(f"{heading} {'; '.join(causes)}")


def _cause_in_words(total: CauseTotal) -> str:
    how_often = f"in {total.hitches}, worst {total.worst * 1e3:.0f} ms"
    return f"{total.name} {total.lost_time * 1e3:.0f} ms {how_often}"
