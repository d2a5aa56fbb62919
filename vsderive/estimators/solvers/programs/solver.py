"""The solver for a compiled program."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from vsderive.estimators.data import Data
from vsderive.estimators.influence import satterthwaite
from vsderive.estimators.solvers.least_squares import LeastSquares
from vsderive.estimators.solvers.programs import roots  # noqa: F401 - it registers the unknowns
from vsderive.estimators.solvers.programs.values import EXACTLY, FOR_A_SEARCH, PAIRS_PER_BLOCK, Rows, Scope, axis_names
from vsderive.estimators.solvers.protocol import Derivative, Estimate
from vsderive.records import CompiledKernel, CompiledProgram, Unknown
from vsderive.sums import Bandwidth, bandwidths_at

if TYPE_CHECKING:
    from vsderive.estimators.noise import Noise

_MOST_POINTS = 256
_MOST_MISSING = 0.2
_SPLITS = 6


class Program:
    """Each named bandwidth is its entry of `widths` times the h that the methods are given."""

    degree, effort = 0, EXACTLY

    def __init__(
        self,
        compiled: CompiledProgram,
        data: Data,
        kernel: CompiledKernel,
        cautious: bool,
        widths: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        self.compiled, self.data, self.kernel, self.cautious = compiled, data, kernel, cautious
        self._order = data.X[:, 0].argsort(kind="stable")
        columns = {} if data.y is None else {"Y": data.y + data.centre}
        if data.further is not None:
            columns |= dict(zip([name for name in compiled.responses if name != "Y"], data.further.T, strict=True))
        shares = data.weights_of(self._order) / data.count
        self._rows = Rows(
            data.X[self._order], {name: each[self._order] for name, each in columns.items()}, shares, kernel
        )
        # Under a rule, a kernel in the response is as wide against the spread of y as the others are against x's.
        across = np.std(data.y) / data.scales.spread[0] if compiled.response_bandwidths and data.y is not None else 1.0
        self.widths = widths or {
            name: np.full(data.dim, across if name in compiled.response_bandwidths else 1.0)
            for name in compiled.bandwidths
        }

    def for_a_search(self) -> "Program":
        other = copy(self)
        other.effort = FOR_A_SEARCH
        return other

    def estimate(
        self, points: np.ndarray, h: Bandwidth, derivative: Derivative | None = None, noise: "Noise | None" = None
    ) -> Estimate:
        (value, error, _), _ = self._widened(points, h, noise)
        return Estimate(value, np.empty(0) if noise is None else error, np.zeros(len(points)))

    def with_freedom(self, points: np.ndarray, h: Bandwidth, noise: "Noise") -> np.ndarray:
        """Values, standard errors and their degrees of freedom, which are few where a few rows decide the error."""
        return self._widened(points, h, noise)[0]

    def growth(self, points: np.ndarray, h: Bandwidth) -> np.ndarray:
        return self._widened(points, h, None)[1][:, None]

    def left_out(self, rows: np.ndarray, h: Bandwidth) -> np.ndarray:
        """A row with no value, as where an equation has no root at an end, takes that of the nearest that has one."""
        points = self.data.X[rows]
        values = self.for_a_search()._widened(points, h, None, rows)[0][0]
        if 0 < (missing := ~np.isfinite(values)).mean() < _MOST_MISSING:
            distances = np.abs((points[missing, None] - points[~missing]) / self.data.extent).sum(axis=2)
            values[missing] = values[~missing][distances.argmin(axis=1)]
        return values

    def _widened(
        self, points: np.ndarray, h: Bandwidth, noise: "Noise | None", left_out: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """What `with_freedom` gives, and the growth of h. A window too thin for a value is doubled until it has one."""
        h = np.broadcast_to(bandwidths_at(h, points), points.shape)
        growth = np.ones(len(points))
        is_length = self.compiled.from_width is None or self.compiled.takes_widths
        if self.cautious and self.data.y is not None and is_length and not self.compiled.is_nested:
            growth = growth * LeastSquares(self.data, self.kernel, 1).growth(points, h)[:, 0]
        found, pending = np.full((3, len(points)), np.nan), np.arange(len(points))
        for _ in range(self.effort.doublings + 1):
            rows = None if left_out is None else left_out[pending]
            found[:, pending] = self._at(points[pending], h[pending] * growth[pending, None], noise, rows)
            if not len(pending := pending[~np.isfinite(found[0, pending])]):
                break
            growth[pending] *= 2
        parts = self.compiled.estimate.inputs
        if noise is not None and self.compiled.response_bandwidths and any(isinstance(p, Unknown) for p in parts):
            error = self._error_of_halves(points, h * growth[:, None])
            found[1:] = np.where(error > found[1], np.broadcast_arrays(error, _SPLITS), found[1:])
        return found, growth

    def _error_of_halves(self, points: np.ndarray, h: np.ndarray) -> np.ndarray:
        """From random halves of the rows. A mode in y can jump to another peak, which its influence does not show."""
        random, half, squares = np.random.default_rng(0), copy(self), []
        for _ in range(_SPLITS):
            chosen, values = random.permutation(len(self.data.X)) % 2 == 0, []
            for shares in (self._rows.shares * chosen, self._rows.shares * ~chosen):
                half._rows = replace(self._rows, shares=shares / max(shares.sum(), 1e-300))
                values.append(half._at(points, h, None, None)[0])
            squares.append((values[0] - values[1]) ** 2 / 4)
        return np.sqrt(np.ma.masked_invalid(squares).mean(axis=0).filled(0))

    @np.errstate(all="ignore")
    def _at(self, points: np.ndarray, h: np.ndarray, noise: "Noise | None", left_out: np.ndarray | None) -> np.ndarray:
        data, found, order = self.data, np.zeros((3, len(points))), points[:, 0].argsort()
        # An inner estimate has the bandwidth of the point, so only points with one bandwidth can share it.
        kinds = np.unique(h, axis=0, return_inverse=True)[1].ravel() if self.compiled.is_nested else np.zeros(len(h))
        inflation = 1.0 if noise is None or noise.inflation is None else noise.inflation[self._order]
        size = int(np.clip(PAIRS_PER_BLOCK // len(data.X), 1, _MOST_POINTS))
        for kind in np.unique(kinds):
            rows, members = replace(self._rows, inner={}), order[kinds[order] == kind]
            for block in np.array_split(members, -(-len(members) // size)):
                names = self._names(h[block[:1]] if self.compiled.is_nested else h[block])
                scope = Scope(
                    rows, points[block], names, self.effort, noise is not None, self._removed(left_out, block)
                )
                value = scope(self.compiled.estimate)
                found[0, block] = scope.column(value.value)[:, 0]
                if noise is not None:
                    parts = scope.influence(value) ** 2 * (inflation * rows.shares / data.count)
                    found[1:, block] = (
                        np.sqrt(parts.sum(axis=1)),
                        satterthwaite(parts, rows.shares.clip(1e-300) * data.count),
                    )
        return found

    def from_width(self, width: np.ndarray) -> np.ndarray:
        """The h at which a density that serves as a kernel has this standard deviation, at the middle row."""
        assert self.compiled.from_width is not None
        return np.abs(self.compiled.from_width(width, self._rows.X[len(self._rows.X) // 2, 0]))

    def _names(self, h: np.ndarray) -> dict[str, np.ndarray | float]:
        names: dict[str, np.ndarray | float] = {"x_lo": self._rows.X[0, 0], "count": self.data.observations}
        if self.compiled.takes_widths:
            h = self.from_width(h)
        for name, width in self.widths.items():
            axes = [name] if name in self.compiled.response_bandwidths else axis_names(name, self.data.dim)
            names |= {each: (h * width)[:, axis, None] for axis, each in enumerate(axes)}
        return names | {"finest": (h * next(iter(self.widths.values())))[:, :1]}

    def _removed(self, left_out: np.ndarray | None, block: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        if left_out is None:
            return None
        return self._order.argsort()[left_out[block]], self.data.removed_of(left_out[block]) / self.data.count
