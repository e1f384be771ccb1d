"""Whether a save changes anything that `setup` ran or read, and if not, what must run again.

It goes by names alone, so it may see a use where there is none. The scene is then set up again.
"""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from sandbox.loading.patching.definitions import ANY, Definition, Uses, definitions_in
from sandbox.slips.source import HOOKS

_BASES_WITH_FIELDS = re.compile("Enum|Flag|NamedTuple|TypedDict|Struct|Model")
_STARTING = ("__init__", "setup", "feedback")  # what is run or read once, as an instance is made


@dataclass(frozen=True)
class Plan:
    to_run: list[Definition]  # in order: those that changed, and those that are made from them
    removed: list[Definition]


def plan_patch(
    old: Mapping[Path, bytes], new: Mapping[Path, bytes], scene_classes: Collection[str]
) -> Plan | None:
    """Both have every file of the scene, each after those that it imports."""
    before = _definitions_by_key(old)
    after = _definitions_by_key(new)
    added = [each for key, each in after.items() if key not in before]
    removed = [each for key, each in before.items() if key not in after]
    edited = [
        each for key, each in after.items() if key in before and before[key].text != each.text
    ]
    if any(_defines(each, scene_classes, HOOKS) for each in (*added, *removed)):
        return None
    graph = _Graph([*after.values(), *removed], scene_classes)
    changed = {*added, *removed, *edited}
    changed |= graph.made_from(changed)
    if changed & _reached_at_start(graph, scene_classes):
        return None
    if any(map(graph.depends_on_order, changed)):
        return None
    if _reshapes_old_class(changed, after.values(), added, scene_classes):
        return None
    return Plan([each for each in after.values() if each in changed], removed)


def _definitions_by_key(files: Mapping[Path, bytes]) -> dict[object, Definition]:
    return {each.key: each for path in files for each in definitions_in(path, files[path])}


def _reached_at_start(graph: "_Graph", scene_classes: Collection[str]) -> set[Definition]:
    starting = [
        each
        for each in graph.definitions
        if each.kind == "other" or _defines(each, scene_classes, _STARTING)
    ]
    return graph.reached_from(starting)


def _reshapes_old_class(
    changed: Collection[Definition],
    present: Iterable[Definition],
    added: Collection[Definition],
    scene_classes: Collection[str],
) -> bool:
    """By its header, or by a field of a dataclass or the like. It may already have instances."""
    classes = (each for each in present if each.kind == "class")
    headers = {(each.path, *each.classes, *each.names): each for each in classes}
    for each in changed:
        if each.kind == "class" and each not in added:
            return True
        header = headers.get((each.path, *each.classes))
        is_field = header and not _is_of(each, scene_classes) and _is_field(each, header)
        if is_field and header not in added:
            return True
    return False


def _is_of(definition: Definition, classes: Collection[str]) -> bool:
    return bool(definition.classes) and definition.classes[-1] in classes


def _defines(definition: Definition, classes: Collection[str], members: Collection[str]) -> bool:
    """Whether it is one of those members, in one of those classes."""
    return _is_of(definition, classes) and any(name in members for name in definition.names)


class _Graph:
    """Which definitions each may use."""

    def __init__(self, definitions: list[Definition], scene_classes: Collection[str]) -> None:
        self.definitions = definitions
        self._scene_classes = scene_classes
        self._by_name: defaultdict[str, list[Definition]] = defaultdict(list)
        for each in definitions:
            for name in each.names:
                self._by_name[name].append(each)

    def reached_from(self, start: Iterable[Definition]) -> set[Definition]:
        """Themselves too."""
        queue = list(start)
        reached = set(queue)
        for each in queue:
            found = set(self._used_by(each, each.uses)) - reached
            reached |= found
            queue += found
        return reached

    def made_from(self, changed: set[Definition]) -> set[Definition]:
        """Those whose value, as the module runs, depends on one that changed."""
        found = {each for each in self.definitions if each.names == ("*",)} if changed else set()
        for each in self.definitions:
            if each.kind != "class":  # A class sees the changes of its bases by itself.
                used = self._used_by(each, each.uses_at_once)
                if changed & self.reached_from(used):
                    found.add(each)
        return found

    def depends_on_order(self, definition: Definition) -> bool:
        """Whether it binds a name that is bound twice, or reads one as the module runs."""
        scopes = {(definition.path, ()), (definition.path, definition.classes)}
        for name in *definition.names, *definition.uses_at_once.names:
            bindings = [each for each in self._by_name[name] if (each.path, each.classes) in scopes]
            per_scope = Counter(each.classes for each in bindings)
            has_value = any(each.kind == "value" for each in bindings)
            if has_value and max(per_scope.values()) > 1:
                return True
        return False

    def _used_by(self, user: Definition, uses: Uses) -> list[Definition]:
        if ANY in uses.attributes:
            return [
                each for each in self.definitions if self._is_meant(each, uses) and each is not user
            ]
        used = [
            each
            for name in uses.names
            for each in self._by_name[name]
            if each.path == user.path and each.classes in ((), user.classes)
        ]
        for name in uses.attributes:
            used += (each for each in self._by_name[name] if self._is_meant(each, uses))
        if user.kind == "class":
            used += self._implied_by(user)
        if any(each.path == user.path for each in self._by_name["*"]):  # `from helper import *`
            used += (
                each for name in uses.names for each in self._by_name[name] if not each.classes
            )
        return used

    def _is_meant(self, definition: Definition, uses: Uses) -> bool:
        """Sets and dicts have an `update` too, so a hook counts only where it is on `self`."""
        is_hook = _defines(definition, self._scene_classes, HOOKS)
        return not is_hook or definition.names[0] in uses.of_self

    def _implied_by(self, header: Definition) -> list[Definition]:
        """What Python runs or reads unasked once a class is used: special methods and fields."""
        inside = (*header.classes, *header.names)
        members = [e for e in self.definitions if e.path == header.path and e.classes == inside]
        if header.names[0] in self._scene_classes:
            return []
        return [each for each in members if _is_field(each, header) or _is_special(each)]


def _is_field(definition: Definition, header: Definition) -> bool:
    """Of a dataclass, an enum or the like, which is made from its values."""
    statement = header.statement
    assert isinstance(statement, ast.ClassDef)
    bases = " ".join(map(ast.unparse, statement.bases))
    is_made = statement.decorator_list or statement.keywords or _BASES_WITH_FIELDS.search(bases)
    return definition.kind == "value" and bool(is_made)


def _is_special(definition: Definition) -> bool:
    return any(name.startswith("__") and name.endswith("__") for name in definition.names)
