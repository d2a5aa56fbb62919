"""What a search for a bandwidth works on, where all the rows would cost too much: bins, or a part of the rows."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vsderive.estimators.data import Data, sampled_rows
from vsderive.estimators.data.bins import binned, faint_signal_bins, grid_steps, line_bins
from vsderive.estimators.solvers.least_squares import LeastSquares
from vsderive.estimators.solvers.newton import Newton
from vsderive.estimators.solvers.programs.solver import Program
from vsderive.estimators.solvers.protocol import Solver

if TYPE_CHECKING:
    from vsderive.estimators.fit import Fit

ROWS_FOR_NEWTON = 1500
_ROWS_FOR_PAIRS = 20_000  # past which least squares in three or more columns scores under a quarter of its rows
_RARE, _SHARE_OF_CELL, _MOST_FAVOUR = 0.2, 0.3, 100.0


class Affordable(NamedTuple):
    solver: Solver
    data: Data
    widening: float = 1.0
    """Fewer rows have a wider best bandwidth."""
    within: Callable[..., float] | None = None
    """If the rows are bins: from a loss to the part of its mean that lies within them."""
    narrowest: np.ndarray | float = 0.0
    """The least Gaussian bandwidth that it can judge."""

    @classmethod
    def of(cls, fit: "Fit") -> "Affordable":
        data, count = fit.data, len(fit.data.X)
        if (bins := _bins(fit)) is not None:
            means, within = binned(data, bins)
            cell = 0.0 if data.is_line else data.scales.length / grid_steps(data)
            return cls(fit.changed(data=means).solver, means, within=within, narrowest=cell * _SHARE_OF_CELL)
        if count <= ROWS_FOR_NEWTON or not isinstance(fit.solver, Newton | Program):
            return cls(fit.solver, data)
        if isinstance(fit.solver, Newton) and (study := _cases_and_controls(data)):
            part, share = study
        else:
            part, share = data.part(sampled_rows(count, ROWS_FOR_NEWTON)), ROWS_FOR_NEWTON / count
        terms = fit.compiled.asymptotics if isinstance(fit.solver, Program) else None
        order = 2 * sum(terms.bias[0].powers) - sum(terms.variance[0].powers) if terms and terms.bias else data.free + 4
        return cls(fit.changed(data=part).solver, part, share ** (-1 / order))


def _bins(fit: "Fit") -> np.ndarray | None:
    data, count, is_newton = fit.data, len(fit.data.X), isinstance(fit.solver, Newton)
    if data.is_line:
        most = ROWS_FOR_NEWTON if data.two_values is None else ROWS_FOR_NEWTON / 3
        return line_bins(data) if is_newton and count > most else None
    has_many_pairs = isinstance(fit.solver, LeastSquares) and data.dim > 2 and count > _ROWS_FOR_PAIRS
    is_costly = has_many_pairs or (is_newton and count > 2 * ROWS_FOR_NEWTON)
    return faint_signal_bins(data) if fit.cautious and is_costly else None


def _cases_and_controls(data: Data) -> tuple[Data, float] | None:
    """If y is nearly always the same, as with a rare class: a part of the rows, and the share that it stands for.

    Rows drawn evenly would show too few cases. So cases fill up to half of the part, and the other rows are
    weighted up to keep the true proportion. More of them come from the tails, where cases would otherwise stand alone.
    """
    is_case = data.y != data.typical_y - data.centre
    if not 0 < (total := np.count_nonzero(is_case)) < _RARE * len(is_case):
        return None
    cases = data.rows_of(is_case, ROWS_FOR_NEWTON // 2)
    offsets = ((data.X - data.scales.quartiles.mean(axis=1)) / data.scales.spread)[:, data.axes.numeric]
    sizes = np.minimum(1 + (offsets**2).max(axis=1, initial=0.0), _MOST_FAVOUR) * ~is_case
    chances = np.minimum(sizes * (ROWS_FOR_NEWTON - len(cases)) / sizes.sum(), 1.0)
    controls = np.flatnonzero(np.diff(np.floor(chances.cumsum() + 0.5), prepend=0))
    part, share = data.part(rows := np.r_[cases, controls]), len(cases) / total
    factors = np.r_[np.ones(len(cases)), share / chances[controls]]
    part.weights, part.removed = factors * data.weights_of(rows), factors * data.removed_of(rows)
    part.count = float(part.weights.sum())
    part.observations = part.count / part.unit
    return part, share
