import json
import re
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sandbox.measure.analysis.capture import Capture
from sandbox.measure.analysis.capture_writer import CaptureWriter
from sandbox.measure.analysis.charts import chart_data
from sandbox.measure.analysis.trace_writer import check_trace_replaceable
from sandbox.measure.events import GovernorDecision
from sandbox.quality.levels import LEVELS
from tests.support import RELEASED, chromium, cli, record

HOSTILE = "<img src=x onerror=document.title='run'></script>[red]"


def in_browser(page):
    command = chromium(Path(page).absolute(), "--dump-dom")
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120).stdout
    return re.sub(r"(?s)<script.*?</script>", "", dom)


@pytest.mark.slow
def test_page_draws_offline_and_text_stays_text():
    name = "<b onclick=x>bold.csv"
    with closing(CaptureWriter(Path(name), {"scene": HOSTILE, "min_fps": "30"})) as capture:
        for n in range(300):
            capture.write(
                record(
                    n,
                    0.2 if n == 99 else 0.01,
                    quality=LEVELS[4 - n // 150],
                    scale=1.0 if n < 150 else 0.5,
                    events=[GovernorDecision(20.0, f"{HOSTILE} off")] * (n == 149),
                    sections={HOSTILE: (0.001, 0.0)},
                )
            )
    assert "[red]" in cli("report", name, RELEASED / "1" / "demo.csv", "-o", "page.html").stdout
    dom = in_browser("page.html")
    assert dom.count("js-plotly-plot") >= 4 and 'data-unformatted="high"' in dom
    assert "<title>Frame times" in dom and "<img" not in dom and "<b onclick" not in dom
    assert re.search(r'class="legendtext"[^>]*>&lt;b onclick=x&gt;bold<', dom)
    assert not re.search(r'(src|href)="(https?:)?//', dom)
    assert "<dt>1% low" in dom
    assert ">budget<" in dom and ">width<" in dom and re.search(r"<td>20 FPS: .* off</td>", dom)


def test_every_hitch_of_a_million_frames_is_drawn():
    frame_ms = np.random.default_rng(0).uniform(4, 5, 1_000_000)
    frame_ms[500::1000] = np.arange(1000) + 20
    data = chart_data(Capture(Path("x"), "sandbox", pd.DataFrame({"frame_ms": frame_ms})), 12_000)
    assert data["hitches"]["y"] == list(range(20, 1020))
    assert set(data["hitches"]["y"]) <= set(data["frames"]["y"])
    assert len(json.dumps(data)) < 1_000_000


def test_bench_results_of_format_1_open_whole():
    (figures,) = json.loads(cli("report", RELEASED / "1", "-o", "page.html", "--json").stdout)
    assert figures["frames"] == 4
    assert all(
        text in Path("page.html").read_text("utf-8")
        for text in ("ZeroDivisionError", "Not finished: later")
    )


def test_page_never_replaces_an_input():
    shutil.copy(RELEASED / "1" / "demo.csv", "a.html")
    assert "is an input" in cli("report", "a.html", "-o", "./a.html", status=2).stderr
    assert Path("a.html").read_text().startswith("# format_version")


@pytest.mark.slow
def test_sections_go_by_cost_and_each_level_has_its_own_means():
    costs = {4: {"sky": (0.001, 0.0), "fog": (0.001, 0.008)}, 0: {"sky": (0.003, 0.0)}}
    with closing(CaptureWriter(Path("run.csv"), {"scene": "a"})) as capture:
        for n, level in enumerate([4] * 10 + [0] * 90):
            capture.write(record(n, quality=LEVELS[level], sections=costs[level]))
    (figures,) = json.loads(cli("report", "run.csv", "--json", "-o", "page.html").stdout)
    at_ultra, at_minimum = (each["sections"] for each in figures["by_quality"].values())
    assert list(at_ultra) == ["fog", "sky"] and list(figures["sections"]) == ["sky", "fog"]
    assert at_ultra["fog"] == pytest.approx({"cpu_ms": 1, "gpu_ms": 8})
    assert at_minimum == {"sky": pytest.approx({"cpu_ms": 3, "gpu_ms": 0})}
    in_order = r"(?s)at ultra.*fog.*1\.000.*8\.000.*sky.*1\.000.*at minimum.*sky.*3\.000"
    assert re.search(in_order, cli("report", "run.csv").stdout.partition("section")[2])
    page = Path("page.html").read_text("utf-8")
    assert re.search(in_order, page.partition("<h2>Sections")[2].partition("</table>")[0])


def test_a_capture_of_format_2_opens_and_a_trace_of_format_1_is_known():
    (figures,) = json.loads(cli("report", RELEASED / "2" / "breakout.csv", "--json").stdout)
    assert (figures["frames"], figures["hitches"], round(figures["average_fps"])) == (40, 9, 102)
    assert figures["sections"]["(bloom)"]["gpu_ms"] == pytest.approx(2.182, abs=0.001)
    assert figures["causes"][0]["cause"] == "GPU"
    check_trace_replaceable(RELEASED / "2" / "trace.json")
