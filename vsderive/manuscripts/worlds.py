"""Ask the screen about a link: does it hold, fail, or lie beyond what made-up values can show?"""

import numpy as np

from vsderive.manuscripts.names import Names, Usage
from vsderive.manuscripts.phrases import Context
from vsderive.manuscripts.screen import World
from vsderive.manuscripts.search import Rewriting
from vsderive.manuscripts.trees import INFINITY, MOMENTS, REMAINDERS, Tree

_INEQUALITY_WORLDS = 4
_SMALL = (4e-2, 4e-3)


class Worlds:
    """The screen's worlds for one display. Links that take their names alike share one, and so its values."""

    def __init__(self, usage: Usage, context: Context) -> None:
        self.usage, self.context = usage, context
        self._worlds: dict[object, World] = {}
        self._pairs: dict[int, tuple[Rewriting, list[World]]] = {}

    def world(self, left: Tree, right: Tree, seed: int = 0, small: float = 0.0, remainder: float = 0.0) -> World:
        names = Names(self.usage, self.context, (left, right))
        key = (
            names.random,
            names.listed,
            names.dimensions,
            names.sample_density,
            seed,
            small,
            remainder,
        )
        return self._worlds.setdefault(key, World(names, seed, small, remainder))

    def holds(self, left: Tree, relation: str, right: Tree) -> bool | None:
        """None where only the checker can tell."""
        world = self.world(left, right)
        if relation == "~=" or left.has(*REMAINDERS) or right.has(*REMAINDERS):
            return self._holds_in_the_limit(left, relation, right)
        if agrees := world.agree(left, right):
            return "=" in relation and self.world(left, right, seed=1).agree(left, right) is not False
        if agrees is None:
            return (
                None
                if left.unknowns == right.unknowns
                and any(side.has("Integral", "Limit", *MOMENTS) for side in (left, right))
                else False
            )
        if relation != "==":
            return self._is_ordered(left, right) if "<" in relation else self._is_ordered(right, left)
        return None if self._needs_checker(Names(self.usage, self.context, (left, right))) else False

    def mends(self, state: Rewriting, edited: Rewriting) -> bool:
        if edited.left.has(*REMAINDERS) or edited.right.has(*REMAINDERS):
            return bool(self._holds_in_the_limit(edited.left, "==", edited.right))
        if id(state) not in self._pairs:  # the state is kept, so that its id stays its own
            self._pairs[id(state)] = state, [self.world(state.left, state.right, seed) for seed in (0, 1)]
        return all(world.agree(edited.left, edited.right) for world in self._pairs[id(state)][1])

    def _needs_checker(self, names: Names) -> bool:
        """The screen knows nothing of distributions or independence, and cuts a series short."""
        parts = [part for side in names.sides for part in side.walk()]
        knows_more = self.context.laws or self.context.samples or self.context.independent or names.sample_density
        if any(part.kind == "unknown" or part.is_a("P") for part in parts):
            return False
        has_series = not any(part.kind == "call" for part in parts) and any(
            part.is_a("Sum", "Product") and INFINITY in part.children[1].children for part in parts
        )
        return has_series or (bool(knows_more) and any(part.is_a(*MOMENTS) for part in parts))

    def _is_ordered(self, low: Tree, high: Tree) -> bool:
        # A term that only one side has could be anything, unless it is a variance or the like against a constant.
        if low.unknowns and high.unknowns and len(low.unknowns ^ high.unknowns) > 1:
            return False
        if any(side.is_symbol or side.kind == "call" for side in (low, high)) and low.unknowns != high.unknowns:
            return False
        for seed in range(_INEQUALITY_WORLDS):
            world = self.world(low, high, seed)
            if (
                (first := world(low)) is not None
                and (second := world(high)) is not None
                and (first > second + 1e-9).any()
            ):
                return False
        return True

    def _holds_in_the_limit(self, left: Tree, relation: str, right: Tree) -> bool | None:
        if left == right:
            return True
        if not (_is_algebra(left) and _is_algebra(right)):
            return None
        if any("hat" in word for word in left.unknowns | right.unknowns):
            return False  # an estimate moves with the sample, though its name does not show that
        ratios = []
        for small in _SMALL:
            plain, bounded = (self.world(left, right, 0, small, remainder) for remainder in (0.0, 1.0))
            values = [world(side) for side in (left, right) for world in (plain, bounded)]
            if any(value is None or value.size > 1 for value in values):
                return None
            first, first_bound, second, second_bound = (value.item() for value in values)  # type: ignore[union-attr]
            allowed = abs(second) if relation == "~=" else abs(second_bound - second) + abs(first_bound - first)
            ratios.append(abs(first - second) / allowed if allowed else np.inf * (first != second))
        is_little = relation == "~=" or not right.has("O", "O_p")
        return (
            bool(ratios[1] <= (0.6 if is_little else 2.5) * ratios[0] + 1e-4)
            and "<" not in relation
            and ">" not in relation
        )


def _is_algebra(tree: Tree) -> bool:
    integrals = (part for part in tree.walk() if part.is_a("Integral"))
    varies = any(part.has(*REMAINDERS) or part.free & {"h", "n"} for part in integrals)
    return not varies and not tree.has("Limit", "P", *MOMENTS)
