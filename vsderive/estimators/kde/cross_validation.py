"""Least-squares and likelihood cross-validation of a density, with one bandwidth for each column."""

import numpy as np

from vsderive.estimators.inputs import sums_shape
from vsderive.estimators.kde.design import Design
from vsderive.estimators.kde.estimate import log_sum, plain_sum
from vsderive.estimators.kde.scan import Criterion
from vsderive.numerical import self_convolution
from vsderive.records import CompiledKernel
from vsderive.sums import Term

_ISOLATED = 3.0  # scales from the nearest neighbour


def least_squares(design: Design, kernel: CompiledKernel) -> Criterion:
    """∫f̂² less twice the mean leave-one-out density (Rudemo, 1982; Bowman, 1984), for scaled columns."""
    convolution, width = self_convolution(kernel.shape)
    engine = design.sums.with_shape(sums_shape(kernel.shape))
    fit = engine.total(plain_sum, [Term()], where=design.original)
    square = engine.with_shape(sums_shape(convolution)).total(
        plain_sum, [Term()], leave_out=False, where=design.original
    )
    pairs = design.count**2

    def criterion(h: np.ndarray) -> np.ndarray:
        integral = square.many(h * width, exact=False) / (pairs * width**design.dim)
        return (integral - 2 * fit.many(h, exact=False) / (pairs - design.alone)) / (h / design.scale).prod(axis=1)

    return criterion


def likelihood(design: Design, kernel: CompiledKernel) -> tuple[Criterion, np.ndarray, int]:
    """Minus the mean log of the leave-one-out density (Duin, 1976), up to a constant.

    One isolated point would set the bandwidth alone, so such points do not score. With the criterion come the
    bandwidths from which every point that scores has a neighbour in its window, and the number of isolated points.
    """
    engine = design.sums.with_shape(sums_shape(kernel.shape))
    scored, farthest = _connected(design)
    count = scored.sum() if design.weights is None else design.weights[scored].sum()
    total = engine.total(log_sum, [Term()], where=None if scored.all() else scored, scale=1.0)

    def criterion(h: np.ndarray) -> np.ndarray:
        return np.log(h / design.scale).sum(axis=1) - total.many(h, exact=False) / count

    isolated = len(design.X[design.rows]) - int(scored.sum())
    return criterion, farthest * design.scale / kernel.shape.radius, isolated


def _connected(design: Design) -> tuple[np.ndarray, float]:
    """A mask of the data that are not isolated, and how far any of them is from its nearest neighbour, in scales."""
    X = design.X[design.rows]
    if design.dim == 1:
        gaps = np.full(len(X) + 1, np.inf)
        np.subtract(X[1:, 0], X[:-1, 0], out=gaps[1:-1])
        gaps /= design.scale[0]
        distance = np.minimum(gaps[1:], gaps[:-1])
    else:
        distance = design.sums.neighbour_distance(X, 2, design.scale)
    if design.weights is not None:
        distance[(design.weights > design.removed)[design.rows]] = 0.0
    near = distance <= _ISOLATED
    if 2 * near.sum() < len(near):  # with many columns, every point is far from the others
        near = distance <= np.median(distance)
    return np.pad(near, (0, len(design.X) - len(X))), float(distance.max(where=near, initial=0.0))
