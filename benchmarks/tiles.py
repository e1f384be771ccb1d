"""The governor's picture of a heavy shader, against a plain stretch that takes as long."""

import math
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.governed import flip_error, settled
from benchmarks.harness import print_table
from benchmarks.public_shaders import each_result, frame_time, started
from sandbox.quality.levels import LEVELS, Quality
from sandbox.runtime.session import Session
from sandbox.runtime.settings import Settings

_SIZE = (1280, 720)
_MOMENT = 2.0
_SHARES = 0.5, 0.25  # of the full picture's time
_BUDGET_USED = 0.85


def tiles() -> None:
    results = [result for _, result in each_result(_trial, 20)]
    rows = []
    for place, share in enumerate(_SHARES * bool(results)):
        times, errors, flickers, chose = zip(*(each[place] for each in results), strict=True)
        figures = median(times), median(errors), max(errors), median(flickers), max(flickers)
        rows.append((share, *(f"{each:.2f}" for each in figures), f"{sum(chose)} of {len(chose)}"))
    headings = "aimed at", "time", "FLIP: median", "worst", "flicker: median", "worst", "has tiles"
    print_table("The governor's picture over a plain stretch's, at equal time", headings, rows)


def _trial(path: Path) -> list[tuple[float, float, float, bool]]:
    """A real run chooses the quality. Its pictures are then made again, to be compared."""
    with started(path, _SIZE, _MOMENT) as session:
        full = frame_time(session, 1)
    chosen = []
    for share in _SHARES:
        floor = _BUDGET_USED / (share * full)
        settings = Settings(size=_SIZE, hud="off", vsync=False, min_fps=floor, time_scale=1e-3)
        chosen.append(settled(path, settings, 1 + full * (2 + 10 * share), _MOMENT / 1e-3).quality)
    with started(path, _SIZE, _MOMENT) as session:
        reference = _two_pictures(session, LEVELS[-1])
        ours = [(_two_pictures(session, each), frame_time(session, 2)) for each in chosen]
        session.timeline.instance.scene._lone_shader = None  # It is then stretched in 8 bits.
        found = []
        for quality, (pictures, seconds) in zip(chosen, ours, strict=True):
            plain = _stretch_taking(session, seconds, full)
            error = flip_error(reference[0], pictures[0]) / flip_error(reference[0], plain[0])
            flicker = _flicker(reference, pictures) / _flicker(reference, plain)
            found.append(
                (*(round(n, 2) for n in (seconds / full, error, flicker)), quality.tiles > 0)
            )
    return found  # type: ignore[return-value]


def _stretch_taking(session: Session, seconds: float, full: float) -> list[np.ndarray]:
    scale = math.sqrt(min(0.99, seconds / full))
    _draw(session, LEVELS[-1].at_scale(scale), _MOMENT)
    pixels = scale**2 + (seconds - frame_time(session, 2)) / full
    return _two_pictures(session, LEVELS[-1].at_scale(math.sqrt(min(0.99, max(0.001, pixels)))))


def _two_pictures(session: Session, quality: Quality) -> list[np.ndarray]:
    return [_draw(session, quality, at) for at in (_MOMENT + 1 / 30, _MOMENT)][::-1]


def _draw(session: Session, quality: Quality, at: float) -> np.ndarray:
    session.present.choose_quality(quality)
    session.timeline.play(session.fixed_clock.jump(at))
    session.timeline.play(session.fixed_clock.frame(0.0))
    return np.asarray(session.picture())


def _flicker(reference: list[np.ndarray], pictures: list[np.ndarray]) -> float:
    """How far the change from one frame to the next is from the full picture's, in 8-bit steps."""
    true, shown = (later.astype(int) - earlier for earlier, later in (reference, pictures))
    return float(np.abs(shown - true).mean()) + 1e-3
