"""The parameter values and the view that the panel saves beside a scene.

`fire.py` has `fire.params.json`. Where that name may be another scene's, such as `fire.glsl`'s, it
has `fire.py.params.json`.
"""

import glob
import json
import logging
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sandbox.display.input.events import Point
from sandbox.errors import InputError
from sandbox.outputs import replacing
from sandbox.scene.param import Param, Value, format_value
from sandbox.sources import read_json
from sandbox.streams import printable
from sandbox.world.camera import CameraMoves

log = logging.getLogger(__name__)

VERSION = 1
MAX_BYTES = 1_000_000

_SUFFIX = ".params.json"


@dataclass
class View(CameraMoves):
    """Many shaders take their camera from the mouse, so its last drag is part of the view."""

    dragged_from: Point = (0.0, 0.0)
    dragged_to: Point = (0.0, 0.0)


def params_file(scene: Path) -> Path:
    """The file that the scene's values are read from."""
    if _by_full_name(scene).is_file() or _owner(scene) not in (scene, None):
        return _by_full_name(scene)
    return _by_stem(scene)


def file_to_save(scene: Path) -> Path:
    """A file that does not name its scene is read by all of its namesakes, so none replaces it."""
    path = params_file(scene)
    is_shared = path == _by_stem(scene) and path.is_file() and _owner(scene) is None
    return _by_full_name(scene) if is_shared and _namesakes(scene) else path


def read_saved(scene: Path) -> dict[str, Any]:
    """A file written by hand may be just the names and values."""
    path = params_file(scene)
    document = _read(path)
    if _is_versioned(document):
        if (version := document["format_version"]) not in (VERSION, str(VERSION)):
            raise InputError(f"{path} has format {version!r}; this sandbox reads {VERSION}")
        document = document.get("params")
    if not isinstance(document, dict):
        raise InputError(f"{path} does not hold parameters, as names with values")
    return document


def read_view(scene: Path) -> View | None:
    path = params_file(scene)
    document = _read(path)
    if not (_is_versioned(document) and document.get("view")):
        return None
    import msgspec  # late, for the sake of the start

    try:
        view = msgspec.convert(document["view"], View)
    except msgspec.ValidationError as error:
        raise InputError(f"{path} has a view that cannot be read: {error}") from None
    if not np.isfinite(np.hstack(astuple(view))).all():
        raise InputError(f"{path} has a view that is not all numbers")
    return view


def fitting(
    values: Mapping[str, Any], params: Mapping[str, Param[Any]], source: Path
) -> dict[str, Value]:
    """The values that still fit the parameters.

    The scene may have changed since they were stored.
    """
    kept = {}
    for name, value in values.items():
        try:
            if name not in params:
                raise InputError(f"the scene has no parameter {name!r}")
            kept[name] = params[name].parse(value)
        except InputError as error:
            log.warning("%s: %s, so that is left out", source.name, printable(str(error)))
    return kept


def mention_saved(scene: Path, overridden: Mapping[str, object], for_whom: str) -> None:
    used = {name: value for name, value in read_saved(scene).items() if name not in overridden}
    parts = [f"{name}={format_value(value)}" for name, value in used.items()]
    if read_view(scene):
        parts.append("and its view" if parts else "its view")
    if parts:
        log.warning("Using %s%s: %s", params_file(scene).name, for_whom, printable(" ".join(parts)))


def save(scene: Path, values: Mapping[str, Value], view: View | None = None) -> Path:
    lines = (f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in values.items())
    opening = f'{{"format_version": {VERSION}, "scene": {json.dumps(scene.name)}, "params": {{\n'
    ending = f', "view": {json.dumps(vars(view))}' if view and view != View() else ""
    path = file_to_save(scene)
    with replacing(path) as draft:
        draft.write_text(opening + ",\n".join(lines) + f"\n}}{ending}}}\n", encoding="utf-8")
    return path


def _by_stem(scene: Path) -> Path:
    return scene.with_suffix(_SUFFIX)


def _by_full_name(scene: Path) -> Path:
    return scene.with_name(scene.name + _SUFFIX)


def _read(path: Path) -> Any:
    return read_json(path, MAX_BYTES, "a file of parameters") if path.is_file() else {}


def _is_versioned(document: object) -> bool:
    """Whether the document is as `save` writes it, and not just names and values."""
    return isinstance(document, dict) and "format_version" in document


def _namesakes(scene: Path) -> list[Path]:
    """The other files beside it that differ only in their ending."""
    alike = scene.parent.glob(f"{glob.escape(scene.stem)}.*")
    return [path for path in alike if path.stem == scene.stem and path != scene]


def _owner(scene: Path) -> Path | None:
    """The scene that saved the file which it shares with its namesakes, if that file says."""
    document = _read(_by_stem(scene))
    if not _is_versioned(document):
        return None
    candidates = [scene, *_namesakes(scene)]
    return next((path for path in candidates if path.name == document.get("scene")), None)
