"""Five known quality governors, written from each one's published rule and aimed at the floor."""

import math
from collections import deque
from statistics import fmean, median


class Textbook:
    """Any frame below the floor lowers the quality."""

    def __init__(self, levels: int, min_fps: float) -> None:
        self.level = self.top = levels - 1
        self.min_fps = min_fps

    def move(self, steps: int) -> None:
        self.level = min(self.top, max(0, self.level + steps))

    def observe(self, frame_time: float, work_time: float | None) -> None:
        self.move(-(1 / frame_time < self.min_fps))


class Babylon(Textbook):
    """SceneOptimizer: a step down every 2 s until the rate is met, and then nothing more."""

    def __init__(self, levels: int, min_fps: float) -> None:
        super().__init__(levels, min_fps)
        self.frames: deque[float] = deque(maxlen=30)
        self.since, self.satisfied = 0.0, False

    def observe(self, frame_time: float, work_time: float | None) -> None:
        self.frames.append(frame_time)
        self.since += frame_time
        if self.since >= 2 and not self.satisfied:
            self.since, self.satisfied = 0.0, round(1 / fmean(self.frames)) >= self.min_fps
            self.move(0 if self.satisfied else -1)


class Drei(Textbook):
    """PerformanceMonitor: a step when eight of ten quarter-second rates are out of bounds."""

    def __init__(self, levels: int, min_fps: float) -> None:
        super().__init__(levels, min_fps)
        self.rates: list[int] = []
        self.count, self.span = 0, 0.0

    def observe(self, frame_time: float, work_time: float | None) -> None:
        self.count, self.span = self.count + 1, self.span + frame_time
        if self.span >= 0.25:
            self.rates.append(round(self.count / self.span))
            self.count, self.span = 0, 0.0
        if len(self.rates) == 10:
            ranked, self.rates = sorted(self.rates), []
            self.move((ranked[2] >= 1.5 * self.min_fps) - (ranked[7] < self.min_fps))


class Valve(Textbook):
    """The Lab: two steps down above 90% of the budget, one up after three frames below 70%."""

    sees_gpu = True  # It is given the true GPU time, on every machine.

    def __init__(self, levels: int, min_fps: float) -> None:
        super().__init__(levels, min_fps)
        self.loads = deque([0.0] * 3, maxlen=3)
        self.frames = 0

    def observe(self, frame_time: float, work_time: float | None) -> None:
        now, before = (work_time or 0.0) * self.min_fps, self.loads[-1]
        self.loads.append(now)
        self.frames += 1
        heading_over = now > 0.85 and now + (now - before) > 0.9 and self.frames >= 4
        if heading_over or (now > 0.9 and self.frames >= 3):
            self.move(-2)
            self.frames = 0
        elif self.frames >= 5 and self.level < self.top and max(self.loads) < 0.7:
            self.move(+1)
            self.frames = 0


class Filament(Textbook):
    """Dynamic resolution: a PI controller on the median GPU time of 15 frames scales the area.

    The area runs from a quarter to all of it, and is rounded to the nearest level.
    """

    sees_gpu = True

    def __init__(self, levels: int, min_fps: float) -> None:
        super().__init__(levels, min_fps)
        self.times: deque[float] = deque(maxlen=15)
        self.area, self.integral = 1.0, 0.0

    def observe(self, frame_time: float, work_time: float | None) -> None:
        self.times.append(work_time or 0.0)
        error = 1 - median(self.times) * self.min_fps
        self.integral = min(100.0, max(-100.0, self.integral + error))
        output = (1 - math.exp(-1 / 8)) * error + 0.002 * self.integral
        if not -0.01 < output < 0.05:
            wanted = self.area * (1 + output if output > 0 else 1 / (1 - output))
            self.area = min(1.0, max(0.25, wanted))
            self.integral *= self.area == wanted  # It must not wind up against a limit.
        self.level = round(self.top * (1 + math.log(self.area, 4)))
