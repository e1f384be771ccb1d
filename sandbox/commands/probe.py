"""`sandbox probe`: a shader's values after a line, or the line that first makes a NaN."""

import logging
import math
import re
from argparse import ArgumentTypeError, Namespace

import numpy as np
from PIL import Image

from sandbox.assets.images import save_png
from sandbox.commands.options import Parser, refuse_given
from sandbox.commands.printing.tables import (
    Report,
    place_figures,
    print_report,
)
from sandbox.commands.subjects import add_subject_options, opened
from sandbox.errors import InputError
from sandbox.glsl.instrumentation.parsed_shader import CannotInstrumentError
from sandbox.glsl.instrumentation.values import LAST_RUN, variables_at
from sandbox.glsl.source import Place
from sandbox.inspection.instrument import draw_instrumented
from sandbox.inspection.nan_search import NanFinding, findings_of, nan_searches
from sandbox.inspection.places import find_place, shaders_with
from sandbox.inspection.probe import Component, Probe, format_components, range_for
from sandbox.inspection.shaders import InspectedShader, shaders_at, source_of
from sandbox.inspection.subject import SceneSubject, Subject
from sandbox.inspection.texel_view import TexelLook, TexelView
from sandbox.inspection.vertex_probe import VertexValues, probe_vertices
from sandbox.measure.summary import Figures
from sandbox.measure.timers import FinishTimer
from sandbox.outputs import check_not_input, check_output, full_path
from sandbox.runtime.settings import check_range
from sandbox.sizes import Interval, format_size
from sandbox.streams import printable

log = logging.getLogger(__name__)

MAX_RUNS = 10_000  # that are read at a pixel
_MOST_PRINTED = 200
_FIRST_VERTICES = 12
_LONGEST_QUOTE = 160
_OF_PIXELS = "pixel", "output", "run", "range"


def add_arguments(parser: Parser) -> None:
    parser.scene()
    parser.option("--line", metavar="[FILE:]N", about="FILE may be a Shadertoy tab, as Common")
    parser.option("--value", metavar="EXPRESSION", about="in GLSL (what the line sets)")
    parser.option("--pixel", type=_pixel, metavar="X,Y", about="from the lower left (the centre)")
    parser.option("-o", "--output", type=full_path, metavar="PICTURE.png", about="draw the value")
    parser.number("--run", "N", "draw the line's Nth run at each pixel (the last)", int)
    parser.option("--range", type=_range, metavar="LOW,HIGH", about="drawn as black and white")
    parser.option("--shader", metavar="NAME", about="if several have the line (the last)")
    parser.switch("--nan", "name the lines that first make a NaN or an infinity")
    add_subject_options(parser)


def main(options: Namespace) -> int:
    _check(options)
    check_output(options.output, (".png",))
    with opened(options, "render", FinishTimer) as subject:
        check_not_input(options.output, subject.files)
        driver = subject.driver
        if not (subject.has_own_loop or driver.picture.ok):
            figures, text = {"problem": driver.picture.text}, [f"No values: {driver.picture.text}."]
        elif options.nan:
            figures, text = _nans(subject, options.at)
        else:
            figures, text = _of_either_stage(subject, options)
    about = {"scene": subject.path.stem, "at_s": options.at, "renderer": driver.renderer}
    print_report(about | figures, text, options.json)
    return 0


def _check(options: Namespace) -> None:
    check_range("--run", options.run, 1, 2**24)
    if options.nan:
        refuse_given(options, ("line", "value", "shader", *_OF_PIXELS), "cannot go with --nan")
    elif options.line is None:
        raise InputError("give --line N and --value EXPRESSION, or else --nan")


