"""Reflected kernel sums for a diagonal bandwidth, one axis at a time.

Mirror images multiply over the bounded columns, but here their work only adds. It takes time n m, so it is for the
cases with too many images to sum one by one.
"""

import numpy as np

from vsderive.estimators.kde.support import AxisMirrors
from vsderive.records import CompiledKernel

_PAIRS = 1 << 16  # in a block


def folded_sums(
    X: np.ndarray,
    weights: np.ndarray | None,
    queries: np.ndarray,
    h: np.ndarray,
    kernel: CompiledKernel,
    mirrors: list[AxisMirrors],
    power: int,
) -> np.ndarray:
    """The sum of the kernel's `power` over the data and their images, at each query."""
    h, sums, step = np.broadcast_to(h, queries.shape), np.empty(len(queries)), _PAIRS // len(X) + 1
    for start in range(0, len(queries), step):
        rows, product = slice(start, start + step), np.ones(len(X)) if weights is None else weights
        for axis, maps in enumerate(mirrors):
            x, width = queries[rows, axis, None], h[rows, axis, None]
            product = product * sum(kernel((X[:, axis] - (sign * x + shift)) / width) ** power for sign, shift in maps)
        sums[rows] = product.sum(axis=1)
    return sums
