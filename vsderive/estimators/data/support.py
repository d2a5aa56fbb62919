"""Bounded supports, by reflection: the mass that a kernel puts past a bound is folded back inside."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators.data.sample import Sample
from vsderive.estimators.data.scales import sampled_rows

MOST_IMAGES = 1000
_FARTHEST = 1e300
_CROWDED = 0.05  # of the data within one deviation of a bound, of which about 0.4 would spill over

AxisMirrors = list[tuple[float, float]]  # the sign and shift of each map x -> sign * x + shift


@dataclass(frozen=True)
class Support:
    """A box. An open end is infinite."""

    low: np.ndarray
    high: np.ndarray

    def contains(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(((self.low <= X) & (self.high >= X)).all(axis=1))

    def on_axes(self, axes: np.ndarray) -> "Support":
        return Support(self.low[axes], self.high[axes])

    def axis_mirrors(self, reach: np.ndarray) -> list[AxisMirrors]:
        """For each column, the maps that put its interval within `reach` of itself, the identity first."""
        return [_axis_mirrors(*axis) for axis in zip(self.low, self.high, reach, strict=True)]

    def has_few_mirrors(self, reach: np.ndarray) -> bool:
        return math.prod(map(len, self.axis_mirrors(reach))) <= MOST_IMAGES

    def mirrors(self, reach: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Every combination of the columns' maps, as signs and shifts."""
        if not self.has_few_mirrors(reach):
            raise InputError(
                f"reflecting at these bounds takes over {MOST_IMAGES} mirror images; "
                "bound fewer columns, or give one bandwidth for each column as numbers"
            )
        maps = self.axis_mirrors(reach)
        return [(np.array([s for s, _ in axes]), np.array([c for _, c in axes])) for axes in product(*maps)]

    def fold(self, X: np.ndarray) -> np.ndarray:
        """Where the points land after bouncing off the bounds."""
        folded = X.copy()
        for x, low, high in zip(folded.T, self.low, self.high, strict=True):
            if np.isfinite(high - low):
                x[:] = low + (x - low) % (2 * (high - low))
            for bound, past in ((low, x < low), (high, x > high)):
                x[past] = 2 * bound - x[past]
        return np.clip(folded, self.low, self.high)


def check_region(region: Any, X: np.ndarray) -> Support | None:
    """`(low, high)`, each a number or one for each column, as a box that holds some of the data."""
    if region is None:
        return None
    try:
        low, high = (np.broadcast_to(np.asarray(end, dtype=float), X.shape[1]) for end in region)
    except (TypeError, ValueError):
        raise InputError(f"region must be (low, high), each a number or one for each column; got {region!r}") from None
    if not (low < high).all():
        raise InputError(f"region must have low < high; got {low.tolist()} and {high.tolist()}")
    if (count := np.count_nonzero(Support(low, high).contains(X))) < 2:
        raise InputError(f"the region holds {count} of the {len(X)} rows; at least 2 are needed")
    return Support(low, high)


def check_bounds(bounds: Any, X: np.ndarray, columns: tuple[str, ...]) -> Support | None:
    """`(low, high)`, or one such pair for each column, as a support that holds the data."""
    if bounds is None:
        return None
    try:
        pairs = [bounds] * X.shape[1] if all(np.ndim(end) == 0 for end in bounds) else list(bounds)
        ends = [(None, None) if pair is None else pair for pair in pairs]
        low = np.array([-np.inf if start is None else float(start) for start, _ in ends])
        high = np.array([np.inf if stop is None else float(stop) for _, stop in ends])
    except (TypeError, ValueError):
        raise InputError(f"bounds must be (low, high), or one such pair for each column; got {bounds!r}") from None
    if len(low) != X.shape[1] or not (low < high).all():
        raise InputError(f"bounds must give low < high for each of the {X.shape[1]} columns; got {bounds!r}")
    outside = np.argwhere((low > X) | (high < X))
    if len(outside):
        row, axis = outside[0]
        raise InputError(f"column {columns[axis]!r} holds {X[row, axis]:g}, outside its bounds {ends[axis]!r}")
    # Nothing reaches such a bound, and its mirror images would overflow.
    return Support(np.where(low < -_FARTHEST, -np.inf, low), np.where(high > _FARTHEST, np.inf, high))


def natural_bounds(sample: Sample, deviations: np.ndarray) -> tuple[Support | None, tuple[str, ...]]:
    """Bounds at 0, or at 1 or 100 too, where the data stop and a kernel this wide would put much of the mass beyond."""
    rows, found = sampled_rows(len(sample.X), 2000), {}
    weights = None if sample.weights is None else sample.weights[rows]
    for axis, (x, deviation) in enumerate(zip(sample.X[rows].T, deviations.tolist(), strict=True)):
        if x.min() < 0:
            continue
        top = 1.0 if x.max() <= 1 else 100.0
        for end, bound, near in ((0, 0.0, x < deviation), (1, top, x > top - deviation)):
            share = np.count_nonzero(near) / len(x) if weights is None else weights[near].sum() / weights.sum()
            if share > _CROWDED and sample.X[:, axis].min() >= 0 and (not end or sample.X[:, axis].max() <= top):
                found[end, axis] = bound
    if not found:
        return None, ()
    ends = np.outer([-np.inf, np.inf], np.ones(len(deviations)))
    ends[tuple(np.transpose(list(found)))] = list(found.values())
    stops = [f"Column {sample.columns[axis]!r} stops at {bound:g}" for (_, axis), bound in found.items()]
    return Support(*ends), tuple(f"{stop}, so the estimate is reflected there." for stop in stops)


def _axis_mirrors(low: float, high: float, reach: float) -> AxisMirrors:
    width = high - low
    if not np.isfinite(width):
        return [(1.0, 0.0)] + [(-1.0, 2 * bound) for bound in (low, high) if np.isfinite(bound)]
    if 2 * reach > (MOST_IMAGES - 3) * width:
        raise InputError(f"the bandwidth is far wider than the {width:g} between the bounds; give a narrower one")
    cells = max(math.ceil(reach / width), 1)
    order = sorted(range(-cells, cells + 1), key=abs)
    return [(-1.0, 2 * low + (cell + 1) * width) if cell % 2 else (1.0, cell * width) for cell in order]
