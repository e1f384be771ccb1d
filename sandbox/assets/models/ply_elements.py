"""The tables of a PLY file. trimesh cannot read a binary one whose faces differ in size."""

import re
import struct
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sandbox.assets.models.model_file import EmptyModelError, ModelFile
from sandbox.world.tree import Indices

_TYPES = {"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I"}
_TYPES |= {"int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I"}
_TYPES |= {"int64": "q", "uint64": "Q", "float16": "e"}
_TYPES |= {"float": "f", "double": "d", "float32": "f", "float64": "d"}
_ORDERS = {"ascii": None, "binary_little_endian": "<", "binary_big_endian": ">"}
_LINE_END = 1.5e308  # stands for it among the numbers
_TOO_SHORT = "it is shorter than its header says"


class Property(NamedTuple):
    name: str
    type: str  # a code of `struct`
    size_type: str | None  # that of a list's length


class PlyHeader(NamedTuple):
    text: str
    order: str | None  # of the bytes; None in a text file
    counts: dict[str, int]
    properties: dict[str, list[Property]]


class _List(NamedTuple):
    """How a list property lies in a binary row."""

    gap: int  # the bytes before its length, since the last list or the start of the row
    size_type: str
    step: int  # the bytes of each value


class PlyElement(NamedTuple):
    columns: dict[str, NDArray[Any]]  # A property's lists lie end to end.
    sizes: dict[str, Indices]  # of those lists


def split(data: bytes) -> tuple[PlyHeader, bytes]:
    """The header and the body."""
    if not (end := re.search(rb"[\r\n][ \t]*end_header[ \t]*(\r\n|\r|\n)", data)):
        if not data.strip():
            raise EmptyModelError
        raise ValueError("its header has no end")
    text = data[: end.start()].decode("utf-8-sig", errors="replace")
    order = None
    counts = {}
    properties: dict[str, list[Property]] = {}
    element = ""
    for line in text.lower().splitlines():
        match line.split():
            case ["format", encoding, *_]:
                order = _known(_ORDERS, encoding)
            case ["element", element, count]:
                counts[element] = max(0, int(count))
                properties[element] = []
            case ["property", "list", size_type, kind, *name]:
                codes = _known(_TYPES, kind), _known(_TYPES, size_type)
                properties[element].append(Property(" ".join(name), *codes))
            case ["property", kind, *name]:
                properties[element].append(Property(" ".join(name), _known(_TYPES, kind), None))
            case ["element" | "property", *_]:
                raise ValueError(f"its header has the line {line!r}")
    start = end.end()
    if end[1] == b"\r\n" and "\n" not in text:
        start -= 1  # After a header with bare CRs, an LF is the first byte of the data.
    return PlyHeader(text, order, counts, properties), data[start:]


def _known(table: dict[str, Any], word: str) -> Any:
    if word not in table:
        raise ValueError(f"its header has the unknown word {word!r}")
    return table[word]


def read_elements(header: PlyHeader, data: bytes, file: ModelFile) -> dict[str, PlyElement]:
    body = _BinaryBody(data, header.order) if header.order else _TextBody(data)
    elements = {}
    for name, count in header.counts.items():
        if count and header.properties[name]:
            elements[name] = _element(body, count, header.properties[name])
    if isinstance(body, _TextBody) and len(body.lines):
        file.leave_out("the lines that its header does not count")
    return elements


class _TextBody:
    """The body of a text file.

    A row is a line, on which some exporters put more than they declare.
    """

    def __init__(self, data: bytes) -> None:
        data = (data.replace(b"\r", b"\n") + b"\n").replace(b"\n", b" %r " % _LINE_END)
        try:
            with warnings.catch_warnings(action="error"):  # NumPy before 2.3 only warns.
                self._numbers = np.fromstring(data, sep=" ")
        except (ValueError, DeprecationWarning):
            raise ValueError("it has a word that is not a number") from None
        ends = np.flatnonzero(self._numbers == _LINE_END)
        lines = np.column_stack([np.r_[0, ends[:-1] + 1], ends])
        self.lines = lines[lines[:, 0] < ends]  # the start and end of each that is still unread

    def take_rows(self, count: int, _properties: list[Property]) -> tuple[Indices, Indices]:
        if count > len(self.lines):
            raise ValueError(_TOO_SHORT)
        rows = self.lines[:count]
        self.lines = self.lines[count:]
        return rows[:, 0].copy(), rows[:, 1]

    def width(self, _kind: str) -> int:
        return 1

    def read(self, kind: str, places: Indices) -> NDArray[Any]:
        values = self._numbers[places]
        return values.astype(int) if kind not in "efd" and (values % 1 == 0).all() else values


