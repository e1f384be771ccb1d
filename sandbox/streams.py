"""Standard output and error that outlive their reader.

A closed pipe or terminal must not decide how a command ends: a failed gate piped to `head` has
still failed, and a scene's `teardown` may print.
"""

import errno
import os
import re
import sys
from collections.abc import Callable
from typing import Any, TextIO

from sandbox.errors import InputError

# A broken pipe is EINVAL on Windows, and a closed terminal is EIO.
READER_GONE = (errno.EPIPE, errno.EINVAL, errno.EIO)


class _Stream:
    """After a write fails, it is `unread`, and all further output goes to the null device."""

    def __init__(self, stream: TextIO) -> None:
        self.unread = False
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(lambda: self._stream.write(text))
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except OSError as error:
            self.unread = True
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._stream.fileno())
            if error.errno not in READER_GONE:
                raise InputError(f"cannot write the output: {error.strerror}") from None


def guard_streams() -> None:
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="replace")  # A name from a file may not fit the terminal's encoding.
    sys.stdout, sys.stderr = _Stream(sys.stdout), _Stream(sys.stderr)


def output_is_unread() -> bool:
    return getattr(sys.stdout, "unread", False)


def printable(text: str) -> str:
    """Text from a file must not steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)
