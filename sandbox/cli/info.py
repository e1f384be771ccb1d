"""`sandbox info`."""

from argparse import Namespace

from sandbox.cli.printing import print_json
from sandbox.commands.info import machine_info


def info_command(options: Namespace) -> int:
    info = machine_info(options.headless)
    if options.json:
        print_json(info)
        return 0
    vsync, timers = info["vsync"], info["gpu_timers"]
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
