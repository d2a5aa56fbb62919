"""The conditional density and distribution function."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from vsderive.errors import InputError
from vsderive.estimators import inputs
from vsderive.estimators.base import Estimator
from vsderive.estimators.conditional_fit import Conditional
from vsderive.estimators.plots.conditional import plot_conditional
from vsderive.estimators.summary import Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class ConditionalDensity(Estimator[Conditional]):
    """The density and the distribution function of y given X, whose columns may hold categories.

    The methods take a y for each row of X. Either may be a single one, and a table y of shape (1, k) gives k values for
    each row.

    Parameters:
        bandwidth: "cv" (likelihood cross-validation), or a list: one for each column of X, and then one for y.
        kernel, errors, weights: As for `KernelRegressor`.

    Attributes:
        bandwidth_: One for each column of X, and then that for y.
    """

    _takes_categories = True

    bandwidth: Any = "cv"
    kernel: Any = "gaussian"
    _: KW_ONLY
    errors: str | None = None
    weights: str | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: Any = None) -> Self:
        sample = self._sample(X, y, "numbers", sample_weight, groups)
        found = self._result = Conditional(sample, self.bandwidth, inputs.check_kernel(self.kernel))
        self.bandwidth_, self.n_samples_, self.notes_ = found.h, sample.count, found.fit.selection.notes
        return self

    def pdf(self, X: ArrayLike, y: ArrayLike, return_std: bool = False) -> Any:
        """The density, and on request its standard error, which ignores the bias."""
        if return_std:
            return tuple(self._each(self._fitted.moments, X, y, False)[:2])
        return np.exp(self._each(self._fitted.log_pdf, X, y))

    def cdf(self, X: ArrayLike, y: ArrayLike, return_std: bool = False) -> Any:
        """The probability of y or less, which is the integral of `pdf`, and on request its standard error."""
        value, error, _ = self._each(self._fitted.moments, X, y, True, return_std)
        return (value, error) if return_std else value

    def pdf_interval(self, X: ArrayLike, y: ArrayLike, level: float = 0.95) -> tuple[np.ndarray, ...]:
        """`low` and `high`. They allow for the bias, so they are not centred on `pdf`."""
        return tuple(self._each(self._fitted.interval, X, y, False, inputs.check_level(level)))

    def cdf_interval(self, X: ArrayLike, y: ArrayLike, level: float = 0.95) -> tuple[np.ndarray, ...]:
        return tuple(self._each(self._fitted.interval, X, y, True, inputs.check_level(level)))

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The log-likelihood of y given X."""
        return float(self._each(self._fitted.log_pdf, X, y).sum())

    def summary(self) -> Summary:
        return self._fitted.summary()

    def plot(self, ax: "Axes | None" = None, *, cumulative: bool = False) -> "Axes":
        """A panel for each column, with the curves at its low, middle and high values, or at its categories."""
        return plot_conditional(self._fitted, ax, cumulative)

    def _each(self, method: Any, X: ArrayLike, y: ArrayLike, *arguments: Any) -> np.ndarray:
        points, y = self._fitted.fit.data.axes.coordinates(self._queries(X)), inputs.as_numbers(y, "y")
        table = y if y.ndim == 2 else y.reshape((1, -1) if len(points) == 1 else (-1, 1))
        if y.ndim > 2 or not y.size or len(table) not in (1, len(points)):
            raise InputError(f"y must be one number, or have a row for each of X's {len(points)}; got shape {y.shape}")
        inputs.check_finite(table, "y")
        found = method(points, np.broadcast_to(table, (len(points), table.shape[1])), *arguments)
        return found if y.ndim == 2 else found.reshape(*found.shape[:-2], -1)
