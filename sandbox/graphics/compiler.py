"""Compiling GLSL, with errors that point at the author's own file and line."""

import re
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from typing import Any

import moderngl

from sandbox.bundled import BUILT_IN
from sandbox.errors import InputError, SceneError
from sandbox.glsl.dialect import ShaderStage, Stages, strict
from sandbox.glsl.source import Line, joined, read_lines
from sandbox.glsl.tokens import as_written, mentions
from sandbox.gpu.gl import freeing_failed_program
from sandbox.sources import Sources

# Mesa writes 0:LINE(COL):, NVIDIA 0(LINE) :, and AMD, Intel and Apple ERROR: 0:LINE:.
_LOGGED = re.compile(r"(?:(ERROR|WARNING): )?\d+(?::(\d+)(?:\(\d+\))?|\((\d+)\) ?): ?(.*)")
_CANDIDATES = re.compile(r"; candidates are:\s*$")
_CANDIDATE = re.compile(r"error:  +(.*)")
_MOST_ERRORS = 5
_MOST_CANDIDATES = 10


def read_stages(
    path: Path, sources: Sources, vertex: Path | None = None, defines: Iterable[str] = ()
) -> Stages:
    """A file with `#ifdef VERTEX_SHADER` holds every stage; any other is a fragment shader.

    Its vertex shader is `vertex`, else the `.vert` of the same name, else the built-in one.
    """
    if path.suffix.lower() == ".vert":
        vertex = path
        path = sources.find(path.with_suffix(".frag"))
    lines = read_lines(path, sources)
    code = joined(lines)
    found: Stages = {"fragment": lines}
    if mentions(lines, "GEOMETRY_SHADER"):
        found["geometry"] = lines
    if vertex is None and mentions(lines, "VERTEX_SHADER"):
        found["vertex"] = lines
    else:
        sibling = path.with_suffix(".vert")
        sources.track(sibling)
        vertex = vertex or (sibling if sibling.is_file() else _built_in_vertex_shader(code))
        found["vertex"] = read_lines(vertex, sources)
    if "mainImage" in code and not re.search(r"\bvoid\s+main\s*\(", code):
        return {
            "vertex": strict(found["vertex"], "vertex"),
            "fragment": _of_shadertoy(lines, path, sources),
        }
    _not_empty(lines, path)
    return {stage: strict(text, stage, defines) for stage, text in found.items()}


def _built_in_vertex_shader(fragment_code: str) -> Path:
    is_sky = re.search(r"\b(in|varying)\s+vec3\s+v_direction\s*;", fragment_code)
    return BUILT_IN / ("sky.vert" if is_sky else "default.vert")


def _of_shadertoy(lines: list[Line], path: Path, sources: Sources) -> list[Line]:
    """Translate a `mainImage`. A channel is a `sampler2D` unless the file declares it."""
    from sandbox.glsl.shader_code import ShaderCode  # late, for the sake of the start

    channels = {f"iChannel{number}": "sampler2D" for number in range(10)}
    return ShaderCode(lines, str(path), sources).stages(channels, opaque=False)["fragment"]


def read_feedback_stages(path: Path, sources: Sources) -> Stages:
    """Read a vertex shader for transform feedback, and only such other stages as it names."""
    lines = _not_empty(read_lines(path, sources), path)
    others: tuple[ShaderStage, ...] = ("geometry", "fragment")
    named = (stage for stage in others if mentions(lines, f"{stage.upper()}_SHADER"))
    return {stage: strict(lines, stage) for stage in ("vertex", *named)}


def read_compute_stage(path: Path, sources: Sources, ctx: moderngl.Context) -> Stages:
    if ctx.version_code < 430:
        has = ".".join(str(ctx.version_code)[:2])
        raise InputError(
            f"{path.name} is a compute shader, which needs OpenGL 4.3, and this driver has {has} "
            "(macOS stops at 4.1). Transform feedback works: self.program(path, varyings=[...])"
        )
    return {"compute": strict(_not_empty(read_lines(path, sources), path), "compute")}


def _not_empty(lines: list[Line], path: Path) -> list[Line]:
    if not lines:
        raise InputError(f"{path} is empty")
    return lines


def compile_stages(
    ctx: moderngl.Context, stages: Stages, path: Path, varyings: tuple[str, ...] = ()
) -> Any:
    # As bytes, which moderngl hands over untouched; it trims strings and expands their includes.
    code = {f"{stage}_shader": joined(lines).encode() for stage, lines in stages.items()}
    try:
        with freeing_failed_program(ctx):
            if "compute" in stages:
                return ctx.compute_shader(code["compute_shader"])
            return ctx.program(**code, varyings=varyings)  # type: ignore[arg-type]
    except moderngl.Error as error:
        raise SceneError(explain(str(error), stages, path)) from None


def explain(log: str, stages: Stages, path: Path) -> str:
    heading, _, detail = log.rpartition("=\n")
    lines = next((text for stage, text in stages.items() if f"{stage}_shader" in heading), None)
    problems = [found for text in detail.splitlines() if (found := _LOGGED.match(text))]
    errors = [found for found in problems if "warning" not in found[0].lower()[:40]]
    if lines is None or not errors:
        return f"{path}: {detail.strip() or log}"
    report = []
    first_by_line = {int(found[2] or found[3]): found for found in reversed(errors)}
    for number, found in sorted(first_by_line.items())[:_MOST_ERRORS]:
        line = _authored(lines, number)
        message, is_list = _CANDIDATES.subn("", found[4])
        report.append(as_written(f"{line.place}: {'error: ' if found[1] else ''}{message}"))
        report.append(f"    {(line.written or line.text).strip()}")
        if is_list and (candidates := _candidates(errors[errors.index(found) + 1 :])):
            report += ["  candidates are:", *candidates]
    code = joined(lines)
    if code.count("{") > code.count("}"):
        report.append("A { is never closed; the file may be cut off.")
    return "\n".join(report)


def _candidates(following: list[re.Match[str]]) -> list[str]:
    """List the overloads that Mesa offers, each of which it gives as an indented error."""
    listed = takewhile(bool, (_CANDIDATE.fullmatch(found[4]) for found in following))
    texts = [f"    {as_written(found[1])}" for found in listed if found]
    left_out = len(texts) - _MOST_CANDIDATES
    return [*texts[:_MOST_CANDIDATES], f"    and {left_out} more"] if left_out > 1 else texts


def _authored(lines: list[Line], number: int) -> Line:
    """The line with that number or, if it is one of ours, the author's nearest."""
    nearest_first = [*reversed(lines[:number]), *lines[number:]]
    authored = [line for line in nearest_first if line.path]
    return next((line for line in authored if line.is_authors), authored[0])
