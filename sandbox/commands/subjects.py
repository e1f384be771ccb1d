"""Opening what a tool looks at: a scene, or with `--program` a program with its own loop."""

import gc
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from typing import TYPE_CHECKING

from sandbox.commands.options import Parser, add_scene_options, given_settings, settings_from
from sandbox.errors import InputError
from sandbox.inspection.subject import SceneSubject, Subject
from sandbox.measure.timers import TimerType
from sandbox.runtime.inputs import mention_inputs
from sandbox.runtime.loading.catalog import find_scene
from sandbox.runtime.loading.loader import SceneType
from sandbox.runtime.session import Session
from sandbox.runtime.settings import MAX_START, check_range
from sandbox.scene.stage import Mode

if TYPE_CHECKING:
    from sandbox.watch.program import Program

_OF_SCENES = {"params": "--set", "time_scale": "--time-scale"} | {
    name: f"--{name}" for name in ("size", "quality", "replay")
}


def add_subject_options(parser: Parser) -> None:
    """Add the options of every tool that takes a scene or a program."""
    parser.switch("--program", "it is a program with its own loop; its arguments follow --")
    about = "the scene time to start at (0)"
    parser.option("--at", type=float, default=0.0, metavar="SECONDS", about=about)
    parser.switch("--json", "print only JSON")
    add_scene_options(parser, "medium")


def program_of(options: Namespace, path: str) -> "Program":
    from sandbox.watch.program import Program

    given = given_settings(options)
    for name, option in _OF_SCENES.items():
        if given.get(name):
            raise InputError(f"{option} is for scenes; a program's own arguments follow --")
    program = Program(path, False, options.program_arguments)
    program.check()
    return program


@contextmanager
def opened(
    options: Namespace,
    mode: Mode,
    timer: TimerType | None = None,
    is_first: bool = True,
    scene_type: SceneType | None = None,
) -> Iterator[Subject]:
    """In the block, what the subject prints stays out of the standard output."""
    check_range("--at", options.at, 0, MAX_START)
    with redirect_stdout(sys.stderr):
        if options.program:
            from sandbox.watch.running_program import RunningProgram

            running = RunningProgram(program_of(options, options.scene))
            running.start()
            yield running
            return
        settings = replace(settings_from(options), headless=True)
        path = find_scene(options.scene)
        gc.freeze()  # What is imported so far stays out of the scene's collections.
        with Session(path, settings, mode, scene_type) as session:
            if is_first:
                mention_inputs(path, settings)
            session.start(timer)
            yield SceneSubject(session)
