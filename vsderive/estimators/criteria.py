"""The loss of a fit on rows that it has not seen, as a function of the bandwidth."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vsderive.estimators.data import Data, sampled_rows
from vsderive.estimators.data.bins import binned
from vsderive.estimators.dependence import dependence_of, held_out
from vsderive.estimators.selection import Field
from vsderive.estimators.solvers.least_squares import LeastSquares
from vsderive.estimators.solvers.newton import Newton
from vsderive.estimators.solvers.programs.solver import Program
from vsderive.estimators.solvers.protocol import Solver
from vsderive.records import Compiled, CompiledProgram, LocalModel
from vsderive.sums import Bandwidth, bandwidths_at

if TYPE_CHECKING:
    from vsderive.estimators.fit import Fit

Loss = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Of estimates against values of y."""

ROWS_TO_EXPLORE = 1000
_MOST_PAIRS = 1e8
_MOST_ROWS, _ROWS_FOR_NEWTON = 20_000, 1500


@dataclass(frozen=True)
class Criterion:
    value: Callable[[Bandwidth], float]
    exactly: Callable[[Bandwidth], float] | None = None
    """Where `value` is only as accurate as a search needs."""
    together: Callable[[list[Bandwidth]], Iterable[float]] | None = None
    """Where a whole scan is cheaper in one call."""

    def __call__(self, h: Bandwidth, exact: bool = False) -> float:
        return float(((self.exactly if exact else None) or self.value)(h))

    def many(self, bandwidths: list[Bandwidth]) -> Iterable[float]:
        """For rising bandwidths. The widest goes first, since its fit is a safe start for the next."""
        return self.together(bandwidths) if self.together else [self.value(h) for h in bandwidths[::-1]][::-1]


def loss_of(compiled: Compiled) -> Loss | None:
    """A local model's own, or the squared error of any estimate of a conditional mean."""
    if isinstance(compiled, LocalModel) and compiled.equations is not None:
        return partial(_above_least, compiled)
    if isinstance(compiled, LocalModel):
        return lambda value, y: compiled.loss(compiled.inverse(value), y)
    if isinstance(compiled, CompiledProgram) and compiled.loss is not None:
        return compiled.loss
    target = compiled.asymptotics.target if compiled.asymptotics else None
    return (lambda value, y: (target(y) - value) ** 2) if callable(target) else None


def _above_least(model: LocalModel, value: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Half the deviance. At the end of a family's range, as at a count of 0, the least loss is a limit, and is 0."""
    least = np.nan_to_num(model.loss(model.inverse(y), y), posinf=0.0, neginf=0.0)
    return np.where(value == y, 0.0, model.loss(model.inverse(value), y) - least)


def held_out_loss(fit: "Fit", most: int | None = None, loss: Loss | None = None) -> Criterion:
    """Each row is left out alone if the errors are independent, and otherwise with all that it depends on."""
    data = fit.data
    # With three or more columns every pair of points costs time.
    most = most or (max(int(_MOST_PAIRS / len(data.X)), ROWS_TO_EXPLORE) if data.dim > 2 else len(data.X))
    most = min(most, _MOST_ROWS) if data.axes.categories else most
    scoring = loss or loss_of(fit.compiled)
    assert scoring is not None
    if dependence_of(data):
        rows = data.scored_rows(min(most, _ROWS_FOR_NEWTON if isinstance(fit.solver, Newton) else _MOST_ROWS))
        return _mean_loss(
            data, rows, held_out(data, rows, lambda part: fit.changed(data=part).solver.estimate), scoring
        )
    if isinstance(fit.solver, LeastSquares) and loss is None:
        where = data.scored
        if most < len(data.X):
            where = np.zeros(len(data.X), dtype=bool)
            where[data.scored_rows(most)] = True
        total, weight = fit.solver.total_loss(where), data.total_weight(where)
        return Criterion(
            lambda h: total(h, exact=False) / weight,
            lambda h: total(h) / weight,
            lambda bandwidths: total.many(bandwidths, exact=False) / weight,
        )
    solver, part, widening, within = fit.affordable
    rows = part.scored_rows(min(most, _MOST_ROWS))
    return _mean_loss(
        part, rows, lambda h: solver.left_out(rows, widening * h), scoring, within(scoring) if within else 0.0
    )


def _mean_loss(data: Data, rows: np.ndarray, estimates: Field, loss: Loss, constant: float = 0.0) -> Criterion:
    points, y, weights = data.X[rows], data.y[rows] + data.centre, data.weights_of(rows)
    return Criterion(lambda h: constant + loss(estimates(bandwidths_at(h, points)), y) @ weights / weights.sum())


class Affordable(NamedTuple):
    """What a search works on. Newton's method cannot afford all the rows of a large sample."""

    solver: Solver
    data: Data
    widening: float = 1.0
    """Fewer rows have a wider best bandwidth."""
    within: Callable[[Loss], float] | None = None
    """If the rows are bins, the part of the mean loss that lies within them."""

    @classmethod
    def of(cls, fit: "Fit") -> "Affordable":
        data, count = fit.data, len(fit.data.X)
        binned_from = _ROWS_FOR_NEWTON if data.two_values is None else _ROWS_FOR_NEWTON / 3
        if not isinstance(fit.solver, Newton | Program):
            return cls(fit.solver, data)
        if data.is_line and isinstance(fit.solver, Newton) and count > binned_from:
            bins, within = binned(data)
            return cls(fit.changed(data=bins).solver, bins, within=within)
        if count <= _ROWS_FOR_NEWTON:
            return cls(fit.solver, data)
        part = data.part(sampled_rows(count, _ROWS_FOR_NEWTON))
        terms = fit.compiled.asymptotics if isinstance(fit.solver, Program) else None
        order = 2 * sum(terms.bias[0].powers) - sum(terms.variance[0].powers) if terms and terms.bias else data.free + 4
        return cls(fit.changed(data=part).solver, part, (count / len(part.X)) ** (1 / order))
