"""Telling a program with a loop of its own from a scene, before it is run and never returns."""

import ast

_WINDOW_LIBRARIES = {
    *("pygame", "pyglet", "arcade", "glfw", "moderngl_window", "OpenGL", "pyray", "raylib"),
    *("tkinter", "PyQt5", "PyQt6", "PySide2", "PySide6", "wx", "sdl2", "ursina", "direct"),
}
_LOOPS = ("main", "run", "loop", "exec", "exit")  # in the name of a function that is called


def is_program(source: bytes) -> bool:
    """For a file that does not name the sandbox's `Scene`. It could still get one from a helper, so
    it must use a window library, and have no class or start a loop as it is imported.
    """
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # Running it gives the better message.
        return False
    nodes = list(ast.walk(tree))
    imported = {each.name for node in nodes if isinstance(node, ast.Import) for each in node.names}
    imported |= {node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)}
    has_window = any(name.partition(".")[0] in _WINDOW_LIBRARIES for name in imported)
    has_class = any(isinstance(node, ast.ClassDef) for node in nodes)
    return has_window and (not has_class or any(map(_starts_loop, tree.body)))


def _starts_loop(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.With | ast.Try):
        return any(map(_starts_loop, statement.body))
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        called = ast.unparse(statement.value.func).rpartition(".")[2].lower()
        return any(word in called for word in _LOOPS)
    return isinstance(statement, ast.While)
