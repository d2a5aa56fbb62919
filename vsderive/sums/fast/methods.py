"""Choose a method for the sums at given points, and mend what it cannot do accurately."""

from functools import cached_property
from typing import Protocol

import numpy as np

from vsderive.sums.fast.boxes import Ladder
from vsderive.sums.fast.compact_line import CompactLine
from vsderive.sums.fast.gaussian_line import GaussianLine
from vsderive.sums.fast.lattice import HIGHEST_POWER
from vsderive.sums.fast.patches import FEWEST_QUERIES, Patches
from vsderive.sums.fast.plan import Plan
from vsderive.sums.fast.sample import Sample
from vsderive.sums.fast.tree import Tree
from vsderive.sums.terms import frozen, rows_of

_SMALL_SAMPLE, _FEW_PAIRS = 2000, 150_000  # rows, and their pairs with queries, for which the tree is the quickest


class Method(Protocol):
    def sums(self, points: np.ndarray, h: np.ndarray, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
        """The basic terms with the log scale as a last row, and the queries at which they are not accurate."""


class Methods:
    """A sample and the structures built on it, which every kernel and bandwidth shares."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        ladder = Ladder(sample)
        self.gaussian_line, self._compact_line = GaussianLine(ladder), CompactLine(ladder)

    @cached_property
    def tree(self) -> Tree:
        return Tree(self.sample)

    @cached_property
    def _patches(self) -> Patches:
        return Patches(self.tree)

    def choose(self, points: np.ndarray, h: np.ndarray, plan: Plan) -> Method | None:
        """None stands for the tree."""
        count, columns, queries = self.sample.design.count, self.sample.design.columns, len(points)
        if columns > 3 or (count <= _SMALL_SAMPLE and queries * count <= _FEW_PAIRS):
            return None
        if columns == 1:
            return self._compact_line if plan.shape.compact else self.gaussian_line
        if plan.degree > HIGHEST_POWER or queries < FEWEST_QUERIES or queries * count < 400 * (queries + count):
            return None
        return None if plan.shape.compact and (columns == 3 or not plan.rough) else self._patches

    def sums(self, method: Method | None, points: np.ndarray, h: np.ndarray, plan: Plan) -> np.ndarray:
        """The basic terms, with the log scale as a last row."""
        if method is None:
            return self.tree.sums(points, h, plan)
        out, failed = method.sums(points, h, plan)
        if len(failed):
            distinct, copies = _distinct(points, h, failed)
            out[:, failed] = self.tree.sums(frozen(points[distinct]), rows_of(h, distinct), plan)[:, copies]
        return out


def _distinct(points: np.ndarray, h: np.ndarray, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray | slice]:
    """Tied queries can be most of a large sample, each with much of it in reach, so only one of each is summed."""
    if len(queries) <= 256:
        return queries, slice(None)
    places = np.column_stack([points[queries], np.broadcast_to(h, points.shape)[queries]])
    _, first, copies = np.unique(places.view(f"V{places.strides[0]}")[:, 0], return_index=True, return_inverse=True)
    return queries[first], copies
