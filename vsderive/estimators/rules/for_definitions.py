"""The bandwidth rules that only users' definitions need."""

from dataclasses import dataclass, replace

import numpy as np

from vsderive.estimators.criteria import Criterion
from vsderive.estimators.fit import Fit
from vsderive.estimators.rules.multiples import best_multiple
from vsderive.estimators.selection import Selection
from vsderive.estimators.solvers.programs.solver import Program
from vsderive.records import Compiled, CompiledEstimator, CompiledProgram
from vsderive.sums import Bandwidth, bandwidths_at

_MOST_ROWS = 2000
_NODES_PER_BANDWIDTH, _FEWEST_NODES, _MOST_NODES = 3, 100, 2000


class DensityCrossValidation:
    """Least squares: the integral of the estimate's square, less twice its mean at held-out rows. One column."""

    @staticmethod
    def serves(compiled: Compiled) -> bool:
        """A row that is left out would stay in an inner estimate. One plain average has a faster rule."""
        if isinstance(compiled, CompiledProgram):
            return compiled.is_density and not compiled.is_nested
        several = isinstance(compiled, CompiledEstimator) and len(compiled.averages) > 1
        return several and compiled.asymptotics is not None and compiled.asymptotics.target == "density"

    def choose(self, fit: Fit) -> Selection:
        data, rows = fit.data, fit.data.scored_rows(_MOST_ROWS)
        points, weights = data.X[rows], data.weights_of(rows)
        low, length = points.min(), np.ptp(points)
        share = data.total_weight(data.scored) / data.total_weight(None)

        def loss(h: Bandwidth) -> float:
            widths = bandwidths_at(h, points)
            count = int(np.clip(_NODES_PER_BANDWIDTH * length / np.min(widths), _FEWEST_NODES, _MOST_NODES))
            values = fit.solver.estimate(low + length * (np.arange(count)[:, None] + 0.5) / count, h).value
            return length * np.mean(values**2) - 2 * share * np.average(fit.solver.left_out(rows, h), weights=weights)

        return best_multiple(fit, criterion=lambda _: Criterion(loss))


@dataclass(frozen=True)
class FromWidths:
    """The bandwidths that stand for the widths which a rule chose."""

    chosen: Selection
    solver: Program

    def choose(self, fit: Fit) -> Selection:
        if self.chosen.profile is None:
            return replace(self.chosen, factor=self.solver.from_width(self.chosen.factor), fixed=None)
        return Selection(np.ones(1), self, notes=self.chosen.notes)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self.solver.from_width(self.chosen(points))
