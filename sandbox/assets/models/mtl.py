"""The material files of an OBJ."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from sandbox.assets.models.model_file import ModelFile
from sandbox.assets.models.obj_text import ObjBlock, text_blocks
from sandbox.world.arrays import Pixels
from sandbox.world.model.surface import Map, Wrap

_OPTION = re.compile(r"-(\w+)((?:\s+(?:[-+]?[\d.]+|on|off|[rgbmlz])(?=\s))+)\s+")
_NOT_DRAWN = {
    "bump maps": ("bump", "map_bump", "norm", "map_kn", "disp"),
    "specular maps": ("map_ks", "map_ns", "map_pr", "map_pm", "refl"),
    "emissive colours": ("map_ke",),
}


class ObjMaterial(NamedTuple):
    color: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)
    image: Map | None = None
    uv_scale: tuple[float, ...] = (1.0, 1.0)
    uv_offset: tuple[float, ...] = (0.0, 0.0)


class ObjMaterials:
    """`read` each `mtllib` first, and then `get` by name. What is missing is noted in the file."""

    def __init__(self, file: ModelFile) -> None:
        self._file = file
        self._known: dict[str, tuple[Path, dict[str, str]]] = {}
        self._read: set[str] = set()
        self._lacks_a_file = False
        self._maps: dict[object, Map] = {}

    def read(self, names: str) -> None:
        """Read the files of an `mtllib` line, which has either one name with spaces in it or
        several.
        """
        if names in self._read:
            return
        self._read.add(names)
        files = [names] if self._file.find(names) else re.split(r"(?i)(?<=\.mtl)\s+", names)
        for name in files:
            if path := self._file.find(name):
                self._read_file(path)
            else:
                self._file.missing[name] = None
                self._lacks_a_file = True

    def get(self, name: str) -> ObjMaterial:
        if name.lower() not in self._known:
            if self._read and not self._lacks_a_file and name not in ("", "(null)", "None"):
                self._file.missing[f"the material {name}"] = None
            return ObjMaterial()
        folder, settings = self._known.get(name) or self._known[name.lower()]
        for feature, keywords in _NOT_DRAWN.items():
            if settings.keys() & keywords:
                self._file.leave_out(feature)
        if any(_numbers(settings.get("ke", ""))):
            self._file.leave_out("emissive colours")
        options, image = self._image(settings, folder)
        diffuse = _numbers(settings.get("kd", ""))
        if not diffuse or (image and "map_kd" in settings):  # A texture replaces the colour.
            diffuse = [1.0]
        rgb = (diffuse * 3)[:3]  # One number is a grey.
        return ObjMaterial(
            (*rgb, _alpha(settings)),
            image,
            (*_numbers(options.get("s", "")), 1, 1)[:2],
            (*_numbers(options.get("o", "")), 0, 0)[:2],
        )

    def _read_file(self, path: Path) -> None:
        settings: dict[str, str] = {}
        for data in text_blocks(path):
            for _, keyword, rest in ObjBlock(data).statements():
                if keyword == "newmtl":
                    settings = {}
                    self._known[rest] = path.parent, settings
                    self._known.setdefault(rest.lower(), self._known[rest])
                elif rest:
                    settings[keyword] = rest

    def _image(self, settings: dict[str, str], folder: Path) -> tuple[dict[str, str], Map | None]:
        options, name = _split(settings.get("map_kd", ""))
        mask_name = _split(settings.get("map_d", ""))[1]
        wrap: Wrap = "clamp" if "on" in options.get("clamp", "") else "repeat"
        if (key := (folder, name, mask_name, wrap)) not in self._maps:
            color, mask = (self._file.image(n, folder) if n else None for n in (name, mask_name))
            if mask is not None and mask_name != name:
                color = _masked(np.full_like(mask, 255) if color is None else color, mask)
            if color is None:
                return options, None
            self._maps[key] = Map(color, (wrap, wrap))
        return options, self._maps[key]


def _alpha(settings: dict[str, str]) -> float:
    alpha = 1.0
    if opacity := _numbers(settings.get("d", "")):
        alpha = opacity[0]
    elif transparency := _numbers(settings.get("tr", "")):
        alpha = 1 - transparency[0]
    return alpha or 1.0  # Some write 0 for opaque.


def _masked(color: Pixels, mask: Pixels) -> Pixels:
    alpha = Image.fromarray(mask[..., 3 if mask[..., 3].min() < 255 else 0])
    return np.dstack([color[..., :3], np.asarray(alpha.resize(color.shape[1::-1]))])


def _split(statement: str) -> tuple[dict[str, str], str]:
    """A map's options, and its file."""
    options = {}
    while found := _OPTION.match(statement):
        options[found[1]] = found[2]
        statement = statement[found.end() :]
    return options, statement


def _numbers(text: str) -> list[float]:
    numbers = re.findall(r"(?<!\S)[-+]?(?:\d+[.,]?\d*|\.\d+)(?:[eE][-+]?\d+)?(?!\S)", text)
    return [float(number.replace(",", ".")) for number in numbers]
