import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image, ImageSequence
from pytest import approx

from sandbox.errors import InputError
from sandbox.measure.analysis.capture_format import COLUMNS
from sandbox.outputs import replacing
from tests.support import RELEASED, SANDBOX, cli, eventually, pixels, posix_only, read_capture_rows

SMALL = ("--headless", "--size", "64x48")
OLD_CAPTURE = (RELEASED / "1" / "demo.csv").read_text()
LOGGING = """
    def setup(self): print("setup")
    def teardown(self): print("teardown")
    def update(self, dt):
        print("update", file=open("updates", "a"))
"""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("spining_cube", "did you mean spinning_cube?"),
        ("spinning_cube --size 0x0", "--size must be"),
        ("spinning_cube --size big", "1280x720"),
        ("spinning_cube --fps nan", "--fps must be"),
        ("spinning_cube --duration inf", "--duration must be"),
        ("spinning_cube --frames 0", "--frames must be"),
        ("spinning_cube --time-scale -1", "--time-scale must be"),
        ("spinning_cube --quality best", "invalid choice"),
        ("spinning_cube --capture no/where.csv", "does not exist"),
        ("spinning_cube --screenshot /proc/x.png", "cannot write"),
        ("spinning_cube --font empty.py", "font"),
        ("spinning_cube --set a=1", "no parameter 'a'"),
        ("stress --set load=9999", "up to 400"),
        ("empty.py", "no Scene subclass"),
        ("gone.py", "no file"),
        ("render spinning_cube -o a.avi", ".png or .exr or .gif or .mp4"),
        ("render spinning_cube -o a.gif --fps 60", "50 FPS"),
        ("render spinning_cube -o a.mp4 --size 33x32", "even"),
        ("render spinning_cube -o a.png --at -1", "--at must be"),
        ("bench -o out --fail-over 5", "--baseline"),
        ("bench -o out --baseline nowhere", "cannot read"),
        ("report empty.py", "no frames"),
        ("new ../up", "letters"),
    ],
)
@pytest.mark.slow
def test_bad_input_gets_one_message_before_opengl_starts(arguments, message):
    Path("empty.py").touch()
    done = cli(*arguments.split(), status=2, env={"__EGL_VENDOR_LIBRARY_DIRS": "/nowhere"})
    assert message in done.stderr and done.stderr.count("\n") == 1
    assert [path.name for path in Path().iterdir()] == ["empty.py"]


def test_without_opengl_it_names_what_to_install():
    done = cli("spinning_cube", status=2, env={"__EGL_VENDOR_LIBRARY_DIRS": "/nowhere"})
    assert "libgl1-mesa-dri" in done.stderr


@pytest.mark.slow
def test_without_a_display_it_runs_offscreen_for_a_while():
    done = cli("spinning_cube", "--size", "160x90")
    assert "no display" in done.stderr and "--screenshot" in done.stderr
    assert len(re.findall(r"(?m)^[\d.]+ FPS$", done.stdout)) >= 2 and "average" in done.stdout


def test_import_needs_no_opengl():
    code = "import sys; from sandbox import Scene; print({'glfw', 'moderngl'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.slow
def test_new_scene_is_listed_runs_and_is_never_overwritten(write):
    cli("new", "my_idea")
    write("scenes/helper.py", "X = 1")
    write("scenes/broken.py", "x = (")
    listing = cli().stdout
    assert "my_idea" in listing and "width = 1 " in listing and "helper" not in listing
    assert "broken.py:1: SyntaxError" in listing and "A textured cube turning" in listing
    cli("my_idea", *SMALL, "--frames", 2, "--hud", "off", "--screenshot", "a.png")
    assert pixels("a.png")[24, 32].max() > 60
    Path("scenes/my_idea.py").write_text("mine")
    cli("new", "my_idea", status=2)
    assert Path("scenes/my_idea.py").read_text() == "mine"