def _pixel(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\s*(\d{1,6})\s*[,x ]\s*(\d{1,6})\s*", text)):
        raise ArgumentTypeError(f"{text!r} is not X,Y in whole numbers")
    return int(found[1]), int(found[2])


def _range(text: str) -> Interval:
    try:
        low, high = map(float, text.split(","))
    except ValueError:
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise ArgumentTypeError(f"{text!r} is not LOW,HIGH")
    return low, high


def _of_either_stage(subject: Subject, options: Namespace) -> Report:
    try:
        shaders = shaders_at(subject, options.at)
        place = find_place(shaders, options.line, subject.path)
        having = shaders_with(shaders, place, options.shader)
    except InputError:
        if found := probe_vertices(subject, options.line, options.value):
            return _vertex_values(found, options)
        raise
    return _values(subject, _probed(subject, having, place, options), options)


def _vertex_values(found: VertexValues, options: Namespace) -> Report:
    why = f"is for fragment shaders, and {found.place} is in a vertex shader"
    refuse_given(options, _OF_PIXELS, why)
    rows = np.concatenate(found.draws) if found.draws else np.zeros((0, 0))
    values: list[list[Component]] = [[float(str(each)) for each in row] for row in rows[:MAX_RUNS]]
    components = [_statistics(component) for component in rows.T]
    figures = place_figures(found.place) | {
        "stage": "vertex",
        "expression": found.expression,
        "type": found.type,
        "draws": len(found.draws),
        "vertices": len(rows),
        "values": [_for_json(value) for value in values],
        "components": components,
    }
    text = [*_quoted(found.place), ""]
    if not values:
        return figures, [*text, "The line runs for no vertex."]
    text.append(f"{found.expression} ({found.type}) at the first vertices, as they are drawn:")
    text += _numbered(values[:_FIRST_VERTICES], 0)
    text += ["", f"In all {len(rows):,} vertices of the frame:"]
    labels = "xyzw" if len(components) <= 4 else range(len(components))
    text += map(_statistics_in_words, labels, components)
    return figures, text


def _values(subject: Subject, probe: Probe, options: Namespace) -> Report:
    assert probe.target
    assert probe.pixel
    size = probe.target.size
    if probe.pixel[0] >= size[0] or probe.pixel[1] >= size[1]:
        raise InputError(f"--pixel is outside the {format_size(size)} pixels that it draws")
    shown = probe.shown_values()
    black, white = options.range or range_for(shown)
    reading = probe.reading
    values = reading.values if reading else []
    figures = {
        "shader": probe.inspected.name,
        **place_figures(probe.place),
        "expression": probe.expression,
        "type": probe.type,
        "size": format_size(size),
        "pixel": probe.pixel,
        "runs": reading.runs if reading else 0,
        "values": [_for_json(value) for value in values],
        "pixels": len(shown),
        "components": [_statistics(component) for component in shown.T],
        "range": (black, white),
    }
    text = [*_quoted(probe.place), "", *_values_in_words(probe, figures)]
    if options.output:
        check_not_input(options.output, subject.files)
        save_png(_picture(probe, TexelLook((black, white))), options.output)
        log.info("Wrote %s, with %.6g as black and %.6g as white", options.output, black, white)
    return figures, text


def _probed(
    subject: Subject, having: list[InspectedShader], place: Place, options: Namespace
) -> Probe:
    """Draw with a probe on each shader that has the line, and return the last in which it ran."""
    probes = []
    for inspected in having:
        expression = options.value
        if expression is None:
            expression = next(iter(variables_at(inspected.code, place)), "gl_FragCoord")
        probe = Probe(inspected, place, expression)
        probe.pixel = options.pixel
        probe.reads_centre = not options.pixel
        probe.read_runs = range(MAX_RUNS)
        probe.shown_run = options.run - 1 if options.run else LAST_RUN
        probes.append(probe)
    draw_instrumented(subject, probes)
    drawn = [probe for probe in probes if probe.target]
    if not drawn:
        raise CannotInstrumentError(f"{probes[-1].inspected.name} is not drawn at {options.at:g} s")
    ran = [probe for probe in drawn if probe.most_runs()] or drawn
    if others := [probe.inspected.name for probe in ran[:-1]]:
        log.info("The line also runs in %s; --shader chooses.", printable(" and ".join(others)))
    return ran[-1]


def _picture(probe: Probe, look: TexelLook) -> Image.Image:
    ctx = probe.inspected.ctx
    size = probe.picture.size
    target = ctx.framebuffer(ctx.renderbuffer(size))
    target.use()
    TexelView(ctx).draw(probe.picture, look, probe.mask)
    return Image.frombytes("RGB", size, target.read(), "raw", "RGB", 0, -1)


def _for_json(value: list[Component]) -> object:
    """JSON has no NaN and no infinity, so those are text."""
    words = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
    components = [words.get(str(component), component) for component in value]
    return components if len(components) > 1 else components[0]


def _statistics(values: np.ndarray) -> Figures:
    finite = values[np.isfinite(values)].astype("f8")
    figures = dict.fromkeys(("least", "mean", "most"))
    if finite.size:
        figures = {"least": finite.min(), "mean": finite.mean(), "most": finite.max()}
    return figures | {"nan": int(np.isnan(values).sum()), "infinite": int(np.isinf(values).sum())}


def _values_in_words(probe: Probe, figures: Figures) -> list[str]:
    name = f"{probe.expression} ({probe.type})"
    at = "at pixel {},{}".format(*figures["pixel"])
    if not probe.reading:
        text = [f"{probe.inspected.name} draws nothing {at}."]
    elif not probe.reading.runs:
        text = [f"The line does not run {at}."]
    else:
        runs = probe.reading.runs
        text = [f"{name} {at}, where the line runs {'once' if runs == 1 else f'{runs:,} times'}:"]
        text += _numbered(probe.reading.values[:_MOST_PRINTED], 1)
        if runs > _MOST_PRINTED:
            text.append(f"--json has the first {min(runs, MAX_RUNS):,}.")
    shown = "last run" if probe.shown_run == LAST_RUN else f"run {probe.shown_run + 1}"
    if not figures["pixels"]:
        return [*text, "", f"No pixel has a {shown}."]
    text += ["", f"In the {shown} of the {figures['pixels']:,} pixels that have one:"]
    labels = "xyzw" if len(figures["components"]) > 1 else " "
    text += map(_statistics_in_words, labels, figures["components"])
    return text


def _numbered(values: list[list[Component]], first: int) -> list[str]:
    return [f"{n:6}  {format_components(value)}" for n, value in enumerate(values, first)]


def _statistics_in_words(label: str | int, figures: Figures) -> str:
    parts = []
    if figures["mean"] is not None:
        parts.append("{least:.6g} to {most:.6g}, mean {mean:.6g}".format_map(figures))
    for key, word in ("nan", "NaN"), ("infinite", "infinite"):
        if figures[key]:
            parts.append(f"{figures[key]:,} {word}")
    return f"{label:>6}  {', '.join(parts)}"


def _nans(subject: Subject, at: float) -> Report:
    findings, problems = _search(subject, at)
    found_at = at
    is_only_read = findings and findings[0].is_lookup
    if is_only_read and at and isinstance(subject, SceneSubject) and not subject.session.replay:
        found_at, findings = _search_earlier(subject, at) or (at, findings)
    made = [finding for finding in findings if not finding.is_lookup]
    figures = {
        "nans": [_figures_of(finding) for finding in made],
        "reads": [_figures_of(finding) for finding in findings if finding.is_lookup],
        "found_at_s": found_at,
        "unchecked": problems,
    }
    text = []
    if found_at != at:
        text += [f"A buffer holds one at {at:g} s. The first is made at {found_at:.4g} s:", ""]
    for finding in findings:
        where = "{:,} pixels, such as {},{}".format(finding.pixels, *finding.example)
        text += _quoted(finding.place, f"{finding.words}, in {where}")
    if not any(finding.is_source for finding in made):
        text.append(
            f"No line makes a NaN or an infinity at {at:g} s. That is of the fragment shaders that "
            "ran; `sandbox check` finds a draw whose positions are NaN."
        )
    text += [f"{name} was not checked: {problem}." for name, problem in problems.items()]
    return figures, text


def _search(subject: Subject, at: float) -> tuple[list[NanFinding], dict[str, str]]:
    instruments, problems = nan_searches(shaders_at(subject, at))
    if not instruments:
        raise CannotInstrumentError(next(iter(problems.values())))
    draw_instrumented(subject, instruments)
    return findings_of(instruments), problems


def _search_earlier(subject: SceneSubject, end: float) -> tuple[float, list[NanFinding]] | None:
    """Find the first frame that makes a NaN, which a buffer then keeps."""
    session = subject.session
    session.rewind()
    instruments, _ = nan_searches(shaders_at(subject, 0.0))
    step = session.fixed_clock.step
    for frame in range(math.ceil(end / step)):
        session.seek(frame * step)
        draw_instrumented(subject, instruments)
        findings = findings_of(instruments)
        if findings and findings[0].is_source:
            return frame * step, findings
    return None


def _figures_of(finding: NanFinding) -> Figures:
    return place_figures(finding.place) | {
        "pixels": finding.pixels,
        "kind": finding.kind,
        "operation": finding.operation,
        "expression": finding.expression,
        "shader": finding.shader,
        "pixel": finding.example,
    }


def _quoted(place: Place, remark: str = "") -> list[str]:
    code = source_of(place[:2])[place.number - 1].strip().expandtabs(1)
    return [f"{place}: {remark}".rstrip(), f"    {code[:_LONGEST_QUOTE]}"]
