"""The coordinates in which a fit is made: the user's own, or sphered ones."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators.data.categories import Categories, as_weight
from vsderive.estimators.data.sample import Sample
from vsderive.estimators.data.scales import sampled_rows

MOST_LEVELS = 5
"""A column with this many distinct values supports every power that a fit or its bias correction uses."""


@dataclass(frozen=True)
class Axes:
    """Which columns carry information, and the linear map of a sphered fit."""

    levels: np.ndarray
    """The number of distinct values in each column, up to MOST_LEVELS."""
    dependent: np.ndarray
    """Marks the columns that are linear functions of earlier ones."""
    origin: np.ndarray
    root: np.ndarray | None
    """A square root of the covariance, if the fit is sphered: x = origin + root @ z."""
    categories: Mapping[int, Categories] = field(default_factory=dict)
    units: float = 1.0
    """The fit's bandwidths over the Gaussian ones that smooth alike. Only the weights of categories need it."""
    apart: tuple[int, ...] = ()
    """The columns that a least-squares polynomial, at its top degree, multiplies with no others."""

    @cached_property
    def numeric(self) -> np.ndarray:
        return np.array([axis not in self.categories for axis in range(len(self.levels))])

    @cached_property
    def varying(self) -> np.ndarray:
        return self.levels > 1

    @property
    def highest_powers(self) -> tuple[int, ...]:
        """Of each column, in a local polynomial that the data can determine."""
        return tuple(np.where(self.dependent | ~self.numeric, 0, self.levels - 1).tolist())

    def coordinates(self, X: np.ndarray) -> np.ndarray:
        """X as the fit sees it. A constant column is ignored by putting every point on its one value."""
        if not self.varying.all():
            X = np.where(self.varying, X, self.origin)
        return X if self.root is None else (X - self.origin) @ np.linalg.inv(self.root).T

    def original(self, points: np.ndarray) -> np.ndarray:
        return points if self.root is None else self.origin + points @ self.root.T

    def matrices(self, h: np.ndarray) -> np.ndarray:
        """H(x) for the weights K(H⁻¹(Xᵢ - x)), from the bandwidths along the fit's own axes."""
        return (np.eye(h.shape[1]) if self.root is None else self.root) * (self.widths(h) if self.categories else h)[
            :, None, :
        ]

    def borrowing_less(self, h: np.ndarray) -> np.ndarray:
        """For an interval: no polynomial removes the bias of borrowing from other categories, so λ becomes λ⁴."""
        return np.where(self.numeric, h, h / 2) if self.categories else h

    def widths(self, h: np.ndarray) -> np.ndarray:
        """The kernel's extent along each of the user's columns. For categories it is their weight λ."""
        if self.categories:
            return np.where(self.numeric, h, as_weight(h / self.units))
        return h if self.root is None else np.sqrt(h**2 @ self.root.T**2)


def plain_axes(X: np.ndarray, root: np.ndarray | None = None) -> Axes:
    """Those in which every column counts, as it does for a density."""
    return Axes(np.full(X.shape[1], MOST_LEVELS), np.zeros(X.shape[1], dtype=bool), X[0].copy(), root)


def find_axes(sample: Sample, sphere: bool = False, units: float = 1.0) -> Axes:
    X = sample.X
    levels = np.array([_levels(column) for column in X.T])
    numeric = np.array([axis not in sample.categories for axis in range(X.shape[1])])
    origin, dependent = X[0].copy(), _dependent(X, (levels > 1) & numeric)
    if not sphere:
        return Axes(levels, dependent, origin, None, sample.categories, units)
    if dependent.any():
        name = sample.columns[dependent.argmax()]
        raise InputError(f"cannot sphere: column {name!r} is a linear function of the columns before it")
    return Axes(np.where(levels > 1, MOST_LEVELS, 1), dependent, origin, _covariance_root(sample, levels > 1))


def _levels(column: np.ndarray) -> int:
    if len(set(column[:32].tolist())) >= MOST_LEVELS:
        return MOST_LEVELS
    return min(len(np.unique(column)), MOST_LEVELS)


def _dependent(X: np.ndarray, varying: np.ndarray, most: int = 2000) -> np.ndarray:
    dependent = np.zeros(len(varying), dtype=bool)
    if varying.sum() < 2:
        return dependent
    rows = X[sampled_rows(len(X), most)]
    basis = np.empty((len(rows), 0))
    for axis in np.flatnonzero(varying):
        column = rows[:, axis] - rows[:, axis].mean()
        column = column / (np.abs(column).max() or 1.0)
        rest = column - basis @ (basis.T @ column)
        dependent[axis] = np.abs(rest).max() < 1e-7
        if not dependent[axis]:
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
    return _dependent(X, varying, len(X)) if dependent.any() and len(rows) < len(X) else dependent


def _covariance_root(sample: Sample, varying: np.ndarray) -> np.ndarray:
    """Standard deviations times the symmetric root of the correlation, so that no column's units matter."""
    root = np.eye(len(varying))
    if varying.any():
        centred = (sample.X - np.average(sample.X, axis=0, weights=sample.weights))[:, varying]
        weighted = centred if sample.weights is None else centred * sample.weights[:, None]
        # The last bits of a BLAS product depend on the number of threads, and a search can magnify them.
        covariance = np.einsum("ni,nj->ij", weighted, centred) / sample.count
        deviations = np.sqrt(np.diag(covariance))
        values, vectors = np.linalg.eigh(covariance / np.outer(deviations, deviations))
        root[np.ix_(varying, varying)] = deviations[:, None] * ((vectors * np.sqrt(values)) @ vectors.T)
    return root
