"""From parsed arguments to `Settings`."""

from argparse import Namespace
from dataclasses import fields
from typing import Any

from sandbox.runtime.settings import Settings


def given_settings(options: Namespace) -> dict[str, Any]:
    values = {field.name: getattr(options, field.name, None) for field in fields(Settings)}
    values["params"] = dict(options.params)
    return {name: value for name, value in values.items() if value is not None}


def settings_from(options: Namespace) -> Settings:
    return Settings.given(**given_settings(options))
