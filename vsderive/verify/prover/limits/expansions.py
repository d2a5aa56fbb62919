"""The asymptotic series of an expression as its variable tends to infinity."""

from __future__ import annotations

from functools import lru_cache

import sympy as sp

from vsderive.functions import record_of
from vsderive.verify.prover.algebra.continuity import is_smooth, require_support
from vsderive.verify.prover.algebra.rewriting import in_core_functions
from vsderive.verify.prover.core import NoProof, doubt
from vsderive.verify.prover.core.expressions import as_jet, from_jet
from vsderive.verify.prover.limits.series import CONSTANT, Series, SeriesAlgebra, iterated_log

_BOUNDED = Series((), CONSTANT)
_Z = sp.Dummy("z", real=True)


class Bounded(sp.Function):
    """Some real function of its arguments that stays bounded in the limit. The first argument tells it from others."""

    is_real = True


@lru_cache(maxsize=1024)
def _taylor_coefficient(function: sp.Expr, order: int) -> sp.Expr:
    return sp.diff(_taylor_coefficient(function, order - 1), _Z) / order if order else function


class Expander:
    def __init__(self, algebra: SeriesAlgebra, x: sp.Symbol) -> None:
        self._algebra, self._context, self._x = algebra, algebra.context, x
        self._known = {x: Series(((iterated_log(0), algebra.field.ring.one),))}

    def __call__(self, e: sp.Expr) -> Series:
        if e not in self._known:
            self._known[e] = self._expand(e) if self._x in e.free_symbols else self._algebra.constant(e)
        return self._known[e]

    def _expand(self, e: sp.Expr) -> Series:
        algebra = self._algebra
        if e.is_Add:
            return algebra.add(*map(self, e.args))
        if e.is_Mul:
            product = algebra.constant(1)
            for factor in e.args:
                product = algebra.multiply(product, self(factor))
            return product
        if e.is_Pow:
            return self._power(e.base, e.exp)
        if isinstance(e, sp.exp):
            return algebra.exp(self(e.args[0]))
        if isinstance(e, sp.log):
            inside = e.args[0]
            if isinstance(inside, sp.gamma | sp.factorial) and self._direction(inside.args[0]) > 0:
                return self._stirling(inside.args[0] + int(isinstance(inside, sp.factorial)), 0)
            return algebra.log(self(inside))
        if isinstance(e, Bounded):
            return _BOUNDED
        if jet := as_jet(e):
            return self._jet(*jet)
        if isinstance(e, sp.Abs | sp.sign | sp.Heaviside | sp.Max | sp.Min | sp.Piecewise):
            return self(self._eventual_branch(e))
        if isinstance(e, sp.floor):
            return self._floor(e.args[0])
        return self._function(e)

    def sign(self, e: sp.Expr) -> int:
        """The sign for all large x."""
        series = self(e)
        return 0 if series.bound is None else self._context.sign(self._algebra.leading(series)[1])

    def _direction(self, e: sp.Expr) -> int:
        """1 or -1 if the expression tends to plus or minus infinity, and 0 if it stays bounded."""
        bound = self(e).bound
        return self.sign(e) if bound is not None and self._algebra.compare(bound) > 0 else 0

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> Series:
        if not exponent.has(self._x):
            return self._algebra.power(self(base), exponent)
        sign = self.sign(base)
        if sign == 0 and self.sign(exponent) > 0:
            return Series(())
        if sign < 0:
            return self._algebra.multiply(_BOUNDED, self(sp.Pow(-base, exponent)))
        return self._algebra.exp(self._algebra.multiply(self(exponent), self._algebra.log(self(base))))

    def _floor(self, argument: sp.Expr) -> Series:
        if self._direction(argument):
            return self._algebra.add(self(argument), _BOUNDED)
        level = self._algebra.split(self(argument))[1]
        if level.is_integer is None:
            raise NoProof
        return self(sp.floor(level) - int(level.is_integer and self.sign(argument - level) < 0))

    def _eventual_branch(self, e: sp.Expr) -> sp.Expr:
        if isinstance(e, sp.Abs):
            return self.sign(e.args[0]) * e.args[0]
        if isinstance(e, sp.Max | sp.Min):
            first, second, *rest = e.args
            return e.func(first if (self.sign(first - second) > 0) == isinstance(e, sp.Max) else second, *rest)
        if isinstance(e, sp.Piecewise):
            for value, condition in e.args:
                relations = condition.atoms(sp.Rel)
                if condition.xreplace({r: r.func(self.sign(r.lhs - r.rhs), 0) for r in relations}) is sp.true:
                    return value
            raise NoProof
        return e.func(self.sign(e.args[0]), *e.args[1:])

    def _function(self, e: sp.Expr) -> Series:
        if isinstance(e, sp.binomial | sp.rf) and self._direction(e.args[0]) > 0:
            top, k = e.args
            rising = sp.gamma(top + k) / sp.gamma(top)
            return self(rising if isinstance(e, sp.rf) else sp.gamma(top + 1) / sp.gamma(k + 1) / sp.gamma(top - k + 1))
        if not isinstance(e, sp.loggamma) and (rewritten := in_core_functions(e, self._context)) != e:
            return self(rewritten)
        if not record_of(e) or any(parameter.has(self._x) for parameter in e.args[:-1]):
            raise NoProof
        argument = e.args[-1]
        if direction := self._direction(argument):
            return self._at_infinity(e, argument, direction)
        if isinstance(e, sp.sin | sp.cos) and self(argument).error == CONSTANT:
            return _BOUNDED
        _, level, small = self._algebra.split(self(argument))
        if isinstance(e, sp.gamma) and level.is_Integer and level <= 0:
            return self(sp.gamma(argument + 1) / argument)
        if isinstance(e, sp.polygamma) and level == 0:
            order = e.args[0]
            return self(
                sp.polygamma(order, argument + 1) - (-1) ** order * sp.factorial(order) / argument ** (order + 1)
            )
        if isinstance(e, sp.zeta) and e.args == (argument,) and level == 1:
            regular = self._algebra.power_series(lambda j: (-1) ** j * sp.stieltjes(j) / sp.factorial(j), small)
            return self._algebra.add(self(1 / (argument - 1)), regular)
        if isinstance(e, sp.asin) and level in (1, -1):
            return self(level * sp.pi / 2 - sp.atan(sp.sqrt(1 - argument**2) / argument))
        function = e.func(*e.args[:-1], _Z)
        z, at_level = self._context.closed_variable(level, level)
        if not is_smooth(function.subs(_Z, z), z, at_level):
            doubt(level)
            raise NoProof
        return self._algebra.power_series(lambda j: _taylor_coefficient(function, j).subs(_Z, level), small)

    def _at_infinity(self, e: sp.Expr, z: sp.Expr, direction: int) -> Series:
        algebra = self._algebra
        if isinstance(e, sp.sin | sp.cos):
            return _BOUNDED
        if isinstance(e, sp.atan):
            return self(direction * sp.pi / 2 - sp.atan(1 / z))
        if isinstance(e, sp.erf):
            tail = algebra.power_series(lambda j: sp.rf(sp.S.Half, j), self(-1 / z**2))
            return algebra.add(
                self(sp.S(direction)), algebra.multiply(self(-sp.exp(-(z**2)) / z / sp.sqrt(sp.pi)), tail)
            )
        if isinstance(e, sp.erfi):
            tail = algebra.power_series(lambda j: sp.rf(sp.S.Half, j), self(1 / z**2))
            return algebra.multiply(self(sp.exp(z**2) / z / sp.sqrt(sp.pi)), tail)
        if isinstance(e, sp.Si):
            return algebra.add(self(direction * sp.pi / 2), algebra.multiply(_BOUNDED, self(1 / z)))
        if isinstance(e, sp.Ei):
            return algebra.multiply(self(sp.exp(z) / z), algebra.power_series(sp.factorial, self(1 / z)))
        if direction < 0:
            raise NoProof
        if isinstance(e, sp.Ci):
            return algebra.multiply(_BOUNDED, self(1 / z))
        if isinstance(e, sp.uppergamma):
            tail = algebra.power_series(lambda j: sp.ff(e.args[0] - 1, j), self(1 / z))
            return algebra.multiply(self(z ** (e.args[0] - 1) * sp.exp(-z)), tail)
        if isinstance(e, sp.gamma):
            return algebra.exp(self._stirling(z, 0))
        if isinstance(e, sp.loggamma) or (isinstance(e, sp.polygamma) and e.args[0].is_Integer):
            return self._stirling(z, 0 if isinstance(e, sp.loggamma) else int(e.args[0]) + 1)
        raise NoProof

    def _stirling(self, z: sp.Expr, order: int) -> Series:
        """A derivative of log(gamma(z)); its series may be differentiated term by term."""
        head = sp.diff((_Z - sp.S.Half) * sp.log(_Z) - _Z + sp.log(2 * sp.pi) / 2, _Z, order).subs(_Z, z)
        tail = self._algebra.power_series(
            lambda j: sp.bernoulli(2 * j + 2) / ((2 * j + 2) * (2 * j + 1)) * sp.ff(-2 * j - 1, order), self(z**-2)
        )
        return self._algebra.add(self(head), self._algebra.multiply(self(z ** (-1 - order)), tail))

    def _jet(self, function: type, orders: tuple[int, ...], point: tuple[sp.Expr, ...]) -> Series:
        """Taylor's theorem, in one argument after another."""
        place = next(place for place, argument in enumerate(point) if argument.has(self._x))
        large, level, small = self._algebra.split(self(point[place]))
        z, at_level = self._context.closed_variable(level, level)
        if large.terms or not is_smooth(function(z), z, at_level):
            raise NoProof
        require_support(function, point[place], level, self.sign, self._context)

        def coefficient(j: int) -> Series:
            raised = (*orders[:place], orders[place] + j, *orders[place + 1 :])
            return self(from_jet(function, raised, (*point[:place], level, *point[place + 1 :])) / sp.factorial(j))

        return self._algebra.compose(coefficient, small)
