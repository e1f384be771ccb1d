"""The uniforms of Shadertoy, glslViewer, glslsandbox and Bonzomatic."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from sandbox.assets.media.pcm import SAMPLE_RATE
from sandbox.display.input.state import Mouse
from sandbox.glsl.automatic_uniforms import AUTOMATIC_UNIFORMS
from sandbox.graphics.frame_uniforms import in_pixels
from sandbox.graphics.textures.moving import MovingTexture
from sandbox.scene.stage import Stage
from sandbox.sizes import Size
from sandbox.timing.time_source import shader_time
from sandbox.world.item import UniformValues

FIXED_DATE = datetime(2000, 1, 1)  # A fixed clock must give the same pixels on any day.

# `Shader` fills in our own uniforms, for the view that is being drawn.
_MEANINGS = {name: row.meaning for name, row in AUTOMATIC_UNIFORMS.items() if row.tool != "sandbox"}
_MEANINGS |= {"u_resolution": "resolution", "sandbox_size": "resolution"}


def by_name(values: Mapping[str, Any]) -> UniformValues:
    """Turn values by their meanings into values by the names of their uniforms."""
    return {name: values[meaning] for name, meaning in _MEANINGS.items() if meaning in values}


def uniform_values(stage: Stage, size: Size, frame: int, clicked: bool) -> UniformValues:
    """The values for a picture of that size, without those of the channels."""
    time = stage.time
    date = FIXED_DATE + timedelta(seconds=time.elapsed)
    if stage.date:
        date = datetime.fromtimestamp(stage.date)
    midnight = date.replace(hour=0, minute=0, second=0, microsecond=0)
    calendar = date.year, date.month - 1, date.day, (date - midnight).total_seconds()
    values = {
        "delta": time.delta,
        "frame": frame,
        "date": calendar,
        "resolution": (*size, 1),
        "frame rate": 1 / time.real_delta if time.real_delta else 60.0,
        "drag": _mouse(stage.mouse, size, clicked),
        "sample rate": float(SAMPLE_RATE),
        "pointer": stage.mouse.position,
        "aspect": (size[0] / size[1], 1.0),
    }
    return time_values(stage) | by_name(values)


def time_values(stage: Stage) -> dict[str, float]:
    return by_name({"time": shader_time(stage.time.elapsed, stage.mode == "live")})


def channel_values(textures: Mapping[str, Any], seconds: float) -> UniformValues:
    """The sizes and times of a shader's textures. A still one has the scene's `seconds`."""
    channels = [textures.get(f"iChannel{number}") for number in range(4)]
    sizes = [(*(texture.size if texture else (0, 0)), 1)[:3] for texture in channels]
    times = [each.position if isinstance(each, MovingTexture) else seconds for each in channels]
    resolutions = {f"{name}Resolution": texture.size[:2] for name, texture in textures.items()}
    return resolutions | by_name({"channel sizes": sizes, "channel times": times})


def _mouse(mouse: Mouse, size: Size, clicked: bool) -> tuple[float, ...]:
    """`iMouse` has where the button was last held, then where it went down. That x is negative once
    it is up, and that y after one frame.
    """
    x, y = (float(round(n)) for n in in_pixels(mouse.click_position, size))
    held = clicked or "left" in mouse.buttons
    dragged = (float(round(n)) for n in in_pixels(mouse.drag_position, size))
    return (*dragged, x if held else -x, y if clicked else -y)
