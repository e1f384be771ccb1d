"""Sounds and videos whose every moment can be told from the others."""

import subprocess
import wave
from pathlib import Path

import numpy as np

from sandbox.assets.media.ffmpeg import ffmpeg

RATE = 44100
SHOW = "void mainImage(out vec4 o, vec2 p) { o = texture(iChannel0, p / iResolution.xy); }"


def write_wav(name, samples, rate=RATE):
    samples = np.asarray(samples)
    with wave.open(name, "wb") as file:
        file.setparams((samples.ndim, 2, rate, 0, "NONE", ""))
        file.writeframes(np.round(samples * 32767).astype("<i2").tobytes())
    return Path(name).absolute()


def rising_tones(seconds):
    """Bin 40 for the first half second, then 80, and so on."""
    places = np.arange(seconds * RATE)
    return 0.05 * np.sin(2 * np.pi * 40 * (1 + places // (RATE // 2)) * places / 2048)


def run_ffmpeg(*arguments, data=None):
    command = [*ffmpeg("a test"), *map(str, arguments)]
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


def numbered_frames(count):
    """Each has its number in eight stripes of its top half, and a dark lower half."""
    frames = np.zeros((count, 32, 128, 3), "u1")
    bits = np.arange(count)[:, None] >> np.arange(128) // 16 & 1
    frames[:, :16] = 255 * bits[:, None, :, None]
    return frames


def write_video(name, count, *options, fps=25):
    source = f"-f rawvideo -pix_fmt rgb24 -s 128x32 -r {fps} -i -".split()
    run_ffmpeg(
        *source, "-pix_fmt", "yuv420p", *options, name, data=numbered_frames(count).tobytes()
    )
    return Path(name).absolute()


def number_in(picture):
    picture = np.asarray(picture)
    assert picture[-2].max() < 60  # It is the right way up.
    stripes = picture[2, picture.shape[1] // 16 :: picture.shape[1] // 8, 1] > 128
    return int(stripes @ (1 << np.arange(8)))


def heard_in(video):
    data = run_ffmpeg("-i", video, "-f", "f32le", "-ac", 2, "-ar", RATE, "-")
    return np.frombuffer(data, "<f4").reshape(-1, 2)


def pitch_of(samples):
    """As a bin of the analyser's."""
    return int(abs(np.fft.rfft(samples[:2048, 0])).argmax())
