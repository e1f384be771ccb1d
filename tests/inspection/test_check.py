"""`check` on scenes: each kind of loss, what is none, and that it changes nothing."""

import gc
import json
import logging
import weakref

import moderngl
import numpy as np
import pytest

import sandbox
from benchmarks.pretend_screen import PretendScreen
from sandbox.gpu import errors
from sandbox.gpu.adapter import patch, patching_every_call
from sandbox.gpu.call_log import LOG
from sandbox.gpu.driver import Driver
from sandbox.gpu.gl import Functions
from sandbox.inspection.check.written import noting_uniforms
from sandbox.runtime.loading.catalog import find_scene
from sandbox.runtime.session import Session
from sandbox.runtime.settings import Settings
from sandbox.tools.check import check
from tests.gallery import GALLERY
from tests.support import cli, started

# It draws a textured triangle into a target at line 23, and shows that target at line 27.
RENDERER = """
def setup(self):
    ctx = self.ctx
    vertex = '#version 330\\n' + self.VERTEX
    fragment = '#version 330\\nuniform sampler2D t; uniform float gain; out vec4 c;' + self.MAIN
    self.first = ctx.program(vertex, fragment % {shading!r})
    self.last = ctx.program(vertex, fragment % '')
    self.buffer = ctx.buffer(np.array({corners}))
    self.array = ctx.vertex_array(self.first, self.buffer, 'p')
    self.cover = ctx.vertex_array(self.last, ctx.buffer(np.float32([-1, -1, 3, -1, -1, 3])), 'p')
    self.image = ctx.texture((4, 4), 3, bytes([200] * 48))
    self.own = ctx.framebuffer(ctx.texture((32, 32), 4), ctx.depth_renderbuffer((32, 32)))
    for program in self.last, self.first:
        program['m'].write(np.eye(4, dtype='f4')); program['gain'] = 1
    {setup}
def draw(self):
    ctx = self.ctx
    self.own.use(); self.own.clear(); self.image.use(0)
    ctx.enable_only(moderngl.DEPTH_TEST)
    {before}
    self.array.render({arguments})
    {after}
    ctx.screen.use(); ctx.enable_only(0); self.own.color_attachments[0].use(0)
    {showing}
    self.cover.render()
    {end}
VERTEX = 'in vec2 p; uniform mat4 m; void main() {{ gl_Position = m * vec4(p, 0, 1); }}'
MAIN = 'void main() {{ %s c = texture(t, vec2(.5)) * vec4(vec3(gain), 1); }}'
"""
PARTS = {"shading": "", "corners": "[-1, -1, 1, -1, 0, 1], 'f4'", "arguments": ""}
PARTS |= dict.fromkeys(("setup", "before", "after", "showing", "end"), "pass")
MATRIX = "self.first['m'].write(np.array({}, 'f4'))"
MOVED = "[[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [{}]]"
FIRST = 23
MISTAKES = {
    "no vertices": ({"arguments": "vertices=0"}, "no_vertices", "0 vertices"),
    "two vertices": ({"arguments": "vertices=2"}, "no_vertices", "no whole primitive"),
    "too many": ({"arguments": "vertices=6"}, "vertex_layout", "48 bytes, and there are 24"),
    "doubles": ({"corners": "[-.9, -.9, .9, -.9, 0, .9]"}, "vertex_layout", "64-bit"),
    "far": ({"setup": MATRIX.format(MOVED.format("0, 0, 1.03, 1"))}, "clipped", "z/w is 1.03"),
    "behind": ({"setup": MATRIX.format(MOVED.format("0, 0, 0, -2"))}, "clipped", "behind the"),
    "NaN": ({"setup": MATRIX.format(MOVED.format("np.nan, 0, 0, 1"))}, "clipped", "`m` is NaN"),
    "integers": ({"corners": "[-1, -1, 1, -1, 0, 1], 'i4'"}, "vertex_layout", "integers"),
    "float indices": (
        {
            "setup": "indices = ctx.buffer(np.float32([0, 1, 2])); "
            "self.array = ctx.vertex_array(self.first, self.buffer, 'p', index_buffer=indices)"
        },
        "vertex_layout",
        "its indices are floats",
    ),
    "a direction": (
        {
            "corners": "[-1, -1, 1, -1, 2, 1, 3, 0, 2, 2, 1, 1], 'f4'",
            "setup": MATRIX.format("[[1, 0, 1.002, 1], [0, 1, 0, 0], [0] * 4, [0] * 4]"),
        },
        "clipped",
        "a w of 0",
    ),
    "zeros": ({"setup": MATRIX.format("[0] * 16")}, "unset_uniform", "`m` is all zeros"),
    "winding": (
        {"corners": "[-1, -1, 0, 1, 1, -1], 'f4'", "before": "ctx.enable(moderngl.CULL_FACE)"},
        "culled",
        "its triangle is culled: wound clockwise",
    ),
    "viewport": ({"before": "self.own.viewport = 40, 0, 32, 32"}, "viewport", "(40, 0, 32, 32)"),
    "scissor": ({"before": "self.own.scissor = 0, 31, 1, 1"}, "scissor", "(0, 31, 1, 1)"),
    "depth": ({"before": "self.own.clear(depth=0)"}, "depth_test", "GL_LESS"),
    "most out of view, and the rest hidden": (
        {
            "before": "self.own.clear(depth=0); m = np.eye(4, dtype='f4')",
            "arguments": ") if False else [(m.put(12, x), self.first['m'].write(m), "
            "self.array.render()) for x in (9, 9, 0)] or print(",
        },
        "depth_test",
        "those that get furthest are hidden",
    ),
    "discard": ({"shading": "if (gl_FragCoord.x > 0) discard;"}, "discarded", "every pixel"),
    "mask": (
        {
            "before": "self.own.color_mask = (False,) * 4; self.own.use()",
            "after": "self.own.color_mask = (True,) * 4",
        },
        "no_color",
        "masked",
    ),
    "blending": (
        {"before": "ctx.enable(moderngl.BLEND); ctx.blend_func = moderngl.ZERO, moderngl.ONE"},
        "no_color",
        "ZERO, ONE",
    ),
    "mipmaps": (
        {"setup": "self.image.filter = moderngl.LINEAR_MIPMAP_LINEAR, moderngl.LINEAR"},
        "incomplete_texture",
        "`t` reads as black: its filter needs mipmaps, and it has none",
    ),
    "unit": ({"setup": "self.first['t'] = 5"}, "unbound_texture", "unit 5"),
    "feedback": ({"before": "self.own.color_attachments[0].use(0)"}, "feedback_loop", "`t`"),
    "cleared": ({"after": "self.own.clear()"}, "overwritten", "by demo.py:24"),
    "painted over": (
        {"after": "ctx.enable_only(0); self.cover.render()"},
        "overwritten",
        "painted over by demo.py:24",
    ),
    "unseen": ({"showing": "self.image.use(0)"}, "never_shown", "never shown"),
    "an enum": ({"arguments": "0x1234"}, "gl_error", "GL_INVALID_ENUM"),
}
HARMLESS = {
    "nothing": {},
    "hidden now and then": {"arguments": "vertices=0 if self.time.elapsed < 1 else 3"},
    "one of a line's draws": {
        "before": "[self.array.render(vertices=n) for n in (0, 3)]; ctx.depth_func = '<='"
    },
    "a depth pass": {
        "before": "self.own.color_mask = (False,) * 4; self.own.use(); self.array.render()\n"
        "    self.own.color_mask = (True,) * 4; self.own.use(); ctx.depth_func = '=='"
    },
    "a veil that blends": {"after": "ctx.enable_only(moderngl.BLEND); self.cover.render()"},
    "a backdrop": {"after": "ctx.depth_func = '<'; self.cover.render()"},
    "a query": {"after": "with ctx.query(samples=True): self.array.render()"},
    "a branch that is not taken": {
        "shading": "if (gain > 0) { c = vec4(1); return; }",
        "setup": "self.first['t'] = 5",
    },
    "read back": {"after": "self.own.read()", "showing": "self.image.use(0)"},
}


