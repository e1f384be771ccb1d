"""`sandbox compare`: is B slower than A?"""

import logging
import math
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from sandbox.assets.images import save_png
from sandbox.commands.options import Parser, settings_from
from sandbox.commands.printing.tables import (
    print_json,
    print_renderer,
    progress_bar,
)
from sandbox.commands.subjects import add_subject_options, program_of
from sandbox.errors import InputError
from sandbox.measure.summary import Figures
from sandbox.outputs import check_not_input, check_output, full_path
from sandbox.quality.levels import BY_NAME
from sandbox.runtime.inputs import inputs_of, mention_inputs
from sandbox.runtime.loading.catalog import find_scene
from sandbox.runtime.settings import MAX_START, Settings, check_range
from sandbox.scene.saved_params import read_saved
from sandbox.sizes import parse_size
from sandbox.tools.compare.comparison import Comparison, compare
from sandbox.tools.compare.difference import difference_picture
from sandbox.tools.compare.revision import checked_out
from sandbox.tools.compare.side import Variant

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("scene", metavar="SCENE", about="A")
    parser.option("other", nargs="?", metavar="OTHER", about="B (the same scene)")
    parser.option("--against", metavar="REV", about="A is the scene at that git revision")
    for side in "ab":
        parser.pairs(f"--{side}", "K=V", f"for {side.upper()} alone: a parameter, quality or size")
    parser.number("--fail-over", "PERCENT", "exit 1 if B is slower by more than this")
    parser.number("--duration", "SECONDS", "of real time, before any repeats (10)")
    about = "draw A, B and where they differ, at the time when they differ most"
    parser.option("-o", "--output", type=full_path, metavar="DIFFERENCE.png", about=about)
    add_subject_options(parser)


def main(options: Namespace) -> int:
    settings = settings_from(options)
    check_range("--at", options.at, 0, MAX_START)
    check_range("--fail-over", options.fail_over, 0)
    a = _variant(options, options.scene, _changed(settings, dict(options.a)))
    b = _variant(options, options.other or options.scene, _changed(settings, dict(options.b)))
    check_output(options.output, (".png",))
    with ExitStack() as stack, progress_bar("comparing") as progress:
        if options.against is not None:
            revision = stack.enter_context(checked_out(a.path, options.against))
            a = a._replace(path=revision.place_of(a.path), revision=revision)
        _mention_inputs(a, b)
        inputs = {"a": _inputs(a), "b": _inputs(b)}
        result = compare(a, b, progress)
    limit = options.fail_over
    failed = limit is not None and result.ratio.is_over(limit / 100, result.negligible)
    if options.json:
        print_json(_figures(result) | {"inputs": inputs, "failed": failed})
    else:
        a_name = f"{options.scene} at {options.against}" if options.against else options.scene
        print_renderer(result.facts.renderer)
        _print_side("A", result.frame_times[0], a_name, options.a)
        _print_side("B", result.frame_times[1], options.other or options.scene, options.b)
        _print_result(result)
        if options.program:
            print("The swap and the limiter are in neither time. `sandbox watch` includes them.")
    if options.output and result.facts.has_pixels:
        check_not_input(options.output, result.facts.files)
        picture, error = difference_picture(*result.difference.pictures)
        save_png(picture, options.output)
        log.info("Wrote %s. The mean FLIP error is %.3f.", options.output, error)
    if failed:
        certainty = "is" if result.verdict == "slower" else "seems, although unclearly,"
        log.error("Gate failed: B %s more than %g%% slower.", certainty, limit)
    return int(failed)


def _variant(options: Namespace, name: str, settings: Settings) -> Variant:
    if not options.program:
        return Variant(find_scene(name), settings, options.at)
    if options.a or options.b:
        raise InputError("--a and --b are for scenes; give two programs, or --against a revision")
    arguments = program_of(options, name).arguments
    return Variant(full_path(name), settings, options.at, arguments=arguments)


