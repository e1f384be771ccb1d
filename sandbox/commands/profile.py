"""`sandbox profile`: what each line, OpenGL call, draw and shader costs, and what grows."""

import logging
import sys
from argparse import Namespace
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from statistics import median

from sandbox.assets.images import save_png
from sandbox.commands.options import Parser, settings_from
from sandbox.commands.printing.shader_costs import figures_of, print_shaders
from sandbox.commands.printing.tables import (
    format_counters,
    print_json,
    print_lines,
    print_renderer,
    print_top,
)
from sandbox.commands.subjects import add_subject_options, opened
from sandbox.errors import InputError
from sandbox.gpu.driver import NO_OPENGL
from sandbox.inspection.shaders import NEEDS_MODERNGL
from sandbox.inspection.subject import SceneSubject, Subject
from sandbox.measure.analysis.report_page import format_figure
from sandbox.measure.heat import heat_picture, shading_time
from sandbox.measure.summary import Figures, MeanFrame
from sandbox.measure.timers import FinishTimer, format_method
from sandbox.measure.trends import format_bytes
from sandbox.outputs import check_not_input, check_output, full_path
from sandbox.runtime.inputs import inputs_of
from sandbox.runtime.settings import check_range
from sandbox.sizes import format_size
from sandbox.tools.profile.calls import CallCost
from sandbox.tools.profile.costs import Cost, median_of, section_costs
from sandbox.tools.profile.heat_map import measure_heat
from sandbox.tools.profile.profile import Profile, profile
from sandbox.tools.profile.waste import waste_in
from sandbox.watch.figures import (
    UNCOUNTED,
    counter_figures,
    growth_figures,
    line_figures,
    site_figures,
)

log = logging.getLogger(__name__)


_MOST_ROWS = 20
_MOST_LINES = 8
_ANSWER_LINES = 5
_SKIPPED = ", without its swap and its limiter"  # of a program
_WAITED = 1.2  # times their CPU time
_LEAST_SHARE = 0.01  # of a frame, for a line of the answer


def add_arguments(parser: Parser) -> None:
    parser.scene()
    parser.number("--duration", "SECONDS", "of real time for the tables, about (3)")
    parser.option(
        "-o",
        "--output",
        type=full_path,
        metavar="HEAT.png",
        about="draw where shaders spend their time",
    )
    parser.number("--heat-top", "NS", "the top of its scale, so that two maps have the same")
    add_subject_options(parser)


def main(options: Namespace) -> int:
    settings = settings_from(options)
    check_range("--heat-top", options.heat_top, 1e-6, 1e12)
    if options.heat_top and not options.output:
        raise InputError("--heat-top is for the heat map of -o")
    check_output(options.output, (".png",))
    with opened(options, "profile") as subject:
        check_not_input(options.output, subject.files)
        found = profile(subject, options.at, settings.duration)
        figures = _about(subject, options.at) | _figures(subject, found)
    figures |= figures_of(found.shaders)
    if options.json:
        print_json(figures)
    else:
        _print(figures)
        print_shaders(found.shaders)
        _print_answer(figures)
    if options.output and not subject.ending:
        _draw_heat_map(options, subject, shading_time(found.frames))
    if subject.ending:
        log.error("%s\nThe figures are those that it had given by then.", subject.ending)
    return int(subject.has_failed)


def _draw_heat_map(options: Namespace, subject: Subject, seconds: float) -> None:
    """A scene starts again for it, to be at the same moment. A program can only go on."""
    again = opened(options, "profile", FinishTimer, is_first=False)
    opening = nullcontext(subject) if subject.has_own_loop else again
    with redirect_stdout(sys.stderr), opening as subject:
        heat = measure_heat(subject, options.at, seconds)
        check_not_input(options.output, subject.files)
    save_png(heat_picture(heat, options.heat_top), options.output)
    log.info("Wrote %s", options.output)


