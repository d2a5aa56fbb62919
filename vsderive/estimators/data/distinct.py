"""A sample as the rules for a density see it: ties merged, scales measured, and mirrored at any bounds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vsderive.estimators.data.sample import HUGE_SAMPLE, Sample
from vsderive.estimators.data.scales import spread
from vsderive.estimators.data.support import Support
from vsderive.estimators.data.ties import Ties, measure_ties, merge_rows, round_column
from vsderive.estimators.inputs import GAUSSIAN
from vsderive.sums import KernelSums

_STEPS = 1 << 16  # across a huge column, to which the rules round it
_GAPS = 4096  # enough to measure the length that a column covers to 2%
_HEAVIEST = 5.0  # times the weight that nine in ten repeated rows stay under


@dataclass(frozen=True)
class Distinct:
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
        return KernelSums(self.X, [], GAUSSIAN.shape, self.weights, self.removed)

    @cached_property
    def covered(self) -> np.ndarray:
        """The length that each column's values fill: the exponential of its entropy, estimated from their gaps."""
        lengths = []
        for x, scale in zip(self.X[self.rows].T, self.scale, strict=True):
            values = x if self.dim == 1 else np.unique(x)
            step = len(values) // _GAPS + 1
            gaps = values[1::step] - values[:-1:step]
            gaps = gaps[gaps > 0]
            lengths.append(len(values) * np.exp(np.log(gaps).mean() + np.euler_gamma) if len(gaps) else scale)
        return np.array(lengths)

    def scaled_to_clusters(self) -> "Distinct":
        """Where far clusters cover little of a column, its scale is theirs: a pilot as wide as the whole hides them."""
        if (self.covered >= 2 * self.scale).all():
            return self
        scale = np.maximum(self.covered / 4, self.scale * np.minimum(self.covered / (2 * self.scale), 1) ** 2)
        return replace(self, scale=np.minimum(scale, self.scale))

    def mirrored(self, support: Support) -> "Distinct":
        """With the mirror images beside the data, so that a bound does not look like a cliff in the density."""
        signs, shifts = map(np.array, zip(*support.mirrors(np.zeros(self.dim)), strict=True))
        X = (signs[:, None] * self.X + shifts[:, None]).reshape(-1, self.dim)
        original, reflections = np.arange(len(X)) < len(self.X), ((signs[1:, None] - 1) * np.eye(self.dim), shifts[1:])
        weights, removed = (None if w is None else np.tile(w, len(signs)) for w in (self.weights, self.removed))
        return replace(self, X=X, weights=weights, removed=removed, original=original, reflections=reflections)

    def marginal(self, axis: int) -> "Distinct":
        """One column, without mirror images."""
        order = np.argsort(self.X[self.rows, axis])
        weights, removed = (None if w is None else w[order] for w in (self.weights, self.removed))
        X, scale, floor = self.X[order, axis, None], self.scale[[axis]], self.floor[[axis]]
        return replace(
            self, X=X, weights=weights, removed=removed, scale=scale, floor=floor, original=None, reflections=None
        )

    def transformed(self, matrix: np.ndarray) -> "Distinct":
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


def distinct_rows(sample: Sample) -> Distinct:
    """The same for frequencies as for repeated rows, whatever their order."""
    X, weights = merge_rows(sample.X, sample.weights)
    removed = None if weights is None else np.minimum(weights, 1.0)
    if sample.sampling and sample.weights is not None and weights is not None:
        # Each row is one observation, so tied rows each leave their own weight out.
        removed = merge_rows(sample.X, sample.weights**2)[1] / weights
    data, ties = _measured(X, weights, removed)
    if weights is None or not any(column.repeats for column in ties) or (weights == removed).all():
        return _rounded(data) if data.dim == 1 and len(X) > HUGE_SAMPLE else data
    # A repeated row is one observation, and a mass at one point must not hide the rest of the sample.
    weights = np.minimum(weights, _HEAVIEST * np.quantile(weights, 0.9))
    return replace(_measured(X, weights, weights)[0], repeats=True)


def _rounded(data: Distinct) -> Distinct:
    """To under a 500th of the usual bandwidth, which saves memory. Only whole observations can be merged."""
    if data.removed is not None and (data.removed != 1).any():
        return data
    step = float(2 ** np.floor(np.log2(data.covered[0] / _STEPS)))
    X, weights = round_column(data.X, data.weights, step)
    floor = np.maximum(data.floor, 4 * step)
    return replace(data, X=X, weights=weights, removed=np.ones(len(X)), floor=floor, rounding_step=step)


def _measured(X: np.ndarray, weights: np.ndarray | None, removed: np.ndarray | None) -> tuple[Distinct, list[Ties]]:
    count, alone = (len(X), len(X)) if weights is None else (float(weights.sum()), float(weights @ removed))
    scales, ties = [], []
    for axis in range(X.shape[1]):
        values, totals = (X, weights) if X.shape[1] == 1 else merge_rows(X[:, [axis]], weights)
        scales.append(spread(values[:, 0], totals, count**2 / alone))
        ties.append(measure_ties(values[:, 0], totals, alone, scales[-1]))
    floor = np.array([column.floor for column in ties])
    return Distinct(X, weights, removed, np.array(scales), floor, False, count, alone), ties
