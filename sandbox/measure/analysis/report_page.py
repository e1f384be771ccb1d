"""One self-contained HTML page about some captures."""

import base64
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader
from plotly.offline import get_plotlyjs

from sandbox.measure.analysis.bench_results import SuiteResults
from sandbox.measure.analysis.capture import Capture
from sandbox.measure.analysis.charts import chart_data
from sandbox.measure.analysis.statistics import figures_of, section_tables
from sandbox.measure.summary import Figures
from sandbox.outputs import replacing
from sandbox.quality.levels import BY_NAME

_POINTS_PER_PAGE = 30_000  # for each kind of series, shared among the runs


class ReportedRun(NamedTuple):
    name: str
    capture: Capture
    figures: Figures


def reported_runs(captures: Sequence[Capture]) -> list[ReportedRun]:
    """A run is named after its file, with the folder where that is needed to tell runs apart."""
    stems = Counter(capture.path.stem for capture in captures)
    runs = []
    for capture in captures:
        path = capture.path
        name = path.stem if stems[path.stem] == 1 else str(path)
        runs.append(ReportedRun(name, capture, figures_of(capture)))
    return runs


def write_report(
    path: Path, runs: Sequence[ReportedRun], suites: Sequence[tuple[SuiteResults, Path]]
) -> None:
    """`suites` pairs bench results with the folder that holds their pictures."""
    points = max(400, min(12_000, _POINTS_PER_PAGE // max(1, len(runs))))
    pages = Environment(
        loader=PackageLoader("sandbox.measure.analysis"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["figure"] = format_figure
    pages.filters["animation_error"] = format_animation_error
    pages.filters["section_tables"] = section_tables
    pages.filters["picture"] = _data_url
    html = pages.get_template("report.html").render(
        runs=[
            {
                "name": name,
                "about": capture.about,
                "figures": figures,
                "charts": chart_data(capture, points),
            }
            for name, capture, figures in runs
        ],
        suites=suites,
        levels=list(BY_NAME),
        plotly=get_plotlyjs(),
    )
    with replacing(path) as draft:
        draft.write_text(html, encoding="utf-8", errors="replace")


def format_figure(value: float | None, digits: int = 2) -> str:
    return "-" if value is None else f"{value:,.{digits}f}"


def format_animation_error(figures: Figures) -> str:
    if not (error := figures.get("animation_error")):
        return "-"
    return format_figure(error["p95_ms"]) + (" (estimated)" if error["estimated"] else "")


def _data_url(name: str, folder: Path) -> str:
    path = folder / Path(f"{name}.png").name
    if not path.is_file():
        return ""
    return "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()
