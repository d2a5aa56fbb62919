"""The forms that bind a variable: integrals, sums, products, limits, derivatives and substitutions."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import sympy as sp

from vsderive.errors import InputError
from vsderive.language import limits
from vsderive.language.derivatives import differentiate, is_regular, kinks
from vsderive.language.requirements import Range
from vsderive.language.tree import Node, spell

if TYPE_CHECKING:
    from vsderive.language.builder import Builder

_SUMS = ("Sum", "Product", "summation", "product")


def as_real(expression: sp.Expr) -> sp.Expr:
    """Drop the real and imaginary parts that sympy adds when it cannot see that a value is real."""
    if expression.has(sp.I) or not expression.has(sp.re, sp.im, sp.conjugate):
        return expression
    return expression.replace(sp.im, lambda z: sp.S.Zero).replace(sp.re, sp.Id).replace(sp.conjugate, sp.Id)


def _variable_name(node: Node) -> str:
    if node.kind != "name":
        raise node.error("expected the name of a variable")
    return str(node.value)


@contextmanager
def _bound(builder: "Builder", name: str, **assumptions: bool) -> Iterator[sp.Symbol]:
    """A new variable, which shares neither the identity nor the assumptions of another with its name."""
    place = builder.place
    assumptions = {"real": True} | {fact: True for fact, holds in assumptions.items() if holds}
    if builder.knows(name):  # the same index for the same depth makes equal formulas equal
        symbol = sp.Dummy(name, dummy_index=place.binders, **assumptions)
    else:
        symbol = sp.Symbol(name, **assumptions)
    local = place.local | {name: symbol}
    with builder.inside(local=local, parameters=place.parameters - {name}, binders=place.binders + 1):
        yield symbol


def _over_ranges(builder: "Builder", node: Node, operator: type) -> sp.Expr:
    discrete, ranges = operator is not sp.Integral, []
    with ExitStack() as stack:
        for bounds in reversed(node.children[1:]):  # the last range is the outermost
            if bounds.kind not in ("tuple", "list") or len(bounds.children) != 3:
                raise bounds.error("expected a variable with both its limits", "Write (x, low, high).")
            low, high = map(builder.scalar, bounds.children[1:])
            if discrete:
                _check_counting(builder, bounds, low, high)
            signs = {"positive": low.is_positive, "nonnegative": low.is_nonnegative} if discrete else {}
            symbol = stack.enter_context(_bound(builder, _variable_name(bounds.children[0]), integer=discrete, **signs))
            extent = Range(symbol, low, high, "sum" if discrete else "integral")
            stack.enter_context(builder.inside(ranges=(*builder.place.ranges, extent)))
            ranges.append((symbol, low, high))
        body = builder.scalar(node.children[0])
    result = operator(body, *reversed(ranges))
    if isinstance(body, operator):  # sympy has merged the two, so the inner one did not cancel
        builder.requirements[:] = [r for r in builder.requirements if (r.expression, r.need) != (body, "finite")]
    if result.has(sp.oo, -sp.oo) or (isinstance(result, sp.Integral) and not is_regular(result)):
        builder.require(node, result, "finite")
    return result


def _check_counting(builder: "Builder", bounds: Node, low: sp.Expr, high: sp.Expr) -> None:
    for end, node in zip((low, high), bounds.children[1:], strict=True):
        if not (end.is_integer or end.is_infinite or isinstance(end, sp.floor | sp.ceiling)):
            raise node.error("this limit is not known to be an integer", 'Declare it an "integer", or use floor(...).')
    count = high - low + 1
    if count.is_extended_negative:
        raise bounds.error("these limits are reversed", "Put the lower limit first.")
    builder.require(bounds, count, "ordered")


def _limit(builder: "Builder", node: Node) -> sp.Expr:
    body, variable, target = node.children[:3]
    name, point = _variable_name(variable), builder.scalar(target)
    side = _side(builder, node, point)
    builder.explicit[node] = node.make("builtin", "Limit", body, variable, target)
    if not point.is_infinite:
        builder.explicit[node] = node.make("builtin", "Limit", body, variable, target, node.make("string", side))
    declared = builder.scope.variables.get(name)
    integer = bool(point.is_infinite) and (_counts_terms(body, name) or bool(declared and declared.integer))
    positive = point.is_extended_positive or (point.is_zero and side == "+")
    negative = point.is_extended_negative or (point.is_zero and side == "-")
    with (
        _bound(builder, name, integer=integer, positive=positive, negative=negative) as symbol,
        builder.inside(ranges=(*builder.place.ranges, Range(symbol, point, point, "limit"))),
    ):
        result = sp.Limit(builder.scalar(body), symbol, point, side)
    builder.require(node, result, "finite")
    return result


def _side(builder: "Builder", node: Node, point: sp.Expr) -> str:
    """As written; else the one side that the declaration allows; else sympy's default, from above."""
    written = node.children[3] if len(node.children) == 4 else None
    if written and (written.kind != "string" or written.value not in ("+", "-", "+-")):
        raise written.error('the direction of a limit is "+", "-" or "+-"')
    if written and written.value != "+-":
        return str(written.value)
    declared = builder.scope.variables.get(node.children[1].value)
    if declared and point in (declared.low, declared.high):
        return "+" if point == declared.low else "-"
    return "+-" if written else "+"


