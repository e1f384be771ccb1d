"""Each kind of content under each option, beside the plain picture."""

import numpy as np
import pytest

from tests.tools.render.test_render import FLAT_ON, shot, toy

SIZE = 96, 96
GRID = "[(x, y, 0) for x in (-10, 0, 10) for y in (-10, 0, 10)]"
CONTENTS = {
    "triangles": "self.add(sphere(9, 64), shader='unlit.frag')",
    "instances": f"self.add_many(sphere(4.3, 32), {GRID}, shader='unlit.frag')",
    "translucent": "self.add(cube(16), color=(1, 1, 1, 0.5), shader='unlit.frag')",
    "points": f"self.add(Mesh({GRID}, mode='points'))",
    "large points": f"self.add(Mesh({GRID}, mode='points')).uniforms['u_point_size'] = 8",
    "level line": "self.add(Mesh([(-14, 0.1, 0), (14, 0.1, 0)], mode='lines'))",
    "slanted lines": "self.add(Mesh([(-14, -9, 0), (9, -5, 0), (2, 14, 0)], mode='line_strip'))",
    "text": "pass\ndef update(self, dt): self.text('MMMM', (0, 0, 0))",
}
OPTIONS = {
    "samples": {"samples": 16},
    "motion blur": {"samples": 4, "motion_blur": 1.0},
    "alpha": {"alpha": True},
    "minimum": {"quality": "minimum"},
    "low": {"quality": "low"},
}


def light_and_centre(picture):
    """How much light there is, and where."""
    light = picture[..., 0] / 255
    if picture.shape[2] == 4:
        light *= picture[..., 3] / 255
    rows, columns = np.indices(light.shape)
    return light.sum(), np.array([(light * rows).sum(), (light * columns).sum()]) / light.sum()


def assert_alike(path, option):
    plain, plain_centre = light_and_centre(shot(path, size=SIZE))
    light, centre = light_and_centre(shot(path, size=SIZE, **OPTIONS[option]))
    assert light == pytest.approx(plain, rel=0.1)
    assert abs(centre - plain_centre).max() < 1.5


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize("hook", ["", "def draw(self): pass"])
@pytest.mark.parametrize("content", CONTENTS)
@pytest.mark.slow
def test_a_scenes_content_keeps_its_size_and_place(scene, content, hook, option):
    assert_alike(scene(f"{FLAT_ON}    {CONTENTS[content]}\n{hook}"), option)


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize("has_buffer", [False, True])
@pytest.mark.slow
def test_a_shaders_content_keeps_its_size_and_place(write, has_buffer, option):
    path = write("disc.glsl", toy("o = vec4(length(p / iResolution.y - 0.4) < 0.3);"))
    if has_buffer:
        path = write(
            "a.glsl", toy("o = texture(iChannel0, p / iResolution.xy);", '#iChannel0 "disc.glsl"')
        )
    assert_alike(path, option)
