"""Wrapping any OpenGL call of any library for a while, which is too slow to do always."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from sandbox.after_import import Function
from sandbox.gpu import libraries
from sandbox.gpu.adapter import patching_every_call
from sandbox.gpu.plain_calls import Namespace, replace

ErrorCheck = Callable[[], object]

_HELPER_MODULES = "OpenGL.GLU", "OpenGL.GLUT"
_NOT_WORK = "glutSwapBuffers", "glutMainLoopEvent"


@contextmanager
def wrapping_calls(
    wrap: Callable[[str, Function, ErrorCheck | None], Function | None],
) -> Iterator[None]:
    """In the block, a function is replaced by what `wrap` gives for it, unless that is None.

    moderngl's are named as "Buffer.write". The last argument is the check that the function's
    library makes after it, if there is one.
    """

    def plain(check: ErrorCheck | None, name: str, function: Function) -> Function | None:
        if name in _NOT_WORK or isinstance(function, type):
            return None
        return wrap(name, function, None if name.startswith("glu") else check)

    helpers = [vars(sys.modules[name]) for name in _HELPER_MODULES if name in sys.modules]
    with ExitStack() as stack:
        stack.enter_context(patching_every_call(lambda name, call: wrap(name, call, None) or call))
        for namespace in *libraries.namespaces, *helpers:
            stack.callback(replace(namespace, partial(plain, _error_check(namespace))))
        yield


def _error_check(namespace: Namespace) -> ErrorCheck | None:
    if namespace.get("__name__") == "OpenGL.GL":
        checker = getattr(sys.modules.get("OpenGL.raw.GL._errors"), "_error_checker", None)
        is_compiled = getattr(sys.modules.get("OpenGL._dispatch"), "ACTIVE", False)
        if checker and sys.modules["OpenGL"].ERROR_CHECKING and not is_compiled:
            return lambda: checker.glCheckError(None, None, ())
    elif check := getattr(namespace.get("glEnable"), "errcheck", None):
        return lambda: check(None, None, ())
    return None
