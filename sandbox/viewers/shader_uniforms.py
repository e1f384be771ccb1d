"""The values of Shadertoy's uniforms, and of glslViewer's that not every shader here gets."""

from datetime import datetime, timedelta
from typing import Any

from sandbox.graphics.frame_uniforms import in_pixels
from sandbox.scene.scene import Scene
from sandbox.timing.time_source import shader_time

FIXED_DATE = datetime(2000, 1, 1)  # A fixed clock must give the same pixels on any day.


def uniform_values(scene: Scene, frame: int, clicked: bool) -> dict[str, Any]:
    time, seconds = scene.time, shader_time(scene.time.elapsed, scene.mode == "live")
    now = scene._stage.date
    date = datetime.fromtimestamp(now) if now else FIXED_DATE + timedelta(seconds=time.elapsed)
    since_midnight = (
        date - date.replace(hour=0, minute=0, second=0, microsecond=0)
    ).total_seconds()
    return {
        "iResolution": (*scene.size, 1),
        "iTime": seconds,
        "iGlobalTime": seconds,
        "iTimeDelta": time.delta,
        "iFrame": frame,
        "iFrameRate": 1 / time.real_delta if time.real_delta else 60.0,
        "iMouse": _mouse(scene, clicked),
        "iDate": (date.year, date.month - 1, date.day, since_midnight),
        "iSampleRate": 44100.0,
        "iChannelTime": (seconds,) * 4,
        "u_frame": frame,
        "u_date": (date.year, date.month - 1, date.day, since_midnight),
    }


def _mouse(scene: Scene, clicked: bool) -> tuple[float, ...]:
    """Where it was last held, then where it went down: x negative once up, y after one frame."""
    mouse = scene.mouse
    x, y = (float(round(n)) for n in in_pixels(mouse.click_position, scene.size))
    held = clicked or "left" in mouse.buttons
    dragged = (float(round(n)) for n in in_pixels(mouse.drag_position, scene.size))
    return (*dragged, x if held else -x, y if clicked else -y)
