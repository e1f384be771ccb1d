"""The mistakes that a scene's source shows, found once when it loads."""

import ast
from collections.abc import Iterator, Mapping
from pathlib import Path

from sandbox.hints import forget_warnings, probably_meant, warn_once
from sandbox.scene.lint.attributes import Suspects, find_suspects
from sandbox.scene.lint.keys import why_no_key

HOOKS = ("setup", "fixed_update", "update", "before_draw", "draw", "teardown", "score")
_SETTINGS = (
    "background",
    "ambient",
    "bloom",
    "antialias",
    "scalable",
    "hdr",
    "feedback",
    "controls",
)
_HOOK_HABITS = {
    **dict.fromkeys(("render", "onrender", "ondraw", "paint"), "draw"),
    **dict.fromkeys(("onupdate", "tick", "process"), "update"),
    **dict.fromkeys(("init", "start", "ready", "onsetup"), "setup"),
    **dict.fromkeys(("physicsupdate", "physicsprocess", "onfixedupdate"), "fixed_update"),
    **dict.fromkeys(("predraw", "beforerender"), "before_draw"),
    **dict.fromkeys(("cleanup", "onclose"), "teardown"),
}
_SETTING_HABITS = {
    **dict.fromkeys(("bg", "backgroundcolor", "clearcolor", "bgcolor"), "background"),
    **dict.fromkeys(("msaa", "antialiasing"), "antialias"),
}
# A scene may well have a `size`, a `target` or a `mode` of its own, but hardly one of these.
_GIVEN = {
    "time": "set self.time.scale or self.time.paused",
    "keys": 'read it, as in `"w" in self.keys`',
    "pressed": 'read it, as in `"w" in self.pressed`',
    "mouse": "read it, or set self.mouse.captured",
    "camera": "set self.camera.position or self.camera.target",
    "quality": "read self.quality.level, or give --quality",
}
_KEY_SETS = ("keys", "pressed", "released")


def check_source(trees: Mapping[Path, ast.Module], scene_type: type) -> Suspects:
    """Warn of what the scene's file and its helpers show. Returns the attributes that only the
    running scene can settle.
    """
    forget_warnings()
    nodes = [(path, node) for path, tree in trees.items() for node in ast.walk(tree)]
    read = set()
    assigned: dict[str, list[str]] = {}
    for path, node in nodes:
        match node:
            case ast.Attribute(_, name, ast.Load()) | ast.Name(name, ast.Load()):
                read.add(name)
            case ast.Constant(str() as name):  # It may be handed to `getattr`.
                read.add(name)
            case ast.Attribute(holder, name, ast.Store()) if not _is_self(holder):
                assigned.setdefault(name, []).append(f"{path}:{node.lineno}")
    classes = {each.__name__ for each in scene_type.__mro__}
    for path, node in nodes:
        if isinstance(node, ast.ClassDef) and node.name in classes:
            for line, what in _mistakes_in_scene(node, read, scene_type):
                warn_once(what, f"{path}:{line}")
            given = set(_KEY_SETS) - {name for name, _ in _assigned_in(node)}
            for inner in ast.walk(node):
                for line, what in _wrong_keys(inner, given):
                    warn_once(what, f"{path}:{line}")
    return find_suspects(assigned, read)


def _mistakes_in_scene(
    scene: ast.ClassDef, read: set[str], scene_type: type
) -> Iterator[tuple[int, str]]:
    for name, line in _assigned_in(scene):
        if name in _GIVEN:
            yield line, f"this hides the sandbox's self.{name}; {_GIVEN[name]}, or use another name"
        elif name not in read and name not in _SETTINGS and not _is_param(scene_type, name):
            meant = probably_meant(name, _SETTINGS, _SETTING_HABITS)
            if meant and not name.startswith("_"):
                yield line, f"{name} is not a setting, so it does nothing; did you mean {meant}?"
    for method in scene.body:
        if isinstance(method, ast.FunctionDef) and method.name not in (*read, *HOOKS):
            meant = probably_meant(method.name, HOOKS, _HOOK_HABITS)
            if meant and not method.decorator_list and not method.name.startswith("__"):
                what = f"{method.name}() is not a hook, so it is never called"
                yield method.lineno, f"{what}; did you mean {meant}()?"


def _assigned_in(scene: ast.ClassDef) -> Iterator[tuple[str, int]]:
    """The names that the class assigns in its body or on `self`, each with its line."""
    for statement in scene.body:
        for node in ast.walk(statement):
            if not isinstance(getattr(node, "ctx", None), ast.Store):
                continue
            if isinstance(node, ast.Attribute) and _is_self(node.value):
                yield node.attr, node.lineno
            elif isinstance(node, ast.Name) and isinstance(statement, ast.Assign | ast.AnnAssign):
                yield node.id, node.lineno


def _is_param(scene_type: type, name: str) -> bool:
    return hasattr(vars(scene_type).get(name), "by_quality")


def _wrong_keys(node: ast.AST, key_sets: set[str]) -> Iterator[tuple[int, str]]:
    """The wrong key names that meet one of the scene's sets through `in`, `&` or the like."""
    if isinstance(node, ast.Compare):
        operands = [node.left, *node.comparators]
    elif isinstance(node, ast.BinOp):
        operands = [node.left, node.right]
    else:
        return
    if not any(_is_of_self(operand, key_sets) for operand in operands):
        return
    for operand in operands:
        for key in operand.elts if isinstance(operand, ast.Set) else [operand]:
            if isinstance(key, ast.Constant) and (why := why_no_key(key.value)):
                yield key.lineno, why
            elif isinstance(key, ast.Attribute) and key.attr.startswith(("KEY_", "K_")):
                yield key.lineno, why_no_key(key.attr) or ""


def _is_of_self(node: ast.expr, names: set[str]) -> bool:
    return isinstance(node, ast.Attribute) and node.attr in names and _is_self(node.value)


def _is_self(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id == "self"
