"""Videos, animations and volumes as channels."""

import json
import struct
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sandbox import Session
from sandbox.assets.media.frame_player import FramePlayer
from sandbox.assets.media.frame_sequence import FrameSequence
from sandbox.assets.media.volumes import load_volume
from sandbox.errors import InputError
from tests.assets.media.support import (
    SHOW,
    number_in,
    numbered_frames,
    rising_tones,
    run_ffmpeg,
    write_video,
    write_wav,
)
from tests.support import eventually, rendered

pytestmark = pytest.mark.own_driver


def numbers_at(path, times, **params):
    with Session(path, size=(128, 32), quality="medium", params=params) as session:
        found = []
        for seconds in times:
            session.seek(seconds)
            found.append(number_in(session.picture()))
    return found


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", ("-g", 40, "-bf", 3)),
        ("a.MOV", ("-c:v", "mjpeg", "-pix_fmt", "yuvj420p")),
        ("a.webm", ("-deadline", "realtime")),
        ("a.mkv", ("-output_ts_offset", 7)),
        ("a.avi", ("-c:v", "mpeg4", "-q:v", 2)),
        ("a b%d.ogv", ("-q:v", 9)),
    ],
)
@pytest.mark.slow
def test_a_video_shows_the_very_frame_of_each_time_in_any_order(write, name, options):
    write_video(name, 200, *options)
    frames = [0, 1, 2, 150, 151, 37, 199, 200, 201, 36, 475]
    times = [frame / 25 for frame in frames] + [(frame + 0.9) / 25 for frame in frames]
    assert numbers_at(write("a.glsl", SHOW), times, iChannel0=name) == [n % 200 for n in frames] * 2


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mkv", ()), ("a.avi", ("-c:v", "libx264")), ("b.avi", ("-bf", 2)), ("a.ogv", ())],
)
@pytest.mark.slow
def test_rounded_times_and_rough_seeks_lose_no_frame(write, name, options):
    write_video(name, 120, *options, fps=30)
    frames = [0, 1, 2, 3, 4, 5, 90, 91, 92]
    assert numbers_at(write("a.glsl", SHOW), [n / 30 for n in frames], iChannel0=name) == frames


@pytest.mark.parametrize(
    ("name", "codec"), [("a.webm", "libvpx-vp9 -pix_fmt yuva420p"), ("a.mov", "qtrle")]
)
@pytest.mark.slow
def test_a_video_keeps_its_alpha(scene, name, codec):
    source = "-f", "rawvideo", "-pix_fmt", "rgba", "-s", "16x16", "-i", "-"
    run_ffmpeg(*source, "-c:v", *codec.split(), name, data=bytes([255, 0, 0, 128]) * 16 * 16 * 2)
    on_a_node = scene(f"""
        background = (0, 0, 1)
        def setup(self):
            self.add(cube(), texture="{name}", shader="unlit.frag")
    """)
    assert rendered(on_a_node)[24, 32].tolist() == pytest.approx([128, 0, 127], abs=4)


def test_a_volume_with_a_damaged_header_is_named(write):
    np.save("v.npy", np.zeros((2, 2, 2), "u1"))
    Path("v.npy").write_bytes(Path("v.npy").read_bytes().replace(b"), }", b"(, ("))
    with pytest.raises(InputError, match=r"v\.npy is damaged"):
        load_volume(Path("v.npy"))


def test_uneven_frames_keep_their_own_times(write):
    write_video("a.mkv", 30, "-vf", "setpts=N*N/25/TB", "-fps_mode", "passthrough")
    times = [0.05, 0.17, 3.99, 4.01, 30, 1.01]
    assert numbers_at(write("a.glsl", SHOW), times, iChannel0="a.mkv") == [1, 2, 9, 10, 27, 5]


@pytest.mark.parametrize("name", ["a.gif", "a.webp", "a.png"])
@pytest.mark.slow
def test_an_animation_plays_by_its_own_delays(scene, write, name):
    first, *rest = map(Image.fromarray, numbered_frames(4))
    first.save(name, save_all=True, append_images=rest, duration=[50, 300, 10, 50], lossless=True)
    times = [0, 0.05, 0.34, 0.35, 0.44, 0.46, 0.5, 0.1]  # Its 10 ms count as 100.
    expected = [0, 1, 1, 2, 2, 3, 0, 1]
    assert numbers_at(write("a.glsl", f'#iChannel0 "{name}"\n' + SHOW), times) == expected
    on_a_node = scene(f"""
        def setup(self):
            self.camera.position, self.camera.height = (0, 5, 0), 1
            self.add(plane(1), scale=(4, 1, 1), texture="{name}", shader="unlit.frag")
    """)
    assert numbers_at(on_a_node, times) == expected


