"""The rule "plugin": Ruppert, Sheather and Wand (1995) for one column, and a simpler relative for several."""

from dataclasses import dataclass, replace

import numpy as np

from vsderive.estimators.inputs import GAUSSIAN, Sample, quantiles
from vsderive.estimators.regression import pilots
from vsderive.estimators.regression.cross_validation import cross_validate, search_range
from vsderive.estimators.regression.design import Design, gaussian_units
from vsderive.estimators.regression.noise import fit_noise
from vsderive.estimators.regression.selection import Selection
from vsderive.estimators.regression.smoother import Smoother
from vsderive.generated import plugin, pointwise
from vsderive.numerical import optimal_ratios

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


def plug_in(smoother: Smoother) -> Selection:
    design = smoother.design
    with np.errstate(all="ignore"):
        h = _one_column(design, smoother.degree) if design.dim == 1 else _several_columns(design, smoother.degree)
    if design.dim == 1 and _spans_gaps(design, h[0]):
        chosen = cross_validate(smoother)
        note = "The plug-in rule cannot see the curve for the gaps in x, so cross-validation chose the bandwidth."
        return replace(chosen, notes=(note, *chosen.notes))
    order = 1 if smoother.degree < 2 or design.dim > 1 else 3
    constants = smoother.kernel.plugin_constants
    known = (0, order) in constants and smoother.kernel.order == 2
    h = h * (constants[0, order] / GAUSSIAN.plugin_constants[0, order] if known else gaussian_units(smoother.kernel))
    least, _, _, most = search_range(smoother)
    h = np.where(np.isnan(h), most, h)
    notes = tuple(
        f"The plug-in bandwidth for {column!r} lay beyond the {edge} edge of the usable range, and was moved to it."
        for edge, beyond in (("lower", h < least), ("upper", h >= most))
        for column in np.array(design.columns)[beyond & design.axes.varying].tolist()
    )
    return Selection(np.clip(h, least, most), notes=notes)


def _spans_gaps(design: Design, h: float) -> bool:
    """The quartics take x to fill its range. Over distant clusters they miss all detail, and h comes out wide."""
    length = design.scales.length[0]
    return bool(length < design.extent[0] / 4 and not h < length * design.observations**-0.2 / 2)


def _one_column(whole: Design, degree: int) -> np.ndarray:
    """The Gaussian bandwidth. It is found on [0, 1], where high powers of x and h stay in range."""
    design, length = _trimmed(whole)
    n = design.observations
    final_n = n * len(whole.X) / len(whole.X[whole.pilot_rows])
    if n < 2 * _QUARTIC or design.axes.levels[0] < _QUARTIC:
        return pilots.reference_bandwidth(whole) / 2
    quartics = _best_quartics(_grouped(design), n)
    sigma2 = np.float64(quartics.residual) / max(n - _QUARTIC * quartics.blocks, 1)
    if degree >= 2:
        constant = GAUSSIAN.plugin_constants[0, 3]
        return length * np.array([plugin.local_polynomial_bandwidth(constant, sigma2, quartics.theta_44, final_n, 3)])
    least = whole.scales.finest[0] / length

    def usable(h: float) -> float:
        return float(np.clip(np.nan_to_num(h, nan=10.0), least, max(10.0, least)))

    pilot = usable(plugin.curvature_pilot(sigma2, np.float64(quartics.theta_24), n))
    theta_22 = _mean_squared_curvature(design, pilot)
    sigma2 = Smoother(design, GAUSSIAN, 1).residual_variance(usable(plugin.variance_pilot(sigma2, 1.0, theta_22, n)))
    constant = GAUSSIAN.plugin_constants[0, 1]
    return length * np.array([plugin.local_polynomial_bandwidth(constant, sigma2, theta_22, final_n, 1)])


