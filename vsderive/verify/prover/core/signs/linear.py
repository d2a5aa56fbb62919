"""Inequalities as linear rows, and whether they contradict one another, by Fourier-Motzkin elimination."""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from vsderive.verify.prover.core.numbers import certain_sign, enclosure

_MOST_ROWS, _MOST_BITS = 300, 10_000


class Row(NamedTuple):
    """The sum of coefficient * monomial is >= 0, or > 0 if strict. The monomial 1 carries the constant."""

    coefficients: dict[sp.Expr, Fraction]
    strict: bool

    @property
    def unknowns(self) -> list[sp.Expr]:
        return [monomial for monomial in self.coefficients if monomial is not sp.S.One]


@lru_cache(maxsize=8192)
def as_row(expression: sp.Expr, strict: bool) -> Row:
    """`expression` >= 0 (or > 0), with each monomial taken as an unknown of its own."""
    expanded = sp.expand_mul(expression, deep=False).primitive()[1]
    if strict and _may_be_whole(expanded) and expanded.is_integer:
        expanded, strict = expanded - 1, False
    terms = (term.as_coeff_Mul(rational=True) for term in sp.Add.make_args(expanded))
    return Row({monomial: Fraction(number.p, number.q) for number, monomial in terms if number}, strict)


def _may_be_whole(e: sp.Expr) -> bool:
    """A quick test, since sympy is slow to say no."""
    is_plain = all(symbol.is_integer for symbol in e.free_symbols) and all(p.exp.is_integer for p in e.atoms(sp.Pow))
    return is_plain or e.has(sp.floor, sp.ceiling)


def contradict(rows: list[Row]) -> bool:
    """True only if no real values satisfy all the rows."""
    while len(rows) <= _MOST_ROWS:
        for row in rows:
            constant = row.coefficients.get(sp.S.One, 0)
            if not row.unknowns and (constant < 0 or (row.strict and constant == 0)):
                return True
        rows = [row for row in rows if row.unknowns]
        if not rows:
            break
        unknown = rows[0].unknowns[0]
        lower = [row for row in rows if row.coefficients.get(unknown, 0) > 0]
        upper = [row for row in rows if row.coefficients.get(unknown, 0) < 0]
        rows = [row for row in rows if unknown not in row.coefficients]
        rows += [_eliminate(unknown, first, second) for first in lower for second in upper]
    return False


def _eliminate(unknown: sp.Expr, lower: Row, upper: Row) -> Row:
    scale = -lower.coefficients[unknown] / upper.coefficients[unknown]
    total = dict(lower.coefficients)
    for monomial, number in upper.coefficients.items():
        total[monomial] = total.get(monomial, 0) + scale * number
    return Row({monomial: number for monomial, number in total.items() if number}, lower.strict or upper.strict)


@lru_cache(maxsize=1024)
def consequences(quantity: sp.Expr) -> tuple[sp.Expr, ...]:
    """Other quantities that are positive if this one is: with an Abs opened, or a positive factor taken off."""
    if quantity.has(sp.Integral, sp.Sum, sp.Product, sp.Limit, sp.MatrixExpr):
        return (quantity,)
    for term in sp.Add.make_args(quantity):
        for factor in sp.Mul.make_args(term):
            if isinstance(factor, sp.Abs) and (term / factor).is_negative:
                opened = (quantity - term + side * factor.args[0] * term / factor for side in (1, -1))
                return quantity, *(form for each in opened for form in consequences(each))
    if quantity.is_Mul and any(factor.is_positive for factor in quantity.args):
        return quantity, sp.Mul(*(factor for factor in quantity.args if not factor.is_positive))
    top, bottom = sp.fraction(sp.together(quantity))
    return (quantity, top) if bottom.is_positive and not bottom.is_number else (quantity,)


def without_logs(quantity: sp.Expr) -> sp.Expr:
    """A sum of logarithms of positive quantities has the sign of their product, less 1. So too for two exponentials."""
    terms = [term.as_coeff_Mul(rational=True) for term in sp.Add.make_args(quantity)]
    if len(terms) == 2 and quantity.has(sp.exp) and terms[0][0] * terms[1][0] < 0:
        sizes = [abs(number) * rest for number, rest in terms]
        if all(size.is_positive and not any(factor.is_Add for factor in sp.Mul.make_args(size)) for size in sizes):
            return sp.sign(terms[0][0]) * sp.expand(sp.log(sizes[0]) - sp.log(sizes[1]))
    if not all(isinstance(log, sp.log) and log.args[0].is_positive for _, log in terms):
        return quantity
    top, bottom = (sp.Mul(*(log.args[0] ** abs(c) for c, log in terms if c * side > 0)) for side in (1, -1))
    return top - bottom


def is_linear(expression: sp.Expr) -> bool:
    return all(monomial.is_Symbol or monomial.is_number for monomial in as_row(expression, False).unknowns)


def connected(unknowns: set[sp.Expr], rows: list[Row]) -> list[Row]:
    """The rows that can bear on the unknowns, directly or through other rows."""
    while True:
        found = [row for row in rows if not unknowns.isdisjoint(row.unknowns)]
        reached = unknowns.union(*(row.unknowns for row in found))
        if reached == unknowns:
            return found
        unknowns = reached


def enclosing_rows(number: sp.Expr) -> list[Row]:
    """Rational bounds on the constant."""
    if (value := enclosure(number)) is None:
        return []
    mantissa, exponent = map(int, value.mid().man_exp())
    if abs(exponent) > _MOST_BITS:
        return [as_row(certain_sign(number) * number, True)]
    centre = mantissa * sp.Integer(2) ** exponent
    return [as_row(side * (number - centre) + abs(centre) / 10**15, True) for side in (1, -1)]
