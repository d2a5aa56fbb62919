"""What is to be shown, and what a method is."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import sympy as sp

from vsderive.verify.proof import Proof
from vsderive.verify.prover.core.expressions import written

if TYPE_CHECKING:
    from vsderive.verify.prover.core.context import Context


INEQUALITIES = ("<", "<=", ">", ">=")


@dataclass(frozen=True)
class Goal:
    """`lhs relation rhs`, at every point that the context allows and where both sides are defined.

    The relation is "==", an inequality, a kind of convergence, or "exists", which speaks of the left side alone.
    """

    lhs: sp.Expr
    relation: str
    rhs: sp.Expr
    context: Context

    @classmethod
    def sign(cls, expression: sp.Expr, strict: bool, context: Context) -> Goal:
        return cls(sp.S(expression), ">" if strict else ">=", sp.S.Zero, context)

    @classmethod
    def zero(cls, expression: sp.Expr, context: Context) -> Goal:
        return cls(sp.S(expression), "==", sp.S.Zero, context)

    @classmethod
    def exists(cls, expression: sp.Expr, context: Context) -> Goal:
        """Each sum, integral, product and limit in the expression has a finite value."""
        return cls(expression, "exists", sp.S.Zero, context)

    @cached_property
    def gap(self) -> sp.Expr:
        """What is to be 0, or of an inequality, the larger side less the smaller."""
        if self.relation in ("<", "<="):
            return self.rhs - self.lhs
        return self.lhs if self.rhs is sp.S.Zero else self.lhs - self.rhs

    @property
    def strict(self) -> bool:
        return self.relation in ("<", ">")

    @cached_property
    def symbols(self) -> list[sp.Symbol]:
        return sorted((s for s in self.gap.free_symbols if isinstance(s, sp.Symbol)), key=sp.default_sort_key)

    def about(self, expression: sp.Expr, strict: bool | None = None) -> Goal:
        """The same inequality with another gap."""
        return Goal.sign(expression, self.strict if strict is None else strict, self.context)

    def within(self, context: Context) -> Goal:
        return replace(self, context=context)

    def __str__(self) -> str:
        left = written(self.lhs)
        return f"{left} exists" if self.relation == "exists" else f"{left} {self.relation} {written(self.rhs)}"


Ask = Callable[[Goal], Proof | None]
Method = Callable[[Goal, Ask], Proof | None]


def by_subgoals(ask: Ask, goals: Iterable[Goal], method: str, detail: str = "") -> Proof | None:
    """The step that rests on all these goals, if each is proved."""
    steps = []
    for goal in goals:
        if (proof := ask(goal)) is None:
            return None
        steps.append(proof)
    return Proof(method, detail, tuple(steps))
