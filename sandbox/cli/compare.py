"""`sandbox compare`."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout

from sandbox.analysis.verdict import NEGLIGIBLE
from sandbox.app.catalog import find_scene
from sandbox.app.compare import Comparison, compare, variant
from sandbox.cli.options import settings_from
from sandbox.cli.printing import print_json, progress_bar


def compare_command(options: Namespace) -> int:
    settings = settings_from(options)
    a = find_scene(options.scene), variant(settings, dict(options.a))
    b = find_scene(options.other or options.scene), variant(settings, dict(options.b))
    with progress_bar("comparing") as progress, redirect_stdout(sys.stderr):  # A scene may print.
        result = compare(a, b, progress)
    ratio = result.ratio
    if options.json:
        print_json(
            {
                "verdict": ratio.verdict,
                "ratio": ratio.value,
                "interval": [ratio.low, ratio.high],
                "a_ms": result.a_frame_time * 1e3,
                "b_ms": result.b_frame_time * 1e3,
                "pairs": result.pairs,
                "frames_per_block": result.frames_per_block,
                "pictures_differ": result.pictures_differ,
                "changed_pixels": result.changed_pixels,
                "largest_change": result.largest_change,
            }
        )
        return 0
    sides = ("A", a[0], options.a, result.a_frame_time), ("B", b[0], options.b, result.b_frame_time)
    for side, path, changes, frame_time in sides:
        print(f"{side}  {frame_time * 1e3:9.3f} ms a frame ", path.name, *map("=".join, changes))
    print(_verdict_in_words(result))
    print(
        f"B/A is {ratio.value:.3f}, 95% interval {ratio.low:.3f} to {ratio.high:.3f}, "
        f"from {result.pairs} pairs of {result.frames_per_block}-frame blocks."
    )
    print(_pictures_in_words(result))
    return 0


def _verdict_in_words(result: Comparison) -> str:
    ratio = result.ratio
    if ratio.verdict != "no difference":
        amount = f"{abs(ratio.value - 1):.1%} {'more' if ratio.value > 1 else 'less'}"
        return f"B is {ratio.verdict} than A: a frame takes {amount} time."
    if max(ratio.high - 1, 1 - ratio.low) > 2 * NEGLIGIBLE:
        return "There is no difference beyond the noise; a longer --duration would narrow it."
    return "There is no difference."


def _pictures_in_words(result: Comparison) -> str:
    if result.changed_pixels is None:
        return "The pictures differ in size."
    if not result.pictures_differ:
        return "The pictures are identical."
    share = f"{100 * result.changed_pixels:.3g}%"
    return f"The pictures differ: {share} of pixels, by up to {result.largest_change} of 255."
