"""What the window shows: the last finished picture, with the HUD and the panel over it."""

import moderngl
from PIL import Image

from sandbox.display.input.events import InputEvent, Key, Move
from sandbox.display.offscreen import KeptPicture
from sandbox.hud.hud import Hud
from sandbox.live.editing import LiveEditor
from sandbox.live.heat import HeatControl
from sandbox.live.panel_key import PanelKey
from sandbox.live.screenshots import Screenshots
from sandbox.measure.spans import HUD, PANEL
from sandbox.quality.levels import Quality
from sandbox.runtime.session import Session

_PANEL_SETTLING = 0.2  # ImGui takes a few layouts to answer input.


class Overlay:
    """Each of the scene's frames has a `start_picture`, then `finish_picture` or `drop_picture`.

    A picture that was kept can be shown again at any time, without the scene.
    """

    def __init__(
        self,
        session: Session,
        hud: Hud,
        panel: PanelKey,
        heat: HeatControl,
        editor: LiveEditor,
        screenshots: Screenshots,
    ) -> None:
        self.can_show_again = True  # Before the first picture, it shows black.
        self.quality: Quality | None = None  # of the last finished picture
        self.spoilt: str | None = None  # why the picture is wrong, if the driver has spoilt it
        self._session = session
        self._display = session.display
        self._profiler = session.profiler
        self._clock = session.clocks.now
        self._hud = hud
        self._panel = panel
        self._heat = heat
        self._editor = editor
        self._screenshots = screenshots
        self._kept = KeptPicture(session.display)
        self._is_bare = False  # What is kept is the scene's own picture, and no buffer or heat map.
        self._inspected: str | None = None  # as of the last `start_picture`
        self._has_input = False
        self._settled_at = 0.0
        self._laid_out_at = 0.0

    @property
    def is_ready_to_wait(self) -> bool:
        """The scene may take long: there is a picture to show meanwhile, or else no window."""
        return self.can_show_again or not self._display.windowed

    @property
    def is_stale(self) -> bool:
        """The window should be drawn again, even if the picture is the same."""
        if self._has_input or self._display.is_damaged or self._clock() < self._settled_at:
            return True
        return self._hud.is_stale(self._display.size, self._display.scale)

    @property
    def wants_other_buffer(self) -> bool:
        """The panel has chosen one that only a new frame can give."""
        panel = self._panel.shown
        return (panel.inspected if panel else None) != self._inspected

    @property
    def wants_probe_frame(self) -> bool:
        """The panel asks something of a shader that the last frame does not answer."""
        view = self._panel.shader_view
        return view is not None and view.wants_frame

    @property
    def is_inspecting(self) -> bool:
        """If so, a frame does not cost what the scene does."""
        view = self._panel.shader_view
        is_instrumented = view is not None and view.is_instrumented
        return bool(self._heat.map or self._session.renderer.after_pass or is_instrumented)

    def handle(self, event: InputEvent) -> bool:
        """It keeps nothing from other handlers."""
        is_release = isinstance(event, Key) and event.action == "release"
        if self._panel.shown or not (is_release or isinstance(event, Move)):
            self._has_input = True
        return False

    def lay_out_panel(self) -> None:
        if panel := self._panel.shown:
            now = self._clock()
            panel.lay_out(now - self._laid_out_at)
            self._laid_out_at = now

    def start_picture(self, is_same_moment: bool = False) -> None:
        """`is_same_moment`: the scene will draw just what it drew last."""
        self._inspected = None
        if view := self._panel.shader_view:
            view.start_frame(is_same_moment)
        if panel := self._panel.shown:
            self._inspected = panel.inspected
            panel.inspector.start_frame()
        if self._heat.map:
            self._heat.map.start_frame(self._session.timeline.instance.stage.size)

    def drop_picture(self) -> None:
        if view := self._panel.shader_view:
            view.end_frame(is_finished=False)
        if self._heat.map:
            self._heat.map.drop_frame()

    def put_on_screen(self, picture: moderngl.Texture) -> None:
        """The scene has drawn it offscreen."""
        self._session.renderer.reset_state()
        self._kept.show_other(picture)

    def finish_picture(self, keep: bool) -> None:
        """The scene has drawn it on the screen. Keeping it costs a copy."""
        self.quality = self._session.timeline.frame.quality
        if view := self._panel.shader_view:
            view.end_frame(is_finished=True)
        is_probed = view is not None and view.probe is not None
        if view and is_probed:  # The scene's own picture may have been left out.
            view.draw()
        if self._screenshots.wants_picture and self._is_fit_to_save():
            self._screenshots.take_picture()
        if self._heat.map:
            self._heat.draw()
        elif self._panel.shown and not (self.wants_other_buffer or is_probed):
            self._panel.shown.draw_buffer()
        self.can_show_again = keep
        if keep:
            self._kept.keep()
            self._is_bare = not (self._heat.map or self._inspected)

    def draw(self) -> None:
        """The HUD and the panel, over the picture on the screen."""
        self._has_input = False
        if self._profiler.detailed or self._hud.has_message:  # It must not count as a save's price.
            with self._profiler.section(HUD):
                self._draw_hud()
        else:
            self._draw_hud()
        if self._panel.shown:
            with self._profiler.section(PANEL):
                self._panel.shown.draw()

    def show_again(self, is_mid_frame: bool) -> None:
        """In the middle of a frame, the scene's buffers may be half drawn."""
        if self._has_input and self._panel.shown:
            self._settled_at = self._clock() + _PANEL_SETTLING
        self.lay_out_panel()
        self.restore_picture()
        if self._screenshots.wants_picture and self._is_bare and self._is_fit_to_save():
            self._screenshots.take_picture()
        panel = self._panel.shown
        is_unfinished = is_mid_frame and (self._inspected is not None or self.is_inspecting)
        if panel and not (self._heat.map or self.wants_other_buffer or is_unfinished):
            panel.draw_buffer()
        self.draw()
        if self._screenshots.wants_screen:
            self._screenshots.take_screen()
        self._display.present()

    def restore_picture(self) -> None:
        self._display.screen.use()
        self._session.renderer.reset_state()
        self._kept.show()

    def read_for_file(self) -> Image.Image:
        """What is on the screen. With the HUD off, it is to show the scene alone."""
        hud = self._hud
        if hud.mode == "off" and hud.has_message and not hud.error and self.can_show_again:
            self.restore_picture()
        return self._display.read()

    def _is_fit_to_save(self) -> bool:
        """An extra frame at a better quality would upset a replay."""
        session = self._session
        return bool(session.replay) or self.quality is session.best_quality

    def _draw_hud(self) -> None:
        hud = self._hud
        hud.error = self._editor.error or self.spoilt
        hud.covered = self._panel.shown.covered if self._panel.shown else (0.0, 0.0)
        hud.draw(self._display.size, self._display.scale)
