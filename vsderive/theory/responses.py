"""What is assumed of Y given X: it turns a function g of Y into the derivatives of f(x) E[g(Y) | X = x]."""

from functools import cache

import sympy as sp
from sympy import Expr

from vsderive.errors import InputError
from vsderive.theory.symbols import Index, Y, added, differentiate, jet, unit


class Response:
    """Any Y: the mean m, the variance sigma2, and the central moments moment3, moment4, ..."""

    def __init__(self, dim: int) -> None:
        self._origin = (0,) * dim
        self.means: dict[Expr, str] = {}
        """The names given to the conditional means of functions of Y that are not polynomials."""

    def _value(self, function: str) -> Expr:
        return jet(function, self._origin)

    def weighted_mean(self, g: Expr, index: Index) -> Expr:
        terms = (term.as_independent(Y, as_Add=False) for term in sp.Add.make_args(sp.expand(g, deep=False)))
        return sp.Add(*(number * _partial(self._value("f") * self._mean(term), index) for number, term in terms))

    def _mean(self, term: Expr) -> Expr:
        if not term.is_polynomial(Y):
            return self._value(self.means.setdefault(sp.piecewise_fold(term), f"mean{len(self.means) + 1}"))
        noise = sp.Dummy()
        powers = sp.Poly(term.xreplace({Y: self._value("m") + noise}), noise).terms()
        return sp.Add(*(weight * self._central_moment(power) for (power,), weight in powers))

    def _central_moment(self, power: int) -> Expr:
        return sp.Integer(1 - power) if power < 2 else self._value("sigma2" if power == 2 else f"moment{power}")


class BinaryResponse(Response):
    """Y is 0 or 1. Then f m and f (1 - m) are the class densities f1 and f0, each times its constant prior."""

    def weighted_mean(self, g: Expr, index: Index) -> Expr:
        f, m = self._value("f"), self._value("m")
        successes, failures = (jet(name, index) / self._value(name) for name in ("f1", "f0"))
        at_zero, at_one = g.subs(Y, 0), g.subs(Y, 1)
        if not (at_zero.is_real and at_one.is_real):
            raise InputError(f"{g} is not a real number both at Y = 0 and at Y = 1")
        return f * (at_one * m * successes + at_zero * (1 - m) * failures)


@cache
def _partial(expr: Expr, index: Index) -> Expr:
    if not any(index):
        return expr
    axis = next(axis for axis, order in enumerate(index) if order)
    return sp.expand(differentiate(_partial(expr, added(index, unit(len(index), axis, -1))), axis))
