"""Find the facts that turn one side of a link into the other. The work is counted in steps, never in seconds."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count

from vsderive.manuscripts.facts import Head, Rule
from vsderive.manuscripts.links import Fact
from vsderive.manuscripts.trees import REMAINDERS, Tree

MOST_EXPANDED = 14
MOST_RULES = 7
MOST_SIZE = 1500
# The rules for one kind of term, each with a cost that is lower for the more likely.
Rulebook = Callable[[Head], list[tuple[float, Rule]]]


@dataclass(frozen=True, eq=False)
class Rewriting:
    left: Tree
    right: Tree
    rules: tuple[Rule, ...] = ()
    cost: float = 0.0

    @cached_property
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


def written_out(state: Rewriting, rulebook: Rulebook) -> Rewriting:
    """The link with a formula in place of each name that has one, for where the screen cannot guide a search."""
    most = len(state.rules) + MOST_RULES
    while len(state.rules) < most and state.left.size + state.right.size < MOST_SIZE:
        heads = sorted(head for head in state.left.heads | state.right.heads if head[0] in ("call", "index", "name"))
        rules = (rule for head in heads for _, rule in rulebook(head) if rule not in state.rules)
        for rule in (rule for rule in rules if rule.is_expansion and not (rule.is_solved or rule.is_inexact)):
            if (sides := (rule.apply(state.left), rule.apply(state.right))) != (state.left, state.right):
                state = Rewriting(*sides, (*state.rules, rule), state.cost + 0.1)
                break
        else:
            break
    return state


def _sums_remainder(tree: Tree) -> bool:
    return tree.has(*REMAINDERS) and any(part.bound and part.has(*REMAINDERS) for part in tree.walk())


def _are_rivals(first: object, second: object) -> bool:
    """Outside a proof, two displays that give one name a formula are most often about different cases."""
    if not (isinstance(first, Fact) and isinstance(second, Fact)) or first.display is second.display:
        return False
    return first.left == second.left and first.left.is_symbol and first.block.role == second.block.role == "other"


def _steps(state: Rewriting, rulebook: Rulebook) -> Iterator[Rewriting]:
    for head in sorted(state.left.heads | state.right.heads):
        for cost, rule in rulebook(head):
            # An equation that is used again, solved for another term, only undoes its first use.
            same = [each for each in state.rules if each.source is rule.source and each is not rule]
            is_undoing = state.rules.count(rule) > 1 or any(each.is_solved or rule.is_solved for each in same)
            if is_undoing or any(_are_rivals(rule.source, each.source) for each in state.rules):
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
            # Nor need it be uniform over a sum or an integral, unless the text itself puts it there.
            if not (rule.is_inexact and (changes[1] or _sums_remainder(left) > _sums_remainder(right))):
                yield Rewriting(left, right, (*state.rules, rule), state.cost + cost + 0.3 * all(changes))
