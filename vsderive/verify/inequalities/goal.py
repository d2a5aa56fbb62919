"""What is to be shown, and the search that the methods call back into for their subgoals."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import sympy as sp
from flint import arb, ctx, fmpq

from vsderive.language import OPERATORS
from vsderive.verify.context import Context, Proof
from vsderive.verify.methods.facts import UNDEFINED
from vsderive.verify.numeric.balls import NoValue, Value
from vsderive.verify.numeric.program import Setting, Values, compiled
from vsderive.verify.refuter.space import Space


@dataclass(frozen=True)
class Goal:
    """`expression >= 0`, or `> 0` if strict, at every allowed point where the expression is defined."""

    expression: sp.Expr
    strict: bool
    context: Context

    def about(self, expression: sp.Expr, strict: bool | None = None) -> Goal:
        return Goal(sp.S(expression), self.strict if strict is None else strict, self.context)

    def within(self, context: Context) -> Goal:
        return replace(self, context=context)

    @property
    def symbols(self) -> list[sp.Symbol]:
        return sorted((s for s in self.expression.free_symbols if isinstance(s, sp.Symbol)), key=sp.default_sort_key)


Method = Callable[[Goal, "Search"], Proof | None]


@dataclass
class Memory:
    effort: int
    proofs: dict[Goal, Proof] = field(default_factory=dict)
    failures: dict[Goal, int] = field(default_factory=dict)  # the depth at which each was given up


class Search:
    """Depth-limited search. Effort is counted in subgoals, not seconds, so that every run ends alike."""

    def __init__(self, methods: Sequence[Method], depth: int, memory: Memory) -> None:
        self.methods, self.depth, self._memory = methods, depth, memory

    @classmethod
    def deepening(cls, goal: Goal, methods: Sequence[Method], depths: Sequence[int], effort: int) -> Proof | None:
        memory = Memory(effort)
        return next(filter(None, (cls(methods, depth, memory).restated(goal) for depth in depths)), None)

    def shows(self, goal: Goal) -> Proof | None:
        """Prove a subgoal, one level down."""
        return Search(self.methods, self.depth - 1, self._memory).restated(goal)

    def without(self, method: Method) -> Search:
        return Search([other for other in self.methods if other is not method], self.depth, self._memory)

    def shows_all(self, *goals: Goal) -> bool:
        return all(map(is_plausible, goals)) and all(self.shows(goal) for goal in goals)

    def restated(self, goal: Goal) -> Proof | None:
        """Prove a simpler statement of the goal in hand, at the same depth."""
        memory = self._memory
        if goal.expression.is_Number and goal.expression is not sp.nan:
            holds = goal.expression > 0 or (goal.expression == 0 and not goal.strict)
            return Proof("arithmetic") if holds else None
        if goal in memory.proofs or memory.failures.get(goal, -99) >= self.depth or memory.effort <= 0:
            return memory.proofs.get(goal)
        memory.failures[goal] = self.depth
        if goal.expression.has(sp.I, *UNDEFINED) or not is_plausible(goal):
            memory.failures[goal] = 99
            return None
        memory.effort -= 1
        for method in self.methods:
            try:
                proof = method(goal, self)
            except Exception:  # NoProof, or a fault in sympy: either way, another method may still succeed
                continue
            if proof is not None:
                return memory.proofs.setdefault(goal, proof)
        return None


def is_opaque(expression: sp.Basic) -> bool:
    """Whether it holds something that algebra and calculus must treat as an unknown."""
    return expression.has(*OPERATORS, sp.core.function.AppliedUndef, sp.Derivative, sp.MatrixExpr, sp.MatrixBase)


def is_plausible(goal: Goal) -> bool:
    """False if a sample point breaks the goal. That prunes most of the search, at little cost."""
    return not any(value < 0 or (goal.strict and value == 0) for value in sampled(goal))


def sampled(goal: Goal) -> list[Value]:
    """The expression's values at a few allowed points."""
    return _sampled(goal.expression, goal.context)


@lru_cache(maxsize=4096)
def _sampled(expression: sp.Expr, context: Context) -> list[Value]:
    if is_opaque(expression):
        return []
    program, found = compiled(expression), []
    with ctx.workprec(128):
        for values in _samples(context, frozenset(expression.free_symbols)):
            try:
                found.append(program(Setting(), values))
            except NoValue:
                continue
    return [value for value in found if type(value) in (fmpq, arb)]


@lru_cache(maxsize=1024)
def _samples(context: Context, symbols: frozenset[sp.Symbol]) -> list[Values]:
    plain = replace(context, scope=None, facts=tuple(fact for fact in context.facts if not is_opaque(fact)))
    space = Space(plain, sorted(symbols, key=sp.default_sort_key))
    found: list[Values] = []
    for kind, count in (("generic", 7), ("wide", 6), ("special", 4)):
        for point in space.points(count, kind, tries=4):
            found.append(space.realise(point, Setting()))
    return found
