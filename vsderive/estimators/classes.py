"""Class probabilities from fits: a local model of each class's indicator, or Bayes' rule on the classes' densities."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from vsderive.estimators.affordable import Affordable
from vsderive.estimators.criteria import Criterion, Loss, held_out_loss
from vsderive.estimators.data import Data, Sample
from vsderive.estimators.data.axes import plain_axes
from vsderive.estimators.data.distinct import varying_columns
from vsderive.estimators.data.support import Support
from vsderive.estimators.dependence import dependence_of
from vsderive.estimators.fit import Fit
from vsderive.estimators.intervals import interval
from vsderive.estimators.rules.density.rule import Matrix, select_bandwidth
from vsderive.estimators.selection import Selection
from vsderive.estimators.solvers.averages import Averages
from vsderive.estimators.solvers.newton import Newton
from vsderive.generated import estimators
from vsderive.records import CompiledKernel
from vsderive.sums import Bandwidth

_MOST_CLASSES_SCORED = 5
_FEWEST_VALUES = 3  # that a class needs in a column to have its own bandwidth there
_FARTHEST = 1e6  # extents of the data, beyond which the nearest rows stay the same


class Indicators(Fit):
    """The fit of one class against the rest, whose bandwidth serves every class. Its y is one class's indicator."""

    def __init__(self, labels: np.ndarray, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.labels = labels

    def at(self, selection: Selection) -> Self:
        vars(other := super().at(selection)).pop("_scored", None)
        return other

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.labels, self.data.weights)

    def members(self, most: int | None = None) -> Iterator[Fit]:
        """The fit of each class, or of the commonest few. Of two classes, the second tells all."""
        classes = range(len(self.counts)) if most is None else np.argsort(-self.counts, kind="stable")[:most]
        if len(self.counts) == 2:
            yield self.changed()
            return
        dependence_of(self.data)  # found once, for all of them
        for k in classes:
            yield self.changed(data=self.data.with_response(1.0 * (self.labels == k)))

    def criterion(self, most: int | None = None, loss: Loss | None = None) -> Criterion:
        parts = [held_out_loss(fit, most, loss) for fit in (self.members() if loss else self._scored)]
        return parts[0] if len(parts) == 1 else Criterion(lambda h: sum(part(h) for part in parts) / 2)

    def explained(self, chosen: Selection) -> float:
        return max(fit.explained(replace(chosen, loss=np.nan)) for fit in self._scored)

    def brier_score(self, h: Bandwidth) -> float:
        return self.criterion(loss=lambda probability, y: (y - probability) ** 2)(h)

    def log_probabilities(self, points: np.ndarray) -> np.ndarray:
        """(classes, m), from local logistic fits, scaled to add to 1."""
        h, logs = self.selection.for_sums(points), []
        for fit in self.members():
            fit = fit.at(self.selection)
            assert isinstance(fit.solver, Newton)
            t = fit.solver.on_link_scale(points, h)[0]
            with np.errstate(divide="ignore"):
                logs += [np.log(fit.solver.model.value(each)) for each in ((-t, t) if len(self.counts) == 2 else (t,))]
        return np.array(logs) - np.logaddexp.reduce(logs)

    def errors(self, points: np.ndarray, h: np.ndarray | None = None) -> np.ndarray:
        """(classes, m). `h`, (classes, p), gives the classes bandwidths of their own, as Jung and Kang do."""
        errors = []
        for k, fit in enumerate(self.members(), start=int(len(self.counts) == 2)):
            if h is not None:
                own, others = h[k], np.exp(np.log(np.delete(h, k, axis=0)).mean(axis=0))
                widths = {"a": own / self.selection.factor, "c": others / self.selection.factor}
                fit = fit.changed(compiled=estimators.BINARY, widths=widths)
            errors.append(fit.at(self._plain_selection).estimate(points, errors=True).error)
        return np.array(errors * (2 if len(self.counts) == 2 else 1))

    def interval(self, points: np.ndarray, level: float) -> np.ndarray:
        """(2, classes, m). The logistic scale keeps it within [0, 1], and honest where a class is rare."""
        ends: list[tuple[np.ndarray, np.ndarray]] = []
        for fit in self.members():
            logistic = (
                fit if isinstance(fit.solver, Newton) else fit.changed(compiled=estimators.LOGISTIC[1], cautious=True)
            )
            low, high = interval(logistic.at(self._plain_selection), points, level)
            ends += [(1 - high, 1 - low), (low, high)] if len(self.counts) == 2 else [(low, high)]
        return np.swapaxes(ends, 0, 1)

    @cached_property
    def affordable(self) -> Affordable:
        """That of the first class scored, whose indicator is this fit's y, so that the rows are binned only once."""
        return self._scored[0].affordable

    @cached_property
    def _scored(self) -> list[Fit]:
        return list(self.members(_MOST_CLASSES_SCORED))

    @property
    def _plain_selection(self) -> Selection:
        """With more than two classes, each has its own noise."""
        return self.selection if len(self.counts) == 2 else replace(self.selection, noise=None)


