"""The uniforms that a node has for itself."""

from collections.abc import Callable, Set

from sandbox.errors import SceneError
from sandbox.graphics.shader import Shader
from sandbox.hints import on_behalf_of
from sandbox.world.item import Item


class NodeUniforms:
    """No node inherits another's values. While nodes of one shader set the same `names`, each just
    writes over the last; `restore` must come before anything else is drawn.
    """

    def __init__(self) -> None:
        self.names: Set[str] = frozenset()
        self._restore: Callable[[], None] | None = None

    def switch_to(self, shader: Shader, names: Set[str]) -> None:
        self.restore()
        self.names = frozenset(names)
        self._restore = shader.uniforms.restorer(names) if names else None

    def restore(self) -> None:
        if self._restore:
            self._restore()
            self._restore = None
            self.names = frozenset()


def set_checked(shader: Shader, item: Item, name: str, warn: bool) -> None:
    """For a value that the quick setter refused. Errors name the line that added the item."""
    try:
        with on_behalf_of(item.site):
            shader.set_for_now(name, item.uniforms[name], warn)
    except ValueError as error:
        place = f"{item.site.full_place}: " if item.site else ""
        raise SceneError(f"{place}in the uniforms of the node added here: {error}") from None
