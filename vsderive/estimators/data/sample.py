"""Rows as the user gave them, once they are checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators.data.categories import Categories
from vsderive.estimators.inputs import as_numbers, check_choice, check_finite

HUGE_SAMPLE = 2_000_000
"""Beyond this many rows memory comes first, and a rule may work on a part of them."""


@dataclass(frozen=True)
class Sample:
    """No row has weight zero. `weights` is None where every row counts once."""

    X: np.ndarray
    y: Any
    weights: np.ndarray | None = None
    columns: tuple[str, ...] = ("x",)
    target: str = "y"
    sampling: bool = False
    """Whether each row is one observation, whatever its weight. Otherwise weights are frequencies."""
    groups: np.ndarray | None = None
    """The number, from 0, of each row's group."""
    errors: str | None = None
    """"independent" or "serial", if the user has said."""
    further: np.ndarray | None = None
    """(n, k): the columns Z, Z1, ... that a definition uses beside X and y."""
    categories: Mapping[int, Categories] = field(default_factory=dict)
    """By the place of each column of X that holds the numbers of categories."""

    @property
    def count(self) -> float:
        return len(self.X) if self.weights is None else float(self.weights.sum())

    def take(self, rows: np.ndarray | slice) -> "Sample":
        y, weights, groups = (None if each is None else each[rows] for each in (self.y, self.weights, self.groups))
        further = None if self.further is None else self.further[rows]
        return replace(self, X=self.X[rows], y=y, weights=weights, groups=groups, further=further)


def make_sample(
    X: np.ndarray,
    y: np.ndarray | None,
    columns: tuple[str, ...],
    target: str = "y",
    *,
    sample_weight: Any = None,
    weights: str | None = None,
    groups: Any = None,
    errors: str | None = None,
    categories: Mapping[int, Categories] | None = None,
) -> Sample:
    """X is (n, p) floats, and y numbers or labels. The other arguments are those of the estimators, unchecked."""
    check_finite(X, "X", columns)
    if y is not None and y.dtype.kind == "f":
        check_finite(y[:, None], "y")
    if weights is not None:
        check_choice(weights, ("frequency", "sampling"), "kind of weights")
    if errors is not None:
        check_choice(errors, ("independent", "serial"), "kind of errors")
    if errors is not None and groups is not None:
        raise InputError(f"groups and errors={errors!r} say different things about the rows; give one of them")
    sample = Sample(X, y, None, columns, target, errors=errors, categories=categories or {})
    if groups is not None:
        sample = replace(sample, groups=_numbered(groups, len(X)))
    return sample if sample_weight is None else _weighted(sample, _checked_weights(sample_weight, len(X)), weights)


def _weighted(sample: Sample, weights: np.ndarray, kind: str | None) -> Sample:
    sampling = kind == "sampling" if kind else bool((weights != np.round(weights)).any())
    if not weights.all():
        sample, weights = sample.take(weights > 0), weights[weights > 0]
    if sampling:
        weights = weights / weights.max()
        weights /= weights.mean()
    return replace(sample, weights=None if (weights == 1).all() else weights, sampling=sampling)


def _checked_weights(sample_weight: Any, rows: int) -> np.ndarray:
    weights = as_numbers(sample_weight, "sample_weight")
    weights = np.full(rows, weights) if weights.ndim == 0 else weights.copy()
    if weights.shape != (rows,):
        raise InputError(f"sample_weight must have shape ({rows},), one weight a row; got {weights.shape}")
    check_finite(weights[:, None], "sample_weight")
    if weights.min() < 0:
        raise InputError(f"sample_weight is negative in row {weights.argmin()}")
    if not weights.any():
        raise InputError("every sample_weight is zero; at least one weight must be non-zero")
    return weights


def _numbered(groups: Any, rows: int) -> np.ndarray:
    import pandas as pd

    if np.shape(groups) != (rows,):
        raise InputError(f"groups must have shape ({rows},), one label a row; got {np.shape(groups)}")
    labels: np.ndarray = np.ma.filled(np.ma.asarray(groups, dtype=object), np.nan)
    numbers, names = pd.factorize(labels)
    if numbers.min() < 0:
        raise InputError(f"groups has a missing label, first in row {numbers.argmin()}")
    if len(names) < 2:
        raise InputError("all rows are in one group, so nothing shows how groups differ; at least two are needed")
    return numbers
