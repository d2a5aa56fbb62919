"""Probability as the prover sees it: one node for an expectation, and records of what is random."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import sympy as sp

Rows = Literal["", "iid", "independent", "dependent"]
Independence = tuple[frozenset[str], ...]  # groups of names that are mutually independent


class Expectation(sp.Expr):
    """E(body | given). A given is a random quantity, a `WholeSample`, or a condition.

    It binds the random variables in its body, which sympy does not know. So only the methods of probability may
    substitute into it, or take it apart.
    """

    is_commutative = True
    is_real = True
    is_number = False

    def __new__(cls, body: sp.Expr, given: Iterable[sp.Basic] = ()) -> Expectation:
        return sp.Expr.__new__(cls, sp.S(body), sp.Tuple(*sp.ordered(set(given))))

    @property
    def body(self) -> sp.Expr:
        return self.args[0]

    @property
    def given(self) -> sp.Tuple:
        return self.args[1]

    def doit(self, **hints: Any) -> Expectation:
        return self

    def _sympystr(self, printer: Any) -> str:
        given = self.given[0] if len(self.given) == 1 else self.given
        return f"E({printer.doprint(self.body)}{f', given={printer.doprint(given)}' if self.given else ''})"


class MatrixExpectation(sp.MatrixExpr):
    """The same, entry by entry."""

    body, given, doit, _sympystr = Expectation.body, Expectation.given, Expectation.doit, Expectation._sympystr

    def __new__(cls, body: sp.MatrixExpr, given: Iterable[sp.Basic] = ()) -> MatrixExpectation:
        return sp.Basic.__new__(cls, body, sp.Tuple(*sp.ordered(set(given))))

    @property
    def shape(self) -> tuple[sp.Expr, sp.Expr]:
        return self.body.shape

    def _entry(self, row: sp.Expr, column: sp.Expr, **hints: Any) -> sp.Expr:
        return sp.matrices.expressions.matexpr.MatrixElement(self, row, column)


EXPECTATIONS = (Expectation, MatrixExpectation)


class Branches(sp.Expr):
    """A value, its condition, the next value, ... sympy would lift a Piecewise out of the expectation around it."""

    is_commutative = True
    is_real = True
    is_number = False


class WholeSample(sp.Symbol):
    """All the rows of the sample with this name, as in E(Y[1], given=X)."""


class Law(sp.Expr):
    """A distribution on the range from `low` to `high`. If `variable` is an integer, `density` is a mass."""

    is_commutative = True
    is_number = False

    family = property(lambda self: self.args[0].name, doc='"Normal" and so on, or "" for a declared density')
    parameters = property(lambda self: self.args[1])
    variable = property(lambda self: self.args[2].variables[0])
    density = property(lambda self: self.args[2].expr)
    low = property(lambda self: self.args[3])
    high = property(lambda self: self.args[4])

    def _sympystr(self, printer: Any) -> str:
        return f"{self.family or 'density'}({', '.join(map(printer.doprint, self.parameters))})"


@dataclass(frozen=True)
class RandomName:
    """A random number, vector or sequence. `head` is its symbol, or for a sequence its function.

    `rows` says how a sequence's terms are related. The values lie between `low` and `high`.
    """

    head: Any
    rows: Rows = ""
    low: sp.Expr = -sp.oo
    high: sp.Expr = sp.oo
    low_open: bool = True
    high_open: bool = True
    integer: bool = False
    law: Law | None = None
    is_event: bool = False  # it is 0 or 1, and its name stands for the condition that it is 1

    @property
    def is_matrix(self) -> bool:
        return isinstance(self.head, sp.MatrixSymbol)

    @property
    def is_two_valued(self) -> bool:
        return self.integer and (self.low, self.high) == (0, 1)


def expectation(body: sp.Expr, given: Iterable[sp.Basic] = ()) -> sp.Expr:
    return (MatrixExpectation if isinstance(body, sp.MatrixExpr) else Expectation)(body, given)


def covariance(first: sp.Expr, second: sp.Expr, given: Iterable[sp.Basic] = ()) -> sp.Expr:
    given = tuple(given)
    left, right = (part - expectation(part, given) for part in (first, second))
    return expectation(left * (right.T if isinstance(right, sp.MatrixExpr) else right), given)


def is_mean_square(expression: sp.Basic) -> bool:
    """Such as a variance."""
    return isinstance(expression, Expectation) and expression.body.is_Pow and bool(expression.body.exp.is_even)


def variance(body: sp.Expr, given: Iterable[sp.Basic] = ()) -> sp.Expr:
    return covariance(body, body, given)
