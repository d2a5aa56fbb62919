"""Integrals, their differentials and their regions."""

from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING

from vsderive.language.latex import calls, dots, series, sets, subscripts, symbols
from vsderive.language.latex.ambiguities import ONE_SIDED
from vsderive.language.latex.policy import MalformedError, Strict
from vsderive.language.latex.tokens import Token
from vsderive.language.tree import Node, product

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser

_WORDS = ("word", "prose")


def is_d(token: Token) -> bool:
    return token.value == "d" and token.kind in ("letter", "sign")


def at_differential(parser: "Parser") -> bool:
    """Whether the dx of a pending integral starts here. A declared d is a factor where it can be one."""
    if not (parser.enclosure.integrals and is_d(parser.peek())):
        return False
    if not symbols.at_variable(parser, 1):
        is_factor = not parser.policy.is_lenient or (parser.policy.has_role("d") and not parser.policy.is_function("d"))
        is_last = not any(map(is_d, parser.tokens[parser.index + 1 :]))
        is_bracket = parser.at("(", "[", ahead=1) and is_last
        ends_side = parser.policy.is_lenient and parser.tokens[-2].sign in (")", "]")
        return parser.peek().kind == "sign" or (is_bracket and (ends_side or not is_factor))
    if parser.peek().kind == "sign" or "d" not in parser.policy.names:
        return True
    count = 1
    while is_d(parser.peek(2 * count)) and parser.peek(2 * count + 1).kind == "letter":
        count += 1
    after = parser.peek(2 * count)
    goes_on = after.kind in ("letter", "word", "digit") or parser.at("^", "(", r"\frac", ahead=2 * count)
    return count <= parser.enclosure.integrals and not goes_on


def _differential(parser: "Parser") -> Node:
    """The variable of dx, the call of dF(x), or the expression of d(a x)."""
    parser.take()
    if parser.policy.is_lenient and parser.at("(", "["):
        inside = parser.bracketed()
        parser.index += len(inside) + 2
        return parser.within(inside, parser.sum)
    variable = symbols.variable(parser)
    if parser.at("^", "!", "'"):
        message = "this could belong to the variable, as in a variance, or to the whole integral"
        raise parser.peek().error(message, "Give the variable a name of its own, or put the integral in brackets.")
    if not (parser.at("(") and parser.peek(1).kind == "letter" and parser.at(")", ahead=2)):
        return variable
    if not parser.policy.is_function((variable.children[0] if variable.kind == "index" else variable).value):
        raise variable.error(f"{variable.value} is not a function here", 'Declare it as a "real function".')
    parser.policy.convention("dF(x) is F'(x) dx")
    return calls.called(parser, variable)


def numerator(parser: "Parser", sign: Node, tokens: list[Token]) -> Node:
    r"""The top of a fraction, which may hold the differential, as in \int \frac{x\,dx}{1+x}."""
    outer = parser.enclosure

    def rule() -> Node:
        parser.enclosure.integrals = outer.integrals * any(map(is_d, tokens))
        top = sign.make("number", "1") if at_differential(parser) else parser.sum()
        while at_differential(parser):
            outer.differentials.append(_differential(parser))
        return top

    return parser.within(tokens, rule)


