"""Least-squares and likelihood cross-validation of a density, with one bandwidth for each column."""

import numpy as np

from vsderive.estimators.data.distinct import Distinct
from vsderive.estimators.rules.density.scan import Criterion
from vsderive.numerical import self_convolution
from vsderive.records import CompiledKernel
from vsderive.sums import KernelSums, Sums, Term

_ISOLATED = 3.0  # scales from the nearest neighbour
_LEAST_SHARE = 1e-9  # of a sum that can be told from rounding once a point's own images are taken off
_LOG_OF_NOTHING = -100.0  # stands for a smaller share, and outweighs what narrowing the other columns could gain


def least_squares(data: Distinct, kernel: CompiledKernel) -> Criterion:
    """∫f̂² less twice the mean leave-one-out density (Rudemo, 1982; Bowman, 1984), for scaled columns."""
    convolution, width = self_convolution(kernel.shape)
    fit = _leaving_out(data, kernel).total(
        lambda sums: _plain_sum(sums) - _own_images(sums, data, kernel), [Term()], where=data.original
    )
    square = data.sums.with_shape(convolution).total(_plain_sum, [Term()], leave_out=False, where=data.original)
    pairs = data.count**2

    def criterion(h: np.ndarray) -> np.ndarray:
        integral = square.many(h * width, exact=False) / (pairs * width**data.dim)
        return (integral - 2 * fit.many(h, exact=False) / (pairs - data.alone)) / (h / data.scale).prod(axis=1)

    return criterion


def likelihood(data: Distinct, kernel: CompiledKernel) -> tuple[Criterion, np.ndarray, int]:
    """Minus the mean log of the leave-one-out density (Duin, 1976), up to a constant.

    One isolated point would set the bandwidth alone, so such points do not score. With the criterion come the
    bandwidths from which every point that scores has a neighbour in its window, and the number of isolated points.
    """
    scored, farthest = _connected(data)
    count = scored.sum() if data.weights is None else data.weights[scored].sum()

    def log_of_others(sums: Sums) -> np.ndarray:
        with np.errstate(divide="ignore"):
            log = np.log(np.maximum(sums.values[0], 0.0)) + sums.log_scale
        if data.reflections is None:
            return log
        with np.errstate(all="ignore"):
            share = -np.expm1(np.log(_own_images(sums, data, kernel)) - log)
            return log + np.where(share > _LEAST_SHARE, np.log(share), _LOG_OF_NOTHING)

    total = _leaving_out(data, kernel).total(log_of_others, [Term()], where=None if scored.all() else scored, scale=1.0)

    def criterion(h: np.ndarray) -> np.ndarray:
        return np.log(h / data.scale).sum(axis=1) - total.many(h, exact=False) / count

    isolated = len(data.X[data.rows]) - int(scored.sum())
    return criterion, farthest * data.scale / kernel.shape.radius, isolated


def _plain_sum(sums: Sums) -> np.ndarray:
    return sums.unscaled()[0]


def _leaving_out(data: Distinct, kernel: CompiledKernel) -> KernelSums:
    """The sums. Their one channel, if `_own_images` needs it, is the weight that each row leaves out."""
    engine = data.sums.with_shape(kernel.shape)
    if data.reflections is None or data.removed is None or (data.removed == 1).all():
        return engine
    return engine.with_channels([data.removed])


def _own_images(sums: Sums, data: Distinct, kernel: CompiledKernel) -> np.ndarray | float:
    """What a point's mirror images add to its sum. Left in, they would predict its other columns perfectly."""
    if data.reflections is None:
        return 0.0
    images = sum(kernel((sums.points @ A.T + b) / sums.h).prod(axis=1) for A, b in zip(*data.reflections, strict=True))
    return images * (sums.own[0] if len(sums.own) else 1.0)


def _connected(data: Distinct) -> tuple[np.ndarray, float]:
    """A mask of the data that are not isolated, and how far any of them is from its nearest neighbour, in scales."""
    X = data.X[data.rows]
    if data.dim == 1:
        gaps = np.full(len(X) + 1, np.inf)
        np.subtract(X[1:, 0], X[:-1, 0], out=gaps[1:-1])
        gaps /= data.scale[0]
        distance = np.minimum(gaps[1:], gaps[:-1])
    else:
        distance = data.sums.neighbour_distance(X, 2, data.scale)
    if data.weights is not None:
        distance[(data.weights > data.removed)[data.rows]] = 0.0
    near = distance <= _ISOLATED
    if 2 * near.sum() < len(near):  # with many columns, every point is far from the others
        near = distance <= np.median(distance)
    return np.pad(near, (0, len(data.X) - len(X))), float(distance.max(where=near, initial=0.0))
