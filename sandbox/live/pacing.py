"""From vsync, the FPS cap and the pacing mode to the rate that the pacer holds."""

from sandbox.hud.rows import Row
from sandbox.live.control import Binding, Control
from sandbox.live.screen import DEFAULT_RATE, Screen
from sandbox.measure.record import FrameRecord
from sandbox.runtime.loop import Plan
from sandbox.runtime.session import Session
from sandbox.timing.pacer import PACINGS, Pacer

CAPS = (15.0, 30.0, 60.0, 120.0, 144.0, 240.0)
_PACING_WORDS = {
    "limit": "even frames",
    "skip": "frame skipping",
    "timer": "power saving",
    "latency": "low latency",
}
_WORTH_FOLLOWING = 0.1


class PacingControl(Control):
    """Keeps the user's cap and pacing mode, and sets the pacer from them and from the screen.

    Its own keys do that at once. After the screen has changed, call `apply`.
    """

    def __init__(self, session: Session, screen: Screen, pacer: Pacer) -> None:
        settings = session.settings
        self.cap = settings.fps
        self._mode = settings.pacing
        self._display = session.display
        self._replay = session.replay if session.display.windowed and not settings.fps else None
        self._screen = screen
        self._pacer = pacer
        screen.set_vsync(settings.vsync)
        self.apply()

    def bindings(self) -> list[Binding]:
        pacing = {"l": self._next_cap, "p": self._next_mode}
        return [
            Binding("V", "vsync on or off", {"v": self.toggle_vsync}),
            Binding("L, P", "next FPS cap, next pacing mode", pacing),
        ]

    def rows(self) -> list[Row]:
        rate = self._pacer.rate
        state, detail = self._vsync_words
        cap = "none" if not rate else f"{rate:g}" if self.cap else f"{rate:g}, automatic"
        return [
            Row("vsync", state, detail=detail),
            Row("FPS cap", cap, minor=not self.cap),
            Row("frame pacing", _PACING_WORDS[self._mode], minor=self._mode == "limit"),
        ]

    def rate_rows(self) -> list[Row]:
        error = self._screen.animation_error
        if error is None:
            return []
        return [Row("animation error", f"{error * 1e3:.2f} ms, estimated", minor=True)]

    @property
    def limit(self) -> tuple[str, float] | None:
        """What holds frames back, the screen or a cap, with its period."""
        screen = self._screen.period
        period = self._pacer.period
        if screen and (not period or period <= screen):
            return "vsync", screen
        return ("cap", period) if period else None

    def add_to(self, plan: Plan) -> None:
        if self._replay:
            plan.before_update.append(self._keep_up_with_replay)
        if self._display.vsync or self._display.synced or self._screen.wants_probe:
            plan.before_present.append(self._probe_if_wanted)
            plan.observers.append(self._follow_screen)

    def _probe_if_wanted(self) -> None:
        if self._screen.wants_probe:
            self._screen.probe()
            self.apply()

    def _follow_screen(self, record: FrameRecord) -> None:
        screen = self._screen
        before = screen.period, screen.monitor_rate
        if self._display.vsync or self._display.synced:
            screen.observe(record, paces=self._pacer.period == before[0])
        if (screen.period, screen.monitor_rate) != before:
            self.apply()

    def _keep_up_with_replay(self) -> None:
        """Every frame of a replay is shown, so vsync would slow a faster one down."""
        assert self._replay
        frame_time = self._replay.usual_frame_time
        if self.cap is None or abs(self.cap * frame_time - 1) > _WORTH_FOLLOWING:
            if (
                self._display.vsync
                and frame_time * self._screen.monitor_rate < 1 - _WORTH_FOLLOWING
            ):
                self._screen.set_vsync(False)
            self.set_cap(float(f"{1 / frame_time:.3g}"))

    def apply(self) -> None:
        """After any change, also of the screen."""
        rate = self.cap
        screen = self._screen
        if rate is None and self._mode == "skip":
            rate = DEFAULT_RATE
        elif rate is None and (screen.is_ignored or (self._mode == "timer" and not screen.period)):
            rate = screen.monitor_rate
        if rate != self._pacer.rate or self._mode != self._pacer.mode:
            self._pacer.configure(self._mode, rate)
        self._pacer.follow_screen(screen.period)

    def toggle_vsync(self) -> str:
        self._screen.set_vsync(not self._display.vsync)
        self.apply()
        return "vsync " + "".join(self._vsync_words)

    def _next_cap(self) -> str:
        return self.set_cap(next((cap for cap in CAPS if cap > (self.cap or 0)), None))

    def set_cap(self, cap: float | None) -> str:
        self.cap = cap
        self.apply()
        return f"FPS cap {self.cap:g}" if self.cap else "FPS cap off"

    def _next_mode(self) -> str:
        self._mode = PACINGS[(PACINGS.index(self._mode) + 1) % len(PACINGS)]
        self.apply()
        return f"pacing: {_PACING_WORDS[self._mode]} (--pacing {self._mode})"

    @property
    def _vsync_words(self) -> tuple[str, str]:
        """Its state, and what the full HUD adds."""
        display = self._display
        if period := self._screen.period:
            return f"{'on' if display.vsync else 'forced on'}, {1 / period:.1f} Hz", " measured"
        if self._screen.is_ignored:
            return "on, but ignored", "" if self.cap else f"; limiting to {self._pacer.rate:g}"
        if display.vsync:
            return "on", ""
        return "off" if display.windowed else "none offscreen", ""
