"""Plain OpenGL calls, for what moderngl does not offer."""

import ctypes
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import c_char_p, c_double, c_float, c_int, c_ubyte, c_uint
from functools import cached_property
from typing import Any

import moderngl
import numpy as np

from sandbox.gpu.adapter import function_loader, sampler_name
from sandbox.gpu.call_log import LOG
from sandbox.sizes import Rectangle, Size

# OpenGL's names that several files need.
READ_FRAMEBUFFER = 0x8CA8
READ_BINDING = 0x8CAA
DRAW_FRAMEBUFFER = 0x8CA9
DRAW_FRAMEBUFFER_BINDING = 0x8CA6
COLOR_BUFFER_BIT = 0x4000
TEXTURE0 = 0x84C0
TEXTURE_2D = 0xDE1
BLEND = 0xBE2
DEPTH_TEST = 0xB71
SCISSOR_TEST = 0xC11
SCISSOR_BOX = 0xC10
VIEWPORT = 0xBA2
SAMPLES = 0x80A9
VERTEX_ARRAY_BINDING = 0x85B5
DEPTH_MASK = 0xB72
PACK_ALIGNMENT = 0xD05
CURRENT_QUERY = 0x8865
TIMESTAMP = 0x8E28
BLEND_FACTORS = 0x80C9, 0x80C8, 0x80CB, 0x80CA  # source and destination, for RGB and then alpha
BLEND_EQUATIONS = 0x8009, 0x883D
SAMPLES_PASSED = 0x8914
TIME_ELAPSED = 0x88BF
QUERY_RESULT = 0x8866
UNSIGNED_BYTE = 0x1401
CURRENT_PROGRAM = 0x8B8D
ACTIVE_TEXTURE = 0x84E0
SAMPLER_BINDING = 0x8919
TEXTURE_BINDING_2D = 0x8069
BACK = 0x405
FRONT_AND_BACK = 0x408
CULL_FACE = 0xB44
DEBUG_OUTPUT = 0x92E0
DEPTH_FUNC = 0xB74
CULLED_FACE = 0xB45
RENDERBUFFER = 0x8D41
LINK_STATUS = 0x8B82
CUBE_MAP = 0x8513
CUBE_FACES = range(0x8515, 0x851B)
RGBA = 0x1908
FLOAT = 0x1406
RENDERER = 0x1F01
VERSION = 0x1F02

