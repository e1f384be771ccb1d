"""`Watch`: the HUD and the causes of hitches, from inside a program with its own loop."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal, Self

from sandbox.gpu.current_context import current_context
from sandbox.gpu.gl import VIEWPORT, Functions
from sandbox.measure.spans import Label
from sandbox.measure.summary import Figures
from sandbox.sizes import Size
from sandbox.sources import PathLike
from sandbox.watch.surface import Shape, Surface, unseen_swap
from sandbox.watch.watcher import Watcher, WatchOptions


class Watch:
    """Measures a loop of your own, and draws the HUD over its picture.

        with Watch(capture="run.csv") as watch:
            while running:
                draw()
                watch.frame()
                swap()

    Leaving the block prints the summary. Bad options raise at once. After that it never raises: a
    fault turns it off with one message.
    """

    def __init__(
        self,
        capture: PathLike | None = None,
        trace: PathLike | None = None,
        hud: Literal["compact", "full", "fps", "off"] = "compact",
        fps: float | None = None,
        corner: str | None = None,
    ) -> None:
        program = Path(sys.argv[0] if sys.argv else "")
        self._name = program.stem.strip("-") or "program"
        self._options = WatchOptions.given(capture, trace, hud, fps, corner)
        self._options.check([program])
        self._watcher = Watcher(self._name, self._options)
        self._size: Size | None = None
        self._scale = 1.0

    def __enter__(self) -> Self:
        self._watcher = Watcher(self._name, self._options)
        self._watcher.open()
        return self

    def __exit__(self, *_: object) -> None:
        self._watcher.close("no frame was seen; call `watch.frame()` before each swap")

    def frame(self, size: Size | None = None, scale: float = 1.0) -> None:
        """Call it before each swap, with the picture drawn and its context current.

        The HUD goes into the framebuffer that is bound. `size` is that framebuffer's in pixels, and
        is taken from the viewport unless given. `scale` enlarges the HUD on a HiDPI screen.
        """
        self._size = size
        self._scale = scale
        followed = self._watcher.followed
        if followed and followed.context and followed.context.is_current():
            self._watcher.swap(followed.surface, unseen_swap)
        else:
            native = current_context()
            window = native and native.handle
            surface = Surface(window, self._shape, lambda: None, uses_opengl=bool(native))
            self._watcher.swap(surface, unseen_swap)

    def figures(self) -> Figures:
        """The figures of the frames so far, inside the block or after it."""
        return self._watcher.figures()

    @contextmanager
    def timed(self, name: str) -> Iterator[None]:
        """Give the block a row of its own, with its CPU and GPU time."""
        watcher = self._watcher
        section = ExitStack()
        if followed := watcher.followed:
            watcher.guarded(section.enter_context, followed.section(Label("section", str(name))))
        try:
            yield
        finally:
            watcher.guarded(section.close)

    def _shape(self) -> Shape:
        native = current_context()
        if not native:
            return Shape(self._size or (0, 0))
        gl = Functions(native.address_of)
        left, bottom, width, height = gl.rectangle(VIEWPORT)
        size = self._size or (left + width, bottom + height)
        return Shape(size, self._scale, is_bound=True)
