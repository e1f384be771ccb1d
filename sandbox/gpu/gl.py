"""The one module that reaches under moderngl: plain OpenGL calls, and moderngl's private parts.

pyproject.toml caps moderngl's version for its sake.
"""

import ctypes
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from ctypes import c_int, c_ubyte, c_uint, c_void_p
from functools import cache
from typing import Any

import moderngl

from sandbox.gpu.call_watch import wrap_methods

HANDLE = "mglo"  # the attribute through which moderngl takes hold of another of its objects

_LINK_STATUS, _READ_FRAMEBUFFER, _COLOR_BUFFER_BIT = 0x8B82, 0x8CA8, 0x4000
_DEPTH_BUFFER_BIT, _TEXTURE0, _TEXTURE_2D = 0x100, 0x84C0, 0xDE1
_FIRST_FACE, _WRAP_S, _MIRRORED_REPEAT = 0x8515, 0x2802, 0x8370
_FUNCTION_TYPE = getattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE)
_SIGNATURES: dict[str, tuple[Any, ...]] = {  # the result, then the arguments
    "glActiveTexture": (None, c_uint),
    "glBeginQuery": (None, c_uint, c_uint),
    "glBindFramebuffer": (None, c_uint, c_uint),
    "glBlitFramebuffer": (None, *[c_int] * 8, c_uint, c_uint),
    "glCopyTexSubImage2D": (None, c_uint, *[c_int] * 7),
    "glCreateProgram": (c_uint,),
    "glDeleteProgram": (None, c_uint),
    "glDeleteShader": (None, c_uint),
    "glEndQuery": (None, c_uint),
    "glFlush": (None,),
    "glGenQueries": (None, c_int, c_void_p),
    "glGetAttachedShaders": (None, c_uint, c_int, c_void_p, c_void_p),
    "glGetIntegerv": (None, c_uint, c_void_p),
    "glGetProgramiv": (None, c_uint, c_uint, c_void_p),
    "glGetQueryObjectui64v": (None, c_uint, c_uint, c_void_p),
    "glIsProgram": (c_ubyte, c_uint),
    "glSamplerParameteri": (None, c_uint, c_uint, c_int),
    "glTexParameteri": (None, c_uint, c_uint, c_int),
}


class Functions:
    """The OpenGL functions that moderngl does not offer, by their own names."""

    def __init__(self, ctx: moderngl.Context) -> None:
        self._address_of = ctx.mglo._context.load_opengl_function

    def __getattr__(self, name: str) -> Any:
        function = _FUNCTION_TYPE(*_SIGNATURES[name])(self._address_of(name))
        setattr(self, name, function)
        return function


def set_screen(ctx: moderngl.Context, target: moderngl.Framebuffer) -> None:
    """`ctx.screen.use()` is how moderngl code comes back from a framebuffer of its own."""
    ctx._screen = target  # type: ignore[attr-defined]


def resize_window_framebuffer(screen: moderngl.Framebuffer, size: tuple[int, int]) -> None:
    """moderngl keeps the size that the window had when the context was made."""
    screen.viewport = (0, 0, *size)
    screen._size = size  # type: ignore[attr-defined]


def copy_color(
    target: moderngl.Framebuffer,
    source: moderngl.Framebuffer,
    size: tuple[int, int],
    source_size: tuple[int, int] | None = None,
) -> None:
    """moderngl's own copy never scales, and takes the depth too, whose format in a window is
    unknown.
    """
    _blit(target, source, size, source_size or size, _COLOR_BUFFER_BIT)


def copy_depth(target: moderngl.Framebuffer, source: moderngl.Framebuffer) -> None:
    """Of several samples, it takes one."""
    _blit(target, source, target.size, target.size, _DEPTH_BUFFER_BIT)


def copy_to_texture(texture: moderngl.Texture, unit: int, area: tuple[int, int, int, int]) -> None:
    """From the bound framebuffer to the same place in `texture`, which stays bound to `unit`."""
    texture.use(unit)
    Functions(texture.ctx).glCopyTexSubImage2D(_TEXTURE_2D, 0, *area[:2], *area)


def copy_to_cube_face(cube: moderngl.TextureCube, face: int) -> None:
    """From the bound framebuffer."""
    cube.use(cube.ctx.default_texture_unit)
    Functions(cube.ctx).glCopyTexSubImage2D(_FIRST_FACE + face, 0, 0, 0, 0, 0, *cube.size)


