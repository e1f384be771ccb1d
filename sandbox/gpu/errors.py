"""Hearing of each OpenGL error, with the author's line, whichever library made the call."""

import ctypes
import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from ctypes import c_char_p, c_int, c_uint, c_void_p
from typing import Any, NamedTuple

from sandbox.authored import Site, authored_stack
from sandbox.gpu.call_log import LOG
from sandbox.gpu.driver import Driver
from sandbox.gpu.gl import DEBUG_OUTPUT, RENDERER, SAMPLES_PASSED, Functions
from sandbox.streams import printable

log = logging.getLogger(__name__)

NAMES = {
    0x500: "GL_INVALID_ENUM",
    0x501: "GL_INVALID_VALUE",
    0x502: "GL_INVALID_OPERATION",
    0x503: "GL_STACK_OVERFLOW",
    0x504: "GL_STACK_UNDERFLOW",
    0x505: "GL_OUT_OF_MEMORY",
    0x506: "GL_INVALID_FRAMEBUFFER_OPERATION",
}

_SYNCHRONOUS = 0x8242
_CALLBACK_FUNCTION = 0x8244
_SOURCE_API = 0x8246
_TYPE_ERROR = 0x824C
_CALLBACK = ctypes.CFUNCTYPE(None, c_uint, c_uint, c_uint, c_uint, c_int, c_char_p, c_void_p)
_FRAMES_TO_LOCATE = 2
_FRAMES_BETWEEN_TRIES = 600  # An error whose line is known may well come in every frame.
_FRAMES_BETWEEN_POLLS = 30  # A question makes a threaded driver catch up.
_LONGEST_MESSAGE = 4096
_MOST_ERRORS = 100
_MOST_PENDING = 8  # A lost context gives errors for ever.
_GETTERS = "Context.error", "glGetError"
# moderngl names the wrong buffer whenever it reads from a window, and no harm comes of it. These
# are Mesa's words for that, and NVIDIA's.
_OF_READING_A_WINDOW = "glReadBuffer", "The required buffer is missing"

_callbacks: dict[object, object] = {}  # A context that outlives its watcher may still call one.


def log_error(error: "GlError") -> None:
    log.warning("%s", printable(error.text))


class GlError(NamedTuple):
    site: Site | None
    words: str  # the driver's

    @property
    def text(self) -> str:
        return f"{self.site.place}  {self.words}" if self.site else self.words


def has_debug_output(gl: Functions) -> bool:
    """macOS has none. Nor can it be had if the program listens there itself."""
    return gl.version >= (4, 3) and not _callback_address(gl)


def _callback_address(gl: Functions) -> int | None:
    found = c_void_p()
    gl.glGetPointerv(_CALLBACK_FUNCTION, ctypes.byref(found))
    return found.value


@contextmanager
def keeping_error(gl: Functions) -> Iterator[None]:
    """An error that the program has yet to read outlasts the block, and ours do not."""
    theirs = gl.glGetError()
    try:
        yield
    finally:
        for _ in range(_MOST_PENDING):
            if not gl.glGetError():
                break
            if has_debug_output(gl):
                _take_logged_errors(gl)
        # OpenGL has no call to raise one, so each is a mistake that does nothing else.
        if NAMES.get(theirs) == "GL_INVALID_ENUM":
            gl.glEnable(0)
        elif NAMES.get(theirs) == "GL_INVALID_VALUE":
            gl.glScissor(0, 0, -1, -1)
        elif theirs:
            gl.glBeginQuery(SAMPLES_PASSED, 0)


