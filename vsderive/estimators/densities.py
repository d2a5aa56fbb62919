"""A fitted density. Between bounds, what the fit puts past one is folded back inside."""

from collections.abc import Iterator
from functools import reduce
from itertools import combinations
from typing import Any

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators import inputs
from vsderive.estimators.data import Data, Sample, sampled_rows
from vsderive.estimators.data.axes import plain_axes
from vsderive.estimators.data.distinct import varying_columns
from vsderive.estimators.data.scales import slices
from vsderive.estimators.data.support import Support, check_bounds, check_region, natural_bounds
from vsderive.estimators.fit import Fit
from vsderive.estimators.fitting import Given
from vsderive.estimators.kernels import check_magnitude, is_nonnegative, kernel_draws, require_nonnegative
from vsderive.estimators.report import assumptions
from vsderive.estimators.rules.density.rule import RULES, Matrix, select_bandwidth
from vsderive.estimators.selection import Selection
from vsderive.estimators.solvers.averages import Averages
from vsderive.estimators.solvers.requests import GAUSSIAN_REACH
from vsderive.estimators.summary import Summary
from vsderive.generated import estimators
from vsderive.numerical import self_convolution
from vsderive.records import CompiledEstimator, CompiledKernel

_PAIRS_PER_BLOCK = 1 << 16


