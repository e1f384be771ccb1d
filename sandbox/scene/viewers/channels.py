"""What a shader file's samplers are wired to."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from sandbox.assets.media.ffmpeg import INSTALL, is_installed
from sandbox.assets.media.kinds import Kind, kind_of
from sandbox.errors import InputError
from sandbox.glsl.source import SHADER_SUFFIXES, file_named
from sandbox.sizes import Size
from sandbox.sources import Sources

Shape = Literal["sampler1D", "sampler2D", "sampler3D", "samplerCube"]
PassKey = tuple[Path, str]  # a file, and which of its tabs or glslViewer buffers
BufferSize = Size | float  # pixels, or a share of the picture's

_FACE_NAMES = (
    "px nx py ny pz nz",
    "posx negx posy negy posz negz",
    "e w u d n s",
    "east west up down north south",
)


@dataclass
class InputChannel:
    """What a sampler reads: files, another pass or the keyboard, or else a stand-in."""

    shape: Shape = "sampler2D"
    images: list[Path] = field(default_factory=list)  # one file, or the six faces of a cube
    kind: Kind | None = None  # of the file that it has or lacks, unless that is a picture
    buffer: PassKey | None = None
    is_keyboard: bool = False
    buffer_size: BufferSize = 1.0
    lack: str = "has no image"  # why it is a stand-in
    error: str | None = None  # in place of a stand-in, if the shader reads it
    # Each as VS Code's extension names it, in lower case: wrapmode, minfilter, magfilter, and our
    # own vflip and srgb.
    options: dict[str, str] = field(default_factory=dict)

    @property
    def stand_in(self) -> str:
        """The name of the stand-in that it gets if nothing is wired to it."""
        if self.kind == "sound" or self.shape == "sampler1D":
            return "silence"
        if self.shape == "samplerCube":
            return "a plain sky"
        return self.options.get("stand-in", "noise")

    @property
    def is_stand_in(self) -> bool:
        return not (self.images or self.buffer or self.is_keyboard)


def channel_named(
    target: str, own: PassKey, folder: Path, sources: Sources, place: str
) -> InputChannel:
    """The channel that the argument of `#iChannel0` or of `--set` names."""
    name = file_named(target)
    suffix = Path(name).suffix.lower()
    if name == "self":
        return InputChannel(buffer=own)
    if name == "keyboard":
        return InputChannel(is_keyboard=True)
    kind = kind_of(Path(name))
    if "://" in name:
        return InputChannel(
            kind=kind, lack=f"is a web address ({target}), and nothing is downloaded"
        )
    if kind:
        try:
            return of_media(sources.find(name, folder), kind)
        except InputError:
            return of_media(None, kind, lack=f"needs {name}, which is not in {folder}")
    is_cube = "{}" in name
    shape: Shape = "samplerCube" if is_cube else "sampler2D"
    failure = None
    for faces in _FACE_NAMES if is_cube else ["{}"]:
        try:
            paths = [sources.find(name.replace("{}", face), folder) for face in faces.split()]
        except InputError as error:
            failure = failure or f"{place}: {error}"
            continue
        if suffix in SHADER_SUFFIXES:
            return InputChannel(buffer=(paths[0], ""))
        return InputChannel(shape, paths)
    return InputChannel(shape, error=failure)


def of_media(path: Path | None, kind: Kind, lack: str = "") -> InputChannel:
    """The channel of a sound, a video or a volume. Without the file or ffmpeg, it is a stand-in."""
    if path and kind != "volume" and not is_installed():
        lack = f"is {path.name}, which needs {INSTALL}"
        path = None
    if path and kind == "video":
        from sandbox.assets.media.video import lacks_pictures  # late, for the sake of the start

        kind = "sound" if lacks_pictures(path) else kind
    shape: Shape = "sampler3D" if kind == "volume" else "sampler2D"
    return InputChannel(shape, [path] if path else [], kind, lack=lack)
