"""Where the trials draw, apart from the scene and from whatever is being measured."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import moderngl
import numpy as np

from sandbox.bundled import BUILT_IN
from sandbox.glsl.dialect import strict, with_extension
from sandbox.glsl.source import joined, read_lines
from sandbox.gpu.adapter import unwatching
from sandbox.gpu.gl import freeing_failed_program
from sandbox.gpu.state import DrawingState
from sandbox.sizes import Size
from sandbox.sources import Sources


@dataclass(frozen=True)
class Check:
    """The outcome of a trial. `text` says what was seen, and what follows from it."""

    ok: bool
    text: str


class TrialTarget:
    """Makes the targets and the full-screen draws of one trial. `owned` frees them all."""

    def __init__(self, ctx: moderngl.Context, owned: ExitStack) -> None:
        self.ctx = ctx
        self._owned = owned

    def target(self, size: Size, dtype: str = "f1", samples: int = 0) -> moderngl.Framebuffer:
        """It is bound and clear."""
        color = self.ctx.renderbuffer(size, dtype=dtype, samples=samples)
        target = self.ctx.framebuffer(color)
        self._owned.callback(color.release)
        self._owned.callback(target.release)
        target.use()
        target.clear()
        return target

    def cover(self, name: str, extension: str | None = None) -> moderngl.VertexArray:
        """What draws that shader over the target. Raises `moderngl.Error` if it is refused."""
        sources = Sources(BUILT_IN)
        vertex = strict(read_lines(BUILT_IN / "fullscreen.vert", sources), "vertex")
        fragment = strict(read_lines(BUILT_IN / name, sources), "fragment")
        if extension:
            fragment = with_extension(fragment, extension)
        with freeing_failed_program(self.ctx):
            program = self.ctx.program(joined(vertex), joined(fragment))
        cover = self.ctx.vertex_array(program, [])
        cover.vertices = 3
        self._owned.callback(program.release)
        self._owned.callback(cover.release)
        return cover


def set_uniform(cover: moderngl.VertexArray, name: str, value: int) -> None:
    """A driver that works the answer out beforehand has dropped the uniform."""
    if name in cover.program:
        cover.program[name] = value


def floats_of(target: moderngl.Framebuffer) -> np.ndarray:
    """A target's values, by row from the bottom, column and component."""
    width, height = target.size
    values = np.zeros((height, width, 4), "f4")  # A driver that draws nothing may write nothing.
    target.read_into(values, components=4, dtype="f4")
    return values


@contextmanager
def borrowed_canvas(ctx: moderngl.Context) -> Iterator[TrialTarget]:
    """The block may come in the middle of any drawing, which goes on as it was."""
    with unwatching(ctx), ExitStack() as owned, DrawingState(ctx).kept(ctx.fbo):
        ctx.enable_only(moderngl.NOTHING)
        ctx.wireframe = False
        yield TrialTarget(ctx, owned)
