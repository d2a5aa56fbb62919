"""The search that most rules end in: for the best multiple of a profile, or the best constant bandwidths."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from vsderive.estimators.criteria import ROWS_TO_EXPLORE, Criterion
from vsderive.estimators.fit import Fit
from vsderive.estimators.kernels import gaussian_units
from vsderive.estimators.rules.search import Search, minimize_bandwidth, minimize_bandwidths
from vsderive.estimators.selection import Field, Selection
from vsderive.estimators.solvers.least_squares import THIN_PENALTY, LeastSquares
from vsderive.estimators.solvers.newton import Newton
from vsderive.sums import Bandwidth

_MOST_COSTLY_COLUMNS = 6  # past which a fit by Newton's method gets one factor for all
_SMOOTH_POINTS = 10
_EDGES = {
    "upper": "the data ask for no local detail along it",
    "lower": "a smaller one would no longer join neighbouring recorded values",
}


def best_multiple(
    fit: Fit,
    profile: Field | None = None,
    criterion: Callable[[int | None], Criterion] | None = None,
    *,
    ratios: np.ndarray | None = None,
    start: np.ndarray | None = None,
    least: np.ndarray | float = 0.0,
) -> Selection:
    """The best factor on `profile`, by the fit's loss or by `criterion`: one for each column, or one on `ratios`.

    A `start`, the factor of an earlier search, confines the search to its valley. `least` raises the floor.
    """
    data, family = fit.data, _Family(fit, criterion or fit.criterion, profile, least)
    near = None if start is None else start * family.typical
    if ratios is None and 1 < data.free <= (_MOST_COSTLY_COLUMNS if family.costly else np.inf):
        h, notes = family.best_for_each_column(near)
    else:
        h, notes = family.best_along(data.scales.spread if ratios is None else ratios * family.typical, near)
    return replace(family.member(h), profile=profile, notes=notes)


def search_range(fit: Fit) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each column: the least bandwidth allowed, the ends of the scan, and the greatest allowed."""
    data = fit.data
    n, p, scales = data.observations, data.free, data.scales
    share = max(1.5 / n, n**-0.2 / 100) if p == 1 else max(0.3 * n ** (-1 / p), n ** (-1 / (p + 4)) / 10)
    high = np.maximum(data.extent, 2 * scales.finest)
    low = np.clip(scales.length * share, scales.finest, high / 2)
    units = gaussian_units(fit.kernel)
    return units * scales.finest, units * low, units * high, units * 8 * high


def smooth_floor(fit: Fit, fixed: np.ndarray) -> np.ndarray:
    """A floor for the stabilising rules, which would otherwise trace single points where the noise is very low."""
    return np.minimum(fit.data.holding(_SMOOTH_POINTS, fit.kernel), 0.7 * fixed)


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

    def __init__(
        self, fit: Fit, criterion: Callable[[int | None], Criterion], profile: Field | None, least: np.ndarray | float
    ) -> None:
        self.fit, self.data, self.criterion, self.costly = fit, fit.data, criterion, isinstance(fit.solver, Newton)
        self.profile = None if profile is None else _Remembered(profile)
        self.typical = np.ones(self.data.dim) if self.profile is None else self.data.median(self.profile)
        self.varying = self.data.axes.varying | ~self.data.axes.varying.any()
        self.range = search_range(fit)
        self.least = np.maximum(self.range[0], least)

    def member(self, h: np.ndarray) -> Selection:
        least, data = self.least, self.data
        if self.profile is None:
            return Selection(np.maximum(h, least))
        if not self.fit.cautious:
            return Selection(h / self.typical, self.profile, least * 1e-6, self.range[-1] * 1e6)
        # In a sparse tail a profile grows until the fit is the overall mean, long after it has data enough.
        wide = np.maximum(data.scales.spread, data.extent / 5) * gaussian_units(self.fit.kernel)
        return Selection(h / self.typical, self.profile, least, bend=np.maximum(wide / 2, 1.5 * np.maximum(h, least)))

    def best_along(self, ratios: np.ndarray, near: np.ndarray | None) -> tuple[np.ndarray, tuple[str, ...]]:
        lowest, low, high, highest = (end[self.varying] / ratios[self.varying] for end in self.range)
        # Under a profile the floor holds up each bandwidth on its own, so their median may go beneath it.
        limits = float(lowest.min()) / (1 if self.profile is None else 10), float(highest.max())
        error = self.criterion(None)

        def search(first: float, last: float, step: float) -> Search:
            return minimize_bandwidth(
                lambda size: error(self._bandwidth(size * ratios)),
                first,
                last,
                limits=limits,
                ratio=min(step, self._scan_step()),
                tolerance=0.03 if self.costly else 2e-4 if self.data.dim == 1 else 1e-3,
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
            full = np.ones(self.data.dim)
            full[self.varying] = h
            return full

        def search(rows: int | None, start: np.ndarray | None, tolerance: float, rounds: int) -> Search:
            error = self.criterion(rows)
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

        start, count = None if near is None else near[self.varying], len(self.data.X)
        if self.costly:
            found = search(None, start, 0.15, 3)
        elif count <= 2 * ROWS_TO_EXPLORE:
            found = search(None, start, 0.01, 12)
        else:
            # A part of the rows finds the valley, and a Newton step or two on all of them its floor.
            start = search(max(ROWS_TO_EXPLORE, count // 20), None, 0.25, 4).h if start is None else start
            found = search(None, start, 0.15, 4 if self.data.dim < 3 else 2)
        edges = [
            "upper" if h >= top * 0.99 else "lower" if h <= bottom * 1.01 else None
            for h, bottom, top in zip(found.h, lowest, highest, strict=True)
        ]
        return complete(found.h), self._edge_notes(edges)

    def _bandwidth(self, h: np.ndarray) -> Bandwidth:
        return self.member(h).for_sums()

    def _scan_step(self) -> float:
        """A small sample's criterion has close valleys, and a compact kernel's a kink for every pair of points."""
        count = len(self.data.X)
        if self.costly:
            return 1.8
        if not self.fit.kernel.shape.gaussian and count <= 5000:
            return 1.15
        return 1.3 if count <= 500 else 1.7

    def _steadier_valley(self, found: Search, ratios: np.ndarray) -> float | None:
        """A wider valley that is all but as deep, where the deepest holds only a handful of points in a window."""
        data, kernel = self.data, self.fit.kernel
        if (
            data.free > 1
            or self.profile is not None
            or not (self.fit.cautious and isinstance(self.fit.solver, LeastSquares))
        ):
            return None
        sizes, values = found.tried[:, 0], found.values
        points = sizes * (ratios / data.scales.length)[self.varying][0] * data.observations / kernel.roughness
        valleys = (values <= np.r_[np.inf, values[:-1]]) & (values <= np.r_[values[1:], np.inf])
        best = sizes[np.where(valleys, values * (1 + THIN_PENALTY / points**2), np.inf).argmin()]
        return float(best) if best > 2 * found.h[0] else None

    def _edge_notes(self, edges: list[str | None]) -> tuple[str, ...]:
        columns = [column for column, varies in zip(self.data.columns, self.data.axes.varying, strict=True) if varies]
        return tuple(
            f"The best bandwidth for {column!r} lies at the {edge} edge of the range searched: {_EDGES[edge]}."
            for column, edge in zip(columns, edges, strict=False)
            if edge
        )


def _geometric_mean(values: np.ndarray) -> float:
    return float(np.exp(np.log(values).mean()))
