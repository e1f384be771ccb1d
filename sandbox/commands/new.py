"""`sandbox new`: a scene or a shader to start from."""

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
_SHADER = """\
// Rings to start from. Save this file while it runs to see each change. F2 has a slider for RINGS.
#define RINGS 12.0

void mainImage(out vec4 color, in vec2 pixel) {
    vec2 place = (2.0 * pixel - iResolution.xy) / iResolution.y;
    float ring = 0.5 + 0.5 * cos(RINGS * length(place) - 2.0 * iTime);
    vec3 tint = 0.55 + 0.45 * cos(iTime + place.xyx + vec3(0.0, 2.1, 4.2));
    color = vec4(ring * tint, 1.0);
}
"""


def add_arguments(parser: Parser) -> None:
    parser.option("name", metavar="NAME", about="a scene, or with .glsl a shader; never overwrites")


def main(options: Namespace) -> int:
    path = write_new_scene(options.name)
    print(f"Wrote {path}. Run it with `sandbox {path}`, then edit and save.")
    return 0


def write_new_scene(name: str) -> Path:
    found = re.fullmatch(r"(?is)(.*?)(?:\.(py|glsl|frag))?", name)
    assert found
    name = found[1]
    suffix = (found[2] or "py").lower()
    if not re.fullmatch(r"[^\W_][\w-]{0,99}", name):
        raise InputError(f"a name is letters, digits, _ and -, then perhaps .glsl; {name!r} is not")
    class_name = re.sub(r"[_-]", "", name.title())
    if not class_name.isidentifier() or class_name in _TAKEN_NAMES:
        class_name = "MyScene"
    path = OWN_SCENES / f"{name}.{suffix}"
    if path.exists():
        raise InputError(f"{path} already exists; choose another name")
    try:
        OWN_SCENES.mkdir(exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(_TEMPLATE.format(class_name=class_name) if suffix == "py" else _SHADER)
    except OSError as error:
        raise cannot_write(path, error) from None
    return path
