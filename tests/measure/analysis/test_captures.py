import csv
import io
import json
import math
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from sandbox.errors import InputError
from sandbox.measure.analysis.capture_format import COLUMNS
from sandbox.measure.analysis.capture_reader import read_capture
from sandbox.measure.analysis.capture_writer import CaptureWriter
from sandbox.measure.analysis.statistics import figures_of
from sandbox.measure.events import KeyAction
from tests.support import RELEASED, cli, read_capture_rows, record

TIMES = [round(float(ms), 3) for ms in np.random.default_rng(1).lognormal(2.5, 0.4, 250)]
ENDS = np.cumsum(TIMES)


def own_rows():
    with closing(CaptureWriter(Path("own.csv"), {"renderer": "a (b, c)"})) as capture:
        for index, ms in enumerate(TIMES):
            capture.write(record(index, ms / 1e3, sections={"sky": (0.001, 0.002)}))
    return list(csv.reader(Path("own.csv").read_text().splitlines()))


def presentmon(columns, cells):
    rows = [
        ["//Comment=made up"],
        ["Application", "ProcessID", "SwapChainAddress", *columns, "Last"],
    ]
    for ms in TIMES:
        rows += [["dwm.exe", 4, "0x1", *cells(1.0), "NA"]] * 2
        rows.append(["game.exe", 77, "0x2", *cells(ms), "NA"])
    return [
        *rows,
        ["other.exe", 9, "0x3", *cells(50.0), "NA"],
        ["game.exe", 77, "0x2", *["NA"] * len(columns), "NA"],
    ]


def mangohud(unit, every=None):
    ends = ENDS if every is None else every * np.arange(1, len(TIMES) + 1)
    rows = (
        [round(1e3 / ms, 4), round(ms * unit, 3), 5, round(end * 1e6)]
        for ms, end in zip(TIMES, ends, strict=True)
    )
    return [["os", "cpu"], ["Linux", ""], ["fps", "frametime", "cpu_load", "elapsed"], *rows]


LAYOUTS = {
    "own": own_rows,
    "presentmon 1": lambda: presentmon(["msBetweenPresents"], lambda ms: [ms]),
    "presentmon 2.0": lambda: presentmon(
        ["CPUBusy", "CPUWait"], lambda ms: [round(ms - 0.5, 3), 0.5]
    ),
    "presentmon 2.1": lambda: presentmon(
        ["FrameTime", "CPUBusy", "CPUWait"], lambda ms: [ms, 1, 1]
    ),
    "mangohud us": lambda: mangohud(1000),
    "mangohud ms": lambda: mangohud(1),
    "fraps": lambda: [
        ["Frame", " Time (ms)"],
        *([n + 1, f"{end:.3f}"] for n, end in enumerate([0, *ENDS])),
    ],
}


def as_text(rows, separator=",", **options):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, **{"lineterminator": "\n", **options}).writerows(rows)
    return out.getvalue()


def with_decimal_commas(rows):
    def cell(value):
        is_number = str(value).replace(".", "", 1).isdigit()
        return str(value).replace(".", ",") if is_number else value

    return [[cell(value) for value in row] for row in rows]


def from_a_spreadsheet(rows):
    width = max(map(len, rows))
    wide = [
        ["mine" if n < 9 else 1.5, *row, *[""] * (width - len(row))] for n, row in enumerate(rows)
    ]
    return "\ufeff" + as_text(
        [["My test"], [], *with_decimal_commas(wide), [""] * width], ";", lineterminator="\r\n"
    )


SAVED_AS = {
    "clean": as_text,
    "no last line end": lambda rows: as_text(rows).rstrip("\n"),
    "tabs and capitals": lambda rows: as_text(rows, "\t").upper(),
    "quoted commas": lambda rows: as_text(with_decimal_commas(rows), quoting=csv.QUOTE_ALL),
    "spreadsheet": from_a_spreadsheet,
}


def figures(text, process=None, folder="."):
    path = Path(folder, "c.csv")
    path.write_text(text, encoding="utf-8", newline="")
    return figures_of(read_capture(path, process))


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_however_it_was_saved(layout, saved):
    found = figures(SAVED_AS[saved](LAYOUTS[layout]()))
    expected = (
        250,
        1e3 / np.mean(TIMES),
        np.percentile(TIMES, 99),
        1e3 / np.mean(sorted(TIMES)[-3:]),
    )
    assert [
        found[key] for key in ("frames", "average_fps", "p99_ms", "low_1_percent_fps")
    ] == approx(expected)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.slow
