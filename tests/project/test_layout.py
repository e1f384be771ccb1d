"""The rules of docs/architecture.md that import-linter cannot check."""

import re

from tests.support import ROOT

SOURCES = sorted((ROOT / "sandbox").rglob("*.py"))


def test_no_package_has_more_than_18_files():
    assert max(len(list(path.parent.glob("*.py"))) for path in SOURCES) <= 18


def test_one_module_touches_moderngls_private_parts():
    private = re.compile(r"\bmglo\b|(\b|_)(ctx|screen|target|program|texture|moderngl)\._[a-z]")
    assert [path.name for path in SOURCES if private.search(path.read_text("utf-8"))] == ["gl.py"]
