"""The rule "vs-exact": at each x, the least bandwidth at which the fit's estimated variance falls to one constant."""

from dataclasses import dataclass

import numpy as np

from vsderive.estimators.data import HUGE_SAMPLE, Data, quantiles
from vsderive.estimators.fit import Fit
from vsderive.estimators.kernels import gaussian_units
from vsderive.estimators.noise import Noise
from vsderive.estimators.rules.multiples import search_range, smooth_floor
from vsderive.estimators.rules.search import minimize_bandwidth
from vsderive.estimators.rules.tuner import Tuner
from vsderive.estimators.selection import Field, Selection
from vsderive.estimators.solvers.least_squares import EFFECTIVE_POINTS, LeastSquares
from vsderive.estimators.solvers.programs.solver import Program

_BLOCK = 20_000
_ANCHORS, _ANCHORS_PER_BANDWIDTH = 200, 5
_NO_SUPPORT, _LOG_RANGE = -10.0, 700.0
_FEW = 0.05
_MISS = 1.1
"""A variance further than this factor from the target has not reached it."""


@dataclass(frozen=True)
class Ladder:
    """The bandwidths exp(rung) * ratios. At rung 0 they are the best constant ones."""

    fit: Fit
    """One that widens no window but an empty one."""
    noise: Noise
    ratios: np.ndarray
    least: np.ndarray
    rungs: np.ndarray

    def measure(self, points: np.ndarray, step: int) -> tuple[np.ndarray, np.ndarray]:
        """The logarithms of the fit's support and variance."""
        fit, h = self.fit, np.maximum(np.exp(self.rungs[step]) * self.ratios, self.least)
        guide = LeastSquares(fit.data, fit.kernel, fit.degree)
        # A huge sample has no room for σ² at every row, and windows so narrow that σ² hardly varies within one.
        by_row = isinstance(fit.solver, LeastSquares) and (
            len(fit.data.X) <= HUGE_SAMPLE or self.noise.inflation is not None
        )
        support, variance = guide.unwidened(points, h, self.noise if by_row else None)
        if isinstance(fit.solver, LeastSquares):
            variance = variance if by_row else variance * self.noise(points)
        else:
            filled, variance = support > 0, np.full(len(points), np.inf)
            variance[filled] = fit.solver.estimate(points[filled], h, noise=self.noise).error ** 2
        with np.errstate(all="ignore"):
            support, variance = np.log(support), np.log(variance)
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
    target: float
    h0: float

    def unreached(self, fit: Fit, points: np.ndarray) -> np.ndarray:
        variance = fit.estimate(points, errors=True).error ** 2
        return (variance < self.target / _MISS) | (variance > self.target * _MISS)


@dataclass(frozen=True)
class ExactlyStabilizing:
    """The columns keep the ratios of the best constant bandwidths, or with `equal_ratios` those of their spreads."""

    equal_ratios: bool = False

    def choose(self, fit: Fit) -> Selection:
        tuner, data = Tuner(fit), fit.data
        ratios = (tuner.best(ratios=data.scales.spread) if self.equal_ratios else tuner.fixed).factor
        ladder = _ladder(fit, tuner.close_noise(), ratios)
        anchors = _anchors(data) if data.dim == 1 else data.X[data.scored_rows(_BLOCK)]
        table = Table(ladder, anchors)
        target, edge = _best_target(tuner, ladder, anchors, table)
        least = ladder.least
        if _share_too_quiet(ladder, target) > _FEW:
            # The variance cannot be flat in any case, so there is no call to trace single points.
            least = np.maximum(least, smooth_floor(fit, ratios))
        solved = _Solved(ladder, target)
        profile: Field = solved
        if data.dim == 1:
            close = _close_anchors(anchors[:, 0], table.sizes(target) * ratios / gaussian_units(fit.kernel))
            profile = _Interpolated(close, solved(close[:, None])[:, 0], solved)
        notes = (f"The best constant variance lies at the {edge} edge of the range that can be reached.",) * bool(edge)
        # In the limit, a local mean with the bandwidth h0 (σ²/f)^(1/p) has the variance R/(n h0^p).
        h0 = float(fit.kernel.roughness / (data.total_weight(data.inside) * target) ** (1 / data.free))
        found = FlatVariance(target, h0)
        return Selection(
            ratios, profile, least, notes=notes, noise=ladder.noise, fixed=tuner.fixed.factor, stabilized=found
        )


