"""The leave-one-out search that most rules end in."""

from dataclasses import replace

import numpy as np

from vsderive.estimators.regression.design import gaussian_units
from vsderive.estimators.regression.selection import Field, Selection
from vsderive.estimators.regression.smoother import THIN_PENALTY, MeanError, Smoother
from vsderive.estimators.search import Search, minimize_bandwidth, minimize_bandwidths
from vsderive.sums import Bandwidth

_MOST_PAIRS = 1e8
_ROWS_TO_EXPLORE = 1000
_SMOOTH_POINTS = 10
_EDGES = {
    "upper": "the data ask for no local detail along it",
    "lower": "a smaller one would no longer join neighbouring recorded values",
}


def cross_validate(
    smoother: Smoother,
    profile: Field | None = None,
    *,
    ratios: np.ndarray | None = None,
    start: np.ndarray | None = None,
    least: np.ndarray | float = 0.0,
) -> Selection:
    """Choose the factor on `profile` by leave-one-out error: one for each column, or one common to `ratios`.

    A `start`, the factor of an earlier search, confines the search to its valley. `least` raises the floor.
    """
    design, family = smoother.design, _Family(smoother, profile, least)
    near = None if start is None else start * family.typical
    if ratios is None and design.free > 1:
        h, notes = family.best_for_each_column(near)
    else:
        h, notes = family.best_along(design.scales.spread if ratios is None else ratios * family.typical, near)
    return replace(family.member(h), profile=profile, notes=notes)


