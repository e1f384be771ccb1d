"""The command line's shape, and the `Settings` that it gives."""

import argparse
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, NoReturn

from sandbox.errors import InputError
from sandbox.quality.levels import BY_NAME
from sandbox.runtime.settings import HUD_MODES, Settings, parse_mode
from sandbox.sizes import parse_size
from sandbox.timing.pacer import PACINGS

_OVERVIEW = """\
An OpenGL sandbox in which time is right and every number can be trusted.

SCENE is a path (to a .py, a fragment shader or a model), else a module in ./scenes, else a
bundled name. F1 in the window lists the keys.

commands, each with its own --help:
"""
_COMMANDS = {
    "list": "show the scenes, with their parameters",
    "new": "write scenes/NAME.py, ready to run",
    "info": "show the renderer, the monitors, and whether vsync and GPU timers work",
    "render": "write a PNG, GIF or MP4 on a fixed clock, with no window",
    "bench": "run the scored suite, and gate it on a baseline",
    "compare": "tell whether B is slower than A",
    "profile": "show what each draw, pass and Python function costs",
    "report": "give statistics and graphs of captures, ours or another tool's",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")

    def option(self, *names: str, about: str, **details: Any) -> None:
        self.add_argument(*names, help=about, **details)

    def switch(self, name: str, about: str) -> None:
        self.option(name, action="store_true", about=about)

    def number(self, name: str, metavar: str, about: str, kind: type = float) -> None:
        self.option(name, type=kind, metavar=metavar, about=about)

    def pairs(self, name: str, metavar: str, about: str, **details: Any) -> None:
        self.option(
            name, type=_pair, action="append", default=[], metavar=metavar, about=about, **details
        )


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # slow to import

        print(version("frametrue-sandbox"))
        parser.exit()


def parse(arguments: Sequence[str]) -> tuple[str, argparse.Namespace]:
    """The command's name, which is "run" when a scene comes first, and its arguments."""
    first, *rest = arguments or ["list"]
    if first in _COMMANDS:
        parser = _Parser(prog=f"sandbox {first}", description=_COMMANDS[first], allow_abbrev=False)
        _DESCRIBE[first](parser)
        return first, parser.parse_intermixed_args(rest)
    commands = "".join(f"  {name:9}{about}\n" for name, about in _COMMANDS.items())
    parser = _Parser(
        prog="sandbox",
        usage="sandbox SCENE [options]\n       sandbox COMMAND ...",
        description=_OVERVIEW + commands,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    _run(parser)
    spelt_out = first == "run" and rest and not rest[0].startswith("-")
    return "run", parser.parse_args(rest if spelt_out else arguments)


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name.strip(), value


def _scene_options(parser: _Parser, quality: str) -> None:
    levels = [*["auto"] * (quality == "auto"), *BY_NAME]
    parser.option(
        "--size",
        type=parse_size,
        metavar="WxH",
        about="in pixels; a window grows with the screen's scale (1280x720)",
    )
    parser.option("--quality", choices=levels, type=str.lower, about=f"({quality})")
    parser.set_defaults(usual_quality=quality)
    parser.option("--replay", type=Path, metavar="FILE.jsonl", about="play a recorded run again")
    parser.pairs("--set", "NAME=VALUE", "a scene parameter; repeatable", dest="params")
    parser.number("--time-scale", "X", "the speed of scene time (1)")
    parser.switch("--headless", "draw offscreen, with no window and no vsync")
    if quality != "auto":  # Always so here; taken so that one set of options fits every command.
        parser.option(
            "--no-vsync", dest="vsync", action="store_false", default=None, about=argparse.SUPPRESS
        )
        parser.option("--hud", choices=["off"], about=argparse.SUPPRESS)


def _start_option(parser: _Parser) -> None:
    about = "the scene time to start at (0)"
    parser.option("--at", type=float, default=0.0, metavar="SECONDS", about=about)


def _window_options(parser: _Parser) -> None:
    parser.switch("--fullscreen", "fill a monitor")
    parser.number("--monitor", "N", "as numbered by `sandbox info` (0)", int)
    parser.option(
        "--mode", type=parse_mode, metavar="WxH@HZ", about="fullscreen, in this video mode"
    )


def _run(parser: _Parser) -> None:
    parser.option("scene", metavar="SCENE", about=argparse.SUPPRESS)
    parser.option("--version", action=_Version, nargs=0, about="show the version and exit")
    _scene_options(parser, "auto")
    _window_options(parser)
    parser.option("--vsync", action=argparse.BooleanOptionalAction, about="(on)")
    parser.number("--fps", "N", "cap the frame rate; 59.94 works")
    parser.option("--pacing", choices=PACINGS, about="how the cap is held (limit)")
    parser.number("--min-fps", "N", "below this, the governor lowers quality (30)")
    parser.option("--hud", choices=HUD_MODES, about="(full)")
    parser.option(
        "--font", type=Path, metavar="FILE", about="a TrueType or OpenType font for the HUD"
    )
    parser.number("--duration", "SECONDS", "stop after this much real time")
    parser.number("--frames", "N", "stop after this many frames", int)
    parser.option("--capture", type=Path, metavar="FILE.csv", about="record every frame's times")
    parser.option("--trace", type=Path, metavar="FILE.json", about="record a timeline for Perfetto")
    parser.option("--record", type=Path, metavar="FILE.jsonl", about="record the run, for --replay")
    parser.option("--screenshot", type=Path, metavar="FILE.png", about="save the last frame")


def _render(parser: _Parser) -> None:
    parser.option("scene", metavar="SCENE", about="a path or a name")
    parser.option(
        "-o", "--output", type=Path, required=True, metavar="FILE", about=".png, .gif or .mp4"
    )
    parser.number("--at", "SECONDS", "the first frame's time (0; for a PNG of a replay, its end)")
    parser.number("--duration", "SECONDS", "of a video (4, or the whole replay)")
    parser.number("--frames", "N", "of a video, in place of --duration", int)
    parser.number("--fps", "N", "steps a second (30 for a video, 60 for a PNG)")
    _scene_options(parser, "ultra")


def _bench(parser: _Parser) -> None:
    parser.option("scenes", nargs="*", metavar="SCENE", about="(all that `sandbox list` shows)")
    parser.option(
        "-o", "--output", type=Path, required=True, metavar="DIR", about="for the results"
    )
    parser.switch("--overwrite", "replace earlier results in DIR")
    parser.number("--duration", "SECONDS", "of real time for each scene, after its warm-up (5)")
    parser.option("--baseline", type=Path, metavar="DIR", about="earlier results to compare with")
    parser.number("--fail-over", "PERCENT", "exit 1 if a scene is this much slower, beyond noise")
    _scene_options(parser, "medium")
    _window_options(parser)


def _compare(parser: _Parser) -> None:
    parser.option("scene", metavar="SCENE", about="A")
    parser.option("other", nargs="?", metavar="OTHER", about="B (the same scene)")
    parser.option("--against", metavar="REV", about="A is the scene at that git revision")
    for side in "ab":
        parser.pairs(f"--{side}", "K=V", f"for {side.upper()} alone: a parameter, quality or size")
    _start_option(parser)
    parser.number("--duration", "SECONDS", "of real time, before any repeats (10)")
    parser.switch("--json", "print only JSON")
    _scene_options(parser, "medium")


def _profile(parser: _Parser) -> None:
    parser.option("scene", metavar="SCENE", about="a path or a name")
    _start_option(parser)
    parser.number("--duration", "SECONDS", "of real time, about (3)")
    parser.option(
        "-o", "--output", type=Path, metavar="HEAT.png", about="draw where shaders spend their time"
    )
    parser.switch("--json", "print only JSON")
    _scene_options(parser, "medium")


def _report(parser: _Parser) -> None:
    about = "a CSV of the sandbox, PresentMon, MangoHud or Fraps, or a bench folder"
    parser.option("files", nargs="+", type=Path, metavar="FILE", about=about)
    parser.option(
        "-o", "--output", type=Path, metavar="PAGE.html", about="write a page with graphs"
    )
    parser.option(
        "--process", metavar="NAME", about="the name or PID to take from PresentMon files"
    )
    parser.switch("--json", "print only JSON")


def _info(parser: _Parser) -> None:
    parser.switch("--json", "print only JSON")
    parser.switch("--headless", "open no window")


_DESCRIBE = {
    "list": lambda parser: None,
    "new": lambda parser: parser.option("name", metavar="NAME", about="never overwrites"),
    "info": _info,
    "render": _render,
    "bench": _bench,
    "compare": _compare,
    "profile": _profile,
    "report": _report,
}


def given_settings(options: argparse.Namespace) -> dict[str, Any]:
    values = {field.name: getattr(options, field.name, None) for field in fields(Settings)}
    values["params"] = dict(options.params)
    return {name: value for name, value in values.items() if value is not None}


def settings_from(options: argparse.Namespace) -> Settings:
    return Settings.given(options.usual_quality, **given_settings(options))
