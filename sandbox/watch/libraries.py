"""Where each library swaps and waits. arcade, moderngl-window and ursina go through these."""

import ctypes
import sys
from collections.abc import Callable
from functools import partial, wraps
from importlib import import_module
from typing import Any, Protocol, TypeVar

from sandbox.after_import import Action, Function
from sandbox.watch.surface import Shape, Surface, unseen_swap

T = TypeVar("T")

KNOWN_LOOPS = (
    "Does its loop swap, as with `glfw.swap_buffers(window)` or `pygame.display.flip()`? "
    "The sandbox knows the swaps of glfw, pygame, pyglet, GLUT and Panda3D."
)

_AFTER_RENDERING = 51  # Panda3D renders in a task whose sort is 50.
_LONGEST_TICK = 0.02  # A wait that may be longer can be idling.


class Listener(Protocol):
    def swap(self, surface: Surface, swap: Callable[[], T]) -> T | None:
        """Hear of a swap and make it. It is `unseen_swap` if the library makes its own later."""

    def wait_for_events(self, wait: Callable[[], T], wake: Callable[[], object]) -> T:
        """`wake` ends the wait, from any thread."""

    def before_callback(self) -> None:
        """A library is about to hand an event to the program, perhaps from inside a wait."""


def hooks_for(listener: Listener) -> dict[str, Action]:
    """What to do to each module, so that `listener` makes its swaps and its waits."""
    return {
        "glfw": partial(_hook_glfw, listener),
        "pygame": partial(_hook_pygame, listener),
        "pygame._sdl2.video": partial(_hook_pygame_renderer, listener),
        "pyglet.window": partial(_hook_pyglet_window, listener),
        "pyglet.graphics.api.base": partial(_hook_pyglet_3, listener),
        "pyglet.app": partial(_hook_pyglet_loop, listener),
        "OpenGL.GLUT": partial(_hook_glut, listener),
        "direct.showbase.ShowBase": partial(_hook_panda, listener),
    }


def _swapping(
    listener: Listener, swap: Function, surface_of: Callable[..., Surface | None]
) -> Function:
    """`surface_of` takes the swap's arguments, and gives None for one that cannot be followed."""

    @wraps(swap)
    def hooked(*arguments: Any, **options: Any) -> Any:
        try:
            surface = surface_of(*arguments, **options)
        except Exception:  # The library has its own words for a bad call.
            surface = None
        if surface is None:
            return swap(*arguments, **options)
        return listener.swap(surface, partial(swap, *arguments, **options))

    return hooked


def _waiting(listener: Listener, wait: Function, wake: Callable[[], object]) -> Function:
    @wraps(wait)
    def hooked(*arguments: Any, **options: Any) -> Any:
        return listener.wait_for_events(partial(wait, *arguments, **options), wake)

    return hooked


def _announced(listener: Listener, callback: Function) -> Function:
    @wraps(callback)
    def hooked(*arguments: Any, **options: Any) -> Any:
        listener.before_callback()
        return callback(*arguments, **options)

    return hooked


def _hook_glfw(listener: Listener, glfw: Any) -> None:
    known: dict[int, Surface] = {}

    def shape(window: Any) -> Shape:
        return Shape(glfw.get_framebuffer_size(window), glfw.get_window_content_scale(window)[0])

    def surface_of(window: Any) -> Surface | None:
        address = ctypes.addressof(window.contents)
        if address != ctypes.addressof(glfw.get_current_context().contents):
            return None
        if address not in known:
            known[address] = Surface(address, partial(shape, window), close)
        return known[address]

    def close() -> None:
        if window := glfw.get_current_context():  # The one that swapped may have been destroyed.
            glfw.set_window_should_close(window, True)

    glfw.swap_buffers = _swapping(listener, glfw.swap_buffers, surface_of)
    for name in "wait_events", "wait_events_timeout":
        setattr(glfw, name, _waiting(listener, getattr(glfw, name), glfw.post_empty_event))
    # Every callback goes through this on its way to C, so the program gets its own back as it was.
    if decorate := getattr(glfw, "_callback_exception_decorator", None):
        glfw._callback_exception_decorator = lambda callback: decorate(
            _announced(listener, callback)
        )


def _hook_pygame(listener: Listener, pygame: Any) -> None:
    display = pygame.display
    set_mode = display.set_mode
    surface = Surface(display, lambda: Shape(display.get_window_size()), _quit_pygame, False)

    def read() -> Any:
        return pygame.surfarray.array3d(display.get_surface()).swapaxes(0, 1)

    @wraps(set_mode)
    def note_mode(*arguments: Any, **options: Any) -> Any:
        """The window's own flags will not do: SDL may show a plain surface through OpenGL."""
        nonlocal surface
        result = set_mode(*arguments, **options)
        flags = arguments[1] if len(arguments) > 1 else options.get("flags", 0)
        surface = surface._replace(uses_opengl=bool(flags & pygame.OPENGL), read=read)
        return result

    def surface_of(*_areas: object, **_options: object) -> Surface:
        return surface

    display.set_mode = note_mode
    display.flip = _swapping(listener, display.flip, surface_of)
    display.update = _swapping(listener, display.update, surface_of)
    pygame.event.wait = _waiting(listener, pygame.event.wait, _quit_pygame)
    if hasattr(getattr(pygame, "Window", None), "flip"):  # pygame-ce
        pygame.Window = pygame.window.Window = _hooked_pygame_window(listener, pygame.Window)


