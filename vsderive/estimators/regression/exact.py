"""The rule "vs-exact": at each x, the least bandwidth at which Σ lᵢ(x; h)² σ²(Xᵢ) falls to one constant."""

from dataclasses import dataclass

import numpy as np

from vsderive.estimators.inputs import HUGE_SAMPLE, quantiles
from vsderive.estimators.regression.cross_validation import affordable_criterion, search_range, smooth_floor
from vsderive.estimators.regression.design import Design, gaussian_units
from vsderive.estimators.regression.selection import Field, Selection
from vsderive.estimators.regression.smoother import Smoother
from vsderive.estimators.search import minimize_bandwidth
from vsderive.generated import pointwise
from vsderive.sums import KernelSums

_BLOCK = 20_000
_ANCHORS, _ANCHORS_PER_BANDWIDTH = 200, 5
_NO_SUPPORT, _LOG_RANGE = -10.0, 700.0
_CELLS_PER_BANDWIDTH = 2000
_FEW = 0.05
_MISS = 1.1
"""A variance further than this factor from the target has not reached it."""


@dataclass(frozen=True)
class Ladder:
    """The bandwidths exp(rung) * ratios. At rung 0 they are the constant ones that cross-validation chose."""

    smoother: Smoother
    noise: KernelSums
    """The sums whose one channel is σ²."""
    ratios: np.ndarray
    least: np.ndarray
    rungs: np.ndarray

    def measure(self, points: np.ndarray, step: int) -> tuple[np.ndarray, np.ndarray]:
        """The logarithms of the fit's support and variance."""
        basis = self.smoother.basis
        terms = [*basis.moment_terms(), *basis.moment_terms(0, squared=True), basis.squared_mass]
        values = self.noise.at(points, np.maximum(np.exp(self.rungs[step]) * self.ratios, self.least), terms).values
        a, _ = basis.stable_weights(values, {basis.powers[0]: 1.0}, basis.degree)
        with np.errstate(all="ignore"):
            variance = np.log(basis.quadratic_form(a, values[len(basis.moments) :]))
            support = np.log(self.smoother.support(values, basis.degree))
        return np.fmax(support, _NO_SUPPORT), np.maximum(np.fmin(variance, _LOG_RANGE), -_LOG_RANGE)


class Table:
    """A ladder's measures at some points (columns), filled outwards from rung 0 as far as each target needs."""

    def __init__(self, ladder: Ladder, points: np.ndarray) -> None:
        self._ladder, self._points = ladder, points
        self._start = int(np.abs(ladder.rungs).argmin())
        self._known = np.zeros((len(ladder.rungs), len(points)), dtype=bool)
        self._support, self._variance = np.full(self._known.shape, _NO_SUPPORT), np.full(self._known.shape, _LOG_RANGE)
        self._fill(self._start, np.ones(len(points), dtype=bool))
        self.starting_variance = np.exp(self._variance[self._start])

    def sizes(self, target: float) -> np.ndarray:
        """The least size at which the window is sound and the variance at most `target`; failing that, the nearest."""
        self._cover(np.log(target))
        margin, rungs = np.log(target) - self._variance, self._ladder.rungs
        slack = np.minimum(self._support, margin)
        reached, columns = (slack >= 0).any(axis=0), np.arange(slack.shape[1])
        above = np.where(reached, (slack >= 0).argmax(axis=0), slack.argmax(axis=0))
        below = np.maximum(above - 1, 0)
        share = 1.0 * ~reached
        for condition in (self._support, margin):
            before, after = condition[below, columns], condition[above, columns]
            crossing = np.divide(before, before - after, where=(before < 0) & reached, out=np.zeros(len(columns)))
            share = np.maximum(share, crossing)
        return np.exp(rungs[below] + share * (rungs[above] - rungs[below]))

    def _cover(self, log_target: float) -> None:
        # The descent goes a little past the target, since a narrower window can leave noisy neighbours out.
        for step in range(self._start, 0, -1):
            self._fill(step - 1, (self._support[step] >= 0) & (self._variance[step] <= log_target + 0.7))
        reached = np.zeros(len(self._points), dtype=bool)
        for step in range(len(self._known)):
            if step > self._start:
                self._fill(step, ~reached)
            reached |= (self._support[step] >= 0) & (self._variance[step] <= log_target)

    def _fill(self, step: int, wanted: np.ndarray) -> None:
        if len(index := np.flatnonzero(wanted & ~self._known[step])):
            self._support[step, index], self._variance[step, index] = self._ladder.measure(self._points[index], step)
            self._known[step, index] = True


