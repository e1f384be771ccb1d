"""`sandbox check`: why is nothing drawn?"""

import logging
from argparse import Namespace

from sandbox.commands.options import Parser
from sandbox.commands.printing.tables import print_json, print_renderer
from sandbox.commands.subjects import add_subject_options, opened
from sandbox.inspection.check.written import noting_uniforms
from sandbox.measure.timers import FinishTimer
from sandbox.streams import printable
from sandbox.tools.check import CheckResult, check
from sandbox.watch.figures import site_figures

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("scene", metavar="SCENE", about="a path or a name")
    add_subject_options(parser)


def main(options: Namespace) -> int:
    logging.getLogger("sandbox.gpu.errors").disabled = True  # They are among the findings.
    with noting_uniforms() as written, opened(options, "render", FinishTimer) as subject:
        result = check(subject, options.at, written)
        renderer = subject.driver.renderer
    if options.json:
        findings = [
            {"kind": each.kind, **site_figures(each.site), "text": each.words}
            for each in result.findings
        ]
        about = {"scene": subject.path.stem, "at_s": options.at, "renderer": renderer}
        looked_at = {"frames": result.frames, "draws": result.draws, "lines": result.lines}
        print_json(about | looked_at | {"findings": findings, "notes": result.notes})
    else:
        print_renderer(renderer)
        _print(result)
    if subject.ending:
        log.error("%s", subject.ending)
    return int(bool(result.findings) or subject.has_failed)


def _print(result: CheckResult) -> None:
    for line in *(finding.text for finding in result.findings), *result.notes:
        print(printable(line))
    if result.draws and not result.findings:
        lines = "1 line" if result.lines == 1 else f"{result.lines:,} lines"
        print(
            f"Nothing is lost: {result.draws:,} draws from {lines}, in {result.frames} frames from "
            f"{result.span[0]:.1f} to {result.span[1]:.1f} s."
        )
