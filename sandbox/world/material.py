"""How a surface is drawn, apart from its shape and its place."""

from dataclasses import dataclass
from typing import Any


@dataclass(eq=False)
class Material:
    """The shader and the texture belong to `graphics`; here they are only carried."""

    shader: Any = None  # None for the default one
    texture: Any = None  # None for the mesh's own, if it has any
    uniforms: dict[str, Any] | None = None
