"""The shaders and textures of one scene, and swapping them when their files are saved."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import moderngl
from numpy.typing import ArrayLike

from sandbox.formats.images import PATTERNS, load_image
from sandbox.glsl.source import SHADER_SUFFIXES
from sandbox.graphics.compiler import (
    BUILT_IN,
    Stages,
    read_compute_stage,
    read_feedback_stages,
    read_stages,
)
from sandbox.graphics.frame_uniforms import FrameUniforms
from sandbox.graphics.framebuffer import Framebuffer
from sandbox.graphics.shader import Shader
from sandbox.graphics.texture import Texture, Textures
from sandbox.sizes import Size
from sandbox.sources import PathLike, Sources

ShaderLike = Shader | PathLike
TextureLike = Texture | moderngl.Texture | PathLike | ArrayLike


class NeedsRebuildError(Exception):
    """A saved file changed more than its own shader, so the scene must be set up again."""


class Assets:
    def __init__(
        self, ctx: moderngl.Context, sources: Sources, frame: FrameUniforms, textures: Textures
    ) -> None:
        self.sources = sources
        self.shaders: dict[tuple[Path, object], Shader] = {}
        self._found: dict[PathLike, Path] = {}
        self._ctx = ctx
        self._frame = frame
        self._textures = textures
        self._named: dict[Path | str, Texture] = {}

    def shader(self, source: ShaderLike, vertex: PathLike | None = None) -> Shader:
        """One shader a file, however often it is asked for."""
        if isinstance(source, Shader):
            return source
        path = self._find(source)
        vertex_path = None if vertex is None else self._find(vertex)
        return self.shader_from(
            path, vertex_path, lambda: read_stages(path, self.sources, vertex_path)
        )

    def sky_shader(self, source: ShaderLike | TextureLike) -> Shader:
        """A fragment shader that gets `v_direction`, or the one that shows that panorama."""
        if isinstance(source, Shader):
            return source
        if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in SHADER_SUFFIXES:
            return self.shader(source)
        panorama = self.texture(source)
        if isinstance(panorama, Texture):
            panorama.pin("trilinear")
        panorama.repeat_y = False
        shader = self.shader(BUILT_IN / "panorama.frag")
        shader["u_panorama"] = panorama
        return shader

    def feedback_shader(self, source: PathLike, varyings: Sequence[str]) -> Shader:
        path, names = self._find(source), (varyings,) if isinstance(varyings, str) else (*varyings,)
        return self.shader_from(
            path, names, lambda: read_feedback_stages(path, self.sources), names
        )

    def compute_shader(self, source: PathLike) -> Shader:
        path = self._find(source)
        return self.shader_from(
            path, "compute", lambda: read_compute_stage(path, self.sources, self._ctx)
        )

    def shader_from(
        self,
        path: Path,
        variant: object,
        read: Callable[[], Stages],
        varyings: tuple[str, ...] = (),
    ) -> Shader:
        if (path, variant) not in self.shaders:
            self.shaders[path, variant] = Shader(self._ctx, self._frame, path, read, varyings)
        return self.shaders[path, variant]

    def texture(self, source: TextureLike) -> Texture:
        """One texture a file or pattern; a new one for each array."""
        if isinstance(source, Texture | moderngl.Texture):
            return source  # type: ignore[return-value]
        if not isinstance(source, str | os.PathLike):
            return self._textures.create(source)
        key = source if isinstance(source, str) and source in PATTERNS else self._find(source)
        if key not in self._named:
            pixels = load_image(key) if isinstance(key, Path) else PATTERNS[key]()
            self._named[key] = self._textures.create(pixels)
        return self._named[key]

    def framebuffer(self, size: Size, dtype: str, colors: int) -> Framebuffer:
        return Framebuffer.create(self._ctx, size, dtype, colors)

    def shader_of(self, drawn: moderngl.VertexArray | moderngl.ComputeShader) -> Shader | None:
        """If it is one of these."""
        program = drawn.program if isinstance(drawn, moderngl.VertexArray) else drawn
        return next((each for each in self.shaders.values() if each.glo == program.glo), None)

    def recompile(self) -> bool:
        """As `swap`, for every shader."""
        return self.swap({file for shader in self.shaders.values() for file in shader.files})

    def _find(self, name: PathLike) -> Path:
        if name not in self._found:  # A hook may ask by name on every frame.
            self._found[name] = self.sources.find(name)
        return self._found[name]

    def swap(self, saved: set[Path]) -> bool:
        """Take in saved files without disturbing the scene. False if it must be set up again.

        A file with an error raises, and changes nothing.
        """
        shaders = [shader for shader in self.shaders.values() if shader.files & saved]
        images = {path: load_image(path) for path in saved if path in self._named}
        known = set(images).union(*(shader.files for shader in shaders))
        resized = any(self._named[path].shape != image.shape for path, image in images.items())
        if saved - known or resized or not all(shader.swappable for shader in shaders):
            return False
        try:
            for shader, compiled in [(shader, shader.compile()) for shader in shaders]:
                shader.adopt(*compiled)
        except (NeedsRebuildError, KeyError, ValueError):  # An attribute or a uniform has changed.
            return False
        for path, image in images.items():
            self._named[path].write(image)
        return True