def test_a_playing_run_never_waits_for_a_slow_decoder():
    may_decode = threading.Semaphore(0)

    def frames_from(first):
        for number in range(first, 100):
            may_decode.acquire()
            yield bytes([number])

    player = FramePlayer(FrameSequence((1, 1), range(100), 100, False, frames_from))
    assert player.new_frame(0, may_lag=True) is None and player.new_frame(5, may_lag=True) is None
    may_decode.release(3)
    eventually(lambda: player.new_frame(5, may_lag=True) == b"\2", lambda: "the third frame")
    may_decode.release(200)
    assert player.new_frame(5, may_lag=False) == b"\5"
    player.close()


def test_a_pause_shows_the_exact_frame_and_closing_ends_the_decoder(play, write):
    write_video("a.mp4", 200)
    player = play(write("a.glsl", '#iChannel0 "a.mp4"\n' + SHOW), size=(128, 32))
    player.seconds(3.02)
    player.time.paused = True
    player.frames(2)
    assert number_in(player.picture()) == int(player.time.elapsed * 25)
    player.stop()
    eventually(lambda: "sandbox video" not in [t.name for t in threading.enumerate()], str)


VOLUME = "void mainImage(out vec4 o, vec2 p) { o = texelFetch(iChannel0, ivec3(p, 2), 0); }"


def test_a_volume_keeps_its_axes(write, scene):
    values = np.random.default_rng(0).integers(0, 256, (3, 5, 7, 4), "u1")
    Path("a.bin").write_bytes(
        struct.pack("<4s3IBBH", b"BIN\n", 7, 5, 3, 4, 0, 0) + values.tobytes()
    )
    np.save("a.npy", values / 255)
    expected = values[2, ::-1, :, :3]
    for name in "a.bin", "a.npy":
        assert (
            rendered(write("a.glsl", f'#iChannel0 "{name}"\n' + VOLUME), 0, (7, 5)) == expected
        ).all()
    write("b.glsl", "uniform sampler3D iChannel0;\n" + VOLUME)
    path = scene("""
        def draw(self):
            self.program("b.glsl")["iChannel0"] = self.texture("a.bin")
            self.program("b.glsl").draw()
    """)
    assert (rendered(path, 0, (7, 5)) == expected).all()


@pytest.mark.slow
def test_an_export_finds_its_video_and_takes_a_file_for_a_buffers_microphone(write, caplog):
    def export(*tabs):
        return write("a.json", json.dumps({"renderpass": tabs}))

    write_video("clip.mp4", 50)
    video = {"channel": 0, "type": "video", "filepath": "/media/a/clip.mp4"}
    assert number_in(rendered(export({"code": SHOW, "inputs": [video]}), 1, (128, 32))) == 25
    video["sampler"] = {"vflip": "false"}
    assert number_in(rendered(export({"code": SHOW, "inputs": [video]}), 1, (128, 32))[::-1]) == 25
    write_wav("a.wav", rising_tones(1))
    mic = {
        "type": "buffer",
        "code": SHOW,
        "inputs": [{"channel": 0, "type": "mic"}],
        "outputs": [{"id": 257}],
    }
    path = export(mic, {"code": SHOW, "inputs": [{"channel": 0, "type": "buffer", "id": 257}]})
    assert not rendered(path, 0.4, (512, 2))[1].any() and "try --set iChannel0=FILE" in caplog.text
    assert rendered(path, 0.4, (512, 2), iChannel0="a.wav")[1, :, 0].argmax() == 40


