"""Integrals, their differentials and their regions."""

import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING

from vsderive.language.latex import sets, symbols
from vsderive.language.tree import Node, product

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser


def _is_d(token: Node) -> bool:
    return token.value == "d" and token.kind in ("letter", "sign")


def at_differential(parser: "Parser") -> bool:
    """Whether the dx of a pending integral starts here. A declared d is a factor where it can be one."""
    if not (parser.enclosure.integrals and _is_d(parser.peek()) and parser.peek(1).kind == "letter"):
        return False
    if parser.peek().kind == "sign" or "d" not in parser.scope.names:
        return True
    count = 1
    while _is_d(parser.peek(2 * count)) and parser.peek(2 * count + 1).kind == "letter":
        count += 1
    after = parser.peek(2 * count)
    goes_on = after.kind in ("letter", "word", "digit") or parser.at("^", "(", r"\frac", ahead=2 * count)
    return count <= parser.enclosure.integrals and not goes_on


def _differential(parser: "Parser") -> Node:
    """The variable of dx, or the call of dF(x)."""
    parser.take()
    variable = symbols.variable(parser)
    if variable.value == "e" and "e" not in parser.scope.names:
        raise variable.error("e is Euler's number unless it is declared")
    if not (parser.at("(") and parser.peek(1).kind == "letter" and parser.at(")", ahead=2)):
        return variable
    if not symbols.is_callable(parser, variable):
        raise variable.error(f"{variable.value} is not a function here", 'Declare it as a "real function".')
    return symbols.called(parser, variable)


def numerator(parser: "Parser", sign: Node, tokens: list[Node]) -> Node:
    r"""The top of a fraction, which may hold the differential, as in \int \frac{x\,dx}{1+x}."""
    outer = parser.enclosure

    def rule() -> Node:
        parser.enclosure.integrals = outer.integrals
        top = sign.make("number", "1") if at_differential(parser) else parser.sum()
        while at_differential(parser):
            outer.differentials.append(_differential(parser))
        return top

    return parser.within(tokens, rule)


def _integral(parser: "Parser") -> Node:
    sign, enclosure = parser.take(), parser.enclosure
    (named, ends), count = _region(parser, sign), sign.value.count("i")
    enclosure.integrals += count
    node = None if at_differential(parser) else parser.sum()
    for _ in range(count):
        if not (enclosure.differentials or at_differential(parser)):
            raise parser.unexpected(r"the differential of the integral, such as \,dx")
        variable = enclosure.differentials.pop(0) if enclosure.differentials else _differential(parser)
        enclosure.integrals -= 1
        node = node or _after_differential(parser, variable)
        if variable.kind != "name":  # dF(x) is F'(x) dx
            node = product([node, variable.make("prime", None, variable, variable.make("number", "1"))], "**")
            variable = variable.children[0]
        if named and named.value != variable.value:
            raise named.error(f"this integral is over {variable.value}, not {named.value}")
        parser.integrated = variable
        extent = sign.make("tuple", None, variable, *(ends or _whole(parser, variable)))
        node = sign.make("builtin", "Integral", node, extent)
    if not enclosure.integrals and _is_d(parser.peek()) and parser.peek(1).kind == "letter":
        raise parser.peek().error("this differential has no integral sign")
    return node  # type: ignore[return-value]


def _after_differential(parser: "Parser", variable: Node) -> Node:
    r"""The integrand of \int dx \, g(x), or the 1 of \int dx."""
    if not parser.at_factor():
        return variable.make("number", "1")
    with parser.nested():
        return parser.rest_of_term(variable)


def check_closed(integral: Node, factor: Node) -> None:
    """A factor after the differential must not look like part of the integrand."""
    variable = integral.children[1].children[0]
    for use in factor.free_names():
        if use.value == variable.value:
            message = f"it is not clear whether this {use.value} is inside the integral before it"
            raise use.error(message, "Put the factor before the differential, or before the integral sign.")


