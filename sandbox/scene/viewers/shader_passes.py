"""Reading a shader file: its passes, what each one samples, and the uniforms left to the user."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sandbox.assets.media.kinds import kind_of
from sandbox.errors import InputError
from sandbox.glsl.constants import Values
from sandbox.glsl.dialect import Stages
from sandbox.glsl.shader_code import ShaderCode
from sandbox.glsl.source import read_lines, read_text, unquoted
from sandbox.scene.viewers.channels import BufferSize, InputChannel, PassKey, Shape, channel_named
from sandbox.scene.viewers.shadertoy_export import is_export, read_export
from sandbox.sources import Sources

MAX_PASSES = 32

_CHANNEL = re.compile(r"""\s*#\s*(iChannel\d)(?:::(\w+))?\s+(\S.*)""")
_KNOWN_DIRECTIVE = re.compile(
    r"\s*#\s*(version|extension|pragma|line|iChannel\d|iUniform|iKeyboard|StrictCompatibility)\b"
)
_ACCUMULATE = re.compile(r"(?i)\s*#\s*pragma\s+accumulate\b")
_VIEWER_BUFFER = re.compile(r"u_(buffer|doubleBuffer)(\d+)")
NAMED_IN_COMMENT = re.compile(
    r"uniform\s+sampler\w+\s+(\w+)\s*;\s*//\s*(\S.*\.(?i:png|jpe?g|bmp|tga|gif|webp|mp4|mov|webm|mkv|mp3|wav|ogg))\s*$",
    re.M,
)
_ISF = re.compile(r'\s*/\*\s*\{.*?"(ISFVSN|INPUTS|CATEGORIES)"', re.S)
_LETTERED = re.compile(r"(?i)(?:^|[\W_]|buf|buffer)([a-d])$")
_LAST_FRAME = ("backbuffer", "texPreviousFrame")  # glslsandbox's and Bonzomatic's
_SHAPES: tuple[Shape, ...] = ("sampler1D", "sampler2D", "sampler3D", "samplerCube")


@dataclass
class ShaderPass:
    key: PassKey
    code: ShaderCode
    channels: dict[str, InputChannel]
    is_cube: bool = False
    notes: list[str] = field(default_factory=list)  # what it asks for, and does not get

    @property
    def name(self) -> str:
        return self.key[1] or self.key[0].stem

    @property
    def accumulates(self) -> bool:
        return any(_ACCUMULATE.match(line.text) for line in self.code.directives)

    def stages(self, opaque: bool, is_sampled: bool = False, is_stretched: bool = True) -> Stages:
        shapes = {name: channel.shape for name, channel in self.channels.items()}
        return self.code.stages(shapes, opaque, is_sampled, is_stretched)


def read_passes(
    path: Path,
    sources: Sources,
    given: Mapping[str, str],
    chosen: Values | None = None,
) -> tuple[list[ShaderPass], str]:
    """Every pass in drawing order, the image last, and the shader's description.

    `given` names files for the image's channels, in place of what the shader says. `chosen` has
    other values for some of its constants.
    """
    if is_export(path):
        passes, title = _export_passes(path, sources, chosen)
        for name, file in given.items():
            for tab in _tabs_taking(name, file, passes):
                _rewire(tab, {name: file}, sources)
        return passes, title
    passes = _in_drawing_order(_file_passes(path, sources, given, chosen))
    comment = re.match(r"\s*//+ *(.*)", read_text(path))
    return passes, comment[1] if comment else ""


def _file_passes(
    path: Path, sources: Sources, given: Mapping[str, str], chosen: Values | None
) -> list[ShaderPass]:
    """The file's pass and those of the buffers that it reads, each after what it reads."""
    passes = []
    seen: set[PassKey] = set()

    def visit(key: PassKey) -> None:
        seen.add(key)
        if len(seen) > MAX_PASSES:
            raise InputError(f"{path} has over {MAX_PASSES} buffers")
        found = _file_pass(key, sources, chosen)
        _rewire(found, given if key[0] == path else {}, sources)
        for channel in found.channels.values():
            if channel.buffer and channel.buffer not in seen:
                visit(channel.buffer)
        passes.append(found)

    visit((path, ""))
    return passes


def _in_drawing_order(passes: list[ShaderPass]) -> list[ShaderPass]:
    # glslViewer draws one file's buffers by number.
    own = sorted((found for found in passes if found.key[1]), key=lambda found: found.key)
    *others, image = (found for found in passes if not found.key[1])
    # Lettered files go by their letters, as on Shadertoy. Otherwise each comes before its readers.
    if all(_LETTERED.search(found.key[0].stem) for found in others):
        others.sort(key=lambda found: found.key[0].stem[-1].lower())
    return [*others, *own, image]


def _export_passes(
    path: Path, sources: Sources, chosen: Values | None
) -> tuple[list[ShaderPass], str]:
    export = read_export(path, sources)
    passes = []
    for name, kind, lines, wiring in export.tabs:
        defines = ["SANDBOX_CUBE"] if kind == "cubemap" else []
        code = ShaderCode(lines, f"{path}, {name}", sources, defines, chosen)
        channels = {n: wiring.get(n) or _black() for n in _sampled(code)}
        channels |= {n: each for n, each in wiring.items() if each.kind == "sound"}  # It is heard.
        passes.append(ShaderPass((path, name), code, channels, kind == "cubemap"))
    passes[-1].notes += export.notes
    return passes, export.title


