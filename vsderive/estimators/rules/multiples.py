"""The search that most rules end in: for the best multiple of a profile, or the best constant bandwidths."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from vsderive.estimators.criteria import ROWS_TO_EXPLORE, Criterion, narrowest_judged
from vsderive.estimators.data.bins import bin_count
from vsderive.estimators.fit import Fit
from vsderive.estimators.kernels import gaussian_units
from vsderive.estimators.rules.search import Search, minimize_bandwidth, minimize_bandwidths
from vsderive.estimators.selection import Field, Selection
from vsderive.estimators.solvers.least_squares import THIN_PENALTY, LeastSquares
from vsderive.estimators.solvers.newton import Newton
from vsderive.estimators.solvers.programs.solver import Program
from vsderive.sums import Bandwidth

_MOST_COSTLY_COLUMNS = 6  # past which a fit by Newton's method gets one factor for all
_CHANCE = 3.0  # rows' worth of loss
_SMALL_SAMPLE = 5000
_NARROWEST_POINTS, _SMOOTH_POINTS, _POINTS_FOR_SCATTER = 5, 10, 60
_ROWS_FOR_DETAIL, _DETAIL = 500, 0.8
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
    parsimonious: bool = False,
) -> Selection:
    """The best factor on `profile`, by the fit's loss or by `criterion`: one for each column, or one on `ratios`.

    A `start`, the factor of an earlier search, confines the search to its valley. `least` raises the floor.
    A `parsimonious` search prefers the widest bandwidth to one that is barely better.
    """
    data, family = fit.data, _Family(fit, criterion or fit.criterion, profile, least)
    near = None if start is None else start * family.typical
    if ratios is None and 1 < data.free <= (_MOST_COSTLY_COLUMNS if family.costly else np.inf):
        h, value, notes = family.best_for_each_column(near)
    else:
        h, value, notes = family.best_along(data.scales.spread if ratios is None else ratios * family.typical, near)
    if parsimonious and len(data.X) <= _SMALL_SAMPLE and not data.axes.dependent.any():
        h, value = family.flattened(h, value)
    return replace(family.member(h), profile=profile, notes=notes + family.edge_notes(h), loss=value)


def search_range(fit: Fit) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each column: the least bandwidth allowed, the ends of the scan, and the greatest allowed."""
    data = fit.data
    n, p, scales = data.observations, data.free, data.scales
    share = max(1.5 / n, n**-0.2 / 100) if p == 1 else max(0.3 * n ** (-1 / p), n ** (-1 / (p + 4)) / 10)
    if isinstance(fit.solver, Newton):
        share = max(share, 1 / min(bin_count(data), 200))  # its search puts a large sample in bins
    high = np.maximum(data.extent, 2 * scales.finest)
    low = np.clip(scales.length * share, scales.finest, high / 2)
    units = gaussian_units(fit.kernel)
    return units * scales.finest, units * low, units * high, units * 8 * high


