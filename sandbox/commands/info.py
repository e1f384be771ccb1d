"""`sandbox info`: what this machine can do, measured where it can be."""

import platform
from argparse import Namespace
from contextlib import closing
from importlib.metadata import version
from inspect import getfile
from pathlib import Path

from sandbox import __version__
from sandbox.commands.options import Parser
from sandbox.commands.printing.tables import print_json, print_lines
from sandbox.display.display import Display
from sandbox.display.monitors import monitors
from sandbox.display.vsync import VsyncProbe
from sandbox.inspection.self_check import KnownScene, self_checks
from sandbox.measure.summary import Figures
from sandbox.runtime.session import Session, open_display
from sandbox.runtime.settings import Settings
from sandbox.timing.clocks import system_clocks

_PACKAGES = "moderngl", "glfw", "numpy"
_GPU_TIME = {
    "timer queries": "from timer queries",
    "finish": "by waiting in glFinish",
    "none": "none",
}


def add_arguments(parser: Parser) -> None:
    parser.switch("--check", "try each instrument, and exit 1 if one fails")
    parser.switch("--json", "print only JSON")
    parser.switch("--headless", "open no window")


def main(options: Namespace) -> int:
    settings = Settings(size=(320, 240), headless=options.headless, quality="ultra")
    if options.check:
        info = _checked_info(settings)
    else:
        with closing(open_display(settings, "sandbox")) as display:
            info = machine_info(display)
    if options.json:
        print_json(info)
    else:
        print_lines(*_in_words(info))
    return int(not all(check["ok"] for check in info.get("checks", ())))


def machine_info(display: Display) -> Figures:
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
            "query_ms": timers.query_time * 1e3 if timers.finish_waits else None,
            "finish_ms": timers.finish_time * 1e3 if timers.finish_waits else None,
        },
    }


def _checked_info(settings: Settings) -> Figures:
    with Session(Path(getfile(KnownScene)), settings, "render", KnownScene) as session:
        info = machine_info(session.display)
        checks = self_checks(session)
    own = {"Python": platform.python_version(), "frametrue-sandbox": __version__}
    return info | {
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "versions": own | {name: version(name) for name in _PACKAGES},
        "checks": [{"name": name, "ok": c.ok, "text": c.text} for name, c in checks.items()],
    }


def _in_words(info: Figures) -> list[str]:
    text = [
        f"renderer    {info['renderer']}",
        f"OpenGL      {info['opengl']}, {info['vendor']}",
        f"limits      {info['max_samples']}x MSAA, {info['max_anisotropy']:g}x anisotropy",
        f"vsync       {_vsync_in_words(info['vsync'])}",
        f"GPU timers  {_timers_in_words(info['gpu_timers'])}",
        f"GPU time    {_GPU_TIME[info['gpu_timers']['method']]}",
    ]
    for monitor in info["monitors"]:
        text.append(f"monitor {monitor['number']}   {monitor['name']}, now {monitor['current']}")
        if "checks" not in info:  # A bug report has no use for so long a list.
            text.append(f"  modes     {' '.join(monitor['modes'])}")
    if "checks" in info:
        versions = ", ".join(map(" ".join, info["versions"].items()))
        text += [f"system      {info['system']}", f"versions    {versions}", ""]
        for check in info["checks"]:
            text.append(f"{'ok' if check['ok'] else 'FAILED':8}{check['name']:14}{check['text']}")
    return text


def _vsync_in_words(vsync: Figures) -> str:
    if vsync["blocks"]:
        how = "forced on by the driver" if vsync["forced"] else "blocks"
        return f"{how}, at {vsync['measured_hz']:.1f} Hz measured"
    return "none without a window" if vsync["blocks"] is None else "ignored by the driver"


def _timers_in_words(timers: Figures) -> str:
    if timers["finish_ms"] is None:
        return "not trusted: no amount of work takes any time"
    read = "a query read {query_ms:.2f} ms for a draw of {finish_ms:.2f} ms".format_map(timers)
    return f"{'trusted' if timers['trusted'] else 'not trusted'}: {read}"
