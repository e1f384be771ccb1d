"""The OpenGL context that is current on this thread, whoever made it.

A thread has only one. On Linux, making one current through EGL while another is current through
GLX, or the other way round, is an error that can end the process.
"""

import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import c_void_p
from dataclasses import dataclass, field, replace
from typing import Any

_EGL_DRAW = 0x3059
_EGL_READ = 0x305A


@dataclass(frozen=True)
class _Interface:
    """One system's way to name the current context, and to change it."""

    library: str
    make_current: str
    getters: tuple[tuple[Any, ...], ...]  # a call for each of its arguments, the context last
    lookup: str | None = None  # gives a function's address, where the library does not export it
    needs_display: bool = False  # That is the first argument, also for making none current.


_EGL = _Interface(
    "libEGL.so.1",
    "eglMakeCurrent",
    (
        ("eglGetCurrentDisplay",),
        ("eglGetCurrentSurface", _EGL_DRAW),
        ("eglGetCurrentSurface", _EGL_READ),
        ("eglGetCurrentContext",),
    ),
    "eglGetProcAddress",
    needs_display=True,
)
_GLX = _Interface(
    "libGLX.so.0",
    "glXMakeContextCurrent",
    (
        ("glXGetCurrentDisplay",),
        ("glXGetCurrentDrawable",),
        ("glXGetCurrentReadDrawable",),
        ("glXGetCurrentContext",),
    ),
    "glXGetProcAddressARB",
    needs_display=True,
)
_NO_FUNCTION = 3  # Some Windows drivers give an address up to this for a function that they lack.
_INTERFACES = {
    "win32": [
        _Interface(
            "opengl32",
            "wglMakeCurrent",
            (("wglGetCurrentDC",), ("wglGetCurrentContext",)),
            "wglGetProcAddress",
        )
    ],
    "darwin": [
        _Interface(
            "/System/Library/Frameworks/OpenGL.framework/OpenGL",
            "CGLSetCurrentContext",
            (("CGLGetCurrentContext",),),
        )
    ],
    "linux": [
        _EGL,
        _GLX,
        replace(_GLX, library="libGL.so.1"),
    ],
}.get(sys.platform, [])

_libraries: dict[str, ctypes.CDLL] = {}
_ours: set["NativeContext"] = set()  # those of the displays that are open


@dataclass(frozen=True)
class NativeContext:
    """A context with the surfaces that it was bound to."""

    handle: int
    interface: _Interface = field(compare=False)
    library: ctypes.CDLL = field(compare=False)
    arguments: tuple[int | None, ...] = field(compare=False)

    @property
    def may_be_wayland(self) -> bool:
        """Only EGL serves Wayland. A client finds the compositor without being told where it is."""
        is_offered = "WAYLAND_DISPLAY" in os.environ or "DISPLAY" not in os.environ
        return self.interface is _EGL and is_offered

    def make_current(self) -> None:
        self._call(self.arguments)

    def address_of(self, function: str) -> int:
        """A GL function's address, or 0 if there is none. The context must be current."""
        if self.interface.lookup:
            address = _pointer(self.library, self.interface.lookup, function.encode()) or 0
            if address > _NO_FUNCTION and address != c_void_p(-1).value:
                return address
        return ctypes.cast(getattr(self.library, function, 0), c_void_p).value or 0

    def handle_getter(self) -> Callable[[], int | None]:
        """What gives the current context's handle, quickly enough for every frame."""
        (name,) = self.interface.getters[-1]
        return ctypes.cast(getattr(self.library, name), ctypes.PYFUNCTYPE(c_void_p))

    def release(self) -> None:
        kept = self.arguments[:1] if self.interface.needs_display else ()
        self._call(kept + (None,) * (len(self.arguments) - len(kept)))

    def _call(self, arguments: tuple[int | None, ...]) -> None:
        getattr(self.library, self.interface.make_current)(*map(c_void_p, arguments))


def current_context() -> NativeContext | None:
    for interface in _INTERFACES:
        library = _loaded(interface.library)
        if library and (handle := _pointer(library, *interface.getters[-1])):
            arguments = tuple(_pointer(library, *getter) for getter in interface.getters)
            return NativeContext(handle, interface, library, arguments)
    return None


@contextmanager
def owning_current_context() -> Iterator[None]:
    """The context that is current now counts as the sandbox's, until the block ends."""
    own = set(filter(None, [current_context()]))
    _ours.update(own)
    try:
        yield
    finally:
        _ours.difference_update(own)


def is_foreign_context_current() -> bool:
    context = current_context()
    return context is not None and context not in _ours


@contextmanager
def current_context_set_aside() -> Iterator[None]:
    """None is current when the block starts. When it ends, all is as it was before."""
    before = current_context()
    was_ours = before in _ours
    if before:
        before.release()
    try:
        yield
    finally:
        if left := current_context():
            left.release()
        was_closed = was_ours and before not in _ours
        if before and not was_closed:
            before.make_current()


def _loaded(name: str) -> ctypes.CDLL | None:
    """A library that nobody has loaded has no context, and loading it would slow the start."""
    if name not in _libraries:
        try:
            _libraries[name] = ctypes.CDLL(name, mode=getattr(os, "RTLD_NOLOAD", 0))
        except OSError:
            return None
    return _libraries[name]


def _pointer(library: ctypes.CDLL, name: str, *arguments: int | bytes) -> int | None:
    function = getattr(library, name)
    function.restype = c_void_p
    pointer: int | None = function(*arguments)
    return pointer
