"""A Shadertoy or glslViewer shader as a scene."""

import logging
import re
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import moderngl

from sandbox.formats.glsl_source import read_text
from sandbox.formats.images import load_image
from sandbox.graphics.assets import NeedsRebuildError
from sandbox.graphics.compiler import Stages
from sandbox.graphics.shader import Shader
from sandbox.scene.param import Param, params_of
from sandbox.scene.scene import Scene
from sandbox.sources import Sources
from sandbox.viewers.feedback import FeedbackBuffer
from sandbox.viewers.shader_passes import Channel, Pass, read_pass, read_passes
from sandbox.viewers.shader_uniforms import uniform_values

log = logging.getLogger(__name__)


def shader_scene(path: Path, sources: Sources) -> tuple[type[Scene], str]:
    """A class with a parameter for each image channel, and the file's opening comment."""
    passes = read_passes(path, sources, {})
    for channel in (channel for found in passes for channel in found.channels.values()):
        if channel.image:
            load_image(channel.image)
    names = [name for name, channel in passes[-1].channels.items() if not channel.buffer]
    members = {"path": path, **{name: Param("") for name in names}}
    comment = re.match(r"\s*//+ *(.*)", read_text(path))
    return type("ShaderFile", (ShaderScene,), members), comment[1] if comment else ""


class ShaderScene(Scene):
    """Its colours are its own: no bloom, and no antialiasing of edges that it does not have."""

    path: ClassVar[Path]
    background = (0.0, 0.0, 0.0)
    bloom = 0.0
    antialias = False

    def setup(self) -> None:
        assets = self._stage.assets
        self._given = {name: getattr(self, name) for name in params_of(type(self))}
        self._passes = read_passes(self.path, assets.sources, self._given)
        channels = [channel for found in self._passes for channel in found.channels.values()]
        read = {channel.buffer for channel in channels if channel.buffer}
        # Shaders keep state in chosen texels, which a change of resolution would wreck.
        self.feedback, self.scalable = bool(read), not read
        self._buffers = {key: FeedbackBuffer(self.ctx, self.size) for key in read}
        self._images = {c.image: self.texture(c.image or "noise") for c in channels if not c.buffer}
        self._shaders = [self._compile(found) for found in self._passes]
        if self._passes[-1].key in read:
            self._copy = self.program("sandbox/copy.frag")
        for found, shader in zip(self._passes, self._shaders, strict=True):
            self._bind_images(found, shader)
        self._frame, self._moved, self._clicked = -1, True, False
        if any("iDate" in shader or "u_date" in shader for shader in self._shaders):
            self._stage.date = 0.0
        self._has_state = bool(read) or any(map(_counts_frames, self._shaders))
        for (path, macro), buffer in self._buffers.items():
            self._stage.buffers[macro or path.stem] = partial(getattr, buffer, "texture")

    def update(self, dt: float) -> None:
        self._clicked |= self.mouse.clicked
        self._moved |= dt > 0
        if not self.feedback and self._moved:  # With feedback, only drawn frames count.
            self._frame, self._moved = self._frame + 1, False

    def draw(self) -> None:
        stepping, self._moved = self._moved, False
        self._frame += stepping
        values = uniform_values(self, self._frame, self._clicked)
        self._clicked = False
        for kept in self._buffers.values():
            kept.resize(self.size)
        for found, shader in zip(self._passes, self._shaders, strict=True):
            if (buffer := self._buffers.get(found.key)) is None:
                with self.timed(shader.name) if self._buffers else nullcontext():
                    self._run(found, shader, self.target, values)
            elif stepping:
                with self.timed(found.key[1] or shader.name):
                    self._run(found, shader, buffer.back, values)
                buffer.flip()
        if image := self._buffers.get(self._passes[-1].key):
            self.target.use()
            self._copy["u_frame"] = image.texture
            self._copy.draw()

    def _compile(self, found: Pass) -> Shader:
        sources = self._stage.assets.sources
        given = self._given if found.key[0] == self.path else {}

        def read() -> Stages:
            now = read_pass(found.key, sources, given)
            if now.channels != found.channels:
                raise NeedsRebuildError
            return now.stages(sources, opaque=found.key not in self._buffers)

        return self._stage.assets.shader_from(found.key[0], found.key[1], read)

    def _bind_images(self, found: Pass, shader: Shader) -> None:
        for name, channel in found.channels.items():
            if channel.buffer:
                continue
            if channel.image is None and name in shader:
                log.warning("%s has no image, so it gets noise; try --set %s=FILE", name, name)
            texture = shader[name] = self._images[channel.image]
            if channel.image is None:
                texture.pin("linear")  # Shaders build smooth noise out of the interpolation.
            _apply_options(texture, channel)

    def _run(
        self, found: Pass, shader: Shader, target: moderngl.Framebuffer, values: dict[str, Any]
    ) -> None:
        sizes = {}
        for name, channel in found.channels.items():
            if channel.buffer:
                texture = shader[name] = self._buffers[channel.buffer].texture
                if "mipmap" in channel.options.get("minfilter", ""):
                    texture.build_mipmaps()
                _apply_options(texture, channel)
            sizes[name] = self.size if channel.buffer else self._images[channel.image].size
        values = values | {f"{name}Resolution": size for name, size in sizes.items()}
        values["iChannelResolution"] = [(*sizes.get(f"iChannel{n}", (0, 0)), 1) for n in range(4)]
        for name, value in values.items():
            if uniform := shader.member(name):
                # Some declare iResolution or iMouse for themselves, as a vec2.
                shader[name] = (
                    value[: uniform.dimension] if name in ("iResolution", "iMouse") else value
                )
        if not shader.drawn:
            for name in shader.unset_uniforms():
                if not any(shader.member(name).read()):
                    log.warning("%s: nothing sets the uniform %s, so it is 0", shader.name, name)
        target.use()
        shader.draw()


def _counts_frames(shader: Shader) -> bool:
    return "iFrame" in shader or "u_frame" in shader


def _apply_options(texture: Any, channel: Channel) -> None:
    if wrap := channel.options.get("wrapmode"):
        texture.repeat_x = texture.repeat_y = wrap != "clamp"
    if "nearest" in (channel.options.get("minfilter"), channel.options.get("magfilter")):
        texture.filter = (moderngl.NEAREST, moderngl.NEAREST)
