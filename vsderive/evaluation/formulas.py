"""Terms worked out from terms: derivatives, the definitions of functions, and the places where they break."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import reduce

from vsderive.functions import FUNCTIONS, Break
from vsderive.language.matrices import operation
from vsderive.language.terms import INFINITY, ONE, TERMS, TRUE, ZERO, Term, compared, number, times, total


class NoFormula(Exception):
    """The derivative cannot be written down by the rules that always hold."""


def plain(term: Term) -> Term:
    """The term with its derivatives taken, where they can be, and only functions that have values of their own."""
    if "plain" not in term.memo:
        result = _written_out(term.with_args(*map(plain, term.args))) if term.args else term
        term.memo["plain"] = result.memo["plain"] = result
    return term.memo["plain"]


def _written_out(term: Term) -> Term:
    if term.kind == "ready":
        return term.args[0]
    if term.kind == "function" and (record := FUNCTIONS[term.value]).value is None and record.formula:
        return plain(record.formula(TERMS, *term.args))
    if term.kind == "derivative" and term.args[3].kind == "number":
        body, by, point, order = term.args
        try:
            result = derivative(body, by, int(order.value))
        except NoFormula:
            return term
        # A derivative is real only where the function is: 1/x is no derivative of log(x) for negative x.
        result = (
            Term("beside", None, (result, body))
            if body.has("function", "pow", "cases", "matrix", "product", "integral")
            else result
        )
        return result if point is by else result.replaced({by: point})
    return term


def holds(term: Term, part: Term) -> bool:
    """Whether a constant, such as the imaginary unit, is in it."""
    if (key := ("holds", part)) not in term.memo:
        term.memo[key] = term is part or (term.has(part.kind) and any(holds(each, part) for each in term.args))
    return term.memo[key]


def is_not_analytic(term: Term) -> bool:
    """Whether it takes a part of a complex number, so that the function's record, for real ones, does not hold."""
    return term.value in ("Abs", "re", "im", "conjugate") and holds(term, TERMS.I)


def own_breaks(term: Term) -> list[Break]:
    if term.kind == "function":
        return list(FUNCTIONS[term.value].breaks(TERMS, *term.args))
    if term.kind == "pow":
        exponent = term.args[1]
        is_whole = exponent.kind == "number" and exponent.value.denominator == 1 and exponent.value >= 0
        return [] if is_whole else [Break(term.args[0], "edge")]
    return [Break(term.args[0] - term.args[1], "jump")] if term.kind == "compare" else []


def breaks(term: Term, x: Term) -> list[Break]:
    """Where a plain term is not smooth, as far as that depends on x."""
    if (key := ("breaks", x)) not in term.memo:
        found = (each for part in term.walk() if x.value in part.free for each in own_breaks(part))
        term.memo[key] = [each for each in dict.fromkeys(found) if x.value in each.at.free]
    return term.memo[key]


def factors(term: Term) -> Iterator[Term]:
    """Terms whose product it is."""
    if term.kind == "mul":
        for part in term.args:
            yield from factors(part)
    elif term.kind == "pow" and term.args[1].kind == "number" and term.args[1].value.denominator == 1:
        yield from (factor ** term.args[1] for factor in factors(term.args[0]))
    elif term.kind == "function" and term.value == "exp":
        yield from map(TERMS.exp, summands(term.args[0]))
    else:
        yield term


def summands(term: Term) -> list[Term]:
    if term.kind == "add":
        return [each for part in term.args for each in summands(part)]
    for place, part in enumerate(term.args if term.kind == "mul" else ()):
        if len(inner := summands(part)) > 1:
            return [times(*term.args[:place], each, *term.args[place + 1 :]) for each in inner]
    return [term]


def derivative(term: Term, x: Term, order: int = 1) -> Term:
    """Of a plain term. At a kink or a jump it has no value."""
    for _ in range(order):
        if x.value not in term.free:
            return ZERO
        if (key := ("derivative", x)) not in term.memo:
            if term.kind not in _RULES:
                raise NoFormula
            term.memo[key] = plain(_RULES[term.kind](term, x))
        term = term.memo[key]
    return term


def linear_zeros(at: Term, x: Term) -> Iterator[Term]:
    """Where it vanishes, if it is linear in x or in an absolute value, or a product of such."""
    moduli = [part for part in at.parts("function") if part.value == "Abs" and x.value in part.free]
    branches = [at.replaced({moduli[0]: side * moduli[0].args[0]}) for side in (1, -1)] if len(moduli) == 1 else [at]
    for branch in (factor.args[0] if factor.kind == "pow" else factor for each in branches for factor in factors(each)):
        with suppress(NoFormula):
            if x.value in branch.free and x.value not in (slope := derivative(branch, x)).free:
                yield -branch.replaced({x: ZERO}) / slope


def _sum(terms: Iterator[Term] | list[Term]) -> Term:
    return total(*(term for term in terms if term is not ZERO))


def _product(*parts: Term) -> Term:
    return ZERO if ZERO in parts else times(*(part for part in parts if part is not ONE))


def _away_from(places: list[Break], value: Term) -> Term:
    gaps = (at - TERMS.floor(at + TERMS.half) if whole else at for at, kind, whole in places if kind != "edge")
    return reduce(lambda inner, gap: Term("unless zero", None, (inner, gap)), gaps, value)


