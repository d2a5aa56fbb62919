"""Every supported function in terms of a few: exp, log, sin, cos, atan, asin, erf, gamma, polygamma and floor."""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp
from sympy.functions.elementary.hyperbolic import HyperbolicFunction

from vsderive.functions import SYMPY, record_of
from vsderive.verify.prover.algebra.recurrences import by_recurrence
from vsderive.verify.prover.core import POSITIVE, Context, is_opaque

_BY_THEIR_RECORDS = (sp.tan, sp.cot, sp.sec, sp.csc, HyperbolicFunction, sp.beta, sp.factorial)
_ALWAYS: dict[type, Callable[..., sp.Expr]] = {
    sp.asinh: lambda x: sp.log(x + sp.sqrt(x**2 + 1)),
    sp.acosh: lambda x: sp.log(x + sp.sqrt(x - 1) * sp.sqrt(x + 1)),
    sp.atanh: lambda x: (sp.log(1 + x) - sp.log(1 - x)) / 2,
    sp.acoth: lambda x: sp.atanh(1 / x),
    sp.acos: lambda x: sp.pi / 2 - sp.asin(x),
    sp.asec: lambda x: sp.acos(1 / x),
    sp.acsc: lambda x: sp.asin(1 / x),
    sp.erfc: lambda x: 1 - sp.erf(x),
    sp.erfcinv: lambda x: sp.erfinv(1 - x),
    sp.catalan: lambda n: sp.gamma(2 * n + 1) / (sp.gamma(n + 1) * sp.gamma(n + 2)),
    sp.ff: lambda x, k: sp.binomial(x, k) * sp.gamma(k + 1) if k.is_nonnegative else sp.ff(x, k),
    sp.ceiling: lambda x: -sp.floor(-x),
    sp.frac: lambda x: x - sp.floor(x),
    sp.Mod: lambda x, m: x - m * sp.floor(x / m),
}


def in_core_functions(e: sp.Expr, context: Context) -> sp.Expr:
    """The outermost function rewritten, if a rule applies."""
    if isinstance(e, _BY_THEIR_RECORDS) and (record := record_of(e)) and record.formula:
        return record.formula(SYMPY, *e.args)
    if e.func in _ALWAYS:
        return _ALWAYS[e.func](*e.args)
    if isinstance(e, sp.sinc):
        # A real argument passes 0 by continuity. At a whole multiple of pi, sin(x)/x would be 0 throughout.
        stepwise = (each for each in sp.Mul.make_args(e.args[0]) if _may_take_steps(each))
        return sp.sin(e.args[0]) / e.args[0] if all(map(context.is_nonzero, stepwise)) else e
    if e is sp.GoldenRatio:
        return (1 + sp.sqrt(5)) / 2
    if isinstance(e, sp.binomial | sp.rf):
        return _in_gammas(e, context)
    if isinstance(e, sp.factorial2) and (e.args[0].is_odd or e.args[0].is_even):
        half = e.args[0] / 2
        return 2**half * sp.gamma(half + 1) * (sp.sqrt(2 / sp.pi) if e.args[0].is_odd else 1)
    if isinstance(e, sp.harmonic) and (order := (*e.args, sp.S.One)[1]).is_Integer and order > 0:
        rise = sp.polygamma(order - 1, e.args[0] + 1) - sp.polygamma(order - 1, 1)
        return (-1) ** (order - 1) * rise / sp.factorial(order - 1)
    if isinstance(e, sp.loggamma) and context.is_positive(e.args[0]):
        return sp.log(sp.gamma(e.args[0]))
    if isinstance(e, sp.lowergamma) and context.is_positive(e.args[0]):
        return sp.gamma(e.args[0]) - sp.uppergamma(*e.args)
    if isinstance(e, sp.uppergamma) and (shift := e.args[0].as_coeff_Add()[0]) >= 1 and shift != e.args[0]:
        shape, x = e.args[0] - 1, e.args[1]
        return shape * sp.uppergamma(shape, x) + x**shape * sp.exp(-x) if context.is_positive(x) else e
    if isinstance(e, sp.acot) and context.has(e.args[0] ** 2, POSITIVE):
        return sp.atan(1 / e.args[0])
    if isinstance(e, sp.asin | sp.atan):
        return _unwound(e, context)
    if isinstance(e, sp.fibonacci) and len(e.args) == 1 and e.args[0].is_integer:
        return (sp.GoldenRatio ** e.args[0] - (-1 / sp.GoldenRatio) ** e.args[0]) / sp.sqrt(5)
    if isinstance(e, sp.expint) and e.args[0] == 1 and context.is_positive(e.args[1]):
        return -sp.Ei(-e.args[1])
    if isinstance(e, sp.polylog) and e.args[0].is_Integer and e.args[0] <= 1:
        return sp.expand_func(e)
    return by_recurrence(e, context)


def _may_take_steps(e: sp.Expr) -> bool:
    return is_opaque(e) or e.has(sp.Function, sp.Min, sp.Max) or any(each.is_integer for each in e.free_symbols)


def _unwound(e: sp.Expr, context: Context) -> sp.Expr:
    """asin(sin(x)) and its like, on a stretch where the inner function is monotone."""
    inner = e.args[0]
    direct, complement = (sp.sin, sp.cos) if isinstance(e, sp.asin) else (sp.tan, sp.cot)
    if not isinstance(inner, (direct, complement)):
        return e
    angle = inner.args[0] if isinstance(inner, direct) else sp.pi / 2 - inner.args[0]
    for turn in (0, -1, 1, -2, 2):
        reduced = angle - turn * sp.pi
        if all(context.side(sp.pi / 2 + side * reduced) > 0 for side in (1, -1)):
            return -reduced if turn % 2 and isinstance(e, sp.asin) else reduced
    return e


def _in_gammas(e: sp.Expr, context: Context) -> sp.Expr:
    x, k = e.args
    start = x + 1 if isinstance(e, sp.binomial) else x
    if k.is_Integer and 0 <= k <= 30:
        return sp.expand_func(e)
    # For an integer k these are polynomials in x, so a real x may cross the poles of gamma by continuity.
    free = any(not symbol.is_integer for symbol in x.free_symbols) and x.is_polynomial()
    off_poles = x.is_integer is False
    if not ((k.is_integer and (free or off_poles)) or context.has(start, POSITIVE)):
        return e
    if isinstance(e, sp.rf):
        return sp.gamma(x + k) / sp.gamma(x)
    return sp.gamma(x + 1) / (sp.gamma(k + 1) * sp.gamma(x - k + 1))
