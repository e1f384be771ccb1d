"""Which line of which shader the user means."""

import re
from collections.abc import Sequence
from pathlib import Path

from sandbox.errors import InputError
from sandbox.glsl.source import Place
from sandbox.inspection.shaders import File, InspectedShader, source_of


def find_place(subjects: Sequence[InspectedShader], text: str, scene: Path) -> Place:
    """The line that `[FILE:]N` means. FILE defaults to the scene's own, or the only shader's."""
    name, _, number = text.rpartition(":")
    if not re.fullmatch(r"\s*\d{1,9}\s*", number):
        raise InputError(f"--line takes N or FILE:N, not {text!r}")
    files = list(dict.fromkeys(file for subject in subjects for file in subject.files))
    if name:
        fitting = [file for file in files if is_named(file, name.strip())]
    else:
        own = [subject.files[0] for subject in subjects]
        fitting = [file for file in own if file[0] == scene][-1:] or list(dict.fromkeys(own))
    if len(fitting) != 1:
        names = ", ".join(tab or path.name for path, tab in fitting or files)
        if fitting:
            raise InputError(f"--line {text} could be in any of {names}; write FILE:{number}")
        raise InputError(f"no fragment shader has the file {name!r}; there are {names}")
    place = Place(*fitting[0], int(number))
    if not 0 < place.number <= len(source_of(fitting[0])):
        raise InputError(f"{place.file} has no line {place.number}")
    return place


def shaders_with(
    subjects: Sequence[InspectedShader], place: Place, name: str | None = None
) -> list[InspectedShader]:
    """The shaders that have code on that line and, if one is given, that name."""
    found = [each for each in subjects if place[:2] in each.files and each.code.tokens_on(place)]
    if not found:
        raise InputError(f"{place} has no shader code, or only a directive or an #if that is off")
    if name is None:
        return found
    named = [each for each in found if name.lower() in each.name.lower()]
    if not named:
        names = "; ".join(each.name for each in found)
        raise InputError(f"no shader {name!r} has {place}; there are {names}")
    return named


def is_named(file: File, name: str) -> bool:
    path, tab = file
    wanted = name.replace("\\", "/").lower()
    if tab:  # The file's own name means its Image tab.
        names = {tab.lower(), Place(*file, 0).file.lower(), f"{path.name}:{tab}".lower()}
        if wanted in names or tab != "Image":
            return wanted in names
    is_same = Path(name).resolve() == path.resolve()
    return is_same or path.as_posix().lower().endswith(f"/{wanted}")