@pytest.fixture
def checked(scene):
    def checked(body, size=(32, 32)):
        path = body if not isinstance(body, str) else scene(body)
        settings = Settings(size=size, quality="medium", headless=True)
        with noting_uniforms() as written, Session(path, settings, "render") as session:
            return check(started(session), 0.0, written).findings

    return checked


def renderer(**parts):
    return RENDERER.format(**PARTS | parts)


@pytest.mark.parametrize("name", MISTAKES)
@pytest.mark.slow
def test_a_mistake_is_the_one_finding(checked, name):
    parts, kind, words = MISTAKES[name]
    (finding,) = checked(renderer(**parts))
    assert (finding.kind, finding.site.line) == (kind, FIRST)
    assert words in finding.words


@pytest.mark.parametrize("name", HARMLESS)
@pytest.mark.slow
def test_what_is_no_mistake(checked, name):
    assert checked(renderer(**HARMLESS[name])) == []


def test_a_framebuffer_that_is_cleared_but_not_bound(checked):
    other = "self.other = ctx.framebuffer(ctx.texture((32, 32), 4))"
    code = renderer(setup=other, before="self.own.clear(depth=0); self.other.clear()")
    assert checked(code)[0].words.endswith("clearing one does not bind it")
    assert "bind" not in checked(renderer(before="self.own.clear(depth=0)"))[0].words


