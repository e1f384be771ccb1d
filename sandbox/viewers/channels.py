"""What a shader file's samplers are wired to."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from sandbox.errors import InputError
from sandbox.glsl.source import SHADER_SUFFIXES, file_named
from sandbox.sources import Sources

Shape = Literal["sampler1D", "sampler2D", "sampler3D", "samplerCube"]
PassKey = tuple[Path, str]  # a file, and which of its tabs or glslViewer buffers
BufferSize = tuple[int, int] | float  # pixels, or a share of the picture's

_UNSUPPORTED = {
    "sound": (".mp3", ".ogg", ".wav", ".flac", ".m4a"),
    "video": (".mp4", ".webm", ".mov", ".avi", ".mkv", ".ogv"),
}
_FACE_NAMES = (
    "px nx py ny pz nz",
    "posx negx posy negy posz negz",
    "e w u d n s",
    "east west up down north south",
)


@dataclass
class Channel:
    """Images, another pass or the keyboard; with none of those, a stand-in."""

    shape: Shape = "sampler2D"
    images: list[Path] = field(default_factory=list)  # one, or the six faces of a cube
    buffer: PassKey | None = None
    is_keyboard: bool = False
    buffer_size: BufferSize = 1.0
    lack: str = "has no image"  # why it is a stand-in
    error: str | None = None  # in place of a stand-in, if the shader reads it
    # Each as VS Code's extension names it, in lower case: wrapmode, minfilter, magfilter, and our
    # own vflip and srgb.
    options: dict[str, str] = field(default_factory=dict)

    @property
    def is_stand_in(self) -> bool:
        return not (self.images or self.buffer or self.is_keyboard)


def wired(target: str, own: PassKey, folder: Path, sources: Sources, place: str) -> Channel:
    """From a name as `#iChannel0` or `--set` gives it."""
    name = file_named(target)
    suffix = Path(name).suffix.lower()
    if name in ("self", "keyboard"):
        return Channel(buffer=own if name == "self" else None, is_keyboard=name == "keyboard")
    if kind := next((kind for kind, ends in _UNSUPPORTED.items() if suffix in ends), None):
        return Channel(lack=f"is {kind} ({target}), which is not supported")
    if "://" in name:
        return Channel(lack=f"is a web address ({target}), and nothing is downloaded")
    is_cube, failure = "{}" in name, None
    for faces in _FACE_NAMES if is_cube else ["{}"]:
        try:
            paths = [sources.find(name.replace("{}", face), folder) for face in faces.split()]
        except InputError as error:
            failure = failure or f"{place}: {error}"
            continue
        if suffix in SHADER_SUFFIXES:
            return Channel(buffer=(paths[0], ""))
        return Channel("samplerCube" if is_cube else "sampler2D", paths)
    return Channel("samplerCube" if is_cube else "sampler2D", error=failure)
