"""Taking in a save without setting the scene up again.

Setting up again is always right. So this is done only for new bodies of plain functions and new
values of plain constants, and only where loading and setting up were seen not to use them.
"""

import ast
import gc
import multiprocessing
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path
from traceback import walk_stack
from types import (
    AsyncGeneratorType,
    CodeType,
    CoroutineType,
    FunctionType,
    GeneratorType,
    ModuleType,
)

from sandbox.authored import Frames, read_frames
from sandbox.runtime.loading.edits import ChangedConstant, edits_between, names_outside_functions
from sandbox.runtime.loading.loader import SceneFile
from sandbox.runtime.loading.usage import Usage
from sandbox.scene.scene import Scene

# Code that has one of these may read a constant without naming it.
_REFLECTION = {"getattr", "globals", "vars", "eval", "exec", "__dict__", "getmembers", "attrgetter"}
_READ_IN_EACH_FRAME = "background", "bloom", "ambient"  # `setup` may depend on a scene's others.
_SUSPENDED: dict[type, str] = {
    GeneratorType: "gi_frame",
    CoroutineType: "cr_frame",
    AsyncGeneratorType: "ag_frame",
}
_MISTAKES = OSError, SyntaxError, ValueError, ArithmeticError, TypeError, KeyError, RecursionError


@dataclass(frozen=True)
class Patch:
    """The new code and values for a running scene, from the files as they were when it was made."""

    file: SceneFile
    texts: dict[Path, bytes]  # of those that were saved
    codes: list[tuple[FunctionType, CodeType]]  # Those that did not change get new line numbers.
    values: list[tuple[object, str, object]]  # a module or a class, a name in it, and its value

    def apply(self) -> None:
        for function, code in self.codes:
            function.__code__ = code
        for holder, name, value in self.values:
            setattr(holder, name, value)
        for path, text in self.texts.items():
            self.file.modules.note_text(path, text)
        for member in _members(self.file):
            if hasattr(type(member), "cache_clear"):  # It has results of the old code.
                member.cache_clear()  # type: ignore[attr-defined]
        self.file.lint()


class _MustSetUpError(Exception):
    pass


def patch_for(file: SceneFile, saved: set[Path]) -> Patch | None:
    """The patch for those saved Python files, or None if the scene must be set up again."""
    usage = file.modules.usage
    modules = file.modules.by_file()
    if not (usage and usage.is_complete and saved <= modules.keys()):
        return None
    if any((str(path), "<module>") not in usage.functions for path in modules):
        return None  # A hook has imported it.
    if multiprocessing.active_children():  # They keep the old code.
        return None
    if any(isinstance(member, cached_property) for member in _members(file)):
        return None  # Its instances have results of the old code.
    try:
        patch = Patch(file, {path: path.read_bytes() for path in saved}, [], [])
        planner = _Planner(patch, usage)
        for path in saved:
            planner.add(path, modules[path])
    except (_MustSetUpError, *_MISTAKES):
        return None  # If the new code has a mistake, loading it anew says which.
    return patch


