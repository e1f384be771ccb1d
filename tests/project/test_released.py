"""What 0.3.0 stored opens whole. Its recording is replayed in tests/runtime/test_replay.py."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import RELEASED, cli, pixels

pytestmark = pytest.mark.own_driver


@pytest.fixture(autouse=True)
def stored_files():
    shutil.copytree(RELEASED / "3", Path(), dirs_exist_ok=True)


def test_a_capture_and_a_bench_folder_give_the_figures_that_they_gave():
    then = json.loads(Path("report.json").read_text())
    now = json.loads(cli("report", "run.csv", "bench", "--json").stdout)
    for old, new in zip(then, now, strict=True):
        lost = [cause["lost_ms"] for cause in old.pop("causes")]
        assert [cause["lost_ms"] for cause in new["causes"]] == pytest.approx(lost, abs=0.001)
        assert Path(new["file"]) == Path(old.pop("file"))
        assert {name: new[name] for name in old} == old


def test_saved_parameters_and_their_view_give_the_picture_that_they_gave():
    cli("render", "lamp.py", "-o", "now.png", "--size", "96x64", "--quality", "medium")
    assert abs(pixels("now.png") - pixels("lamp.png")).mean() < 0.1


def test_bench_results_serve_as_a_baseline():
    options = "--headless", "--size", "96x64", "--duration", 0.02, "--fail-over", 100_000
    gate = cli("bench", "lamp.py", "-o", "new", "--baseline", "bench", *options)
    assert "ok" in gate.stdout.split()


def test_a_trace_is_known_as_one_and_may_be_replaced():
    before = Path("run.json").read_bytes()
    cli("lamp.py", "--headless", "--size", "96x64", "--frames", 2, "--trace", "run.json")
    assert Path("run.json").read_bytes() != before
