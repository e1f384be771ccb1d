"""Reading GLSL's expressions, by precedence climbing."""

from collections.abc import Callable
from typing import NoReturn, TypeVar

from sandbox.glsl.parsing.syntax import Expression
from sandbox.glsl.tokens import Token, is_number

MAX_NESTING = 100  # of brackets and statements together. Each takes several of Python's frames.

END = ""  # stands after the last token
_LEVELS = "||", "^^", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS, 1) for sign in signs.split()}
_ASSIGNMENTS = {"=", "+=", "-=", "*=", "/=", "%=", "<<=", ">>=", "&=", "^=", "|="}
_PREFIXES = {"+", "-", "!", "~", "++", "--"}
_POSTFIXES = {"[", "(", ".", "++", "--"}
_KEYWORDS = {"if", "else", "for", "while", "do", "return", "break", "continue", "discard", "case"}

_Item = TypeVar("_Item")


class UnreadableError(Exception):
    pass


class ExpressionParser:
    """Each method reads on from `place`, and leaves that after what it has read."""

    def __init__(self, tokens: list[Token]) -> None:
        self.place = 0
        self._tokens = tokens
        self._words = [token.text for token in tokens] + [END] * 3
        self._depth = 0

    @property
    def word(self) -> str:
        return self._words[self.place]

    def expression(self) -> Expression:
        operands = [self.assignment()]
        while self._takes(","):
            operands.append(self.assignment())
        if len(operands) == 1:
            return operands[0]
        return Expression(operands[0].start, self.place, "binary", ",", operands)

    def assignment(self) -> Expression:
        self._descend()
        found = self._conditional()
        if self.word in _ASSIGNMENTS:
            found = self._assignment_to(found)
        self._depth -= 1
        return found

    def _assignment_to(self, target: Expression) -> Expression:
        operator = self._take()
        value = self.assignment()
        return Expression(target.start, self.place, "assignment", operator, (target, value))

    def _conditional(self) -> Expression:
        operands = [self._binary(1)]
        while self._takes("?"):
            operands.append(self.expression())
            self._expect(":")
            operands.append(self._binary(1))
        if len(operands) == 1:
            return operands[0]
        if self.word in _ASSIGNMENTS:
            operands[-1] = self._assignment_to(operands[-1])
        return Expression(operands[0].start, self.place, "conditional", "", operands)

    def _binary(self, lowest: int) -> Expression:
        found = self._unary()
        while (level := _PRECEDENCE.get(self.word, 0)) >= lowest:
            operator = self.word
            operands = [found]
            self._descend()
            while _PRECEDENCE.get(self.word) == level:
                self.place += 1
                operands.append(self._binary(level + 1))
            self._depth -= 1
            found = Expression(found.start, self.place, "binary", operator, operands)
        return found

    def _unary(self) -> Expression:
        if self.word not in _PREFIXES:
            return self._postfix()
        start = self.place
        operator = self._take()
        self._descend()
        operand = self._unary()
        self._depth -= 1
        return Expression(start, self.place, "prefix", operator, (operand,))

    def _postfix(self) -> Expression:
        start = self.place
        depth = self._depth
        found = self._primary()
        while self.word in _POSTFIXES:
            sign = self._take()
            if sign == "(":
                found = self._call(found)
                continue
            self._descend()
            if sign == "[":
                index = [] if self.word == "]" else [self.expression()]
                self._expect("]")
                found = Expression(start, self.place, "index", "", (found, *index))
            elif sign == ".":
                name = self._name()
                found = Expression(start, self.place, "field", name, (found,))
            else:
                found = Expression(start, self.place, "postfix", sign, (found,))
        self._depth = depth
        return found

    def _call(self, called: Expression) -> Expression:
        """Read a call, from just after its opening parenthesis."""
        if called.kind == "field" and called.text == "length":
            self._expect(")")
            return Expression(called.start, self.place, "field", "length()", called.operands)
        brackets = ""
        while called.kind == "index":
            brackets += "[]"
            called = called.operands[0]
        if called.kind != "name":
            self._fail("an operator")
        if self.word == "void":
            self.place += 1
        arguments = self._list_until(")", self.assignment)
        return Expression(called.start, self.place, "call", called.text + brackets, arguments)

    def _primary(self) -> Expression:
        start = self.place
        word = self.word
        if word.isidentifier() and word not in _KEYWORDS:
            self.place += 1
            return Expression(start, self.place, "name", word)
        if is_number(word):
            self.place += 1
            return Expression(start, self.place, "number", word)
        if self._takes("{"):
            values = self._list_until("}", self.assignment)
            return Expression(start, self.place, "group", "{", values)
        if not self._takes("("):
            self._fail("a value")
        inner = self.expression()
        self._expect(")")
        return Expression(start, self.place, "group", "(", (inner,))

    def _list_until(self, closing: str, read: Callable[[], _Item]) -> list[_Item]:
        values = []
        while not self._takes(closing):
            values.append(read())
            if self.word != closing:
                self._expect(",")
        return values

    def _name(self) -> str:
        if not self.word.isidentifier():
            self._fail("a name")
        return self._take()

    def _take(self) -> str:
        self.place += 1
        return self._words[self.place - 1]

    def _takes(self, word: str) -> bool:
        if self._words[self.place] != word:
            return False
        self.place += 1
        return True

    def _expect(self, word: str) -> None:
        if not self._takes(word):
            self._fail(word)

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise UnreadableError(f"{self._where()}: this is nested over {MAX_NESTING} deep")

    def _fail(self, wanted: str) -> NoReturn:
        found = f"not {self.word[:40]}" if self.word else "but it ends"
        raise UnreadableError(f"{self._where()}: expected {wanted}, {found}")

    def _where(self) -> str:
        return self._tokens[min(self.place, len(self._tokens) - 1)].line.place
