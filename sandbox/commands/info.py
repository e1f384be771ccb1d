"""`sandbox info`: what this machine can do, measured where it can be."""

from argparse import Namespace
from contextlib import closing
from typing import Any

from sandbox.commands.options import Parser
from sandbox.commands.printing import print_json
from sandbox.display.monitors import monitors
from sandbox.display.vsync import VsyncProbe
from sandbox.runtime.session import open_display
from sandbox.runtime.settings import Settings
from sandbox.timing.clocks import system_clocks


def add_arguments(parser: Parser) -> None:
    parser.switch("--json", "print only JSON")
    parser.switch("--headless", "open no window")


def main(options: Namespace) -> int:
    info = machine_info(options.headless)
    if options.json:
        print_json(info)
        return 0
    vsync = info["vsync"]
    timers = info["gpu_timers"]
    if vsync["blocks"]:
        how = "forced on by the driver" if vsync["forced"] else "blocks"
        vsync_text = f"{how}, at {vsync['measured_hz']:.1f} Hz measured"
    else:
        vsync_text = "none without a window" if vsync["blocks"] is None else "ignored by the driver"
    print(f"renderer    {info['renderer']}")
    print(f"OpenGL      {info['opengl']}, {info['vendor']}")
    print(f"limits      {info['max_samples']}x MSAA, {info['max_anisotropy']:g}x anisotropy")
    print(f"vsync       {vsync_text}")
    print(
        f"GPU timers  {'trusted' if timers['trusted'] else 'not trusted'}: a query read "
        f"{timers['query_ms']:.2f} ms for a draw of {timers['finish_ms']:.2f} ms"
    )
    print(f"GPU time    {'from timer queries' if timers['trusted'] else 'timed to finish()'}")
    for monitor in info["monitors"]:
        print(f"monitor {monitor['number']}   {monitor['name']}, now {monitor['current']}")
        print(f"  modes     {' '.join(monitor['modes'])}")
    return 0


def machine_info(headless: bool = False) -> dict[str, Any]:
    with closing(open_display(Settings(size=(320, 240), headless=headless), "sandbox")) as display:
        ctx = display.ctx
        timers = display.driver.timers
        display.screen.use()
        ctx.clear()
        display.present()
        display.poll()
        vsync = None
        if display.windowed:
            vsync = VsyncProbe(display, system_clocks()).measure(try_vsync=True)
        rate = 1 / vsync.period if vsync and vsync.period else None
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
                "trusted": display.driver.gpu_timing == "timer queries",
                "method": display.driver.gpu_timing,
                "query_ms": timers.query_time * 1e3,
                "finish_ms": timers.finish_time * 1e3,
            },
        }
