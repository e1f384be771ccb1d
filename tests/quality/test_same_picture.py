"""A lower quality shows a shader file's whole picture, with tiles where the detail is."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from sandbox import Session
from tests.support import rendered

SIZE = (160, 96)
IN_PIXELS = {
    "fragCoord": "void mainImage(out vec4 o, vec2 p) { o = vec4(p / 200.0, 0, 1); }",
    "iResolution": "void mainImage(out vec4 o, vec2 p) { o = vec4(iResolution / 200.0, 1); }",
    "gl_FragCoord": "void main() { gl_FragColor = vec4(gl_FragCoord.xy / 200.0, 0, 1); }",
    "a global": "vec2 p = gl_FragCoord.xy; void main() { gl_FragColor = vec4(p / 200.0, 0, 1); }",
    "u_resolution": "uniform vec2 u_resolution;"
    "void main() { gl_FragColor = vec4(u_resolution / 200.0, 0, 1); }",
    "texelFetch": '#iChannel0 "file://ramp.png"\n'
    "void mainImage(out vec4 o, vec2 p) { o = texelFetch(iChannel0, ivec2(p), 0); }",
}


@pytest.mark.parametrize("code", IN_PIXELS.values(), ids=IN_PIXELS)
def test_a_shader_in_pixel_units_shows_the_same_picture(write, code):
    Image.fromarray(np.indices(SIZE[::-1]).sum(0).astype("u1")).save(Path("ramp.png"))
    path = write("pixels.glsl", code)
    full = rendered(path, size=SIZE, quality="ultra")
    assert full.max() > 150
    assert rendered(path, size=SIZE, quality="minimum") == approx(full, abs=3)


@pytest.mark.parametrize("mouse", ["iMouse.xy", "u_mouse"])
def test_the_mouse_is_in_the_windows_pixels(write, mouse):
    main = f"void mainImage(out vec4 o, vec2 p) {{ o = vec4({mouse} / 255.0, 0, 1); }}"
    path = write("mouse.glsl", f"uniform vec2 u_mouse;\n{main}")
    with Session(path, size=SIZE, quality="minimum") as session:
        session.move_mouse(to=(0.5, 0.5))
        session.hold_buttons("left")
        session.step(2)
        assert np.asarray(session.picture())[0, 0, :2] == approx([80, 48], abs=1)
