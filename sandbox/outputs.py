"""Writing named outputs without losing what was there."""

import io
import math
import os
import re
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from sandbox.errors import InputError

_RETRY_PAUSES = (0.02, 0.1, 0.3, 0.6, 0.0)
_FLUSH_EVERY = 0.004  # So a process that is killed loses no frame that a screen could have shown.


def full_path(name: str | os.PathLike[str]) -> Path:
    """Make a user's path absolute, before any of a scene's code can change the folder."""
    return Path(name).absolute()


def cannot_write(path: Path, cause: OSError | str) -> InputError:
    reason = cause if isinstance(cause, str) else cause.strerror or cause
    return InputError(f"cannot write {path}: {reason}")


def check_output(path: Path | None, suffixes: tuple[str, ...], inputs: Iterable[Path] = ()) -> None:
    """Refuse now what would fail, or destroy an input, after the work is done."""
    if not path:
        return
    if path.is_dir():
        raise cannot_write(path, "it is a folder")
    check_not_input(path, inputs)
    if path.suffix.lower() not in suffixes:
        raise cannot_write(path, f"the name must end in {' or '.join(suffixes)}")
    if not path.parent.is_dir():
        raise cannot_write(path, f"the folder {path.parent} does not exist")
    if path.exists() and not os.access(path, os.W_OK):
        raise cannot_write(path, "it is read-only")
    with _draft_beside(path) as draft:
        if path.is_file():
            path.open("r+b").close()  # Fails on Windows while a spreadsheet has it open.
        draft.touch()


def check_not_input(path: Path | None, inputs: Iterable[Path]) -> None:
    if path and path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise cannot_write(path, "it is an input of this command")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write; it takes the place of `path` only if the block succeeds."""
    with _draft_beside(path) as draft:
        yield draft
        _put_in_place(draft, path.resolve())


class StreamedFile:
    """A file that is written during a run. An older one stays until the first write."""

    def __init__(self, path: Path, opening: str, check_replaceable: Callable[[Path], None]) -> None:
        self._path = path
        self._check_replaceable = check_replaceable
        self._texts = [opening]
        self._file: io.FileIO | None = None
        self._flushed_at = -math.inf

    def write(self, text: str, now: float) -> None:
        """Add text, which reaches the file within a few milliseconds. `now` is the run's time."""
        self._texts.append(text)
        if now - self._flushed_at >= _FLUSH_EVERY:
            self._flushed_at = now
            self._flush()

    def close(self, ending: str = "") -> None:
        if self._file:
            with self._file:
                self._texts.append(ending)
                self._flush()

    def _flush(self) -> None:
        data = "".join(self._texts).encode(errors="replace")
        self._texts = []
        try:
            if self._file is None:
                self._check_replaceable(self._path)
                with replacing(self._path) as draft:
                    draft.write_bytes(data)
                self._file = io.FileIO(self._path, "a")
                return
            while data:  # A filling disk takes part of a write before it refuses.
                data = data[self._file.write(data) :]
        except OSError as error:
            raise cannot_write(self._path, error) from None


def _put_in_place(draft: Path, path: Path) -> None:
    """Windows cannot replace a file that is open elsewhere, if only in a virus scanner."""
    for pause in _RETRY_PAUSES:
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause)
    kept = draft.rename(unused_path(str(path.with_suffix("")), path.suffix))
    raise cannot_write(path, f"another program may have it open. The new one is {kept}")


def check_replaceable(path: Path, is_ours: Callable[[Path], bool], kind: str) -> None:
    """Refuse to replace anything but an empty file or an earlier output of the same kind."""
    with suppress(OSError):  # What cannot be read is not known to be ours.
        if not path.exists() or (path.is_file() and (not path.stat().st_size or is_ours(path))):
            return
    raise cannot_write(path, f"a file of that name exists, and is not {kind}")


def starts_with(pattern: str) -> Callable[[Path], bool]:
    """Make an `is_ours` for text files whose start matches a regular expression."""

    def is_ours(path: Path) -> bool:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return bool(re.match(pattern, file.read(1_000_000)))

    return is_ours


@contextmanager
def _draft_beside(path: Path) -> Iterator[Path]:
    draft = path.resolve().with_name(f".draft-{secrets.token_hex(6)}{path.suffix.lower()}")
    try:
        yield draft
    except OSError as error:
        raise cannot_write(path, error) from None
    finally:
        if draft.exists():
            draft.unlink()


def unused_path(stem: str, suffix: str) -> Path:
    numbered = (Path(f"{stem}-{number:03}{suffix}") for number in count(1))
    return next(path for path in numbered if not path.exists())
