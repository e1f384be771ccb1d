"""Plain moderngl finds OpenGL's own depth function, and `shader.draw()` goes behind the nodes."""

from tests.support import rendered

FAR_TRIANGLE = """background = 0, 0, 0
def draw(self):
    program = self.ctx.program(
        "#version 330\\nvoid main() { gl_Position = vec4(gl_VertexID & 1, gl_VertexID / 2, 0, 0)"
        " * 4.0 + vec4(-1, -1, 1, 1); }",
        "#version 330\\nout vec4 c; void main() { c = vec4(1, 0, 0, 1); }",
    )
    self.program("green.frag").draw()
    self.ctx.vertex_array(program, []).render(vertices=3)
"""


def test_only_a_fullscreen_shader_is_drawn_at_the_far_plane(write, scene):
    write("green.frag", "out vec4 c; void main() { c = vec4(0, 1, 0, 1); }")
    with_cube = "def setup(self): self.add(cube(), color=(0, 0, 1), shader='unlit.frag')\n"
    picture = rendered(scene(with_cube + FAR_TRIANGLE))
    height, width, _ = picture.shape
    assert picture[0, 0].tolist() == [0, 255, 0]
    assert picture[height // 2, width // 2].tolist() == [0, 0, 255]
