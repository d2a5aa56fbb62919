"""The gamma and polygamma functions, reduced by the recurrence, Gauss's multiplication formula and reflection."""

from __future__ import annotations

from typing import TYPE_CHECKING

import sympy as sp

from vsderive.verify.prover.algebra.ring import Ratio
from vsderive.verify.prover.core import NoProof

if TYPE_CHECKING:
    from vsderive.verify.prover.algebra.normal_form import Field

_LONGEST_EXPANSION = 200


class Gammas:
    def __init__(self, field: Field) -> None:
        self._field = field
        self._orientations: dict[sp.Expr, bool] = {}

    def gamma(self, z: Ratio) -> Ratio:
        field, meaning = self._field, z.expression()
        if self._should_reflect(z):
            return field(sp.pi) / field.angles.point(z * field(sp.pi))[1] / self.gamma(-z + 1)
        if meaning.is_Rational and meaning.q % 4 == 2 and meaning.q > 2 and meaning > 0:
            return field(2 ** (1 - 2 * meaning) * sp.sqrt(sp.pi)) * self.gamma(z * 2) / self.gamma(z + sp.S.Half)
        parts = self._parts(z)
        count = len(parts)
        value = field.ring.one
        if count > 1:
            value = field((2 * sp.pi) ** sp.Rational(1 - count, 2) * sp.Pow(count, meaning - sp.S.Half))
        for part in parts:
            start, steps = _shifted(part)
            value *= self._at(sp.gamma(start.expression()), sp.gamma, start)
            for point, direction in steps:
                value *= point**direction
        return value

    def polygamma(self, order: int, z: Ratio) -> Ratio:
        field = self._field
        if self._should_reflect(z):
            x = sp.Dummy()
            jump = sp.diff(sp.pi * sp.cot(sp.pi * x), x, order).subs(x, z.expression())
            return self.polygamma(order, -z + 1) * (-1) ** order - field(jump)
        parts = self._parts(z)
        value = field.ring.zero
        for part in parts:
            start, steps = _shifted(part)
            value += self._at(sp.polygamma(order, start.expression()), sp.polygamma, start, order)
            for point, direction in steps:
                value += point ** (-order - 1) * (direction * (-1) ** order * sp.factorial(order))
        return value / len(parts) ** (order + 1) + (field(sp.log(len(parts))) if order == 0 else 0)

    def _at(self, meaning: sp.Expr, function: type, z: Ratio, order: int = 0) -> Ratio:
        if not isinstance(meaning, function):
            return self._field(meaning)
        return self._field.call((function, order), [z], lambda: meaning)

    def _should_reflect(self, z: Ratio) -> bool:
        """Of gamma(u + a) and gamma(b - u), the first one seen stays, unless the other may be stuck on a pole."""
        offset = z.constant_term()
        moving = z - offset
        if not moving:
            return bool(offset % 1 > sp.S.Half)
        rising = bool(moving.leading > 0)
        if self._orientations.setdefault((moving / moving.leading).expression(), rising) == rising:
            return False
        meaning = moving.expression()
        if meaning.is_integer:
            return not offset.is_Integer
        return meaning.is_rational_function() and any(not symbol.is_integer for symbol in meaning.free_symbols)

    def _parts(self, z: Ratio) -> list[Ratio]:
        """The arguments (z + j)/m of the multiplication formula that bring z to the scale of its relatives."""
        moving = z - z.constant_term()
        if not moving:
            return [z]
        size = abs(moving.leading)
        count = int(size / self._field.unit(("gamma", (moving / size).expression()), size))
        if count > _LONGEST_EXPANSION:
            raise NoProof
        return [(z + step) / count for step in range(count)]


def _shifted(z: Ratio) -> tuple[Ratio, list[tuple[Ratio, int]]]:
    """z moved by an integer until its constant lies in (0, 1], and the points passed, each with its direction."""
    shift = int(sp.ceiling(z.constant_term())) - 1
    if abs(shift) > _LONGEST_EXPANSION:
        return z, []
    start = z - shift
    return start, [(start + step, 1) for step in range(shift)] + [(start + step, -1) for step in range(shift, 0)]
