"""The range of one variable."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp


@dataclass(frozen=True)
class Bounds:
    """The values of one variable. The ends may be infinite, or expressions in other variables."""

    low: sp.Expr = -sp.oo
    high: sp.Expr = sp.oo
    low_open: bool = False
    high_open: bool = False
    integer: bool = False

    @classmethod
    def implied_by(cls, symbol: sp.Symbol) -> Bounds:
        """What the symbol's own sympy assumptions say."""
        integer = bool(symbol.is_integer)
        if symbol.is_nonnegative:
            strict = bool(symbol.is_positive)
            return cls(sp.Integer(strict and integer), sp.oo, strict and not integer, False, integer)
        if symbol.is_nonpositive:
            strict = bool(symbol.is_negative)
            return cls(-sp.oo, -sp.Integer(strict and integer), False, strict and not integer, integer)
        return cls(integer=integer)
