"""Looking into the running shaders: a value in place of the picture, or a search for NaNs."""

from dataclasses import dataclass, replace

from sandbox.display.input.events import Point
from sandbox.errors import SandboxError
from sandbox.glsl.dialect import Stages
from sandbox.glsl.instrumentation.values import LAST_RUN, variables_at
from sandbox.glsl.source import Place
from sandbox.inspection.instrument import Instrument
from sandbox.inspection.nan_search import NanFinding, NanSearch, findings_of, nan_searches
from sandbox.inspection.places import shaders_with
from sandbox.inspection.probe import PixelValues, Probe, range_for
from sandbox.inspection.shaders import InspectedShader, shaders_of
from sandbox.inspection.subject import SceneSubject
from sandbox.inspection.texel_view import TexelLook, TexelView
from sandbox.live.panel.inspector import zoom_to_fit, zoomed
from sandbox.live.panel.pixel_reader import pixel_at
from sandbox.measure.spans import doing
from sandbox.runtime.session import Session

READ_RUNS = 24  # at the pixel, in each frame


@dataclass(frozen=True)
class Question:
    """The line and the expression that a probe is compiled for."""

    place: Place
    expression: str
    shader: str | None = None  # its name, if several have the line


class ShaderView:
    """The panel says what it wants at any time. Shaders change only in `start_frame`.

    Each frame has that, and then `end_frame`. A probe follows its line's number through a save.
    """

    def __init__(self, session: Session) -> None:
        self.question: Question | None = None
        self.variables: list[str] = []  # that its line has
        self.shaders: list[str] = []  # that have its line
        self.run = LAST_RUN  # the one in the picture
        self.look = TexelLook()
        self.pixel: tuple[int, int] | None = None
        self.reading: PixelValues | None = None
        self.most_runs = 1  # at any pixel, as of the last `fit`
        self.problem = ""
        self.findings: list[NanFinding] | None = None
        self.probe: Probe | None = None
        self._session = session
        self._view = TexelView(session.display.ctx)
        self._subjects: list[InspectedShader] = []
        self._stages: list[Stages] = []  # of all the scene's shaders, as of `_subjects`
        self._tried: tuple[Question | None, list[InspectedShader]] = None, []  # even if that failed
        self._drawn: tuple[Question | None, int] | None = None, LAST_RUN  # with its run
        self._read: tuple[int, int] | None = None  # the pixel of the last frame
        self._nan_searches: list[NanSearch] = []
        self._wants_nans = False
        self._wants_fit = False

    @property
    def subjects(self) -> list[InspectedShader]:
        """The scene's shaders.

        They stay the same objects until one changes, to keep their parsing.
        """
        shaders = self._session.stage.assets.shaders.values()
        stages = [shader.stages for shader in shaders]
        if list(map(id, stages)) != list(map(id, self._stages)):
            self._stages = stages
            self._subjects = shaders_of(SceneSubject(self._session))
        return self._subjects

    @property
    def wants_frame(self) -> bool:
        """Whether the panel has asked for something that the last frame cannot give."""
        is_drawn = self._drawn == (self.question, self.run)
        return self._wants_nans or not is_drawn or self._read != self.pixel

    @property
    def is_instrumented(self) -> bool:
        return bool(self.probe or self._nan_searches)

    def pick(self, place: Place | None, shader: str | None = None) -> None:
        """Show what that line sets. None brings the picture back."""
        self.question = Question(place, "gl_FragCoord", shader) if place else None
        self.run = LAST_RUN
        self._tried = None, []
        self._look_up()
        if self.variables:
            self.show(self.variables[0])

    def show(self, expression: str) -> None:
        assert self.question
        self.question = replace(self.question, expression=expression)

    def fit(self) -> None:
        self._wants_fit = True

    def find_nans(self) -> None:
        self._wants_nans = True

    def point_at(self, mouse: Point) -> None:
        if self.probe and self.probe.target:
            point = zoomed(mouse, self.look.zoom)
            self.pixel = pixel_at(point, self.probe.target.size) or self.pixel

    def start_frame(self, is_same_moment: bool) -> None:
        """Attach what is wanted. If it `is_same_moment`, the scene draws just what it drew last."""
        is_drawn = is_same_moment and self._drawn == (self.question, self.run)
        self._drawn = self.question, self.run
        self._read = self.pixel
        if self._wants_nans:
            self._start_nan_search()
        elif self.question or self.probe:
            is_lost = self.probe and not self.probe.is_in_place
            if is_lost or self._tried != (self.question, self.subjects):
                self._start_probe()
        if probe := self.probe:
            probe.is_same_frame = is_drawn and probe.target is not None
            probe.shown_run = self.run
            probe.pixel = self.pixel
            probe.read_runs = range(max(0, self.run), max(0, self.run) + READ_RUNS)
        for instrument in self._instruments():
            instrument.start_frame()

    def end_frame(self, is_finished: bool) -> None:
        for instrument in self._instruments():
            instrument.end_frame()
        if not is_finished:
            self._drawn = None
        elif self._nan_searches:
            self.findings = findings_of(self._nan_searches)
            self._wants_nans = False
            self._drawn = None, LAST_RUN
        elif self.probe:
            self.reading = self.probe.reading
        for instrument in self._nan_searches:
            instrument.remove()
        self._nan_searches = []

    def draw(self) -> None:
        """Draw the probe's value in place of the picture."""
        probe = self.probe
        display = self._session.display
        if not (probe and probe.target):
            return
        if self._wants_fit:
            self._wants_fit = False
            self.look.range = range_for(probe.shown_values())
            self.most_runs = max(1, probe.most_runs())
        self.look.zoom = zoom_to_fit(probe.target.size, display.size)
        display.screen.use()
        self._view.draw(probe.picture, self.look, probe.mask)

    def _look_up(self) -> InspectedShader | None:
        """Find the question's shader, and fill in `variables` and `shaders`."""
        self.problem = ""
        self.variables = []
        self.shaders = []
        if not self.question:
            return None
        try:
            candidates = shaders_with(self.subjects, self.question.place)
        except SandboxError as error:
            self.problem = str(error)
            return None
        self.shaders = [each.name for each in candidates]
        named = [each for each in candidates if each.name == self.question.shader]
        subject = (named or candidates)[-1]
        self.variables = variables_at(subject.code, self.question.place)
        return subject

    def _instruments(self) -> list[Instrument]:
        return [self.probe] if self.probe else [*self._nan_searches]

    def remove_probe(self) -> None:
        if self.probe:
            self.probe.remove()
        self.probe = None
        self.reading = None
        self._tried = None, []

    def _start_probe(self) -> None:
        question = self.question
        self._wants_fit |= question != self._tried[0]
        self.remove_probe()
        self._tried = question, self.subjects
        subject = self._look_up()
        if not (subject and question):
            return
        try:
            with doing("for a probe", "reload"):
                self.probe = Probe(subject, question.place, question.expression)
        except SandboxError as error:
            self.problem = str(error)
        self._session.timeline.time.resync()

    def _start_nan_search(self) -> None:
        self.remove_probe()
        with doing("to look for NaNs", "reload"):
            self._nan_searches, problems = nan_searches(self.subjects)
        for instrument in self._nan_searches:
            instrument.keeps_picture = True
        self.problem = "\n".join(problems.values())
        self._wants_nans = bool(self._nan_searches)
        self._session.timeline.time.resync()
