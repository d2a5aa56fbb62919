"""What a bandwidth rule returns, and the cross-validation that most rules end in."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from vsderive.estimators.regression.design import Design, gaussian_units
from vsderive.estimators.regression.smoother import MeanError, Smoother
from vsderive.estimators.search import Search, minimize_bandwidth, minimize_bandwidths
from vsderive.sums import Bandwidth

Field = Callable[[np.ndarray], np.ndarray]
"""A function of (m, p) points in the fit's coordinates."""

# With three or more columns every pair of points costs time, so a search scores only as many rows as this allows.
_MOST_PAIRS = 1e8
_ROWS_TO_EXPLORE = 1000


@dataclass(frozen=True)
class Selection:
    """The bandwidth before any widening: `factor`, or `factor` times `profile` held between `least` and `most`."""

    factor: np.ndarray
    profile: Field | None = None
    least: np.ndarray | float = 0.0
    most: np.ndarray | float = np.inf
    notes: tuple[str, ...] = ()

    def __call__(self, points: np.ndarray) -> np.ndarray:
        if self.profile is None:
            return np.broadcast_to(self.factor, points.shape)
        return np.minimum(np.maximum(self.factor * self.profile(points), self.least), self.most)

    def for_sums(self, points: np.ndarray | None = None) -> Bandwidth:
        """The cheapest form that is exact at `points`; without them, one that the sums may interpolate."""
        return self.factor if self.profile is None else self if points is None else self(points)


class Remembered:
    """A field that a search asks about the same points again and again."""

    def __init__(self, field: Field) -> None:
        self._field = field
        self._answers: dict[bytes, np.ndarray] = {}

    def __call__(self, points: np.ndarray) -> np.ndarray:
        key = points.tobytes()
        if key not in self._answers:
            self._answers[key] = self._field(points)
        return self._answers[key]


def cross_validate(
    smoother: Smoother,
    profile: Field | None = None,
    *,
    ratios: np.ndarray | None = None,
    start: np.ndarray | None = None,
) -> Selection:
    """Choose the factor on `profile` by leave-one-out error: one for each column, or one common to `ratios`.

    A `start`, the factor of an earlier search, confines the search to its valley.
    """
    design = smoother.design
    remembered = None if profile is None else Remembered(profile)
    typical = np.ones(design.dim) if remembered is None else design.median(remembered)
    least = design.scales.finest * gaussian_units(smoother.kernel)
    floor = least if smoother.cautious else least * 1e-6

    def selection(h: np.ndarray, field: Field | None) -> Selection:
        h = h if field else np.maximum(h, least)
        # In a sparse tail a profile grows until the fit is the overall mean, long after it has data enough.
        ceiling = np.maximum(
            np.maximum(design.scales.spread, design.extent / 5) * gaussian_units(smoother.kernel),
            2 * np.maximum(h, least),
        )
        return Selection(h / typical, field, floor, ceiling if smoother.cautious else np.inf)

    def candidate(h: np.ndarray) -> Bandwidth:
        return selection(h, remembered).for_sums()

    near = None if start is None else start * typical
    direction = design.scales.spread if ratios is None else ratios * typical
    if ratios is None and design.free > 1:
        h, edges = _search_each(smoother, candidate, near)
    else:
        h, edges = _search_common(smoother, candidate, near, direction, 0.1 if profile else 1.0)
    return replace(selection(h, profile), notes=_edge_notes(design, edges))


