"""A bench folder: `results.json`, and a capture and a picture for each scene."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean
from typing import Any, Literal

from sandbox.analysis.statistics import BLOCKS, Figures
from sandbox.errors import InputError
from sandbox.outputs import cannot_write, check_output, replacing
from sandbox.sources import check_size

VERSION = 1
RESULTS, REPORT = "results.json", "report.html"
_MAX_BYTES = 50_000_000


@dataclass(frozen=True)
class SceneResult:
    name: str
    status: Literal["done", "skipped", "failed"]
    score: float | None = None
    own_score: bool = False  # from the scene's `score()`, and not its frame count
    figures: Figures = field(default_factory=dict)
    block_ms: list[float] = field(default_factory=list)
    error: str | None = None


@dataclass
class SuiteResults:
    renderer: str
    settings: dict[str, Any]
    planned: list[str]
    results: list[SceneResult] = field(default_factory=list)

    @property
    def done(self) -> list[SceneResult]:
        return [result for result in self.results if result.status == "done"]

    @property
    def unfinished(self) -> list[str]:
        """Skipped, or never reached."""
        settled = {result.name for result in self.results if result.status != "skipped"}
        return [name for name in self.planned if name not in settled]

    @property
    def total_frames(self) -> int:
        return sum(result.figures["frames"] for result in self.done if not result.own_score)

    @property
    def geometric_mean_fps(self) -> float | None:
        rates = [result.figures["average_fps"] for result in self.done if not result.own_score]
        return geometric_mean(rates) if rates else None

    def add(self, result: SceneResult, folder: Path) -> None:
        """Saved at once, so that a cancelled suite keeps what it finished."""
        self.results.append(result)
        document = {
            "format_version": VERSION,
            "renderer": self.renderer,
            "settings": self.settings,
            "total_frames": self.total_frames,
            "geometric_mean_fps": self.geometric_mean_fps,
            "scenes": [
                {"name": r.name, "score": r.score, "own_score": r.own_score}
                | r.figures
                | {"file": f"{r.name}.csv", "block_ms": r.block_ms}
                for r in self.done
            ],
            "failed": [{"name": r.name, "error": r.error} for r in self.results if r.error],
            "unfinished": self.unfinished,
        }
        with replacing(folder / RESULTS) as draft:
            draft.write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")


def claim_folder(folder: Path, names: Iterable[str], overwrite: bool) -> None:
    """Make sure that the suite can write there, and would replace nothing unasked."""
    own = {RESULTS: True, REPORT: True}
    try:
        for name in names:
            own[f"{name}.csv"] = own[f"{name}.png"] = _is_capture(folder / f"{name}.csv")
        for file in filter(lambda file: (folder / file).exists(), own):
            if not own[file]:  # It may well be a scene's texture.
                raise InputError(f"{folder / file} is not a bench result; name another folder")
            if not overwrite:
                raise InputError(f"{folder} holds earlier results; name another or add --overwrite")
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise cannot_write(folder, error) from None
    check_output(folder / RESULTS, (".json",))


def _is_capture(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b"# format_version=" in file.read(40)


def results_file(path: Path) -> Path:
    return path / RESULTS if path.is_dir() else path


def read_results(path: Path) -> SuiteResults:
    """`path` is a bench folder or its `results.json`."""
    path = results_file(path)
    try:
        check_size(path, _MAX_BYTES, "a results file")
        document = json.loads(path.read_bytes())
        if (version := document["format_version"]) != VERSION:
            raise InputError(f"{path} has results format {version!r}; this sandbox reads {VERSION}")
        results = [_scene_result(scene) for scene in document["scenes"]]
        results += [
            SceneResult(str(f["name"]), "failed", error=str(f["error"])) for f in document["failed"]
        ]
        planned = [result.name for result in results] + list(map(str, document["unfinished"]))
        return SuiteResults(str(document["renderer"]), dict(document["settings"]), planned, results)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except KeyError as error:
        raise InputError(f"{path} is not a bench result: it lacks {error}") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is not a bench result, or is cut off ({error})") from None


def _scene_result(scene: dict[str, Any]) -> SceneResult:
    own = ("name", "score", "own_score", "block_ms")
    figures = {key: value for key, value in dict(scene).items() if key not in own}
    figures |= {"frames": int(scene["frames"]), "average_fps": float(scene["average_fps"])}
    blocks = [float(ms) for ms in scene["block_ms"]]
    if len(blocks) != BLOCKS or not all(
        0 < n < math.inf for n in [*blocks, figures["average_fps"]]
    ):
        raise ValueError(f"the timings of {scene['name']} are not {BLOCKS} positive numbers")
    return SceneResult(
        str(scene["name"]),
        "done",
        float(scene["score"]),
        scene["own_score"] is True,
        figures,
        blocks,
    )
