"""Translucent nodes wait for what a drawing hook puts behind them, such as a sky.

They are drawn before the first call that must come after them, or else when the hook ends. Such a
call blends, ignores the depth, or reads or replaces the picture.
"""

from collections.abc import Callable
from dataclasses import dataclass

import moderngl

from sandbox.gpu.adapter import is_read_back, set_guard
from sandbox.gpu.state import DrawingState


@dataclass(eq=False)
class _Layer:
    target: moderngl.Framebuffer
    draw: Callable[[], None]


class HeldLayers:
    """It guards the context's calls only while it holds a layer, so other frames pay nothing."""

    def __init__(self, ctx: moderngl.Context) -> None:
        self.layers: list[_Layer] = []
        self._ctx = ctx
        self._state = DrawingState(ctx)
        self._is_announced = False

    def hold(self, target: moderngl.Framebuffer, draw: Callable[[], None]) -> None:
        self._keep([*self.layers, _Layer(target, draw)])

    def draw_all(self) -> None:
        self._draw(self.layers)

    def drop_all(self) -> None:
        self._keep([])

    def announce_draw(self, is_backdrop: bool) -> None:
        """Call this before making a shader ready, since drawing the nodes would undo that.

        A backdrop lies at the far plane, so it is behind the nodes even if it blends.
        """
        is_behind = self._state.tests_depth and (is_backdrop or not self._state.blends)
        self._draw([layer for layer in self.layers if not self._can_wait(layer, is_behind)])
        self._is_announced = bool(self.layers)

    def before_draw(self, drawn: moderngl.VertexArray) -> None:
        if drawn.scope:  # It brings a target and a state of its own.
            self.draw_all()
        elif not self._is_announced:
            self.announce_draw(is_backdrop=False)
        self._is_announced = False

    def before_use(self, *given: object) -> None:
        self._is_announced = False
        if given[0] is self._ctx and not _has_target(given):
            given = (self._ctx.fbo,)  # `ctx.clear()`
        used = [
            layer
            for layer in self.layers
            if self._can_be_sampled(layer) or any(each is layer.target for each in given)
        ]
        self._draw(used)

    def _can_wait(self, layer: _Layer, is_behind: bool) -> bool:
        if self._state.is_bound(layer.target):
            return is_behind
        return not self._can_be_sampled(layer)

    def _can_be_sampled(self, layer: _Layer) -> bool:
        return layer.target is not self._ctx.screen or is_read_back(self._ctx)

    def _draw(self, layers: list[_Layer]) -> None:
        if not layers:
            return
        rest = [layer for layer in self.layers if layer not in layers]
        self._keep([])
        for layer in layers:
            with self._state.kept(layer.target):
                layer.draw()
        self._keep(rest)

    def _keep(self, layers: list[_Layer]) -> None:
        self.layers = layers
        self._is_announced = False
        set_guard(self._ctx, self if layers else None)


def _has_target(given: tuple[object, ...]) -> bool:
    return any(isinstance(each, moderngl.Framebuffer) for each in given)
