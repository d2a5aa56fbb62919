"""Functions on a product of panels, each held by its values at Gauss nodes, refined until they are polynomials."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from numpy.polynomial import legendre

from vsderive.risk.solution import NoAnswer

ORDER = 16
_MOST_POINTS = 3_000_000
_MOST_NODES_ON_AN_AXIS = 20_000

Edges = list[np.ndarray]
"""For each axis, the ends of its panels in rising order."""


@cache
def _gauss() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Nodes and weights on (0, 1), and the matrix that turns values at the nodes into Legendre coefficients."""
    nodes, weights = legendre.leggauss(ORDER)
    return (nodes + 1) / 2, weights / 2, np.linalg.inv(legendre.legvander(nodes, ORDER - 1))


@cache
def basis_at_nodes() -> np.ndarray:
    """(nodes, polynomials)."""
    return legendre.legvander(2 * _gauss()[0] - 1, ORDER - 1)


def nodes_between(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nodes and the weights of each panel, (panels, ORDER)."""
    nodes, weights, _ = _gauss()
    return low[:, None] + (high - low)[:, None] * nodes, (high - low)[:, None] * weights


def nodes_of(edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = nodes_between(edges[:-1], edges[1:])
    return nodes.ravel(), weights.ravel()


def coefficients(values: np.ndarray, axis: int) -> np.ndarray:
    """Each panel's Legendre coefficients in place of its values, along one axis of the array."""
    moved = np.moveaxis(values, axis, -1)
    series = moved.reshape(*moved.shape[:-1], -1, ORDER) @ _gauss()[2].T
    return np.moveaxis(series.reshape(moved.shape), -1, axis)


def integrals(values: np.ndarray, edges: Sequence[np.ndarray]) -> np.ndarray:
    """Over the last len(edges) axes."""
    for along in reversed(edges):
        values = values @ nodes_of(along)[1]
    return values


def resolved(
    functions: Callable[[Edges], np.ndarray],
    edges: Edges,
    tolerance: float,
    floor: Callable[[np.ndarray], np.ndarray] | None = None,
) -> tuple[Edges, np.ndarray, np.ndarray]:
    """Halve panels until each adds little to the error. Returns the edges, the values, and the integrated errors.

    `functions` gives an array of shape (functions, nodes on axis 0, ...). `tolerance` is relative to the integral of
    each one's size, or to `floor` of those integrals.
    """
    while True:
        counts = [ORDER * (len(along) - 1) for along in edges]
        if np.prod(counts) > _MOST_POINTS or max(counts) > _MOST_NODES_ON_AN_AXIS:
            raise NoAnswer("the scenario's functions are too rough, or their tails too long, for an exact MISE")
        values = functions(edges)
        if not np.isfinite(values).all():
            raise NoAnswer("a function of the scenario is not finite, so there is no exact MISE")
        sizes = integrals(np.abs(values), edges)
        allowed = tolerance * (sizes if floor is None else floor(sizes))
        errors = [_panel_errors(values, edges, axis) for axis in range(len(edges))]
        finer = []
        for along, error in zip(edges, errors, strict=True):
            middles = (along[:-1] + along[1:]) / 2
            halved = (error > allowed[:, None]).any(axis=0) & (np.diff(along) > 1e-13 * np.abs(middles))
            finer.append(np.union1d(along, middles[halved]))
        if all(len(new) == len(old) for new, old in zip(finer, edges, strict=True)):
            return edges, values, np.hstack(errors).sum(axis=1)
        edges = finer


def _panel_errors(values: np.ndarray, edges: Edges, axis: int) -> np.ndarray:
    """(functions, panels): the last two coefficients along one axis, integrated over each of its panels."""
    series = np.moveaxis(coefficients(values, 1 + axis), 1 + axis, 1)
    tails = np.abs(series[:, ORDER - 1 :: ORDER]) + np.abs(series[:, ORDER - 2 :: ORDER])
    return integrals(tails, edges[:axis] + edges[axis + 1 :]) * np.diff(edges[axis])
