"""The fixed points at which a simulation scores an estimator, and the volume that each stands for."""

from functools import reduce
from itertools import product

import numpy as np
import sympy as sp
from numpy.polynomial import legendre

from vsderive.risk.model import Model
from vsderive.risk.quadrature import Program, Switches, split
from vsderive.risk.sampling import Sampler

_PANELS = {1: (64, 4), 2: (9, 4), 3: (3, 4), 4: (1, 7)}  # panels along an axis at first, and Gauss nodes in each
_MOST_POINTS = 6000
_DRAWN_POINTS = 3000
_NARROWEST = 1e-6  # a panel, against its axis
_ROUGH = 0.02  # a panel's last Legendre coefficient, against the function's spread


def scoring_grid(model: Model, truth: sp.Expr, sampler: Sampler) -> tuple[np.ndarray, np.ndarray]:
    """A Gauss grid; or a fixed sample from the design, where no grid of modest size resolves that."""
    region, density = model.region, model.program([model.population.functions["f"]])
    drawn = sampler.points(20 * _DRAWN_POINTS, np.random.default_rng(0))
    if model.dim == 1 or not region.stretched.any():
        reached = region.to_u(drawn)
        low = np.where(region.unbounded[:, 0], reached.min(axis=1), region.low)
        high = np.where(region.unbounded[:, 1], reached.max(axis=1), region.high)
        u, volumes = _gauss_grid(model, truth, low, high)
        volumes *= model.program([region.jacobian])(u)[0]
        shares = volumes * density(u)[0]
        if abs(shares.sum() - 1) < 1e-3 and shares.max() < 0.03:
            return region.to_x(u), volumes
    points = drawn[np.argsort(drawn[:, 0])[10::20]]  # evenly through the order of the first column
    return points, 1 / (len(points) * density.at(points)[0])


def _gauss_grid(model: Model, truth: sp.Expr, start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Panels are halved where the truth or the density has a peak, a jump or a wave that the nodes would miss."""
    dim, (panels, order) = model.dim, _PANELS[model.dim]
    formulas = [truth, model.population.functions["f"], model.weight]
    program, switches = model.program(formulas), Switches(formulas, model.region, model.names)
    step = (end - start)[:, None] / panels
    low = start[:, None] + step * np.array(list(product(range(panels), repeat=dim))).T
    high = low + step
    while True:
        relative = (high - low) / (end - start)[:, None]
        # Two orders, since a function that is even or odd on a panel has only every other coefficient.
        need = np.maximum(*(_roughness(program, low, high, each) for each in (order, order + 1))) / _ROUGH
        if (jumping := switches.survey(low, high)[1] & switches.jumps[:, None]).any():
            need = np.maximum(need, (switches.depends.T @ jumping) * relative / _NARROWEST)
        if (steep := np.flatnonzero(model.peaks.span(low, high, limit=20) > order / 2)).size:
            need[model.peaks.steepest_axis(low[:, steep], high[:, steep]), steep] = np.inf
        need[relative < _NARROWEST] = 0
        worst, room = need.max(axis=0), _MOST_POINTS // order**dim - low.shape[1]
        chosen = np.argsort(-worst, kind="stable")[: min(np.sum(worst > 1), room)]
        if not len(chosen):
            return _nodes(low, high, order)
        halves = split(low[:, chosen], high[:, chosen], need.argmax(axis=0)[chosen], (0, 0.5, 1))
        low, high = (np.hstack([np.delete(old, chosen, 1), new]) for old, new in zip((low, high), halves, strict=True))


def _nodes(low: np.ndarray, high: np.ndarray, order: int) -> tuple[np.ndarray, np.ndarray]:
    dim, (nodes, weights) = len(low), legendre.leggauss(order)
    shares = np.array(list(product((nodes + 1) / 2, repeat=dim))).T
    u = low[:, :, None] + (high - low)[:, :, None] * shares[:, None]
    volumes = np.outer((high - low).prod(axis=0), reduce(np.multiply.outer, [weights / 2] * dim))
    return u.reshape(dim, -1), volumes.ravel()


def _roughness(program: Program, low: np.ndarray, high: np.ndarray, order: int) -> np.ndarray:
    """For each axis and panel, the functions' last Legendre coefficient, against their spread over all the panels."""
    (u, volumes), (nodes, weights) = _nodes(low, high, order), legendre.leggauss(order)
    values = np.nan_to_num(program(u))
    values /= abs(values).max(axis=1, keepdims=True) + 1e-300
    centred = values - np.average(values, axis=1, weights=volumes)[:, None]
    spread = np.sqrt(np.average(centred**2, axis=1, weights=volumes)) + 1e-9
    cubes = (centred / spread[:, None]).reshape(len(values), -1, *[order] * len(low))
    last = legendre.Legendre.basis(order - 1)(nodes) * weights * (order - 0.5)
    along = [abs(np.moveaxis(cubes, 2 + axis, -1) @ last) for axis in range(len(low))]
    return np.array([each.reshape(*cubes.shape[:2], -1).max(axis=(0, 2)) for each in along])
