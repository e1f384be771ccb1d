"""Hearing of the moderngl calls that draw, wait or upload, whoever makes them."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache, partial, wraps
from inspect import unwrap
from types import MethodType
from typing import Any, Protocol

import moderngl

from sandbox.timing.activities import UPLOAD, doing


class Watcher(Protocol):
    """Hears of the moderngl calls that give the GPU work or wait for it, whoever makes them."""

    def before_work(self) -> None: ...

    def wait_for(self, call: Callable[[], Any]) -> Any:
        """Make a call that returns only when the GPU has caught up."""

    def time_query(self, rest: moderngl.Query | None) -> object | None:
        """What `ctx.query(time=True)` returns, or None to leave that to moderngl.

        `rest` counts whatever else was asked for.
        """


_TEXTURES = (moderngl.Texture, moderngl.Texture3D, moderngl.TextureArray, moderngl.TextureCube)
_WORKING: dict[type, tuple[str, ...]] = {
    moderngl.ComputeShader: ("run", "run_indirect"),
    moderngl.Context: ("clear", "copy_buffer", "copy_framebuffer"),
    moderngl.Framebuffer: ("clear",),
    moderngl.VertexArray: ("render", "render_indirect", "transform"),
    **dict.fromkeys(_TEXTURES, ("build_mipmaps",)),
}
_WAITING: dict[type, tuple[str, ...]] = {
    moderngl.Buffer: ("read", "read_into", "read_chunks", "read_chunks_into"),
    moderngl.Context: ("finish",),
    **dict.fromkeys((moderngl.Framebuffer, *_TEXTURES), ("read", "read_into")),
}
_LOADING: dict[str, dict[type, tuple[str, ...]]] = {  # by the name of the activity
    UPLOAD: {
        moderngl.Context: ("texture", "texture3d", "texture_array", "texture_cube"),
        **dict.fromkeys(_TEXTURES, ("write", "build_mipmaps")),
    },
    "buffer upload": {moderngl.Context: ("buffer",), moderngl.Buffer: ("write",)},
    "compiling a shader": {moderngl.Context: ("program", "compute_shader")},
}
_DRAWING: dict[type, tuple[str, ...]] = {
    owner: _WORKING[owner] for owner in (moderngl.ComputeShader, moderngl.VertexArray)
}


def watch(ctx: moderngl.Context, watcher: Watcher, work_too: bool) -> None:
    """Replaces the context's earlier watcher. Hearing of work adds 0.3 µs to every draw."""
    _wrap_waiting()
    _wrap_loading()
    if work_too:
        _wrap_working()
    ctx.__dict__["sandbox_watcher"] = watcher


def around_draws(
    ctx: moderngl.Context, block: Callable[[Any], AbstractContextManager[None]] | None
) -> None:
    """Put each draw and dispatch, whoever makes it, inside `with block(drawn):`, where `drawn` is
    the vertex array or the compute shader. None ends that.
    """
    _wrap_drawing()
    ctx.__dict__["sandbox_around_draws"] = block


def unwatched_finish(ctx: moderngl.Context) -> Callable[[], None]:
    """For the watcher itself."""
    return MethodType(unwrap(moderngl.Context.finish), ctx)


def _watcher_of(owner: Any) -> Watcher | None:
    watcher: Watcher | None = getattr(owner, "ctx", owner).__dict__.get("sandbox_watcher")
    return watcher


@cache
def _wrap_waiting() -> None:
    def waiting(method: Any) -> Any:
        def call(self: Any, *arguments: Any, **options: Any) -> Any:
            if watcher := _watcher_of(self):
                return watcher.wait_for(lambda: method(self, *arguments, **options))
            return method(self, *arguments, **options)

        return call

    wrap_methods(_WAITING, waiting)


@cache
def _wrap_loading() -> None:
    def loading(activity: str, method: Any) -> Any:
        def call(*arguments: Any, **options: Any) -> Any:
            with doing(activity):
                return method(*arguments, **options)

        return call

    for activity, methods in _LOADING.items():
        wrap_methods(methods, partial(loading, activity))


@cache
def _wrap_drawing() -> None:
    def drawing(method: Any) -> Any:
        def call(self: Any, *arguments: Any, **options: Any) -> Any:
            if block := self.ctx.__dict__.get("sandbox_around_draws"):
                with block(self):
                    return method(self, *arguments, **options)
            return method(self, *arguments, **options)

        return call

    wrap_methods(_DRAWING, drawing)


@cache
def _wrap_working() -> None:
    def working(method: Any) -> Any:
        def call(self: Any, *arguments: Any, **options: Any) -> Any:
            if watcher := _watcher_of(self):
                watcher.before_work()
            return method(self, *arguments, **options)

        return call

    def querying(method: Any) -> Any:
        def call(
            self: Any,
            samples: bool = False,
            any_samples: bool = False,
            time: bool = False,
            primitives: bool = False,
        ) -> Any:
            if not (samples or any_samples or time or primitives):  # moderngl's "everything"
                samples = time = primitives = True
            if time and (watcher := _watcher_of(self)):
                counts = samples or any_samples or primitives
                rest = method(self, samples, any_samples, False, primitives) if counts else None
                if query := watcher.time_query(rest):
                    return query
            return method(self, samples, any_samples, time, primitives)

        return call

    wrap_methods(_WORKING, working)
    wrap_methods({moderngl.Context: ("query",)}, querying)


def wrap_methods(methods: dict[type, tuple[str, ...]], wrapper: Callable[[Any], Any]) -> None:
    for owner, names in methods.items():
        for name in names:
            method = getattr(owner, name)
            setattr(owner, name, wraps(method)(wrapper(method)))
