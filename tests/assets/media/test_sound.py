import base64
import json
import re
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from sandbox import Session
from sandbox.assets.media.analyser import Analyser
from sandbox.assets.media.pcm import Cursor
from sandbox.assets.media.player import Cue, Decoded, Player
from sandbox.assets.media.sound import open_sound
from sandbox.errors import InputError, SandboxError
from tests.assets.media.support import (
    RATE,
    SHOW,
    heard_in,
    pitch_of,
    rising_tones,
    run_ffmpeg,
    write_wav,
)
from tests.support import chromium, cli, rendered

pytestmark = pytest.mark.own_driver

HOP = 768  # An offline context stops only at multiples of 128 samples.
PAGE = """<body><script>
(async () => {
  const bytes = Uint8Array.from(atob("%s"), letter => letter.charCodeAt(0));
  const context = new OfflineAudioContext(2, %d, 44100), found = [];
  const source = context.createBufferSource(), analyser = context.createAnalyser();
  source.buffer = await context.decodeAudioData(bytes.buffer);
  source.connect(analyser).connect(context.destination);
  source.start();
  for (let frame = 1; frame <= %d; frame++) context.suspend(frame * %d / 44100).then(() => {
    const spectrum = new Uint8Array(512), waveform = new Uint8Array(512);
    analyser.getByteFrequencyData(spectrum);
    analyser.getByteTimeDomainData(waveform);
    found.push([[...spectrum], [...waveform]]);
    context.resume();
  });
  await context.startRendering();
  console.log("RESULT" + JSON.stringify(found));
})();
</script>"""


@pytest.mark.slow
def test_the_texture_is_what_chromiums_analyser_gives():
    frames = 100
    seconds = np.arange((frames + 2) * HOP) / RATE
    bursts = np.random.default_rng(1).normal(0, 0.2, len(seconds)) * (seconds % 0.9 < 0.1)
    sweep = 0.5 * np.sin(2 * np.pi * (100 + 2500 * seconds) * seconds) * (seconds < 1.2)
    path = write_wav("a.wav", np.stack([bursts.clip(-1, 1), sweep], axis=1))
    page = Path("page.html").absolute()
    page.write_text(
        PAGE % (base64.b64encode(path.read_bytes()).decode(), len(seconds), frames, HOP)
    )
    command = chromium(page, "--enable-logging=stderr")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as browser:
        try:
            line = next(line for line in browser.stderr if "RESULT" in line)
        finally:
            browser.terminate()
    theirs = np.array(json.loads(re.search(r"RESULT(\[.*\])", line)[1]))
    analyser = Analyser(open_sound(path), HOP)
    ours = np.array([analyser.rows((1 + frame) * HOP / RATE) for frame in range(frames)], int)
    assert theirs[:, 0].std() > 40 and abs(ours - theirs).max() <= 2
    assert (ours == theirs).mean() > 0.98


@pytest.mark.slow
def test_a_channel_follows_scene_time_however_that_is_reached_and_loops(write):
    write_wav("a.wav", rising_tones(2))
    path = write("a.glsl", '#iChannel0 "file://a.wav"\n' + SHOW)

    def peak(picture):
        return np.asarray(picture)[1, :, 0].argmax()

    assert [peak(rendered(path, at, (512, 2))) for at in (0.4, 1.4, 2.9)] == [40, 120, 80]
    with Session(path, size=(512, 2), time_scale=2, fps=7) as session:
        session.seek(1.9)
        session.seek(0.4)
        assert (np.asarray(session.picture()) == rendered(path, 0.4, (512, 2))).all()
    waveform = rendered(path, 0.4, (512, 2))[0]
    assert (waveform[:, 0].min(), waveform[:, 0].max(), waveform[:, 1:].max()) == (121, 134, 0)


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg", "a.flac", "A b.M4A", "a.opus"])
@pytest.mark.slow
def test_other_formats_and_rates_give_the_same(write, name):
    run_ffmpeg("-i", write_wav("a.wav", rising_tones(2)), "-ar", 48000, name)
    path = write("a.glsl", SHOW)
    row = rendered(path, 0.9, (512, 2), iChannel0=name)[1, :, 0]
    assert row.argmax() == 80
    assert abs(row.max() - rendered(path, 0.9, (512, 2), iChannel0="a.wav")[1, 80, 0]) < 4


