"""Making a shader tell when llvmpipe has cut its loops short."""

import re

from sandbox.errors import SandboxError
from sandbox.glsl.dialect import ShaderStage
from sandbox.glsl.source import Line, built_in_code, joined
from sandbox.glsl.wrap_main import around_main

EXTENSIONS = ("GL_ARB_shader_image_load_store", "GL_ARB_shading_language_420pack")
IMAGE_UNIT = 31  # llvmpipe's last
LOOP_TEXEL = "sandbox_loop_texel"  # the uniform that takes the shader's texel

_LIMIT = 65_535
_LONGEST_READ = 20_000  # characters. In a longer shader, the check costs next to nothing.
# Never true, but the compiler cannot tell. Zink would unroll a loop that went by uniforms alone.
_NEVER: dict[ShaderStage, str] = {
    "vertex": "gl_VertexID == -9",
    "geometry": "gl_PrimitiveIDIn == -9",
    "fragment": "gl_FragCoord.x == -9.0",
    "compute": "gl_WorkGroupID.x == 0xFFFFFFF0u",
}
_LOOP = re.compile(r"\b(for|while)\b")


def has_loop(lines: list[Line]) -> bool:
    return any(line.is_authors and _LOOP.search(line.text) for line in lines)


def may_be_cut(lines: list[Line]) -> bool:
    """The check takes time, so a shader that is plainly under the limit goes without."""
    if not has_loop(lines):
        return False
    if len(joined(lines)) > _LONGEST_READ:
        return True
    # Late, so that a scene whose shaders need no parsing starts sooner.
    from sandbox.glsl.loop_bound import most_iterations
    from sandbox.glsl.parsing.parser import parse_lines

    try:
        return most_iterations(parse_lines(lines)) > _LIMIT
    except SandboxError:  # The driver says what is wrong.
        return True


def with_loop_check(lines: list[Line], stage: ShaderStage) -> list[Line]:
    """`lines` are strict."""
    ours = [f"#define SANDBOX_LOOP_UNIT {IMAGE_UNIT}", f"#define SANDBOX_NEVER ({_NEVER[stage]})"]
    ours += built_in_code("loop_check.glsl")
    return around_main(lines, stage, EXTENSIONS, ours, "", "sandbox_check_loops();")
