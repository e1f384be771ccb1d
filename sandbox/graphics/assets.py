"""The shaders and textures of one scene, and swapping them when their files are saved."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import moderngl
import numpy as np
from numpy.typing import ArrayLike

from sandbox.assets.images import PATTERNS, is_animated, load_texture
from sandbox.assets.media.kinds import kind_of
from sandbox.bundled import BUILT_IN
from sandbox.errors import InputError
from sandbox.glsl.dialect import Stages
from sandbox.glsl.source import SHADER_SUFFIXES
from sandbox.graphics.compiler import read_compute_stage, read_feedback_stages, read_stages
from sandbox.graphics.frame_uniforms import FrameUniforms
from sandbox.graphics.framebuffer import Framebuffer
from sandbox.graphics.shader import Shader
from sandbox.graphics.textures.texture import AS_STORED, Texture, TextureOptions, Textures
from sandbox.sizes import Size
from sandbox.sources import PathLike, Sources
from sandbox.timing.time_source import TimeSource

if TYPE_CHECKING:
    from sandbox.assets.media.sound import Sound
    from sandbox.graphics.textures.moving import MovingTexture

ShaderLike = Shader | PathLike
TextureLike = Texture | moderngl.Texture | PathLike | ArrayLike


class NeedsRebuildError(Exception):
    """A saved file changed more than its own shader, so the scene must be set up again."""


class Assets:
    """What one instance of a scene has loaded. Each file is loaded once, and then shared.

    `swap` changes shaders and still textures in place, so that the scene's references stay valid.
    `close` stops the decoders of videos and animations.
    """

    def __init__(
        self,
        ctx: moderngl.Context,
        sources: Sources,
        frame: FrameUniforms,
        textures: Textures,
        time: TimeSource,
    ) -> None:
        self.sources = sources
        self.shaders: dict[tuple[Path, object], Shader] = {}
        self.moving: list[MovingTexture] = []
        self.sounds: list[Sound] = []
        self._time = time
        self._media: dict[tuple[Path, TextureOptions], Any] = {}  # None for a still picture
        self._found: dict[PathLike, Path] = {}
        self._ctx = ctx
        self._frame = frame
        self._textures = textures
        self._named: dict[Path | str, Texture] = {}

    def shader(self, source: ShaderLike, vertex: PathLike | None = None) -> Shader:
        """Load a shader. A file gives the same one however often it is asked for."""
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
        shader["sandbox_is_light"] = isinstance(panorama, Texture) and panorama.is_light
        return shader

    def feedback_shader(self, source: PathLike, varyings: Sequence[str]) -> Shader:
        path = self._find(source)
        names = (varyings,) if isinstance(varyings, str) else tuple(varyings)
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
        """Load a texture. A file or a pattern always gives the same one, and an array a new one."""
        if isinstance(source, Texture | moderngl.Texture | moderngl.Texture3D):
            return source  # type: ignore[return-value]
        if not isinstance(source, str | os.PathLike):
            return self._volume(source) if np.ndim(source) == 4 else self._textures.create(source)
        key = source if isinstance(source, str) and source in PATTERNS else self._find(source)
        if isinstance(key, Path) and (media := self.media(key)):
            return media  # type: ignore[no-any-return]
        if key not in self._named:
            pixels = load_texture(key) if isinstance(key, Path) else PATTERNS[key]()
            self._named[key] = self._textures.create(pixels)
            self._named[key].is_light = pixels.dtype != np.uint8
        return self._named[key]

    def media(self, path: Path, how: TextureOptions = AS_STORED) -> Any:
        """The texture of a sound, a video, an animation or a volume. None for a still picture."""
        kind = kind_of(path)
        if kind in ("sound", "volume"):  # They have only one reading.
            how = AS_STORED
        key = path, how
        if key not in self._media:
            if kind == "volume":
                self._media[key] = self._volume(path)
            else:
                self._media[key] = self._moving(path, how) if kind or is_animated(path) else None
        return self._media[key]

    def close(self) -> None:
        for texture in self.moving:
            texture.close()

    def _moving(self, path: Path, how: TextureOptions) -> "MovingTexture | None":
        from sandbox.graphics.textures import moving  # late, for the sake of the start

        texture = moving.moving_texture(self._ctx, path, how)
        if texture:
            self.moving.append(texture)
            texture.follow_time(self._time.elapsed, may_lag=False)
        if isinstance(texture, moving.SoundTexture):
            self.sounds.append(texture.sound)
        return texture

    def _volume(self, source: Path | ArrayLike) -> Any:
        from sandbox.assets.media.volumes import as_volume, load_volume

        values = load_volume(source) if isinstance(source, Path) else as_volume(source)
        depth, height, width, channels = values.shape
        most = self._ctx.info["GL_MAX_3D_TEXTURE_SIZE"]
        if max(depth, height, width) > most:
            raise InputError(f"a volume is {width}x{height}x{depth}; this GPU takes {most} a side")
        data = np.ascontiguousarray(values)
        return self._ctx.texture3d(
            (width, height, depth), channels, data, dtype=f"f{data.itemsize}"
        )

    def framebuffer(self, size: Size, dtype: str, colors: int) -> Framebuffer:
        return Framebuffer.create(self._ctx, size, dtype, colors)

    def shader_of(self, drawn: moderngl.VertexArray | moderngl.ComputeShader) -> Shader | None:
        """The shader that this draws or computes with, if it is one of the scene's."""
        program = drawn.program if isinstance(drawn, moderngl.VertexArray) else drawn
        every = (n for each in self.shaders.values() for n in (each, *each.variants.values()))
        return next((each for each in every if each and each.glo == program.glo), None)

    def recompile(self) -> bool:
        """Compile every shader again. Returns False if the scene must be set up again instead."""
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
        images = {path: load_texture(path) for path in saved if path in self._named}
        known = set(images).union(*(shader.files for shader in shaders))
        if any(map(is_animated, images)):  # It was a still one.
            return False
        resized = any(self._named[path].shape != image.shape for path, image in images.items())
        if saved - known or resized or not all(shader.swappable for shader in shaders):
            return False
        try:
            compiled = [shader.compile() for shader in shaders]
            for shader, (program, stages) in zip(shaders, compiled, strict=True):
                shader.adopt(program, stages)
        except (NeedsRebuildError, KeyError, ValueError):  # An attribute or a uniform has changed.
            return False
        for path, image in images.items():
            self._named[path].write(image)
        return True
