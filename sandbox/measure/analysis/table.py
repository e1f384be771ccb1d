"""CSV as tools and spreadsheets leave it: any separator, a preamble, decimal commas, cut off."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TextIO

import pandas as pd

SEPARATORS = ",;\t|"
_MOST_PREAMBLE_LINES = 2000
_LONGEST_HEADER = 65536
_CHUNK_BYTES = 8_000_000


@dataclass(frozen=True)
class CsvHeader:
    preamble: list[list[str]]  # the cells of each line above it
    names: list[str]  # the columns' names, passed through `simplified`
    separator: str


def simplified(name: str) -> str:
    """A column's name without letter case, spaces or punctuation."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


def find_header(file: TextIO, is_known: Callable[[set[str]], bool]) -> CsvHeader | None:
    """Read up to and including the first line whose column names are known."""
    above: list[str] = []
    while len(above) < _MOST_PREAMBLE_LINES and (line := file.readline(_LONGEST_HEADER)):
        for separator in SEPARATORS:
            names = [simplified(cell) for cell in _cells(line, separator)]
            if is_known(set(names)):
                return CsvHeader([_cells(text, separator) for text in above], names, separator)
        above.append(line)
    return None


def read_chunks(
    file: TextIO, header: CsvHeader, numbers: Mapping[str, str], texts: Mapping[str, str]
) -> Iterator[pd.DataFrame]:
    """The rows after the header, a chunk at a time. Both mappings rename the file's columns.

    Columns that the file lacks are left out, and a cell that is not a number is NaN.
    """
    wanted = {
        header.names.index(name): new
        for name, new in {**numbers, **texts}.items()
        if name in header.names
    }
    names = [wanted.get(place, f"unused {place}") for place in range(len(header.names))]
    previous = ""
    while lines := file.readlines(_CHUNK_BYTES):
        previous = lines[-2] if len(lines) > 1 else previous
        if _is_cut_off(lines[-1], previous, header):
            lines.pop()
        previous = lines[-1] if lines else previous
        # Only a guess, to keep pandas on its fast path; `to_numbers` mends a wrong one.
        commas = header.separator != "," and re.search(r"\d,\d", "".join(lines[:50]))
        chunk = pd.read_csv(
            io.StringIO(header.separator.join(names) + "\n" + "".join(lines)),
            sep=header.separator,
            usecols=list(wanted.values()),
            dtype=dict.fromkeys(texts.values(), object),
            decimal="," if commas else ".",
            index_col=False,
            skipinitialspace=True,
            low_memory=False,
        )
        for name in set(numbers.values()) & set(chunk.columns):
            chunk[name] = to_numbers(chunk[name])
        yield chunk


def to_numbers(column: "pd.Series[float]") -> "pd.Series[float]":
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float)
    text = column.astype(str).str.replace(r"[\s'\u00a0\u202f\u2019]", "", regex=True)
    # Spreadsheets have three more ways to write a negative number.
    text = text.str.replace(r"^(?:\u2212(.+)|\((.+)\)|(.+)-)$", r"-\1\2\3", regex=True)
    # A mark that has another after it groups thousands. So does a comma among mostly points.
    points_group = text.str.contains(r"\d\.\d{3}[.,]\d").any()
    has_mostly_points = text.str.count(r"\.").sum() > text.str.count(",").sum()
    commas_group = has_mostly_points or text.str.contains(r"\d,\d{3}[.,]\d").any()
    if points_group:
        text = text.str.replace(".", "")
    elif commas_group:
        text = text.str.replace(r",(?=\d{3}(\D|$))", "", regex=True)
    return pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)


def _cells(line: str, separator: str) -> list[str]:
    return next(
        csv.reader([line.replace("\0", "")], delimiter=separator, skipinitialspace=True), []
    )


def _is_cut_off(line: str, previous: str, header: CsvHeader) -> bool:
    """A last line with no line end is whole if it is as full as the one before it."""
    if line.endswith("\n"):
        return False
    if line.count('"') % 2 or len(line) > _LONGEST_HEADER:
        return True
    cells = _cells(line, header.separator)
    before = _cells(previous[:_LONGEST_HEADER], header.separator)
    if len(cells) != len(before):
        return len(cells) < min(len(before) or len(header.names), len(header.names))
    # A last column that counts up, as Fraps's and MangoHud's do, never gets shorter.
    counts_up = header.names[-1] in ("timems", "elapsed")
    return counts_up and len(cells[-1].strip()) < len(before[-1].strip())
