"""The data behind the report's charts, thinned so that any capture makes a small page."""

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sandbox.measure.analysis.capture import Capture
from sandbox.measure.analysis.statistics import cause_names, frames_by, lost_ms
from sandbox.measure.summary import Figures

Floats = NDArray[np.float64]

PERCENTILES = (*range(1, 100), 99.2, 99.4, 99.6, 99.8, 99.9)
_WORST_LISTED = 10
_NO_SERIES: Figures = {"x": [], "y": []}


def chart_data(capture: Capture, points: int) -> Figures:
    """Give the series of each chart. None has many more than `points` points."""
    rows = capture.rows
    frame_ms = rows["frame_ms"].to_numpy()
    if capture.sampled:
        kept = envelope(frame_ms, points)
        return {"fps": _series(rows["time_s"].to_numpy()[kept], 1e3 / frame_ms[kept])}
    starts = (np.cumsum(frame_ms) - frame_ms) / 1e3
    hitches = np.flatnonzero(lost_ms(rows["frame_ms"]))
    marked = hitches[envelope(frame_ms[hitches], points)]
    kept = np.union1d(envelope(frame_ms, points), marked)
    worst = hitches[np.argsort(-frame_ms[hitches])[:_WORST_LISTED]]
    return {
        "frames": _series(starts[kept], frame_ms[kept]),
        "hitches": _series(starts[marked], frame_ms[marked]),
        "worst": [
            (int(n), float(starts[n]), float(frame_ms[n]), cause)
            for n, cause in zip(worst, cause_names(rows, worst), strict=True)
        ],
        "fps": _fps_by_second(frame_ms, points),
        "percentiles": _series(np.array(PERCENTILES), np.percentile(frame_ms, PERCENTILES)),
        "quality": _steps(capture, "quality", starts, points),
        "scale": _steps(capture, "scale", starts, points),
        "budget": _budget(capture, starts[-1]),
        "decisions": _decisions(capture, starts, points),
    }


def envelope(values: Floats, points: int) -> NDArray[np.intp]:
    """The places of the least and the greatest value in each stretch, so no spike is lost."""
    if len(values) <= points:
        return np.arange(len(values))
    stretch = math.ceil(2 * len(values) / points)
    stretches = np.pad(values, (0, -len(values) % stretch), "edge").reshape(-1, stretch)
    firsts = stretch * np.arange(len(stretches))
    return np.union1d(firsts + stretches.argmin(axis=1), firsts + stretches.argmax(axis=1))


def _fps_by_second(frame_ms: Floats, points: int) -> dict[str, list[float]]:
    total = frame_ms.sum() / 1e3
    width = max(1.0, np.ceil(total / points))
    edges = np.arange(0, total, width) if total > width else np.array([0, total])
    middles = (edges[:-1] + edges[1:]) / 2
    return _series(middles, np.diff(frames_by(frame_ms, edges)) / np.diff(edges))


def _steps(capture: Capture, column: str, starts: Floats, points: int) -> Figures:
    if column not in capture.rows:
        return _NO_SERIES
    values = capture.rows[column].ffill().bfill().to_numpy()
    changed = np.flatnonzero(abs(np.diff(values)) > 0)[: points // 4] + 1
    steps = [0, *changed, len(values) - 1] if len(changed) else []
    return _series(starts[steps], values[steps])


def _budget(capture: Capture, end: float) -> Figures:
    """The governor's floor as a frame time, if it was on. A cap below the floor replaces it."""
    about = capture.about
    has_decided = "decision" in capture.rows and capture.rows["decision"].notna().any()
    rates = pd.to_numeric(pd.Series([about.get("min_fps"), about.get("fps")]), errors="coerce")
    if not (about.get("quality") == "auto" or has_decided) or not 0 < rates.min() < np.inf:
        return _NO_SERIES
    return _series(np.array([0, end]), np.full(2, 1e3 / rates.min()))


def _decisions(capture: Capture, starts: Floats, points: int) -> Figures:
    rows = capture.rows
    if "decision" not in rows:
        return _NO_SERIES | {"reasons": []}
    places = np.flatnonzero(rows["decision"].notna())[: points // 4]
    marks = _series(starts[places], rows["frame_ms"].to_numpy()[places])
    return marks | {"reasons": rows["decision"].iloc[places].tolist()}


def _series(x: Floats, y: Floats) -> Figures:
    return {"x": x.round(4).tolist(), "y": y.round(3).tolist()}
