"""What is known of each line's draws, and the findings that follow from that."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sandbox.authored import Site
from sandbox.inspection.check.findings import Finding, Kind, Loss
from sandbox.inspection.check.flow import Flow
from sandbox.inspection.check.positions import where_they_are

_FOLLOWS_FROM_EMPTINESS = Kind.DISCARDED, Kind.NO_COLOR, Kind.UNSET_UNIFORM
_STAGES = list(Kind)
_NOT_ON_SCREEN = "; and nothing is drawn to the screen: is it ever bound?"
_NOT_BOUND = "; a framebuffer is cleared but never drawn into, and clearing one does not bind it"


@dataclass(frozen=True)
class Drawer:
    """What a draw is made for."""

    site: Site
    name: str = ""  # of a node, as "the cube"
    flaw: Loss | None = None  # what its author did that loses it, such as a scale of 0
    is_lit: bool = False  # by the scene's own lights
    is_ours: bool = False  # The sandbox sets its uniforms.
    stack: tuple[Site, ...] = ()  # the line and its callers, the innermost first


@dataclass(eq=False)
class DrawLine:
    """All the draws of one line, in the frames that were looked at.

    A line such as that of `Mesh.draw` has one of these for each way in which it is called.
    """

    drawer: Drawer
    draws: Counter[int] = field(default_factory=Counter)  # by frame
    is_seen: bool = False  # One of them has written a colour.
    has_samples: bool = False  # One of them has passed the tests, if only for the depth.
    is_masked: bool = False
    is_left_alone: bool = False
    losses: list[Loss] = field(default_factory=list)
    flaws: dict[Loss, set[int]] = field(default_factory=dict)  # each with the frames that had it
    inputs: set[Hashable] = field(default_factory=set)  # the lines whose images it samples
    arrays: set[int] = field(default_factory=set)  # the vertex arrays that it draws
    has_one_triangle: bool = True


def findings_of(lines: Sequence[DrawLine], flow: Flow, frames: int) -> Iterator[Finding]:
    """List findings in the order of drawing, so that a cause comes before its effects."""
    empty: set[Hashable] = set()
    named = set()
    called = defaultdict(list)
    for line in lines:
        if line.drawer.stack:
            called[line.drawer.site].append(line)
    for line in lines:
        others = [other for other in called[line.drawer.site] if other is not line]
        if len(line.draws) < frames or line.is_left_alone or _shows_elsewhere(line, others):
            continue
        loss = _loss_of(line, frames)
        if loss:
            empty.add(line)
        if loss and loss.kind in _FOLLOWS_FROM_EMPTINESS and not empty.isdisjoint(line.inputs):
            continue
        loss = loss or _unseen(line, flow)
        if loss and loss.kind in (Kind.DEPTH_TEST, Kind.OVERWRITTEN) and flow.has_empty_target:
            loss = replace(loss, hint=loss.hint + _NOT_BOUND)
        key = loss and (line.drawer.site, line.drawer.name, loss.kind)
        if loss and key not in named:
            named.add(key)
            yield _finding(line, loss, _caller(line, others))


def _shows_elsewhere(line: DrawLine, others: Sequence[DrawLine]) -> bool:
    """What shows in one pass may well be out of view in another, such as a mirror's."""
    return not line.is_seen and any(each.is_seen and each.arrays & line.arrays for each in others)


def _loss_of(line: DrawLine, frames: int) -> Loss | None:
    flaws = [flaw for flaw, seen_in in line.flaws.items() if len(seen_in) == frames]
    if line.is_seen or line.has_samples or not line.losses:
        return flaws[0] if flaws else None
    if line.drawer.flaw:
        return line.drawer.flaw
    # Some draws of a line are often out of view. Those that got furthest tell why none is seen.
    kind = max((each.kind for each in line.losses), key=_STAGES.index)
    alike = [each for each in line.losses if each.kind == kind]
    # A texture that reads as black or a wrong layout may be why the draw is lost.
    causes = [
        flaw for flaw in flaws if flaw.kind == Kind.VERTEX_LAYOUT or kind in _FOLLOWS_FROM_EMPTINESS
    ]
    if causes:
        return causes[0]
    positions = [each.positions.reshape(-1, 1, 4) for each in alike if each.positions is not None]
    if len(positions) < 2:
        return alike[0]
    return Loss(kind, where_they_are(np.concatenate(positions)), hint=alike[0].hint)


def _unseen(line: DrawLine, flow: Flow) -> Loss | None:
    """Find the targets that are never shown. Only the last of a chain is named."""
    if line in flow.used or not flow.is_known:
        return None
    if line.is_masked and not line.is_seen:
        return Loss(Kind.NO_COLOR, "masked: the colour mask is off, and nothing uses its depth")
    hint = "" if flow.reaches_screen else _NOT_ON_SCREEN
    if line not in flow.overwritten_by:
        words = "never shown: no draw reads its target, and nothing takes it to the screen"
        return Loss(Kind.NEVER_SHOWN, words, hint=hint)
    by = flow.overwritten_by[line]
    if isinstance(by, DrawLine):
        site = _caller(by, [line]) or by.drawer.site
        words = f"painted over by {site.place}, which is in front or ignores the depth"
    else:
        words = f"cleared away{f' by {by.place}' if by else ''}, before anything shows or reads it"
    return Loss(Kind.OVERWRITTEN, words, hint=hint)


def _caller(line: DrawLine, others: Sequence[DrawLine]) -> Site | None:
    """The innermost call that tells it from those other draws."""
    own = (site for site in line.drawer.stack if any(site not in n.drawer.stack for n in others))
    return next(own, None)


def _finding(line: DrawLine, loss: Loss, caller: Site | None) -> Finding:
    drawer = line.drawer
    draws = max(line.draws.values())
    if drawer.name:
        node = f"{drawer.name} of {drawer.site.place}"
        words = f"in {node}, {loss.words}" if loss.is_whole else f"{node} is {loss.words}"
        if loss is drawer.flaw:
            words = f"{node} {loss.words}"
    elif loss.is_whole:
        words = loss.words
    elif draws > 1 and any(each.kind != loss.kind for each in line.losses):
        words = f"all {draws:,} draws are lost, and those that get furthest are {loss.words}"
    elif draws > 1:
        words = f"all {draws:,} draws are {loss.words}"
    else:
        words = f"its {'triangle' if line.has_one_triangle else 'draw'} is {loss.words}"
    if caller:
        words = f"called from {caller.place}, {words}"
    return Finding(loss.kind, drawer.site, words + loss.hint)
