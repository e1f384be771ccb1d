"""From the drawn scene to the screen: resolve, bloom, the scene's post effects, upscale."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import moderngl

from sandbox.graphics.profiler import Profiler
from sandbox.graphics.shader import Shader, built_in
from sandbox.graphics.targets import Targets, scaled

if TYPE_CHECKING:
    from sandbox.scene.stage import PostEffect

_GLOW_HEIGHT = 120  # Fixed, so the glow is as wide in a small picture as in a large one.


class Effects:
    def __init__(self, ctx: moderngl.Context, targets: Targets, profiler: Profiler) -> None:
        self._ctx = ctx
        self._targets = targets
        self._profiler = profiler

    def apply(
        self,
        source: moderngl.Framebuffer,
        screen: moderngl.Framebuffer,
        bloom: float,
        posts: list[PostEffect],
    ) -> None:
        self._ctx.enable_only(moderngl.NOTHING)
        if source.samples:
            source = self._resolve(source)
        passes = [("bloom", self._bloom)] if bloom else []
        passes += [(post.name, post.shader) for post in posts]
        enlarging = source.size != screen.viewport[2:]
        if enlarging or not passes:
            passes.append(("upscale" if enlarging else "copy", self._copy))
        while passes:
            name, shader = passes.pop(0)
            left = len(passes)
            target = self._targets.picture(f"effect {left % 2}", source.size) if left else screen
            with self._profiler.section(f"({name})"):
                if bloom and shader is self._bloom:
                    shader["u_glow"] = self._glow(source).color_attachments[0]
                    shader["u_strength"] = bloom
                _run(shader, source, target)
            source = target

    def _resolve(self, source: moderngl.Framebuffer) -> moderngl.Framebuffer:
        resolved = self._targets.picture("resolved", source.size)
        with self._profiler.section("(antialias)"):
            resolved.use()
            self._ctx.copy_framebuffer(resolved, source)
        return resolved

    def _glow(self, source: moderngl.Framebuffer) -> moderngl.Framebuffer:
        size = scaled(source.size, min(1.0, _GLOW_HEIGHT / source.height))
        glow, across = (self._targets.picture(name, size) for name in ("glow", "glow across"))
        _run(self._bright, source, glow)
        for direction, start, end in (((1, 0), glow, across), ((0, 1), across, glow)):
            self._blur["u_step"] = (direction[0] / size[0], direction[1] / size[1])
            _run(self._blur, start, end)
        return glow

    @cached_property
    def _copy(self) -> Shader:
        return built_in(self._ctx, "copy.frag")

    @cached_property
    def _bright(self) -> Shader:
        return built_in(self._ctx, "bloom_bright.frag")

    @cached_property
    def _blur(self) -> Shader:
        return built_in(self._ctx, "bloom_blur.frag")

    @cached_property
    def _bloom(self) -> Shader:
        return built_in(self._ctx, "bloom.frag")


def _run(shader: Shader, source: moderngl.Framebuffer, target: moderngl.Framebuffer) -> None:
    target.use()
    if "u_frame" in shader:
        shader["u_frame"] = source.color_attachments[0]
    shader.draw()
