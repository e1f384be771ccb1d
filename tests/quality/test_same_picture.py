"""A lower quality shows a shader file's whole picture, with tiles where the detail is."""

from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from benchmarks.draws import around_draws
from sandbox import Session
from sandbox.quality.levels import KnobKind, Lowered, lowering
from tests.support import cli, pixels, rendered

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


# Its left quarter is a grid of single pixels, and the rest a slow ramp.
GRID = """
void mainImage(out vec4 o, vec2 p) {
    o = vec4(p.x < 40.0 ? fract(0.37 * floor(p.x) + 0.61 * floor(p.y)) : p.y / 200.0);
}
"""
NOISE = "void mainImage(out vec4 o, vec2 p) { o = vec4(fract(sin(dot(p, vec2(13, 78))) * 437.)); }"
FLAT = "void mainImage(out vec4 o, vec2 p) { o = vec4(0.5); }"


def with_tiles(play, path, share, **options):
    player = play(path, **{"size": SIZE} | options)
    tiles = Lowered(KnobKind.TILES, value=share)
    player.session.present.choose_quality(lowering(4, (tiles,)).at_scale(0.35))
    player.frames(2)
    return player


@pytest.mark.parametrize("size", [SIZE, (157, 93)])
def test_the_tiles_go_where_the_detail_is(play, write, size):
    path = write("grid.glsl", GRID)
    full = rendered(path, size=size, quality="ultra")
    blurred = rendered(path, size=size, quality="minimum")
    shown = np.asarray(with_tiles(play, path, 0.35, size=size).display.read()).astype(int)
    assert abs(blurred - full)[:, :40].mean() > 30
    assert shown[..., :3] == approx(full[..., :3], abs=1)


@pytest.mark.parametrize("code", [GRID, NOISE, FLAT], ids=["grid", "noise", "flat"])
@pytest.mark.parametrize("share", [0.1, 0.5])
def test_only_the_share_that_was_asked_for_is_shaded(play, write, code, share):
    player = with_tiles(play, write("any.glsl", code), share, size=(320, 200))
    queries = []

    def counted(drawn):
        if not player.stage.assets.shader_of(drawn):
            return nullcontext()
        queries.append(player.display.ctx.query(samples=True))
        return queries[-1]

    with around_draws(player.display.ctx, counted):
        player.frames()
    coarse, tiles = (query.samples / (320 * 200) for query in queries)
    assert coarse == approx(0.35**2, abs=0.01) and tiles == approx(share, abs=0.04)


def test_a_recording_keeps_its_tiles_and_render_draws_every_pixel(play, write):
    path = write("noise.glsl", NOISE)
    player = with_tiles(play, path, 0.2, record=Path("run.jsonl"))
    shown = np.asarray(player.display.read())
    player.stop()
    replayed = play(path, replay=Path("run.jsonl"), uses_recorded_quality=True, size=SIZE)
    replayed.frames(2)
    assert (np.asarray(replayed.display.read()) == shown).all()
    replayed.stop()
    cli("render", path, "--replay", "run.jsonl", "-o", "end.png")
    assert (pixels("end.png") == rendered(path, size=SIZE, quality="ultra")).all()
