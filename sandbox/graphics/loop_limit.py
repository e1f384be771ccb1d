"""Noticing that llvmpipe has cut a shader's loops short, which it does without a word."""

from functools import cached_property
from pathlib import Path

import moderngl
import numpy as np

from sandbox.glsl.dialect import ShaderStage, Stages
from sandbox.glsl.source import Line, built_in_code
from sandbox.glsl.tokens import mentions
from sandbox.glsl.wrap_main import IMAGE_EXTENSIONS, with_image_writes
from sandbox.gpu.driver import driver_of

LOOP_TEXEL = "sandbox_loop_texel"  # the uniform that takes the shader's texel

_IMAGE_UNIT = 31  # llvmpipe's last
# Never true, but the compiler cannot tell. Zink would unroll a loop that went by uniforms alone.
_NEVER: dict[ShaderStage, str] = {
    "vertex": "gl_VertexID == -9",
    "geometry": "gl_PrimitiveIDIn == -9",
    "fragment": "gl_FragCoord.x == -9.0",
    "compute": "gl_WorkGroupID.x == 0xFFFFFFF0u",
}
_MOST_FILES = 255
_TEXELS = 1 + _MOST_FILES  # The first is unused, since a uniform of 0 passes for one that is unset.


class LoopLimit:
    """Each file with a loop has a texel, which its shader sets if it was cut short.

    On a driver that runs loops to their ends, it leaves the shaders as they are.
    """

    def __init__(self, ctx: moderngl.Context) -> None:
        self._ctx = ctx
        self._files: list[Path] = []

    def checked(self, stages: Stages) -> Stages:
        """The stages, with the check added to each one that has a loop of its author."""
        return stages | {
            stage: _with_check(lines, stage)
            for stage, lines in stages.items()
            if _has_loop(lines) and self._applies
        }

    def texel_of(self, path: Path) -> int:
        if path not in self._files and len(self._files) < _MOST_FILES:
            self._files.append(path)
        self._flags.bind_to_image(_IMAGE_UNIT, read=False)
        return 1 + self._files.index(path) if path in self._files else _MOST_FILES

    def take_failure(self) -> str | None:
        """Say which shaders were cut short since the last call, if any. It waits for the GPU."""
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
        return set(IMAGE_EXTENSIONS) <= ctx.extensions and driver_of(ctx).loops.are_cut_short

    @cached_property
    def _flags(self) -> moderngl.Texture:
        return self._ctx.texture((_TEXELS, 1), 1, bytes(4 * _TEXELS), dtype="u4")


def _has_loop(lines: list[Line]) -> bool:
    return mentions((line for line in lines if line.is_authors), "for", "while")


def _with_check(lines: list[Line], stage: ShaderStage) -> list[Line]:
    ours = [f"#define SANDBOX_LOOP_UNIT {_IMAGE_UNIT}", f"#define SANDBOX_NEVER ({_NEVER[stage]})"]
    ours += built_in_code("loop_check.glsl")
    return with_image_writes(lines, stage, ours, "", "sandbox_check_loops();")
