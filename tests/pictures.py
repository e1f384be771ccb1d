"""Draws docs/images again, from real runs: python -m tests.pictures [KIND [SCENE...]]"""

import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageGrab
from rich.console import Console
from rich.terminal_theme import MONOKAI

from benchmarks import governed as real_runs
from benchmarks.harness import live_run
from sandbox import bundled
from sandbox.commands.printing.shader_costs import annotated_source
from sandbox.display.input.events import Key
from sandbox.quality.levels import BY_NAME, LEVELS, KnobKind, Lowered, lowering
from sandbox.runtime.loading.catalog import find_scene
from sandbox.runtime.session import Session
from sandbox.runtime.settings import Settings
from sandbox.tools.profile.profile import profile
from tests.desktop import App, xvfb
from tests.support import ROOT, chromium, cli, started

IMAGES = ROOT / "docs" / "images"


def gallery(folder):
    for name in (path.stem for path in bundled.SCENES.glob("*.*")):
        if sys.argv[2:] and name not in sys.argv:
            continue
        extra = ("--set", "load=8") if name == "stress" else ()
        cli("render", name, "--at", 3.2, "--size", "960x540", "-o", folder / "a.png", *extra)
        Image.open(folder / "a.png").reduce(2).save(IMAGES / f"{name}.jpg", quality=88)


def levels(folder):
    sheet = Image.new("RGB", (5 * 244 - 4, 240), "white")
    for place, name in enumerate(reversed(BY_NAME)):
        options = "--at", 1.7, "--size", "640x360", "--quality", name
        cli("render", "spinning_cube", *options, "-o", folder / "a.png")
        corner = Image.open(folder / "a.png").crop((310, 62, 430, 182))
        corner = corner.resize((240, 240), Image.Resampling.NEAREST)
        ImageDraw.Draw(corner).text((232, 6), name, font=ImageFont.load_default(17), anchor="ra")
        sheet.paste(corner, (244 * place, 0))
    sheet.save(IMAGES / "levels.png", optimize=True)


GAME = """
from sandbox import Scene, Spin, cube


def find_path(side):
    queue, seen = [(0, 0)], set()
    for x, y in queue:
        for step in (x + 1, y), (x, y + 1):
            if max(step) < side and step not in seen:
                seen.add(step)
                queue.append(step)


class Game(Scene):
    def setup(self):
        self.add(cube(), (0.75, 0, 0), texture="checker", spin=Spin((1, 2, 0), 70))

    def update(self, dt):
        if "f" in self.pressed:
            find_path(220)
"""


def hitch(folder):
    """A live run in which a key sets off a slow function."""
    (folder / "game.py").write_text(GAME.lstrip())
    frames, options = [], Settings(size=(720, 400), quality="medium", fps=60, headless=True)
    with live_run(folder / "game.py", options) as run:
        for record in run.frames(480):
            if record.index in (200, 340):
                run._display.input.extend([Key(0, "f", "press"), Key(0, "f", "release")])
            if record.index >= 120 and record.index % 4 == 0:
                frames.append((record.start, run._display.read().convert("RGB")))
    starts, pictures = zip(*frames, strict=True)
    colors = Image.fromarray(np.vstack(pictures[::10])).quantize(255, Image.Quantize.MAXCOVERAGE)
    first, *rest = (each.quantize(palette=colors, dither=Image.Dither.NONE) for each in pictures)
    delays = [*(10 * np.diff(np.round(100 * np.array(starts)))).tolist(), 70]
    first.save(IMAGES / "hitch.gif", save_all=True, append_images=rest, duration=delays, loop=0)


