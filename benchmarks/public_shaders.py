"""Other people's shaders cannot be kept here, so SHADERS names a folder of them."""

import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import TypeVar

from sandbox.errors import SandboxError
from sandbox.measure.timers import FinishTimer
from sandbox.runtime.session import Session
from sandbox.runtime.settings import Settings
from sandbox.scene.viewers.shadertoy_export import tab_texts
from sandbox.sizes import Size

T = TypeVar("T")

_PATIENCE = 120.0


def public_shaders() -> list[Path]:
    folder = os.environ.get("SHADERS")
    if not folder:
        print("\nThis benchmark needs SHADERS, a folder of shader files.")
    return sorted(Path(folder).iterdir()) if folder else []


def each_result(trial: Callable[[Path], T | None], count: int) -> Iterator[tuple[Path, T]]:
    """Of the first `count` shaders, or COUNT, for which the trial does not give None.

    It runs in another process, since some shaders hang the driver.
    """
    left = int(os.environ.get("COUNT", count))
    with ExitStack() as stack:
        pool = stack.enter_context(multiprocessing.get_context("spawn").Pool(1))
        for path in public_shaders():
            before = time.perf_counter()
            try:
                result = pool.apply_async(trial, [path]).get(_PATIENCE)
            except multiprocessing.TimeoutError:
                print(f"{path.name} took over {_PATIENCE:g} s.", flush=True)
                pool.terminate()
                pool = stack.enter_context(multiprocessing.get_context("spawn").Pool(1))
                continue
            if result is not None:
                print(f"{path.name}, {time.perf_counter() - before:.1f} s: {result}", flush=True)
                yield path, result
                left -= 1
            if not left:
                return


def single_tab(path: Path) -> str | None:
    """The code of a shader that is all in one text."""
    if path.suffix != ".json":
        return path.read_text("utf-8", errors="replace")
    with suppress(SandboxError):
        texts = tab_texts(path)
        return texts.get("Image") if len(texts) == 1 else None
    return None


@contextmanager
def as_file(code: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "shader.glsl")
        path.write_text(code, "utf-8", errors="replace")
        yield path


@contextmanager
def started(path: Path, size: Size, at: float) -> Iterator[Session]:
    with Session(path, Settings(size=size, headless=True, quality="medium"), "render") as session:
        session.start(FinishTimer)
        session.seek(at)
        yield session


def frame_time(session: Session, frames: int = 5) -> float:
    """Of the frame that it is at, once that has been compiled."""
    times = []
    for _ in range(1 + frames):
        before = time.perf_counter()
        session.timeline.draw()
        session.display.ctx.finish()
        times.append(time.perf_counter() - before)
    session.check_drawing()
    return median(times[1:])
