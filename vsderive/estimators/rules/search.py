"""The global minimum of a selection criterion, over the logarithm of one or several bandwidths."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

_GOLDEN = (3 - math.sqrt(5)) / 2
_TIE = 1e-13  # criteria this close, relatively, differ only by rounding
_VALLEYS_REFINED = 3


@dataclass(frozen=True)
class Search:
    """How a search ended. Every array has one entry, or one column, for each bandwidth."""

    h: np.ndarray
    value: float
    edges: tuple[str | None, ...]
    """"lower" or "upper" where the best value lies at that end of the range searched."""
    tried: np.ndarray
    values: np.ndarray

    @property
    def edge(self) -> str | None:
        """The first edge that any bandwidth reached."""
        return next((edge for edge in self.edges if edge), None)


def minimize_bandwidth(
    criterion: Callable[[float], float],
    low: float,
    high: float,
    *,
    limits: tuple[float, float] | None = None,
    ratio: float = 1.6,
    tolerance: float = 1e-4,
    many: Callable[[list[float]], Iterable[float]] | None = None,
) -> Search:
    """Scan [low, high] in steps of at most `ratio`, and refine the deepest valleys to the relative `tolerance`.

    While the best value lies at an end, the scan goes on outwards as far as `limits`. NaN counts as infinity,
    and of equal values the widest bandwidth wins. `many`, if given, is the criterion for the whole scan in one call.
    """
    lowest, highest = limits or (low, high)
    low, high = min(max(low, lowest), highest), max(min(high, highest), lowest)
    seen: dict[float, float] = {}

    def at(t: float) -> float:
        if t not in seen:
            seen[t] = _finite(criterion(low * math.exp(t)))
        return seen[t]

    first, last, step = math.log(lowest / low), math.log(highest / low), math.log(ratio)
    width = math.log(high / low)
    grid = np.linspace(0.0, width, math.ceil(width / step - 1e-9) + 1).tolist()
    if many is not None:
        seen.update(zip(grid, map(_finite, many([low * math.exp(t) for t in grid])), strict=True))
    while _best(grid, at) == grid[0] > first + 1e-9:
        grid.insert(0, max(first, grid[0] - step))
    while _best(grid, at) == grid[-1] < last - 1e-9:
        grid.append(min(last, grid[-1] + step))
    for left, middle, right in _valleys(grid, at):
        _refine(at, left, middle, right, tolerance)
    tried = sorted(seen)
    best = _best(tried, at)
    edge = "upper" if best >= last - tolerance else "lower" if best <= first + tolerance else None
    h = low * np.exp(np.array(tried))[:, None]
    return Search(h[tried.index(best)], seen[best], (edge,), h, np.array([seen[t] for t in tried]))


def minimize_bandwidths(
    criterion: Callable[[np.ndarray], float],
    low: ArrayLike,
    high: ArrayLike,
    *,
    lowest: ArrayLike | None = None,
    highest: ArrayLike | None = None,
    start: ArrayLike | None = None,
    ratio: float = 2.0,
    tolerance: float = 1e-2,
    rounds: int = 12,
) -> Search:
    """Minimise over one bandwidth for each entry of `low` and `high`.

    Without `start`, a scan of the diagonal of the box, then of each axis, finds the basin. Newton steps on a
    quadratic model then descend until they are shorter than the relative `tolerance`. They may leave the box, as far
    as `lowest` and `highest`.
    """
    box = np.array([low, high], dtype=float)
    low = box[0] if lowest is None else np.minimum(box[0], lowest)
    high = box[1] if highest is None else np.maximum(box[1], highest)
    width = np.log(high / low)
    seen: dict[tuple[float, ...], float] = {}

    def at(t: np.ndarray) -> float:
        key = tuple(np.clip(t, 0, width).tolist())
        if key not in seen:
            seen[key] = _finite(criterion(low * np.exp(key)))
        return seen[key]

    if start is None:
        t, reach = _basin(at, np.log(box / low), width, math.log(ratio)), math.log(ratio) / 2
    else:
        t, reach = np.clip(np.log(np.asarray(start, dtype=float) / low), 0, width), 0.15
    for _ in range(rounds):
        moved = _newton_step(at, t, width, reach)
        distance, t = float(np.max(np.abs(moved - t))), moved
        if distance < tolerance and reach < max(0.2, 2 * tolerance):
            break
        reach = min(max(distance / 2, 0.05), 0.7)
    edges = tuple(
        "upper" if place >= end - tolerance else "lower" if place <= tolerance else None
        for place, end in zip(t, width, strict=True)
    )
    return Search(low * np.exp(t), at(t), edges, low * np.exp(np.array(list(seen))), np.array(list(seen.values())))


def _finite(value: float) -> float:
    return math.inf if math.isnan(value) else float(value)


def _below(value: float, other: float) -> bool:
    return value < other and (math.isinf(other) or other - value > _TIE * abs(other))


def _best(places: list[float], at: Callable[[float], float]) -> float:
    best = places[-1]
    for t in reversed(places):
        if _below(at(t), at(best)):
            best = t
    return best


def _valleys(grid: list[float], at: Callable[[float], float]) -> list[tuple[float, float, float]]:
    """Brackets around the local minima of the scan that could hide the global one."""
    least = at(_best(grid, at))
    brackets = []
    for k, t in enumerate(grid):
        left, right = grid[max(k - 1, 0)], grid[min(k + 1, len(grid) - 1)]
        near, far = sorted((at(left), at(right)))
        if at(t) <= near and _below(at(t), far) and at(t) - least <= (far - at(t)) / 2:
            brackets.append((left, t, right))
    return sorted(brackets, key=lambda bracket: at(bracket[1]))[:_VALLEYS_REFINED]


def _vertex(points: list[float], at: Callable[[float], float]) -> float:
    """Where the parabola through three points is least; NaN if it has no minimum."""
    a, b, c = sorted(points)
    rise, fall = (at(c) - at(b)) / (c - b), (at(b) - at(a)) / (b - a)
    return (a + b) / 2 - fall * (c - a) / (2 * (rise - fall)) if 0 < rise - fall < math.inf else math.nan


def _refine(at: Callable[[float], float], left: float, best: float, right: float, tolerance: float) -> None:
    """Successive parabolas, with golden sections where they fail. `at` keeps what is found."""
    if best in (left, right):
        inside = best + (left + right - 2 * best) * 0.05
        if not _below(at(inside), at(best)):
            return
        best = inside
    points = [left, best, right]
    for _ in range(30):
        t = _vertex(sorted(points, key=at)[:3], at)
        if right - left < 2 * tolerance or (abs(t - best) < tolerance and len(points) > 4):
            return
        if not left < t < right or abs(t - best) < tolerance / 4:
            t = best + _GOLDEN * (right - best if right - best > best - left else left - best)
        points.append(t)
        if at(t) < at(best):
            left, right, best = (best, right, t) if t > best else (left, best, t)
        else:
            left, right = (left, t) if t > best else (t, right)


def _basin(at: Callable[[np.ndarray], float], box: np.ndarray, width: np.ndarray, step: float) -> np.ndarray:
    corner, sides = box[0], box[1] - box[0]
    diagonal = np.linspace(0, 1, math.ceil(sides.max() / step - 1e-9) + 1).tolist()
    t = corner + sides * _best(diagonal, lambda share: at(corner + sides * share))
    for axis, unit in enumerate(np.eye(len(t))):
        # A column that does not matter has its best bandwidth far off, beyond any local step.
        rest = t * (1 - unit)
        places = sorted({max(t[axis] - step, 0), t[axis], min(t[axis] + step, width[axis]), width[axis]})
        t = rest + unit * _best(places, lambda place: at(rest + unit * place))  # noqa: B023
    # Detail along one column is lost on the diagonal, where narrow windows along all the others hold too few rows.
    for axis in np.flatnonzero(t > corner + 2 * step).tolist():
        narrow = np.where(np.arange(len(t)) == axis, corner, t)
        t = narrow if _below(at(narrow), at(t)) else t
    return t


def _newton_step(at: Callable[[np.ndarray], float], t: np.ndarray, width: np.ndarray, reach: float) -> np.ndarray:
    """The best of `t`, its neighbours along each axis, and the step that their parabolas suggest."""
    candidates, target = [t], t.copy()
    for axis, unit in enumerate(np.eye(len(t))):
        gap = min(reach, width[axis] / 2)
        if gap < 1e-9:
            continue
        rest = t * (1 - unit)
        side = 1 if t[axis] < gap else -1 if t[axis] > width[axis] - gap else 0
        places = [min(max(t[axis] + (k + side) * gap, 0), width[axis]) for k in (-1, 0, 1)]

        def along(place: float, rest: np.ndarray = rest, unit: np.ndarray = unit) -> float:
            return at(rest + unit * place)

        best = _best(places, along)
        vertex = _vertex(places, along) if places[0] < places[1] < places[2] else math.nan
        aim = t[axis] + 4 * (best - t[axis]) if math.isnan(vertex) else vertex
        target[axis] = min(max(aim, t[axis] - 4 * gap, 0), t[axis] + 4 * gap, width[axis])
        candidates.append(rest + unit * best)
    candidates.append(target)
    if at(target) > min(map(at, candidates[:-1])):
        candidates.append((t + target) / 2)
    least = min(candidates, key=at)
    return least if _below(at(least), at(t)) else t
