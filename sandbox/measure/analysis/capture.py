"""A run's frames, whichever tool recorded them."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from sandbox.measure.spans import Times


@dataclass
class Capture:
    """`rows` has `frame_ms` and, where the tool gives them, `cpu_ms`, `gpu_ms`, `wait_ms`,
    `quality`, `scale`, `animation_error_ms`, `cause` and the governor's `decision`.

    If `sampled`, a row is one sample of the frame rate, at `time_s`, and not a frame.
    """

    path: Path
    tool: str
    rows: pd.DataFrame
    sampled: bool = False
    process: str | None = None
    about: dict[str, str] = field(default_factory=dict)
    sections: dict[str, Times] = field(default_factory=dict)  # means over all frames
    sections_by_level: dict[int, dict[str, Times]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def is_frame(rows: pd.DataFrame) -> "pd.Series[bool]":
    return rows["frame_ms"].between(0, float("inf"), inclusive="neither")
