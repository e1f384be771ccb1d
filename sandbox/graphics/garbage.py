"""Freeing the GL objects that Python no longer refers to."""

from collections.abc import Iterable

import moderngl


def take_garbage(ctx: moderngl.Context) -> list[object]:
    """The objects dropped since the last call, still alive in OpenGL."""
    return [ctx.objects.popleft() for _ in range(len(ctx.objects))]


def release(garbage: Iterable[object]) -> None:
    for dropped in garbage:
        # `ctx.gc()` raises on an object that its owner has already released.
        if free := getattr(dropped, "release", None):
            free()
