"""The panel's section for a `ShaderView`: the source, the value and the NaNs."""

from slimgui import imgui

from sandbox.errors import InputError
from sandbox.glsl.instrumentation.values import LAST_RUN
from sandbox.glsl.source import Place
from sandbox.inspection.probe import format_components
from sandbox.inspection.shaders import File, InspectedShader, source_of
from sandbox.live.panel.line_costs import LineCosts
from sandbox.live.panel.shader_view import ShaderView
from sandbox.live.panel.widgets import (
    FIGURE_WIDTH,
    NAN_COLOR,
    choice,
    figure_beside,
    label,
    range_row,
    typed_text,
)

_LEAST_ROWS = 8
_AROUND_SOURCE = 200  # the height of the other sections, and of the buttons
_VALUE_HEIGHT = 190
_CODE_SIZE = 13
_LEAST_MARKED = 0.001
_COSTLY = 0.05
_VALUE_ROWS = 5
_MOST_FINDINGS = 6
_LONGEST_ROW = 300
_PICKED_COLOR = (0.2, 0.42, 0.68, 1.0)
_COST_COLOR = (0.8, 0.74, 0.55, 1.0)
_PROBLEM_COLOR = (1.0, 0.6, 0.4, 1.0)


class ShaderSection:
    """Keeps which file is shown, and its text for as long as the shaders stay the same."""

    def __init__(self, view: ShaderView, costs: LineCosts, font: imgui.Font) -> None:
        self._view = view
        self._costs = costs
        self._font = font
        self._file: File | None = None
        self._source: list[str] = []
        self._read_for: tuple[File | None, list[InspectedShader]] = None, []
        self._scroll_to: int | None = None

    def lay_out(self, most_height: float, has_opened: bool) -> None:
        view = self._view
        files = dict.fromkeys(file for subject in reversed(view.subjects) for file in subject.files)
        if not files:
            imgui.text_disabled("This scene has no shader of its own.")
            return
        if self._file is None or self._file not in files:
            self._file = next(iter(files))
        names = _names_of(list(files))
        shown = names[list(files).index(self._file)]
        if len(files) > 1 and (name := choice("file", names, shown)):
            self._file = list(files)[names.index(name)]
        if has_opened and self._costs.is_harmless and not self._costs.shares:
            self._costs.ask()
        imgui.push_font(self._font, _CODE_SIZE)
        self._lines(self._file, most_height - _AROUND_SOURCE - _VALUE_HEIGHT * bool(view.question))
        imgui.pop_font()
        if view.question:
            self._value()
        if view.problem:
            _wrapped(view.problem, _PROBLEM_COLOR)
        self._buttons()
        self._findings()

    def _lines(self, file: File, room: float) -> None:
        """Lay out the lines of the source that are in sight."""
        source = self._source_of(file)
        height = imgui.get_text_line_height_with_spacing()
        rows = max(_LEAST_ROWS, min(len(source) + 1, int(room / height)))
        shares = self._costs.shares
        flags = imgui.WindowFlags.HORIZONTAL_SCROLLBAR
        size = (0, height * (rows + 1))
        if imgui.begin_child("source", size, imgui.ChildFlags.FRAME_STYLE, flags):
            if self._scroll_to is not None:
                imgui.set_scroll_y(height * max(0, self._scroll_to - rows // 2))
                self._scroll_to = None
            first = min(int(imgui.get_scroll_y() / height), len(source) - 1)
            for number, text in enumerate(source[first : first + rows + 2], first + 1):
                imgui.set_cursor_pos_y(height * (number - 1))
                place = Place(*file, number)
                self._line(place, text, shares.get(place, 0.0))
            imgui.set_cursor_pos_y(height * len(source))
            imgui.dummy((0, 0))
        imgui.end_child()

    def _line(self, place: Place, text: str, share: float) -> None:
        """Lay out one line. Its text is kept out of the label, where ## would have a meaning."""
        question = self._view.question
        is_picked = question is not None and question.place == place
        left = imgui.get_cursor_pos_x()
        imgui.push_style_color(imgui.Col.HEADER, _PICKED_COLOR)
        if imgui.selectable(f"##line {place.number}", is_picked)[0]:
            self._view.pick(None if is_picked else place)
        imgui.pop_style_color()
        imgui.same_line(left)
        cost = f"{share:.1%}" if share >= _LEAST_MARKED else ""
        imgui.text_colored(_PROBLEM_COLOR if share >= _COSTLY else _COST_COLOR, f"{cost:>6}")
        imgui.same_line()
        imgui.text_disabled(f"{place.number:{len(str(len(self._source)))}}")
        imgui.same_line(spacing=10)
        imgui.text(text.expandtabs(4)[:_LONGEST_ROW])

    def _source_of(self, file: File) -> list[str]:
        if self._read_for != (file, self._view.subjects):
            self._read_for = file, self._view.subjects
            try:
                self._source = source_of(file)
            except InputError as error:  # It may be half saved.
                self._source = [str(error)]
        return self._source

    def _value(self) -> None:
        view = self._view
        assert view.question
        shown = view.probe.inspected.name if view.probe else ""
        if len(view.shaders) > 1 and (name := choice("in", view.shaders, shown)):
            view.pick(view.question.place, name)
        label("value", imgui.get_frame_height() + 4)
        is_typed, text = typed_text("##value", view.question.expression)
        if is_typed:
            view.show(text)
        imgui.same_line(spacing=4)
        if imgui.begin_combo("##variables", "", imgui.ComboFlags.NO_PREVIEW):
            for name in view.variables:
                if imgui.selectable(name)[0]:
                    view.show(name)
            imgui.end_combo()
        if not view.probe:
            return
        if view.most_runs > 1:
            label("run", FIGURE_WIDTH)
            view.run = imgui.slider_int("##run", view.run + 1, 0, view.most_runs, "##%d")[1] - 1
            figure_beside(
                "the last" if view.run == LAST_RUN else f"{view.run + 1} of {view.most_runs}"
            )
        imgui.push_id("value")
        view.look.range, wants_fit = range_row(view.look.range)
        imgui.pop_id()
        if wants_fit:
            view.fit()
        self._reading()

    def _reading(self) -> None:
        view = self._view
        assert view.probe
        if not view.probe.target:
            imgui.text_disabled("It has not been drawn since. Press . to step.")
        elif not view.pixel:
            imgui.text_disabled("Point at the picture to read a pixel.")
        elif not (view.reading and view.reading.runs):
            imgui.text_disabled("The line does not run at {}, {}.".format(*view.pixel))
        else:
            reading = view.reading
            runs = "1 run" if reading.runs == 1 else f"{reading.runs:,} runs"
            imgui.text_disabled("{} at {}, {}: {}".format(view.probe.type, *view.pixel, runs))
            rows = min(_VALUE_ROWS, view.most_runs) + 0.3
            size = (0, rows * imgui.get_text_line_height_with_spacing())
            if imgui.begin_child("runs", size):
                for run, value in enumerate(reading.values, reading.first_run + 1):
                    imgui.text_disabled(str(run))
                    imgui.same_line(30)
                    imgui.text_wrapped(format_components(value))
            imgui.end_child()

    def _buttons(self) -> None:
        view = self._view
        if self._costs.is_possible:
            if imgui.button("Estimate costs"):
                self._costs.ask()
            imgui.same_line()
        if imgui.button("Find NaNs"):
            view.find_nans()
        imgui.same_line()
        if not view.question:
            imgui.text_disabled("or click a line.")
        elif imgui.button("Back to the picture"):
            view.pick(None)

    def _findings(self) -> None:
        findings = self._view.findings
        if findings == []:
            imgui.text_disabled("No line made a NaN or an infinity.")
        for number, finding in enumerate((findings or [])[:_MOST_FINDINGS]):
            if imgui.small_button(f"show##finding {number}"):
                self._view.pick(finding.place, finding.shader)
                self._view.show(finding.expression)
                self._file = finding.place[:2]
                self._scroll_to = finding.place.number
            imgui.same_line()
            _wrapped(f"{finding.place}: {finding.words}, in {finding.pixels:,} pixels", NAN_COLOR)


def _names_of(files: list[File]) -> list[str]:
    """Name the files, with their folders where that is needed to tell them apart."""
    short = [tab or path.name for path, tab in files]
    return [
        name if short.count(name) == 1 else f"{name}, in {path if tab else path.parent}"
        for name, (path, tab) in zip(short, files, strict=True)
    ]


def _wrapped(text: str, color: tuple[float, float, float, float]) -> None:
    imgui.push_style_color(imgui.Col.TEXT, color)
    imgui.text_wrapped(text)
    imgui.pop_style_color()
