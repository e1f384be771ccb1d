"""F2. The panel costs nothing until it is shown, and nothing while it is closed."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from sandbox.display.input.events import InputEvent, Move
from sandbox.gpu.call_log import LOG
from sandbox.live.control import Binding, Control
from sandbox.live.controls import Controls
from sandbox.measure.spans import doing
from sandbox.runtime.session import Session

if TYPE_CHECKING:
    from sandbox.live.panel.layout import Panel
    from sandbox.live.panel.shader_view import ShaderView

_MISSING = "the panel needs slimgui: pip install slimgui (on an Intel Mac, with a C++ compiler)"


class PanelKey(Control):
    """`shown` is the panel while it is open.

    Once it has been opened, there is a `shader_view`. That needs one more frame after the panel
    closes, to give the shaders back their own code.
    """

    def __init__(self, session: Session, controls: Controls) -> None:
        self.shown: Panel | None = None
        self.shader_view: ShaderView | None = None
        self._panel: Panel | None = None
        self._session = session
        self._controls = controls
        self._last_move = Move(0.0, (-1.0, -1.0))

    def bindings(self) -> list[Binding]:
        return [
            Binding("F2", "the panel: parameters, timeline, buffers, shaders", {"f2": self._toggle})
        ]

    def handle(self, event: InputEvent) -> bool:
        if isinstance(event, Move):
            self._last_move = event
        return self.shown is not None and self.shown.handle(event)

    def close(self) -> None:
        if self._panel:
            self._panel.backend.close()
        self.shown = self._panel = None

    @LOG.uncounted()
    def _toggle(self) -> None:
        if self.shown:
            self.shown.hide()
            self.shown = None
            return
        if self._panel is None:
            if not find_spec("slimgui"):
                self._controls.say(_MISSING)
                return
            with doing("loading the panel"):
                from sandbox.live.panel.layout import Panel

                self._panel = Panel(self._session, self._controls)
                self.shader_view = self._panel.shader_view
            self._session.timeline.time.resync()
        self.shown = self._panel
        self.shown.handle(self._last_move)
