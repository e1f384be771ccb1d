"""The summary of `watch`, and the tools with `--program`."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest

from sandbox.authored import is_authored
from tests.commands.test_against import git
from tests.support import ROOT, cli, pixels
from tests.watch.programs import FRAME_LINE, GLUT, PANDA, PYGLET, program

pytestmark = [pytest.mark.own_driver, pytest.mark.slow]

BUSY = "sum(math.sin(n) for n in range(60_000))"
HEAVY = "if (gl_FragCoord.x < 80.0) for (int i = 0; i < 600; i++) x = sin(x + 1.0);"


@pytest.fixture
def tool(write, x_display):
    def tool(name, code, *options, status=0):
        write("game.py", code)
        return cli(name, "--program", "game.py", *options, env=x_display, status=status)

    return tool


@pytest.fixture
def profiled(tool):
    return lambda code, *more: json.loads(
        tool("profile", code, "--json", "--duration", 1, *more).stdout
    )


@pytest.fixture
def watched(write, x_display):
    def watched(code, seconds=3):
        path = write("game.py", code)
        return cli("watch", "--duration", seconds, path, env=x_display).stderr

    return watched


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        (program(frame="ctx.program(VERTEX, FRAGMENT + f'//{clock.tick()}').release()"), "compile"),
        (program(frame="ctx.screen.read()"), "read_back"),
        (program(frame="image.write(pixels)"), "same_upload"),
        (
            program(frame="ctx.texture((999, 999), 4, np.random.bytes(999 * 3996)).release()"),
            "new_objects",
        ),
        (program(frame="[array.render(moderngl.POINTS, 1) for _ in range(500)]"), "small_draws"),
        (program(GLUT, "for point in points: glVertex3fv(point)"), "immediate_mode"),
        (program(PYGLET, "for box in boxes: box.draw()"), "small_draws"),
        (program(PYGLET, "for box in boxes: box.draw()"), "error_checks"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_what_need_not_be_done_in_each_frame(profiled, code, kind):
    found = profiled(code)
    assert (kind, FRAME_LINE) in [(waste["kind"], waste["line"]) for waste in found["waste"]]
    assert FRAME_LINE in [call["line"] for call in found["calls"][:2]]
    assert found["growth"] == []


@pytest.mark.real_clock
def test_calls_are_counted_exactly_and_new_data_is_no_waste(profiled):
    frame = "image.write(np.random.bytes(4 << 18), (0, 0, 512, 512)); time.sleep(0.005)"
    found = profiled(program(frame=frame))
    (write,) = [call for call in found["calls"] if call["call"] == "Texture.write"]
    assert (write["per_frame"], write["bytes"], write["line"]) == (1, 4 << 18, FRAME_LINE)
    assert found["waste"] == [] and found["python_lines"][0]["line"] == FRAME_LINE
    assert found["notes"] == ["game.py:12 sleeps 5.0 ms a frame, which is left out."]


@pytest.mark.parametrize(
    ("frame", "kind", "rate"),
    [
        ("ctx.buffer(reserve=1000)", "buffer", 60),
        ("kept.append(bytes(10_000))", "memory", 600_000),
        ("kept.append(pygame.Surface((500, 500))); kept[-1].fill(9)", "memory", 60_000_000),
        (
            "kept or kept.append({}); kept[0][len(kept[0])] = pygame.Surface((50, 20))",
            "memory",
            245e3,
        ),
    ],
)
def test_growth_by_the_programs_own_clock(profiled, frame, kind, rate):
    (growth,) = profiled(program(frame=frame))["growth"]
    assert (growth["kind"], growth["line"]) == (kind, FRAME_LINE)
    assert growth["per_second"] == pytest.approx(rate, 0.05)


@pytest.mark.parametrize("item", ["[[n] for n in range(99)]", "[np.zeros(999) for _ in range(9)]"])
def test_a_long_queue_is_no_leak(profiled, item):
    frame = f"kept.append({item}); len(kept) > 300 and kept.pop(0)"
    assert profiled(program(frame=frame), "--at", 6)["growth"] == []


def test_a_shader_that_is_deleted_again_is_no_leak(profiled):
    frame = (
        "from pyglet.graphics.shader import Shader, ShaderProgram;"
        " code = '#version 330\\nvoid main() { gl_Position = vec4(1); }' + '/' * 20_000;"
        " shader = Shader(code, 'vertex'); ShaderProgram(shader).delete(); shader.delete()"
    )
    found = profiled(program(PYGLET, frame))
    assert "compile" in [waste["kind"] for waste in found["waste"]] and found["growth"] == []


def test_a_loop_on_the_fixed_clock_is_said_to_be_untrue(profiled):
    frame = "end = time.time() + 0.004; any(time.time() > end for _ in iter(int, 1))"
    (note,) = profiled(program(frame=frame))["notes"]
    assert note.startswith("game.py:12 reads the clock thousands")


def test_what_pyglet_calls_as_often_as_it_can_runs_once_a_frame(tool):
    code = program(PYGLET, "print('calls', calls, file=sys.stderr); calls.clear()")
    code = code.replace("import pyglet", "import sys, pyglet; calls = []")
    code = code.replace("schedule_interval(move, 1 / 60)", "schedule(lambda dt: calls.append(1))")
    assert set(re.findall("calls (.*)", tool("check", code, "--at", 1).stderr)[3:]) == {"[1]"}


@pytest.mark.parametrize("events", ["pygame.event.get()", "[pygame.event.wait()]"])
def test_pygames_timers_go_by_the_fixed_clock(tool, events):
    code = f"""
