"""`sandbox render`."""

from argparse import Namespace

from sandbox.cli.arguments import settings_from
from sandbox.cli.printing import progress_bar
from sandbox.commands.render import render
from sandbox.loading.catalog import find_scene


def render_command(options: Namespace) -> int:
    settings, path = settings_from(options), find_scene(options.scene)
    with progress_bar(f"rendering {path.stem}") as progress:
        render(path, options.output, settings, options.at, progress)
    print(f"Wrote {options.output}")
    return 0
