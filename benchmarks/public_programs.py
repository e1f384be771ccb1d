"""Costs, leaks and mistakes planted in other people's programs.

`PROGRAMS` names a file with a line for each: its project's folder, a tab, and its path in that.
They need a display. `COUNT` is the number of trials, and `SEED` chooses them.
"""

import ast
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from benchmarks import plants
from benchmarks.harness import SANDBOX, print_table

_PICTURE = """
import sys, zlib
from sandbox.watch.program import Program
from sandbox.watch.running_program import RunningProgram, end_process
program = RunningProgram(Program(sys.argv[1], False, []))
program.start()
program.frames(5)
picture = program.picture()
print("picture", zlib.crc32(picture.tobytes()) if not program.ending else 0)
end_process(0)
"""
_OF_STATE = {
    "culling both faces": "culled",
    "culling the front": "culled",
    "an empty viewport": "viewport",
    "a distant viewport": "viewport",
    "an empty scissor": "scissor",
    "depth test NEVER": "depth_test",
    "depth cleared to 0": "depth_test",
    "stencil test NEVER": "stencil_test",
    "no colour mask": "no_color",
    "blending ZERO, ONE": "no_color",
    "a wrong enum": "gl_error",
    "an unseen target": "never_shown",
    "a late clear": "overwritten",
    "no texture": "unbound_texture",
    "no mipmaps": "incomplete_texture",
}
_POSITION = r"(gl_Position\s*=[^;]*;)"
# The kind of finding, a pattern in the program's source, and what takes its place.
_OF_SOURCE = {
    "beyond the far plane": (
        "clipped",
        _POSITION,
        r"\1 gl_Position.z = 1.03 * abs(gl_Position.w);",
    ),
    "behind the camera": ("clipped", _POSITION, r"\1 gl_Position.w = -abs(gl_Position.w);"),
    "a NaN position": ("clipped", _POSITION, r"\1 gl_Position *= sqrt(-1.0 - abs(gl_Position.w));"),
    "no vertices": (
        "no_vertices",
        r"(glDraw(?:Arrays\([^,]+, *0|Elements\([^,]+)), *(?:\w+\([^()]*\)|[^,()]+)",
        r"\1, 0",
    ),
    "discarding all": (
        "discarded",
        r"(out vec[34] \w+;\s*(?:uniform[^;]*;\s*)*void main\(\)\s*\{)"
        r"(?![^}]*gl_Position)",
        r"\1 if (gl_FragCoord.x > -1.0) discard;",
    ),
}


@dataclass(frozen=True)
class Public:
    root: Path
    script: Path

    def run(self, *command: object) -> subprocess.CompletedProcess[str]:
        """Its library folder has the planted module."""
        path = os.pathsep.join([str(_library()), os.environ.get("PYTHONPATH", "")])
        return subprocess.run(
            [*map(str, command), str(self.root / self.script)],
            cwd=(self.root / self.script).parent,
            env=os.environ | {"PYTHONPATH": path},
            capture_output=True,
            text=True,
            input="",
            timeout=120,
        )

    def tool(self, name: str) -> Any:
        return json.loads(self.run(*SANDBOX, name, "--json", "--program").stdout or "{}")

    def picture(self) -> int:
        """A digest, or 0 if it fails."""
        found = re.search(r"picture (\d+)", self.run(sys.executable, "-c", _PICTURE).stdout)
        return int(found[1]) if found else 0

    @contextmanager
    def copy(self) -> Iterator["Public"]:
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder).resolve() / self.root.name
            shutil.copytree(self.root, root, copy_function=_copy_code)
            yield Public(root, self.script)


def _copy_code(source: str, target: str) -> None:
    if source.endswith((".py", ".glsl", ".vert", ".frag")):
        shutil.copyfile(source, target)
    else:
        Path(target).symlink_to(source)


@cache
def _library() -> Path:
    folder = Path(tempfile.mkdtemp(), "site-packages")
    folder.mkdir()
    shutil.copy(plants.__file__, folder)
    return folder


