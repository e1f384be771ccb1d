"""Finding where a shader that was given as a string is written."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import islice
from pathlib import Path

from sandbox.authored import Site, is_authored
from sandbox.errors import InputError
from sandbox.glsl.dialect import ShaderStage, strict
from sandbox.glsl.source import SHADER_SUFFIXES, Line, code_lines, read_text

_SUFFIXES = (*SHADER_SUFFIXES, ".vert", ".vs", ".vsh", ".txt")
_STRING_ENDS = re.compile(r"""["']|\\n""")
_STAGE_DEFINE = re.compile(r"\s*#\s*define\s+(VERTEX|FRAGMENT)_SHADER\b")
_MOST_FILES = 5000  # that are looked at, near the line that made the program
_LEAST_FOUND = 0.5  # of its lines

# The text of those that are in no file, such as one that was generated, by path and tab.
unplaced: dict[tuple[Path, str], str] = {}


def placed_stage(text: str, site: Site, stage: ShaderStage) -> list[Line]:
    """The stage's lines made strict, which defines the stage's macro anew."""
    return strict([n for n in _placed_lines(text, site) if not _STAGE_DEFINE.match(n.text)], stage)


def _placed_lines(text: str, site: Site) -> list[Line]:
    """The lines of code, each with its place in the file that holds most of them.

    Where a line was changed on its way, as by `format`, it goes by the lines around it.
    """
    written = [line.strip() for line in text.splitlines()]
    wanted = set(filter(None, written))
    candidates = [
        (path, _stripped_lines(path, wanted)) for path in dict.fromkeys(_near(Path(site.file)))
    ]
    path, there = max(candidates, key=lambda each: len(wanted.intersection(each[1])))
    if len(wanted.intersection(there)) < _LEAST_FOUND * len(wanted):
        tab = f"the shader of line {site.line}"
        unplaced[Path(site.file), tab] = text
        return code_lines(text, Path(site.file), tab)
    *blocks, _ = SequenceMatcher(None, written, there, autojunk=False).get_matching_blocks()
    # A lone line, such as a brace, matches almost anywhere.
    blocks = [block for block in blocks if block.size > 1] or blocks
    lines = []
    for line in code_lines(text, path):
        start, start_there, _ = [blocks[0], *(b for b in blocks if b.a < line.number)][-1]
        number = min(len(there), max(1, line.number + start_there - start))
        lines.append(line._replace(number=number))
    return lines


def _near(file: Path) -> Iterator[Path]:
    yield file
    for module in list(sys.modules.values()):
        name = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(name, str) and is_authored(name):
            yield Path(name)
    for folder in file.parent, Path.cwd(), file.parent.parent:
        for path in islice(folder.rglob("*"), _MOST_FILES):
            if path.suffix.lower() in _SUFFIXES:
                yield path


def _stripped_lines(path: Path, wanted: set[str]) -> list[str]:
    """Of a line that starts or ends a Python string, only the wanted part is given."""
    lines = []
    with suppress(InputError):
        for line in read_text(path).splitlines():
            parts = map(str.strip, _STRING_ENDS.split(line))
            lines.append(next(filter(wanted.__contains__, parts), line.strip()))
    return lines
