"""An expression as a sum of monomials in its random parts, with coefficients that are known."""

from collections import defaultdict
from collections.abc import Callable

import sympy as sp

from vsderive.language.expectation import EXPECTATIONS
from vsderive.verify.prover.core import NoProof

Terms = dict[sp.Expr, sp.Expr]
IsKnown = Callable[[sp.Basic], bool]
MOST_TERMS = 3000


def terms(expression: sp.Expr, is_known: IsKnown) -> Terms:
    """Each monomial with its coefficient. Known parts are not multiplied out."""
    if is_known(expression):
        return {sp.S.One: expression} if expression != 0 else {}
    if expression.is_Add:
        like = defaultdict(list)
        for part in expression.args:
            for monomial, coefficient in terms(part, is_known).items():
                like[monomial].append(coefficient)
        return _added(like)
    parts = _factors(expression, is_known)
    if parts == [expression]:
        return {expression: sp.S.One}
    product = {sp.S.One: sp.S.One}
    for part in parts:
        product = _times(product, terms(part, is_known), is_known)
    return product


def _added(like: dict[sp.Expr, list[sp.Expr]]) -> Terms:
    if len(like) > MOST_TERMS:
        raise NoProof("there are too many terms")
    return {monomial: total for monomial, parts in like.items() if (total := sp.Add(*parts)) != 0}


def _times(first: Terms, second: Terms, is_known: IsKnown) -> Terms:
    like = defaultdict(list)
    for left, a in first.items():
        for right, b in second.items():
            product = left * right
            # Roots that meet can give a sum, or a known factor, again.
            merged = set(sp.Mul.make_args(product)) - {*sp.Mul.make_args(left), *sp.Mul.make_args(right)}
            is_plain = all(f.is_Pow and not f.base.is_Add and not f.base.is_Mul for f in merged)
            for monomial, c in ({product: 1} if is_plain else terms(product, is_known)).items():
                like[monomial].append(a * b * c)
    return _added(like)


def _factors(expression: sp.Expr, is_known: IsKnown) -> list[sp.Expr]:
    """Parts whose product it is, or else only itself."""
    if expression.is_Mul:
        return list(expression.args)
    base, exponent = expression.as_base_exp()
    if base.is_Add and exponent.is_Integer and exponent > 1:
        return [base] * int(exponent)
    if is_known(base) and base.is_positive:
        return [base**part for part in summands(exponent, is_known)]
    if isinstance(expression, sp.Abs) and expression.args[0].is_Mul:
        return [sp.Abs(factor) for factor in expression.args[0].args]
    if base.is_Mul and all(factor.is_nonnegative for factor in base.args):
        return [factor**exponent for factor in base.args]
    if isinstance(expression, sp.log):
        return [_logarithm(expression.args[0])]
    return [expression]


def _is_positive(factor: sp.Expr) -> bool:
    return bool(factor.is_positive) or (isinstance(factor, sp.exp) and not factor.has(sp.I))


def _logarithm(argument: sp.Expr) -> sp.Expr:
    if isinstance(argument, sp.Product) and argument.function.is_positive:
        return sp.Sum(sp.log(argument.function), *argument.limits)
    positive, others = sp.sift(sp.Mul.make_args(argument), _is_positive, binary=True)
    if argument.is_Mul and positive:
        return sp.Add(*map(_logarithm, positive), sp.log(sp.Mul(*others)))
    base, exponent = argument.as_base_exp()
    return exponent * sp.log(base) if base.is_positive else sp.log(argument)


def collected(expression: sp.Expr) -> sp.Expr:
    """As a polynomial in its moments, integrals and other such parts, with factored coefficients."""
    parts = terms(expression, lambda part: not part.has(*_WHOLE))
    return sp.Add(*(monomial * sp.factor(coefficient) for monomial, coefficient in parts.items()))


_WHOLE = (sp.Function, sp.Sum, sp.Product, sp.Integral, sp.MatrixExpr, *EXPECTATIONS)


def summands(expression: sp.Expr, is_known: IsKnown) -> list[sp.Expr]:
    """The terms of a sum, with known factors distributed over it but no power multiplied out."""
    if is_known(expression):
        return [expression]
    if expression.is_Add:
        return [term for part in expression.args for term in summands(part, is_known)]
    unknown, known = sp.sift(sp.Mul.make_args(expression), lambda factor: not is_known(factor), binary=True)
    if len(unknown) == 1 and unknown[0].is_Add:
        return [sp.Mul(term, *known) for term in summands(unknown[0], is_known)]
    return [expression]
