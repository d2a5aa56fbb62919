"""Local polynomial regression, with constant, locally optimal or variance-stabilising bandwidths."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from vsderive.errors import InputError
from vsderive.estimators import inputs
from vsderive.estimators.curve import CurveEstimator
from vsderive.estimators.derivatives import check_derivative
from vsderive.estimators.effects.report import effects_summary
from vsderive.estimators.fitting import RULES, STABILIZING
from vsderive.estimators.intervals import interval
from vsderive.estimators.plots.effects import plot_effects
from vsderive.estimators.plots.quantiles import plot_quantiles
from vsderive.estimators.prediction import DegreeWarning, predict
from vsderive.estimators.quantile_fit import prediction_limits, uncrossed
from vsderive.estimators.regression import fit_regression, regression_degree, regression_name, regression_summary
from vsderive.estimators.rules.stabilizing import Iteration, Round
from vsderive.estimators.summary import Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["RULES", "DegreeWarning", "KernelRegressor"]


@dataclass(eq=False, repr=False)
class KernelRegressor(CurveEstimator):
    """Kernel regression of y on the columns of X.

    Text, categorical and boolean columns of a frame are categories. Their bandwidth is the weight, from 0 to 1, of a
    row of another category.

    Parameters
    ----------
    bandwidth : a number, one for each column, a function of X, or a rule
        h in K((x - Xᵢ)/h), in the units of X. The rules are "cv" (leave-one-out), "adaptive" (wider along a long
        tail), "plugin" (Ruppert, Sheather and Wand), "var" (the least error at each x), "vs" (Nishida and Kanazawa's
        h₀ σ²(x)/f(x), which makes the variance flat as n grows) and "vs-exact" (flat at the n in hand).
    kernel : a name, or a kernel from `vd.kernel`
    degree : 0 to 3
        By default 1, but 0 for a Gaussian mean under "vs" and "vs-exact".
    region : (low, high)
        Confines the choice of bandwidth to a part of the data. All the data still enter the fit.
    eta : "optimal", "equal", or numbers that sum to 1
        How "vs" shares σ²/f between several columns. "optimal" estimates η*(x).
    sphere : bool
        Choose the bandwidths for decorrelated columns, which gives a full bandwidth matrix.
    as_published : bool
        Run "vs" as in section 3.1.3 of the paper, with none of the safeguards.
    family : "gaussian", "binomial", "poisson" or "gamma"
        Maximise that likelihood in each window: for outcomes or proportions, for counts, or for positive amounts.
    quantile : a level between 0 and 1, or a list of them
        Fit that quantile of y in place of its mean. A list gives curves that do not cross, as the columns of each
        prediction; the attributes and the summary are then those of its middle entry.
    errors : "independent" or "serial"
        By default the fit finds out whether the errors of different rows depend on each other.
    weights : "frequency" or "sampling"
        What `sample_weight` holds. By default whole numbers are frequencies, and others are sampling weights.

    Attributes
    ----------
    bandwidth_ : the bandwidth for each column; its median over the data, if it varies
    degree_, n_samples_, cv_error_ : the degree, the total weight, and the leave-one-out mean squared error, or
        for another family half the mean deviance
    notes_ : sentences on anything unusual, such as a best bandwidth at the edge of the range searched
    h0_, converged_, stabilization_ : after "vs" or "vs-exact"
    rounds_ : after "vs", each round's `h0` and `h_v`
    """

    _takes_categories = True

    bandwidth: Any = "cv"
    kernel: Any = "gaussian"
    degree: int | None = None
    _: KW_ONLY
    region: Any = None
    eta: Any = "optimal"
    sphere: bool = False
    as_published: bool = False
    family: str = "gaussian"
    quantile: Any = None
    errors: str | None = None
    weights: str | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family != "gaussian"
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: Any = None) -> Self:
        """Choose the bandwidth. Rows with the same label in `groups` may depend on each other."""
        sample = self._sample(X, y, "numbers", sample_weight, groups)
        options = {name: getattr(self, name) for name in ("region", "eta", "sphere", "as_published", "family")}
        if not len(levels := self.quantile if np.ndim(self.quantile) == 1 else [self.quantile]):
            raise InputError("quantile is an empty list")
        self._curves = [
            fit_regression(sample, self.bandwidth, self.kernel, self.degree, quantile=level, **options)
            for level in levels
        ]
        self._result = self._curves[len(levels) // 2]
        self.degree_ = self._result.degree
        return self

    def predict(self, X: ArrayLike, return_std: bool = False, *, derivative: Any = 0) -> Any:
        """The estimate, or a derivative of it: an order, or one order for each column.

        With `return_std`, also its standard error, which allows for noise that varies with x and ignores the bias.
        """
        if np.ndim(self.quantile) == 0:
            return super().predict(X, return_std, derivative=derivative)
        points = self._points(X)
        values, errors = zip(*(predict(fit, points, derivative, return_std) for fit in self._curves), strict=True)
        curves = np.column_stack(values) if np.any(derivative) else uncrossed(values, self.quantile)
        return (curves, np.column_stack(errors)) if return_std else curves

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R². For a list of quantiles, it is that of the middle entry."""
        from sklearn.metrics import r2_score

        values = self.predict(X)
        middle = values[:, len(self._curves) // 2] if values.ndim == 2 else values
        return r2_score(y, middle, sample_weight=sample_weight)

    def predict_interval(
        self, X: ArrayLike, level: float = 0.95, *, simultaneous: bool = False, derivative: Any = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """A confidence interval for the curve, or with `simultaneous` a band that holds at all of X at once.

        It allows for the bias, so it is not centred on `predict`.
        """
        points, level, orders = self._points(X), inputs.check_level(level), check_derivative(derivative, self._result)
        low, high = zip(*(interval(fit, points, level, orders, simultaneous) for fit in self._curves), strict=True)
        return (np.column_stack(low), np.column_stack(high)) if np.ndim(self.quantile) else (low[0], high[0])

    def prediction_interval(self, X: ArrayLike, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """Limits between which this share of new observations fall, whatever the shape of the noise."""
        return prediction_limits(self._fitted, self._points(X), inputs.check_level(level))

    def plot(self, ax: "Axes | None" = None, level: float | None = 0.95) -> "Axes":
        """Draw the fit. In a new figure, a bandwidth that varies along one column gets its own panels."""
        if np.ndim(self.quantile) == 0:
            return super().plot(ax, level)
        return plot_quantiles(self._fitted.data, self._curves, self.quantile, ax)

    def bandwidth_matrix_at(self, X: ArrayLike) -> np.ndarray:
        """The matrices H, (m, p, p), of the weights K(H⁻¹(Xᵢ - x)). They are diagonal unless the fit is sphered."""
        points = self._points(X)
        return self._result.data.axes.matrices(self._result.bandwidths(points))

    def degree_at(self, X: ArrayLike) -> np.ndarray:
        """The degree that `predict` uses at each point."""
        points = self._points(X)
        return np.rint(self._result.estimate(points).degree).astype(int)

    def variance_at(self, X: ArrayLike) -> np.ndarray:
        """σ̂²(x), the variance of y given x. After "vs", the estimate in its bandwidth."""
        points, found = self._points(X), self._result.selection.stabilized
        return ((isinstance(found, Iteration) and found.profile.variance) or self._result.noise)(points)

    def density_at(self, X: ArrayLike) -> np.ndarray:
        """f̂(x), the estimate of the density of X in the "vs" bandwidth."""
        points, root = self._points(X), self._result.data.axes.root
        density = self._stabilized("density_at", InputError, "vs").profile.density(points)
        return density if root is None else density / abs(np.linalg.det(root))

    def summary(self) -> Summary:
        return regression_summary(self._fitted)

    def effects(self, level: float = 0.95) -> Summary:
        """Average marginal effects with intervals, the degrees of freedom, R², and a test of the linear model."""
        return effects_summary(self._fitted, inputs.check_level(level))

    def plot_effects(self, ax: "Axes | None" = None, level: float | None = 0.95) -> "Axes":
        """Draw the fit along each column in turn, as `plot` does for three or more."""
        return plot_effects(self._fitted, self._name, ax, None if level is None else inputs.check_level(level))

    def resolved_degree(self) -> int:
        """The degree that the parameters ask for, with the default filled in. It needs no fit."""
        return regression_degree(self.bandwidth, self.kernel, self.degree, self.quantile, self.family)

    @property
    def converged_(self) -> bool:
        stabilized = self._stabilized("converged_", AttributeError, *STABILIZING)
        return not isinstance(stabilized, Iteration) or stabilized.converged

    @property
    def rounds_(self) -> tuple[Round, ...]:
        return self._stabilized("rounds_", AttributeError, "vs").rounds

    @property
    def _name(self) -> str:
        return regression_name(self._fitted)