def search_range(smoother: Smoother) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each column: the least bandwidth allowed, the ends of the scan, and the greatest allowed."""
    design = smoother.design
    n, p, scales = design.observations, design.free, design.scales
    share = max(1.5 / n, n**-0.2 / 100) if p == 1 else max(0.3 * n ** (-1 / p), n ** (-1 / (p + 4)) / 30)
    high = np.maximum(design.extent, 2 * scales.finest)
    low = np.clip(scales.length * share, scales.finest, high / 2)
    units = gaussian_units(smoother.kernel)
    return units * scales.finest, units * low, units * high, units * 8 * high


def affordable_criterion(smoother: Smoother, most: int | None = None) -> MeanError:
    """The leave-one-out error, over no more than `most` of the scored rows."""
    design = smoother.design
    if most is None and design.dim > 2:
        most = max(int(_MOST_PAIRS / len(design.X)), _ROWS_TO_EXPLORE)
    if most is None or most >= len(design.X):
        return smoother.criterion(design.scored)
    where = np.zeros(len(design.X), dtype=bool)
    where[design.scored_rows(most)] = True
    return smoother.criterion(where)


def _search_common(
    smoother: Smoother,
    candidate: Callable[[np.ndarray], Bandwidth],
    near: np.ndarray | None,
    ratios: np.ndarray,
    depth: float,
) -> tuple[np.ndarray, list[str | None]]:
    """`depth` is how far the typical bandwidth may go below the floor that holds up each single one."""
    design = smoother.design
    varying = design.axes.varying | ~design.axes.varying.any()
    lowest, low, high, highest = (end[varying] / ratios[varying] for end in search_range(smoother))
    first, last = np.exp(np.log(low).mean()), np.exp(np.log(high).mean())
    if near is not None:
        first, last = np.exp(np.log(near / ratios)[varying].mean() + np.array([-0.2, 0.2]))
    error = affordable_criterion(smoother)
    # The criterion of a compact kernel has a kink for every pair of points, and at small n many valleys.
    rough = not smoother.kernel.shape.gaussian and len(design.X) <= 5000
    found = minimize_bandwidth(
        lambda size: error(candidate(size * ratios)),
        float(first),
        float(last),
        limits=(depth * float(lowest.min()), float(highest.max())),
        ratio=1.15 if rough else 1.25 if near is not None else 1.7,
        tolerance=2e-4 if design.dim == 1 else 1e-3,
        many=lambda sizes: error.many([candidate(size * ratios) for size in sizes]),
    )
    return found.h[0] * ratios, [found.edge if varies else None for varies in design.axes.varying]


def _search_each(
    smoother: Smoother, candidate: Callable[[np.ndarray], Bandwidth], near: np.ndarray | None
) -> tuple[np.ndarray, list[str | None]]:
    design = smoother.design
    varying = design.axes.varying
    lowest, low, high, highest = (end[varying] for end in search_range(smoother))

    def complete(h: np.ndarray) -> np.ndarray:
        full = np.ones(design.dim)
        full[varying] = h
        return full

    def search(rows: int | None, start: np.ndarray | None, tolerance: float, rounds: int) -> Search:
        error = affordable_criterion(smoother, rows)
        return minimize_bandwidths(
            lambda h: error(candidate(complete(h))),
            low,
            high,
            lowest=lowest,
            highest=highest,
            start=start,
            tolerance=tolerance,
            rounds=rounds,
        )

    start = None if near is None else near[varying]
    if len(design.X) <= 2 * _ROWS_TO_EXPLORE:
        found = search(None, start, 0.01, 12)
    else:
        # A part of the rows finds the valley, and a Newton step or two on all of them its floor.
        start = search(max(_ROWS_TO_EXPLORE, len(design.X) // 20), None, 0.25, 4).h if start is None else start
        found = search(None, start, 0.15, 4 if design.dim < 3 else 2)
    edges = iter(found.edges)
    return complete(found.h), [next(edges) if varies else None for varies in varying]


def _edge_notes(design: Design, edges: list[str | None]) -> tuple[str, ...]:
    meanings = {
        "upper": "the data ask for no local detail along it",
        "lower": "a smaller one would no longer join neighbouring recorded values",
    }
    return tuple(
        f"The best bandwidth for {column!r} lies at the {edge} edge of the range searched: {meanings[edge]}."
        for column, edge in zip(design.columns, edges, strict=True)
        if edge
    )
