from contextlib import contextmanager

from sandbox.inspection.instrument import draw_instrumented
from sandbox.inspection.places import find_place, shaders_with
from sandbox.inspection.probe import Probe
from sandbox.inspection.shaders import shaders_at
from sandbox.inspection.subject import SceneSubject
from sandbox.measure.timers import FinishTimer
from sandbox.runtime.session import Session
from sandbox.runtime.settings import Settings

# Every kind of statement, so that each rewrite meets them all.
BUSY = """
    #define TIMES(n) for (int i = 0; i < n; i++)
    struct Hit { float d; vec2 uv[2]; };
    const float FAR = 4.;
    float seed;
    float next() { return seed = fract(seed * 1.7 + .31); }
    float wave(float x) { TIMES(40) x = sin(x + 1.); return x; }
    vec2 wave(vec2 v) { return vec2(wave(v.x), v.y > .5 ? wave(v.y) : 0.); }
    Hit nearer(Hit a, Hit b) { if (a.d < b.d) return a; else return b; }
    float[2] pair(float x) { if (x > .9) discard; return float[2](x, wave(x)); }
    void bump(inout float x, float unused) { if (x > .6) return; x += wave(x) * .1; }
    float mix(Hit h) { return mix(h.d, 1., .5); }
    void mainImage(out vec4 o, vec2 p) {
        vec2 uv = p / iResolution.xy;
        Hit a, b;
        a.d = uv.x, b.d = uv.y, seed = uv.y;
        float sum = pair(uv.x)[1] + pair(.2)[0], t = 0.;
        do { t += .5 + next(); if (t < 1.) continue; bump(sum, 0.); } while (t < FAR);
        while (true) if ((t -= 1.) < 0. || wave(t) > 2.) break;
        switch (int(uv.y * 3.)) {
            case 0: sum += wave(uv).x;
            case 1: bump(sum, 1.); break;
            default: TIMES(3) TIMES(2) if (i == 1) break; else sum -= .1 * wave(sum);
        }
        if (uv.x < .2) sum /= 2.; else if (wave(uv).y > .9) sum *= .7; else { sum += t; }
        o = vec4(fract(sum), mix(nearer(a, b)), length(mat2(1, 2, 3, 4) * uv) / 8., 1);
    }
"""


@contextmanager
def started(path, size=(16, 12), **options):
    settings = Settings(size=size, quality="medium", headless=True, **options)
    with Session(path, settings, "render") as session:
        session.start(FinishTimer)
        yield session


def probed(path, line, expression, pixel=(3, 2), at=0.0):
    """The value of each run. A lone number is not in a list."""
    with started(path) as session:
        subjects = shaders_at(SceneSubject(session), at)
        place = find_place(subjects, str(line), path)
        probe = Probe(shaders_with(subjects, place)[-1], place, expression)
        probe.pixel = pixel
        probe.read_runs = range(1000)
        draw_instrumented(SceneSubject(session), [probe])
    return probe.reading and [v if len(v) > 1 else v[0] for v in probe.reading.values]
