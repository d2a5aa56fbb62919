"""Kernels and estimators after compilation: picklable records with no sympy in them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import ArrayLike, NDArray

from vsderive.errors import InputError


@dataclass(frozen=True)
class Shape:
    """A function of one variable in a form that can be summed fast. Coefficients are in ascending powers.

    With no breaks it is one polynomial in u, times exp(-u**2/2). Otherwise it is zero outside the outer breaks,
    and between breaks[k] and breaks[k + 1] it is the polynomial coefficients[k] in u - (the midpoint of that piece).
    """

    breaks: tuple[float, ...]
    coefficients: tuple[tuple[float, ...], ...]

    @property
    def gaussian(self) -> bool:
        return not self.breaks

    @property
    def radius(self) -> float:
        return self.breaks[-1] if self.breaks else np.inf

    def __call__(self, u: ArrayLike) -> NDArray[np.float64]:
        u = np.asarray(u, dtype=float)
        if self.gaussian:
            u = np.clip(u, -40, 40)  # The exponential is zero from here on, and the polynomial must not overflow.
            return polynomial.polyval(u, self.coefficients[0]) * np.exp(-(u**2) / 2)
        values = np.zeros_like(u)
        for low, high, piece in zip(self.breaks, self.breaks[1:], self.coefficients, strict=False):
            inside = (low <= u) & (u <= high)
            values[inside] = polynomial.polyval(u[inside] - (low + high) / 2, piece)
        return values

    def derivative(self, order: int = 1) -> "Shape":
        """The derivative within each piece."""
        pieces = self.coefficients
        for _ in range(order):
            slopes = [polynomial.polyder(piece) for piece in pieces]
            if self.gaussian:
                slopes = [polynomial.polysub(slopes[0], polynomial.polymulx(pieces[0]))]
            pieces = tuple(tuple(slope.tolist()) for slope in slopes)
        return Shape(self.breaks, pieces)


@dataclass(frozen=True)
class CompiledKernel:
    """A symmetric kernel of one variable, with its constants as floats."""

    name: str
    shape: Shape
    order: int
    """The power of the first moment that is not zero, after the zeroth."""
    smoothness: float
    """How many derivatives are square-integrable functions: 0 for the uniform kernel, inf for the Gaussian."""
    moments: tuple[float, ...]
    """moments[j] = ∫uʲK for j up to 10; inf where it diverges."""
    square_moments: tuple[float, ...]
    """square_moments[j] = ∫uʲK² for j up to 10."""
    canonical_factor: float
    """δ: bandwidths h δ₁ and h δ₂ smooth alike with two kernels of one order."""
    plugin_constants: Mapping[tuple[int, int], float] = field(hash=False)
    """Fan and Gijbels' C(derivative, degree), for degree - derivative odd and degree up to 3, where it exists."""

    @property
    def roughness(self) -> float:
        return self.square_moments[0]

    @property
    def mu_2(self) -> float:
        return self.moments[2]

    @property
    def support(self) -> tuple[float, float]:
        return -self.shape.radius, self.shape.radius

    def __call__(self, u: ArrayLike) -> NDArray[np.float64]:
        return self.shape(u)

    def require_derivative(self, order: int) -> None:
        if order > self.smoothness:
            raise InputError(f"the {self.name} kernel is not smooth enough for a derivative of order {order}")


@dataclass(frozen=True)
class CompiledFunction:
    """A generated numpy function. It is kept as source text, so that it pickles and can be read."""

    name: str
    source: str

    def __call__(self, *arguments: Any) -> Any:
        return _load(self.name, self.source)(*arguments)


@cache
def _load(name: str, source: str) -> Callable[..., Any]:
    namespace: dict[str, Any] = {}
    exec(compile(source, f"<generated {name}>", "exec"), namespace)
    return namespace[name]


@dataclass(frozen=True)
class CompiledAverage:
    """(1/n) Σᵢ response(Yᵢ) Πₐ Uₐ^power[a] K^(derivative[a])(Uₐ)/hₐ, where Uₐ = (Xᵢₐ − xₐ)/hₐ.

    h is `scale` times the bandwidth called `bandwidth`.
    """

    power: tuple[int, ...]
    derivative: tuple[int, ...]
    response: int
    """An index into CompiledEstimator.responses."""
    bandwidth: str
    scale: float


@dataclass(frozen=True)
class CompiledEstimator:
    """A smooth function of kernel averages.

    `combine` and `gradient` take the averages in order, and then each bandwidth's value on each axis:
    combine(*averages, h_0, h_1) for two columns, or combine(*averages, a, c) for one column and two bandwidths.
    """

    definition: str
    dim: int
    bandwidths: tuple[str, ...]
    responses: tuple[CompiledFunction, ...]
    """The distinct functions of y that are averaged; the constant 1 is one of them where it is used."""
    uses_response: bool
    averages: tuple[CompiledAverage, ...]
    combine: CompiledFunction
    gradient: CompiledFunction
    """Gives a tuple: the derivative of `combine` by each average."""
