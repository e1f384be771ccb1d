"""Running the ffmpeg of the `video` extra."""

import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from sandbox.errors import InputError
from sandbox.sources import check_not_pointer

INSTALL = "the `video` extra: pip install imageio-ffmpeg miniaudio"
_NICER = 8


class NoSuchStreamError(InputError):
    """The file is whole, but has only the other of sound and video."""


def ffmpeg(for_what: str) -> list[str]:
    """The start of a command that says nothing but its errors."""
    try:
        import imageio_ffmpeg

        program = imageio_ffmpeg.get_ffmpeg_exe()
    except (ImportError, RuntimeError):
        raise InputError(f"{for_what} needs {INSTALL}") from None
    return [program, "-nostdin", "-y", "-loglevel", "error"]


def is_installed() -> bool:
    try:
        return bool(ffmpeg(""))
    except InputError:
        return False


def reading(path: Path, *options: str) -> list[str]:
    """A command with that input. A file that is really a playlist must not reach the network."""
    check_not_pointer(path)
    return [*ffmpeg(path.name), "-protocol_whitelist", "file", *options, "-i", f"file:{path}"]


def lower_priority(decoder: subprocess.Popen[bytes]) -> None:
    """Lower a decoder's priority: it works in bursts that would take the cores from a frame."""
    import psutil  # late, for the sake of the start

    with suppress(psutil.Error):  # It has already ended.
        process = psutil.Process(decoder.pid)
        if sys.platform == "win32":
            process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
        else:
            process.nice(process.nice() + _NICER)


def run(command: list[str], path: Path, kind: str) -> subprocess.CompletedProcess[bytes]:
    """Run the command. If it fails or writes nothing, the file is reported as unreadable."""
    done = subprocess.run(command, capture_output=True)
    if done.returncode or not done.stdout:
        raise unreadable(path, kind, done.stderr)
    return done


def unreadable(path: Path, kind: str, said: bytes) -> InputError:
    if b"matches no streams" in said:
        return NoSuchStreamError(f"{path} has no {kind} in it")
    reason = first_error(said) or "it is empty"
    return InputError(f"{path} is damaged, cut off or not {kind} ({reason})")


def first_error(said: bytes) -> str:
    lines = said.decode(errors="replace").strip().splitlines()
    errors = (line for line in lines if not re.search(r"\[(info|warning)\] ", line))
    return re.sub(r"^(\[.*?\] )+", "", next(errors, "")).rstrip(".")
