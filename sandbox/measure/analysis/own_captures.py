"""Reading the sandbox's own captures."""

import csv
import io
from collections import defaultdict
from itertools import chain
from pathlib import Path
from typing import TextIO
from urllib.parse import unquote

import pandas as pd

from sandbox.errors import InputError
from sandbox.measure.analysis.capture import Capture, is_frame
from sandbox.measure.analysis.capture_format import COUNTERS, VERSION
from sandbox.measure.analysis.table import CsvHeader, read_chunks, simplified
from sandbox.measure.spans import IN_THREAD, Times
from sandbox.quality.levels import LEVELS

_NUMBERS = {
    simplified(name): name
    for name in (
        "frame",
        "frame_ms",
        "cpu_ms",
        "gpu_ms",
        "wait_ms",
        "quality",
        "scale",
        "hidden_ms",
        "animation_error_ms",
        *COUNTERS,
    )
}
_NO_LEVEL = -1
_TEXTS = {"events": "events", "sections": "sections", "cause": "cause"}


def read_own(path: Path, file: TextIO, header: CsvHeader, _process: str | None) -> Capture:
    about = _about(header)
    version = about.pop("format_version", "1")
    if not version.isdecimal() or int(version) > VERSION:
        raise InputError(f"{path} has capture format {version}; this sandbox reads up to {VERSION}")
    chunks = []
    totals: defaultdict[int, list[pd.DataFrame]] = defaultdict(list)  # by quality level
    hidden = 0.0
    for chunk in read_chunks(file, header, _NUMBERS, _TEXTS):
        if "frame" in chunk:
            chunk = chunk.dropna(subset=["frame"])  # A spreadsheet may have added a total.
        if "hidden_ms" not in chunk and "events" in chunk:
            chunk["hidden_ms"] = _hidden_ms_of_format_1(chunk["events"])
        if "hidden_ms" in chunk:
            hidden += _take_out_hidden_time(chunk)
        if "events" in chunk:
            chunk["decision"] = _decisions(chunk["events"])
        if "sections" in chunk:
            for level, cells in chunk["sections"][is_frame(chunk)].groupby(_levels(chunk)):
                totals[level].append(_section_totals(cells.dropna().tolist()))
        chunks.append(
            chunk.drop(columns=["frame", "hidden_ms", "events", "sections"], errors="ignore")
        )
    rows = pd.concat(chunks or [pd.DataFrame({"frame_ms": []})], ignore_index=True)
    if "cause" in rows:
        rows["cause"] = rows["cause"].map(lambda text: unquote(text.strip()), na_action="ignore")
    notes = [f"{hidden:.1f} s minimised, idle or on abandoned frames is left out"] if hidden else []
    capture = Capture(path, "sandbox", rows, about=about, notes=notes)
    frames = _levels(rows)[is_frame(rows)].value_counts()
    capture.sections = _means(list(chain.from_iterable(totals.values())), frames.sum())
    capture.sections_by_level = {level: _means(totals[level], frames[level]) for level in totals}
    return capture


def _levels(rows: pd.DataFrame) -> "pd.Series[int]":
    levels = rows["quality"] if "quality" in rows else pd.Series(_NO_LEVEL, rows.index)
    return levels.where(levels.isin(range(len(LEVELS))), _NO_LEVEL).astype(int)


def _about(header: CsvHeader) -> dict[str, str]:
    """The `# key=value` lines, which a spreadsheet splits into cells and pads."""
    lines = (", ".join(filter(None, cells)) for cells in header.preamble)
    pairs = (line[1:].partition("=") for line in lines if line.startswith("#"))
    return {
        unquote(key.strip()).lower(): unquote(value.strip()) for key, _, value in pairs if value
    }


def _hidden_ms_of_format_1(events: "pd.Series[str]") -> "pd.Series[float]":
    found = events.dropna().astype(str).str.extract(r"(?:^|\|)hidden (\d+\.\d+) s")
    return found[0].astype(float) * 1e3


def _decisions(events: "pd.Series[str]") -> "pd.Series[str]":
    found = events.dropna().astype(str).str.extract(r"(?:^|\|)\s*governor: ([^|]*)")
    return found[0].dropna().map(unquote).astype(object)


def _take_out_hidden_time(chunk: pd.DataFrame) -> float:
    hidden = chunk["hidden_ms"][chunk["hidden_ms"] > 0]
    for column in {"frame_ms", "wait_ms"} & set(chunk.columns):
        chunk.loc[hidden.index, column] = (chunk.loc[hidden.index, column] - hidden).clip(1e-4)
    return float(hidden.sum() / 1e3)


def _section_totals(cells: list[str]) -> pd.DataFrame:
    """Sum sections by name. In lines, `name=cpu/gpu|...` is a table that pandas reads quickly."""
    table = pd.read_csv(
        io.StringIO("name=cpu=gpu\n" + "\n".join(cells).replace("|", "\n").replace("/", "=")),
        sep="=",
        dtype={"name": "category"},
        keep_default_na=False,
        na_values={"cpu": [""], "gpu": [""]},
        quoting=csv.QUOTE_NONE,
        usecols=["name", "cpu", "gpu"],
        index_col=False,
        low_memory=False,
    )
    times = table[["cpu", "gpu"]].apply(pd.to_numeric, errors="coerce").astype(float)
    times["gpu_known"] = times["gpu"].notna()
    times["seen"] = times["cpu"].notna()
    totals: pd.DataFrame = times.groupby(table["name"], observed=True, sort=False).sum()
    return totals[totals["seen"] > 0]


def _means(totals: list[pd.DataFrame], frames: int) -> dict[str, Times]:
    means: dict[str, Times] = {}
    if totals and frames:
        summed = pd.concat(totals).groupby(level=0, observed=True, sort=False).sum()
        for name, (cpu, gpu, gpu_known, seen) in zip(summed.index, summed.to_numpy(), strict=True):
            runs = seen if str(name).endswith(IN_THREAD) else frames
            gpu_mean = float(gpu * seen / gpu_known / frames / 1e3) if gpu_known else None
            means[unquote(str(name))] = float(cpu / runs / 1e3), gpu_mean
    return means
