"""Which of several GPUs a command with no window takes."""

import pytest

from sandbox.display import egl_devices

NAMES = ["Intel", "llvmpipe", "NVIDIA"]


@pytest.mark.parametrize(
    ("gpus", "of_window", "index"),
    [([0, 2], "NVIDIA", 2), ([0, 2], "Intel", 0), ([0, 2], None, 0), ([0, 2], "another", 0)],
)
def test_it_is_the_one_that_a_window_gets(monkeypatch, gpus, of_window, index):
    monkeypatch.setenv("DISPLAY", ":77")
    monkeypatch.setattr(egl_devices, "hardware_devices", lambda: gpus)
    monkeypatch.setattr(egl_devices, "renderer_of_window", lambda: of_window)
    assert egl_devices.device_of_window(lambda n: NAMES[n]) == index


def test_a_windows_renderer_is_found_in_a_process_of_its_own(monkeypatch, x_display):
    monkeypatch.setenv("DISPLAY", x_display["DISPLAY"])
    assert "llvmpipe" in egl_devices.renderer_of_window()