class Density:
    """The options are those of `KernelDensity`, unchecked. Points are in the user's units."""

    def __init__(
        self,
        sample: Sample,
        bandwidth: Any,
        kernel: CompiledKernel,
        *,
        full: bool = False,
        bounds: Any = None,
        region: Any = None,
    ) -> None:
        self.support = check_bounds(bounds, sample.X, sample.columns)
        self.rule = bandwidth if isinstance(bandwidth, str) else "function" if callable(bandwidth) else "given"
        chosen = _select(sample, bandwidth, kernel, full, self.support, region)
        self.matrix, self.h, self.notes = chosen.matrix, chosen.h, chosen.notes
        if bounds is None and isinstance(bandwidth, str):
            self.support, notes = natural_bounds(sample, self.h * abs(kernel.mu_2) ** 0.5)
            self.notes += notes
        # A full matrix becomes the fit's axes, along which its bandwidth is 1.
        root = self.matrix if np.count_nonzero(self.matrix) > len(self.matrix) else None
        self.axes, self._log_volume = plain_axes(sample.X, root), 0.0 if root is None else np.linalg.slogdet(root)[1]
        data = Data(sample, self.axes)
        if chosen.sums is not None:
            data.engines[inputs.GAUSSIAN] = chosen.sums
        fit = Fit(estimators.DENSITY, data, kernel, cautious=False)
        h = self.h if root is None else np.ones(data.dim)
        self.fit = fit.at(Given(bandwidth).choose(fit) if callable(bandwidth) else Selection(h))
        assert isinstance(fit.solver, Averages)
        self.solver = fit.solver
        if self.support is not None and not self._is_folded(h):
            self.support.mirrors(self._reach(h))  # to raise now what the first query would

    def summary(self) -> Summary:
        columns = self.fit.data.columns
        facts = {"columns": list(columns)} | assumptions(self.fit.data)
        facts |= {"kernel": self.fit.kernel.name, "rule": self.rule, "bandwidth": self.h}
        if self.support is not None:
            facts |= {"lower bound": self.support.low, "upper bound": self.support.high}
        matrix = {"": columns, **dict(zip(columns, self.matrix.T, strict=True))}
        tables = {} if self.axes.root is None else {"Bandwidth matrix": matrix}
        return Summary("Kernel density estimate", facts, tables, self.notes)

    def pdf(self, points: np.ndarray) -> np.ndarray:
        h = np.asarray(self.fit.selection.for_sums(points))
        if self._is_folded(h):
            density = self._folded(points, h)
        else:
            density = reduce(np.add, (self.solver.estimate(image, h).value for image in self._images(points, h)))
        if self.support is not None or self._log_volume:
            density = density * np.exp(-self._log_volume) * self._inside(points)
        return np.maximum(density, 0.0) if is_nonnegative(self.fit.kernel) else density

    def log_pdf(self, points: np.ndarray) -> np.ndarray:
        """Finite however far a query is from the data, unless the density there is truly zero."""
        h = np.asarray(self.fit.selection.for_sums(points))
        with np.errstate(divide="ignore"):
            if not is_nonnegative(self.fit.kernel) or self._is_folded(h):
                return np.log(np.maximum(self.pdf(points), 0.0))
            logs = reduce(np.logaddexp, (self.solver.logarithms(image, h) for image in self._images(points, h)))
            return logs - self._log_volume + np.log(self._inside(points))

    def errors(self, points: np.ndarray, density: np.ndarray) -> np.ndarray:
        value, error, _ = self.fit.estimate(self.axes.coordinates(points), errors=True)
        value, error = (each * np.exp(-self._log_volume) for each in (value, error))
        if self.support is None:
            return error
        # Near a bound a row counts together with its image, which up to doubles its square on each axis.
        (convolution, width), count = self_convolution(self.fit.kernel.shape), self.fit.data.count
        h = self.axes.widths(self.fit.selection(points))
        near = sum(convolution(2 * (points - bound) / (h * width)) for bound in (self.support.low, self.support.high))
        factor = np.prod(1 + near / convolution(0.0), axis=1) * np.maximum(
            density / np.where(value > 0, value, np.inf), 1
        )
        variance = factor * (error**2 + value**2 / count) - density**2 / count
        return np.sqrt(np.maximum(variance, 0.0)) * self._inside(points)

    def draw(self, count: int, random: np.random.Generator | np.random.RandomState) -> np.ndarray:
        data = self.fit.data
        rows = random.choice(len(data.X), count, p=None if data.weights is None else data.weights / data.count)
        noise = kernel_draws(self.fit.kernel, (count, data.dim), random) * self.fit.selection.factor
        points = self.axes.original(data.X[rows] + noise)
        return points if self.support is None else self.support.fold(points)

    @property
    def rows(self) -> np.ndarray:
        return self.axes.original(self.fit.data.X)

    def widths(self, points: np.ndarray) -> np.ndarray:
        return np.array(self.axes.widths(self.fit.selection(points)))

    def matrices(self, points: np.ndarray) -> np.ndarray:
        return self.axes.matrices(self.fit.selection(points))

    def _inside(self, points: np.ndarray) -> np.ndarray | float:
        return 1.0 if self.support is None else 1.0 * self.support.contains(points)

    def _images(self, points: np.ndarray, h: np.ndarray) -> Iterator[np.ndarray]:
        """Mirroring the queries gives the same sums as mirroring the data."""
        if self.support is None:
            yield self.axes.coordinates(points)
            return
        for sign, shift in self.support.mirrors(self._reach(h)):
            yield self.axes.coordinates(sign * points + shift)

    def _reach(self, h: np.ndarray) -> np.ndarray:
        """How far the kernel extends along each column."""
        widest = np.atleast_2d(h).max(axis=0) * min(self.fit.kernel.shape.radius, GAUSSIAN_REACH)
        return widest if self.axes.root is None else np.abs(self.axes.root) @ widest

    def _is_folded(self, h: np.ndarray) -> bool:
        return self.support is not None and self.axes.root is None and not self.support.has_few_mirrors(self._reach(h))

    def _folded(self, points: np.ndarray, h: np.ndarray) -> np.ndarray:
        """Mirror images multiply over the bounded columns, but axis by axis their work only adds. It takes time n m."""
        assert self.support is not None and isinstance(self.fit.compiled, CompiledEstimator)
        data, kernel, mirrors = self.fit.data, self.fit.kernel, self.support.axis_mirrors(self._reach(h))
        h, sums, step = np.broadcast_to(h, points.shape), np.empty(len(points)), _PAIRS_PER_BLOCK // len(data.X) + 1
        for rows in slices(len(points), step):
            product = data.weights_of(slice(None))
            for axis, maps in enumerate(mirrors):
                x, width = points[rows, axis, None], h[rows, axis, None]
                product = product * sum(kernel((data.X[:, axis] - (sign * x + shift)) / width) for sign, shift in maps)
            sums[rows] = product.sum(axis=1)
        return self.fit.compiled.combine(sums / (data.count * h.prod(axis=1)))


def _select(
    sample: Sample, bandwidth: Any, kernel: CompiledKernel, full: bool, support: Support | None, region: Any
) -> Matrix:
    X, inside = sample.X, check_region(region, sample.X)
    if full not in (True, False):
        raise InputError(f"full must be True or False; got {full!r}")
    if not isinstance(bandwidth, str):
        if callable(bandwidth):
            h = inputs.call_bandwidth(bandwidth, X[sampled_rows(len(X), 5000)])
            check_magnitude(h, X)
            return Matrix(np.diag(np.median(h, axis=0)))
        check_magnitude((given := Matrix(_given_matrix(bandwidth, X.shape[1]))).h, X)
        return given
    if inputs.check_choice(bandwidth, RULES, "bandwidth rule") == "mlcv":
        require_nonnegative(kernel, "likelihood cross-validation")
    if inside:
        sample, support = sample.take(inside.contains(X)), support or inside
        support = Support(np.maximum(support.low, inside.low), np.minimum(support.high, inside.high))
    _require_spread(sample.X, sample.columns, full)
    return select_bandwidth(bandwidth, sample, kernel, full=bool(full), support=support)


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