def mirror_texture(texture: moderngl.Texture, axis: int) -> None:
    """Make it repeat back and forth: along u for 0, and v for 1."""
    texture.use(texture.ctx.default_texture_unit)
    Functions(texture.ctx).glTexParameteri(_TEXTURE_2D, _WRAP_S + axis, _MIRRORED_REPEAT)


def mirror_sampler(sampler: moderngl.Sampler) -> None:
    for axis in range(2):
        Functions(sampler.ctx).glSamplerParameteri(sampler._glo, _WRAP_S + axis, _MIRRORED_REPEAT)  # type: ignore[attr-defined]


def _blit(
    target: moderngl.Framebuffer,
    source: moderngl.Framebuffer,
    size: tuple[int, int],
    source_size: tuple[int, int],
    what: int,
) -> None:
    gl, bound = Functions(target.ctx), target.ctx.fbo
    target.use()
    gl.glBindFramebuffer(_READ_FRAMEBUFFER, source.glo)
    gl.glBlitFramebuffer(0, 0, *source_size, 0, 0, *size, what, moderngl.NEAREST)
    bound.use()


def replace_in_place(old: Any, new: Any) -> None:
    """Make `old` stand for the OpenGL object of `new`. Its own is freed along with `new`."""
    for name in vars(new).keys() - {"extra"}:
        vars(old)[name], vars(new)[name] = vars(new)[name], vars(old).get(name)


def set_program(vertex_array: moderngl.VertexArray, stand_in: object) -> None:
    vertex_array._program = stand_in  # type: ignore[attr-defined]


def is_unit_empty(ctx: moderngl.Context, unit: int, binding: int) -> bool:
    """`binding` is OpenGL's name for a kind of texture, such as GL_TEXTURE_BINDING_2D."""
    gl, bound = Functions(ctx), c_int()
    gl.glActiveTexture(_TEXTURE0 + unit)  # moderngl sets it before every use.
    gl.glGetIntegerv(binding, ctypes.byref(bound))
    return not bound.value


@cache
def let_programs_make_their_vertex_arrays() -> None:
    """`ctx.vertex_array(program, content)` then goes to `program.own_vertex_array(make, content)`,
    where there is one.
    """

    def delegating(method: Any) -> Any:
        def call(ctx: Any, program: Any, content: Any, *arguments: Any, **options: Any) -> Any:
            def make(program: Any, content: Any) -> Any:
                return method(ctx, program, content, *arguments, **options)

            own = getattr(type(program), "own_vertex_array", None)
            return own(program, make, content) if own else make(program, content)

        return call

    wrap_methods({moderngl.Context: ("_vertex_array",)}, delegating)


class _Multisampled(moderngl.Framebuffer):
    def read(self, *arguments: Any, **options: Any) -> bytes:
        return self._merged().read(*arguments, **options)

    def read_into(self, *arguments: Any, **options: Any) -> None:
        self._merged().read_into(*arguments, **options)

    def _merged(self) -> moderngl.Framebuffer:
        merged = self.ctx.simple_framebuffer(self.size, dtype=self.color_attachments[0].dtype)
        self.ctx.copy_framebuffer(merged, self)
        return merged


def make_readable(multisampled: moderngl.Framebuffer) -> moderngl.Framebuffer:
    """Reading such a target gives garbage, unless its samples are merged first."""
    multisampled.__class__ = _Multisampled
    return multisampled


def take_garbage(ctx: moderngl.Context) -> list[object]:
    """The objects dropped since the last call, still alive in OpenGL."""
    return [ctx.objects.popleft() for _ in range(len(ctx.objects))]


def release(garbage: Iterable[object]) -> None:
    for dropped in garbage:
        # `ctx.gc()` raises on an object that its owner has already released.
        if free := getattr(dropped, "release", None):
            free()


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
            linked, shaders = c_int(1), (c_uint * 8)()
            if gl.glIsProgram(program):
                gl.glGetProgramiv(program, _LINK_STATUS, ctypes.byref(linked))
            if not linked.value:
                gl.glGetAttachedShaders(program, len(shaders), None, shaders)
                for shader in filter(None, shaders):
                    gl.glDeleteShader(shader)
                gl.glDeleteProgram(program)
        raise
