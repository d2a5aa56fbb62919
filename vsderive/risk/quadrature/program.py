"""sympy's expressions as programs of the one evaluator, to run on a region's points, on whole boxes, or on balls."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from flint import arb

from vsderive import evaluation
from vsderive.evaluation.array_steps import on_arrays, step
from vsderive.evaluation.arrays import Floats, Intervals, Wide
from vsderive.evaluation.computed import on_a_ball
from vsderive.evaluation.formulas import plain
from vsderive.evaluation.program import Operation, Setting, compiled, on_balls
from vsderive.functions.balls import NoValue, ball
from vsderive.language import Term, lift
from vsderive.risk.quadrature.region import Region
from vsderive.risk.quadrature.squares import completed_square

Names = Mapping[sp.Symbol, sp.Expr]

_CHUNK = 16_384  # points at a time, so that the steps' results stay in the processor's cache


def product(*factors: sp.Expr | float) -> sp.Expr:
    """The product as it stands. To simplify it would take sympy longer than its integral takes."""
    return sp.Mul(*(factor for factor in factors if factor != 1), evaluate=False)


class Program:
    """`expressions` of the region's variables and of `names`, which stand for further expressions.

    Names spare sympy the work of rebuilding a large formula. Results have shape (len(expressions), ...).
    """

    def __init__(self, expressions: Sequence[sp.Expr], region: Region, names: Names | None = None) -> None:
        self.region = region

        def term(expression: sp.Expr) -> Term:
            return lift(expression.xreplace(region.shift) if region.shift else expression)

        terms = [term(sp.S(expression)) for expression in expressions]
        used = _in_use(terms, names or {}, term)
        self._program = evaluation.Program(terms, partial(_operation, variables=region.variables), used)
        self._count = len(terms)

    def __call__(self, u: np.ndarray) -> np.ndarray:
        """The values at working coordinates of shape (p, m)."""
        values = np.empty((self._count, u.shape[1]))
        for start in range(0, u.shape[1], _CHUNK):
            part = slice(start, start + _CHUNK)
            for row, value in zip(values, self._values(self.region.columns(u[:, part])), strict=True):
                row[part] = value
        return values

    def at(self, points: np.ndarray) -> np.ndarray:
        """The values at points of shape (m, p)."""
        return self(self.region.to_u(points))

    def enclose(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Bounds on the values over boxes with corners of shape (p, m); infinite where none is known."""
        bounds = np.empty((2, self._count, low.shape[1]))
        with np.errstate(all="ignore"):
            columns = list(zip(self.region.columns(low), self.region.columns(high), strict=True))
            for row, (lower, upper) in enumerate(self._run(Intervals, columns)):
                bounds[0, row], bounds[1, row] = lower, upper
        return np.fmax(bounds[0], -np.inf), np.fmin(bounds[1], np.inf)

    def _values(self, columns: list[np.ndarray]) -> list[Any]:
        try:
            with np.errstate(all="ignore", over="raise", under="raise"):
                return self._run(Floats, columns)
        except FloatingPointError:
            with np.errstate(all="ignore"):
                return [Wide.to_float(value) for value in self._run(Wide, [Wide.constant(x) for x in columns])]

    def _run(self, arithmetic: type, columns: list[Any]) -> list[Any]:
        return self._program.all(arithmetic, dict(zip(self.region.variables, columns, strict=True)))


def _in_use(terms: list[Term], names: Names, as_term: Any) -> dict[sp.Symbol, Term]:
    used, pending = {}, list(terms)
    while pending:
        for symbol in pending.pop().free:
            if symbol in names and symbol not in used:
                used[symbol] = as_term(sp.S(names[symbol]))
                pending.append(used[symbol])
    return used


def _operation(term: Term, variables: tuple[sp.Symbol, ...]) -> Operation:
    if term.kind == "add" and (squares := completed_square(term, variables)) is not None:
        return step(
            "both", *(Term("terms", None, each.args) if each.kind == "add" else each for each in (term, squares))
        )
    return on_arrays(term)


def exactly(number: sp.Expr) -> arb:
    return ball(compiled(number)(Setting(), {}))


class BallProgram:
    """On Arb's balls, which have any precision and range, and say when cancellation has left no digits.

    It takes x itself, not working coordinates. Where an expression has no value, it gives NaN.
    """

    def __init__(self, expressions: Sequence[sp.Expr], region: Region, names: Names | None = None) -> None:
        self.region = region
        terms = [plain(lift(sp.S(expression))) for expression in expressions]
        used = _in_use(terms, names or {}, lambda expression: plain(lift(expression)))
        self._programs = [evaluation.Program([term], _on_balls, used) for term in terms]

    def balls(self, x: Sequence[arb]) -> list[arb]:
        return [_value(program, dict(zip(self.region.variables, x, strict=True))) for program in self._programs]

    def point(self, u: np.ndarray) -> list[arb]:
        """x at the working coordinates u, with every digit of the origin."""
        return [exactly(o) + float(c) for o, c in zip(self.region.origins, self.region.columns(u), strict=True)]


def _on_balls(term: Term) -> Operation:
    if term.kind == "foreign" and hasattr(term.value, "numeric"):
        return Operation(partial(on_a_ball, term.value.numeric), term.args)
    return on_balls(term)


def _value(program: evaluation.Program, values: dict[sp.Symbol, arb]) -> arb:
    try:
        value = ball(program(Setting(), values))
    except NoValue:
        return arb.nan()
    return value if type(value) is arb else arb.nan()
