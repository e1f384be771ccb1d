"""Plain OpenGL calls, for what moderngl does not offer."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import c_char_p, c_double, c_float, c_int, c_ubyte, c_uint, c_void_p
from typing import Any

import moderngl

from sandbox.gpu.adapter import function_loader, sampler_name

# OpenGL's names that several files need.
READ_FRAMEBUFFER = 0x8CA8
DRAW_FRAMEBUFFER_BINDING = 0x8CA6
COLOR_BUFFER_BIT = 0x4000
TEXTURE0 = 0x84C0
TEXTURE_2D = 0xDE1
BLEND = 0xBE2
DEPTH_TEST = 0xB71
SCISSOR_TEST = 0xC11
SCISSOR_BOX = 0xC10
VIEWPORT = 0xBA2
CURRENT_QUERY = 0x8865
TIMESTAMP = 0x8E28
BLEND_FACTORS = 0x80C9, 0x80C8, 0x80CB, 0x80CA  # source and destination, for RGB and then alpha
BLEND_EQUATIONS = 0x8009, 0x883D
COUNTING_QUERIES = 0x8914, 0x8C2F, 0x8C87  # samples, any samples, primitives
TIME_ELAPSED = 0x88BF
QUERY_RESULT = 0x8866

_LINK_STATUS = 0x8B82
_DEPTH_BUFFER_BIT = 0x100
_FIRST_FACE = 0x8515
_WRAP_S = 0x2802
_MIRRORED_REPEAT = 0x8370
_TEXTURE_KINDS = TEXTURE_2D, 0x806F, 0x8513, 0x8C1A  # with 3D, cube and array
_SIGNATURES: dict[str, tuple[Any, ...]] = {  # the result, then the arguments
    "glActiveTexture": (None, c_uint),
    "glBeginQuery": (None, c_uint, c_uint),
    "glBindBuffer": (None, c_uint, c_uint),
    "glBindFramebuffer": (None, c_uint, c_uint),
    "glBindSampler": (None, c_uint, c_uint),
    "glBindTexture": (None, c_uint, c_uint),
    "glBindVertexArray": (None, c_uint),
    "glBlendEquationSeparate": (None, c_uint, c_uint),
    "glBlendEquationSeparatei": (None, *[c_uint] * 3),
    "glBlendFuncSeparate": (None, *[c_uint] * 4),
    "glBlendFuncSeparatei": (None, *[c_uint] * 5),
    "glBlitFramebuffer": (None, *[c_int] * 8, c_uint, c_uint),
    "glClear": (None, c_uint),
    "glClearColor": (None, *[c_float] * 4),
    "glClearDepth": (None, c_double),
    "glClipControl": (None, c_uint, c_uint),
    "glColorMask": (None, *[c_ubyte] * 4),
    "glColorMaski": (None, c_uint, *[c_ubyte] * 4),
    "glCopyTexSubImage2D": (None, c_uint, *[c_int] * 7),
    "glCreateProgram": (c_uint,),
    "glCullFace": (None, c_uint),
    "glDeleteProgram": (None, c_uint),
    "glDeleteQueries": (None, c_int, c_void_p),
    "glDeleteShader": (None, c_uint),
    "glDepthFunc": (None, c_uint),
    "glDepthMask": (None, c_ubyte),
    "glDisable": (None, c_uint),
    "glDisablei": (None, c_uint, c_uint),
    "glEnable": (None, c_uint),
    "glEnablei": (None, c_uint, c_uint),
    "glEndQuery": (None, c_uint),
    "glFinish": (None,),
    "glFlush": (None,),
    "glGenQueries": (None, c_int, c_void_p),
    "glGetAttachedShaders": (None, c_uint, c_int, c_void_p, c_void_p),
    "glGetDoublev": (None, c_uint, c_void_p),
    "glGetError": (c_uint,),
    "glGetFloati_v": (None, c_uint, c_uint, c_void_p),
    "glGetInteger64v": (None, c_uint, c_void_p),
    "glGetIntegeri_v": (None, c_uint, c_uint, c_void_p),
    "glGetIntegerv": (None, c_uint, c_void_p),
    "glGetProgramiv": (None, c_uint, c_uint, c_void_p),
    "glGetQueryiv": (None, c_uint, c_uint, c_void_p),
    "glGetQueryObjectui64v": (None, c_uint, c_uint, c_void_p),
    "glGetString": (c_char_p, c_uint),
    "glIsEnabled": (c_ubyte, c_uint),
    "glIsEnabledi": (c_ubyte, c_uint, c_uint),
    "glIsProgram": (c_ubyte, c_uint),
    "glIsQuery": (c_ubyte, c_uint),
    "glPixelStorei": (None, c_uint, c_int),
    "glPolygonMode": (None, c_uint, c_uint),
    "glPrimitiveRestartIndex": (None, c_uint),
    "glQueryCounter": (None, c_uint, c_uint),
    "glReadPixels": (None, *[c_int] * 4, c_uint, c_uint, c_void_p),
    "glSamplerParameteri": (None, c_uint, c_uint, c_int),
    "glScissor": (None, *[c_int] * 4),
    "glScissorIndexed": (None, c_uint, *[c_int] * 4),
    "glTexParameteri": (None, c_uint, c_uint, c_int),
    "glUseProgram": (None, c_uint),
    "glViewport": (None, *[c_int] * 4),
    "glViewportIndexedf": (None, c_uint, *[c_float] * 4),
}


class Functions:
    """The OpenGL functions that moderngl does not offer, by their own names."""

    def __init__(
        self, source: moderngl.Context | Callable[[str], int], keep_gil: bool = False
    ) -> None:
        """`source` is a context, or gives a function's address.

        After a call that lets go of the GIL, a busy thread can keep it for a millisecond. So calls
        that are many and quick should `keep_gil`.
        """
        self._address_of = source if callable(source) else function_loader(source)
        # 64-bit Windows has one calling convention, and a WINFUNCTYPE would count its arguments.
        self._type = ctypes.PYFUNCTYPE if keep_gil else ctypes.CFUNCTYPE

    def __getattr__(self, name: str) -> Any:
        result, *arguments = _SIGNATURES[name]
        if c_float not in arguments and c_double not in arguments:
            arguments = []  # ctypes passes integers and arrays as they are, in a third of the time.
        function = self._type(result, *arguments)(self._address_of(name))
        setattr(self, name, function)
        return function

    def integer(self, name: int) -> int:
        value = c_int()
        self.glGetIntegerv(name, ctypes.byref(value))
        return value.value

    def rectangle(self, name: int) -> tuple[int, int, int, int]:
        values = (c_int * 4)()
        self.glGetIntegerv(name, values)
        return values[0], values[1], values[2], values[3]


def copy_color(
    target: moderngl.Framebuffer,
    source: moderngl.Framebuffer,
    size: tuple[int, int],
    source_size: tuple[int, int] | None = None,
) -> None:
    """moderngl's own copy never scales, and takes the depth too, whose format in a window is
    unknown.
    """
    _blit(target, source, size, source_size or size, COLOR_BUFFER_BIT)


def copy_depth(target: moderngl.Framebuffer, source: moderngl.Framebuffer) -> None:
    """Of several samples, it takes one."""
    _blit(target, source, target.size, target.size, _DEPTH_BUFFER_BIT)


def copy_to_texture(texture: moderngl.Texture, unit: int, area: tuple[int, int, int, int]) -> None:
    """From the bound framebuffer to the same place in `texture`, which stays bound to `unit`."""
    texture.use(unit)
    Functions(texture.ctx).glCopyTexSubImage2D(TEXTURE_2D, 0, *area[:2], *area)


def unbind_textures(ctx: moderngl.Context) -> None:
    gl = Functions(ctx)
    for unit in range(ctx.info["GL_MAX_COMBINED_TEXTURE_IMAGE_UNITS"]):
        gl.glActiveTexture(TEXTURE0 + unit)
        for kind in _TEXTURE_KINDS:
            gl.glBindTexture(kind, 0)


def copy_to_cube_face(cube: moderngl.TextureCube, face: int) -> None:
    """From the bound framebuffer."""
    cube.use(cube.ctx.default_texture_unit)
    Functions(cube.ctx).glCopyTexSubImage2D(_FIRST_FACE + face, 0, 0, 0, 0, 0, *cube.size)


def mirror_texture(texture: moderngl.Texture, axis: int) -> None:
    """Make it repeat back and forth: along u for 0, and v for 1."""
    texture.use(texture.ctx.default_texture_unit)
    Functions(texture.ctx).glTexParameteri(TEXTURE_2D, _WRAP_S + axis, _MIRRORED_REPEAT)


def mirror_sampler(sampler: moderngl.Sampler) -> None:
    for axis in range(2):
        Functions(sampler.ctx).glSamplerParameteri(
            sampler_name(sampler), _WRAP_S + axis, _MIRRORED_REPEAT
        )


def _blit(
    target: moderngl.Framebuffer,
    source: moderngl.Framebuffer,
    size: tuple[int, int],
    source_size: tuple[int, int],
    what: int,
) -> None:
    gl = Functions(target.ctx)
    bound = target.ctx.fbo
    target.use()
    gl.glBindFramebuffer(READ_FRAMEBUFFER, source.glo)
    gl.glBlitFramebuffer(0, 0, *source_size, 0, 0, *size, what, moderngl.NEAREST)
    bound.use()


def is_unit_empty(ctx: moderngl.Context, unit: int, binding: int) -> bool:
    """`binding` is OpenGL's name for a kind of texture, such as GL_TEXTURE_BINDING_2D."""
    gl = Functions(ctx)
    gl.glActiveTexture(TEXTURE0 + unit)  # moderngl sets it before every use.
    return not gl.integer(binding)


@contextmanager
def freeing_failed_program(ctx: moderngl.Context) -> Iterator[None]:
    """moderngl leaves the program, and the stages that did compile, when a later stage does not."""
    gl = Functions(ctx)
    probe = gl.glCreateProgram()
    gl.glDeleteProgram(probe)
    try:
        yield
    except moderngl.Error:
        for program in probe, probe + 1:  # A driver either reuses the name or takes the next.
            linked = c_int(1)
            if gl.glIsProgram(program):
                gl.glGetProgramiv(program, _LINK_STATUS, ctypes.byref(linked))
            if not linked.value:
                shaders = (c_uint * 8)()
                gl.glGetAttachedShaders(program, len(shaders), None, shaders)
                for shader in filter(None, shaders):
                    gl.glDeleteShader(shader)
                gl.glDeleteProgram(program)
        raise
