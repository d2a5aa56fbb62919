"""Families of special functions, reduced by their recurrences to the members of least order."""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp

from vsderive.verify.prover.core import Context

BESSEL = (sp.besseli, sp.besselj, sp.besselk, sp.bessely)
POLYNOMIALS = (sp.hermite, sp.hermite_prob, sp.legendre, sp.laguerre, sp.chebyshevt, sp.chebyshevu)
_LONGEST_SHIFT = 12

# a and b in F(n + 1, x) = a F(n, x) + b F(n - 1, x).
_THREE_TERMS: dict[type, Callable[[sp.Expr, sp.Expr], tuple[sp.Expr, sp.Expr | int]]] = {
    sp.besseli: lambda n, x: (-2 * n / x, 1),
    sp.besselk: lambda n, x: (2 * n / x, 1),
    sp.besselj: lambda n, x: (2 * n / x, -1),
    sp.bessely: lambda n, x: (2 * n / x, -1),
    sp.hermite: lambda n, x: (2 * x, -2 * n),
    sp.hermite_prob: lambda n, x: (x, -n),
    sp.legendre: lambda n, x: ((2 * n + 1) * x / (n + 1), -n / (n + 1)),
    sp.laguerre: lambda n, x: ((2 * n + 1 - x) / (n + 1), -n / (n + 1)),
    sp.chebyshevt: lambda n, x: (2 * x, -1),
    sp.chebyshevu: lambda n, x: (2 * x, -1),
}


def by_recurrence(e: sp.Expr, context: Context) -> sp.Expr:
    """One step towards the members whose order has its constant in [-1, 1); `e` itself if there is none."""
    if isinstance(e, sp.zeta) and len(e.args) == 2:
        return _hurwitz(e, context)
    if e.func not in _THREE_TERMS:
        return e
    family, (order, x) = e.func, e.args
    shift = order.as_coeff_Add()[0]
    if abs(shift) > _LONGEST_SHIFT or (family in BESSEL and not context.is_positive(x)):
        return e
    if family in BESSEL and abs(order) == sp.S.Half:
        return _half_order(family, order, x)
    if family in POLYNOMIALS and not (order.is_integer and context.is_nonnegative(order - 2 * int(bool(shift >= 1)))):
        return e
    if shift >= 1:
        a, b = _THREE_TERMS[family](order - 1, x)
        return a * family(order - 1, x) + b * family(order - 2, x)
    if shift < -1:
        a, b = _THREE_TERMS[family](order + 1, x)
        return (family(order + 2, x) - a * family(order + 1, x)) / b
    return e


def _half_order(family: type, order: sp.Expr, x: sp.Expr) -> sp.Expr:
    if family is sp.besselk:
        return sp.sqrt(sp.pi / (2 * x)) * sp.exp(-x)
    if family is sp.bessely:
        return -sp.sign(order) * sp.besselj(-order, x)
    odd, even = (sp.sinh, sp.cosh) if family is sp.besseli else (sp.sin, sp.cos)
    return sp.sqrt(2 / (sp.pi * x)) * (odd if order > 0 else even)(x)


def _hurwitz(e: sp.Expr, context: Context) -> sp.Expr:
    s, a = e.args
    if s.is_Integer and s > 1:
        return (-1) ** s * sp.polygamma(s - 1, a) / sp.factorial(s - 1)
    if a == sp.S.Half:
        return (2**s - 1) * sp.zeta(s)
    if 1 <= a.as_coeff_Add()[0] <= _LONGEST_SHIFT and context.is_positive(a - 1):
        return sp.zeta(s, a - 1) - (a - 1) ** -s
    return e
