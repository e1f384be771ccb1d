"""What is done in every frame and need not be, with the usual remedy."""

import re
import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from sandbox.authored import Site
from sandbox.measure.trends import format_bytes
from sandbox.tools.profile.calls import READS, CallCost

_COMPILES = re.compile(r"Context\.(program|compute_shader)|gl(CompileShader|LinkProgram)")
_MANY_DRAWS = 100
_SMALL_DRAW = 1000  # vertices
_MANY_VERTICES = 200  # that are given one by one
_LEAST_SHARE = 0.02  # of a frame
_LEAST_TIME = 1e-4
_REMEDIES = {
    "compile": "Compile it once. If a library's object does that, make the object once.",
    "read_back": "Keep the data on the GPU, or read it less often, a frame late.",
    "same_upload": "Upload it once, and again only when it changes.",
    "new_objects": "Make it once, and write into it.",
    "small_draws": "Draw them in one call, as instances or from one buffer.",
    "immediate_mode": "Put them in a vertex buffer once, and draw that with one call.",
}
_CHECKS_OFF = {
    "PyOpenGL": "Set `OpenGL.ERROR_CHECKING = False` before importing OpenGL.GL.",
    "pyglet": "Set `pyglet.options.debug_gl = False` before importing its modules.",
}


class Waste(NamedTuple):
    kind: str
    site: Site
    seconds: float  # of a frame
    text: str


def waste_in(calls: Sequence[CallCost], frame_time: float) -> list[Waste]:
    """The costliest first. What takes next to nothing is left out."""
    steady = sorted((call for call in calls if call.is_in_every_frame), key=lambda call: call.site)
    found = list(_error_checks(calls))
    for _, of_line in groupby(steady, key=lambda call: call.site):
        found += _of_line(list(of_line), steady)
    for function in {call.site.whole_function for call in steady}:
        found += _one_by_one([call for call in steady if call.site.whole_function == function])
    least = max(_LEAST_TIME, _LEAST_SHARE * frame_time)
    # A read-back also keeps a GPU from working beside the CPU, which its own time does not show.
    found = [each for each in found if each.seconds >= least or each.kind == "read_back"]
    return sorted(found, key=lambda each: -each.seconds)


def _of_line(calls: list[CallCost], everywhere: Sequence[CallCost]) -> Iterator[Waste]:
    """A line that calls a library makes many calls, and has only its plainest waste named."""
    site = calls[0].site
    whole = sum(call.seconds for call in calls)
    draws = sum(call.draws for call in calls)
    vertices = sum(call.vertices for call in calls)
    if any(_COMPILES.fullmatch(call.call) for call in calls):
        yield _waste("compile", site, whole, "compiles a shader in every frame")
    elif reads := [call for call in calls if READS.fullmatch(call.call)]:
        seconds = sum(call.seconds for call in reads)
        yield _waste("read_back", site, seconds, f"waits for the GPU in {reads[0].call}")
    elif draws >= _MANY_DRAWS and vertices / draws < _SMALL_DRAW and calls[0].call != "glBegin":
        seconds = _as_often(site, draws, everywhere)
        yield _waste("small_draws", site, seconds, f"makes {draws:,.0f} small draws")
    elif same := [call for call in calls if call.uploads_the_same]:
        size = format_bytes(sum(call.bytes for call in same))
        seconds = sum(call.seconds for call in same)
        yield _waste("same_upload", site, seconds, f"uploads the same {size} in every frame")
    elif made := sum(call.objects for call in calls):
        objects = "a GL object" if round(made) == 1 else f"{made:,.0f} GL objects"
        yield _waste("new_objects", site, whole, f"makes {objects} in every frame")


def _one_by_one(calls: list[CallCost]) -> Iterator[Waste]:
    """These are the calls of one function, which often gives each corner on a line of its own."""
    giving = [call for call in calls if call.vertices and call.call.startswith("glVertex")]
    vertices = sum(call.vertices for call in giving)
    if vertices >= _MANY_VERTICES:
        site = max(giving, key=lambda call: call.seconds).site
        seconds = _as_often(site, min(call.count for call in giving), calls)
        yield _waste("immediate_mode", site, seconds, f"gives {vertices:,.0f} vertices one by one")


def _as_often(site: Site, count: float, calls: Sequence[CallCost]) -> float:
    """The time of the function's calls that are made at least as often, and so serve those."""
    beside = (call for call in calls if call.site.whole_function == site.whole_function)
    return sum(call.seconds for call in beside if call.count >= count or call.site == site)


def _error_checks(calls: Sequence[CallCost]) -> Iterator[Waste]:
    if seconds := sum(call.checking for call in calls):
        library = "PyOpenGL" if "OpenGL.GL" in sys.modules else "pyglet"
        site = max(calls, key=lambda call: call.checking).site
        count = sum(call.count for call in calls if call.call.startswith("gl"))
        text = f"{library} checks {count:,.0f} calls for errors, {seconds * 1e3:.1f} ms."
        yield Waste("error_checks", site, seconds, f"{text} {_CHECKS_OFF[library]}")


def _waste(kind: str, site: Site, seconds: float, what: str) -> Waste:
    return Waste(
        kind, site, seconds, f"{site.place} {what}, {seconds * 1e3:.1f} ms. {_REMEDIES[kind]}"
    )
