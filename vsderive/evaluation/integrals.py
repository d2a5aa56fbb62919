"""Definite integrals: cubature on each bounded piece, and a tail that a germ encloses at an improper end."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise, product

from flint import acb, arb, ctx, fmpq

from vsderive.evaluation import estimates
from vsderive.evaluation.approaches import Approach, line
from vsderive.evaluation.cubature import Cubature
from vsderive.evaluation.formulas import breaks, derivative, factors, holds, linear_zeros
from vsderive.evaluation.germs import power_of_t
from vsderive.evaluation.operations import OF_COMPLEX
from vsderive.evaluation.program import Operation, Setting, Values, compiled, evaluates, limiting
from vsderive.functions.balls import (
    ONE,
    ZERO,
    CannotEvaluate,
    Imprecise,
    Infinite,
    Singular,
    Undefined,
    Value,
    ball,
    between,
    finite,
    radius,
    sign,
    two_to,
    upper,
)
from vsderive.language.terms import INFINITY, TERMS, Term, times

_KNOWN: dict[object, tuple[Value, int, bool]] = {}
_LEVELS = (2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 96, 128, 200)  # distances are 2**level or 2**-level


@evaluates("integral")
def _operation(term: Term) -> Operation:
    return limiting(term, _remembered)


def _remembered(term: Term, setting: Setting, values: Values) -> Value:
    """Papers repeat their integrals from claim to claim, so values at exact points are kept."""
    if setting.known or term.has("moment") or any(type(value) is not fmpq for value in values.values()):
        return _integral(term, setting, values)
    if "functions" not in term.memo:
        term.memo["functions"] = sorted({(part.value[0].__name__, len(part.args)) for part in term.parts("declared")})
    functions = map(setting.functions.get, term.memo["functions"])
    key = (
        term,
        ctx.prec,
        setting.may_estimate,
        setting.grants_convergence,
        setting.backwards,
        *values.values(),
        *functions,
    )
    if key in _KNOWN:
        # Charged again, so that a verdict never depends on which claims came before.
        setting.spend(0 if key in setting.paid else _KNOWN[key][1])
    else:
        if len(_KNOWN) > 20_000:
            _KNOWN.clear()
        own = replace(setting, is_rigorous=True)
        try:
            _KNOWN[key] = (_integral(term, own, values), setting.work_left - own.work_left, own.is_rigorous)
        finally:
            setting.work_left, setting.is_rigorous = own.work_left, setting.is_rigorous and own.is_rigorous
    setting.paid.add(key)
    setting.is_rigorous &= _KNOWN[key][2]
    return _KNOWN[key][0]


def _integral(term: Term, setting: Setting, values: Values) -> Value:
    body, _, low, high = term.args
    if holds(body, TERMS.I) and any(
        part.value in OF_COMPLEX and holds(part, TERMS.I) for part in body.parts("function")
    ):
        raise CannotEvaluate("the integrand is not analytic")
    wide = two_to(-ctx.prec // 2)
    if any(type(v) is acb or (type(v) is arb and radius(v) > wide * (1 + upper(v))) for v in values.values()):
        return _enclosure(term, setting, values)
    if body.kind == "integral":
        return _multiple(term, setting, values)
    start, stop = (compiled(end)(setting, values) for end in (low, high))
    return ZERO if type(start) is fmpq and start == stop else _Line(term, setting, values).integrate(start, stop)


def _nest(term: Term) -> tuple[Term, list[Term]]:
    """The innermost integrand, and the integrals around it from the outermost."""
    layers = []
    while term.kind == "integral":
        layers.append(term)
        term = term.args[0]
    return term, layers


def _on_unit_cube(term: Term, setting: Setting, values: Values) -> Callable[..., Value]:
    body, layers = _nest(term)
    symbols = [layer.args[1].value for layer in layers]
    if len(set(symbols)) < len(symbols) or any(holds(end, INFINITY) for layer in layers for end in layer.args[2:]):
        raise Imprecise("the range is unbounded")
    integrand = compiled(body).bind(setting, values, symbols)
    ends = [
        [compiled(end).bind(setting, values, symbols[:depth]) for end in layer.args[2:]]
        for depth, layer in enumerate(layers)
    ]

    def transformed(*fractions: Value) -> Value:
        point: list[Value] = []
        jacobian = ONE
        for fraction, (low, high) in zip(fractions, ends, strict=True):
            start = low(*point)
            width = high(*point) - start
            point.append(start + width * fraction)
            jacobian *= width
        return integrand(*point) * jacobian

    return transformed


def _enclosure(term: Term, setting: Setting, values: Values) -> Value:
    """A rough enclosure, which is all that an outer integral asks for when it passes wide balls."""
    integrand, dimension = _on_unit_cube(term, setting, values), len(_nest(term)[1])
    parts = 4 if dimension == 1 else 2
    slices = [between(fmpq(k, parts), fmpq(k + 1, parts)) for k in range(parts)]
    return sum(integrand(*cell) for cell in product(slices, repeat=dimension)) / parts**dimension


def _multiple(term: Term, setting: Setting, values: Values) -> Value:
    if (separated := _separated(term)) is not None:
        return compiled(separated)(setting, values)
    dimension = len(_nest(term)[1])
    cubature = Cubature(_on_unit_cube(term, setting, values), max(20, ctx.prec // (2 * dimension) + 1))
    cubature.add(((ZERO, ONE),) * dimension)
    return cubature.value()


def _separated(term: Term) -> Term | None:
    """As a product of single integrals, if it is one."""
    body, layers = _nest(term)
    symbols = {layer.args[1].value for layer in layers}
    parts = list(factors(body))
    is_box = len(symbols) == len(layers) and all(
        symbols.isdisjoint(end.free) for each in layers for end in each.args[2:]
    )
    if not is_box or any(len(part.free & symbols) > 1 for part in parts):
        return None
    singles = (
        each.with_args(times(*(p for p in parts if each.args[1].value in p.free)), *each.args[1:]) for each in layers
    )
    return times(*(part for part in parts if symbols.isdisjoint(part.free)), *singles)


class _Line:
    """One integral in one variable, split at its kinks and singularities."""

    def __init__(self, term: Term, setting: Setting, values: Values) -> None:
        self.term, self.setting, self.values = term, setting, values
        self.body, self.x = term.args[:2]
        self.integrand = compiled(self.body).bind(setting, values, [self.x.value])
        self.bits = ctx.prec // 3
        self.cubature = Cubature(self.integrand, self.bits)

    def integrate(self, low: Value, high: Value) -> Value:
        if isinstance(low, Infinite) and low == high:
            raise CannotEvaluate("both limits are the same infinity")
        width = high + -1 * low
        direction = width.sign if isinstance(width, Infinite) else sign(width)
        if direction <= 0:
            return -1 * self.integrate(high, low) if direction else ZERO
        points = [low, *self._breaks(low, high), high]
        if len(points) == 2 and isinstance(low, Infinite) and isinstance(high, Infinite):
            points.insert(1, ZERO)
        ends = [end for start, stop in pairwise(points) for end in self._add_middle(start, stop)]
        beyond = [self._approach(*end) for end in ends]
        if {Infinite(1), Infinite(-1)} <= {value for value in beyond if isinstance(value, Infinite)}:
            raise Undefined("the integral diverges to both oo and -oo")
        return sum(beyond, self.cubature.value())

    def _breaks(self, low: Value, high: Value) -> list[Value]:
        """Cuts that spare the cubature from closing in on a kink. One that is missed or misplaced does no harm."""
        if "cuts" not in self.term.memo:
            places = (
                at - k if k else at
                for at, _, whole in breaks(self.body, self.x)
                for k in ((-1, 0, 1, 2) if whole else (0,))
            )
            self.term.memo["cuts"] = [z for at in places if at.free <= self.body.free for z in linear_zeros(at, self.x)]
        found: list[Value] = []
        for zero in self.term.memo["cuts"]:
            with suppress(Singular, Imprecise, Undefined):
                point = compiled(zero)(self.setting, self.values)
                is_new = type(point) is not acb and not any(ball(point).overlaps(ball(other)) for other in found)
                if (
                    is_new
                    and (isinstance(low, Infinite) or point > low)
                    and (isinstance(high, Infinite) or point < high)
                ):
                    found.append(point)
        return sorted(found)

    def _add_middle(self, low: Value, high: Value) -> list[tuple[Value, Value, bool]]:
        """Integrate the part away from the ends. Returns each awkward end as (anchor, step, whether infinite)."""
        if isinstance(low, Infinite):
            return [(high, -ONE, True), *self._add_middle(high - 1, high)]
        if isinstance(high, Infinite):
            return [(low, ONE, True), *self._add_middle(low, low + 1)]
        quarter = (high - low) / 4
        steps = [ZERO if self._is_analytic(end, step) else step for end, step in ((low, quarter), (high, -quarter))]
        self.cubature.add(((low + steps[0], high + steps[1]),))
        return [(end, step, False) for end, step in zip((low, high), steps, strict=True) if step is not ZERO]

    def _is_analytic(self, point: Value, step: Value) -> bool:
        blur = arb(0, upper(step) * two_to(-30))
        try:
            finite(self.integrand(acb(point + blur, blur)))
        except Imprecise:
            return False
        return True

    def _add_bounded_end(self, end: Value, step: Value) -> bool:
        """At a kink or a jump the integrand stays bounded, so the last sliver has an enclosure."""
        sliver = step * two_to(-self.bits)
        try:
            finite(self.integrand(between(end, end + sliver)))
        except Imprecise:
            return False
        self.cubature.add(((end, end + step) if step > 0 else (end + step, end),))
        return True

    def _approach(self, anchor: Value, step: Value, is_infinite: bool) -> Value:
        """Add pieces that halve or double the distance to an end. Returns what lies beyond them."""
        if not is_infinite and self._add_bounded_end(anchor, step):
            return ZERO
        if self.term.value == "differentiated":
            raise CannotEvaluate("a derivative may not pass under an improper integral")
        reached, deepest = 0, 200 if is_infinite or anchor == 0 else ctx.prec - 24
        jacobian = [(abs(step), () if is_infinite else power_of_t(-2 * ONE))]

        def add_up_to(level: int) -> arb:
            nonlocal reached
            marks = [anchor + step * fmpq(2) ** (k if is_infinite else -k) for k in range(reached, level + 1)]
            self.cubature.add(*((span if (step > 0) == is_infinite else span[::-1],) for span in pairwise(marks)))
            reached = level
            return self.cubature.size

        def along(level: int, terms: int) -> Approach:
            path = {self.x.value: line(anchor, step, is_infinite)}
            return Approach(path, self.setting, self.values, two_to(level), terms)

        def beyond(approach: Approach) -> Value:
            return approach.mass(approach.multiply(approach.of(self.body), jacobian), is_sum=False)

        far = None
        for terms in (3, 7):
            with suppress(Imprecise):
                far = beyond(approach := along(4096, terms))
                break
        if isinstance(far, Infinite):
            return far
        is_slow_wave = bool(approach.angles) and (far is None or upper(far) > two_to(-8 * 4096))
        if is_slow_wave and is_infinite and self.setting.may_estimate:
            with suppress(Imprecise):
                return self._oscillating(anchor + step, step, approach, is_absolute=far is not None)
        if far is None:
            if is_slow_wave:
                raise CannotEvaluate("the integrand oscillates without dying down regularly")
            return estimates.dying_tail(add_up_to, min(deepest, 64), self.bits, self.setting)
        tail = None
        for level in (level for level in _LEVELS if level <= (8 if is_slow_wave else deepest)):
            try:
                tail = beyond(along(level, terms))
            except Imprecise:
                continue
            size = add_up_to(level)
            if radius(tail) <= (size + upper(tail)) * two_to(-self.bits):
                break
        if tail is None:
            raise CannotEvaluate("the tail of the integral starts too far out")
        return tail

    def _oscillating(self, start: Value, step: Value, approach: Approach, is_absolute: bool) -> Value:
        """Sum the half periods of a slowly dying wave, with acceleration."""
        slopes = [approach.of(angle)[0] for angle in approach.angles]
        is_regular = all(
            scale == power_of_t(ONE) and ball(slope / slopes[0][0]).contains_integer() for slope, scale in slopes
        )
        if not (is_regular and approach.limit(approach.of(self.body)) == 0):
            raise Imprecise("the waves are not regular")
        self.setting.estimate("an oscillating tail")
        with ctx.workprec(ctx.prec + 128):
            angle = derivative(approach.angles[0], self.x)
            half_period = arb.pi() / abs(ball(compiled(angle)(self.setting, {**self.values, self.x.value: two_to(99)})))
            integrand = compiled(self.body).bind(self.setting, self.values, [self.x.value])

            def half_wave(index: int) -> Value:
                cubature = Cubature(integrand, self.bits + 80)
                cubature.add(((start + step * half_period * index, start + step * half_period * (index + 1)),))
                return cubature.value() * step

            # Without absolute convergence, only a tail that alternates converges.
            if not (is_absolute or half_wave(70) * half_wave(71) < 0):
                raise CannotEvaluate("the integral may not converge")
            return estimates.accelerated(half_wave, 4 + int(min(300.0, float(8 / half_period))), self.bits)