class ErrorWatch:
    """Reports each line's first error. Make and use it while its context is current.

    To give the line, a driver must report an error inside the call, and so cannot work on a thread
    of its own. With no debug output, every call must be wrapped. So both are done only at the start
    and, for a few frames, after an error whose line is not known. At other times the driver's log
    is read. A callback would then come from the driver's thread and need the GIL, which moderngl
    holds while it waits for that thread.
    """

    def __init__(self, gl: Functions, report: Callable[[GlError], None], hooks_only: bool) -> None:
        """`hooks_only` is as in `authored_stack`."""
        self.errors: dict[object, GlError] = {}
        self.is_muted = False
        self._gl = gl
        self._report = report
        self._hooks_only = hooks_only
        self._thread = threading.get_ident()
        self._unplaced: str | None = None
        self._frames_left = 0.0  # of locating
        self._frames_to_rest = 0
        self._wrapping = ExitStack()  # of calls, to check them or to give an error back
        self._taken = 0  # an error that the program has yet to be given
        self._is_in_primitive = False
        self._has_callback = has_debug_output(gl)
        self.wants_frames = True  # `end_frame` has something to do.
        self._frames_to_poll = _FRAMES_BETWEEN_POLLS
        self._callback = _CALLBACK(self._on_message)
        self._is_listening = False
        # llvmpipe makes every call on the caller's thread anyway.
        self._always_listens = self._has_callback and Driver(gl.string(RENDERER)).draws_in_threads
        if self._has_callback:
            _callbacks[self] = self._callback
            gl.glEnable(DEBUG_OUTPUT)
        self.locate()

    def locate(self, frames: float = _FRAMES_TO_LOCATE) -> None:
        """Find the line of any error from now on, for so many frames."""
        if not self._frames_left and self._has_callback:
            self._listen()
        elif not self._frames_left:
            self._wrap_calls(self._checked)
        self._frames_left = max(self._frames_left, frames)
        self.wants_frames = True

    @contextmanager
    def muted(self) -> Iterator[None]:
        before = self.is_muted
        self.is_muted = True
        try:
            yield
        finally:
            self.is_muted = before

    def forget(self) -> None:
        """There is new code, whose errors are news."""
        self.errors.clear()
        self.locate()

    def end_frame(self) -> None:
        self._frames_to_rest -= 1
        if not self._has_callback and (code := self._take()):
            self._unplaced = _name_of(code)
        self._frames_to_poll -= 1
        if self._has_callback and not self._is_listening and self._frames_to_poll <= 0:
            self._read_log()
        if self._frames_left:
            self._frames_left -= 1
            if not self._frames_left:
                self._stop_locating()
        elif self._unplaced and self._frames_to_rest <= 0:
            self.locate()
        self.wants_frames = bool(self._frames_left) or not self._always_listens

    def close(self, is_current: bool = True) -> None:
        if self._has_callback and is_current and not self._is_listening:
            self._read_log()
            self._report_unplaced()
        self.is_muted = True
        self._wrapping.close()
        if self._has_callback and is_current and self._is_free():
            self._stop_listening()
            self._gl.glDisable(DEBUG_OUTPUT)
        if not self._is_listening:
            _callbacks.pop(self, None)  # It would keep whoever is reported to, with a whole scene.

    def _is_free(self) -> bool:
        """The program may have set a callback of its own since."""
        return _callback_address(self._gl) in (None, ctypes.cast(self._callback, c_void_p).value)

    def _listen(self) -> None:
        if not self._is_listening and self._is_free():
            self._is_listening = True
            self._gl.glEnable(_SYNCHRONOUS)
            self._gl.glFinish()  # What the driver's threads have begun must not call back.
            self._read_log()
            self._gl.glDebugMessageCallback(self._callback, None)

    def _stop_listening(self) -> None:
        self._is_listening = False
        self._gl.glDebugMessageCallback(None, None)
        self._gl.glDisable(_SYNCHRONOUS)

    def _read_log(self) -> None:
        self._frames_to_poll = _FRAMES_BETWEEN_POLLS
        for words in _take_logged_errors(self._gl):
            self._unplaced = words

    def _stop_locating(self) -> None:
        self._wrapping.close()
        if self._is_listening and not self._always_listens and self._is_free():
            self._stop_listening()
        self._report_unplaced()
        if self._taken and not self._has_callback:
            self._wrap_calls(self._giving_back)

    def _report_unplaced(self) -> None:
        if self._unplaced:
            self._frames_to_rest = _FRAMES_BETWEEN_TRIES
            if not self.errors:
                self._add(None, f"{self._unplaced}, at a line that is not known")
        self._unplaced = None

    def _is_ours(self) -> bool:
        """Whether an error in the call that is under way is not the author's to hear of."""
        return self.is_muted or LOG.ledger is None or threading.get_ident() != self._thread

    def _on_message(self, source: int, kind: int, *rest: Any) -> None:
        words = rest[3].decode(errors="replace").strip()
        if not self._is_ours() and _is_error(source, kind, words):
            self._add_here(words)

    def _checked(self, name: str, function: Any, check: object) -> Any:
        def call(*arguments: Any, **options: Any) -> Any:
            result = function(*arguments, **options)
            self._is_in_primitive = name == "glBegin" or (self._is_in_primitive and name != "glEnd")
            code = 0 if self._is_in_primitive or self._is_ours() else self._take()
            if code and not name.startswith("Framebuffer.read"):
                self._add_here(f"{_name_of(code)} in {name}")
            return result

        if name in _GETTERS:
            return self._giving_back(name, function, check)
        return None if check or name.startswith("glut") else call  # A library that checks, raises.

    def _take(self) -> int:
        code: int = self._gl.glGetError()
        self._taken = self._taken or code
        return code

    def _wrap_calls(self, wrap: Callable[[str, Any, object], Any]) -> None:
        from sandbox.gpu.every_call import wrapping_calls  # late, for the sake of the start

        self._wrapping.close()
        self._wrapping.enter_context(wrapping_calls(wrap))

    def _giving_back(self, name: str, function: Any, _check: object) -> Any:
        """Reading an error clears it, so the program's own question is answered from ours."""

        def get_error(*arguments: Any) -> Any:
            if not self._taken:
                return function(*arguments)
            code = self._taken
            self._taken = 0
            return code if name == "glGetError" else _name_of(code)

        return get_error if name in _GETTERS else None

    def _add_here(self, words: str) -> None:
        sites = authored_stack(sys._getframe(), self._hooks_only)
        self._add(sites[0] if sites else None, words)

    def _add(self, site: Site | None, words: str) -> None:
        key = (site.file, site.line) if site else None
        if key not in self.errors and len(self.errors) < _MOST_ERRORS:
            self.errors[key] = GlError(site, words)
            self._report(self.errors[key])


def _take_logged_errors(gl: Functions) -> list[str]:
    """Empty the driver's log, which it keeps while it has no callback."""
    source = c_uint()
    kind = c_uint()
    text = ctypes.create_string_buffer(_LONGEST_MESSAGE)
    places = ctypes.byref(source), ctypes.byref(kind), None, None, None, text
    errors = []
    while gl.glGetDebugMessageLog(1, _LONGEST_MESSAGE, *places):
        words = text.value.decode(errors="replace").strip()
        if _is_error(source.value, kind.value, words):
            errors.append(words)
    return errors


def _is_error(source: int, kind: int, words: str) -> bool:
    is_harmless = any(part in words for part in _OF_READING_A_WINDOW)
    return (source, kind) == (_SOURCE_API, _TYPE_ERROR) and not is_harmless


def _name_of(code: int) -> str:
    return NAMES.get(code, f"GL error {code:#x}")