def search_range(smoother: Smoother) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each column: the least bandwidth allowed, the ends of the scan, and the greatest allowed."""
    design = smoother.design
    n, p, scales = design.observations, design.free, design.scales
    share = max(1.5 / n, n**-0.2 / 100) if p == 1 else max(0.3 * n ** (-1 / p), n ** (-1 / (p + 4)) / 10)
    high = np.maximum(design.extent, 2 * scales.finest)
    low = np.clip(scales.length * share, scales.finest, high / 2)
    units = gaussian_units(smoother.kernel)
    return units * scales.finest, units * low, units * high, units * 8 * high


def smooth_floor(smoother: Smoother, fixed: np.ndarray) -> np.ndarray:
    """A floor for the stabilising rules, which would otherwise trace single points where the noise is very low."""
    return np.minimum(smoother.design.holding(_SMOOTH_POINTS, smoother.kernel), 0.7 * fixed)


def affordable_criterion(smoother: Smoother, most: int | None = None) -> MeanError:
    """The leave-one-out error, over no more than `most` of the scored rows."""
    design = smoother.design
    if most is None and design.dim > 2:
        # With three or more columns every pair of points costs time.
        most = max(int(_MOST_PAIRS / len(design.X)), _ROWS_TO_EXPLORE)
    if most is None or most >= len(design.X):
        return smoother.criterion(design.scored)
    where = np.zeros(len(design.X), dtype=bool)
    where[design.scored_rows(most)] = True
    return smoother.criterion(where)


class _Remembered:
    """A field that a search asks about the same points again and again."""

    def __init__(self, field: Field) -> None:
        self._field = field
        self._answers: dict[bytes, np.ndarray] = {}

    def __call__(self, points: np.ndarray) -> np.ndarray:
        key = points.tobytes()
        if key not in self._answers:
            self._answers[key] = self._field(points)
        return self._answers[key]


class _Family:
    """The multiples of a profile, each known by its median bandwidth h."""

    def __init__(self, smoother: Smoother, profile: Field | None, least: np.ndarray | float) -> None:
        self.smoother, self.design = smoother, smoother.design
        self.profile = None if profile is None else _Remembered(profile)
        self.typical = np.ones(self.design.dim) if self.profile is None else self.design.median(self.profile)
        self.varying = self.design.axes.varying | ~self.design.axes.varying.any()
        self.range = search_range(smoother)
        self.least = np.maximum(self.range[0], least)

    def member(self, h: np.ndarray) -> Selection:
        least, design = self.least, self.design
        if self.profile is None:
            return Selection(np.maximum(h, least))
        if not self.smoother.cautious:
            return Selection(h / self.typical, self.profile, least * 1e-6, self.range[-1] * 1e6)
        # In a sparse tail a profile grows until the fit is the overall mean, long after it has data enough.
        wide = np.maximum(design.scales.spread, design.extent / 5) * gaussian_units(self.smoother.kernel)
        return Selection(h / self.typical, self.profile, least, bend=np.maximum(wide / 2, 1.5 * np.maximum(h, least)))

    def best_along(self, ratios: np.ndarray, near: np.ndarray | None) -> tuple[np.ndarray, tuple[str, ...]]:
        lowest, low, high, highest = (end[self.varying] / ratios[self.varying] for end in self.range)
        # Under a profile the floor holds up each bandwidth on its own, so their median may go beneath it.
        limits = float(lowest.min()) / (1 if self.profile is None else 10), float(highest.max())
        error = affordable_criterion(self.smoother)

        def search(first: float, last: float, step: float) -> Search:
            return minimize_bandwidth(
                lambda size: error(self._bandwidth(size * ratios)),
                first,
                last,
                limits=limits,
                ratio=min(step, self._scan_step()),
                tolerance=2e-4 if self.design.dim == 1 else 1e-3,
                many=lambda sizes: error.many([self._bandwidth(size * ratios) for size in sizes]),
            )

        start, notes = None if near is None else _geometric_mean((near / ratios)[self.varying]), []
        if start is None:
            found = search(_geometric_mean(low), _geometric_mean(high), np.inf)
            if (start := self._steadier_valley(found, ratios)) is not None:
                notes.append(
                    f"The leave-one-out error is a little lower near bandwidth {found.h[0] * ratios[0]:.3g}, "
                    "but that fit would follow single points."
                )
        if start is not None:
            found = search(start / 1.24, start * 1.24, 1.25)
        return found.h[0] * ratios, (*notes, *self._edge_notes([found.edge] * self.varying.sum()))

    def best_for_each_column(self, near: np.ndarray | None) -> tuple[np.ndarray, tuple[str, ...]]:
        lowest, low, high, highest = (end[self.varying] for end in self.range)

        def complete(h: np.ndarray) -> np.ndarray:
            full = np.ones(self.design.dim)
            full[self.varying] = h
            return full

        def search(rows: int | None, start: np.ndarray | None, tolerance: float, rounds: int) -> Search:
            error = affordable_criterion(self.smoother, rows)
            return minimize_bandwidths(
                lambda h: error(self._bandwidth(complete(h))),
                low,
                high,
                lowest=lowest,
                highest=highest,
                start=start,
                tolerance=tolerance,
                rounds=rounds,
            )

        start, count = None if near is None else near[self.varying], len(self.design.X)
        if count <= 2 * _ROWS_TO_EXPLORE:
            found = search(None, start, 0.01, 12)
        else:
            # A part of the rows finds the valley, and a Newton step or two on all of them its floor.
            start = search(max(_ROWS_TO_EXPLORE, count // 20), None, 0.25, 4).h if start is None else start
            found = search(None, start, 0.15, 4 if self.design.dim < 3 else 2)
        edges = [
            "upper" if h >= top * 0.99 else "lower" if h <= bottom * 1.01 else None
            for h, bottom, top in zip(found.h, lowest, highest, strict=True)
        ]
        return complete(found.h), self._edge_notes(edges)

    def _bandwidth(self, h: np.ndarray) -> Bandwidth:
        return self.member(h).for_sums()

    def _scan_step(self) -> float:
        """A small sample's criterion has close valleys, and a compact kernel's a kink for every pair of points."""
        count = len(self.design.X)
        if not self.smoother.kernel.shape.gaussian and count <= 5000:
            return 1.15
        return 1.3 if count <= 500 else 1.7

    def _steadier_valley(self, found: Search, ratios: np.ndarray) -> float | None:
        """A wider valley that is all but as deep, where the deepest holds only a handful of points in a window."""
        design, kernel = self.design, self.smoother.kernel
        if design.free > 1 or self.profile is not None or not self.smoother.cautious:
            return None
        sizes, values = found.tried[:, 0], found.values
        points = sizes * (ratios / design.scales.length)[self.varying][0] * design.observations / kernel.roughness
        valleys = (values <= np.r_[np.inf, values[:-1]]) & (values <= np.r_[values[1:], np.inf])
        best = sizes[np.where(valleys, values * (1 + THIN_PENALTY / points**2), np.inf).argmin()]
        return float(best) if best > 2 * found.h[0] else None

    def _edge_notes(self, edges: list[str | None]) -> tuple[str, ...]:
        columns = [
            column for column, varies in zip(self.design.columns, self.design.axes.varying, strict=True) if varies
        ]
        return tuple(
            f"The best bandwidth for {column!r} lies at the {edge} edge of the range searched: {_EDGES[edge]}."
            for column, edge in zip(columns, edges, strict=False)
            if edge
        )


def _geometric_mean(values: np.ndarray) -> float:
    return float(np.exp(np.log(values).mean()))