def test_a_scene_gets_it_as_a_texture_and_feeds_a_shadertoy_file(scene, write):
    write_wav("a.wav", rising_tones(2))
    write(
        "toy.glsl",
        """uniform float gain;
        void mainImage(out vec4 o, vec2 p) {
            float tone = texelFetch(iChannel1, ivec2(40, 0), 0).r;
            o = vec4(gain * step(0.5, tone), iChannelTime[1], iTime * iResolution.x / 64.0, 1);
            o *= float(iSampleRate == 44100.0 && iChannelResolution[1].x == 512.0 && iFrame == 144);
        }""",
    )
    path = scene("""
        def setup(self):
            self.toy = self.program("toy.glsl")
            self.toy["iChannel1"] = self.music = self.texture("a.wav")
        def update(self, dt):
            self.toy["gain"] = self.music.spectrum.argmax() / 200
        def draw(self):
            self.toy.draw()
    """)
    assert rendered(path, 2.4, (16, 16))[8, 8].tolist() == [51, 102, 153]


@pytest.mark.slow
def test_memory_does_not_grow_with_the_length():
    run_ffmpeg("-f", "lavfi", "-i", "sine=861:d=600:r=8000", "long.flac")
    tracemalloc.start()
    analyser = Analyser(open_sound(Path("long.flac").absolute()))
    assert all(analyser.rows(seconds)[0].argmax() in (39, 40) for seconds in range(1, 600, 50))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6  # The sound is 106 MB.


