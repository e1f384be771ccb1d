"""Running code of ours as a shader starts and ends, to write what it finds into an image."""

import re
from collections.abc import Iterable

from sandbox.glsl.dialect import ShaderStage
from sandbox.glsl.source import Line, joined
from sandbox.glsl.tokens import renamed


def around_main(
    lines: list[Line],
    stage: ShaderStage,
    extensions: Iterable[str],
    declarations: Iterable[str],
    first: str,
    last: str,
) -> list[Line]:
    """`lines` are strict, and so is the result. `last` also runs before a `discard`."""
    head = 1 + max(n for n, line in enumerate(lines) if re.match("#(version|extension)", line.text))
    code = joined(lines)
    ours = [f"#extension {name} : require" for name in extensions]
    # Writing to an image turns the early depth test off, and hidden pixels would be shaded.
    is_late = re.search(r"\b(discard|gl_FragDepth|early_fragment_tests)\b", code)
    if stage == "fragment" and not is_late:
        ours.append("layout(early_fragment_tests) in;")
    inner = "sandbox_main"
    while inner in code:  # This may be done twice.
        inner += "0"
    # A statement that takes the semicolon which follows, also before an `else`.
    leaving = f"if (true) {{ {last} discard; }} else"
    body = renamed(lines[head:], {"main": inner, "discard": leaving})
    main = Line(f"void main() {{ {first} {inner}(); {last} }}")
    return [*lines[:head], *map(Line, [*ours, *declarations]), *body, main]
