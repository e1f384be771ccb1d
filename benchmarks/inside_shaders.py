"""`profile` and `probe` on public shaders, with a hot line or a NaN planted in each."""

import random
import re
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.harness import SANDBOX, print_table, run
from benchmarks.public_shaders import as_file, each_result, frame_time, single_tab, started
from sandbox.errors import SandboxError
from sandbox.glsl.instrumentation.counters import RunCounters
from sandbox.glsl.instrumentation.stopwatches import with_stopwatches
from sandbox.glsl.instrumentation.values import variables_at
from sandbox.glsl.parsing.syntax import BlockStatement, Declaration, Evaluation
from sandbox.glsl.source import Place
from sandbox.inspection.instrument import Instrument, draw_instrumented
from sandbox.inspection.nan_search import NanSearch, findings_of
from sandbox.inspection.probe import Probe
from sandbox.inspection.shader_profile import profile_shaders
from sandbox.inspection.shaders import InspectedShader, shaders_of
from sandbox.inspection.subject import SceneSubject
from sandbox.inspection.sums import PixelSample, Sums
from sandbox.runtime.session import Session

_SIZE = (320, 180)
_TINY = (64, 36)
_MOMENT = 2.0
_FRAME_TIMES = (0.003, 0.12)  # Under that, a frame is mostly not the shader's.
_HOT_SHARES = (0.4, 0.75)
_LONGEST_CHAIN = 24
# Each step of a hot line. They depend on the last, so that the compiler can drop none.
_STEPS = (
    "sin({} * 1.3 + 0.7)",
    "fract({} * 1.37 + 0.11)",
    "exp(-abs({}))",
    "sqrt(abs({}) + 0.3) / (1.5 + abs(planted))",
    "length(cos(vec3(1.1, 2.3, 0.7) * {}))",
)
# `x` is 1 in a part of the picture, and 0 in the rest.
_NANS = (
    "clamp(sqrt(0.5 - x), 0.0, 1.0)",
    "min(log(0.5 - x), 1.0)",
    "max(0.0, acos(2.0 * x))",
    "step(0.5, (1.0 - x) / (1.0 - x))",
    "clamp(normalize(vec3(1.0 - x)).y, 0.0, 1.0)",
    "1.0 / (1.0 + 1.0 / (1.0 - x))",
    "smoothstep(0.0, 1.0, inversesqrt(1.0 - x))",
    "min(exp(50.0 * x) * exp(50.0 * x), 1.0)",
)
_KEEPING_IT = """
void mainImage(out vec4 color, vec2 pixel) {
    planted = 0.001 * (pixel.x + pixel.y);
    theirImage(color, pixel);
    color.r += 1e-6 * planted;
}
"""


@dataclass(frozen=True)
class _HotLine:
    saving: float
    shares: tuple[float, ...]  # by the clock, and by counts
    are_first: tuple[bool, ...]


def shader_reading() -> None:
    results = [result for _, result in each_result(_is_read, 1500)]
    print(f"\n{sum(results)} of {len(results)} shaders that compile are read.")


def tapped_pixels() -> None:
    results = list(each_result(_changed_pixels, 100))
    rows = [(path.name, *changes) for path, changes in results if any(changes)]
    title = f"{len(rows)} of {len(results)} shaders change by over 2 of 255 when instrumented"
    print_table(title, ("share of pixels", "counts", "clock", "NaNs", "probe"), rows)


def hot_lines() -> None:
    results = list(each_result(_hot_line, 60))
    rows = [
        (path.name, *(f"{share:.2f}" for share in (each.saving, *each.shares)), each.are_first)
        for path, each in results
    ]
    print_table("A planted line", ("", "saving", "clock", "counts", "is first"), rows)
    for n, method in enumerate(("the clock", "counts")):
        first = sum(each.are_first[n] for _, each in results)
        near = sum(abs(each.shares[n] - each.saving) <= 0.1 for _, each in results)
        print(f"By {method}, of {len(results)}: {first} first, {near} within 10 points.")


def nan_lines() -> None:
    results = list(each_result(_nan_rank, 150))
    named = sum(rank > 0 for _, rank in results)
    first = sum(rank == 1 for _, rank in results)
    print(f"\nOf {len(results)} planted NaNs, {named} are named, {first} of them first.")
    print("Missed:", *(path.name for path, rank in results if not rank))


def profile_time() -> None:
    rows = [(path.name, *result) for path, result in each_result(_profile_time, 12)]
    print_table("profile at 640x360", ("", "lines", "ms a frame", "seconds"), rows)


