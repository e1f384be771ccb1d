"""`sandbox new`: a scene to start from."""

import re
from argparse import Namespace
from pathlib import Path

from sandbox.commands.options import Parser
from sandbox.errors import InputError
from sandbox.outputs import cannot_write
from sandbox.runtime.loading.catalog import OWN_SCENES

_TAKEN_NAMES = ("Param", "Scene", "Spin", "None", "True", "False")  # by the template, or by Python
_TEMPLATE = '''\
"""A spinning cube to start from. Save this file while it runs to see each change."""

from sandbox import Param, Scene, Spin, cube


class {class_name}(Scene):
    width = Param(1.0, low=0.2, high=2.0)

    def setup(self) -> None:
        self.box = self.add(cube(), texture="checker", spin=Spin((0, 1, 0), degrees_per_second=45))

    def update(self, dt: float) -> None:
        self.box.scale = self.width
'''


def add_arguments(parser: Parser) -> None:
    parser.option("name", metavar="NAME", about="never overwrites")


def main(options: Namespace) -> int:
    path = write_new_scene(options.name)
    print(f"Wrote {path}. Run it with `sandbox {path}`, then edit and save.")
    return 0


def write_new_scene(name: str) -> Path:
    name = name.removesuffix(".py")
    if not re.fullmatch(r"[^\W_][\w-]{0,99}", name):
        raise InputError(f"a scene's name is letters, digits, _ and -, which {name!r} is not")
    class_name = re.sub(r"[_-]", "", name.title())
    if not class_name.isidentifier() or class_name in _TAKEN_NAMES:
        class_name = "MyScene"
    path = OWN_SCENES / f"{name}.py"
    if path.exists():
        raise InputError(f"{path} already exists; choose another name")
    try:
        OWN_SCENES.mkdir(exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(_TEMPLATE.format(class_name=class_name))
    except OSError as error:
        raise cannot_write(path, error) from None
    return path
