"""The inequalities that a manuscript has stated, as rules that move one side of a link towards the other."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from vsderive.manuscripts.facts import Rule, replacing
from vsderive.manuscripts.links import Fact
from vsderive.manuscripts.trees import INFINITY, ONE, TWO, WHOLE_LINE, ZERO, Tree

DIRECTIONS = {"<=": 1, "<": 1, ">=": -1, ">": -1}


@dataclass(eq=False)
class Bound(Rule):
    """It replaces only parts with which the whole rises (`slope` 1) or falls (-1)."""

    slope: int = 1
    is_nonnegative: Callable[[Tree], bool] = lambda tree: False

    def _applied(self, tree: Tree, slope: int = 1) -> Tree:
        if self.head not in tree.heads or self.head == ("name", tree.bound):
            return tree
        if slope == self.slope and (tree.kind, tree.value) == self.head and (new := self.rewrite(tree)):
            return new
        if tree.kind == "product":  # one factor at a time, since the bound on another could be negative
            for place, (sign, factor) in enumerate(tree.signed()):
                others = tree.children[:place] + tree.children[place + 1 :]
                new = self._applied(factor, slope)
                if new != factor and sign == "*" and all(map(self.is_nonnegative, others)):
                    return tree.replaced_at((place,), new)
        parts = zip(tree.children, self._slopes(tree), strict=False)
        moved = [self._applied(child, slope * own) if own else child for child, own in parts]
        return tree.having(*moved, *tree.children[len(moved) :])

    def _slopes(self, tree: Tree) -> list[int]:
        """For each of the first parts, whether the tree rises or falls with it, or 0 if that is not known."""
        if tree.kind == "sum":
            return [1 if sign == "+" else -1 for sign in tree.value]
        if tree.is_a("Sum") and tree.bound:  # a reversed range would turn the inequality round
            return [int(len(ends := tree.children[1].children[1:]) < 2 or ends[0] in (ZERO, ONE))]
        if tree.is_a("Integral") and tree.bound:
            ends = tree.children[1].children[1:]
            return [int(len(ends) < 2 or ends[0] == WHOLE_LINE[0] or ends[1] == INFINITY)]
        if tree.kind == "power" and tree.children[1] == TWO:
            return [int(tree.children[0].is_a("bars") and self.is_nonnegative(tree.children[0]))]
        return [int(tree.is_a("E", "exp"))]


def bounds_of(fact: Fact) -> Iterator[tuple[Rule, int]]:
    """Each side as a bound on the other, and 1 if it is the larger."""
    for pattern, result, sign in ((fact.left, fact.right, 1), (fact.right, fact.left, -1)):
        if pattern.unknowns and result != ZERO and not pattern.has("O", "o", "O_p", "o_p"):
            arguments = (each for part in pattern.walk() if part.kind in ("call", "prime") for each in part.children)
            variables = {each.value for each in arguments if each.kind == "name"} if fact.is_universal else set()
            if fact.is_universal and len(pattern.free) == 1 and pattern.free == result.free and not pattern.is_symbol:
                variables = set(pattern.free)
            yield replacing(pattern, result, fact, frozenset(variables)), sign * DIRECTIONS[fact.relation]


def towards(rule: Rule, direction: int, relation: str, is_nonnegative: Callable[[Tree], bool]) -> Bound:
    """The rule for the left side of a link with this relation."""
    slope, assumes = direction * DIRECTIONS[relation], "the inequality applies to every value that it is used for"
    return Bound(
        rule.head,
        rule.rewrite,
        rule.source,
        is_inexact=True,
        assumes=assumes,
        slope=slope,
        is_nonnegative=is_nonnegative,
    )
