"""Whether linear inequalities contradict one another, by Fourier-Motzkin elimination."""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

_MOST_ROWS = 300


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
    if strict and expanded.is_integer:
        expanded, strict = expanded - 1, False
    terms = (term.as_coeff_Mul(rational=True) for term in sp.Add.make_args(expanded))
    return Row({monomial: Fraction(number.p, number.q) for number, monomial in terms if number}, strict)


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