def _region(parser: "Parser", sign: Node) -> tuple[Node | None, list[Node]]:
    """The variable, if the scripts name one, and the limits, if there are any."""
    found = parser.scripts()
    below = found.get("_", [])
    spelt = "".join(token.value for token in below if token.value not in ("{", "}"))
    if len(found) == 2:
        low, high = (parser.within(found[script], parser.comparison) for script in "_^")
        named, low = low.children if low.value == "==" else (None, low)
        return named, [low, high.children[1] if named and high.value == "==" else high]
    if not found:
        return None, []
    if spelt in ("ℝ", "ℝ^+", "ℝ_+"):
        low, high = _real_line(sign)
        return None, [low if spelt == "ℝ" else sign.make("number", "0"), high]
    if sets.is_interval(below):
        return None, list(parser.within(below[1:-1], lambda: _pair(parser)).children)
    if below and (region := _solved(parser.within(below, parser.comparison))):
        return region
    raise sign.error("an integral needs both its limits", r"Write \int_a^b.")


def _pair(parser: "Parser") -> Node:
    low = parser.sum()
    return parser.expect(",").make("tuple", None, low, parser.sum())


def _solved(condition: Node) -> tuple[Node, list[Node]] | None:
    """The interval of u > a, u < b or |u| < 1. Between symbols, the region could be empty, and so is not read."""
    if condition.kind != "compare" or condition.value[0] not in "<>":
        return None
    (variable, end), (low, high) = condition.children, _real_line(condition)
    if variable.value == "bars" and condition.value[0] == "<" and end.kind == "number":
        return variable.children[0], [end.make("sum", "-", end), end]
    return (variable, [end, high] if condition.value[0] == ">" else [low, end]) if variable.kind == "name" else None


def _real_line(place: Node) -> list[Node]:
    return [place.make("sum", "-", place.make("constant", "oo")), place.make("constant", "oo")]


def _whole(parser: "Parser", variable: Node) -> list[Node]:
    """With no limits, an integral runs over all that its variable is declared to be."""
    parser.unlimited.append(variable)
    if declared := parser.scope.variables.get(variable.value):
        return [variable.make("ready", declared.low), variable.make("ready", declared.high)]
    return _real_line(variable)


def functional(parser: "Parser") -> Node | None:
    r"""R(g) is the integral of g**2, and \mu_2(g) that of u**2 g. Of the kernel K, they may be declared constants."""
    start, sign, scope = parser.index, parser.peek(), parser.scope
    if sign.kind != "letter" or sign.value not in ("R", "mu"):
        return None
    name = symbols.variable(parser).value
    is_moment = name.startswith("mu_") and name[3:].isdecimal()
    function, primes = (
        parser.peek(1),
        next(number for number in itertools.count() if not parser.at("'", ahead=2 + number)),
    )
    is_bracketed = parser.at("(") and parser.at(")", ahead=2 + primes)
    applies = (name == "R" or is_moment) and is_bracketed and function.value in scope.functions
    if not applies or scope.is_function(name) or (name in scope.names and function.value == "K" and not primes):
        parser.index = start
        return None
    parser.index += primes + 3
    variable = sign.make("name", "u")
    value = function.make("call", function.value, variable)
    value = sign.make("prime", None, value, sign.make("number", str(primes))) if primes else value
    power = sign.make("power", None, variable if is_moment else value, sign.make("number", name[3:] or "2"))
    extent = sign.make("tuple", None, variable, *_domain(parser, function))
    return sign.make("builtin", "Integral", product([power, value], "**") if is_moment else power, extent)


def _domain(parser: "Parser", function: Node) -> list[Node]:
    if ends := parser.scope.functions[function.value].density_on:
        return [function.make("ready", end) for end in ends]
    point = parser.scope.variables.get("x")
    if point and not (point.low.is_infinite and point.high.is_infinite) and function.value != "K":
        raise function.error("this could be over the whole line, or over the range of x", "Write out the integral.")
    return _real_line(function)


def check_definite(parser: "Parser", equation: Node) -> None:
    free = {use.value for use in equation.free_names()}
    for variable in parser.unlimited:
        if variable.value in free:
            message = f"with no limits, and {variable.value} also outside it, this could be an antiderivative"
            raise variable.error(message, "Give the integral its limits.")
    parser.unlimited.clear()


FORMS: dict[str, Callable[["Parser"], Node]] = dict.fromkeys((r"\int", r"\iint", r"\iiint"), _integral)
