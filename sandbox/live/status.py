"""What the full HUD says about a live run."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sandbox.hud.timing_panel import Row, Status
from sandbox.runtime.settings import format_size
from sandbox.scene.param import format_value, params_of

if TYPE_CHECKING:
    from sandbox.live.run import LiveRun

_METHODS = {"finish": "timed to finish()", "timer queries": "timer queries"}


def status_of(run: LiveRun) -> Status:
    host = run.loop.host
    stage, time = host.stage, host.time
    state = "held, " if host.held else "paused, " if time.paused else ""
    settings = [
        Row("vsync", run.pacing.vsync_text),
        Row("pacing", run.pacing.pacing_text),
        Row("quality", f"{run.quality.text}, {format_size(stage.size)}"),
        Row("governor", run.quality.last_decision),
        Row("speed", f"{state}{time.scale:g}x, at {time.elapsed:.1f} s"),
        Row(
            "skipped frames", f"{run.skipped:,}" if run.skipped or run.pacing.mode == "skip" else ""
        ),
        Row("time dropped", f"{run.dropped:.1f} s" if run.dropped else ""),
        Row("GPU time", _METHODS[run.loop.profiler.timer.method]),
        Row("keys", "F1" if run.loop.display.windowed else ""),
    ]
    params = [
        Row(name, format_value(stage.value_of(param)), chosen=place == run.editor.picked)
        for place, (name, param) in enumerate(params_of(type(host.scene)).items())
    ]
    shown = [Row(str(label), format_value(value)) for label, value in stage.shown.items()]
    budget = 1 / (run.pacing.target_rate or run.settings.min_fps)
    settings = [row for row in settings if row.value]
    return Status(host.file.name, budget, settings, params + shown)
