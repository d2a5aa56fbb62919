"""The integral of any weight along one axis: in named constants for a general kernel, and exactly for a given one."""

from dataclasses import dataclass
from functools import cache, reduce
from itertools import pairwise, product
from math import comb, perm

import sympy as sp
from sympy import Expr, Symbol

from vsderive.errors import InputError
from vsderive.theory.averages import power_and_shape
from vsderive.theory.engine.coefficients import Whole
from vsderive.theory.engine.weights import (
    Convolved,
    dies_out,
    far_out,
    kernel_factors,
    line_of,
    mirrored,
    products,
    support,
    written,
)
from vsderive.theory.integration import definite
from vsderive.theory.kernels import Kernel
from vsderive.theory.kinks import Spike, Step
from vsderive.theory.nodes import Kern
from vsderive.theory.pieces import Piece, require_integrable, smooth_pieces
from vsderive.theory.symbols import R, multiplied_out, u


@dataclass(frozen=True)
class Line:
    """Integrals over u. `boundary` is the c of the names mu_2c, and R is an integral over `dim` axes."""

    kernel: Kernel | None
    boundary: Expr = sp.oo
    dim: int = 1

    def tails(self, weight: Expr) -> tuple[Expr, Expr]:
        """The weight's limits on the left and on the right."""
        left, right = (
            sp.Add(*(number * far_out(term, direction, self.integral) for term, number in products(weight)))
            for direction in (-1, 1)
        )
        return left, right

    def integral(self, weight: Expr, power: int = 0) -> Expr:
        """∫ u^power × weight. A weight that does not die out is taken less its tails, each from u = 0 outward."""
        return _integral(self, weight, power)

    def _product(self, term: Expr, power: int) -> Expr:
        low, high, rest = support(term)
        if term.has(Spike):
            raise InputError("a step in U that moves with the estimates, or is differentiated, has no expansion")
        if (high - low).is_extended_nonpositive:
            return sp.S.Zero
        if any(self.tails(term)):
            primitive = u ** (power + 1) / (power + 1)
            ends = [side * (primitive * rest).subs(u, end) for end, side in ((high, 1), (low, -1)) if end.is_finite]
            by_parts = self.integral(rest.diff(u) * term / rest, power + 1) / (power + 1)
            return self.values(sp.Add(*ends)) - by_parts
        factors = kernel_factors(rest)
        polynomial = u**power * rest / sp.Mul(*factors)
        if polynomial.is_polynomial(u) and len({each.args[-1] for each in factors}) == 1 and len(factors) <= 2:
            slope, centre = line_of(factors[0])  # type: ignore[misc]
            ends = sorted([low, high], key=lambda end: (end is low) == bool(slope.is_negative))
            start, end = (slope * (each - centre) if each.is_finite else sp.sign(slope) * each for each in ends)
            terms = multiplied_out(polynomial.xreplace({u: u / slope + centre}), [u]).items()
            values = [self._about_centre(factors, power_and_shape(each, u)[0], start, end) for each, _ in terms]
            if None not in values:
                return sp.Add(*(number * value for (_, number), value in zip(terms, values, strict=True))) / abs(slope)
        if self.kernel is None:
            return _unnamed(u**power * rest, low, high)
        value = _exact(self.kernel, u**power * rest, low, high)
        return Whole(value) if value.has(sp.Min, sp.Max) else value

    def values(self, expr: Expr) -> Expr:
        """Values of the kernel at given places. K_4 is the fourth derivative of a general one at 0."""
        if self.kernel is None:
            central = [each for each in expr.atoms(Kern) if each.args[1] == 0]
            return written(expr.xreplace({each: Symbol(f"K_{each.args[0]}", real=True) for each in central}))
        values = {}
        for each in expr.atoms(Kern):
            pieces = _kernel_pieces(self.kernel, int(each.args[0]))
            cases = [(piece.expr, (u >= piece.low) & (u <= piece.high)) for piece in pieces]
            values[each] = sp.Piecewise(*cases, (0, True)).subs(u, each.args[1])
        return expr.xreplace(values)

    def _about_centre(self, factors: list[Expr], power: int, low: Expr, high: Expr) -> Expr | None:
        """∫ u^power times one or two functions of u itself, if the kernel's usual constants give it."""
        whole = low is -sp.oo and high is sp.oo
        first = factors[0]
        if isinstance(first, Convolved) and len(factors) == 1 and whole:
            pairs = [(k, self.integral(first.left, k)) for k in range(power + 1)]
            return sp.Add(
                *(comb(power, k) * own * self.integral(first.right, power - k) for k, own in pairs if own != 0)
            )
        if any(isinstance(each, Convolved) or each.args[0] < 0 for each in factors):
            return None
        orders = tuple(sorted(int(each.args[0]) for each in factors))
        if whole and len(orders) == 1:
            return (-1) ** orders[0] * perm(power, orders[0]) * self.moment(max(power - orders[0], 0))
        if self.kernel:
            return None
        share = R ** (sp.Rational(1, self.dim) - 1) if len(orders) == 2 else sp.S.One
        if whole:
            return share * square(power, *orders)
        above = [self._above(power, len(orders), end) for end in (low, high)]
        return None if any(orders) or None in above else share * (above[0] - above[1])  # type: ignore[operator]

    def moment(self, power: int) -> Expr:
        if power % 2 or power == 0:
            return sp.Integer(power == 0)
        return self.kernel.moment(power) if self.kernel else Symbol(f"mu_{power}", **_sign_of(power == 2))

    def _above(self, power: int, count: int, low: Expr) -> Expr | None:
        """∫ u^power K^count from `low` upward, if it has a name."""
        stem, total = ("mu", self.moment(power)) if count == 1 else ("nu", square(power, 0, 0))
        inside = Symbol(f"{stem}_{power}c", **_sign_of(power == 0 or (count == 2 and power % 2 == 0)))
        half = Symbol(f"{stem}_{power}r", positive=True) if power % 2 else total / 2
        named = {self.boundary: (-1) ** power * (total - inside), sp.S.Zero: half, -self.boundary: inside}
        return (named | {sp.oo: sp.S.Zero, -sp.oo: total}).get(low)


