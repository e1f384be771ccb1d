"""Each line's share of its shader's time, for the margin of the panel's source view."""

from sandbox.errors import SandboxError
from sandbox.glsl.source import Place
from sandbox.inspection.shader_profile import profile_shaders
from sandbox.inspection.shaders import InspectedShader
from sandbox.inspection.subject import SceneSubject
from sandbox.live.control import Edits
from sandbox.live.panel.shader_view import ShaderView
from sandbox.measure.spans import doing
from sandbox.runtime.session import Session

_USUAL_GPU_TIME = 1 / 30  # It only sets how many pixels are sampled.


class LineCosts:
    """Measures on request, between two frames. The shares hold until a shader changes.

    They come from counts of runs alone, which take one compile; `profile` also times the lines.
    """

    def __init__(self, session: Session, view: ShaderView, edits: Edits) -> None:
        self._session = session
        self._view = view
        self._edits = edits
        self._shares: dict[Place, float] = {}
        self._measured: list[InspectedShader] | None = None

    @property
    def shares(self) -> dict[Place, float]:
        return self._shares if self._measured is self._view.subjects else {}

    @property
    def is_possible(self) -> bool:
        """Measuring draws one more frame, which would upset a replay."""
        return not (self._session.replay or self._session.timeline.failure)

    @property
    def is_harmless(self) -> bool:
        """Whether that frame leaves the scene as it was."""
        return self.is_possible and not self._session.timeline.instance.keeps_state

    def ask(self) -> None:
        self._edits.add(self._measure)

    def _measure(self) -> None:
        view = self._view
        view.remove_probe()
        self._measured = view.subjects
        self._shares = {}
        times = dict.fromkeys(self._measured, _USUAL_GPU_TIME)
        try:
            with doing("to measure a shader's lines", "reload"):
                shaders = profile_shaders(SceneSubject(self._session), times, use_clock=False)
        except SandboxError as error:
            view.problem = str(error)
        else:
            self._shares = {line.place: line.share for each in shaders for line in each.lines}
        self._session.timeline.time.resync()
