"""Radiance pictures, as ffmpeg writes them and as flat rows, and as a sky."""

from pathlib import Path

import numpy as np
import pytest

from sandbox.assets.images import load_texture
from sandbox.assets.media.volumes import load_volume
from sandbox.errors import InputError
from tests.assets.media.support import run_ffmpeg
from tests.tools.render.test_render import shot

HEADER = b"#?RADIANCE\n# a comment\nFORMAT=32-bit_rle_rgbe\n\n"


def test_run_lengths_are_read_as_another_program_wrote_them(write):
    light = (
        np.random.default_rng(5).uniform(1, 2, (9, 300, 3)) * 2.0 ** np.arange(-4, 5)[:, None, None]
    )
    light[:, 100:250] = 3.0
    planes = light.astype("<f4").transpose(2, 0, 1)[[1, 2, 0]]
    source = "-f", "rawvideo", "-pix_fmt", "gbrpf32le", "-s", "300x9", "-i", "-"
    run_ffmpeg(*source, "a.hdr", data=planes.tobytes())
    assert load_texture(Path("a.hdr"))[..., :3] == pytest.approx(light, rel=0.02)
    Path("a.hdr").write_bytes(Path("a.hdr").read_bytes()[:-500])
    with pytest.raises(InputError, match=r"a\.hdr is damaged, cut off"):
        load_texture(Path("a.hdr"))


@pytest.mark.parametrize(
    ("size", "red"),
    [
        (b"-Y 2 +X 3", [[2, 3, 4], [5, 6, 7]]),
        (b"+Y 2 -X 3", [[7, 6, 5], [4, 3, 2]]),
        (b"+X 3 -Y 2", [[2, 4, 6], [3, 5, 7]]),
    ],
)
def test_rows_may_run_any_way(write, size, red):
    pixels = b"".join(bytes([n, 0, 0, 136]) for n in range(2, 8))
    Path("a.hdr").write_bytes(HEADER + size + b"\n" + pixels)
    assert load_texture(Path("a.hdr"))[..., 0].tolist() == red


def test_a_huge_size_is_refused_from_the_header(write):
    Path("a.hdr").write_bytes(HEADER + b"-Y 99999 +X 99999\n")
    with pytest.raises(InputError, match="the limit is"):
        load_texture(Path("a.hdr"))


@pytest.mark.parametrize("hdr", [True, False])
@pytest.mark.slow
def test_a_sky_keeps_its_linear_values(scene, hdr):
    Path("a.hdr").write_bytes(HEADER + b"-Y 2 +X 4\n" + bytes([128, 32, 8, 130]) * 8)
    sky = shot(scene(f"hdr, bloom = {hdr}, 0\ndef setup(self): self.sky('a.hdr')"), "a.exr")
    assert sky[16, 16] == pytest.approx([2, 0.5, 0.125], rel=0.01)


def test_whole_numbers_that_would_be_clipped_are_named(write):
    np.save("v.npy", np.array([[[-1000, 3000]]], "i2"))
    with pytest.raises(InputError, match="int16 values from -1000 to 3000"):
        load_volume(Path("v.npy"))
