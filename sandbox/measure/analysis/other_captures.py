"""Reading what PresentMon and its relatives, CapFrameX, MangoHud and Fraps write."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from sandbox.errors import InputError
from sandbox.measure.analysis.capture import Capture, is_frame
from sandbox.measure.analysis.table import CsvHeader, read_chunks

_PRESENTMON_COLUMNS = {
    "frame_ms": ("msbetweenpresents", "frametime"),
    "cpu_ms": ("mscpubusy", "cpubusy"),
    "wait_ms": ("mscpuwait", "cpuwait"),
    "gpu_ms": ("msgpubusy", "gpubusy", "msgpuactive"),
    "animation_error_ms": ("msanimationerror", "animationerror"),
    "pid": ("processid",),
}
_COMPOSITOR = "dwm.exe"


def read_presentmon(path: Path, file: TextIO, header: CsvHeader, process: str | None) -> Capture:
    present = {
        new: [n for n in names if n in header.names] for new, names in _PRESENTMON_COLUMNS.items()
    }
    numbers = {names[0]: new for new, names in present.items() if names}
    rows = _read(file, header, numbers, {"application": "application", "swapchainaddress": "chain"})
    if "frame_ms" not in rows:  # PresentMon 2.0
        rows["frame_ms"] = rows["cpu_ms"] + rows["wait_ms"]
    if "pid" in rows:
        rows = rows.dropna(subset=["pid"])  # A spreadsheet may have added a total.
    keys = [key for key in ("application", "pid", "chain") if key in rows]
    if rows.empty or not keys:
        return Capture(path, "PresentMon", rows)
    streams = rows.groupby(keys, sort=False, dropna=False, observed=True).ngroup()
    firsts = rows.groupby(streams).head(1).reindex(columns=["application", "pid"])
    names = [str(name).strip() if pd.notna(name) else "unnamed" for name in firsts["application"]]
    pids = [f"{pid:.0f}" if pd.notna(pid) else "" for pid in firsts["pid"]]
    sizes = is_frame(rows).groupby(streams).sum().tolist()
    labels = [f"{name} (PID {pid})" if pid else name for name, pid in zip(names, pids, strict=True)]
    if process:
        wanted = process.lower().removesuffix(".exe")
        fitting = [
            n
            for n, name in enumerate(names)
            if wanted in (name.lower().removesuffix(".exe"), pids[n])
        ]
        if not fitting:
            raise InputError(
                f"{path} has no process {process!r}; it has {', '.join(dict.fromkeys(labels))}"
            )
    else:
        fitting = [n for n, name in enumerate(names) if name.lower() != _COMPOSITOR]
    chosen = max(fitting or range(len(names)), key=sizes.__getitem__)
    others = [label for label in dict.fromkeys(labels) if label != labels[chosen]]
    note = f"process {labels[chosen]}"
    if others:
        note += f"; --process picks another: {', '.join(others[:8])}"
    return Capture(
        path,
        "PresentMon",
        rows[streams == chosen].drop(columns=keys),
        process=names[chosen],
        notes=[note],
    )


def read_capframex(path: Path, document: Any) -> Capture:
    """Read CapFrameX's JSON. The runs of an aggregated record follow one another, as it shows."""
    try:
        runs = [
            {name.lower(): values for name, values in run["CaptureData"].items() if values}
            for run in document["Runs"]
        ]
        rows = pd.concat(map(_capframex_rows, runs), ignore_index=True)
        process = (document.get("Info") or {}).get("ProcessName")
    except (LookupError, TypeError, ValueError, AttributeError):
        raise InputError(f"{path} has no frames: CapFrameX's frame times are missing") from None
    notes = [f"{len(runs)} runs, taken together"] if len(runs) > 1 else []
    return Capture(path, "CapFrameX", rows, process=process and str(process), notes=notes)


def _capframex_rows(run: Mapping[str, Any]) -> pd.DataFrame:
    columns = {"frame_ms": run["msbetweenpresents"]}
    for new, old in ("gpu_ms", "gpuactive"), ("cpu_ms", "cpuactive"):
        values = run.get(old, ())
        if any(values) and len(values) == len(columns["frame_ms"]):
            columns[new] = values  # It writes zeros for what it did not measure.
    return pd.DataFrame({name: pd.to_numeric(c, errors="coerce") for name, c in columns.items()})


def read_mangohud(path: Path, file: TextIO, header: CsvHeader, _process: str | None) -> Capture:
    rows = _read(file, header, {"fps": "fps", "frametime": "frame_ms", "elapsed": "elapsed"})
    rows = rows.dropna(thresh=2)  # A spreadsheet's row of totals has only one number.
    # Microseconds up to 0.6.8 and milliseconds since, under the same heading.
    if len(rows) and (rows["fps"] * rows["frame_ms"]).median() > 30_000:
        rows["frame_ms"] /= 1e3
    timed = rows.dropna(subset=["elapsed"]) if "elapsed" in rows else rows[:0]
    if len(timed) < 2:
        return Capture(path, "MangoHud", rows[["frame_ms"]])
    timed["time_s"] = timed["elapsed"] / 1e9
    span = timed["time_s"].iloc[-1] - timed["time_s"].iloc[0]
    covered = rows["frame_ms"].loc[timed.index[0] : timed.index[-1]].iloc[1:].sum() / 1e3
    if abs(covered - span) <= 0.1 * span:
        return Capture(path, "MangoHud", rows[["frame_ms"]])
    # The first sample can be the time since the machine started.
    samples = timed[timed["frame_ms"] / 1e3 <= timed["time_s"] + 1][["time_s", "frame_ms"]]
    note = "sampled: rows are not frames, so there is no p99 or 1% low; log with log_interval=0"
    return Capture(path, "MangoHud", samples, sampled=True, notes=[note])


def read_fraps(path: Path, file: TextIO, header: CsvHeader, _process: str | None) -> Capture:
    rows = _read(file, header, {"frame": "frame", "timems": "time"}).dropna().diff()[1:]
    # Across a lost row, the difference would pass for one long frame.
    frame_ms = rows["time"].where(rows["frame"] == 1)
    return Capture(path, "Fraps", pd.DataFrame({"frame_ms": frame_ms}))


def _read(
    file: TextIO,
    header: CsvHeader,
    numbers: Mapping[str, str],
    texts: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    chunks = list(read_chunks(file, header, numbers, texts or {}))
    empty = pd.DataFrame({new: [] for name, new in numbers.items() if name in header.names})
    return pd.concat(chunks or [empty], ignore_index=True)
