"""Writing a shader file again with other numbers, and all else as its author saved it."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from sandbox import bundled
from sandbox.errors import InputError
from sandbox.glsl.constants import Values, literals_of, words_for
from sandbox.glsl.source import SHADER_SUFFIXES, file_named, only_code
from sandbox.glsl.tokens import TOKEN, Origin, words_of
from sandbox.outputs import cannot_write, replacing, unused_path
from sandbox.scene.param import Value as ParamValue
from sandbox.scene.saved_params import read_view, save
from sandbox.scene.viewers.shader_passes import NAMED_IN_COMMENT, ShaderPass, read_passes
from sandbox.scene.viewers.shadertoy_export import tab_texts, with_tab_texts
from sandbox.sources import Sources

_Edit = tuple[int, int, str]  # a start, an end, and what goes between them

_REFERENCE = re.compile(
    r"""^[ \t]*#[ \t]*(?:(?:pragma[ \t]+)?include|iChannel\d)\b(?!::)[ \t]*["'<]?(?:file://)?"""
    r"""([^"'<>;\n]*[^"'<>;\s])""",
    re.M,
)


def write_tuned_copy(path: Path, values: Values, output: Path) -> list[Path]:
    """Return the files written. A buffer or an include that changes goes into a new folder."""
    # With the values, since one of them may decide which definition of another is in force.
    passes, _ = read_passes(path, Sources(path.parent), {}, values)
    constants = [constant for each in passes for constant in each.code.constants]
    constants += (literal for each in passes for literal in literals_of(each.code.unit))
    words = words_for(constants, values)
    if path.suffix.lower() == ".json":
        texts = tab_texts(path)
        tabs = {origin.line.tab for origin in words}
        changed = {tab: _edited(texts[tab], _numbers(texts[tab], words, path, tab)) for tab in tabs}
        media = _copied_media(passes, path, output)
        names = {file: _path_from(output.parent, copy) for file, copy in media.items()}
        _write(output, with_tab_texts(path, changed, names))
        return [output, *media.values()]
    files = dict.fromkeys(f for each in passes for f in each.code.files if not bundled.is_shader(f))
    reads_image = any(
        c.buffer == (path, "") for each in passes[:-1] for c in each.channels.values()
    )
    copies = {path: output}
    if reads_image or any(origin.line.path != path for origin in words):
        copies |= _in_new_folder([file for file in files if file != path], output)
    for file, copy in reversed(copies.items()):
        text = file.read_bytes().decode("utf-8", "surrogateescape")
        edits = [*_numbers(text, words, file, ""), *_references(text, file, copies)]
        _write(copy, _edited(text, edits))
    return list(copies.values())


def _copied_media(passes: Sequence[ShaderPass], path: Path, output: Path) -> dict[Path, Path]:
    """Copy an export's images, since it finds them only in and below its own folder."""
    channels = (channel for each in passes for channel in each.channels.values())
    files = list(dict.fromkeys(image for channel in channels for image in channel.images))
    if not files or output.absolute().parent == path.absolute().parent:
        return {}
    copies = _in_new_folder(files, output)
    for file, copy in copies.items():
        with replacing(copy) as draft:
            shutil.copyfile(file, draft)
    return copies


def save_for_copy(path: Path, values: Mapping[str, ParamValue], output: Path) -> list[Path]:
    """Save the parameters that are not in the code: uniforms, and the files of channels."""

    def from_anywhere(value: ParamValue) -> ParamValue:
        if not isinstance(value, str) or value in ("", "self", "keyboard"):
            return value
        folder = Path.cwd() if Path(value.replace("{}", "px")).exists() else path.parent
        return str((_found(file_named(value), folder) or Path(value)).absolute())

    view = read_view(path)
    if not (values or view):
        return []
    return [save(output, {name: from_anywhere(value) for name, value in values.items()}, view)]


def _in_new_folder(files: list[Path], output: Path) -> dict[Path, Path]:
    """Give each file a path in a new folder. Its name stays, as it decides the order of buffers."""
    folder = unused_path(f"{output.with_suffix('')}-files", "")
    copies: dict[Path, Path] = {}
    for number, file in enumerate(files):
        is_taken = any(copy.name.lower() == file.name.lower() for copy in copies.values())
        copies[file] = folder / (f"{number}-{file.name}" if is_taken else file.name)
    try:
        folder.mkdir()
    except OSError as error:
        raise cannot_write(folder, error) from None
    return copies


def _numbers(text: str, words: Mapping[Origin, str], path: Path, tab: str) -> list[_Edit]:
    code = only_code(text)
    line_starts = [0, *(end.end() for end in re.finditer(r"\r\n?|\n", text))]
    edits = []
    for (line, place), word in words.items():
        if (line.path, line.tab) != (path, tab):
            continue
        if place < 0:  # a switch that has no definition
            edits.append(_at_the_top(word, text))
        else:
            start = line_starts[min(line.number, len(line_starts)) - 1]
            found = next(islice(TOKEN.finditer(code, start), place, None), None)
            if not found or found[0] != words_of(line.written or line.text)[place]:
                raise InputError(f"{line.place} has changed since it was read")
            edits.append((*found.span(), word))
    return edits


def _at_the_top(line: str, text: str) -> _Edit:
    version = re.search(r"#[ \t]*version\b.*\n", only_code(text))
    place = version.end() if version else len(text) - len(text.lstrip("\ufeff"))
    return place, place, line + ("\r\n" if "\r\n" in text else "\n")


def _references(text: str, file: Path, copies: Mapping[Path, Path]) -> Iterator[_Edit]:
    """Yield edits with which the copy finds its includes and images from where it is."""
    spans = [found.span(1) for found in _REFERENCE.finditer(only_code(text))]
    spans += [found.span(2) for found in NAMED_IN_COMMENT.finditer(text)]
    folder = copies[file].absolute().parent
    for start, end in spans:
        name = file_named(text[start:end])
        if (target := _found(name, file.parent)) and not bundled.is_shader(target):
            target = copies.get(target, target).absolute()
            if target != Path(os.path.normpath(folder / name)):
                yield start, end, _path_from(folder, target)


def _found(name: str, folder: Path) -> Path | None:
    if "{}" in name and not name.endswith(SHADER_SUFFIXES):  # the faces of a cubemap
        return Path(os.path.normpath(folder / name))
    with suppress(InputError):
        return Sources(folder).find(name)
    return None


def _path_from(folder: Path, target: Path) -> str:
    with suppress(ValueError):  # On Windows, they may be on two drives.
        target = Path(os.path.relpath(target, folder))
    return target.as_posix()


def _edited(text: str, edits: Sequence[_Edit]) -> str:
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def _write(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(text.encode("utf-8", "surrogateescape"))
