"""The AMISE of a bivariate density estimate at a normal density, and what a diagonal bandwidth costs there."""

from functools import cache, cached_property

import sympy as sp
from sympy import Expr, Symbol

from vsderive.errors import InputError
from vsderive.theory.balance import balance, minimiser
from vsderive.theory.engine.expectations import bandwidth_matrix
from vsderive.theory.results.rules import Rules
from vsderive.theory.symbols import Index, added, jets_in, point

correlation = Symbol("rho", real=True)
_spread = Symbol("spread", positive=True)
"""√(1 − rho²), as a symbol that sympy knows to be positive."""
_SQUARE = bandwidth_matrix(2) ** 2


@cache
def _product_integral(first: Index, second: Index) -> Expr:
    """∫ ∂^first φ ∂^second φ for the normal density φ: by parts, a derivative of φ ∗ φ at zero."""
    x, y = point(2)
    exponent, (i, j) = -(x**2 + ((y - correlation * x) / _spread) ** 2) / 4, added(first, second)
    degree = (i + j) // 2  # of the one term of the exponential series that holds x^i y^j
    coefficient = sp.expand(exponent**degree).coeff(x, i).coeff(y, j) / sp.factorial(degree)
    return (-1) ** sum(first) * sp.factorial(i) * sp.factorial(j) * coefficient / (4 * sp.pi * _spread)


class NormalReference:
    """The density has unit variances and correlation rho."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules

    @cached_property
    def _variance(self) -> Expr:
        return self._rules.integral(self._rules.common_variance)

    def _squared_bias(self, square: sp.Matrix) -> Expr:
        """∫bias² when H² is a given matrix. The bias is linear in H²."""
        if self._rules.weight != 1 or self._rules.r != 2:
            raise InputError("the normal reference is for the unweighted AMISE and a kernel of order 2")
        bias = self._rules.leading_bias
        terms = []
        for symbol, (_, index) in jets_in(bias).items():
            place = tuple(axis for axis, order in enumerate(index) for _ in range(order))
            terms.append((sp.cancel(bias.diff(symbol) / _SQUARE[place]) * square[place], index))
        return sp.Add(*(a * b * _product_integral(j, k) for a, j in terms for b, k in terms))

    @property
    def amise_normal(self) -> Expr:
        rules = self._rules
        return _in_rho(self._squared_bias(_SQUARE) + rules.over_volume([self._variance]))

    def _least(self, axes: sp.Matrix) -> Expr:
        """The least AMISE over H² = h² A diag(t, 1/t) Aᵀ: first the best t, and then the best h."""
        t = Symbol("t", positive=True)
        squared_bias = sp.expand(self._squared_bias(axes * sp.diag(t, 1 / t) * axes.T))
        squared_bias = sp.collect(squared_bias, t, lambda each: sp.factor(each.subs(correlation**2, 1 - _spread**2)))
        least = sp.factor(squared_bias.subs(t, minimiser(squared_bias, t)))
        return balance(least, self._variance / axes.det(), 2, 2).risk

    @cached_property
    def _diagonal(self) -> Expr:
        return self._least(sp.eye(2))

    @cached_property
    def _full(self) -> Expr:
        """With A Aᵀ the covariance, the density is standard along A, and a rotation makes any H² diagonal there."""
        return self._least(sp.Matrix([[1, 0], [correlation, _spread]]))

    @property
    def amise_normal_diagonal(self) -> Expr:
        return _in_rho(self._diagonal)

    @property
    def amise_normal_full(self) -> Expr:
        return _in_rho(self._full)

    @property
    def full_to_diagonal(self) -> Expr:
        """The share of the sample size that a full matrix needs for the AMISE of the best diagonal one."""
        # Both fall like n^(-2/3).
        cube = sp.factor(_in_rho(sp.powsimp((self._full / self._diagonal) ** 3)))
        return sp.Pow(sp.together(sp.cancel(cube)), sp.S.Half, evaluate=False)


def _in_rho(expr: Expr) -> Expr:
    return expr.xreplace({_spread: sp.sqrt(1 - correlation**2)})
