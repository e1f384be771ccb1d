"""Making a shader report the value of an expression each time that a line has run."""

from difflib import get_close_matches

from sandbox.errors import InputError, SandboxError
from sandbox.glsl.dialect import COLOR_OUTPUT, in_strict_words
from sandbox.glsl.instrumentation.parsed_shader import (
    CannotInstrumentError,
    ParsedShader,
    jumps_of,
)
from sandbox.glsl.instrumentation.points import Point, points_after
from sandbox.glsl.instrumentation.types import Types, base_of, is_matrix, length_of
from sandbox.glsl.parsing.expression_parser import END, ExpressionParser, UnreadableError
from sandbox.glsl.parsing.preprocessor import Preprocessor
from sandbox.glsl.parsing.syntax import Expression, Function, Jump, Variable
from sandbox.glsl.rewrite import Rewrite, for_each_member
from sandbox.glsl.source import Line, Place, built_in_code
from sandbox.glsl.tokens import OWN_PREFIX, Token, as_written
from sandbox.glsl.wrap_main import wrap_main

# The uniform that says which run's first four components are reported, or else one of these.
RUN = "sandbox_run"
LAST_RUN = -1
ALL_RUNS = -2  # `sandbox_page` then counts fours of components, through one run after another.
DRAW = "sandbox_draw"  # It is reported too, to tell one draw's pixels from another's.
KINDS = ("float", "int", "uint", "bool")  # as probe.glsl numbers them

_MOST_NAMES = 12
_OLD_NAMES = {COLOR_OUTPUT: "gl_FragColor"}


class ValueReport:
    """Making one rewrites the shader into `lines`. See probe.glsl for what they report."""

    def __init__(
        self, code: ParsedShader, place: Place, text: str, is_vertex: bool = False
    ) -> None:
        self._code = code
        points = points_after(code, place)
        if not points:
            raise CannotInstrumentError(f"{place} has no code that runs")
        self._text, self._expression = _parsed(code, place, text)
        point = self._point_among(points, place)
        types = Types(code.unit, point.token)
        self._refuse_side_effects(types)
        kind = types.of(self._expression)
        self.type = as_written(kind)
        keeping = for_each_member(code.unit, f"({self._text})", kind, _keeping)
        record = f"sandbox_begin(); {keeping}"
        rewrite = Rewrite(code.unit)
        point.insert(rewrite, record)
        skipping = self._jumps_past(point, place)
        code.before_jumps(rewrite, point.function, lambda jump: record if jump in skipping else "")
        if is_vertex:
            ours = map(Line, built_in_code("vertex_probe.glsl"))
            body = wrap_main(rewrite.lines(), "sandbox_about = vec4(0.0);", "")
            self.lines = [*code.header, *ours, *body]
        else:
            self.lines = code.instrumented(
                rewrite, built_in_code("probe.glsl"), "", "sandbox_report();"
            )

    def _point_among(self, points: list[Point], place: Place) -> Point:
        """The best point at which each name means the variable that it last means on the line."""
        unit = self._code.unit
        meant = {}
        for name in self._names():
            known = [unit.variable_at(name, point.token) for point in points]
            on_line = [each for each in known if each and place.is_of(each.line)]
            meant[name] = next(iter(on_line or filter(None, known)), None)
            if not meant[name]:
                raise InputError(_unknown(name, self._code, place))
        for point in points:
            if all(unit.variable_at(name, point.token) is each for name, each in meant.items()):
                return point
        raise InputError(f"{place} has {as_written(' and '.join(meant))}, but never at once")

    def _names(self) -> list[str]:
        names = (each.text for each in self._expression.walk() if each.kind == "name")
        return [name for name in names if name not in ("true", "false") and name[:3] != "gl_"]

    def _jumps_past(self, point: Point, place: Place) -> set[Jump]:
        """The jumps that leave the line before the point, and have the same variables in scope."""
        unit = self._code.unit
        found = set()
        for jump, target in jumps_of(point.function).items():
            is_on_line = place.is_of(unit.line_of(jump)) or jump.end == point.end
            skips = jump.end <= point.end and target.holds(point.token)
            has_variables = all(
                unit.variable_at(name, jump.start) is unit.variable_at(name, point.token)
                for name in self._names()
            )
            if is_on_line and skips and has_variables:
                found.add(jump)
        return found

    def _refuse_side_effects(self, types: Types) -> None:
        for each in self._expression.walk():
            function = types.called(each)
            if each.target or (function and self._has_side_effects(function)):
                what = as_written(each.text)
                raise InputError(f"{what} changes a variable, so the shader would go another way")

    def _has_side_effects(self, function: Function) -> bool:
        code = self._code
        if any(each.is_output for each in function.parameters):
            return True
        bodies = (reached.body for reached in code.reached_from(function))
        expressions = (each for body in bodies for each in body.walk_expressions())
        changed = {variable for each in expressions for variable in code.types.changed_by(each)}
        return not changed.isdisjoint(code.unit.globals)


