"""From the scene to the screen: antialiasing, bloom, post effects, tone mapping, upscaling."""

from functools import cache
from itertools import pairwise

import moderngl

from sandbox.gpu.gl import copy_depth
from sandbox.graphics.passes import Look, Pass, View
from sandbox.graphics.shader import Shader, built_in
from sandbox.graphics.targets import TargetFormat, Targets, scaled
from sandbox.measure.spans import PassName

_GLOW_HEIGHT = 120  # Fixed, so the glow is as wide in a small picture as in a large one.
_GLOW, _GLOW_ACROSS = 2, 3  # Targets 0 and 1 take turns at holding the picture.
_HDR_GLOW_HEIGHTS = (8, 16, 32, 64, 128)  # Each adds a ring, twice as narrow as the last.


class Effects:
    """Makes the passes that follow the scene's. A shader is compiled at first need, and kept."""

    def __init__(self, ctx: moderngl.Context, targets: Targets) -> None:
        self._ctx = ctx
        self._targets = targets
        self._shader = cache(self._compile)

    def passes(
        self, scene: moderngl.Framebuffer, view: View, screen: moderngl.Framebuffer, look: Look
    ) -> list[Pass]:
        """Asking for them is enough to allocate their targets."""
        hdr = look.hdr
        weighs_samples = hdr and not look.is_transparent  # The alpha is their plain mean.
        steps: list[tuple[str, Shader]] = []
        if scene.samples:
            steps.append((PassName.ANTIALIAS, self._shader("resolve", weighs_samples)))
        bloom = [(str(PassName.BLOOM), self._shader("bloom", hdr))] if look.bloom else []
        posts = [(shader.name, shader) for shader in look.posts]
        if hdr:  # Bloom happens in the lens, so fog must not cover it.
            steps += posts + bloom
            if not look.has_floats:
                steps.append((PassName.TONE_MAPPING, self._shader("tone_map")))
        else:
            steps += bloom + posts
        if view.size != screen.viewport[2:] or look.inspected or not steps:
            steps.append((PassName.UPSCALE, self._shader("copy")))
        source = scene
        passes: list[Pass] = []
        for place, (name, shader) in enumerate(steps, 1):
            dtype = "f1" if name == PassName.TONE_MAPPING else look.dtype
            between = TargetFormat(view.size, dtype)
            target = screen if place == len(steps) else self._targets.get(between, place % 2)
            if shader in look.posts:
                passes.append(self._post(shader, source, view, target, scene))
            elif name == PassName.BLOOM:
                passes += self._hdr_glow(source, view) if hdr else self._glow(source, view)
                glow = passes[-1].target.color_attachments[0]
                passes.append(
                    self._pass(
                        name, shader, source, view, target, u_glow=glow, u_strength=look.bloom
                    )
                )
            else:
                passes.append(self._pass(name, shader, source, view, target))
            source = target
        return passes

    def _glow(self, source: moderngl.Framebuffer, view: View) -> list[Pass]:
        size = scaled(view.size, min(1.0, _GLOW_HEIGHT / view.size[1]))
        glow, across = (self._targets.get(TargetFormat(size), n) for n in (_GLOW, _GLOW_ACROSS))
        blur = self._shader("bloom_blur")
        return [
            self._pass(PassName.BLOOM, self._shader("bloom_bright"), source, view, glow),
            self._pass(PassName.BLOOM, blur, glow, view, across, u_step=(1 / size[0], 0)),
            self._pass(PassName.BLOOM, blur, across, view, glow, u_step=(0, 1 / size[1])),
        ]

    def _hdr_glow(self, source: moderngl.Framebuffer, view: View) -> list[Pass]:
        """Shrunk by halves and added up again, so that a brighter light shows wider rings."""
        heights = list(_HDR_GLOW_HEIGHTS)
        while 4 * heights[-1] < view.size[1]:  # One step can shrink by four.
            heights.append(2 * heights[-1])
        formats = [TargetFormat(scaled(view.size, h / view.size[1]), "f2") for h in heights]
        shrunk = [self._targets.get(wanted, _GLOW) for wanted in formats]
        passes = [
            self._pass(PassName.BLOOM, self._shader("bloom_bright", True), source, view, shrunk[-1])
        ]
        for larger, smaller in pairwise(reversed(shrunk)):
            passes.append(
                self._pass(PassName.BLOOM, self._shader("bloom_shrink"), larger, view, smaller)
            )
        for ring, wanted in zip(shrunk[1 : len(_HDR_GLOW_HEIGHTS)], formats[1:], strict=False):
            summed = self._targets.get(wanted, _GLOW_ACROSS)
            wider = passes[-1].target
            grow = self._shader("bloom_grow")
            own = ring.color_attachments[0]
            passes.append(self._pass(PassName.BLOOM, grow, wider, view, summed, u_ring=own))
        return passes

    def _post(
        self,
        shader: Shader,
        source: moderngl.Framebuffer,
        view: View,
        target: moderngl.Framebuffer,
        scene: moderngl.Framebuffer,
    ) -> Pass:
        """The pass of an author's effect. A save may make it read the scene's depth."""

        def draw() -> None:
            self._ctx.enable_only(moderngl.NOTHING)
            shader.uniforms.feed("u_frame", source.color_attachments[0])
            shader.uniforms.feed("u_depth", self._depth_of(scene, shader))
            shader.draw()

        self._depth_of(scene, shader)  # This allocates its target.
        return Pass(shader.name, view, target, draw, is_post=True)

    def _depth_of(self, scene: moderngl.Framebuffer, shader: Shader) -> object:
        if not shader.wants("u_depth"):
            return None
        if not scene.samples:
            return scene.depth_attachment
        merged = self._targets.get(TargetFormat(scene.size, colors=0, depth=True))
        copy_depth(merged, scene)
        return merged.depth_attachment

    def _pass(
        self,
        name: str,
        shader: Shader,
        source: moderngl.Framebuffer,
        view: View,
        target: moderngl.Framebuffer,
        **uniforms: object,
    ) -> Pass:
        draw = shader.bound_draw(u_frame=source.color_attachments[0], **uniforms)
        return Pass(name, view, target, draw)

    def _compile(self, name: str, hdr: bool = False) -> Shader:
        defines = ["HDR"] if hdr else []
        return built_in(self._ctx, f"{name}.frag", vertex="fullscreen.vert", defines=defines)