def test_scene_file_as_windows_saves_it(scene):
    path = scene("background = (1, 0, 0)  # très rouge", "Été #1.PY")
    path.write_text(path.read_text("utf-8"), encoding="utf-8-sig", newline="\r\n")
    cli("render", path, "-o", "A.PNG", "--size", "8x8")
    assert pixels("A.PNG")[0, 0].tolist() == [255, 0, 0]


@pytest.mark.real_clock
def test_capture_has_a_true_row_for_each_frame(scene):
    path = scene(
        LOGGING
        + "        time.sleep(0.6 * (self.time.elapsed > 0 and not hasattr(self, 'x')))\n"
        + "        if dt: self.x = 1"
    )
    done = cli(path, *SMALL, "--frames", 30, "--fps", 50, "--capture", "c.csv")
    rows = read_capture_rows("c.csv")
    assert re.match(r"setup\n([\d.]+ FPS\n)*teardown\n", done.stdout)
    assert list(rows.columns) == list(COLUMNS) and len(rows) == 30 == rows["updates"].sum()
    assert np.diff(rows["time_s"]) * 1e3 == approx(rows["frame_ms"][:-1], abs=1e-3)
    slept, paced = rows.loc[rows["frame_ms"].idxmax()], rows[2:].median(numeric_only=True)
    assert slept["cpu_ms"] == approx(600, abs=40) and slept["gpu_ms"] + slept["wait_ms"] < 40
    assert paced["wait_ms"] > 12 and paced["cpu_ms"] + paced["gpu_ms"] < 8
    assert rows["frame_ms"].max() > 600 and np.diff(rows["scene_time_s"]).max() == approx(0.25)
    assert set(rows["vsync"]) == {0} and set(rows["fps_cap"]) == {50}


@pytest.mark.parametrize("hook", ["setup(self)", "update(self, dt)", "draw(self)"])
@pytest.mark.slow
def test_scene_error_shows_the_authors_line_and_tears_down(scene, hook):
    path = scene(
        f'def {hook}:\n    self.add(cube(), position=(1, 2))\ndef teardown(self): print("teardown")'
    )
    Path("old.csv").write_text(OLD_CAPTURE)
    done = cli(path, *SMALL, "--capture", "old.csv", status=1, env={"COLUMNS": "20"})
    assert done.stderr.startswith(f"{path}:5: ValueError: position must be 3 numbers")
    assert "sandbox/" not in done.stderr and done.stdout == "teardown\n"
    assert Path("old.csv").read_text() == OLD_CAPTURE


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("", 0),
        (OLD_CAPTURE, 0),
        ("name,price\n", 2),
        ("# format_version=1\nname,price\n", 2),
        (OLD_CAPTURE.replace("version=1", "version=1,,,my notes"), 2),
    ],
    ids=["empty", "ours", "unrelated", "lookalike", "edited"],
)
@pytest.mark.slow
def test_capture_replaces_only_a_capture_or_an_empty_file(text, status):
    Path("c.csv").write_text(text)
    cli("rocket", *SMALL, "--frames", 1, "--capture", "c.csv", status=status)
    assert (Path("c.csv").read_text() == text) == bool(status)


@pytest.mark.slow
def test_file_that_is_open_elsewhere_costs_neither_the_old_nor_the_new(monkeypatch):
    def refuse(*_):
        raise PermissionError  # as Windows does

    Path("a.png").write_text("old")
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(InputError, match=r"a-001\.png"), replacing(Path("a.png")) as draft:
        draft.write_text("new")
    assert {p.name: p.read_text() for p in Path().iterdir()} == {"a.png": "old", "a-001.png": "new"}