PYGAME_PROGRAM = """
import math, time
import pygame
from OpenGL import GL


def load_chunk():
    return sorted(math.sin(n) for n in range(150_000))


pygame.display.set_mode((720, 400), pygame.OPENGL | pygame.DOUBLEBUF)
clock, frame = pygame.time.Clock(), 0
while not pygame.event.get(pygame.QUIT):
    frame += 1
    if frame % 50 == 0:
        load_chunk()
    GL.glClearColor(0.1, 0.12, 0.2, 1)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT)
    GL.glBegin(GL.GL_TRIANGLES)
    for corner, color in enumerate([(1, 0.3, 0.2), (0.3, 1, 0.4), (0.3, 0.5, 1)]):
        angle = time.perf_counter() + corner * math.tau / 3
        GL.glColor3f(*color)
        GL.glVertex2f(0.4 + 0.42 * math.cos(angle), 0.75 * math.sin(angle))
    GL.glEnd()
    pygame.display.flip()
    clock.tick(60)
"""


BLANK_SCENE = """
from sandbox import Scene, cube


class Game(Scene):
    def setup(self):
        self.add(cube(), position=(0, 0, 12))
"""


def watch(folder):
    (folder / "game.py").write_text(PYGAME_PROGRAM.lstrip())
    with xvfb() as env:
        env["SDL_VIDEO_WINDOW_POS"] = "100,100"
        with App(["watch", "game.py"], env, folder):
            time.sleep(5)
            screen = ImageGrab.grab(xdisplay=env["DISPLAY"])
    screen.crop(screen.getbbox()).save(IMAGES / "watch.png", optimize=True)


def check(folder):
    (folder / "game.py").write_text(BLANK_SCENE.lstrip())
    with xvfb() as env, App(["game.py", "--size", "640x240", "--hud", "fps"], env, folder):
        time.sleep(8)
        screen = ImageGrab.grab(xdisplay=env["DISPLAY"])
    screen.crop(screen.getbbox()).save(IMAGES / "check.png", optimize=True)


def panel(folder):
    options = "--size", "960x600", "--hud", "off", "--quality", "ultra", "--set", "fog=0.04"
    with xvfb() as env, App(["shadows", *options], env, folder) as app:
        app.ready().press("F2")
        time.sleep(1)
        app.xdotool("mousemove", "--window", app.id, 330, 250, "sleep", 1.5)
        app.press("shift+F12", "saved")
        app.finish()
    Image.open(folder / "shadows-001.png").save(IMAGES / "panel.png", optimize=True)


def hud(folder):
    (folder / "game.py").write_text(GAME.lstrip())
    sheet = Image.new("RGB", (2 * 300, 720))
    for place, mode in enumerate(("compact", "full")):
        with xvfb() as env, App(["game.py", "--hud", mode], env, folder) as app:
            app.ready()
            app.xdotool("sleep", 3, "key", "f", "sleep", 1)
            app.press("shift+F12", "saved")
            app.finish()
        sheet.paste(
            Image.open(folder / f"game-00{place + 1}.png").crop((0, 0, 300, 720)), (300 * place, 0)
        )
    rows = np.flatnonzero(np.ptp(np.asarray(sheet)[:, 320:580].max(axis=2), axis=1) > 80)
    sheet.crop((0, 0, 600, rows[-1] + 22)).save(IMAGES / "hud.png", optimize=True)


def tiles(_folder):
    with_tiles = lowering(4, (Lowered(KnobKind.TILES, value=0.1),)).at_scale(0.25)
    qualities = {"full": LEVELS[4], "stretched": LEVELS[4].at_scale(0.45), "tiles": with_tiles}
    sheet = Image.new("RGB", (3 * 404 - 4, 300), "white")
    for place, (name, quality) in enumerate(qualities.items()):
        picture = Image.fromarray(real_runs.picture_at(find_scene("raymarch"), quality))
        part = picture.crop((470, 110, 670, 260)).resize((400, 300), Image.Resampling.NEAREST)
        ImageDraw.Draw(part).text((8, 6), name, font_size=18, stroke_width=1, stroke_fill="black")
        sheet.paste(part, (404 * place, 0))
    sheet.save(IMAGES / "tiles.png", optimize=True)


def heat(folder):
    cli("profile", "raymarch", "--at", 3.2, "--size", "640x360", "-o", IMAGES / "heat.png")


