"""The kernel density estimator."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import DensityMixin
from sklearn.utils import check_random_state

from vsderive.errors import InputError
from vsderive.estimators import inputs
from vsderive.estimators.adaptive_density import AdaptiveDensity, fit_density
from vsderive.estimators.base import Estimator
from vsderive.estimators.densities import Density
from vsderive.estimators.kernels import require_nonnegative
from vsderive.estimators.plots import densities as plots
from vsderive.estimators.summary import Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class KernelDensity(DensityMixin, Estimator[Density | AdaptiveDensity]):
    """An exact kernel density estimate, (1/n) Σ K(H⁻¹(x − Xᵢ))/det H, for any number of columns.

    Parameters:
        bandwidth: A rule: "sj" (Sheather and Jones), "dpi" (two-stage plug-in), "silverman", "lscv" or "mlcv"
            (least-squares or likelihood cross-validation), or "adaptive" (wider along a long tail). Or a number, one
            for each column, the matrix H, or a function of the query points. It is the standard deviation of the
            Gaussian or the radius of a compact kernel, in the units of X.
        kernel: A name, or a kernel from `vd.kernel`. Several columns use its product.
        full: Whether a rule selects a full matrix, which suits correlated columns, or a diagonal one.
        bounds: `(low, high)` with None for an open end, or one such pair for each column. The estimate is
            reflected there, so it is zero outside and integrates to 1 inside. By default a rule looks for natural ones.
        region: `(low, high)`. A rule looks only at the observations inside.
        weights: As for `KernelRegressor`.

    Attributes:
        bandwidth_: The kernel's width along each column; for a function, its median over the data.
        bandwidth_matrix_: H. The Gaussian kernel's covariance is H H'.
        n_samples_: The number of observations.
        notes_: What the rule did about ties, isolated points, or a best value at the edge of its range.
    """

    bandwidth: Any = "sj"
    kernel: Any = "gaussian"
    full: bool = False
    bounds: Any = None
    region: Any = None
    _: KW_ONLY
    weights: str | None = None

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Select the bandwidth. `y` is ignored."""
        sample, kernel = self._sample(X, None, None, sample_weight), inputs.check_kernel(self.kernel)
        found = fit_density(sample, self.bandwidth, kernel, full=self.full, bounds=self.bounds, region=self.region)
        self.bandwidth_matrix_, self.bandwidth_, self.notes_ = found.matrix, found.h.copy(), found.notes
        self.n_samples_, self._result = sample.count, found
        return self

    def pdf(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The density at each row of X, and on request its standard error, which leaves out the bias."""
        points = self._queries(X)
        density = self._result.pdf(points)
        return (density, self._result.errors(points, density)) if return_std else density

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """The log of the density. With the Gaussian kernel it stays exact where the density underflows."""
        return self._fitted.log_pdf(self._queries(X))

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The log-likelihood of X."""
        return float(self.score_samples(X).sum())

    def sample(self, n_samples: int = 1, random_state: Any = None) -> np.ndarray:
        """Draws from the estimate, of shape (n_samples, p). `random_state` is a seed or a numpy generator."""
        if self._fitted.rule == "function":
            raise InputError("with a bandwidth that varies, the estimate does not integrate to 1 and cannot be sampled")
        if not isinstance(n_samples, int | np.integer) or n_samples < 0:
            raise InputError(f"n_samples must be a whole number, 0 or more; got {n_samples!r}")
        require_nonnegative(self._result.fit.kernel, "sampling")
        random = random_state if isinstance(random_state, np.random.Generator) else check_random_state(random_state)
        return self._result.draw(n_samples, random)

    def bandwidth_at(self, X: ArrayLike) -> np.ndarray:
        """The kernel's width along each column, of shape (len(X), p)."""
        return self._fitted.widths(self._queries(X))

    def bandwidth_matrix_at(self, X: ArrayLike) -> np.ndarray:
        """H, of shape (len(X), p, p)."""
        return self._fitted.matrices(self._queries(X))

    def grid(self, points: int | None = None) -> np.ndarray:
        """Rows that cover the estimate of one or two columns, with `points` steps along each."""
        return plots.mesh(plots.density_axes(self._fitted, points))

    def summary(self) -> Summary:
        return self._fitted.summary()

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """One column: the curve, its standard errors and the data. Two: contours that enclose 25 to 95%."""
        return plots.plot(self._fitted, ax)
