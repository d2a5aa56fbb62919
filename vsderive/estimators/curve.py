"""The public methods of an estimator that is one `Fit`: the regressor, and `vd.estimator`."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from vsderive.errors import InputError
from vsderive.estimators import inputs
from vsderive.estimators.base import Estimator
from vsderive.estimators.derivatives import check_derivative
from vsderive.estimators.fit import Fit
from vsderive.estimators.fitting import STABILIZING
from vsderive.estimators.intervals import interval
from vsderive.estimators.plots import curves
from vsderive.estimators.prediction import predict
from vsderive.estimators.report import Stabilization, stabilization

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class CurveEstimator(RegressorMixin, Estimator[Fit]):
    def predict(self, X: ArrayLike, return_std: bool = False, *, derivative: Any = 0) -> Any:
        """The estimate, or a derivative of it: an order, or one order for each column.

        With `return_std`, also its standard error, which allows for noise that varies with x and ignores the bias.
        """
        value, error = predict(self._fitted, self._points(X), derivative, return_std)
        return (value, error) if return_std else value

    def predict_interval(
        self, X: ArrayLike, level: float = 0.95, *, simultaneous: bool = False, derivative: Any = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """A confidence interval for what is estimated, or with `simultaneous` a band that holds at all of X at once.

        It allows for the bias, so it is not centred on `predict`.
        """
        points, level = self._points(X), inputs.check_level(level)
        return interval(self._result, points, level, check_derivative(derivative, self._result), simultaneous)

    def bandwidth_at(self, X: ArrayLike) -> np.ndarray:
        """The bandwidths that `predict` uses, (m, p), in the units of X. If sphered, the row norms of the matrices."""
        points = self._points(X)
        return self._result.data.axes.widths(self._result.bandwidths(points))

    def unreached_at(self, X: ArrayLike) -> np.ndarray:
        """Marks the points at which "vs" or "vs-exact" could not reach its target."""
        return self._stabilized("unreached_at", InputError, *STABILIZING).unreached(self._result, self._points(X))

    def grid(self, points: int | None = None) -> np.ndarray:
        """An even grid over the data, for one or two columns, with this many points along each."""
        return self._labelled(curves.grid(self._fitted.data, points))

    def plot(self, ax: "Axes | None" = None, level: float | None = 0.95) -> "Axes":
        """Draw the fit. In a new figure, a bandwidth that varies along one column gets its own panels."""
        return curves.plot(self._fitted, self._name, ax, None if level is None else inputs.check_level(level))

    @property
    def bandwidth_(self) -> np.ndarray:
        return self._fitted.data.axes.widths(self._result.typical_bandwidth[None])[0].copy()

    @property
    def n_samples_(self) -> float:
        return self._fitted.data.count

    @property
    def notes_(self) -> tuple[str, ...]:
        return self._fitted.selection.notes

    @property
    def cv_error_(self) -> float:
        return self._fitted.cv_error

    @property
    def h0_(self) -> float:
        return self._stabilized("h0_", AttributeError, *STABILIZING).h0

    @property
    def stabilization_(self) -> Stabilization:
        self._stabilized("stabilization_", AttributeError, *STABILIZING)
        return stabilization(self._result)

    @property
    def _name(self) -> str:
        raise NotImplementedError

    def _points(self, X: ArrayLike) -> np.ndarray:
        return self._fitted.data.axes.coordinates(self._queries(X))

    def _stabilized(self, name: str, error: type[Exception], *rules: str) -> Any:
        if self._fitted.selection.rule not in rules:
            raise error(f"{name} needs a fit with bandwidth={' or '.join(map(repr, rules))}")
        return self._result.selection.stabilized
