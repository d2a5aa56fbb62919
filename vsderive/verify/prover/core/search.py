"""Running one method, and the search that the inequality methods call back into for their subgoals."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import sympy as sp

from vsderive.verify.proof import Proof
from vsderive.verify.prover.core.expressions import UNDEFINED, NoProof, written
from vsderive.verify.prover.core.goal import INEQUALITIES, Ask, Goal, by_subgoals
from vsderive.verify.prover.core.notes import noting
from vsderive.verify.prover.core.numbers import sampled

SearchMethod = Callable[[Goal, "Search"], Proof | None]
A = TypeVar("A", bound=Ask)


class MethodFault(RuntimeWarning):
    """A method raised an exception, perhaps inside sympy. That costs a user only the method; it fails the tests."""


warnings.filterwarnings("ignore", category=MethodFault, append=True)


def attempt(method: Callable[[Goal, A], Proof | None], goal: Goal, ask: A) -> Proof | None:
    """The method's proof, with its statement and with what was noted on the way."""
    with noting(shares_questions=True) as noted:
        try:
            proof = method(goal, ask)
        except NoProof:
            return None
        except MethodFault:
            raise
        except Exception as error:
            warnings.warn(f"{method} raised {error!r} on {goal}", MethodFault, stacklevel=1)
            return None
    if proof is None:
        return None
    steps, assumes = dict.fromkeys((*noted.lemmas, *proof.steps)), dict.fromkeys((*proof.assumes, *noted.assumptions))
    return replace(proof, steps=tuple(steps), statement=str(goal), assumes=tuple(assumes))


@dataclass
class _Memory:
    effort: int
    proofs: dict[Goal, Proof] = field(default_factory=dict)
    failures: dict[Goal, int] = field(default_factory=dict)  # the depth at which each was given up


@dataclass(frozen=True)
class Search:
    """An `Ask` of limited depth. Effort is counted in subgoals, not seconds, so that every run ends alike.

    A subgoal that is no inequality goes to `elsewhere`.
    """

    methods: Sequence[SearchMethod]
    depth: int
    memory: _Memory
    elsewhere: Ask

    @classmethod
    def deepening(
        cls, goal: Goal, methods: Sequence[SearchMethod], depths: Sequence[int], effort: int, elsewhere: Ask
    ) -> Proof | None:
        memory = _Memory(effort)
        with noting():
            return next(filter(None, (cls(methods, depth, memory, elsewhere).restated(goal) for depth in depths)), None)

    def __call__(self, goal: Goal) -> Proof | None:
        """Prove a subgoal, one level down."""
        return replace(self, depth=self.depth - 1).restated(goal)

    def by(self, method: str, detail: str, *goals: Goal) -> Proof | None:
        """The step that rests on these inequalities. None is tried if a sample point breaks one."""
        return by_subgoals(self, goals, method, detail) if all(map(is_plausible, goals)) else None

    def with_value(self, goal: Goal, part: sp.Expr, value: sp.Expr, method: str, *lemmas: Goal) -> Proof | None:
        """The step that puts a bound for a part of the gap, with an unknown for how far it is from that bound."""
        detail = f"{written(part)} equals {written(value)}."
        return self.by(method, detail, *lemmas, goal.about(goal.gap.xreplace({part: value})))

    def without(self, method: SearchMethod) -> Search:
        return replace(self, methods=[other for other in self.methods if other is not method])

    def restated(self, goal: Goal) -> Proof | None:
        """Prove a simpler statement of the goal in hand, at the same depth."""
        if goal.relation not in INEQUALITIES:
            return self.elsewhere(goal)
        memory, goal = self.memory, goal.about(goal.gap)
        if goal.gap.is_Number and goal.gap is not sp.nan:
            holds = goal.gap > 0 or (goal.gap == 0 and not goal.strict)
            return Proof("arithmetic", statement=str(goal)) if holds else None
        if goal in memory.proofs or memory.failures.get(goal, -99) >= self.depth or memory.effort <= 0:
            return memory.proofs.get(goal)
        memory.failures[goal] = self.depth
        if goal.gap.has(sp.I, *UNDEFINED) or not is_plausible(goal):
            memory.failures[goal] = 99
            return None
        memory.effort -= 1
        proof = next(filter(None, (attempt(method, goal, self) for method in self.methods)), None)
        return proof and memory.proofs.setdefault(goal, proof)


def is_plausible(goal: Goal) -> bool:
    """False if a sample point breaks the goal. That prunes most of the search, at little cost."""
    return not any(value < 0 or (goal.strict and value == 0) for value in sampled(goal.gap, goal.context))
