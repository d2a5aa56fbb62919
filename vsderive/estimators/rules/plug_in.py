"""The rule "plugin": the bandwidth with the least derived risk, at pilot estimates of its unknowns.

Least squares in one column has the refined pilots of Ruppert, Sheather and Wand (1995).
"""

from dataclasses import dataclass, replace

import numpy as np

from vsderive.estimators.data import Data, Sample, quantiles
from vsderive.estimators.data.bins import means_by
from vsderive.estimators.dependence import dependence_of
from vsderive.estimators.fit import Fit
from vsderive.estimators.inputs import GAUSSIAN
from vsderive.estimators.kernels import gaussian_units
from vsderive.estimators.noise import Noise
from vsderive.estimators.rules.multiples import best_multiple, search_range
from vsderive.estimators.rules.tuner import Tuner, estimated_risk
from vsderive.estimators.selection import Selection
from vsderive.estimators.solvers.least_squares import LeastSquares
from vsderive.generated import plugin

_TRIMMED, _TRUNCATED = 0.01, 0.05
_MOST_BLOCKS, _VALUES_PER_BLOCK = 5, 20
_GROUPS = 1024
_CELLS_PER_BANDWIDTH, _MOST_CELLS = 20, 1e5
_QUARTIC = 5


@dataclass(frozen=True)
class _Groups:
    """Rows in rising order of x. Many are merged into narrow groups; `within` is y's squares about their means."""

    x: np.ndarray
    y: np.ndarray
    count: np.ndarray
    within: float


@dataclass(frozen=True)
class _Quartics:
    """Quartics fitted in blocks: their residual sum of squares, and the means of m''m'''' and m''''²."""

    blocks: int
    residual: float
    theta_24: float
    theta_44: float


class PlugIn:
    def choose(self, fit: Fit) -> Selection:
        data, tuner = fit.data, Tuner(fit)
        if data.axes.categories:
            return _cross_validated(fit, "weigh categories")
        if not isinstance(fit.solver, LeastSquares):
            pilots = tuner.pilots
        elif dependence_of(data):
            return _cross_validated(fit, "tell the curve from errors that depend on each other")
        elif data.dim == 1:
            return _by_quartics(fit)
        else:
            width = data.reference * data.observations ** (1 / (data.free + 4) - 1 / (data.free + 6)) / 2
            pilots = tuner.pilots_with(Noise(data, width, data.reference / 2))
        risk = estimated_risk(fit, pilots)
        return best_multiple(fit, criterion=lambda most: risk)


def _cross_validated(fit: Fit, failing: str) -> Selection:
    chosen, note = best_multiple(fit), f"The plug-in rule cannot {failing}, so cross-validation chose the bandwidth."
    return replace(chosen, notes=(note, *chosen.notes))


def _by_quartics(fit: Fit) -> Selection:
    data, order = fit.data, 1 if fit.degree < 2 else 3
    with np.errstate(all="ignore"):
        h = _one_column(data, fit.degree)
    if _spans_gaps(data, h[0]):
        return _cross_validated(fit, "see the curve for the gaps in x")
    constants = fit.kernel.plugin_constants
    known = (0, order) in constants and fit.kernel.order == 2
    h = h * (constants[0, order] / GAUSSIAN.plugin_constants[0, order] if known else gaussian_units(fit.kernel))
    least, _, _, most = search_range(fit)
    h = np.where(np.isnan(h), most, h)
    notes = tuple(
        f"The plug-in bandwidth for {column!r} lay beyond the {edge} edge of the usable range, and was moved to it."
        for edge, beyond in (("lower", h < least), ("upper", h >= most))
        for column in np.array(data.columns)[beyond & data.axes.varying].tolist()
    )
    return Selection(np.clip(h, least, most), notes=notes)


def _spans_gaps(data: Data, h: float) -> bool:
    """The quartics take x to fill its range. Over distant clusters they miss all detail, and h comes out wide."""
    length = data.scales.length[0]
    return bool(length < data.extent[0] / 4 and not h < length * data.observations**-0.2 / 2)


def _one_column(whole: Data, degree: int) -> np.ndarray:
    """The Gaussian bandwidth. It is found on [0, 1], where high powers of x and h stay in range."""
    data, length = _trimmed(whole)
    n = data.observations
    final_n = n * len(whole.X) / len(whole.X[whole.pilot_rows])
    if whole.sampling and data.weights is not None:
        final_n *= data.count**2 / (n * data.weights @ data.weights)  # Kish's effective size
    if n < 2 * _QUARTIC or data.axes.levels[0] < _QUARTIC:
        return whole.reference / 2
    quartics = _best_quartics(_grouped(data), n)
    sigma2 = np.float64(quartics.residual) / max(n - _QUARTIC * quartics.blocks, 1)
    if degree >= 2:
        constant = GAUSSIAN.plugin_constants[0, 3]
        return length * np.array([plugin.local_polynomial_bandwidth(constant, sigma2, quartics.theta_44, final_n, 3)])
    least = whole.scales.finest[0] / length

    def usable(h: float) -> float:
        return max(h if h < 10 else 10.0, least)  # NaN too becomes 10

    pilot = usable(plugin.curvature_pilot(sigma2, np.float64(quartics.theta_24), n))
    theta_22 = _mean_squared_curvature(data, pilot)
    sigma2 = LeastSquares(data, GAUSSIAN, 1).residual_variance(usable(plugin.variance_pilot(sigma2, 1.0, theta_22, n)))
    constant = GAUSSIAN.plugin_constants[0, 1]
    return length * np.array([plugin.local_polynomial_bandwidth(constant, sigma2, theta_22, final_n, 1)])


