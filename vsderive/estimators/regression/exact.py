"""The rule "vs-exact": at each x, the least bandwidth at which Σ lᵢ(x; h)² σ²(Xᵢ) falls to one constant."""

from dataclasses import dataclass

import numpy as np

from vsderive.estimators.inputs import quantiles
from vsderive.estimators.regression.design import Design
from vsderive.estimators.regression.selection import Field, Selection, affordable_criterion, search_range
from vsderive.estimators.regression.smoother import Smoother
from vsderive.estimators.search import minimize_bandwidth
from vsderive.generated import pointwise
from vsderive.sums import KernelSums

_BLOCK = 20_000
_ANCHORS = 200
_MISS = 1.1
"""A variance further than this factor from the target has not reached it."""


@dataclass(frozen=True)
class Table:
    """At each of some points (columns), the fit's log support and log variance for a rising ladder of bandwidths."""

    rungs: np.ndarray
    support: np.ndarray
    variance: np.ndarray

    def sizes(self, target: float) -> np.ndarray:
        """The first size at which the window is sound and the variance at most `target`, between rungs if need be."""
        margin = np.log(target) - self.variance
        slack = np.minimum(self.support, margin)
        reached, columns = (slack >= 0).any(axis=0), np.arange(slack.shape[1])
        above = np.where(reached, (slack >= 0).argmax(axis=0), slack.argmax(axis=0))
        below = np.maximum(above - 1, 0)
        share = np.zeros(len(columns))
        for condition in (self.support, margin):
            before, after = condition[below, columns], condition[above, columns]
            share = np.maximum(
                share, np.divide(before, before - after, where=(before < 0) & reached, out=~reached * 1.0)
            )
        return np.exp(self.rungs[below] + share * (self.rungs[above] - self.rungs[below]))


@dataclass(frozen=True)
class Ladder:
    """Bandwidths exp(rung) * ratios, and the variance of the fit at each."""

    smoother: Smoother
    noise: KernelSums
    ratios: np.ndarray
    least: np.ndarray
    rungs: np.ndarray

    def table(self, points: np.ndarray, target: float = 0.0) -> Table:
        """The climb at a point ends once it has reached `target`."""
        basis = self.smoother.basis
        terms = basis.terms[: basis.squared_row + 1] + basis.moment_terms(1, squared=True)
        support, variance = np.full((2, len(self.rungs), len(points)), [[[-10.0]], [[700.0]]])
        active = np.arange(len(points))
        for k, rung in enumerate(self.rungs):
            values = self.noise.at(points[active], np.maximum(np.exp(rung) * self.ratios, self.least), terms).values
            a, _ = basis.stable_weights(values, {basis.powers[0]: 1.0}, basis.degree)
            with np.errstate(all="ignore"):
                support[k, active] = np.fmax(np.log(self.smoother.support(values, basis.degree)), -10)
                spread = basis.quadratic_form(a, values[basis.squared_row + 1 :])
                variance[k, active] = np.clip(np.nan_to_num(np.log(spread), nan=700), -700, 700)
            active = active[(support[k, active] < 0) | (np.exp(variance[k, active]) > target)]
            if not len(active):
                break
        return Table(self.rungs, support, variance)


@dataclass(frozen=True)
class _Solved:
    """The size at any points, solved for there."""

    ladder: Ladder
    target: float

    def __call__(self, points: np.ndarray) -> np.ndarray:
        blocks = np.array_split(points, len(points) // _BLOCK + 1)
        return np.concatenate([self.ladder.table(block, self.target).sizes(self.target) for block in blocks])[:, None]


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
    noise: KernelSums
    target: float
    h0: float

    def unreached(self, smoother: Smoother, points: np.ndarray) -> np.ndarray:
        variance = smoother.estimate(points, self.selection(points), noise=self.noise).error ** 2
        return (variance < self.target / _MISS) | (variance > self.target * _MISS)


def flatten(smoother: Smoother, noise: KernelSums, ratios: np.ndarray) -> FlatVariance:
    """Choose the constant variance by leave-one-out error. `ratios` are those between the columns' bandwidths."""
    design = smoother.design
    ladder = _ladder(smoother, noise, ratios)
    anchors = _anchors(design) if design.dim == 1 else design.X[design.scored_rows(_BLOCK)]
    table = ladder.table(anchors)
    target, edge = _best_target(ladder, anchors, table)
    profile: Field = _Solved(ladder, target)
    if design.dim == 1:
        profile = _Interpolated(anchors[:, 0], table.sizes(target), _Solved(ladder, target))
    notes = (f"The best constant variance lies at the {edge} edge of the range that can be reached.",) if edge else ()
    # In the limit, a bandwidth h0 (σ²/f)^(1/p) has the variance of a fit with σ² = f = 1 and bandwidth h0.
    unit_variance = pointwise.nadaraya_watson_variance(1.0, 1.0, smoother.kernel.roughness**design.free)
    h0 = float((unit_variance / (design.total_weight(design.inside) * target)) ** (1 / design.free))
    return FlatVariance(Selection(ratios, profile, ladder.least, notes), noise, target, h0)


def _ladder(smoother: Smoother, noise: KernelSums, ratios: np.ndarray) -> Ladder:
    design = smoother.design
    least, low, high, _ = search_range(smoother)
    varying = design.axes.varying | ~design.axes.varying.any()
    first = min((low / ratios)[varying].min(), 1 / 30) / (8 if design.dim == 1 else 1)
    first, last = max(first, (least / ratios)[varying].min()), 2 * (high / ratios)[varying].max()
    step = np.log(1.2 if design.dim == 1 else 1.35)
    return Ladder(smoother, noise, ratios, least, np.arange(np.log(first), np.log(last) + step, step))


def _anchors(design: Design) -> np.ndarray:
    """Close where the data are dense, and never far apart."""
    rows = design.connected_rows(_BLOCK)
    ranked = quantiles(design.X[rows, 0], np.linspace(0, 1, _ANCHORS), design.weights_of(rows))
    return np.unique(np.r_[ranked, np.linspace(*design.core[:, 0], _ANCHORS)])[:, None]


def _best_target(ladder: Ladder, anchors: np.ndarray, table: Table) -> tuple[float, str | None]:
    smoother, design = ladder.smoother, ladder.smoother.design
    sound = table.support >= 0
    sound[-1] = True
    low = np.exp(np.quantile(np.where(sound, table.variance, np.inf).min(axis=0), 0.9)) * 1.05
    high = max(np.exp(np.quantile(np.where(sound, table.variance, -np.inf).max(axis=0), 0.9)), 2 * low)
    criterion = affordable_criterion(smoother) if design.dim == 1 else None
    rows = design.scored_rows(_BLOCK)

    def error(target: float) -> float:
        sizes = table.sizes(target)
        if criterion is None:
            h = np.maximum(sizes[:, None] * ladder.ratios, ladder.least)
            return float(np.average(smoother.left_out_errors(rows, h), weights=design.weights_of(rows)))
        return criterion(lambda points: ladder.ratios * np.interp(points, anchors[:, 0], sizes))

    # The variance falls like 1/h^p, so the scan keeps to the bandwidths that the scan of "cv" covers.
    most = low * (design.observations**0.2 * 100) ** design.free
    found = minimize_bandwidth(error, low, min(high, most), limits=(low, high), ratio=2.0, tolerance=1e-2)
    return float(found.h[0]), found.edge
