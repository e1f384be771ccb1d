"""A module's source as a list of definitions, each with the names that it uses."""

import ast
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

Kind = Literal["function", "value", "import", "class", "other"]
Key = tuple[Path, tuple[str, ...], Kind, tuple[str, ...], int]

ANY = "*"  # stands among the attributes for one whose name is worked out as it runs

# They keep what the function gave, or the values that it read.
_CACHING_DECORATORS = {"cache", "lru_cache", "njit", "jit"}
# They neither run the function nor keep it anywhere else.
_PLAIN_DECORATORS = {
    *("property", "setter", "staticmethod", "classmethod", "override", "contextmanager"),
    *_CACHING_DECORATORS,
}
_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Uses:
    names: frozenset[str]  # as `name`, which is a module's
    attributes: frozenset[str]  # as `anything.name`, or in a string for `getattr`
    of_self: frozenset[str]  # those of them that are on `self`, `super()` or a class


@dataclass(frozen=True, eq=False)
class Definition:
    """One statement of a module or of a class's body. A class's own is only its header."""

    path: Path
    classes: tuple[str, ...]  # that it is inside
    kind: Kind
    names: tuple[str, ...]  # that it binds
    number: int  # among those that are alike in all of the above
    statement: ast.stmt

    @property
    def key(self) -> Key:
        """The same in two versions of the file."""
        return self.path, self.classes, self.kind, self.names, self.number

    @cached_property
    def text(self) -> list[str]:
        """The same whatever its place, its layout and its comments."""
        return [ast.dump(part) for part in self._parts()]

    @cached_property
    def uses(self) -> Uses:
        return _uses(self._parts())

    @cached_property
    def uses_at_once(self) -> Uses:
        """As the module runs. A function's body waits until it is called, unless it is cached."""
        if isinstance(self.statement, _Function) and not _is_cached(self.statement):
            arguments = self.statement.args
            defaults = filter(None, [*arguments.defaults, *arguments.kw_defaults])
            return _uses([*self.statement.decorator_list, *defaults])
        return self.uses

    def _parts(self) -> list[ast.AST]:
        statement = self.statement
        if isinstance(statement, ast.ClassDef):
            return [*statement.decorator_list, *statement.bases, *statement.keywords]
        return [statement]


def definitions_in(path: Path, source: bytes) -> list[Definition]:
    seen: Counter[object] = Counter()
    found = []
    for classes, statement in _statements(ast.parse(source, path).body, ()):
        kind, names = _kind_and_names(statement)
        found.append(Definition(path, classes, kind, names, seen[classes, kind, names], statement))
        seen[classes, kind, names] += 1
    return found


def _statements(
    body: list[ast.stmt], classes: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], ast.stmt]]:
    for statement in body:
        if not _does_nothing(statement):
            yield from ((classes, part) for part in _one_for_each_name(statement))
        if isinstance(statement, ast.ClassDef):
            yield from _statements(statement.body, (*classes, statement.name))


def _one_for_each_name(statement: ast.stmt) -> list[ast.stmt]:
    """So that a use of one name is not taken for a use of the others on its line."""
    parts: list[ast.stmt]
    match statement:
        case ast.Import(aliases):
            parts = [ast.Import([alias]) for alias in aliases]
        case ast.ImportFrom(module, aliases, level):
            parts = [ast.ImportFrom(module, [alias], level) for alias in aliases]
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if _are_pairs(targets, values):
            parts = [ast.Assign([one], value) for one, value in zip(targets, values, strict=True)]
        case _:
            return [statement]
    return [ast.copy_location(part, statement) for part in parts]


def _are_pairs(targets: list[ast.expr], values: list[ast.expr]) -> bool:
    """Each value goes to one name, and none reads another of those names."""
    names = {target.id for target in targets if isinstance(target, ast.Name)}
    is_spread = any(isinstance(value, ast.Starred) for value in values)
    if is_spread or not len(names) == len(targets) == len(values):
        return False
    return names.isdisjoint(_uses([*values]).names)


def _does_nothing(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.If):
        return ast.unparse(statement.test) == "__name__ == '__main__'" and not statement.orelse
    is_constant = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_constant or isinstance(statement, ast.Pass)


def _kind_and_names(statement: ast.stmt) -> tuple[Kind, tuple[str, ...]]:
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            is_plain = all(
                _last_name(each) in _PLAIN_DECORATORS for each in statement.decorator_list
            )
            return "function" if is_plain else "other", (statement.name,)
        case ast.ClassDef():
            return "class", (statement.name,)
        case ast.Import() | ast.ImportFrom():
            names = (each.asname or each.name.split(".")[0] for each in statement.names)
            return "import", tuple(names)
        case ast.Assign() | ast.AnnAssign():
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            nodes = [node for target in targets for node in ast.walk(target)]
            if not any(isinstance(node, ast.Attribute | ast.Subscript) for node in nodes):
                return "value", tuple(node.id for node in nodes if isinstance(node, ast.Name))
    return "other", ()


def _is_cached(function: _Function) -> bool:
    return any(_last_name(each) in _CACHING_DECORATORS for each in function.decorator_list)


def _last_name(node: ast.expr) -> str:
    """`cache` of `functools.cache` or `cache(...)`."""
    if isinstance(node, ast.Call):
        node = node.func
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _uses(parts: list[ast.AST]) -> Uses:
    names = set()
    attributes = set()
    of_self = set()
    for node in (node for part in parts for node in ast.walk(part)):
        match node:
            case ast.Name(name, ast.Load()) | ast.AugAssign(ast.Name(name)):
                names.add(name)
            case ast.Attribute(owner, name, ast.Load()) | ast.AugAssign(ast.Attribute(owner, name)):
                owner_name = _last_name(owner)
                if owner_name != "uniforms":  # Its `update` is a dict's.
                    attributes.add(name)
                if owner_name in ("self", "super", "scene") or owner_name[:1].isupper():
                    of_self.add(name)
            case ast.ImportFrom(_, aliases):
                attributes.update(each.name for each in aliases)
            case ast.Call(ast.Name("getattr" | "hasattr"), [_, ast.Constant(str(name)), *_]):
                attributes.add(name)
                of_self.add(name)
            case ast.Call(ast.Name("getattr" | "globals" | "vars" | "eval" | "exec")):
                attributes.add(ANY)
    return Uses(frozenset(names), frozenset(attributes), frozenset(of_self))
