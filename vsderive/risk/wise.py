"""The grid search of Jung and Kang (2022), section 2.3: the WISE of the binary estimator at each pair of bandwidths."""

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators.classifier import KernelClassifier
from vsderive.estimators.inputs import check_bandwidth
from vsderive.risk.quadrature import NoIntegral
from vsderive.risk.replication import Failure, Runner, describe
from vsderive.risk.sampling import MOST_POINTS
from vsderive.risk.scenario import Domain, Scenario
from vsderive.risk.scoring import Score, method_of, score_of
from vsderive.risk.simulation import COLUMNS, Measured, estimate, mean_of
from vsderive.risk.solution import NoAnswer
from vsderive.risk.table import Cell, Table
from vsderive.theory.kernels import whole_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_BANDWIDTHS = 40


@dataclass(frozen=True, repr=False)
class WiseGrid:
    """`wise[i, j]` is the mean WISE with a = bandwidths[i] for the successes and c = bandwidths[j] for the failures."""

    n: int
    repeats: int
    bandwidths: tuple[float, ...]
    best_single: float
    best_pair: tuple[float, float]
    single: Measured  # the WISE at best_single
    pair: Measured
    single_each_sample: Measured  # the WISE when each sample has its own best, as in the paper
    pair_each_sample: Measured
    failures: tuple[Failure, ...]
    wise: np.ndarray = field(compare=False)

    def table(self) -> Table:
        figures = {
            f"WISE at the best a = c = {self.best_single:g}": self.single,
            "WISE at the best a = {:g}, c = {:g}".format(*self.best_pair): self.pair,
            "WISE at each sample's best a = c": self.single_each_sample,
            "WISE at each sample's best a, c": self.pair_each_sample,
        }
        remarks = [f"n = {self.n}: {describe(self.failures, self.repeats)}"] if self.failures else []
        if {self.best_single, *self.best_pair} & {self.bandwidths[0], self.bandwidths[-1]}:
            remarks.append(f"n = {self.n}: a best bandwidth is at the edge of the grid.")
        rows = tuple((Cell.label(self.n), Cell(name), *figure.cells()) for name, figure in figures.items())
        return Table("", COLUMNS, rows, remarks=tuple(remarks), failures=len(self.failures))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from vsderive.risk.plots import plot_wise

        return plot_wise(self, ax)

    def __repr__(self) -> str:
        return repr(self.table())


def search_grid(
    scenario: Scenario, bandwidths: Any, n: int, runner: Runner, kernel: Any, drawn_on: Domain | None, title: str = ""
) -> WiseGrid:
    if np.ndim(bandwidths) != 1 or not 2 <= len(bandwidths) <= MOST_BANDWIDTHS:
        raise InputError(f"the grid needs a list of 2 to {MOST_BANDWIDTHS} bandwidths")
    grid, n = np.unique(check_bandwidth(bandwidths, len(bandwidths))), whole_number(n, "n", 2, MOST_POINTS)
    model = scenario.model(**method_of(KernelClassifier(1.0, kernel=kernel), scenario))
    sampler = scenario.sampler(drawn_on)
    score = score_of(scenario, model, sampler.inflation)
    measure = partial(_wise, grid, kernel, score)
    outcomes, failures = runner.run(f"{title} n = {n}".strip(), sampler, n, measure)
    if len(outcomes) < 2:
        raise InputError(describe(failures, runner.repeats))
    each = np.array(outcomes)
    mean = each.mean(axis=0)
    (i, j), k = np.unravel_index(mean.argmin(), mean.shape), mean.diagonal().argmin()

    def at(first: Any, second: Any) -> Measured:
        try:
            theory = sum(model.integrated(np.repeat(grid[[first, second]], model.dim), n))
        except (NoIntegral, NoAnswer):
            theory = None
        return mean_of(each[:, first, second], theory)

    bests = mean_of(each.diagonal(axis1=1, axis2=2).min(axis=1)), mean_of(each.min(axis=(1, 2)))
    values = tuple(grid.tolist())
    return WiseGrid(
        n, runner.repeats, values, values[k], (values[i], values[j]), at(k, k), at(i, j), *bests, failures, mean
    )


def _wise(grid: np.ndarray, kernel: Any, score: Score, X: np.ndarray, y: Any) -> np.ndarray:
    def at(a: float, c: float) -> float:
        fit = KernelClassifier(bandwidth=[c, a], kernel=kernel).fit(X, y)
        return (score.weights * (estimate(fit, score.points) - score.truth) ** 2).sum()

    return np.array([[at(a, c) for c in grid] for a in grid])
