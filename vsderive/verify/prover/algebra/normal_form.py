"""Write an expression as one reduced fraction, in generators whose known relations are built in.

Two expressions with the same normal form are equal wherever both are defined. A rule may hold only generically, such
as gamma(x) = gamma(x + 1)/x, if both its sides are continuous wherever the claim uses them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import sympy as sp

from vsderive.verify.prover.algebra.branches import KINKS, resolve_kink
from vsderive.verify.prover.algebra.gamma import Gammas
from vsderive.verify.prover.algebra.powers import Powers
from vsderive.verify.prover.algebra.rewriting import in_core_functions
from vsderive.verify.prover.algebra.ring import Ratio, Ring, RingFull
from vsderive.verify.prover.algebra.trigonometry import Angles
from vsderive.verify.prover.core import UNDEFINED, Context, NoProof
from vsderive.verify.prover.core.expressions import as_jet, from_jet

T = TypeVar("T")
_ODD = (sp.erf, sp.erfi, sp.erfinv, sp.atan, sp.asin, sp.sign, sp.Si)
_MOST_RESTARTS = 60


class _FinerUnit(Exception):
    """A generator such as exp(x) was too coarse, as exp(x/2) has turned up."""


class Field:
    """Turns expressions into fractions that share generators."""

    def __init__(self, context: Context, size: int, units: dict[object, sp.Rational]) -> None:
        self.context, self.ring, self._units = context, Ring(size), units
        self.powers, self.angles, self.gammas = Powers(self), Angles(self), Gammas(self)
        self._converted: dict[sp.Basic, Ratio] = {}
        self._calls: dict[object, list[tuple[list[Ratio], Ratio]]] = {}
        self._units_in_use: set[object] = set()

    def __call__(self, expression: sp.Expr) -> Ratio:
        if expression not in self._converted:
            self._converted[expression] = self._convert(expression)
        return self._converted[expression]

    def unit(self, key: object, multiple: sp.Rational) -> sp.Rational:
        """A positive number that divides every multiple ever given with this key."""
        old = self._units.get(key, sp.S.Zero)
        new = self._units[key] = sp.Rational(sp.igcd(old.p, multiple.p), sp.ilcm(old.q, multiple.q))
        if new != old and key in self._units_in_use:
            raise _FinerUnit
        self._units_in_use.add(key)
        return new

    def call(self, head: object, arguments: list[Ratio], meaning: Callable[[], sp.Expr]) -> Ratio:
        """The one generator for a function at these arguments."""
        known = self._calls.setdefault(head, [])
        for others, value in known:
            if not any(mine - theirs for mine, theirs in zip(arguments, others, strict=True)):
                return value
            if head in _ODD and not arguments[0] + others[0]:
                return -value
            if head is sp.atan and (sign := (arguments[0] * others[0]).as_number()) in (1, -1):
                signs = self.context.signs(others[0].factored())
                if len(signs) == 1:
                    return (self(sp.pi / 2) * min(signs) - value) * sign
        known.append((arguments, self.ring.generator(meaning())))
        return known[-1][1]

    def _convert(self, e: sp.Expr) -> Ratio:
        if e.is_Rational:
            return self.ring.number(e)
        if e.is_Add:
            return sum(map(self, e.args), self.ring.zero)
        if e.is_Mul:
            product = self.ring.one
            for factor in e.args:
                product *= self(factor)
            return product
        if e.is_Pow:
            return self(e.base) ** int(e.exp) if e.exp.is_Integer else self.powers.power(e.base, e.exp)
        if e is sp.I:
            return self.ring.root(e, 2, -self.ring.one)
        if e.is_Number or isinstance(e, sp.Order | sp.AccumBounds) or e is sp.zoo or e.is_Matrix:
            raise NoProof
        if e.is_Symbol:
            return self.ring.generator(e)
        rewritten = resolve_kink(e, self.context) if isinstance(e, KINKS) else in_core_functions(e, self.context)
        return self._function(e) if rewritten == e else self(rewritten)

    def _function(self, e: sp.Expr) -> Ratio:
        if e is sp.E or isinstance(e, sp.exp):
            return self.powers.exp(self(e.as_base_exp()[1]))
        if isinstance(e, sp.log):
            return self.powers.log(e.args[0])
        if isinstance(e, sp.Abs) and not e.has(sp.I):
            return self.powers.absolute(e.args[0])
        if isinstance(e, sp.cos | sp.sin):
            return self.angles.point(self(e.args[0]))[isinstance(e, sp.sin)]
        if isinstance(e, sp.gamma):
            return self.gammas.gamma(self(e.args[0]))
        if isinstance(e, sp.polygamma) and e.args[0].is_Integer and e.args[0] >= 0:
            return self.gammas.polygamma(int(e.args[0]), self(e.args[1]))
        if jet := as_jet(e):
            function, orders, point = jet
            arguments = list(map(self, point))
            if self.context.kernel_order(jet) and (arguments[0].leading < 0 if arguments[0] else orders[0] % 2):
                mirrored = self(from_jet(function, orders, _plain([-arguments[0]]))) if arguments[0] else self.ring.zero
                return mirrored * (-1) ** orders[0]
            return self.call((function, orders), arguments, lambda: from_jet(function, orders, _plain(arguments)))
        if isinstance(e, sp.Function | sp.Max | sp.Min) and all(isinstance(arg, sp.Expr) for arg in e.args):
            arguments = list(map(self, e.args))
            rebuilt = e.func(*_plain(arguments))
            if rebuilt.func != e.func:
                return self(rebuilt)
            return self.call(e.func if e.func in _ODD else (e.func, len(arguments)), arguments, lambda: rebuilt)
        return self.ring.generator(e)


def _plain(arguments: list[Ratio]) -> tuple[sp.Expr, ...]:
    return tuple(argument.expression() for argument in arguments)


def in_field(context: Context, work: Callable[[Field], T]) -> T:
    """Do the work in a field, starting again whenever it turns out to need more generators or finer ones."""
    size, units = 16, dict[object, sp.Rational]()
    for _ in range(_MOST_RESTARTS):
        try:
            return work(Field(context, size, units))
        except RingFull:
            size *= 3
        except _FinerUnit:
            continue
    raise NoProof


def is_zero(expression: sp.Expr, context: Context) -> bool:
    """True only if the expression vanishes wherever it is defined."""
    if expression.is_Number or expression.has(*UNDEFINED):
        return expression == 0
    try:
        return not in_field(context, lambda field: field(expression))
    except NoProof:
        return False


def tidy(expression: sp.Expr, context: Context) -> sp.Expr:
    """The normal form, factored."""
    return expression if expression.is_Atom else in_field(context, lambda field: field(expression).factored())


def separated(expression: sp.Expr, variable: sp.Symbol, context: Context) -> dict[sp.Expr, sp.Expr]:
    """The normal form as a sum of terms: each part that depends on the variable, with its constant coefficient."""

    def split(field: Field) -> dict[sp.Expr, sp.Expr]:
        value, terms = field(expression), dict[sp.Expr, sp.Expr]()
        for monomial in field.ring.monomials(value.top):
            term = field.ring.ratio(monomial, value.bottom).factored()
            coefficient, part = term.as_independent(variable, as_Add=False)
            terms[part] = terms.get(part, 0) + coefficient
        return terms

    return in_field(context, split)


def simplified(expression: sp.Expr, context: Context) -> sp.Expr:
    """The normal form if there is one, and otherwise the expression itself."""
    try:
        return tidy(expression, context)
    except NoProof:
        return expression
