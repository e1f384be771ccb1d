"""`sandbox profile`: what each draw, pass, Python function and line of a shader costs."""

import logging
import sys
from argparse import Namespace
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

from sandbox.assets.images import save_png
from sandbox.commands.options import Parser, add_scene_options, add_start_option, settings_from
from sandbox.commands.printing import print_json, print_renderer, print_top
from sandbox.commands.shader_costs import figures_of, print_shaders
from sandbox.errors import InputError
from sandbox.measure.analysis.report_page import format_figure
from sandbox.measure.costs import Cost
from sandbox.measure.heat import heat_picture
from sandbox.outputs import check_not_input, check_output, full_path
from sandbox.runtime.inputs import inputs_of, mention_inputs
from sandbox.runtime.loading.catalog import find_scene
from sandbox.runtime.loading.loader import freeze_libraries
from sandbox.runtime.session import Session
from sandbox.runtime.settings import MAX_START, check_range
from sandbox.sizes import format_size
from sandbox.streams import printable
from sandbox.tools.profile import Profile, measure_heat, profile

log = logging.getLogger(__name__)

_MOST_ROWS = 20


def add_arguments(parser: Parser) -> None:
    parser.option("scene", metavar="SCENE", about="a path or a name")
    add_start_option(parser)
    parser.number("--duration", "SECONDS", "of real time, about (3)")
    parser.option(
        "-o",
        "--output",
        type=full_path,
        metavar="HEAT.png",
        about="draw where shaders spend their time",
    )
    parser.number("--heat-top", "NS", "the top of its scale, so that two maps have the same")
    parser.switch("--json", "print only JSON")
    add_scene_options(parser, "medium")


def main(options: Namespace) -> int:
    settings = replace(settings_from(options), headless=True)
    path = find_scene(options.scene)
    check_range("--at", options.at, 0, MAX_START)
    check_range("--heat-top", options.heat_top, 1e-6, 1e12)
    if options.heat_top and not options.output:
        raise InputError("--heat-top is for the heat map of -o")
    freeze_libraries(path)
    # What a scene prints must stay out of the JSON.
    with redirect_stdout(sys.stderr), Session(path, settings, "profile") as session:
        file = session.file
        mention_inputs(path, settings)
        if options.output:
            check_output(options.output, (".png",), file.sources.stamps)
        found = profile(session, options.at)
    about = {"scene": file.name, "at_s": options.at, "size": format_size(settings.size)}
    figures = about | {"quality": settings.quality, "params": file.chosen}
    figures |= inputs_of(path, settings) | _figures(found) | figures_of(found.shaders)
    if options.json:
        print_json(figures)
    else:
        _print(figures)
        print_shaders(found.shaders)
    if options.output:
        with redirect_stdout(sys.stderr), Session(path, settings, "profile") as session:
            heat = measure_heat(session, options.at, found.shading_time)
        check_not_input(options.output, file.sources.stamps)
        save_png(heat_picture(heat, options.heat_top), options.output)
        log.info("Wrote %s", options.output)
    return 0


def _figures(found: Profile) -> dict[str, Any]:
    return {
        "renderer": found.renderer,
        "gpu_timing": found.gpu_timing,
        "cpu_ms": found.cpu_time * 1e3,
        "gpu_ms": found.gpu_time and found.gpu_time * 1e3,
        "draws": list(map(_cost, found.draws)),
        "passes": list(map(_cost, found.passes)),
        "functions": [
            {"name": str(function), "own_ms": own * 1e3, "total_ms": total * 1e3}
            for function, own, total in found.functions.costs
        ],
        "mean_cpu_ms": found.functions.cpu_time * 1e3,
        "functions_time_s": found.functions.span,
    }


def _cost(cost: Cost) -> dict[str, Any]:
    return {
        "name": cost.label.text,
        "gpu_ms": cost.gpu_time and cost.gpu_time * 1e3,
        "cpu_ms": cost.cpu_time * 1e3,
        "calls": cost.calls,
        "inside": cost.inside.text if cost.inside else "",
        "share_of_frames": cost.share_of_frames,
    }


def _print(figures: dict[str, Any]) -> None:
    cpu, gpu = (format_figure(figures[unit]) for unit in ("cpu_ms", "gpu_ms"))
    print_renderer(figures["renderer"])
    print(printable("{scene} from {at_s:g} s, at {size} and {quality}".format_map(figures)))
    if figures["gpu_ms"] is None:
        print(f"The median frame takes {cpu} ms of CPU. This driver gives no GPU times.")
    else:
        method = figures["gpu_timing"]
        print(f"The median frame takes {cpu} ms of CPU and {gpu} ms of GPU ({method}).")
    for kind, key in ("draw", "draws"), ("pass or section", "passes"):
        rows = [
            [
                cost["name"],
                *(format_figure(cost[unit], 3) for unit in ("gpu_ms", "cpu_ms")),
                f"{cost['calls']:,}",
                f"{cost['share_of_frames']:.0%}",
                cost["inside"],
            ]
            for cost in figures[key]
        ]
        print_top([kind, "GPU ms", "CPU ms", "calls", "of frames", "inside"], rows, _MOST_ROWS)
    rows = [
        [function["name"], *(format_figure(function[unit]) for unit in ("own_ms", "total_ms"))]
        for function in figures["functions"]
    ]
    print_top(["Python function", "own ms", "with its calls"], rows, _MOST_ROWS)
    start, end = figures["functions_time_s"]
    mean = format_figure(figures["mean_cpu_ms"])
    print(f"\nFrom {start:.1f} to {end:.1f} s, as the functions were timed, mean CPU: {mean} ms.")