@pytest.mark.slow
def test_an_mp4_carries_the_sound_from_its_start_and_at_its_speed(write):
    write_wav("a.wav", rising_tones(2))
    options = "render", write("a.glsl", SHOW), "--set", "iChannel0=a.wav", "--size", "16x16"
    cli(*options, "-o", "a.mp4", "--at", 0.25, "--duration", 2)
    heard = heard_in("a.mp4")
    wanted = np.roll(rising_tones(2), -RATE // 4)
    assert abs(len(heard) - 2 * RATE) < 1100 and abs(heard[: 2 * RATE, 0] - wanted).mean() < 0.002
    cli(*options, "-o", "a.mp4", "--time-scale", 0.5, "--duration", 2)
    assert [pitch_of(heard_in("a.mp4")[n * RATE + 9000 :]) for n in (0, 1)] == [20, 40]


@pytest.mark.parametrize(
    ("head", "options"), [('#iChannel0 "a.wav"\n', ()), ("", ("--sound", "a.wav"))]
)
@pytest.mark.slow
def test_an_mp4_carries_a_sound_that_the_shader_never_samples(write, head, options):
    write_wav("a.wav", rising_tones(1))
    path = write("a.glsl", head + "void mainImage(out vec4 o, vec2 p) { o = vec4(1); }")
    cli("render", path, *options, "--size", "16x16", "-o", "a.mp4", "--duration", 1)
    assert [pitch_of(heard_in("a.mp4")[start:]) for start in (9000, 30000)] == [40, 80]


def test_the_player_keeps_to_the_picture_through_jitter_drift_pauses_and_jumps():
    length = 30 * RATE
    sound = open_sound(write_wav("ramp.wav", np.arange(length) / length))
    sound.position(40)
    tracks = [Decoded(str(sound.file), sound.length)]
    player, rng, errors = Player(), np.random.default_rng(0), []
    for period in range(2500):
        now = period * 0.01 * 1.001  # The device's clock is not the system's.
        is_paused = 10 < now < 11
        seconds = now if now <= 10 else 10 if is_paused else now - 8
        player.cue = Cue(now, seconds + rng.uniform(-0.004, 0.004), not is_paused, now + 1, tracks)
        samples = player.samples(441, now + rng.uniform(0, 0.004))
        if is_paused:
            assert not samples.any()
        else:
            errors.append(samples[0, 0] * 30 - (seconds + 0.03))
    assert max(map(abs, errors)) < 1 / 120
    assert not player.samples(441, now + 2).any()  # No frame has come since.


@pytest.mark.parametrize(("backend", "ahead"), [("PulseAudio", 0.01), ("WASAPI", 0.03)])
def test_the_player_is_ahead_by_what_its_backend_holds_back(backend, ahead):
    sound = open_sound(write_wav("ramp.wav", np.arange(RATE) / RATE))
    sound.position(2)
    player = Player(backend)
    player.cue = Cue(0.0, 0.5, 1.0, 1.0, [Decoded(str(sound.file), sound.length)])
    assert player.samples(441, 0.0)[0, 0] == pytest.approx(0.5 + ahead, abs=1e-3)


@pytest.mark.slow
def test_with_no_device_a_live_run_says_so_once(write):
    write_wav("a.wav", rising_tones(1))
    path = write("a.glsl", '#iChannel0 "a.wav"\n' + SHOW)
    deviceless = """
        import types
        Backend, SampleFormat = [], types.SimpleNamespace(FLOAT32=0)
        class MiniaudioError(Exception): pass
        def PlaybackDevice(*_, **__): raise MiniaudioError
    """
    write("miniaudio.py", deviceless)
    options = "--headless", "--size", "8x8", "--duration", 1.5, "--fps", 30
    said = cli(path, *options, env={"PYTHONPATH": str(path.parent)}).stderr
    assert said.count("there is no sound device") == 1


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.mp3", "a.mp3 is damaged, cut off or not sound"),
        ("a.mp4", "a.mp4 is damaged, cut off or not video"),
        ("a.gif", "a.gif is not an image"),
        ("a.bin", "a.bin is damaged, cut off or not a volume"),
        ("a.npy", "a.npy is damaged, cut off or not a volume"),
    ],
)
@pytest.mark.parametrize("contents", [b"", b"not that at all " * 99])
def test_a_damaged_file_is_named(write, name, message, contents):
    Path(name).write_bytes(contents)
    at = "vec3(p, 0)" if name[2:] in ("bin", "npy") else "p"
    code = f'#iChannel0 "{name}"\n' + SHOW.replace("p / iResolution.xy", at)
    with pytest.raises(InputError, match=message):
        rendered(write("a.glsl", code))


def test_without_the_extra_one_line_says_what_to_install(write, scene, monkeypatch, caplog):
    write_wav("a.wav", rising_tones(1))
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    rendered(write("a.glsl", '#iChannel0 "a.wav"\n' + SHOW))
    (line,) = caplog.messages
    assert "pip install imageio-ffmpeg" in line
    with pytest.raises(SandboxError, match=r"a\.wav needs the `video` extra"):
        rendered(scene("def setup(self): self.texture('a.wav')"))


def test_a_lasting_gap_between_sound_and_picture_is_closed_within_half_a_second():
    class Clock:
        def read(self, start, count):
            return np.repeat((start + np.arange(count))[:, None] / 44100 / 10, 2, axis=1)

    cursor = Cursor()
    for step in range(100):
        seconds = step / 100 + (0.03 if step >= 50 else 0)  # as after the device has stalled
        heard = 10 * cursor.take([Clock()], seconds, 1.0, 441)[0, 0]
    assert abs(heard - seconds) < 0.012


def test_a_disk_with_no_room_is_not_called_a_damaged_file(write):
    write_wav("a.wav", rising_tones(20))
    write("a.glsl", '#iChannel0 "a.wav"\n' + SHOW)
    limited = ["sh", "-c", 'ulimit -f 1000; exec "$@"', "-", sys.executable, "-m", "sandbox"]
    command = [*limited, "render", "a.glsl", "-o", "a.png", "--at", "19", "--size", "8x8"]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    assert "cannot decode" in said
    assert "File too large" in said
