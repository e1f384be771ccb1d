"""Reading GLSL files: comments out, includes in, and every line knowing where it came from."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from sandbox import bundled
from sandbox.errors import InputError, cannot_read
from sandbox.sources import Sources, check_size

SHADER_SUFFIXES = (".glsl", ".frag", ".fs", ".fsh")
MAX_BYTES = 4_000_000
MAX_LINES = 200_000
MAX_DEPTH = 64

_STRING_OR_COMMENT = re.compile(
    r"""("[^"\n]*"|(?<=\bfile:)//)|//[^\n]*|/\*.*?(?:\*/|\Z)""", re.DOTALL
)
_JOINED = "\0"  # stands for a line end that does not end the line
_DIRECTIVE = re.compile(r"\s*#\s*(\w+)")
_INCLUDE = re.compile(r"\s*#\s*(?:pragma\s+)?include\b(.+)")
_QUOTED = re.compile(r"""".*?"|'.*?'|<.*?>""")
_FILE_ADDRESS = re.compile(r"(?i)^file:(?:///(?=[a-z]:)|//|\\+|/(?=self$))?")


class Line(NamedTuple):
    text: str
    path: Path | None = None  # None for a line that we wrote
    number: int = 0
    tab: str = ""  # of a Shadertoy export
    written: str | None = None  # if `text` is no longer what its author wrote

    @property
    def place(self) -> str:
        if self.tab:
            return f"{self.path}, {self.tab}:{self.number}"
        return f"{self.path}:{self.number}"

    @property
    def is_authors(self) -> bool:
        return self.path is not None and not _is_ours(self.path)

    @property
    def directive(self) -> str:
        """The word after the `#`, or nothing for a line of code."""
        found = "#" in self.text and _DIRECTIVE.match(self.text)
        return found[1] if found else ""

    def rewritten(self, text: str) -> "Line":
        return Line(text, self.path, self.number, self.tab, self.written or self.text)


class Place(NamedTuple):
    """The position of a line in a file or a tab, without its text."""

    path: Path
    tab: str
    number: int

    def __str__(self) -> str:
        return f"{self.file}:{self.number}"

    @property
    def file(self) -> str:
        return f"{self.path.name}, {self.tab}" if self.tab else self.path.name

    @classmethod
    def of(cls, line: Line) -> "Place":
        assert line.path
        return cls(line.path, line.tab, line.number)

    def is_of(self, line: Line) -> bool:
        return line.number == self.number and (line.path, line.tab) == (self.path, self.tab)

    def comes_before(self, line: Line) -> bool:
        """Whether the line is further down in the same file."""
        return line.number > self.number and (line.path, line.tab) == (self.path, self.tab)


@lru_cache(maxsize=256)
def _is_ours(path: Path) -> bool:
    return path.is_relative_to(bundled.SHADERS / "sandbox")


def read_text(path: Path) -> str:
    check_size(path, MAX_BYTES, "a shader")
    try:
        text = path.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise cannot_read(path, error) from None
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8")
    return text


def built_in_code(name: str) -> list[str]:
    """The lines of one of our own files, without its comments, to be put into another shader."""
    path = bundled.BUILT_IN / name
    return [line.text for line in code_lines(read_text(path), path)]


def read_lines(path: Path, sources: Sources, leniently: bool = False) -> list[Line]:
    """The file with its includes. Each included file counts once, however often it is named.

    `leniently`, a bad include becomes an `#error`, since it may be in a branch that is off.
    """
    lines: list[Line] = []
    for line in _expand([path], sources, {}, leniently):
        lines.append(line)
        if len(lines) > MAX_LINES:
            raise InputError(f"{path} is over {MAX_LINES:,} lines with its includes")
    return lines


def unquoted(text: str) -> str:
    """The argument of a directive, without any quotes around it."""
    quoted = _QUOTED.match(text.strip())
    return quoted[0][1:-1] if quoted else text.strip().removesuffix(";")


def file_named(target: str) -> str:
    """The path that a `file:` address or a path of any system means."""
    return _FILE_ADDRESS.sub("", target).replace("\\", "/")


def joined(lines: Iterable[Line]) -> str:
    return "".join(line.text + "\n" for line in lines)


def _expand(
    chain: list[Path], sources: Sources, seen: dict[Path, list[Line]], leniently: bool
) -> Iterator[Line]:
    if chain[-1] not in seen:
        seen[chain[-1]] = code_lines(read_text(chain[-1]), chain[-1])
    for line in seen[chain[-1]]:
        include = _INCLUDE.match(line.text)
        if not include:
            yield line
            continue
        try:
            path = _included(file_named(unquoted(include[1])), chain, sources)
        except InputError as error:
            if not leniently:
                raise InputError(f"{line.place}: {error}") from None
            yield line._replace(text=f"#error {error}")
            continue
        # A guard, not a skip: the first mention may sit in a branch that is never compiled.
        guard = f"SANDBOX_FILE_{list(seen).index(path) if path in seen else len(seen)}"
        yield from (Line(f"#ifndef {guard}"), Line(f"#define {guard}"))
        yield from _expand([*chain, path], sources, seen, leniently)
        yield Line("#endif")


def _included(name: str, chain: list[Path], sources: Sources) -> Path:
    path = sources.find(name, chain[-1].parent)
    if path in chain:
        cycle = " -> ".join(file.name for file in [*chain[chain.index(path) :], path])
        raise InputError(f"include cycle: {cycle}")
    if len(chain) == MAX_DEPTH:
        raise InputError(f"includes are nested over {MAX_DEPTH} deep")
    return path


def only_code(text: str) -> str:
    """Blank out all that `code_lines` leaves out, so that the code keeps its offsets."""

    def blank(found: re.Match[str]) -> str:
        return found[0] if found.lastindex else " " * len(found[0])

    text = re.sub(r"\\(?:\r\n?|\n)|[\xa0\ufeff]", blank, text)
    return _STRING_OR_COMMENT.sub(blank, text.replace("\r", "\n"))


def code_lines(text: str, path: Path, tab: str = "") -> list[Line]:
    """Split a text into lines of code, without comments and with each directive on one line."""

    def blank(found: re.Match[str]) -> str:
        text = found[0]
        if found[1]:  # It is no comment.
            return text
        if text.startswith("/*") and not text[2:].endswith("*/"):
            number = found.string.count("\n", 0, found.start()) + 1
            place = Line("", path, number, tab).place
            raise InputError(f"{place}: this comment never ends; the file may be cut off")
        # A directive goes on after a comment of several lines.
        start = found.string.rfind("\n", 0, found.start()) + 1
        line_end = _JOINED if found.string[start : found.start()].lstrip().startswith("#") else "\n"
        return " " + _JOINED * text.count(_JOINED) + line_end * text.count("\n")

    # GLSL 3.30 has no line continuation, and a web page's spaces are often no-break ones.
    text = re.sub(r"\r\n?", "\n", text).replace("\xa0", " ").replace("\\\n", _JOINED)
    lines = []
    number = 1
    for code in _STRING_OR_COMMENT.sub(blank, text).split("\n"):
        if (whole := code.replace(_JOINED, "")).strip():
            lines.append(Line(whole, path, number, tab))
        number += 1 + code.count(_JOINED)
    return lines