def probe_time() -> None:
    """Set MESA_SHADER_CACHE_DISABLE=true, or a second run finds all compiled."""
    ratios = sorted(ratio for _, ratio in each_result(_probe_over_reload, 30))
    if ratios:
        figures = f"{median(ratios):.2f} reloads, and at worst {ratios[-1]:.2f}"
        print(f"\nFrom a line to its picture, of {len(ratios)}: a median of {figures}.")


def _is_read(path: Path) -> bool | None:
    try:
        with started(path, (8, 8), 0) as session:
            subjects = shaders_of(SceneSubject(session))
    except SandboxError:
        return None
    try:
        return all(RunCounters(subject.code, "cpu").lines for subject in subjects)
    except SandboxError as error:
        print(error)
        return False


def _changed_pixels(path: Path) -> list[float] | None:
    try:
        with started(path, _TINY, _MOMENT if single_tab(path) else 0) as session:
            if frame_time(session, 1) > _FRAME_TIMES[1]:
                return None
            plain = np.asarray(session.picture()).astype(int)
            return [_change(session, plain, kind) for kind in range(4)]
    except _InstrumentFailedError as error:
        print(path.name, error)
        return [1.0] * 4
    except SandboxError:
        return None


class _InstrumentFailedError(Exception):
    pass


def _change(session: Session, plain: np.ndarray, kind: int) -> float:
    subject = shaders_of(SceneSubject(session))[-1]
    sample = PixelSample(0, 0)
    try:
        counters = RunCounters(subject.code, "cpu")
        instrument: Instrument
        if kind == 0:
            instrument = Sums(subject, counters.lines, counters.count, sample)
        elif kind == 1:
            timed = [each for f in subject.code.functions for each in _statements(f.body)]
            instrument = Sums(subject, with_stopwatches(subject.code, timed[:40]), 1, sample)
        elif kind == 2:
            instrument = NanSearch(subject)
        else:
            instrument = _any_probe(session, subject)
    except SandboxError as error:
        raise _InstrumentFailedError(error) from None
    session.timeline.draw()
    changed = abs(np.asarray(session.picture()) - plain).max(axis=2) > 2
    instrument.remove()
    return round(float(changed.mean()), 3)


def _statements(body: BlockStatement) -> list[Declaration | Evaluation]:
    """Those that do something, and that another could follow."""
    blocks = (each for each in body.walk() if isinstance(each, BlockStatement))
    found = (statement for block in blocks for statement in block.statements)
    return [each for each in found if isinstance(each, Declaration | Evaluation)]


def _any_probe(session: Session, subject: InspectedShader) -> Probe:
    lines = [token.line for token in subject.code.unit.tokens if token.line.is_authors]
    place = Place.of(random.Random(len(lines)).choice(lines))
    name = next(iter(variables_at(subject.code, place)), "gl_FragCoord")
    return Probe(subject, place, name)


def _planted(code: str, after: int, statement: str) -> str:
    """It is then on the next line."""
    lines = code.replace("mainImage", "theirImage").split("\n")
    lines[0] = "float planted;"
    lines.insert(after, statement)
    return "\n".join(lines) + _KEEPING_IT


def _ready(path: Path) -> str | None:
    """Its code, after an empty line that is for us."""
    code = single_tab(path)
    return "\n" + code.replace("\r", "") if code and "planted" not in code else None


def _places_to_plant(session: Session, code: str, seconds: float) -> list[tuple[int, float]]:
    """Each line that ends with a statement, and its runs for each pixel."""
    (subject,) = shaders_of(SceneSubject(session))
    (costs,) = profile_shaders(SceneSubject(session), {subject: seconds}, use_clock=False)
    runs = {line.place.number: line.runs_per_pixel for line in costs.lines}
    tokens = subject.code.unit.tokens
    texts = code.split("\n")
    found = []
    for function in subject.code.functions:
        for statement in _statements(function.body):
            line = tokens[statement.end - 1].line
            is_last = tokens[statement.end].line != line and "/*" not in texts[line.number - 1]
            if line.is_authors and is_last and runs.get(line.number, 0) > 0.2:
                found.append((line.number, runs[line.number]))
    return found


def _hot_statement(step: str, count: int) -> str:
    if count > _LONGEST_CHAIN:
        return f"for (int k_ = 0; k_ < {count}; k_++) planted = {step.format('planted')};"
    chain = "planted"
    for _ in range(count):
        chain = step.format(chain)
    return f"planted = {chain};"