def _mean_squared_curvature(design: Design, h: float) -> np.float64:
    """Over the rows away from the ends. m̂'' is smooth, so the rows in a cell far narrower than h share one value."""
    x, cells = design.X[:, 0], min(_CELLS_PER_BANDWIDTH / h, _MOST_CELLS)
    weights = design.weights_of(slice(None)) * ((x > _TRUNCATED) & (x < 1 - _TRUNCATED))
    index = (x * cells).astype(np.intp)
    count, total = np.bincount(index, weights), np.bincount(index, weights * x)
    count, total = count[count > 0], total[count > 0]
    curvature = Smoother(design, GAUSSIAN, 3).estimate((total / count)[:, None], h, {(2,): 1.0}).value
    return (count * curvature**2).sum() / design.count


def _trimmed(design: Design) -> tuple[Design, float]:
    """The scored rows but for a hundredth at each end, moved to [0, 1]; and the length that they covered."""
    rows = design.rows_of(design.inside, 20_000)
    x, weights = design.X[rows, 0], None if design.weights is None else design.weights[rows]
    share = _TRIMMED + 1e-9
    ends = quantiles(x, share, weights), -quantiles(-x, share, weights)
    low, high = np.clip(ends, *design.core[:, 0])
    if low >= high:
        low, high = design.bounds[:, 0]
    x, y = design.X[design.pilot_rows, 0], design.y[design.pilot_rows]
    kept, length = (x >= low) & (x <= high), float(high - low) or 1.0
    weights = None if design.weights is None else design.weights[design.pilot_rows][kept]
    sample = Sample((x[kept] - low)[:, None] / length, y[kept], weights, design.columns, design.target)
    return Design(sample, whole_rows=design.removed is not None), length


def _grouped(design: Design) -> _Groups:
    x, y = design.X[:, 0], design.y
    weights = None if design.weights is None else design.weights / design.unit
    if len(x) <= 2 * _GROUPS:
        order = x.argsort()
        if not np.diff(x[order]).all():
            order = np.lexsort([y, x])
        return _Groups(x[order], y[order], design.weights_of(order) / design.unit, 0.0)
    index = (x * _GROUPS).astype(np.intp)
    weighted_x, weighted_y = (x, y) if weights is None else (weights * x, weights * y)
    count, sum_x, sum_y = (np.bincount(index, part) for part in (weights, weighted_x, weighted_y))
    count, sum_x, sum_y = (part[count > 0] for part in (count, sum_x, sum_y))
    # The last bits of a long BLAS product depend on the number of threads.
    within = np.einsum("i,i", weighted_y, y) - (sum_y**2 / count).sum()
    return _Groups(sum_x / count, sum_y / count, count, max(float(within), 0.0))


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


def _several_columns(design: Design, degree: int) -> np.ndarray:
    """Local quadratics give each column's mean squared curvature, and the biases are taken to add up."""
    n, p, varying, spread = design.observations, design.free, design.axes.varying, design.scales.spread
    reference, rows = pilots.reference_bandwidth(design), pilots.anchor_rows(design)
    points, weights = design.X[rows], design.weights_of(rows)
    curvature = pilots.pure_derivatives(design, 2, 2, points, reference * n ** (1 / (p + 4) - 1 / (p + 6)))
    bias = pointwise.local_linear_bias(curvature * spread[:, None] ** 2, GAUSSIAN.mu_2)[varying]
    sizes = np.sqrt(np.average(bias**2, axis=1, weights=weights))
    ratios = np.ones(design.dim)
    ratios[varying] = optimal_ratios(sizes, 10.0) if varying.any() else 1.0
    sigma2 = np.average(fit_noise(design, reference / 2)(points), weights=weights)
    volume = (np.minimum(design.extent, design.scales.length) / spread)[varying].prod()
    variance = pointwise.local_linear_variance(1 / volume, sigma2, GAUSSIAN.roughness**p)
    h = pointwise.optimal_bandwidth((sizes @ ratios[varying] ** 2) ** 2, variance, n, 2, p) * ratios * spread
    return h * n ** (1 / (p + 4) - 1 / (p + 2 * pilots.bias_order(degree)))
