"""Distances to the nearest observations."""

import numpy as np

from vsderive.sums.fast.sample import Sample, positions, sorting_order
from vsderive.sums.fast.simd import LANES


def neighbour_distance(sample: Sample, queries: np.ndarray, k: int, units: np.ndarray) -> np.ndarray:
    k = min(k, len(sample.design.order))
    if sample.design.columns == 1:
        return _along_line(positions(sample.table), queries[:, 0], k) / units.item()
    from scipy.spatial import KDTree

    X = sample.table[: sample.design.columns, :-LANES].T
    centre = X[len(X) // 2]
    return KDTree((X - centre) / units).query((queries - centre) / units, [k], p=np.inf)[0][:, 0]


def _along_line(x: np.ndarray, queries: np.ndarray, k: int) -> np.ndarray:
    """The k nearest are a run of the sorted x: the first whose middle is not left of the query, or the one before."""
    firsts, lasts = x[: len(x) - k + 1], x[k - 1 :]
    order = sorting_order(queries)
    queries, distance = queries[order], np.empty(len(queries))
    after = (0.5 * firsts + 0.5 * lasts).searchsorted(queries)
    runs = np.maximum(after - 1, 0), np.minimum(after, len(firsts) - 1)
    distance[order] = np.minimum(*(np.maximum(queries - firsts[run], lasts[run] - queries) for run in runs))
    return distance
