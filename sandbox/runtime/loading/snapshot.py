"""The state that a scene's class keeps outside its instances, for a file that is not run again."""

import dis
import logging
import random
import sys
from array import array
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from io import IOBase
from types import (
    CellType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from sandbox.authored import is_library

log = logging.getLogger(__name__)

_CANNOT_GO_BACK = (
    "A %s outside the scene's instance cannot go back in time. "
    "Make it in `setup`, or give Session the scene's path."
)


class ModuleSnapshot:
    """The variables that a class's code names, and the lists, dicts, sets, arrays, generators of
    random numbers and objects of the author's that they hold, as they are now.

    `restore` puts each back in place, so the program's own references to them stay valid.
    """

    def __init__(self, scene_type: type) -> None:
        self._restorers: list[Callable[[], object]] = []
        self._attributes: set[str] = set()  # that the code which has been found so far names
        self._modules: list[dict[str, Any]] = []  # that it holds
        self._variables: set[tuple[int, str]] = set()  # that are kept, by module and name
        seen: dict[int, object] = {}
        pending: list[object] = [scene_type]
        while pending:
            while pending:
                if id(value := pending.pop()) not in seen:
                    seen[id(value)] = value
                    pending += self._keep(value)
            for members in self._modules:
                pending += self._keep_variables(members, self._attributes)

    def restore(self) -> None:
        for restore in self._restorers:
            restore()

    def _keep_variables(self, members: dict[str, Any], names: set[str]) -> list[object]:
        """Save those variables of a module, and return the values of the ones that are new."""
        new = [
            name for name in names & members.keys() if (id(members), name) not in self._variables
        ]
        for name in new:
            self._variables.add((id(members), name))
            self._restorers.append(partial(members.__setitem__, name, members[name]))
        return [members[name] for name in new]

    def _keep(self, value: Any) -> list[object]:
        """Save a value's state, and return the objects that it holds."""
        match value:
            case FunctionType() if not is_library(value.__code__.co_filename):
                steps = list(_instructions_of(value.__code__))
                self._attributes.update(step.argval for step in steps if step.opcode in dis.hasname)
                names = {step.argval for step in steps if step.opname.endswith("_GLOBAL")}
                held = self._keep_variables(value.__globals__, names)
                return [*held, *(value.__closure__ or ()), value.__defaults__]
            case ModuleType() if _is_authors(vars(value)):
                self._modules.append(vars(value))
            case CellType():
                with suppress(ValueError):  # It is empty.
                    self._restorers.append(
                        partial(setattr, value, "cell_contents", value.cell_contents)
                    )
                    return [value.cell_contents]
            case staticmethod() | classmethod():
                return [value.__func__]
            case property():
                return [value.fget, value.fset]
            case tuple():
                return list(value)
            case dict():
                self._restorers.append(partial(_refill, value, value.update, dict(value)))
                return list(value.values())
            case list() | deque() | set():
                fill = value.update if isinstance(value, set) else value.extend
                self._restorers.append(partial(_refill, value, fill, list(value)))
                return list(value)
            case np.ndarray() if value.flags.writeable and not isinstance(value, np.memmap):
                self._restorers.append(partial(np.copyto, value, value.copy()))
            case random.Random() if type(value) is random.Random:
                self._restorers.append(partial(value.setstate, value.getstate()))
            case np.random.Generator():
                bits = value.bit_generator
                self._restorers.append(partial(setattr, bits, "state", bits.state))
            case np.random.RandomState():
                self._restorers.append(partial(value.set_state, value.get_state(legacy=False)))
            case bytearray() | array():
                self._restorers.append(partial(value.__setitem__, slice(None), value[:]))
            case SimpleNamespace():
                return [vars(value)]
            case Iterator() if not (_is_authors_class(type(value)) or isinstance(value, IOBase)):
                self._restorers.append(partial(log.warning, _CANNOT_GO_BACK, type(value).__name__))
            case type() if _is_authors_class(value):
                members = {n: v for n, v in vars(value).items() if not _is_special(n, v)}
                self._restorers.append(partial(_reset_class, value, members))
                return [*vars(value).values(), *value.__bases__]
            case _ if _is_authors_class(type(value)):
                return [getattr(value, "__dict__", None), type(value), *self._keep_slots(value)]
        return []

    def _keep_slots(self, value: object) -> Iterator[object]:
        """Save an object's slots, and yield what they hold."""
        members = (member for kind in type(value).__mro__ for member in vars(kind).values())
        for slot in (each for each in members if isinstance(each, MemberDescriptorType)):
            if _is_authors_class(slot.__objclass__) and hasattr(value, slot.__name__):
                held = slot.__get__(value)
                self._restorers.append(partial(slot.__set__, value, held))
                yield held


def _instructions_of(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions_of(constant)


def _is_authors(members: dict[str, Any]) -> bool:
    """Whether the module with those members is the author's. A notebook's has no file."""
    file = members.get("__file__")
    return not is_library(file) if file else members.get("__name__") == "__main__"


def _is_authors_class(kind: type) -> bool:
    """Whether the author wrote the class.

    Unlike a library's, its module may be missing from `sys.modules`.
    """
    module = sys.modules.get(kind.__module__)
    return module is None or _is_authors(vars(module))


def _is_special(name: str, value: object) -> bool:
    return name.startswith("__") or callable(value)


def _refill(container: Any, fill: Callable[[Any], object], contents: object) -> None:
    container.clear()
    fill(contents)


def _reset_class(kind: type, members: dict[str, object]) -> None:
    for name, value in list(vars(kind).items()):
        if name not in members and not _is_special(name, value):
            delattr(kind, name)
    for name, value in members.items():
        if name not in vars(kind) or vars(kind)[name] is not value:
            setattr(kind, name, value)
