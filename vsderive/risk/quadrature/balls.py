"""Programs on Arb's balls, which have any precision and range, and say when cancellation has left no digits."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, ctx

from vsderive.risk.quadrature.arithmetic import Floats
from vsderive.risk.quadrature.computed import ACCURACY
from vsderive.risk.quadrature.program import Program

_ARB_NAMES = {"sign": "sgn", "ceiling": "ceil"}


class _Balls:
    add = staticmethod(operator.add)
    multiply = staticmethod(operator.mul)
    exp = staticmethod(arb.exp)
    log = staticmethod(arb.log)
    abs = staticmethod(abs)
    both = staticmethod(Floats.both)

    @staticmethod
    def constant(number: sp.Expr) -> arb:
        if number.is_Rational:
            return arb(number.p) / number.q
        if not number.is_real:
            return arb.nan()
        nearest = sp.Rational(number.evalf(ctx.dps + 5))
        return arb(nearest.p) / nearest.q * arb(1, f"1e-{ctx.dps}")

    @staticmethod
    def power(a: arb, exponent: float) -> arb:
        return (
            a ** (int(exponent) if exponent.is_integer() else arb(exponent)) if exponent <= 0 or not a.is_zero() else a
        )

    @staticmethod
    def function(a: arb, name: str) -> arb:
        return a.erfc() * (a * a).exp() if name == "erfcx" else getattr(a, _ARB_NAMES.get(name, name))()

    @staticmethod
    def computed(*arguments: Any) -> arb:
        with np.errstate(all="ignore"):
            value = float(arguments[-1](*(np.float64(float(each)) for each in arguments[:-1])))
        return arb(value) * arb(1, ACCURACY)

    @staticmethod
    def positive(a: arb) -> arb:
        return arb(int(a > 0))

    @staticmethod
    def where(truth: arb, a: arb, b: arb) -> arb:
        return a if truth > 0 else b


exactly = _Balls.constant


class BallProgram(Program):
    """Keeps its constants exact, and takes x itself, not working coordinates."""

    def balls(self, x: Sequence[arb]) -> list[arb]:
        return self._run(_Balls, list(x))

    def point(self, u: np.ndarray) -> list[arb]:
        """x at the working coordinates u, with every digit of the origin."""
        return [exactly(o) + float(c) for o, c in zip(self.region.origins, self.region.columns(u), strict=True)]

    def _shifted(self, expression: sp.Expr) -> sp.Expr:
        return expression

    def _constant(self, node: sp.Expr) -> int:
        return self._step("constant", settings=(node,))
