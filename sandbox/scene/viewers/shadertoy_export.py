"""The JSON that Shadertoy exports, or that its API gives."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from sandbox.assets.media.kinds import Kind
from sandbox.errors import InputError
from sandbox.glsl.source import Line, code_lines
from sandbox.scene.viewers.channels import InputChannel, Shape, of_media
from sandbox.sources import Sources, read_json

MAX_BYTES = 100_000_000

# The site's own numbers for its buffers, and its API's. A tab can have any name.
_LETTERS = dict(zip(("4dXGR8", "XsXGR8", "4sXGR8", "XdfGR8"), "ABCD", strict=True))
_LETTERS |= dict(zip(("257", "258", "259", "260"), "ABCD", strict=True))
_CUBE = ("4dX3Rr", "41")
_SHAPES: dict[str, Shape] = {"cubemap": "samplerCube", "volume": "sampler3D"}
_MEDIA: dict[str, Kind] = {"music": "sound", "video": "video", "volume": "volume"}
_LIVE: dict[str, tuple[Kind, str]] = {
    "musicstream": ("sound", "is a stream, and nothing is downloaded"),
    "mic": ("sound", "is a microphone"),
    "webcam": ("video", "is a webcam"),
}


class Tab(NamedTuple):
    name: str
    kind: str  # "buffer", "cubemap" or "image"
    lines: list[Line]  # after those of Common
    channels: dict[str, InputChannel]


class Export(NamedTuple):
    title: str
    tabs: list[Tab]  # in drawing order
    notes: list[str]


def is_export(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def read_export(path: Path, sources: Sources) -> Export:
    with _reading(path) as document:
        shader, *others = _shaders_in(document)
        notes = [f"it holds {1 + len(others)} shaders, and this is the first"] if others else []
        by_kind = _tabs_by_kind(shader)
        if "sound" in by_kind:
            notes.append("its Sound tab is left out: making sound is not supported")
        drawn = _drawn_tabs(by_kind, path)
        outputs = {_id(tab): name for name, tab in list(drawn.items())[:-1]}
        common = [
            line
            for tab in by_kind.get("common", ())
            for line in code_lines(tab["code"], path, _name(tab))
        ]
        tabs = []
        for name, tab in drawn.items():
            lines = common + code_lines(tab["code"], path, name)
            channels = {
                f"iChannel{int(given['channel'])}": _channel(given, outputs, path, sources)
                for given in tab.get("inputs") or ()
            }
            tabs.append(Tab(name, _kind(tab), lines, channels))
        info = shader.get("info") or {}
        return Export(str(info.get("name", "")), tabs, notes)


def tab_texts(path: Path) -> dict[str, str]:
    """The code of each tab, by the name that its lines have."""
    with _reading(path) as document:
        return {name: tab["code"] for name, tab in _tabs_with_code(document, path).items()}


def with_tab_texts(path: Path, texts: Mapping[str, str], files: Mapping[Path, str]) -> str:
    """The export as JSON, with other code in these tabs, and other names for these files."""
    with _reading(path) as document:
        tabs = _tabs_with_code(document, path)
        for name, text in texts.items():
            tabs[name]["code"] = text
        for given in (each for tab in tabs.values() for each in tab.get("inputs") or ()):
            found = _on_disk(_file_of(given), path.parent, Sources(path.parent))
            if found and found in files:
                given["filepath"] = files[found]
        return json.dumps(document, indent=1)


@contextmanager
def _reading(path: Path) -> Iterator[Any]:
    document = read_json(path, MAX_BYTES, "a Shadertoy export")
    try:
        yield document
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
        raise InputError(f"{path} is not a Shadertoy export: it has no tabs (renderpass)") from None


def _shaders_in(document: Any) -> list[Any]:
    shaders = document if isinstance(document, list) else document.get("shaders") or [document]
    return [shaders[0].get("Shader", shaders[0]), *shaders[1:]]


def _tabs_by_kind(shader: Any) -> dict[str, list[Any]]:
    by_kind: dict[str, list[Any]] = {}
    for tab in shader["renderpass"]:
        by_kind.setdefault(_kind(tab), []).append(tab)
    return by_kind


def _drawn_tabs(by_kind: dict[str, list[Any]], path: Path) -> dict[str, Any]:
    """The tabs that draw, in drawing order, each under a unique name."""
    if "image" not in by_kind:
        sound = ", and sound is not supported" if "sound" in by_kind else ""
        raise InputError(f"{path} has no Image tab{sound}")
    buffers = sorted(
        by_kind.get("buffer", ()), key=lambda tab: _LETTERS.get(_id(tab), _name(tab)[-1:])
    )
    drawn = [*buffers, *by_kind.get("cubemap", ())[:1], by_kind["image"][0]]
    names = [_name(tab) for tab in drawn]
    names = [f"{name} {n + 1}" if names.count(name) > 1 else name for n, name in enumerate(names)]
    return dict(zip(names, drawn, strict=True))


def _tabs_with_code(document: Any, path: Path) -> dict[str, Any]:
    by_kind = _tabs_by_kind(_shaders_in(document)[0])
    return {_name(tab): tab for tab in by_kind.get("common", ())} | _drawn_tabs(by_kind, path)


def _kind(tab: Any) -> Any:
    return tab.get("type") or "image"


def _name(tab: Any) -> str:
    return str(tab.get("name") or str(_kind(tab)).title())


def _id(tab: Any) -> str:
    return next((str(output["id"]) for output in tab.get("outputs") or ()), "")


def _channel(given: Any, outputs: dict[str, str], path: Path, sources: Sources) -> InputChannel:
    kind = given.get("type") or given["ctype"]
    number = str(given.get("id"))
    sampler = {name: str(value).lower() for name, value in (given.get("sampler") or {}).items()}
    filtering = sampler.get("filter", "linear" if kind == "buffer" else "mipmap")
    channel = InputChannel(_SHAPES.get(kind, "sampler2D"), is_keyboard=kind == "keyboard")
    channel.options = {
        "minfilter": filtering,
        "magfilter": filtering,
        "wrapmode": sampler.get("wrap", "clamp" if kind == "buffer" else "repeat"),
        "vflip": sampler.get("vflip", "true"),
        "srgb": sampler.get("srgb", "false"),
    }
    file = _file_of(given)
    missing = f"needs {file.name}, which is not beside the file"
    if kind == "buffer" or number in _CUBE:
        channel.buffer = (path, outputs[number]) if number in outputs else None
        channel.options["stand-in"] = "black"
        channel.lack = "reads a tab that is not in the file"
    elif kind in _LIVE:
        channel.kind, channel.lack = _LIVE[kind]
    elif kind in _MEDIA:
        media = of_media(_on_disk(file, path.parent, sources), _MEDIA[kind], missing)
        return replace(media, options=channel.options)
    elif not channel.is_keyboard:
        faces = ["", "_1", "_2", "_3", "_4", "_5"] if kind == "cubemap" else [""]
        found = [_on_disk(file.with_stem(file.stem + face), path.parent, sources) for face in faces]
        channel.images = [image for image in found if image] if all(found) else []
        channel.lack = missing
    return channel


def _file_of(given: Any) -> PurePosixPath:
    return PurePosixPath(given.get("filepath") or given.get("src") or "unnamed")


def _on_disk(file: PurePosixPath, folder: Path, sources: Sources) -> Path | None:
    below = [part for part in file.parts if part not in ("/", "..")]
    for path in folder.joinpath(*below), folder / file.name:
        sources.track(path)
        if path.is_file():
            return path
    return None
