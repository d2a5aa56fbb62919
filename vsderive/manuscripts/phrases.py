"""What the text says of its names, in stock phrases and in inline mathematics."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from vsderive.manuscripts.trees import INFINITY, MOMENTS, ONE, ZERO, Tree, factors_of, name, power

# In a stretch of prose, the k-th inline formula stands as ⟦k⟧.
SLOT = re.compile(r"⟦(\d+)⟧")
_LIST = r"⟦\d+⟧(?:(?:,? and |, )⟦\d+⟧)*"
_ENDS = r"of|with|for|from|following|in|on|over|to|that|which|whose|if|when|where|given|by|as|at|is|are|be|then|and"
# "X and Y be two independent random variables", and "the known n × p design matrix X".
_AFTER = re.compile(
    rf"(?P<slots>{_LIST}),? (?:is|are|be|denotes?|denote|being) "
    rf"(?P<words>(?:(?!(?:{_ENDS}|not)\b)(?:i\.i\.d\.|[\w⟦⟧'-])+,? ?){{1,10}})"
)
_BEFORE = re.compile(rf"(?P<words>(?:(?!(?:{_ENDS})\b)(?:i\.i\.d\.|[\w⟦⟧'-])+ ){{0,5}}[a-z]{{3,}}) (?P<slots>{_LIST})")
_TRAITS = {
    "random": r"random (?:variable|vector|matri|sample)",
    "vector": r"vectors?\b",
    "matrix": r"matri(?:x|ces)\b|covariance structure",
    "symmetric": r"(?:symmetric|definite|covariance|precision|correlation|diagonal) (?:\S+ )?(?:matri|structure)",
    "kernel": r"kernel(?: function)?\W*$",
    "density": r"(?:density|densities|pdf)(?: functions?)?\W*$",
    "distribution function": r"(?:distribution function|c\.?d\.?f\.?)\W*$",
    "positive": r"\bpositive(?! ?-?(?:semi|def))|bandwidth\W*$|standard deviation\W*$|sample size\W*$",
    "constant": r"constants?\b|non-?random|deterministic|\bfixed\b",
}
_INDEPENDENT = re.compile(
    r"i\.\s?i\.\s?d|\biid\b|(?<!not )(?<!linearly )(?<!necessarily )\bindependent(?! var)|random sample"
)


@dataclass(frozen=True)
class Context:
    """`declared` and `assumed` come from marks, and override every guess."""

    traits: Mapping[str, frozenset[str]] = field(default_factory=dict)
    sizes: Mapping[str, tuple[Tree, ...]] = field(default_factory=dict)
    laws: Mapping[str, Tree] = field(default_factory=dict)
    limits: tuple[tuple[Tree, Tree], ...] = ()
    independent: tuple[frozenset[str], ...] = ()
    samples: str = ""  # "iid" or "independent", once the text has said so
    moments: Mapping[Tree, Tree] = field(default_factory=dict)  # those supposed of an observation, as E(ε_i) = 0
    space: Tree | None = None  # the R^d of a kernel in several dimensions
    declared: Mapping[str, str] = field(default_factory=dict)
    assumed: tuple[Tree, ...] = ()

    def noting(self, word: str, *traits: str) -> "Context":
        return replace(self, traits={**self.traits, word: self.traits.get(word, frozenset()).union(traits)})

    def sized(self, word: str, sizes: Sequence[Tree]) -> "Context":
        sizes = [size for size in sizes if size != ONE] if sizes[-1] == ONE else sizes
        if len(sizes) not in (1, 2):
            return self
        return replace(
            self.noting(word, ("vector", "matrix")[len(sizes) - 1]), sizes={**self.sizes, word: tuple(sizes)}
        )


def after_prose(context: Context, text: str, inline: Mapping[int, Tree | None]) -> Context:
    """`inline` has the first side of each formula in the text."""
    if _INDEPENDENT.search(text):
        is_alike = context.samples == "iid" or re.search(r"i\.\s?i\.\s?d|iid|identical|random sample", text)
        context = replace(context, samples="iid" if is_alike else "independent")
    if re.search(r"(?i)\bkernels?\b", text):
        context = context.noting("K", "kernel")
    for phrase in (*_AFTER.finditer(text), *_BEFORE.finditer(text)):
        words = phrase["words"]
        subjects = [name for slot in SLOT.findall(phrase["slots"]) for name in _subjects(inline[int(slot)])]
        noun = " ".join(words.split()[-2:]) if phrase.re is _BEFORE else words
        traits = [
            trait
            for trait, pattern in _TRAITS.items()
            if re.search(pattern, noun if trait in ("vector", "matrix", "random", "constant") else words)
        ]
        if "vector" in traits and "matrix" in traits:
            traits.remove("matrix" if noun.rfind("vector") > noun.rfind("matri") else "vector")
        sizes = [size for slot in SLOT.findall(words) if (tree := inline[int(slot)]) for _, size in factors_of(tree)]
        for subject in subjects:
            context = context.noting(subject, *traits) if traits else context
            if sizes and (len(sizes) == 2 or "vector" in traits) and ("matrix" in traits or "vector" in traits):
                context = context.sized(subject, sizes)
        if _INDEPENDENT.search(words) and len(set(subjects)) > 1:
            context = replace(context, independent=(*context.independent[-8:], frozenset(subjects)))
    return context


def _subjects(tree: Tree | None) -> list[str]:
    if tree and tree.kind == "tuple":
        return [subject for child in tree.children for subject in _subjects(child)]
    return [tree.value + "[]" * (tree.kind == "index")] if tree and tree.kind in ("name", "index", "call") else []


def after_supposing(context: Context, left: Tree, right: Tree) -> Context:
    """What an equation says that is assumed, and not derived."""
    if left.is_a("E", "Var") and left.children[0].is_symbol and not right.has(*MOMENTS):
        return replace(context, moments={**dict([*context.moments.items()][-8:]), left: right})
    return context


def after_formula(context: Context, tree: Tree) -> Context:
    """A kernel is in d dimensions once it is integrated over R^d or divided by h^d."""
    for part in tree.walk() if ("call", "K") in tree.heads else ():
        if part.kind == "power" and part.children[0].value in ("Rbb", "h") and part.children[1].value in tuple("dpq"):
            return replace(context, space=power(name("Rbb"), part.children[1]))
    return context


def after_relation(context: Context, left: Tree, relation: str, right: Tree) -> Context:
    """What x > 0, h → 0, X ~ N(0, 1) or a membership of R^n says."""
    if (
        relation == "->"
        and right in (ZERO, INFINITY)
        and all(part.kind in ("name", "product", "power", "number") for part in left.walk())
    ):
        others = (limit for limit in context.limits[-4:] if limit[0] != left)
        return replace(context, limits=(*others, (left, right)))
    if relation == r"\perp" and len(pair := _subjects(left) + _subjects(right)) == 2:
        return replace(context, independent=(*context.independent[-8:], frozenset(pair)))
    if relation == "<" and left.is_a("bars") and left.children[0].kind == "name" and right == ONE:
        return context.noting(left.children[0].value, "below 1")
    if relation == "<":
        left, relation, right = right, ">", left
    for subject in _subjects(left) if left.kind != "call" else []:
        if relation == ">" and right == ZERO:
            context = context.noting(subject, "positive")
        elif relation == "~":
            context = replace(context.noting(subject, "random"), laws={**context.laws, subject: right})
        elif relation == "in" and right.kind == "power" and right.children[0].value in ("ℝ", "Rbb", "Reals"):
            context = context.sized(subject, [size for _, size in factors_of(right.children[1])])
    return context
