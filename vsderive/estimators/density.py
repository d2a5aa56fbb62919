"""The kernel density estimator."""

from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils import check_random_state

from vsderive.errors import InputError
from vsderive.estimators import inputs
from vsderive.estimators.density_bandwidths import RULES, Selection, select_bandwidth
from vsderive.estimators.inputs import HUGE_SAMPLE
from vsderive.estimators.kde import drawing
from vsderive.estimators.kde.design import varying_columns
from vsderive.estimators.kde.estimate import Estimate
from vsderive.estimators.kde.kernels import check_magnitude, require_nonnegative
from vsderive.estimators.kde.support import Support, check_bounds
from vsderive.estimators.plotting import drawn_rows, label, new_axes
from vsderive.estimators.summary import Summary, shown
from vsderive.records import CompiledKernel

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class KernelDensity(DensityMixin, BaseEstimator):
    """An exact kernel density estimate, (1/n) Σ K(H⁻¹(x − Xᵢ))/det H, for any number of columns.

    Parameters:
        bandwidth: A rule: "sj" (Sheather and Jones), "dpi" (two-stage plug-in), "silverman", "lscv" or "mlcv"
            (least-squares or likelihood cross-validation). Or a number, one for each column, the matrix H, or a
            function of the query points. It is the standard deviation of the Gaussian or the radius of a compact
            kernel, in the units of X.
        kernel: A name, or a kernel from `vd.kernel`. Several columns use its product.
        full: Whether a rule selects a full matrix, which suits correlated columns, or a diagonal one.
        bounds: `(low, high)` with None for an open end, or one such pair for each column. The estimate is
            reflected there, so it is zero outside and integrates to 1 inside.
        region: `(low, high)`. A rule looks only at the observations inside.

    Attributes:
        bandwidth_: The kernel's width along each column; for a function, its median over the data.
        bandwidth_matrix_: H. The Gaussian kernel's covariance is H H'.
        n_samples_: The number of observations, weights being frequencies.
        notes_: What the rule did about ties, isolated points, or a best value at the edge of its range.
    """

    def __init__(
        self,
        bandwidth: Any = "sj",
        kernel: Any = "gaussian",
        full: bool = False,
        bounds: Any = None,
        region: Any = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.kernel = kernel
        self.full = full
        self.bounds = bounds
        self.region = region

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> "KernelDensity":
        """Select the bandwidth. `y` is ignored, and weights are frequencies."""
        self.__dict__.pop("_estimate", None)
        sample = inputs.check_sample(self, X, None, sample_weight, target=None)
        kernel = inputs.check_kernel(self.kernel)
        support = check_bounds(self.bounds, sample.X, sample.columns)
        selection = self._select(sample, kernel, support)
        H = self.bandwidth_matrix_ = selection.matrix
        self.bandwidth_, self.notes_, self.n_samples_ = selection.h, selection.notes, sample.count
        self._columns = sample.columns
        self._function = self.bandwidth if callable(self.bandwidth) else None
        self._rule = self.bandwidth if isinstance(self.bandwidth, str) else "function" if self._function else "given"
        axes = H if np.count_nonzero(H) > len(H) else None
        data = sample.X if len(sample.X) > HUGE_SAMPLE else sample.X.copy()
        estimate = Estimate(data, sample.weights, kernel, axes, support, selection.sums)
        estimate.check_reflection(self.bandwidth_ if axes is None else np.ones(len(H)))
        self._estimate = estimate
        return self

    def pdf(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The density at each row of X, and on request its standard error, which leaves out the bias."""
        return self._pdf(inputs.check_queries(self, X), return_std)

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """The log of the density. With the Gaussian kernel it stays exact where the density underflows."""
        queries = inputs.check_queries(self, X)
        return self._estimate.log_pdf(queries, self._widths(queries))

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The log-likelihood of X."""
        return float(self.score_samples(X).sum())

    def sample(self, n_samples: int = 1, random_state: Any = None) -> np.ndarray:
        """Draws from the estimate, of shape (n_samples, p). `random_state` is a seed or a numpy generator."""
        inputs.require_fitted(self)
        if not isinstance(n_samples, int | np.integer) or n_samples < 0:
            raise InputError(f"n_samples must be a whole number, 0 or more; got {n_samples!r}")
        if self._function:
            raise InputError("with a bandwidth that varies, the estimate does not integrate to 1 and cannot be sampled")
        require_nonnegative(self._estimate.kernel, "sampling")
        random = random_state if isinstance(random_state, np.random.Generator) else check_random_state(random_state)
        return self._estimate.draw(n_samples, self._widths(self._estimate.X), random)

    def bandwidth_at(self, X: ArrayLike) -> np.ndarray:
        """The kernel's width along each column, of shape (len(X), p)."""
        queries = inputs.check_queries(self, X)
        return self._widths(queries) if self._function else np.tile(self.bandwidth_, (len(queries), 1))

    def bandwidth_matrix_at(self, X: ArrayLike) -> np.ndarray:
        """H, of shape (len(X), p, p)."""
        h = self.bandwidth_at(X)
        return h[:, :, None] * (self.bandwidth_matrix_ / self.bandwidth_[:, None])

    def grid(self, points: int | None = None) -> np.ndarray:
        """Rows that cover the estimate of one or two columns, with `points` steps along each."""
        return drawing.mesh(self._grid_axes(points))

    def summary(self) -> Summary:
        inputs.require_fitted(self)
        estimate = self._estimate
        facts = {
            "columns": list(self._columns),
            "observations": self.n_samples_,
            "kernel": estimate.kernel.name,
            "rule": self._rule,
            "bandwidth": self.bandwidth_,
        }
        if estimate.support is not None:
            facts |= {"lower bound": estimate.support.low, "upper bound": estimate.support.high}
        matrix = {"": self._columns, **dict(zip(self._columns, self.bandwidth_matrix_.T, strict=True))}
        tables = {} if estimate.axes is None else {"Bandwidth matrix": matrix}
        return Summary("Kernel density estimate", facts, tables, self.notes_)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """One column: the curve, its standard errors and the data. Two: contours that enclose 25 to 95%."""
        axes, X = self._grid_axes(None), self._estimate.X
        ax = new_axes(ax)
        if len(axes) == 1:
            density, error = self._pdf(axes[0][:, None], True)
            drawing.draw_curve(ax, axes[0], density, error, X[:, 0], self._columns[0])
        else:
            drawing.draw_contours(ax, axes, self._pdf, X, self._columns)
        label(ax, title=f"h = {shown(self.bandwidth_)} ({self._rule}), {self._estimate.kernel.name} kernel")
        return ax

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_estimate")

    def _select(self, sample: inputs.Sample, kernel: CompiledKernel, support: Support | None) -> Selection:
        X, weights, dim = sample.X, sample.weights, sample.X.shape[1]
        region = inputs.check_region(self.region, dim)
        if self.full not in (True, False):
            raise InputError(f"full must be True or False; got {self.full!r}")
        if callable(self.bandwidth):
            h = inputs.call_bandwidth(self.bandwidth, X[drawn_rows(len(X))])
            check_magnitude(h, X)
            return Selection(np.diag(np.median(h, axis=0)))
        if not isinstance(self.bandwidth, str):
            given = Selection(_given_matrix(self.bandwidth, dim))
            check_magnitude(given.h, X)
            return given
        rule = inputs.check_choice(self.bandwidth, RULES, "bandwidth rule")
        if rule == "mlcv":
            require_nonnegative(kernel, "likelihood cross-validation")
        if region is not None:
            inside = inputs.rows_within(X, region)
            X, weights = X[inside], None if weights is None else weights[inside]
            low, high = region if support is None else (support.low, support.high)
            support = Support(np.maximum(low, region[0]), np.minimum(high, region[1]))
        _require_spread(X, sample.columns, self.full)
        return select_bandwidth(rule, X, kernel, weights, full=bool(self.full), support=support)

    def _widths(self, queries: np.ndarray) -> np.ndarray:
        """The bandwidths along the estimate's axes."""
        if self._function:
            return inputs.call_bandwidth(self._function, queries)
        return self.bandwidth_ if self._estimate.axes is None else np.ones(self.n_features_in_)

    def _pdf(self, queries: np.ndarray, return_std: bool = False) -> Any:
        h = self._widths(queries)
        density = self._estimate.pdf(queries, h)
        return (density, self._estimate.standard_error(queries, h, density)) if return_std else density

    def _grid_axes(self, points: int | None) -> list[np.ndarray]:
        inputs.require_fitted(self)
        estimate = self._estimate
        margin = min(estimate.kernel.shape.radius * 1.1, 4.0 if self.n_features_in_ == 1 else 3.0)
        return drawing.grid_axes(estimate.X, self.bandwidth_, margin, points, estimate.support)


def _given_matrix(bandwidth: Any, dim: int) -> np.ndarray:
    H = inputs.as_numbers(bandwidth, "bandwidth")
    if H.ndim < 2 or H.size == 1:
        return np.diag(inputs.check_bandwidth(H.ravel().tolist() if H.ndim == 2 else bandwidth, dim))
    if H.shape != (dim, dim):
        raise InputError(f"a bandwidth matrix must be {dim} by {dim}, a row for each column of X; got shape {H.shape}")
    sizes = np.abs(H).max(axis=1, keepdims=True)
    if not (np.isfinite(H).all() and (np.diag(H) > 0).all() and np.linalg.cond(H / sizes) < 1e12):
        raise InputError(
            f"a bandwidth matrix must be finite and invertible, with a positive diagonal; got {H.tolist()}"
        )
    return H.copy()


def _require_spread(X: np.ndarray, columns: tuple[str, ...], full: bool) -> None:
    """Data with no spread in some direction have no density, so no rule can find a bandwidth for it."""
    if len(X) == 1:
        raise InputError("a rule cannot select a bandwidth from 1 sample; give the bandwidth as a number")
    varying = varying_columns(X)
    if len(varying) < len(columns):
        name = next(name for axis, name in enumerate(columns) if axis not in varying)
        raise InputError(
            f"column {name!r} is constant, so it has no density; drop it, or give the bandwidth as a number"
        )
    for first, second in combinations(range(len(columns)), 2):
        if X[0, first] == X[0, second] and np.array_equal(X[:, first], X[:, second]):
            raise InputError(
                f"column {columns[second]!r} equals column {columns[first]!r}, so the two have no joint density; "
                "drop one, or give the bandwidth as a number"
            )
    if full:
        centred = X - X.mean(axis=0)
        centred /= np.abs(centred).max(axis=0)
        pivots = np.abs(np.diag(np.linalg.qr(centred / np.linalg.norm(centred, axis=0), mode="r")))
        if pivots.min() < 1e-7:
            raise InputError(
                f"column {columns[np.argmax(pivots < 1e-7)]!r} is a linear function of the columns before it, "
                "so no full bandwidth matrix fits; drop it, or use full=False"
            )
