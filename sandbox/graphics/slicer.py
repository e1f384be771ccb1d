"""Drawing a slow shader a slice at a time, so that something else can happen in between."""

import math
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager, nullcontext

import moderngl

from sandbox.gpu.call_log import LOG
from sandbox.gpu.driver import driver_of
from sandbox.gpu.state import DrawingState
from sandbox.graphics.passes import Pass
from sandbox.timing.clocks import Clock
from sandbox.timing.slices import CpuSliceSize, GpuSliceSize, Remainder, SliceSize


class Slicer:
    """While it has a listener, the full-screen draws in the renderer's passes go through `draw`.

    Each slice is the whole draw under a scissor, so the pixels are the same. The listener is called
    after each slice and each pass, with the GPU idle. It may draw, but must leave the drawing state
    as it was. What is learnt of a shader's cost is kept until `forget_costs`.
    """

    def __init__(self, ctx: moderngl.Context, clock: Clock) -> None:
        self.listener: Callable[[], None] | None = None
        self.is_at_work = False  # It has a listener, and a frame's passes are being run.
        self.forecast = 0.0  # how long the draw under way will take in all; 0 if that is unknown
        self._ctx = ctx
        self._driver = driver_of(ctx)
        self._clock = clock
        self._state = DrawingState(ctx)
        self._slice_time = 0.0
        self._keeps_whole = False
        self._sizes: dict[Hashable, SliceSize] = {}
        self._picture: moderngl.Framebuffer | None = None  # the target of the pass under way
        self._skips_picture = False
        self._skips_all = False
        self._draws_expected = 0
        self._draws_done = 0.0

    @property
    def progress(self) -> float:
        """The share of this frame's full-screen draws that is done. A hook may add more."""
        return self._draws_done / max(self._draws_expected, math.ceil(self._draws_done), 1)

    def start(
        self, listener: Callable[[], None], slice_time: float, keeps_whole: bool = False
    ) -> None:
        """With `keeps_whole`, the frame is known to be fast, so no draw is cut."""
        self._keeps_whole = keeps_whole
        self.listener = listener
        self._slice_time = slice_time

    def stop(self) -> None:
        self.listener = None

    def forget_costs(self) -> None:
        self._sizes.clear()

    def run(self, passes: Sequence[Pass], run_some: Callable[[list[Pass]], None]) -> None:
        """Run a frame's passes, by giving one at a time to `run_some`."""
        self.is_at_work = True
        self._skips_picture = False
        self._skips_all = False
        self._draws_expected = sum(each.is_post for each in passes)
        self._draws_done = 0.0
        try:
            for each in passes:
                self._picture = each.target
                run_some([each])
                self._ctx.finish()
                self._call_listener()
        finally:
            self.is_at_work = False

    def expect(self, draws: int) -> None:
        """Note that so many more draws are to come in this frame."""
        self._draws_expected += draws

    def skip_rest(self, buffers_too: bool) -> None:
        """Skip the rest of this frame's picture, and perhaps of the scene's own buffers."""
        self._skips_picture = True
        self._skips_all = buffers_too

    def draw(self, shader: Hashable, render: Callable[[], None]) -> None:
        """`render` draws over the viewport. `shader` names it, also when it is compiled again."""
        if self._is_skipped():
            return
        if self._keeps_whole or not self._can_slice():
            render()
            return
        self._ctx.finish()  # Earlier work must not pass for the first slice's.
        size_type = CpuSliceSize if self._driver.draws_on_cpu else GpuSliceSize
        size = self._sizes.setdefault(shader, size_type(self._slice_time))
        whole = self._state.drawn_area
        remainder = Remainder(whole)
        draws_before = int(self._draws_done)
        counting: Callable[[], AbstractContextManager[None]] = nullcontext
        timed_pixels = 0
        timed_seconds = 0.0
        while remainder.pixels and not self._is_skipped():
            pieces = remainder.take(size.next_of(remainder.pixels))
            started = self._clock()
            with self._state.scissoring() as scissor:
                for piece in pieces:
                    scissor(*piece)
                    with counting():
                        render()
                    counting = LOG.uncounted  # All its slices are one draw.
            self._ctx.finish()
            seconds = self._clock() - started
            pixels = sum(piece.pixels for piece in pieces)
            size.add(pixels, seconds)
            if size.is_settled:
                timed_pixels += pixels
                timed_seconds += seconds
                self.forecast = timed_seconds * whole.pixels / timed_pixels
            self._draws_done = draws_before + 1 - remainder.pixels / whole.pixels
            self._call_listener()
        self.forecast = 0.0

    def _can_slice(self) -> bool:
        state = self._state
        if state.has_open_query:  # It would count the slices, and the listener's drawing.
            return False
        if state.blends and state.is_multisampled:
            return self._driver.multisampled_slices.ok
        return self._driver.slices.ok

    def _is_skipped(self) -> bool:
        if self._skips_picture and self._picture:
            return self._skips_all or self._state.is_bound(self._picture)
        return False

    def _call_listener(self) -> None:
        assert self.listener
        self.is_at_work = False
        try:
            self.listener()
        finally:
            self.is_at_work = True
