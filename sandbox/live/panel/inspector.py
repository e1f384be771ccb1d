"""Looking at any buffer or pass in place of the picture, down to the value of one pixel."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import lru_cache, partial
from typing import Any
from weakref import WeakKeyDictionary

import moderngl
import numpy as np

from sandbox.authored import calling_site
from sandbox.display.input.events import Point
from sandbox.gpu.call_log import LOG, LoggedDraw
from sandbox.gpu.gl import copy_color, copy_depth
from sandbox.gpu.moderngl_calls import framebuffer_of
from sandbox.graphics.passes import Pass
from sandbox.graphics.targets import TargetFormat, make_target
from sandbox.graphics.textures.texture import Texture
from sandbox.inspection.texel_view import CHANNELS, TexelLook, TexelView
from sandbox.live.panel.pixel_reader import Pixel, PixelReader, read_now
from sandbox.measure.spans import PassName
from sandbox.runtime.session import Session
from sandbox.sizes import Size

PICTURE = "the picture"

_DEPTH = "scene: depth"


class Inspector:
    """Shows what is `chosen` over each frame, and keeps the `pixel` under the mouse."""

    def __init__(self, session: Session) -> None:
        display = session.display
        self.chosen = PICTURE
        self.look = TexelLook()
        self.about = ""
        self.odd_values = ""  # as of the last `fit`
        self._session = session
        self._display = display
        self._passes: dict[str, Pass] = {}
        self._copy: moderngl.Framebuffer | None = None
        self._target = lru_cache(maxsize=12)(partial(make_target, display.ctx))
        self._drawn_to: WeakKeyDictionary[moderngl.Framebuffer, str] = WeakKeyDictionary()
        self._wants_fit = False
        self._reader = PixelReader(display.ctx)
        self._view = TexelView(display.ctx)

    @property
    def pixel(self) -> Pixel | None:
        return self._reader.pixel

    def names(self) -> list[str]:
        passes = self._session.timeline.instance.painter.passes
        self._passes = {each.name: each for each in passes}
        unlisted = PassName.BEFORE_DRAW, PassName.UPSCALE, PassName.TILES
        own = [name for name in self._passes if name not in unlisted]
        return [PICTURE, *own[:1], _DEPTH, *own[1:], *dict(self._buffers())]

    def choose(self, name: str) -> None:
        self.chosen = name
        self.look.range = (0.0, 1.0)
        self.odd_values = ""
        self._copy = None
        self._reader.forget()
        self._wants_fit = name == _DEPTH or name not in (PICTURE, *self._passes)
        is_pass = name == _DEPTH or name in self._passes
        self._session.renderer.after_pass = self._keep if is_pass else None

    def watching_frame(self) -> AbstractContextManager[None]:
        """The scene draws one frame in the block, which notes the targets that it draws to."""
        self._copy = None  # The pass may be gone at this frame's quality level.
        return LOG.listening(self._note_target)

    def _note_target(self, draw: LoggedDraw) -> None:
        scope = getattr(draw.owner, "scope", None)
        target = framebuffer_of(scope) if scope else self._display.ctx.fbo
        if target not in self._drawn_to and (site := calling_site()):
            self._drawn_to[target] = f"target of {site.place}"

    def fit(self) -> None:
        """Show the least value as black and the greatest as white, from the next frame on."""
        self._wants_fit = True

    def draw(self, mouse: Point | None) -> None:
        """Draw the chosen buffer over the finished picture.

        With a `mouse`, also read that pixel.
        """
        lags = self._session.profiler.timer.overlaps_cpu
        if self.chosen == PICTURE:
            self._reader.read(self._display.screen, self._display.size, mouse, "f1", lags)
            self._display.finish_reading()
            return
        if (texture := self._texture()) is None:
            self.choose(PICTURE)
            return
        ctx = self._display.ctx
        source = ctx.framebuffer((), texture) if texture.depth else ctx.framebuffer(texture)
        stored_as = "depth" if texture.depth else texture.dtype
        read_as = "depth" if texture.depth else f"{texture.dtype[0]}4"  # four bytes a component
        self.about = f"{texture.width}x{texture.height}, {stored_as}"
        self.look.zoom = zoom_to_fit(texture.size, self._display.size)
        mouse = mouse and zoomed(mouse, self.look.zoom)
        self._reader.read(source, texture.size, mouse, read_as, lags)
        if self._wants_fit:
            self._fit(read_now(source, (0, 0, texture.width, texture.height), read_as), texture)
        self._display.screen.use()
        self._view.draw(texture, self.look)

    def _fit(self, values: np.ndarray, texture: moderngl.Texture) -> None:
        self._wants_fit = False
        counts = {"NaN": np.isnan(values), "infinite": np.isinf(values)}
        found = ((name, int(odd.any(axis=1).sum())) for name, odd in counts.items())
        self.odd_values = ", ".join(f"{count:,} pixels {name}" for name, count in found if count)
        channel = CHANNELS.index(self.look.channel)
        shown = values[:, channel - 1] if channel and not texture.depth else values[:, :3]
        shown = shown[np.isfinite(shown)]
        if texture.depth:
            shown = shown[shown < 1]  # The far plane would take up the whole range.
        if texture.dtype != "f1" and shown.size and shown.min() < shown.max():
            self.look.range = float(shown.min()), float(shown.max())

    def _texture(self) -> Any:
        if copy := self._copy:
            return copy.depth_attachment or copy.color_attachments[0]
        return dict(self._buffers()).get(self.chosen)

    def _keep(self, each: Pass) -> None:
        """Copy the chosen pass's picture, since a later pass will use the same target."""
        target = each.target
        is_depth = self.chosen == _DEPTH
        if each.name != (PassName.SCENE if is_depth else self.chosen):
            return
        if target is self._display.screen:
            return
        dtype = target.color_attachments[0].dtype
        wanted = TargetFormat(target.size, dtype, colors=0 if is_depth else 1, depth=is_depth)
        self._copy = self._target(wanted)
        if is_depth:
            copy_depth(self._copy, target)
        else:
            copy_color(self._copy, target, target.size)

    def _buffers(self) -> Iterator[tuple[str, moderngl.Texture]]:
        """Yield the scene's own textures with their names, however it made them."""
        instance = self._session.timeline.instance
        yield from ((name, newest()) for name, newest in instance.stage.buffers.items())
        held = dict(_members(vars(instance.scene)))
        for number, framebuffer in enumerate(instance.stage.framebuffers, 1):
            if not any(framebuffer is other for other in held.values()):
                held[framebuffer.name or f"framebuffer {number}"] = framebuffer
        for target, name in self._drawn_to.items():
            if not any(target is other for other in held.values()):
                held[name if name not in held else f"{name}, {target.glo}"] = target
        for name, value in held.items():
            if value is not self._display.screen and value is not instance.stage.target:
                yield from ((name + part, texture) for part, texture in _textures_of(value))


