"""An author's function with the name of a built-in one.

In WebGL it stands beside the built-in forms. Some desktop drivers refuse it, and others let it hide
them. So it gets another name, under which each built-in form is defined too.
"""

from collections.abc import Iterator
from itertools import pairwise

from sandbox.errors import SandboxError
from sandbox.glsl.built_in_functions import BUILT_IN_FUNCTIONS
from sandbox.glsl.parsing.parser import parse_lines
from sandbox.glsl.parsing.syntax import Declaration
from sandbox.glsl.source import Line
from sandbox.glsl.tokens import OWN_PREFIX, Origin, replace_tokens, words_of

_Forms = dict[str, set[tuple[str, ...]]]  # the types of the parameters, by the function's name


def with_own_names(head: list[Line], body: list[Line]) -> list[Line]:
    """The body with the new names, after the definitions of the built-in forms."""
    try:
        own, calls = _own_forms_and_calls([*head, *body])
    except SandboxError:  # The driver says what is wrong.
        return body
    definitions = [Line(text) for name in own for text in _forwarders(name, own[name])]
    return definitions + [_with_new_names(line, own, calls) for line in body]


def _own_forms_and_calls(lines: list[Line]) -> tuple[_Forms, dict[Origin, bool]]:
    """Find the author's overloads, and which calls can be renamed. Those in a `const` cannot."""
    unit = parse_lines(lines)
    own: _Forms = {}
    for function in unit.functions:
        if function.name in BUILT_IN_FUNCTIONS:
            types = tuple(parameter.full_type for parameter in function.parameters)
            own.setdefault(function.name, set()).add(types)
    calls: dict[Origin, bool] = {}
    statements = [each for function in unit.functions for each in function.body.walk()]
    for statement in *unit.declarations, *statements:
        is_constant = isinstance(statement, Declaration) and statement.is_constant
        for whole in statement.expressions:
            for call in whole.walk():
                origin = unit.tokens[call.start].origin
                if origin and call.kind == "call" and call.text in own:
                    calls[origin] = calls.get(origin, True) and not is_constant
    return own, calls


def _with_new_names(line: Line, own: _Forms, calls: dict[Origin, bool]) -> Line:
    """A definition, or a call in a branch that only the driver may take, is told by its `(`."""
    words = words_of(line.text)
    new_names = {}
    for place, (before, word) in enumerate(pairwise(["", *words])):
        if word in own:
            looks_like_call = words[place + 1 : place + 2] == ["("] and before != "."
            if calls.get(Origin(line, place), looks_like_call):
                new_names[place] = OWN_PREFIX + word
    return replace_tokens(line, new_names)


def _forwarders(name: str, own: set[tuple[str, ...]]) -> Iterator[str]:
    for types, result in BUILT_IN_FUNCTIONS[name].signatures().items():
        if types not in own:
            parameters = ", ".join(f"{kind} p{n}" for n, kind in enumerate(types))
            arguments = ", ".join(f"p{n}" for n in range(len(types)))
            yield f"{result} {OWN_PREFIX}{name}({parameters}) {{ return {name}({arguments}); }}"
