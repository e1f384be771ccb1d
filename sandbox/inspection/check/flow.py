"""Whose drawing each image holds, and whether that ever reaches the screen."""

import sys
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from sandbox.authored import innermost_site
from sandbox.gpu.gl import COLOR_BUFFER_BIT, SCISSOR_TEST
from sandbox.inspection.check.context import Gl
from sandbox.inspection.check.targets import TEXTURE, WINDOW, Image, Target, bound_target

_DEPTH_BITS = 0x500  # with the stencil's
_READS_FRAMEBUFFER = ("glBlitFramebuffer", "glCopyPixels", "glCopyTex", "glReadPixels")
# These may read any image, so nothing can then be called unread.
_READS_ANY = (
    "ComputeShader.run",
    "glBindImageTexture",
    "glBlitNamed",
    "glCopyImage",
    "glDispatchCompute",
    "glGetTexImage",
    "glGetTextureImage",
)


class Flow:
    """It follows lines, each of which is any hashable value."""

    def __init__(self, gl: Gl) -> None:
        self.used: set[Hashable] = set()  # What it drew was shown, or read by another line.
        self.overwritten_by: dict[Hashable, Any] = {}  # in the frame in which it drew
        self.is_known = True
        self.reaches_screen = False  # Something is drawn there, or may be copied there.
        self._gl = gl
        self._holds: defaultdict[Image, set[Hashable]] = defaultdict(set)
        self._drawn: set[Hashable] = set()  # in this frame
        self._written: set[Image] = set()
        self._cleared_colors: set[Image] = set()
        self._cleared: set[Image] = set()  # in this frame

    @property
    def has_empty_target(self) -> bool:
        """Whether a framebuffer is cleared, and nothing is ever drawn into it."""
        return bool(self._cleared_colors - self._written - {WINDOW})

    def lines_in(self, images: Iterable[Image]) -> set[Hashable]:
        return set().union(*(self._holds[image] for image in images))

    def is_depth_cleared(self, target: Target) -> bool:
        return not self._cleared.isdisjoint(target.depths)

    def draw(self, line: Hashable, reads: list[Image], writes: list[Image]) -> None:
        sources = self.lines_in(reads)
        self.used |= sources - {line}
        self._drawn.add(line)
        self._written.update(writes)
        for image in writes:
            self._holds[image] |= sources | {line}

    def overwrite(self, images: list[Image], by: object) -> None:
        """`by` is the site of a clear, or a line whose draw covers them."""
        for line in self.lines_in(images) & self._drawn:
            self.overwritten_by.setdefault(line, by)
        for image in images:
            self._holds[image].clear()

    def end_frame(self, screen: list[Image]) -> None:
        self.reaches_screen |= not self._written.isdisjoint(screen)
        self.used |= self.lines_in(screen)
        self._drawn.clear()
        self._cleared.clear()

    def note_copy(self, *_: object) -> None:
        """What is copied or read back may go anywhere, so it counts as used."""
        self.reaches_screen = True
        source = bound_target(self._gl, is_read=True)
        self.used |= self.lines_in([*source.colors, *source.depths])

    def following(self, name: str, function: Any, _check: object) -> Any:
        """Wraps the calls that clear or read an image, for `wrapping_calls`."""
        is_of_image = name.startswith(("Framebuffer.", "Texture", "Context."))
        note: Callable[..., None]
        if name in ("glClear", "Context.clear", "Framebuffer.clear"):
            note = self._note_clear
        elif name.startswith(_READS_ANY) or name.endswith(("bind_to_image", "get_handle")):
            note = self._note_any_read
        elif name.startswith(_READS_FRAMEBUFFER):
            note = self.note_copy
        elif is_of_image and name.endswith(("read", "read_into", "copy_framebuffer")):
            note = self._note_read
        else:
            return None

        def call(*arguments: Any, **options: Any) -> Any:
            note(name, [*arguments, *options.values()], options)
            return function(*arguments, **options)

        return call

    def _note_any_read(self, *_: Any) -> None:
        self.is_known = False

    def _note_read(self, name: str, given: list[Any], options: dict[str, Any]) -> None:
        source = options.get("src", given[-1]) if name.endswith("framebuffer") else given[0]
        if name.startswith("Texture"):
            self.used |= self.lines_in([(TEXTURE, source.glo)])
        else:
            with self._gl.changed(self._gl.read_from(source.glo)):
                self.note_copy()

    def _note_clear(self, name: str, given: list[Any], options: dict[str, Any]) -> None:
        gl = self._gl
        bits = int(given[0]) if name == "glClear" else COLOR_BUFFER_BIT | _DEPTH_BITS
        is_own = name == "Framebuffer.clear"
        with gl.changed(*[gl.framebuffer(given[0].glo)] if is_own else []):
            target = bound_target(gl)
        depths = target.depths if bits & _DEPTH_BITS else []
        self._cleared.update(depths)
        is_masked = not np.all(given[0].color_mask) if is_own else not all(gl.color_mask())
        is_part = gl.glIsEnabled(SCISSOR_TEST) or options.get("viewport") or len(given) > 6
        if is_part:
            return
        colors = target.colors if bits & COLOR_BUFFER_BIT and not is_masked else []
        self._cleared_colors.update(colors)
        self.overwrite(colors, innermost_site(sys._getframe()))
        for image in depths:
            self._holds[image].clear()