@dataclass(frozen=True)
class _Solved:
    """The size at any points, solved for there."""

    ladder: Ladder
    target: float

    def __call__(self, points: np.ndarray) -> np.ndarray:
        blocks = np.array_split(points, len(points) // _BLOCK + 1)
        return np.concatenate([Table(self.ladder, block).sizes(self.target) for block in blocks])[:, None]


@dataclass(frozen=True)
class _Interpolated:
    """The size along one column: between anchors within the data, and solved for beyond them."""

    anchors: np.ndarray
    sizes: np.ndarray
    solved: _Solved

    def __call__(self, points: np.ndarray) -> np.ndarray:
        x = points[:, 0]
        sizes = np.interp(x, self.anchors, self.sizes)[:, None]
        if (beyond := (x < self.anchors[0]) | (x > self.anchors[-1])).any():
            sizes[beyond] = self.solved(points[beyond])
        return sizes


@dataclass(frozen=True)
class FlatVariance:
    selection: Selection
    target: float
    h0: float

    def misses(self, variance: np.ndarray) -> np.ndarray:
        return (variance < self.target / _MISS) | (variance > self.target * _MISS)


def flatten(smoother: Smoother, sigma2: Field, ratios: np.ndarray) -> FlatVariance:
    """Choose the constant variance by leave-one-out error. `ratios` are those between the columns' bandwidths."""
    design = smoother.design
    ladder = _ladder(smoother, _noise_sums(smoother, sigma2, ratios), ratios)
    anchors = _anchors(design) if design.dim == 1 else design.X[design.scored_rows(_BLOCK)]
    table = Table(ladder, anchors)
    target, edge = _best_target(ladder, anchors, table, sigma2(anchors))
    least = ladder.least
    if _share_too_quiet(ladder, target) > _FEW:
        # The variance cannot be flat in any case, so there is no call to trace single points.
        least = np.maximum(least, smooth_floor(smoother, ratios))
    profile: Field = _Solved(ladder, target)
    if design.dim == 1:
        solved = _Solved(ladder, target)
        close = _close_anchors(anchors[:, 0], table.sizes(target) * ratios / gaussian_units(smoother.kernel))
        profile = _Interpolated(close, solved(close[:, None])[:, 0], solved)
    notes = (f"The best constant variance lies at the {edge} edge of the range that can be reached.",) if edge else ()
    # In the limit, a bandwidth h0 (σ²/f)^(1/p) has the variance of a fit with σ² = f = 1 and bandwidth h0.
    unit_variance = pointwise.nadaraya_watson_variance(1.0, 1.0, smoother.kernel.roughness**design.free)
    h0 = float((unit_variance / (design.total_weight(design.inside) * target)) ** (1 / design.free))
    return FlatVariance(Selection(ratios, profile, least, notes=notes), target, h0)


def _noise_sums(smoother: Smoother, sigma2: Field, h: np.ndarray) -> KernelSums:
    """A second sorted copy of a huge column would not fit, so its values merge in cells far narrower than h."""
    design = smoother.design
    if design.dim > 1 or design.weights is not None or len(design.X) <= HUGE_SAMPLE:
        return design.sums([sigma2(design.X)], smoother.kernel)
    origin, width = design.X[0, 0], min(h[0], design.scales.length[0]) / _CELLS_PER_BANDWIDTH
    cells = design.X[:, 0] - origin
    cells /= width
    np.rint(cells, out=cells).sort()
    starts = np.flatnonzero(np.r_[True, cells[1:] != cells[:-1]])
    centres, counts = origin + width * cells[starts, None], np.diff(starts, append=len(cells))
    return KernelSums(centres, [sigma2(centres)], smoother.kernel.shape, counts.astype(float))


def _share_too_quiet(ladder: Ladder, target: float) -> float:
    """The share of the data at which even the narrowest sound window has too small a variance."""
    design = ladder.smoother.design
    rows = design.scored_rows(_ANCHORS)
    table = Table(ladder, design.X[rows])
    quiet = table.sizes(target / _MISS) <= table.sizes(target) * (1 + 1e-9)
    return float(np.average(quiet, weights=design.weights_of(rows)))


def _ladder(smoother: Smoother, noise: KernelSums, ratios: np.ndarray) -> Ladder:
    design = smoother.design
    least, _, high, _ = search_range(smoother)
    varying = design.axes.varying | ~design.axes.varying.any()
    first = max((least / ratios)[varying].min(), 1e-4 ** (1 / design.free) / 4)
    last = max(2 * (high / ratios)[varying].max(), 1)
    step = np.log(1.15 if design.dim == 1 else 1.3)
    rungs = step * np.arange(min(np.floor(np.log(first) / step), 0), np.ceil(np.log(last) / step) + 1)
    return Ladder(smoother, noise, ratios, least, rungs)


def _anchors(design: Design) -> np.ndarray:
    """Close where the data are dense, and never far apart."""
    rows = design.connected_rows(_BLOCK)
    ranked = quantiles(design.X[rows, 0], np.linspace(0, 1, _ANCHORS), design.weights_of(rows))
    return np.unique(np.r_[ranked, np.linspace(design.core[0, 0], design.core[1, 0], _ANCHORS)])[:, None]


def _close_anchors(anchors: np.ndarray, h: np.ndarray) -> np.ndarray:
    """More anchors, several to a bandwidth: the variance follows the chance spacing of the data on that scale."""
    pieces = 1 + _ANCHORS_PER_BANDWIDTH * np.diff(anchors) / np.minimum(h[:-1], h[1:])
    place = np.r_[0, np.cumsum(np.minimum(pieces, 30))]
    return np.interp(np.linspace(0, place[-1], int(place[-1]) + 1), place, anchors)


def _best_target(ladder: Ladder, anchors: np.ndarray, table: Table, sigma2: np.ndarray) -> tuple[float, str | None]:
    smoother, design = ladder.smoother, ladder.smoother.design
    # From a little over the variance of the overall mean, to that of a mean of three of the noisier points.
    low = 1.1 * np.exp(np.median(ladder.measure(anchors[:: len(anchors) // 50 + 1], -1)[1]))
    high = max(np.quantile(sigma2, 0.75) / smoother.least_points, 2 * low)
    criterion = affordable_criterion(smoother) if design.dim == 1 else None
    rows = design.scored_rows(_BLOCK)

    def error(target: float) -> float:
        sizes = table.sizes(target)
        if criterion is None:
            h = np.maximum(sizes[:, None] * ladder.ratios, ladder.least)
            return float(np.average(smoother.left_out_errors(rows, h), weights=design.weights_of(rows)))
        return criterion(lambda points: ladder.ratios * np.interp(points, anchors[:, 0], sizes))

    usual = float(np.median(table.starting_variance))
    found = minimize_bandwidth(error, usual / 4, usual * 8, limits=(low, high), ratio=2.0, tolerance=2e-2)
    return float(found.h[0]), found.edge
