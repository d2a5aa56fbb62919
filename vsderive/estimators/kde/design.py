"""A sample as the bandwidth selectors see it: ties merged, scales measured, and mirrored at any bounds."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from vsderive.estimators.inputs import HUGE_SAMPLE
from vsderive.estimators.kde.support import Support
from vsderive.estimators.kde.ties import Ties, measure_ties, merge_rows, round_column
from vsderive.generated import KERNELS
from vsderive.sums import KernelSums

NORMAL_IQR = 2 * NormalDist().inv_cdf(0.75)
_FAR = 10.0  # interquartile ranges beyond a quartile
_STEPS = 1 << 16  # across a huge column, to which the rules round it
_GAPS = 4096  # enough to measure the length that a column covers to 2%
_HEAVIEST = 5.0  # times the weight that nine in ten repeated rows stay under


@dataclass(frozen=True)
class Design:
    """Rows with frequencies. Every column has some spread, and a single column is in order until it is mirrored."""

    X: np.ndarray
    weights: np.ndarray | None
    removed: np.ndarray | None
    """The weight that leave-one-out takes off each row."""
    scale: np.ndarray
    floor: np.ndarray
    """The narrowest Gaussian bandwidth that the ties of each column allow."""
    repeats: bool
    count: float
    """The total weight."""
    alone: float
    """The weight of the pairs of an observation with itself."""
    original: np.ndarray | None = None
    """Which rows are data and not mirror images, if there are any of those."""
    reflections: tuple[np.ndarray, np.ndarray] | None = None
    """Matrices A and vectors b, one of each for a mirror image: the image of x lies A x + b away from x."""
    rounding_step: float | None = None
    """What a huge column was rounded to."""

    @property
    def dim(self) -> int:
        return self.X.shape[1]

    @property
    def size(self) -> float:
        """The number of independent observations."""
        return self.count**2 / self.alone

    @property
    def rows(self) -> slice:
        """Those that are not mirror images."""
        return slice(None if self.original is None else int(self.original.sum()))

    @cached_property
    def sums(self) -> KernelSums:
        """With the Gaussian kernel. Other kernels share what it builds."""
        return KernelSums(self.X, [], KERNELS["gaussian"].shape, self.weights, self.removed)

    @cached_property
    def covered(self) -> np.ndarray:
        """The length that each column's values fill: the exponential of its entropy, estimated from their gaps."""
        lengths = []
        for x, scale in zip(self.X[self.rows].T, self.scale, strict=True):
            values = x if self.dim == 1 and len(x) > 16 * _GAPS else np.unique(x)
            step = len(values) // _GAPS + 1
            gaps = values[1::step] - values[:-1:step]
            gaps = gaps[gaps > 0]
            lengths.append(len(values) * np.exp(np.log(gaps).mean() + np.euler_gamma) if len(gaps) else scale)
        return np.array(lengths)

    def mirrored(self, support: Support) -> "Design":
        """With the mirror images beside the data, so that a bound does not look like a cliff in the density."""
        signs, shifts = map(np.array, zip(*support.mirrors(np.zeros(self.dim)), strict=True))
        X = (signs[:, None] * self.X + shifts[:, None]).reshape(-1, self.dim)
        original, reflections = np.arange(len(X)) < len(self.X), ((signs[1:, None] - 1) * np.eye(self.dim), shifts[1:])
        weights, removed = (None if w is None else np.tile(w, len(signs)) for w in (self.weights, self.removed))
        return replace(self, X=X, weights=weights, removed=removed, original=original, reflections=reflections)

    def marginal(self, axis: int) -> "Design":
        """One column, without mirror images."""
        order = np.argsort(self.X[self.rows, axis])
        weights, removed = (None if w is None else w[order] for w in (self.weights, self.removed))
        X, scale, floor = self.X[order, axis, None], self.scale[[axis]], self.floor[[axis]]
        return replace(
            self, X=X, weights=weights, removed=removed, scale=scale, floor=floor, original=None, reflections=None
        )

    def transformed(self, matrix: np.ndarray) -> "Design":
        """In the coordinates z of x = matrix z, where the scale is 1. Floors do not carry over."""
        origin, inverse, reflections = self.X[len(self.X) // 2], np.linalg.inv(matrix), self.reflections
        if reflections is not None:
            A, b = reflections
            reflections = inverse @ A @ matrix, (A @ origin + b) @ inverse.T
        X = (self.X - origin) @ inverse.T
        return replace(self, X=X, scale=np.ones(self.dim), floor=np.zeros(self.dim), reflections=reflections)


def varying_columns(X: np.ndarray) -> np.ndarray:
    varies = X[0] != X[len(X) // 2]
    return np.flatnonzero(varies if varies.all() else (X[0] != X).any(axis=0))


def describe(X: np.ndarray, weights: np.ndarray | None) -> Design:
    """The same for weights as for repeated rows, whatever their order."""
    X, weights = merge_rows(X, weights)
    design, ties = _measured(X, weights, None if weights is None else np.minimum(weights, 1.0))
    if weights is None or not any(column.repeats for column in ties) or weights.max() <= 1:
        return _rounded(design) if design.dim == 1 and len(X) > HUGE_SAMPLE else design
    # A repeated row is one observation, and a mass at one point must not hide the rest of the sample.
    weights = np.minimum(weights, _HEAVIEST * np.quantile(weights, 0.9))
    return replace(_measured(X, weights, weights)[0], repeats=True)


def _rounded(design: Design) -> Design:
    """To under a 500th of the usual bandwidth, which saves memory. Only whole observations can be merged."""
    if design.removed is not None and (design.removed != 1).any():
        return design
    step = float(2 ** np.floor(np.log2(design.covered[0] / _STEPS)))
    X, weights = round_column(design.X, design.weights, step)
    floor = np.maximum(design.floor, 4 * step)
    return replace(design, X=X, weights=weights, removed=np.ones(len(X)), floor=floor, rounding_step=step)


def _measured(X: np.ndarray, weights: np.ndarray | None, removed: np.ndarray | None) -> tuple[Design, list[Ties]]:
    count, alone = (len(X), len(X)) if weights is None else (float(weights.sum()), float(weights @ removed))
    scales, ties = [], []
    for axis in range(X.shape[1]):
        values, totals = (X, weights) if X.shape[1] == 1 else merge_rows(X[:, [axis]], weights)
        scales.append(_scale(values[:, 0], totals, count**2 / alone))
        ties.append(measure_ties(values[:, 0], totals, alone, scales[-1]))
    floor = np.array([column.floor for column in ties])
    return Design(X, weights, removed, np.array(scales), floor, False, count, alone), ties


def _scale(values: np.ndarray, weights: np.ndarray | None, size: float) -> float:
    """The lesser of the standard deviation and the normal estimate from the quartiles, as R's selectors take it.

    Far outliers are left out of the standard deviation. `values` are distinct and in order.
    """
    low, high = _quartiles(values, weights, size)
    width = high - low
    if not width > 0:
        low, high = _quartiles(values, None, len(values))
    start, stop = values.searchsorted([low - _FAR * (high - low), high + _FAR * (high - low)])
    # In units of the quartiles, so that squares neither overflow nor underflow.
    z = values[start:stop] - low
    z /= high - low
    shares = None if weights is None else weights[start:stop] / weights[start:stop].sum()
    mean, square = (
        (z.sum() / len(z), np.einsum("i,i", z, z) / len(z)) if shares is None else (shares @ z, shares @ z**2)
    )
    deviation = (high - low) * math.sqrt(max(square - mean**2, 0) * size / max(size - 1, 1))
    return float(min((spread for spread in (deviation, width / NORMAL_IQR) if spread > 0), default=high - low))


def _quartiles(values: np.ndarray, weights: np.ndarray | None, size: float) -> tuple[float, float]:
    """Interpolated between the order statistics of `size` observations, as R and numpy do."""
    reached = None if weights is None else np.cumsum(weights)

    def at(rank: float) -> float:
        row = int(rank) if reached is None else reached.searchsorted(rank * reached[-1] / size)
        return values[min(row, len(values) - 1)]

    def quantile(level: float) -> float:
        rank, share = divmod(level * (size - 1), 1)
        below = at(rank + 0.5)
        return below + share * (at(rank + 1.5) - below)

    return quantile(0.25), quantile(0.75)
