"""Each format's file as trimesh needs it, and the faults that trimesh would not notice."""

import json
import logging
import re
from pathlib import Path
from typing import Any

from sandbox.errors import InputError

log = logging.getLogger(__name__)

_FLOAT, _TRIANGLE_FAN = 5126, 6
_HARMLESS_EXTENSIONS = ("KHR_materials_", "KHR_lights_", "EXT_texture_webp")


def prepared(path: Path) -> bytes:
    """Raises ValueError if the file is cut off."""
    prepare = {".obj": _obj, ".mtl": _mtl, ".stl": _stl, ".ply": _ply, ".gltf": _gltf, ".glb": _glb}
    return prepare[path.suffix.lower()](path.read_bytes(), path)


def _text(data: bytes) -> str:
    return re.sub(r"\r\n?", "\n", data.decode("utf-8-sig", errors="replace"))


def _statements(data: bytes) -> str:
    """One to a line, with no comments, tabs or outer spaces."""
    return re.sub(r"(?m)^ +| +$|(^| +)#.*", "", _text(data).replace("\t", " "))


def _obj(data: bytes, _path: Path) -> bytes:
    text = _statements(data)
    if re.search(r"\n(f|v|vn)( +\S+){0,2}\Z", text[-200:]):
        raise ValueError("its last line is incomplete")
    if re.search(r"(?m)^f .*-", text):
        text = _with_absolute_indices(text)
    if re.search(r"(?m)^f +\d+/\d", text) and re.search(r"(?m)^f +\d+( |//)", text):
        # One face without texture coordinates would cost its neighbours theirs.
        untextured = re.compile(r"(?<= )(\d+)(?://(\d+))?(?= |$)")
        text = re.sub(r"(?m)^f .*", lambda f: untextured.sub(_with_first_uv, f[0]), text)
    return text.encode()


def _with_first_uv(corner: re.Match[str]) -> str:
    return "/".join(filter(None, (corner[1], "1", corner[2])))


def _with_absolute_indices(obj: str) -> str:
    """A negative index counts back from its own line; trimesh counts from the end of the file."""
    counts = {"v": 0, "vt": 0, "vn": 0}

    def absolute(corner: str) -> str:
        indices = zip(corner.split("/"), counts.values(), strict=False)
        return "/".join(str(seen + 1 + int(n)) if n[:1] == "-" else n for n, seen in indices)

    lines = obj.split("\n")
    for number, line in enumerate(lines):
        keyword, _, rest = line.partition(" ")
        if keyword in counts:
            counts[keyword] += 1
        elif keyword == "f":
            lines[number] = " ".join([keyword, *map(absolute, rest.split())])
    return "\n".join(lines)


def _mtl(data: bytes, _path: Path) -> bytes:
    text = re.sub(r"(?m)^Kd +(\S+)$", r"Kd \1 \1 \1", _statements(data))
    return re.sub(r"(?m)^map_Kd( +-\w+( +(-?[\d.]+|on|off))+)+ ", "map_Kd ", text).encode()


def _stl(data: bytes, _path: Path) -> bytes:
    if b"endsolid" in data[-1000:].lower():
        return _text(data).encode()
    length = 84 + 50 * int.from_bytes(data[80:84], "little")
    if len(data) < length:
        raise ValueError("it ends before its last triangle")
    return data[:length]


def _ply(data: bytes, _path: Path) -> bytes:
    head, end, body = data.partition(b"end_header")
    header = _text(head)
    if "texturefile" not in header.lower():  # With no image, they would only hide the colours.
        header = re.sub(r"(?m)^(property \w+) ((texture_)?[stuv])$", r"\1 unused_\2", header)
    if "format ascii" in header:
        body = _text(body).encode()
        if len(body.strip().splitlines()) < sum(map(int, re.findall(r"element \w+ (\d+)", header))):
            raise ValueError("it has fewer lines than its header says")
    return header.encode() + end + body


def _glb(data: bytes, path: Path) -> bytes:
    if int.from_bytes(data[8:12], "little") > len(data):
        raise ValueError("it is shorter than its header says")
    end = 20 + int.from_bytes(data[12:16], "little")
    text = _gltf(data[20:end], path)
    text += b" " * (-len(text) % 4)
    lengths = (n.to_bytes(4, "little") for n in (20 + len(text) + len(data) - end, len(text)))
    return b"".join([data[:8], *lengths, data[16:20], text, data[end:]])


def _gltf(data: bytes, path: Path) -> bytes:
    document = json.loads(_text(data))
    if unsupported := _unsupported(document):
        raise InputError(f"{path} uses {unsupported}, which is not supported; export it without")
    if "KHR_texture_transform" in document.get("extensionsUsed", ()):
        log.warning("%s: KHR_texture_transform is ignored, so textures may be misplaced", path)
    for node in document.get("nodes", ()):
        node.pop("camera", None)  # trimesh drops a camera's node, and its children with it.
    return json.dumps(document).encode()


def _unsupported(document: Any) -> str | None:
    for extension in document.get("extensionsRequired", ()):
        if not extension.startswith((*_HARMLESS_EXTENSIONS, "KHR_texture_transform")):
            return str(extension)
    for primitive in (p for mesh in document.get("meshes", ()) for p in mesh["primitives"]):
        used = {name: document["accessors"][n] for name, n in primitive["attributes"].items()}
        if primitive.get("mode") == _TRIANGLE_FAN:
            return "a triangle fan"
        if "sparse" in used.get("POSITION", ()):
            return "a sparse accessor"
        if used.get("TEXCOORD_0", {}).get("componentType", _FLOAT) != _FLOAT:
            return "quantised texture coordinates"
    return None
