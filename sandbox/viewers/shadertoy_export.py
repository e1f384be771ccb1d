"""The JSON that Shadertoy exports, or that its API gives."""

import logging
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from sandbox.errors import InputError
from sandbox.glsl.source import Line, code_lines
from sandbox.sources import Sources, read_json
from sandbox.viewers.channels import Channel, Shape

log = logging.getLogger(__name__)

MAX_BYTES = 100_000_000

# The site's own numbers for its buffers, and its API's. A tab can have any name.
_LETTERS = dict(zip(("4dXGR8", "XsXGR8", "4sXGR8", "XdfGR8"), "ABCD", strict=True))
_LETTERS |= dict(zip(("257", "258", "259", "260"), "ABCD", strict=True))
_CUBE = ("4dX3Rr", "41")
_SHAPES: dict[str, Shape] = {"cubemap": "samplerCube", "volume": "sampler3D"}
_UNSUPPORTED = dict.fromkeys(("music", "musicstream", "mic"), "sound")
_UNSUPPORTED |= {"video": "video", "webcam": "video", "volume": "a volume"}


class Tab(NamedTuple):
    name: str
    kind: str  # "buffer", "cubemap" or "image"
    lines: list[Line]  # after those of Common
    channels: dict[str, Channel]


class Export(NamedTuple):
    title: str
    tabs: list[Tab]  # in drawing order
    notes: list[str]


def read_export(path: Path, sources: Sources) -> Export:
    document = read_json(path, MAX_BYTES, "a Shadertoy export")
    try:
        return _export(document, path, sources)
    except (LookupError, TypeError, AttributeError, ValueError):
        raise InputError(f"{path} is not a Shadertoy export: it has no tabs (renderpass)") from None


def _export(document: Any, path: Path, sources: Sources) -> Export:
    shaders = document if isinstance(document, list) else document.get("shaders") or [document]
    shader = shaders[0].get("Shader", shaders[0])
    notes = [f"it holds {len(shaders)} shaders, and this is the first"] * (len(shaders) > 1)
    by_kind: dict[str, list[Any]] = {}
    for tab in shader["renderpass"]:
        by_kind.setdefault(tab.get("type") or "image", []).append(tab)
    notes += ["its Sound tab is left out: sound is not supported"] * ("sound" in by_kind)
    if "image" not in by_kind:
        raise InputError(f"{path} has no Image tab" + ", and sound is not supported" * bool(notes))
    buffers = sorted(
        by_kind.get("buffer", ()), key=lambda tab: _LETTERS.get(_id(tab), _name(tab)[-1:])
    )
    drawn = [*buffers, *by_kind.get("cubemap", ())[:1], by_kind["image"][0]]
    names = [_name(tab) for tab in drawn]
    names = [f"{name} {n + 1}" if names.count(name) > 1 else name for n, name in enumerate(names)]
    outputs = {_id(tab): name for tab, name in zip(drawn[:-1], names, strict=False)}
    common = [
        line
        for tab in by_kind.get("common", ())
        for line in code_lines(tab["code"], path, _name(tab))
    ]
    tabs = [
        Tab(
            name,
            tab.get("type") or "image",
            common + code_lines(tab["code"], path, name),
            {
                f"iChannel{int(i['channel'])}": _channel(i, outputs, path, sources)
                for i in tab.get("inputs") or ()
            },
        )
        for tab, name in zip(drawn, names, strict=True)
    ]
    return Export(str((shader.get("info") or {}).get("name", "")), tabs, notes)


def _name(tab: Any) -> str:
    return str(tab.get("name") or str(tab.get("type") or "image").title())


def _id(tab: Any) -> str:
    return next((str(output["id"]) for output in tab.get("outputs") or ()), "")


def _channel(given: Any, outputs: dict[str, str], path: Path, sources: Sources) -> Channel:
    kind, number = given.get("type") or given["ctype"], str(given.get("id"))
    sampler = {name: str(value).lower() for name, value in (given.get("sampler") or {}).items()}
    filtering = sampler.get("filter", "linear" if kind == "buffer" else "mipmap")
    channel = Channel(_SHAPES.get(kind, "sampler2D"), is_keyboard=kind == "keyboard")
    channel.options = {
        "minfilter": filtering,
        "magfilter": filtering,
        "wrapmode": sampler.get("wrap", "clamp" if kind == "buffer" else "repeat"),
        "vflip": sampler.get("vflip", "true"),
        "srgb": sampler.get("srgb", "false"),
    }
    file = PurePosixPath(given.get("filepath") or given.get("src") or "unnamed")
    if kind == "buffer" or number in _CUBE:
        channel.buffer = (path, outputs[number]) if number in outputs else None
        channel.options["stand-in"], channel.lack = "black", "reads a tab that is not in the file"
    elif kind in _UNSUPPORTED:
        channel.lack = f"is {_UNSUPPORTED[kind]}, which is not supported"
        channel.options["stand-in"] = "black" if _UNSUPPORTED[kind] == "sound" else "noise"
    elif not channel.is_keyboard:
        faces = ["", "_1", "_2", "_3", "_4", "_5"] if kind == "cubemap" else [""]
        found = [_on_disk(file.with_stem(file.stem + face), path.parent, sources) for face in faces]
        channel.images = [image for image in found if image] if all(found) else []
        channel.lack = f"needs {file.name}, which is not beside the file"
    return channel


def _on_disk(file: PurePosixPath, folder: Path, sources: Sources) -> Path | None:
    below = [part for part in file.parts if part not in ("/", "..")]
    for path in folder / file.name, folder.joinpath(*below):
        sources.track(path)
        if path.is_file():
            return path
    return None