def _integral(parser: "Parser") -> Node:
    sign, enclosure = parser.take(), parser.enclosure
    (named, ends), count = _region(parser, sign), sign.value.count("i")
    if count == 1 and not any(map(is_d, parser.tokens[parser.index :])):
        return _without_differential(parser, sign, ends)
    enclosure.integrals += count
    with parser.restoring():
        parser.open_integrals += ("",)
        node = None if at_differential(parser) else parser.sum()
    for _ in range(count):
        if not (enclosure.differentials or at_differential(parser)):
            raise parser.unexpected(r"the differential of the integral, such as \,dx")
        variable = enclosure.differentials.pop(0) if enclosure.differentials else _differential(parser)
        enclosure.integrals -= 1
        node = _with_divisor(parser, node, variable, ends) or _after_differential(parser, variable)
        if variable.kind not in ("name", "index") and not (
            variable.kind == "call" and variable.children[-1].kind == "name"
        ):
            expression, variable = variable, _changing(parser, variable, node)
            node = product([node, variable.make("builtin", "diff", expression, variable)], "**")
        elif variable.kind == "call":  # dF(x) is F'(x) dx
            _check_no_jump(parser, variable)
            node = product([node, variable.make("prime", None, variable, variable.make("number", "1"))], "**")
            variable = variable.children[-1]
        if named and not dots.same(named, variable):
            raise named.error(f"this integral is over {variable.value}, not {named.value}")
        parser.integrated = variable
        node = sign.make("builtin", "Integral", node, _extent(parser, variable, ends, node, count))
    if not enclosure.integrals and is_d(parser.peek()) and parser.peek(1).kind == "letter":
        raise parser.peek().error("this differential has no integral sign")
    return node  # type: ignore[return-value]


def _check_no_jump(parser: "Parser", integrator: Node) -> None:
    """F'(x) dx would lose the mass at a jump of F."""
    definitions = parser.policy.scope.definitions if isinstance(parser.policy, Strict) else {}
    pending, seen = [integrator], set()
    while pending:
        for part in pending.pop().walk():
            if part.value in ("Indicator", "Piecewise", "Heaviside", "sign", "floor", "ceiling", "frac", "Mod"):
                raise integrator.error(
                    f"{integrator.value} may jump", "Write its jumps as a sum, and the rest with dx."
                )
            if part.kind in ("name", "call") and part.value in definitions and part.value not in seen:
                seen.add(part.value)
                pending.append(definitions[part.value].body)


def _changing(parser: "Parser", expression: Node, integrand: Node) -> Node:
    """The t of d(x - t h): its only name, the one that is a function's whole argument, or one with a d elsewhere."""
    names = {use.value: use for use in expression.free_names() if use.kind == "name"}
    others = {after.value for token, after in pairwise(parser.everything) if is_d(token)}
    arguments = {each.value for part in integrand.walk() if part.kind == "call" for each in part.children}
    found = [name for name in names if name in arguments] or [name for name in names if name in others]
    found = list(names) if len(names) == 1 else found
    if len(found) > 1:
        found = [name for name in found if name != getattr(parser.integrated, "value", None) and name != "x"]
    if len(found) != 1 or any(map(parser.policy.is_matrix, names)):
        raise expression.error("it is not clear which variable this differential is of")
    parser.policy.doubt(expression, "", None, f"the limits of the integral are those of {found[0]}")
    return names[found[0]]


def _extent(parser: "Parser", variable: Node, ends: list[Node], integrand: Node, count: int) -> Node:
    if not parser.policy.is_lenient:
        return variable.make("tuple", None, variable, *(ends or _whole(parser, variable, integrand)))
    is_used = any(dots.same(part, variable) for part in integrand.walk())
    shows_arguments = variable.value in tuple("stuvwxyz") and any(part.kind == "call" for part in integrand.walk())
    if (len(ends) < 2 and not (is_used or shows_arguments) and integrand.kind != "number") or (
        count > 1 and len(ends) == 1
    ):
        raise variable.error("this could be a measure, or a region in several variables")  # \int f \, d\mu
    return variable.make("tuple", None, variable, *ends)


