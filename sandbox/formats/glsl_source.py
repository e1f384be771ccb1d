"""Reading GLSL files: comments out, includes in, and every line knowing where it came from."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sandbox.errors import InputError
from sandbox.sources import Sources, check_size

SHADER_SUFFIXES = (".glsl", ".frag", ".fs", ".fsh")
MAX_BYTES = 4_000_000
MAX_LINES = 200_000
MAX_DEPTH = 64

_STRING_OR_COMMENT = re.compile(r'"[^"\n]*"|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_CONTINUED = re.compile(r"^(?:.*\\\n)+.*", re.MULTILINE)
_INCLUDE = re.compile(r'\s*#\s*(?:pragma\s+)?include\s*["<](?:file://)?([^">]+)[">]')


class Line(NamedTuple):
    text: str
    path: Path | None = None  # None for a line that we wrote
    number: int = 0

    @property
    def place(self) -> str:
        return f"{self.path}:{self.number}"


def read_text(path: Path) -> str:
    check_size(path, MAX_BYTES, "a shader")
    try:
        text = path.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8")
    return text


def read_lines(path: Path, sources: Sources) -> list[Line]:
    """The file with its includes. Each included file counts once, however often it is named."""
    lines: list[Line] = []
    for line in _expand([path], sources, {}):
        lines.append(line)
        if len(lines) > MAX_LINES:
            raise InputError(f"{path} is over {MAX_LINES:,} lines with its includes")
    return lines


def joined(lines: list[Line]) -> str:
    return "".join(line.text + "\n" for line in lines)


def _expand(chain: list[Path], sources: Sources, seen: dict[Path, list[Line]]) -> Iterator[Line]:
    if chain[-1] not in seen:
        seen[chain[-1]] = _code_lines(chain[-1])
    for line in seen[chain[-1]]:
        include = _INCLUDE.match(line.text)
        if not include:
            yield line
            continue
        try:
            path = sources.find(include[1].replace("\\", "/"), chain[-1].parent)
        except InputError as error:
            raise InputError(f"{line.place}: {error}") from None
        if path in chain:
            cycle = " -> ".join(file.name for file in [*chain[chain.index(path) :], path])
            raise InputError(f"{line.place}: include cycle: {cycle}")
        if len(chain) == MAX_DEPTH:
            raise InputError(f"{line.place}: includes are nested over {MAX_DEPTH} deep")
        # A guard, not a skip: the first mention may sit in a branch that is never compiled.
        guard = f"SANDBOX_FILE_{list(seen).index(path) if path in seen else len(seen)}"
        yield from (Line(f"#ifndef {guard}"), Line(f"#define {guard}"))
        yield from _expand([*chain, path], sources, seen)
        yield Line("#endif")


def _code_lines(path: Path) -> list[Line]:
    def blank(found: re.Match[str]) -> str:
        text = found[0]
        if text.startswith("/*") and not text[2:].endswith("*/"):
            number = found.string.count("\n", 0, found.start()) + 1
            raise InputError(f"{path}:{number}: this comment never ends; the file may be cut off")
        return text if text[0] == '"' else " " + "\n" * text.count("\n")

    # GLSL 3.30 has no line continuation, and a web page's spaces are often no-break ones.
    text = read_text(path).replace("\xa0", " ")
    text = _CONTINUED.sub(lambda run: run[0].replace("\\\n", "") + "\n" * run[0].count("\n"), text)
    code = _STRING_OR_COMMENT.sub(blank, text).split("\n")
    return [Line(text, path, number) for number, text in enumerate(code, 1) if text.strip()]
