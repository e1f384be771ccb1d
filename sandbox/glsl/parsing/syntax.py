"""The tree of a preprocessed shader. Each node covers the tokens from `start` to before `end`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from sandbox.glsl.source import Line
from sandbox.glsl.tokens import Token

ExpressionKind = Literal[
    "name",  # `text` is the name, or true or false
    "number",
    "call",  # `text` is a function or a type. An array's type ends in [].
    "index",  # of the first operand, by the second
    "field",  # `text` is a field, a swizzle or length()
    "prefix",  # `text` is the operator, as also for the next two
    "postfix",
    "assignment",
    "binary",  # two or more operands, with operators of one precedence. A comma is one too.
    "conditional",  # condition, value, condition, value ... and the value otherwise
    "group",  # in parentheses, or a list in braces
]


@dataclass(eq=False, slots=True)
class SyntaxNode:
    start: int
    end: int

    def holds(self, place: int) -> bool:
        return self.start <= place < self.end


@dataclass(eq=False, slots=True)
class Expression(SyntaxNode):
    """Chains are flat, so that the tree is only as deep as the brackets are."""

    kind: ExpressionKind
    text: str = ""
    operands: Sequence[Expression] = ()

    def walk(self) -> Iterator[Expression]:
        """Yield this expression, and then all that are in it."""
        coming = [self]
        while coming:
            expression = coming.pop()
            yield expression
            coming += reversed(expression.operands)

    @property
    def bare(self) -> Expression:
        """The expression without the parentheses around it."""
        is_bracketed = self.kind == "group" and len(self.operands) == 1
        return self.operands[0].bare if is_bracketed else self

    @property
    def root(self) -> Expression:
        """What it is an element or a field of, as `a` is of `a[i].x`."""
        is_part = self.kind in ("index", "field", "group") and self.operands
        return self.operands[0].root if is_part else self

    @property
    def target(self) -> Expression | None:
        """The operand that an assignment, an increment or a decrement changes."""
        is_change = self.kind == "assignment" or self.text in ("++", "--")
        return self.operands[0] if is_change else None


@dataclass(eq=False, slots=True)
class Variable(SyntaxNode):
    """A declared variable, from its name to just before the comma or semicolon after it."""

    name: str
    type: str
    dimensions: int  # of an array
    qualifiers: frozenset[str]
    initial: Expression | None
    line: Line
    scope_end: int = 0

    @property
    def is_input(self) -> bool:
        return bool(self.qualifiers & {"in", "varying", "attribute"})

    @property
    def is_output(self) -> bool:
        return bool(self.qualifiers & {"out", "inout"})

    @property
    def full_type(self) -> str:
        return self.type + "[]" * self.dimensions


@dataclass(eq=False, slots=True)
class Statement(SyntaxNode):
    """The base class stands for a lone semicolon, or for a statement that could not be read."""

    @property
    def parts(self) -> Sequence[Statement]:
        return ()

    @property
    def expressions(self) -> Sequence[Expression]:
        """The statement's own expressions, without those of its parts."""
        return ()

    def walk(self) -> Iterator[Statement]:
        """Yield this statement, and then all that are in it."""
        coming = [self]
        while coming:
            statement = coming.pop()
            yield statement
            coming += reversed(statement.parts)

    def walk_expressions(self) -> Iterator[Expression]:
        """Yield every expression in the statement, at any depth."""
        for statement in self.walk():
            for expression in statement.expressions:
                yield from expression.walk()


@dataclass(eq=False, slots=True)
class CaseLabel(Statement):
    """`case` or `default`."""


@dataclass(eq=False, slots=True)
class BlockStatement(Statement):
    statements: list[Statement]

    @property
    def parts(self) -> Sequence[Statement]:
        return self.statements


@dataclass(eq=False, slots=True)
class Declaration(Statement):
    type_span: SyntaxNode  # after the qualifiers
    variables: list[Variable]

    @property
    def expressions(self) -> Sequence[Expression]:
        return [variable.initial for variable in self.variables if variable.initial]

    @property
    def is_constant(self) -> bool:
        return any("const" in variable.qualifiers for variable in self.variables)


@dataclass(eq=False, slots=True)
class Evaluation(Statement):
    expression: Expression

    @property
    def expressions(self) -> Sequence[Expression]:
        return (self.expression,)


@dataclass(eq=False, slots=True)
class Jump(Statement):
    keyword: str  # return, break, continue or discard
    value: Expression | None

    @property
    def expressions(self) -> Sequence[Expression]:
        return (self.value,) if self.value else ()


@dataclass(eq=False, slots=True)
class If(Statement):
    """A whole chain of `else if`s. With an `else`, it has one more branch than conditions."""

    conditions: list[Expression]
    branches: list[Statement]

    @property
    def parts(self) -> Sequence[Statement]:
        return self.branches

    @property
    def expressions(self) -> Sequence[Expression]:
        return self.conditions


@dataclass(eq=False, slots=True)
class Switch(Statement):
    value: Expression
    body: BlockStatement

    @property
    def parts(self) -> Sequence[Statement]:
        return (self.body,)

    @property
    def expressions(self) -> Sequence[Expression]:
        return (self.value,)


@dataclass(eq=False, slots=True)
class Loop(Statement):
    """`for`, `while` or `do`."""

    first: Statement | None
    condition: Expression | None
    step: Expression | None
    body: Statement

    @property
    def parts(self) -> Sequence[Statement]:
        return (self.first, self.body) if self.first else (self.body,)

    @property
    def expressions(self) -> Sequence[Expression]:
        return [each for each in (self.condition, self.step) if each]


@dataclass(eq=False, slots=True)
class Function(SyntaxNode):
    name: str
    name_place: int
    result: str  # its type
    parameters: list[Variable]
    body: BlockStatement


@dataclass(eq=False)
class Unit:
    """One stage of a shader. With a `problem`, it lacks the statements that could not be read."""

    tokens: list[Token]
    declarations: list[Declaration] = field(default_factory=list)  # the global ones
    functions: list[Function] = field(default_factory=list)
    # The fields of each struct and interface block.
    structs: dict[str, list[Variable]] = field(default_factory=dict)
    variables: dict[str, list[Variable]] = field(default_factory=dict)  # all of a name, in order
    problem: str | None = None  # the first, with its file and line

    @property
    def globals(self) -> list[Variable]:
        return [variable for each in self.declarations for variable in each.variables]

    def variable_at(self, name: str, place: int) -> Variable | None:
        """The variable that a name means just before that token."""
        for variable in reversed(self.variables.get(name, ())):
            if variable.end <= place < variable.scope_end:
                return variable
        return None

    def variable_of(self, expression: Expression) -> Variable | None:
        """The variable that an expression names, if it is just a name."""
        is_name = expression.kind == "name"
        return self.variable_at(expression.text, expression.start) if is_name else None

    def declaration_of(self, variable: Variable) -> Declaration:
        """The statement that declares a global variable."""
        return next(each for each in self.declarations if variable in each.variables)

    def text_of(self, node: SyntaxNode) -> str:
        return " ".join(token.text for token in self.tokens[node.start : node.end])

    def line_of(self, node: SyntaxNode) -> Line:
        return self.tokens[node.start].line

    def operators_of(self, binary: Expression) -> list[Token]:
        return [self.tokens[operand.end] for operand in binary.operands[:-1]]