def _without_differential(parser: "Parser", sign: Token, ends: list[Node]) -> Node:
    r"""\int K^2 f is over the argument that its functions lack. With arguments, the dx has been forgotten."""
    point, outer = parser.fresh_variable(sign), parser.point
    parser.point = point
    try:
        body = parser.rest_of_term()
    finally:
        parser.point = outer
    if any(part is point for part in body.walk()) and not any(
        part.kind == "name" and part is not point
        for call in body.walk()
        if call.kind == "call"
        for part in call.children
    ):
        for use in body.free_names():
            if use is not point and use.kind == "name" and use.value in tuple("stuvwxyz"):
                message, advice = "this could be the variable of the integral", r"Write its differential, such as \,dx."
                parser.policy.doubt(use, message, advice, f"{use.value} is a constant in an integral with no dx")
        line = [] if parser.policy.is_lenient else real_line(sign)
        return sign.make("builtin", "Integral", body, sign.make("tuple", None, point, *(ends or line)))
    message, place = r"expected the differential of the integral, such as \,dx", parser.peek()
    has_own_mark = any(
        (token.sign[1:].isalpha() and "d" in token.sign.lower()) or (token.kind in _WORDS and token.value[:1] == "d")
        for token in parser.tokens
    )
    is_sure = (ends or any(part.kind == "call" for part in body.walk())) and not has_own_mark
    raise (
        MalformedError(message, place.source, sign.position)
        if is_sure and parser.policy.is_lenient
        else place.error(message)
    )


def _with_divisor(parser: "Parser", integrand: Node | None, variable: Node, ends: list[Node]) -> Node | None:
    r"""The divisors of \int dx/g(x) and of \int g(t) \, dt/t belong to the integrand."""
    is_own = parser.peek(1).value == variable.value and integrand and integrand.kind != "sum"
    if not parser.at("/") or (integrand and not is_own) or any(series.uses(end, [variable]) for end in ends):
        return integrand
    one, divisor = parser.take().make("number", "1"), parser.factor()
    if parser.at_factor():
        raise parser.peek().error("it is not clear whether this is in the denominator", r"Use \frac or brackets.")
    return product([integrand or one, divisor], "*/")


def _after_differential(parser: "Parser", variable: Node) -> Node:
    r"""The integrand of \int dx \, g(x), or the 1 of \int dx."""
    if not parser.at_factor():
        return variable.make("number", "1")
    with parser.restoring(), parser.nested():
        parser.open_integrals += (variable.value,)
        return parser.rest_of_term(variable)


def check_closed(parser: "Parser", factors: list[Node]) -> None:
    """A factor after a differential must not look like part of the integrand."""
    variables: set[str] = set()
    for factor in factors:
        for use in (use for use in (factor.free_names() if variables else ()) if use.value in variables):
            message = f"it is not clear whether this {use.value} is inside the integral before it"
            advice = "Put the factor before the differential, or before the integral sign."
            parser.policy.doubt(use, message, advice, "an integral ends at its differential")
        is_bare = factor in parser.bare_integrals
        while is_bare and factor.value == "Integral":
            variables.add(factor.children[1].children[0].value)
            factor = factor.children[0]


def end_of_range(parser: "Parser", script: list[Token], is_of_integral: bool = False) -> Node:
    """An end of an integral or of a bar. To an integral, 1^- is 1, and so is t^- the same as a positive t."""
    spelt = [token.sign for token in script[-4:]]
    count = 2 if spelt[-2:] in (["^", "+"], ["^", "-"]) else 4 * (spelt in (list("^{+}"), list("^{-}")))
    if 0 < count < len(script) and script[-count - 1].sign != ")":
        point = parser.within(script[:-count], parser.comparison)
        declared = parser.policy.variables.get(point.value) if point.kind == "name" else None
        if is_of_integral and (point.kind == "number" or (declared and declared.symbol.is_nonnegative)):
            return point
        parser.policy.doubt(script[-count], *ONE_SIDED)
    return parser.within(script, parser.comparison)


