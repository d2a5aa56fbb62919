"""The regressor with linear terms."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from vsderive.estimators import inputs
from vsderive.estimators.base import Estimator
from vsderive.estimators.plots.coefficients import plot_coefficients
from vsderive.estimators.semiparametric.model import Semiparametric
from vsderive.estimators.summary import Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class SemiparametricRegressor(RegressorMixin, Estimator[Semiparametric]):
    """y = a(x) + Σ bⱼ(x) zⱼ + Σ βₖ wₖ + noise: a partially linear fit, one with varying coefficients, or both.

    Parameters:
        linear, varying: The columns w and z of X, by name or by position from 0. The others are x, and are smoothed.
            A column of categories gives a term for each category but the first.
        bandwidth, kernel, degree, errors, weights: As for `KernelRegressor`, for the columns x.

    Attributes:
        terms_: The names of the coefficients: the intercept, the varying ones, and then the constant ones.
        coef_, se_, interval_: The constant coefficients, their standard errors, and `(low, high)` at 95%.
        bandwidth_: For each column x; its median over the data, if it varies.
    """

    _takes_categories = True

    linear: Any = None
    varying: Any = None
    bandwidth: Any = "cv"
    kernel: Any = "gaussian"
    degree: int | None = None
    _: KW_ONLY
    errors: str | None = None
    weights: str | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: Any = None) -> Self:
        sample = self._sample(X, y, "numbers", sample_weight, groups)
        found = Semiparametric(sample, self.linear, self.varying, self.bandwidth, self.kernel, self.degree)
        table, fit = found.constants(0.95), found.fit
        self.coef_, self.se_, self.interval_ = table["coefficient"], table["se"], (table["low"], table["high"])
        self.bandwidth_, self.notes_ = fit.data.axes.widths(fit.typical_bandwidth[None])[0], fit.selection.notes
        self.terms_, self.n_samples_, self._result = found.terms.names, sample.count, found
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The mean of y, and on request its standard error, which ignores the bias."""
        asked = self._means(X)
        value = self._result.estimate(*asked)[:, 0]
        return (value, self._result.errors(*asked)[:, 0]) if return_std else value

    def predict_interval(self, X: ArrayLike, level: float = 0.95) -> tuple[np.ndarray, ...]:
        """For the mean of y. It allows for the bias, so it is not centred on `predict`."""
        return tuple(self._fitted.interval(*self._means(X), inputs.check_level(level))[..., 0])

    def coefficients_at(self, X: ArrayLike, return_std: bool = False) -> Any:
        """A column for each of `terms_`, and on request their standard errors."""
        asked = self._fitted.points(self._queries(X)), self._result.terms.to_own_units
        value = self._result.estimate(*asked)
        return (value, self._result.errors(*asked)) if return_std else value

    def coefficient_interval(self, X: ArrayLike, level: float = 0.95) -> tuple[np.ndarray, ...]:
        points = self._fitted.points(self._queries(X))
        return tuple(self._result.interval(points, self._result.terms.to_own_units, inputs.check_level(level)))

    def summary(self, level: float = 0.95) -> Summary:
        return self._fitted.summary(inputs.check_level(level))

    def plot(self, ax: "Axes | None" = None, level: float | None = 0.95) -> "Axes":
        """Along each column x: the fit with the terms at their means, and each varying coefficient."""
        return plot_coefficients(self._fitted, ax, None if level is None else inputs.check_level(level))

    def _means(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        rows = self._queries(X)
        return self._result.points(rows), self._result.terms.design(rows)[:, None]
