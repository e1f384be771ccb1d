"""On Linux with several GPUs: the one that a window gets, which need not be EGL's first."""

import ctypes
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from ctypes import CFUNCTYPE, byref, c_char_p, c_int, c_uint, c_void_p
from functools import cache

LIBRARY = "libEGL.so.1"

_EXTENSIONS = 0x3055
_MOST_DEVICES = 32
_LONGEST_WAIT = 10.0
# It runs in a process of its own, since GLFW needs the main thread and the caller may be using it.
_NAME_RENDERER = """
import ctypes
from sandbox.display.platform import glfw, warm_up
glfw.make_context_current(warm_up())
get_string = ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.c_uint)(glfw.get_proc_address("glGetString"))
print(get_string(0x1F01).decode())
"""


@cache
def device_of_window(renderer_on: Callable[[int], str | None]) -> int:
    """The index among EGL's devices. It is 0 with one GPU, with no display, or with no match."""
    has_display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    gpus = hardware_devices() if has_display else []
    if len(gpus) < 2 or not (wanted := renderer_of_window()):
        return 0
    return next((index for index in gpus if renderer_on(index) == wanted), 0)


def hardware_devices() -> list[int]:
    try:
        address_of = ctypes.CDLL(LIBRARY).eglGetProcAddress
    except OSError:
        return []
    address_of.restype = c_void_p
    addresses = address_of(b"eglQueryDevicesEXT"), address_of(b"eglQueryDeviceStringEXT")
    if not all(addresses):
        return []
    query_devices = CFUNCTYPE(c_uint, c_int, c_void_p, c_void_p)(addresses[0])
    query_string = CFUNCTYPE(c_char_p, c_void_p, c_int)(addresses[1])
    devices = (c_void_p * _MOST_DEVICES)()
    count = c_int()
    query_devices(len(devices), devices, byref(count))
    extensions = (query_string(device, _EXTENSIONS) or b"" for device in devices[: count.value])
    return [n for n, names in enumerate(extensions) if b"EGL_MESA_device_software" not in names]


def renderer_of_window() -> str | None:
    import subprocess  # late, for the sake of the start

    command = sys.executable, "-P", "-c", _NAME_RENDERER
    with suppress(subprocess.SubprocessError):
        done = subprocess.run(command, capture_output=True, check=True, timeout=_LONGEST_WAIT)
        return done.stdout.decode(errors="replace").strip()
    return None
