"""Writing named outputs without losing what was there."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from sandbox.errors import InputError


def cannot_write(path: Path, cause: OSError | str) -> InputError:
    reason = cause if isinstance(cause, str) else cause.strerror or cause
    return InputError(f"cannot write {path}: {reason}")


def check_output(path: Path, suffixes: tuple[str, ...], inputs: Iterable[Path] = ()) -> None:
    """Refuse now what would fail, or destroy an input, after the work is done."""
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
        draft.touch()


def check_not_input(path: Path, inputs: Iterable[Path]) -> None:
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise cannot_write(path, "it is an input of this command")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write; it takes the place of `path` only if the block succeeds."""
    with _draft_beside(path) as draft:
        yield draft
        draft.replace(path.resolve())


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
    return next(path for n in count(1) if not (path := Path(f"{stem}-{n:03}{suffix}")).exists())
