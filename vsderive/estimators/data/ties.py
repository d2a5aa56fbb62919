"""Why values are tied, and how narrow a bandwidth the ties allow.

Rounding ties values, and a kernel narrower than the rounding draws one spike for each. Repeats, such as duplicated
rows or a mass at zero, tie values that are otherwise continuous, and make a sample look larger than it is.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from vsderive.estimators.data.sample import Sample
from vsderive.estimators.data.scales import sampled_rows, slices
from vsderive.shape import BELL
from vsderive.sums import KernelSums, Term

_FEW_TIES = 0.25  # tied pairs for each observation; selectors do not notice fewer
_FEWEST_CONTINUOUS = 20  # distinct values
_NEIGHBOURHOOD = 2000  # distinct values on each side
_ROUNDING_ERROR = 1e-12
_ROWS_INSPECTED, _ROWS_HASHED, _FEW_COPIES = 20_000, 2000, 0.01
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # Knuth's multiplicative hash: 2⁶⁴ over the golden ratio


@dataclass(frozen=True)
class Ties:
    floor: float = 0.0
    """The narrowest Gaussian bandwidth that smooths across the recorded values."""
    repeats: bool = False
    """Whether there are far more ties than the rounding of the values explains."""


def merge_rows(X: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    """The distinct rows, in order, with their total weights; None where those are all 1.

    The few chance ties of a long column are left as they are, which is faster and changes no result.
    """
    if X.shape[1] == 1 and weights is None:
        X = np.sort(X, axis=0)
    else:
        order = np.lexsort(X.T[::-1]) if X.shape[1] > 1 else np.argsort(X[:, 0])
        X, weights = X[order], None if weights is None else weights[order]
    if X.shape[1] == 1:
        # 0.1 + 0.2 and 0.3 are one recorded value.
        distinct = X[1:, 0] - X[:-1, 0] > _ROUNDING_ERROR * (X[3 * len(X) // 4, 0] - X[len(X) // 4, 0])
    else:
        distinct = (X[1:] != X[:-1]).any(axis=1)
    equal = len(distinct) - np.count_nonzero(distinct)
    if not equal or (X.shape[1] == 1 and weights is None and equal * (equal + 1) <= _FEW_TIES * len(X)):
        return X, weights
    return _merged(X, weights, distinct)


def merge_copies(sample: Sample) -> Sample | None:
    """The sample with each set of copies as one weighted row, if its repeats are copies and not chance ties.

    They are if y takes many values, and yet a repeated x nearly always comes with the same y, as in a bootstrap sample
    or under frequency weights. Leaving out one copy leaves its twins to predict it exactly, so cross-validation would
    choose to interpolate.
    """
    if sample.y is None or sample.sampling or sample.groups is not None or sample.errors == "serial":
        return None
    # Sorting the rows takes longer than a large fit, so a look at y, or at some of the rows, settles the usual cases.
    glimpse = np.sort(sample.y[sampled_rows(len(sample.y), _ROWS_INSPECTED)])
    distinct = 1 + np.count_nonzero(np.diff(glimpse))
    if distinct < 3 or (len(sample.y) > _ROWS_INSPECTED and distinct < len(glimpse) / 4):
        return None
    if len(sample.y) == distinct and sample.weights is None:
        return None
    if len(sample.y) > _ROWS_INSPECTED and not _has_copies(sample):
        return None
    further, dim = [] if sample.further is None else [sample.further], sample.X.shape[1]
    rows, counts = merge_rows(np.column_stack([sample.X, *further, sample.y]), sample.weights)
    X, y = np.ascontiguousarray(rows[:, :-1]), rows[:, -1]
    copies, ties = 0 if counts is None else int((counts > 1).sum()), int((X[1:] == X[:-1]).all(axis=1).sum())
    if copies <= max(ties, _FEW_COPIES * len(y)) or len(np.unique(y)) < max(len(y) / 4, 3):
        return None
    # Rows that mostly come in sets were recorded so, and each set is one observation.
    recorded_in_sets = sample.weights is None and sample.errors is None and copies > len(y) / 2
    merged = replace(sample, X=np.ascontiguousarray(X[:, :dim]), y=y, weights=counts, sampling=recorded_in_sets)
    return replace(merged, further=X[:, dim:]) if further else merged


def _has_copies(sample: Sample) -> bool:
    """Judged on some of the rows, picked by a hash of y so that each comes with all its copies, wherever they stand."""
    cutoff = np.uint64(2**64 * _ROWS_HASHED // len(sample.y))
    blocks = slices(len(sample.y), 2**16)
    rows = np.concatenate([b.start + np.flatnonzero(~sample.y[b].view(np.uint64) * _MIXER < cutoff) for b in blocks])
    if len(rows) < 2:
        return True
    some = sample.take(rows)
    _, counts = merge_rows(np.column_stack([some.X, some.y]), some.weights)
    return counts is not None and bool((counts > 1).mean() > _FEW_COPIES / 2)


def round_column(X: np.ndarray, weights: np.ndarray | None, step: float) -> tuple[np.ndarray, np.ndarray]:
    """A column that is in order, as distinct multiples of a power of two, with their total weights."""
    multiples = X / step
    np.rint(multiples, out=multiples)
    multiples, totals = _merged(multiples, weights, multiples[1:, 0] != multiples[:-1, 0])
    return multiples * step, totals


def measure_ties(values: np.ndarray, weights: np.ndarray | None, alone: float, scale: float) -> Ties:
    """The ties of one column, given as distinct values in order.

    `alone` is the weight of the pairs of an observation with itself, which are not ties.
    """
    if weights is None or len(values) < 2 or (tied := float(weights @ weights) - alone) <= _FEW_TIES * alone:
        return Ties()
    if len(values) > 2 * _NEIGHBOURHOOD + 1 and tied < _NEIGHBOURHOOD * alone:
        # The floor then spans only a few values, so the neighbours of the heaviest one are enough to find it.
        heaviest = int(weights.argmax())
        near = slice(max(heaviest - _NEIGHBOURHOOD, 0), heaviest + _NEIGHBOURHOOD)
        return measure_ties(values[near], weights[near], alone * weights[near].sum() / weights.sum(), scale)
    gap = float(np.median(np.diff(values)))
    if len(values) == 2:
        return Ties(floor=gap / 4)
    total = KernelSums(values, [], BELL, weights).total(lambda sums: sums.unscaled()[0], [Term()], leave_out=False)

    def pairs(h: float) -> float:
        """The kernel weight of all pairs, in units of that of the tied pairs."""
        return (float(total(h)) - alone) / tied

    # On a regular grid, pairs(h) = sqrt(2 pi) where h is the grid's step. Where values heap on a coarser grid
    # within it, the same equation finds the coarser step. A single heap never meets it, hence the first value.
    floor = max(scale / 2, 0.6 * gap)
    while (shrink := math.sqrt(2 * math.pi) / pairs(floor)) < 0.98:
        floor *= shrink
    # Rounded values make pairs(h) proportional to h. What is left at h = 0 is the share of ties that are repeats.
    repeated = 2 * pairs(floor / 1.5) - pairs(2 * floor / 1.5)
    return Ties(floor, repeats=repeated > 0.8 and len(values) >= _FEWEST_CONTINUOUS)


def _merged(X: np.ndarray, weights: np.ndarray | None, distinct: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`distinct` tells which rows differ from the next."""
    starts = np.flatnonzero(np.concatenate([[True], distinct]))
    totals = np.diff(starts, append=len(X)).astype(float) if weights is None else np.add.reduceat(weights, starts)
    return X[starts], totals
