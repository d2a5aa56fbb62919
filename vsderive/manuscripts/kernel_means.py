"""The means and variances of kernel sums as integrals over the kernel's argument.

In that form the screen can evaluate them at a small bandwidth. In several dimensions, where the checker has no
kernels, the same steps serve as rules.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from vsderive.manuscripts.facts import Head, Rule
from vsderive.manuscripts.names import Names
from vsderive.manuscripts.trees import (
    ONE,
    REMAINDERS,
    TWO,
    WHOLE_LINE,
    ZERO,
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


class _NotPlain(Exception):
    """More is random here than one sample with a known density."""


@dataclass(frozen=True)
class KernelMeans:
    names: Names
    _done: dict[Tree, Tree] = field(default_factory=dict)

    def explicit(self, tree: Tree) -> Tree:
        """The tree with every part written out that can be."""
        if not tree.has("E", "Var", "Integral"):
            return tree
        if tree not in self._done:
            inner = tree.mapped(self.explicit)
            self._done[tree] = self.of_moment(inner) or self.rescaled(inner) or inner
        return self._done[tree]

    def of_moment(self, tree: Tree) -> Tree | None:
        if not tree.is_a("E", "Var") or len(tree.children) != 1:
            return None
        try:
            return (self.mean if tree.value == "E" else self.variance)(tree.children[0])
        except _NotPlain:
            return None

    def rows(self, tree: Tree) -> set[Tree]:
        """The observations in it."""
        random = {part for part in tree.walk() if part.kind == "index" or self.names.is_random(part)}
        if any(part.value not in ("X", "x") for part in random):
            raise _NotPlain
        return random

    def mean(self, tree: Tree) -> Tree:
        constants, varying = split_factors(tree, lambda factor: bool(self.rows(factor)))
        if not (rows := self.rows(tree)):
            return tree
        if len(rows) == 1 and not tree.has("Sum", "Integral"):
            point = name(fresh("y", tree.free))
            body = times(varying.replaced(rows.pop(), point), Tree("call", self.names.sample_density or "f", (point,)))
            space = self.names.context.space
            integral = builtin("Integral", body, Tree("tuple", "", (point, space) if space else (point,)))
            return times(constants, self.rescaled(integral) or integral)
        if varying.kind == "sum":
            return times(constants, total([(sign, self.mean(term)) for sign, term in varying.signed()]))
        if varying.is_a("Integral"):
            return times(constants, varying.replaced_at((0,), self.mean(varying.children[0])))
        if varying.kind == "power" and varying.children[1] == TWO:
            base = varying.children[0]
            return times(constants, total([("+", self.variance(base)), ("+", power(self.mean(base), TWO))]))
        return times(constants, self.count(varying), self.mean(varying.children[0]))

    def variance(self, tree: Tree) -> Tree:
        constants, varying = split_factors(tree, lambda factor: bool(self.rows(factor)))
        terms = [term for _, term in terms_of(varying) if self.rows(term)]
        if not terms:
            return ZERO
        if len(self.rows(tree)) == 1 and not tree.has("Sum", "Integral"):
            spread = total([("+", self.mean(power(varying, TWO))), ("-", power(self.mean(varying), TWO))])
        elif varying.kind == "sum" and len(terms) == 1:
            spread = self.variance(terms[0])
        else:
            spread = times(self.count(varying), self.variance(varying.children[0]))
        return times(power(constants, TWO), spread)

    def count(self, tree: Tree) -> Tree:
        """The number of terms of a sum over the sample, which are independent and alike."""
        if not tree.is_a("Sum") or len(bounds := tree.children[1].children) != 3 or bounds[1] != ONE:
            raise _NotPlain
        body, rows = tree.children[0], self.rows(tree)
        if [row.children for row in rows] != [bounds[:1]] or tree.bound in body.replaced(rows.pop(), ZERO).free:
            raise _NotPlain
        return bounds[2]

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
