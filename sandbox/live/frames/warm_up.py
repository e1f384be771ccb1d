"""Compiling for the qualities that a run may need, while the window still answers."""

from sandbox.hud.hud import REFRESH
from sandbox.live.frames.presenter import Presenter
from sandbox.live.frames.slow_frames import Host, SlowFrames
from sandbox.quality.levels import Quality
from sandbox.runtime.session import Session


def prepare_offscreen(session: Session, slow: SlowFrames, quality: Quality, is_shown: bool) -> None:
    """Prepare for the target that a sliced frame has. Showing it compiles the copy as well."""
    slow.begin()
    session.renderer.slicer.stop()
    session.timeline.prepare([quality])
    slow.end(is_finished=is_shown)


def prepare_qualities(
    session: Session, presenter: Presenter, slow: SlowFrames, host: Host, qualities: list[Quality]
) -> None:
    """A software renderer may compile for seconds, so the window has turns in between."""
    display = session.display
    timeline = session.timeline
    clock = session.clocks.now
    last_turn = clock()
    for done, quality in enumerate(qualities, 1):
        if quality.lowered and slow.is_slow and display.windowed:
            prepare_offscreen(session, slow, quality, is_shown=False)
        timeline.prepare([quality])
        if clock() - last_turn > REFRESH and display.windowed:
            timeline.instance.painter.plan(timeline.frame)  # for the HUD's rows
            host.take_input()
            if display.closing:
                break
            if presenter.can_show_again and not display.hidden:
                presenter.hud.activity = f"compiling, {done / len(qualities):.0%}"
                presenter.show_again(is_mid_frame=True)
            last_turn = clock()
    presenter.hud.activity = ""
    session.renderer.loop_limit.take_failure()  # Nobody saw those pictures.
