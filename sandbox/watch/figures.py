"""A watched run's figures as plain values, under the names that `report --json` has."""

from sandbox.authored import Site
from sandbox.gpu.call_log import MB
from sandbox.measure.analysis.capture_format import COUNTERS
from sandbox.measure.summary import Figures, FrameTimes, MeanFrame
from sandbox.measure.trends import Growth, LineCost, Trends

UNCOUNTED = "No draw, upload or GL object was seen. Those that are made from C cannot be counted."


def figures_of(times: FrameTimes, mean: MeanFrame, trends: Trends) -> Figures:
    tail = times.tail()
    return {
        "frames": times.frames,
        "duration_s": times.seconds,
        "average_fps": times.average_fps,
        "p50_ms": times.median * 1e3,
        "p99_ms": tail.p99 * 1e3,
        "low_1_percent_fps": tail.low_1_percent_fps,
        "cpu_ms": mean.cpu_time * 1e3,
        "gpu_ms": mean.gpu_time and mean.gpu_time * 1e3,
        **counter_figures(mean),
        "python_lines": list(map(line_figures, trends.lines())),
        "growth": list(map(growth_figures, trends.growth())),
    }


def counter_figures(mean: MeanFrame) -> Figures:
    if mean.most is None:
        return dict.fromkeys(COUNTERS)
    return dict(zip(COUNTERS, (*mean.most[:-1], mean.most.gpu_bytes / MB), strict=True))


def site_figures(site: Site | None) -> Figures:
    return {"file": site and site.file, "line": site and site.line}


def line_figures(cost: LineCost) -> Figures:
    return site_figures(cost.site) | {"function": cost.site.function, "ms": cost.seconds * 1e3}


def growth_figures(growth: Growth) -> Figures:
    rate = growth.per_second * 1e3 if growth.kind == "time" else growth.per_second
    return {
        "kind": growth.kind,
        **site_figures(growth.site),
        "per_second": rate,
        "text": growth.text,
    }
