"""From what the user typed to a scene's file."""

import os
from difflib import get_close_matches
from pathlib import Path

from sandbox import bundled
from sandbox.assets.models import MODEL_SUFFIXES
from sandbox.errors import InputError
from sandbox.glsl.source import SHADER_SUFFIXES

SUFFIXES = (".py", *SHADER_SUFFIXES, ".json", *MODEL_SUFFIXES)
OWN_SCENES = Path("scenes")


def named_scenes() -> dict[str, Path]:
    """The bundled scenes and those in ./scenes, which win. Some may be mere helper modules."""
    found = {
        path.stem: path.absolute()
        for folder in (bundled.SCENES, OWN_SCENES)
        for path in sorted(folder.glob("*"))
        if path.suffix.lower() in (".py", *SHADER_SUFFIXES) and path.stem[0] not in "._"
    }
    return dict(sorted(found.items()))


def find_scene(name: str) -> Path:
    path = Path(os.path.abspath(name))  # noqa: PTH100 - keeps links
    named = named_scenes()
    is_file = os.path.isfile(path)  # noqa: PTH113 - Path raises on a name that is too long
    if is_file and path.suffix.lower() in SUFFIXES:
        return path
    if name.removesuffix(".py") in named:
        return named[name.removesuffix(".py")]
    module = Path(*name.split(".")).absolute().with_suffix(".py") if _is_dotted(name) else None
    if module and os.path.isfile(module):  # noqa: PTH113
        return module
    if os.path.isdir(path):  # noqa: PTH112
        raise InputError(
            f"{name} is a folder; name the scene's file in it, as in {Path(name, 'main.py')}"
        )
    if path.suffix.lower() == ".jsonl" or name == "replay":
        raise InputError(f"{name} is not a scene; to play a recording: SCENE --replay FILE.jsonl")
    if is_file:
        raise InputError(f"{name} is not a scene: the kinds are {', '.join(SUFFIXES)}")
    if path.suffix.lower() in SUFFIXES:
        raise InputError(f"there is no file {name}")
    nearest = get_close_matches(name.lower(), named, 1, cutoff=0.4)
    hint = f"did you mean {nearest[0]}? " if nearest else ""
    raise InputError(f"there is no scene {name!r}; {hint}`sandbox list` shows them all")


def _is_dotted(name: str) -> bool:
    return "." in name and all(map(str.isidentifier, name.split(".")))
