"""Rows that are copies of each other, as in a bootstrap sample or under frequency weights.

Leaving out one copy leaves its twins to predict it exactly, so cross-validation would choose to interpolate.
"""

from dataclasses import replace

import numpy as np

from vsderive.estimators.inputs import Sample
from vsderive.estimators.regression.axes import sampled_rows

_ROWS_INSPECTED = 20_000


def merge_copies(sample: Sample) -> Sample | None:
    """The sample with each set of copies as one weighted row, if its repeats are copies and not chance ties.

    They are if y takes many values, and yet a repeated x nearly always comes with the same y.
    """
    glimpse = np.sort(sample.y[sampled_rows(len(sample.y), _ROWS_INSPECTED)])
    distinct = 1 + np.count_nonzero(np.diff(glimpse))
    # Sorting the rows takes longer than a large fit, so a look at y alone settles the usual cases.
    if (sample.weights is None and distinct == len(glimpse)) or distinct < 3:
        return None
    if len(sample.y) > _ROWS_INSPECTED and distinct < len(glimpse) / 4:
        return None
    order = np.lexsort([sample.y, *sample.X.T])
    X, y = sample.X[order], sample.y[order]
    new_x = np.r_[True, (X[1:] != X[:-1]).any(axis=1)]
    starts = np.flatnonzero(new_x | np.r_[True, y[1:] != y[:-1]])
    counts = np.add.reduceat(np.ones(len(y)) if sample.weights is None else sample.weights[order], starts)
    copies, ties = int((counts > 1).sum()), len(starts) - int(new_x.sum())
    if copies <= max(ties, 0.01 * len(starts)) or len(np.unique(y)) < max(len(starts) / 4, 3):
        return None
    return replace(sample, X=X[starts], y=y[starts], weights=counts)