@cache
def _integral(line: Line, weight: Expr, power: int) -> Expr:
    return sp.Add(*(number * line._product(term, power) for term, number in products(weight)))


def _sign_of(positive: bool) -> dict[str, bool]:
    return {"positive": True} if positive else {"real": True}


def square(power: int, first: int, second: int) -> Expr:
    """∫u^power K^(first) K^(second) with first ≤ second, brought by parts to integrals of squares."""
    if power < 0 or (power + first + second) % 2:
        return sp.S.Zero
    if first == second:
        return Symbol((f"nu_{power}" if power else "R") + (f"_{first}" if first else ""), positive=True)
    if second == first + 1:
        return -sp.Rational(power, 2) * square(power - 1, first, first)
    return -power * square(power - 1, first, second - 1) - square(power, first + 1, second - 1)


def _unnamed(term: Expr, low: Expr, high: Expr) -> Expr:
    """An integral in K that has no name. It is centred, so that equal ones look alike and odd ones vanish."""
    factors = kernel_factors(term)
    if not factors and not term.has(Kern, Convolved):
        return _exact(None, term, low, high)
    if low is not -sp.oo or high is not sp.oo:
        return sp.Integral(written(term), (u, low, high))
    centre = sp.Add(*(line_of(each)[1] for each in factors)) / max(len(factors), 1)  # type: ignore[index]
    moved = term.xreplace({u: u + centre})
    total = sp.S.Zero
    for each, number in multiplied_out(moved, [u]).items():
        sign, twin = mirrored(each).as_coeff_Mul()
        if twin != each and sp.default_sort_key(twin) < sp.default_sort_key(each):
            each, number = twin, sign * number
        elif twin == each and sign == -1:
            continue
        # Beside an odd function, the constant between W and the odd Kern(-1, u) integrates to zero.
        plain = each.xreplace({Kern(-1, u): Kern(-1, u) + sp.S.Half})
        lone = twin == each and [part.args[0] for part in kernel_factors(each)].count(-1) == 1
        total += number * sp.Integral(written(plain if lone else each), (u, low, high))
    return total


def _exact(kernel: Kernel | None, term: Expr, low: Expr, high: Expr) -> Expr:
    pieces = _overlap([Piece(low, high, sp.S.One)], _pieces(kernel, term))
    return sp.expand_mul(sp.Add(*(definite(each.expr, each.low, each.high) for each in pieces)))