def _programs() -> list[Public]:
    if "PROGRAMS" not in os.environ:
        print("\nSet PROGRAMS to a list of public programs.")
        return []
    lines = Path(os.environ["PROGRAMS"]).read_text("utf-8").splitlines()
    return [Public(*map(Path, line.split("\t"))) for line in lines]


@cache
def _draw_lines(program: Public) -> list[tuple[Path, int]]:
    """By their path in the project."""
    names = ("VertexArray.render", "glDraw", "glMultiDraw", "glCallList")
    calls = [
        call for call in program.tool("profile").get("calls", ()) if call["call"].startswith(names)
    ]
    places = {(Path(call["file"]).resolve(), call["line"]) for call in calls}
    root = program.root.resolve()
    return sorted((path.relative_to(root), n) for path, n in places if path.is_relative_to(root))


def _statement_at(path: Path, line: int) -> ast.stmt | None:
    nodes = ast.walk(ast.parse(path.read_bytes()))
    return next(
        (n for n in nodes if isinstance(n, ast.Expr) and n.lineno == line == n.end_lineno), None
    )


def _prefix(path: Path, line: int, code: str) -> bool:
    """Put code before the statement of that line."""
    statement = _statement_at(path, line)
    if statement:
        lines = path.read_bytes().splitlines(keepends=True)
        start = statement.col_offset
        lines[line - 1] = lines[line - 1][:start] + code.encode() + lines[line - 1][start:]
        path.write_bytes(b"".join(lines))
    return bool(statement)


def _trials(
    kinds: Sequence[str],
    trial: Callable[[Public, str, random.Random], bool | None],
    title: str,
    at_once: int,
) -> None:
    """A trial that gives None could not be planted, and another program is tried."""
    programs = _programs()
    seed = int(os.environ.get("SEED", "0"))
    outcomes = defaultdict(list)

    def one(number: int, kind: str) -> None:
        rng = random.Random(f"{seed} {number}")
        for program in rng.sample(programs, min(10, len(programs))):
            try:
                outcome = trial(program, kind, rng)
            except subprocess.TimeoutExpired:
                outcome = False
            if outcome is not None:
                outcomes[kind].append(outcome)
                if not outcome:
                    print(f"missed: {kind} in {program.script}", file=sys.stderr)
                return

    chosen = islice(cycle(kinds), int(os.environ.get("COUNT", 3 * len(kinds))) * bool(programs))
    with ThreadPoolExecutor(at_once) as pool:
        list(pool.map(one, range(10**6), chosen))
    every = [outcome for of_kind in outcomes.values() for outcome in of_kind]
    rows = [
        [kind, f"{sum(each)} of {len(each)}"] for kind, each in (*outcomes.items(), ("all", every))
    ]
    print_table(title, ["planted", "right"], rows)


@contextmanager
def _with_line(
    program: Public, kind: str, rng: random.Random
) -> Iterator[tuple[Public, Path, int] | None]:
    """A copy with a new line before one of its draws, which calls the planted code."""
    places = _draw_lines(program)
    with program.copy() as copy:
        path, line = rng.choice(places) if places else (program.script, 0)
        statement = _statement_at(copy.root / path, line)
        indent = (
            (copy.root / path)
            .read_text("utf-8", "replace")
            .splitlines()[line - 1][: statement.col_offset]
            if statement
            else "x"
        )
        is_planted = not indent.strip() and _prefix(
            copy.root / path, line, f"__import__('plants').run({kind!r})\n{indent}"
        )
        yield (copy, copy.root / path, line) if is_planted else None


def planted_costs() -> None:
    def trial(program: Public, kind: str, rng: random.Random) -> bool | None:
        with _with_line(program, kind, rng) as made:
            found = made[0].tool("profile") if made else {}
            if not (made and found.get("python_lines")) or found["ending"]:
                return None
            first = found["python_lines"][0]
            return (Path(first["file"]).name, first["line"]) == (made[1].name, made[2])

    _trials(list(plants.COSTS), trial, "A steady cost whose line `profile --program` puts first", 1)


