"""Failures that are the user's to mend. They print as a message, with no traceback of ours."""


class SandboxError(Exception):
    exit_status = 1


class InputError(SandboxError):
    """An argument or a file cannot be used."""

    exit_status = 2


class SceneError(SandboxError):
    """The scene's code or one of its shaders failed."""


class HookStopped(BaseException):
    """Raised inside a hook that will not return. The hook's `except Exception` lets it pass."""


HOOK_FAILURES = (Exception, SystemExit, HookStopped)


def cannot_read(path: object, error: OSError) -> InputError:
    return InputError(f"cannot read {path}: {error.strerror}")


def no_opengl(cause: object) -> InputError:
    return InputError(
        f"OpenGL 3.3 is not available ({cause}).\n"
        "On Debian or Ubuntu: sudo apt install libgl1 libegl1 libgl1-mesa-dri\n"
        "Elsewhere, install the graphics driver for this machine."
    )


class NoDisplayError(InputError):
    """No window can be opened. Drawing offscreen may still work."""
