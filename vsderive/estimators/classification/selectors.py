"""Bandwidths for the classifier: from the class densities, or by cross-validating the probabilities."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vsderive.estimators.classification.brier import BrierScore
from vsderive.estimators.classification.mixture import Mixture
from vsderive.estimators.density_bandwidths import (
    Selection,
    edge_note,
    reference_bandwidths,
    select_bandwidth,
)
from vsderive.estimators.kde import scan
from vsderive.estimators.kde.kernels import kernel_factor
from vsderive.estimators.kde.support import Support
from vsderive.estimators.search import Search, minimize_bandwidths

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
    widest: np.ndarray | float = np.inf
    """The most that intervals take h to be, since a rule can accept more bias than they allow for."""
    fixed_cv_error: float | None = None
    unreached: float | None = None
    """The share of the data where the stretch is at one of its limits."""


def from_densities(rule: str, mixture: Mixture, region: Support | None, per_class: bool, names: list[str]) -> Choice:
    """Jung and Kang's choice: a density rule on each class, or on all the rows together."""
    inside = np.ones(len(mixture.X), dtype=bool) if region is None else region.contains(mixture.X)

    def select(rows: np.ndarray) -> Selection:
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


def cross_validated(score: BrierScore, per_class: bool) -> Choice:
    normal, fine = reference_bandwidths(score.design, score.mixture.kernel)
    found, lowest = _common_bandwidth(score, normal, fine)
    h, value, notes = np.tile(found.h, (score.classes, 1)), found.value, _notes(found)
    # At the upper end the densities are flat, and unequal bandwidths would only reweight the priors.
    free = np.array([edge != "upper" for edge in found.edges])
    if per_class and score.classes > _MOST_CLASSES:
        notes += (f"With over {_MOST_CLASSES} classes, one bandwidth was cross-validated for all of them.",)
    elif per_class and free.any():
        apart = _class_factors(score, h, free, max(1 / _MOST_APART, np.max((lowest / found.h)[free])))
        h, value = h * apart.h[:, None] ** free, apart.value
    return Choice(h, notes, cv_error=value, widest=2 * normal)


def _common_bandwidth(score: BrierScore, normal: np.ndarray, fine: np.ndarray) -> tuple[Search, np.ndarray]:
    """The best bandwidth for all classes together, and the lowest that was allowed."""
    design, kernel = score.design, score.mixture.kernel
    factor = kernel_factor(kernel, design.dim)
    floor = factor * design.floor
    finest = scan.finest_bandwidth(design, factor, floor)
    lowest = np.maximum(floor, np.minimum(fine / 50, finest))
    highest = np.maximum(20 * design.scale * factor, 2 * lowest)
    span = scan.Range(lowest, finest, highest, highest)
    if design.dim == 1:
        return scan.least_of_one(score.common, fine[0] / 4, span, design, kernel), lowest
    first = minimize_bandwidths(
        lambda h: score.common(h[None])[0], np.maximum(lowest, normal / 4), highest, lowest=lowest
    )
    return scan.least_of_several(score.common, first, span, design), lowest


def _class_factors(score: BrierScore, h: np.ndarray, free: np.ndarray, least: float) -> Search:
    """The best factor for each class on the `free` columns of h."""
    low, high = np.full(score.classes, least), np.full(score.classes, _MOST_APART)
    span = scan.Range(low, low, high, high)

    def criterion(factors: np.ndarray) -> np.ndarray:
        return score.separate(h * factors[:, :, None] ** free)

    found = scan.descend(criterion, np.ones(score.classes), span)
    return scan.least_of_several(criterion, found, span, score.design) if score.classes == 2 else found


def _notes(found: Search) -> tuple[str, ...]:
    return tuple(dict.fromkeys(edge_note(edge) for edge in found.edges if edge))


def _has_values(x: np.ndarray, count: int) -> bool:
    return len(np.unique(x[:64])) >= count or len(np.unique(x)) >= count
