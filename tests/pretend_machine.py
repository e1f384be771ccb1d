"""Gives every Python process the traits of machines that the tests do not have.

- ctypes has a WINFUNCTYPE that counts its arguments, as on Windows.
- A context has just the version that was asked for, as with NVIDIA's driver.
- The shader clock has 20 bits, as on AMD's RDNA2 and RDNA3.

`scripts/test` turns it on by putting tests/pretend_site on PYTHONPATH.
"""

import ctypes
import os
import re

import moderngl

SHORT_CLOCK = r"clock2x32ARB ?\( ?\)", "uvec2(clock2x32ARB().x % 1048576u, 0u)"
HIGHEST = 4, 5


def rewriting_shaders(replacements):
    """A `Context.program` that first replaces each of these patterns."""
    program = moderngl.Context.program

    def rewritten(value):
        if not isinstance(value, str | bytes):
            return value
        text = value.decode() if isinstance(value, bytes) else value
        for pattern, replacement in replacements.items():
            text = re.sub(pattern, replacement, text)
        return text.encode()

    def lying(ctx, *sources, **options):
        named = {name: rewritten(value) for name, value in options.items()}
        return program(ctx, *map(rewritten, sources), **named)

    return lying


def install():
    ctypes.WINFUNCTYPE = _counting_function_type
    moderngl.Context.program = rewriting_shaders(dict([SHORT_CLOCK]))
    _give_exact_versions()


def _counting_function_type(result, *arguments):
    class Function(ctypes._CFuncPtr):
        _restype_ = result
        _argtypes_ = arguments
        _flags_ = 0  # Without the flag for C's convention, ctypes counts.

    return Function


def _give_exact_versions():
    from sandbox.after_import import AfterImport

    def grants(version):
        """Mesa reads the variable once, so a process keeps its first version."""
        if version <= HIGHEST:
            os.environ.setdefault("MESA_GL_VERSION_OVERRIDE", "{}.{}".format(*version))
        return version <= HIGHEST

    def create_context(require=330, make=moderngl.create_context, **options):
        if not grants((require // 100, require // 10 % 10)):
            raise Exception("no such version")
        return make(require, **options)

    def patch_glfw(glfw):
        hints = {}
        window_hint, create_window = glfw.window_hint, glfw.create_window

        def create(*arguments):
            version = hints.get(glfw.CONTEXT_VERSION_MAJOR), hints.get(glfw.CONTEXT_VERSION_MINOR)
            if None in version:  # A window with no version would decide for the later ones.
                return None
            return create_window(*arguments) if grants(version) else None

        def hint(name, value):
            hints[name] = value
            window_hint(name, value)

        glfw.window_hint = hint
        glfw.create_window = create

    moderngl.create_context = create_context
    AfterImport({"glfw": patch_glfw}).install()
