"""`sandbox compare`: is B slower than A?"""

import math
import re
from argparse import Namespace
from contextlib import ExitStack

from sandbox.benchmarking.comparison import Comparison, Variant, compare, variant
from sandbox.benchmarking.revision import checked_out
from sandbox.commands.options import Parser, add_scene_options, add_start_option, settings_from
from sandbox.commands.printing import print_json, progress_bar
from sandbox.errors import InputError
from sandbox.loading.catalog import find_scene, named_scenes
from sandbox.runtime.inputs import inputs_of, mention_inputs
from sandbox.runtime.settings import MAX_START, check_range
from sandbox.scene.saved_params import read_saved


def add_arguments(parser: Parser) -> None:
    parser.option("scene", metavar="SCENE", about="A")
    parser.option("other", nargs="?", metavar="OTHER", about="B (the same scene)")
    parser.option("--against", metavar="REV", about="A is the scene at that git revision")
    for side in "ab":
        parser.pairs(f"--{side}", "K=V", f"for {side.upper()} alone: a parameter, quality or size")
    add_start_option(parser)
    parser.number("--duration", "SECONDS", "of real time, before any repeats (10)")
    parser.switch("--json", "print only JSON")
    add_scene_options(parser, "medium")


def main(options: Namespace) -> int:
    settings = settings_from(options)
    if (
        re.match(r"(HEAD|main|master)([~^]|$)", options.other or "")
        and options.other not in named_scenes()
    ):
        raise InputError(f"for a git revision, write --against {options.other}")
    check_range("--at", options.at, 0, MAX_START)
    a = Variant(find_scene(options.scene), variant(settings, dict(options.a)), options.at)
    b = Variant(
        find_scene(options.other or options.scene), variant(settings, dict(options.b)), options.at
    )
    with ExitStack() as stack, progress_bar("comparing") as progress:
        if options.against:
            revision = stack.enter_context(checked_out(a.path, options.against))
            a = a._replace(path=revision.place_of(a.path), revision=revision)
        saved = [read_saved(each.path) for each in (a, b)]
        for side, each in zip("BA", (b, a)[: 1 + (saved[0] != saved[1])], strict=False):
            mention_inputs(each.path, each.settings, f" for {side}" * (saved[0] != saved[1]))
        inputs = {side: _inputs(each) for side, each in zip("ab", (a, b), strict=True)}
        result = compare(a, b, progress)
    ratio = result.ratio
    if options.json:
        print_json(
            {
                "verdict": ratio.verdict,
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
                "pictures_differ": result.pictures_differ,
                "changed_pixels": result.changed_pixels,
                "largest_change": result.largest_change,
                "inputs": inputs,
            }
        )
        return 0
    names = a.path.name + (f" at {options.against}" if options.against else ""), b.path.name
    sides = zip("AB", names, (options.a, options.b), result.frame_times, strict=True)
    for side, name, changes, frame_time in sides:
        print(f"{side}  {frame_time * 1e3:9.3f} ms a frame ", name, *map("=".join, changes))
    print(_verdict_in_words(result))
    if result.span:
        print(
            "That is from {:.1f} to {:.1f} s of scene time; --at starts later.".format(*result.span)
        )
    if result.is_in_hitches:
        lost = (
            f"{side} lost {hitches.seconds:.2f} s in {hitches.number}"
            for side, hitches in zip("AB", result.hitches, strict=True)
        )
        print(f"Most of the difference is in hitches: {', and '.join(lost)}.")
    print(
        f"B/A is {ratio.value:.3f}, 95% interval {ratio.low:.3f} to {ratio.high:.3f}, "
        f"from {result.pairs} pairs of {result.frames_per_block}-frame blocks"
        + (f" and {result.rounds - 1} repeats." if result.rounds > 1 else ".")
    )
    print(_pictures_in_words(result))
    return 0


def _inputs(side: Variant) -> dict[str, object]:
    saved = {} if side.settings.replay else read_saved(side.path)
    found = {"params": {**saved, **side.settings.params}, **inputs_of(side.path, side.settings)}
    return found | ({"commit": side.revision.commit} if side.revision else {})


def _verdict_in_words(result: Comparison) -> str:
    ratio = result.ratio
    if needed := result.duration_needed:
        return (
            f"The verdict is unclear: too few samples to tell. Try --duration {math.ceil(needed)}."
        )
    if ratio.verdict == "no difference":
        return "There is no difference."
    amount = f"{abs(ratio.value - 1):.1%} {'more' if ratio.value > 1 else 'less'}"
    return f"B is {ratio.verdict} than A: a frame takes {amount} time."


def _pictures_in_words(result: Comparison) -> str:
    if result.changed_pixels is None:
        return "The pictures differ in size."
    if not result.pictures_differ:
        return "The pictures are identical, at each of the times compared."
    share = f"{100 * result.changed_pixels:.3g}%"
    return f"The pictures differ: {share} of pixels, by up to {result.largest_change} of 255."
