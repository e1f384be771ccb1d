"""From the drawn scene to the screen: antialiasing, bloom, the scene's post effects, upscaling."""

from __future__ import annotations

from typing import TYPE_CHECKING

import moderngl

from sandbox.gpu.profiler import Profiler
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
        self._compiled: dict[str, Shader] = {}

    def apply(
        self,
        source: moderngl.Framebuffer,
        screen: moderngl.Framebuffer,
        bloom: float,
        posts: list[PostEffect],
    ) -> None:
        self._ctx.enable_only(moderngl.NOTHING)
        passes = [("antialias", self._shader("resolve"))] if source.samples else []
        passes += [("bloom", self._shader("bloom"))] if bloom else []
        passes += [(post.name, post.shader) for post in posts]
        if source.size != screen.viewport[2:] or not passes:
            passes.append(("upscale", self._shader("copy")))
        while passes:
            name, shader = passes.pop(0)
            with self._profiler.section(f"({name})"):
                if shader is self._compiled.get("bloom"):
                    shader["u_glow"] = self._glow(source).color_attachments[0]
                    shader["u_strength"] = bloom
                spare = f"effect {len(passes) % 2}"
                target = self._targets.picture(spare, source.size) if passes else screen
                _run(shader, source, target)
            source = target

    def _glow(self, source: moderngl.Framebuffer) -> moderngl.Framebuffer:
        size = scaled(source.size, min(1.0, _GLOW_HEIGHT / source.height))
        glow, across = (self._targets.picture(name, size) for name in ("glow", "glow across"))
        _run(self._shader("bloom_bright"), source, glow)
        blur = self._shader("bloom_blur")
        for step, start, end in ((1 / size[0], 0), glow, across), ((0, 1 / size[1]), across, glow):
            blur["u_step"] = step
            _run(blur, start, end)
        return glow

    def _shader(self, name: str) -> Shader:
        if name not in self._compiled:
            self._compiled[name] = built_in(self._ctx, f"{name}.frag", vertex="fullscreen.vert")
        return self._compiled[name]


def _run(shader: Shader, source: moderngl.Framebuffer, target: moderngl.Framebuffer) -> None:
    target.use()
    if "u_frame" in shader:
        shader["u_frame"] = source.color_attachments[0]
    shader.draw()
