"""All that differs between OpenGL drivers, as one value for each context.

Where a trial with a known answer can tell, it decides. It runs when its result is first asked for,
so an instrument that is not in use costs nothing. The rest goes by the renderer's name, since
trying it would crash, hang, or slow every start.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal, TypeVar

import moderngl

if TYPE_CHECKING:  # Each trial is imported only when it runs, to keep the start quick.
    from sandbox.gpu.trials.clock import ClockCheck
    from sandbox.gpu.trials.pixels import LoopCheck
    from sandbox.gpu.trials.prices import PriceCheck
    from sandbox.gpu.trials.target import Check, TrialTarget
    from sandbox.gpu.trials.timers import TimerCheck

T = TypeVar("T")
GpuTiming = Literal["timer queries", "finish", "none"]

_SOFTWARE = ("llvmpipe", "softpipe", "SwiftShader", "Software Renderer", "Basic Render Driver")

NO_OPENGL = "software, with no OpenGL"  # the renderer of a program that has no context


class Driver:
    """Each trial runs at most once, in `ctx`, which must then be current. It leaves the drawing
    state as it was. A watched program's driver has no `ctx`, and so has only its traits by name.
    """

    def __init__(self, renderer: str, ctx: moderngl.Context | None = None) -> None:
        self.renderer = renderer
        self._ctx = ctx
        is_llvmpipe = renderer.startswith("llvmpipe")  # and not under zink, which also names it
        self.draws_on_cpu = any(name in renderer for name in _SOFTWARE)
        # Its drawing is done by a pool of threads in this process, while a GL call waits for them.
        self.draws_in_threads = is_llvmpipe
        # It times only the last tile of each thread. With enough cores, that passes any trial.
        self.has_false_timers = is_llvmpipe
        # Copying from a window to a texture takes ten times as long as reading and uploading.
        self.copies_window_slowly = is_llvmpipe
        # Its anisotropic filter can take minutes over one pixel that is seen edge-on.
        self.has_unbounded_anisotropy = "llvmpipe" in renderer
        # Its buffers outlive their context and still point into it, so the next one can crash.
        self.must_keep_contexts = renderer.startswith("zink")

    @cached_property
    def picture(self) -> Check:
        """Whether what is drawn can be read back."""
        from sandbox.gpu.trials.pixels import check_picture

        return self._tried(check_picture)

    @cached_property
    def slices(self) -> Check:
        """Whether a draw in slices has the pixels of a whole one."""
        from sandbox.gpu.trials.pixels import check_slices

        return self._tried(check_slices)

    @cached_property
    def multisampled_slices(self) -> Check:
        """llvmpipe's scissor lets half of the next pixel's samples through, to be blended twice."""
        from sandbox.gpu.trials.pixels import check_slices

        return self._tried(partial(check_slices, is_multisampled=True))

    @cached_property
    def loops(self) -> LoopCheck:
        from sandbox.gpu.trials.pixels import check_loops

        return self._tried(check_loops)

    @cached_property
    def timers(self) -> TimerCheck:
        """No timer query may be running when this is first asked for."""
        from sandbox.gpu.trials.timers import check_timers

        return self._tried(check_timers)

    @cached_property
    def clock(self) -> ClockCheck:
        from sandbox.gpu.trials.clock import check_clock

        return self._tried(partial(check_clock, draws_on_cpu=self.draws_on_cpu))

    @cached_property
    def prices(self) -> PriceCheck:
        from sandbox.gpu.trials.prices import check_prices

        return self._tried(partial(check_prices, price_list="cpu" if self.draws_on_cpu else "gpu"))

    @property
    def gpu_timing(self) -> GpuTiming:
        """The best way to time the GPU here."""
        if self.has_false_timers:
            return "finish"
        if not self.timers.finish_waits:
            return "none"
        return "timer queries" if self.timers.agrees else "finish"

    @property
    def why_blind(self) -> str | None:
        """The reason that its pictures or its times cannot be had, if there is one."""
        if not self.picture.ok:
            return self.picture.text
        return "no amount of work takes any time here" if self.gpu_timing == "none" else None

    def _tried(self, trial: Callable[[TrialTarget], T]) -> T:
        from sandbox.gpu.trials.target import borrowed_canvas

        assert self._ctx
        with borrowed_canvas(self._ctx) as canvas:
            return trial(canvas)


def driver_of(ctx: moderngl.Context) -> Driver:
    if "sandbox_driver" not in vars(ctx):
        vars(ctx)["sandbox_driver"] = Driver(ctx.info["GL_RENDERER"], ctx)
    driver: Driver = vars(ctx)["sandbox_driver"]
    return driver
