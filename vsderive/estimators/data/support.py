"""Bounded supports, by reflection: the mass that a kernel puts past a bound is folded back inside."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy.special import ndtr

from vsderive.errors import InputError
from vsderive.estimators.data.sample import Sample
from vsderive.estimators.data.scales import sampled_rows

MOST_IMAGES = 1000
_FARTHEST = 1e300
_MOST_SPILLED = 0.02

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
    glimpse, dim = sample.take(sampled_rows(len(sample.X), 1000)), sample.X.shape[1]
    low, high, notes = np.full(dim, -np.inf), np.full(dim, np.inf), []
    for axis, x in enumerate(glimpse.X.T):
        if (least := x.min()) < 0:
            continue
        top = 1.0 if (greatest := x.max()) <= 1 else 100.0
        for bound, ends, sign, nearest in ((0.0, low, 1, least), (top, high, -1, greatest)):
            if not 0 <= sign * (nearest - bound) < 2 * deviations[axis]:
                continue
            spilled = np.average(ndtr(sign * (bound - x) / deviations[axis]), weights=glimpse.weights)
            if spilled > _MOST_SPILLED and (sign * (sample.X[:, axis] - bound)).min() >= 0:
                ends[axis] = bound
                notes.append(f"Column {sample.columns[axis]!r} stops at {bound:g}, so the estimate is reflected there.")
    return Support(low, high) if notes else None, tuple(notes)


def _axis_mirrors(low: float, high: float, reach: float) -> AxisMirrors:
    width = high - low
    if not np.isfinite(width):
        return [(1.0, 0.0)] + [(-1.0, 2 * bound) for bound in (low, high) if np.isfinite(bound)]
    if 2 * reach > (MOST_IMAGES - 3) * width:
        raise InputError(f"the bandwidth is far wider than the {width:g} between the bounds; give a narrower one")
    cells = max(math.ceil(reach / width), 1)
    order = sorted(range(-cells, cells + 1), key=abs)
    return [(-1.0, 2 * low + (cell + 1) * width) if cell % 2 else (1.0, cell * width) for cell in order]
