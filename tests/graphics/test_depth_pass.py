"""A pass with `depth_only.frag` covers the pixels that the picture does."""

import numpy as np
import pytest

from sandbox import Scene, Session, load_model
from tests.assets.test_gltf import UNLIT, Model

MASKED = UNLIT | {"alphaMode": "MASK"}
FAINT = {"pbrMetallicRoughness": {"baseColorFactor": [1, 1, 1, 0.2]}}
FADING = [(1, 1, 1, 0), (1, 1, 1, 1), (1, 1, 1, 1), (1, 1, 1, 0)]
HOLED = [[(255, 255, 255, 0), (255, 255, 255, 255)]]
SHADERS = {
    "holes.frag": """in vec2 v_uv; out vec4 c;
        void main() { if (v_uv.x < 0.5) discard; c = vec4(1); }""",
    "moved.frag": """uniform sampler2D unset; out vec4 c;
        void main() { c = 1 + texture(unset, vec2(0)); }""",
    "moved.vert": """#include "sandbox/mesh.glsl"
        void main() { place(in_position / 2, in_normal); }""",
}


def covered(model, **options):
    """In the picture, and in the depth pass."""
    path = model.save()

    class Both(Scene):
        background, bloom = (0, 0, 0), 0

        def setup(self):
            self.camera.position, self.camera.height = (0, 0, 9), 4
            self.add(load_model(path), **options)
            self.depth = self.framebuffer(colors=0)

        def before_draw(self):
            self.draw_nodes(self.depth, shader="depth_only.frag")
            if str(shader := options.get("shader")).endswith("moved.frag"):
                self.program(shader)["unset"] = self.texture("checker")

    with Session(Both, size=(80, 80), quality="medium") as session:
        picture = np.asarray(session.picture())[::-1].any(axis=2)
        return picture, np.frombuffer(session.scene.depth.depth.read(), "f4").reshape(80, 80) < 1


@pytest.mark.parametrize(
    ("model", "options", "pixels"),
    [
        (lambda: Model(MASKED | FAINT), {}, 0),
        (lambda: Model(MASKED | FAINT), {"shader": "unlit.frag"}, 0),
        (lambda: Model(MASKED | FAINT | {"alphaCutoff": 0.1}), {}, 1600),
        (lambda: Model(MASKED, COLOR_0=FADING), {}, 800),
        (lambda: Model(MASKED).paint(HOLED), {"color": (1, 1, 1, 0.3)}, 800),
        (lambda: Model(UNLIT).paint(HOLED), {}, 1600),
        (Model, {"color": (1, 1, 1, 0)}, 0),
        (Model, {"rotation": (0, 180, 0)}, 0),
        (Model, {"rotation": (0, 180, 0), "shader": "unlit.frag"}, 1600),
        (Model, {"shader": "holes.frag"}, 800),
        (Model, {"shader": "moved.frag"}, 400),
    ],
)
@pytest.mark.slow
def test_the_depth_pass_covers_what_the_picture_does(write, caplog, model, options, pixels):
    files = {name: write(name, code) for name, code in SHADERS.items()}
    if options.get("shader") in files:
        options = options | {"shader": files[options["shader"]]}
    picture, depth = covered(model(), **options)
    assert picture.sum() == pixels and (picture == depth).all() and not caplog.text
