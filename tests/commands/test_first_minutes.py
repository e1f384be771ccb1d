"""What a newcomer reads in the terminal."""

from pathlib import Path

import pytest

import sandbox
from tests.support import cli, rendered

pytestmark = pytest.mark.own_driver

SLOW_AT_THE_TOP = """
    bloom, antialias, scalable, frames = 0, False, False, 0
    def update(self, dt):
        self.frames += 1
        time.sleep(0.06 if self.quality.level == 4 else 0.002)
        if self.frames == 60: time.sleep(0.1)
"""


@pytest.mark.slow
def test_a_run_ends_with_four_lines_at_most_and_verbose_has_the_rest(scene):
    run = scene(SLOW_AT_THE_TOP), "--headless", "--size", "64x48", "--frames", 90
    done = cli(*run)
    lines = [line for line in done.stdout.splitlines() if not line.endswith(" FPS")]
    assert lines[0].startswith("demo is ") and len(lines) <= 4 and "update (demo.py:" in lines[2]
    assert "governor" not in done.stderr
    done = cli(*run, "--verbose")
    assert "governor: " in done.stderr and "  at ultra: " in done.stdout


@pytest.mark.slow
def test_a_new_shader_draws_and_is_never_replaced():
    cli("new", "piece.glsl")
    assert rendered(Path("scenes/piece.glsl")).std() > 20
    assert "already exists" in cli("new", "piece.glsl", status=2).stderr
    assert "perhaps .glsl" in cli("new", "piece.txt", status=2).stderr


@pytest.mark.slow
def test_profile_is_short_and_ends_on_the_costliest_lines():
    said = cli("profile", "raymarch", "--size", "160x90", "--duration", 0.3).stdout
    tables, answer = said.split("Its costliest lines:\n")
    assert "GPU  raymarch.glsl:" in answer.splitlines()[0] and len(answer.splitlines()) <= 5
    assert len(said.splitlines()) < 60 and "inside" not in tables


def test_an_old_captures_causes_get_the_new_words():
    cli("spinning_cube", "--headless", "--frames", 1, "--size", "32x32", "--capture", "a.csv")
    head = [line for line in Path("a.csv").read_text().splitlines() if line.startswith("#")]
    names = "the system not running us", "OS stall"
    rows = [f"{n},{n / 100},{90 if n in (30, 60) else 10},{names[n > 40]}" for n in range(99)]
    Path("a.csv").write_text("\n".join([*head, "frame,time_s,frame_ms,cause", *rows]) + "\n")
    said = cli("report", "a.csv").stdout
    assert said.count("OS stall") == 1 and "running us" not in said and "GPU ms" not in said


def test_dir_gives_the_public_names():
    assert dir(sandbox) == sorted(sandbox.__all__) and "Scene" in dir(sandbox)
