"""Equal forms of a formula that can be differentiated, and keep their digits far out in the tails."""

from itertools import permutations

import sympy as sp

_KINKED = (sp.Abs, sp.sign, sp.Heaviside, sp.Min, sp.Max)


def prepared(expression: sp.Expr) -> sp.Expr:
    """Each kink becomes a Piecewise, which sympy differentiates piece by piece."""
    if expression.has(*_KINKED):
        expression = expression.replace(lambda node: isinstance(node, _KINKED), lambda node: node.rewrite(sp.Piecewise))
    return one_exponential(_logistic(_tails_apart(expression)))


def complement(probability: sp.Expr) -> sp.Expr:
    return sp.together(_tails_apart(1 - probability))


def one_exponential(expression: sp.Expr) -> sp.Expr:
    """exp(a + b) for each exp(a)*exp(b), since one factor may overflow where the product is small."""

    def merged(*factors: sp.Expr) -> sp.Expr:
        exponentials, others = sp.sift(factors, lambda factor: isinstance(factor, sp.exp), binary=True)
        return sp.Mul(*others, sp.exp(sp.Add(*(each.exp for each in exponentials))))

    return expression.replace(sp.Mul, merged) if expression.has(sp.exp) else expression


def _tails_apart(expression: sp.Expr) -> sp.Expr:
    """1 + erf(u) and its like round to 0 in one tail. Each has a form that does not."""

    def rewritten(*terms: sp.Expr) -> sp.Expr:
        constant, rest = sp.Add(*terms).as_coeff_Add()
        factor, part = rest.as_coeff_Mul()
        if constant and abs(factor) == abs(constant):
            sign = factor / constant
            if isinstance(part, sp.erf):
                return constant * sp.erfc(-sign * part.args[0], evaluate=False)
            if isinstance(part, sp.tanh):
                return 2 * constant / (1 + sp.exp(-2 * sign * part.args[0]))
            if sign == -1 and part.is_Pow and part.exp == 2 and isinstance(part.base, sp.tanh):
                return constant * sp.sech(part.base.args[0]) ** 2
        if isinstance(part, sp.erfc) and constant == -2 * factor:
            return -factor * sp.erfc(-part.args[0], evaluate=False)
        return constant + rest

    return expression.replace(sp.Add, rewritten) if expression.has(sp.erf, sp.erfc, sp.tanh) else expression


def _logistic(expression: sp.Expr) -> sp.Expr:
    """1/(1 + c exp(-u)) for each exp(u)/(c + exp(u)), whose derivatives are differences of nearly equal terms."""

    def rewritten(*factors: sp.Expr) -> sp.Expr:
        for top, bottom in permutations(factors, 2):
            if isinstance(top, sp.exp) and bottom.is_Pow and bottom.exp == -1 and (bottom.base - top).is_number:
                others = (factor for factor in factors if factor not in (top, bottom))
                return sp.Mul(*others) / (1 + (bottom.base - top) / top)
        return sp.Mul(*factors)

    return expression.replace(sp.Mul, rewritten) if expression.has(sp.exp) else expression
