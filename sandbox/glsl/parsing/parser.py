"""Reading GLSL's statements and declarations, by recursive descent.

It needs no table of types: a name with another name after it starts a declaration. What it cannot
read is skipped, since the driver may still take it, and has the better message if it does not.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from sandbox.glsl.parsing.expression_parser import END, ExpressionParser, UnreadableError
from sandbox.glsl.parsing.preprocessor import driver_preprocessor
from sandbox.glsl.parsing.syntax import (
    BlockStatement,
    CaseLabel,
    Declaration,
    Evaluation,
    Expression,
    Function,
    If,
    Jump,
    Loop,
    Statement,
    Switch,
    SyntaxNode,
    Unit,
    Variable,
)
from sandbox.glsl.source import Line
from sandbox.glsl.tokens import BRACKETS, Token

_QUALIFIERS = {
    *("const", "in", "out", "inout", "uniform", "varying", "attribute", "buffer", "shared"),
    *("highp", "mediump", "lowp", "invariant", "precise"),
    *("flat", "smooth", "noperspective", "centroid", "sample", "patch"),
    *("coherent", "volatile", "restrict", "readonly", "writeonly"),
}
_JUMPS = ("return", "break", "continue", "discard")


def parse(tokens: list[Token]) -> Unit:
    return _Parser(tokens).read()


def parse_lines(lines: list[Line]) -> Unit:
    """Preprocess and parse a strict shader, as a driver with no extensions would."""
    return parse(driver_preprocessor(lines, ()).run(lines))


class _Parser(ExpressionParser):
    """`read` is called once. A variable learns where its scope ends when that scope closes."""

    def __init__(self, tokens: list[Token]) -> None:
        super().__init__(tokens)
        self._unit = Unit(tokens)
        self._scopes: list[list[Variable]] = []

    def read(self) -> Unit:
        with self._scope():
            while self.word != END:
                found = self._leniently(self._declaration)
                if isinstance(found, Declaration):
                    self._unit.declarations.append(found)
        return self._unit

    @contextmanager
    def _scope(self) -> Iterator[None]:
        self._scopes.append([])
        try:
            yield
        finally:
            for variable in self._scopes.pop():
                variable.scope_end = self.place

    def _leniently(self, read: Callable[[], Statement]) -> Statement:
        start = self.place
        depth = self._depth
        try:
            self._descend()
            return read()
        except UnreadableError as error:
            self._unit.problem = self._unit.problem or str(error)
            self.place = start
            self._skip_statement()
            return Statement(start, self.place)
        finally:
            self._depth = depth

    def _skip_statement(self) -> None:
        """Skip at least one token, but never the brace that closes the block around them."""
        depth = 0
        while self.word != END:
            word = self._take()
            depth += BRACKETS.get(word, 0)
            if depth <= 0 and (word in (";", "}") or self.word == "}"):
                return

    def _statement(self) -> Statement:
        return self._leniently(self._any_statement)

    def _any_statement(self) -> Statement:
        start = self.place
        match self.word:
            case "{":
                return self._block()
            case "if":
                return self._if()
            case "for" | "while" | "do":
                with self._scope():
                    return self._loop()
            case "switch":
                self.place += 1
                value = self._in_parentheses()
                body = self._block()
                return Switch(start, self.place, value, body)
            case "case" | "default":
                if self._take() == "case":
                    self.expression()
                self._expect(":")
                return CaseLabel(start, self.place)
            case keyword if keyword in _JUMPS:
                self.place += 1
                returned = self._optional_expression(";")
                return Jump(start, self.place, keyword, returned)
        return self._simple_statement()

    def _simple_statement(self) -> Statement:
        if self.word == ";" or self._is_declaration():
            return self._declaration()
        expression = self.expression()
        self._expect(";")
        return Evaluation(expression.start, self.place, expression)

    def _block(self, parameters: Iterable[Variable] = ()) -> BlockStatement:
        start = self.place
        statements = []
        with self._scope():
            self._declare(parameters)
            self._expect("{")
            while self.word not in ("}", END):
                statements.append(self._statement())
            self._expect("}")
        return BlockStatement(start, self.place, statements)

    def _branch(self) -> Statement:
        with self._scope():
            return self._statement()

    def _if(self) -> If:
        found = If(self.place, self.place, [], [])
        has_more = True
        while has_more and self._takes("if"):
            found.conditions.append(self._in_parentheses())
            found.branches.append(self._branch())
            has_more = self._takes("else")
        if has_more:
            found.branches.append(self._branch())
        found.end = self.place
        return found

    def _loop(self) -> Loop:
        start = self.place
        keyword = self._take()
        first = None
        step = None
        condition: Expression | None
        if keyword == "do":
            body = self._branch()
            self._expect("while")
            condition = self._in_parentheses()
            self._expect(";")
        else:
            self._expect("(")
            if keyword == "while":
                condition = self._condition(")")
            else:
                first = self._simple_statement()
                condition = self._condition(";")
                step = self._optional_expression(")")
            body = self._branch()
        return Loop(start, self.place, first, condition, step, body)

    def _condition(self, closing: str) -> Expression | None:
        """Read a loop's condition. If that declares a variable, it is the variable's value."""
        if not self._is_declaration():
            return self._optional_expression(closing)
        qualifiers = self._qualifiers()
        variable = self._variable(*self._type(), qualifiers)
        self._declare([variable])
        self._expect(closing)
        return variable.initial

    def _in_parentheses(self) -> Expression:
        self._expect("(")
        found = self.expression()
        self._expect(")")
        return found

    def _optional_expression(self, closing: str) -> Expression | None:
        found = None if self.word == closing else self.expression()
        self._expect(closing)
        return found

    def _is_declaration(self) -> bool:
        if self.word == "struct":
            return True
        if not self.word.isidentifier():
            return False
        after = self.place + 1
        depth = 0
        while self._words[after] != END and (depth or self._words[after] == "["):
            depth += BRACKETS.get(self._words[after], 0)
            after += 1
        return self._words[after].isidentifier()

    def _declaration(self) -> Statement:
        """Read a declaration of variables, a struct, an interface block or a function."""
        start = self.place
        if self._takes("precision"):
            self._name()
            self._name()
        qualifiers = self._qualifiers()
        if self._takes(";"):
            return Statement(start, self.place)
        if qualifiers and self._words[self.place + 1] == "{" and self.word != "struct":
            self._interface_block(qualifiers)
            return Statement(start, self.place)
        type_start = self.place
        kind, dimensions = self._type()
        type_span = SyntaxNode(type_start, self.place)
        if self.word.isidentifier() and self._words[self.place + 1] == "(":
            self._function(start, kind + "[]" * dimensions)
            return Statement(start, self.place)
        variables = self._variables(kind, dimensions, qualifiers)
        self._declare(variables)
        return Declaration(start, self.place, type_span, variables)

    def _qualifiers(self) -> frozenset[str]:
        """Read any qualifiers. Several are free names in WebGL, so the next word decides."""
        found = set()
        while True:
            following = self._words[self.place + 1]
            if self.word == "layout" and following == "(":
                found.add(self._take())
                self._in_parentheses()
            elif self.word in _QUALIFIERS and (following.isidentifier() or following == ";"):
                found.add(self._take())
            else:
                return frozenset(found)

    def _type(self) -> tuple[str, int]:
        if not self._takes("struct"):
            return self._name(), self._dimensions()
        name = f"struct {self.place - 1}" if self.word == "{" else self._name()
        self._unit.structs[name] = self._fields()
        return name, self._dimensions()

    def _fields(self) -> list[Variable]:
        self._descend()
        self._expect("{")
        fields = []
        while not self._takes("}"):
            qualifiers = self._qualifiers()
            fields += self._variables(*self._type(), qualifiers)
        self._depth -= 1
        return fields

    def _interface_block(self, qualifiers: frozenset[str]) -> None:
        name = self._name()
        fields = self._unit.structs[name] = self._fields()
        self._declare(self._variables(name, 0, qualifiers) or fields)

    def _dimensions(self) -> int:
        count = 0
        while self._takes("["):
            self._optional_expression("]")
            count += 1
        return count

    def _variables(self, kind: str, dimensions: int, qualifiers: frozenset[str]) -> list[Variable]:
        """Read the variables of a declaration, and its semicolon."""
        variables = []
        if self.word not in (",", ";"):
            variables.append(self._variable(kind, dimensions, qualifiers))
        while self._takes(","):
            variables.append(self._variable(kind, dimensions, qualifiers))
        self._expect(";")
        return variables

    def _variable(self, kind: str, dimensions: int, qualifiers: frozenset[str]) -> Variable:
        start = self.place
        name = self._name()
        dimensions += self._dimensions()
        initial = self.assignment() if self._takes("=") else None
        line = self._tokens[start].line
        return Variable(start, self.place, name, kind, dimensions, qualifiers, initial, line)

    def _declare(self, variables: Iterable[Variable]) -> None:
        for variable in variables:
            self._scopes[-1].append(variable)
            self._unit.variables.setdefault(variable.name, []).append(variable)

    def _function(self, start: int, result: str) -> None:
        """Read a function. A prototype is skipped."""
        name_place = self.place
        name = self._name()
        self._expect("(")
        parameters = self._list_until(")", self._parameter)
        if self._takes(";"):
            return
        if len(self._scopes) > 1:
            self._fail(";")
        parameters = [parameter for parameter in parameters if parameter.type != "void"]
        body = self._block(parameters)
        function = Function(start, self.place, name, name_place, result, parameters, body)
        self._unit.functions.append(function)

    def _parameter(self) -> Variable:
        qualifiers = self._qualifiers()
        kind, dimensions = self._type()
        if self.word.isidentifier():
            return self._variable(kind, dimensions, qualifiers)
        line = self._tokens[self.place - 1].line
        return Variable(self.place, self.place, "", kind, dimensions, qualifiers, None, line)
