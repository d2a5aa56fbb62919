"""Differentiation that takes no step which could be false."""

import sympy as sp

_KINKED = (sp.Abs, sp.sign, sp.Heaviside, sp.Min, sp.Max, sp.Piecewise, sp.floor, sp.ceiling, sp.frac, sp.Mod)
_ENTIRE = (sp.exp, sp.sin, sp.cos, sp.sinh, sp.cosh, sp.erf, sp.erfc, sp.core.function.AppliedUndef)


def differentiate(expression: sp.Expr, symbol: sp.Symbol) -> sp.Expr:
    """The derivative away from `kinks`. It stays unevaluated if it would have to pass through a limiting process."""
    if not all(_passes_through(part, symbol) for part in sp.preorder_traversal(expression)):
        return sp.Derivative(expression, symbol)
    return expression.diff(symbol).replace(sp.DiracDelta, lambda *arguments: sp.S.Zero)


def _passes_through(part: sp.Basic, symbol: sp.Symbol) -> bool:
    if not isinstance(part, sp.Integral | sp.Sum | sp.Product | sp.Limit | sp.floor | sp.ceiling | sp.frac | sp.Mod):
        return True
    if symbol not in part.free_symbols:
        return True
    if not isinstance(part, sp.Integral | sp.Sum):
        return False
    ends = sp.Tuple(*(end for _, *both in part.limits for end in both))
    if isinstance(part, sp.Sum):
        return not ends.has(symbol, sp.oo, -sp.oo)
    if not part.function.has(symbol):
        return not part.function.has(*_KINKED[1:3], *_KINKED[5:])  # a jump in the integrand is a kink
    return is_regular(part)


def is_regular(integral: sp.Integral) -> bool:
    """Whether the limits are finite and the integrand smooth, so that it converges and Leibniz's rule holds."""
    variables = integral.variables
    if integral.has(sp.oo, -sp.oo):
        return False
    for part in sp.preorder_traversal(integral.function):
        if part.is_Pow and part.base.has(*variables):
            if not (part.base.is_positive or (part.exp.is_integer and part.exp.is_nonnegative)):
                return False
        elif isinstance(part, (sp.Function, *_KINKED)) and part.has(*variables) and not isinstance(part, _ENTIRE):
            return False
    return True


def kinks(expression: sp.Expr, symbol: sp.Symbol) -> list[sp.Expr]:
    """Expressions whose zeros are the places where the formula for the derivative may fail."""
    found = [part.args[0] for part in expression.atoms(sp.Abs, sp.sign, sp.Heaviside)]
    for part in expression.atoms(sp.Min, sp.Max):
        found += [first - second for index, first in enumerate(part.args) for second in part.args[:index]]
    for part in expression.atoms(sp.Piecewise):
        found += [test.lhs - test.rhs for branch in part.args for test in branch.cond.atoms(sp.Rel)]
    free = expression.free_symbols
    return sorted((kink for kink in found if kink.has(symbol) and kink.free_symbols <= free), key=sp.default_sort_key)
