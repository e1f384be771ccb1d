"""Every example in the README and docs/ is run, page by page."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, cli, rendered

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SETTING_UP = ("scripts/", "python -m tests")  # These run this very suite, or the benchmarks.


def blocks(page):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text("utf-8"))


def run_command(line):
    arguments = shlex.split(line, comments=True)[1:]
    if arguments[0] in ("bench", "compare", "profile", "tune"):
        arguments += ["--duration", "0.3", "--size", "64x48"]
    if arguments[0] == "compare":  # Its repeats stop after three durations.
        arguments += ["--duration", "0.05"]
    if "--fail-over" in arguments:  # Such a short run is all noise.
        arguments += ["--fail-over", "10000"]
    cli(*arguments)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name
)
@pytest.mark.slow
def test_examples_run(page, write, scene):
    files = []
    for language, code in blocks(page):
        if named := re.match(r"(?:#|//) (scenes/\S+)\n", code):
            files.append(write(named[1], code))
        elif language == "python":
            subprocess.run([sys.executable, "-c", code], check=True)
        else:
            assert language == "sh"
            for line in code.splitlines():
                if not line.startswith(SETTING_UP):
                    run_command(line)
    for path in files:
        if path.suffix == ".vert":
            shader = f"self.program('sandbox/lit.frag', vertex={str(path)!r})"
            path = scene(f"def setup(self): self.add(sphere(), shader={shader})")
        if path.suffix != ".frag":  # Those are drawn by the scenes that name them.
            assert rendered(path, 0.5, (160, 90), "high").std() > 3


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = Path(page.parent, file or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