def test_a_matrix_that_would_do_if_transposed(checked):
    camera = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, -1.02, -1], [0, 0, -0.2, 0]])
    moved = np.eye(4)
    moved[3, :3] = 20, 0, -5
    wrong = (moved @ camera).T.tolist()
    corners = "[-21, -1, -19, -1, -20, 1], 'f4'"
    (finding,) = checked(renderer(setup=MATRIX.format(wrong), corners=corners))
    assert finding.words.endswith("with `m` transposed it would be in view")


def test_a_transposed_matrix_is_not_left_to_pass_for_a_wrong_winding(checked):
    camera = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, -1.02, -1], [0, 0, -0.2, 0]])
    moved = np.eye(4)
    moved[3, :3] = 2, 0, -5
    setup = MATRIX.format((moved @ camera).T.tolist())
    before = "ctx.enable(moderngl.CULL_FACE); ctx.disable(moderngl.DEPTH_TEST)"
    corners = "[-2, -2, -2, 2, 2, 0], 'f4'"
    (finding,) = checked(renderer(setup=setup, before=before, corners=corners))
    assert finding.kind == "culled" and "with `m` transposed" in finding.words


def test_a_uniform_that_is_never_set_is_named_however_little_it_would_light(checked):
    small = renderer(corners="[-.2, -.2, .2, -.2, 0, .2], 'f4'")
    never = small.replace("; program['gain'] = 1", "").replace("pass", "self.first['gain'] = 1", 1)
    (finding,) = checked(never)
    assert (finding.kind, finding.site.line) == ("unset_uniform", 27)


@pytest.mark.parametrize("names", [["a", "b"], ["a", "b", "d"]])
def test_uniforms_that_only_light_a_draw_together_are_all_named(checked, names):
    code = renderer().replace("uniform float gain;", "uniform float gain, a, b, d;")
    finding = checked(code.replace("vec3(gain)", f"vec3(gain * {' * '.join(names)})"))[0]
    assert finding.kind == "unset_uniform"
    assert sorted(finding.words.split(" are never set")[0].replace("`", "").split(" and ")) == names


def test_an_optional_effect_that_is_left_off_is_no_finding(checked):
    code = renderer().replace("uniform float gain;", "uniform float gain, glow;")
    assert checked(code.replace("vec4(vec3(gain), 1);", "vec4(vec3(gain), 1) + glow;")) == []


def test_a_uniform_that_is_never_set_differs_from_one_that_is_0(checked):
    never = (
        renderer().replace("; program['gain'] = 1", "").replace("pass", "self.last['gain'] = 1", 1)
    )
    (finding,) = checked(never)
    assert (finding.kind, finding.site.line) == ("unset_uniform", FIRST)
    assert "never set" in finding.words
    beside_others = "ctx.viewport = 0, 0, 4, 4; self.image.use(0); self.cover.render()"
    assert checked(renderer(setup="self.first['gain'] = 0", end=beside_others)) == []


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"setup": "self.first['gain'] = 0"}, "`gain` is 0"),
        ({"setup": "self.image.write(bytes(48))"}, "black at every pixel"),
        ({"setup": MATRIX.format(MOVED.format("0, 0, 1, 1"))}, "the near plane is 0"),
    ],
)
def test_a_flat_picture_is_never_called_fine(checked, parts, words):
    (finding,) = checked(renderer(**parts))
    assert finding.site.line == FIRST
    assert words in finding.words


