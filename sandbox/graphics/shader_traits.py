"""What a shader's code says about how nodes can be drawn with it."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Self

from sandbox.bundled import is_shader
from sandbox.glsl.dialect import Stages
from sandbox.glsl.tokens import mentions

# What only a node that is drawn on its own has, or what means something else for it.
_PER_NODE = "u_model", "u_color", "spun", "gl_InstanceID", "gl_PrimitiveID"
_PER_NODE_ATTRIBUTES = "in_offset", "in_scale", "in_axis", "in_angle", "in_tint"


@dataclass(frozen=True, slots=True)
class Traits:
    numbers_instances: bool  # A batch must be drawn in one call, and in its own order.
    numbers_vertices: bool  # Meshes cannot be merged.
    takes_many_nodes: bool  # Nodes that look alike can be the instances of one draw.
    shapes_itself: bool  # It may cover other pixels, or at another depth, than its mesh would.
    takes_maps: bool  # of a glTF material
    takes_material: bool
    has_own_vertex_stage: bool

    @classmethod
    def of(cls, stages: Stages, words: Container[str], uniforms: Container[str]) -> Self:
        """`words` are all those of its code, and `uniforms` those that the compiler has kept."""
        own = {
            stage: [line for line in lines if line.is_authors] for stage, lines in stages.items()
        }
        own_lines = [line for lines in own.values() for line in lines]
        fragment = own.pop("fragment", ())
        ours = {path for path in {line.path for line in fragment} if path and is_shader(path)}
        unbundled = [line for line in fragment if line.path not in ours]
        changes_cover = mentions(unbundled, "discard", "gl_FragDepth")
        is_per_node = mentions(own_lines, *_PER_NODE, *_PER_NODE_ATTRIBUTES)
        takes_maps = "sandbox_base" in words and "color_map" in words
        return cls(
            numbers_instances=mentions(own_lines, "gl_InstanceID"),
            numbers_vertices=mentions(own_lines, "gl_VertexID"),
            takes_many_nodes="sandbox_nodes" in uniforms and not is_per_node,
            shapes_itself=any(own.values()) or changes_cover,
            takes_maps=takes_maps,
            takes_material=takes_maps or "u_alpha_cutoff" in uniforms,
            has_own_vertex_stage=bool(own.get("vertex")),
        )
