"""A scenario's functions as piecewise polynomials, and their convolutions with kernels."""

from collections.abc import Callable, Sequence

import numpy as np
import sympy as sp
from numpy.polynomial.legendre import legvander

from vsderive.risk.legendre_grid import (
    ORDER,
    Edges,
    basis_at_nodes,
    coefficients,
    integrals,
    nodes_between,
    nodes_of,
    resolved,
)
from vsderive.risk.population import Population
from vsderive.risk.quadrature import Program, integrate
from vsderive.risk.sampling import Sampler
from vsderive.risk.solution import NoAnswer

_TOLERANCE = 3e-14
_NEGLIGIBLE = 1e-17  # a function in a tail, against its greatest value
_NODES_AT_ONCE = 256


def on_grid(program: Program, axes: Sequence[np.ndarray]) -> np.ndarray:
    """(outputs, nodes on axis 0, ...). Positions here are measured from the region's origin."""
    working = [np.arcsinh(x) if wide else x for x, wide in zip(axes, program.region.stretched, strict=True)]
    grid = np.array(np.meshgrid(*working, indexing="ij"))
    return program(grid.reshape(len(axes), -1)).reshape(-1, *grid.shape[1:])


class Tabulated:
    """Functions that are 0 outside the domain. `series` is (functions, coefficients on axis 0, ...)."""

    def __init__(self, formulas: Sequence[sp.Expr], population: Population) -> None:
        region = population.region
        program = Program(formulas, region, population.names)
        self.edges, values, _ = resolved(
            lambda edges: on_grid(program, [nodes_of(along)[0] for along in edges]),
            _first_edges(program, population),
            _TOLERANCE,
        )
        # Panels can step over a narrow feature. The adaptive quadrature, which reads the formulas, does not.
        labelled = {f"the mean of average {k + 1}, or of a product of two": each for k, each in enumerate(formulas)}
        checks = integrate(labelled, region, population.peaks, population.names)
        totals, sizes = integrals(values, self.edges), integrals(np.abs(values), self.edges)
        if any(
            abs(total - c.value) > c.error + 1e-10 * size for total, size, c in zip(totals, sizes, checks, strict=True)
        ):
            raise NoAnswer("the scenario has a feature too narrow for an exact MISE")
        self.series = values
        for axis in range(region.dim):
            self.series = coefficients(self.series, 1 + axis)


def _first_edges(program: Program, population: Population) -> Edges:
    """Quantiles of the design, and along an infinite axis steps that grow, as far as the functions matter."""
    region = population.region
    drawn = region.to_u(Sampler(population).points(2000, np.random.default_rng(0)))
    quantiles = np.quantile(drawn, np.linspace(0, 1, 16 // region.dim**2 + 1), axis=1).T
    ticks = [
        np.union1d(np.linspace(low, high, int(2 * (high - low)) if wide else 2), own)
        for low, high, wide, own in zip(region.low, region.high, region.stretched, quantiles, strict=True)
    ]
    offsets = [np.sinh(u) if wide else u for u, wide in zip(ticks, region.stretched, strict=True)]
    sizes = np.nan_to_num(np.abs(on_grid(program, offsets)), posinf=0)
    for axis in np.flatnonzero(region.stretched).tolist():
        sizes = np.moveaxis(np.moveaxis(sizes, 1 + axis, -1) * np.cosh(ticks[axis]), -1, 1 + axis)
    matters = (sizes > _NEGLIGIBLE * sizes.max(axis=tuple(range(1, sizes.ndim)), keepdims=True)).any(axis=0)
    edges = []
    for axis, u in enumerate(ticks):
        kept = np.flatnonzero(np.moveaxis(matters, axis, 0).reshape(len(u), -1).any(axis=1))
        first, last = np.where(region.unbounded[axis], [max(kept[0] - 1, 0), kept[-1] + 2], [0, len(u)])
        u = u[first:last]
        while region.dim == 1 and len(u) < 500:
            if not (steep := population.peaks.span(u[None, :-1], u[None, 1:], limit=40) > 4).any():
                break
            u = np.union1d(u, ((u[:-1] + u[1:]) / 2)[steep])
        edges.append(np.sinh(u) if region.stretched[axis] else u)
    return edges


class Convolver:
    """Along one axis, matrices that turn the coefficients of g into the values of ∫ kernel(d) g(x + d) dd.

    `kernels` gives several kernels at offsets d. They are smooth between `breaks`, and 0 beyond them.
    """

    def __init__(self, source: np.ndarray, kernels: Callable[[np.ndarray], np.ndarray], breaks: np.ndarray) -> None:
        self._source, self._kernels, self._breaks = source, kernels, breaks
        self._known: dict[tuple[float, float], np.ndarray] = {}

    def matrices(self, edges: np.ndarray) -> np.ndarray:
        """(kernels, nodes of these panels, coefficients). They are kept, since refining changes few panels."""
        panels = list(zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True))
        if new := [panel for panel in panels if panel not in self._known]:
            x = nodes_between(*np.transpose(new))[0].ravel()
            rows = np.concatenate([self._rows(x[k : k + _NODES_AT_ONCE]) for k in range(0, len(x), _NODES_AT_ONCE)], 1)
            self._known.update(zip(new, np.split(rows, len(new), axis=1), strict=True))
        return np.concatenate([self._known[panel] for panel in panels], axis=1)

    def _rows(self, x: np.ndarray) -> np.ndarray:
        """Each window is cut wherever the kernel or the source has an edge, and each piece gets a Gauss rule."""
        source, breaks = self._source - x[:, None], self._breaks
        inside = breaks.clip(source[:, :1], source[:, -1:])
        cuts = np.sort(np.hstack([inside, source.clip(inside[:, :1], inside[:, -1:])]), axis=1)
        node, piece = np.nonzero(np.diff(cuts, axis=1))
        low, high = cuts[node, piece], cuts[node, piece + 1]
        panel = (source[node] <= low[:, None]).sum(axis=1) - 1
        offsets, weights = nodes_between(low, high)
        weighted, count = self._kernels(offsets) * weights, len(self._source) - 1
        rows = np.zeros((len(weighted), len(x), count, ORDER))
        whole = (low == source[node, panel]) & (high == source[node, panel + 1])
        rows[:, node[whole], panel[whole]] = weighted[:, whole] @ basis_at_nodes()
        node, panel, weighted = node[~whole], panel[~whole], weighted[:, ~whole]
        along = 2 * (offsets[~whole] - source[node, panel, None]) / np.diff(self._source)[panel, None] - 1
        parts = np.moveaxis(weighted, 0, 1) @ legvander(along.clip(-1, 1), ORDER - 1)
        for row, part in zip(rows, np.moveaxis(parts, 1, 0), strict=True):
            np.add.at(row, (node, panel), part)
        return rows.reshape(len(rows), len(x), -1)
