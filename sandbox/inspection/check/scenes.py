"""Naming a scene's draws in its author's words."""

import sys
from collections.abc import Callable

import numpy as np

from sandbox.authored import Site, authored_stack
from sandbox.glsl.source import Line
from sandbox.gpu.call_log import LoggedDraw
from sandbox.inspection.check.findings import Kind, Loss
from sandbox.inspection.check.lines import Drawer
from sandbox.runtime.session import Session
from sandbox.world import rows as columns
from sandbox.world.item import Item


def scene_drawers(session: Session) -> Callable[[LoggedDraw], Drawer | None]:
    """A draw is a node's, a Python line's or a shader file's, or else the sandbox's own."""

    def drawer_of(draw: LoggedDraw) -> Drawer | None:
        stage = session.stage
        shader = stage.assets.shader_of(draw.owner) if draw.owner else None
        if item := session.renderer.nodes.surfaces.item:
            is_lit = bool(stage.lighting and not shader and item.cells[columns.COLOR][:3].any())
            return (
                Drawer(item.site, _name_of(item), _flaw_of(item), is_lit, True)
                if item.site
                else None
            )
        if sites := authored_stack(sys._getframe()):
            return Drawer(sites[0], is_ours=bool(shader), stack=tuple(sites))
        lines = shader.stages.get("fragment", []) if shader else []
        return next(
            (Drawer(_site_of(n), is_ours=True) for n in reversed(lines) if _has_main(n)), None
        )

    return drawer_of


def _has_main(line: Line) -> bool:
    return line.is_authors and "main" in line.text


def _site_of(line: Line) -> Site:
    return Site("main", str(line.path), line.number, line.number)


def _name_of(item: Item) -> str:
    if item.site and item.name != item.site.place:
        return f"`{item.name}`"
    return f"the {item.mesh.shape if item.mesh else 'node'}"


def _flaw_of(item: Item) -> Loss | None:
    """It explains a node that is lost, and says nothing of one that shows."""
    holder: Item | None = item
    while holder:
        whose = "has" if holder is item else "has a parent with"
        if not np.isfinite(holder.cells[columns.POSITION]).all():
            return Loss(Kind.CLIPPED, f"{whose} a position that is NaN or infinite")
        if not holder.cells[columns.SCALE].all():
            return Loss(Kind.CLIPPED, f"{whose} a scale of 0")
        holder = holder.parent
    if not item.cells[columns.COLOR][3]:
        return Loss(Kind.NO_COLOR, "has an alpha of 0")
    return None