def through_one_line(**parts):
    code = renderer(**parts).replace("self.array.render()", "self.put(self.array)")
    code = code.replace("self.cover.render()", "self.put(self.cover)")
    return code + "def put(self, array): array.render()"


def test_draws_that_share_a_line_are_told_apart_by_their_callers(checked):
    (finding,) = checked(through_one_line(setup=MATRIX.format(MOVED.format("0, 0, 0, -2"))))
    assert finding.site.function == "put"
    assert finding.words.startswith(f"called from demo.py:{FIRST}, its triangle is behind")


def test_what_shows_in_one_pass_may_be_lost_in_another(checked):
    assert checked(through_one_line(after="self.put(self.array)")) == []


@pytest.mark.beyond_macos
def test_a_draw_with_side_effects_is_left_alone(scene):
    counting = "layout(r32ui, binding = 0) uniform uimage2D n; void main() {"
    body = renderer(
        shading="imageAtomicAdd(n, ivec2(0), 1u); discard;",
        setup="self.n = ctx.texture((1, 1), 1, bytes(4), dtype='u4'); self.n.bind_to_image(0)",
    )
    body = body.replace("330\\nuniform", "420\\nuniform").replace("'void main() {", "'" + counting)
    with Session(
        scene(body), Settings(size=(32, 32), quality="medium", headless=True), "render"
    ) as session:
        result = check(started(session), 0.0, None)
        count = np.frombuffer(session.timeline.instance.scene.n.read(), "u4")[0]
        frames = round(60 * session.timeline.time.elapsed) + 1
    assert result.findings == [] and result.notes == [
        "demo.py:23 is left alone, since its draws have side effects."
    ]
    assert count == 512 * frames


@pytest.mark.parametrize(
    ("adding", "words"),
    [
        ("self.add(cube(), (0, 0, 50))", "the cube of demo.py:5 is behind the camera"),
        ("self.add(sphere(), scale=0)", "the sphere of demo.py:5 has a scale of 0"),
        ("self.add(cube(), (99, 0, 0), name='moon')", "`moon` of demo.py:5 is right of the view"),
        ("self.add(cube(), color=(1, 0, 0, 0))", "the cube of demo.py:5 has an alpha of 0"),
        (
            "self.add(cube()); self.ambient = 0, 0, 0; self.light((0, 0, -90), range=1)",
            "the cube of demo.py:5 is lit by no light",
        ),
    ],
)
@pytest.mark.slow
def test_nodes_get_the_authors_words(checked, adding, words):
    (finding,) = checked(f"def setup(self):\n    {adding}")
    assert finding.words.startswith(words)


@pytest.mark.slow
@pytest.mark.own_driver
@pytest.mark.parametrize("name", GALLERY)
def test_the_gallery_has_no_finding(checked, name):
    assert checked(find_scene(name), (160, 90)) == []


@pytest.mark.parametrize("name", ["blending", "mipmaps", "far", "depth", "viewport"])
@pytest.mark.slow
def test_it_changes_no_pixel(scene, name):
    parts = MISTAKES[name][0] | {"end": "self.cover.render()"}
    path = scene(renderer(**parts).replace("self.own.clear(); ", "self.own.clear(.2, .4, .6); "))
    pictures = []
    for is_checked in True, False:
        with Session(
            path, Settings(size=(32, 32), quality="medium", headless=True), "render"
        ) as session:
            subject = started(session)
            assert not is_checked or check(subject, 0.0, None).findings
            subject.frames(1)
            pictures.append(subject.picture())
            assert session.display.ctx.error == "GL_NO_ERROR"
    assert np.array_equal(*pictures)


@pytest.fixture
def threaded_driver(monkeypatch):
    monkeypatch.setattr(errors, "Driver", lambda _: Driver("a GPU"))


@pytest.mark.beyond_macos
def test_a_driver_that_may_use_its_own_thread_has_no_callback(play, scene, threaded_driver):
    """That callback would wait for the GIL, which moderngl holds while it waits for the driver."""
    player = play(scene("pass"))
    gl = Functions(player.display.ctx)
    states = set()
    for _ in range(6):
        states.add((errors.has_debug_output(gl), bool(gl.glIsEnabled(0x8242))))
        player.frames()
    assert states == {(False, True), (True, False)}


