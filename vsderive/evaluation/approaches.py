"""The germ of a term, as its variables run along a path."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from math import factorial
from typing import Any

from flint import acb, arb, fmpq

from vsderive.evaluation.formulas import NoFormula, breaks, derivative, is_not_analytic, plain
from vsderive.evaluation.germs import Beyond, Germ, as_key, as_scale, constant, parity, power_of_t, scaled, trend
from vsderive.evaluation.program import Setting, Values, compiled
from vsderive.functions import FUNCTIONS
from vsderive.functions.balls import (
    ONE,
    SIGNS,
    ZERO,
    Imprecise,
    Infinite,
    Singular,
    Undefined,
    Value,
    as_integer,
    ball,
    between,
    power,
)
from vsderive.functions.enclosures import log
from vsderive.language.lowering import slot
from vsderive.language.terms import TERMS, Term, number

_U, _A = slot(0), slot(1)


def line(anchor: Value, step: Value, outwards: bool) -> Germ:
    """anchor + step*t, or anchor + step/t."""
    moving = [(step, power_of_t(ONE if outwards else -ONE))]
    return moving + constant(anchor) if outwards else constant(anchor) + moving


def _value(name: str, *arguments: Value) -> Value:
    function = FUNCTIONS[name].value
    assert function is not None
    return function(*arguments)


class Approach(Beyond):
    """Each variable in `path` is a germ in t, and the others have their `values`.

    With `is_whole`, t is a whole number. With a `phase`, only those t count at which the first endless angle has it.
    """

    def __init__(
        self,
        path: Mapping[Any, Germ],
        setting: Setting,
        values: Values,
        start: Value,
        terms: int = 3,
        is_whole: bool = False,
        phase: arb | None = None,
    ) -> None:
        super().__init__(start, terms)
        self.path, self.setting, self.values, self.is_whole, self.phase = path, setting, values, is_whole, phase
        self.angles: list[Term] = []  # those of the sines and cosines that never stop turning
        self.alternates = False
        self._known: dict[Term, Germ] = {}

    def of(self, term: Term) -> Germ:
        """Raises Imprecise if the rules find none from this start."""
        if term not in self._known:
            if term.free.isdisjoint(self.path):
                self._known[term] = constant(self.steady(compiled(term)(self.setting, self.values)))
            else:
                self.setting.spend(20 * self.terms)
                try:
                    self._known[term] = self._moving(plain(term))
                except (Singular, Undefined, TypeError) as error:  # perhaps only of a formula that stands in for it
                    raise Imprecise("it has no germ") from error
        return self._known[term]

    def _moving(self, term: Term) -> Germ:
        match term.kind:
            case "variable":
                return self.path[term.value]
            case "add":
                return self.add(*map(self.of, term.args))
            case "mul":
                return self.multiply(*map(self.of, term.args))
            case "pow":
                return self._power(*term.args)
            case "function":
                return self._function(term, *map(self.of, term.args))
            case "beside" | "unless zero":
                self.of(term.args[1])
                return self.of(term.args[0])
            case "cases":
                pairs = zip(term.args[::2], term.args[1::2], strict=True)
                if (taken := next((case for case, condition in pairs if self.holds(condition)), None)) is not None:
                    return self.of(taken)
            case "declared":
                function = self.setting.functions.get((term.value[0].__name__, len(term.args)))
                parts = [(w, each.written_out(term.value[1], term.args)) for w, each in getattr(function, "parts", ())]
                if parts:
                    return self.add(
                        *(self.multiply(constant(self.steady(weight)), self.of(part)) for weight, part in parts)
                    )
            case "sum" | "product":
                return self._written_out(term)
        raise Imprecise("it has no germ")

    def holds(self, condition: Term) -> bool:
        """Whether it is true all along the way, or false. Imprecise if neither is shown."""
        if condition.free.isdisjoint(self.path):
            return bool(compiled(condition)(self.setting, self.values))
        if condition.kind == "compare" and condition.value in SIGNS:
            return self.sign(self.of(condition.args[0] - condition.args[1])) in SIGNS[condition.value]
        if condition.kind not in ("and", "or", "not"):
            raise Imprecise("it has no germ")
        truths = map(self.holds, condition.args)
        return any(truths) if condition.kind == "or" else all(truths) is (condition.kind == "and")

    def _written_out(self, term: Term) -> Germ:
        body, index, *ends = term.args
        if any(not end.free.isdisjoint(self.path) for end in ends):
            raise Imprecise("its length varies")
        low, high = (as_integer(compiled(end)(self.setting, self.values)) for end in ends)
        if low is None or high is None or not -1 <= high - low < 40:
            raise Imprecise("it is too long")
        parts = [self.of(body.replaced({index: number(k)})) for k in range(low, high + 1)]
        return self.add(*parts) if term.kind == "sum" else self.multiply(constant(ONE), *parts)

    def _power(self, base: Term, exponent: Term) -> Germ:
        germ = self.of(base)
        if exponent.free.isdisjoint(self.path):
            return self.power(germ, compiled(exponent)(self.setting, self.values))
        if not germ and self.sign(self.of(exponent)) > 0:
            return []
        factor = ONE
        if self.sign(germ) < 0:
            # This is real only along whole numbers, where it alternates.
            odd = parity(self.of(exponent))
            self.alternates |= odd is None
            if odd is None or not self.is_whole:
                raise Imprecise("its sign may alternate")
            germ, factor = self.multiply(constant(-ONE), germ), (-ONE) ** odd
        return self.multiply(constant(factor), self.exp(self.multiply(self.of(exponent), self.log(germ))))

    def power(self, germ: Germ, exponent: Value) -> Germ:
        whole = as_integer(exponent)
        if not germ:
            return constant(power(ZERO, exponent))
        if whole is not None and 0 <= whole <= 6 and len(germ) > 1:
            return self.multiply(constant(ONE), *[germ] * whole)
        if type(exponent) not in (fmpq, arb) or (whole is None and self.sign(germ) < 0):
            raise Imprecise("it is not real")
        coefficient, scale = germ[0]
        size = [(self.steady(power(coefficient, exponent), coefficient), scaled((), scale, exponent))]
        return self.multiply(size, self._taylor(_U**_A, ONE, self._relative(germ), exponent)) if germ[1:] else size

    def _relative(self, germ: Germ) -> Germ:
        """The other terms, divided by the first."""
        coefficient, scale = germ[0]
        inverse = self.steady(power(coefficient, -ONE), coefficient)
        return [(self.steady(c * inverse, c, inverse), scaled(smaller, scale, -ONE)) for c, smaller in germ[1:]]

    def log(self, germ: Germ) -> Germ:
        if self.sign(germ) <= 0:
            raise Imprecise("it is not real")
        coefficient, scale = germ[0]
        powers = [(multiple, as_scale(key)) for key, multiple in scale]
        size = constant(self.steady(log(coefficient), coefficient))
        return self.add(powers, size, self._taylor(TERMS.log(_U), ONE, self._relative(germ)))

    def exp(self, germ: Germ) -> Germ:
        size, rest = constant(ONE), []
        for coefficient, scale in germ:
            if trend(scale) <= 0:
                rest.append((coefficient, scale))
                continue
            if type(coefficient) is acb:
                size, coefficient = self.multiply(size, constant(acb(arb(0, 1), arb(0, 1)))), coefficient.real
            if (key := as_key(scale)) is None:
                return self._vanishing(germ)
            size = self.multiply(size, [(ONE, scaled((), ((key, coefficient),)))])
        return self.multiply(size, self._smooth(TERMS.exp(_U), rest))

    def _vanishing(self, exponent: Germ) -> Germ:
        """exp of something that falls faster than a multiple of -t**(1/8)."""
        coefficient, scale = self.lead(exponent)
        if not coefficient < 0:
            raise Imprecise("it grows too fast")
        key = (fmpq(1, 8), ZERO)
        rate = ball(coefficient).upper() / self.largest(scaled(power_of_t(*key), scale, -ONE))
        return [(between(ZERO, ONE), ((key, rate.upper()),))]

    def _smooth(self, formula: Term, germ: Germ) -> Germ:
        centre = next((coefficient for coefficient, scale in germ if not scale), ZERO)
        return self._taylor(formula, centre, [term for term in germ if term[1]])

    def _taylor(self, formula: Term, centre: Value, change: Germ, parameter: Value = None) -> Germ:
        """Taylor's theorem, with Lagrange's remainder. On a complex ball, the formula fails unless it is analytic."""

        def at(order: int, place: Value) -> Value:
            value = compiled(derivative(formula, _U, order))(self.setting, {_U.value: place, _A.value: parameter})
            return self.steady(value / factorial(order), place)

        if not change:
            return constant(at(0, centre))
        if type(spread := self.range(change)) is acb or type(centre) is acb:
            return constant(at(0, centre + spread))
        around = centre + between(ZERO, spread)
        try:
            at(0, acb(around))
            places = [*[centre] * (self.terms - 2), around]
            weights = [at(order, place) for order, place in enumerate(places, 1)]
        except (NoFormula, Singular, Imprecise):
            return constant(at(0, around))
        horner: Germ = []
        for weight in reversed(weights):
            horner = self.multiply(change, self.add(constant(weight), horner))
        return self.add(constant(at(0, centre)), horner)

    def _function(self, term: Term, *germs: Germ) -> Germ:
        name, germ = term.value, germs[-1]
        if name in ("exp", "log"):
            return getattr(self, name)(germ)
        if name == "Abs":
            coefficient, scale = self.lead(germ)
            is_signed = type(coefficient) is not acb and (coefficient > 0 or coefficient < 0)
            size = abs(coefficient) if type(coefficient) is acb else _value(name, coefficient)
            return self.multiply(constant(fmpq(self.sign(germ))), germ) if is_signed else [(size, scale)]
        if is_not_analytic(term):
            raise Imprecise("it has no germ")
        if name == "Max":
            return reduce(lambda a, b: a if self.sign(self.add(a, self.multiply(constant(-ONE), b))) >= 0 else b, germs)
        if name in ("sign", "Heaviside", "KroneckerDelta"):
            if name == "KroneckerDelta":
                return constant(fmpq(self.sign(self.of(term.args[0] - term.args[1])) == 0))
            return constant(_value(name, fmpq(self.sign(germs[0])), *map(self.range, germs[1:])))
        if name == "root" and self.sign(germs[0]) > 0:
            return self.of(term.args[0] ** (1 / term.args[1]))
        is_bounded = all(trend(scale) <= 0 for each in germs for _, scale in each)
        if is_bounded and name == "floor" and germ and as_integer(centre := self.limit(germ)) is not None:
            change = self.add(germ, constant(-centre))
            if type(centre) is fmpq and abs(ball(self.range(change))) < 1:
                return constant(centre - int(self.sign(change) < 0))
        if is_bounded and len(germs) == 1 and not (name == "gamma" and germ and germ[0][1]):
            return self._smooth(term.with_args(_U), germ)
        if (formula := self._far_formula(term)) is not None:
            return self.of(formula)
        if is_bounded:
            return constant(_value(name, *map(self.range, germs)))
        return self._unbounded(term, germ)

    def _far_formula(self, term: Term) -> Term | None:
        """The function in others that have germs where its argument is large."""
        name, x, f = term.value, term.args[-1], TERMS
        if formula := FUNCTIONS[name].formula:
            return formula(f, *term.args)
        if name not in ("sinc", "erf", "erfc", "atan", "gamma", "asinh") or len(term.args) > 1:
            return None
        side = self.sign(self.of(x))
        return {
            "sinc": f.sin(x) / x,
            "erf": side * (1 - f.erfc(side * x)),
            "erfc": 2 - f.erfc(-x) if side < 0 else None,
            "atan": side * f.pi / 2 - f.atan(1 / x),
            "asinh": side * f.log(side * x + f.sqrt(x**2 + 1)),
            "gamma": f.exp(f.loggamma(x)) if trend(self.of(x)[0][1]) > 0 else f.gamma(x + 1) / x,
        }[name]

    def _unbounded(self, term: Term, germ: Germ) -> Germ:
        """Classical bounds for a large argument, each with a share in [0, 1] of its first neglected term."""
        name, x, f = term.value, term.args[0], TERMS
        if any(type(coefficient) is acb for coefficient, _ in germ) or len(term.args) > 1:
            raise Imprecise("it has no germ")
        if name in ("sin", "cos"):
            self.angles.append(x)
            is_held = self.phase is not None and x is self.angles[0]
            return constant(_value(name, self.phase) if is_held else arb(0, 1))
        if name == "floor":
            is_whole = self.is_whole and parity(self.add(germ, germ)) == 0
            return germ if is_whole else self.add(germ, constant(between(-ONE, ZERO)))
        if name not in ("erfc", "loggamma", "harmonic") or self.sign(germ) <= 0:
            raise Imprecise("it has no germ")
        gaussian = f.exp(-(x**2)) / (x * f.sqrt(f.pi))
        main, neglected = {
            "erfc": (gaussian, -gaussian / (2 * x**2)),
            "loggamma": ((x - f.half) * f.log(x) - x + f.log(2 * f.pi) / 2, 1 / (12 * x)),
            "harmonic": (f.log(x) + f.EulerGamma + 1 / (2 * x), -1 / (12 * x**2)),
        }[name]
        return self.add(self.of(main), self.multiply(constant(between(ZERO, ONE)), self.of(neglected)))

    def takes_every_phase(self, x: Term, may_be_whole: bool) -> bool:
        """Whether the first endless angle comes back, for ever, to near every value."""
        germ = self.of(self.angles[0])
        if type(self.limit(germ)) is not Infinite or any(each.kind == "jump" for each in breaks(self.angles[0], x)):
            return False
        if not may_be_whole:
            return True
        # Whole numbers do if the steps tend to 0, or are one rational, and so no rational multiple of pi.
        step = self.of(derivative(self.angles[0], x))
        is_rational = len(step) == 1 and not step[0][1] and type(step[0][0]) is fmpq
        return is_rational or self.limit(step) == 0