def planted_leaks() -> None:
    def trial(program: Public, kind: str, rng: random.Random) -> bool | None:
        with _with_line(program, kind, rng) as made:
            said = made[0].run(*SANDBOX, "watch", "--duration", 10).stderr if made else ""
            frames = re.search(r"(\d+) frames in", said)
            # A program that draws on demand runs the line too seldom to leak.
            if not (made and frames) or int(frames[1]) < 20 or "Traceback" in said:
                return None
            return bool(re.search(rf"Growth: .*{re.escape(made[1].name)}:{made[2]}\b", said))

    _trials(list(plants.LEAKS), trial, "A leak that `watch` names by its line within 10 s", 2)


def planted_mistakes() -> None:
    plain_picture = cache(Public.picture)

    def trial(program: Public, kind: str, rng: random.Random) -> bool | None:
        places = _draw_lines(program)
        if not places or _findings(program):
            return None
        with program.copy() as copy:
            if kind in _OF_STATE:
                places = [rng.choice(places)]
                is_planted = _prefix(
                    copy.root / places[0][0],
                    places[0][1],
                    f"with __import__('plants').mistake({kind!r}): ",
                )
            else:
                is_planted = _rewrite(copy, *_OF_SOURCE[kind][1:])
            picture = copy.picture() if is_planted else 0
            wanted = _OF_STATE.get(kind) or _OF_SOURCE[kind][0]
            if wanted != "gl_error" and not _has_worked(
                program, places, picture, plain_picture(program), wanted
            ):
                return None
            if not is_planted or not (found := copy.tool("check")):
                return None
        findings = found["findings"]
        first = findings and (
            findings[0]["kind"],
            Path(findings[0]["file"] or "").name,
            findings[0]["line"],
        )
        # What one line sets may lose the draws of a line that comes earlier in the next frame.
        lines = (
            places
            if wanted in ("gl_error", "overwritten", "never_shown", "no_color")
            else _draw_lines(program)
        )
        is_right = first in [(wanted, path.name, line) for path, line in lines]
        if not is_right:
            print(findings[:2], file=sys.stderr)
        return is_right

    _trials([*_OF_STATE, *_OF_SOURCE], trial, "A mistake whose line and kind `check` puts first", 2)


def _has_worked(
    program: Public, places: list[tuple[Path, int]], picture: int, plain: int, kind: str
) -> bool:
    """A library may undo a mistake. So the picture must have changed, and for a draw that should
    be lost, it must be the one that the program gives without some of its draws.
    """
    if not picture or picture == plain:
        return False
    return "texture" in kind or any(
        picture == _picture_without(program, tuple(each)) for each in (places, _draw_lines(program))
    )


@cache
def _picture_without(program: Public, places: tuple[tuple[Path, int], ...]) -> int:
    with program.copy() as copy:
        for path, line in places:
            _prefix(copy.root / path, line, "0 and ")
        return copy.picture()


@cache
def _findings(program: Public) -> list[Any]:
    return list(program.tool("check").get("findings", ()))


def _rewrite(program: Public, pattern: str, replacement: str) -> bool:
    changes = 0
    for path in program.root.rglob("*"):
        if path.suffix in (".py", ".glsl", ".vert", ".frag") and path.is_file():
            text, count = re.subn(pattern, replacement, path.read_text("latin-1"))
            path.write_text(text, "latin-1")
            changes += count
    return bool(changes)


def false_alarms() -> None:
    """Each finding and each growth is printed, to be judged by reading the program."""

    def said_of(program: Public) -> list[str]:
        summary = program.run(*SANDBOX, "watch", "--duration", 5).stderr
        found = [f"{each['kind']}: {each['line']}: {each['text']}" for each in _findings(program)]
        return [*found, *re.findall(r"Growth: .*|.*watching is off.*", summary)]

    programs = _programs()
    with ThreadPoolExecutor(2) as pool:
        rows = [
            [each.script, line]
            for each, said in zip(programs, pool.map(said_of, programs), strict=True)
            for line in said
        ]
    print_table(
        f"Findings and growth in {len(programs)} untouched programs", ["program", "said"], rows
    )
