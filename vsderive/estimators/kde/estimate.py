"""A kernel density estimate once its bandwidth is known: values, standard errors and draws."""

import math
from collections.abc import Iterator
from functools import reduce

import numpy as np

from vsderive.estimators.kde.folded import folded_sums
from vsderive.estimators.kde.kernels import is_nonnegative, kernel_draws
from vsderive.estimators.kde.support import Support
from vsderive.generated import combiners
from vsderive.numerical import self_convolution
from vsderive.records import CompiledKernel
from vsderive.sums import KernelSums, Sums, Term

GAUSSIAN_REACH = 9.0  # bandwidths, past which the kernel is below the rounding error of its peak


class Estimate:
    """Data and a kernel. Methods take h: one for each column, or a row of them for each query.

    With `axes`, a matrix A, the bandwidth matrix is A diag(h). `sums`, if given, is already built over these data.
    """

    def __init__(
        self,
        X: np.ndarray,
        weights: np.ndarray | None,
        kernel: CompiledKernel,
        axes: np.ndarray | None = None,
        support: Support | None = None,
        sums: KernelSums | None = None,
    ) -> None:
        self.X, self.weights, self.kernel, self.axes, self.support = X, weights, kernel, axes, support
        self.count = len(X) if weights is None else float(weights.sum())
        shape = kernel.shape
        self.engine = sums.with_shape(shape) if sums else KernelSums(self._along_axes(X), [], shape, weights)
        self._log_volume = 0.0 if axes is None else np.linalg.slogdet(axes)[1]

    def check_reflection(self, h: np.ndarray) -> None:
        """Raise now what reflecting this bandwidth would raise at the first query."""
        if self.support is not None and not self._is_folded(h):
            self.support.mirrors(self._reach(h))

    def pdf(self, queries: np.ndarray, h: np.ndarray) -> np.ndarray:
        density = combiners.density(self._averages(queries, h, Term()))
        return np.maximum(density, 0.0) if is_nonnegative(self.kernel) else density

    def log_pdf(self, queries: np.ndarray, h: np.ndarray) -> np.ndarray:
        """Finite however far a query is from the data, unless the density there is truly zero."""
        if not is_nonnegative(self.kernel) or self._is_folded(h):
            with np.errstate(divide="ignore"):
                return np.log(np.maximum(self.pdf(queries, h), 0.0))
        logs = [self.engine.map(log_sum, image, h, [Term()], scale=1.0) for image in self._images(queries, h)]
        log = reduce(np.logaddexp, logs) - self._log_divisor(h) - math.log(self.count)
        return log if self.support is None else np.where(self.support.contains(queries), log, -np.inf)

    def standard_error(self, queries: np.ndarray, h: np.ndarray, density: np.ndarray) -> np.ndarray:
        """That of a mean of n terms, from their sample variance."""
        peak = np.exp(-self._log_divisor(h))
        squares = self._averages(queries, h, Term(squared=True)) / peak * self._overlap(queries, h)
        return peak * np.sqrt(np.maximum(squares - (density / peak) ** 2, 0.0) / self.count)

    def draw(self, count: int, h: np.ndarray, random: np.random.Generator | np.random.RandomState) -> np.ndarray:
        rows = random.choice(len(self.X), count, p=None if self.weights is None else self.weights / self.count)
        noise = kernel_draws(self.kernel, (count, self.X.shape[1]), random) * h
        points = self.X[rows] + (noise if self.axes is None else noise @ self.axes.T)
        return points if self.support is None else self.support.fold(points)

    def _along_axes(self, X: np.ndarray) -> np.ndarray:
        return X if self.axes is None else np.linalg.solve(self.axes, (X - self.X[0]).T).T

    def _log_divisor(self, h: np.ndarray) -> np.ndarray:
        return np.log(h).sum(axis=-1) + self._log_volume

    def _averages(self, queries: np.ndarray, h: np.ndarray, term: Term) -> np.ndarray:
        """The sum over the data and its mirror images, divided by n det H."""
        if self.support is not None and self._is_folded(h):
            mirrors = self.support.axis_mirrors(self._reach(h))
            total = folded_sums(self.X, self.weights, queries, h, self.kernel, mirrors, 2 if term.squared else 1)
        else:
            total = reduce(np.add, (self.engine.map(plain_sum, image, h, [term]) for image in self._images(queries, h)))
        average = total * np.exp(-self._log_divisor(h)) / self.count
        return average if self.support is None else average * self.support.contains(queries)

    def _images(self, queries: np.ndarray, h: np.ndarray) -> Iterator[np.ndarray]:
        """Mirroring the queries gives the same sums as mirroring the data."""
        if self.support is None:
            yield self._along_axes(queries)
            return
        for sign, shift in self.support.mirrors(self._reach(h)):
            yield self._along_axes(sign * queries + shift)

    def _reach(self, h: np.ndarray) -> np.ndarray:
        """How far the kernel extends along each column."""
        widest = np.atleast_2d(h).max(axis=0) * min(self.kernel.shape.radius, GAUSSIAN_REACH)
        return widest if self.axes is None else np.abs(self.axes) @ widest

    def _is_folded(self, h: np.ndarray) -> bool:
        return self.support is not None and self.axes is None and not self.support.has_few_mirrors(self._reach(h))

    def _overlap(self, queries: np.ndarray, h: np.ndarray) -> np.ndarray | float:
        """Near a bound a point and its image count together, which up to doubles the variance on each axis."""
        if self.support is None:
            return 1.0
        convolution, width = self_convolution(self.kernel.shape)
        h = h if self.axes is None else np.linalg.norm(self.axes * h, axis=1)
        near = sum(convolution(2 * (queries - bound) / (h * width)) for bound in (self.support.low, self.support.high))
        return np.prod(1 + near / convolution(0.0), axis=1)


def plain_sum(sums: Sums) -> np.ndarray:
    return sums.unscaled()[0]


def log_sum(sums: Sums) -> np.ndarray:
    return log_sums(sums)[0]


def log_sums(sums: Sums) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(sums.values, 0.0)) + sums.log_scale