def _counts_terms(body: Node, name: str) -> bool:
    sums = [node for node in body.walk() if node.kind in ("call", "builtin") and node.value in _SUMS]
    return any(use.value == name for node in sums for bounds in node.children[1:] for use in bounds.free_names())


def _substituted(builder: "Builder", name: str, value: sp.Expr, build: Callable[[], sp.Expr]) -> sp.Expr:
    """What `build` gives with a new variable for `name`, at `value`."""
    first = len(builder.requirements)
    if value.has(sp.Derivative) and limits.nesting(value) > limits.DERIVATIVE_NESTING:
        raise InputError(limits.past_limit("the nesting of derivatives in an argument", limits.DERIVATIVE_NESTING))
    with _bound(builder, name, positive=value.is_positive) as symbol:
        expression = build()
    for part in sp.postorder_traversal(expression):
        if (part.is_Pow or part.is_Function) and part.has(symbol) and not isinstance(part, sp.Piecewise):
            limits.check_application(part.func, tuple(argument.subs(symbol, value) for argument in part.args))
    builder.requirements[first:] = [item.at(symbol, value) for item in builder.requirements[first:]]
    if any(item.need == "smooth" and item.expression == 0 and not item.is_settled for item in builder.requirements):
        raise InputError("this derivative is taken at a kink, where it may not exist; write it as a Limit")
    return expression.subs(symbol, value)


def _subs(builder: "Builder", node: Node) -> sp.Expr:
    body, *pair = node.children
    names, points = (part.children if part.kind in ("tuple", "list") else (part,) for part in pair)
    if len(names) != len(points):
        raise node.error("Subs needs as many values as variables")
    values = dict(zip(map(_variable_name, names), map(builder.value, points), strict=True))
    return builder.with_arguments(values, body)


def _diff(builder: "Builder", node: Node) -> sp.Expr:
    body, *rest = node.children
    orders = _orders(builder, rest)

    def build(pending: list[str]) -> sp.Expr:
        if pending:  # differentiate by a real variable first, and put the parameter or the integer in afterwards
            value = builder.scalar(node.make("name", pending[0]))
            return _substituted(builder, pending[0], value, partial(build, pending[1:]))
        expression = builder.scalar(body)
        for variable, order in orders:
            expression = _derivative(builder, node, expression, _differentiable(builder, variable), order)
        return expression

    if not orders:
        raise node.error("say which variable to differentiate by", "Write diff(f(x), x).")
    held = {v.value for v, _ in orders if v.value in builder.place.parameters or builder.scalar(v).is_integer}
    return build(sorted(held))


