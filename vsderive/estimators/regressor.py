"""Local polynomial regression, with constant, locally optimal or variance-stabilising bandwidths."""

import math
import warnings
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin

from vsderive.errors import InputError
from vsderive.estimators import inputs
from vsderive.estimators.regression import plots
from vsderive.estimators.regression.copies import merge_copies
from vsderive.estimators.regression.derivatives import MOST_DEGREE, check_derivative
from vsderive.estimators.regression.design import Design, check_units
from vsderive.estimators.regression.intervals import interval
from vsderive.estimators.regression.model import RULES, STABILIZING, Model, Stabilization
from vsderive.estimators.regression.report import summarize
from vsderive.estimators.regression.smoother import Smoother
from vsderive.estimators.regression.stabilizing import Iteration, Round
from vsderive.estimators.summary import Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["RULES", "DegreeWarning", "KernelRegressor"]


class DegreeWarning(UserWarning):
    """At some points the local polynomial was ill-conditioned, and a lower degree was used."""


class KernelRegressor(RegressorMixin, BaseEstimator):
    """Kernel regression of y on the columns of X.

    Parameters
    ----------
    bandwidth : a number, one for each column, a function of X, or a rule
        h in K((x - Xᵢ)/h), in the units of X. The rules are "cv" (leave-one-out), "plugin" (Ruppert, Sheather and
        Wand), "var" (the least error at each x), "vs" (Nishida and Kanazawa's h₀ σ²(x)/f(x), which makes the
        variance flat as n grows) and "vs-exact" (flat at the n in hand).
    kernel : a name, or a kernel from `vd.kernel`
    degree : 0 to 3
        By default 1, but 0 for "vs" and "vs-exact".
    region : (low, high)
        Confines the choice of bandwidth to a part of the data. All the data still enter the fit.
    eta : "optimal", "equal", or numbers that sum to 1
        How "vs" shares σ²/f between several columns. "optimal" estimates η*(x).
    sphere : bool
        Choose the bandwidths for decorrelated columns, which gives a full bandwidth matrix.
    as_published : bool
        Run "vs" as in section 3.1.3 of the paper, with none of the safeguards.

    Attributes
    ----------
    bandwidth_ : the bandwidth for each column; its median over the data, if it varies
    degree_, n_samples_, cv_error_ : the degree, the total weight, and the leave-one-out mean squared error
    notes_ : sentences on anything unusual, such as a best bandwidth at the edge of the range searched
    h0_, converged_, stabilization_ : after "vs" or "vs-exact"
    rounds_ : after "vs", each round's `h0` and `h_v`
    """

    def __init__(
        self,
        bandwidth: Any = "cv",
        kernel: Any = "gaussian",
        degree: int | None = None,
        *,
        region: Any = None,
        eta: Any = "optimal",
        sphere: bool = False,
        as_published: bool = False,
    ) -> None:
        self.bandwidth = bandwidth
        self.kernel = kernel
        self.degree = degree
        self.region = region
        self.eta = eta
        self.sphere = sphere
        self.as_published = as_published

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Choose the bandwidth. Weights are frequencies: a row of weight 2 counts as two rows."""
        self.__dict__.pop("_model", None)
        kernel = inputs.check_kernel(self.kernel)
        sample = inputs.check_sample(self, X, y, sample_weight, target="numbers")
        bandwidth = self._checked_bandwidth(sample.X)
        rule = bandwidth if isinstance(bandwidth, str) else None
        if rule not in (None, "cv"):
            check_units(sample)
        region = inputs.check_region(self.region, self.n_features_in_)
        merged = merge_copies(sample) if rule and not self.as_published else None
        design = Design(merged or sample, region, self.sphere, whole_rows=merged is not None)
        degree, notes = self._usable_degree(design, rule)
        smoother = Smoother(design, kernel, degree, cautious=rule is not None and not self.as_published)
        self._model = Model(smoother, bandwidth, self._checked_eta(design, rule))
        self.degree_, self.n_samples_ = smoother.degree, design.count
        self.notes_ = _column_notes(design) + notes + self._model.selection.notes
        return self

    def predict(self, X: ArrayLike, return_std: bool = False, *, derivative: Any = 0) -> Any:
        """The estimate of m(x), or of a derivative: an order, or one order for each column.

        With `return_std`, also its standard error, which allows for noise that varies with x and ignores the bias.
        """
        points = self._points(X)
        partial = check_derivative(derivative, self._model.smoother)
        estimate = self._model.estimate(points, partial, return_std)
        if lowered := np.count_nonzero(estimate.degree < self.degree_ - 0.5):
            message = f"the data cannot support degree {self.degree_} at {lowered} of {len(points)} points"
            warnings.warn(f"{message}, so it was lowered there; see degree_at", DegreeWarning, stacklevel=2)
        value = estimate.value
        value += 0.0 if partial else self._model.design.centre
        return (value, estimate.error) if return_std else value

    def predict_interval(
        self, X: ArrayLike, level: float = 0.95, *, simultaneous: bool = False, derivative: Any = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """A bias-corrected confidence interval for m(x), or with `simultaneous` a band that holds at all of X at once.

        The correction shifts it, so it is not centred on `predict`.
        """
        points, level = self._points(X), inputs.check_level(level)
        partial = check_derivative(derivative, self._model.smoother)
        low, high = interval(self._model, points, level, partial, simultaneous)
        centre = 0.0 if partial else self._model.design.centre
        return low + centre, high + centre

    def bandwidth_at(self, X: ArrayLike) -> np.ndarray:
        """The bandwidths that `predict` uses, (m, p), in the units of X. If sphered, the row norms of the matrices."""
        points = self._points(X)
        return self._model.design.axes.widths(self._model.bandwidths(points))

    def bandwidth_matrix_at(self, X: ArrayLike) -> np.ndarray:
        """The matrices H, (m, p, p), of the weights K(H⁻¹(Xᵢ - x)). They are diagonal unless the fit is sphered."""
        points = self._points(X)
        return self._model.design.axes.matrices(self._model.bandwidths(points))

    def degree_at(self, X: ArrayLike) -> np.ndarray:
        """The degree that `predict` uses at each point."""
        points = self._points(X)
        return np.rint(self._model.estimate(points).degree).astype(int)

    def variance_at(self, X: ArrayLike) -> np.ndarray:
        """σ̂²(x), the variance of y given x. After "vs", the estimate in its bandwidth."""
        points, iteration = self._points(X), self._model.stabilized
        return (iteration.profile.variance if isinstance(iteration, Iteration) else self._model.noise)(points)

    def density_at(self, X: ArrayLike) -> np.ndarray:
        """f̂(x), the estimate of the density of X in the "vs" bandwidth."""
        points, root = self._points(X), self._model.design.axes.root
        density = self._stabilized("density_at", InputError, "vs").profile.density(points)
        return density if root is None else density / abs(np.linalg.det(root))

    def unreached_at(self, X: ArrayLike) -> np.ndarray:
        """Marks the points at which "vs" or "vs-exact" could not reach its target."""
        points = self._points(X)
        self._stabilized("unreached_at", InputError, *STABILIZING)
        return self._model.unreached(points)

    def grid(self, points: int | None = None) -> np.ndarray:
        """An even grid over the data, for one or two columns, with this many points along each."""
        return plots.grid(self._fitted.design, points)

    def summary(self) -> Summary:
        return summarize(self._fitted, self.notes_)

    def plot(self, ax: "Axes | None" = None, level: float | None = 0.95) -> "Axes":
        """Draw the data and the fit. In a new figure, a bandwidth that varies along one column gets its own panels."""
        return plots.plot(self._fitted, ax, None if level is None else inputs.check_level(level))

    def resolved_degree(self) -> int:
        """The degree that the parameters ask for, with the default filled in. It needs no fit."""
        higher_order = inputs.check_kernel(self.kernel).order > 2
        stabilizing = isinstance(self.bandwidth, str) and self.bandwidth in STABILIZING
        degree = self.degree if self.degree is not None else 0 if stabilizing or higher_order else 1
        if isinstance(degree, bool) or not isinstance(degree, int | np.integer) or not 0 <= degree <= MOST_DEGREE:
            raise InputError(f"degree must be 0, 1, 2 or 3; got {degree!r}")
        if degree and higher_order:
            raise InputError("a kernel of higher order has no second moment, so it needs degree=0")
        return int(degree)

    @property
    def bandwidth_(self) -> np.ndarray:
        return self._fitted.design.axes.widths(self._model.typical_bandwidth[None])[0].copy()

    @property
    def cv_error_(self) -> float:
        return self._fitted.cv_error

    @property
    def h0_(self) -> float:
        return self._stabilized("h0_", AttributeError, *STABILIZING).h0

    @property
    def converged_(self) -> bool:
        stabilized = self._stabilized("converged_", AttributeError, *STABILIZING)
        return not isinstance(stabilized, Iteration) or stabilized.converged

    @property
    def rounds_(self) -> tuple[Round, ...]:
        return self._stabilized("rounds_", AttributeError, "vs").rounds

    @property
    def stabilization_(self) -> Stabilization:
        self._stabilized("stabilization_", AttributeError, *STABILIZING)
        return self._model.stabilization

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    @property
    def _fitted(self) -> Model:
        inputs.require_fitted(self)
        return self._model

    def _points(self, X: ArrayLike) -> np.ndarray:
        return self._fitted.design.axes.coordinates(inputs.check_queries(self, X))

    def _stabilized(self, name: str, error: type[Exception], *rules: str) -> Any:
        if self._fitted.rule not in rules:
            raise error(f"{name} needs a fit with bandwidth={' or '.join(map(repr, rules))}")
        return self._model.stabilized

    def _checked_bandwidth(self, X: np.ndarray) -> Any:
        if self.as_published and not (isinstance(self.bandwidth, str) and self.bandwidth == "vs"):
            raise InputError("as_published applies only to bandwidth='vs'")
        if isinstance(self.bandwidth, str):
            return inputs.check_choice(self.bandwidth, RULES, "bandwidth rule")
        if self.sphere:
            raise InputError("sphere needs a rule: a given bandwidth is in the units of X, along its own columns")
        if callable(self.bandwidth):
            inputs.call_bandwidth(self.bandwidth, X[:100])
            return self.bandwidth
        return inputs.check_bandwidth(self.bandwidth, X.shape[1])

    def _usable_degree(self, design: Design, rule: str | None) -> tuple[int, tuple[str, ...]]:
        """The degree, and a note if it is not the one asked for."""
        asked = self.resolved_degree()
        # A rule needs spare observations to judge a fit by.
        room = design.observations - 2 if rule else design.observations
        usable = next((d for d in range(asked, 0, -1) if math.comb(design.free + d, d) <= room), 0)
        usable = min(usable, int((design.axes.levels - 1)[~design.axes.dependent].sum()))
        return usable, () if usable == asked else (f"The data cannot support degree {asked}, so {usable} is used.",)

    def _checked_eta(self, design: Design, rule: str | None) -> np.ndarray | None:
        if isinstance(self.eta, str):
            optimal = inputs.check_choice(self.eta, ("optimal", "equal"), "eta") == "optimal"
            return None if optimal else design.axes.varying / design.free
        eta = inputs.as_numbers(self.eta, "eta")
        if eta.shape != (design.dim,) or not abs(eta.sum() - 1) < 1e-6:
            raise InputError(f"eta must be {design.dim} number(s) that sum to 1, one for each column; got {self.eta!r}")
        if rule != "vs":
            raise InputError("numbers for eta apply only to bandwidth='vs'")
        return eta


def _column_notes(design: Design) -> tuple[str, ...]:
    notes = []
    for column, varies, dependent in zip(design.columns, design.axes.varying, design.axes.dependent, strict=True):
        if not varies:
            notes.append(f"Column {column!r} is constant, and is ignored.")
        elif dependent:
            notes.append(f"Column {column!r} is a linear function of earlier ones, and has no slope of its own.")
    return tuple(notes)
