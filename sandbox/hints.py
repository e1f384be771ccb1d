"""Warning once of a mistake that would do nothing, and suggesting the name that was meant."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import SequenceMatcher

from sandbox.authored import Site, calling_site

log = logging.getLogger(__name__)

_ALIKE = 0.8
_NEARLY_THE_SAME = 0.85
_warned: set[tuple[str, str]] = set()
_on_behalf_of: ContextVar[Site | None] = ContextVar("on_behalf_of", default=None)


def warn_once(what: str, place: str | None = None, kind: str | None = None) -> None:
    """Warn at `place`, which is FILE:LINE, or else at the author's line that is running.

    Each place is told once of each `kind`, which is the words themselves unless given.
    """
    if place is None:
        site = _on_behalf_of.get() or calling_site()
        place = site.full_place if site else ""
    kind = kind or what
    if (place, kind) not in _warned:
        _warned.add((place, kind))
        log.warning("%s", f"{place}: {what}" if place else what)


@contextmanager
def on_behalf_of(site: Site | None) -> Iterator[None]:
    """Warnings in the block name that line, which asked earlier for what the block does."""
    token = _on_behalf_of.set(site)
    try:
        yield
    finally:
        _on_behalf_of.reset(token)


def forget_warnings() -> None:
    """Let each warning be given again, as after a save."""
    _warned.clear()


def probably_meant(
    name: str, known: Iterable[str], habits: Mapping[str, str] | None = None
) -> str | None:
    """Find the known name that is most like `name`. `habits` has the names of other tools."""
    known = list(known)
    usual = (habits or {}).get(_plain(name))
    if usual in known:
        return usual
    # A name that goes on past a known one, such as `old_position`, was written on purpose.
    plain = _plain(name)
    known = [each for each in known if _plain(each) not in plain or len(plain) <= len(each) + 1]
    best = max(known, key=lambda each: _likeness(name, each), default=None)
    return best if best and _likeness(name, best) >= _ALIKE else None


def is_misspelling(name: str, meant: str) -> bool:
    """Whether it is a typo. `positions` and `old_position` are names of their own."""
    if _plain(meant) in _plain(name) or len(meant) < 6:
        return False
    return _likeness(name, meant) >= _NEARLY_THE_SAME and not meant.startswith(name)


def _likeness(name: str, other: str) -> float:
    name, other = _plain(name), _plain(other)
    if len(name) > 3 and name[0] == other[:1] and sorted(name) == sorted(other):
        return 1.0 if name == other else _NEARLY_THE_SAME  # Letters have changed places.
    return SequenceMatcher(None, name, other).ratio()


def _plain(name: str) -> str:
    return name.lower().replace("_", "").replace(" ", "").replace("-", "")