def _orders(builder: "Builder", arguments: list[Node]) -> list[tuple[Node, sp.Expr]]:
    """The variables and orders of diff(e, x, y), diff(e, x, 2) or diff(e, (x, 2))."""
    orders: list[tuple[Node, sp.Expr]] = []
    for previous, argument in zip([None, *arguments], arguments, strict=False):
        if argument.kind == "tuple" and len(argument.children) == 2:
            _variable_name(argument.children[0])
            orders.append((argument.children[0], builder.scalar(argument.children[1])))
        elif previous and previous.kind == "name" and _is_order(builder, argument):
            orders.append((orders.pop()[0], builder.scalar(argument)))
        else:
            _variable_name(argument)
            orders.append((argument, sp.S.One))
    return orders


def _is_order(builder: "Builder", argument: Node) -> bool:
    if argument.kind != "name":
        return True
    value = builder.scalar(argument)
    if value.is_integer and not (value.is_number and argument.value not in builder.place.parameters):
        advice = f"Write diff(f, (x, {argument.value})) for an order, or one diff inside another."
        raise argument.error("this could be an order or a second variable", advice)
    return bool(value.is_Integer)


def _differentiable(builder: "Builder", variable: Node) -> sp.Symbol:
    symbol = builder.build(variable)
    if not isinstance(symbol, sp.Symbol) or (
        variable.value in builder.scope.definitions and variable.value not in builder.place.local
    ):
        raise variable.error(f"{variable.value} is not a variable, so nothing can be differentiated by it")
    return symbol


def _derivative(builder: "Builder", node: Node, expression: sp.Expr, symbol: sp.Symbol, order: sp.Expr) -> sp.Expr:
    if not (order.is_integer and order.is_nonnegative):
        raise node.error("the order of a derivative must be a nonnegative integer")
    if not order.is_Integer:
        return sp.Derivative(expression, (symbol, order))
    if order > limits.DERIVATIVE_ORDER:
        raise node.error(limits.past_limit("the order of this derivative", limits.DERIVATIVE_ORDER))
    for _ in range(order):
        builder.differentiated += builder.sizes.of(expression)
        if builder.differentiated > limits.DERIVATIVE_WORK:
            raise node.error(limits.past_limit("the size of these derivatives", limits.DERIVATIVE_WORK))
        for kink in kinks(expression, symbol):
            builder.require(node, kink, "smooth")
        expression = as_real(differentiate(expression, symbol))
    return expression


def prime(builder: "Builder", node: Node) -> sp.Expr:
    """f''(g): the derivative of f, taken at g."""
    call, order = node.children
    if len(call.children) != 1:
        raise node.error("a prime needs a function of one argument", "Write diff(f(x, y), x).")
    variable = node.make("name", "_t")  # no user can write this name, so it captures nothing
    at_variable = call.make(call.kind, call.value, variable)
    derivative = node.make("builtin", "diff", at_variable, node.make("tuple", None, variable, order))
    point, first = builder.scalar(call.children[0]), len(builder.requirements)
    if isinstance(point, sp.Symbol) and call.children[0].kind == "name":
        builder.explicit[node] = node.make("builtin", "diff", call, node.make("tuple", None, call.children[0], order))
    result = builder.with_arguments({variable.value: point}, derivative)
    builder.requirements[first:] = [replace(item, source=spell(node)) for item in builder.requirements[first:]]
    return result


FORMS: dict[str, Any] = {
    "Integral": (partial(_over_ranges, operator=sp.Integral), 2, 9),
    "Sum": (partial(_over_ranges, operator=sp.Sum), 2, 9),
    "Product": (partial(_over_ranges, operator=sp.Product), 2, 9),
    "Limit": (_limit, 3, 4),
    "diff": (_diff, 1, 20),
    "Subs": (_subs, 3, 3),
}
