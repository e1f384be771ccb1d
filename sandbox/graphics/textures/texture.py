"""Textures that follow the quality level."""

from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakSet

import moderngl
import numpy as np
from numpy.typing import ArrayLike

from sandbox.assets.images import as_pixels
from sandbox.errors import InputError
from sandbox.gpu.adapter import TEXTURE_UPLOAD
from sandbox.gpu.driver import driver_of
from sandbox.gpu.gl import mirror_texture
from sandbox.measure.spans import doing
from sandbox.quality.levels import Filtering
from sandbox.world.model.surface import Map, Shrinking

_FILTERS: dict[Filtering, tuple[int, int]] = {
    "nearest": (moderngl.NEAREST, moderngl.NEAREST),
    "linear": (moderngl.LINEAR, moderngl.LINEAR),
    "trilinear": (moderngl.LINEAR_MIPMAP_LINEAR, moderngl.LINEAR),
    "anisotropic": (moderngl.LINEAR_MIPMAP_LINEAR, moderngl.LINEAR),
}
_SHRINKING: dict[Shrinking | None, int] = {
    "nearest": moderngl.NEAREST,
    "linear": moderngl.LINEAR,
    None: moderngl.NEAREST_MIPMAP_LINEAR,
}
_ANISOTROPY = 8.0
_SRGB8_ALPHA8 = 0x8C43
_GREY_SWIZZLES = {1: "RRR1", 2: "RRRG"}


class TextureOptions(NamedTuple):
    """How a file's pixels are to be taken."""

    is_upside_down: bool = False
    srgb: bool = False


AS_STORED = TextureOptions()


