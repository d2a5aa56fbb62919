"""The interface to the sums."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vsderive.shape import Shape
from vsderive.sums.compiling import frozen
from vsderive.sums.mapping import Mapping
from vsderive.sums.methods import Methods
from vsderive.sums.neighbours import neighbour_distance
from vsderive.sums.panels import EXACT
from vsderive.sums.probes import Evaluator
from vsderive.sums.sample import Design, Sample
from vsderive.sums.terms import Bandwidth, Sums, Term
from vsderive.sums.total import Form, Total

Channels = Sequence[np.ndarray] | np.ndarray


class KernelSums:
    """Exact kernel sums over one sample. What is built for one bandwidth is reused for the next.

    Errors are about 1e-13 of the sum of weight * |K|, times the size of the channel.

    Args:
        X: (n, p), or (n,). Finite. It is not copied, so it must not change afterwards.
        channels: Arrays of length n, such as y, that a `Term` can weight the kernel with.
        shape: The kernel on one axis.
        weights: Frequencies, at least one of them positive.
        removed: How much of each row's weight is left out in leave-one-out sums. The default is one copy.
    """

    def __init__(
        self,
        X: np.ndarray,
        channels: Channels,
        shape: Shape,
        weights: np.ndarray | None = None,
        removed: np.ndarray | None = None,
    ) -> None:
        design = Design(np.reshape(X, (len(X), -1)), np.empty(0) if weights is None else weights)
        if removed is None and design.weights.size and design.weights.min() < 1:
            removed = np.minimum(design.weights, 1.0)
        self._evaluator = Evaluator(_methods(design, channels), shape, 1.0 if removed is None else frozen(removed))

    @property
    def shape(self) -> Shape:
        return self._evaluator.shape

    def with_shape(self, shape: Shape) -> KernelSums:
        """The same sample and structures under another kernel."""
        return self._with(shape=shape)

    def with_channels(self, channels: Channels) -> KernelSums:
        """Other channels at the same positions, which are not sorted again."""
        return self._with(methods=_methods(self._design, channels))

    def at(self, queries: ArrayLike, h: Bandwidth, terms: Sequence[Term]) -> Sums:
        """The sums at each query."""
        return self._evaluator.sums(self._evaluator.at_points(self._points(queries)), h, tuple(terms))

    def at_data(
        self, h: Bandwidth, terms: Sequence[Term], rows: ArrayLike | None = None, *, leave_out: bool = True
    ) -> Sums:
        """The sums at X[rows], each without its own observation unless `leave_out` is false. Nothing cancels."""
        index = np.arange(self._design.count)[slice(None) if rows is None else np.asarray(rows)]
        return self._evaluator.sums(self._evaluator.at_rows(index, leave_out), h, tuple(terms))

    def map(
        self,
        function: Callable[..., np.ndarray],
        queries: ArrayLike,
        h: Bandwidth,
        terms: Sequence[Term],
        *,
        scale: np.ndarray | float = 0.0,
        tolerance: float = EXACT,
        also: Sequence[tuple[Bandwidth, Sequence[Term]]] = (),
    ) -> np.ndarray:
        """function(sums) at each query, (m,) or (k, m).

        The function must treat each point on its own. It is called on blocks of queries, and on interpolation nodes
        where that reproduces it to `tolerance` times its size, or times `scale` (a number, or one for each row) if
        that is larger. A bandwidth given as a function is interpolated with it, so one that has narrow spikes must
        be given as an array. Each further (h, terms) in `also` gives the function one more argument.
        """
        requests = [(width, tuple(wanted)) for width, wanted in [(h, terms), *also]]
        return Mapping(self._evaluator, function, requests, scale, tolerance).at_queries(self._points(queries))

    def total(
        self,
        function: Callable[..., np.ndarray],
        terms: Sequence[Term],
        *,
        form: Form = "general",
        leave_out: bool = True,
        where: np.ndarray | None = None,
        scale: np.ndarray | float = 0.0,
        also: Sequence[Sequence[Term]] = (),
    ) -> Total:
        """The sum of weight * where * function(sums) over the observations, as a function of the bandwidth.

        The function is as for `map`. With channels, panels need a promise about how it depends on the observation:
        "quadratic" if it uses only channel 0 and is a polynomial of degree at most 2 in the observation's own
        value; "classes" if the channels are indicators, with at most one 1 in a row.
        """
        wanted = [tuple(some) for some in (terms, *also)]
        return Total(
            self._evaluator, function, wanted, form, leave_out, None if where is None else np.asarray(where), scale
        )

    def neighbour_distance(self, queries: ArrayLike, k: int, units: ArrayLike = 1.0) -> np.ndarray:
        """The distance to the k-th nearest row of positive weight, in the maximum norm, with `units` on each axis."""
        return neighbour_distance(self._evaluator.methods.sample, self._points(queries), k, np.asarray(units, float))

    @property
    def _design(self) -> Design:
        return self._evaluator.methods.sample.design

    def _points(self, queries: ArrayLike) -> np.ndarray:
        return frozen(np.reshape(queries, (-1, self._design.columns)))

    def _with(self, **changes: Any) -> KernelSums:
        other = copy.copy(self)
        other._evaluator = replace(self._evaluator, **changes)
        return other


def _methods(design: Design, channels: Channels) -> Methods:
    stacked = channels[0] if len(channels) == 1 else channels
    return Methods(Sample(design, np.reshape(stacked, (len(channels), design.count))))
