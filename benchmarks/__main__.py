"""python -m benchmarks [NAME...]: the named benchmarks, or all of them."""

import sys

from benchmarks.accuracy import gpu_time, mangohud
from benchmarks.beside_peers import capture_cost, crowd, cube, pacing
from benchmarks.big_model import big_model
from benchmarks.first_run import first_run
from benchmarks.governed import buffer_floor, calm, losses, shader_floor
from benchmarks.governors import governor
from benchmarks.hitches import hitches, prices, watching
from benchmarks.inside_shaders import (
    hot_lines,
    nan_lines,
    probe_time,
    profile_time,
    shader_reading,
    tapped_pixels,
)
from benchmarks.latency import latency
from benchmarks.media import decoding, encoding
from benchmarks.own_costs import hud, nodes, reload, report, start
from benchmarks.public_programs import false_alarms, planted_costs, planted_leaks, planted_mistakes
from benchmarks.slow_frames import slow_frames
from benchmarks.smoothness import smoothness
from benchmarks.sweep.timing import sweep
from benchmarks.tiles import tiles
from benchmarks.tuning import tuning
from benchmarks.verdicts import gate, verdicts
from benchmarks.watched import watch_cost, watched_examples, watched_hitches
from benchmarks.wide_gpu import wide_gpu_slices

_ALL = (
    cube,
    crowd,
    capture_cost,
    sweep,
    pacing,
    smoothness,
    latency,
    slow_frames,
    wide_gpu_slices,
    hitches,
    watching,
    prices,
    watched_examples,
    watched_hitches,
    watch_cost,
    planted_costs,
    planted_leaks,
    planted_mistakes,
    false_alarms,
    hud,
    nodes,
    start,
    first_run,
    reload,
    mangohud,
    gpu_time,
    governor,
    shader_floor,
    losses,
    tiles,
    buffer_floor,
    calm,
    shader_reading,
    tapped_pixels,
    hot_lines,
    nan_lines,
    profile_time,
    probe_time,
    tuning,
    report,
    big_model,
    encoding,
    decoding,
    verdicts,
    gate,
)
BENCHMARKS = {benchmark.__name__: benchmark for benchmark in _ALL}

if __name__ == "__main__":
    if set(sys.argv[1:]) - BENCHMARKS.keys():
        sys.exit(f"the benchmarks are {', '.join(BENCHMARKS)}")
    for name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[name]()
