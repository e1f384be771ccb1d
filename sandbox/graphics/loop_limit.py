"""Noticing that llvmpipe has cut a shader's loops short, which it does without a word."""

from functools import cached_property
from pathlib import Path

import moderngl
import numpy as np

from sandbox.glsl.dialect import Stages
from sandbox.glsl.loop_check import EXTENSIONS, IMAGE_UNIT, has_loop, may_be_cut, with_loop_check
from sandbox.gpu.driver import driver_of

_MOST_FILES = 255
_TEXELS = 1 + _MOST_FILES  # The first is unused, since a uniform of 0 passes for one that is unset.


class LoopLimit:
    """Each file that may reach the limit has a texel, which its shader sets if it was cut short.

    On a driver that runs loops to their ends, it leaves the shaders as they are.
    """

    def __init__(self, ctx: moderngl.Context) -> None:
        self._ctx = ctx
        self._files: list[Path] = []

    def checked(self, stages: Stages) -> Stages:
        if not (any(map(has_loop, stages.values())) and self._applies):
            return stages
        looping = [stage for stage, lines in stages.items() if may_be_cut(lines)]
        return stages | {stage: with_loop_check(stages[stage], stage) for stage in looping}

    def texel_of(self, path: Path) -> int:
        if path not in self._files and len(self._files) < _MOST_FILES:
            self._files.append(path)
        self._flags.bind_to_image(IMAGE_UNIT, read=False)
        return 1 + self._files.index(path) if path in self._files else _MOST_FILES

    def take_failure(self) -> str | None:
        """About what was drawn since the last call. It waits for that."""
        if not self._files:
            return None
        self._ctx.memory_barrier()
        texels = np.flatnonzero(np.frombuffer(self._flags.read(), "u4"))
        if not len(texels):
            return None
        self._flags.write(bytes(4 * _TEXELS))
        names = " and ".join(str(self._files[texel - 1]) for texel in texels)
        return (
            f"{names}: the picture and its time are wrong, because llvmpipe cuts a shader's loops "
            "off after 65,535 iterations in total.\nUse fewer iterations, or a real GPU."
        )

    @cached_property
    def _applies(self) -> bool:
        ctx = self._ctx
        return set(EXTENSIONS) <= ctx.extensions and driver_of(ctx).loops.are_cut_short

    @cached_property
    def _flags(self) -> moderngl.Texture:
        return self._ctx.texture((_TEXELS, 1), 1, bytes(4 * _TEXELS), dtype="u4")