def _changed(settings: Settings, changes: dict[str, str]) -> Settings:
    """Apply `--a` or `--b`. `quality` and `size` are settings; any other name is a parameter."""
    params: dict[str, Any] = {**settings.params, **changes}
    if "quality" in changes:
        if (quality := params.pop("quality").lower()) not in BY_NAME:
            raise InputError(f"quality must be one of {', '.join(BY_NAME)}, not {quality!r}")
        settings = replace(settings, quality=quality)
    if "x" in changes.get("size", "").lower():  # A plain number is a parameter called size.
        settings = replace(settings, size=parse_size(params.pop("size")), recorded_size="ignored")
    return replace(settings, params=params)


def _mention_inputs(a: Variant, b: Variant) -> None:
    if read_saved(a.path) == read_saved(b.path):
        mention_inputs(b.path, b.settings)
    else:
        mention_inputs(b.path, b.settings, " for B")
        mention_inputs(a.path, a.settings, " for A")


def _figures(result: Comparison) -> Figures:
    ratio = result.ratio
    pictures = {
        "pictures_differ": result.difference.changed_pixels != 0,
        "changed_pixels": result.difference.changed_pixels,
        "largest_change": result.difference.largest_change,
    }
    return {
        "renderer": result.facts.renderer,
        "verdict": result.verdict,
        "ratio": ratio.value,
        "interval": [ratio.low, ratio.high],
        "duration_needed_s": result.duration_needed,
        "a_ms": result.frame_times[0] * 1e3,
        "b_ms": result.frame_times[1] * 1e3,
        "in_hitches": result.is_in_hitches,
        "hitches": {
            side: {"count": hitches.number, "lost_ms": hitches.seconds * 1e3}
            for side, hitches in zip("ab", result.hitches, strict=True)
        },
        "scene_time_s": result.span,
        "rounds": result.rounds,
        "pairs": result.pairs,
        "frames_per_block": result.frames_per_block,
        **(pictures if result.facts.has_pixels else dict.fromkeys(pictures)),
    }


def _print_side(side: str, frame_time: float, name: str, changes: list[tuple[str, str]]) -> None:
    print(f"{side}  {frame_time * 1e3:9.3f} ms a frame ", name, *map("=".join, changes))


def _print_result(result: Comparison) -> None:
    ratio = result.ratio
    print(_verdict_in_words(result))
    if not result.facts.has_gpu_time:
        print("That is the CPU's time alone, since drawing takes no time on this driver.")
    if result.span:
        start, end = result.span
        print(f"That is from {start:.1f} to {end:.1f} s of scene time; --at starts later.")
    if result.is_in_hitches:
        lost = (
            f"{side} lost {hitches.seconds:.2f} s"
            for side, hitches in zip("AB", result.hitches, strict=True)
        )
        print(f"Most of the difference is in hitches: {', and '.join(lost)}.")
    repeats = f" and {result.rounds - 1} repeats" if result.rounds > 1 else ""
    print(
        f"B/A is {ratio.value:.3f}, 95% interval {ratio.low:.3f} to {ratio.high:.3f}, "
        f"from {result.pairs} pairs of {result.frames_per_block}-frame blocks{repeats}."
    )
    print(_pictures_in_words(result))


def _inputs(side: Variant) -> Figures:
    saved = {} if side.settings.replay else read_saved(side.path)
    found = {"params": {**saved, **side.settings.params}, **inputs_of(side.path, side.settings)}
    return found | ({"commit": side.revision.commit} if side.revision else {})


def _verdict_in_words(result: Comparison) -> str:
    ratio = result.ratio
    if needed := result.duration_needed:
        advice = f"Try --duration {math.ceil(needed)}."
        return f"The verdict is unclear: the times vary too much to tell. {advice}"
    if result.verdict == "no difference":
        return "There is no difference."
    amount = f"{abs(ratio.value - 1):.1%} {'more' if ratio.value > 1 else 'less'}"
    return f"B is {result.verdict} than A: a frame takes {amount} time."


def _pictures_in_words(result: Comparison) -> str:
    if not result.facts.has_pixels:
        return "The pictures cannot be compared, since their pixels cannot be read back."
    difference = result.difference
    if difference.changed_pixels is None:
        return "The pictures differ in size."
    if not difference.changed_pixels:
        return "The pictures are identical, at each of the times compared."
    share = f"{100 * difference.changed_pixels:.3g}%"
    return f"The pictures differ: {share} of pixels, by up to {difference.largest_change} of 255."
