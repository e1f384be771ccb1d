"""Reading a Shadertoy or glslViewer shader: its passes, and what each one samples."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sandbox.errors import InputError
from sandbox.formats.glsl_dialect import strict
from sandbox.formats.glsl_source import SHADER_SUFFIXES, Line, joined, read_lines, read_text
from sandbox.graphics.compiler import BUILT_IN, Stages
from sandbox.sources import Sources

PassKey = tuple[Path, str]  # a file, and the macro that selects one of its glslViewer buffers

MAX_PASSES = 32

_CHANNEL = re.compile(r"""\s*#\s*(iChannel\d)(?:::(\w+))?\s+["']([^"']*)["']""")
_SAMPLER = re.compile(r"\b(iChannel[0-3]|u_tex\d+)\b")
_VIEWER_BUFFER = re.compile(r"\bu_(buffer|doubleBuffer)(\d+)\b")
_NAMED_IN_COMMENT = re.compile(
    r"uniform\s+sampler2D\s+(\w+)\s*;\s*//\s*(\S.*\.(?i:png|jpe?g|bmp|tga|gif|mp4))\s*$", re.M
)
_UNSUPPORTED_CODE = {
    r"\bmainSound\b": "sound (mainSound)",
    r"\bmainCubemap\b|\bsamplerCube\b|\btextureCube\b|::Type\s+\"CubeMap\"": "a cubemap",
    r"\bsampler3D\b": "a volume texture (sampler3D)",
    r"#\s*iKeyboard\b": "the keyboard texture (#iKeyboard)",
    r"#\s*iUniform\b": "#iUniform",
}
_UNSUPPORTED_FILES = {
    "sound": (".mp3", ".ogg", ".wav", ".flac", ".m4a"),
    "video": (".mp4", ".webm", ".mov", ".avi", ".mkv", ".ogv"),
}


@dataclass
class Channel:
    """An image, another pass, or with neither the stand-in: noise."""

    image: Path | None = None
    buffer: PassKey | None = None
    options: dict[str, str] = field(default_factory=dict)


@dataclass
class Pass:
    key: PassKey
    lines: list[Line]
    channels: dict[str, Channel]

    def stages(self, sources: Sources, opaque: bool) -> Stages:
        lines, code = self.lines, joined(self.lines)
        if re.search(r"\b(mainImage|i(Global)?Time|iResolution|iChannel\d)\b", code):
            ours = read_lines(BUILT_IN / "shadertoy_uniforms.glsl", sources)
            lines = [line for line in ours if not _declares(code, line)] + lines
        if not re.search(r"\bvoid\s+main\s*\(", code):
            lines = lines + read_lines(BUILT_IN / "shadertoy_main.glsl", sources)
        defines = ["GLSLVIEWER", *filter(None, [self.key[1], "SANDBOX_OPAQUE" * opaque])]
        vertex = read_lines(BUILT_IN / "fullscreen.vert", sources)
        return {"vertex": strict(vertex, "vertex"), "fragment": strict(lines, "fragment", defines)}


def read_passes(path: Path, sources: Sources, given: Mapping[str, str]) -> list[Pass]:
    """Every pass in drawing order: a buffer before its readers, the image last.

    `given` names files for the image's channels, in place of what the shader says.
    """
    ordered: list[Pass] = []
    seen: set[PassKey] = set()

    def visit(key: PassKey) -> None:
        seen.add(key)
        if len(seen) > MAX_PASSES:
            raise InputError(f"{path} has over {MAX_PASSES} buffers")
        found = read_pass(key, sources, given if key[0] == path else {})
        for channel in found.channels.values():
            if channel.buffer and channel.buffer not in seen:
                visit(channel.buffer)
        ordered.append(found)

    visit((path, ""))
    # glslViewer draws one file's buffers by number.
    own = sorted((found for found in ordered if found.key[1]), key=lambda found: found.key)
    *others, image = (found for found in ordered if not found.key[1])
    return [*others, *own, image]


def read_pass(key: PassKey, sources: Sources, given: Mapping[str, str]) -> Pass:
    path = key[0]
    every_line = read_lines(path, sources)
    lines = [line for line in every_line if not _CHANNEL.match(line.text)]
    code = joined(lines)
    _refuse_unsupported(every_line)
    if not re.search(r"\bmainImage\b|\bvoid\s+main\s*\(", code):
        raise InputError(f"{path} has neither mainImage() nor main(); it may be empty or cut off")
    channels = {name: Channel() for name in sorted(set(_SAMPLER.findall(code)))}
    for kind, number in sorted(set(_VIEWER_BUFFER.findall(code))):
        macro = f"{'BUFFER' if kind == 'buffer' else 'DOUBLE_BUFFER'}_{number}"
        channels[f"u_{kind}{number}"] = Channel(buffer=(path, macro))
    for name, file in _NAMED_IN_COMMENT.findall(read_text(path)):
        if not given.get(name):
            channels[name] = _wire(file, path, path.parent, sources, str(path))
    for line in every_line:
        if (found := _CHANNEL.match(line.text)) and line.path:
            name, option, value = found.groups()
            options = channels.setdefault(name, Channel()).options
            if option:
                options[option.lower()] = value.lower()
            elif not given.get(name):
                channels[name] = _wire(value, path, line.path.parent, sources, line.place)
                channels[name].options = options
    for name, file in given.items():
        if file:
            folder = Path.cwd() if Path(file).exists() else path.parent
            channels[name] = _wire(file, path, folder, sources, f"--set {name}")
    return Pass(key, lines, dict(sorted(channels.items())))


def _wire(target: str, shader: Path, folder: Path, sources: Sources, place: str) -> Channel:
    if target == "self":
        return Channel(buffer=(shader, ""))
    name = target.removeprefix("file://").replace("\\", "/")
    suffix = Path(name).suffix.lower()
    kind = next((kind for kind, ends in _UNSUPPORTED_FILES.items() if suffix in ends), None)
    kind = kind or ("a cubemap" if "{}" in name else "a web address" if "://" in name else None)
    if kind:
        raise InputError(f"{place}: {kind} is not supported as a channel ({target})")
    try:
        path = sources.find(name, folder)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    return Channel(buffer=(path, "")) if suffix in SHADER_SUFFIXES else Channel(image=path)


def _refuse_unsupported(lines: list[Line]) -> None:
    code = joined(lines)
    for pattern, what in _UNSUPPORTED_CODE.items():
        if found := re.search(pattern, code):
            line = lines[code.count("\n", 0, found.start())]
            raise InputError(f"{line.place}: {what} is not supported")


def _declares(code: str, declaration: Line) -> bool:
    name = re.findall(r"\bi[A-Z]\w+", declaration.text)[0]
    return bool(re.search(rf"\buniform\b[^;]*\b{name}\b", code))
