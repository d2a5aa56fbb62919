"""Whether an expression is defined, and continuous or smooth, at every allowed point."""

from __future__ import annotations

import sympy as sp

from vsderive.verify.methods.facts import NONNEGATIVE, NONZERO, POSITIVE, UNDEFINED, Facts, outermost
from vsderive.verify.methods.kinks import KINKS, switches
from vsderive.verify.methods.normal_form import as_jet
from vsderive.verify.methods.recurrences import BESSEL, POLYNOMIALS
from vsderive.verify.methods.rewriting import in_core_functions

_ENTIRE = (
    sp.exp,
    sp.sin,
    sp.cos,
    sp.sinc,
    sp.sinh,
    sp.cosh,
    sp.tanh,
    sp.sech,
    sp.erf,
    sp.erfc,
    sp.erfi,
    sp.atan,
    sp.asinh,
    sp.Si,
)


def is_continuous(e: sp.Expr, x: sp.Symbol, facts: Facts) -> bool:
    """Defined and continuous in x. Parts without x must be defined too, so a generic answer does not pass."""
    return _is_regular(e, x, facts, smooth=False)


def is_smooth(e: sp.Expr, x: sp.Symbol, facts: Facts) -> bool:
    return _is_regular(e, x, facts, smooth=True)


def is_defined(e: sp.Expr, facts: Facts) -> bool:
    return _is_regular(e, sp.Dummy(), facts, smooth=False)


def closed_variable(low: sp.Expr, high: sp.Expr, facts: Facts) -> tuple[sp.Dummy, Facts]:
    """A new real variable that may also take the values of its ends."""
    x = sp.Dummy("t", real=True)
    return x, Facts(facts.context.with_variable(x, low, high), facts.questions)


def _is_regular(e: sp.Expr, x: sp.Symbol, facts: Facts, smooth: bool) -> bool:
    if e.is_Atom:
        return not (e.is_infinite or e.has(*UNDEFINED))
    moving = x in e.free_symbols
    if isinstance(e, sp.Integral | sp.Sum | sp.Product | sp.Limit):
        return not moving or _operator_is_regular(e, x, facts, smooth)
    if isinstance(e, sp.Piecewise):
        return not moving
    if e.is_Pow and isinstance(e.base, sp.gamma | sp.factorial) and e.exp.is_Integer and e.exp < 0:
        return _is_regular(e.base.args[0], x, facts, smooth)
    if jet := as_jet(e):
        return all(_is_regular(part, x, facts, smooth) for part in jet[2]) and (
            not moving or _within_support(jet[0], jet[2], facts)
        )
    if not all(isinstance(part, sp.Expr) and _is_regular(part, x, facts, smooth) for part in e.args):
        return False
    return _head_is_regular(e, x, facts, smooth and moving)


