"""Least-squares and likelihood cross-validation of a density, with one bandwidth for each column."""

import numpy as np

from vsderive.estimators.kde.design import Design
from vsderive.estimators.kde.estimate import log_sum, plain_sum
from vsderive.estimators.kde.scan import Criterion
from vsderive.numerical import self_convolution
from vsderive.records import CompiledKernel
from vsderive.sums import KernelSums, Sums, Term

_ISOLATED = 3.0  # scales from the nearest neighbour
_LEAST_SHARE = 1e-9  # of a sum that can be told from rounding once a point's own images are taken off
_LOG_OF_NOTHING = -100.0  # stands for a smaller share, and outweighs what narrowing the other columns could gain


def least_squares(design: Design, kernel: CompiledKernel) -> Criterion:
    """∫f̂² less twice the mean leave-one-out density (Rudemo, 1982; Bowman, 1984), for scaled columns."""
    convolution, width = self_convolution(kernel.shape)
    fit = _leaving_out(design, kernel).total(
        lambda sums: plain_sum(sums) - _own_images(sums, design, kernel), [Term()], where=design.original
    )
    square = design.sums.with_shape(convolution).total(plain_sum, [Term()], leave_out=False, where=design.original)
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
    scored, farthest = _connected(design)
    count = scored.sum() if design.weights is None else design.weights[scored].sum()

    def log_of_others(sums: Sums) -> np.ndarray:
        log = log_sum(sums)
        if design.reflections is None:
            return log
        with np.errstate(all="ignore"):
            share = -np.expm1(np.log(_own_images(sums, design, kernel)) - log)
            return log + np.where(share > _LEAST_SHARE, np.log(share), _LOG_OF_NOTHING)

    total = _leaving_out(design, kernel).total(
        log_of_others, [Term()], where=None if scored.all() else scored, scale=1.0
    )

    def criterion(h: np.ndarray) -> np.ndarray:
        return np.log(h / design.scale).sum(axis=1) - total.many(h, exact=False) / count

    isolated = len(design.X[design.rows]) - int(scored.sum())
    return criterion, farthest * design.scale / kernel.shape.radius, isolated


def _leaving_out(design: Design, kernel: CompiledKernel) -> KernelSums:
    """The sums. Their one channel, if `_own_images` needs it, is the weight that each row leaves out."""
    engine = design.sums.with_shape(kernel.shape)
    if design.reflections is None or design.removed is None or (design.removed == 1).all():
        return engine
    return engine.with_channels([design.removed])


def _own_images(sums: Sums, design: Design, kernel: CompiledKernel) -> np.ndarray | float:
    """What a point's mirror images add to its sum. Left in, they would predict its other columns perfectly."""
    if design.reflections is None:
        return 0.0
    images = sum(
        kernel((sums.points @ A.T + b) / sums.h).prod(axis=1) for A, b in zip(*design.reflections, strict=True)
    )
    return images * (sums.own[0] if len(sums.own) else 1.0)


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
