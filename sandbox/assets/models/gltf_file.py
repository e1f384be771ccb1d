"""A glTF document, and the data that it points to."""

import base64
import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from sandbox.assets.images import decode_image
from sandbox.assets.models.model_file import MAX_TRIANGLES, ModelFile
from sandbox.errors import InputError
from sandbox.sources import check_size
from sandbox.streams import printable
from sandbox.world.arrays import Pixels

MAX_BUFFER_BYTES = 2_000_000_000

_DRAWN = {
    *("KHR_texture_transform", "KHR_mesh_quantization", "KHR_materials_unlit"),
    *("KHR_materials_emissive_strength", "EXT_texture_webp", "EXT_mesh_gpu_instancing"),
}
_NOT_ABOUT_LOOKS = ("KHR_xmp",)
_CAN_BE_LEFT_OUT = ("KHR_materials_", "KHR_lights_", "KHR_animation_pointer")
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_LISTS = (
    *("accessors", "animations", "buffers", "bufferViews", "images", "materials", "meshes"),
    *("nodes", "samplers", "scenes", "skins", "textures"),
)
_VERSION_1 = re.compile(rb'"asset"\s*:\s*\{(?:[^{}]|\{[^{}]*\})*?"version"\s*:\s*"?([01])\b')


class JsonObject(dict[str, Any]):
    """An object of the document. Its properties are also attributes, and a missing one is None."""

    def __getattr__(self, name: str) -> Any:
        return self.get(name)


class GltfFile:
    """Making one refuses a file that cannot be drawn. Buffers and images are read once, if used."""

    def __init__(self, file: ModelFile) -> None:
        self.file = file
        text, self._binary = _read(file)
        given = json.loads(text, object_hook=JsonObject, parse_float=_number)
        document = JsonObject(dict.fromkeys(_LISTS, ()) | given)
        self.document = document
        for name in document.extensionsRequired or ():
            if name not in _DRAWN and not name.startswith(_CAN_BE_LEFT_OUT + _NOT_ABOUT_LOOKS):
                raise InputError(
                    f"{file.path} uses {name}, which is not supported; export it without"
                )
        _check_version(file, document.asset or {})
        for name in (*(document.extensionsUsed or ()), *_extensions_in(document)):
            if name not in _DRAWN and not name.startswith(_NOT_ABOUT_LOOKS):
                file.leave_out(name)
        self.image = cache(self._image)
        self._buffer = cache(self._read_buffer)

    def array(self, number: int) -> NDArray[Any]:
        """An accessor's rows. Normalised integers become floats."""
        accessor = self.document.accessors[number]
        if not 0 <= accessor.count <= 3 * MAX_TRIANGLES:
            self.file.check_triangles(abs(accessor.count))
        shape = accessor.count, _WIDTHS[accessor.type]
        rows = self._rows(accessor, shape, accessor.componentType)
        if sparse := accessor.sparse:
            places = self._rows(sparse.indices, (sparse.count, 1), sparse.indices.componentType)
            rows = rows.copy()
            rows[places[:, 0]] = self._rows(
                sparse["values"], (sparse.count, shape[1]), accessor.componentType
            )
        if accessor.normalized and rows.dtype.kind != "f":
            rows = np.maximum(_normalized(rows), -1)
        return rows

    def fractions(self, number: int) -> NDArray[Any]:
        """Read an accessor of colours or weights, whose integers are normalised whatever the file
        says.
        """
        rows = self.array(number)
        return rows if rows.dtype.kind == "f" else _normalized(rows)

    def _rows(self, source: Any, shape: tuple[int, int], component: int) -> NDArray[Any]:
        dtype = np.dtype(_COMPONENTS[component])
        if source.bufferView is None:
            return np.zeros(shape, dtype)
        row_bytes = shape[1] * dtype.itemsize
        stride = self.document.bufferViews[source.bufferView].byteStride or row_bytes
        data = self._view(source.bufferView)
        start = source.byteOffset or 0
        if start + stride * (shape[0] - 1) + row_bytes > len(data):
            raise ValueError("an accessor runs past its data")
        return np.ndarray(shape, dtype, data, start, (stride, dtype.itemsize))

    def _view(self, number: int) -> memoryview:
        view = self.document.bufferViews[number]
        return memoryview(self._buffer(view.buffer))[view.byteOffset or 0 :][: view.byteLength]

    def _read_buffer(self, number: int) -> bytes | memoryview:
        uri = self.document.buffers[number].uri
        if not uri:
            return self._binary
        if uri.startswith("data:"):
            return _embedded(uri)
        if not (path := self.file.find(self._name(uri))):
            raise InputError(f"{self.file.path} needs {uri}, which is missing")
        check_size(path, MAX_BUFFER_BYTES, "a model's data")
        return path.read_bytes()

    def _image(self, number: int) -> Pixels | None:
        image = self.document.images[number]
        if image.uri and not image.uri.startswith("data:"):
            return self.file.image(self._name(image.uri))
        data = _embedded(image.uri) if image.uri else bytes(self._view(image.bufferView))
        return decode_image(data, f"image {number} of {self.file.path}")

    def _name(self, uri: str) -> str:
        return uri if "%" in uri and self.file.find(uri) else unquote(uri)


def extension(owner: Any, name: str) -> Any:
    return (owner.extensions or {}).get(name)


def _normalized(integers: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(integers / np.float32(np.iinfo(integers.dtype).max))


def _check_version(file: ModelFile, asset: dict[str, Any]) -> None:
    """A later 2.x may add things that can be ignored, unless the file says that it needs them."""
    version = str(asset.get("version", "2.0"))
    if re.match(r"[3-9]|\d\d", version):
        raise InputError(printable(f"{file.path} is glTF {version}, which is not supported"))
    needed = str(asset.get("minVersion", "2.0"))
    if tuple(map(int, re.findall(r"\d+", needed)[:2])) > (2, 0):
        file.leave_out(f"what glTF {needed} adds, which its minVersion asks for")


def _extensions_in(value: object) -> Iterator[str]:
    """Find the extensions anywhere in the JSON, since `extensionsUsed` does not always list them
    all.
    """
    if isinstance(value, list):
        for member in value:
            yield from _extensions_in(member)
    elif isinstance(value, dict):
        yield from value.get("extensions") or ()
        for name, member in value.items():
            if name != "extras" and isinstance(member, list | dict):
                yield from _extensions_in(member)


def _embedded(uri: str) -> bytes:
    return base64.b64decode(uri.partition(",")[2] + "==")


def _number(text: str) -> float:
    """glTF lets an index or a count be written as 1.0."""
    number = float(text)
    return int(number) if number.is_integer() else number


def _read(file: ModelFile) -> tuple[str, bytes | memoryview]:
    """The document's JSON, and the data that follows it in a binary file."""
    data = file.path.read_bytes()
    is_binary = data.startswith(b"glTF")
    is_version_1 = data[4:5] == b"\1" if is_binary else _VERSION_1.search(data)
    if is_version_1:
        raise InputError(f"{file.path} is glTF 1, which is not supported; convert it to glTF 2")
    if not is_binary:
        if b"\0" in data[:200]:
            raise InputError(f"{file.path} is neither binary glTF nor UTF-8 text")
        return data.decode("utf-8-sig", errors="replace"), b""
    if int.from_bytes(data[8:12], "little") > len(data):
        raise ValueError("it is shorter than its header says")
    json_end = 20 + int.from_bytes(data[12:16], "little")
    return data[20:json_end].decode().rstrip("\0"), memoryview(data)[json_end + 8 :]
