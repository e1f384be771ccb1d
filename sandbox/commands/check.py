"""`sandbox check`: why is nothing drawn?"""

import logging
from argparse import Namespace

from sandbox.commands.options import Parser
from sandbox.commands.printing.tables import (
    print_report,
)
from sandbox.commands.subjects import add_subject_options, opened
from sandbox.inspection.check.written import noting_uniforms
from sandbox.measure.timers import FinishTimer
from sandbox.tools.check import CheckResult, check
from sandbox.watch.figures import site_figures

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.scene()
    add_subject_options(parser)


def main(options: Namespace) -> int:
    logging.getLogger("sandbox.gpu.errors").disabled = True  # They are among the findings.
    with noting_uniforms() as written, opened(options, "render", FinishTimer) as subject:
        result = check(subject, options.at, written)
        figures = {
            "scene": subject.path.stem,
            "at_s": options.at,
            "renderer": subject.driver.renderer,
            "frames": result.frames,
            "draws": result.draws,
            "lines": result.lines,
            "findings": [
                {"kind": each.kind, **site_figures(each.site), "text": each.words}
                for each in result.findings
            ],
            "notes": result.notes,
        }
    print_report(figures, _in_words(result), options.json)
    if subject.ending:
        log.error("%s", subject.ending)
    return int(bool(result.findings) or subject.has_failed)


def _in_words(result: CheckResult) -> list[str]:
    text = [finding.text for finding in result.findings] + result.notes
    if result.draws and not result.findings:
        lines = "1 line" if result.lines == 1 else f"{result.lines:,} lines"
        text.append(
            f"Nothing is lost: {result.draws:,} draws from {lines}, in {result.frames} frames from "
            f"{result.span[0]:.1f} to {result.span[1]:.1f} s."
        )
    return text
