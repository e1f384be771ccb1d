"""The adapter over moderngl: its private parts and the patches of its classes, but for counting.

A patched method acts only for a context that was given to `watch`, so a program's own contexts
behave as plain moderngl. pyproject.toml caps moderngl's version for this module's sake.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial, wraps
from inspect import unwrap
from types import CodeType, FrameType, FunctionType, MethodType, SimpleNamespace
from typing import Any, Protocol, TypeVar, cast

import moderngl
from _moderngl import UNIFORM_LOOKUP_TABLE  # type: ignore[import-untyped]

from sandbox.authored import is_ours
from sandbox.gpu.call_log import LOG
from sandbox.sizes import Size

T = TypeVar("T")
Methods = dict[type, tuple[str, ...]]

HANDLE = "mglo"  # the attribute through which moderngl takes hold of another of its objects
TEXTURE_UPLOAD = "texture upload"

_OF_COLLECTING = "gc_mode", "objects"  # Each object reads them as it goes, with no OpenGL.
_IMAGE_2D = 0x904D
TEXTURES = (moderngl.Texture, moderngl.Texture3D, moderngl.TextureArray, moderngl.TextureCube)
_CLASSES = (
    *TEXTURES,
    moderngl.Buffer,
    moderngl.ComputeShader,
    moderngl.Context,
    moderngl.Framebuffer,
    moderngl.Program,
    moderngl.Query,
    moderngl.Uniform,
    moderngl.VertexArray,
)
_WORKING: Methods = {
    moderngl.ComputeShader: ("run", "run_indirect"),
    moderngl.VertexArray: ("render", "render_indirect", "transform"),
    moderngl.Context: ("clear", "copy_buffer", "copy_framebuffer"),
    moderngl.Framebuffer: ("clear",),
    **dict.fromkeys(TEXTURES, ("build_mipmaps",)),
}
_WAITING: Methods = {
    moderngl.Buffer: ("read", "read_into", "read_chunks", "read_chunks_into"),
    moderngl.Context: ("finish",),
    **dict.fromkeys((moderngl.Framebuffer, *TEXTURES), ("read", "read_into")),
}
_LOADING: dict[str, Methods] = {
    TEXTURE_UPLOAD: {
        moderngl.Context: ("texture", "texture3d", "texture_array", "texture_cube"),
        **dict.fromkeys(TEXTURES, ("write", "build_mipmaps")),
    },
    "buffer upload": {moderngl.Context: ("buffer",), moderngl.Buffer: ("write",)},
    "compiling a shader": {moderngl.Context: ("program", "compute_shader")},
}
# The ways in which what is drawn on the screen can outlast its frame: by a call on the screen
# itself, or by something that any later draw may write to.
_READING: Methods = {
    moderngl.Context: ("copy_framebuffer",),
    moderngl.Framebuffer: ("read", "read_into", "color_attachments", "depth_attachment"),
}
_TAPPING: Methods = {
    moderngl.Buffer: ("bind_to_storage_buffer",),
    moderngl.Context: ("query", "detect_framebuffer"),
    **dict.fromkeys(TEXTURES, ("bind_to_image",)),
}
# What takes a picture as it stands, or replaces it.
_USING: Methods = {
    moderngl.ComputeShader: ("run", "run_indirect"),
    moderngl.Context: ("clear", "copy_framebuffer"),
    moderngl.Framebuffer: ("clear", "read", "read_into"),
    moderngl.Texture: ("read", "read_into", "write", "build_mipmaps"),
    moderngl.VertexArray: ("transform",),
}


class ContextListener(Protocol):
    """Hears of the moderngl calls that give the GPU work or wait for it, whoever makes them."""

    def before_work(self) -> None: ...

    def after_flush(self) -> None:
        """A call has sent the commands off, so the GPU may now run out of work."""

    def wait_for(self, call: Callable[[], Any]) -> Any:
        """Make a call that returns only when the GPU has caught up."""

    def loading(self, what: str) -> AbstractContextManager[None]:
        """Goes around an upload or a compile."""

    def time_query(self, rest: moderngl.Query | None) -> object | None:
        """What `ctx.query(time=True)` returns, or None to leave that to moderngl.

        `rest` counts whatever else was asked for.
        """


class Guard(Protocol):
    """Hears of a call before it is made, and may draw first."""

    def before_draw(self, drawn: moderngl.VertexArray) -> None: ...

    def before_use(self, *given: object) -> None:
        """Hear of a call that may read or replace a picture: its owner, then its arguments."""


@dataclass
class _Watched:
    """What a watched context carries."""

    watcher: ContextListener
    guard: Guard | None = None
    is_skipped: Callable[[Any], bool] | None = None
    is_read_back: bool = False


def watch(ctx: moderngl.Context, watcher: ContextListener, work_too: bool) -> None:
    """Replaces the context's earlier watcher. Hearing of work adds 0.3 µs to every draw."""
    _patch_for_all()
    if work_too:
        _patch_for_work()
    vars(ctx).setdefault("sandbox_watched", _Watched(watcher)).watcher = watcher


