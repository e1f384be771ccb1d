"""SCENE.params.json: the parameter values that the panel saves beside a scene."""

import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sandbox.errors import InputError
from sandbox.outputs import replacing
from sandbox.scene.param import Param, Value, format_value
from sandbox.sources import read_json
from sandbox.streams import printable

log = logging.getLogger(__name__)

VERSION = 1
MAX_BYTES = 1_000_000


def params_file(scene: Path) -> Path:
    return scene.with_suffix(".params.json")


def read_saved(scene: Path) -> dict[str, Any]:
    """A file written by hand may be just the names and values."""
    if not (path := params_file(scene)).is_file():
        return {}
    document = read_json(path, MAX_BYTES, "a file of parameters")
    if isinstance(document, dict) and "format_version" in document:
        if (version := document["format_version"]) not in (VERSION, str(VERSION)):
            raise InputError(f"{path} has format {version!r}; this sandbox reads {VERSION}")
        document = document.get("params")
    if not isinstance(document, dict):
        raise InputError(f"{path} does not hold parameters, as names with values")
    return document


def fitting(
    values: Mapping[str, Any], params: Mapping[str, Param[Any]], source: Path
) -> dict[str, Value]:
    """The scene may have changed since they were stored."""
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
    if used:
        values = " ".join(f"{name}={format_value(value)}" for name, value in used.items())
        log.warning("Using %s%s: %s", params_file(scene).name, for_whom, printable(values))


def save(scene: Path, values: Mapping[str, Value]) -> Path:
    lines = (f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in values.items())
    text = f'{{"format_version": {VERSION}, "params": {{\n' + ",\n".join(lines) + "\n}}\n"
    with replacing(path := params_file(scene)) as draft:
        draft.write_text(text, encoding="utf-8")
    return path
