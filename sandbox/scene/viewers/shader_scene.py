"""A shader file as a scene."""

import logging
import re
from collections.abc import Collection, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import moderngl

from sandbox.assets.images import load_texture
from sandbox.assets.media.ffmpeg import INSTALL
from sandbox.display.input.events import InputKind
from sandbox.errors import InputError, SceneError
from sandbox.glsl.automatic_uniforms import names_meaning
from sandbox.glsl.dialect import Stages
from sandbox.graphics.assets import NeedsRebuildError
from sandbox.graphics.frame_uniforms import in_pixels
from sandbox.graphics.shader import Shader
from sandbox.scene.param import Param, edited_params, params_of
from sandbox.scene.scene import Scene
from sandbox.scene.shader_uniforms import by_name, channel_values, time_values, uniform_values
from sandbox.scene.viewers.channel_textures import Keyboard, sampler_for, texture_for, wants_mipmaps
from sandbox.scene.viewers.channels import BufferSize, InputChannel, PassKey
from sandbox.scene.viewers.feedback import FACES, CubeBuffer, FeedbackBuffer
from sandbox.scene.viewers.shader_params import OwnUniform, constant_params, own_uniforms
from sandbox.scene.viewers.shader_passes import ShaderPass, read_passes
from sandbox.scene.viewers.shadertoy_export import is_export
from sandbox.sizes import Offset
from sandbox.sources import Sources
from sandbox.streams import printable
from sandbox.world.item import UniformValues

log = logging.getLogger(__name__)


@dataclass
class _Pending:
    """What the updates have left for the next `draw`. That uses it up, and an undo puts it back."""

    stepped_under: object = None  # the conditions of the buffers' last step
    moved: bool = False
    clicked: bool = False
    seconds: float = 0.0  # of scene time


def shader_scene(path: Path, sources: Sources) -> tuple[type[Scene], str]:
    """A class with a parameter for each image channel, uniform that nothing sets and constant."""
    passes, description = read_passes(path, sources, {})
    channels = [(name, channel) for found in passes for name, channel in found.channels.items()]
    for _, channel in channels:
        if not channel.kind:
            for image in channel.images:
                load_texture(image)  # A damaged one is refused before the scene starts.
    params = {
        name: Param("") for name, channel in passes[-1].channels.items() if not channel.buffer
    }
    if is_export(path):
        params |= {name: Param("") for name, channel in channels if channel.kind}
    members = {"path": path, "warned": set()}
    scene_type: type[ShaderScene] = type("ShaderFile", (ShaderScene,), members)
    scene_type.add_params(params)
    scene_type.take_params(passes)
    return scene_type, description


