"""What the window shows: the last finished picture, with the HUD and the panel over it."""

from contextlib import ExitStack

import moderngl
from PIL import Image

from sandbox.display.input.events import InputEvent, Key, Move
from sandbox.display.offscreen import KeptPicture
from sandbox.gpu.call_log import LOG
from sandbox.hud.hud import Hud
from sandbox.live.controls import Controls
from sandbox.live.frames.screenshots import Screenshots
from sandbox.live.heat import HeatControl
from sandbox.live.panel_key import PanelKey
from sandbox.live.troubles import Troubles
from sandbox.measure.spans import HUD, PANEL, UNTIMED
from sandbox.quality.levels import Quality
from sandbox.runtime.loop import Plan
from sandbox.runtime.session import Session

_PANEL_SETTLING = 0.2  # ImGui takes a few layouts to answer input.


class Presenter:
    """Puts every picture of a live run on the screen, whatever the run's state.

    Each of the scene's frames ends with `finish_picture` or `drop_picture`. A picture that was kept
    can be shown again at any time, without the scene.
    """

    def __init__(self, session: Session, hud: Hud, controls: Controls) -> None:
        announce = controls.announce
        self.hud = hud
        self.panel = PanelKey(session, controls)
        self.heat = HeatControl(
            session, controls.edits, controls.quality.governor.start_over, announce
        )
        stem = session.folder / session.file.name
        self.screenshots = Screenshots(session.display, stem, announce)
        self.troubles = Troubles(session, hud, controls.edits.invalidate)
        self.is_inspecting = False  # This frame does not cost what the scene does.
        self.can_show_again = True  # Before the first picture, it shows black.
        self.quality: Quality | None = None  # of the last finished picture
        self.driver_error: str | None = None  # why the driver has drawn a wrong picture
        self._session = session
        self._display = session.display
        self._profiler = session.profiler
        self._clock = session.clocks.now
        self._editor = controls.editor
        self._kept = KeptPicture(session.display)
        self._is_bare = False  # What is kept is the scene's own picture, and no buffer or heat map.
        self._inspected: str | None = None  # as of the last `start_picture`
        self._listeners = ExitStack()  # to the draws of the frame under way
        self.has_input = False  # that the screen has not answered yet
        self._settled_at = 0.0
        self._laid_out_at = 0.0

    @property
    def is_ready_to_wait(self) -> bool:
        """The scene may take long: there is a picture to show meanwhile, or else no window."""
        return self.can_show_again or not self._display.windowed

    @property
    def is_stale(self) -> bool:
        """The window should be drawn again, even if the picture is the same."""
        if self.has_input or self._display.is_damaged or self._clock() < self._settled_at:
            return True
        return self.hud.is_stale(self._display.size, self._display.scale)

    @property
    def wants_other_buffer(self) -> bool:
        """The panel has chosen one that only a new frame can give."""
        panel = self.panel.shown
        return (panel.inspected if panel else None) != self._inspected

    @property
    def wants_probe_frame(self) -> bool:
        """The panel asks something of a shader that the last frame does not answer."""
        view = self.panel.shader_view
        return view is not None and view.wants_frame

    def add_to(self, plan: Plan) -> None:
        self._follow_inspection()
        self._follow_notices()
        plan.keeps_picture |= bool(self.panel.shown)
        plan.is_stale |= bool(self.panel.shown) or self.is_inspecting
        if self.panel.shader_view or self.heat.map or self.screenshots.wants_picture:
            plan.before_update.append(self.start_picture)
            plan.after_drawing.append(self.use_picture)

    def handle(self, event: InputEvent) -> bool:
        """It keeps nothing from other handlers."""
        is_release = isinstance(event, Key) and event.action == "release"
        if self.panel.shown or not (is_release or isinstance(event, Move)):
            self.has_input = True
        return False

    def lay_out_panel(self) -> None:
        if panel := self.panel.shown:
            now = self._clock()
            with LOG.uncounted():
                panel.lay_out(now - self._laid_out_at)
            self._laid_out_at = now

    @LOG.uncounted()
    def start_picture(self, is_same_moment: bool = False) -> None:
        """`is_same_moment`: the scene will draw just what it drew last."""
        self._inspected = None
        if view := self.panel.shader_view:
            view.start_frame(is_same_moment)
        if panel := self.panel.shown:
            self._inspected = panel.inspected
            self._listeners.enter_context(panel.inspector.watching_frame())
        if self.heat.map:
            self.heat.map.start_frame(self._session.stage.size)
        self._follow_inspection()

    def drop_picture(self) -> None:
        self._listeners.close()
        if view := self.panel.shader_view:
            view.end_frame(is_finished=False)
        if self.heat.map:
            self.heat.map.drop_frame()

    def put_on_screen(self, picture: moderngl.Texture) -> None:
        """The scene has drawn it offscreen."""
        self._session.renderer.reset_state()
        self._kept.show_other(picture)

    @LOG.uncounted()
    def use_picture(self) -> None:
        """Save the picture that the scene has drawn, or draw what is inspected in its place."""
        self._listeners.close()
        if view := self.panel.shader_view:
            view.end_frame(is_finished=True)
        is_probed = view is not None and view.probe is not None
        if view and is_probed:  # The scene's own picture may have been left out.
            view.draw()
        self._save_if_wanted(self._session.timeline.frame.quality)
        if self.heat.map:
            self.heat.draw()
        elif self.panel.shown and not (self.wants_other_buffer or is_probed):
            self.panel.shown.draw_buffer()

    def finish_picture(self, keep: bool) -> None:
        """The picture is on the screen. Keeping it costs a copy."""
        self.quality = self._session.timeline.frame.quality
        self.can_show_again = keep
        if keep:
            self._kept.keep()
            self._is_bare = not (self.heat.map or self._inspected)

    def draw(self) -> None:
        """The HUD and the panel, over the picture on the screen."""
        self.has_input = False
        # A message about a save must not count as that save's price.
        is_timed = self._profiler.detailed or self.hud.messages
        with self._profiler.section(HUD) if is_timed else UNTIMED:
            self.hud.draw(self._display.size, self._display.scale)
        if self.panel.shown:
            with self._profiler.section(PANEL), LOG.uncounted():
                self.panel.shown.draw()

    @LOG.uncounted()
    def show_again(self, is_mid_frame: bool) -> None:
        """In the middle of a frame, the scene's buffers may be half drawn."""
        if self.has_input and self.panel.shown:
            self._settled_at = self._clock() + _PANEL_SETTLING
        self.lay_out_panel()
        self._follow_notices()
        self._follow_inspection()
        self.restore_picture()
        if self._is_bare:
            self._save_if_wanted(self.quality)
        panel = self.panel.shown
        is_unfinished = is_mid_frame and (self._inspected is not None or self.is_inspecting)
        if panel and not (self.heat.map or self.wants_other_buffer or is_unfinished):
            panel.draw_buffer()
        self.draw()
        if self.screenshots.wants_screen:
            self.screenshots.take_screen()
        self._display.present()

    def restore_picture(self) -> None:
        self._display.screen.use()
        self._session.renderer.reset_state()
        self._kept.show()

    def draw_kept(self) -> None:
        """Draw the kept picture and the overlay, without showing them."""
        self.restore_picture()
        self._follow_notices()
        self.draw()

    def read_for_file(self) -> Image.Image:
        """What is on the screen. With the HUD off, it is to show the scene alone."""
        hud = self.hud
        if hud.mode == "off" and hud.messages and not hud.error and self.can_show_again:
            self.restore_picture()
        return self._display.read()

    def _save_if_wanted(self, quality: Quality | None) -> None:
        """It waits for the best quality, except in a replay, which an extra frame would upset."""
        session = self._session
        if self.screenshots.wants_picture and (session.replay or quality is session.best_quality):
            self.screenshots.take_picture(quality.resolution if quality else 1.0)

    def _follow_inspection(self) -> None:
        view = self.panel.shader_view
        is_instrumented = view is not None and view.is_instrumented
        self.is_inspecting = bool(
            self.heat.map or self._session.renderer.after_pass or is_instrumented
        )

    def _follow_notices(self) -> None:
        self.hud.error = self._editor.error or self.driver_error or self.troubles.finding
        self.hud.covered = self.panel.shown.covered if self.panel.shown else (0.0, 0.0)
