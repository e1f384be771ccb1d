"""Filling in the uniforms that a shader gets just by declaring them."""

from collections.abc import Callable

from sandbox.glsl.automatic_uniforms import AUTOMATIC_UNIFORMS, names_of
from sandbox.gpu.adapter import uniform_writer
from sandbox.graphics.frame_uniforms import FrameUniforms
from sandbox.graphics.uniform_table import UniformTable
from sandbox.world.item import UniformValues

SKY_SAMPLER = "sandbox_lighting_sky"

_LIGHTING_PREFIX = "sandbox_lighting_"
_FORMATS = {"float": "1f", "int": "1i", "vec2": "2f", "vec3": "3f", "mat4": "16f"}

_Writer = Callable[[bytes], None]


class AutomaticFeed:
    """Feeds one shader. Call `follow` with each new program, and `refresh` before a draw.

    The view's and the lights' values are written only when they have changed.
    """

    def __init__(self, frame: FrameUniforms) -> None:
        self._frame = frame

    def follow(self, uniforms: UniformTable, is_shadertoy: bool) -> None:
        """Sort a program's uniforms by how often they change."""
        members = uniforms.members
        self._uniforms = uniforms
        self._per_draw: dict[str, tuple[_Writer, Callable[[], bytes]]] = {}
        self._per_view: dict[str, _Writer] = {}
        for name in members.keys() & names_of("sandbox"):
            _, meaning, (kind,) = AUTOMATIC_UNIFORMS[name]
            if members[name].fmt != _FORMATS[kind]:
                continue
            if meaning == "camera":
                self._per_view[name] = uniform_writer(members[name])
            else:
                self._per_draw[name] = uniform_writer(members[name]), self._frame.packer(meaning)
        if write := uniforms.writer("sandbox_hdr"):
            self._per_view["sandbox_hdr"] = write
        shadertoy_names = [*names_of("shadertoy"), "sandbox_size"] if is_shadertoy else []
        self._of_shadertoy = members.keys() & shadertoy_names
        # Each of these has the value that was last written.
        self._of_lighting = {name: None for name in members if name.startswith(_LIGHTING_PREFIX)}
        self._written_view: object = None
        self._written_lighting: object = None

    def __contains__(self, name: str) -> bool:
        return name in self._per_draw or name in self._per_view

    def release(self, name: str) -> None:
        """Stop feeding a uniform, since its author sets it."""
        self._per_draw.pop(name, None)
        self._per_view.pop(name, None)
        self._of_shadertoy.discard(name)

    def refresh(self) -> None:
        """Fill in the uniforms for this frame and view."""
        frame = self._frame
        for write, packer in self._per_draw.values():
            write(packer())
        if self._per_view and (view := frame.of_view()) is not self._written_view:
            self._written_view = view
            for name, write in self._per_view.items():
                write(view[name])
        if self._of_lighting and frame.lighting.uniforms is not self._written_lighting:
            self._feed_lighting(frame.lighting.uniforms)
        if self._of_shadertoy:
            uniforms = self._uniforms
            values = frame.values.of_shadertoy(frame.size(), uniforms.given_textures())
            for name in self._of_shadertoy:
                uniforms.set(name, uniforms.fitted(name, values[name]))

    def _feed_lighting(self, values: UniformValues) -> None:
        self._written_lighting = values
        for name, written in self._of_lighting.items():
            value = values.get(name)
            if value != written:
                self._of_lighting[name] = value
                self._uniforms.feed(name, value)
        self._frame.lighting.is_sky_read |= SKY_SAMPLER in self._of_lighting