def _region(parser: "Parser", sign: Node) -> tuple[Node | None, list[Node]]:
    """The variable, if the scripts name one; and the limits, or a set, if there are any."""
    found = parser.scripts()
    below = found.get("_", [])
    spelt = "".join(token.value for token in below if token.value not in ("{", "}"))
    if len(found) == 2:
        low, high = (end_of_range(parser, found[script], is_of_integral=True) for script in "_^")
        named, low = low.children if low.value == "==" else (None, low)
        return named, [low, high.children[1] if named and high.value == "==" else high]
    if not found:
        return None, []
    if spelt in ("ℝ", "ℝ^+", "ℝ_+"):
        low, high = real_line(sign)
        return None, [low if spelt == "ℝ" else sign.make("number", "0"), high]
    if sets.is_interval(below):
        low, high = parser.within(below[1:-1], lambda: _pair(parser)).children
        is_plain = parser.policy.is_lenient or not (low.free_names() or high.free_names())
        is_plain |= any(part.value == "oo" for end in (low, high) for part in end.walk())
        return None, [low, high if is_plain else high.make("builtin", "Max", high, low)]  # a set has no direction
    if sets.holds_condition(below) and (region := _solved(parser.within(below, parser.comparison))):
        declared = parser.policy.variables.get(region[0].value)
        own = (declared.low, declared.high) if declared else ()
        if any(end.is_finite and not sets.is_finite(read) for end, read in zip(own, region[1], strict=False)):
            raise sign.error(f"this could run on, or end with the range of {region[0].value}", r"Write \int_a^b.")
        return region
    if not below:
        raise sign.error("an integral needs both its limits", r"Write \int_a^b.")
    parser.policy.unknown(sign, "an integral needs both its limits", r"Write \int_a^b.")
    return None, subscripts.guessed_whole(parser, below)


def _pair(parser: "Parser") -> Node:
    low = parser.sum()
    return parser.expect(",").make("tuple", None, low, parser.sum())


def _solved(condition: Node) -> tuple[Node, list[Node]] | None:
    """The interval of u > a, u < b or |u| < 1. Between symbols, the region could be empty, and so is not read."""
    if condition.kind != "compare" or condition.value[0] not in "<>":
        return None
    (variable, end), (low, high) = condition.children, real_line(condition)
    if variable.value == "bars" and condition.value[0] == "<" and end.kind == "number":
        return variable.children[0], [end.make("sum", "-", end), end]
    return (variable, [end, high] if condition.value[0] == ">" else [low, end]) if variable.kind == "name" else None


def real_line(place: Node) -> list[Node]:
    return [place.make("sum", "-", place.make("constant", "oo")), place.make("constant", "oo")]


def _whole(parser: "Parser", variable: Node, integrand: Node) -> list[Node]:
    """With no limits, an integral runs over all that its variable is declared to be."""
    parser.unlimited.append(variable)
    if declared := parser.policy.variables.get(variable.value):
        assert isinstance(parser.policy, Strict)
        kernels = [use for use in integrand.free_names() if parser.policy.is_kernel(use.value)]
        is_centred = any(
            series.uses(use, [variable]) and all(part.kind != "sum" for part in use.walk()) for use in kernels
        )
        is_narrowed = any(
            fact.free == {declared.symbol} and str(fact.value)[0] in "<>" and not fact.has("declared")
            for fact in parser.policy.scope.facts
        )
        if is_narrowed or (is_centred and declared.low.is_nonnegative):
            raise variable.error(f"it is not clear over which values of {variable.value} this runs", r"Write \int_a^b.")
        return [variable.make("ready", declared.low), variable.make("ready", declared.high)]
    return real_line(variable)


def check_definite(parser: "Parser", sides: list[Node]) -> None:
    free = {use.value for side in sides for use in side.free_names()} if parser.unlimited else set()
    inside = {part for side in sides for part in side.walk()} if free else set()
    for variable in parser.unlimited:
        if variable.value in free and variable in inside:
            message = f"with no limits, and {variable.value} also outside it, this could be an antiderivative"
            raise variable.error(message, "Give the integral its limits.")


FORMS: dict[str, Callable[["Parser"], Node]] = dict.fromkeys((r"\int", r"\iint", r"\iiint"), _integral)
