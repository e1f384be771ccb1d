import math
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from sandbox.display.input.events import Key, Typed
from sandbox.inspection.subject import SceneSubject
from sandbox.live.run import LiveRun
from sandbox.measure.record import FrameRecord
from sandbox.measure.spans import Label, Span, summed
from sandbox.quality.levels import LEVELS
from sandbox.runtime.loading.catalog import find_scene
from sandbox.runtime.session import Session
from sandbox.runtime.settings import Settings
from sandbox.tools.render.exposure import Shots, pictures

ROOT = Path(__file__).parent.parent
RELEASED = ROOT / "tests" / "released"  # files as earlier releases stored them
SANDBOX = (sys.executable, "-m", "sandbox")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs signals or a terminal")
ZINK = {"GALLIUM_DRIVER": "zink", "LIBGL_ALWAYS_SOFTWARE": "1"}  # works behind the CPU's back


class Player:
    """Steps a live run one frame at a time."""

    def __init__(self, session, clock):
        self.session, self.clock, self.run = session, clock, LiveRun(session)
        self.timeline, self.time = session.timeline, session.timeline.time
        self.display = session.display
        self.frame_cost, self.gpu_cost = lambda: 0.01, lambda: 0.0
        self.records = []
        draw, self._frames = self.timeline.draw, self.run.frames()

        def costly_draw():
            draw()
            clock.now += self.frame_cost()
            if seconds := self.gpu_cost():
                session.profiler.timer.wait_for(lambda: clock.render(seconds))

        self.timeline.draw = costly_draw

    @property
    def scene(self):
        return self.timeline.instance.scene

    @property
    def stage(self):
        return self.timeline.instance.stage

    @property
    def quality(self):
        return self.session.present.quality

    def charge_passes(self, **seconds):
        """Each pass takes its GPU time for a whole window's pixels, and less for fewer."""
        renderer = self.session.renderer
        run_pass = renderer._run_pass

        def costly(each):
            run_pass(each)
            cost = seconds.get(each.name, 0.0)
            cost = cost() if callable(cost) else cost
            share = math.prod(each.target.viewport[2:]) / math.prod(self.display.size)
            if each.name == "tiles":
                cost = seconds["scene"]() if callable(seconds["scene"]) else seconds["scene"]
                share = self.stage.quality.tiles
            self.session.profiler.timer.wait_for(lambda: self.clock.render(cost * share))

        renderer._run_pass = costly
        self.frame_cost = lambda: 0.002

    def frames(self, count=1):
        fresh = [next(self._frames) for _ in range(count)]
        self.records += fresh
        return fresh

    def stop(self):
        self._frames.close()
        self.session.close()

    def seconds(self, seconds):
        start, end = len(self.records), self.clock.now + seconds
        while self.clock.now < end:
            self.frames()
        return self.records[start:]

    def press(self, *keys):
        for key in keys:
            typed = [Typed(0, key, key)] if len(key) == 1 else []
            self.display.input.extend([Key(0, key, "press"), *typed, Key(0, key, "release")])
        return self.frames(2)

    def after_save(self):
        time.sleep(0.04)
        return self.seconds(0.25)

    def picture(self):
        self.frames()
        return np.asarray(self.display.read()).astype(int)

    def centre(self):
        picture = self.picture()
        return picture[len(picture) // 2, picture.shape[1] // 2].tolist()


def cli(*arguments, status=0, env=None, **options):
    command = [*SANDBOX, *map(str, arguments)]
    environment = {**os.environ, "PYTHONIOENCODING": "utf-8", **(env or {})}
    if "stdin" not in options:  # Under Wine, Python starts only if its streams are pipes.
        options.setdefault("input", "")
    done = subprocess.run(
        command, capture_output=True, encoding="utf-8", env=environment, timeout=240, **options
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def chromium(page, *flags):
    quiet = "gpu", "quic", "sync", "background-networking", "component-update"
    flags += ("--headless", "--no-first-run", *(f"--disable-{name}" for name in quiet))
    flags += ("--no-sandbox",) * (hasattr(os, "geteuid") and os.geteuid() == 0)  # Root needs it.
    return ["chromium", *flags, f"--user-data-dir={page.parent / 'profile'}", page.as_uri()]


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB")).astype(int)


def rendered(path, at=0.0, size=(64, 48), quality="medium", fps=60, **params):
    chosen = Settings(size=size, quality=quality, params=params, headless=True)
    with Session(find_scene(str(path)), chosen, "render") as session:
        (picture,) = pictures(session, Shots(at, fps, 1), lambda _: None)
    return np.asarray(picture).astype(int)


def read_capture_rows(path):
    return pd.read_csv(path, comment="#")


def record(index=0, frame_time=0.01, sections=None, **fields):
    spans = [Span(Label("section", name), 0, 0, *times) for name, times in (sections or {}).items()]
    plain = {"start": index * frame_time, "cpu_time": frame_time, "wait_time": 0.0}
    plain |= {
        "scene_time": 0.0,
        "quality": LEVELS[2],
        "vsync": False,
        "updates": 1,
        "size": (64, 48),
    }
    plain |= {"fps_cap": None, "events": [], "spans": spans}
    return FrameRecord(index=index, frame_time=frame_time, **plain | fields)


def sections(record):
    """By their words."""
    return {label.text: times for label, times in summed(record.spans).items()}


def said(records):
    return [event.text for record in records for event in record.events]


def eventually(condition, what, timeout=30):
    end = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < end, f"timed out waiting for {what()}"
        time.sleep(0.02)
    return value


def flat(color):
    return f"out vec4 color;\nvoid main() {{ color = vec4({color}, 1.0); }}\n"


def started(session):
    session.start()
    return SceneSubject(session)
