"""Integrals, sums, products, limits and derivatives, and how far to the right each reaches."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from vsderive.language.latex import symbols
from vsderive.language.tree import Node, product

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser

ARROWS = {r"\to": "+-", r"\downarrow": "+", r"\uparrow": "-"}
_BRACKET = "Put brackets around all that it applies to."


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
    parser.take()
    return symbols.variable(parser)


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
    ends, count = _ends(parser, sign), sign.value.count("i")
    enclosure.integrals += count
    node = sign.make("number", "1") if at_differential(parser) else parser.sum()
    for _ in range(count):
        if not (enclosure.differentials or at_differential(parser)):
            raise parser.unexpected(r"the differential of the integral, such as \,dx")
        variable = enclosure.differentials.pop(0) if enclosure.differentials else _differential(parser)
        if variable.value == "e" and "e" not in parser.scope.names:
            raise variable.error("e is Euler's number unless it is declared")
        node = sign.make(
            "builtin", "Integral", node, sign.make("tuple", None, variable, *(ends or _whole(parser, variable)))
        )
        enclosure.integrals -= 1
    if not enclosure.integrals and _is_d(parser.peek()) and parser.peek(1).kind == "letter":
        raise parser.peek().error("this differential has no integral sign")
    return node


def _ends(parser: "Parser", sign: Node) -> list[Node]:
    found = parser.scripts()
    if len(found) == 2:
        return [parser.within(found[script], parser.sum) for script in "_^"]
    if not found:
        return []
    region = found.get("_", [])
    if [token.value for token in region] == ["ℝ"]:
        return _real_line(sign)
    if len(region) > 4 and region[0].value in ("(", "[") and region[-1].value in (")", "]"):

        def pair() -> Node:
            low = parser.sum()
            return parser.expect(",").make("tuple", None, low, parser.sum())

        return list(parser.within(region[1:-1], pair).children)
    raise sign.error("an integral needs both its limits", r"Write \int_a^b.")


def _real_line(place: Node) -> list[Node]:
    return [place.make("sum", "-", place.make("constant", "oo")), place.make("constant", "oo")]


def _whole(parser: "Parser", variable: Node) -> list[Node]:
    """With no limits, an integral runs over all that its variable is declared to be."""
    parser.unlimited.append(variable)
    if declared := parser.scope.variables.get(variable.value):
        return [variable.make("ready", declared.low), variable.make("ready", declared.high)]
    return _real_line(variable)


def check_definite(parser: "Parser", equation: Node) -> None:
    free = {use.value for use in equation.free_names()}
    for variable in parser.unlimited:
        if variable.value in free:
            message = f"with no limits, and {variable.value} also outside it, this could be an antiderivative"
            raise variable.error(message, "Give the integral its limits.")
    parser.unlimited.clear()


def _series(parser: "Parser") -> Node:
    sign = parser.take()
    (variable, low, high), kept = _index_range(parser, sign)
    parser.indices.append(variable.value)
    start = parser.index
    body = _operand(parser, variable)
    parser.indices.pop()
    if sign.value == r"\prod" and body.kind == "product" and parser.tokens[start].value not in ("(", "[", r"\frac"):
        last = body.children[-1]
        if last.value in ("Product", "Sum") or variable.value not in {use.value for use in last.free_names()}:
            raise last.error("it is not clear whether this factor is inside the product", _BRACKET)
    name, neutral = ("Sum", "0") if sign.value == r"\sum" else ("Product", "1")
    for condition in kept:
        others = sign.make("tuple", None, sign.make("number", neutral), sign.make("constant", "True"))
        body = sign.make("builtin", "Piecewise", sign.make("tuple", None, body, condition), others)
    return sign.make("builtin", name, body, sign.make("tuple", None, variable, low, high))


def _operand(parser: "Parser", variable: Node) -> Node:
    """The rest of the term."""
    body = parser.peek().make("sum", parser.take().value, parser.product()) if parser.at("-") else parser.product()
    parser.enclosure.open_ended.append(variable)
    return body


def _index_range(parser: "Parser", sign: Node) -> tuple[tuple[Node, Node, Node], list[Node]]:
    """From i=1 below and n above, from k >= 0, or from 1 <= i <= n; and conditions after it, such as i != j."""
    kept: list[Node] = []

    def with_conditions() -> Node:
        bounds = below()
        while parser.accept(",", ";"):
            kept.append(parser.comparison())
        return bounds

    def below() -> Node:
        if parser.at("==", ">=", ahead=1):
            return parser.peek(1).make("tuple", None, symbols.variable(parser), parser.take(), parser.sum())
        return parser.comparison()

    found = parser.scripts()
    condition = parser.within(found["_"], with_conditions) if "_" in found else sign
    if condition.kind == "tuple":
        variable, relation, low = condition.children
        if "^" in found:
            return (variable, low, parser.within(found["^"], parser.sum)), kept
        if relation.value == ">=":
            return (variable, low, sign.make("constant", "oo")), kept
    if condition.kind == "and" and [step.value for step in condition.children] == ["<=", "<="] and "^" not in found:
        low, variable = condition.children[0].children
        return (variable, low, condition.children[1].children[1]), kept
    raise sign.error("this needs an index with both its limits", rf"Write {sign.value}_{{i=1}}^{{n}}.")


def _approach(parser: "Parser") -> Node:
    r"""x \to a, x \to a^+ or x \downarrow a, as (x, a, side)."""
    variable = symbols.variable(parser)
    if not parser.at(*ARROWS):
        raise parser.unexpected(r"\to")
    side, start = ARROWS[parser.take().value], parser.index
    while parser.peek().kind != "end":
        parser.take()
    point = parser.tokens[start : parser.index]
    for ending in (["^", "{", "+", "}"], ["^", "{", "-", "}"], ["^", "+"], ["^", "-"], ["+"], ["-"]):
        if [token.value for token in point[-len(ending) :]] == ending:
            side, point = "+" if "+" in ending else "-", point[: -len(ending)]
            break
    return variable.make("tuple", None, variable, parser.within(point, parser.sum), variable.make("string", side))


def _limit(parser: "Parser") -> Node:
    sign = parser.take()
    parser.expect("_")
    approach = parser.within(parser.argument_tokens(), lambda: _approach(parser))
    return sign.make("builtin", "Limit", _operand(parser, approach.children[0]), *approach.children)


def tending(parser: "Parser") -> Node:
    r"""The variable and its limit, from a closing "as h \to 0" or "(n \to \infty)"."""
    parser.accept("as")
    bracket, start = parser.accept("("), parser.index
    while not (
        parser.peek().kind == "end" or parser.at(";", ",", ")") or (parser.at(".") and parser.peek(1).kind != "digit")
    ):
        parser.take()
    approach = parser.within(parser.tokens[start : parser.index], lambda: _approach(parser))
    if bracket:
        parser.close(bracket, ")")
    if parser.tending and parser.tending.position < approach.position:
        raise approach.error("a formula can have only one such limit")
    return approach.make("tuple", None, *approach.children[:2])


def leibniz(parser: "Parser", sign: Node, above: list[Node], below: list[Node]) -> Node | None:
    r"""The derivative that a fraction such as \frac{d^2}{dx^2} or \frac{\partial f(x, y)}{\partial x} stands for."""
    mark = above[0].value if above else None
    if mark not in ("d", r"\partial") or len(below) < 2 or below[0].value != mark or below[1].kind != "letter":
        return None
    orders = parser.within(below, lambda: _variables(parser, mark)).children

    def top() -> Node:
        parser.take()
        _check_total(parser.argument() if parser.accept("^") else sign.make("number", "1"), orders)
        if function := symbols.lone_function(parser):
            return function
        return sign if parser.peek().kind == "end" else parser.product()

    operand = parser.within(above, top)
    if operand.kind == "function":
        operand = _with_arguments(parser, operand, orders, mark)
    return _derivative(sign, _differentiated(parser) if operand is sign else operand, orders)


def _variables(parser: "Parser", mark: str) -> Node:
    orders = []
    while parser.peek().value == mark:
        parser.take()
        variable = symbols.variable(parser)
        order = parser.argument() if parser.accept("^") else variable.make("number", "1")
        orders.append(variable.make("tuple", None, variable, order))
    return orders[0].make("tuple", None, *orders)


def _check_total(total: Node, orders: tuple[Node, ...]) -> None:
    counts = [order.children[1] for order in orders]
    if all(count.kind == "number" and count.value.isdigit() and len(count.value) < 9 for count in counts):
        agree = total.value == str(sum(int(count.value) for count in counts))
    else:
        agree = {use.value for use in total.free_names()} == {u.value for c in counts for u in c.free_names()}
    if not agree:
        raise total.error("the orders above and below the line differ")


def _with_arguments(parser: "Parser", function: Node, orders: tuple[Node, ...], mark: str) -> Node:
    r"""df/dx is of f(x); \frac{\partial m}{\partial x}(x, y) names its arguments."""
    variables = [order.children[0] for order in orders]
    if parser.at("("):
        call = symbols.called(parser, function)
        names = [argument.value for argument in call.children if argument.kind == "name"]
        if len(set(names)) == len(call.children) and all(variable.value in names for variable in variables):
            return call
    elif mark == "d" and len(variables) == 1:
        return function.make("call", function.value, *variables)
    raise function.error(
        f"the arguments of {function.value} are not clear", f"Write {function.value}(x) above the line."
    )


def _differentiated(parser: "Parser") -> Node:
    is_bracketed = parser.at("(", "[", r"\{")
    with parser.nested():
        run = parser.run()
    if (is_bracketed and len(run) > 1) or parser.at("*", "/") or any(f.value == "diff" for f in run[1:]):
        place = run[1] if len(run) > 1 else parser.peek()
        raise place.error("it is not clear whether the derivative reaches this far", _BRACKET)
    return product(run, "*" * len(run))


def _derivative(sign: Node, operand: Node, orders: tuple[Node, ...]) -> Node:
    plain = [order.children[0] if order.children[1].value == "1" else order for order in orders]
    return sign.make("builtin", "diff", operand, *plain)


def _partial(parser: "Parser") -> Node:
    r"""\partial_x^2 f(x)."""
    sign, found = parser.take(), parser.scripts()
    if "_" not in found:
        raise sign.error("this derivative names no variable", r"Write \frac{\partial f(x)}{\partial x}.")
    variable = parser.within(found["_"], lambda: symbols.variable(parser))
    order = parser.within(found["^"], parser.sum) if "^" in found else sign.make("number", "1")
    return _derivative(sign, _differentiated(parser), (sign.make("tuple", None, variable, order),))


FORMS: dict[str, Callable[["Parser"], Node]] = {
    **dict.fromkeys((r"\int", r"\iint", r"\iiint"), _integral),
    **dict.fromkeys((r"\sum", r"\prod"), _series),
    r"\lim": _limit,
    r"\partial": _partial,
}
