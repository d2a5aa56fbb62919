"""Derivatives for the prover: sympy's differentiation, with no step that could be false."""

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.errors import InputError
from vsderive.functions import breaks, regular_where
from vsderive.language import limits
from vsderive.language.lifting import lift
from vsderive.language.lowering import Opaque, as_real, lower, lowers, opaque
from vsderive.language.terms import Term


@lowers("derivative")
def _derivative(term: Term) -> sp.Expr:
    _, by, point, order = term.args
    result = successive_derivatives(term)[-1]
    if not lower(order).is_Integer:
        result = sp.Derivative(result, (by.value, lower(order)))
    if point is by:
        return result
    if _nesting(point) > limits.DERIVATIVE_NESTING:
        raise InputError(limits.past_limit("the nesting of derivatives in an argument", limits.DERIVATIVE_NESTING))
    if (lifted := lift(result)).has("derivative"):  # one that sympy has left as it was
        at_point = result.subs(by.value, lower(point))
    else:
        at_point = lower(lifted.replaced({by: point}))
    return opaque(term) if at_point.has(sp.nan, sp.zoo) else at_point  # the formula for sinc' fails at 0


def _nesting(term: Term) -> int:
    inner = (1 + _nesting(part.args[2]) for part in term.parts("derivative") if part.args[2] is not part.args[1])
    return max(inner, default=0)


def successive_derivatives(term: Term) -> list[sp.Expr]:
    """The body of a derivative, then its derivatives up to the order; the body alone if that is not a number."""
    if "derivatives" not in term.memo:
        body, symbol, _, order = map(lower, term.args)
        if order.is_Integer and order > limits.DERIVATIVE_ORDER:
            raise InputError(limits.past_limit("the order of this derivative", limits.DERIVATIVE_ORDER))
        found, sizes = [body], limits.Sizes()
        for _ in range(order if order.is_Integer else 0):
            if sum(map(sizes.of, found)) > limits.DERIVATIVE_WORK:
                raise InputError(limits.past_limit("the size of these derivatives", limits.DERIVATIVE_WORK))
            found.append(as_real(_differentiated(found[-1], symbol)))
        term.memo["derivatives"] = found
    return term.memo["derivatives"]


def _differentiated(expression: sp.Expr, symbol: sp.Symbol) -> sp.Expr:
    """The derivative away from `kinks`. It stays unevaluated if it would have to pass through a limiting process."""
    if not all(_passes_through(part, symbol) for part in sp.preorder_traversal(expression)):
        return sp.Derivative(expression, symbol)
    return expression.diff(symbol).replace(sp.DiracDelta, lambda *arguments: sp.S.Zero)


def _passes_through(part: sp.Basic, symbol: sp.Symbol) -> bool:
    hard = (sp.Integral, sp.Sum, sp.Product, sp.Limit, sp.floor, sp.ceiling, sp.frac, sp.Mod, Opaque)
    if not isinstance(part, hard) or symbol not in part.free_symbols:
        return True
    if not isinstance(part, sp.Integral | sp.Sum):
        return False
    if isinstance(part, sp.Sum):
        return not sp.Tuple(*(end for _, *both in part.limits for end in both)).has(symbol, sp.oo, -sp.oo)
    if not part.function.has(symbol):  # a jump in the integrand is a kink in the integral
        return not part.function.has(Opaque) and all(each.kind != "jump" for each in breaks(part.function))
    return is_regular(part)


def is_regular(integral: sp.Integral) -> bool:
    """Whether the limits are finite and the integrand plainly smooth, so that it converges and Leibniz's rule holds."""
    if integral.has(sp.oo, -sp.oo, sp.Piecewise):
        return False
    for part in sp.preorder_traversal(integral.function):
        if (part.is_Pow or isinstance(part, sp.core.function.Application)) and not isinstance(part, AppliedUndef):
            for variable in part.free_symbols.intersection(integral.variables):
                conditions = regular_where(part, variable, smooth=True)
                if conditions is None or not all(condition.expression.is_positive for condition in conditions):
                    return False
    return True


def kinks(expression: sp.Expr, symbol: sp.Symbol) -> list[sp.Expr]:
    """Expressions whose zeros are the places where the formula for the derivative may fail."""
    # An edge counts if it may be met on a whole region, as that of sqrt(Max(x, 0)) is.
    places = (each for each in breaks(expression) if any(b.kind != "edge" for b in (each, *breaks(each.at))))
    found = (sp.sin(sp.pi * at) if whole else at for at, _, whole in places)
    return [kink for kink in found if kink.has(symbol) and kink.free_symbols <= expression.free_symbols]
