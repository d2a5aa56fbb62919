"""Sums over the data of a function of the sums, such as a cross-validation criterion.

In one column the function is interpolated on panels, and its sum over a panel is then a dot product with the
panel's Chebyshev moments. Those are kept, so further bandwidths cost a time that does not depend on n.
"""

from dataclasses import replace

import numpy as np

from vsderive.sums.fast.chebyshev import NODES, Nodes
from vsderive.sums.fast.panels import (
    FEWEST_POINTS,
    first_panels,
    fit_series,
    points_of,
    refine,
)
from vsderive.sums.fast.probes import Evaluator, Probes
from vsderive.sums.fast.scored import Scored
from vsderive.sums.terms import EXACT, Bandwidth, Criterion, bandwidths_at, varies_by_row

_ALWAYS_EXACT = 5000  # up to this many observations, even a search gets exact totals
_SEARCH_TOLERANCE = {"gaussian": 1e-7, "compact": 1e-4}


class Totals:
    """The totals of one criterion. It keeps the moments that it has taken."""

    def __init__(self, evaluator: Evaluator, criterion: Criterion) -> None:
        self._evaluator, self._function, self._terms = evaluator, criterion.function, criterion.terms
        self._leave_out, self._scale = criterion.leave_out, criterion.scale
        self._sample = evaluator.methods.sample
        self._quadratic = criterion.quadratic and len(self._sample.channels) > 0
        self._scored = Scored(self._sample, criterion.where, evaluator.removed)
        self._shape: tuple[int, ...] = ()

    def __call__(self, choices: list[Bandwidth], exact: bool) -> np.ndarray:
        """One total for each choice of bandwidth."""
        columns = self._sample.design.columns
        if columns > 1 or any(varies_by_row(h, columns) for h in choices):
            return np.array([self._totals([choice], exact)[0] for choice in choices])
        return self._totals(choices, exact)

    def _totals(self, choices: list[Bandwidth], exact: bool) -> np.ndarray:
        count, tags = len(self._scored.rows), np.arange(len(choices))
        everything = np.array([0 * tags, 0 * tags + count, tags])
        # With several columns it is the whole sample that sets the cost, however few of its rows are scored.
        design = self._sample.design
        searching = not exact and (count if design.columns == 1 else design.count) > _ALWAYS_EXACT
        tolerance = self._tolerance(choices, searching)
        if tolerance is None:
            totals = self._pointwise(choices, everything, searching and design.columns > 1)
        else:
            totals, gross = self._by_panels(choices, tolerance)
            # With almost no noise in y, a squared error is a small difference of large parts, so it is summed directly.
            lost = np.any(np.abs(totals) < (1e-10 if searching else 1e-5) * gross, axis=1)
            if self._quadratic and lost.any():
                totals[lost] = self._pointwise(choices, everything[:, lost])[lost]
        return totals.reshape(len(choices), *self._shape) if count else np.zeros(len(choices))

    def _tolerance(self, choices: list[Bandwidth], searching: bool) -> float | None:
        """How closely panels must fit, or None if they cannot be used."""
        count, compact = len(self._scored.rows), self._evaluator.shape.compact
        if self._sample.design.columns > 1 or count * len(choices) < FEWEST_POINTS or varies_by_row(choices[0], 1):
            return None
        if (len(self._sample.channels) and not self._quadratic) or (self._leave_out and self._scored.removed is None):
            return None
        if not searching:
            return None if compact else EXACT
        return _SEARCH_TOLERANCE["compact" if compact else "gaussian"]

    def _by_panels(self, choices: list[Bandwidth], tolerance: float) -> tuple[np.ndarray, np.ndarray]:
        """The totals, (choices, outputs), and the sizes of the parts that went into them."""
        x, parts, rough = self._scored.x, [], tolerance == _SEARCH_TOLERANCE["compact"]

        def attempt(nodes: Nodes, panels: np.ndarray) -> np.ndarray:
            probes = self._evaluator.at_nodes(
                nodes.x.ravel(), self._scored.prototypes, self._scored.removed if self._leave_out else None
            )
            values = self._call(choices, probes, panels[2].repeat(NODES), rough).reshape(
                -1, probes.repeats, *nodes.x.shape
            )
            # Under a kernel with jumps, a fit jumps by a share of its standard error wherever an observation enters
            # the window. No narrower panel would cure that, so it is tolerated.
            allowed = (
                0.2 / np.sqrt(panels[1] - panels[0]) if rough and not self._evaluator.shape.edge_order else tolerance
            )
            series, converged = fit_series(nodes, values, self._scale, allowed)
            weights = self._scored.moments(panels)
            assert probes.doubt is not None
            absent = ~weights.any(axis=-1)
            series[:, absent] = 0.0
            done = (converged | absent).all(axis=0) & ~probes.doubt.reshape(-1, NODES).any(axis=1)
            shares = np.einsum("okpn,kpn->kop", series, weights)[..., done]
            parts.append([_by_tag(part, panels[2, done], len(choices)) for part in (shares.sum(0), abs(shares).sum(0))])
            return done

        start = [first_panels(x, [choice], self._evaluator.shape, tag) for tag, choice in enumerate(choices)]
        totals = self._pointwise(choices, refine(x, np.concatenate(start, axis=1), attempt))
        return totals + sum(part[0] for part in parts), sum((part[1] for part in parts), np.zeros((len(choices), 1)))

    def _pointwise(self, choices: list[Bandwidth], panels: np.ndarray, searching: bool = False) -> np.ndarray:
        totals = np.zeros((len(choices), 1))
        for index, tags in points_of(panels, self._sample.design.columns):
            rows = self._scored.rows[index].astype(np.intp)
            values = self._call(choices, self._evaluator.at_rows(rows, self._leave_out), tags, searching)
            totals = totals + _by_tag(values * self._scored.weights(rows), tags, len(choices))
        return totals

    def _call(self, choices: list[Bandwidth], probes: Probes, tags: np.ndarray, searching: bool = False) -> np.ndarray:
        h, evaluator = choices[0], replace(self._evaluator, searching=True) if searching else self._evaluator
        if len(choices) > 1:
            h = _by_choice(choices, probes.points[: len(tags)], tags)
        elif varies_by_row(h, probes.points.shape[1]):
            h = np.asarray(h)[probes.rows]
        values = np.asarray(self._function(evaluator.sums(probes, h, self._terms)), dtype=float)
        self._shape = values.shape[:-1]
        return values.reshape(-1, len(probes.points))


def _by_tag(values: np.ndarray, tags: np.ndarray, count: int) -> np.ndarray:
    """(tags, outputs): the sums of each row of values over the columns with each tag."""
    return values.sum(axis=1)[None] if count == 1 else np.array([np.bincount(tags, row, count) for row in values]).T


def _by_choice(bandwidths: list[Bandwidth], points: np.ndarray, tags: np.ndarray) -> np.ndarray:
    """The bandwidth at each point of one column, under the choice that its tag names."""
    if not any(map(callable, bandwidths)):
        return np.concatenate([np.asarray(h, dtype=float).ravel() for h in bandwidths])[tags]
    h = np.empty(points.shape)
    for tag in np.unique(tags):
        h[tags == tag] = bandwidths_at(bandwidths[tag], points[tags == tag])
    return h
