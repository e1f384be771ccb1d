"""What a drawing hook puts behind translucent nodes shows through them. The rest comes after."""

import pytest
from pytest import approx

from tests.support import flat, rendered

BODY = """
background, bloom = (0, 0, 0), 0
def setup(self):
    self.camera.position = (0, 0, 4)
    self.glass = self.add(cube(), color=(1, 0, 0, 0.5), shader="unlit.frag")
    self.own, self.sky = self.framebuffer(), self.program("sky.frag")
    program = self.ctx.program(VERTEX, "#version 330\\n" + open("sky.frag").read())
    self.wall = self.ctx.vertex_array(program, [])
def veil(self):
    self.ctx.enable_only(moderngl.BLEND)
    self.ctx.blend_func = moderngl.ONE, moderngl.ONE
    self.program("veil.frag").draw()
def show(self, texture):
    self.target.use(), self.ctx.enable_only(0)
    self.program("sandbox/copy.frag")["u_frame"] = texture
    self.program("sandbox/copy.frag").draw()
def draw(self):
    {}
""".replace(
    "VERTEX",
    '"#version 330\\nvoid main() {{ gl_Position = vec4(gl_VertexID % 2 * 4 - 1,'
    ' gl_VertexID / 2 * 4 - 1, 0.999, 1); }}"',
)
THROUGH = [128, 0, 128]


@pytest.mark.parametrize("quality", ["medium", "ultra"])
@pytest.mark.parametrize(
    ("hook", "expected"),
    [
        ("self.sky.draw()", THROUGH),
        ("self.wall.render(vertices=3)", THROUGH),
        ("self.ctx.enable(moderngl.BLEND); self.sky.draw()", THROUGH),
        ("self.own.use(); self.own.clear(); self.veil(); self.target.use()", [128, 0, 0]),
        ("self.draw_nodes(self.own); self.sky.draw()", THROUGH),
        ("self.sky.draw(); self.veil()", [128, 255, 128]),
        ("self.ctx.enable_only(0); self.wall.render(vertices=3)", [0, 0, 255]),
        ("self.target.scissor = (0, 0, 4, 4); self.veil()", [128, 0, 0]),
        ("self.ctx.clear(0, 1, 0)", [0, 255, 0]),
        ("self.target.clear(0, self.target.read((32, 24, 1, 1))[0] / 255, 0)", [0, 128, 0]),
        ("self.glass.remove(); self.camera.target = (9, 0, 0); self.sky.draw()", THROUGH),
        (
            "self.draw_nodes(self.own); self.own.use(); self.sky.draw(); self.show(self.own.color)",
            THROUGH,
        ),
    ],
)
@pytest.mark.slow
def test_a_hook_draws_behind_or_after_what_is_translucent(scene, write, hook, expected, quality):
    write("sky.frag", flat("0, 0, 1"))
    write("veil.frag", flat("0, 1, 0"))
    picture = rendered(scene(BODY.format(hook)), quality=quality)
    assert picture[24, 32].tolist() == approx(expected, abs=2)
