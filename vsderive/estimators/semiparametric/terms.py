"""The columns that enter a fit linearly, as a design matrix."""

from dataclasses import replace
from typing import Any

import numpy as np

from vsderive.errors import InputError, suggestion
from vsderive.estimators.data import Sample


class Terms:
    """A column of categories gives an indicator for each but the first. The varying terms come before the linear."""

    def __init__(self, sample: Sample, varying: Any, linear: Any) -> None:
        varying, linear = (_places(each, sample.columns) for each in (varying, linear))
        if twice := [axis for axis in varying + linear if (varying + linear).count(axis) > 1]:
            raise InputError(f"column {sample.columns[twice[0]]!r} is named twice among the linear and the varying")
        self.smooth = [axis for axis in range(len(sample.columns)) if axis not in varying + linear]
        if not self.smooth:
            raise InputError(f"X has {len(sample.columns)} feature(s), and all are linear; one must be left to smooth")
        self.names, self._sources, self._seen = ["intercept"], list[tuple[int, float | None]](), {}
        for axis in varying + linear:
            name, categories = sample.columns[axis], sample.categories.get(axis)
            if categories:
                first, *others = seen = np.unique(sample.X[:, axis])
                self._seen[axis] = name, categories, seen
                self.names += [f"{name}: {label} − {categories.named(first)}" for label in categories.named(others)]
            self.names += [] if categories else [name]
            self._sources += [(axis, code) for code in (others if categories else [None])]
        self.varying = 1 + sum(axis in varying for axis, _ in self._sources)
        """How many coefficients are curves, the intercept among them."""
        raw, weights = self._raw(sample.X), np.ones(len(sample.X)) if sample.weights is None else sample.weights
        mean = weights @ raw / sample.count
        scale = np.sqrt(weights @ (raw - mean) ** 2 / sample.count)
        self._mean, self._scale = mean, np.where(np.ptp(raw, axis=0) > 0, scale, np.inf)

    def split(self, sample: Sample) -> Sample:
        """With the smooth columns as X, and the terms as `further`."""
        categories = {k: sample.categories[axis] for k, axis in enumerate(self.smooth) if axis in sample.categories}
        X, design = np.ascontiguousarray(sample.X[:, self.smooth]), self.design(sample.X)
        numbers = np.delete(X, list(categories), axis=1)
        # A local line already has a slope for each smooth column, if the rows are enough to tell.
        self.require_distinct(design[:, 1:], numbers - numbers.mean(axis=0) if len(X) > 2 * X.shape[1] else X[:, :0])
        columns = tuple(sample.columns[axis] for axis in self.smooth)
        return replace(sample, X=X, columns=columns, categories=categories, further=design)

    def design(self, X: np.ndarray) -> np.ndarray:
        """(m, terms): a column of ones, and then each term with its mean 0 and its variance 1."""
        for axis, (name, categories, seen) in self._seen.items():
            if len(unseen := np.setdiff1d(X[:, axis], seen)):
                raise InputError(f"column {name!r} has the category {categories.named(unseen)[0]!r}, which no row had")
        return np.column_stack([np.ones(len(X)), (self._raw(X) - self._mean) / self._scale])

    @property
    def to_own_units(self) -> np.ndarray:
        """The matrix that turns the coefficients of `design` into those of the columns as they were given."""
        matrix = np.diag(np.r_[1, 1 / self._scale])
        matrix[0, 1:] = -self._mean / self._scale
        return matrix

    def require_distinct(self, last: np.ndarray, others: np.ndarray) -> None:
        """The last terms, or what is left of them, must each add something to `others` and to those before."""
        if len(last) == 1:
            raise InputError("coefficients cannot be estimated from 1 sample")
        others = others / np.abs(others).max(axis=0).clip(1e-300)
        for name, term in zip(self.names[len(self.names) - last.shape[1] :], last.T, strict=True):
            if np.abs(term - others @ np.linalg.lstsq(others, term)[0]).max() < 1e-7:
                raise InputError(f"{name!r} is constant, or follows from the other columns, so it has no coefficient")
            others = np.column_stack([others, term])

    def _raw(self, X: np.ndarray) -> np.ndarray:
        terms = [X[:, axis] if code is None else X[:, axis] == code for axis, code in self._sources]
        return np.array(terms, dtype=float).reshape(-1, len(X)).T


def _places(wanted: Any, columns: tuple[str, ...]) -> list[int]:
    places = []
    for each in [] if wanted is None else [wanted] if np.ndim(wanted) == 0 else wanted:
        if isinstance(each, int | np.integer) and not isinstance(each, bool) and 0 <= each < len(columns):
            places.append(int(each))
        elif isinstance(each, str) and each in columns:
            places.append(columns.index(each))
        else:
            raise InputError(f"X has {len(columns)} feature(s), and none is {each!r}. {suggestion(str(each), columns)}")
    return places