import sys, pygame
pygame.display.set_mode((64, 48))
TICK = pygame.USEREVENT
pygame.time.set_timer(TICK, 70)
pygame.time.set_timer(pygame.event.Event(TICK, name="again"), 5000, 3)
pygame.time.set_timer(TICK + 1, 10)
pygame.time.set_timer(TICK + 1, 0)
while True:
    for event in {events}:
        if event.type >= TICK:
            print("timer", event.name, pygame.time.get_ticks() // 100, file=sys.stderr)
    pygame.display.flip()
"""
    said = tool("profile", code, "--at", 21, "--duration", 0.1).stderr
    assert re.findall("timer (.*)", said) == ["again 50", "again 100", "again 150"]


@pytest.mark.parametrize(
    ("wait", "most"),
    [
        ("subprocess.Popen([sys.executable, '-c', 'pass']).wait(60)", 0.02),
        (
            "t = threading.Timer(0.05, int); t.start()\nwhile t.is_alive(): time.sleep(0.01)",
            5,
        ),
    ],
)
def test_waiting_for_something_real_does_not_race_the_clock_ahead(tool, wait, most):
    code = f"""
import subprocess, sys, threading, time, pygame
pygame.display.set_mode((64, 48))
start = time.time()
{wait}
print("waited", time.time() - start, file=sys.stderr)
while True: pygame.display.flip()
"""
    assert float(re.search("waited (.*)", tool("check", code).stderr)[1]) < most


@pytest.mark.real_clock
def test_a_limiter_is_no_costly_line(watched):
    said = watched(program(frame="sum(math.sin(n) for n in range(8000))"))
    assert re.search(r"waiting in <module> \(game.py:20\)", said)
    assert not re.search(r"ms  <module> \(game.py:20\)", said)


def test_our_launcher_is_no_line_of_the_authors(write):
    assert not is_authored(str(write("bin/sandbox", "")))


def test_pictures_without_opengl_are_compared(tool, write):
    code = "import pygame\nwindow = pygame.display.set_mode((64, 48))\n"
    code += "while True: window.fill({}); pygame.display.flip()"
    other = write("other.py", code.format(200))
    found = json.loads(tool("compare", code.format(100), other, "--duration", 0.1, "--json").stdout)
    assert found["pictures_differ"]


def test_the_shader_tools_reach_a_programs_strings(tool, profiled):
    found = profiled(program(shading=HEAVY), "-o", "heat.png")
    assert found["draws"][0]["name"] == "frame (game.py:13)"
    assert found["shader_lines"][0]["line"] == 8
    heat = pixels("heat.png")[:120].sum(axis=2)
    assert heat[:, :70].mean() > 3 * heat[:, 90:].mean()
    options = "--line", 7, "--value", "x / t", "--pixel", "30,4", "--at", 1, "--json"
    assert json.loads(tool("probe", program(), *options).stdout)["values"] == [pytest.approx(30.5)]
    assert (
        "game.py:8: sqrt makes a NaN"
        in tool("probe", program(shading="x = sqrt(-1 - x);"), "--nan").stdout
    )
    assert "moderngl compiles them" in tool("probe", program(PYGLET), "--nan", status=2).stderr


def test_a_program_that_fails_ends_or_shows_nothing(tool):
    failing = program(frame="kept.append(1); len(kept) < 40 or sys.exit(sys.argv[1])")
    assert "before it showed a frame" in tool("profile", "print(1)", status=1).stderr
    done = tool("profile", failing, "--", "why", status=1)
    assert "game.py exited with 'why' after 39 frames" in done.stderr
    assert "The median frame takes" in done.stdout
    assert "is for scenes" in tool("profile", failing, "--size", "9x9", status=2).stderr


def test_a_program_that_hangs_is_stopped_where_it_is(write, x_display):
    write("game.py", program(frame="while pygame.time.get_ticks() > 800: pass"))
    impatient = (
        "import sandbox.watch.running_program as r; r.PATIENCE = 4\n"
        "from sandbox.commands.main import main; main(['profile', '--program', 'game.py'])"
    )
    done = subprocess.run(
        [sys.executable, "-c", impatient],
        env=x_display | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "It was in frame (game.py:12)" in done.stderr
    assert "GL call" in done.stdout


@pytest.mark.real_clock
def test_compare_proves_a_gain_with_the_same_pictures(tool, write):
    write("game.py", program(frame=BUSY))
    git("init"), git("add", "."), git("commit", "-m", "slow")
    options = "--against", "HEAD", "--duration", 1, "--json", "--fail-over", 5
    found = json.loads(tool("compare", program(), *options).stdout)
    assert (found["verdict"], found["pictures_differ"]) == ("faster", False)
    git("commit", "-am", "fast")
    found = json.loads(
        tool("compare", program(frame=BUSY, shading="x += 0.5;"), *options, status=1).stdout
    )
    assert (found["verdict"], found["pictures_differ"]) == ("slower", True)


@pytest.mark.real_clock
def test_the_summary_opens_with_the_answer(watched):
    lines = watched(
        program(frame=f"ctx.texture((64, 64), 4); {BUSY.replace('60_000', '500_000')}")
    ).splitlines()
    assert lines[0].startswith("game is CPU-bound") and lines[1].endswith("frame (game.py:12)")
    assert any(re.match(r"Growth: game.py:12 makes \S+ textures a second", line) for line in lines)
    lines = watched(program(shading=HEAVY.replace("600", "3000"))).splitlines()
    assert lines[0].startswith("game is GPU-bound")
    assert lines[1].endswith("the draws of frame (game.py:13)")
    assert "Growth" not in "".join(lines)


@pytest.mark.parametrize("template", [GLUT, PANDA], ids=["GLUT", "Panda3D"])
def test_watch_follows_it_with_no_change(watched, template):
    said = watched(program(template, "sum(range(900_000))"), 2)
    assert re.search(r"ms  frame \(game.py:12\)", said)
    assert ("made from C" in said) == (template is PANDA)


@pytest.mark.parametrize(
    ("code", "kind", "line"),
    [
        (program(frame="ctx.enable(moderngl.CULL_FACE); ctx.front_face = 'cw'"), "culled", 13),
        (program(GLUT, "glVertex3f(0, 0, 2)"), "clipped", 11),
        (program(PYGLET, "window.clear()"), "overwritten", 11),
    ],
    ids=["moderngl", "PyOpenGL", "pyglet"],
)
def test_check_in_each_library(tool, code, kind, line):
    (finding,) = json.loads(tool("check", code, "--json", status=1).stdout)["findings"]
    assert (finding["kind"], finding["line"]) == (kind, line)


@pytest.mark.real_clock
def test_watch_names_an_error_and_checks_a_flat_picture(watched):
    frame = "ctx.clear(); ctx.viewport = (0,) * 4; ctx.enable_direct(7); assert 'ENUM' in ctx.error"
    said = watched(program(frame=frame))
    assert said.count("game.py:12  GL_INVALID_ENUM") == 1
    assert "game.py:13  its triangle is lost to the viewport" in said


@pytest.mark.real_clock
def test_watch_checks_a_window_that_nothing_draws_to(watched):
    frame = "kept or kept.append(ctx.framebuffer(image)); kept[0].use(); ctx.clear()"
    assert "game.py:13  its triangle is never shown" in watched(program(frame=frame))


def test_the_hud_goes_into_any_corner(write, x_display):
    frame = "ctx.clear(1, 1, 1); n = len(kept); kept.append(n); n < 30 or read()"
    reading = (
        "def read():\n    with Watch(corner=sys.argv[1]) as watch:\n"
        "        for _ in range(9): ctx.clear(1, 1, 1); watch.frame()\n"
        "        np.save('picture', np.frombuffer(ctx.screen.read(), 'u1')); sys.exit()\n"
    )
    code = program(frame=frame).replace("(160, 120)", "(900, 800)")
    path = write("game.py", "from sandbox import Watch\n" + reading + code)
    for corner in "top-right", "bottom-left":
        subprocess.run(
            [sys.executable, path, corner], env=x_display | {"PYTHONPATH": str(ROOT)}, check=True
        )
        is_dark = np.load("picture.npy").reshape(2, 400, 2, 450, 3) < 128
        quarter = np.unravel_index(is_dark.mean(axis=(1, 3, 4)).argmax(), (2, 2))
        assert quarter == ("top" in corner, "right" in corner)
