"""One pass of a shader file, from its own tool's dialect to a fragment shader of ours."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from sandbox.bundled import BUILT_IN
from sandbox.errors import InputError
from sandbox.glsl.automatic_uniforms import AUTOMATIC_UNIFORMS, names_of
from sandbox.glsl.constants import (
    Constant,
    Values,
    defined_constants,
    global_constants,
    set_in_code,
    with_words,
    words_for,
)
from sandbox.glsl.dialect import WEBGL_EXTENSIONS, Stages, header_of, strict
from sandbox.glsl.key_codes import KEYBOARD_FUNCTIONS
from sandbox.glsl.parsing.parser import parse
from sandbox.glsl.parsing.preprocessor import Preprocessor
from sandbox.glsl.parsing.syntax import SyntaxNode, Variable
from sandbox.glsl.rewrite import Rewrite, take_redeclarations
from sandbox.glsl.source import Line, read_lines
from sandbox.glsl.switches import switches_of
from sandbox.glsl.tokens import OWN_PREFIX, Token, renamed
from sandbox.glsl.webgl import ADDED_ABS_MACRO, define_negative_powers, start_at_zero
from sandbox.glsl.wrap_main import wrap_main
from sandbox.sources import Sources

_SHADERTOY_MAIN = BUILT_IN / "shadertoy_main.glsl"
_PLATFORM = {"win32": "PLATFORM_WIN", "darwin": "PLATFORM_OSX"}.get(sys.platform, "PLATFORM_LINUX")
_VERSION = re.compile(r"\s*#\s*version\s+(\d+)\s*(es)?")
_OWN_UNIFORM = re.compile(r"\s*#\s*iUniform\s+(\w+)\s+(\w+)")
_MAIN_MACRO = re.compile(r"\s*#\s*define\s+main(Image|Cubemap)\b")
_FILTERED_READ = re.compile(r"texture(2D)?(Lod|Grad)?(Offset|EXT)?")
_PACKING = re.compile(r"(un)?pack(Half|Snorm|Unorm)2x16")
# Free names in WebGL, but keywords or built-in functions in some desktop drivers.
_DESKTOP_WORDS = re.compile(
    r"packed|row_major|column_major|precise|patch|sample|subroutine|buffer|shared|noise[1-4]|"
    r"d(vec|mat)[234]|fma|frexp|ldexp|bitCount|findLSB|findMSB|bitfield(Reverse|Extract|Insert)|"
    r"(un)?pack[SU]norm4x8|(min|max|mid)3|shadow[12]D|ftransform|texture1D|textureGather"
)
_FED_BY_THE_VERTEX_SHADER = {"v_uv", "v_texcoord", "v_position", "v_color", "v_normal"}
_COORDINATES = re.compile(r"(?i)uv|tex_?(ture_?)?coord|^v_?st$")


class ShaderCode:
    """One pass, preprocessed and parsed.

    `unit` is the author's code, with a `main` if it had none.
    """

    def __init__(
        self,
        lines: list[Line],
        name: str,
        sources: Sources,
        defines: Iterable[str] = (),
        chosen: Values | None = None,
    ) -> None:
        """`name` is for errors. `chosen` has other values for some of its constants."""
        self._chosen = chosen or {}
        asked = next((found for line in lines if (found := _VERSION.match(line.text))), None)
        self._is_webgl = not asked or bool(asked[2]) or asked[1] == "100"
        macros = dict.fromkeys(["GLSLVIEWER", "HW_PERFORMANCE", _PLATFORM, *defines], "1")
        if asked and not self._is_webgl:
            macros["__VERSION__"] = asked[1]
        else:
            macros |= {"GL_ES": "1", "GL_FRAGMENT_PRECISION_HIGH": "1", "__VERSION__": "300"}
            is_shadertoy = any("mainImage" in line.text for line in lines)  # That is WebGL 2.
            if (not asked or asked[1] == "100") and not is_shadertoy:
                macros |= dict.fromkeys(WEBGL_EXTENSIONS, "1")
        preprocessor = Preprocessor(macros)
        self._switches = list(switches_of(lines))
        # This sets the `#define`s of every branch, since one may decide where another is defined.
        words_to_set = words_for([*self._switches, *defined_constants(lines)], self._chosen)
        tokens = preprocessor.run(with_words(lines, words_to_set))
        self._definitions = list(preprocessor.definitions)
        self.directives = list(preprocessor.directives)
        self.asked_about = preprocessor.asked_about
        self._sources = sources
        self.files = list(dict.fromkeys(line.path for line in lines if line.path))
        self.has_own_main = any(map(_is_main, tokens, tokens[1:]))
        words = {token.text for token in tokens} | preprocessor.macros.keys()
        if not self.has_own_main:
            if not words & {"mainImage", "mainCubemap"}:
                why = "it may be empty or cut off"
                if "mainSound" in words:
                    why = "sound (mainSound) is not supported"
                raise InputError(f"{name} has neither mainImage() nor main(); {why}")
            preprocessor.macros.pop("gl_FragColor", None)  # Ports make it mean their own output.
            tokens += self._on_authors_line(preprocessor.run(self._built_in(_SHADERTOY_MAIN.name)))
        self.uses = Counter(token.text for token in tokens)
        self.unit = parse(tokens)
        self.globals = {variable.name: variable for variable in self.unit.globals}
        self._functions = {function.name for function in self.unit.functions}

    def _on_authors_line(self, main: list[Token]) -> list[Token]:
        """The code of a `mainImage` that is a macro is in our `main`, but is its author's."""
        lines = [line for line in self._definitions if _MAIN_MACRO.match(line.text)]
        return [token._replace(line=lines[-1]) for token in main] if lines else main

    @cached_property
    def constants(self) -> list[Constant]:
        """The shader's numeric `#define`s in force, its global `const`s and its switches."""
        return [
            *defined_constants(self._definitions),
            *global_constants(self.unit),
            *self._switches,
        ]

    def used_uniforms(self) -> list[Variable]:
        uniforms = (each for each in self.globals.values() if "uniform" in each.qualifiers)
        return [each for each in uniforms if self.uses[each.name] > 1]

    def stages(
        self,
        samplers: Mapping[str, str],
        opaque: bool,
        is_sampled: bool = False,
        is_stretched: bool = False,
    ) -> Stages:
        """`samplers` gives the type of each that it may read without declaring it.

        If it `is_sampled`, each pixel is shaded `sandbox_jitter` pixels from its centre. If it
        `is_stretched`, each pixel of the target stands for `sandbox_stretch` of the picture's.
        """
        rewrite = Rewrite(self.unit)
        set_in_code(rewrite, self._chosen)
        at_start = [*start_at_zero(rewrite), *self._feed_inputs(rewrite)]
        if self._is_webgl and not self.has_own_main:
            define_negative_powers(rewrite)
        if is_sampled:
            self._keep_reads_sharp(rewrite, samplers)
        redeclared = take_redeclarations(rewrite)
        new_names = self._new_names()
        place = "(gl_FragCoord * vec4(sandbox_stretch, 1.0, 1.0))" if is_stretched else None
        if is_sampled:
            place = f"({place or 'gl_FragCoord'} + vec4(sandbox_jitter, 0.0, 0.0))"
        if place:
            new_names["gl_FragCoord"] = place
        last = "gl_FragColor.a = 1.0;" if opaque and not self.has_own_main else ""
        body = renamed(wrap_main(rewrite.lines(), " ".join(at_start), last), new_names)
        head = header_of(self.directives)
        head += [*redeclared, Line(ADDED_ABS_MACRO), *self._missing_declarations(samplers)]
        if is_sampled:
            head += self._built_in("centred.glsl")
        # So that a save of any of its files is known to be this shader's.
        files = [Line("", path, 1) for path in self.files]
        # So that a probe can use its macros.
        macros = [line._replace(text="", written=line.text) for line in self._definitions]
        lines = [*head, *body, *files, *macros]
        vertex = strict(
            self._built_in("fullscreen.vert"), "vertex", ["SAMPLED"] if is_sampled else []
        )
        return {"vertex": vertex, "fragment": strict(lines, "fragment")}

    def _keep_reads_sharp(self, rewrite: Rewrite, samplers: Mapping[str, str]) -> None:
        """A texture that is read texel for pixel would be blurred by the jitter."""
        for function in self.unit.functions:
            for call in function.body.walk_expressions():
                if _FILTERED_READ.fullmatch(call.text) and len(call.operands) > 1:
                    sampler, place, *_ = call.operands
                    if samplers.get(sampler.text) == "sampler2D":
                        size = f"textureSize({sampler.text}, 0)"
                        rewrite.wrap(place, "sandbox_centred(", f", {size})")

    def _missing_declarations(self, samplers: Mapping[str, str]) -> list[Line]:
        wanted = self.uses.keys() - self.globals.keys() - self._functions
        lines = [Line("uniform vec2 sandbox_size, sandbox_jitter, sandbox_stretch;")]
        lines += [
            Line(f"uniform {kind} {name};") for name, kind in samplers.items() if name in wanted
        ]
        taken = self.unit.variables.keys() | self.unit.structs.keys() | self._functions
        for name in names_of("shadertoy"):
            # A probe may want one that the shader does not.
            if name in wanted or not (self.has_own_main or name in taken):
                kind, bracket, size = AUTOMATIC_UNIFORMS[name].types[0].partition("[")
                lines.append(Line(f"uniform {kind} {name}{bracket}{size};", _SHADERTOY_MAIN, 1))
        for line in self.directives:
            if (found := _OWN_UNIFORM.match(line.text)) and found[2] not in self.globals:
                lines.append(
                    line._replace(text=f"uniform {found[1].replace('color', 'vec')} {found[2]};")
                )
            elif line.directive == "iKeyboard":
                lines += map(Line, KEYBOARD_FUNCTIONS)
        if any(map(_PACKING.fullmatch, wanted)):
            lines += self._built_in("webgl_packing.glsl")
        return lines

    def _feed_inputs(self, rewrite: Rewrite) -> list[str]:
        """Make globals of the inputs that its tool would feed, and return code that sets them."""
        statements = []
        fraction = "gl_FragCoord.xy / sandbox_size"
        for name, variable in self.globals.items():
            if not variable.is_input or name in _FED_BY_THE_VERTEX_SHADER or name[:3] == "gl_":
                continue
            self._make_plain(variable, rewrite)
            if name == "surfacePosition":
                statements.append(
                    f"{name} = (gl_FragCoord.xy - 0.5 * sandbox_size) / sandbox_size.y;"
                )
            elif variable.type == "vec2" and _COORDINATES.search(name):
                statements.append(f"{name} = {fraction};")
            elif self.uses[name] > 1:
                why = "a shader file has no mesh or vertex shader; give it to a node in a scene"
                raise InputError(f"{variable.line.place}: nothing feeds the varying {name}: {why}")
        return statements

    def _make_plain(self, variable: Variable, rewrite: Rewrite) -> None:
        """Drop a global's qualifiers, and so those of any that is declared along with it."""
        declaration = self.unit.declaration_of(variable)
        rewrite.replace(SyntaxNode(declaration.start, declaration.type_span.start), "")

    def _new_names(self) -> dict[str, str]:
        names = {}
        for word in self.uses:
            if _PACKING.fullmatch(word):
                names[word] = OWN_PREFIX + word if word in self._functions else f"sandbox_{word}"
            elif self._is_webgl and _DESKTOP_WORDS.fullmatch(word):
                names[word] = OWN_PREFIX + word
        return names

    def _built_in(self, name: str) -> list[Line]:
        return read_lines(Path(BUILT_IN, name), self._sources)


def _is_main(token: Token, following: Token) -> bool:
    return token.text == "void" and following.text == "main"