def test_file_cut_anywhere_never_gives_a_wrong_frame(layout):
    text = as_text(LAYOUTS[layout]())
    for end in range(len(text) // 2, len(text) // 2 + 130):
        Path("c.csv").write_text(text[:end])
        frames = read_capture(Path("c.csv")).rows["frame_ms"].tolist()
        assert len(frames) > 100 and frames == approx(TIMES[: len(frames)], abs=1e-6)


def test_thousands_separators():
    for mark, decimal in ",.", ".,":
        cells = (f"{end:,.3f}".translate(str.maketrans(",.", mark + decimal)) for end in [0, *ENDS])
        found = figures(as_text([["Frame", "Time (ms)"], *enumerate(cells)], ";"))
        assert found["average_fps"] == approx(1e3 / np.mean(TIMES))


def test_one_decimal_point_does_not_turn_decimal_commas_into_thousands():
    rows = [["Application", "MsBetweenPresents"], ["a", "16,667"], ["a", "16,667"], ["a", "16.5"]]
    assert figures(as_text(rows, ";"))["max_ms"] == approx(16.667)


def test_a_row_with_no_frame_time_is_not_in_the_means_of_sections():
    found = figures(as_text([*own_rows(), *[[300 + n] for n in range(100)]]))
    assert found["sections"]["sky"] == approx({"cpu_ms": 1, "gpu_ms": 2})


@pytest.mark.parametrize("error", ["-1.5", "\u22121.5", "(1.5)", "1.5-", '"(1,5)"'])
@pytest.mark.slow
def test_negative_numbers_as_spreadsheets_write_them(error):
    text = f"Application,MsBetweenPresents,MsAnimationError\na,9,NA\na,9,{error}\na,9,2\n"
    Path("a.csv").write_text(text, encoding="utf-8")
    (report,) = json.loads(cli("report", "a.csv", "--json").stdout)
    assert report["animation_error"]["frames"] == 2
    assert report["animation_error"]["mean_ms"] == approx(1.75)


def test_damaged_row_is_left_out_aloud_and_makes_no_hitch():
    rows = LAYOUTS["fraps"]()
    rows[50][1] = "#VALUE!"
    found = figures(as_text(rows))
    assert (found["frames"], found["max_ms"]) == approx((248, max(TIMES)))
    assert "left out" in found["notes"][0]


def test_process_is_named_and_can_be_chosen():
    text = as_text(LAYOUTS["presentmon 1"]())
    assert figures(text)["process"] == "game.exe"
    assert (figures(text, "DWM")["frames"], figures(text, "9")["average_fps"]) == (500, 20)
    with pytest.raises(InputError, match=r"it has dwm\.exe"):
        figures(text, "nothing")


def test_samples_are_never_passed_off_as_frames():
    found = figures(as_text(mangohud(1000, every=100)))
    assert (found["sampled"], found["samples"], found["frames"], found["p99_ms"]) == (
        True,
        250,
        None,
        None,
    )


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Average FPS,GPU Load\n53,0\n",
        "Frame,Time (ms)\n",
        ",".join(COLUMNS),
        "Application,MsBetweenPresents\n",
        "fps,frametime\n",
    ],
)
def test_file_without_frames_says_so(text):
    with pytest.raises(InputError, match="has no frames"):
        figures(text)


def test_format_1_opens_whole_and_a_later_one_is_refused():
    text = (RELEASED / "1" / "demo.csv").read_text()
    found = figures(text)
    assert (found["frames"], found["average_fps"], found["max_ms"]) == approx((4, 50, 40))
    assert {level: at["frames"] for level, at in found["by_quality"].items()} == {
        "ultra": 1,
        "high": 3,
    }
    assert found["sections"]["a=b"] == approx({"cpu_ms": 0.5, "gpu_ms": 1.0})
    assert "3.0 s minimised" in found["notes"][0]
    with pytest.raises(InputError, match="format 99"):
        figures(text.replace("format_version=1", "format_version=99"))


@given(st.text(min_size=1).filter(str.strip), st.text())
@pytest.mark.slow
def test_any_text_stays_text_in_a_capture(name, event):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "c.csv")
        with closing(CaptureWriter(path, {"scene": f"{event},{name}"})) as capture:
            capture.write(record(events=[KeyAction("k", event)], sections={name: (0.001, None)}))
        assert list(read_capture_rows(path).columns) == list(COLUMNS)
        assert read_capture(path).sections == {name: (0.001, None)}
        lines = path.read_text("utf-8").split("\n")
        assert "#" not in lines[-2]
        for separator in ",;":
            cells = (cell for row in csv.reader(lines, delimiter=separator) for cell in row)
            assert not any(cell.lstrip(" ").startswith(("=", "+", "-", "@")) for cell in cells)


@given(
    st.sampled_from(
        [
            "Application,ProcessID,MsBetweenPresents",
            "fps;frametime;elapsed",
            "Frame,Time (ms)",
            ",".join(COLUMNS),
        ]
    ),
    st.text('0123456789,.;"\n-eNAinf|=/ ', max_size=80),
)
@pytest.mark.slow
def test_garbage_gives_finite_figures_or_a_message(header, body):
    with tempfile.TemporaryDirectory() as folder:
        try:
            found = figures(f"{header}\n{body}", folder=folder)
        except InputError as error:
            assert "c.csv" in str(error)
        else:
            assert 0 < found["average_fps"] < math.inf and json.dumps(found, allow_nan=False)


def test_old_capture_stays_until_there_is_a_row():
    path = Path("old.csv")
    path.write_text("precious")
    CaptureWriter(path, {}).close()
    assert path.read_text() == "precious"


def test_time_minimised_comes_from_its_column_and_not_from_words():
    with closing(CaptureWriter(Path("c.csv"), {})) as capture:
        capture.write(record(0, 3.01, hidden_time=3.0))
        capture.write(record(1, 0.01, events=[KeyAction("k", "hidden 0.005 s")]))
    assert read_capture(Path("c.csv")).rows["frame_ms"].tolist() == approx([10, 10])


@pytest.mark.slow
def test_capframex_json_with_two_runs():
    runs = [
        {"CaptureData": {"MsBetweenPresents": ms, "GpuActive": [0, 0]}}
        for ms in ([10, 10], [20, 10])
    ]
    Path("a.json").write_text(json.dumps({"Info": {"ProcessName": "a"}, "Runs": runs}), "utf-8-sig")
    (figures,) = json.loads(cli("report", "a.json", "--json").stdout)
    assert (figures["frames"], figures["average_fps"], figures.get("gpu_ms")) == (4, 80, None)
    Path("a.json").write_text('{"Runs": [{}]}')
    assert "has no frames" in cli("report", "a.json", status=2).stderr
