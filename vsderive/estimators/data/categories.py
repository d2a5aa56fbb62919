"""Columns whose values are categories, and the weights of Racine and Li (2004) between them.

A row of another category has the weight λ, or λ to the number of steps if the categories are ordered. Inside a fit
such a column holds each category's number, and λ is written as the bandwidth h at which a Gaussian kernel falls to λ
in one step. So a rule searches, and a thin window widens, along these columns as along any other.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vsderive.errors import InputError

MOST_CATEGORIES, _MOST_SHIFTS = 500, 60
APART, POOLED = 0.01, 1e9
"""The Gaussian bandwidths for λ = 0 and λ = 1."""


@dataclass(frozen=True)
class Categories:
    labels: tuple[Any, ...]
    ordered: bool = False
    shifted: bool = False
    """Whether a local likelihood also gives each category a shift, so that at λ = 1 it is the additive model."""

    def named(self, codes: Any) -> np.ndarray:
        return np.fromiter(self.labels, dtype=object)[np.asarray(codes, dtype=int)]

    def codes(self, column: Any, name: str) -> np.ndarray:
        import pandas as pd

        values = np.asarray(column, dtype=object)
        rows, distinct = pd.factorize(values)
        if (rows < 0).any():
            raise InputError(f"column {name!r} has a missing category, first in row {rows.argmin()}")
        places = {label: code for code, label in enumerate(self.labels)}
        if unseen := [label for label in distinct if label not in places]:
            known = ", ".join(map(repr, self.labels[:8])) + ", ..." * (len(self.labels) > 8)
            raise InputError(f"column {name!r} has the category {unseen[0]!r}, which the fit never saw; it has {known}")
        return np.array([places[label] for label in distinct], dtype=float)[rows]


def find_categories(column: Any, name: str) -> Categories | None:
    """Those of a pandas or polars column of text, categories or booleans. None for any other column."""
    import pandas as pd

    kind = str(column.dtype).lower()
    if not kind.startswith(("object", "str", "large_str", "bool", "categor", "enum")):
        return None
    values = pd.Series(np.asarray(column, dtype=object)).dropna()
    seen = values.unique().tolist()
    if isinstance(column.dtype, pd.CategoricalDtype) or kind.startswith("enum"):
        # An ordered category that no row has still lies between its neighbours.
        ordered, present = bool(getattr(column.dtype, "ordered", False)), set(seen)
        found = Categories(tuple(each for each in list(column.dtype.categories) if ordered or each in present), ordered)
    elif pd.api.types.infer_dtype(values) in ("string", "boolean"):
        found = Categories(tuple(sorted(seen)))
        if isinstance(seen[0], str) and (numeric := pd.to_numeric(values, errors="coerce").notna()).mean() > 0.5:
            if numeric.all():
                return None
            odd = values[~numeric].iloc[0]
            raise InputError(f"column {name!r} holds numbers, but also {odd!r}; mend it, or use .astype('category')")
    else:
        return None
    return _checked(found, len(seen), len(values), name)


def categories_of(texts: Any, name: str) -> Categories:
    """Those of a column that is known to hold them."""
    labels = tuple(sorted(set(texts)))
    return _checked(Categories(labels), len(labels), len(texts), name)


def _checked(found: Categories, seen: int, rows: int, name: str) -> Categories:
    if len(found.labels) > MOST_CATEGORIES or seen > max(0.9 * rows, 20):
        raise InputError(
            f"column {name!r} has {len(found.labels)} categories in {rows} rows, too many to smooth over "
            f"(the limit is {MOST_CATEGORIES}); if they name clusters of rows, give them as groups"
        )
    return found


def with_shifts(categories: Mapping[int, Categories]) -> dict[int, Categories]:
    """For as many columns as a local fit can afford, those with the fewest categories first."""
    order = sorted(categories, key=lambda axis: len(categories[axis].labels))
    totals = dict(zip(order, np.cumsum([len(categories[axis].labels) for axis in order]).tolist(), strict=True))
    return {axis: replace(each, shifted=totals[axis] <= _MOST_SHIFTS) for axis, each in categories.items()}


def shift_terms(categories: Mapping[int, Categories], X: np.ndarray) -> np.ndarray:
    """(rows, shifts): indicators, scaled so that any two categories lie 2 apart."""
    terms = [np.empty((len(X), 0))]
    for axis, each in categories.items():
        if each.shifted:
            count, codes = len(each.labels), X[:, [axis]]
            terms.append(2 * codes if count == 2 else np.sqrt(2) * (codes == np.arange(count)))
    return np.hstack(terms)


def log_weights(categories: Mapping[int, Categories], points: np.ndarray, h: np.ndarray, X: np.ndarray) -> np.ndarray:
    """(points, rows of X), for Gaussian bandwidths h of shape (1, p) or (points, p)."""
    logs = np.zeros((len(points), len(X)))
    for axis, each in categories.items():
        steps = np.abs(points[:, axis, None] - X[:, axis])
        logs -= (steps if each.ordered else np.minimum(steps, 1.0, out=steps)) * (0.5 / h[:, axis, None] ** 2)
    return logs


def as_weight(h: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 / h**2)


def as_bandwidth(weight: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.clip(np.abs(2 * np.log(weight)) ** -0.5, APART, POOLED)