class Mixture:
    """Bayes' rule on one density for each class: equations (4) and (5) of Jung and Kang (2022).

    Methods take h of shape (classes, 1, p), or (classes, m, p), and give a row for each class.
    """

    def __init__(self, indicators: Indicators) -> None:
        self.indicators, sample = indicators, replace(indicators.data.as_sample(), y=None)
        self.samples = [sample.take(indicators.labels == k) for k in range(len(indicators.counts))]

    def log_densities(self, points: np.ndarray, h: np.ndarray) -> np.ndarray:
        return np.array([solver.logarithms(points, own) for solver, own in zip(self._solvers, h, strict=True)])

    def log_probabilities(self, points: np.ndarray, h: np.ndarray) -> np.ndarray:
        """Where every window is empty, all classes share the wider one that a local mean would take."""
        logs, data = self.log_densities(points, h), self.indicators.data
        if len(empty := np.flatnonzero(~np.isfinite(logs).any(axis=0))):
            near = points[empty].clip(*(data.bounds + [[-_FARTHEST], [_FARTHEST]] * data.extent))
            common = np.broadcast_to(np.exp(np.log(h).mean(axis=0)), points.shape)[empty]
            wide = common * self.indicators.solver.growth(near, common)
            logs[:, empty] = self.log_densities(near, np.broadcast_to(wide, (len(h), *wide.shape)))
        logs += np.log(self.indicators.counts)[:, None]
        logs -= logs.max(axis=0)
        shares = np.exp(logs)
        total = shares.sum(axis=0)
        probability = estimators.BINARY.combine(shares, total - shares)
        with np.errstate(divide="ignore"):
            return np.where(probability > 1e-300, np.log(probability), logs - np.log(total))

    @cached_property
    def _solvers(self) -> list[Averages]:
        data = [Data(sample, plain_axes(sample.X)) for sample in self.samples]
        return [Averages(estimators.DENSITY, each, self.indicators.kernel, cautious=False) for each in data]


def density_bandwidths(
    rule: str, sample: Sample, kernel: CompiledKernel, region: Support | None, per_class: bool, names: np.ndarray
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Jung and Kang's choice, (classes, p), with notes: a density's rule on each class, or on all rows together."""
    sample = sample if region is None else sample.take(region.contains(sample.X))

    def select(rows: Sample) -> Matrix:
        return select_bandwidth(rule, rows, kernel, support=region)

    if not per_class:
        pooled = select(sample)
        return np.tile(pooled.h, (len(names), 1)), pooled.notes
    h, notes = np.full((len(names), sample.X.shape[1]), np.nan), []
    constant = ~np.isin(np.arange(sample.X.shape[1]), varying_columns(sample.X))
    for k, name in enumerate(names):
        members = sample.take(sample.y == k)
        enough = np.array([any(len(np.unique(part)) >= _FEWEST_VALUES for part in (x[:64], x)) for x in members.X.T])
        if enough.any():
            selection = select(members)
            h[k, enough] = selection.h[enough]
            notes += [f"Class {name}: {note}" for note in selection.notes]
        if not (enough | constant).all():
            notes.append(
                f"Class {name} has too few distinct values, and borrows the bandwidth of all classes together."
            )
    return np.where(np.isnan(h), select(sample).h, h) if np.isnan(h).any() else h, tuple(notes)