class _Planner:
    """Fills a patch in, a file at a time. It raises `_MustSetUpError` at the first doubt."""

    def __init__(self, patch: Patch, usage: Usage) -> None:
        self._patch = patch
        self._usage = usage
        self._modules = patch.file.modules
        self._named = set(usage.names)  # all that loading and setting up may have read
        self._bindings: Counter[str] = Counter()
        for text in self._modules.texts.values():
            for node in names_outside_functions(ast.parse(text)):
                self._note_name(node)

    def _note_name(self, node: ast.Name | ast.Attribute | ast.alias) -> None:
        if isinstance(node, ast.alias):
            if node.asname:  # Under its own name, an imported constant is found and changed too.
                self._named.add(node.name)
        elif isinstance(node, ast.Attribute):
            self._named.add(node.attr)
        elif isinstance(node.ctx, ast.Load):
            self._named.add(node.id)
        else:
            self._bindings[node.id] += 1

    def add(self, path: Path, module: ModuleType) -> None:
        texts = self._modules.texts[path], self._patch.texts[path]
        old, new = (compile(text, path, "exec", dont_inherit=True) for text in texts)
        edits = edits_between(*map(ast.parse, texts))
        if not edits:
            raise _MustSetUpError
        for name in edits.functions:
            _require((str(path), name) not in self._usage.functions)
            # A library may have compiled a function that it was handed. A method has no such name.
            _require(name not in self._named)
        self._add_functions(module, dict(_successors(old, new, edits.functions)), edits.functions)
        for constant in edits.constants:
            self._add_constant(module, constant)

    def _add_functions(
        self, module: ModuleType, successors: dict[CodeType, CodeType], changed: list[str]
    ) -> None:
        def is_changed(code: CodeType) -> bool:
            return code.co_qualname.partition(".<locals>.")[0] in changed

        for code in _under_way() if changed else ():
            _require(not (code.co_filename == module.__file__ and is_changed(code)))
        for each in gc.get_referrers(vars(module)):
            if not isinstance(each, FunctionType):
                continue
            if successor := successors.get(each.__code__):
                _require(successor.co_freevars == each.__code__.co_freevars)
                self._patch.codes.append((each, successor))
            else:  # The old body made it, as a lambda, and nothing tells what it has become.
                _require(not is_changed(each.__code__))

    def _add_constant(self, module: ModuleType, constant: ChangedConstant) -> None:
        name = constant.name
        _require(self._bindings[name] == 1 and not self._named & {name, *_REFLECTION})
        holder: object = reduce(lambda outer, inner: vars(outer)[inner], constant.classes, module)
        present = vars(holder).get(name, _MustSetUpError)
        _require(type(present) is type(constant.old) and present == constant.old)
        holders = [each for each in self._modules.by_file().values() if _has(each, name, present)]
        if constant.classes:
            _require(_is_plain_class(holder) and not name.startswith("__"))
            _require(name in _READ_IN_EACH_FRAME or not hasattr(Scene, name))
            holders = [holder]  # type: ignore[list-item]
        self._patch.values.extend((each, name, constant.new) for each in holders)


def _require(condition: object) -> None:
    if not condition:
        raise _MustSetUpError


def _has(module: ModuleType, name: str, value: object) -> bool:
    return name in vars(module) and vars(module)[name] is value


def _is_plain_class(holder: object) -> bool:
    """Whether a value can be changed on it. An enum or the like is made from those in its body."""
    if type(holder) is not type:
        return False
    return not any("__init_subclass__" in vars(base) for base in holder.__mro__[:-1])


def _successors(
    old: CodeType, new: CodeType, changed: list[str]
) -> Iterator[tuple[CodeType, CodeType]]:
    """The two have the same parts in the same order, but for the insides of what has changed."""
    yield old, new
    if old.co_qualname not in changed:
        parts = ([part for part in code.co_consts if type(part) is CodeType] for code in (old, new))
        for before, after in zip(*parts, strict=True):
            yield from _successors(before, after, changed)


def _members(file: SceneFile) -> Iterator[object]:
    for module in file.modules.by_file().values():
        for member in vars(module).values():
            yield member
            if isinstance(member, type) and member.__module__ == module.__name__:
                yield from map(_unwrapped, vars(member).values())


def _unwrapped(member: object) -> object:
    return member.fget if isinstance(member, property) else getattr(member, "__func__", member)


def _under_way() -> list[CodeType]:
    """The code of suspended generators and of other threads' frames, which a patch cannot reach."""
    suspended = (each for each in gc.get_objects() if type(each) in _SUSPENDED)
    frames = (getattr(each, _SUSPENDED[type(each)]) for each in suspended)
    return [frame.f_code for frame in frames if frame] + read_frames(_in_other_threads)


def _in_other_threads(frames: Frames) -> list[CodeType]:
    del frames[threading.get_ident()]  # It may be between two slices of the scene's `draw`.
    return [frame.f_code for innermost in frames.values() for frame, _ in walk_stack(innermost)]