class ShaderScene(Scene):
    """Runs the passes of a shader file. It has no bloom or antialiasing, so its colours stay."""

    path: ClassVar[Path]
    uniforms: ClassVar[dict[str, OwnUniform]]
    warned: ClassVar[set[str]]  # Warnings are not repeated when a seek sets the scene up again.
    background = (0.0, 0.0, 0.0)
    bloom = 0.0
    antialias = False
    _can_undo_draw = True
    _takes_samples = True

    @classmethod
    def add_params(cls, params: Mapping[str, Param[Any]]) -> None:
        """Add parameters under prefixed attributes, since a name may be one that `Scene` has."""
        for name, param in params.items():
            param.name = name
            setattr(cls, f"param {name}", param)

    @classmethod
    def take_params(cls, passes: list[ShaderPass]) -> None:
        """Replace those of uniforms and constants in place, so that a save keeps the buffers."""
        cls.uniforms = own_uniforms(passes)
        cls.add_params({name: uniform.param() for name, uniform in cls.uniforms.items()})
        for name, param in params_of(cls).items():
            if param.is_constant:
                delattr(cls, f"param {name}")
        others = params_of(cls)
        cls.add_params({n: p for n, p in constant_params(passes).items() if n not in others})

    def setup(self) -> None:
        self._read_params()
        self._cubes: set[tuple[PassKey, str]] = set()  # unwired channels that are read as cubemaps
        self._passes = self._read()
        channels = [channel for found in self._passes for channel in found.channels.values()]
        sizes = {channel.buffer: channel.buffer_size for channel in channels if channel.buffer}
        self._shaders = [self._compile(place, sizes) for place in range(len(self._passes))]
        self._make_buffers(sizes)
        self._lone_shader = None if self._buffers else self._shaders[0]
        self._scale = self._stage.quality.resolution
        self._keyboard = self._make_keyboard(channels)
        if self._keyboard:
            self.controls = False
        self._inputs = list(map(self._bind, self._passes, self._shaders))
        if self._passes[-1].key in self._buffers:
            is_transparent = self._stage.renderer.film.is_transparent
            copy = "sandbox/copy_alpha.frag" if is_transparent else "sandbox/copy.frag"
            self._copy = self.program(copy)
        self._frame = -1
        self._stepped_with: UniformValues = {}  # the uniforms of the buffers' last step
        self._drawn_with: UniformValues = {}  # and of the last frame
        self._pending = _Pending(moved=True)
        self._used_up = _Pending()  # by the last `draw`
        self._accumulates = any(found.accumulates for found in self._passes)
        self._accumulated_under: object = None
        has_state = self._buffers or self._keyboard or self._any_reads("frame")
        self._is_stateless = not has_state
        self._has_unsampled_buffers = any(
            self._holds_state(place)
            for place, found in enumerate(self._passes)
            if found.key in self._buffers
        )
        # Without `iFrame`, a shader could not tell that its buffers have been cleared.
        self._restarts_when_scaled = self._has_unsampled_buffers and self._any_reads("frame")
        self._warn_of_unset_uniforms()

    def _read_params(self) -> None:
        self._given: dict[str, str] = {}  # files for the channels
        self._chosen: dict[str, Any] = {}  # values for the constants
        values = self._stage.params.given
        for name, param in params_of(type(self)).items():
            if param.is_constant and name in values:
                self._chosen[name] = values[name]
            elif isinstance(param.default, str):
                self._given[name] = getattr(self, f"param {name}")

    def _make_buffers(self, sizes: Mapping[PassKey, BufferSize]) -> None:
        """Make a buffer for each pass that a channel reads."""
        self._buffers: dict[PassKey, FeedbackBuffer | CubeBuffer] = {}
        self._buffer_draws = 0  # in one step
        for found in self._passes:
            if found.key not in sizes:
                continue
            if found.is_cube:
                self._buffers[found.key] = CubeBuffer(self.ctx)
                self._buffer_draws += len(FACES)
            else:
                buffer = FeedbackBuffer(self.ctx, self.size, sizes[found.key])
                self._buffers[found.key] = buffer
                self._stage.buffers[found.name] = partial(getattr, buffer, "texture")
                self._buffer_draws += 1

    def _make_keyboard(self, channels: list[InputChannel]) -> Keyboard | None:
        if not any(channel.is_keyboard for channel in channels):
            return None
        has_releases = any("iKeyboard" in found.channels for found in self._passes)
        return Keyboard(self.ctx, rows=4 if has_releases else 3)

    def _warn_of_unset_uniforms(self) -> None:
        unset = [name for name, own in self.uniforms.items() if not (own.place or own.initial)]
        if unset:
            text = f"nothing sets {', '.join(unset)}, so each is a parameter, from 0"
            self._warn(self._passes[-1], text)

    @property
    def passes(self) -> list[ShaderPass]:
        return self._passes

    @property
    def has_buffers(self) -> bool:
        return bool(self._buffers)

    def update(self, dt: float) -> None:
        if self._stage.quality.resolution != self._scale:
            self._scale = self._stage.quality.resolution
            if self._restarts_when_scaled:
                self._clear_buffers()
        pending = self._pending
        pending.clicked |= self.mouse.clicked
        pending.moved |= dt > 0
        pending.seconds += dt
        if self._keyboard:
            self._keyboard.note(self.keys, self.pressed)

    def draw(self) -> None:
        if jitter := self._stage.renderer.film.jitter:
            self._draw_sample(jitter)
            return
        own_values = {name: getattr(self, f"param {name}") for name in self.uniforms}
        edits = self._conditions(own_values) if self._buffers or self._accumulates else None
        if self._accumulates and edits != self._accumulated_under:
            self._accumulated_under = edits
            self._clear_buffers()
        pending = self._used_up = self._pending
        self._pending = _Pending(edits)
        stepping = pending.moved
        is_redone = bool(self._buffers) and not stepping and edits != pending.stepped_under
        if is_redone:  # Half of a redone step is of no use, so after an undo it is redone again.
            pending.stepped_under = None
        if stepping:
            self._frame += 1
        # Buffers keep state in chosen texels, so for them the window has to seem smaller.
        size = self.size if self._buffers else self._stage.renderer.size
        values = uniform_values(self._stage, size, self._frame, pending.clicked)
        if not self._buffers:
            values["u_mouse"] = in_pixels(self.mouse.position, size)
        values |= own_values
        if self._buffers:
            values |= by_name({"delta": pending.seconds})
        self._drawn_with = values
        if stepping:
            self._stepped_with = values
        elif is_redone:
            self._take_step_back(values)
        if keyboard := self._keyboard_for(stepping):
            keyboard.upload()
        for kept in self._buffers.values():
            kept.resize(self.size)
        if self._stage.renderer.slicer.is_at_work:
            self._stage.renderer.slicer.expect(
                1 + self._buffer_draws if stepping or is_redone else 1
            )
        for place, found in enumerate(self._passes):
            buffer = self._buffers.get(found.key)
            is_image = found is self._passes[-1]
            if buffer and (stepping or is_redone):
                with self.timed(found.name):
                    self._run_buffer(place, buffer, self._stepped_with)
            elif isinstance(buffer, FeedbackBuffer) and self._shaders[place].instrument:
                self._show_last_step(place, buffer)
            elif is_image and not buffer:
                with self.timed(found.name) if self._buffers else nullcontext():
                    self._run(place, self.target, values)
        self._show_image_buffer()

    def _draw_again(self) -> None:
        if self._drawn_with:
            self._run(0, self.ctx.fbo, self._drawn_with)

    def _take_step_back(self, values: UniformValues) -> None:
        """So that an edit shows while time stands still, the buffers take their last step again."""
        deltas = {name: self._stepped_with[name] for name in by_name({"delta": 0})}
        self._stepped_with = values | deltas
        for buffer in self._buffers.values():
            buffer.flip()

    def _show_image_buffer(self) -> None:
        """Copy the image to the target, if it reads itself and so is drawn into a buffer."""
        if image := self._buffers.get(self._passes[-1].key):
            self.target.use()
            self._copy["u_frame"] = image.texture
            self._copy.draw()

    def _draw_sample(self, jitter: Offset) -> None:
        """Draw another sample of the last frame. The buffers that hold a state stay as they are."""
        values = self._drawn_with | time_values(self._stage) | {"sandbox_jitter": jitter}
        for place, found in enumerate(self._passes):
            buffer = self._buffers.get(found.key)
            if found is self._passes[-1] and not buffer:
                self._run(place, self.target, values)
            elif isinstance(buffer, FeedbackBuffer) and not self._holds_state(place):
                self._run_buffer(place, buffer, values)
        self._show_image_buffer()

    def _holds_state(self, place: int) -> bool:
        """Whether that pass reads the frame before, or is read in the frame after."""
        keys = [found.key for found in self._passes]

        def reads(reader: int) -> set[PassKey | None]:
            return {channel.buffer for channel in self._passes[reader].channels.values()}

        is_read_late = any(keys[place] in reads(earlier) for earlier in range(place + 1))
        return is_read_late or bool(reads(place) & set(keys[place:]))

    def _conditions(self, own_values: UniformValues) -> object:
        """What decides the picture besides time. Many shaders take their view from a drag."""
        mouse = self.mouse
        return (
            self.camera.state() if self._any_reads("camera") else None,
            (mouse.drag_position, mouse.click_position) if self._any_reads("drag") else None,
            mouse.position if self._any_reads("pointer") else None,
            self.size,
            own_values,
            [shader.stages for shader in self._shaders],
        )

    def _clear_buffers(self) -> None:
        self._frame = -1
        self._pending.moved = True
        for buffer in self._buffers.values():
            buffer.clear()

    def _show_last_step(self, place: int, buffer: FeedbackBuffer) -> None:
        """Draw a buffer's last step again for its instrument, from the inputs that it had then."""
        instrument = self._shaders[place].instrument
        assert instrument
        later = [self._buffers[f.key] for f in self._passes[place + 1 :] if f.key in self._buffers]
        for each in buffer, *later:
            each.flip()
        with instrument.alone():
            self._run_buffer(place, buffer, self._stepped_with)
        for each in later:
            each.flip()

    def _undo_draw(self) -> None:
        """A buffer's earlier picture is still whole, in the target that was not drawn to."""
        undone = self._pending = replace(self._used_up)
        if keyboard := self._keyboard_for(undone.moved):
            keyboard.undo_upload()
        if undone.moved:
            self._frame -= 1
            for buffer in self._buffers.values():
                buffer.flip()

    def _input_in_use(self) -> set[InputKind]:
        kinds: set[InputKind] = set()
        if self._keyboard:
            kinds.add("keys")
        if self._any_reads("pointer"):
            kinds |= {"pointer", "buttons"}
        if self._any_reads("drag"):
            kinds.add("buttons")
        return kinds

    def _keyboard_for(self, stepping: bool) -> Keyboard | None:
        """A press waits for a frame in which the buffers can see it."""
        return self._keyboard if stepping or not self._buffers else None

    def _read(self) -> list[ShaderPass]:
        passes, _ = read_passes(self.path, self._stage.assets.sources, self._given, self._chosen)
        for found in passes:
            for name, channel in found.channels.items():
                if (found.key, name) in self._cubes:
                    channel.shape = "samplerCube"
        return passes

    def _compile(self, place: int, buffered: Collection[PassKey]) -> Shader:
        """Compile a pass.

        Code from Shadertoy declares no cubemaps, so its errors must name them.
        """
        found = self._passes[place]
        film = self._stage.renderer.film
        opaque = not film.is_transparent and found.key not in buffered

        def read() -> Stages:
            passes = self._read_after_save() if hasattr(self, "_shaders") else self._passes
            return passes[place].stages(opaque, film.is_sampled, is_stretched=not buffered)

        first_error = None
        while True:
            try:
                return self._stage.assets.shader_from(*found.key, read)
            except SceneError as error:
                first_error = first_error or error
                name = _suspected_cubemap(found, error)
                if not name:
                    raise first_error from None
                self._cubes.add((found.key, name))
                found.channels[name].shape = "samplerCube"

    def _read_after_save(self) -> list[ShaderPass]:
        """Raises NeedsRebuildError if more has changed than the code and the values in it."""
        passes = self._read()
        accumulates = any(found.accumulates for found in passes)
        uniforms = own_uniforms(passes)
        params = constant_params(passes) | {name: each.param() for name, each in uniforms.items()}
        edited = edited_params(params_of(type(self)), params)
        if (
            _wiring(passes) != _wiring(self._passes)
            or accumulates != self._accumulates
            or _types_of(uniforms) != _types_of(self.uniforms)
            or edited & self._stage.params.given.keys()
        ):
            raise NeedsRebuildError
        self.take_params(passes)
        return passes

    def _any_reads(self, meaning: str) -> bool:
        """Whether a pass reads an automatic uniform with that meaning."""
        names = names_meaning(meaning)
        return any(name in shader for shader in self._shaders for name in names)

    def _bind(
        self, found: ShaderPass, shader: Shader
    ) -> dict[str, tuple[Any, moderngl.Sampler | None]]:
        """Give each channel its texture, or None for a buffer's, and its sampler."""
        inputs = {}
        for note in found.notes:
            self._warn(found, note)
        for name, channel in found.channels.items():
            if channel.error and name in shader:
                raise InputError(channel.error)
            if channel.is_stand_in and channel.lack and name in shader:
                self._warn_of_stand_in(found, name, channel)
            texture = None
            if channel.is_keyboard and self._keyboard:
                texture = self._keyboard.texture
            elif not channel.buffer:
                texture = texture_for(channel, self.ctx, self._stage.assets)
            inputs[name] = texture, sampler_for(channel, self.ctx)
        return inputs

    def _warn_of_stand_in(self, found: ShaderPass, name: str, channel: InputChannel) -> None:
        text = f"{name} {channel.lack}"
        if INSTALL not in channel.lack:  # A command to copy must end the line.
            text += f", so it gets {channel.stand_in}"
            if name in self._given and channel.shape != "sampler1D":
                text += f"; try --set {name}=FILE"
        self._warn(found, text)

    def _warn(self, found: ShaderPass, text: str) -> None:
        file, tab = found.key
        where = f"{file.name}, {tab}" if is_export(self.path) else file.name
        line = printable(f"{where}: {text}")
        if line not in self.warned:
            self.warned.add(line)
            log.warning("%s", line)

    def _run_buffer(
        self, place: int, buffer: FeedbackBuffer | CubeBuffer, values: UniformValues
    ) -> None:
        if isinstance(buffer, FeedbackBuffer):
            if buffer.back.size != self.size:
                values = values | {
                    "u_resolution": buffer.back.size,
                    "sandbox_size": buffer.back.size,
                }
            self._run(place, buffer.back, values)
        else:
            size = {"iResolution": (*buffer.back.size, 1)}
            for face, axes in enumerate(FACES):
                self._run(place, buffer.back, values | size | {"sandbox_face": axes})
                buffer.keep_face(face)
        buffer.flip()

    def _run(self, place: int, target: moderngl.Framebuffer, values: UniformValues) -> None:
        found = self._passes[place]
        shader = self._shaders[place]
        textures = {}
        samplers = {}
        for name, (texture, sampler) in self._inputs[place].items():
            if key := found.channels[name].buffer:
                texture = self._buffers[key].texture
                if wants_mipmaps(found.channels[name]):
                    self._buffers[key].build_mipmaps()
            shader[name] = textures[name] = texture
            if sampler and name in shader:
                samplers[shader[name].value] = sampler
        width, height = values["sandbox_size"][:2]
        stretch = width / target.viewport[2], height / target.viewport[3]
        values = {"sandbox_jitter": (0.0, 0.0), "sandbox_stretch": stretch} | values
        values |= channel_values(textures, values["iTime"])
        for name, value in values.items():
            if shader.uniforms.member(name) and name not in found.channels:
                shader[name] = shader.uniforms.fitted(name, value)
        if not shader.drawn:
            for name in shader.unset_uniforms():
                if not any(shader.uniforms.member(name).read()):
                    self._warn(found, f"nothing sets the uniform {name}, so it is 0")
        if self.ctx.fbo is not target:
            target.use()
        for unit, sampler in samplers.items():
            sampler.use(unit)
        shader.draw()
        for unit, sampler in samplers.items():
            sampler.clear(unit)


def _wiring(passes: list[ShaderPass]) -> list[tuple[PassKey, dict[str, InputChannel]]]:
    return [(found.key, found.channels) for found in passes]


def _types_of(uniforms: Mapping[str, OwnUniform]) -> dict[str, str]:
    return {name: uniform.type for name, uniform in uniforms.items()}


def _suspected_cubemap(found: ShaderPass, error: SceneError) -> str | None:
    """The first unwired channel that the error names or, if it names none, that the pass has."""
    named = re.findall(r"\biChannel\d", str(error)) or list(found.channels)
    return next((name for name in named if found.channels.get(name) == InputChannel()), None)
