"""`sandbox info`: what this machine can do, measured where it can be."""

from contextlib import closing
from typing import Any

from sandbox.display.monitors import monitors
from sandbox.display.vsync import VsyncProbe
from sandbox.gpu.software_renderer import is_llvmpipe
from sandbox.graphics.timer_check import check_timers
from sandbox.measure.timers import FinishTimer, QueryTimer
from sandbox.runtime.session import open_display
from sandbox.runtime.settings import Settings
from sandbox.timing.clocks import system_clocks


def machine_info(headless: bool = False) -> dict[str, Any]:
    with closing(open_display(Settings(size=(320, 240), headless=headless), "sandbox")) as display:
        ctx, timers = display.ctx, check_timers(display.ctx)
        display.screen.use()
        ctx.clear()
        display.present()
        display.poll()
        vsync = (
            VsyncProbe(display, system_clocks()).measure(try_vsync=True)
            if display.windowed
            else None
        )
        rate = 1 / vsync.period if vsync and vsync.period else None
        trusted = timers.agrees and not is_llvmpipe(ctx)
        return {
            "renderer": display.renderer,
            "vendor": ctx.info["GL_VENDOR"],
            "opengl": ctx.info["GL_VERSION"],
            "max_samples": ctx.max_samples,
            "max_anisotropy": ctx.max_anisotropy,
            "monitors": [
                {
                    "number": monitor.number,
                    "name": monitor.name,
                    "current": str(monitor.current),
                    "modes": [str(mode) for mode in monitor.modes],
                }
                for monitor in (monitors() if display.windowed else ())
            ],
            "vsync": {
                "blocks": bool(rate) if display.windowed else None,
                "forced": bool(vsync and vsync.forced),
                "measured_hz": rate,
            },
            "gpu_timers": {
                "trusted": trusted,
                "method": (QueryTimer if trusted else FinishTimer).method,
                "query_ms": timers.query_time * 1e3,
                "finish_ms": timers.finish_time * 1e3,
            },
        }