def annotated(folder):
    settings = Settings(size=(640, 360), quality="medium", headless=True)
    with Session(find_scene("raymarch"), settings, "profile") as session:
        (shader,) = profile(started(session), 3.2, None).shaders
    console = Console(record=True, file=io.StringIO(), width=112)
    for line in annotated_source(shader):
        console.print(line, no_wrap=True, overflow="ellipsis")
    page = folder / "page.html"
    style = "margin: 14px; font: 14px/18px 'DejaVu Sans Mono', monospace"
    layout = f'<body style="background: #0c0f16; color: #d9d9d9; margin: 0"><pre style="{style}">'
    console.save_html(page, theme=MONOKAI, inline_styles=True, code_format=layout + "{code}")
    shot = folder / "page.png"
    subprocess.run(
        chromium(page, "--window-size=1000,900", f"--screenshot={shot}"), capture_output=True
    )
    picture = Image.open(shot).convert("RGB")
    rows = np.flatnonzero(np.ptp(np.asarray(picture).sum(axis=2), axis=1))
    picture.crop((0, 0, 980, rows[-1] + 16)).save(IMAGES / "annotated.png", optimize=True)


def probe(folder):
    options = "--size", "1000x640", "--hud", "off", "--quality", "medium"
    with xvfb() as env, App(["raymarch", *options], env, folder) as app:
        app.ready().press("F2")
        time.sleep(2)
        app.press("space", "paused")
        point = "mousemove", "--window", app.id
        app.xdotool(*point, 700, 384, "sleep", 0.3, "click", 1, "sleep", 0.5)
        app.xdotool(*point, 760, 332, "sleep", 0.3, "click", "--repeat", 5, 5, "sleep", 0.5)
        app.xdotool("click", 1, "sleep", 2, *point, 395, 240, "sleep", 1)
        app.press("shift+F12", "saved")
        app.finish()
    Image.open(folder / "raymarch-001.png").save(IMAGES / "probe.png", optimize=True)


def governed(_folder):
    path = find_scene("shadows")
    level = BY_NAME["medium"]
    with xvfb() as env, patch.dict(os.environ, env):
        theirs = real_runs.pinned(path, level)
        ours = real_runs.governed(path, theirs.frame_time)
    sheet = Image.new("RGB", (1280, 360))
    for place, (name, outcome) in enumerate([(level.name, theirs), ("the governor", ours)]):
        picture = Image.fromarray(real_runs.picture_at(path, outcome.quality))
        words = f"{name}: {outcome.frame_time * 1e3:.0f} ms"
        ImageDraw.Draw(picture).text((16, 12), words, font_size=30)
        sheet.paste(picture.resize((640, 360), Image.Resampling.LANCZOS), (640 * place, 0))
    sheet.save(IMAGES / "governed.jpg", quality=88)


def governor(folder):
    with (
        xvfb() as env,
        App(["stress", "--size", "640x360", "--capture", "stress.csv"], env, folder) as app,
    ):
        app.ready()
        for key in "equal", "minus":
            time.sleep(4)
            app.xdotool("key", "--delay", 1, "--repeat", 6, key)
            time.sleep(2)
        time.sleep(3)
        print(app.finish())
    cli("report", folder / "stress.csv", "-o", folder / "page.html")
    shot = folder / "page.png"
    subprocess.run(
        chromium(folder / "page.html", "--window-size=1200,1500", f"--screenshot={shot}"),
        capture_output=True,
    )
    page = Image.open(shot).convert("RGB")
    # The graph's card is the tallest stretch of white in the left padding.
    is_white = (np.asarray(page)[:, 30] == 255).all(axis=1)
    edges = np.flatnonzero(np.diff(is_white, prepend=False, append=False)).reshape(-1, 2)
    top, bottom = edges[np.diff(edges).argmax()].tolist()
    page.crop((10, top - 10, 1174, bottom + 10)).save(IMAGES / "governor.png", optimize=True)


if __name__ == "__main__":
    for draw in (
        gallery,
        levels,
        hitch,
        watch,
        check,
        hud,
        tiles,
        panel,
        heat,
        annotated,
        probe,
        governed,
        governor,
    ):
        if sys.argv[1:] and draw.__name__ not in sys.argv:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            draw(Path(scratch))
