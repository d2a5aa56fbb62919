"""The means and variances of kernel sums as integrals over the kernel's argument.

In that form the screen can evaluate them at a small bandwidth. In several dimensions, where the checker has no
kernels, the same steps serve as rules.
"""

from collections.abc import Iterator

from vsderive.manuscripts.facts import Head, Rule
from vsderive.manuscripts.means import Means, NotPlain
from vsderive.manuscripts.trees import (
    MOMENTS,
    ONE,
    REMAINDERS,
    TWO,
    WHOLE_LINE,
    Tree,
    builtin,
    factors_of,
    fresh,
    name,
    power,
    product,
    split_factors,
    terms_of,
    times,
    total,
)


class KernelMeans(Means):
    def simpler(self, tree: Tree) -> Tree | None:
        return self.of_moment(tree) or self.rescaled(tree)

    def observations(self, tree: Tree) -> set[Tree]:
        random = {part for part in tree.walk() if part.kind == "index" or self.names.is_random(part)}
        if tree.has(*MOMENTS, "P") or any(part.value not in ("X", "x") for part in random):
            raise NotPlain
        return random

    def mean_of_row(self, tree: Tree, observations: set[Tree]) -> Tree:
        if len(observations) > 1:
            raise NotPlain
        point, space = name(fresh("y", tree.free)), self.names.context.space
        density = Tree("call", self.names.sample_density or "f", (point,))
        body = times(tree.replaced(observations.pop(), point), density)
        integral = builtin("Integral", body, Tree("tuple", "", (point, space) if space else (point,)))
        return self.rescaled(integral) or integral

    def is_over_everything(self, tree: Tree) -> bool:
        if not (tree.is_a("Integral") and tree.bound):
            return False
        space = self.names.context.space
        return tree.children[1].children[1:] in ([(space,)] if space else [(), WHOLE_LINE])

    def kernels(self, tree: Tree) -> Iterator[Tree]:
        calls = (part for part in tree.walk() if part.kind == "call" and len(part.children) == 1)
        return (call for call in calls if self.names.has(call.value, "kernel"))

    def rescaled(self, tree: Tree) -> Tree | None:
        """An integral of K((x - y)/h) over y as one of K(t) over t."""
        if not self.is_over_everything(tree):
            return None
        old, bounds = tree.children[1].children[0], tree.children[1]
        for argument in (call.children[0] for call in self.kernels(tree.children[0])):
            if argument.value != "*/" or len(terms := terms_of(argument.children[0])) != 2:
                continue
            width, (own, other) = argument.children[1], sorted(terms, key=lambda term: term[1] != old)
            is_free = (width.free | other[1].free) <= tree.free and old.value not in width.free | other[1].free
            if own[1] == old and own[0] != other[0] and is_free:
                new = name(fresh("t", frozenset(value for _, value in tree.heads)))
                place = total([("+", other[1]), (own[0], times(width, new))])
                body = tree.children[0].replaced(argument, new).substituted({old.value: place})
                constants, varying = split_factors(body, lambda factor: new.value in factor.free)  # noqa: B023
                space = self.names.context.space
                volume = power(width, space.children[1]) if space else width
                return times(constants, volume, tree.having(varying, bounds.replaced_at((0,), new)))
        return None

    def with_unit_mass(self, tree: Tree) -> Tree | None:
        """What is constant in the integral of K(t) (g(t) + c) comes out of it."""
        if not self.is_over_everything(tree):
            return None
        kernel = next((call for call in self.kernels(tree) if call.children == tree.children[1].children[:1]), None)
        factors = factors_of(tree.children[0])
        if not kernel or ("*", kernel) not in factors:
            return None
        factors.remove(("*", kernel))
        terms = terms_of(product(factors))
        inside = [term for term in terms if tree.bound in term[1].free]
        rest = [("+", tree.replaced_at((0,), times(kernel, total(inside))))] * bool(inside)
        return total(rest + [term for term in terms if term not in inside]) if inside != terms else None

    def at_small_bandwidth(self, tree: Tree) -> Tree | None:
        """Bochner's lemma: the integral of a power of K(t) times f(x - h t) tends to f(x) times that of the power."""
        if not self.is_over_everything(tree) or tree.has(*REMAINDERS):
            return None
        variable, bandwidth = tree.children[1].children[0], name("h")
        weight, moving = split_factors(tree.children[0], lambda factor: "h" in factor.free)
        base = weight.children[0] if weight.kind == "power" and weight.children[1] == TWO else weight
        if base not in self.kernels(weight) or base.children != (variable,):
            return None
        points = set()
        for sign, call in factors_of(moving):
            terms = terms_of(call.children[0]) if call.kind == "call" and len(call.children) == 1 else []
            steps = sorted(factors_of(terms[1][1]), key=lambda each: each[1] == variable) if len(terms) == 2 else []
            if sign == "/" or steps != [("*", bandwidth), ("*", variable)] or terms[0][1].free & {"h", variable.value}:
                return None
            points.add(call.children[0])
        for point in points:
            moving = moving.replaced(point, total(terms_of(point)[:1]))
        return total([("+", times(moving, tree.replaced_at((0,), weight))), ("+", builtin("o", ONE))])

    def rules(self, head: Head) -> list[Rule]:
        """For a kernel in several dimensions."""
        if head in (("builtin", "E"), ("builtin", "Var")):
            return [Rule(head, self.of_moment, "the observations are independent, each with the density of the text")]
        if head != ("builtin", "Integral"):
            return []
        limit = "Bochner's lemma: h tends to 0, and what the kernel averages is bounded and continuous"
        return [
            Rule(head, self.rescaled, "the Jacobian of a change of scale in several dimensions"),
            Rule(head, self.with_unit_mass, "a kernel has the integral 1"),
            Rule(head, self.at_small_bandwidth, limit, is_inexact=True),
        ]