def forget_watcher(ctx: moderngl.Context) -> None:
    vars(ctx).pop("sandbox_watched", None)


@contextmanager
def unwatching(ctx: moderngl.Context) -> Iterator[None]:
    """In the block, the context is plain moderngl."""
    watched = vars(ctx).pop("sandbox_watched", None)
    try:
        with LOG.unheard():
            yield
    finally:
        if watched:
            vars(ctx)["sandbox_watched"] = watched


def set_guard(ctx: moderngl.Context, guard: Guard | None) -> None:
    _patch_for_guards()
    watched = _watched(ctx)
    assert watched
    watched.guard = guard


@contextmanager
def keeping_framebuffer(ctx: moderngl.Context) -> Iterator[None]:
    """Inside a scope, the one that is bound is not `ctx.fbo`."""
    named = ctx.fbo
    bound = ctx.mglo.fbo
    try:
        yield
    finally:
        bound.use()
        ctx.fbo = named


@contextmanager
def skipping_draws(ctx: moderngl.Context, is_skipped: Callable[[Any], bool]) -> Iterator[None]:
    """In the block, `render` does nothing for a vertex array that `is_skipped`."""
    _patch_for_guards()
    watched = _watched(ctx)
    assert watched
    watched.is_skipped = is_skipped
    try:
        yield
    finally:
        watched.is_skipped = None


def is_read_back(ctx: moderngl.Context) -> bool:
    """Whether code other than ours has ever had a way to keep what was drawn on `ctx.screen`."""
    watched = _watched(ctx)
    return watched is not None and watched.is_read_back


def unwatched(method: Any) -> Any:
    """A bound method as moderngl has it. For the watcher itself, and for reads that do not wait."""
    return MethodType(unwrap(method.__func__), method.__self__)


def write_unwatched(buffer: moderngl.Buffer, data: Any) -> None:
    buffer.mglo.write(data, 0)
    LOG.upload(data, memoryview(data).nbytes)


def function_loader(ctx: moderngl.Context) -> Callable[[str], int]:
    """Gives the address of an OpenGL function."""
    return cast("Callable[[str], int]", ctx.mglo._context.load_opengl_function)


def uniform_writer(uniform: Any) -> Callable[[bytes], None]:
    """Return a function that does what the uniform's `write` does, in half the time."""
    layout = uniform.gl_type, uniform.array_length, uniform.element_size
    return partial(uniform.ctx._write_uniform, uniform.program_obj, uniform.location, *layout)


def mend_opaque_uniform(uniform: Any) -> None:
    """moderngl reads garbage from most images and the rarer samplers, and writes nothing to them.

    Each holds a unit's number, so it can be read and written as the one image that moderngl knows.
    """
    if uniform.gl_type not in UNIFORM_LOOKUP_TABLE:
        uniform.gl_type = _IMAGE_2D


def sampler_name(sampler: moderngl.Sampler) -> int:
    return int(sampler._glo)  # type: ignore[attr-defined]


@contextmanager
def keeping_default_context() -> Iterator[None]:
    """`moderngl.get_context()` gives the context that was made last, which may be a program's."""
    store = moderngl._store  # type: ignore[attr-defined]
    before = store.default_context
    try:
        yield
    finally:
        store.default_context = before


def adopt_context(address_of: Callable[[str], object]) -> moderngl.Context:
    """The context that is current, whose functions are at those addresses."""
    loader = SimpleNamespace(load_opengl_function=address_of, release=lambda: None)
    with keeping_default_context():
        moderngl.init_context(loader)
        return moderngl.get_context()


