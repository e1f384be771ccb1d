"""The heat map in place of the picture."""

from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from functools import lru_cache

import numpy as np

from sandbox.display.offscreen import KeptPicture
from sandbox.errors import SandboxError
from sandbox.graphics.textures.texture import Texture
from sandbox.hud.rows import Row
from sandbox.live.control import Announce, Binding, Control, Edits
from sandbox.measure.events import KeyAction
from sandbox.measure.heat import (
    HeatMap,
    colored,
    heat_scale,
    shading_time,
    top_of_scale,
)
from sandbox.measure.record import FrameRecord
from sandbox.runtime.session import Session
from sandbox.sizes import Rectangle

_CELL = 4  # pixels a side
_FRAMES = 3  # The map shows their median.
_SCALE_WIDTH = 320
_PLAIN_FRAMES = 9


class HeatControl(Control):
    """While it has a `map`, each frame must start that, and end with `draw` or its `drop_frame`."""

    def __init__(
        self, session: Session, edits: Edits, on_change: Callable[[], None], announce: Announce
    ) -> None:
        self.map: HeatMap | None = None
        self._plain: deque[FrameRecord] = deque(maxlen=_PLAIN_FRAMES)
        self._session = session
        self._display = session.display
        self._edits = edits
        self._on_change = on_change
        self._announce = announce
        self._plain_programs = ExitStack()  # While it is open, those of `ctx.program` count too.
        self.close = self._plain_programs.close
        self._textures: dict[str, Texture] = {}
        self._pictures = KeptPicture(session.display)
        self._scale = lru_cache(maxsize=1)(heat_scale)

    def bindings(self) -> list[Binding]:
        return [Binding("F3", "heat map of shader time", {"f3": self._ask_to_toggle})]

    def rows(self) -> list[Row]:
        return [Row("heat map", "on, which slows frames" if self.map else "")]

    def observe(self, record: FrameRecord) -> None:
        """Take a frame that has no heat map. The last few of those give the map its scale."""
        self._plain.append(record)

    def draw(self) -> None:
        """Once the scene is drawn."""
        assert self.map
        self.map.end_frame()
        heat = self.map.heat()
        width, height = self._display.size
        zoom = self._display.scale
        top = top_of_scale(heat)
        self._show("heat", colored(heat, top), (0, 0, width, height))
        scale = np.asarray(self._scale(top, round(_SCALE_WIDTH * zoom), zoom))
        rows, columns, _ = scale.shape
        self._show("scale", scale, (width - columns, height - rows, columns, rows))
        self._display.screen.viewport = (0, 0, width, height)

    def _show(self, name: str, pixels: np.ndarray, viewport: Rectangle) -> None:
        texture = self._textures.get(name)
        if texture and texture.shape == pixels.shape:
            texture.write(pixels)
        else:
            texture = self._textures[name] = Texture(self._display.ctx, pixels, "nearest")
        self._display.screen.viewport = viewport
        self._pictures.show_other(texture.gl)

    def _ask_to_toggle(self) -> None:
        self._edits.add(lambda: self._announce(KeyAction("f3", self._toggle())))

    def _toggle(self) -> str:
        ctx = self._display.ctx
        try:
            self._session.count_heat(None if self.map else _CELL)
        except SandboxError as error:
            return str(error).splitlines()[0]
        alike = [record for record in self._plain if record.quality is self._plain[-1].quality]
        self.map = None if self.map else HeatMap(ctx, _CELL, _FRAMES, shading_time(alike))
        self._plain_programs.close()
        if counting := self._session.renderer.uniforms.heat:
            from sandbox.inspection.plain_shader import counting_heat  # late, for the start's sake

            self._plain_programs.enter_context(counting_heat(counting))
        self._on_change()
        return f"heat map {'on' if self.map else 'off'}"