@pytest.mark.parametrize("has_debug_output", [True, False])
def test_an_error_is_reported_once_by_its_line_and_the_scene_still_sees_it(
    play, scene, caplog, monkeypatch, has_debug_output, threaded_driver
):
    if not has_debug_output:
        monkeypatch.setattr(errors, "has_debug_output", lambda _: False)
    monkeypatch.setattr(logging.getLogger("sandbox"), "propagate", True)
    body = renderer(
        setup="ctx.enable_direct(0x1234); self.seen = [ctx.error]",
        arguments="0x99 if self.time.elapsed > 0.3 else None",
    )
    player = play(scene(body))
    player.seconds(0.3)
    player.frames(errors._FRAMES_BETWEEN_POLLS + 3)
    said = [record.getMessage() for record in caplog.records if "GL_" in record.getMessage()]
    assert [text.split(" in ")[0] for text in said] == [
        f"demo.py:{n}  GL_INVALID_ENUM" for n in (17, 23)
    ]
    assert player.run.hud.messages[-1][0] == said[-1]
    assert [*player.scene.seen, player.display.ctx.error] == ["GL_INVALID_ENUM"] * 2


def test_a_flat_picture_is_checked_by_itself_and_again_after_a_save(play, scene):
    path = scene("def setup(self):\n    self.add(cube(), (0, 0, 50))")
    player = play(path, screen=PretendScreen(60), forgiving=True)
    player.seconds(1.5)
    assert "the cube of demo.py:5 is behind the camera" in player.run.hud.error
    scene("def setup(self):\n    self.add(cube(), scale=0)")
    player.after_save()
    player.seconds(1.5)
    assert "has a scale of 0" in player.run.hud.error
    scene("def setup(self):\n    self.add(cube())")
    player.after_save()
    player.seconds(1.5)
    assert player.run.hud.error is None and player.run.plan.after_drawing == []


def test_the_frames_that_the_check_slows_are_no_hitches_of_the_authors(play, scene):
    path = scene("""
        def setup(self): self.add(cube(), (0, 0, 50))
        def draw(self): self.wait()
    """)
    player = play(path, screen=PretendScreen(60), forgiving=True)
    player.scene.wait = lambda: player.clock.sleep(0.1 * bool(LOG.listeners))
    causes = {record.cause.what for record in player.seconds(1.5) if record.cause}
    assert causes == {"checking why nothing is drawn"}


@pytest.mark.slow
@pytest.mark.own_driver
def test_the_command_and_a_vertex_probe(scene):
    options = "--size", "32x32"
    assert (
        "Nothing is lost: 16 draws from 2 lines" in cli("check", scene(renderer()), *options).stdout
    )
    path = scene(renderer(**MISTAKES["far"][0]))
    (finding,) = json.loads(cli("check", path, *options, "--json", status=1).stdout)["findings"]
    assert (finding["kind"], finding["file"], finding["line"]) == ("clipped", str(path), FIRST)
    found = json.loads(
        cli("probe", path, *options, "--json", "--line", 29, "--value", "gl_Position.yz").stdout
    )
    assert found["values"][:3] == [[-1, 1.03], [-1, 1.03], [1, 1.03]]


def test_the_watch_for_errors_does_not_keep_a_closed_session(scene):
    with sandbox.Session(scene("pass"), size=(16, 16)) as session:
        session.step()
        kept = weakref.ref(session.scene)
    del session
    gc.collect()
    assert kept() is None


def test_temporary_wraps_come_off_in_any_order_and_leave_a_lasting_patch(monkeypatch):
    def noting(word):
        return lambda call: lambda *arguments: (heard.append(word), call(*arguments))

    heard = []
    monkeypatch.setattr(moderngl.Buffer, "clear", lambda _: None)
    first = patching_every_call(lambda _, call: noting("first")(call))
    first.__enter__()
    with patching_every_call(lambda _, call: noting("second")(call)):
        patch({moderngl.Buffer: ("clear",)}, noting("lasting"))
        first.__exit__(None, None, None)
        moderngl.Buffer.clear(None)
    moderngl.Buffer.clear(None)
    assert heard == ["second", "lasting", "lasting"]
