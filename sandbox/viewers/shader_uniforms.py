"""The uniforms of Shadertoy, glslViewer, glslsandbox and Bonzomatic."""

import re
from collections.abc import Container
from datetime import datetime, timedelta
from typing import Any

from sandbox.glsl.syntax import Variable
from sandbox.graphics.frame_uniforms import in_pixels
from sandbox.scene.scene import Scene
from sandbox.timing.time_source import shader_time

FIXED_DATE = datetime(2000, 1, 1)  # A fixed clock must give the same pixels on any day.

_PLAIN_NAMES = {  # A shader may mean something else by these, which its type then tells.
    "float": ("time", "fGlobalTime", "fFrameTime", "u_time", "u_delta"),
    "vec2": ("mouse", "resolution", "surfaceSize", "v2Resolution", "u_resolution", "u_mouse"),
    "vec3": ("resolution", "u_camera"),
    "int": ("u_quality",),
}
_RESOLUTIONS = "iResolution", "resolution", "v2Resolution", "u_resolution", "sandbox_size"
_SHADERTOY = re.compile(
    r"i(Resolution|(Global)?Time|TimeDelta|Frame(Rate)?|Mouse|Date|SampleRate)|u_(frame|date)"
)


def is_automatic(uniform: Variable, channels: Container[str]) -> bool:
    name = uniform.name
    of_channel = name.removesuffix("Resolution") in channels
    return (
        of_channel or name in _PLAIN_NAMES.get(uniform.type, ()) or bool(_SHADERTOY.fullmatch(name))
    )


def uniform_values(scene: Scene, frame: int, clicked: bool) -> dict[str, Any]:
    time, seconds = scene.time, shader_time(scene.time.elapsed, scene.mode == "live")
    now = scene._stage.date
    date = datetime.fromtimestamp(now) if now else FIXED_DATE + timedelta(seconds=time.elapsed)
    midnight = date.replace(hour=0, minute=0, second=0, microsecond=0)
    calendar = date.year, date.month - 1, date.day, (date - midnight).total_seconds()
    return {
        **dict.fromkeys(("iTime", "iGlobalTime", "time", "fGlobalTime"), seconds),
        **dict.fromkeys(("iTimeDelta", "fFrameTime"), time.delta),
        **dict.fromkeys(("iFrame", "u_frame"), frame),
        **dict.fromkeys(("iDate", "u_date"), calendar),
        **dict.fromkeys(_RESOLUTIONS, (*scene.size, 1)),
        "iFrameRate": 1 / time.real_delta if time.real_delta else 60.0,
        "iMouse": _mouse(scene, clicked),
        "iSampleRate": 44100.0,
        "iChannelTime": (seconds,) * 4,
        "mouse": scene.mouse.position,
        "surfaceSize": (scene.size[0] / scene.size[1], 1.0),
    }


def _mouse(scene: Scene, clicked: bool) -> tuple[float, ...]:
    """Where it was last held, then where it went down: x negative once up, y after one frame."""
    mouse = scene.mouse
    x, y = (float(round(n)) for n in in_pixels(mouse.click_position, scene.size))
    held = clicked or "left" in mouse.buttons
    dragged = (float(round(n)) for n in in_pixels(mouse.drag_position, scene.size))
    return (*dragged, x if held else -x, y if clicked else -y)
