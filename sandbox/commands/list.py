"""`sandbox list`: the scenes that have names, with their parameters."""

from argparse import Namespace

from sandbox.commands.options import Parser
from sandbox.runtime.loading.loader import SceneFile, open_named_scenes
from sandbox.scene.param import format_value, params_of
from sandbox.scene.saved_params import params_file
from sandbox.streams import printable


def add_arguments(_parser: Parser) -> None:
    """This command takes no arguments."""


def main(_options: Namespace) -> int:
    scenes = list(open_named_scenes())
    width = max(len(path.stem) for path, _ in scenes) + 2
    for path, file in scenes:
        if not isinstance(file, SceneFile):
            print(printable(f"{path.stem:{width}}does not load: {str(file).splitlines()[0]}"))
            continue
        print(printable(f"{path.stem:{width}}{file.description}"))
        for name, param in params_of(file.scene_type).items():
            values = format_value(param.default)
            if param.by_quality:
                lowest, *_, best = map(format_value, param.by_quality)
                values = f"{best} at ultra, {lowest} at minimum"
            print(printable(f"{'':{width}}  {name} = {values} ({param.domain})"))
        if file.chosen:
            saved = " ".join(f"{name}={format_value(v)}" for name, v in file.chosen.items())
            print(printable(f"{'':{width}}  saved in {params_file(path).name}: {saved}"))
    print("\nRun one with `sandbox NAME`, or see `sandbox --help`.")
    return 0
