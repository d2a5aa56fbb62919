"""The interface to the sums."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from vsderive.shape import Shape
from vsderive.sums import compiler
from vsderive.sums.observations import Observations, Positions, positions_of
from vsderive.sums.plain import PlainRoute, seconds_for
from vsderive.sums.terms import EXACT, Bandwidth, Criterion, Sums, Term, frozen

if TYPE_CHECKING:
    from vsderive.sums.fast.route import FastRoute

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
        self.shape = shape
        self._observations = _observations(positions_of(X, weights, removed), channels)

    def with_shape(self, shape: Shape) -> KernelSums:
        """The same sample and structures under another kernel."""
        other = copy.copy(self)
        other.shape = shape
        return other

    def with_channels(self, channels: Channels) -> KernelSums:
        """Other channels at the same positions, which are not sorted again."""
        other = copy.copy(self)
        other._observations = _observations(self._observations.positions, channels)
        return other

    def at(self, queries: ArrayLike, h: Bandwidth, terms: Sequence[Term]) -> Sums:
        """The sums at each query."""
        points = self._points(queries)
        return self._route(len(points), terms).at(points, h, tuple(terms))

    def at_data(
        self, h: Bandwidth, terms: Sequence[Term], rows: ArrayLike | None = None, *, leave_out: bool = True
    ) -> Sums:
        """The sums at X[rows], each without its own observation unless `leave_out` is false. Nothing cancels."""
        count = len(self._observations.positions.X)
        index = np.arange(count) if rows is None else np.asarray(rows)
        index = np.flatnonzero(index) if index.dtype == bool else index.astype(np.intp) % count
        return self._route(len(index), terms).at_rows(index, h, tuple(terms), leave_out)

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

        With no terms, the function is taken to do costly work of its own, and is interpolated for fewer queries.
        """
        requests = [(width, tuple(wanted)) for width, wanted in [(h, terms), *also]]
        points = self._points(queries)
        route = self._route(len(points) if terms else 0, *(wanted for _, wanted in requests))
        return route.map(function, points, requests, scale, tolerance)

    def total(
        self,
        function: Callable[..., np.ndarray],
        terms: Sequence[Term],
        *,
        quadratic: bool = False,
        leave_out: bool = True,
        where: np.ndarray | None = None,
        scale: np.ndarray | float = 0.0,
    ) -> Total:
        """The sum of weight * where * function(sums) over the observations, as a function of the bandwidth.

        The function is as for `map`. With channels, panels need the promise that it is `quadratic`: that it uses only
        channel 0, and is a polynomial of degree at most 2 in the observation's own value.
        """
        where = None if where is None else np.asarray(where)
        return Total(self, Criterion(function, tuple(terms), quadratic, leave_out, where, scale))

    def neighbour_distance(self, queries: ArrayLike, k: int, units: ArrayLike = 1.0) -> np.ndarray:
        """The distance to the k-th nearest row of positive weight, in the maximum norm, with `units` on each axis."""
        points = self._points(queries)
        return self._route(len(points), ()).neighbour_distance(points, k, np.asarray(units, float))

    def nodes(self, width: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Stand-ins for a sample in one column: rising positions, weights, and the weights times each channel.

        The observations in each crowded box, at most `width` across, are replaced by 24 nodes with the same moments. A
        sum of any function that is smooth on that scale is then the same to rounding error. A weight can be negative.
        """
        if self._observations.positions.X.shape[1] != 1:
            raise ValueError("only a sample in one column has nodes")
        table = self._route(1, ()).nodes(width)
        return table[0], table[1], table[2:]

    def _points(self, queries: ArrayLike) -> np.ndarray:
        return frozen(np.reshape(queries, (-1, self._observations.positions.X.shape[1])))

    def _route(self, queries: int, *requests: Sequence[Term]) -> PlainRoute | FastRoute:
        """The plain sums if they can afford to take each list of terms at so many points, and else the fast ones."""
        rows, columns = self._observations.positions.X.shape
        if compiler.allowance.spend(rows, (seconds_for(rows, columns, queries, terms) for terms in requests)):
            return PlainRoute(self._observations, self.shape)
        return compiler.loaded().FastRoute(self._observations, self.shape)


class Total:
    """Call it with a bandwidth. See `KernelSums.total`."""

    def __init__(self, engine: KernelSums, criterion: Criterion) -> None:
        self._engine, self._criterion = engine, criterion
        self._fast: Callable[[list[Bandwidth], bool], np.ndarray] | None = None
        where, rows = criterion.where, len(engine._observations.positions.X)
        self._scored = rows if where is None else int(np.count_nonzero(where))

    def __call__(self, h: Bandwidth, exact: bool = True) -> Any:
        """The total: a number, or one for each row of the function's value.

        With `exact=False`, a large sample uses panels even where the function is slightly rough, as it is under a
        compact kernel. The error is then far below a criterion's sampling noise, which is enough for a search.
        """
        return self.many([h], exact=exact)[0]

    def many(self, bandwidths: Sequence[Bandwidth] | np.ndarray, *, exact: bool = True) -> np.ndarray:
        choices = list(bandwidths)
        if self._fast is None:
            route = self._engine._route(self._scored * len(choices), self._criterion.terms)
            if isinstance(route, PlainRoute):
                return route.totals(self._criterion, choices)
            self._fast = route.totals(self._criterion)
        return self._fast(choices, exact)


def _observations(positions: Positions, channels: Channels) -> Observations:
    stacked = channels[0] if len(channels) == 1 else channels
    return Observations(positions, frozen(np.reshape(stacked, (len(channels), len(positions.X)))))
