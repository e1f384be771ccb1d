"""Acting on a library just after the program imports it.

Importing it ourselves would come too early: programs set options and environment variables first.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Action = Callable[[Any], object]  # given the module

Function = Callable[..., Any]  # of a library, which a hook may wrap


class AfterImport:
    """A finder that leaves the finding to the others, and follows their loading with an action."""

    def __init__(self, actions: Mapping[str, Action]) -> None:
        self._actions = actions

    def install(self) -> None:
        sys.meta_path.insert(0, self)
        for name, action in self._actions.items():
            if name in sys.modules:
                action(sys.modules[name])

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._actions:
            return None
        # Those before it have had their turn, and one of them may be what is asking now.
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            find_spec = getattr(finder, "find_spec", None)
            if find_spec and (spec := find_spec(name, path, target)):
                if spec.loader:
                    spec.loader = _Loader(spec, self._actions[name])
                found: ModuleSpec = spec
                return found
        return None


class _Loader:
    """Stands in for a module's own loader until the module runs."""

    def __init__(self, spec: ModuleSpec, action: Action) -> None:
        self._spec = spec
        self._own: Any = spec.loader
        self._action = action

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._own
        self._own.exec_module(module)
        self._action(module)
