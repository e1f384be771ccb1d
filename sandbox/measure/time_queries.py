"""OpenGL's timer queries, made to nest.

Only one can run at a time, so the commands are cut into pieces, and a reading is the sum of the
pieces that it spans. moderngl's own queries will not do: they count in 32 bits, or 4.3 s.
"""

import ctypes
from collections.abc import Callable
from typing import Any, Self

import moderngl

from sandbox.gpu.gl import QUERY_RESULT, TIME_ELAPSED, Functions


class QueryPool:
    """The query objects of one kind in one context, each used again when it has been dropped."""

    def __init__(self, gl: Functions) -> None:
        self.gl = gl
        self.spare: list[int] = []


class Query:
    """One from a pool. Its result is read once, and kept."""

    __slots__ = ("_pool", "_seconds", "name")

    def __init__(self, pool: QueryPool) -> None:
        self._pool = pool
        self._seconds: float | None = None
        self.name = pool.spare.pop() if pool.spare else pool.gl.ask("glGenQueries", 1)

    def __del__(self) -> None:
        self._pool.spare.append(self.name)

    def seconds(self) -> float:
        if self._seconds is None:
            result = ctypes.c_uint64()
            self._pool.gl.glGetQueryObjectui64v(self.name, QUERY_RESULT, ctypes.byref(result))
            self._seconds = result.value / 1e9
        return self._seconds


class QueryReading:
    """The sum of the queries that ran while it was open. It may share them with other readings."""

    __slots__ = ("pieces",)

    def __init__(self) -> None:
        self.pieces: list[Query] = []

    def seconds(self) -> float:
        """Waits until the GPU has got that far."""
        return sum((piece.seconds() for piece in self.pieces), 0.0)


class TimeQueries:
    """Nothing counts from `open`, `close` or `pause` until `resume`."""

    def __init__(self, ctx: moderngl.Context) -> None:
        self.gl = Functions(ctx)
        self._pool = QueryPool(self.gl)
        self.running = False
        self._open: list[QueryReading] = []

    def open(self) -> QueryReading:
        self.pause()
        reading = QueryReading()
        self._open.append(reading)
        return reading

    def close(self, reading: QueryReading) -> None:
        self.pause()
        self._open.remove(reading)

    def pause(self) -> None:
        if self.running:
            self.running = False
            self.gl.glEndQuery(TIME_ELAPSED)

    def resume(self) -> None:
        if self._open and not self.running:
            piece = Query(self._pool)
            for reading in self._open:
                reading.pieces.append(piece)
            self.gl.glBeginQuery(TIME_ELAPSED, piece.name)
            self.running = True


class NestedQuery:
    """What a scene gets from `ctx.query(time=True)`: moderngl's, but able to run inside ours."""

    def __init__(
        self,
        queries: TimeQueries,
        rest: moderngl.Query | None,
        wait_for: Callable[[Callable[[], float]], float],
    ) -> None:
        self._queries = queries
        self._rest: Any = rest
        self._wait_for = wait_for
        self._reading = QueryReading()

    def __getattr__(self, name: str) -> Any:
        if self._rest is None:
            raise AttributeError(f"this query counts only time, so it has no {name}")
        return getattr(self._rest, name)

    def __enter__(self) -> Self:
        self._reading = self._queries.open()
        self._queries.resume()
        if self._rest:
            self._rest.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        if self._rest:
            self._rest.__exit__()
        self._queries.close(self._reading)

    @property
    def elapsed(self) -> int:
        """The query's time in nanoseconds."""
        return round(self._wait_for(self._reading.seconds) * 1e9)


class Plausibility:
    """Holds each frame's query reading against the real clock."""

    def __init__(self) -> None:
        self._gpu_free = 0.0  # the earliest that the GPU can have finished what it has reported
        self._doubt = 0.0

    @property
    def trusted(self) -> bool:
        """A lone false reading, as after a suspend, is forgiven in time."""
        return self._doubt < 4

    def accepts(self, gpu_time: float, submitted: float, done: float, waited: float) -> bool:
        """The frame began at `submitted` and was over by `done`, after `waited` seconds of waiting
        that only its GPU work can explain.
        """
        self._gpu_free = max(self._gpu_free, submitted) + 0.95 * gpu_time
        possible = gpu_time > 0 and self._gpu_free <= done
        if not possible:
            self._gpu_free = 0.0
        # Another program on the GPU can cause this too, so it is no reason to drop the reading.
        suspect = waited > 10 * gpu_time + 0.02
        if possible and not suspect:
            self._doubt = max(0.0, self._doubt - 0.1)
        else:
            self._doubt += 1
        return possible
