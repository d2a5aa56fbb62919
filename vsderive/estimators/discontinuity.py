"""Regression discontinuity, sharp and fuzzy."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from vsderive.estimators import inputs
from vsderive.estimators.base import Estimator
from vsderive.estimators.jumps.jump import Jump, checked_treatment
from vsderive.estimators.plots import jumps as plots
from vsderive.estimators.summary import Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class Discontinuity(RegressorMixin, Estimator[Jump]):
    """The jump in the mean of y where the one column of X passes a cutoff. Rows at the cutoff count as above it.

    Parameters:
        cutoff: In the units of X.
        bandwidth: "plugin" for the least mean squared error of the jump, or a number. It serves both sides.
        kernel: A name, or a kernel from `vd.kernel`. The triangular one is the best at a boundary.
        level: Of `interval_`.
        errors, weights: As for `KernelRegressor`.

    Attributes:
        jump_: The local line above the cutoff less that below. With a treatment, this over the treatment's own jump.
        se_: Its standard error, which ignores the bias.
        interval_: `(low, high)`. It allows for the bias, so it is not centred on `jump_`.
        bandwidth_: The one in use.
    """

    cutoff: float = 0.0
    bandwidth: Any = "plugin"
    kernel: Any = "triangular"
    _: KW_ONLY
    level: float = 0.95
    errors: str | None = None
    weights: str | None = None

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: Any = None,
        treatment: ArrayLike | None = None,
    ) -> Self:
        """`treatment` is what each row received, in a fuzzy design, where the cutoff only makes it more likely."""
        level, sample = inputs.check_level(self.level), self._sample(X, y, "numbers", sample_weight, groups)
        received = None if treatment is None else checked_treatment(treatment, np.shape(y)[0], sample_weight)
        found = Jump(sample, received, self.cutoff, self.bandwidth, inputs.check_kernel(self.kernel))
        self.jump_, self.se_, self.interval_, self.bandwidth_ = found.value, found.error, found.interval(level), found.h
        self.n_samples_, self._result = sample.count, found
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The mean of y, from the local linear fit on each point's own side."""
        return self._fitted.predict(self._queries(X))

    def summary(self) -> Summary:
        return self._fitted.summary(self.level)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Means in bins, and the fit on each side."""
        return plots.plot(self._fitted, ax, self.level)
