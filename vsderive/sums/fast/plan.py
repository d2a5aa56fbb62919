"""Turn a list of terms into what the compiled loops run."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, product, zip_longest
from typing import NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polypow

from vsderive.shape import Shape
from vsderive.sums.fast.simd import LANES
from vsderive.sums.terms import Term

TILE = 128
KERNEL_ROW, SQUARED_ROW, SPARE_ROW, U_ROW = range(4)
"""Rows of a tile's workspace. U has a row for each column; partial products follow, and then the running sums."""


class Basic(NamedTuple):
    """A term of the bare kernel: exp(-u**2 / 2), or a compact shape. Row 0 is the weight; c + 1 has channel c."""

    row: int
    power: tuple[int, ...]
    squared: bool


class Program(NamedTuple):
    """Products to form for each observation. Step s is (left, right, target, squared), and adds to running sum s.

    The first `seeds` steps multiply the kernel by a row of the table, and the rest multiply a product by a U.
    Rows are given as offsets in the workspace. A Gaussian has no breaks.
    """

    steps: np.ndarray
    seeds: int
    outputs: np.ndarray
    sums_offset: int
    breaks: np.ndarray
    origins: np.ndarray
    orders: np.ndarray
    """For each `Factored` piece, its two powers and the degree of the rest."""
    coefficients: np.ndarray


@dataclass(frozen=True, eq=False)
class Plan:
    """The basic terms behind a request. The first is the kernel's mass, by which accuracy is judged."""

    shape: Shape
    basics: tuple[Basic, ...]
    sources: np.ndarray
    factors: np.ndarray
    """(parts, terms) and (parts, terms, 1): each term as a combination of the basic ones."""
    program: Program
    spreads: tuple[tuple[int, int], ...]
    """For each axis, the indices of the sums of K U and K U**2; zeros if the terms have no such power.

    A local polynomial divides by the variance that they give, so that must be accurate too.
    """
    degree: int
    squared: bool
    central: tuple[tuple[int, Basic, float], ...]
    """The basic terms to which an observation at the query contributes, with the kernel's value there."""
    peak: float
    """The largest size of the bare kernel."""
    rough: bool
    """Whether the sums need only be good enough to compare bandwidths."""

    def combine(self, basics: np.ndarray) -> np.ndarray:
        """The terms, from a row for each basic one."""
        parts = basics[self.sources]
        parts *= self.factors
        return parts[0] if len(parts) == 1 else parts.sum(axis=0)

    def variance(self, basics: np.ndarray, axis: int) -> np.ndarray:
        """The sum of K (U - mean U)**2 on an axis."""
        first, second = (basics[index] for index in self.spreads[axis])
        return second - first * (first / np.where(basics[0] > 0, basics[0], np.inf))

    def lopsided(self, basics: np.ndarray, axis: int) -> np.ndarray | float:
        """The least `variance` that a fast method may return.

        With less, the observations lie well to one side of the query, and the fit magnifies any error in the sums.
        """
        share = 0.1 if self.degree > 2 and self.shape.compact else 0.003
        return 0.0 if self.rough else share * basics[self.spreads[axis][1]]

    @property
    def workspace_size(self) -> int:
        return self.program.sums_offset + 2 * LANES * len(self.program.steps)


@lru_cache(maxsize=256)
def plan_for(shape: Shape, terms: tuple[Term, ...], columns: int, rough: bool = False) -> Plan:
    expansions = [_expand(shape, term, columns) for term in terms]
    wanted = [Basic(0, (0,) * columns, False), *(basic for expansion in expansions for basic in expansion)]
    spreads = [
        [Basic(0, tuple(j * (a == axis) for a in range(columns)), False) for j in (1, 2)]
        if any(basic.power[axis] for basic in wanted)
        else wanted[:1] * 2
        for axis in range(columns if columns <= 3 else 0)
    ]
    basics = tuple(dict.fromkeys(chain(wanted, *spreads)))
    place = {basic: k for k, basic in enumerate(basics)}
    spread_indices = tuple((place[first], place[second]) for first, second in spreads)
    degree = max(max(basic.power) for basic in basics)
    parts = list(zip_longest(*(expansion.items() for expansion in expansions), fillvalue=(basics[0], 0.0)))
    sources = np.array([[place[basic] for basic, _ in part] for part in parts])
    factors = np.array([[[factor] for _, factor in part] for part in parts])
    centre = float(shape(np.zeros(1))[0]) ** columns if shape.compact else 1.0
    central = tuple((k, basic, centre ** (1 + basic.squared)) for k, basic in enumerate(basics) if not any(basic.power))
    peak = max(map(abs, shape.extremes)) ** columns if shape.compact else 1.0
    squared = any(basic.squared for basic in basics)
    program = _program(shape, basics, columns)
    return Plan(
        shape,
        basics,
        sources,
        factors,
        program,
        spread_indices,
        degree,
        squared,
        central,
        peak,
        rough,
    )


def _expand(shape: Shape, term: Term, columns: int) -> dict[Basic, float]:
    """A polynomial in front of a Gaussian becomes further powers of U."""
    row, power = term.row, term.exponents(columns)
    factor: list[float] = [1.0] if shape.compact else polypow(shape.coefficients[0], 1 + term.squared).tolist()
    monomials = [(order, value) for order, value in enumerate(factor) if value]
    if len(monomials) == 1 and not monomials[0][0]:
        return {Basic(row, power, term.squared): monomials[0][1] ** columns}
    expansion = {}
    for choice in product(monomials, repeat=columns):
        raised = tuple(exponent + order for exponent, (order, _) in zip(power, choice, strict=True))
        expansion[Basic(row, raised, term.squared)] = math.prod(value for _, value in choice)
    return expansion


def _program(shape: Shape, basics: tuple[Basic, ...], columns: int) -> Program:
    parents: dict[Basic, tuple[Basic, int] | None] = {}
    for basic in basics:
        while any(basic.power) and basic not in parents:
            axis = max(axis for axis in range(columns) if basic.power[axis])
            lower = basic._replace(power=tuple(e - (a == axis) for a, e in enumerate(basic.power)))
            parents[basic], basic = (lower, axis), lower
        parents.setdefault(basic, None)
    kept = dict.fromkeys(link[0] for link in parents.values() if link)
    rows = {basic: U_ROW + columns + k for k, basic in enumerate(kept)}
    order = sorted(parents, key=lambda basic: sum(basic.power))
    steps, place = [], {basic: k for k, basic in enumerate(order)}
    for basic in order:
        if link := parents[basic]:
            left, right = rows[link[0]], TILE * (U_ROW + link[1])
        else:
            left, right = SQUARED_ROW if basic.squared else KERNEL_ROW, columns + basic.row
        steps.append((TILE * left, right, TILE * rows.get(basic, SPARE_ROW), basic.squared))
    return Program(
        np.array(steps, dtype=np.intp),
        sum(link is None for link in parents.values()),
        np.array([place[basic] for basic in basics], dtype=np.intp),
        TILE * (U_ROW + columns + len(rows)),
        np.array(shape.breaks, dtype=float),
        np.array(shape.middles, dtype=float),
        *_piece_arrays(shape),
    )


def _piece_arrays(shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    pieces = shape.factored
    orders = np.zeros((len(pieces), 3), dtype=np.intp)
    rests = np.zeros((len(pieces), max(map(len, shape.coefficients))))
    for k, (rising, falling, rest) in enumerate(pieces):
        orders[k], rests[k, : len(rest)] = (rising, falling, len(rest) - 1), rest
    return orders, rests