def _hot_line(path: Path) -> _HotLine | None:
    rng = random.Random(path.name)
    if not (code := _ready(path)):
        return None
    try:
        with as_file(code) as file, started(file, _SIZE, _MOMENT) as session:
            if not _FRAME_TIMES[0] < (plain := frame_time(session, 2)) < _FRAME_TIMES[1]:
                return None
            after, runs = rng.choice(_places_to_plant(session, code, plain))
        step = rng.choice(_STEPS)
        share = rng.uniform(*_HOT_SHARES)
        wanted = plain * share / (1 - share)
        count = max(1, round(wanted / (runs * _SIZE[0] * _SIZE[1] * 3e-9)))
        with as_file(_planted(code, after, "")) as file, started(file, _SIZE, _MOMENT) as without:
            for _ in range(3):
                hot = _planted(code, after, _hot_statement(step, count))
                with as_file(hot) as file, started(file, _SIZE, _MOMENT) as session:
                    heavy, light = _in_turn(session, without)
                    if _HOT_SHARES[0] <= 1 - light / heavy <= _HOT_SHARES[1]:
                        return _judged(session, after + 1, heavy, 1 - light / heavy)
                count = max(1, round(count * wanted / max(heavy - light, 0.05 * wanted)))
    except (SandboxError, IndexError):
        pass
    return None


def _in_turn(first: Session, second: Session) -> list[float]:
    times: dict[Session, list[float]] = {first: [], second: []}
    for session in [first, second] * 3:
        with session.active():
            times[session].append(frame_time(session, 1))
    return [median(each) for each in times.values()]


def _judged(session: Session, number: int, seconds: float, saving: float) -> _HotLine:
    shares = []
    are_first = []
    for use_clock in True, False:
        (costs,) = profile_shaders(
            SceneSubject(session), {shaders_of(SceneSubject(session))[0]: seconds}, use_clock
        )
        shares.append(sum(line.share for line in costs.lines if line.place.number == number))
        are_first.append(bool(costs.lines) and costs.lines[0].place.number == number)
    return _HotLine(saving, tuple(shares), tuple(are_first))


def _nan_rank(path: Path) -> int | None:
    """From 1, or 0 if its line is not named."""
    rng = random.Random(path.name)
    if not (code := _ready(path)):
        return None
    part = f"step(gl_FragCoord.{rng.choice('xy')}, {rng.uniform(12, 36):.1f})"
    statement = "planted += {};".format(re.sub(r"\bx\b", part, rng.choice(_NANS)))
    try:
        with as_file(code) as file, started(file, _TINY, _MOMENT) as session:
            if (plain := frame_time(session, 1)) > _FRAME_TIMES[1]:
                return None
            after, _ = rng.choice(_places_to_plant(session, code, plain))
        with as_file(_planted(code, after, statement)) as file, started(file, _TINY, _MOMENT) as s:
            if not _runs_where(s, Place(file, "", after + 1), part):
                return None
            instruments = [NanSearch(shaders_of(SceneSubject(s))[0])]
            draw_instrumented(SceneSubject(s), instruments)
            numbers = [each.place.number for each in findings_of(instruments)]
    except (SandboxError, IndexError):
        return None
    return numbers.index(after + 1) + 1 if after + 1 in numbers else 0


def _runs_where(session: Session, place: Place, part: str) -> bool:
    probe = Probe(shaders_of(SceneSubject(session))[0], place, part)
    draw_instrumented(SceneSubject(session), [probe])
    return bool(probe.shown_values().any())


def _profile_time(path: Path) -> tuple[int, int, float] | None:
    lines = len((single_tab(path) or "").splitlines())
    if not 170 <= lines <= 230:
        return None
    try:
        with started(path, (640, 360), 0) as session:
            milliseconds = round(1e3 * frame_time(session, 1))
    except SandboxError:
        return None
    before = time.perf_counter()
    run("env", "MESA_SHADER_CACHE_DISABLE=true", *SANDBOX, "profile", path, "--size", "640x360")
    return lines, milliseconds, round(time.perf_counter() - before, 1)


def _probe_over_reload(path: Path) -> float | None:
    if not (code := single_tab(path)):
        return None
    try:
        with as_file(code) as file, started(file, (640, 360), _MOMENT) as session:
            if frame_time(session, 1) > 0.5:
                return None
            before = time.perf_counter()
            session.timeline.instance.stage.assets.recompile()
            session.timeline.draw()
            session.display.ctx.finish()
            reloaded = time.perf_counter()
            probe = _any_probe(session, shaders_of(SceneSubject(session))[0])
            draw_instrumented(SceneSubject(session), [probe])
            probe.shown_values()
            return (time.perf_counter() - reloaded) / (reloaded - before)
    except SandboxError:
        return None
