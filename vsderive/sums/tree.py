"""Direct sums over the leaves of a k-d tree that are in reach. It serves any kernel and any number of columns.

Nothing is approximated and nothing cancels, so the other methods fall back on it.
"""

import math

import numpy as np

from vsderive.sums.compiling import compiled, inner, workspace
from vsderive.sums.plan import Plan, Program, plan_for
from vsderive.sums.sample import LEAF, Sample
from vsderive.sums.shape import Shape
from vsderive.sums.simd import LANES
from vsderive.sums.terms import Term
from vsderive.sums.threads import in_chunks
from vsderive.sums.tile import FAR, add_tile, clear_sums, compact_tile, discount, gaussian_tile, read_sum

_NO_SKIPS, _NO_SHARES = np.empty(0, dtype=np.intp), np.empty(0)
_WIDEST = 200.0  # the log of the largest widening


class Tree:
    """Node k has children 2k and 2k + 1, and `boxes[k]` holds its least and greatest corner."""

    def __init__(self, sample: Sample) -> None:
        self.design, self.table = sample.design, sample.table
        corners = self.table[: self.design.columns, :-LANES]
        starts = np.arange(0, corners.shape[1], LEAF)
        leaves = 1 << (len(starts) - 1).bit_length()
        self.boxes = np.empty((2 * leaves, 2, len(corners)))
        for side, (extreme, nothing) in enumerate(((np.minimum, np.inf), (np.maximum, -np.inf))):
            ends = self.boxes[:, side]
            ends[:] = nothing
            ends[leaves : leaves + len(starts)] = extreme.reduceat(corners, starts, axis=1).T
            for depth in reversed(range(leaves.bit_length() - 1)):
                children = ends[2 << depth : 4 << depth]
                extreme(children[::2], children[1::2], out=ends[1 << depth : 2 << depth])

    def sums(
        self,
        points: np.ndarray,
        h: np.ndarray,
        plan: Plan,
        skips: np.ndarray = _NO_SKIPS,
        shares: np.ndarray = _NO_SHARES,
    ) -> np.ndarray:
        """The basic terms, and the log scale as a last row. Query q counts only shares[q] of observation skips[q]."""
        return self._run(points, h, plan, skips, shares, 0.0)

    def widening(self, points: np.ndarray, h: np.ndarray, shape: Shape, effective: float) -> np.ndarray:
        """The least factor on h, at least 1, that makes (sum of K)**2 / (sum of K**2) reach `effective`."""
        plan = plan_for(shape, (Term(), Term(squared=True)), self.design.columns)
        return self._run(points, h, plan, _NO_SKIPS, _NO_SHARES, effective)[-1]

    def _run(
        self, points: np.ndarray, h: np.ndarray, plan: Plan, skips: np.ndarray, shares: np.ndarray, effective: float
    ) -> np.ndarray:
        out = np.empty((len(plan.basics) + 1, len(points)))
        reach, columns = self.design.reach_squared(plan.degree), self.design.columns

        def job(start: int, stop: int) -> None:
            scratch = workspace(plan.workspace_size), np.empty((2, columns)), np.empty(128, dtype=np.intp)
            tree = self.table, self.boxes, reach
            _tree_sums(*tree, points, h, skips, shares, effective, plan.program, start, stop, *scratch, out)

        in_chunks(job, len(points), 300 + self.design.count * min(1.0, 0.1 ** (3 - columns)))
        return out


@inner
def _gap(boxes: np.ndarray, node: int, place: np.ndarray, breaks: np.ndarray) -> float:
    """The squared distance to a node's box in bandwidths; infinite if it is empty or outside a compact window."""
    total = 0.0
    for axis in range(place.shape[1]):
        low = (boxes[node, 0, axis] - place[0, axis]) / place[1, axis]
        high = (boxes[node, 1, axis] - place[0, axis]) / place[1, axis]
        if low > high or (len(breaks) > 0 and (low > breaks[len(breaks) - 1] or high < breaks[0])):
            return math.inf
        gap = low if low > 0 else -high if high < 0 else 0.0
        total += gap * gap if gap < 1e30 else 1e60
    return total


@inner
def _walk(
    table: np.ndarray,
    boxes: np.ndarray,
    reach: float,
    place: np.ndarray,
    skip: int,
    share: float,
    program: Program,
    work: np.ndarray,
    stack: np.ndarray,
) -> float:
    """Sum over the leaves in reach, the nearer child first. Returns the log scale."""
    leaves, count, compact = len(boxes) // 2, table.shape[1] - LANES, len(program.breaks) > 0
    nearest, depth = FAR / 2, 1
    stack[0] = 1
    clear_sums(program, work)
    while depth > 0:
        depth -= 1
        node = stack[depth]
        if _gap(boxes, node, place, program.breaks) > nearest * (1 + 1e-14) + reach:
            continue
        if node < leaves:
            swap = _gap(boxes, 2 * node + 1, place, program.breaks) < _gap(boxes, 2 * node, place, program.breaks)
            stack[depth], stack[depth + 1] = 2 * node + 1 - swap, 2 * node + swap
            depth += 2
            continue
        start = (node - leaves) * LEAF
        size = LEAF if start + LEAF < count else count - start
        if compact:
            compact_tile(table, start, size, place, program, work)
        else:
            nearest = gaussian_tile(table, start, size, place, skip if share == 0 else -1, nearest, program, work)
        if start <= skip < start + size:
            discount(work, skip - start, share)
        add_tile(table, start, size, program, work)
    return -0.5 * nearest if nearest < FAR / 2 else 0.0


@compiled
def _tree_sums(
    table: np.ndarray,
    boxes: np.ndarray,
    reach: float,
    points: np.ndarray,
    h: np.ndarray,
    skips: np.ndarray,
    shares: np.ndarray,
    effective: float,
    program: Program,
    start: int,
    stop: int,
    work: np.ndarray,
    place: np.ndarray,
    stack: np.ndarray,
    out: np.ndarray,
) -> None:
    """With `effective` > 0, the last row gets the widening instead of the log scale: sharing a loop compiles faster."""
    for q in range(start, stop):
        skip, share = (skips[q], shares[q]) if len(skips) else (-1, 1.0)
        # The log of the widening is bracketed, and then found by regula falsi with the Illinois rule.
        trial, low, high, below, above, side, rounds = 0.0, 0.0, math.inf, 0.0, 0.0, 0, 0
        while True:
            for axis in range(place.shape[1]):
                place[0, axis], place[1, axis] = points[q, axis], h[q if len(h) > 1 else 0, axis] * math.exp(trial)
            last = _walk(table, boxes, reach, place, skip, share, program, work, stack)
            if effective == 0:
                break
            mass, square = read_sum(program, work, 0), read_sum(program, work, 1)
            size = mass * mass / square if square > 0 else 0.0
            excess = (size - effective) / (size + effective)
            if excess >= -1e-13:
                high, above, below, side = trial, excess, below * (0.5 if side > 0 else 1.0), 1
            else:
                low, below, above, side = trial, excess, above * (0.5 if side < 0 else 1.0), -1
            if high - low < 1e-12 or -1e-13 <= excess < 1e-13 or low > _WIDEST:
                last = math.exp(high if high < math.inf else low)
                break
            rounds += 1
            if high == math.inf:
                trial = 1.5 * low + 0.5
            else:
                trial = low + (high - low) * (below / (below - above) if rounds < 20 else 0.5)
        for basic in range(len(program.outputs)):
            out[basic, q] = read_sum(program, work, basic)
        out[len(program.outputs), q] = last