def _mean_squared_curvature(data: Data, h: float) -> np.float64:
    """Over the rows away from the ends. m̂'' is smooth, so the rows in a cell far narrower than h share one value."""
    x, cells = data.X[:, 0], min(_CELLS_PER_BANDWIDTH / h, _MOST_CELLS)
    weights = data.weights_of(slice(None)) * ((x > _TRUNCATED) & (x < 1 - _TRUNCATED))
    count, centres = means_by((x * cells).astype(np.intp), weights, x)
    curvature = LeastSquares(data, GAUSSIAN, 3).estimate(centres[count > 0, None], h, {(2,): 1.0}).value
    return (count[count > 0] * curvature**2).sum() / data.count


def _trimmed(data: Data) -> tuple[Data, float]:
    """The scored rows but for a hundredth at each end, moved to [0, 1]; and the length that they covered."""
    rows = data.rows_of(data.inside, 20_000)
    x, weights = data.X[rows, 0], None if data.weights is None else data.weights[rows]
    share = _TRIMMED + 1e-9
    ends = quantiles(x, share, weights), -quantiles(-x, share, weights)
    low, high = np.clip(ends, *data.core[:, 0])
    if low >= high:
        low, high = data.bounds[:, 0]
    x, y = data.X[data.pilot_rows, 0], data.y[data.pilot_rows]
    kept, length = (x >= low) & (x <= high), float(high - low) or 1.0
    weights = None if data.weights is None else data.weights[data.pilot_rows][kept]
    sample = Sample((x[kept] - low)[:, None] / length, y[kept], weights)
    return Data(sample, merged=data.removed is not None), length


def _grouped(data: Data) -> _Groups:
    x, y = data.X[:, 0], data.y
    weights = None if data.weights is None else data.weights / data.unit
    if len(x) <= 2 * _GROUPS:
        order = x.argsort()
        if not np.diff(x[order]).all():
            order = np.lexsort([y, x])
        return _Groups(x[order], y[order], data.weights_of(order) / data.unit, 0.0)
    count, centres, means = means_by((x * _GROUPS).astype(np.intp), weights, x, y)
    # The last bits of a long BLAS product depend on the number of threads.
    within = np.einsum("i,i", y if weights is None else weights * y, y) - (count * means**2).sum()
    return _Groups(centres[count > 0], means[count > 0], count[count > 0], max(float(within), 0.0))


def _best_quartics(groups: _Groups, n: float) -> _Quartics:
    """The number of blocks with the least Mallows' Cp. A quartic through a few tied values would be wild."""
    most = int(np.clip((1 + np.count_nonzero(np.diff(groups.x))) // _VALUES_PER_BLOCK, 1, _MOST_BLOCKS))
    fits = _quartics(groups, most)
    sigma2 = fits[-1].residual / max(n - _QUARTIC * most, 1)
    return min(fits, key=lambda fit: fit.residual + 2 * _QUARTIC * fit.blocks * sigma2)


def _quartics(groups: _Groups, most: int) -> list[_Quartics]:
    """The fits with 1 to `most` blocks of equal count. All their blocks are laid end to end, and solved at once."""
    reached = np.cumsum(groups.count)
    n, before = reached[-1], reached - groups.count
    blocks, place = np.array([(k, j) for k in range(1, most + 1) for j in range(1, k + 1)]).T
    low, high = (place - 1) * (n // blocks), np.where(place == blocks, n, place * (n // blocks))
    first, last = np.searchsorted(reached, low + 1e-9), np.searchsorted(before, high - 1e-9) - 1
    sizes = last - first + 1
    starts = np.cumsum(sizes) - sizes
    index = np.arange(sizes.sum()) + (first - starts).repeat(sizes)
    count = np.minimum(reached[index], high.repeat(sizes)) - np.maximum(before[index], low.repeat(sizes))
    half = np.maximum(groups.x[last] - groups.x[first], 1e-30) / 2
    u, y = (groups.x[index] - groups.x[first].repeat(sizes)) / half.repeat(sizes) - 1, groups.y[index]
    powers = np.empty((2 * _QUARTIC - 1, len(u)))
    powers[0] = count
    for k in range(1, len(powers)):
        np.multiply(powers[k - 1], u, out=powers[k])
    moments, responses = (np.add.reduceat(part, starts, axis=1).T for part in (powers, powers[:_QUARTIC] * y))
    # The ridge only keeps a block with fewer than five distinct values solvable.
    gram = moments[:, np.add.outer(range(_QUARTIC), range(_QUARTIC))] + 1e-12 * n * np.eye(_QUARTIC)
    c = np.linalg.solve(gram, responses[..., None])[..., 0].T
    residual = np.add.reduceat(count * y * y, starts) - (c * responses.T).sum(axis=0)
    fourth = np.where(half > 1e-30, 24 * c[4] / half**4, 0)
    second = (2 * c[2] * moments[:, 0] + 6 * c[3] * moments[:, 1] + 12 * c[4] * moments[:, 2]) / half**2
    totals = [np.bincount(blocks, part) for part in (residual, second * fourth / n, moments[:, 0] * fourth**2 / n)]
    return [_Quartics(k, groups.within + max(totals[0][k], 0), totals[1][k], totals[2][k]) for k in range(1, most + 1)]
