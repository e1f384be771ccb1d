"""What moderngl's calls tell the call log. Like the adapter, it uses moderngl's private parts."""

import math
import sys
from functools import cache, partial
from typing import Any, NamedTuple

import moderngl

from sandbox.authored import Site, innermost_site
from sandbox.gpu.adapter import TEXTURES, before_calls, patch
from sandbox.gpu.call_log import LOG, LoggedDraw

# Each maker's kind of object, and the place of `data` among its arguments.
_MAKERS = {
    "buffer": ("buffer", 0),
    "texture": ("texture", 2),
    "texture3d": ("texture", 2),
    "texture_array": ("texture", 2),
    "texture_cube": ("texture", 2),
    "depth_texture": ("texture", 1),
    "depth_texture_cube": ("texture", 1),
    "renderbuffer": ("renderbuffer", None),
    "depth_renderbuffer": ("renderbuffer", None),
    "framebuffer": ("framebuffer", None),
    "empty_framebuffer": ("framebuffer", None),
    "_vertex_array": ("vertex array", None),
    "program": ("program", None),
    "compute_shader": ("program", None),
    "sampler": ("sampler", None),
    "query": ("query", None),
}
_RELEASED = (
    *TEXTURES,
    moderngl.Buffer,
    moderngl.ComputeShader,
    moderngl.Framebuffer,
    moderngl.Program,
    moderngl.Renderbuffer,
    moderngl.Sampler,
    moderngl.VertexArray,
)
_STAGES = "vertex_shader", "fragment_shader", "geometry_shader"


class Recipe(NamedTuple):
    """How a program was made, so that a tool can make it again with changes."""

    options: dict[str, Any]  # of `ctx.program`
    site: Site


def recipe_of(program: object) -> Recipe | None:
    recipe: Recipe | None = getattr(program, "__dict__", {}).get("sandbox_recipe")
    return recipe


def framebuffer_of(scope: Any) -> moderngl.Framebuffer:
    framebuffer: moderngl.Framebuffer = scope._framebuffer
    return framebuffer


def twin_array(drawn: Any, program: moderngl.Program) -> moderngl.VertexArray:
    """One with the same buffers, for a program that has the same attributes."""
    indices = drawn.index_buffer, drawn.index_element_size
    twin: moderngl.VertexArray = drawn.ctx._vertex_array(program, drawn._content, *indices, True)
    return twin


@cache
def log_moderngl() -> None:
    """Log moderngl's calls from now on, for the whole process."""
    for name, (kind, data_place) in _MAKERS.items():
        patch({moderngl.Context: (name,)}, partial(_making, kind, data_place))
    patch({moderngl.Context: ("program",)}, _keeping_recipe)
    before_calls({moderngl.Context: ("gc",)}, _note_collection)
    before_calls(dict.fromkeys(_RELEASED, ("release",)), lambda made: LOG.remove_object(made.mglo))
    patch({moderngl.VertexArray: ("render",)}, _rendering)
    patch({moderngl.VertexArray: ("transform",)}, _transforming)
    patch({moderngl.VertexArray: ("render_indirect",)}, partial(_running, 1))
    patch({moderngl.ComputeShader: ("run", "run_indirect")}, partial(_running, 0))
    patch({moderngl.Buffer: ("orphan",)}, _orphaning)
    patch(dict.fromkeys(TEXTURES, ("build_mipmaps",)), _building_mipmaps)
    patch({moderngl.Buffer: ("write", "write_chunks")}, partial(_writing, 0))
    for texture in TEXTURES:
        data_place = 1 if texture is moderngl.TextureCube else 0
        patch({texture: ("write",)}, partial(_writing, data_place))


def _rendering(method: Any) -> Any:
    def render(
        self: Any, mode: int | None = None, vertices: int = -1, first: int = 0, instances: int = -1
    ) -> None:
        if LOG.listeners:
            given = mode, vertices, first, instances
            with LOG.heard(LoggedDraw("render", self, given)):
                method(self, *given)
        else:
            method(self, mode, vertices, first, instances)
        each = self.mglo.vertices if vertices < 0 else int(vertices)
        LOG.vertices += each * (self.mglo.instances if instances < 0 else int(instances))
        LOG.draws += 1

    return render


