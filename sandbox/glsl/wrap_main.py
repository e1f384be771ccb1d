"""Running code of ours just before and just after a shader's `main`."""

from collections.abc import Iterable

from sandbox.glsl.dialect import ShaderStage, header_of
from sandbox.glsl.source import Line, joined
from sandbox.glsl.tokens import OWN_PREFIX, mentions, renamed

IMAGE_EXTENSIONS = ("GL_ARB_shader_image_load_store", "GL_ARB_shading_language_420pack")

_SETS_DEPTH_TEST = "discard", "gl_FragDepth", "early_fragment_tests"


def wrap_main(lines: list[Line], first: str, last: str) -> list[Line]:
    """Rename `main`, and add a new one that calls it between these statements.

    A shader may be wrapped any number of times.
    """
    code = joined(lines)
    inner = OWN_PREFIX + "main"
    while inner in code:
        inner = OWN_PREFIX + inner
    return [*renamed(lines, {"main": inner}), Line(f"void main() {{ {first} {inner}(); {last} }}")]


def with_image_writes(
    lines: list[Line], stage: ShaderStage, declarations: Iterable[str], first: str, last: str
) -> list[Line]:
    """Wrap a strict shader in code that writes to an image. `last` also runs before a `discard`."""
    header = header_of(lines)
    body = [line for line in lines if line not in header]
    ours = [f"#extension {name} : require" for name in IMAGE_EXTENSIONS]
    # Writing to an image turns the early depth test off, and hidden pixels would be shaded.
    if stage == "fragment" and not mentions(lines, *_SETS_DEPTH_TEST):
        ours.append("layout(early_fragment_tests) in;")
    # This statement takes the semicolon which follows, also before an `else`.
    body = renamed(body, {"discard": f"if (true) {{ {last} discard; }} else"})
    return [*header, *map(Line, [*ours, *declarations]), *wrap_main(body, first, last)]
