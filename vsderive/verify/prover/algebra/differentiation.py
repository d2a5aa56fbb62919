"""Derivatives and Taylor coefficients of expressions in declared functions. With those, sympy's own are slow."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, reduce
from itertools import islice

import sympy as sp

from vsderive.verify.prover.core.expressions import from_jet, jets_in


def taylor_coefficients(e: sp.Expr, x: sp.Symbol, count: int) -> list[sp.Expr]:
    """Those of 1, x, x**2, ... at x = 0, where the caller has shown that it is smooth."""
    if e == x or not e.has(x):
        return [*([sp.S.Zero, sp.S.One] if e == x else [e]), *[sp.S.Zero] * count][:count]
    if e.is_Add:
        return [sp.Add(*each) for each in zip(*(taylor_coefficients(term, x, count) for term in e.args), strict=True)]
    if e.is_Mul or (e.is_Pow and e.exp.is_Integer and 1 < e.exp <= 8):
        return reduce(_times, (taylor_coefficients(f, x, count) for f in (e.args if e.is_Mul else [e.base] * e.exp)))
    if isinstance(e, sp.Integral):
        return [_termwise(each, e.limits) for each in taylor_coefficients(e.function, x, count)]
    slopes = enumerate(islice(_derivatives(e, x), count))
    return [_restored(slope.xreplace({x: sp.S.Zero})) / sp.factorial(j) for j, slope in slopes]


def derivative(e: sp.Expr, x: sp.Symbol, order: int) -> sp.Expr:
    return _restored(next(islice(_derivatives(e, x), order, None)))


def _times(first: list[sp.Expr], second: list[sp.Expr]) -> list[sp.Expr]:
    return [sp.Add(*(first[i] * second[j - i] for i in range(j + 1))) for j in range(len(first))]


def _termwise(body: sp.Expr, limits: tuple) -> sp.Expr:
    """With constants outside, so that the same few integrals recur."""
    variables = [limit[0] for limit in limits]
    pairs = by_dependence(body, *variables).items()
    return sp.Add(*(factor * sp.Integral(part, *limits) for part, factor in pairs if factor != 0))


def by_dependence(e: sp.Expr, *variables: sp.Symbol) -> dict[sp.Expr, sp.Expr]:
    """Multiplied out: each part that depends on the variables, with its factor. Calls and divisors stay whole."""
    factor, part = e.as_independent(*variables, as_Add=False)
    if part.is_Add:
        pairs = [pair for term in part.args for pair in by_dependence(term, *variables).items()]
    elif part.is_Mul or (part.is_Pow and part.base.is_Add and part.exp.is_Integer and part.exp > 1):
        pairs = [(sp.S.One, sp.S.One)]
        for each in part.args if part.is_Mul else [part.base] * part.exp:
            pairs = [(p * q, a * b) for p, a in pairs for q, b in by_dependence(each, *variables).items()]
    else:
        pairs = [(part, sp.S.One)]
    terms: dict[sp.Expr, sp.Expr] = {}
    for each, multiple in pairs:
        terms[each] = terms.get(each, 0) + factor * multiple
    return terms


def _derivatives(e: sp.Expr, x: sp.Symbol) -> Iterator[sp.Expr]:
    e = _in_jet_classes(e)
    while True:
        yield e
        e = e.diff(x)


def _restored(e: sp.Expr) -> sp.Expr:
    return e.replace(lambda part: hasattr(part, "jet"), lambda part: from_jet(part.jet[0], part.jet[1], part.args))


def _in_jet_classes(e: sp.Expr) -> sp.Expr:
    jets = jets_in(e).items()
    return e.xreplace({call: _jet_class(*jet[:2])(*map(_in_jet_classes, jet[2])) for call, jet in jets})


@cache
def _jet_class(function: type, orders: tuple[int, ...]) -> type:
    """A derivative of a declared function, as a function in its own right."""

    def fdiff(call: sp.Expr, place: int = 1) -> sp.Expr:
        return _jet_class(function, tuple(n + (at == place) for at, n in enumerate(orders, 1)))(*call.args)

    name = f"{function.__name__}{orders}{id(function)}"
    return type(name, (sp.Function,), {"fdiff": fdiff, "jet": (function, orders), "is_real": True})