# They count samples, any samples, primitives, and any samples conservatively.
_COUNTING_QUERIES = SAMPLES_PASSED, 0x8C2F, 0x8C87, 0x8D6A
_PROFILE_MASK = 0x9126
_CORE_PROFILE_BIT = 1
_DEPTH_BUFFER_BIT = 0x100
_PIXEL_TYPES = {"u1": UNSIGNED_BYTE, "f4": FLOAT}
_WRAP_S = 0x2802
_MIRRORED_REPEAT = 0x8370
_TEXTURE_KINDS = TEXTURE_2D, 0x806F, CUBE_MAP, 0x8C1A  # with 3D, cube and array
# The result, then the arguments. Any other function takes integers and pointers, and gives nothing.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "glClearColor": (None, *[c_float] * 4),
    "glClearDepth": (None, c_double),
    "glViewportIndexedf": (None, c_uint, *[c_float] * 4),
    "glGetString": (c_char_p,),
    **dict.fromkeys(("glCreateProgram", "glCreateShader", "glGenLists", "glGetError"), (c_uint,)),
    "glGetDebugMessageLog": (c_uint,),
    **dict.fromkeys(("glGetAttribLocation", "glGetUniformLocation"), (c_int,)),
    **dict.fromkeys(("glCheckFramebufferStatus", "glGetUniformBlockIndex"), (c_uint,)),
    **dict.fromkeys(("glIsEnabled", "glIsEnabledi", "glIsProgram", "glIsQuery"), (c_ubyte,)),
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
        if not name.startswith("gl"):
            raise AttributeError(name)
        # With no types, ctypes passes integers and arrays as they are, in a third of the time.
        result, *arguments = _SIGNATURES.get(name, (None,))
        function = self._type(result, *arguments)(self._address_of(name))
        setattr(self, name, function)
        return function

    def integer(self, name: int) -> int:
        value = c_int()
        self.glGetIntegerv(name, ctypes.byref(value))
        return value.value

    def string(self, name: int) -> str:
        text: bytes = self.glGetString(name) or b""
        return text.decode(errors="replace")

    @cached_property
    def version(self) -> tuple[int, int]:
        """The version of desktop OpenGL. It is 0.0 for OpenGL ES."""
        found = re.match(r"(\d+)\.(\d+)", self.string(VERSION))
        return (int(found[1]), int(found[2])) if found else (0, 0)

    @cached_property
    def is_modern(self) -> bool:
        return self.version >= (3, 3)

    @cached_property
    def is_compatibility(self) -> bool:
        return self.is_modern and not self.is_core_profile()

    @cached_property
    def counting_queries(self) -> tuple[int, ...]:
        """The kinds of query that would count a draw. The last came with OpenGL 4.3."""
        return _COUNTING_QUERIES if self.version >= (4, 3) else _COUNTING_QUERIES[:-1]

    def has_open_query(self, *other_kinds: int) -> bool:
        """Whether one is open that would count a draw, or is of one of the other kinds."""
        kinds = self.counting_queries + other_kinds
        return any(self.ask("glGetQueryiv", kind, CURRENT_QUERY) for kind in kinds)

    def is_core_profile(self) -> bool:
        """NVIDIA sets neither profile's bit in a context that was made the old way."""
        return bool(self.integer(_PROFILE_MASK) & _CORE_PROFILE_BIT)

    def ask(self, function: str, *arguments: object) -> int:
        """The integer that one of the `glGet...iv` functions gives."""
        values = (c_int * 4)()
        getattr(self, function)(*arguments, values)
        return int(values[0])

    def read_pixels(self, bottom: int, width: int, height: int, dtype: str) -> np.ndarray:
        """Read a row of RGBA for each pixel. It needs the settings of `plain_reading`."""
        pixels = np.zeros((width * height, 4), dtype)
        address = ctypes.c_void_p(pixels.ctypes.data)
        self.glReadPixels(0, bottom, width, height, RGBA, _PIXEL_TYPES[dtype], address)
        return pixels

    def shaders_of(self, program: int) -> Iterator[int]:
        shaders = (c_uint * 16)()
        self.glGetAttachedShaders(program, len(shaders), None, shaders)
        return filter(None, shaders)

    def rectangle(self, name: int) -> Rectangle:
        values = (c_int * 4)()
        self.glGetIntegerv(name, values)
        return values[0], values[1], values[2], values[3]


def copy_color(
    target: moderngl.Framebuffer,
    source: moderngl.Framebuffer,
    size: Size,
    source_size: Size | None = None,
) -> None:
    """moderngl's own copy never scales, and takes the depth too, whose format in a window is
    unknown.
    """
    _blit(target, source, size, source_size or size, COLOR_BUFFER_BIT)


def copy_depth(target: moderngl.Framebuffer, source: moderngl.Framebuffer) -> None:
    """Copy the depth from one framebuffer to another. Of several samples, it takes one."""
    _blit(target, source, target.size, target.size, _DEPTH_BUFFER_BIT)


def copy_to_texture(texture: moderngl.Texture, unit: int, area: Rectangle) -> None:
    """Copy from the bound framebuffer to the same place in `texture`, bound to `unit`."""
    texture.use(unit)
    LOG.note_copy()
    Functions(texture.ctx).glCopyTexSubImage2D(TEXTURE_2D, 0, *area[:2], *area)


def unbind_textures(ctx: moderngl.Context) -> None:
    gl = Functions(ctx)
    for unit in range(ctx.info["GL_MAX_COMBINED_TEXTURE_IMAGE_UNITS"]):
        gl.glActiveTexture(TEXTURE0 + unit)
        for kind in _TEXTURE_KINDS:
            gl.glBindTexture(kind, 0)


def copy_to_cube_face(cube: moderngl.TextureCube, face: int) -> None:
    """Copy the bound framebuffer into one face of a cubemap."""
    cube.use(cube.ctx.default_texture_unit)
    LOG.note_copy()
    Functions(cube.ctx).glCopyTexSubImage2D(CUBE_FACES[face], 0, 0, 0, 0, 0, *cube.size)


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
    size: Size,
    source_size: Size,
    what: int,
) -> None:
    gl = Functions(target.ctx)
    bound = target.ctx.fbo
    target.use()
    gl.glBindFramebuffer(READ_FRAMEBUFFER, source.glo)
    LOG.note_copy()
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
            if gl.glIsProgram(program) and not gl.ask("glGetProgramiv", program, LINK_STATUS):
                for shader in gl.shaders_of(program):
                    gl.glDeleteShader(shader)
                gl.glDeleteProgram(program)
        raise
