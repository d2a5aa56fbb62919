"""The integrals of a kernel in several dimensions: as numbers for a given kernel, and as names for a general one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import perm, prod

import sympy as sp
from sympy import Expr, Symbol

from vsderive.errors import InputError
from vsderive.theory.engine.coefficients import Whole
from vsderive.theory.engine.line_integrals import Line, square
from vsderive.theory.kernels import Kernel
from vsderive.theory.kinks import Step
from vsderive.theory.nodes import Kern
from vsderive.theory.symbols import Index, u


@dataclass(frozen=True)
class ProductMoments:
    """K(u) = Π K(uᵢ). `cut` is how many bandwidths the data reach below the point, on the first axis."""

    dim: int
    kernel: Kernel | None
    boundary: Expr = sp.oo
    copies: Expr = sp.S.One
    """How many axes each one stands for: p, when a single axis is derived for any dimension."""
    _unnamed: dict[Expr, Callable[[dict[Symbol, Expr]], Expr]] = field(default_factory=dict, compare=False)

    def at_widths(self, values: dict[Symbol, Expr]) -> dict[Expr, Expr]:
        """The integrals that hold a ratio of bandwidths, at given bandwidths. There they may have a name."""
        return {integral: anew(values) for integral, anew in list(self._unnamed.items())}

    def single(self, power: Index, derivative: Index, cut: Expr, shape: tuple[Expr, ...]) -> Expr:
        """∫ u^power shape(u) ∂^derivative K."""
        cuts = (cut, *[sp.oo] * (self.dim - 1))
        return sp.Mul(*(self._single(*axis) for axis in zip(power, derivative, cuts, shape, strict=True)))

    def pair(
        self, power: Index, first: Index, second: Index, ratios: tuple[Expr, ...], cut: Expr, shape: tuple[Expr, ...]
    ) -> Expr:
        """∫ u^power shape(u) (∂^first K)(u) (∂^second K)(ratios u)."""
        cuts = (cut, *[sp.oo] * (self.dim - 1))
        value = sp.Mul(*(self._pair(*axis) for axis in zip(power, first, second, ratios, cuts, shape, strict=True)))
        if self.copies == 1 or (self.kernel is None and ratios[0] == 1):
            return value
        other_axis = self._pair(0, 0, 0, ratios[0], sp.oo)
        return value / other_axis * other_axis**self.copies

    @property
    def line(self) -> Line:
        return Line(self.kernel, self.boundary, self.dim)

    def _single(self, power: int, derivative: int, cut: Expr, shape: Expr = sp.S.One) -> Expr:
        if cut is sp.oo and shape == 1:
            return (-1) ** derivative * perm(power, derivative) * self.line.moment(max(power - derivative, 0))
        if self.kernel and shape == 1:
            return _whole_at(cut, self.kernel.integral(power, (derivative,), cut=cut))
        return self._weighted(power, shape * Kern(derivative, u), cut)

    def _pair(self, power: int, first: int, second: int, ratio: Expr, cut: Expr, shape: Expr = sp.S.One) -> Expr:
        if self.kernel and shape == 1:
            return _whole_at(cut, self.kernel.integral(power, (first, second), ratio, cut))
        return self._weighted(power, shape * Kern(first, u) * Kern(second, ratio * u), cut)

    def _weighted(self, power: int, weight: Expr, cut: Expr) -> Expr:
        inside = weight if cut is sp.oo or not weight.has(u) else weight * Step(u + cut)
        value = self.line.integral(inside, power)
        if self.kernel is None and value.has(sp.Integral):
            self._unnamed[value] = lambda values: self._weighted(
                power, weight.xreplace(values), sp.S(cut.xreplace(values))
            )
        return _whole_at(cut, value)


def _whole_at(cut: Expr, value: Expr) -> Expr:
    """A partial moment with roots, erf or exp stays in one piece: multiplied out, the results would be enormous."""
    if cut is sp.oo or not value.has(sp.exp, sp.sin, sp.cos, sp.erf, sp.pi):
        return value
    number, rest = sp.factor_terms(value).as_coeff_Mul()
    return number * Whole(rest)


@dataclass(frozen=True)
class SphericalMoments:
    """K(u) = const × k(|u|), where k is the kernel of one variable. The named constants are those of the first axis."""

    dim: int
    kernel: Kernel | None
    copies: Expr = sp.S.One
    boundary = sp.oo

    @property
    def line(self) -> Line:
        """For a kernel in the response, which has one variable."""
        return Line(self.kernel)

    @property
    def _whole_dim(self) -> Expr:
        return self.dim * self.copies

    def at_widths(self, values: dict[Symbol, Expr]) -> dict[Expr, Expr]:
        return {}

    def single(self, power: Index, derivative: Index, cut: Expr, shape: tuple[Expr, ...]) -> Expr:
        if set(shape) != {1}:
            raise InputError("an average that is no polynomial in U needs a product kernel")
        by_parts = prod((-1) ** d * perm(j, d) for j, d in zip(power, derivative, strict=True))
        left = tuple(j - d for j, d in zip(power, derivative, strict=True))
        if not by_parts or not (angular := self._angular(left)):
            return sp.S.Zero
        if self.kernel:
            return by_parts * angular * self._radial(sum(left), (0,), sp.S.One)
        along_one_axis = ProductMoments(1, None).single((sum(left),), (0,), sp.oo, (sp.S.One,))
        return by_parts * angular / self._angular((sum(left),)) * along_one_axis

    def pair(
        self, power: Index, first: Index, second: Index, ratios: tuple[Expr, ...], cut: Expr, shape: tuple[Expr, ...]
    ) -> Expr:
        if sum(first) > 1 or sum(second) > 1 or len(set(ratios)) > 1:
            raise InputError("a spherical kernel takes one named bandwidth, and first derivatives of the averages")
        # ∂ᵢk(|u|) = k'(|u|) uᵢ/|u|
        angular = self._angular(tuple(map(sum, zip(power, first, second, strict=True))))
        orders = sum(first), sum(second)
        if not angular:
            return sp.S.Zero
        if self.kernel:
            return angular * self._radial(sum(power), orders, ratios[0])
        if ratios[0] != 1 or (any(orders) and (orders != (1, 1) or any(power))):
            raise InputError("this estimator needs a named kernel when the kernel is spherical")
        return angular / self._angular((sum(power) + sum(orders),)) * square(sum(power), *orders)

    def _angular(self, power: Index) -> Expr:
        """The mean of a monomial over the unit sphere."""
        if any(each % 2 for each in power):
            return sp.S.Zero
        return sp.Mul(*(sp.rf(sp.S.Half, each // 2) for each in power)) / sp.rf(self._whole_dim / 2, sum(power) // 2)

    def _radial(self, power: int, derivatives: tuple[int, ...], ratio: Expr) -> Expr:
        assert self.kernel
        dim = self._whole_dim
        if dim.is_number and not self.kernel.has_moment(power + int(dim) - 1, len(derivatives)):
            raise InputError(f"the kernel {self.kernel.name} lacks a moment that is needed in {dim} dimensions")
        if max(derivatives) > self.kernel.smoothness:
            raise InputError(f"the kernel {self.kernel.name} is not smooth enough for a derivative")
        surface = 2 * sp.pi ** (dim / 2) / sp.gamma(dim / 2) * u ** (dim - 1)
        mass = self.kernel.half_integral(surface, (0,), sp.S.One, sp.oo)
        if mass == 0:
            raise InputError(f"the kernel {self.kernel.name} integrates to zero in {dim} dimensions")
        return self.kernel.half_integral(surface * u**power, derivatives, ratio, sp.oo) / mass ** len(derivatives)


Moments = ProductMoments | SphericalMoments
