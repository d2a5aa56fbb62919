"""Functions that meet assumed linear conditions, such as the moments of a kernel."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp
from flint import arb, arb_mat

from vsderive.evaluation.program import Setting, Values, compiled
from vsderive.functions.balls import ONE, LeftOut, Value, ball
from vsderive.language import Term
from vsderive.verify.sampling.points import FunctionKey
from vsderive.verify.sampling.specimens import ARGUMENTS, Specimen


@dataclass(frozen=True, eq=False)
class Combination:
    """A specimen plus multiples of others. The multiples are balls around those that meet the conditions exactly."""

    base: Specimen
    extras: tuple[tuple[arb, Specimen], ...]

    def evaluate(self, orders: tuple[int, ...], arguments: Sequence[Value]) -> Value:
        terms = (weight * extra.evaluate(orders, arguments) for weight, extra in self.extras)
        return sum(terms, self.base.evaluate(orders, arguments))

    @property
    def parts(self) -> list[tuple[Value, Specimen]]:
        return [(ONE, self.base), *self.extras]

    def formula(self, arguments: Sequence[sp.Expr]) -> sp.Expr:
        terms = (sp.Float(float(w), 7) * extra.formula(arguments) for w, extra in self.extras if not w.contains(0))
        return sp.Add(self.base.formula(arguments), *terms)


Function = Specimen | Combination


def fitted(
    base: Specimen, key: FunctionKey, constraints: list[Term], setting: Setting, values: Values, decaying: bool
) -> Function:
    """Add a polynomial, damped if need be, that makes linear constraints vanish. The caller checks that they do."""

    def residuals(function: Function) -> list[Value]:
        setting.functions = {key: function}
        found = [ball(compiled(constraint)(setting, values)) for constraint in constraints]
        if any(type(value) is not arb for value in found):
            raise LeftOut("an assumed quantity is not a real number")
        return found

    t = sp.Add(*ARGUMENTS[: key[1]]) + sp.Rational(1, 2)
    damping = sp.exp(-sp.Add(*(argument**2 for argument in ARGUMENTS[: key[1]]))) if decaying else sp.S.One
    for first in (0, 1, 2):
        extras = [Specimen(t ** (first + power) * damping) for power in range(len(constraints))]
        start = residuals(base)
        moved = [residuals(Combination(base, ((arb(1), extra),))) for extra in extras]
        slopes = arb_mat([[column[row] - start[row] for column in moved] for row in range(len(start))])
        if not slopes.det().contains(0):
            weights = slopes.solve(arb_mat([[-value] for value in start]), nonstop=True).entries()
            return Combination(base, tuple(zip(weights, extras, strict=True)))
    raise LeftOut("no function that meets the assumptions was found")