class _BinaryBody:
    """The body of a binary file, with places in bytes.

    `take_rows` gives the rows' starts and ends.
    """

    def __init__(self, data: bytes, order: str) -> None:
        self._data = data
        self._order = order
        self._place = 0

    def take_rows(self, count: int, properties: list[Property]) -> tuple[Indices, Indices]:
        lists = []
        gap = 0  # At the end, it has the bytes after the last list.
        for _, kind, size_type in properties:
            if size_type:
                lists.append(_List(gap, size_type, self.width(kind)))
                gap = 0
            else:
                gap += self.width(kind)
        if self._place + count * (gap + len(lists)) > len(self._data):
            raise ValueError(_TOO_SHORT)
        # Walking is slow, so first see whether all rows are as long as the first.
        length = self._walk(1, lists, gap)[1] - self._place
        edges = self._place + length * np.arange(count + 1)
        if edges[-1] > len(self._data) or not self._are_alike(edges[:-1], lists):
            edges = np.array(self._walk(count, lists, gap))
        self._place = int(edges[-1])
        return edges[:-1].copy(), edges[1:]

    def width(self, kind: str) -> int:
        return struct.calcsize(self._order + kind)

    def read(self, kind: str, places: Indices) -> NDArray[Any]:
        length = max(0, len(self._data) - self.width(kind) + 1)
        at_any_byte = np.ndarray(length, self._order + kind, self._data, strides=(1,))
        return at_any_byte[places].astype(kind)

    def _are_alike(self, starts: Indices, lists: list[_List]) -> bool:
        offset = 0
        for gap, size_type, step in lists:
            sizes = self.read(size_type, starts + offset + gap)
            if (sizes != sizes[0]).any():
                return False
            offset += gap + self.width(size_type) + step * int(sizes[0])
        return True

    def _walk(self, count: int, lists: list[_List], rest: int) -> list[int]:
        """Where each row starts, and where the last one ends."""
        readers = [(gap, struct.Struct(self._order + kind), step) for gap, kind, step in lists]
        data = self._data
        place = self._place
        edges = [place]
        for _ in range(count):
            for gap, reader, step in readers:
                if (end := place + gap + reader.size) > len(data):
                    raise ValueError(_TOO_SHORT)
                place = end + step * max(0, int(reader.unpack_from(data, place + gap)[0]))
            place += rest
            edges.append(place)
        if place > len(data):
            raise ValueError(_TOO_SHORT)
        return edges


def _element(body: _TextBody | _BinaryBody, count: int, properties: list[Property]) -> PlyElement:
    places, ends = body.take_rows(count, properties)

    def take(kind: str, sizes: Indices | None = None) -> NDArray[Any]:
        """The next value of every row, or the next `sizes` of them."""
        nonlocal places
        step = body.width(kind)
        starts = places
        places = starts + step * (1 if sizes is None else sizes)
        if (places > ends).any():
            raise ValueError("a line has fewer numbers than its header says")
        if sizes is not None:
            starts = (starts - step * (sizes.cumsum() - sizes)).repeat(sizes)
            starts += np.arange(0, step * len(starts), step)
        return body.read(kind, starts)

    element = PlyElement({}, {})
    for name, kind, size_type in properties:
        if size_type:
            sizes = take(size_type)
            if ((sizes < 0) | (sizes % 1 != 0)).any():
                raise ValueError("a list's length is not a count")
            element.sizes[name] = sizes.astype(int)
        element.columns[name] = take(kind, element.sizes.get(name))
    return element
