"""From the drawn scene to the screen: antialiasing, bloom, the scene's post effects, upscaling."""

from collections.abc import Sequence

import moderngl

from sandbox.graphics.passes import Pass, View
from sandbox.graphics.shader import Shader, built_in
from sandbox.graphics.targets import TargetFormat, Targets, scaled

_GLOW_HEIGHT = 120  # Fixed, so the glow is as wide in a small picture as in a large one.
_GLOW, _GLOW_ACROSS = 2, 3  # Targets 0 and 1 take turns at holding the picture.


class Effects:
    def __init__(self, ctx: moderngl.Context, targets: Targets) -> None:
        self._ctx = ctx
        self._targets = targets
        self._compiled: dict[str, Shader] = {}

    def passes(
        self,
        source: moderngl.Framebuffer,
        view: View,
        screen: moderngl.Framebuffer,
        upscale: bool,
        bloom: float,
        posts: Sequence[Shader],
    ) -> list[Pass]:
        """Asking for them is enough to allocate their targets."""
        steps = [("antialias", self._shader("resolve"))] if source.samples else []
        steps += [("bloom", self._shader("bloom"))] if bloom else []
        steps += [(shader.name, shader) for shader in posts]
        if upscale or not steps:
            steps.append(("upscale", self._shader("copy")))
        passes: list[Pass] = []
        for place, (name, shader) in enumerate(steps, 1):
            last, uniforms = place == len(steps), {}
            if shader is self._compiled.get("bloom"):
                passes += self._glow(source, view)
                uniforms = {"u_glow": passes[-1].target.color_attachments[0], "u_strength": bloom}
            target = screen if last else self._targets.get(TargetFormat(view.size), place % 2)
            passes.append(self._pass(name, shader, source, view, target, **uniforms))
            source = target
        return passes

    def _glow(self, source: moderngl.Framebuffer, view: View) -> list[Pass]:
        size = scaled(view.size, min(1.0, _GLOW_HEIGHT / view.size[1]))
        glow, across = (self._targets.get(TargetFormat(size), n) for n in (_GLOW, _GLOW_ACROSS))
        view, blur = view._replace(size=size), self._shader("bloom_blur")
        return [
            self._pass("bloom", self._shader("bloom_bright"), source, view, glow),
            self._pass("bloom", blur, glow, view, across, u_step=(1 / size[0], 0)),
            self._pass("bloom", blur, across, view, glow, u_step=(0, 1 / size[1])),
        ]

    def _pass(
        self,
        name: str,
        shader: Shader,
        source: moderngl.Framebuffer,
        view: View,
        target: moderngl.Framebuffer,
        **uniforms: object,
    ) -> Pass:
        def draw() -> None:
            self._ctx.enable_only(moderngl.NOTHING)
            if "u_frame" in shader:
                shader["u_frame"] = source.color_attachments[0]
            for uniform, value in uniforms.items():
                shader[uniform] = value
            shader.draw()

        return Pass(f"({name})", view, target, draw)

    def _shader(self, name: str) -> Shader:
        if name not in self._compiled:
            self._compiled[name] = built_in(self._ctx, f"{name}.frag", vertex="fullscreen.vert")
        return self._compiled[name]
