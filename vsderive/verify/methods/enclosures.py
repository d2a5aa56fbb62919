"""What interval arithmetic proves about a constant. sympy's evalf gives no bound on its error."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache

import sympy as sp
from flint import arb, ctx

from vsderive.verify.methods.linear import Row, as_row
from vsderive.verify.numeric.balls import NoValue, ball
from vsderive.verify.numeric.program import Setting, compiled

_MOST_BITS = 10_000


def certain_sign(number: sp.Expr) -> int:
    """1 or -1, or 0 if neither is shown."""
    value = _enclosure(number)
    return 0 if value is None else 1 if value > 0 else -1


def enclosing_rows(number: sp.Expr) -> list[Row]:
    """Rational bounds on the constant."""
    if (value := _enclosure(number)) is None:
        return []
    mantissa, exponent = map(int, value.mid().man_exp())
    if abs(exponent) > _MOST_BITS:
        return [as_row(certain_sign(number) * number, True)]
    centre = mantissa * sp.Integer(2) ** exponent
    return [as_row(side * (number - centre) + abs(centre) / 10**15, True) for side in (1, -1)]


@lru_cache(maxsize=4096)
def _enclosure(number: sp.Expr) -> arb | None:
    """A ball that is narrow beside its distance from 0."""
    for precision in (128, 2048):
        setting = Setting()
        with suppress(NoValue), ctx.workprec(precision):
            value = ball(compiled(number)(setting, {}))
            if type(value) is arb and setting.is_rigorous and value != 0 and value.rel_accuracy_bits() > 60:
                return value
    return None
