"""Kernels and estimators after compilation: picklable records with no sympy in them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vsderive.errors import InputError
from vsderive.shape import Shape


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
