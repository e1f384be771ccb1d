"""Changing a scene's running modules to match their saved files."""

import __future__

import ast
import gc
import multiprocessing
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from types import CodeType, FrameType, FunctionType, GeneratorType, ModuleType
from typing import Any

from sandbox.authored import Frames, read_frames
from sandbox.errors import HOOK_FAILURES
from sandbox.loading.loader import SceneFile
from sandbox.loading.patching.definitions import Definition
from sandbox.loading.patching.plan import Plan, plan_patch

_MISSING = object()


@dataclass(frozen=True)
class Patch:
    """Of the files as they were when it was made."""

    file: SceneFile
    texts: dict[Path, bytes]  # of those that were saved
    plan: Plan

    def apply(self) -> bool:
        """False, with nothing changed, if the new code fails. Loading it anew will say why."""
        modules = self.file.modules.by_file()
        with ExitStack() as undo:
            try:
                compiled = {path: _compiled(text, path) for path, text in self.texts.items()}
                for each in self.plan.removed:
                    _unbind(each, modules[each.path], undo)
                for each in _outermost(self.plan.to_run):
                    _run(each, modules[each.path], undo)
            except HOOK_FAILURES:
                return False
            undo.pop_all()
        for path, code in compiled.items():
            _renew_functions(modules[path], _compiled(self.file.modules.texts[path], path), code)
            self.file.modules.note_text(path, self.texts[path])
        self.file.name_slips()
        return True


def patch_for(file: SceneFile, saved: set[Path]) -> Patch | None:
    """None if the scene must be set up again for those Python files."""
    old = {path: file.modules.texts[path] for path in file.modules.by_file()}
    if not saved <= old.keys():
        return None
    try:
        texts = {path: path.read_bytes() for path in saved}
        plan = plan_patch(old, old | texts, {each.__name__ for each in file.scene_type.__mro__})
    except (OSError, SyntaxError, ValueError, RecursionError):
        return None
    return Patch(file, texts, plan) if plan and not _is_out_of_reach(plan) else None


def _is_out_of_reach(plan: Plan) -> bool:
    """A function that is under way keeps its old code, and so do other processes."""
    if multiprocessing.active_children() and any(not each.classes for each in plan.to_run):
        return True
    changed = {(str(e.path), ".".join((*e.classes, *e.names))) for e in plan.to_run}
    return any((code.co_filename, code.co_qualname) in changed for code in _under_way())


def _under_way() -> list[CodeType]:
    codes = [
        each.gi_code for each in gc.get_objects() if type(each) is GeneratorType and each.gi_frame
    ]
    return codes + read_frames(_in_other_threads)


def _in_other_threads(frames: Frames) -> list[CodeType]:
    del frames[threading.get_ident()]  # It may be between two slices of the scene's `draw`.
    codes = []
    for innermost in frames.values():
        frame: FrameType | None = innermost
        while frame:
            codes.append(frame.f_code)
            frame = frame.f_back
    return codes


def _outermost(definitions: list[Definition]) -> list[Definition]:
    """A new class brings its members."""
    new = {(each.path, *each.classes, *each.names) for each in definitions if each.kind == "class"}
    return [each for each in definitions if (each.path, *each.classes) not in new]


def _holder(definition: Definition, module: ModuleType) -> Any:
    return reduce(getattr, definition.classes, module)


def _unbind(definition: Definition, module: ModuleType, undo: ExitStack) -> None:
    holder = _holder(definition, module)
    for name in set(definition.names) & vars(holder).keys():
        undo.callback(setattr, holder, name, vars(holder)[name])
        delattr(holder, name)


def _run(definition: Definition, module: ModuleType, undo: ExitStack) -> None:
    holder = _holder(definition, module)
    before = dict(vars(holder))
    undo.callback(_restore, holder, before)
    if holder is module:
        exec(_compiled_alone(definition.statement, definition, module), vars(module))
        return
    for name, value in _run_in_class(definition, module, holder).items():
        setattr(holder, name, value)
        if hasattr(value, "__set_name__"):
            value.__set_name__(holder, name)


def _run_in_class(definition: Definition, module: ModuleType, holder: type) -> dict[str, Any]:
    """As a part of the class's body, where its other members and `super()` are known."""
    bound: dict[str, Any] = {}

    class Body(type):
        @classmethod
        def __prepare__(cls, *_: Any, **__: Any) -> dict[str, Any]:
            return dict(vars(holder))

        def __new__(cls, name: str, bases: Any, members: dict[str, Any]) -> Any:
            if cell := members.pop("__classcell__", None):
                cell.cell_contents = holder
            for key, value in members.items():
                is_pythons_own = key.endswith("__") and key not in definition.names
                if vars(holder).get(key, _MISSING) is not value and not is_pythons_own:
                    bound[key] = value
            return holder

    (statement,) = ast.parse(f"class {holder.__name__}(metaclass=body): pass").body
    assert isinstance(statement, ast.ClassDef)
    statement.body = [definition.statement]
    exec(_compiled_alone(statement, definition, module), vars(module), {"body": Body})
    return bound


def _restore(holder: Any, members: Mapping[str, Any]) -> None:
    for name in vars(holder).keys() - members.keys():
        delattr(holder, name)
    for name, value in members.items():
        if vars(holder).get(name, _MISSING) is not value:
            setattr(holder, name, value)


def _compiled(source: bytes, path: Path) -> CodeType:
    return compile(source, path, "exec", dont_inherit=True)


def _compiled_alone(statement: ast.stmt, definition: Definition, module: ModuleType) -> CodeType:
    is_lazy = vars(module).get("annotations") is __future__.annotations
    flags = __future__.annotations.compiler_flag if is_lazy else 0
    alone = ast.Module([statement], [])
    code: CodeType = compile(alone, definition.path, "exec", flags, dont_inherit=True)
    return code


def _renew_functions(module: ModuleType, old: CodeType, new: CodeType) -> None:
    """Those that did not change get their new line numbers. Those that did, and that the scene has
    kept hold of, get their new code.
    """
    new_codes = _by_name(new)
    successors = {}
    for name, old_codes in _by_name(old).items():
        if len(old_codes) != len(new_codes[name]):  # Nothing tells which became which.
            continue
        for before, after in zip(old_codes, new_codes[name], strict=True):
            if _interface(before) == _interface(after):
                successors[before] = after
    for each in gc.get_referrers(vars(module)):
        if isinstance(each, FunctionType) and each.__code__ in successors:
            each.__code__ = successors[each.__code__]
            if successor := _function_named(each.__qualname__, module):
                each.__defaults__ = successor.__defaults__
                each.__kwdefaults__ = successor.__kwdefaults__


def _function_named(qualified_name: str, module: ModuleType) -> FunctionType | None:
    found: Any = module
    for name in qualified_name.split("."):
        found = getattr(found, name, None)
    found = getattr(found, "__func__", found)  # of a class method
    is_it = isinstance(found, FunctionType) and found.__code__.co_qualname == qualified_name
    return found if is_it else None


def _by_name(module: CodeType) -> defaultdict[str, list[CodeType]]:
    found = defaultdict(list)
    for code in _inside(module):
        found[code.co_qualname].append(code)
    return found


def _inside(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _inside(constant)


def _interface(code: CodeType) -> object:
    return code.co_freevars, code.co_argcount, code.co_kwonlyargcount, code.co_flags
