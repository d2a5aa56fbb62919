"""What is to be shown."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import sympy as sp

from vsderive.verify.context import Context
from vsderive.verify.proof import Proof


@dataclass(frozen=True)
class Goal:
    """`lhs relation rhs`, at every point that the context allows and where both sides are defined."""

    lhs: sp.Expr
    relation: str
    rhs: sp.Expr
    context: Context


Ask = Callable[[Goal], Proof | None]
Method = Callable[[Goal, Ask], Proof | None]
