"""The libraries whose OpenGL calls the call log sees, and when each is hooked."""

from collections.abc import Callable
from functools import cache
from typing import Any

from sandbox.after_import import AfterImport
from sandbox.gpu.moderngl_calls import log_moderngl

# Given a namespace of functions, and whether other modules may have imported them.
Hook = Callable[[dict[str, Any], bool], None]

_PYGLET_2 = "pyglet.gl.gl", "pyglet.gl.gl_compat"
_PYGLET_3 = "pyglet.graphics.api.gl.gl", "pyglet.graphics.api.gl.gl_compat"


@cache
def log_libraries() -> None:
    """From now on, for the whole process. A library that is never imported costs nothing."""
    log_moderngl()
    hook_plain_libraries(_log_functions)


def hook_plain_libraries(hook: Hook, *others: str) -> None:
    """Call it for each namespace of PyOpenGL's and pyglet's, and for those other modules."""

    def on_module(module: Any) -> None:
        hook(vars(module), True)

    def on_pyglet_3(module: Any) -> None:
        from sandbox.gpu.plain_calls import after_each_init

        on_module(module)
        after_each_init(module, on_context)

    def on_context(functions: dict[str, Any]) -> None:
        hook(functions, False)

    actions = dict.fromkeys(("OpenGL.GL", *_PYGLET_2, *others), on_module)
    AfterImport(actions | dict.fromkeys(_PYGLET_3, on_pyglet_3)).install()


def _log_functions(namespace: dict[str, Any], is_shared: bool) -> None:
    from sandbox.gpu.plain_calls import log_functions  # late, for the sake of the start

    log_functions(namespace, is_shared)
