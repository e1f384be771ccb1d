"""A bench folder: `results.json`, and a capture and a picture for each scene."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean
from typing import Literal

from PIL import Image

from sandbox.errors import InputError
from sandbox.measure.analysis.capture_writer import check_capture_replaceable
from sandbox.measure.summary import Figures
from sandbox.outputs import cannot_write, check_output, check_replaceable, replacing, starts_with
from sandbox.sources import read_json

VERSION = 1
RESULTS = "results.json"
REPORT = "report.html"
PICTURE_MARK = ("Software", "sandbox bench")  # a PNG text chunk
_is_report = starts_with(
    r'(?s)<!doctype html>.{0,350}href="data:,">\s*<title>(Benchmark|Frame times):'
)
_MAX_BYTES = 50_000_000


@dataclass(frozen=True)
class SceneResult:
    name: str
    status: Literal["done", "skipped", "failed"]
    score: float | None = None
    own_score: bool = False  # from the scene's `score()`, and not its frame count
    figures: Figures = field(default_factory=dict)
    error: str | None = None
    repeats: list[float] = field(default_factory=list)  # the rate of each further run

    @property
    def rates(self) -> list[float]:
        """The scene's own score or else its FPS, for each run. The gate goes by these."""
        first = self.score if self.own_score else self.figures["average_fps"]
        return [first or 0.0, *self.repeats]


@dataclass
class SuiteResults:
    """The results so far. Each of the `planned` scenes adds to `results` when it ends."""

    renderer: str
    settings: Figures
    planned: list[str]
    results: list[SceneResult] = field(default_factory=list)
    earlier: list["SuiteResults"] = field(default_factory=list)  # for scenes with no new result

    @property
    def done(self) -> list[SceneResult]:
        return [result for result in self.results if result.status == "done"]

    @property
    def unfinished(self) -> list[str]:
        """The scenes that were skipped, or never reached."""
        settled = {result.name for result in self.results if result.status != "skipped"}
        return [name for name in self.planned if name not in settled]

    @property
    def total_frames(self) -> int:
        return sum(result.figures["frames"] for result in self.done if not result.own_score)

    @property
    def geometric_mean_fps(self) -> float | None:
        rates = [result.figures["average_fps"] for result in self.done if not result.own_score]
        return geometric_mean(rates) if rates else None

    def latest(self) -> dict[str, tuple[SceneResult, "SuiteResults"]]:
        """Each scene's newest finished result, and the suite that it came from."""
        return {r.name: (r, suite) for suite in (*self.earlier, self) for r in suite.done}

    def keep_from(self, old: "SuiteResults") -> None:
        """Hold on to the old results of the scenes that were to run now, and have no new one."""
        missing = set(self.planned) - {result.name for result in self.done}
        earlier = []
        for suite in *old.earlier, old:
            if kept := [result for result in suite.done if result.name in missing]:
                names = [result.name for result in kept]
                earlier.append(SuiteResults(suite.renderer, suite.settings, names, kept))
        self.earlier = earlier

    def save(self, folder: Path) -> None:
        document = {"format_version": VERSION, **self._document()}
        with replacing(folder / RESULTS) as draft:
            draft.write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")

    def _document(self) -> Figures:
        return {
            "renderer": self.renderer,
            "settings": self.settings,
            "total_frames": self.total_frames,
            "geometric_mean_fps": self.geometric_mean_fps,
            "scenes": [
                {"name": r.name, "score": r.score, "own_score": r.own_score}
                | r.figures
                | {"file": f"{r.name}.csv", "repeats": r.repeats}
                for r in self.done
            ],
            "failed": [{"name": r.name, "error": r.error} for r in self.results if r.error],
            "unfinished": self.unfinished,
            "earlier": [suite._document() for suite in self.earlier],
        }


def claim_folder(folder: Path, names: Iterable[str], overwrite: bool) -> SuiteResults | None:
    """Make sure that the suite can write there, and return the results that are there now.

    It must replace nothing unasked, and nothing that is not a bench result.
    """
    results = folder / RESULTS
    old = None
    try:
        if results.is_file() and results.stat().st_size:
            old = read_results(results)
    except InputError as error:
        raise InputError(f"{error}; it is left alone, so name another folder") from None
    except OSError as error:
        raise cannot_write(folder, error) from None

    def is_picture(path: Path) -> bool:  # It may well be a scene's texture.
        with Image.open(path) as picture:
            return PICTURE_MARK in picture.info.items() or bool(old and path.stem in old.latest())

    check_replaceable(folder / REPORT, _is_report, "a report of the sandbox")
    files = [results, folder / REPORT]
    for name in names:
        capture = folder / f"{name}.csv"
        picture = folder / f"{name}.png"
        check_capture_replaceable(capture)
        check_replaceable(picture, is_picture, "a bench result")
        files += [capture, picture]
    try:
        if not overwrite and any(file.is_file() and file.stat().st_size for file in files):
            raise InputError(f"{folder} holds earlier results; name another or add --overwrite")
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise cannot_write(folder, error) from None
    for file in files:
        check_output(file, (file.suffix,))
    return old


def results_file(path: Path) -> Path:
    return path / RESULTS if path.is_dir() else path


def read_results(path: Path) -> SuiteResults:
    """`path` is a bench folder or its `results.json`."""
    path = results_file(path)
    document = read_json(path, _MAX_BYTES, "a results file")
    if isinstance(document, list):
        raise InputError(f"{path} is not a bench result; if it is a trace, Perfetto opens it")
    try:
        if str(version := document["format_version"]) != str(VERSION):
            raise InputError(f"{path} has results format {version!r}; this sandbox reads {VERSION}")
        return _suite_results(document)
    except KeyError as error:
        raise InputError(f"{path} is not a bench result: it lacks {error}") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is not a bench result, or is cut off ({error})") from None


def _suite_results(document: Figures) -> SuiteResults:
    results = [_scene_result(scene) for scene in document["scenes"]]
    results += [
        SceneResult(str(f["name"]), "failed", error=str(f["error"])) for f in document["failed"]
    ]
    planned = [result.name for result in results] + list(map(str, document["unfinished"]))
    earlier = [_suite_results(suite) for suite in document.get("earlier", ())]
    return SuiteResults(
        str(document["renderer"]), dict(document["settings"]), planned, results, earlier
    )


def _scene_result(scene: Figures) -> SceneResult:
    own = ("name", "score", "own_score", "repeats")
    figures = {key: value for key, value in dict(scene).items() if key not in own}
    figures |= {"frames": int(scene["frames"]), "average_fps": float(scene["average_fps"])}
    if not 0 < figures["average_fps"] < math.inf:
        raise ValueError(f"the frame rate of {scene['name']} is not a positive number")
    return SceneResult(
        str(scene["name"]),
        "done",
        float(scene["score"]),
        scene["own_score"] is True,
        figures,
        repeats=[float(rate) for rate in scene.get("repeats", ())],
    )