def _hooked_pygame_window(listener: Listener, original: Any) -> type:
    """A class that is written in C cannot be changed, so a subclass takes its place."""

    def surface_of(window: Any) -> Surface:
        return Surface(window.id, lambda: Shape(window.size), _quit_pygame, window._uses_opengl)

    class Window(original):  # type: ignore[misc]
        _uses_opengl = False
        flip = _swapping(listener, original.flip, surface_of)

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options)
            self._uses_opengl = bool(options.get("opengl"))

    return Window


def _hook_pygame_renderer(listener: Listener, video: Any) -> None:
    """SDL's renderer may use OpenGL, but it draws only when it presents."""

    def surface_of(renderer: Any) -> Surface:
        return Surface(
            id(renderer), lambda: Shape(renderer.get_viewport().size), _quit_pygame, False
        )

    class Renderer(video.Renderer):  # type: ignore[misc]
        present = _swapping(listener, video.Renderer.present, surface_of)

    video.Renderer = Renderer


def _quit_pygame() -> None:
    pygame = sys.modules["pygame"]
    pygame.event.post(pygame.event.Event(pygame.QUIT))


def _hook_pyglet_window(listener: Listener, module: Any) -> None:
    module.Window.dispatch_event = _announced(listener, module.Window.dispatch_event)
    if not (gl := sys.modules.get("pyglet.gl")):  # It is pyglet 3.
        return

    def surface_of(window: Any) -> Surface | None:
        return _pyglet_surface(window) if window.context is gl.current_context else None

    module.Window.flip = _swapping(listener, module.Window.flip, surface_of)


def _hook_pyglet_3(listener: Listener, base: Any) -> None:
    """There a window's context swaps. Each system has a class of its own for that."""
    start = base.SurfaceContext.__init__

    @wraps(start)
    def hooked(context: Any, *arguments: Any, **options: Any) -> None:
        def surface_of() -> Surface | None:
            is_current = context is context.core.current_context
            return _pyglet_surface(context.window) if is_current else None

        start(context, *arguments, **options)
        context.present = _swapping(listener, context.present, surface_of)

    base.SurfaceContext.__init__ = hooked


def _pyglet_surface(window: Any) -> Surface:
    def shape() -> Shape:
        return Shape(window.get_framebuffer_size(), window.get_pixel_ratio())

    return Surface(id(window), shape, _close_pyglet)


def _close_pyglet() -> None:
    """Close a pyglet window later, since the program is in the middle of drawing."""
    app = import_module("pyglet.app")
    for window in list(app.windows):
        if app.event_loop.is_running:
            app.platform_event_loop.post_event(window, "on_close")
        else:
            window.dispatch_event("on_close")  # It queues that for `dispatch_events`.


def _hook_pyglet_loop(listener: Listener, app: Any) -> None:
    step = app.PlatformEventLoop.step

    @wraps(step)
    def hooked(loop: Any, timeout: float | None = None) -> Any:
        if timeout is not None and timeout < _LONGEST_TICK:  # It waits for the next frame.
            return step(loop, timeout)
        return listener.wait_for_events(partial(step, loop, timeout), loop.notify)

    app.PlatformEventLoop.step = hooked


def _hook_glut(listener: Listener, glut: Any) -> None:
    swaps = 0

    def shape() -> Shape:
        return Shape((glut.glutGet(glut.GLUT_WINDOW_WIDTH), glut.glutGet(glut.GLUT_WINDOW_HEIGHT)))

    def close() -> None:
        """Only freeglut can leave its loop, and an exception would not pass its callbacks."""
        if glut.glutLeaveMainLoop:
            glut.glutLeaveMainLoop()
        else:
            ctypes.CDLL(None).exit(0)

    def surface_of() -> Surface:
        nonlocal swaps
        swaps += 1
        window = glut.glutGetWindow()
        return Surface(window, shape, close, hides_waits=True, ask_to_draw=glut.glutPostRedisplay)

    def set_display_function(draw: Callable[[], object]) -> Any:
        def draw_and_end_frame() -> None:
            """A window with one buffer has no swap."""
            before = swaps
            draw()
            if swaps == before and not glut.glutGet(glut.GLUT_WINDOW_DOUBLEBUFFER):
                listener.swap(surface_of(), unseen_swap)

        return display_function(draw_and_end_frame if callable(draw) else draw)

    display_function = glut.glutDisplayFunc
    glut.glutDisplayFunc = set_display_function
    glut.glutSwapBuffers = _swapping(listener, glut.glutSwapBuffers, surface_of)


def _hook_panda(listener: Listener, module: Any) -> None:
    """It swaps at the start of its next frame, so the picture is complete after it has rendered."""
    restart = module.ShowBase.restart

    @wraps(restart)
    def hooked(base: Any, *arguments: Any, **options: Any) -> None:
        def shape() -> Shape:
            return Shape(tuple(base.win.get_fb_size()))

        def close() -> None:
            base.taskMgr.add(lambda _: base.userExit(), "sandbox close")

        def end_frame(task: Any) -> Any:
            if base.win:
                listener.swap(Surface(id(base), shape, close, is_counted=False), unseen_swap)
            return task.cont

        restart(base, *arguments, **options)
        base.taskMgr.remove("sandbox frame")
        base.taskMgr.add(end_frame, "sandbox frame", sort=_AFTER_RENDERING)

    module.ShowBase.restart = hooked
