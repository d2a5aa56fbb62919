"""Symmetric kernels of one variable, with constants that are integrated and never typed."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import inf
from numbers import Integral, Real
from typing import Any, Self

import sympy as sp
from sympy import Expr

from vsderive.errors import InputError, suggestion
from vsderive.theory.averages import MAX_DERIVATIVE
from vsderive.theory.engine.series import MAX_ORDER
from vsderive.theory.formulas import degree_bound, read_formula
from vsderive.theory.integration import evaluate, integrate, to_float
from vsderive.theory.pieces import Piece, decay, fault, smooth_pieces
from vsderive.theory.symbols import u

MAX_KERNEL_DEGREE = 40
MAX_MOMENT = 100

# Each profile on u ≥ 0, up to the factor that makes it integrate to 1, and where it ends.
PROFILES = {
    "uniform": (sp.S.One, sp.S.One),
    "triangular": (1 - u, sp.S.One),
    "epanechnikov": (1 - u**2, sp.S.One),
    "biweight": ((1 - u**2) ** 2, sp.S.One),
    "triweight": ((1 - u**2) ** 3, sp.S.One),
    "tricube": ((1 - u**3) ** 3, sp.S.One),
    "gaussian": (sp.exp(-(u**2) / 2), sp.oo),
}


def whole_number(value: Any, name: str, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
    return int(value)


def exact_number(value: Any, name: str) -> Expr:
    """A number as it was written: 0.1 is 1/10."""
    if isinstance(value, Expr) and value.is_extended_real and value.is_number and not value.has(sp.Float):
        return value
    if isinstance(value, bool) or not isinstance(value, Real) or value != value:
        raise InputError(f"{name} must be a number, not {value!r}")
    return sp.oo * (1 if float(value) > 0 else -1) if abs(value) == inf else sp.Rational(str(value))


@dataclass(frozen=True)
class Kernel:
    """An even function that integrates to 1, held as its smooth pieces on u ≥ 0."""

    name: str
    pieces: tuple[Piece, ...]

    @classmethod
    def of(cls, kernel: "str | Kernel", support: tuple[Any, Any] | None = None) -> Self:
        """A built-in kernel by its name, or the kernel that a formula in u gives on its support."""
        if isinstance(kernel, str) and kernel.lower() not in PROFILES:
            return cls._read(kernel, support)
        if support is not None:
            raise InputError("support goes with a formula; a named kernel has its own")
        if isinstance(kernel, Kernel):
            return cls(kernel.name, kernel.pieces)
        if not isinstance(kernel, str):
            raise InputError(f"a kernel is a name, a formula in u or the result of vd.kernel, not {kernel!r}")
        profile, radius = PROFILES[kernel.lower()]
        unscaled = cls(kernel.lower(), (Piece(sp.S.Zero, radius, profile),))
        return unscaled._times(1 / unscaled.moment(0), unscaled.name)

    @classmethod
    def _read(cls, text: str, support: tuple[Any, Any] | None) -> Self:
        from vsderive.language import Scope

        if text.replace("-", "").replace(" ", "").isalpha() and text != "u":
            raise InputError(
                f"unknown kernel {text[:80]!r}: it is no name and no formula in u. {suggestion(text, PROFILES)}"
            )
        expr = read_formula(text, "kernel", [u], Scope(declare={"u": "real"}))
        if expr.has(sp.floor, sp.ceiling):
            raise InputError(f"write the kernel {text} with Piecewise, not with rounding")
        expr = expr.replace(sp.Piecewise, lambda *cases: sp.Piecewise(*cases, (0, True)))
        if degree_bound(expr) > MAX_KERNEL_DEGREE:
            raise InputError(f"the kernel {text} has a power above the limit of {MAX_KERNEL_DEGREE}")
        radius = _radius(support)
        kernel = cls(text, smooth_pieces(expr, radius))
        if reason := fault(expr, radius, kernel.pieces) or kernel._wrong_mass():
            raise InputError(f"{text} is not a kernel: {reason}")
        kernel.moment(2)
        return kernel

    def _wrong_mass(self) -> str | None:
        mass = self.integral(0)
        if abs(excess := to_float(mass - 1)) < 1e-20:
            return None
        if abs(excess) < 1e-6:
            return f"it integrates to 1 {excess:+.1e}, not to 1; write its constants and its support exactly"
        return f"it integrates to {mass if mass.is_Rational else format(to_float(mass), '.12g')}, not to 1"

    def _times(self, factor: Expr, name: str) -> Self:
        return replace(self, name=name, pieces=tuple(each._replace(expr=factor * each.expr) for each in self.pieces))

    def __repr__(self) -> str:
        return f"Kernel({self.name!r}: {self.formula} on {self.support})"

    @property
    def support(self) -> tuple[Expr, Expr]:
        return -self.pieces[-1].high, self.pieces[-1].high

    @property
    def is_polynomial(self) -> bool:
        return all(each.expr.is_polynomial(u) for each in self.pieces)

    @property
    def formula(self) -> Expr:
        """K(u) on its support."""
        return sp.Piecewise(
            *((each.expr.subs(u, abs(u)), each is self.pieces[-1] or abs(u) <= each.high) for each in self.pieces)
        )

    @property
    def expression(self) -> Expr:
        """K(u) on the whole line."""
        return sp.Piecewise((self.formula, abs(u) <= self.support[1]), (0, True))

    def __call__(self, at: Any) -> Expr:
        return self.expression.subs(u, at if isinstance(at, Expr) else exact_number(at, "a kernel's argument"))

    @cached_property
    def _decay(self) -> float:
        last = self.pieces[-1]
        return inf if self.name in PROFILES else decay(last)

    @cached_property
    def smoothness(self) -> float:
        """How many derivatives are square-integrable functions."""
        last = self.pieces[-1]
        joints = [
            (left.high, left.expr - right.expr) for left, right in zip(self.pieces, self.pieces[1:], strict=False)
        ]
        joints += [] if last.high is sp.oo else [(last.high, last.expr)]
        for order in range(MAX_DERIVATIVE + 1):
            checked = [*joints, (0, self.pieces[0].expr)] if order % 2 else joints
            gaps = [evaluate(jump.diff(u, order).subs(u, place)) for place, jump in checked]
            if not all(gap.is_finite for gap in gaps):
                return max(order - 1, 0)
            if any(abs(gap) > 1e-20 for gap in gaps):
                return order
        return inf

    def has_moment(self, power: int, factors: int = 1) -> bool:
        """Whether ∫|u|^power |K|^factors is finite."""
        return factors * self._decay > power + 1.01

    def require(self, power: int, derivatives: tuple[int, ...]) -> None:
        """Refuse the integral of u^power times these derivatives of K, unless it exists."""
        count = sum(order >= 0 for order in derivatives)
        if count and not self.has_moment(power, count):
            what = "K" if count == 1 else "K²"
            raise InputError(f"the kernel {self.name} lacks a moment that is needed: ∫u^{power} {what} diverges")
        if (order := max(derivatives, default=0)) > 0 and order > self.smoothness:
            raise InputError(f"the kernel {self.name} is not smooth enough for a derivative of order {order}")

    def integral(
        self, power: int, derivatives: tuple[int, ...] = (0,), ratio: Expr = sp.S.One, cut: Expr = sp.oo
    ) -> Expr:
        """∫ u^power K^(d)(u) du from -cut. With two derivatives, K^(e)(ratio u) is a factor too."""
        self.require(power, derivatives)
        right, left = u**power, (-1) ** (power + sum(derivatives)) * u**power
        if cut is sp.oo:
            return sp.expand_mul(self.half_integral(right + left, derivatives, ratio, cut))
        whole = self.half_integral(right, derivatives, ratio, sp.oo)
        return sp.expand_mul(whole + self.half_integral(left, derivatives, ratio, cut))

    def half_integral(self, weight: Expr, derivatives: tuple[int, ...], ratio: Expr, end: Expr) -> Expr:
        """The same from 0 to `end`, with any weight."""
        factors = [
            [
                Piece(each.low / scale, each.high / scale, each.expr.diff(u, order).subs(u, scale * u))
                for each in self.pieces
            ]
            for order, scale in zip(derivatives, (1, ratio), strict=False)
        ]
        total = sp.S.Zero
        for overlap in product(smooth_pieces(weight, sp.oo), *factors):
            high = sp.Min(end, *(each.high for each in overlap))
            low = sp.Min(high, sp.Max(*(each.low for each in overlap)))
            total += integrate(sp.Mul(*(each.expr for each in overlap)), low, high)
        return total

    def moment(self, power: int) -> Expr:
        """∫u^power K."""
        power = whole_number(power, "the power of a moment", 0, MAX_MOMENT)
        value = self.integral(power)
        if value.has(sp.Integral) and abs(to_float(value) - (power == 0)) < 1e-20:
            return sp.Integer(power == 0)
        return value

    def square_moment(self, power: int) -> Expr:
        """∫u^power K²."""
        return self.integral(whole_number(power, "the power of a moment", 0, MAX_MOMENT), (0, 0))

    def partial_moment(self, power: int, c: Any) -> Expr:
        """∫u^power K from -c, as seen by a point c bandwidths inside the lower end of the domain."""
        cut = c if isinstance(c, Expr) else exact_number(c, "c")
        if cut.is_negative:
            raise InputError(f"c must not be negative, as {c} is")
        return self.integral(whole_number(power, "the power of a moment", 0, MAX_MOMENT), cut=cut)

    @property
    def roughness(self) -> Expr:
        return self.square_moment(0)

    @cached_property
    def order(self) -> int:
        """The power of the first moment that is not zero, after the zeroth."""
        return next(power for power in range(2, MAX_MOMENT, 2) if self.moment(power) != 0)

    @property
    def canonical_factor(self) -> Expr:
        """Marron and Nolan's δ: the stretch at which the roughness equals the square of the first moment."""
        return (self.roughness / self.moment(self.order) ** 2) ** sp.Rational(1, 2 * self.order + 1)

    @property
    def efficiency(self) -> Expr:
        """The sample size that the Epanechnikov kernel needs for the same AMISE, as a share of this kernel's."""
        if self.order != 2:
            raise InputError(f"efficiency compares kernels of order 2, and {self.name} has order {self.order}")
        best, own = (each.roughness * sp.sqrt(abs(each.moment(2))) for each in (Kernel.of("epanechnikov"), self))
        return best / own

    def canonical(self) -> Self:
        """The kernel stretched by its canonical factor."""
        delta = self.canonical_factor
        pieces = (
            Piece(delta * each.low, delta * each.high, each.expr.subs(u, u / delta) / delta) for each in self.pieces
        )
        return replace(self, name=f"canonical {self.name}", pieces=tuple(pieces))

    def _equivalent_polynomial(self, degree: int, derivative: int) -> Expr:
        degree = whole_number(degree, "degree", 0, MAX_ORDER)
        derivative = whole_number(derivative, "derivative", 0, degree)
        powers = range(derivative % 2, degree + 1, 2)
        moments = sp.Matrix([[self.moment(j + k) for k in powers] for j in powers])
        if abs(to_float(moments.det(method="berkowitz"))) == 0:
            raise InputError(f"the moments of the kernel {self.name} are singular at degree {degree}")
        weights = moments.LUsolve(sp.Matrix([int(j == derivative) for j in powers]), iszerofunc=lambda each: each == 0)
        return sp.Add(*(weight * u**j for weight, j in zip(weights, powers, strict=True)))

    def equivalent(self, degree: int, derivative: int = 0) -> Expr:
        """The equivalent kernel of a local polynomial, on the support: e_νᵀ S⁻¹ (1, u, ..., u^degree)ᵀ K(u)."""
        return self._equivalent_polynomial(degree, derivative) * self.formula

    def with_order(self, order: int) -> Self:
        """The kernel of a higher order that is this one times an even polynomial."""
        if whole_number(order, "the order of a kernel", 2, MAX_ORDER) % 2:
            raise InputError(f"a symmetric kernel has an even order, not {order}")
        if order == self.order:
            return self
        if order < self.order:
            raise InputError(f"the kernel {self.name} has order {self.order} already")
        return self._times(self._equivalent_polynomial(order - 2, 0), f"{self.name} of order {order}")

    def plugin_constant(self, derivative: int, degree: int) -> Expr:
        """Fan and Gijbels' C(ν, p): the optimal bandwidth is C (σ²/(n f m^(p+1)²))^(1/(2p + 3))."""
        from vsderive.theory.pilots import plugin_constant

        return plugin_constant(self, derivative, degree)


def _radius(support: tuple[Any, Any] | None) -> Expr:
    if support is None:
        return sp.oo
    if not isinstance(support, tuple | list) or len(support) != 2:
        raise InputError(f"support must be a pair such as (-1, 1), not {support!r}")
    low, high = (exact_number(end, "each end of the support") for end in support)
    if not high > 0 or low != -high:
        raise InputError(f"the support of a symmetric kernel is (-r, r) with r > 0, not ({low}, {high})")
    return high
