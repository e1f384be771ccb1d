"""The options that several commands share, and the `Settings` that they give."""

import argparse
from collections.abc import Sequence
from dataclasses import fields
from typing import Any, NoReturn

from sandbox.errors import InputError
from sandbox.outputs import full_path
from sandbox.quality.levels import BY_NAME
from sandbox.runtime.settings import HUD_MODES, Settings, parse_mode
from sandbox.sizes import parse_size


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")

    def option(self, *names: str, about: str, **details: Any) -> None:
        self.add_argument(*names, help=about, **details)

    def scene(self) -> None:
        self.option("scene", metavar="SCENE", about="a path or a name")

    def switch(self, name: str, about: str) -> None:
        self.option(name, action="store_true", about=about)

    def number(self, name: str, metavar: str, about: str, kind: type = float) -> None:
        self.option(name, type=kind, metavar=metavar, about=about)

    def pairs(self, name: str, metavar: str, about: str, **details: Any) -> None:
        self.option(
            name, type=_pair, action="append", default=[], metavar=metavar, about=about, **details
        )


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name.strip(), value


def add_scene_options(parser: Parser, quality: str) -> None:
    """Add the options of every command that runs a scene. `quality` is its default quality."""
    levels = ["auto", *BY_NAME] if quality == "auto" else list(BY_NAME)
    parser.option(
        "--size",
        type=parse_size,
        metavar="WxH",
        about="in pixels; a window grows with the screen's scale (1280x720)",
    )
    parser.option("--quality", choices=levels, type=str.lower, about=f"({quality})")
    parser.set_defaults(usual_quality=quality)
    parser.option(
        "--replay", type=full_path, metavar="FILE.jsonl", about="play a recorded run again"
    )
    parser.pairs("--set", "NAME=VALUE", "a scene parameter; repeatable", dest="params")
    parser.number("--time-scale", "X", "the speed of scene time (1)")
    parser.switch("--headless", "draw offscreen, with no window and no vsync")
    if quality != "auto":  # Always so here; taken so that one set of options fits every command.
        parser.option(
            "--no-vsync", dest="vsync", action="store_false", default=None, about=argparse.SUPPRESS
        )
        parser.option("--hud", choices=["off"], about=argparse.SUPPRESS)


def add_measuring_options(parser: Parser) -> None:
    """Add the options of a run on the real clock."""
    parser.number("--fps", "N", "cap the frame rate; 59.94 works")
    parser.option("--hud", choices=HUD_MODES, about="(compact)")
    parser.number("--duration", "SECONDS", "stop after this much real time")
    parser.option(
        "--capture", type=full_path, metavar="FILE.csv", about="record every frame's times"
    )
    parser.option(
        "--trace", type=full_path, metavar="FILE.json", about="record a timeline for Perfetto"
    )


def add_window_options(parser: Parser) -> None:
    parser.switch("--fullscreen", "fill a monitor")
    parser.number("--monitor", "N", "as numbered by `sandbox info` (0)", int)
    parser.option(
        "--mode", type=parse_mode, metavar="WxH@HZ", about="fullscreen, in this video mode"
    )


def given_settings(options: argparse.Namespace) -> dict[str, Any]:
    values = {field.name: getattr(options, field.name, None) for field in fields(Settings)}
    values["params"] = dict(options.params)
    return {name: value for name, value in values.items() if value is not None}


def settings_from(options: argparse.Namespace) -> Settings:
    return Settings.given(options.usual_quality, **given_settings(options))


def refuse_given(options: argparse.Namespace, names: Sequence[str], why: str) -> None:
    """Refuse the first of those options that was given. `why` follows its name."""
    for name in names:
        if getattr(options, name) is not None:
            raise InputError(f"--{name} {why}")
