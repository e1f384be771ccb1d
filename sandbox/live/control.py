"""What each key does."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from sandbox.runtime.settings import HUD_MODES, MAX_TIME_SCALE
from sandbox.timing.time_source import STEP

if TYPE_CHECKING:
    from sandbox.live.run import LiveRun

HELP = (
    ("V", "vsync on or off"),
    ("Q", "one quality level down, pinned"),
    ("G", "governor on or off"),
    ("L, P", "next FPS cap, next pacing mode"),
    ("Space, .", "pause, one step"),
    ("[  ]", "half, double speed"),
    ("R", "restart the scene"),
    ("Tab, -, =", "pick and change a parameter"),
    ("arrows", "move the camera"),
    ("drag, wheel", "orbit, zoom"),
    ("H, F1", "next HUD mode, this help"),
    ("F11, F12", "fullscreen, screenshot"),
    ("Esc", "quit"),
)


def key_actions(run: LiveRun) -> dict[str, Callable[[], str | None]]:
    """Each action returns its acknowledgement, unless its effect is one."""
    display, hud, time, pacer = run.loop.display, run.hud, run.loop.host.time, run.loop.pacer

    def pause() -> str:
        time.paused = not time.paused
        return "paused" if time.paused else "resumed"

    def step() -> str:
        time.step(1 / pacer.rate if pacer.mode == "skip" and pacer.rate else STEP)
        return "one step"

    def change_speed(factor: float) -> str:
        time.scale = min(MAX_TIME_SCALE, max(1 / MAX_TIME_SCALE, time.scale * factor))
        return f"speed {time.scale:g}x"

    def next_hud_mode() -> str:
        run.set_hud_mode(HUD_MODES[(HUD_MODES.index(hud.mode) + 1) % len(HUD_MODES)])
        return f"HUD {hud.mode}"

    def toggle_help() -> None:
        hud.help = () if hud.help else HELP

    def toggle_fullscreen() -> str:
        display.toggle_fullscreen()
        run.pacing.measure_vsync(again=True)  # A compositor may step aside, or the rate change.
        return "fullscreen" if display.fullscreen else "windowed"

    return {
        "v": run.pacing.toggle_vsync,
        "l": run.pacing.next_cap,
        "p": run.pacing.next_mode,
        "q": run.quality.step_down,
        "g": run.quality.toggle_governor,
        "space": pause,
        ".": step,
        "[": lambda: change_speed(0.5),
        "]": lambda: change_speed(2),
        "r": run.editor.restart,
        "tab": run.editor.pick_next,
        "-": lambda: run.editor.nudge(-1),
        "=": lambda: run.editor.nudge(+1),
        "h": next_hud_mode,
        "f1": toggle_help,
        "f11": toggle_fullscreen,
        "f12": run.screenshots.request,
        "escape": lambda: setattr(display, "closing", True),
    }
