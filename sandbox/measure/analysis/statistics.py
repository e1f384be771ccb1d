"""The figures of a capture. docs/measuring.md defines each."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sandbox.measure.analysis.capture import Capture
from sandbox.measure.analysis.capture_format import COUNTERS
from sandbox.measure.record import FIRST_FRAMES, HITCH_FRAMES, UNKNOWN, time_lost
from sandbox.measure.spans import Times
from sandbox.measure.summary import FIRST_FRAME, Causes, Figures, tail_of
from sandbox.quality.levels import LEVELS

_FRAME_FIGURES = ("frames", "p50_ms", "p99_ms", "max_ms", "low_1_percent_fps", "hitches")

_RENAMED_CAUSES = {"the system not running us": "OS stall"}  # as captures up to 0.3.0 have them


class HitchTotal(NamedTuple):
    number: int
    seconds: float  # that the hitches took beyond as many usual frames


def figures_of(capture: Capture) -> Figures:
    rows = capture.rows
    about = {"file": str(capture.path), "tool": capture.tool, "process": capture.process}
    if capture.sampled:
        return {
            **about,
            "sampled": True,
            "samples": len(rows),
            "duration_s": float(np.ptp(rows["time_s"].to_numpy())),
            # Samples are evenly spaced in time, so here the mean of the rates is the right one.
            "average_fps": float((1e3 / rows["frame_ms"]).mean()),
            **dict.fromkeys(_FRAME_FIGURES),
            "notes": capture.notes,
        }
    figures: Figures = about | {"sampled": False} | _frame_figures(rows)
    losses = lost_ms(rows["frame_ms"])
    figures["hitches"] = int(np.count_nonzero(losses))
    figures["causes"] = _causes(rows, losses) if "cause" in rows else []
    figures |= {name: _most(rows, name) for name in COUNTERS}
    figures["animation_error"] = _animation_error(capture)
    if "quality" in rows and rows["quality"].nunique() > 1:
        figures["by_quality"] = _by_quality(capture)
    figures["sections"] = _sections(capture.sections)
    return figures | {"notes": capture.notes}


def _most(rows: pd.DataFrame, counter: str) -> float | None:
    """A counter is exact, so its budget is a limit on every frame."""
    most = float(rows[counter].max()) if counter in rows else np.nan
    if not np.isfinite(most):
        return None
    return int(most) if most.is_integer() else most


def _by_quality(capture: Capture) -> dict[str, Figures]:
    """Give the figures of each quality level, the best level first."""
    figures = {}
    for level in reversed(LEVELS):
        rows = capture.rows[capture.rows["quality"] == level.level]
        if len(rows):
            sections = _sections(capture.sections_by_level.get(level.level, {}))
            figures[level.name] = _frame_figures(rows) | {"sections": sections}
    return figures


def section_tables(figures: Figures) -> dict[str, Figures]:
    """Give a table for each level, by its heading. Mixed, the levels would hide what one costs."""
    by_quality = figures.get("by_quality", {})
    tables = {f"at {name}": at_level["sections"] for name, at_level in by_quality.items()}
    tables = tables or {"": figures.get("sections")}
    return {heading: sections for heading, sections in tables.items() if sections}


def _sections(means: Mapping[str, Times]) -> Figures:
    """Give each section's times in ms, the costliest section first."""
    names = sorted(means, key=lambda name: -sum(filter(None, means[name])))
    figures = {}
    for name in names:
        cpu, gpu = means[name]
        figures[name] = {"cpu_ms": cpu * 1e3, "gpu_ms": None if gpu is None else gpu * 1e3}
    return figures


def lost_ms(frame_ms: "pd.Series[float]") -> NDArray[np.float64]:
    """The time that each frame lost as a hitch, or 0. The first frames go by the whole run."""
    before = frame_ms.rolling(HITCH_FRAMES, min_periods=FIRST_FRAMES).median().shift()
    usual_ms = before.fillna(frame_ms.median())
    return np.asarray(1e3 * time_lost(frame_ms.to_numpy() / 1e3, usual_ms.to_numpy() / 1e3))


def hitches_in(frame_times: Sequence[float]) -> HitchTotal:
    losses = lost_ms(pd.Series(frame_times) * 1e3)
    return HitchTotal(int(np.count_nonzero(losses)), float(losses.sum()) / 1e3)


def cause_names(rows: pd.DataFrame, places: NDArray[np.intp]) -> list[str]:
    """Name the causes of the hitches in those rows. A name is empty if the tool records none."""
    if "cause" not in rows:
        return [""] * len(places)
    names = []
    for place, name in zip(places, rows["cause"].iloc[places], strict=True):
        if isinstance(name, str) and name:
            names.append(_RENAMED_CAUSES.get(name, name))
        else:
            names.append(FIRST_FRAME if place == 0 else UNKNOWN)
    return names


def _causes(rows: pd.DataFrame, losses: NDArray[np.float64]) -> list[Figures]:
    places = np.flatnonzero(losses)
    causes = Causes()
    for name, lost in zip(cause_names(rows, places), losses[places], strict=True):
        # A capture holds only a cause's words. The lines of one function are one cause.
        causes.add(re.sub(r":\d+\)$", "", name), name, float(lost) / 1e3)
    return [
        {
            "cause": c.name,
            "hitches": c.hitches,
            "lost_ms": c.lost_time * 1e3,
            "worst_ms": c.worst * 1e3,
        }
        for c in causes.costliest_first()
    ]


def frames_by(frame_ms: NDArray[np.float64], seconds: NDArray[np.float64]) -> NDArray[np.float64]:
    """How many frames, with fractions, were done at each of these times."""
    ends = np.concatenate([[0], np.cumsum(frame_ms) / 1e3])
    return np.asarray(np.interp(seconds, ends, np.arange(len(ends))))


def block_means(capture: Capture) -> list[float]:
    """The mean frame time, in ms, in each tenth of the run."""
    frame_ms = capture.rows["frame_ms"].to_numpy()
    edges = np.linspace(0, frame_ms.sum() / 1e3, 11)
    return [float(ms) for ms in 1e3 * np.diff(edges) / np.diff(frames_by(frame_ms, edges))]


def _animation_error(capture: Capture) -> Figures | None:
    """Sum up the sizes of the animation errors, over the frames that have one."""
    if "animation_error_ms" not in capture.rows:
        return None
    sizes = capture.rows["animation_error_ms"].abs().to_numpy()
    sizes = sizes[np.isfinite(sizes)]
    if not len(sizes):
        return None
    return {
        "mean_ms": float(sizes.mean()),
        "p95_ms": float(np.percentile(sizes, 95)),
        "frames": len(sizes),
        "estimated": capture.tool == "sandbox",
    }


def _frame_figures(rows: pd.DataFrame) -> Figures:
    frame_ms = np.sort(rows["frame_ms"].to_numpy())[::-1]
    tail = tail_of(frame_ms / 1e3, len(frame_ms))
    means = {
        name: rows[name].mean() if name in rows else np.nan
        for name in ("cpu_ms", "gpu_ms", "wait_ms")
    }
    return {
        "frames": len(frame_ms),
        "duration_s": float(frame_ms.sum() / 1e3),
        "average_fps": float(1e3 / frame_ms.mean()),
        "p50_ms": float(np.median(frame_ms)),
        "p99_ms": float(tail.p99 * 1e3),
        "max_ms": float(frame_ms[0]),
        "low_1_percent_fps": float(tail.low_1_percent_fps),
        **{name: float(mean) if np.isfinite(mean) else None for name, mean in means.items()},
    }
