"""Cut sorted points into panels on which a function of the sums is a polynomial, to within a tolerance."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from vsderive.shape import Shape
from vsderive.sums.fast.chebyshev import NARROWEST, NODES, Nodes, dyadic_runs, expand_runs
from vsderive.sums.terms import Bandwidth, bandwidths_at

BLOCK = 1 << 15
"""Points in one call of a caller's function: its temporaries then stay in the cache."""
FEWEST_POINTS = 2500
"""Under this many, panels cost more than they save."""

_SMALLEST_PANEL = 2 * NODES
_PARTS, _ROUNDS = 5, 12

Attempt = Callable[[Nodes, np.ndarray], np.ndarray]
"""Given nodes and their panels, use the panels that can be interpolated, and say which those are."""


def first_panels(x: np.ndarray, bandwidths: Sequence[Bandwidth], shape: Shape, tag: int = 0) -> np.ndarray:
    """(3, panels): start, stop and tag of runs of x that are about as wide as the kernel."""
    some = x[len(x) // 32 :: len(x) // 16 + 1, None]
    typical = min(
        float(np.sort(bandwidths_at(h, some), axis=None)[len(some) // 4 if callable(h) else 0]) for h in bandwidths
    )
    width = typical * (0.8 * shape.radius if shape.compact else 2.5)
    edges = dyadic_runs(x, max(int(np.frexp(width)[1]) - 1, -1000))
    return np.array([edges[:-1], edges[1:], np.full(len(edges) - 1, tag)])


def short_panels(x: np.ndarray, bandwidths: Sequence[Bandwidth], shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Runs of a few hundred of the x: those that are narrow beside a compact kernel's window, and the rest."""
    size = min(max(len(x) // 2000, 128), 512)
    starts = np.arange(0, len(x), size)
    panels = np.array([starts, np.minimum(starts + size, len(x)), 0 * starts])
    widths = x[panels[1] - 1] - x[starts]
    narrow = np.all([widths < 0.1 * shape.radius * bandwidths_at(h, x[starts, None])[:, 0] for h in bandwidths], axis=0)
    return panels[:, narrow], panels[:, ~narrow]


def refine(x: np.ndarray, panels: np.ndarray, attempt: Attempt) -> np.ndarray:
    """Attempt the crowded panels, splitting those that fail. Returns the panels left to be done point by point."""
    left = []
    for _ in range(_ROUNDS):
        low, high = x[panels[0]], x[panels[1] - 1]
        worthwhile = (panels[1] - panels[0] >= _SMALLEST_PANEL) & (
            (high - low > NARROWEST * np.abs(low)) | (low == high)
        )
        left.append(panels[:, ~worthwhile])
        panels, low, high = panels[:, worthwhile], low[worthwhile], high[worthwhile]
        done = np.empty(len(low), dtype=bool)
        for part in blocks(len(low), BLOCK // NODES):
            with np.errstate(all="ignore"):  # nodes can fall where the function is not defined
                done[part] = attempt(Nodes(low[part], high[part]), np.ascontiguousarray(panels[:, part]))
        split = ~done & (panels[1] - panels[0] >= 8 * _SMALLEST_PANEL) & (low < high)
        left.append(panels[:, ~done & ~split])
        panels = panels[:, split]
        if not panels.size:
            break
        # Cuts at multiples of a power of two let the parts reuse moments collected for such boxes.
        unit = np.ldexp(1.0, np.frexp((high - low)[split])[1] - 2)
        cuts = x.searchsorted((np.floor(low[split] / unit) + np.arange(1, _PARTS)[:, None]) * unit)
        edges = np.concatenate([panels[:1], np.minimum(cuts, panels[1]), panels[1:2]])
        panels = np.array([edges[:-1].T.ravel(), edges[1:].T.ravel(), panels[2].repeat(_PARTS)])
        panels = panels[:, panels[1] > panels[0]]
    return np.concatenate([*left, panels], axis=1)


def fit_series(
    nodes: Nodes, values: np.ndarray, scale: np.ndarray | float, tolerance: np.ndarray | float, judged: int = 3
) -> tuple[np.ndarray, np.ndarray]:
    """Chebyshev series through values, (outputs, prototypes, panels, nodes), and which of them have converged.

    That is told by the last `judged` coefficients.
    """
    series = nodes.series(values - values[..., :1])  # so that a constant, such as a flag, comes back exactly
    series[..., 0] += values[..., 0]
    sizes = np.abs(values)
    size = np.maximum(np.minimum(sizes.max(axis=-1), 100 * sizes.min(axis=-1)), np.reshape(scale, (-1, 1, 1)))
    tail = np.abs(series[..., -judged:]).max(axis=-1)
    return series, ((tail <= tolerance * size) & (tail < np.inf)).all(axis=0)


def block_size(columns: int) -> int:
    """With several columns each call has a cost that grows with n, so there are fewer."""
    return BLOCK if columns == 1 else 16 * BLOCK


def blocks(count: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def points_of(panels: np.ndarray, columns: int = 1) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Blocks of the indices in some panels, with their tags."""
    panels = panels[:, np.lexsort((panels[0], panels[2]))]
    ends = (panels[1] - panels[0]).cumsum()
    for block in blocks(int(ends[-1]) if len(ends) else 0, block_size(columns)):
        first, last = ends.searchsorted(block.start, side="right"), ends.searchsorted(block.stop)
        starts, stops, tags = panels[:, first : last + 1].copy()
        starts[0] = stops[0] - (ends[first] - block.start)
        stops[-1] -= ends[last] - block.stop
        yield expand_runs(starts, stops), tags.repeat(stops - starts)
