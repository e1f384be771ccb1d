"""`sandbox tune`: what a scene can give up unseen, and how much time that saves."""

import logging
from argparse import Namespace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from sandbox.assets.images import save_png
from sandbox.commands.options import Parser, add_scene_options, refuse_given
from sandbox.commands.printing.tables import (
    Report,
    place_figures,
    print_report,
    progress_bar,
)
from sandbox.commands.subjects import opened
from sandbox.errors import InputError
from sandbox.glsl.source import SHADER_SUFFIXES
from sandbox.inspection.subject import SceneSubject
from sandbox.measure.summary import Figures
from sandbox.measure.timers import FinishTimer
from sandbox.outputs import check_not_input, check_output, full_path
from sandbox.runtime.loading.catalog import find_scene
from sandbox.runtime.loading.loader import SceneFile, open_scene
from sandbox.runtime.session import Progress, Session
from sandbox.runtime.settings import check_range
from sandbox.scene.param import format_value, params_of
from sandbox.sizes import format_size
from sandbox.tools.tune.ladder import LadderLevel, measure_ladder
from sandbox.tools.tune.search import DURATION, MAX_ERROR, Advice, Search, TunedNumber, values_of
from sandbox.tools.tune.trial import Outcome
from sandbox.tools.tune.tuned_copy import save_for_copy, write_tuned_copy

log = logging.getLogger(__name__)

_LADDER_MOMENT = 2.0  # Many scenes start empty.
_MOST_REFUSED = 5


def add_arguments(parser: Parser) -> None:
    parser.scene()
    parser.option(
        "-o", "--output", type=full_path, metavar="TUNED_FILE", about="write a changed copy"
    )
    about = f"the mean FLIP error that passes for the same picture ({MAX_ERROR:g})"
    parser.option("--max-error", type=float, default=MAX_ERROR, metavar="X", about=about)
    parser.number(
        "--at", "SECONDS", f"the scene time to start at (0; a Python scene, {_LADDER_MOMENT:g})"
    )
    parser.number("--duration", "SECONDS", f"of real time for a shader, about ({DURATION:g})")
    parser.switch("--json", "print only JSON")
    add_scene_options(parser, "medium")
    parser.set_defaults(program=False)


def main(options: Namespace) -> int:
    check_range("--max-error", options.max_error, 0, 1)
    path = find_scene(options.scene)
    is_shader = path.suffix.lower() in (*SHADER_SUFFIXES, ".json")
    _refuse_idle_options(options, is_shader)
    # The search gives a shader's class more parameters, so a rewind must not load another.
    file = open_scene(path) if is_shader else None
    scene_type = file.scene_type if file else None
    with (
        progress_bar("tuning") as progress,
        opened(options, "render", FinishTimer, scene_type=scene_type) as subject,
    ):
        assert isinstance(subject, SceneSubject)
        driver = subject.driver
        if driver.why_blind:
            figures, text = {"problem": driver.why_blind}, [f"No advice: {driver.why_blind}."]
        elif file:
            figures, text = _tune_shader(subject.session, file, options, progress)
        else:
            figures, text = _ladder(subject.session, options, progress)
    print_report({"scene": path.stem, "renderer": driver.renderer} | figures, text, options.json)
    return 0


def _refuse_idle_options(options: Namespace, is_shader: bool) -> None:
    if options.replay:
        raise InputError("--replay cannot go with tune, which chooses its own moments")
    if not is_shader:
        why = "is for a shader file; this scene gets the governor's ladder"
        refuse_given(options, ("output", "duration", "quality"), why)


def _tune_shader(
    session: Session, file: SceneFile, options: Namespace, progress: Progress
) -> Report:
    """`file` has read the shader's code. The session, which was given its class, has not."""
    if options.output:
        suffixes = (".json",) if file.path.suffix.lower() == ".json" else SHADER_SUFFIXES
        check_output(options.output, suffixes, file.sources.stamps)
    chosen = dict(session.file.chosen)  # The search sets others.
    advice = Search(session, options.at or 0.0, options.max_error, progress).advice()
    if options.output:
        written = _write_copy(session.file, chosen, advice, options.output)
        log.info("Wrote %s", ", ".join(map(str, written)))
    figures = {
        "changes": list(map(_of_change, advice.changes)),
        **_of_outcome(advice.outcome),
        "saving": advice.outcome.savings[0],  # where `compare` measures
        "savings": advice.outcome.savings,
        "savings_at_s": advice.conditions.moments[: len(advice.outcome.savings)],
        "frame_ms": advice.frame_time * 1e3,
        "size": format_size(advice.conditions.size),
        "checked_at_s": advice.checked_at,
        "tried_mouse": advice.tried_mouse,
        "tried_keys": advice.tried_keys,
        "visible": list(map(_of_change, advice.refused)),
        "blank": advice.is_blank,
        "tried": advice.tried,
        "untried": advice.untried,
    }
    return figures, _advice_in_words(advice, file.path)


def _write_copy(
    file: SceneFile, chosen: dict[str, Any], advice: Advice, output: Path
) -> list[Path]:
    picture = output.with_name(f"{output.stem}-ab.png")
    for path in output, picture:
        check_not_input(path, file.sources.stamps)
    params = params_of(file.scene_type)
    constants = {name: value for name, value in chosen.items() if params[name].is_constant}
    written = write_tuned_copy(file.path, constants | values_of(advice.changes), output)
    others = {name: value for name, value in chosen.items() if name not in constants}
    written += save_for_copy(file.path, others, output)
    if advice.outcome.worst_pair:
        save_png(Image.fromarray(np.hstack(advice.outcome.worst_pair)), picture)
        written.append(picture)
    return written


