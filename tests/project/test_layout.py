"""The rules of docs/architecture.md that import-linter cannot check."""

import re

from tests.support import ROOT

SOURCES = sorted((ROOT / "sandbox").rglob("*.py"))


def test_no_package_has_more_than_18_files():
    assert max(len(list(path.parent.glob("*.py"))) for path in SOURCES) <= 18


def files_with(pattern):
    return [path.name for path in SOURCES if re.search(pattern, path.read_text("utf-8"))]


def test_two_modules_touch_moderngls_private_parts_and_one_patches_it():
    private = r"\bmglo\b|(\b|_)(ctx|screen|target|program|texture|sampler|moderngl)\._[a-z]"
    patch = r"__class__ =|setattr\((owner|moderngl)|(?<!: )\bmoderngl\.[\w.]+ = "
    assert files_with(private) == ["adapter.py", "moderngl_calls.py"]
    assert files_with(patch) == ["adapter.py"]


def test_nothing_asks_whether_its_clock_is_the_real_one():
    assert files_with(r"(is|==|is not|!=) time\.") == []


def test_there_are_18_packages_at_most():
    assert len(list((ROOT / "sandbox").glob("*/__init__.py"))) <= 18
