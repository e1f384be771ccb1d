"""The uniforms that a shader gets just by declaring them: ours, and those of other tools."""

from typing import Literal, NamedTuple

Tool = Literal["sandbox", "shadertoy", "viewer"]


class AutomaticUniform(NamedTuple):
    """Every shader gets ours. A shader file gets all, and a scene's `mainImage` gets Shadertoy's.

    The viewers are glslViewer, glslsandbox and Bonzomatic. A shader may mean something else by a
    name such as `time`, so only one of the `types` counts. With none, any type does.
    """

    tool: Tool
    meaning: str  # the quantity that it holds
    types: tuple[str, ...]


_TABLE: dict[Tool, dict[str, tuple[str, ...]]] = {
    "sandbox": {
        "u_time": ("time", "float"),
        "u_delta": ("delta", "float"),
        "u_resolution": ("resolution", "vec2"),
        "u_mouse": ("pointer", "vec2"),
        "u_quality": ("level", "int"),
        "u_view": ("camera", "mat4"),
        "u_projection": ("camera", "mat4"),
        "u_view_projection": ("camera", "mat4"),
        "u_camera": ("camera", "vec3"),
    },
    "shadertoy": {
        "iResolution": ("resolution", "vec3"),
        "iTime": ("time", "float"),
        "iGlobalTime": ("time", "float"),
        "iTimeDelta": ("delta", "float"),
        "iFrame": ("frame", "int"),
        "iFrameRate": ("frame rate", "float"),
        "iMouse": ("drag", "vec4"),
        "iDate": ("date", "vec4"),
        "iSampleRate": ("sample rate", "float"),
        "iChannelTime": ("channel times", "float[4]"),
        "iChannelResolution": ("channel sizes", "vec3[4]"),
    },
    "viewer": {
        "time": ("time", "float"),
        "fGlobalTime": ("time", "float"),
        "fFrameTime": ("delta", "float"),
        "resolution": ("resolution", "vec2", "vec3"),
        "v2Resolution": ("resolution", "vec2"),
        "surfaceSize": ("aspect", "vec2"),
        "mouse": ("pointer", "vec2"),
        "u_frame": ("frame",),
        "u_date": ("date",),
    },
}
AUTOMATIC_UNIFORMS = {
    name: AutomaticUniform(tool, row[0], row[1:])
    for tool, rows in _TABLE.items()
    for name, row in rows.items()
}


def names_of(tool: Tool) -> list[str]:
    return list(_TABLE[tool])


def names_meaning(meaning: str) -> list[str]:
    return [name for name, uniform in AUTOMATIC_UNIFORMS.items() if uniform.meaning == meaning]


def is_automatic(name: str, kind: str) -> bool:
    """Whether a shader file's uniform is filled in. Shadertoy's names have no other meanings."""
    if name not in AUTOMATIC_UNIFORMS:
        return False
    tool, _, types = AUTOMATIC_UNIFORMS[name]
    return tool == "shadertoy" or not types or kind in types
