"""Bandwidths for the classifier: from the class densities, or by cross-validating the probabilities."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from vsderive.estimators.classification.mixture import Mixture, posterior
from vsderive.estimators.density_bandwidths import (
    edge_note,
    kernel_factor,
    reference_bandwidths,
    select_bandwidth,
)
from vsderive.estimators.inputs import sums_shape
from vsderive.estimators.kde.estimate import log_sums
from vsderive.estimators.kde.support import Support
from vsderive.estimators.kde.ties import merge_rows
from vsderive.estimators.search import Search, minimize_bandwidth, minimize_bandwidths
from vsderive.sums import KernelSums, Sums, Term

_FEWEST_VALUES = 3  # that a class needs in a column to have its own bandwidth there
_MOST_CLASSES = 20  # that get their own cross-validated bandwidths, at a cost that grows as the square
_MOST_APART = 4.0  # the factor by which a class's cross-validated bandwidth may differ from the common one


@dataclass(frozen=True)
class Choice:
    """`h` has a row for each class."""

    h: np.ndarray
    notes: tuple[str, ...] = ()
    cv_error: float | None = None
    stretch: Callable[[np.ndarray], np.ndarray] | None = None
    """For a bandwidth that varies, the factor on h at each query."""
    pilot: np.ndarray | None = None
    """The fixed bandwidth that it was derived from."""
    fixed_cv_error: float | None = None
    unreached: float | None = None
    """The share of the data where the stretch is at one of its limits."""


def from_densities(rule: str, mixture: Mixture, region: Support | None, per_class: bool, names: list[str]) -> Choice:
    """Jung and Kang's choice: a density rule on each class, or on all the rows together."""
    inside = np.ones(len(mixture.X), dtype=bool) if region is None else region.contains(mixture.X)

    def select(rows: np.ndarray) -> Any:
        weights = None if mixture.weights is None else mixture.weights[rows]
        return select_bandwidth(rule, mixture.X[rows], mixture.kernel, weights, support=region)

    if not per_class:
        pooled = select(inside)
        return Choice(np.tile(pooled.h, (len(names), 1)), pooled.notes)
    h, notes = np.full((len(names), mixture.X.shape[1]), np.nan), []
    for k, name in enumerate(names):
        rows = inside & (mixture.labels == k)
        enough = np.array([_has_values(x, _FEWEST_VALUES) for x in mixture.X[rows].T])
        if enough.any():
            selection = select(rows)
            h[k, enough] = selection.h[enough]
            notes += [f"Class {name}: {note}" for note in selection.notes]
        if not enough.all():
            notes.append(
                f"Class {name} has too few distinct values, and borrows the bandwidth of all classes together."
            )
    return Choice(np.where(np.isnan(h), select(inside).h, h) if np.isnan(h).any() else h, tuple(notes))


class BrierScore:
    """Half the mean squared distance from the leave-one-out probabilities to the class indicators.

    With two classes it is the mean of (Y − λ̂)². Classes are weighted by their priors.
    """

    def __init__(self, mixture: Mixture, region: Support | None) -> None:
        self.mixture, self.classes = mixture, len(mixture.priors)
        self.design = mixture.design
        rows, weights = merge_rows(np.column_stack([mixture.X, mixture.labels]), mixture.weights)
        X, labels = rows[:, :-1], rows[:, -1]
        removed = None if weights is None else np.minimum(weights, 1.0)
        if weights is not None and self.design.repeats:
            # A row's copies would predict it perfectly. Where another class shares the point, they are real ties.
            shared = (X[1:] == X[:-1]).all(axis=1)
            removed = np.where(np.append(shared, False) | np.append(False, shared), removed, weights)
        channels = [(labels == k).astype(float) for k in range(self.classes)]
        self.engine = KernelSums(X, channels, sums_shape(mixture.kernel.shape), weights, removed)
        self._where = None if region is None else region.contains(X)
        self._shares = mixture.priors / mixture.counts
        scored = self._shares[labels.astype(int)] * (1.0 if weights is None else weights)
        self._mass = scored.sum() if self._where is None else scored[self._where].sum()

    def common(self, h: Any) -> float:
        """The score with one bandwidth, or function that gives it, for all classes."""
        return float(self._common(h, exact=False)) / self._mass

    def many(self, bandwidths: list[float]) -> np.ndarray:
        return self._common.many(bandwidths, exact=False) / self._mass

    def separate(self, h: np.ndarray) -> float:
        return float(self._separate(*h, exact=False)) / self._mass

    @cached_property
    def _common(self) -> Any:
        terms = [Term(k) for k in range(self.classes)]
        return self.engine.total(self._loss, terms, form="classes", where=self._where, scale=self._shares.max())

    @cached_property
    def _separate(self) -> Any:
        first, *rest = ([Term(k)] for k in range(self.classes))
        return self.engine.total(
            self._loss, first, form="classes", where=self._where, scale=self._shares.max(), also=rest
        )

    def _loss(self, *requests: Sums) -> np.ndarray:
        logs = np.vstack([log_sums(sums) - np.log(sums.h).sum(axis=1) for sums in requests])
        own = requests[0].own
        miss = own - posterior(logs - np.log(self.mixture.counts)[:, None], self.mixture.priors)
        return (self._shares @ own) * (miss**2).sum(axis=0) / 2


def cross_validated(score: BrierScore, per_class: bool) -> Choice:
    design, kernel = score.design, score.mixture.kernel
    normal, fine = reference_bandwidths(design, kernel)
    lowest = np.maximum(score.mixture.floor, fine / 50)
    highest = np.maximum(20 * design.scale * kernel_factor(kernel, design.dim), 2 * lowest)
    if design.dim == 1:
        limits = lowest[0], highest[0]
        found = minimize_bandwidth(score.common, fine[0] / 4, highest[0], limits=limits, ratio=1.4, many=score.many)
    else:
        found = minimize_bandwidths(score.common, np.maximum(lowest, normal / 4), highest, lowest=lowest)
    h, value, notes = np.tile(found.h, (score.classes, 1)), found.value, _notes(found)
    # At the upper end the densities are flat, and unequal bandwidths would only reweight the priors.
    free = np.array([edge != "upper" for edge in found.edges])
    if per_class and score.classes > _MOST_CLASSES:
        notes += (f"With over {_MOST_CLASSES} classes, one bandwidth was cross-validated for all of them.",)
    elif per_class and free.any():
        least = np.full(score.classes, max(1 / _MOST_APART, np.max((lowest / found.h)[free])))
        apart = minimize_bandwidths(
            lambda factors: score.separate(h * factors[:, None] ** free),
            least,
            np.full(score.classes, _MOST_APART),
            start=np.ones(score.classes),
        )
        h, value = h * apart.h[:, None] ** free, apart.value
    return Choice(h, notes, cv_error=value)


def _notes(found: Search) -> tuple[str, ...]:
    return tuple(dict.fromkeys(edge_note(edge) for edge in found.edges if edge))


def _has_values(x: np.ndarray, count: int) -> bool:
    return len(np.unique(x[:64])) >= count or len(np.unique(x)) >= count