def _about(subject: Subject, at: float) -> Figures:
    if not isinstance(subject, SceneSubject):
        return {"scene": subject.path.stem, "at_s": at, "size": format_size(subject.size)}
    file = subject.session.file
    settings = subject.session.settings
    about = {"scene": file.name, "at_s": at, "size": format_size(settings.size)}
    return (
        about
        | {"quality": settings.quality, "params": file.chosen}
        | inputs_of(file.path, settings)
    )


def _figures(subject: Subject, found: Profile) -> Figures:
    mean = MeanFrame()
    for record in found.frames:
        mean.add(record)
    cpu = median([record.cpu_time for record in found.frames] or [0.0])
    gpu = median_of(record.gpu_time for record in found.frames)
    functions = found.functions
    notes = []
    if found.frames and mean.most is None and subject.driver.renderer != NO_OPENGL:
        notes += [UNCOUNTED, NEEDS_MODERNGL]
    elif found.has_unseen_shaders:
        notes.append(NEEDS_MODERNGL)
    notes += subject.clock_notes()
    return {
        "renderer": subject.driver.renderer,
        "gpu_timing": subject.profiler.timer.method,
        "cpu_ms": cpu * 1e3 if found.frames else None,
        "gpu_ms": gpu and gpu * 1e3,
        "counters": counter_figures(mean),
        "draws": list(map(_cost, found.draws)),
        "passes": list(map(_cost, section_costs(found.frames))),
        "calls": list(map(_call, found.calls)),
        "functions": [
            {"name": str(function), "own_ms": own * 1e3, "total_ms": total * 1e3}
            for function, own, total in (functions.costs if functions else ())
        ],
        "python_lines": list(map(line_figures, found.lines)),
        "mean_cpu_ms": functions and functions.cpu_time * 1e3,
        "functions_time_s": functions and functions.span,
        "waste": [
            {"kind": kind, **site_figures(site), "cpu_ms": seconds * 1e3, "text": text}
            for kind, site, seconds, text in waste_in(found.calls, cpu + (gpu or 0.0))
        ],
        "growth": list(map(growth_figures, found.growth)),
        "growth_time_s": found.growth_time,
        "notes": notes,
        "ending": subject.ending,
    }


def _call(cost: CallCost) -> Figures:
    return {
        "call": cost.call,
        **site_figures(cost.site),
        "per_frame": cost.count,
        "cpu_ms": cost.seconds * 1e3,
        "bytes": round(cost.bytes),
    }


def _cost(cost: Cost) -> Figures:
    return {
        "name": cost.label.text,
        "gpu_ms": cost.gpu_time and cost.gpu_time * 1e3,
        "cpu_ms": cost.cpu_time * 1e3,
        "calls": cost.calls,
        "inside": cost.inside.text if cost.inside else "",
        "share_of_frames": cost.share_of_frames,
    }


def _print(figures: Figures) -> None:
    print_renderer(figures["renderer"])
    quality = f" and {figures['quality']}" if "quality" in figures else _SKIPPED
    print_lines("{scene} from {at_s:g} s, at {size}".format_map(figures) + quality)
    for kind, key in ("draw", "draws"), ("pass or section", "passes"):
        rows = [
            [
                cost["name"],
                *(format_figure(cost[unit], 3) for unit in ("gpu_ms", "cpu_ms")),
                f"{cost['calls']:,}",
                f"{cost['share_of_frames']:.0%}" if cost["share_of_frames"] < 1 else "",
                "" if cost["inside"] == "(scene)" else cost["inside"],
            ]
            for cost in figures[key]
        ]
        print_top([kind, "GPU ms", "CPU ms", "calls", "of frames", "inside"], rows, _MOST_ROWS)
    rows = [
        [function["name"], *(format_figure(function[unit]) for unit in ("own_ms", "total_ms"))]
        for function in figures["functions"]
    ]
    print_top(["Python function", "self ms", "total ms"], rows, _MOST_ROWS)
    if figures["functions_time_s"] and rows:
        start, end = figures["functions_time_s"]
        mean = format_figure(figures["mean_cpu_ms"])
        print(
            f"Sampled from {start:.1f} to {end:.1f} s, at a mean CPU time of {mean} ms a frame. "
            "A stutter may be missed, or count as its share of each frame. A live run or `watch` "
            "names it."
        )
    rows = [
        [
            f"{call['call']} ({_place(call)})",
            f"{call['per_frame']:,.0f}" if call["per_frame"] >= 1 else f"{call['per_frame']:.2f}",
            format_figure(call["cpu_ms"], 3),
            format_bytes(call["bytes"]) if call["bytes"] else "",
        ]
        for call in figures["calls"]
    ]
    print_top(["GL call", "per frame", "CPU ms", "uploads"], rows, _MOST_LINES)


