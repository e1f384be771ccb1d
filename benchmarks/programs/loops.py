"""The same small program on each library that `watch` knows: a window, a loop and a swap."""

import sys
from collections.abc import Callable

import moderngl

SIZE = (320, 240)
Draw = Callable[[], bool]  # False ends the program
Start = Callable[[moderngl.Context | None], Draw]  # given None where there is no OpenGL


def with_glfw(start: Start) -> None:
    import glfw

    glfw.init()
    window = glfw.create_window(*SIZE, "watched", None, None)
    glfw.make_context_current(window)
    glfw.swap_interval(0)
    draw = start(moderngl.create_context())
    while not glfw.window_should_close(window) and draw():
        glfw.swap_buffers(window)
        glfw.poll_events()
    glfw.terminate()


def with_pygame(start: Start, uses_opengl: bool = True) -> None:
    import pygame

    pygame.display.init()
    pygame.display.set_mode(SIZE, pygame.OPENGL | pygame.DOUBLEBUF if uses_opengl else 0)
    draw = start(moderngl.create_context() if uses_opengl else None)
    clock = pygame.time.Clock()
    while not pygame.event.get(pygame.QUIT) and draw():
        pygame.display.flip()
        clock.tick(250)
    pygame.quit()


def with_pygame_surface(start: Start) -> None:
    with_pygame(start, uses_opengl=False)


def with_pyglet(start: Start) -> None:
    import pyglet

    window = pyglet.window.Window(*SIZE, vsync=False)
    draw = start(moderngl.create_context())

    def on_draw() -> None:
        if not draw():
            pyglet.app.exit()

    window.push_handlers(on_draw)
    pyglet.app.run(1 / 250)


def with_arcade(start: Start) -> None:
    import arcade

    window = arcade.Window(*SIZE, update_rate=1 / 250, draw_rate=1 / 250, antialiasing=False)
    draw = start(moderngl.create_context())

    def on_draw() -> None:
        if not draw():
            arcade.exit()

    window.push_handlers(on_draw)
    arcade.run()


def with_moderngl_window(start: Start, backend: str) -> None:
    import moderngl_window

    class Config(moderngl_window.WindowConfig):  # type: ignore[misc]
        window_size = SIZE
        vsync = False
        log_level = 0
        draw: Draw | None = None

        def on_render(self, time: float, frame_time: float) -> None:
            self.draw = self.draw or start(self.ctx)
            if not self.draw():
                sys.exit()

    moderngl_window.run_window_config(Config, args=("--window", backend))


LOOPS: dict[str, Callable[[Start], None]] = {
    "glfw": with_glfw,
    "pygame": with_pygame,
    "pygame-surface": with_pygame_surface,
    "pyglet": with_pyglet,
    "arcade": with_arcade,
    "window-glfw": lambda start: with_moderngl_window(start, "glfw"),
    "window-pygame": lambda start: with_moderngl_window(start, "pygame2"),
    "window-pyglet": lambda start: with_moderngl_window(start, "pyglet"),
}
