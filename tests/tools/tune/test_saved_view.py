import json

import pytest

from sandbox.scene.saved_params import View, save
from tests.support import cli

SHADER = """
#define ROUNDS 400
void mainImage(out vec4 color, vec2 pixel) {
    float x = pixel.x;
    for (int n = 0; n < ROUNDS; n++) x = sin(x + pixel.y);
    color = vec4(iMouse.xy / iResolution.xy, pixel.x / 64.0 + 1e-4 * x, 1.0);
}
"""


@pytest.mark.slow
@pytest.mark.own_driver
def test_each_variant_is_drawn_from_the_saved_view(write):
    path = write("turn.glsl", SHADER)
    save(path, {}, View(dragged_to=(0.9, 0.9)))
    found = json.loads(cli("tune", path, "--size", "96x64", "--duration", 10, "--json").stdout)
    assert [change["name"] for change in found["changes"]] == ["ROUNDS"]