def _place(figures: Figures) -> str:
    return f"{Path(figures['file']).name}:{figures['line']}"


def _costliest_lines(figures: Figures) -> list[tuple[float, str]]:
    """The lines of Python and of shaders together, each with its milliseconds."""
    lines = [
        (line["ms"], f"CPU  {line['function']} ({_place(line)})")
        for line in figures["python_lines"]
    ]
    for line in figures["shader_lines"]:
        tab = f", {line['tab']}" if line["tab"] else ""
        lines.append((line["gpu_ms"], f"GPU  {Path(line['file']).name}{tab}:{line['line']}"))
    least = _LEAST_SHARE * ((figures["cpu_ms"] or 0) + (figures["gpu_ms"] or 0))
    return [line for line in sorted(lines, reverse=True)[:_ANSWER_LINES] if line[0] >= least]


def _print_answer(figures: Figures) -> None:
    """It comes last, where it does not scroll away."""
    print()
    print_lines(*figures["notes"])
    if figures["functions"] and not figures["ending"]:
        is_clean = not figures["growth"] and "replay" not in figures  # A replay may have run out.
        outcome = "Nothing grew" if is_clean else "Growth was looked for"
        print(
            f"{outcome} in {figures['growth_time_s']:.0f} s of scene time. "
            "A longer --duration sees slower growth."
        )
    if figures["counters"]["draws"] is not None:
        print(f"A frame has up to {format_counters(figures['counters'])}.")
    cpu, gpu = (format_figure(figures[unit]) for unit in ("cpu_ms", "gpu_ms"))
    if figures["gpu_ms"] is not None:
        method = format_method(figures["gpu_timing"])
        print(f"The median frame takes {cpu} ms of CPU and {gpu} ms of GPU (by {method}).")
    elif figures["cpu_ms"] is not None:
        print(f"The median frame takes {cpu} ms of CPU. There are no GPU times.")
    if len(figures["draws"]) > 1:
        draw = max(figures["draws"], key=lambda each: each["cpu_ms"] + (each["gpu_ms"] or 0))
        total = format_figure(draw["cpu_ms"] + (draw["gpu_ms"] or 0))
        print_lines(f"Its costliest draw is {draw['name']}, with {total} ms.")
        if draw["calls"] > 1:
            print("Each of its calls was timed alone, which can take longer than in a frame.")
    if costliest := _costliest_lines(figures):
        print("Its costliest lines:")
    for ms, words in costliest:
        print_lines(f"  {ms:7.2f} ms  {words}")
    sampled = sum(each["own_ms"] for each in figures["functions"])
    if sampled and sampled > _WAITED * figures["mean_cpu_ms"]:
        print(
            "Those CPU times include waits, for a free core or for the GPU. A line that uploads "
            "or reads may only be waiting for earlier draws."
        )
    for waste in figures["waste"]:
        print_lines(f"Every frame: {waste['text']}")
    for growth in figures["growth"]:
        print_lines(f"Growth: {growth['text']}.")