def zoomed(mouse: Point, zoom: Point) -> Point:
    """Turn fractions of the window into fractions of the buffer."""
    return 0.5 + (mouse[0] - 0.5) * zoom[0], 0.5 + (mouse[1] - 0.5) * zoom[1]


def zoom_to_fit(size: Size, window: Size) -> Point:
    """The zoom that keeps a buffer's shape. A thin strip, such as a table, is stretched."""
    wider = size[0] / size[1] * window[1] / window[0]
    is_kept = 1.02 < max(wider, 1 / wider) < 8
    return (max(1.0, 1 / wider), max(1.0, wider)) if is_kept else (1.0, 1.0)


def _members(attributes: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in attributes.items():
        if isinstance(value, list | tuple) and len(value) <= 16:
            yield from ((f"{name}[{place}]", member) for place, member in enumerate(value))
        elif isinstance(value, dict) and len(value) <= 16 and not name.startswith("_"):
            yield from ((f"{name}[{key}]", member) for key, member in value.items())
        else:
            yield name, value


def _textures_of(value: Any) -> Iterator[tuple[str, moderngl.Texture]]:
    parts: dict[str, Any] = {"": value.gl if type(value) is Texture else value}
    if isinstance(value, moderngl.Framebuffer):
        colors = value.color_attachments or ()
        parts = {f": color {n}" if len(colors) > 1 else "": each for n, each in enumerate(colors)}
        parts[": depth"] = value.depth_attachment
    for name, texture in parts.items():
        if isinstance(texture, moderngl.Texture) and not texture.samples:
            yield name, texture