def test_a_frame_that_is_held_by_empty_packets_stays(write):
    frames = numbered_frames(120)[np.arange(120) // 4 * 4]
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "128x32", "-r", "25", "-i", "-"]
    run_ffmpeg(*source, "-pix_fmt", "yuv420p", "-q:v", 9, "-g", 64, "a.ogv", data=frames.tobytes())
    wanted = [0, 1, 5, 25, 26, 27, 28, 110, 111, 112, 119, 66]
    found = numbers_at(write("a.glsl", SHOW), [(n + 0.5) / 25 for n in wanted], iChannel0="a.ogv")
    assert found == [n // 4 * 4 for n in wanted]


@pytest.mark.parametrize("codec", ["libx265 -x265-params", "libx264 -x264-params"])
@pytest.mark.slow
def test_a_seek_to_just_before_an_open_key_frame_is_exact(write, codec):
    open_gop = "open-gop=1:keyint=25:min-keyint=25:bframes=4:b-adapt=0:scenecut=0:log-level=none"
    write_video("a.mp4", 110, "-c:v", *codec.split(), open_gop)
    frames = [99, 73, 74, 48, 22, 98, 24]
    times = [(n + 0.5) / 25 for n in frames]
    assert numbers_at(write("a.glsl", SHOW), times, iChannel0="a.mp4") == frames


@pytest.mark.parametrize(
    ("size", "matrix", "tag"),
    [
        ("1280x720", "bt709", "unknown"),
        ("640x480", "bt601", "unknown"),
        ("1280x720", "bt601", "bt470bg"),
    ],
)
@pytest.mark.slow
def test_an_untagged_video_has_the_colours_of_its_size(write, size, matrix, tag):
    filters = f"scale={size}:out_color_matrix={matrix},format=yuv420p,setparams=colorspace={tag}"
    source = "-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "16x16", "-i", "-"
    run_ffmpeg(*source, "-vf", filters, "a.mp4", data=bytes([40, 200, 60]) * 16 * 16 * 2)
    color = rendered(write("a.glsl", SHOW), iChannel0="a.mp4")[24, 32]
    assert color.tolist() == pytest.approx([40, 200, 60], abs=4)


def test_an_animation_of_60_fps_plays_at_its_own_speed(write):
    first, *rest = map(Image.fromarray, numbered_frames(8))
    first.save("a.png", save_all=True, append_images=rest, duration=1000 / 60)
    assert numbers_at(write("a.glsl", SHOW), [0.06, 0.11], iChannel0="a.png") == [3, 6]


@pytest.mark.parametrize("name", ["a.webm", "a.mp4"])
@pytest.mark.slow
def test_a_video_file_with_only_sound_is_a_sound(write, name):
    run_ffmpeg("-i", write_wav("a.wav", rising_tones(1)), name)
    shader = write("a.glsl", SHOW)
    heard, plain = (
        rendered(shader, at=0.3, size=(512, 48), iChannel0=file)[40:] for file in (name, "a.wav")
    )
    assert heard[..., 0].argmax() == plain[..., 0].argmax()
    assert heard[..., 1].max() == 0


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", ("-movflags", "faststart")), ("a.mkv", ()), ("a.avi", ("-q:v", 1))],
)
@pytest.mark.slow
def test_a_video_that_is_cut_off_plays_with_a_warning(write, caplog, name, options):
    whole = write_video(name, 200, "-g", 10, *options).read_bytes()
    assert numbers_at(write("a.glsl", SHOW), [0.5], iChannel0=name) == [12]
    assert not caplog.text
    Path(name).write_bytes(whole[: len(whole) * 3 // 4])
    assert numbers_at(write("a.glsl", SHOW), [0.5], iChannel0=name) == [12]
    assert f"{name} is cut off or damaged" in caplog.text


@pytest.mark.parametrize(
    ("hook", "options", "may_lag"),
    [("", {}, True), ("", {"record": Path("a.jsonl")}, False), ("def draw(self): pass", {}, False)],
)
@pytest.mark.slow
def test_a_late_frame_reaches_no_state_and_no_recording(
    play, scene, monkeypatch, hook, options, may_lag
):
    write_video("a.mp4", 10)
    player = play(scene(f"def setup(self): self.add(cube(), texture='a.mp4')\n{hook}"), **options)
    player.frames(3)
    asked = []
    monkeypatch.setattr(FramePlayer, "new_frame", lambda _, seconds, may_lag: asked.append(may_lag))
    player.frames(3)
    assert set(asked) == {may_lag}


def test_a_cover_picture_does_not_make_a_sound_a_video(write):
    Image.new("RGB", (16, 16), (0, 255, 0)).save("cover.png")
    inputs = "-i", write_wav("a.wav", rising_tones(1)), "-i", "cover.png", "-map", 0, "-map", 1
    run_ffmpeg(*inputs, "-c:v", "png", "-disposition:v", "attached_pic", "a.mp4")
    assert rendered(write("a.glsl", SHOW), at=0.3, iChannel0="a.mp4")[..., 1].max() == 0
