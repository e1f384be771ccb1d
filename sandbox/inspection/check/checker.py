"""Listening to the draws of a few frames, and trying again those that show nothing."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from sandbox.authored import Site, authored_stack
from sandbox.gpu.call_log import LOG, LoggedDraw
from sandbox.gpu.errors import ErrorWatch, keeping_error
from sandbox.gpu.every_call import wrapping_calls
from sandbox.gpu.gl import BLEND, CURRENT_PROGRAM, DEPTH_TEST, SAMPLES, VERTEX_ARRAY_BINDING
from sandbox.inspection.check import colors
from sandbox.inspection.check.context import RASTERIZER_DISCARD, STENCIL_TEST, Gl
from sandbox.inspection.check.draw import (
    TRIANGLES,
    Redraw,
    can_repeat,
    is_being_compiled,
    recorded,
    scope_of,
)
from sandbox.inspection.check.findings import Finding, Kind, Loss
from sandbox.inspection.check.flow import Flow
from sandbox.inspection.check.lines import Drawer, DrawLine, findings_of
from sandbox.inspection.check.programs import LinkedProgram, feedback_buffer
from sandbox.inspection.check.stages import lost_stage
from sandbox.inspection.check.targets import TEXTURE, WINDOW, Target, bound_target, size_of
from sandbox.inspection.check.textures import Sampled, is_really_read, sampled_by, unreadable
from sandbox.inspection.check.vertex_layout import wrong_layout
from sandbox.sizes import Size

_MOST_LOSSES = 40  # of a line; its other draws are only counted
_MOST_CLOSE_LOOKS = 4  # at a line's draws in a frame, for what may be wrong although they show
_UNLIT = Loss(Kind.NO_COLOR, "lit by no light")
_BLACK = Loss(
    Kind.NO_COLOR,
    "black at every pixel. `sandbox probe` shows the values at any line of its shader, or NaNs",
)


def author_of(_draw: LoggedDraw) -> Drawer | None:
    sites = authored_stack(sys._getframe(), hooks_only=False)
    return Drawer(sites[0], stack=tuple(sites)) if sites else None


class Checker:
    """Make it while the context is current, and put each frame to look at inside `frame`.

    It makes a draw again only with nothing written, or into a target of its own.
    """

    def __init__(
        self,
        errors: ErrorWatch | None,
        drawer_of: Callable[[LoggedDraw], Drawer | None] = author_of,
        written: colors.Written = None,
        is_flat: bool = False,
    ) -> None:
        """If the picture `is_flat`, a draw that is all black counts as lost."""
        self.gl = Gl()
        self.frames = 0
        self.draws = 0
        self._errors = errors
        self._drawer_of = drawer_of
        self._written = written
        self._is_flat = is_flat
        self.flow = Flow(self.gl)
        self._lines: dict[object, DrawLine] = {}
        self._programs: dict[int, LinkedProgram] = {}
        self._close_looks: Counter[object] = Counter()  # in this frame
        self._window: Size = (1, 1)

    @property
    def lines(self) -> int:
        return len({each.drawer.site for each in self._lines.values()})

    @property
    def left_alone(self) -> list[Site]:
        """The lines that show nothing, and cannot be drawn again since that has side effects."""
        return [
            each.drawer.site
            for each in self._lines.values()
            if each.is_left_alone and not each.is_seen
        ]

    @contextmanager
    def frame(self, window: Size, screen: Callable[[], int] = lambda: 0) -> Iterator[None]:
        """`screen` gives the framebuffer that has the picture at the end."""
        if not self.gl.is_modern:
            yield
            return
        self._window = window
        self._close_looks.clear()
        LOG.on_copy = self.flow.note_copy
        try:
            with wrapping_calls(self.flow.following), LOG.listening(self._on_draw):
                yield
        finally:
            LOG.on_copy = None
        self.frames += 1
        with self._unnoticed(), self.gl.changed(self.gl.framebuffer(screen())):
            self.flow.end_frame([WINDOW, *bound_target(self.gl).colors])
            for program in self._programs.values():  # Its name may stand for another by the next.
                program.close()
        self._programs.clear()

    def findings(self) -> list[Finding]:
        errors = self._errors.errors.values() if self._errors else ()
        found = [Finding(Kind.GL_ERROR, error.site, error.words) for error in errors]
        failing = {(each.site.file, each.site.line) for each in found if each.site}
        lines = list(self._lines.values())
        for finding in findings_of(lines, self.flow, self.frames):
            assert finding.site
            if (finding.site.file, finding.site.line) not in failing:
                found.append(finding)
        return found

    @contextmanager
    def _unnoticed(self) -> Iterator[None]:
        """An error that the program has yet to read outlasts the block, and ours do not."""
        errors = self._errors
        with LOG.unheard(), errors.muted() if errors else nullcontext(), keeping_error(self.gl):
            yield

    def _on_draw(self, draw: LoggedDraw) -> AbstractContextManager[None]:
        if draw.name != "glBegin" and not can_repeat(draw):
            self.flow.is_known &= draw.name == "transform"  # It is no draw that we can follow.
            return nullcontext()
        return nullcontext() if is_being_compiled(self.gl) else self._followed(draw)

    @contextmanager
    def _followed(self, draw: LoggedDraw) -> Iterator[None]:
        gl = self.gl
        drawer = self._drawer_of(draw)
        line = self._line_of(drawer) if drawer else None
        is_wanted = line and (not line.is_seen or self._may_look(line, "samples"))
        is_counted = is_wanted and not gl.has_open_query()
        counting = gl.counting() if is_counted else nullcontext()
        with counting as samples, recorded(gl, draw) as redraw:
            yield
        with self._unnoticed(), scope_of(draw):
            self._examine(line, redraw, samples[0] if samples else None)
            if redraw.display_list:
                gl.glDeleteLists(redraw.display_list, 1)

    def _line_of(self, drawer: Drawer) -> DrawLine:
        key = drawer.site, drawer.name, drawer.stack
        line = self._lines.setdefault(key, DrawLine(drawer))
        line.drawer = drawer
        line.draws[self.frames] += 1
        self.draws += 1
        return line

    def _examine(self, line: DrawLine | None, redraw: Redraw, samples: int | None) -> None:
        """The draw has just been made. `samples` is None if they were not counted."""
        gl = self.gl
        name = gl.integer(CURRENT_PROGRAM)
        program = self._programs.setdefault(name, LinkedProgram(gl, name))
        target = bound_target(gl)
        sampled = sampled_by(gl, program)
        has_color = any(any(gl.color_mask(n)[:3]) for n in range(len(target.colors)))
        size = size_of(gl, target, self._window)
        if line and self._covers_all(samples, size):
            self.flow.overwrite(target.colors, line)
        self._note_flow(line, target, sampled, has_color)
        if not line:
            return
        line.arrays.add(gl.integer(VERTEX_ARRAY_BINDING))
        line.has_one_triangle &= (redraw.mode, redraw.count) == (TRIANGLES, 3)
        if self._has_side_effects(program):
            line.is_seen |= bool(samples)
            line.is_left_alone = True
            return
        if samples != 0 or self._may_look(line, "lost"):
            self._look_for_flaws(line, program, redraw, target, sampled)
        if samples == 0 and not line.is_seen and len(line.losses) < _MOST_LOSSES:
            loss = lost_stage(gl, program, redraw, size, self.flow.is_depth_cleared(target))
            line.losses.append(loss)
        elif samples and not has_color:
            line.is_masked |= bool(target.colors)
            line.has_samples |= not line.drawer.name  # A node's shadow does not show the node.
        elif samples and not line.is_seen:
            self._judge_color(line, redraw, len(target.colors))

    def _covers_all(self, samples: int | None, size: Size) -> bool:
        """A draw that gives each sample exactly once hides all that came before it."""
        gl = self.gl
        is_whole = samples == size[0] * size[1] * max(1, gl.integer(SAMPLES))
        return is_whole and all(gl.color_mask()) and not gl.glIsEnabled(BLEND)

    def _has_side_effects(self, program: LinkedProgram) -> bool:
        """Whether the program would notice if the draw were made again."""
        gl = self.gl
        feeds_back = feedback_buffer(gl) and gl.glIsEnabled(RASTERIZER_DISCARD)
        return bool(gl.has_open_query() or program.has_side_effects or feeds_back)

    def _note_flow(
        self, line: DrawLine | None, target: Target, sampled: list[Sampled], has_color: bool
    ) -> None:
        gl = self.gl
        textures = [(TEXTURE, each.texture) for each in sampled]
        tests = gl.glIsEnabled(DEPTH_TEST) or gl.glIsEnabled(STENCIL_TEST)
        depths = target.depths if tests else []
        if line:
            line.inputs |= self.flow.lines_in(textures) - {line}
        # A draw with colour is to be seen. That its depth hides others does not make it so.
        if has_color:
            hiding = self.flow.lines_in(depths)
            self.flow.used |= {n for n in hiding if isinstance(n, DrawLine) and not n.is_seen}
        self.flow.draw(line, textures, [*(target.colors if has_color else ()), *depths])

    def _judge_color(self, line: DrawLine, redraw: Redraw, outputs: int) -> None:
        gl = self.gl
        loss = colors.blended_away(gl, redraw, is_whole=False) if outputs == 1 else None
        if loss and not line.losses:  # A small picture may miss what a shader puts by its pixels.
            loss = colors.blended_away(gl, redraw, is_whole=True)
        if not loss and (line.drawer.is_lit or self._is_flat) and colors.is_black(gl, redraw):
            loss = _UNLIT if line.drawer.is_lit else _BLACK
        if not loss:
            line.is_seen = True
        elif len(line.losses) < _MOST_LOSSES:
            line.losses.append(loss)

    def _look_for_flaws(
        self,
        line: DrawLine,
        program: LinkedProgram,
        redraw: Redraw,
        target: Target,
        sampled: list[Sampled],
    ) -> None:
        """These may spoil a draw that does show, and one draw of a line may have them alone."""
        gl = self.gl
        flaws = []
        for each in sampled:
            flaw = unreadable(gl, each, target)
            is_new = flaw and self.frames not in line.flaws.get(flaw, ())
            if is_new and self._may_look(line, flaw) and is_really_read(gl, each, redraw):
                flaws.append(flaw)
        if self._may_look(line, program.name):
            written = None if line.drawer.is_ours else self._written
            flaws.append(wrong_layout(gl, program, redraw))
            flaws.append(colors.unset_samplers(program, sampled, written))
            if not line.drawer.name:
                flaws.append(colors.unset_uniform(gl, program, redraw, written))
        for flaw in filter(None, flaws):
            line.flaws.setdefault(flaw, set()).add(self.frames)

    def _may_look(self, line: DrawLine, at: object) -> bool:
        self._close_looks[line, at] += 1
        return self._close_looks[line, at] <= _MOST_CLOSE_LOOKS