def _tabs_taking(name: str, file: str, tabs: list[ShaderPass]) -> list[ShaderPass]:
    """The tabs that get a file of `--set`. A sound, a video or a volume goes to each tab that has
    one under that name, and any other file to the image.
    """
    kind = kind_of(Path(file))
    alike = [tab for tab in tabs if name in tab.channels and tab.channels[name].kind == kind]
    return alike if kind and alike else tabs[-1:]


def _black() -> InputChannel:
    """An unwired channel is black on Shadertoy too, so there is nothing to warn of."""
    return InputChannel(lack="", options={"stand-in": "black"})


def _sampled(code: ShaderCode) -> dict[str, InputChannel]:
    channels = {f"iChannel{n}": InputChannel() for n in range(10) if code.uses[f"iChannel{n}"]}
    for variable in code.used_uniforms():
        shape = next((shape for shape in _SHAPES if shape == variable.type), None)
        if shape and not variable.dimensions:
            channels[variable.name] = InputChannel(shape)
    return channels


def _file_pass(key: PassKey, sources: Sources, chosen: Values | None) -> ShaderPass:
    path, buffer_define = key
    text = read_text(path)
    if _ISF.match(text):
        raise InputError(f"{path} is an ISF shader, which is not supported")
    lines = read_lines(path, sources, leniently=True)
    defines = [buffer_define] if buffer_define else []
    code = ShaderCode(lines, str(path), sources, defines, chosen)
    channels = _sampled(code)
    _wire_by_names(channels, code, path)
    _wire_by_comments(channels, text, path, sources)
    notes = _wire_by_directives(channels, code, path, sources)
    if code.uses["mainSound"]:
        notes.append("sound (mainSound) is not supported, and is left out")
    if any(name.startswith(("MODEL_", "POSTPROCESSING", "FLOOR")) for name in code.asked_about):
        notes.append("it is written for a glslViewer model or scene, and is drawn without one")
    return ShaderPass(key, code, dict(sorted(channels.items())), notes=notes)


def _wire_by_names(channels: dict[str, InputChannel], code: ShaderCode, path: Path) -> None:
    """Wire the samplers whose names mean something to glslViewer, glslsandbox or Bonzomatic."""
    for name, channel in channels.items():
        if found := _VIEWER_BUFFER.fullmatch(name):
            kind = "BUFFER" if found[1] == "buffer" else "DOUBLE_BUFFER"
            channel.buffer = path, f"{kind}_{found[2]}"
            channel.buffer_size = _size_in_comment(name, code.globals[name].line.path or path)
        elif name in _LAST_FRAME:
            channel.buffer = path, ""
        elif name.startswith("texFFT"):
            channel.lack = "is sound, which is not supported"
            channel.options["stand-in"] = "black"


def _wire_by_comments(
    channels: dict[str, InputChannel], text: str, path: Path, sources: Sources
) -> None:
    """Wire the samplers that name a file, as in `uniform sampler2D wood; // wood.png`."""
    for name, file in NAMED_IN_COMMENT.findall(text):
        if name in channels and channels[name].is_stand_in:
            named = channel_named(file, (path, ""), path.parent, sources, str(path))
            lack = f"names {file}, which is missing" if named.error else named.lack
            channels[name].images = named.images
            channels[name].kind = named.kind
            channels[name].lack = lack


def _wire_by_directives(
    channels: dict[str, InputChannel], code: ShaderCode, path: Path, sources: Sources
) -> list[str]:
    """Obey `#iChannel0` and `#iKeyboard`. Returns a note for each directive that is unknown."""
    notes = []
    for line in code.directives:
        found = _CHANNEL.match(line.text)
        if found and kind_of(Path(unquoted(found[3]))) == "sound":
            channels.setdefault(
                found[1], InputChannel()
            )  # It is heard, even if it is never sampled.
        if found and found[1] in channels:
            name, option = found[1], found[2]
            value = unquoted(found[3])
            options = channels[name].options
            if option:
                options[option.lower()] = value.lower()
            else:
                folder = (line.path or path).parent
                channels[name] = channel_named(value, (path, ""), folder, sources, line.place)
                channels[name].options = options
            if options.get("type") == "cubemap":
                channels[name].shape = "samplerCube"
        elif line.directive == "iKeyboard":
            channels["iKeyboard"] = InputChannel(is_keyboard=True)
        elif not _KNOWN_DIRECTIVE.match(line.text):
            notes.append(
                f"{line.text.split()[0]} on line {line.number} is not supported, and is left out"
            )
    return notes


def _size_in_comment(name: str, path: Path) -> BufferSize:
    """Read glslViewer's `// 512x512` or `// 0.25` after a buffer's declaration."""
    declared = rf"(?m)^[^/\n]*\bsampler2D\s+{name}\s*;[ \t]*//+[ \t]*"
    found = re.search(declared + r"(?:(\d+)x(\d+)|(\d*\.\d+|\d+))", read_text(path))
    if not found:
        return 1.0
    return float(found[3]) if found[3] else (int(found[1]), int(found[2]))


def _rewire(found: ShaderPass, given: Mapping[str, str], sources: Sources) -> None:
    path = found.key[0]
    for name, file in given.items():
        old = found.channels.get(name)
        if not (file and old):
            continue
        folder = Path.cwd() if Path(file.replace("{}", "px")).exists() else path.parent
        own = found.key if is_export(path) else (path, "")
        new = channel_named(file, own, folder, sources, f"--set {name}")
        if is_export(path) and new.buffer not in (None, own):
            raise InputError(f"--set {name}: an export's channel cannot be another shader file")
        new.options = {key: value for key, value in old.options.items() if key != "stand-in"}
        if new.shape == "sampler2D" and not new.kind:
            new.shape = old.shape
        found.channels[name] = new
