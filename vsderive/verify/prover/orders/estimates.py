"""Any expression as a rational function of the moving variables and of unknowns that are bounded or small.

A remainder is its bound times an unknown, and so is the error of Taylor's theorem. What no rule covers is an unknown
of no known size, which can only cancel.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import sympy as sp

from vsderive.functions import record_of
from vsderive.language import OPERATORS, LittleO, Remainder
from vsderive.language.expectation import EXPECTATIONS
from vsderive.language.remainders import BigOp, LittleOp
from vsderive.verify.prover.algebra.continuity import is_smooth_at, require_support
from vsderive.verify.prover.algebra.differentiation import taylor_coefficients
from vsderive.verify.prover.algebra.normal_form import is_zero
from vsderive.verify.prover.calculus.closed_forms import closed_form
from vsderive.verify.prover.calculus.linearity import in_assumed_terms
from vsderive.verify.prover.calculus.moving_operators import canonical, expanded
from vsderive.verify.prover.calculus.taylor import taylor_under_integral
from vsderive.verify.prover.core import (
    POSITIVE,
    UNDEFINED,
    Context,
    NoProof,
    assume,
    is_opaque,
    noting,
    outer_operators,
)
from vsderive.verify.prover.core.expressions import as_jet, from_jet, opaque_parts, written
from vsderive.verify.prover.core.notes import notes
from vsderive.verify.prover.limits.expansions import Bounded
from vsderive.verify.prover.orders.regime import Regime
from vsderive.verify.prover.orders.sizes import Sizes, Unknown

_BOUNDED_FUNCTIONS = (sp.sin, sp.cos, sp.atan, sp.erf, sp.erfc, sp.tanh, sp.sign, sp.Heaviside, sp.KroneckerDelta)
_MOST_EVENTUAL_FACTS, _FASTER_THAN_POWERS = 4, 40


def kind_of(remainder: Remainder) -> Unknown:
    return Unknown(isinstance(remainder, LittleO | LittleOp), isinstance(remainder, BigOp | LittleOp))


class Estimates(Sizes):
    """Taylor's polynomials get `order` terms."""

    def __init__(self, regime: Regime, order: int = 3) -> None:
        super().__init__(regime)
        self._order = order
        self._known: dict[sp.Expr, sp.Expr] = {}

    def __call__(self, e: sp.Expr) -> sp.Expr:
        if e not in self._known:
            try:
                self._known[e] = self._estimate(e)
            except NoProof:
                self._known[e] = self._wild(e)
        return self._known[e]

    def _wild(self, e: sp.Expr) -> sp.Expr:
        if isinstance(e, sp.Integral | sp.Sum) and not e.has(Remainder, *EXPECTATIONS):
            with suppress(NoProof):
                form = in_assumed_terms(e, self.regime.context, closed_form)
                names = {
                    each: self.unknown(each, Unknown(wild=True)) for each in outer_operators(form) if self._moves(each)
                }
                return self(form.xreplace(names))
        return self.unknown(e.as_dummy(), Unknown(wild=True))

    def _moves(self, e: sp.Expr) -> bool:
        return self.varies(e) or e.has(Remainder, Bounded)

    def _estimate(self, e: sp.Expr) -> sp.Expr:
        if not self._moves(e):
            return self._constant(e)
        if e in self.regime.values:
            value, is_exact = self.regime.values[e]
            return value * (1 if is_exact else 1 + self.unknown(e, Unknown(little=True)))
        if e in self.regime.bases or e in self.unknowns:
            return e
        if isinstance(e, Remainder):
            return self(e.args[0]) * self.unknown(e, kind_of(e))
        if isinstance(e, Bounded):
            return self.unknown(e.args[0], Unknown())
        if e.is_Add or e.is_Mul:
            return e.func(*map(self, e.args))
        if isinstance(e, OPERATORS) and e.has(Remainder):
            return self._around_remainders(e)
        if isinstance(e, OPERATORS):
            return self._operator(e)
        if e.is_Pow and not self._moves(e.exp):
            return self(e.base) ** e.exp if e.exp.is_Integer else self._power(self(e.base), self._constant(e.exp))
        if e.is_Pow:
            return self._exponential(self(e.exp) * self._logarithm(self(e.base)))
        return self._function(e)

    def _constant(self, e: sp.Expr) -> sp.Expr:
        if e.is_Atom:
            return e
        if not e.has(sp.Piecewise) and not any(each.has(*OPERATORS) for each in e.atoms(sp.Derivative, sp.Subs)):
            e = e.xreplace({each: canonical(each, self.regime.context, closed_form) for each in outer_operators(e)})
        return e

    def _bounded_times(self, size: sp.Expr, source: sp.Expr, little: bool = False) -> sp.Expr:
        """`size` times a new unknown, which is random if the source is."""
        return size * self.unknown(sp.Dummy(), Unknown(little, self.is_random(source)))

    def _function(self, e: sp.Expr) -> sp.Expr:
        if isinstance(e, sp.exp | sp.log):
            return (self._exponential if isinstance(e, sp.exp) else self._logarithm)(self(e.args[0]))
        if isinstance(e, sp.Abs):
            inside = self(e.args[0])
            with suppress(NoProof), noting():
                return inside * self.sign(inside) if not self.is_random(inside) else self._power(inside**2, sp.S.Half)
            return inside * self.unknown(e, Unknown(random=self.is_random(inside)))
        if isinstance(e, sp.floor | sp.ceiling):
            return self(e.args[0]) + self.unknown(e, Unknown(random=self.is_random(self(e.args[0]))))
        if isinstance(e, sp.Max | sp.Min):
            parts = sp.Tuple(*map(self, e.args))
            return sp.Add(*(self._bounded_times(part, parts) for part in parts))
        jet = as_jet(e)
        if not jet and not record_of(e):
            raise NoProof
        if jet:
            for argument in filter(self.varies, map(self, jet[2])):
                require_support(jet[0], argument, self.level(argument), self.sign, self.regime.context)
        try:
            return self._taylor(
                partial(from_jet, *jet[:2]) if jet else lambda at: e.func(*at), jet[2] if jet else e.args
            )
        except NoProof:
            if not isinstance(e, _BOUNDED_FUNCTIONS):
                raise
            return self.unknown(e, Unknown(random=self.is_random(self(e.args[0]))))

    def _taylor(self, function: Callable[[tuple], sp.Expr], arguments: Sequence[sp.Expr]) -> sp.Expr:
        """For arguments that tend to constants. In probability, this is the delta method."""
        context, scale = self.regime.context, sp.Dummy("s", real=True)
        point, errors = [], {}
        for argument in map(self, arguments):
            point.append(self.level(argument) if self.varies(argument) else argument)
            if self.varies(argument):
                errors[name := sp.Dummy(real=True)] = argument - point[-1]
                point[-1] += scale * name
        call = function(tuple(point))
        if not is_smooth_at(call, scale, sp.S.Zero, context):
            raise NoProof
        polynomial = sp.Add(*taylor_coefficients(call, scale, self._order))
        if polynomial.has(*UNDEFINED):
            raise NoProof
        everything = sp.Tuple(*errors.values())
        rest = sp.Add(*(self._bounded_times(error**self._order, everything) for error in everything))
        return polynomial.xreplace(errors) + rest

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
        context = self.regime.context
        try:
            constant, monomial = self.leading(base)
        except NoProof:
            if not context.is_positive(exponent):
                raise
            return sp.Add(*(self._bounded_times(m**exponent, base, little) for m, little in self.ceilings(base)))
        if not exponent.is_integer:
            context.require(constant, POSITIVE)
        correction = self._near_one(lambda at: at[0] ** exponent, base / (constant * monomial))
        return constant**exponent * monomial**exponent * correction

    def _logarithm(self, argument: sp.Expr) -> sp.Expr:
        constant, monomial = self.leading(argument)
        self.regime.context.require(constant, POSITIVE)
        correction = self._near_one(lambda at: sp.log(at[0]), argument / (constant * monomial))
        return sp.log(constant) + self.regime.logarithm(monomial) + correction

    def _near_one(self, function: Callable[[tuple], sp.Expr], ratio: sp.Expr) -> sp.Expr:
        return function((sp.S.One,)) if is_zero(ratio - 1, self.regime.context) else self._taylor(function, [ratio])

    def _exponential(self, exponent: sp.Expr) -> sp.Expr:
        with suppress(NoProof):
            return self._taylor(lambda at: sp.exp(at[0]), [exponent])
        if self.is_bounded(exponent):
            return self._bounded_times(sp.S.One, exponent)
        constant, monomial = self.leading(exponent)
        if self.regime.context.sign(constant) > 0 or not self.tends_to_zero(1 / monomial):
            raise NoProof
        return self._bounded_times(monomial**-_FASTER_THAN_POWERS, exponent)

    def _operator(self, e: sp.Expr) -> sp.Expr:
        if e.has(*EXPECTATIONS, *self.unknowns) or isinstance(e, sp.Limit):
            raise NoProof
        value, context = self._eventually(e)
        factor, operator = value.as_independent(*OPERATORS, as_Add=False)
        if not isinstance(operator, OPERATORS):
            return self(value)
        return self(factor) * self._expanded(operator, self._order, context)

    def _expanded(self, operator: sp.Expr, order: int, context: Context) -> sp.Expr:
        value = expanded(operator, self._steps_of(operator), order, context, closed_form)
        if any(map(self.varies, outer_operators(value))):
            raise NoProof
        return self(value)

    def _steps_of(self, operator: sp.Basic) -> list[sp.Expr]:
        """Taylor's error would not be uniform in a variable that moves and has no limit."""
        steps = self.regime.steps
        if operator.has(*(base for base in self.regime.bases if base not in steps and 1 / base not in steps)):
            raise NoProof
        return steps

    def _eventually(self, e: sp.Expr) -> tuple[sp.Expr, Context]:
        """The closed form, given signs that settle in the limit, such as that of x - h."""
        context = self.regime.context
        for _ in range(_MOST_EVENTUAL_FACTS):
            with noting() as noted:
                value = closed_form(e, context)
            doubts = (q.quantity for q in noted.questions if q.quantity.free_symbols <= e.free_symbols)
            facts = [fact for quantity in dict.fromkeys(doubts) if (fact := self._settled(quantity)) is not None]
            if not value.has(*OPERATORS) or context.assuming(*facts) == context:
                break
            context = context.assuming(*facts)
        notes().extend(noted)
        return value, context

    def _settled(self, quantity: sp.Expr) -> sp.Basic | None:
        with suppress(NoProof):
            if self.varies(quantity) and not is_opaque(quantity) and (side := self.sign(self(quantity))):
                return sp.Gt(side * quantity, 0, evaluate=False)
        return None

    def _around_remainders(self, e: sp.Expr) -> sp.Expr:
        """Under an integral or a sum, a remainder is its bound times a function that is uniformly bounded or small."""
        remainders = e.atoms(Remainder)
        marks = {each: sp.Dummy() for each in remainders}
        if not isinstance(e, sp.Integral | sp.Sum) or sp.Tuple(*e.limits).has(Remainder):
            raise NoProof
        body = e.function.xreplace({each: mark * each.args[0] for each, mark in marks.items()})
        if body.has(Remainder) or any(kind_of(each).random for each in remainders):
            raise NoProof
        if not body.is_polynomial(*marks.values()) or any(each.has(*marks.values()) for each in opaque_parts(body)):
            raise NoProof
        total, kinds = sp.S.Zero, [kind_of(each) for each in marks]
        for powers, term in sp.Poly(body, *marks.values(), domain="EX").terms():
            if not any(powers):
                total += self(e.func(term, *e.limits))
                continue
            little = any(kind.little for kind, power in zip(kinds, powers, strict=True) if power)
            for size in (self._total_size(e, part) for part in sp.Add.make_args(term)):
                total += self._bounded_times(size, size, little)
        assume(f"The remainder in {written(e)} is uniform in {', '.join(map(written, e.variables))}.")
        return total

    def _total_size(self, e: sp.Expr, term: sp.Expr) -> sp.Expr:
        """A bound on the total of the term's absolute value."""
        (factor, part), context = term.as_independent(*e.variables, as_Add=False), self.regime.context
        if isinstance(e, sp.Sum):
            return self(factor) * self(sp.Sum(sp.Abs(part), *e.limits))
        bound = taylor_under_integral(
            sp.Integral(part, *e.limits), self._steps_of(sp.Tuple(part, *e.limits)), 0, context
        )
        return self(factor) * self(bound)