def _head_is_regular(e: sp.Expr, x: sp.Symbol, facts: Facts, smooth: bool) -> bool:
    if e.is_Add or e.is_Mul or isinstance(e, _ENTIRE):
        return True
    if e.is_Pow:
        return _power_is_regular(e, x, facts, smooth)
    if isinstance(e, sp.log | sp.loggamma | sp.Ci):
        return facts.has(e.args[0], POSITIVE)
    if isinstance(e, sp.gamma | sp.polygamma):
        return e.args[-1].is_integer is False or facts.has(e.args[-1], POSITIVE)
    if isinstance(e, sp.asin | sp.erfinv):
        closed = isinstance(e, sp.asin) and not smooth
        return all(facts.has(1 + side * e.args[0], NONNEGATIVE if closed else POSITIVE) for side in (1, -1))
    if isinstance(e, sp.Ei):
        return facts.has(e.args[0], NONZERO)
    if isinstance(e, sp.uppergamma):
        return facts.has(e.args[1], POSITIVE if smooth or not facts.positive(e.args[0]) else NONNEGATIVE)
    if isinstance(e, sp.zeta):
        return facts.has(e.args[0] - 1, NONZERO) and all(facts.has(shift, POSITIVE) for shift in e.args[1:])
    if isinstance(e, sp.LambertW) and len(e.args) == 1:
        return facts.has(e.args[0] + 1 / sp.E, POSITIVE)
    if isinstance(e, sp.polylog):
        return facts.has(1 - e.args[1], POSITIVE)
    if isinstance(e, BESSEL + POLYNOMIALS) and not e.args[0].has(x):
        order, argument = e.args
        entire = order.is_integer and facts.nonnegative(order) and not isinstance(e, sp.besselk | sp.bessely)
        return entire or (isinstance(e, BESSEL) and facts.has(argument, POSITIVE))
    if isinstance(e, sp.binomial) and not smooth and e.args[1].is_integer:
        return not e.args[1].has(x)
    if isinstance(e, (sp.Abs, *KINKS)) and not isinstance(e, sp.DiracDelta):
        if not e.has(x) or (isinstance(e, sp.Abs | sp.Max | sp.Min) and not smooth):
            return True
        return bool(switches(e)) and all(facts.has(switch, NONZERO) for switch in switches(e))
    rewritten = in_core_functions(e, facts)
    return rewritten != e and _is_regular(rewritten, x, facts, smooth)


def _power_is_regular(e: sp.Expr, x: sp.Symbol, facts: Facts, smooth: bool) -> bool:
    if e.exp.is_integer and not e.exp.has(x):
        return facts.nonnegative(e.exp) or facts.has(e.base, NONZERO) or facts.has(e.exp, NONNEGATIVE)
    if not smooth and (facts.positive(e.exp) or (not e.has(x) and facts.nonnegative(e.exp))):
        return facts.has(e.base, NONNEGATIVE)
    return facts.has(e.base, POSITIVE)


def _operator_is_regular(e: sp.Expr, x: sp.Symbol, facts: Facts, smooth: bool) -> bool:
    """A finite sum, or an integral over a compact range, is as regular as its body."""
    if isinstance(e, sp.Limit):
        return False
    body, symbol, low, high = outermost(e)
    fixed_body = isinstance(e, sp.Integral) and x not in body.free_symbols
    if not all((fixed_body and end.is_infinite) or _is_regular(end, x, facts, smooth) for end in (low, high)):
        return False
    if isinstance(e, sp.Integral):
        ends = (low, high) if at_most(low, high, facts) else _hull(low, high, facts)
        variable, inner = closed_variable(*ends, facts)
        if (low.has(x) or high.has(x)) and not _is_regular(body.subs(symbol, variable), variable, inner, smooth):
            return False
    elif low.has(x) or high.has(x):
        return False
    else:
        variable, inner = facts.variable(low, high, integer=True)
    return _is_regular(body.subs(symbol, variable), x, inner, smooth)


def _hull(low: sp.Expr, high: sp.Expr, facts: Facts) -> tuple[sp.Expr, sp.Expr]:
    """Ends that hold the range of an integral whose limits may be in either order."""
    facts.ask(high - low, weak=True)
    return (high, low) if at_most(high, low, facts) else (-sp.oo, sp.oo)


def support(function: type, facts: Facts) -> tuple[sp.Expr, sp.Expr] | None:
    """The ends of the interval on which the function was declared to be a density."""
    scope = facts.context.scope
    declared = scope.functions.get(function.__name__) if scope else None
    return declared.density_on if declared else None


def _within_support(function: type, point: tuple[sp.Expr, ...], facts: Facts) -> bool:
    low, high = support(function, facts) or (-sp.oo, sp.oo)
    return all(at_most(low, value, facts) and at_most(value, high, facts) for value in point)


def at_most(first: sp.Expr, second: sp.Expr, facts: Facts) -> bool:
    """Whether first <= second, where either may be infinite."""
    if first.is_infinite or second.is_infinite:
        return first == -sp.oo or second == sp.oo
    return facts.nonnegative(second - first)
