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


class HighNames:
    """Gives moderngl the context's functions, with two of ours. It must outlive their use."""

    def __init__(self, context: ForeignContext) -> None:
        self._address_of = context.address_of
        self._own: dict[str, Any] = {}
        if context.is_compatibility:
            for kind in "Texture", "Buffer":
                is_taken = _IS_NAME(context.address_of(f"glIs{kind}"))
                self._own[f"glGen{kind}s"] = _generator(is_taken)

    def address_of(self, name: str) -> int | None:
        if name in self._own:
            return ctypes.cast(self._own[name], ctypes.c_void_p).value
        return self._address_of(name)


def _generator(is_taken: Callable[[int], int]) -> Any:
    """moderngl binds each name at once, which makes it taken."""

    def generate(number: int, names: Any) -> None:
        free = (name for name in count(_HIGHEST, -1) if not is_taken(name))
        for place, name in enumerate(islice(free, number)):
            names[place] = name

    return _GENERATE(generate)
