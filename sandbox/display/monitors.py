"""Monitors and their modes."""

import os
from dataclasses import dataclass
from typing import Any, NamedTuple

from sandbox.display.platform import glfw
from sandbox.errors import InputError


class VideoMode(NamedTuple):
    width: int
    height: int
    refresh_rate: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}@{self.refresh_rate}"


@dataclass(frozen=True)
class Monitor:
    number: int
    name: str
    current: VideoMode
    scale: float
    handle: Any

    @property
    def modes(self) -> list[VideoMode]:
        return sorted({_mode(mode) for mode in glfw.get_video_modes(self.handle)})

    def mode(self, width: int, height: int, refresh_rate: int | None) -> VideoMode:
        """Find a video mode. With no `refresh_rate`, it is the fastest of that size."""
        sized = [mode for mode in self.modes if mode[:2] == (width, height)]
        if matching := [mode for mode in sized if refresh_rate in (None, mode.refresh_rate)]:
            return max(matching)
        asked = f"{width}x{height}" + ("" if refresh_rate is None else f"@{refresh_rate}")
        offered = ", ".join(map(str, self.modes))
        raise InputError(f"monitor {self.number} has no mode {asked}; it has {offered}")


def monitors() -> list[Monitor]:
    """The primary one first."""
    return [
        Monitor(
            number,
            os.fsdecode(glfw.get_monitor_name(handle)),
            _mode(glfw.get_video_mode(handle)),
            glfw.get_monitor_content_scale(handle)[0] or 1.0,
            handle,
        )
        for number, handle in enumerate(glfw.get_monitors())
    ]


def choose_monitor(number: int) -> Monitor:
    found = monitors()
    if number >= len(found):
        offered = ", ".join(f"{monitor.number} ({monitor.name})" for monitor in found) or "none"
        raise InputError(f"there is no monitor {number}; the monitors are {offered}")
    return found[number]


def monitor_under(window: Any) -> Monitor | None:
    """The one that holds the window's centre; the primary one if the system will not say."""
    left, top = glfw.get_window_pos(window)
    width, height = glfw.get_window_size(window)
    found = monitors()
    for monitor in found:
        x, y = glfw.get_monitor_pos(monitor.handle)
        across, down = left + width / 2 - x, top + height / 2 - y
        if 0 <= across < monitor.current.width and 0 <= down < monitor.current.height:
            return monitor
    return found[0] if found else None


def _mode(mode: Any) -> VideoMode:
    return VideoMode(mode.size.width, mode.size.height, mode.refresh_rate)
