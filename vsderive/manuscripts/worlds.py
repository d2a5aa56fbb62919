"""Ask the screen about a link: does it hold, fail, or lie beyond what made-up values can show?"""

from copy import copy

import numpy as np

from vsderive.manuscripts.kernel_means import KernelMeans
from vsderive.manuscripts.links import ASYMPTOTIC, SAME_ORDER
from vsderive.manuscripts.means import Means
from vsderive.manuscripts.names import Names, Usage
from vsderive.manuscripts.phrases import Context
from vsderive.manuscripts.proportions import Proportion
from vsderive.manuscripts.screen import ThinWorld, World
from vsderive.manuscripts.search import Rewriting
from vsderive.manuscripts.trees import (
    INFINITY,
    MOMENTS,
    ONE,
    REMAINDERS,
    TWO,
    ZERO,
    Tree,
    builtin,
    name,
    quotient,
    terms_of,
    times,
    total,
)

_INEQUALITY_WORLDS = 4
_SMALL = (4e-2, 4e-3)
_PATHS = (2.5, 7)  # n is h to minus this power. On the first path a variance leads, and on the second a bias.


class Worlds:
    """The screen's worlds for one display. Links that take their names alike share one, and so its values."""

    def __init__(self, usage: Usage, context: Context, proportion: Proportion | None = None) -> None:
        if proportion:
            usage, context = proportion.usage(usage), proportion.context(context)
        self.usage, self.context, self.proportion = usage, context, proportion
        self._worlds: dict[object, World] = {}
        self._latest = Names(usage, context, ())
        self._means: dict[object, Means] = {}
        self._is_pinned = False

    def pinned(self, state: Rewriting) -> "Worlds":
        """The same worlds for the many edits of one link, which all take their names as it does."""
        worlds = copy(self)
        worlds._latest, worlds._is_pinned = self.names(state.left, state.right), True
        return worlds

    def names(self, left: Tree, right: Tree) -> Names:
        if not self._is_pinned and self._latest.sides != (left, right):
            self._latest = Names(self.usage, self.context, (left, right))
        return self._latest

    def world(
        self, left: Tree, right: Tree, seed: int = 0, small: float = 0, path: float = 0, remainder: float = 0
    ) -> World:
        names = self.names(left, right)
        meanings = (names.random, names.listed, names.dimensions, names.sample_density, names.is_on_line)
        if (key := (meanings, seed, small, path, remainder)) not in self._worlds:
            self._worlds[key] = World(names, seed, small, round(small**-path), remainder)
        return self._worlds[key]

    def thin(self, left: Tree, right: Tree) -> World:
        """The usual world, unless the link has a matrix that need not be square."""
        world = self.world(left, right)
        if self.usage.tall.isdisjoint(left.unknowns | right.unknowns):
            return world
        return self._worlds.setdefault(world, ThinWorld(world.names))

    def needs_square(self, state: Rewriting) -> bool:
        """Whether the sides, which agree, may do so only because every matrix of the screen is square."""
        thin = self.thin(state.left, state.right)
        return isinstance(thin, ThinWorld) and not thin.agree(state.left, state.right)

    def explicit(self, left: Tree, right: Tree) -> tuple[Tree, Tree]:
        names = self.names(left, right)
        has_kernel = bool(names.sample_density)
        if not (names.is_on_line if has_kernel else names.random and (self.context.laws or self.context.samples)):
            return left, right
        means = self._means.setdefault((names.random, has_kernel), (KernelMeans if has_kernel else Means)(names))
        return means.explicit(left), means.explicit(right)

    def holds(self, left: Tree, relation: str, right: Tree) -> bool | None:
        """None where only the checker can tell."""
        if relation == "propto":
            return self.is_mended(left, relation, right)
        names = self.names(left, right)
        if not names.sample_density and self.explicit(left, right) != (left, right):
            # A made-up parameter may lie outside its range, so only agreement counts.
            if relation == "==" and self.pinned(Rewriting(left, right)).is_mended(left, relation, right):
                return True
        else:
            left, right = self.explicit(left, right)
        world = self.world(left, right)
        if relation in ASYMPTOTIC or left.has(*REMAINDERS) or right.has(*REMAINDERS):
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
        return None if self._needs_checker(self.names(left, right)) else False

    def lacking(self, state: Rewriting) -> frozenset[str]:
        """What only one side has, but for the names that cancel there."""
        if self.proportion:  # constants come and go
            return state.one_sided & self.proportion.variables
        world = self.world(state.left, state.right)

        def of(left: Tree, right: Tree) -> frozenset[str]:
            def cancels(word: str) -> bool:
                side = left if word in left.free else right
                return word in side.free and bool(world.agree(side, side.substituted({word: times(TWO, name(word))})))

            return frozenset(word for word in left.unknowns ^ right.unknowns if not cancels(word))

        forms = dict.fromkeys([self.explicit(state.left, state.right), (state.left, state.right)])
        return min((of(*sides) for sides in forms), key=len) - world.names.dimensions

    def can_judge(self, state: Rewriting, relation: str) -> bool:
        """Whether the screen could see that an edit mends it."""
        if relation == "~=" or state.left.has(*REMAINDERS) or state.right.has(*REMAINDERS):
            sides = self.explicit(state.left, state.right)
            is_moving = any("hat" in word for side in sides for word in side.unknowns)
            return not is_moving and all(_has_limit_value(side, self.names(*sides)) for side in sides)
        return True

    def is_mended(self, left: Tree, relation: str, right: Tree) -> bool:
        if relation == "propto" and self.proportion:
            left, right = self.proportion.as_equation(left, right)
        explicit = self.explicit(left, right)
        if relation == "~=" or left.has(*REMAINDERS) or right.has(*REMAINDERS):
            return bool(self._holds_in_the_limit(explicit[0], relation, explicit[1]))
        forms = dict.fromkeys([explicit, (left, right)])
        return any(all(self.world(*sides, seed).agree(*sides) for seed in (0, 1)) for sides in forms)

    def _needs_checker(self, names: Names) -> bool:
        """The screen knows nothing of distributions or independence, and cuts a series short."""
        parts = [part for side in names.sides for part in side.walk()]
        context = self.context
        knows_more = context.laws or context.samples or context.independent or context.moments or names.sample_density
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
        if any("hat" in word for word in left.unknowns | right.unknowns):
            return False  # an estimate moves with the sample, though its name does not show that
        if relation == SAME_ORDER:
            return all(self._holds_in_the_limit(ratio, "==", one) for ratio, one in bounded_ratios(left, right))
        names = self.names(left, right)
        if relation == "->d" or not all(_has_limit_value(side, names) for side in (left, right)):
            return None if names.is_on_line else False
        paths = [path for path in _PATHS if self._follows_limits(left, right, path)]
        for path in paths if "n" in left.free | right.free else paths[:1]:
            if not (holds := self._holds_along(left, relation, right, path)):
                return holds
        return bool(paths) or None

    def _follows_limits(self, left: Tree, right: Tree, path: float) -> bool:
        for moving, end in (limit for limit in self.context.limits if limit[0].free == {"h", "n"}):
            first, second = (self.world(left, right, 0, small, path)(moving) for small in _SMALL)
            if first is None or second is None or (second.max() > first.max()) != (end == INFINITY):
                return False
        return True

    def _holds_along(self, left: Tree, relation: str, right: Tree, path: float) -> bool | None:
        # An approximation must be right in the terms that move, however small they are beside the others.
        terms = terms_of(right)
        fixed = total([term for term in terms if term[1].free.isdisjoint(self.names(left, right).limits)])
        fixed = right if relation != "~=" else ZERO if fixed == total(terms) else fixed
        ratios = []
        for small in _SMALL:
            plain, bounded = (self.world(left, right, 0, small, path, remainder) for remainder in (0.0, 1.0))
            values = [plain(left), plain(right), bounded(right) if right.has(*REMAINDERS) else plain(fixed)]
            if any(value is None or value.size > 1 for value in values):
                return None
            first, second, second_bound = (value.item() for value in values)  # type: ignore[union-attr]
            allowed = abs(second_bound - second)
            ratios.append(abs(first - second) / allowed if allowed else 0 if first == second else np.inf)
        is_little = not right.has("O", "O_p")
        is_small = ratios[1] <= (0.6 if is_little else 2.5) * ratios[0] + 1e-4 and ratios[1] < np.inf
        return bool(is_small) and "<" not in relation and ">" not in relation


def bounded_ratios(left: Tree, right: Tree) -> list[tuple[Tree, Tree]]:
    """The two equations that say that the sides are of the same order."""
    return [(quotient(*pair), builtin("O", ONE)) for pair in ((left, right), (right, left))]


def _has_limit_value(tree: Tree, names: Names) -> bool:
    """Whether the screen's fixed rules still give its value near the limit."""
    for part in tree.walk():
        if part.is_a("Limit", "P", *MOMENTS) or (part.is_a("Sum") and names.sample_density and "n" in part.free):
            return False
        if part.is_a("Integral") and (part.has(*REMAINDERS) or part.free & {"h", "n"}):
            arguments = [call.children[0] for call in KernelMeans(names).kernels(part)]
            if not (names.is_on_line and arguments and all(argument.kind == "name" for argument in arguments)):
                return False
    return True