def smooth_floor(fit: Fit, fixed: np.ndarray) -> np.ndarray:
    """A floor for the stabilising rules, which would otherwise trace single points where the noise is very low."""
    return np.minimum(
        fit.data.holding(_SMOOTH_POINTS if fit.models_noise else _POINTS_FOR_SCATTER, fit.kernel), 0.7 * fixed
    )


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
        self.fit, self.data, self.costly = fit, fit.data, isinstance(fit.solver, Newton | Program)
        self.criterion, self.widest_value = cache(criterion), -np.inf
        self.profile = None if profile is None else _Remembered(profile)
        self.typical = np.ones(self.data.dim) if self.profile is None else self.data.median(self.profile)
        self.varying = self.data.axes.varying | ~self.data.axes.varying.any()
        self.range = search_range(fit)
        self.narrowest = narrowest_judged(fit) if profile is None and fit.has_loss else 0.0
        self.least = np.maximum(np.maximum(self.range[0], self.narrowest), least)

    def member(self, h: np.ndarray) -> Selection:
        least, data = self.least, self.data
        if self.profile is None:
            return Selection(np.maximum(h, least))
        if not self.fit.cautious:
            return Selection(h / self.typical, self.profile, least * 1e-6, self.range[-1] * 1e6)
        # In a sparse tail a profile grows until the fit is the overall mean, long after it has data enough.
        wide = np.maximum(data.scales.spread, data.extent / 5) * gaussian_units(self.fit.kernel)
        return Selection(h / self.typical, self.profile, least, bend=np.maximum(wide / 2, 1.5 * np.maximum(h, least)))

    def best_along(self, ratios: np.ndarray, near: np.ndarray | None) -> tuple[np.ndarray, float, tuple[str, ...]]:
        lowest, low, high, highest = (end[self.varying] / ratios[self.varying] for end in self.range)
        # Under a profile the floor holds up each bandwidth on its own, so their median may go beneath it.
        limits = float(lowest.min()) / self._span(), float(highest.max())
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
            self.widest_value = found.values[-1]
            if (start := self._steadier_valley(found, ratios)) is not None:
                notes.append(
                    f"The leave-one-out error is a little lower near bandwidth {found.h[0] * ratios[0]:.3g}, "
                    "but that fit would follow single points."
                )
        if start is not None:
            found = search(start / 1.24, start * 1.24, 1.25)
        elif self._misses_fine_detail(found.h[0] * ratios):
            narrow = float((self.data.holding(_NARROWEST_POINTS, self.fit.kernel) / ratios)[0])
            fine = search(narrow, float(low[0]), np.inf)
            # A fit that follows single rows must gain much, or a weekly cycle would hide the trend of daily data.
            found = fine if fine.value < found.value * (1.0 if fine.h[0] > narrow else 0.5) else found
        return found.h[0] * ratios, found.value, tuple(notes)

    def best_for_each_column(self, near: np.ndarray | None) -> tuple[np.ndarray, float, tuple[str, ...]]:
        # One column may go down to the floor, but a window that is so narrow along all of them is empty.
        floors = (factor * self.narrowest for factor in (1, 2, 2, 2))
        lowest, low, high, highest = (np.maximum(*pair)[self.varying] for pair in zip(self.range, floors, strict=True))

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
            # The loss is so flat in the weights of categories that further steps gain only its fourth digit.
            found = search(None, start, *((0.1, 5) if self.data.axes.categories else (0.01, 12)))
        else:
            # A part of the rows finds the valley, and a Newton step or two on all of them its floor.
            if start is None:
                start = search(max(ROWS_TO_EXPLORE, count // 20 if self.data.dim < 3 else 0), None, 0.25, 4).h
            found = search(None, start, 0.15, 4 if self.data.dim < 3 else 2)
        return complete(found.h), found.value, ()

    def flattened(self, h: np.ndarray, value: float) -> tuple[np.ndarray, float]:
        """With no local detail along any column where that gains no more than a search gains by chance."""
        error, highest, allowed = self.criterion(None), self.range[-1], _CHANCE / self.data.observations
        # A strong curve can bend far where too few rows lie to show it in the loss.
        strong = value < np.cov(self.data.y, aweights=self.data.weights, ddof=0) / 2
        if strong or self.widest_value > value * (1.02 + allowed):
            return h, value
        for axis in np.flatnonzero(self.varying & (h < 0.99 * highest)):
            trial = np.where(np.arange(len(h)) == axis, highest, h)
            if (flat := error(trial)) < value * (1 + allowed):
                h, value = trial, flat
        return h, value

    def _bandwidth(self, h: np.ndarray) -> Bandwidth:
        return self.member(h).for_sums()

    def _span(self) -> float:
        """How far the profile rises above its median."""
        if self.profile is None:
            return 1.0
        rise = (self.profile(self.data.X[self.data.scored_rows(1000)]) / self.typical).max()
        return float(np.clip(rise, 10, 1e9 if self.fit.cautious else 10))

    def _scan_step(self) -> float:
        """A small sample's criterion has close valleys, and a compact kernel's a kink for every pair of points."""
        count = len(self.data.X)
        if self.costly:
            return 1.8
        if not self.fit.kernel.shape.gaussian and count <= 5000:
            return 1.15
        return 1.3 if count <= 500 else 1.7

    def _misses_fine_detail(self, h: np.ndarray) -> bool:
        """Whether a row's neighbour foretells it far better than the fit does, as with a daily cycle in years of data.

        The scan of a large sample spares itself the narrowest windows, which cost the most.
        """
        data, solver = self.data, self.fit.solver
        if not (data.is_line and isinstance(solver, LeastSquares) and self.profile is None):
            return False
        if self.range[1][0] < 2 * data.holding(_NARROWEST_POINTS, self.fit.kernel)[0]:
            return False
        if data.dependence:
            return data.dependence.has_season
        rows = data.neighbouring_rows[:_ROWS_FOR_DETAIL]
        misses = solver.left_out(rows, h) - data.centre - data.y[rows]
        return bool(np.mean(np.diff(misses) ** 2) / 2 < _DETAIL * np.mean(misses**2))

    def _steadier_valley(self, found: Search, ratios: np.ndarray) -> float | None:
        """A wider valley that is all but as deep, where the deepest holds only a handful of points in a window."""
        data, kernel = self.data, self.fit.kernel
        applies = self.profile is None and self.fit.cautious and isinstance(self.fit.solver, LeastSquares)
        if data.free > 1 or not applies:
            return None
        sizes, values = found.tried[:, 0], found.values
        points = sizes * (ratios / data.scales.length)[self.varying][0] * data.observations / kernel.roughness
        valleys = (values <= np.r_[np.inf, values[:-1]]) & (values <= np.r_[values[1:], np.inf])
        best = sizes[np.where(valleys, values * (1 + THIN_PENALTY / points**2), np.inf).argmin()]
        return float(best) if best > 2 * found.h[0] else None

    def edge_notes(self, h: np.ndarray) -> tuple[str, ...]:
        edges = {"upper": h >= 0.99 * self.range[-1], "lower": h <= 1.01 * self.range[0]}
        return tuple(
            f"The best bandwidth for {column!r} lies at the {edge} edge of the range searched: {_EDGES[edge]}."
            for axis, column in enumerate(self.data.columns)
            for edge, reached in edges.items()
            if reached[axis] and self.data.axes.varying[axis]
        )


def _geometric_mean(values: np.ndarray) -> float:
    return float(np.exp(np.log(values).mean()))
