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


Function = Callable[..., Any]
"""Generated code: a function in `vsderive.generated`, or a `CompiledFunction`."""


@dataclass(frozen=True)
class Pilot:
    """An unknown in a bias or a variance, which a rule has to estimate: a function of x, or a derivative of one."""

    name: str
    """"f"; "f0" or "f1", a class's density; "m"; "sigma2"; "momentK"; "mean", that of `response`; or "x".

    "bias" and "variance" are the whole coefficients, which the fit itself then gives at a pilot bandwidth.
    """
    orders: tuple[int, ...]
    """Of the derivative along each axis. For "x" and "bias", it marks the axis."""
    response: Function | None = None


@dataclass(frozen=True)
class CompiledTerm:
    """coefficient(*pilots) times the bandwidth of each axis to its power."""

    powers: tuple[float, ...]
    pilots: tuple[Pilot, ...]
    coefficient: Function


@dataclass(frozen=True)
class Asymptotics:
    """The leading bias, and n times the leading variance, for the Gaussian kernel and equal named bandwidths.

    A built-in estimator treats all axes alike, so its terms are given for the first one or two and serve any number.
    """

    bias: tuple[CompiledTerm, ...]
    variance: tuple[CompiledTerm, ...]
    variance_factor: CompiledTerm
    """V(x), the part of the variance that varies with x."""
    weighted: bool
    """Whether the risk is weighted by the density of X."""
    target: Function | str | None = None
    """The function of y whose conditional mean is estimated, or "density". Either gives a loss to cross-validate."""
    any_columns: bool = False


@dataclass(frozen=True)
class CompiledAverage:
    """(1/n) Σᵢ response(Yᵢ) Πₐ Uₐ^power[a] K^(derivative[a])(Uₐ)/hₐ, where Uₐ = (Xᵢₐ − xₐ)/hₐ.

    h is `scale` times the bandwidth called `bandwidth`.
    """

    power: tuple[int, ...]
    derivative: tuple[int, ...]
    response: int | None
    """An index into CompiledEstimator.responses; None for the constant 1."""
    bandwidth: str
    scale: float
    factor: Function | None = None
    """A further factor that is no polynomial, as a function of U₀, U₁, ..."""


@dataclass(frozen=True)
class CompiledEstimator:
    """A smooth function of kernel averages.

    `combine` and `gradient` take the averages in order. If `placed`, each bandwidth's value on each axis follows,
    and then the point: combine(*averages, h_0, h_1, x_0, x_1), or combine(*averages, a, c, x).
    """

    definition: str
    bandwidths: tuple[str, ...]
    responses: tuple[Function, ...]
    """The distinct functions of y that are averaged."""
    averages: tuple[CompiledAverage, ...]
    """Empty powers and derivatives are 0 on any number of axes."""
    combine: Function
    gradient: Function
    """Gives a tuple: the derivative of `combine` by each average."""
    placed: bool = False
    homogeneity: float | None = None
    """The k for which multiplying every average by c multiplies the estimate by c**k. It is 0 for a ratio."""
    shift: int | None = None
    """0 if adding a number to y leaves the estimate as it is, as for a variance; 1 if it adds to the estimate."""
    conditional: bool = False
    """Whether all the variance comes from the noise in the one response, and none from where the Xᵢ fell."""
    asymptotics: Asymptotics | None = None


@dataclass(frozen=True)
class LocalModel:
    """value(t) at U = 0, where the polynomial t in U minimises avg(loss(t, response(Y))). It serves any columns."""

    definition: str
    degree: int
    response: Function
    loss: Function
    equations: Function | None
    """From (t, s₀, s₁): minus the loss's slope in t, and its curvature, summed over rows at one place whose weights
    add to s₀ and whose weighted responses add to s₁. None for least squares, which one linear system solves."""
    value: Function
    slope: Function
    """The derivative of `value`."""
    inverse: Function
    """The t at which `value` is a given number."""
    asymptotics: Asymptotics | None = None

    def gain(self, t: Any) -> Any:
        """A row's score is this times y less its mean. Times `slope`, it is the expected curvature of the loss."""
        return np.ones(np.shape(t)) if self.equations is None else self.equations(t, 0.0, 1.0)[0]

    def link(self, mean: Any) -> Any:
        """`inverse`, kept finite at the ends of the mean's range."""
        return np.nan_to_num(self.inverse(mean), nan=30.0, posinf=30.0, neginf=-30.0)


@dataclass(frozen=True, kw_only=True)
class LocalQuantile(LocalModel):
    """The local polynomial under the check loss. Its other fields are those of least squares, which it tends to."""

    level: float


@dataclass(frozen=True, eq=False)
class Formula:
    """A generated function of other parts and of names: x, X, U, Y, Z, the bandwidths and the unknowns."""

    function: Function
    slopes: Function | None
    """Gives a tuple: the derivative by each input that the sample or an unknown moves, which come first."""
    inputs: tuple["Part | str", ...]
    unknowns: frozenset[str]
    """Those that its value depends on."""


@dataclass(frozen=True, eq=False)
class KernelValue:
    """A derivative of the kernel. That of order -1 is its integral from 0."""

    order: int
    argument: Formula


@dataclass(frozen=True, eq=False)
class SampleMean:
    """(1/n) Σ weight × summand. If `window` is given, the weight is a kernel with that centre and width along x₀."""

    summand: Formula
    weight: Formula
    window: tuple[Formula, Formula] | None


@dataclass(frozen=True, eq=False)
class KernelMean:
    """∫ K(U) integrand dU, from -cut if that is given."""

    integrand: Formula
    cut: Formula | None


@dataclass(frozen=True, eq=False)
class Elsewhere:
    """An estimate at another place; with no place, at each observation."""

    estimate: Formula
    place: Formula | None


@dataclass(frozen=True, eq=False)
class System:
    """Equations in unknowns, which are the slopes of `loss` if there is one."""

    unknowns: tuple[str, ...]
    equations: tuple[Formula, ...]
    loss: Formula | None
    start: tuple[Formula, ...] | None
    """Values to start from. With none, the one unknown is a place, and the data are scanned."""
    steps: tuple[Formula, Formula] | None
    """If the equations jump: the size of what they jump in, and the number of points in the window. Their steps are
    then smoothed over a width named "smoothing"."""


@dataclass(frozen=True, eq=False)
class Unknown:
    system: System
    index: int


Part = Formula | KernelValue | SampleMean | KernelMean | Elsewhere | Unknown


@dataclass(frozen=True)
class CompiledProgram:
    """Any definition, as a graph of parts that are summed directly over the data."""

    definition: str
    bandwidths: tuple[str, ...]
    """Those in X, and then those in the response."""
    response_bandwidths: tuple[str, ...]
    responses: tuple[str, ...]
    """The columns that it uses: Y, Z, Z1, ..."""
    estimate: Formula
    is_nested: bool
    loss: Function | None = None
    """Of the value and y, if the estimate is the level that minimises a local loss."""
    from_width: Function | None = None
    """Where a density serves as the kernel, h is no length. This gives it from the kernel's width at a place."""
    takes_widths: bool = False
    """Whether the bandwidths that the solver is given are such widths, which is what the rules choose."""
    is_density: bool = False
    asymptotics: Asymptotics | None = None
    homogeneity = None
    conditional = False


Compiled = CompiledEstimator | LocalModel | CompiledProgram
