"""Freeing the GL objects that Python no longer refers to."""

import ctypes
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import moderngl

_LINK_STATUS = 0x8B82
_GL_FUNCTION = getattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE)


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

    def gl(name: str, *arguments: Any, returns: Any = None) -> Any:
        address = ctx.mglo._context.load_opengl_function(name)
        kinds = (
            ctypes.c_uint if isinstance(value, int) else ctypes.c_void_p for value in arguments
        )
        return _GL_FUNCTION(returns, *kinds)(address)(*arguments)

    probe = gl("glCreateProgram", returns=ctypes.c_uint)
    gl("glDeleteProgram", probe)
    try:
        yield
    except moderngl.Error:
        for program in probe, probe + 1:  # A driver either reuses the name or takes the next.
            linked, shaders = ctypes.c_int(1), (ctypes.c_uint * 8)()
            if gl("glIsProgram", program, returns=ctypes.c_ubyte):
                gl("glGetProgramiv", program, _LINK_STATUS, ctypes.byref(linked))
            if not linked.value:
                gl("glGetAttachedShaders", program, len(shaders), None, shaders)
                for shader in filter(None, shaders):
                    gl("glDeleteShader", shader)
                gl("glDeleteProgram", program)
        raise
