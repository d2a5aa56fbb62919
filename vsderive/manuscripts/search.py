"""Find the facts that turn one side of a link into the other. The work is counted in steps, never in seconds."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

from vsderive.manuscripts.facts import Head, Rule
from vsderive.manuscripts.trees import Tree

MOST_EXPANDED = 14
MOST_RULES = 7
MOST_SIZE = 1500
# The rules for one kind of term, each with a cost that is lower for the more likely.
Rulebook = Callable[[Head], list[tuple[float, Rule]]]


@dataclass(frozen=True)
class Rewriting:
    left: Tree
    right: Tree
    rules: tuple[Rule, ...] = ()
    cost: float = 0.0

    @property
    def one_sided(self) -> frozenset[str]:
        """What only one side has. Unless it cancels, a fact has to remove it."""
        return self.left.unknowns ^ self.right.unknowns

    @property
    def distance(self) -> float:
        return len(self.one_sided) + self.cost

    def applied_to(self, tree: Tree) -> Tree:
        for rule in self.rules:
            tree = rule.apply(tree)
        return tree


def rewritings(left: Tree, right: Tree, rulebook: Rulebook) -> Iterator[Rewriting]:
    """The link as it stands, and then under more and more facts, the most promising first."""
    order = count()
    start = Rewriting(left, right)
    waiting, seen = [(start.distance, next(order), start)], {(left, right)}
    yield start
    for _ in range(MOST_EXPANDED):
        if not waiting:
            return
        state = heapq.heappop(waiting)[2]
        for step in sorted(_steps(state, rulebook), key=lambda step: step.distance):
            if (step.left, step.right) not in seen:
                seen.add((step.left, step.right))
                yield step
                if len(step.rules) < MOST_RULES:
                    heapq.heappush(waiting, (step.distance, next(order), step))


def _steps(state: Rewriting, rulebook: Rulebook) -> Iterator[Rewriting]:
    for head in sorted(state.left.heads | state.right.heads):
        for cost, rule in rulebook(head):
            if state.rules.count(rule) > 1:
                continue
            # What was divided by to solve one equation may be just what another makes 0.
            used = (*state.rules, rule)
            if any(each.divides for each in used) and (
                any(each.is_zero for each in used) or sum(e.divides for e in used) > 2
            ):
                continue
            left, right = rule.apply(state.left), rule.apply(state.right)
            changes = [new is not old and new != old for new, old in ((left, state.left), (right, state.right))]
            # Putting 0 for a name on both sides would make a wrong step look right.
            if not any(changes) or (all(changes) and not rule.is_expansion) or left.size + right.size > MOST_SIZE:
                continue
            # A remainder runs one way: two things that equal c + o(1) need not be equal.
            if not (rule.is_inexact and changes[1]):
                yield Rewriting(left, right, (*state.rules, rule), state.cost + cost + 0.3 * all(changes))
