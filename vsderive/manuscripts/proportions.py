"""A ∝ B, as an equation: the ratio of the sides is the same at any two values of the variables."""

import re
from dataclasses import dataclass, replace

from vsderive.manuscripts.names import Usage
from vsderive.manuscripts.phrases import Context
from vsderive.manuscripts.trees import ZERO, Tree, name, times

_DATA = frozenset("yYxXzZ")


@dataclass(frozen=True)
class Proportion:
    variables: frozenset[str]

    def as_equation(self, left: Tree, right: Tree) -> tuple[Tree, Tree]:
        elsewhere = {word: name(_copy(word)) for word in self.variables}
        return times(left, right.substituted(elsewhere)), times(left.substituted(elsewhere), right)

    def usage(self, usage: Usage) -> Usage:
        """With the second value of each variable as the same kind of thing as the first."""
        copies = {word: _copy(word) for word in self.variables}
        return replace(
            usage,
            shapes={**usage.shapes, **{copies[word]: usage.shapes[word] for word in copies.keys() & usage.shapes}},
            symmetric=usage.symmetric | {copies[word] for word in usage.symmetric & self.variables},
            positive=usage.positive | {copies[word] for word in usage.positive & self.variables},
        )

    def context(self, context: Context) -> Context:
        for word in self.variables:
            context = context.noting(_copy(word), *context.traits.get(word, ()))
            context = context.sized(_copy(word), context.sizes[word]) if word in context.sizes else context
        return context


def _copy(word: str) -> str:
    return f"{word}_other"


def proportion_of(first: Tree, right: Tree) -> Proportion | None:
    """The variables are the arguments of the chain's `first` side: those before its bar, but for any data."""
    if first.kind != "call" or right == ZERO:
        return None
    shown = re.search(r"\((_(?:,_)*)[|;]", first.value)
    count = shown[1].count("_") if shown else len(first.children)
    before, after = (
        frozenset(word for argument in arguments for word in argument.free)
        for arguments in (first.children[:count], first.children[count:])
    )
    # A likelihood p(y | θ) is a function of θ.
    variables = before - _DATA or (after if after and before.isdisjoint(right.free) else before)
    is_indexed = any(kind == "index" and word in variables for kind, word in first.heads | right.heads)
    return Proportion(variables) if variables and not is_indexed else None
