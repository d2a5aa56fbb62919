"""Limits and orders of magnitude, read off the first term of an asymptotic series."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

import sympy as sp

from vsderive.verify.prover.algebra.normal_form import Field, in_field, is_zero
from vsderive.verify.prover.core import Context, NoProof
from vsderive.verify.prover.limits.expansions import Expander
from vsderive.verify.prover.limits.series import SeriesAlgebra, TooFewTerms

T = TypeVar("T")
_LENGTHS = (1, 2, 4, 6, 10)


def limit(e: sp.Expr, symbol: sp.Symbol, point: sp.Expr, side: int, context: Context) -> sp.Expr:
    """The limit from above (side 1) or below (side -1); it may be infinite. Raises NoProof if none is found."""
    x, (moved,) = _towards_infinity([e], symbol, point, side)

    def read(algebra: SeriesAlgebra, expand: Expander) -> sp.Expr:
        series = expand(moved)
        if series.terms and algebra.compare(series.terms[0][0]) > 0:
            return context.sign(series.terms[0][1].factored()) * sp.oo
        return algebra.split(series)[1]

    return _with_enough_terms(read, x, context)


def finite_limit(e: sp.Expr, symbol: sp.Symbol, point: sp.Expr, side: int, context: Context) -> sp.Expr:
    value = limit(e, symbol, point, side, context)
    if value.is_infinite:
        raise NoProof
    return value


def may_jump(e: sp.Expr, x: sp.Symbol, at: sp.Expr, context: Context) -> bool:
    """Whether its limits from both sides are not shown to agree wherever `at` is 0."""
    sides = [at.replace(sp.Abs, sp.Lambda(x, side * x)).as_poly(x) for side in (1, -1)]  # |u| is u or -u
    if len(at.atoms(sp.Abs)) > 1 or not all(each and each.degree() in (1, 2) for each in sides):
        return True
    with suppress(NoProof):
        gaps = (limit(e, x, p, 1, context) - limit(e, x, p, -1, context) for each in sides for p in sp.roots(each))
        return not all(is_zero(gap, context) for gap in gaps)
    return True


def is_big_o(e: sp.Expr, gauge: sp.Expr, symbol: sp.Symbol, point: sp.Expr, side: int, context: Context) -> bool:
    """Whether e/gauge stays bounded."""
    x, (moved, moved_gauge) = _towards_infinity([e, gauge], symbol, point, side)

    def read(algebra: SeriesAlgebra, expand: Expander) -> bool:
        series = expand(moved)
        if series.bound is None or algebra.compare(series.bound, algebra.leading(expand(moved_gauge))[0]) <= 0:
            return True
        if not series.terms:
            raise TooFewTerms
        return False

    try:
        return _with_enough_terms(read, x, context)
    except NoProof:
        return False


def is_little_o(e: sp.Expr, gauge: sp.Expr, symbol: sp.Symbol, point: sp.Expr, side: int, context: Context) -> bool:
    try:
        is_gauge = is_big_o(gauge, gauge, symbol, point, side, context)  # its leading coefficient is not 0
        return is_gauge and bool(limit(e / gauge, symbol, point, side, context) == 0)
    except NoProof:
        return False


def is_integrable_near(e: sp.Expr, symbol: sp.Symbol, point: sp.Expr, side: int, context: Context) -> bool:
    """Absolute convergence at one end, by comparison with 1/(x log(x)**2). It serves for series too."""
    distance = sp.Abs(symbol) if point.is_infinite else side * (symbol - point)
    return is_big_o(e, 1 / (distance * sp.log(distance) ** 2), symbol, point, side, context)


def near(symbol: sp.Symbol, point: sp.Expr, sides: list[int], context: Context) -> tuple[sp.Dummy, Context]:
    """A variable in a punctured neighbourhood of the point."""
    if point.is_infinite:
        low, high = sorted([100 * sp.sign(point), point])
        return context.variable(low, high, integer=bool(symbol.is_integer))
    reach = sp.Rational(1, 100)
    x, close = context.variable(point - reach * int(-1 in sides), point + reach * int(1 in sides))
    return x, close.assuming(sp.Ne(x, point, evaluate=False))


def _towards_infinity(
    expressions: list[sp.Expr], symbol: sp.Symbol, point: sp.Expr, side: int
) -> tuple[sp.Dummy, list[sp.Expr]]:
    whole = {"integer": True} if symbol.is_integer and point.is_infinite else {}
    x = sp.Dummy("x", positive=True, **whole)
    value = sp.sign(point) * x if point.is_infinite else point + side / x
    return x, [e.subs(symbol, value) for e in expressions]


def _with_enough_terms(read: Callable[[SeriesAlgebra, Expander], T], x: sp.Symbol, context: Context) -> T:
    def attempt(length: int, field: Field) -> T:
        algebra = SeriesAlgebra(field, length)
        return read(algebra, Expander(algebra, x))

    for length in _LENGTHS:
        try:
            return in_field(context, partial(attempt, length))
        except TooFewTerms:
            continue
    raise NoProof
