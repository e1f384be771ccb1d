"""A value that is given to a shader arrives, or a warning says why not."""

import pytest

from tests.support import rendered

SHADER = """
struct Light { vec3 color; float gains[2]; };
uniform Light lights[2];
uniform vec3 lamps[3], unused[2];
uniform sampler2D maps[2];
uniform Block { float inside; };
const float FIXED = 0.0;
out vec4 c;
void main() { c = vec4(%s, 1); }
"""
LAMPS = "lamps[0] + lamps[1]"
MAPS = "texture(maps[0], vec2(0)).rgb + texture(maps[1], vec2(0)).rgb"
BODY = """
bloom = 0
def draw(self):
    s = self.program("s.frag")
    red, green = (self.texture(np.array([[color]], "f4")) for color in np.identity(3)[:2])
    {}
    s.draw()
"""
YELLOW = [255, 255, 0]


@pytest.mark.parametrize(
    ("color", "setting"),
    [
        (LAMPS, 's["lamps[1]"], s["lamps[0]"] = (1, 0, 0), (0, 1, 0)'),
        (LAMPS, 's["lamps"] = [(0, 1, 0), (0, 0, 1)]; s["lamps[1]"].value = (1, 0, 0)'),
        (LAMPS, 's["lamps[1]"] = (1, 0, 0); s["lamps[0]"] = s["lamps[1]"].value[1::-1] + (0,)'),
        ("lamps[0]", 's["lamps[0]"] = s["lamps[2]"] = s["unused[1]"] = (1, 1, 0)'),
        ("lights[1].gains[1] * vec3(1, 1, 0)", 's["lights[1].gains[1]"] = 1'),
        (MAPS, 's["maps[0]"], s["maps[1]"] = red, green'),
        (MAPS, 's["maps"] = [red, green]'),
    ],
)
def test_the_elements_of_an_array_are_set(scene, write, caplog, color, setting):
    write("s.frag", SHADER % color)
    assert rendered(scene(BODY.format(setting)))[0, 0].tolist() == YELLOW
    assert not caplog.text


def test_an_element_stays_with_its_node_and_outlasts_a_save(play, scene, write):
    write("s.frag", SHADER % LAMPS)
    body = """
        def setup(self):
            self.s = self.program("s.frag")
            self.s["lamps[1]"], self.s["lamps"] = (0, 0, 1), np.zeros((2, 3))
            self.s["lamps[1]"] = (1, 0, 0)
            self.add(cube(), shader=self.s).uniforms["lamps[0]"] = (0, 1, 0)
        def draw(self): self.s.draw()
    """
    player = play(scene(body))
    write("s.frag", SHADER % f"{LAMPS} + 0.0")
    player.after_save()
    assert player.centre() == YELLOW and player.picture()[0, 0].tolist() == [255, 0, 0]


@pytest.mark.parametrize(
    ("name", "warning"),
    [
        ("lamps[3]", "that array holds 3"),
        ("lights[1]", "a part at a time, such as 'lights[1]."),
        ("lights[1].colour", "did you mean 'lights[1].color'"),
        ("inside", "in a uniform block"),
        ("FIXED", "no uniform 'FIXED'"),
    ],
)
def test_a_name_that_sets_nothing_is_explained(scene, write, caplog, name, warning):
    write("s.frag", SHADER % f"{LAMPS} + lights[1].color")
    rendered(scene(BODY.format(f"s[{name!r}] = 1")), at=0.1)
    assert caplog.text.count(warning) == 1


def test_an_automatic_uniform_of_another_type_is_explained(scene, write, caplog):
    write("s.frag", "uniform vec3 u_resolution;" + SHADER % "u_resolution")
    rendered(scene(BODY.format("pass")))
    assert "nothing sets u_resolution, so it is 0: it is filled in only as a vec2" in caplog.text


@pytest.mark.own_driver
def test_an_image_takes_a_unit_and_is_not_reported_as_unset(scene, write, caplog):
    code = """
        #version 420
        layout(r32ui) uniform uimage2D counts;
        layout(r32ui, binding = 0) uniform uimage3D unused;
        out vec4 color;
        void main() {
            uint sum = imageLoad(counts, ivec2(0)).r + imageLoad(unused, ivec3(0)).r;
            color = vec4(float(sum) / 255.0, 0, 0, 1);
        }
    """
    write("images.frag", code)
    path = scene("""
        def setup(self):
            self.counts = self.ctx.texture((1, 1), 1, np.uint32(77).tobytes(), dtype="u4")
            self.shader = self.program("images.frag")
            self.shader["counts"] = 3
        def draw(self):
            assert self.shader["counts"].value == 3 and self.shader["unused"].value == 0
            assert not {"counts", "unused"} & set(self.shader.unset_uniforms())
            self.counts.bind_to_image(3)
            self.shader.draw()
    """)
    assert rendered(path)[0, 0, 0] == 77 and not caplog.text