def _of_outcome(outcome: Outcome) -> Figures:
    return {
        "saving": outcome.saving,
        "error": outcome.error,
        "worst_part": outcome.worst_part,
        "new_edge": outcome.has_new_edge,
    }


def _of_change(change: TunedNumber) -> Figures:
    option = change.option
    return {
        "name": option.name,
        **place_figures(option.place),
        "lines": sorted({constant.line.number for constant in option.constants}),
        "from": option.values[0],
        "to": change.values[option.constants[0].name],
        **_of_outcome(change.alone),
    }


def _advice_in_words(advice: Advice, path: Path) -> list[str]:
    text = [f"{_change_in_words(each, path)}, looks the same" for each in advice.changes]
    if advice.changes:
        text += ["", *_together_in_words(advice)]
    else:
        text.append(
            f"Of {advice.tried} numbers that were tried, none was found to save time unseen."
        )
    if advice.is_blank:
        text.append("Its picture is blank, though, so the changes may show once it is not.")
    if advice.refused:
        text += ["", "These save time, but can be seen:"]
    for change in sorted(advice.refused, key=lambda each: each.alone.error)[:_MOST_REFUSED]:
        error = (
            f"error {change.alone.error:.3f}, and {change.alone.worst_part:.2f} in its worst region"
        )
        edge = ", with a new edge" if change.alone.has_new_edge else ""
        text.append(f"{_change_in_words(change, path)}, {error}{edge}")
    if advice.untried:
        more = f"more values, and {advice.untried} more numbers"
        text += ["", f"Time ran out. A longer --duration tries {more}."]
    return text


def _together_in_words(advice: Advice) -> list[str]:
    outcome = advice.outcome
    saving = outcome.savings[0]
    before = 1e3 * advice.frame_time
    times = f"{before * (1 - saving):.3g} ms in place of {before:.3g}"
    when = f"{advice.conditions.moments[0]:.3g} s and {format_size(advice.conditions.size)}"
    span = f"{advice.checked_at[0]:.3g} to {advice.checked_at[-1]:.3g} s"
    ends = dict.fromkeys(f"{each:.0%}" for each in (min(outcome.savings), max(outcome.savings)))
    savings = " to ".join(ends)
    return [
        f"Together they save {saving:.0%} at {when}: a frame takes {times}.",
        f"The FLIP error is {outcome.error:.3f} on average, "
        f"and at most {outcome.worst_part:.2f} in any region.",
        f"Checked at {len(advice.checked_at)} moments from {span}, it saves {savings}.",
        _limits_in_words(advice),
    ]


def _limits_in_words(advice: Advice) -> str:
    tried = []
    untried = [f"times after {advice.checked_at[-1]:.3g} s", "other values of its parameters"]
    if advice.tried_mouse:
        tried.append("three drags of the mouse")
        untried.append("other places of the mouse")
    if advice.tried_keys:
        tried.append(f"a short press of {', '.join(advice.tried_keys)}")
        untried.append("other keys, and long presses")
    also = f"Also tried: {'; '.join(tried)}. " if tried else ""
    return (
        f"{also}Not tried: {'; '.join(untried)}; larger sizes. Faint rings and brief flaws can "
        "pass, so look at the result at the size that you will deliver."
    )


def _change_in_words(change: TunedNumber, path: Path) -> str:
    figures = _of_change(change)
    place = change.option.place
    numbers = ", ".join(map(str, figures["lines"]))
    lines = f"lines {numbers}" if len(figures["lines"]) > 1 else f"line {numbers}"
    if place.tab or place.path != path:
        lines = f"{place.tab or place.path.name}, {lines}"
    values = f"{format_value(figures['from'])} to {format_value(figures['to'])}"
    return f"{change.option.name} {values} ({lines}): {change.alone.saving:.0%} faster"


def _ladder(session: Session, options: Namespace, progress: Progress) -> Report:
    at = _LADDER_MOMENT if options.at is None else options.at
    ladder = measure_ladder(session, at, progress)
    levels = [_of_level(level) for level in ladder.levels]
    unseen = list(takewhile(lambda level: level["error"] <= options.max_error, levels))
    size = format_size(session.display.size)
    figures = {
        "changes": unseen,
        "saving": unseen[-1]["saving"] if unseen else 0.0,
        "error": unseen[-1]["error"] if unseen else 0.0,
        "frame_ms": ladder.frame_time * 1e3,
        "size": size,
        "ladder": levels,
    }
    text = [
        f"At {at:g} s, {size} and the best quality, a frame takes {figures['frame_ms']:.3g} ms."
    ]
    if not levels:
        return figures, [*text, "None of the governor's knobs saves time."]
    text += ["The governor's ladder, each step with those above it:", ""]
    names = [f"{level['name']} {level['to']}" for level in levels]
    width = max(map(len, names))
    text.append(f"{'':{width}}  {'ms':>8}  {'saves':>5}  FLIP error")
    for name, level in zip(names, levels, strict=True):
        time = figures["frame_ms"] * (1 - level["saving"])
        remark = ", looks the same" if level in unseen else ""
        text.append(
            f"{name:{width}}  {time:8.2f}  {level['saving']:5.0%}  {level['error']:.3f}{remark}"
        )
    return figures, text


def _of_level(level: LadderLevel) -> Figures:
    return {"name": level.knob.label, "to": level.knob.words[level.step]} | _of_outcome(
        level.outcome
    )