def _share_too_quiet(ladder: Ladder, target: float) -> float:
    """The share of the data at which even the narrowest sound window has too small a variance."""
    data = ladder.fit.data
    rows = data.scored_rows(_ANCHORS)
    table = Table(ladder, data.X[rows])
    quiet = table.sizes(target / _MISS) <= table.sizes(target) * (1 + 1e-9)
    return float(np.average(quiet, weights=data.weights_of(rows)))


def _ladder(fit: Fit, noise: Noise, ratios: np.ndarray) -> Ladder:
    data = fit.data
    least, _, high, _ = search_range(fit)
    if not fit.models_noise:
        # The scatter of a few points can be small by chance, and would pass for the target.
        least = np.maximum(least, smooth_floor(fit, ratios))
    varying = data.axes.varying | ~data.axes.varying.any()
    first = max((least / ratios)[varying].min(), 1e-4 ** (1 / data.free) / 4)
    last = max(2 * (high / ratios)[varying].max(), 1)
    plain = fit.changed(cautious=False)
    if isinstance(plain.solver, Program):
        plain.solver = plain.solver.for_a_search()
    step = np.log(1.15 if data.dim == 1 and not isinstance(plain.solver, Program) else 1.3)
    rungs = step * np.arange(min(np.floor(np.log(first) / step), 0), np.ceil(np.log(last) / step) + 1)
    return Ladder(plain, noise, ratios, least, rungs)


def _anchors(data: Data) -> np.ndarray:
    """Close where the data are dense, and never far apart."""
    rows = data.rows_of(data.connected, _BLOCK)
    ranked = quantiles(data.X[rows, 0], np.linspace(0, 1, _ANCHORS), data.weights_of(rows))
    return np.unique(np.r_[ranked, np.linspace(data.core[0, 0], data.core[1, 0], _ANCHORS)])[:, None]


def _close_anchors(anchors: np.ndarray, h: np.ndarray) -> np.ndarray:
    """More anchors, several to a bandwidth: the variance follows the chance spacing of the data on that scale."""
    pieces = 1 + _ANCHORS_PER_BANDWIDTH * np.diff(anchors) / np.minimum(h[:-1], h[1:])
    place = np.r_[0, np.cumsum(np.minimum(pieces, 30))]
    return np.interp(np.linspace(0, place[-1], int(place[-1]) + 1), place, anchors)


def _best_target(tuner: Tuner, ladder: Ladder, anchors: np.ndarray, table: Table) -> tuple[float, str | None]:
    from scipy.spatial import KDTree

    data, usual = tuner.data, float(np.median(table.starting_variance))
    # From a little over the variance of the widest window, to that of a mean of three of the noisier points.
    low = 1.1 * np.exp(np.median(ladder.measure(anchors[:: len(anchors) // 50 + 1], -1)[1]))
    if isinstance(tuner.fit.solver, LeastSquares):
        high = max(np.quantile(ladder.noise(anchors), 0.75) / (EFFECTIVE_POINTS * data.unit), 2 * low)
    else:
        high = max(100 * usual, 2 * low)
    # Where a few rows hold nearly all the noise, the target must be free to leave their windows as narrow as they are.
    high = max(high, float(table.starting_variance.max()))
    criterion = tuner.criterion(None if data.dim == 1 else _BLOCK)
    nearest = None if data.dim == 1 else KDTree(anchors / ladder.ratios)

    def error(target: float) -> float:
        sizes = table.sizes(target)
        if nearest is None:
            return criterion(lambda points: ladder.ratios * np.interp(points, anchors[:, 0], sizes))
        return criterion(
            lambda points: np.maximum(
                ladder.ratios * sizes[nearest.query(points / ladder.ratios)[1], None], ladder.least
            )
        )

    found = minimize_bandwidth(error, usual / 4, usual * 8, limits=(low, high), ratio=2.0, tolerance=2e-2)
    return float(found.h[0]), found.edge
