"""The sky: drawn behind everything, and into a cube map for metal to mirror."""

import math
from functools import partial

import moderngl

from sandbox.gpu.gl import copy_to_cube_face
from sandbox.graphics.automatic_feed import SKY_SAMPLER
from sandbox.graphics.renderer import Renderer
from sandbox.graphics.shader import Shader
from sandbox.graphics.targets import TargetFormat, make_target
from sandbox.graphics.textures.texture import Texture
from sandbox.world.camera import Camera
from sandbox.world.item import UniformValues

_STILL_SIDE, _MOVING_SIDE = 256, 64  # of the cube map. One that moves is drawn on every frame.
# Where each face looks. lights.glsl turns its look-ups half round about X to match.
_FACES = ((1, 0, 0), (-1, 0, 0), (0, -1, 0), (0, 1, -1e-6), (0, 0, -1), (0, 0, 1))


class Sky:
    """A sky shader and its cube map, which is drawn again only when the sky may have changed."""

    def __init__(self, ctx: moderngl.Context, renderer: Renderer, shader: Shader) -> None:
        self.shader = shader
        self._ctx = ctx
        self._renderer = renderer
        self._cube: moderngl.TextureCube | None = None
        self._drawn_from: object = None

    def draw(self) -> None:
        """Draw the sky into the pass that is under way, wherever nothing has been drawn yet."""
        self._ctx.enable_only(moderngl.DEPTH_TEST)
        self.shader.draw()

    def uniforms(self, hdr: bool, is_read: bool) -> UniformValues:
        """Bring the cube map up to date. Until a shader reads it, the first one is kept."""
        inputs = self._inputs(hdr)
        if not self._cube or (is_read and (inputs is None or inputs != self._drawn_from)):
            self._draw_cube(_MOVING_SIDE if inputs is None else _STILL_SIDE)
            self._drawn_from = inputs
        assert self._cube
        return {SKY_SAMPLER: self._cube, f"{SKY_SAMPLER}_levels": math.log2(self._cube.size[0])}

    def _inputs(self, hdr: bool) -> object:
        """A value that stays equal while the sky does, or None if the sky may change at
        any time.
        """
        textures = self.shader.textures().values()
        is_still = all(isinstance(texture, Texture) for texture in textures)
        if (
            not is_still
            or any(map(self.shader.wants, ("u_time", "iTime")))
            or not self.shader.swappable
        ):
            return None
        return hdr, self.shader.revision, [texture.revision for texture in textures]

    def _draw_cube(self, side: int) -> None:
        if not self._cube or self._cube.size != (side, side):
            self._cube = self._ctx.texture_cube((side, side), 4, dtype="f2")
            self._face = make_target(self._ctx, TargetFormat((side, side), "f2"))
        for number, way in enumerate(_FACES):
            self._renderer.draw_aside(
                self._face, Camera(0, way, 90), None, partial(self._draw_face, number)
            )
        self._cube.build_mipmaps()

    def _draw_face(self, number: int) -> None:
        assert self._cube
        self._ctx.enable_only(moderngl.NOTHING)
        self.shader.draw()
        copy_to_cube_face(self._cube, number)
