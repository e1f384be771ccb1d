import random

import pytest
from pytest import approx

from benchmarks.pretend_screen import PretendScreen
from benchmarks.pretend_window import FakeClock, PretendWindow
from sandbox.display.vsync import VsyncProbe


def measured(screen, work, reported):
    """`work` gives the time of each swap, by its number."""

    class Window(PretendWindow):
        refresh_rate = reported
        swaps = 0

        def present(self):
            self.work = work(self.swaps)
            self.swaps += 1
            super().present()

    clock = FakeClock()
    window = Window((8, 8), screen, clock)
    try:
        return VsyncProbe(window, clock.clocks()).measure(try_vsync=True)
    finally:
        window.close()


@pytest.mark.parametrize("reported", [None, 60])
@pytest.mark.parametrize("slow", [0.0017, 0.004, 0.03])
@pytest.mark.parametrize("until", [20, 999])
def test_a_machine_that_gets_busy_is_not_taken_for_vsync(slow, until, reported):
    ignoring = PretendScreen(changes=[(0, 0)])
    found = measured(ignoring, lambda swap: slow if 10 <= swap < until else 2e-4, reported)
    assert found.period is None


@pytest.mark.parametrize("hz", [30, 59.94, 360])
def test_vsync_is_found_where_the_system_reports_no_rate(hz):
    rng = random.Random(1)
    found = measured(PretendScreen(hz), lambda _: rng.uniform(1e-4, 6e-4), None)
    assert found.period == approx(1 / hz, rel=0.002)
