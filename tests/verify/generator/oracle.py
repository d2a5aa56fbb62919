"""The exact value of a formula, by Python's own parser and fractions. It shares nothing with the checker or sympy."""

import ast
import functools
import itertools
import math
import operator
from fractions import Fraction

from .case import Discard

OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda a, b: Fraction(a) / b,
    ast.Pow: lambda a, b: Fraction(a) ** whole(b),
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.USub: operator.neg,
    ast.Invert: operator.not_,
    ast.Eq: operator.eq,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
FUNCTIONS = {
    "Abs": abs,
    "Min": min,
    "Max": max,
    "floor": math.floor,
    "ceiling": math.ceil,
    "frac": lambda a: a - math.floor(a),
    "sign": lambda a: (a > 0) - (a < 0),
    "Mod": lambda a, b: a % natural(b),
    "Indicator": int,
    "KroneckerDelta": lambda a, b: int(a == b),
    "Eq": operator.eq,
    "Ne": operator.ne,
    "binomial": lambda a, b: math.comb(natural(a), natural(b)),
    "factorial": lambda a: math.factorial(natural(a)),
    "harmonic": lambda a: sum(Fraction(1, k + 1) for k in range(natural(a))),
}
NODES_IN_A_CELL = 7  # exact for polynomials of degree 7


def whole(value):
    if value != int(value):
        raise Discard
    return int(value)


def natural(value):
    if value < 0:
        raise Discard
    return whole(value)


@functools.lru_cache(maxsize=256)
def parsed(text):
    return ast.parse(text, mode="eval").body


def value(text, point):
    """`point` gives numbers for variables, and callables for sequences and for forms of its own, such as E."""
    try:
        return evaluate(parsed(text), point)
    except ZeroDivisionError:
        raise Discard from None


def evaluate(node, point):
    match node:
        case ast.Name(name):
            return point[name]
        case ast.Constant(constant):
            return constant
        case ast.BinOp(left, operation, right):
            return OPERATORS[type(operation)](evaluate(left, point), evaluate(right, point))
        case ast.UnaryOp(operation, operand):
            return OPERATORS[type(operation)](evaluate(operand, point))
        case ast.Compare(left, operations, others):
            pairs = itertools.pairwise(evaluate(side, point) for side in [left, *others])
            return all(OPERATORS[type(operation)](*pair) for operation, pair in zip(operations, pairs, strict=True))
        case ast.BoolOp(ast.Or(), events):
            return any(evaluate(event, point) for event in events)
        case ast.Subscript(ast.Name(name), index):
            return point[name](whole(evaluate(index, point)))
        case ast.Call(ast.Name("Piecewise"), cases):
            return next(evaluate(case.elts[0], point) for case in cases if evaluate(case.elts[1], point))
        case ast.Call(ast.Name("Sum" | "Product" | "Integral" as kind), [body, ast.Tuple([ast.Name(name), *ends])]):
            low, high = (evaluate(end, point) for end in ends)
            return over_range(kind, lambda at: evaluate(body, point | {name: at}), low, high, point)
        case ast.Call(ast.Name(name), arguments) if name in FUNCTIONS:
            return FUNCTIONS[name](*(evaluate(argument, point) for argument in arguments))
        case ast.Call(ast.Name(name)):
            return point[name](node, point)
    raise NotImplementedError(ast.unparse(node))


def over_range(kind, body, low, high, point):
    if kind == "Integral":
        return integral(body, low, high, [at for at in point.values() if not callable(at)])
    if high < low - 1:
        raise Discard  # conventions differ on a reversed range
    return (sum if kind == "Sum" else math.prod)(map(body, range(whole(low), whole(high) + 1)))


def integral(body, low, high, others):
    """For a polynomial in pieces, whose breaks are at halves and at plus or minus the other variables."""
    if high < low:
        return -integral(body, high, low, others)
    halves = (Fraction(k, 2) for k in range(math.floor(2 * low), math.ceil(2 * high)))
    breaks = {low, high, *(at for at in [*halves, *others, *(-at for at in others)] if low < at < high)}
    cells = itertools.pairwise(sorted(breaks))
    return sum((b - a) * weight * body(a + (b - a) * node) for a, b in cells for node, weight in open_rule())


@functools.cache
def open_rule():
    """Newton-Cotes nodes inside (0, 1), each with the integral of its Lagrange polynomial."""
    nodes = [Fraction(k + 1, NODES_IN_A_CELL + 1) for k in range(NODES_IN_A_CELL)]
    rule = []
    for node in nodes:
        basis = [Fraction(1)]
        for other in set(nodes) - {node}:
            basis = [(a - other * b) / (node - other) for a, b in zip([0, *basis], [*basis, 0], strict=True)]
        rule.append((node, sum(coefficient / (k + 1) for k, coefficient in enumerate(basis))))
    return rule
