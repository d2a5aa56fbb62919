"""The subsequences along which a wave is held still. If their limits differ, the whole has none."""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp
from flint import acb, fmpq

from vsderive.verify.numeric.balls import Value
from vsderive.verify.numeric.breaks import KINKED

_PHASES = (sp.Rational(47, 43), sp.Rational(181, 43))


def held_still(
    expression: sp.Expr,
    variable: sp.Symbol,
    may_be_sequence: bool,
    value: Callable[[sp.Expr], Value],
    is_unbounded: Callable[[sp.Expr], bool],
) -> list[sp.Expr]:
    """The expression along two subsequences, or nothing unless it has just one kind of wave."""
    if any(node.has(variable) for node in expression.atoms(sp.Integral, sp.Sum, sp.Product, sp.Limit, sp.Derivative)):
        return []
    signs = [
        power
        for power in expression.atoms(sp.Pow)
        if power.exp.has(variable) and not power.base.has(variable) and _is_negative(value(power.base))
    ]
    if signs:
        if not may_be_sequence or not all((power.exp - variable).is_Integer for power in signs):
            return []
        return [
            expression.xreplace({p: (-1) ** p.exp.subs(variable, parity) * (-p.base) ** p.exp for p in signs})
            for parity in (0, 1)
        ]
    waves = [wave for wave in expression.atoms(sp.sin, sp.cos) if wave.has(variable)]
    if len(angles := {wave.args[0] for wave in waves}) != 1:
        return []
    angle = angles.pop()
    if angle.has(*KINKED) or not is_unbounded(angle):
        return []
    # Whole numbers come near every phase if each step is rational, and so no rational multiple of pi.
    if may_be_sequence and (angle.diff(variable).has(variable) or type(value(angle.diff(variable))) is not fmpq):
        return []
    return [expression.xreplace({wave: wave.func(phase) for wave in waves}) for phase in _PHASES]


def _is_negative(value: Value) -> bool:
    return type(value) is not acb and bool(value < 0)