def _overlap(first: list[Piece], second: list[Piece]) -> list[Piece]:
    found = []
    for a, b in product(first, second):
        low, high = sp.Max(a.low, b.low), sp.Min(a.high, b.high)
        if not (high - low).is_extended_nonpositive:
            found.append(Piece(sp.Min(low, high), high, a.expr * b.expr))
    return found


def _moved(pieces: list[Piece], slope: Expr, centre: Expr) -> list[Piece]:
    """The function at slope × (u − centre)."""
    found = []
    for each in pieces:
        ends = [end / slope + centre if end.is_finite else end * sp.sign(slope) for end in each[:2]]
        low, high = ends if slope.is_positive else reversed(ends)
        found.append(Piece(low, high, each.expr.xreplace({u: slope * (u - centre)})))
    return found


def _pieces(kernel: Kernel | None, term: Expr) -> list[Piece]:
    """A product as a sum of smooth pieces on the whole line."""
    low, high, rest = support(term)
    factors = kernel_factors(rest)
    power, shape = power_and_shape(rest / sp.Mul(*factors), u)
    if shape.has(Kern, Convolved):
        raise InputError("with a given kernel, K(U) may enter the limit of an average only as a factor")
    parts = [[Piece(low, high, u**power)]]
    if shape != 1:
        shape = shape.replace(Step, sp.Heaviside)
        decay = kernel.pieces[-1] if kernel and dies_out(rest) else Piece(sp.S.Zero, sp.oo, sp.S.One)
        require_integrable(shape, decay._replace(expr=u**power * decay.expr ** len(factors)))
        left = _moved(list(smooth_pieces(mirrored(shape), sp.oo)), -sp.S.One, sp.S.Zero)
        parts.append([*left, *smooth_pieces(shape, sp.oo)])
    for each in factors:
        assert kernel
        kernel.require(power, tuple(int(other.args[0]) for other in factors if isinstance(other, Kern)))
        own = _kernel_pieces(kernel, int(each.args[0])) if isinstance(each, Kern) else _convolved(kernel, each.func(u))
        parts.append(_moved(own, *line_of(each)))  # type: ignore[misc]
    return reduce(_overlap, parts)


@cache
def _kernel_pieces(kernel: Kernel, order: int) -> list[Piece]:
    if order >= 0:
        right = [each._replace(expr=each.expr.diff(u, order)) for each in kernel.pieces]
    else:
        right, end, before = [], sp.Dummy(positive=True), sp.S.Zero
        for each in kernel.pieces:
            right.append(each._replace(expr=before + definite(each.expr, each.low, end).subs(end, u)))
            before += definite(each.expr, each.low, each.high)
        right += [Piece(kernel.support[1], sp.oo, sp.S.Half)] * bool(kernel.support[1].is_finite)
    left = [each._replace(expr=(-1) ** abs(order) * each.expr) for each in _moved(right, -sp.S.One, sp.S.Zero)]
    if sp.expand(left[0].expr - right[0].expr) == 0:
        return [*left[1:], right[0]._replace(low=left[0].low), *right[1:]]
    return [*left, *right]


@cache
def _convolved(kernel: Kernel, whole: Convolved) -> list[Piece]:
    place, found = sp.Dummy(real=True), []
    for a, b in product(_pieces(kernel, whole.left), _pieces(kernel, whole.right)):
        integrand = a.expr * b.expr.xreplace({u: place - u})
        lows = [a.low, place - b.high if b.high.is_finite else -sp.oo]
        highs = [a.high, place - b.low if b.low.is_finite else sp.oo]
        corners = {p + q for p in a[:2] for q in b[:2] if p.is_finite and q.is_finite}
        joints = sorted(corners) if all(each.is_number for each in corners) else []
        for start, end in pairwise(dict.fromkeys([a.low + b.low, *joints, a.high + b.high])):
            low, high = sp.Max(*lows), sp.Min(*highs)
            if joints:
                inside = (start + end) / 2 if (start + end).is_finite else start + 1 if start.is_finite else end - 1
                low, high = (
                    choose(ends, key=lambda each: each.subs(place, inside))
                    for choose, ends in ((max, lows), (min, highs))
                )
            value, v = definite(integrand, low, high), sp.Dummy(real=True)
            value = value.xreplace(
                {each: sp.Integral(*each.args).xreplace({u: v}) for each in value.atoms(sp.Integral)}
            )
            found.append(Piece(start, end, value.xreplace({place: u})))
    return found
