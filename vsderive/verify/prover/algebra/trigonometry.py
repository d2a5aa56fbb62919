"""Sines and cosines as polynomials in those of a few independent angles."""

from __future__ import annotations

from typing import TYPE_CHECKING

import sympy as sp

from vsderive.verify.prover.algebra.ring import Basis, Ratio

if TYPE_CHECKING:
    from vsderive.verify.prover.algebra.normal_form import Field

Point = tuple[Ratio, Ratio]


class Angles:
    def __init__(self, field: Field) -> None:
        self._field = field
        self._basis = Basis()
        self._points: dict[sp.Expr, Point] = {}

    def point(self, angle: Ratio) -> Point:
        """The cosine and the sine."""
        point = (self._field.ring.one, self._field.ring.zero)
        for multiple, element in self._basis.coordinates(angle):
            meaning = element.expression()
            if _is_known(multiple * meaning):
                unit = sp.S.One if isinstance(meaning, sp.atan | sp.asin) else abs(multiple)
            else:
                unit = self._field.unit(("angle", meaning), multiple)
            point = _turn(point, _repeat(self._unit_point(unit * meaning), int(multiple / unit)))
        return point

    def _unit_point(self, angle: sp.Expr) -> Point:
        if angle not in self._points:
            if _is_known(angle):
                self._points[angle] = self._field(sp.cos(angle)), self._field(sp.sin(angle))
            else:
                cosine = self._field.ring.generator(sp.cos(angle))
                self._points[angle] = cosine, self._field.ring.root(sp.sin(angle), 2, -(cosine**2) + 1)
        return self._points[angle]


def _is_known(angle: sp.Expr) -> bool:
    """Whether the cosine and sine are algebraic, as for pi/3, pi*k or 2*atan(x)."""
    multiple, rest = angle.as_coeff_Mul()
    if isinstance(rest, sp.atan | sp.asin):
        return bool(multiple.is_Integer)
    if (angle / sp.pi).is_Rational:
        return not (sp.cos(angle).has(sp.cos, sp.sin) or sp.sin(angle).has(sp.cos, sp.sin))
    return bool(multiple.is_Integer and (rest / sp.pi).is_integer)


def _turn(first: Point, second: Point) -> Point:
    return first[0] * second[0] - first[1] * second[1], first[1] * second[0] + first[0] * second[1]


def _repeat(point: Point, times: int) -> Point:
    if times < 0:
        return _repeat((point[0], -point[1]), -times)
    if times == 1:
        return point
    doubled = _repeat(_turn(point, point), times // 2)
    return _turn(doubled, point) if times % 2 else doubled
