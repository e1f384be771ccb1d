"""Pictures that are drawn in slices have the pixels of one draw."""

import numpy as np
import pytest

from sandbox.runtime.loading.catalog import find_scene
from sandbox.runtime.session import Session
from sandbox.runtime.settings import Settings
from sandbox.tools.render.exposure import Shots, pictures

ROUGH = """
in vec2 v_uv;
out vec4 color;
void main() {
    float wave = sin(431.0 * v_uv.x * v_uv.y);
    color = vec4(wave, 9.0 * fwidth(wave), fract(gl_FragCoord.x * 0.37), 0.5);
}
"""
HOOKS = {
    "blended, in a viewport and a scissor of its own": """
        def draw(self):
            self.ctx.enable_only(moderngl.BLEND)
            self.target.viewport = (7, 3, 101, 61)
            self.target.scissor = (20, 0, 200, 51)
            self.rough.draw()
            self.target.viewport = (60, 30, 50, 50)
            self.rough.draw()
    """,
    "blended, with no antialiasing": """
        antialias = False
        def draw(self):
            self.ctx.enable_only(moderngl.BLEND)
            self.target.scissor = (21, 2, 90, 51)
            self.rough.draw()
    """,
    "behind a translucent node": """
        def draw(self):
            self.rough.draw()
    """,
    "counted by a query": """
        def draw(self):
            query = self.ctx.query(primitives=True)
            with query:
                self.rough.draw()
            assert query.primitives == 1
    """,
}


def both_ways(path, size=(157, 91)):
    found = []
    for is_sliced in False, True:
        settings = Settings(size=size, quality="ultra", headless=True)
        with Session(find_scene(str(path)), settings, "render") as session:
            session.start()
            slices = []
            if is_sliced:
                session.renderer.slicer.start(lambda slices=slices: slices.append(1), 1e-9)
            session.seek(0.05)
            found.append(np.asarray(session.picture()))
    return *found, len(slices)


def test_a_gallery_scene():
    whole, sliced, slices = both_ways("raymarch")
    assert (whole == sliced).all() and slices > 3


def test_a_shader_file_with_a_buffer(write):
    write(
        "a.glsl",
        """
        #iChannel0 "self"
        void mainImage(out vec4 o, vec2 p) {
            o = 0.7 * texture(iChannel0, p / iResolution.xy + 0.01) + fwidth(sin(p.x * p.y));
        }
    """,
    )
    image = "void mainImage(out vec4 o, vec2 p) { o = texelFetch(iChannel0, ivec2(p), 0) / 4.; }"
    whole, sliced, slices = both_ways(write("image.glsl", f'#iChannel0 "file://a.glsl"\n{image}'))
    assert (whole == sliced).all() and whole.std() > 10 and slices > 10


@pytest.mark.parametrize("hook", HOOKS.values(), ids=HOOKS)
@pytest.mark.slow
def test_a_hook_and_a_post_effect(scene, write, hook):
    write("rough.frag", ROUGH)
    write(
        "post.frag",
        """
        in vec2 v_uv; uniform sampler2D u_frame; out vec4 color;
        void main() { color = texture(u_frame, v_uv.yx * 0.99).gbra; }
    """,
    )
    set_up = """
        def setup(self):
            self.rough = self.program("rough.frag")
            self.add(cube(), color=(1, 0, 0, 0.5))
            self.post("post.frag")
    """
    whole, sliced, slices = both_ways(scene(set_up + hook))
    assert (whole == sliced).all() and whole.std() > 10 and slices > 8


def test_render_shows_progress_within_one_picture(write):
    path = write("still.frag", ROUGH)
    shares = []
    with Session(
        path, Settings(size=(640, 360), quality="ultra", headless=True), "render"
    ) as session:
        list(pictures(session, Shots(0.0, 60, 1), shares.append))
    assert shares == sorted(shares) and shares[-1] == 1
    assert len({share for share in shares if 0 < share < 1}) > 5
