"""The libraries whose OpenGL calls the call log sees, and when each is hooked."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

from sandbox.after_import import AfterImport
from sandbox.gpu.moderngl_calls import log_moderngl
from sandbox.gpu.plain_calls import Namespace

_MODULES = "OpenGL.GL", "pyglet.gl.gl", "pyglet.gl.gl_compat"
_PYGLET_3 = "pyglet.graphics.api.gl.gl", "pyglet.graphics.api.gl.gl_compat"

namespaces: list[Namespace] = []  # of plain OpenGL functions, as far as they are loaded
on_new: list[Callable[[Namespace], object]] = []  # Each is called with every new one.


@cache
def log_libraries() -> None:
    """Log each library's calls from now on. One that is never imported costs nothing."""
    log_moderngl()
    AfterImport(dict.fromkeys(_MODULES, _log) | dict.fromkeys(_PYGLET_3, _log_pyglet_3)).install()


def _log(holder: object) -> None:
    from sandbox.gpu.plain_calls import log_functions  # late, for the sake of the start

    namespace = vars(holder)
    namespaces.append(namespace)
    log_functions(namespace)
    for action in on_new:
        action(namespace)


def _log_pyglet_3(module: Any) -> None:
    """There, each context also has functions of its own."""
    start = module.GLFunctions.__init__

    @wraps(start)
    def hooked(functions: Any) -> None:
        start(functions)
        _log(functions)

    _log(module)
    module.GLFunctions.__init__ = hooked
