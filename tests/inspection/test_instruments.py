"""An instrumented shader computes what the plain one does, and is as strict."""

import numpy as np
import pytest

from sandbox import bundled
from sandbox.glsl.instrumentation.counters import RunCounters
from sandbox.glsl.instrumentation.nans import NanChecks
from sandbox.glsl.instrumentation.stopwatches import with_stopwatches
from sandbox.glsl.instrumentation.values import ValueReport, variables_at
from sandbox.glsl.source import Place
from sandbox.inspection.attribution import Attribution
from sandbox.inspection.instrument import draw_instrumented
from sandbox.inspection.nan_search import NanSearch
from sandbox.inspection.probe import Probe
from sandbox.inspection.shaders import shaders_at
from sandbox.inspection.subject import SceneSubject
from sandbox.inspection.sums import PixelSample, Sums
from tests.glsl.test_glsl import validate
from tests.inspection.support import BUSY, started

BLENDED = """
    def setup(self):
        self.add(cube(), (0.4, 0, -1), color=(1, 0, 0))
        self.add(sphere(), shader="a.frag", color=(1, 1, 1, 0.5))
        self.add_many(cube(0.3), [(0, 0, 1), (0.2, 0.1, 1.3)], shader="a.frag")
        self.post("sandbox/copy.frag", min_level=0)
"""
SURFACE = """
    in vec3 v_normal;
    out vec4 color;
    void main() {
        if (v_normal.y > 0.7) discard;
        color = vec4(sqrt(abs(v_normal)), 0.5);
    }
"""
COUNTING = """
    #iChannel0 "self"
    void mainImage(out vec4 o, vec2 p) {
        o = texelFetch(iChannel0, ivec2(p), 0) + vec4(p, 1, 1) / 255.;
    }
"""


def instrument_of(kind, session, subject):
    code = subject.code
    counters = RunCounters(code, "cpu")
    if kind == "counts":
        return Sums(subject, counters.lines, counters.count, PixelSample(100, 9))
    if kind == "clock":
        every = Attribution(counters, np.ones(counters.count)).long_statements(0)
        return Sums(subject, with_stopwatches(code, every), 9, PixelSample(100, 9))
    if kind == "NaNs":
        return NanSearch(subject)
    last = [token.line for token in code.unit.tokens if token.line.is_authors][-2]
    probe = Probe(subject, Place.of(last), "gl_FragCoord")
    probe.pixel = 20, 15
    return probe


@pytest.mark.parametrize("name", ["busy", "raymarch", "nodes", "buffer"])
@pytest.mark.parametrize(
    "kinds", [("counts", "NaNs", "probe"), pytest.param(["clock"], marks=pytest.mark.beyond_macos)]
)
@pytest.mark.slow
def test_the_picture_stays_the_same(name, kinds, scene, write):
    write("a.frag", SURFACE)
    path = {
        "busy": write("busy.glsl", BUSY),
        "raymarch": bundled.SCENES / "raymarch.glsl",
        "nodes": scene(BLENDED),
        "buffer": write("count.glsl", COUNTING),
    }[name]
    with started(path, (40, 30)) as session:
        session.seek(0.1)
        plain = np.asarray(session.picture()).astype(int)
        assert plain.std() > 10
        for kind in kinds:
            session.rewind()
            instrument = instrument_of(kind, session, shaders_at(SceneSubject(session), 0.1)[0])
            instrument.keeps_picture = True
            draw_instrumented(SceneSubject(session), [instrument])
            assert instrument.draws and abs(np.asarray(session.picture()) - plain).max() <= 1, kind
        assert session.display.ctx.error == "GL_NO_ERROR"


@pytest.mark.own_driver
@pytest.mark.slow
def test_every_rewrite_passes_the_reference_compiler(write):
    path = write("busy.glsl", BUSY)
    with started(path) as session:
        code = shaders_at(SceneSubject(session), 0)[0].code
    validate({"fragment": RunCounters(code, "gpu").lines})
    validate({"fragment": NanChecks(code).lines})
    for number in range(3, len(BUSY.strip().splitlines()) + 1):
        place = Place(path, "", number)
        validate({"fragment": ValueReport(code, place, variables_at(code, place)[0]).lines})
