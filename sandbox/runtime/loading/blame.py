"""Turning an exception into a message about the author's own file and line."""

import linecache
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sandbox.authored import is_authored
from sandbox.errors import HOOK_FAILURES, HookStopped, SandboxError, SceneError
from sandbox.hints import probably_meant
from sandbox.scene.lint.attributes import meant_attribute

_MOST_FRAMES = 6


@contextmanager
def blaming(scene_file: Path) -> Iterator[None]:
    try:
        yield
    except HOOK_FAILURES as error:
        raise blame(error, scene_file) from error


def blame(error: BaseException, scene_file: Path) -> SandboxError:
    linecache.checkcache()
    frames = authored_frames(error)
    if isinstance(error, SandboxError) and not frames:
        return type(error)(*error.args)
    if isinstance(error, SyntaxError) and error.filename and not error.filename.startswith("<"):
        frames.append(traceback.FrameSummary(error.filename, error.lineno or 1, "<module>"))
        what = f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, SandboxError | HookStopped):
        what = str(error)
    else:
        what = traceback.format_exception_only(error)[-1].strip() + _hint(error)
    if not frames:
        return SceneError(f"{scene_file}: {what}")
    callers = [f"  from {frame.filename}:{frame.lineno}" for frame in frames[::-1][:_MOST_FRAMES]]
    if isinstance(error, SceneError):  # A shader's error has its own file and line.
        return SceneError("\n".join([what, *callers]))
    here = frames[-1]
    return SceneError(
        "\n".join([f"{here.filename}:{here.lineno}: {what}", f"    {here.line}", *callers[1:]])
    )


def _hint(error: BaseException) -> str:
    if not (isinstance(error, AttributeError) and error.name and error.obj is not None):
        return ""
    public = (name for name in dir(error.obj) if not name.startswith("_") and name != error.name)
    meant = meant_attribute(type(error.obj), error.name) or probably_meant(error.name, public)
    return f"; did you mean {meant}?" if meant else ""


def authored_frames(error: BaseException) -> list[traceback.FrameSummary]:
    return [f for f in traceback.extract_tb(error.__traceback__) if is_authored(f.filename)]