def variables_at(code: ParsedShader, place: Place) -> list[str]:
    """The variables in scope after a line: those it sets, those it reads, and then the rest."""
    unit = code.unit
    points = points_after(code, place)
    known: dict[str, Variable] = {}
    for name in unit.variables:
        found = next(filter(None, (unit.variable_at(name, p.token) for p in points)), None)
        is_authors = found and (found.line.path or (name == COLOR_OUTPUT and _sets_color(code)))
        if found and name and is_authors and "sampler" not in found.type:
            known[name] = found
    named = [unit.tokens[n].text for n in code.tokens_on(place)]
    assigned = [name for name, variable in known.items() if place.is_of(variable.line)]
    for point in points[:1]:
        for each in point.function.body.walk_expressions():
            if each.kind == "assignment" and place.is_of(unit.line_of(each)):
                assigned.append(each.operands[0].root.text)
    nearest_first = sorted(known, key=lambda name: -known[name].start)
    ordered = dict.fromkeys([*reversed(assigned), *named, *nearest_first])
    return [_OLD_NAMES.get(name) or as_written(name) for name in ordered if name in known]


def _sets_color(code: ParsedShader) -> bool:
    """Whether the author's own code names `gl_FragColor`."""
    return any(token.text == COLOR_OUTPUT and token.line.is_authors for token in code.unit.tokens)


def _parsed(code: ParsedShader, place: Place, text: str) -> tuple[str, Expression]:
    """Parse the user's expression, with that line's macros and the shader's renamed names."""
    unit = code.unit
    definitions = [line for line in code.definitions if not place.comes_before(line)]
    own = unit.variables.keys() | {function.name for function in unit.functions}
    own |= {field.name for fields in unit.structs.values() for field in fields}
    new_names = {as_written(name): name for name in own if name.startswith(OWN_PREFIX)}
    text_of_line = " ".join(text.split()).removesuffix(";").replace("#", "?")
    line = Line(in_strict_words(text_of_line))
    refusal = InputError(f"{text!r} is not a GLSL expression")
    try:
        tokens = Preprocessor({}).run([*definitions, line]) or [Token(";", line)]
        tokens = [Token(new_names.get(token.text, token.text), line) for token in tokens]
        parser = ExpressionParser(tokens)
        expression = parser.assignment()
    except (UnreadableError, SandboxError):
        raise refusal from None
    if parser.word != END:
        raise refusal
    return " ".join(token.text for token in tokens), expression


def _keeping(value: str, kind: str) -> str:
    """Statements that keep each component of a scalar, a vector or a matrix."""
    if is_matrix(kind):
        return "".join(f"sandbox_keep({value}[{n}]); " for n in range(length_of(kind)))
    if base_of(kind) is None:
        raise InputError(f"a {kind} has no value to show")
    return f"sandbox_keep({value}); "


def _unknown(name: str, code: ParsedShader, place: Place) -> str:
    names = variables_at(code, place)
    hints = get_close_matches(as_written(name), names) or names[:_MOST_NAMES]
    advice = f"; try {', '.join(hints)}" if hints else ""
    return f"{place} has no variable {as_written(name)}{advice}"