def _transforming(method: Any) -> Any:
    def transform(
        self: Any,
        buffer: object,
        mode: int | None = None,
        vertices: int = -1,
        first: int = 0,
        instances: int = -1,
        buffer_offset: int = 0,
    ) -> None:
        with LOG.heard(LoggedDraw("transform", self)):
            method(self, buffer, mode, vertices, first, instances, buffer_offset)
        each = self.vertices if vertices < 0 else int(vertices)
        LOG.vertices += each * (self.instances if instances < 0 else int(instances))
        LOG.draws += 1

    return transform


def _running(draws: int, method: Any) -> Any:
    """A dispatch is no draw, but listeners hear of it."""

    def call(self: Any, *arguments: Any, **options: Any) -> None:
        with LOG.heard(LoggedDraw(method.__name__, self)):
            method(self, *arguments, **options)
        LOG.draws += draws

    return call


def _writing(place: int, method: Any) -> Any:
    def call(self: Any, *arguments: Any, **options: Any) -> None:
        method(self, *arguments, **options)
        _note_upload(arguments[place] if len(arguments) > place else options["data"])

    return call


def _note_upload(data: Any) -> None:
    # From one of moderngl's buffers, the data is on the GPU already.
    if data is not None and not isinstance(data, moderngl.Buffer):
        LOG.upload(data, memoryview(data).nbytes)


def _making(kind: str, data_place: int | None, method: Any) -> Any:
    def call(ctx: Any, *arguments: Any, **options: Any) -> Any:
        made = method(ctx, *arguments, **options)
        LOG.add_object(made.mglo, kind)
        if kind == "buffer":
            LOG.set_size(made.mglo, made.size)
        elif kind in ("texture", "renderbuffer"):
            LOG.set_size(made.mglo, _image_bytes(made, made.size))
        if data_place is not None:
            is_in_place = len(arguments) > data_place
            _note_upload(arguments[data_place] if is_in_place else options.get("data"))
        return made

    return call


def _image_bytes(image: Any, size: tuple[int, ...]) -> int:
    faces = 6 if isinstance(image, moderngl.TextureCube) else 1
    samples = getattr(image, "samples", 0) or 1
    return int(math.prod(size) * image.components * int(image.dtype[-1]) * faces * samples)


def _building_mipmaps(method: Any) -> Any:
    def call(self: Any, *arguments: Any, **options: Any) -> None:
        method(self, *arguments, **options)
        # The layers of an array do not shrink.
        halved = 2 if isinstance(self, moderngl.TextureArray) else 3
        shrinking = self.size[:halved]
        for level in range(1, int(max(shrinking)).bit_length()):
            size = (*(max(1, side >> level) for side in shrinking), *self.size[halved:])
            LOG.set_size(self.mglo, _image_bytes(self, size), level)

    return call


def _orphaning(method: Any) -> Any:
    def orphan(self: Any, size: int = -1) -> None:
        method(self, size)
        if size > 0:
            LOG.set_size(self.mglo, int(size))

    return orphan


def _keeping_recipe(method: Any) -> Any:
    def call(ctx: Any, *arguments: Any, **options: Any) -> Any:
        program = method(ctx, *arguments, **options)
        options |= zip(_STAGES, arguments, strict=False)
        # The sandbox's own shaders are given as bytes.
        is_text = all(isinstance(options.get(stage), str) for stage in _STAGES[:2])
        site = innermost_site(sys._getframe()) if is_text else None
        if site and len(arguments) <= len(_STAGES):
            program.sandbox_recipe = Recipe(options, site)
        return program

    return call


def _note_collection(ctx: moderngl.Context) -> None:
    for dropped in list(ctx.objects):
        LOG.remove_object(dropped)