def set_screen(ctx: moderngl.Context, target: moderngl.Framebuffer) -> None:
    """`ctx.screen.use()` is how moderngl code comes back from a framebuffer of its own."""
    ctx._screen = target  # type: ignore[attr-defined]


def resize_window_framebuffer(screen: moderngl.Framebuffer, size: Size) -> None:
    """moderngl keeps the size that the window had when the context was made."""
    screen.viewport = (0, 0, *size)
    screen._size = size  # type: ignore[attr-defined]


def recast(made: object, subclass: type[T]) -> T:
    """moderngl's classes have no constructors, so this is how one of their subclasses is made."""
    made.__class__ = subclass
    return cast("T", made)


def replace_in_place(old: Any, new: Any) -> None:
    """Make `old` stand for the OpenGL object of `new`. Its own is freed along with `new`."""
    for name in vars(new).keys() - {"extra"}:
        vars(old)[name], vars(new)[name] = vars(new)[name], vars(old).get(name)


def set_program(vertex_array: moderngl.VertexArray, stand_in: object) -> None:
    vertex_array._program = stand_in  # type: ignore[attr-defined]


def take_garbage(ctx: moderngl.Context) -> list[object]:
    """The objects dropped since the last call, still alive in OpenGL."""
    return [ctx.objects.popleft() for _ in range(len(ctx.objects))]


def release(garbage: Iterable[object]) -> None:
    for dropped in garbage:
        LOG.remove_object(dropped)
        # `ctx.gc()` raises on an object that its owner has already released.
        if free := getattr(dropped, "release", None):
            free()


class MultisampledTarget(moderngl.Framebuffer):
    """Reading such a target gives garbage, unless its samples are merged first."""

    def read(self, *arguments: Any, **options: Any) -> bytes:
        return self._merged().read(*arguments, **options)

    def read_into(self, *arguments: Any, **options: Any) -> None:
        self._merged().read_into(*arguments, **options)

    def _merged(self) -> moderngl.Framebuffer:
        merged = self.ctx.simple_framebuffer(self.size, dtype=self.color_attachments[0].dtype)
        self.ctx.copy_framebuffer(merged, self)
        return merged


def _watched(owner: Any) -> _Watched | None:
    """`owner` is a context or one of its objects."""
    watched: _Watched | None = getattr(owner, "ctx", owner).__dict__.get("sandbox_watched")
    return watched


@cache
def _patch_for_all() -> None:
    patch(_WAITING, _waiting)
    for what, methods in _LOADING.items():
        patch(methods, partial(_loading, what))
    before_calls(_READING, _note_reading)
    before_calls(_TAPPING, _note_read_back)
    patch({moderngl.Context: ("_vertex_array",)}, _delegating)


@cache
def _patch_for_work() -> None:
    patch(_WORKING, _working)
    patch({moderngl.VertexArray: ("transform",)}, _flushing)
    patch({moderngl.Context: ("query",)}, _querying)


@cache
def _patch_for_guards() -> None:
    patch({moderngl.VertexArray: ("render", "render_indirect")}, _guarding_draw)
    before_calls(_USING, _guard_use)


def patch(methods: Methods, wrap: Callable[[Any], Any]) -> None:
    with _unwrapped():
        for owner, names in methods.items():
            for name in names:
                member = getattr(owner, name)
                if isinstance(member, property):
                    setattr(owner, name, property(wrap(member.fget)))
                else:
                    setattr(owner, name, wraps(member)(wrap(member)))


def before_calls(methods: Methods, hook: Callable[..., None]) -> None:
    """From now on, `hook` is first given each call's owner and the values of its arguments."""

    def wrap(method: Any) -> Any:
        def call(*arguments: Any, **options: Any) -> Any:
            hook(*arguments, *options.values())
            return method(*arguments, **options)

        return call

    patch(methods, wrap)


_temporary_wraps: list[Callable[[str, Any], Any]] = []
_unwrapping = ExitStack()


@contextmanager
def patching_every_call(wrap: Callable[[str, Any], Any]) -> Iterator[None]:
    """In the block, each of moderngl's public methods and properties is `wrap(name, function)`."""
    with _unwrapped():
        _temporary_wraps.append(wrap)
    try:
        yield
    finally:
        with _unwrapped():
            _temporary_wraps.remove(wrap)


