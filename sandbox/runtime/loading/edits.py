"""What a save has changed in a module, if that is only plain functions and plain constants."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

Function = ast.FunctionDef | ast.AsyncFunctionDef

_PLAIN_DECORATORS = "property", "staticmethod", "classmethod", "setter"
_ARITHMETIC = ast.Constant, ast.Tuple, ast.UnaryOp, ast.BinOp, ast.unaryop, ast.operator, ast.Load


@dataclass(frozen=True)
class ChangedConstant:
    classes: tuple[str, ...]  # that it is inside
    name: str
    old: object
    new: object


@dataclass(frozen=True)
class SourceEdits:
    functions: list[str]  # the qualified names of those that have a new body
    constants: list[ChangedConstant]


def edits_between(old: ast.Module, new: ast.Module) -> SourceEdits | None:
    """The functions and constants that differ, or None if any other code does.

    It takes the trees apart.
    """
    old_parts = list(_take_plain_parts(old.body, ()))
    new_parts = list(_take_plain_parts(new.body, ()))
    if ast.dump(old) != ast.dump(new):
        return None
    edits = SourceEdits([], [])
    for (classes, name, before), (_, _, after) in zip(old_parts, new_parts, strict=True):
        if ast.dump(before) == ast.dump(after):
            continue
        if isinstance(before, ast.Expression) and isinstance(after, ast.Expression):
            edits.constants.append(ChangedConstant(classes, name, _value(before), _value(after)))
        else:
            edits.functions.append(".".join((*classes, name)))
    return edits


def names_outside_functions(tree: ast.AST) -> Iterator[ast.Name | ast.Attribute | ast.alias]:
    """All that its module's own code names as it runs, such as in a parameter's default."""
    for field, value in ast.iter_fields(tree):
        if field == "body" and isinstance(tree, Function):
            continue
        for node in value if isinstance(value, list) else [value]:
            if isinstance(node, ast.Name | ast.Attribute | ast.alias):
                yield node
            if isinstance(node, ast.AST):
                yield from names_outside_functions(node)


def _take_plain_parts(
    body: list[ast.stmt], classes: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], str, ast.Module | ast.Expression]]:
    """Each function's body and each constant's value, which it takes out of the tree."""
    for statement in body:
        match statement:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) if _is_plain(statement):
                yield classes, name, ast.Module(statement.body, [])
                statement.body = []
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                if value and all(isinstance(node, _ARITHMETIC) for node in ast.walk(value)):
                    yield classes, name, ast.Expression(value)
                    statement.value = ast.Name("a plain constant")
            case ast.ClassDef(name):
                if statement.decorator_list:  # A decorator may have read the values.
                    members = [each for each in statement.body if isinstance(each, Function)]
                    yield from _take_plain_parts([*members], (*classes, name))
                else:
                    yield from _take_plain_parts(statement.body, (*classes, name))


def _is_plain(function: Function) -> bool:
    """Whether it has only harmless decorators.

    Any other may have kept something of the old body.
    """
    names = (ast.unparse(each).rpartition(".")[2] for each in function.decorator_list)
    return all(name in _PLAIN_DECORATORS for name in names)


def _value(constant: ast.Expression) -> object:
    return eval(compile(constant, "<constant>", "eval"), {})
