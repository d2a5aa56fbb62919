"""Direct sums over the leaves of a k-d tree that are in reach. It serves any kernel and any number of columns.

Nothing is approximated and nothing cancels, so the other methods fall back on it.
"""

import math

import numpy as np

from vsderive.sums.fast.compiling import compiled, inner, workspace
from vsderive.sums.fast.plan import TILE, Plan, Program
from vsderive.sums.fast.sample import LEAF, Sample
from vsderive.sums.fast.simd import LANES
from vsderive.sums.fast.threads import in_chunks
from vsderive.sums.fast.tile import (
    FAR,
    SATURATED,
    add_tile,
    clear_sums,
    compact_tile,
    discount,
    gaussian_tile,
    read_sum,
)

_NO_SKIPS, _NO_SHARES = np.empty(0, dtype=np.intp), np.empty(0)


class Tree:
    """Node k has children 2k and 2k + 1, and `boxes[k]` holds its least and greatest corner."""

    def __init__(self, sample: Sample) -> None:
        self.design, self.table = sample.design, sample.table
        leaves = 1 << ((self.table.shape[1] - LANES - 1) // LEAF).bit_length()
        self.boxes = np.empty((2 * leaves, 2, self.design.columns))
        _fill_boxes(self.table, self.boxes)

    def sums(
        self,
        points: np.ndarray,
        h: np.ndarray,
        plan: Plan,
        skips: np.ndarray = _NO_SKIPS,
        shares: np.ndarray = _NO_SHARES,
    ) -> np.ndarray:
        """The basic terms, and the log scale as a last row. Query q counts only shares[q] of observation skips[q]."""
        out, columns = np.empty((len(plan.basics) + 1, len(points))), self.design.columns
        tree = self.table, self.boxes, 1 if columns < 3 else TILE // LEAF, self.design.reach_squared(plan)

        def job(start: int, stop: int) -> None:
            scratch = workspace(plan.workspace_size), np.empty((4, columns)), np.empty((64, 2))
            _tree_sums(*tree, points, h, skips, shares, plan.program, start, stop, *scratch, out)

        in_chunks(job, len(points), 300 + self.design.count * 0.1 ** max(3 - columns, 0))
        return out


@compiled
def _fill_boxes(table: np.ndarray, boxes: np.ndarray) -> None:
    """From the leaves up. An empty node has its least corner at infinity."""
    count, leaves = table.shape[1] - LANES, len(boxes) // 2
    for node in range(len(boxes) - 1, 0, -1):
        for axis in range(boxes.shape[2]):
            low, high = math.inf, -math.inf
            if node >= leaves:
                start = (node - leaves) * LEAF
                for i in range(start, start + LEAF if start + LEAF < count else count):
                    x = table[axis, i]
                    low, high = x if x < low else low, x if x > high else high
            else:
                for child in range(2 * node, 2 * node + 2):
                    least, most = boxes[child, 0, axis], boxes[child, 1, axis]
                    low, high = least if least < low else low, most if most > high else high
            boxes[node, 0, axis], boxes[node, 1, axis] = low, high


@inner
def _gap(boxes: np.ndarray, node: int, place: np.ndarray, breaks: np.ndarray) -> float:
    """The squared distance to a node's box in bandwidths; infinite if it is empty or outside a compact window."""
    total = 0.0 if boxes[node, 0, 0] < math.inf else math.inf
    for axis in range(place.shape[1]):
        low = (boxes[node, 0, axis] - place[0, axis]) * place[2, axis]
        high = (boxes[node, 1, axis] - place[0, axis]) * place[2, axis]
        if len(breaks) > 0 and (low > breaks[len(breaks) - 1] + 1e-9 or high < breaks[0] - 1e-9):
            return math.inf
        gap = low if low > -high else -high
        gap = gap if gap > 0 else 0.0
        total += gap * gap if gap < 1e30 else 1e60
    return total


@inner
def _walk(
    table: np.ndarray,
    boxes: np.ndarray,
    leaves_at_once: int,
    reach: float,
    place: np.ndarray,
    skip: int,
    share: float,
    program: Program,
    work: np.ndarray,
    stack: np.ndarray,
) -> float:
    """Sum over the leaves in reach, the nearer child first, and return the least squared distance.

    The stack holds nodes with their squared distances.
    """
    count, tile = table.shape[1] - LANES, LEAF * leaves_at_once
    lowest = (len(boxes) // 2 + leaves_at_once - 1) // leaves_at_once
    for axis in range(place.shape[1]):
        place[2, axis] = 1 / place[1, axis]
    nearest, depth = FAR / 2, 1
    stack[0, 0], stack[0, 1] = 1.0, 0.0
    clear_sums(program, work)
    while depth > 0:
        depth -= 1
        node, gap = int(stack[depth, 0]), stack[depth, 1]
        if gap > nearest * (1 + 1e-14) + reach or (gap >= SATURATED and nearest < FAR / 2):
            continue
        if node < lowest:
            left, right = _gap(boxes, 2 * node, place, program.breaks), _gap(boxes, 2 * node + 1, place, program.breaks)
            top, below = (depth, depth + 1) if right < left else (depth + 1, depth)
            stack[top, 0], stack[top, 1], stack[below, 0], stack[below, 1] = 2 * node, left, 2 * node + 1, right
            depth += 2
            continue
        start = (node - lowest) * tile
        size = tile if start + tile < count else count - start
        if len(program.breaks):
            compact_tile(table, start, size, place, program, work)
        else:
            nearest = gaussian_tile(table, start, size, place, skip if share == 0 else -1, nearest, program, work)
        if start <= skip < start + size:
            discount(work, skip - start, share)
        add_tile(table, start, size, program, work)
    return nearest


@compiled
def _tree_sums(
    table: np.ndarray,
    boxes: np.ndarray,
    leaves_at_once: int,
    reach: float,
    points: np.ndarray,
    h: np.ndarray,
    skips: np.ndarray,
    shares: np.ndarray,
    program: Program,
    first: int,
    last: int,
    work: np.ndarray,
    place: np.ndarray,
    stack: np.ndarray,
    out: np.ndarray,
) -> None:
    for q in range(first, last):
        skip, share = (skips[q], shares[q]) if len(skips) else (-1, 1.0)
        zoom = 1.0
        for axis in range(place.shape[1]):
            place[0, axis], place[1, axis] = points[q, axis], h[q if len(h) > 1 else 0, axis]
        for _ in range(32):
            nearest = _walk(table, boxes, leaves_at_once, reach, place, skip, share, program, work, stack)
            if not SATURATED <= nearest < FAR / 2:
                break
            # The query is so far away that U was capped, which hides the nearest observations. Only those count, and
            # that stays so under a far wider h, so the walk is repeated with one.
            zoom *= 1e20
            for axis in range(place.shape[1]):
                place[1, axis] *= 1e20
        for basic in range(len(program.outputs)):
            out[basic, q] = read_sum(program, work, basic)
        distance = nearest * zoom * zoom if nearest < FAR / 2 else 0.0
        out[len(program.outputs), q] = -0.5 * (distance if distance < FAR else FAR)
