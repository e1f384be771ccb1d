"""Keeping the names of the HUD's textures and buffers clear of the program's.

Outside the core profile, a program may number its own objects, and starts at 1. It would take over
those that the driver has given to us.
"""

import ctypes
from collections.abc import Callable
from itertools import count, islice
from typing import Any

from sandbox.watch.context import ForeignContext

_HIGHEST = 1_000_003  # Ours go down from here, and some drivers then give out those above.
_GENERATE = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.POINTER(ctypes.c_uint))
_IS_NAME = ctypes.CFUNCTYPE(ctypes.c_ubyte, ctypes.c_uint)


def with_high_names(context: ForeignContext) -> Callable[[str], int | None]:
    """Give moderngl's loader of the context's functions. Two are ours, and live as long as it."""
    own = {}
    if context.gl.is_compatibility:
        for kind in "Texture", "Buffer":
            own[f"glGen{kind}s"] = _generator(_IS_NAME(context.address_of(f"glIs{kind}")))

    def address_of(name: str) -> int | None:
        if name in own:
            return ctypes.cast(own[name], ctypes.c_void_p).value
        return context.address_of(name)

    return address_of


def _generator(is_taken: Callable[[int], int]) -> Any:
    """moderngl binds each name at once, which makes it taken."""

    def generate(number: int, names: Any) -> None:
        free = (name for name in count(_HIGHEST, -1) if not is_taken(name))
        for place, name in enumerate(islice(free, number)):
            names[place] = name

    return _GENERATE(generate)
