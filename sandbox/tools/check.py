"""Following every draw of a few frames of a subject through the pipeline."""

import math
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from sandbox.inspection.check.checker import Checker, author_of
from sandbox.inspection.check.colors import Written
from sandbox.inspection.check.findings import Finding
from sandbox.inspection.check.scenes import scene_drawers
from sandbox.inspection.subject import SceneSubject, Subject
from sandbox.sizes import Interval

# Frames are looked at in pairs, since one may show what the one before it drew. The pairs lie
# apart, since what is hidden in one moment may show in the next.
_PAIRS = 4
_FRAMES_BETWEEN = 45
_TIME_BETWEEN = 0.5  # of real time, at most
_PATIENCE = 4.0  # after which no further pair starts


@dataclass
class CheckResult:
    findings: list[Finding] = field(default_factory=list)
    frames: int = 0
    draws: int = 0
    lines: int = 0
    span: Interval = (0.0, 0.0)  # of the subject's time
    notes: list[str] = field(default_factory=list)


def check(subject: Subject, at: float, written: Written) -> CheckResult:
    if subject.errors:
        subject.errors.locate(math.inf)
    subject.go_to(at)
    if not subject.errors:
        return CheckResult(
            notes=[f"{subject.path.name} draws without OpenGL, so it is not checked."]
        )
    session = subject.session if isinstance(subject, SceneSubject) else None
    if session:
        if not subject.driver.picture.ok:
            return CheckResult(notes=[f"Nothing is checked: {subject.driver.picture.text}."])
        session.warm_up()  # The frame that the seek has left must not count with the next.
    drawer_of = scene_drawers(session) if session else author_of
    checker = Checker(subject.errors, drawer_of, written)
    start = subject.elapsed
    _follow(subject, checker, _PAIRS)
    span = start, subject.elapsed
    findings = checker.findings()
    notes = _notes(checker)
    if not (findings or notes or subject.ending) and not np.ptp(subject.picture(), (0, 1)).any():
        # With nothing to see, even a value that was set to 0 on purpose is worth naming.
        stricter = Checker(subject.errors, drawer_of, is_flat=True)
        _follow(subject, stricter, 1)
        findings = stricter.findings()
        notes = ["The picture is one flat colour."]
    return CheckResult(findings, checker.frames, checker.draws, checker.lines, span, notes)


def _follow(subject: Subject, checker: Checker, pairs: int) -> None:
    end = subject.clocks.now() + _PATIENCE
    for frame in range(2 * pairs):
        if frame and frame % 2 == 0:
            if subject.clocks.now() > end:
                return
            subject.frames(_FRAMES_BETWEEN, _TIME_BETWEEN)
        if subject.ending:
            return
        with (
            suppress(EOFError),
            subject.naming_nodes(),
            checker.frame(subject.size, subject.screen),
        ):
            if not subject.frames(1):
                raise EOFError  # It has ended, and its context may have gone with it.


def _notes(checker: Checker) -> list[str]:
    if not checker.gl.is_modern:
        return ["Only its errors are checked, since following draws needs OpenGL 3.3."]
    if not checker.draws:
        return [
            (
                "No draw was made. Is the drawing code called, and is there anything to draw? "
                "Draws that a library makes from C, as Panda3D and raylib do, cannot be followed."
            )
        ]
    return [
        f"{site.place} is left alone, since its draws have side effects."
        for site in checker.left_alone
    ]
