"""What a shader's code says about how nodes can be drawn with it."""

import re
from collections.abc import Container
from dataclasses import dataclass
from typing import Self

from sandbox import bundled
from sandbox.glsl.dialect import Stages
from sandbox.glsl.source import joined

# What only a node that is drawn on its own has, or what means something else for it.
_PER_NODE = re.compile(
    r"\b(u_model|u_color|in_(offset|scale|axis|angle|tint)|spun|gl_InstanceID|gl_PrimitiveID)\b"
)
_CHANGES_COVER = re.compile(r"\b(discard|gl_FragDepth)\b")


@dataclass(frozen=True, slots=True)
class Traits:
    numbers_instances: bool  # A batch must be drawn in one call, and in its own order.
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
        own_code = joined([line for lines in own.values() for line in lines])
        fragment = [line for line in own.pop("fragment", ()) if line.path]
        has_other_stage = any(line.path for lines in own.values() for line in lines)
        changes_cover = any(
            _CHANGES_COVER.search(line.text) and not (line.path and bundled.is_shader(line.path))
            for line in fragment
        )
        takes_maps = "sandbox_base" in words and "color_map" in words
        return cls(
            numbers_instances="gl_InstanceID" in own_code,
            takes_many_nodes="sandbox_nodes" in uniforms and not _PER_NODE.search(own_code),
            shapes_itself=has_other_stage or changes_cover,
            takes_maps=takes_maps,
            takes_material=takes_maps or "u_alpha_cutoff" in uniforms,
            has_own_vertex_stage=bool(own.get("vertex")),
        )
