"""The texture behind each channel of a shader file."""

from typing import Any

import moderngl
import numpy as np
from PIL import Image

from sandbox.assets.images import load_texture, noise
from sandbox.errors import InputError
from sandbox.glsl.key_codes import KEY_CODES
from sandbox.gpu.gl import mirror_sampler
from sandbox.graphics.assets import Assets
from sandbox.graphics.textures.texture import AS_STORED, TextureOptions
from sandbox.scene.viewers.channels import InputChannel
from sandbox.scene.viewers.feedback import FACES
from sandbox.world.arrays import Floats, Pixels
from sandbox.world.color import to_linear

# Its waveform, and its spectrum.
_SILENCE = np.array([[(128, 0, 0)] * 512, [(0, 0, 0)] * 512], "u1")


class Keyboard:
    """A column for each key; the rows are held, just pressed, toggled and just released."""

    def __init__(self, ctx: moderngl.Context, rows: int) -> None:
        self._states = np.zeros((4, 256), "u1")
        self._edges = self._states[1::2].copy()  # the presses and releases that were last uploaded
        self._rows = rows
        self.texture = ctx.texture((256, rows), 1, bytes(256 * rows))
        self.texture.filter = moderngl.NEAREST, moderngl.NEAREST

    def note(self, held: set[str], pressed: frozenset[str]) -> None:
        now = [KEY_CODES[key] for key in held | pressed if key in KEY_CODES]
        new = [KEY_CODES[key] for key in pressed if key in KEY_CODES]
        down, just_pressed, toggled, released = self._states
        released |= down
        released[now] = 0
        down[:] = 0
        down[now] = 255
        just_pressed[new] = 255
        toggled[new] ^= 255

    def upload(self) -> None:
        """Send the keys to the texture. A press or a release shows in one upload only."""
        self.texture.write(self._states[: self._rows])
        self._edges[:] = self._states[1::2]
        self._states[1::2] = 0

    def undo_upload(self) -> None:
        self._states[1::2] = self._edges


def texture_for(channel: InputChannel, ctx: moderngl.Context, assets: Assets) -> Any:
    """The texture of a channel that has a file or a stand-in."""
    options = channel.options
    how = TextureOptions(options.get("vflip") == "false", options.get("srgb") == "true")
    is_one_file = len(channel.images) == 1 and channel.shape != "samplerCube"
    if is_one_file and (media := assets.media(channel.images[0], how)):
        if wants_mipmaps(channel):
            media.pin("trilinear")
        return media
    if channel.kind == "sound":
        return assets.texture(_SILENCE)
    if channel.shape == "sampler3D":
        return ctx.texture3d((32, 32, 32), 4, noise(256)[:128].tobytes())
    if channel.shape == "samplerCube":
        return _cubemap(channel, ctx)
    if not channel.images:
        stand_in = assets.texture(np.zeros((1, 1, 4), "u1") if _is_black(channel) else "noise")
        # Shaders make smooth noise of it.
        stand_in.pin("trilinear" if "minfilter" in options else "linear")
        return stand_in
    if how == AS_STORED:
        texture = assets.texture(channel.images[0])
    else:
        pixels = _as_sampled(load_texture(channel.images[0]), channel)
        texture = assets.texture(pixels[::-1] if how.is_upside_down else pixels)
    if wants_mipmaps(channel):
        texture.pin("trilinear")
    return texture


def _cubemap(channel: InputChannel, ctx: moderngl.Context) -> moderngl.TextureCube:
    faces = _faces([load_texture(path) for path in channel.images], channel)
    if _is_black(channel):
        faces = np.zeros_like(faces)
    if channel.options.get("vflip") == "true":  # Shadertoy turns the whole cube upside down.
        faces = faces[[0, 1, 3, 2, 4, 5], ::-1]
    pixels = _as_sampled(faces, channel)
    cube = ctx.texture_cube(pixels.shape[1:3], 4, pixels.tobytes(), dtype=f"f{pixels.itemsize}")
    cube.build_mipmaps()
    return cube


def _is_black(channel: InputChannel) -> bool:
    return channel.options.get("stand-in") == "black"


def sampler_for(channel: InputChannel, ctx: moderngl.Context) -> moderngl.Sampler | None:
    """A sampler for this channel alone, since two may read one texture in different ways."""
    options = channel.options
    if channel.is_keyboard or not options.keys() & {"minfilter", "magfilter", "wrapmode"}:
        return None
    is_sharp = "nearest" in (options.get("minfilter"), options.get("magfilter"))
    large = moderngl.NEAREST if is_sharp else moderngl.LINEAR
    small = moderngl.LINEAR_MIPMAP_LINEAR if wants_mipmaps(channel) else large
    usual_wrap = "clamp" if channel.buffer or channel.kind == "sound" else "repeat"
    wrap = options.get("wrapmode", usual_wrap)
    sampler = ctx.sampler(filter=(small, large), compare_func="")
    sampler.repeat_x = sampler.repeat_y = sampler.repeat_z = wrap != "clamp"
    if wrap == "mirror":
        mirror_sampler(sampler)
    return sampler


def wants_mipmaps(channel: InputChannel) -> bool:
    return "mipmap" in channel.options.get("minfilter", "") and channel.shape != "sampler3D"


def _as_sampled(pixels: Pixels, channel: InputChannel) -> Pixels:
    if channel.options.get("srgb") != "true" or pixels.dtype != np.uint8:
        return pixels
    values = pixels / np.float32(255)
    values[..., :3] = to_linear(values[..., :3])
    return np.asarray(values, "f4")


def _faces(images: list[Pixels], channel: InputChannel) -> Pixels:
    """A cubemap's six faces, top row first: from six images, one panorama, or a plain sky."""
    if len(images) == 6:
        side = images[0].shape[0]
        if all(image.dtype == np.uint8 for image in images):
            return np.array([Image.fromarray(image).resize((side, side)) for image in images])
        if any(image.dtype != np.float32 or image.shape[:2] != (side, side) for image in images):
            raise InputError(f"{channel.images[0]}: HDR faces must be six squares of one size")
        return np.array(images)
    if not images:
        x, y, z = _directions(64)
        ground, haze, sky = np.array([(70, 60, 50, 255), (225, 220, 215, 255), (70, 120, 210, 255)])
        quarters = 0.9 + 0.1 * np.sign(x * z)[..., None] * (1, 1, 1, 0)
        far = np.where(y[..., None] > 0, sky, ground) * quarters
        faces = np.asarray(haze + (far - haze) * np.sqrt(abs(y))[..., None], "u1")
        faces[..., 3] = 255
        return faces
    height, width, _ = images[0].shape
    if width != 2 * height:
        raise InputError(
            f"{channel.images[0]}: a cubemap is six images, or one twice as wide as high"
        )
    x, y, z = _directions(max(1, height // 2))
    rows = np.arccos(y) / np.pi * height
    columns = (np.arctan2(x, -z) / (2 * np.pi) + 0.5) * width
    return np.asarray(images[0][rows.astype(int).clip(0, height - 1), columns.astype(int) % width])


def _directions(side: int) -> Floats:
    """The x, y and z of the direction of every texel of every face."""
    t, s = (np.indices((side, side)) + 0.5) / side * 2 - 1
    rays = np.einsum("kij,fkc->cfij", np.array([s, t, np.ones_like(s)]), FACES)
    return np.asarray(rays / np.linalg.norm(rays, axis=0))
