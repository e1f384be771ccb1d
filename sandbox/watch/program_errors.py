"""The OpenGL errors of a program, from the first object that it makes."""

from collections.abc import Callable

from sandbox.gpu.call_log import LOG
from sandbox.gpu.current_context import current_context
from sandbox.gpu.errors import ErrorWatch, GlError
from sandbox.gpu.gl import Functions


class ProgramErrors:
    """`watch` is that of the context that is current, as of the last `follow`."""

    def __init__(self, report: Callable[[GlError], None]) -> None:
        self.watch: ErrorWatch | None = None
        self._report = report
        self._handle: int | None = None

    def listen(self) -> None:
        """Until the first frame, any context in which it makes an object is followed."""
        LOG.on_object = self._follow_current

    def follow(self) -> None:
        """The context that is current is the one that it draws in."""
        LOG.on_object = None
        self._follow_current()

    def close(self) -> None:
        LOG.on_object = None
        if self.watch:
            native = current_context()
            self.watch.close(is_current=native is not None and native.handle == self._handle)
        self.watch = None

    def _follow_current(self) -> None:
        native = current_context()
        if not native or native.handle == self._handle:
            return
        known = {}
        if self.watch:
            known = self.watch.errors
            self.watch.close(is_current=False)
        self._handle = native.handle
        self.watch = ErrorWatch(Functions(native.address_of), self._report, hooks_only=False)
        self.watch.errors = known