def _of_product(term: Term, x: Term) -> Term:
    first, rest = term.args[0], times(*term.args[1:])
    return _sum([_product(derivative(first, x), rest), _product(first, derivative(rest, x))])


def _of_power(term: Term, x: Term) -> Term:
    base, exponent = term.args
    if x.value in exponent.free:
        return term * derivative(exponent * TERMS.log(base), x)
    lowered = number(exponent.value - 1) if exponent.kind == "number" else exponent - 1
    return _product(
        exponent, ONE if lowered is ZERO else base if lowered is ONE else base**lowered, derivative(base, x)
    )


def _of_function(term: Term, x: Term) -> Term:
    record, (*orders, last) = FUNCTIONS[term.value], term.args
    places = [each for each in own_breaks(term) if x.value in each.at.free]
    if is_not_analytic(term) or (term.value == "Heaviside" and orders and x.value in last.free):
        raise NoFormula
    if term.value in ("Heaviside", "KroneckerDelta"):
        result = ZERO
    elif term.value == "Max" and orders:
        rest = TERMS.Max(*orders) if len(orders) > 1 else orders[0]
        return derivative(Term("cases", None, (last, compared(last, ">", rest), rest, TRUE)), x)
    elif term.value == "root" and x.value not in last.free:
        result = term * derivative(orders[0], x) / (last * orders[0])
    elif record.derivative and not any(x.value in order.free for order in orders):
        result = _product(ONE * record.derivative(TERMS, *term.args), derivative(last, x))
    elif record.formula:
        result = derivative(plain(record.formula(TERMS, *term.args)), x)
    else:
        raise NoFormula
    return _away_from(places, result)


def _of_declared(term: Term, x: Term) -> Term:
    function, orders = term.value

    def partial(axis: int) -> Term:
        return Term("declared", (function, (*orders[:axis], orders[axis] + 1, *orders[axis + 1 :])), term.args)

    return _sum([_product(partial(axis), derivative(part, x)) for axis, part in enumerate(term.args)])


def _of_cases(term: Term, x: Term) -> Term:
    def strictly(part: Term) -> Term:
        if part.kind != "compare" or x.value not in part.free or part.args[0].kind == "unless zero":
            return part
        gap = part.args[0] - part.args[1]
        return compared(Term("unless zero", None, (gap, gap)), part.value, ZERO)

    parts = (part.rewritten(strictly) if place % 2 else derivative(part, x) for place, part in enumerate(term.args))
    return term.with_args(*parts)


def _may_jump(term: Term, x: Term) -> bool:
    """A density may, at an edge of its support."""
    densities = (call for call in term.parts("declared") if hasattr(call.value[0], "edges"))
    return any(x.value in call.free for call in densities) or any(each.kind == "jump" for each in breaks(term, x))


def _over_range(term: Term, x: Term) -> Term:
    body, bound, low, high = term.args
    if holds(low, INFINITY) or holds(high, INFINITY) or (term.kind != "integral" and x.value in low.free | high.free):
        raise NoFormula
    inner = ZERO if bound is x else derivative(body, x)
    if term.kind != "integral":
        summand = inner if term.kind == "sum" else inner / body
        return _product(ONE if term.kind == "sum" else term, Term("sum", None, (summand, bound, low, high)))
    if inner is not ZERO and _may_jump(body, x):
        raise NoFormula
    # Leibniz's rule. It can fail at a singular end, which the value "differentiated" tells the quadrature.
    terms = [ZERO if inner is ZERO else Term("integral", "differentiated", (inner, bound, low, high))]
    at_end = _away_from([each for each in breaks(body, bound) if each.kind == "jump"], body)
    terms += [
        _product(number(sign), at_end.replaced({bound: end}), derivative(end, x))
        for sign, end in ((1, high), (-1, low))
    ]
    return _sum(terms)


def _of_derivative(term: Term, x: Term) -> Term:
    body, by, point, order = term.args
    if x.value in (body.free - by.free) | order.free:
        raise NoFormula
    return _product(term.with_args(body, by, point, order + 1), derivative(point, x))


def _of_matrix(term: Term, x: Term) -> Term:
    first, *rest = term.args
    if term.value == "Matrix":
        return term.with_args(first, *(derivative(cell, x) for cell in rest))
    if any(x.value in part.free for part in rest) or (slope := derivative(first, x)) is ZERO:
        raise NoFormula
    if term.value in ("Transpose", "Trace", "entry"):
        return term.with_args(slope, *rest)
    if term.value == "Determinant":
        return term * operation("Trace", operation("power", first, -ONE) * slope)
    if term.value == "power" and rest[0] is -ONE:
        return -times(term, slope, term)
    raise NoFormula


_RULES = {
    "variable": lambda term, x: ONE,
    "add": lambda term, x: _sum([derivative(part, x) for part in term.args]),
    "mul": _of_product,
    "pow": _of_power,
    "function": _of_function,
    "declared": _of_declared,
    "cases": _of_cases,
    "derivative": _of_derivative,
    "matrix": _of_matrix,
    **dict.fromkeys(("sum", "product", "integral"), _over_range),
    **dict.fromkeys(
        ("beside", "unless zero"), lambda term, x: term.with_args(derivative(term.args[0], x), term.args[1])
    ),
}
