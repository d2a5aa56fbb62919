"""η* in any dimension, as ratios of bandwidths: hᵢ = h0 V^(1/p) rᵢ with Π rᵢ = 1. This form is regular at V = 1.

Inside, t = power × log r, so that the bias is Σ αᵢ exp(tᵢ).
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vsderive.errors import InputError
from vsderive.generated import pointwise

Array = NDArray[np.float64]

_BRACKETS = 24


@np.errstate(all="ignore")
def optimal_ratios(alpha: ArrayLike, max_ratio: float = np.inf, power: float = 2) -> Array:
    """The r with Π r = 1 and max r / min r ≤ max_ratio that minimises |Σ αᵢ rᵢ^power|, for α of shape (..., p).

    Where the signs differ the sum can be zero, and of those r this is the nearest to equal ratios in the logarithm;
    if the bound excludes that one, it is another zero within the bound, where there is one. Where some αᵢ are zero,
    the others share a sign and there is no bound, the infimum is not attained, and r holds its limit: 0 and inf.
    """
    if not max_ratio >= 1:
        raise InputError(f"the bound on the ratio of bandwidths must be at least 1, not {max_ratio}")
    given = np.asarray(alpha, float)
    rows = given.reshape(-1, given.shape[-1])
    result = np.where(np.isfinite(rows).all(1, keepdims=True), 1.0, np.full_like(rows, np.nan))
    solvable = np.isfinite(rows).all(1) & rows.any(1)
    rows = rows[solvable] / np.abs(rows[solvable]).max(1, keepdims=True)
    rows *= np.where(rows.sum(1, keepdims=True) < 0, -1, 1)
    t = _unbounded(rows)
    span = power * np.log(max_ratio)
    beyond = np.ptp(t, axis=1) > span
    if beyond.any():
        t[beyond] = _bounded(rows[beyond], t[beyond], span)
    result[solvable] = np.exp(t / power)
    return result.reshape(given.shape)


def _unbounded(alpha: Array) -> Array:
    """From here on, Σ α ≥ 0 in each row."""
    geometric_mean = np.exp(np.log(np.abs(alpha)).mean(1, keepdims=True))
    t = np.where(alpha == 0, np.inf, np.log(pointwise.axis_ratio(alpha, geometric_mean, 1)))
    # With two axes, terms of equal size cancel.
    if alpha.shape[1] > 2 and (mixed := (alpha < 0).any(1)).any():
        t[mixed] = _nearest_zero(alpha[mixed])
    return t


def _bisect(excess: Callable[[Array], Array], low: Array, high: Array) -> Array:
    """Where a function falls through zero."""
    for _ in range(56):
        middle = (low + high) / 2
        above = excess(middle) > 0
        low, high = np.where(above, middle, low), np.where(above, high, middle)
    return (low + high) / 2


def _nearest_zero(alpha: Array) -> Array:
    """Minimise Σ t² subject to Σ t = 0 and Σ α exp(t) = 0.

    Lagrange's condition is t exp(-t) = -κ α, so t = -W(κ α). Only the most negative α can be on the far branch of W,
    so its own t parametrises every candidate. There may be several roots, and the nearest is kept.
    """
    from scipy.special import lambertw

    lead = alpha.argmin(1)
    scaled = alpha / -alpha.min(1, keepdims=True)

    def candidate(tau: Array, rows: NDArray[np.intp]) -> Array:
        argument = np.maximum((tau * np.exp(-tau))[:, None] * scaled[rows], np.nextafter(-np.exp(-1), 0))
        t = -lambertw(argument, tol=1e-13).real
        t[np.arange(len(rows)), lead[rows]] = tau
        return t

    def bias(tau: Array, rows: NDArray[np.intp]) -> Array:
        return np.sum(scaled[rows] * np.exp(candidate(tau, rows)), axis=1)

    everything = np.arange(len(alpha))
    grid = np.linspace(0, 1, _BRACKETS + 1)[:, None] * np.log(np.maximum(scaled, 0).sum(1))
    above = np.array([grid[0] == 0, *(bias(tau, everything) > 0 for tau in grid[1:-1]), grid[0] != 0])
    step, rows = np.nonzero(above[:-1] & ~above[1:])
    roots = candidate(_bisect(lambda tau: bias(tau, rows), grid[step, rows], grid[step + 1, rows]), rows)
    order = np.lexsort((np.sum(roots**2, axis=1), rows))
    nearest = roots[order[np.unique(rows[order], return_index=True)[1]]]
    return nearest - nearest.mean(1, keepdims=True)


def _bounded(alpha: Array, free: Array, span: float) -> Array:
    """The best t in [0, span], centred. The bias at Π r = 1 does not change when a constant is added to t."""
    logs = np.log(np.maximum(alpha, 0))

    def bias(t: Array) -> Array:
        return np.sum(alpha * np.exp(t), axis=1)

    def levelled(level: Array) -> Array:
        """Each term that the bound leaves free has the same size, and at the optimum that is the mean of them all."""
        return np.clip(level[:, None] - logs, 0, span)

    edge = np.full(len(alpha), span + 1)
    t = levelled(_bisect(lambda level: bias(levelled(level)) - alpha.shape[1] * np.exp(level), -edge - 750, edge))
    corner = np.where(alpha > 0, 0, span)
    if (cancels := bias(corner) < 0).any():
        start = (free - free.min(1, keepdims=True)) * span / np.ptp(free, axis=1, keepdims=True)
        share = _bisect(lambda share: bias(start + share[:, None] * (corner - start)), 0 * edge, 0 * edge + 1)
        t[cancels] = (start + share[:, None] * (corner - start))[cancels]
    return t - t.mean(1, keepdims=True)
