"""The loss of a fit on rows that it has not seen, as a function of the bandwidth."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from vsderive.estimators.affordable import ROWS_FOR_NEWTON
from vsderive.estimators.data import Data
from vsderive.estimators.dependence import dependence_of
from vsderive.estimators.kernels import gaussian_units
from vsderive.estimators.selection import Field
from vsderive.estimators.solvers.least_squares import LeastSquares
from vsderive.estimators.solvers.newton import Newton
from vsderive.records import Compiled, CompiledProgram, LocalModel
from vsderive.sums import Bandwidth, bandwidths_at

if TYPE_CHECKING:
    from vsderive.estimators.fit import Fit

Loss = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Of estimates against values of y."""

ROWS_TO_EXPLORE = 1000
_MOST_PAIRS = 1e8
_MOST_ROWS = 20_000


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
    if dependence := dependence_of(data):
        rows = data.scored_rows(min(most, ROWS_FOR_NEWTON if isinstance(fit.solver, Newton) else _MOST_ROWS))
        estimates = dependence.held_out(data, rows, lambda part: fit.changed(data=part).solver.estimate)
        return _mean_loss(data, rows, estimates, scoring)
    if isinstance(fit.solver, LeastSquares) and loss is None and fit.affordable.within is None:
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
    solver, part, widening, within, _ = fit.affordable
    rows = part.scored_rows(_MOST_ROWS if within else min(most, _MOST_ROWS))
    return _mean_loss(
        part, rows, lambda h: solver.left_out(rows, widening * h), scoring, within(scoring) if within else 0.0
    )


def narrowest_judged(fit: "Fit") -> np.ndarray | float:
    """The least constant bandwidth whose loss on held-out rows says how good it is."""
    dependence = dependence_of(fit.data)
    return gaussian_units(fit.kernel) * (dependence.narrowest(fit.data) if dependence else fit.affordable.narrowest)


def _mean_loss(data: Data, rows: np.ndarray, estimates: Field, loss: Loss, constant: float = 0.0) -> Criterion:
    points, y, weights = data.X[rows], data.y[rows] + data.centre, data.weights_of(rows)
    return Criterion(lambda h: constant + loss(estimates(bandwidths_at(h, points)), y) @ weights / weights.sum())
