"""Means and variances in a form that the screen can evaluate, which knows nothing of laws or of independence.

A sum over a sample comes down to one row of it, and a mean under a named law becomes an integral or a sum.
"""

from dataclasses import dataclass, field

from vsderive.language.families import FAMILIES
from vsderive.manuscripts.names import Names
from vsderive.manuscripts.notation import from_text
from vsderive.manuscripts.shapes import symbol_key
from vsderive.manuscripts.trees import (
    ONE,
    TWO,
    ZERO,
    Tree,
    builtin,
    fresh,
    name,
    power,
    split_factors,
    terms_of,
    times,
    total,
)


class NotPlain(Exception):
    """It depends on a joint distribution that the text does not give."""


@dataclass(frozen=True)
class Means:
    names: Names
    _done: dict[Tree, Tree] = field(default_factory=dict)

    def explicit(self, tree: Tree) -> Tree:
        """The tree with every part written out that can be."""
        if not tree.has("E", "Var", "Integral"):
            return tree
        if tree not in self._done:
            inner = tree.mapped(self.explicit)
            self._done[tree] = self.simpler(inner) or inner
        return self._done[tree]

    def simpler(self, tree: Tree) -> Tree | None:
        return self.of_moment(tree)

    def of_moment(self, tree: Tree) -> Tree | None:
        if not tree.is_a("E", "Var") or len(tree.children) != 1 or self.names.shape(tree) != "scalar":
            return None
        try:
            return (self.mean if tree.value == "E" else self.variance)(tree.children[0])
        except NotPlain:
            return None

    def observations(self, tree: Tree) -> set[Tree]:
        if self.names.is_random(tree):
            return {tree}
        return set() if tree.is_a("E", "Var", "Cov", "P") else set().union(*map(self.observations, tree.children))

    def is_one_row(self, tree: Tree) -> bool:
        return len({each.children for each in self.observations(tree)}) == 1 and not any(
            part.bound and self.observations(part) for part in tree.walk()
        )

    def mean_of_row(self, tree: Tree, observations: set[Tree]) -> Tree:
        context, first = self.names.context, min(observations, key=repr)
        law = context.laws.get(symbol_key(first))
        if law and law.kind == "builtin" and law.value in FAMILIES and len(observations) == 1:
            family, point = FAMILIES[law.value], name(fresh("y", tree.free | law.free))
            if len(law.children) == len(family.parameters) and not any(kind == "index" for kind, _ in law.heads):
                values = {**dict(zip(family.parameters, law.children, strict=True)), "x": point}
                density, *ends = (
                    from_text(each).substituted(values) for each in (family.density, family.low, family.high)
                )
                body = times(tree.replaced(first, point), density)
                return builtin("Sum" if family.integer else "Integral", body, Tree("tuple", "", (point, *ends)))
        for each in observations if context.samples == "iid" and len(first.children) == 1 else ():
            tree = tree.replaced(each, each.having(ONE))
        return builtin("E", tree)

    def mean(self, tree: Tree) -> Tree:
        if not (observations := self.observations(tree)):
            return tree
        constants, varying = split_factors(tree, lambda factor: bool(self.observations(factor)))
        if self.is_one_row(tree):
            return times(constants, self.mean_of_row(varying, observations))
        if varying.kind == "sum":
            return times(constants, total([(sign, self.mean(term)) for sign, term in varying.signed()]))
        if varying.is_a("Integral", "Sum") and not any(
            each.value == varying.bound for row in observations for each in row.children
        ):
            return times(constants, varying.replaced_at((0,), self.mean(varying.children[0])))
        if varying.kind == "power" and varying.children[1] == TWO:
            base = varying.children[0]
            return times(constants, total([("+", self.variance(base)), ("+", power(self.mean(base), TWO))]))
        return times(constants, self.count(varying), self.mean(varying.children[0]))

    def variance(self, tree: Tree) -> Tree:
        constants, varying = split_factors(tree, lambda factor: bool(self.observations(factor)))
        terms = [term for _, term in terms_of(varying) if self.observations(term)]
        if not terms:
            return ZERO
        if self.is_one_row(tree):
            spread = total([("+", self.mean(power(varying, TWO))), ("-", power(self.mean(varying), TWO))])
        elif varying.kind == "sum" and len(terms) == 1:
            spread = self.variance(terms[0])
        else:
            spread = times(self.count(varying), self.variance(varying.children[0]))
        return times(power(constants, TWO), spread)

    def count(self, tree: Tree) -> Tree:
        """The number of terms of a sum over a sample whose rows are independent and alike."""
        is_sample = self.names.context.samples == "iid" or self.names.sample_density
        if not (is_sample and tree.is_a("Sum")) or len(bounds := tree.children[1].children) != 3 or bounds[1] != ONE:
            raise NotPlain
        body = tree.children[0]
        for each in self.observations(tree):
            body = body.replaced(each, ZERO) if each.children == bounds[:1] else tree.children[1]
        if tree.bound in body.free:
            raise NotPlain
        return bounds[2]