@contextmanager
def _unwrapped() -> Iterator[None]:
    """Temporary wraps stay outermost, so that taking one off takes nothing else with it."""
    _unwrapping.close()
    yield
    for wrap in _temporary_wraps:
        _wrap_every_call(wrap)


def _wrap_every_call(wrap: Callable[[str, Any], Any]) -> None:
    for owner in _CLASSES:
        for name, member in list(vars(owner).items()):
            named = partial(wrap, f"{owner.__name__}.{name}")
            if (name.startswith("_") and name != "__setitem__") or name in _OF_COLLECTING:
                continue
            if isinstance(member, property):
                setattr(
                    owner, name, property(named(member.fget), member.fset and named(member.fset))
                )
            elif isinstance(member, FunctionType):
                wrapped = named(member)
                setattr(owner, name, wrapped if wrapped is member else wraps(member)(wrapped))
            _unwrapping.callback(_put_back, owner, name, member, vars(owner)[name])


def _put_back(owner: type, name: str, member: object, wrapped: object) -> None:
    if vars(owner)[name] is wrapped:  # Otherwise the program has patched it since.
        setattr(owner, name, member)


def _waiting(method: Any) -> Any:
    def call(self: Any, *arguments: Any, **options: Any) -> Any:
        if watched := _watched(self):
            return watched.watcher.wait_for(lambda: method(self, *arguments, **options))
        return method(self, *arguments, **options)

    return call


def _loading(what: str, method: Any) -> Any:
    def call(self: Any, *arguments: Any, **options: Any) -> Any:
        if watched := _watched(self):
            with watched.watcher.loading(what):
                return method(self, *arguments, **options)
        return method(self, *arguments, **options)

    return call


def _guarding_draw(method: Any) -> Any:
    def call(self: Any, *arguments: Any, **options: Any) -> Any:
        watched = _watched(self)
        if watched and watched.guard:
            watched.guard.before_draw(self)
        if watched and watched.is_skipped and watched.is_skipped(self):
            return None
        return method(self, *arguments, **options)

    return call


def _guard_use(owner: Any, *given: object) -> None:
    watched = _watched(owner)
    if watched and watched.guard:
        watched.guard.before_use(owner, *given)


def _working(method: Any) -> Any:
    def call(self: Any, *arguments: Any, **options: Any) -> Any:
        if watched := _watched(self):
            watched.watcher.before_work()
        return method(self, *arguments, **options)

    return call


def _flushing(method: Any) -> Any:
    def call(self: Any, *arguments: Any, **options: Any) -> None:
        method(self, *arguments, **options)
        if watched := _watched(self):
            watched.watcher.after_flush()

    return call


def _querying(method: Any) -> Any:
    def call(
        self: Any,
        samples: bool = False,
        any_samples: bool = False,
        time: bool = False,
        primitives: bool = False,
    ) -> Any:
        if not (samples or any_samples or time or primitives):  # moderngl's "everything"
            samples = time = primitives = True
        if time and (watched := _watched(self)):
            counts = samples or any_samples or primitives
            rest = method(self, samples, any_samples, False, primitives) if counts else None
            if query := watched.watcher.time_query(rest):
                return query
        return method(self, samples, any_samples, time, primitives)

    return call


def _note_reading(owner: Any, *given: object) -> None:
    screen = getattr(owner, "ctx", owner).screen
    for each in owner, *given:
        if each is screen:
            _note_read_back(owner)


def _note_read_back(owner: Any, *_: object) -> None:
    watched = _watched(owner)
    caller: FrameType | None = sys._getframe()
    while caller and (caller.f_code.co_filename == __file__ or _is_wrapper(caller.f_code)):
        caller = caller.f_back
    if watched and caller and not is_ours(caller.f_code.co_filename):
        watched.is_read_back = True


def _is_wrapper(code: CodeType) -> bool:
    """Each of our wrappers of a moderngl method has this name, the temporary ones too."""
    return code.co_name == "call" and is_ours(code.co_filename)


def _delegating(method: Any) -> Any:
    """Hands `ctx.vertex_array(program, content)` to `program.own_vertex_array`, if it has one."""

    def call(ctx: Any, program: Any, content: Any, *arguments: Any, **options: Any) -> Any:
        def make(program: Any, content: Any) -> Any:
            return method(ctx, program, content, *arguments, **options)

        own = getattr(type(program), "own_vertex_array", None)
        return own(program, make, content) if own else make(program, content)

    return call
