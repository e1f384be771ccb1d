"""Acting around each draw, as a benchmark's timer or a pretend GPU does."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import moderngl

from sandbox.gpu.call_log import LOG, LoggedDraw


def around_draws(
    ctx: moderngl.Context, around_draw: Callable[[Any], AbstractContextManager[None]]
) -> AbstractContextManager[None]:
    """In the block, each draw of that context is made inside `with around_draw(drawn):`."""

    def listener(draw: LoggedDraw) -> AbstractContextManager[None] | None:
        return around_draw(draw.owner) if draw.owner and draw.owner.ctx is ctx else None

    return LOG.listening(listener)
