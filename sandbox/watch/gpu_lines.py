"""Which lines' draws keep the GPU busy, from a frame now and then."""

import sys
from collections import defaultdict
from contextlib import ExitStack

from sandbox.authored import Site, innermost_site
from sandbox.gpu.call_log import LOG, LoggedDraw
from sandbox.measure.profiler import Profiler
from sandbox.measure.record import FrameRecord
from sandbox.measure.spans import Label
from sandbox.measure.trends import LineCost

_MOST_SECTIONS = 32  # in a frame, since each may be a wait for the GPU


class GpuLines:
    """A section runs from a line's first draw to the next draw of another line, or to the swap.

    Call `start_frame` only for a program that is GPU-bound, `end_frame` before every swap, and
    `take` with every record.
    """

    def __init__(self, profiler: Profiler) -> None:
        self._profiler = profiler
        self._listening = ExitStack()
        self._section = ExitStack()
        self._site: Site | None = None  # of the open section
        self._sites: dict[Label, Site] = {}
        self._sections = 0  # in this frame
        self._times: defaultdict[Site, float] = defaultdict(float)
        self._frames = 0

    def start_frame(self) -> None:
        self._listening.enter_context(LOG.listening(self._on_draw))

    def end_frame(self) -> None:
        if LOG.listeners:
            self._section.close()
            self._listening.close()
            self._site = None
            self._sections = 0

    def take(self, record: FrameRecord) -> None:
        if not self._sites:
            return
        timed = [span for span in record.spans if span.label in self._sites]
        if 0 < len(timed) < _MOST_SECTIONS and all(span.gpu_time is not None for span in timed):
            self._frames += 1
            for span in timed:
                self._times[self._sites[span.label]] += span.gpu_time or 0.0

    def lines(self) -> list[LineCost]:
        costs = (LineCost(site, time / self._frames) for site, time in self._times.items())
        return sorted(costs, key=lambda cost: -cost.seconds)

    def _on_draw(self, _draw: LoggedDraw) -> None:
        site = innermost_site(sys._getframe())
        if site != self._site and self._sections < _MOST_SECTIONS:
            self._section.close()
            self._site = site
            if site:
                label = Label("draw", f"draws of {site.place}")
                self._sites[label] = site
                self._sections += 1
                self._section.enter_context(self._profiler.section(label))
