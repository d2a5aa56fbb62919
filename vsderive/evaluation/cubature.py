"""Rigorous adaptive Gauss-Legendre integration over boxes, in any dimension.

The error of a rule is bounded by the integrand's size on a Bernstein ellipse, which ball arithmetic encloses
(Petras 2002). No peak can hide between the nodes, because nothing is inferred from the nodes alone.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, product
from math import ceil, log2, prod

from flint import acb, arb, ctx, fmpq

from vsderive.functions import balls
from vsderive.functions.balls import (
    ONE,
    CannotEvaluate,
    Imprecise,
    LeftOut,
    Singular,
    Value,
    between,
    lower,
    radius,
    upper,
)

Box = tuple[tuple[Value, Value], ...]
_ELLIPSES = (32, 12, 5, 3, 2)
_MOST_PIECES = 1500
_OFF_CENTRE = fmpq(29, 64)  # the centre is where an odd integrand vanishes


@dataclass(frozen=True)
class _Piece:
    box: Box
    value: Value | None


class Cubature:
    """A running integral over the boxes added so far, to `bits` bits of the integral of the magnitude."""

    def __init__(self, integrand: Callable[..., Value], bits: int) -> None:
        self.integrand, self.bits = integrand, bits
        self.size = arb(0)
        self._total: Value = arb(0)
        self._open: list[tuple[float, int, _Piece]] = []
        self._order = count()

    def add(self, *boxes: Box) -> None:
        for box in boxes:
            self._push(box)
        while self._open and -self._open[0][0] > balls.log2(self.size) - self.bits - 3:
            if next(self._order) > _MOST_PIECES * max(3, self.bits // 12):
                break
            self._refine(heapq.heappop(self._open)[2].box)

    def value(self) -> Value:
        values: list[Value] = [piece.value for _, _, piece in self._open]
        if any(value is None for value in values):
            raise CannotEvaluate("the integrand could not be bounded")
        return sum(values, self._total)

    def _push(self, box: Box) -> None:
        try:
            value = balls.finite(self.integrand(*(between(*side) for side in box)) * _volume(box))
        except Imprecise:
            value = None
        if value is not None and radius(value) <= lower(value) * balls.two_to(-self.bits):
            self._accept(value)
        else:
            error = 1e300 if value is None else balls.log2(radius(value))
            heapq.heappush(self._open, (-error, next(self._order), _Piece(box, value)))

    def _accept(self, value: Value, size: arb | None = None) -> None:
        self._total += value
        self.size += lower(value) if size is None else size

    def _refine(self, box: Box) -> None:
        try:
            probe = upper(self.integrand(*(low + (high - low) * _OFF_CENTRE for low, high in box)))
        except (Imprecise, Singular, LeftOut):  # one point adds nothing to an integral
            probe = arb(0)
        volume = upper(_volume(box))
        target = max(balls.log2(probe), balls.log2(self.size / volume) - 3) - self.bits
        rules = [self._rule(box, axis, target) for axis in range(len(box))]
        if None in rules:
            axis = max((axis for axis, rule in enumerate(rules) if rule is None), key=lambda a: _width(box[a]))
            self._bisect(box, axis)
        else:
            self._apply(box, [rule for rule in rules if rule is not None])

    def _bisect(self, box: Box, axis: int) -> None:
        low, high = box[axis]
        if not upper(high - low) > (upper(low) + upper(high)) * balls.two_to(8 - ctx.prec):
            raise CannotEvaluate("the integrand has a singularity inside the range")
        for half in ((low, (low + high) / 2), ((low + high) / 2, high)):
            self._push((*box[:axis], half, *box[axis + 1 :]))

    def _rule(self, box: Box, axis: int, target: float) -> tuple[int, arb] | None:
        """The fewest nodes on one axis that bring its error for each unit of volume under 2**target, and that error."""
        low, high = box[axis]
        arguments = [between(*side) for side in box]
        best = None
        for rho in _ELLIPSES:
            ellipse = acb(arb(0, (rho + 1 / rho) * 0.501), arb(0, (rho - 1 / rho) * 0.501))
            arguments[axis] = (low + high) / 2 + ellipse * ((high - low) / 2)
            try:
                bound = upper(balls.finite(self.integrand(*arguments))) * 32 * rho / (15 * (rho - 1))
            except Imprecise:
                continue
            nodes = max(1, ceil((balls.log2(bound) - target) / (2 * log2(rho))))
            if best is not None and nodes >= best[0]:
                break
            if nodes <= self.bits // 2 + 6:
                best = (nodes, bound / arb(rho) ** (2 * nodes))
        return best

    def _apply(self, box: Box, rules: list[tuple[int, arb]]) -> None:
        axes = [
            [(low + (high - low) * node, weight) for node, weight in _gauss(nodes, ctx.prec)]
            for (low, high), (nodes, _) in zip(box, rules, strict=True)
        ]
        total, size = arb(0), arb(0)
        for pairs in product(*axes):
            nodes, weights = zip(*pairs, strict=True)
            term = self.integrand(*nodes) * prod(weights)
            total += term
            size += term.abs_lower()
        volume = _volume(box)
        self._accept(balls.widened(total, sum(error for _, error in rules)) * volume, size * lower(volume))


def _volume(box: Box) -> Value:
    return prod((high - low for low, high in box), start=ONE)


def _width(side: tuple[Value, Value]) -> float:
    return balls.log2(upper(side[1] - side[0]))


@lru_cache(maxsize=512)
def _gauss(nodes: int, precision: int) -> list[tuple[arb, arb]]:
    """Nodes and weights on [0, 1]."""
    with ctx.workprec(precision):
        pairs = [arb.legendre_p_root(nodes, k, weight=True) for k in range(nodes)]
        return [((node + 1) / 2, weight / 2) for node, weight in pairs]