@posix_only
def test_closing_the_terminal_tears_down_and_leaves_no_draft(scene):
    body = """
        def update(self, dt): open("started", "w")
        def teardown(self):
            print("to nobody", flush=True)
            __import__("os").kill(__import__("os").getpid(), 1)  # The shell sends its own.
            time.sleep(0.1)
            open("torn down", "w")
    """
    terminal, ours = os.openpty()
    command = [
        "setsid",
        "--ctty",
        *SANDBOX,
        "render",
        scene(body),
        "-o",
        "a.mp4",
        "--duration",
        "999",
    ]
    with subprocess.Popen(command, stdin=ours, stdout=ours, stderr=ours) as process:
        eventually(Path("started").exists, lambda: "a frame")
        os.close(ours), os.close(terminal)
        assert process.wait(20) == 129
    assert {path.name for path in Path().iterdir()} == {"demo.py", "started", "torn down"}


@pytest.mark.slow
def test_live_run_ends_when_its_reader_has_gone():
    with subprocess.Popen([*SANDBOX, "rocket", *SMALL], stdout=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.wait(20) == 0


@pytest.mark.slow
def test_output_never_replaces_a_texture_of_the_scene(scene):
    Image.new("RGB", (2, 2)).save("t.png")
    path = scene('def setup(self): self.texture("t.png")')
    cli("render", path, "-o", "t.png", status=2)
    cli(path, *SMALL, "--frames", 1, "--screenshot", "t.png", status=2)
    assert pixels("t.png").shape == (2, 2, 3)


def start_capturing(scene, body=LOGGING):
    command = [
        *SANDBOX,
        scene(body),
        *SMALL,
        "--fps",
        "40",
        "--capture",
        "c.csv",
        "--screenshot",
        "s.png",
    ]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    eventually(lambda: Path("c.csv").exists() and updates() > 30, lambda: "frames")
    return process


def updates():
    return len(Path("updates").read_text().split())


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGHUP", 129)])
@posix_only
@pytest.mark.slow
def test_interrupt_loses_nothing(scene, name, status):
    process = start_capturing(scene)
    process.send_signal(signal.Signals[name])
    assert "teardown" in process.communicate(timeout=30)[0] and process.returncode == status
    assert len(read_capture_rows("c.csv")) == updates() and pixels("s.png").shape == (48, 64, 3)


@pytest.mark.slow
@posix_only
def test_interrupt_ends_a_scene_that_is_stuck(scene):
    process = start_capturing(
        scene, LOGGING + "        while len(open('updates').read()) > 220: pass"
    )
    time.sleep(0.3)
    process.send_signal(signal.SIGINT)
    assert "teardown" in process.communicate(timeout=30)[0] and process.returncode == 130
    assert len(read_capture_rows("c.csv")) == updates() - 1


@pytest.mark.real_clock
def test_kill_loses_under_a_second(scene):
    process = start_capturing(scene)
    process.kill()
    process.communicate()
    assert updates() - len(read_capture_rows("c.csv")) < 20


@pytest.mark.real_clock
@posix_only
def test_stopped_process_goes_on_without_a_jump(scene):
    process = start_capturing(scene)
    for number, pause in (signal.SIGSTOP, 2), (signal.SIGCONT, 0.5), (signal.SIGINT, 0):
        process.send_signal(number)
        time.sleep(pause)
    process.communicate(timeout=30)
    rows = read_capture_rows("c.csv")
    assert rows["frame_ms"].max() > 1900 and np.diff(rows["scene_time_s"]).max() < 0.6


@pytest.mark.slow
def test_full_disk_is_reported_and_the_capture_still_opens():
    resource = pytest.importorskip("resource")

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    options = {"preexec_fn": small_disk, "env": {"MESA_SHADER_CACHE_DISABLE": "true"}}
    done = cli(
        "spinning_cube", *SMALL, "--quality", "medium", "--capture", "c.csv", status=2, **options
    )
    assert f"cannot write {Path('c.csv').absolute()}" in done.stderr
    assert json.loads(cli("report", "c.csv", "--json").stdout)[0]["frames"] > 50


SHADE = """
    def update(self, dt):
        self.background = (self.time.elapsed / 2, 0.5, 0)
        time.sleep({})
"""


@pytest.mark.slow
def test_render_is_the_same_on_a_slow_machine(scene):
    for name, pause in ("fast", 0), ("slow", 0.3):
        cli(
            "render",
            scene(SHADE.format(pause)),
            "-o",
            f"{name}.png",
            "--at",
            1.1,
            "--fps",
            3,
            "--size",
            "8x8",
        )
    assert pixels("fast.png")[0, 0, 0] == 140 and (pixels("fast.png") == pixels("slow.png")).all()


def test_gif_plays_at_true_speed(scene):
    cli(
        "render",
        scene(SHADE.format(0)),
        "-o",
        "a.gif",
        "--duration",
        1,
        "--at",
        0.5,
        "--size",
        "16x16",
        "--quality",
        "medium",
    )
    with Image.open("a.gif") as gif:
        frames = [
            (f.info["duration"], f.convert("RGB").getpixel((0, 0))[0])
            for f in ImageSequence.Iterator(gif)
        ]
    assert sum(ms for ms, _ in frames) == 1000
    assert [red for _, red in frames] == approx(255 * (0.5 + np.arange(30) / 30) / 2, abs=1)


def test_mp4(scene):
    cli(
        "render",
        scene(SHADE.format(0)),
        "-o",
        "a.mp4",
        "--duration",
        1,
        "--fps",
        10,
        "--size",
        "30x18",
        "--quality",
        "medium",
    )
    about, *frames = imageio_ffmpeg.read_frames("a.mp4")
    assert (about["size"], about["fps"], len(frames)) == ((30, 18), 10, 10)
    assert "tv, bt709/bt709/iec61966-2-1" in about["pix_fmt"]
    assert list(frames[8][:3]) == approx([102, 128, 0], abs=5)


def test_mp4_without_its_extra_names_the_command(write):
    env = {"PYTHONPATH": str(write("site/imageio_ffmpeg.py", "raise ImportError").parent)}
    assert "pip install" in cli("render", "spinning_cube", "-o", "a.mp4", status=2, env=env).stderr


@pytest.mark.parametrize("name", ["a.png", "a.gif", "a.mp4"])
@pytest.mark.slow
def test_failed_render_leaves_the_good_file(scene, name):
    Path(name).write_text("good")
    path = scene("def update(self, dt): assert self.time.elapsed < 1.2")
    cli("render", path, "-o", name, "--at", 2 if "png" in name else 1, "--size", "16x16", status=1)
    assert Path(name).read_text() == "good" and len(list(Path().iterdir())) == 2


def test_a_live_run_leaves_faulthandler_working_where_there_is_no_sigurg():
    code = """if True:
        import os, signal
        del signal.SIGURG
        from sandbox import run
        run("spinning_cube", headless=True, frames=2, size=(8, 8))
        os.abort()
    """
    command = sys.executable, "-X", "faulthandler", "-c", code
    errors = subprocess.run(command, capture_output=True, text=True).stderr
    assert errors.splitlines()[1] == "Fatal Python error: Aborted"  # The first names the renderer.


LOOPING = """import pygame
class Scene:
    def play(self):
        pygame.display.set_mode((8, 8))
        while True:
            try: pygame.display.flip()
            except Exception: pass
Scene().play()  # a sandbox game
"""


@pytest.mark.parametrize("name", ["game.py", "launcher.py"])
@pytest.mark.parametrize("command", [(), ("profile",), ("render", "-o", "a.png")])
@pytest.mark.slow
def test_a_program_with_its_own_loop_is_sent_to_watch(write, command, name):
    write("game.py", LOOPING)
    write("launcher.py", "import game")
    done = cli(*command, name, status=2, env={"SDL_VIDEODRIVER": "dummy"})
    assert f"use `sandbox watch {name}`" in done.stderr


def test_a_scene_from_a_helper_may_use_a_window_library(write):
    write("base.py", "from sandbox import Scene\nclass Game(Scene): pass")
    write("level.py", "import glfw, pygame, base\nwhile False: pass\nclass Level(base.Game): pass")
    cli("render", "level.py", "-o", "a.png", "--size", "8x8")
    assert pixels("a.png").shape == (8, 8, 3)
