"""What a formula needs in order to be defined and real, noted before sympy simplifies it away."""

from dataclasses import dataclass, replace
from typing import Literal

import sympy as sp

from vsderive.language.doubtful import is_doubtful

Need = Literal["nonnegative", "nonzero", "invertible", "smooth", "ordered", "finite"]


@dataclass(frozen=True)
class Range:
    """The values of a bound variable. For a limit, both ends are the point that it tends to."""

    symbol: sp.Symbol
    low: sp.Expr
    high: sp.Expr
    kind: Literal["integral", "sum", "limit"]


@dataclass(frozen=True)
class Requirement:
    """`expression` must be as `need` says wherever `where` holds, over `ranges` (outermost first).

    nonnegative  or the formula is not real
    nonzero      or it is singular
    invertible   the same, for a matrix
    smooth       its zeros are kinks under a derivative
    ordered      where it is negative, a sum or product has reversed limits
    finite       it is an integral, series or limit that cancelled, and must converge
    """

    expression: sp.Expr
    need: Need
    source: str
    where: sp.logic.boolalg.Boolean = sp.true
    ranges: tuple[Range, ...] = ()

    @property
    def is_settled(self) -> bool:
        """Whether the signs of the symbols alone show that it holds."""
        expression = self.expression
        if self.where == sp.false:
            return True
        if is_doubtful(expression):
            return False
        if self.need in ("nonnegative", "ordered"):
            return bool(expression.is_extended_nonnegative or expression.has(sp.I))
        return self.need in ("nonzero", "smooth") and expression.is_zero is False

    def at(self, symbol: sp.Symbol, value: sp.Expr) -> "Requirement":
        ranges = [replace(r, low=r.low.subs(symbol, value), high=r.high.subs(symbol, value)) for r in self.ranges]
        expression, where = self.expression.subs(symbol, value), self.where.subs(symbol, value)
        return replace(self, expression=expression, where=where, ranges=tuple(ranges))


def outstanding(requirements: list[Requirement], *sides: sp.Expr) -> tuple[Requirement, ...]:
    """Each unsettled requirement once. What is still in a side shows by itself that it must converge."""
    distinct: dict[object, Requirement] = {}
    for item in requirements:
        if not (item.need == "finite" and any(side.has(item.expression) for side in sides)):
            distinct.setdefault((item.expression, item.need, item.where, item.ranges), item)
    return tuple(item for item in distinct.values() if not item.is_settled)
