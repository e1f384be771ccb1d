"""What a tool looks at: something that makes frames, be it a scene or a program."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import numpy as np

from sandbox.gpu.call_log import LoggedDraw
from sandbox.gpu.driver import Driver
from sandbox.gpu.errors import ErrorWatch
from sandbox.graphics.shader import Shader
from sandbox.measure.meter import FrameMeter
from sandbox.measure.profiler import Profiler
from sandbox.measure.record import FrameRecord
from sandbox.measure.sampler import PROMPT_SWITCH, Sampler
from sandbox.runtime.loop import FrameHooks
from sandbox.runtime.session import Session
from sandbox.scene.viewers.shader_scene import ShaderScene
from sandbox.sizes import Size
from sandbox.timing.clocks import Clocks


class Subject(ABC):
    """It stands still until it is asked for frames, each of which moves it on by a fixed step.

    A program may end by itself. It then has an `ending`, and gives no more frames.
    """

    path: Path
    clocks: Clocks
    meter: FrameMeter
    errors: ErrorWatch | None = None
    ending: str | None = None
    has_failed = False  # Its ending was an error or a hang.
    has_own_loop = False

    @property
    @abstractmethod
    def driver(self) -> Driver: ...

    @property
    @abstractmethod
    def profiler(self) -> Profiler: ...

    @property
    @abstractmethod
    def size(self) -> Size:
        """The size of the picture that its shaders draw."""

    @property
    @abstractmethod
    def elapsed(self) -> float:
        """The subject's own time."""

    @property
    @abstractmethod
    def files(self) -> list[Path]:
        """The files that the subject is known to have read."""

    @property
    def is_over(self) -> bool:
        return self.ending is not None

    @abstractmethod
    def go_to(self, seconds: float) -> None: ...

    @abstractmethod
    def frames(
        self, count: int | None, duration: float | None = None, is_finished: bool = False
    ) -> list[FrameRecord]:
        """Draw and time frames until either limit. `is_finished` waits for the GPU after each."""

    @abstractmethod
    def draw(self, is_moving: bool = False) -> None:
        """Draw one frame that is not timed, as nearly at the same moment as can be."""

    @abstractmethod
    def finish(self) -> None:
        """Wait for the GPU, also in the middle of a frame."""

    @abstractmethod
    def picture(self) -> np.ndarray: ...

    def screen(self) -> int:
        """The framebuffer that has a frame's picture."""
        return 0

    def sampler(self, next_due: Callable[[float], float]) -> Sampler:
        sampler = Sampler(self.clocks, next_due, hooks_only=not self.has_own_loop)
        sampler.is_aside = lambda: self.meter.is_aside
        sampler.threaded_switch = PROMPT_SWITCH
        return sampler

    def check_drawing(self, is_ours: bool = False) -> None:  # noqa: B027
        """Fail if the driver drew a frame wrong since the last check, unless that `is_ours`."""

    def clock_notes(self) -> Iterable[str]:
        """What the author should know of lines that a fixed clock cannot time."""
        return ()

    def own_shaders(self) -> list[tuple[str, Shader]]:
        """The sandbox's shaders that the author asked for, with their names."""
        return []

    def own_shader_of(self, draw: LoggedDraw) -> Shader | None:
        return None

    def is_only_seen(self, framebuffer: int) -> bool:
        """Whether nothing reads what is drawn there."""
        return False

    def naming_nodes(self, is_timed: bool = False) -> AbstractContextManager[None]:
        """In the block, `drawn_node` tells which node a draw is for."""
        return nullcontext()

    def drawn_node(self, draw: LoggedDraw) -> str | None:
        return None


class SceneSubject(Subject):
    """The scene of a session that has started."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.path = session.file.path
        self.clocks = session.clocks
        self.meter = session.meter
        self.errors = session.errors
        self._crowds: dict[str, str] = {}

    @property
    def driver(self) -> Driver:
        return self.session.display.driver

    @property
    def profiler(self) -> Profiler:
        return self.session.profiler

    @property
    def size(self) -> Size:
        return self.session.stage.size

    @property
    def elapsed(self) -> float:
        return self.session.timeline.time.elapsed

    @property
    def files(self) -> list[Path]:
        return list(self.session.file.sources.stamps)

    @property
    def is_over(self) -> bool:
        return self.session.replay is not None and self.session.replay.is_at_end

    @property
    def knows_its_shaders(self) -> bool:
        """Any other scene may ask for a shader only as it draws."""
        return isinstance(self.session.scene, ShaderScene)

    def go_to(self, seconds: float) -> None:
        with self.session.drawing_in_slices():
            self.session.seek_start(seconds)

    def frames(
        self, count: int | None, duration: float | None = None, is_finished: bool = False
    ) -> list[FrameRecord]:
        hooks = _Finishing(self.session) if is_finished else None
        loop = self.session.loop(hooks=hooks)
        was_over = self.is_over  # A replay that has ended can still draw its last frame.
        return list(loop.frames(count, duration, lambda: self.is_over and not was_over))

    def draw(self, is_moving: bool = False) -> None:
        with self.session.drawing_in_slices():
            if is_moving:
                self.session.draw_nearly_still()
            else:
                self.session.timeline.draw()

    def screen(self) -> int:
        return self.session.display.screen.glo

    def finish(self) -> None:
        self.session.display.ctx.finish()

    def picture(self) -> np.ndarray:
        return np.asarray(self.session.picture())

    def check_drawing(self, is_ours: bool = False) -> None:
        if is_ours:
            self.session.renderer.loop_limit.take_failure()
        else:
            self.session.check_drawing()

    def own_shaders(self) -> list[tuple[str, Shader]]:
        found = []
        for (path, variant), shader in self.session.stage.assets.shaders.items():
            name = f"{path.name}, {variant}" if variant and isinstance(variant, str) else path.name
            found.append((name, shader))
        return found

    def own_shader_of(self, draw: LoggedDraw) -> Shader | None:
        assets = self.session.stage.assets
        return assets.shader_of(draw.owner) if draw.owner else None

    def is_only_seen(self, framebuffer: int) -> bool:
        instance = self.session.timeline.instance
        is_read = instance.reads_its_picture or instance.stage.posts
        return not is_read and framebuffer == instance.stage.target.glo

    def naming_nodes(self, is_timed: bool = False) -> AbstractContextManager[None]:
        self._crowds = self.session.stage.root.table.names_of_crowds()
        return self.session.renderer.nodes.parted_by_name(is_timed)

    def drawn_node(self, draw: LoggedDraw) -> str | None:
        if not (item := self.session.renderer.nodes.surfaces.item):
            return None
        if draw.name == "transform":
            return f"posing {item.name}"
        return self._crowds.get(item.name, item.name)


class _Finishing(FrameHooks):
    """A driver that works behind the CPU's back would take the core that a sampler needs."""

    def __init__(self, session: Session) -> None:
        self._ctx = session.display.ctx

    def draw_overlay(self) -> None:
        self._ctx.finish()