class Texture:
    """A texture whose rows are given top first, with v = 1 at the top.

    Any other attribute is that of the moderngl texture.
    """

    def __init__(
        self, ctx: moderngl.Context, pixels: ArrayLike, filtering: Filtering, srgb: bool = False
    ) -> None:
        """With `srgb`, RGB or RGBA bytes are turned into light before they are filtered."""
        array = as_pixels(pixels)
        height, width, channels = self.shape = array.shape
        largest = ctx.info["GL_MAX_TEXTURE_SIZE"]
        if max(width, height) > largest:
            raise InputError(f"a texture is {width}x{height}; this GPU takes {largest} a side")
        self._dtype = array.dtype
        self._needs_guard = driver_of(ctx).has_unbounded_anisotropy
        self.gl = ctx.texture(
            (width, height),
            channels,
            dtype=f"f{array.itemsize}",
            internal_format=_SRGB8_ALPHA8 if srgb else None,
        )
        self.use = self.gl.use  # Every draw asks for it.
        if channels in _GREY_SWIZZLES:
            self.gl.swizzle = _GREY_SWIZZLES[channels]
        self.is_light = False  # True if it is linear, and not as displayed
        self.revision = 0  # grows with each write
        self.pinned: Filtering | None = None
        self._chosen: dict[str, Any] = {}
        self._filtering: Filtering = "trilinear"  # Mipmaps now, so a level change need not wait.
        self.write(array)
        self.follow(filtering)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("gl"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        if not isinstance(getattr(moderngl.Texture, name, None), property):
            super().__setattr__(name, value)
            return
        setattr(self.gl, name, value)
        if name in ("filter", "anisotropy"):  # From now on, the quality level leaves it alone.
            self._chosen[name] = value
            self.follow(self._filtering)

    def write(self, pixels: ArrayLike | bytes) -> None:
        """Replace the picture with one of the same shape."""
        with doing(TEXTURE_UPLOAD):
            if isinstance(pixels, bytes | bytearray | memoryview):
                pixels = np.frombuffer(pixels, self._dtype).reshape(self.shape)
            array = as_pixels(pixels)
            if array.shape != self.shape:
                raise ValueError(f"this texture's shape is {self.shape}, not {array.shape}")
            if array.dtype != self._dtype:
                array = array / 255 if array.dtype == np.uint8 else array.clip(0, 1) * 255 + 0.5
            opaque = 255 if self._dtype == np.uint8 else 1
            self.translucent = self.shape[2] in (2, 4) and bool(array[:, :, -1].min() < opaque)
            self.upload(np.ascontiguousarray(array[::-1], self._dtype).data)

    def upload(self, rows: bytes | memoryview) -> None:
        """Upload rows as OpenGL takes them, the bottom one first."""
        self.gl.write(rows)
        self._mipmaps_stale = True
        self.revision += 1
        self.follow(self._filtering)

    def pin(self, filtering: Filtering) -> None:
        """Keep this filtering at every quality level, as data and pixel art need."""
        if filtering not in _FILTERS:
            hint = "; 'trilinear' has mipmaps" if "mip" in str(filtering).lower() else ""
            raise ValueError(f"pin takes {', '.join(map(repr, _FILTERS))}, not {filtering!r}{hint}")
        self.pinned = filtering
        self._chosen = {}
        self.follow(filtering)

    def follow(self, filtering: Filtering) -> None:
        filtering = self._filtering = self.pinned or filtering
        filters = self._chosen.get("filter", _FILTERS[filtering])
        if self._mipmaps_stale and filters[0] not in (moderngl.NEAREST, moderngl.LINEAR):
            self.gl.build_mipmaps()
            self._mipmaps_stale = False
        self.gl.filter = filters
        self.set_as_picture(False)

    @property
    def follows_quality(self) -> bool:
        return not self.pinned and "filter" not in self._chosen

    @property
    def differs_as_picture(self) -> bool:
        if self._filtering == "nearest":
            return self.follows_quality
        return self._needs_guard and self._filtering == "anisotropic"

    def set_as_picture(self, is_picture: bool) -> None:
        """Say whether lit.frag is about to sample it.

        Any other shader may take it for data, which a quality level must not make nearest. And only
        lit.frag limits its footprint, as llvmpipe's anisotropic filter needs.
        """
        if self._filtering == "nearest" and self.follows_quality:
            self.gl.filter = _FILTERS["nearest" if is_picture else "linear"]
        safe = is_picture or not self._needs_guard
        wanted = self._filtering == "anisotropic" and "filter" not in self._chosen
        self.gl.anisotropy = self._chosen.get("anisotropy", _ANISOTROPY if safe and wanted else 1.0)


class Textures:
    """Every texture that is still in use, so that a level change reaches them all."""

    def __init__(self, ctx: moderngl.Context) -> None:
        self._ctx = ctx
        self._filtering: Filtering = "linear"
        self._alive: WeakSet[Texture] = WeakSet()
        self._of_maps: WeakKeyDictionary[Map, dict[bool, Texture]] = WeakKeyDictionary()

    @cached_property
    def blank(self) -> Texture:
        return self.create(np.full((1, 1, 3), 255, "u1"))

    @property
    def any_follows_quality(self) -> bool:
        return any(each.follows_quality and each.gl.size != (1, 1) for each in self._alive)

    def create(self, pixels: ArrayLike, srgb: bool = False) -> Texture:
        texture = Texture(self._ctx, pixels, self._filtering, srgb)
        self._alive.add(texture)
        return texture

    def of_map(self, source: Map, srgb: bool = False) -> Texture:
        made = self._of_maps.setdefault(source, {})
        if srgb not in made:
            texture = made[srgb] = self.create(source.pixels, srgb)
            texture.repeat_x, texture.repeat_y = (wrap != "clamp" for wrap in source.wraps)
            for axis, wrap in enumerate(source.wraps):
                if wrap == "mirror":
                    mirror_texture(texture.gl, axis)
            if source.is_blocky or source.shrinking:
                enlarging = moderngl.NEAREST if source.is_blocky else moderngl.LINEAR
                texture.filter = _SHRINKING[source.shrinking], enlarging
        return made[srgb]

    def follow(self, filtering: Filtering) -> None:
        if filtering != self._filtering:
            self._filtering = filtering
            for texture in self._alive:
                texture.follow(filtering)
