"""The uniforms of Shadertoy, glslViewer, glslsandbox and Bonzomatic."""

import re
from collections.abc import Container, Mapping
from datetime import datetime, timedelta
from typing import Any

from sandbox.assets.media.pcm import SAMPLE_RATE
from sandbox.display.input.state import Mouse
from sandbox.glsl.parsing.syntax import Variable
from sandbox.graphics.frame_uniforms import in_pixels
from sandbox.graphics.textures.moving import MovingTexture
from sandbox.scene.stage import Stage
from sandbox.sizes import Size
from sandbox.timing.time_source import shader_time

FIXED_DATE = datetime(2000, 1, 1)  # A fixed clock must give the same pixels on any day.
DELTAS = ("iTimeDelta", "fFrameTime")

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
    is_plain = name in _PLAIN_NAMES.get(uniform.type, ())
    return of_channel or is_plain or bool(_SHADERTOY.fullmatch(name))


def uniform_values(stage: Stage, size: Size, frame: int, clicked: bool) -> dict[str, Any]:
    """For a picture of that size."""
    time = stage.time
    date = FIXED_DATE + timedelta(seconds=time.elapsed)
    if stage.date:
        date = datetime.fromtimestamp(stage.date)
    midnight = date.replace(hour=0, minute=0, second=0, microsecond=0)
    calendar = date.year, date.month - 1, date.day, (date - midnight).total_seconds()
    return {
        **time_values(stage),
        **dict.fromkeys(DELTAS, time.delta),
        **dict.fromkeys(("iFrame", "u_frame"), frame),
        **dict.fromkeys(("iDate", "u_date"), calendar),
        **dict.fromkeys(_RESOLUTIONS, (*size, 1)),
        "iFrameRate": 1 / time.real_delta if time.real_delta else 60.0,
        "iMouse": _mouse(stage.mouse, size, clicked),
        "iSampleRate": float(SAMPLE_RATE),
        "mouse": stage.mouse.position,
        "surfaceSize": (size[0] / size[1], 1.0),
    }


def time_values(stage: Stage) -> dict[str, float]:
    seconds = shader_time(stage.time.elapsed, stage.mode == "live")
    return dict.fromkeys(("iTime", "iGlobalTime", "time", "fGlobalTime"), seconds)


def channel_values(textures: Mapping[str, Any], seconds: float) -> dict[str, Any]:
    """Of a shader's textures, by their names. A still one has the scene's `seconds`."""
    channels = [textures.get(f"iChannel{number}") for number in range(4)]
    sizes = [(*(texture.size if texture else (0, 0)), 1)[:3] for texture in channels]
    times = [each.position if isinstance(each, MovingTexture) else seconds for each in channels]
    by_name = {f"{name}Resolution": texture.size[:2] for name, texture in textures.items()}
    return by_name | {"iChannelResolution": sizes, "iChannelTime": times}


def _mouse(mouse: Mouse, size: Size, clicked: bool) -> tuple[float, ...]:
    """Where it was last held, then where it went down: x negative once up, y after one frame."""
    x, y = (float(round(n)) for n in in_pixels(mouse.click_position, size))
    held = clicked or "left" in mouse.buttons
    dragged = (float(round(n)) for n in in_pixels(mouse.drag_position, size))
    return (*dragged, x if held else -x, y if clicked else -y)
