"""Which files are sound, video, an animation or a volume."""

from pathlib import Path
from typing import Literal

Kind = Literal["sound", "video", "volume"]

_SUFFIXES: dict[Kind, tuple[str, ...]] = {
    "sound": (".mp3", ".ogg", ".oga", ".opus", ".wav", ".flac", ".m4a", ".aac", ".aif", ".aiff"),
    "video": (".mp4", ".m4v", ".webm", ".mov", ".avi", ".mkv", ".ogv"),
    "volume": (".bin", ".npy"),
}


def kind_of(path: Path) -> Kind | None:
    suffix = path.suffix.lower()
    return next((kind for kind, suffixes in _SUFFIXES.items() if suffix in suffixes), None)
