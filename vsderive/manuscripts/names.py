"""What the names in one link are taken to be: all that the text says of them, and what their use suggests."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from vsderive.manuscripts.phrases import Context
from vsderive.manuscripts.shapes import Shape, shape_of, symbol_key
from vsderive.manuscripts.trees import MINUS_ONE, MOMENTS, TWO, Tree, builtin, factors_of, total

_MEASURES = ("bars", "Determinant", "Trace", "Identity", "Ones", "entry")
_DENSITY = re.compile(r"[pq]|f_[A-Z]\w*")
# The usual names of a covariance or a precision. Σ_12 is a block of one.
_COVARIANCE = re.compile(r"(?:Sigma|Lambda|Omega|V|P)(?:hat|tilde)?(?:_\w)?")


@dataclass(frozen=True)
class Usage:
    """What a whole section shows: its shapes, the names that count terms, and those that stand alone under an E."""

    shapes: Mapping[str, Shape] = field(default_factory=dict)
    counts: frozenset[str] = frozenset()
    random: frozenset[str] = frozenset()
    symmetric: frozenset[str] = frozenset()
    positive: frozenset[str] = frozenset()
    starts: frozenset[str] = frozenset()  # the lower ends of sums
    tall: frozenset[str] = frozenset()  # the X of (XᵀX)⁻¹, which need not be square
    notation: Mapping[str, str] = field(default_factory=dict)  # how the author writes each name
    mentions: Mapping[str, int] = field(default_factory=dict)  # how many different sides of formulas have each name
    parts: Mapping[Tree, int] = field(default_factory=dict)  # and each part

    @cached_property
    def longer_sums(self) -> Mapping[Tree, list[tuple[Tree, int]]]:
        """For what is left of a sum without one of its terms: that sum, and the place of the term."""
        found = defaultdict(list)
        for part in (part for part in self.parts if part.kind == "sum" and len(part.children) > 1):
            terms = part.signed()
            for place in range(len(terms)):
                found[total(terms[:place] + terms[place + 1 :])].append((part, place))
        return dict(found)


def usage_of(trees: Sequence[Tree], shapes: Mapping[str, Shape]) -> Usage:
    counts: set[str] = set()
    random: set[str] = set()
    symmetric: set[str] = set()
    positive: set[str] = set()
    starts: set[str] = set()
    weights: set[str] = set()
    transposed: set[str] = set()
    tall: set[str] = set()
    notation: dict[str, str] = {}
    for part in dict.fromkeys(part for tree in trees for part in tree.walk()):
        if part.kind == "name" and part.written:
            notation.setdefault(part.value, part.written)
        if part.is_a("Sum", "Product") and len(part.children[1].children) == 3:
            counts.update(*map(_symbols, part.children[1].children[1:]))
            starts |= _symbols(part.children[1].children[1]) - {part.bound}
        elif part.is_a("Identity", "Ones", "Binomial"):
            counts.update(*(child.free for child in part.children[:1]))
        elif part.is_a(*MOMENTS):
            random |= {symbol_key(child) for child in part.children if child.is_symbol}
        elif part.is_a("Normal") or (part.kind == "call" and re.match(r"M?Ncal|MN", part.value)):
            symmetric |= _lone_matrices(part.children[-1], shapes)
        elif part.is_a("Gamma", "Beta", "Exponential", "Poisson", "InverseGamma", "Weibull"):
            positive |= {child.value for child in part.children if child.is_symbol}
        elif part.is_a("Transpose"):
            transposed |= _lone_matrices(part.children[0], shapes)
        elif part.kind == "power" and part.children[1] == MINUS_ONE:
            factors = [factor for _, factor in factors_of(part.children[0]) if shape_of(factor, shapes) == "matrix"]
            if factors and factors[0] == builtin("Transpose", factors[-1]) and factors[-1].is_symbol:
                tall.add(factors[-1].value)
        elif part.kind == "product":
            weights.update(_weights(part, shapes))
        positive |= {each.value for each in needed_positive(part) if each.is_symbol}
    symmetric |= set(filter(_COVARIANCE.fullmatch, weights - transposed))
    found = {"counts": counts, "random": random, "symmetric": symmetric, "positive": positive, "starts": starts}
    sides = [tree for tree in dict.fromkeys(trees) if tree.kind != "compare"]
    return Usage(
        shapes,
        notation=notation,
        mentions=Counter(word for side in sides for word in side.unknowns),
        parts=Counter(part for side in sides for part in dict.fromkeys(side.walk())),
        tall=frozenset(tall),
        **{key: frozenset(words) for key, words in found.items()},
    )


def _symbols(tree: Tree) -> set[str]:
    return {tree.value} if tree.is_symbol else set().union(*map(_symbols, tree.children))


def _weights(product: Tree, shapes: Mapping[str, Shape]) -> Iterator[str]:
    """The M of each aᵀ M a or aᵀ M⁻¹ a."""
    factors = product.children
    for before, middle, after in zip(factors, factors[1:], factors[2:], strict=False):
        if before.is_a("Transpose") and before.children[0] == after:
            yield from _lone_matrices(middle, shapes)


def _lone_matrices(covariance: Tree, shapes: Mapping[str, Shape]) -> set[str]:
    """The matrix that a covariance is a multiple or the inverse of."""
    if covariance.kind == "power" and covariance.children[1] == MINUS_ONE:
        return _lone_matrices(covariance.children[0], shapes)
    matrices = [factor for _, factor in factors_of(covariance) if shape_of(factor, shapes) == "matrix"]
    if len(matrices) != 1 or (matrices[0] == covariance and not covariance.is_symbol):
        return set()
    return {matrices[0].value} if matrices[0].is_symbol else _lone_matrices(matrices[0], shapes)


def is_given_variable(moment: Tree) -> bool:
    """Whether it is like E(Y | X), which varies with X, and not like E(Y | X = x)."""
    given = (each for child in moment.children if child.value == "given" for each in child.children)
    return any(each.kind not in ("compare", "and") for each in given)


def needed_positive(tree: Tree) -> list[Tree]:
    """The factors that an author takes to be positive by writing this logarithm, root, power or gamma function."""
    if tree.is_a("log", "sqrt", "gamma", "beta"):
        return [factor for child in tree.children for factor in _odd_factors(child)]
    if tree.kind == "power" and not _is_whole(tree.children[1]):
        return _odd_factors(tree.children[0])
    return []


def _is_whole(exponent: Tree) -> bool:
    return all(part.kind == "sum" or (part.kind == "number" and part.value.isdigit()) for part in exponent.walk())


def _odd_factors(tree: Tree) -> list[Tree]:
    """The factors whose signs matter. Of a square nothing follows."""
    if tree.kind == "product":
        return [factor for child in tree.children for factor in _odd_factors(child)]
    if tree.kind == "power":
        exponent = tree.children[1]
        return [] if _is_whole(exponent) and exponent not in (MINUS_ONE,) else _odd_factors(tree.children[0])
    return [] if not tree.unknowns or tree.is_a("exp", "sqrt", "gamma", "beta") else [tree]


@dataclass(frozen=True)
class Names:
    usage: Usage
    context: Context
    sides: tuple[Tree, ...]

    def has(self, word: str, *traits: str) -> bool:
        return not self.context.traits.get(word, frozenset()).isdisjoint(traits)

    @cached_property
    def is_on_line(self) -> bool:
        """The checker's kernels and densities are functions of one number."""
        return not self.context.space and not any(("name", "Rbb") in side.heads for side in self.sides)

    @cached_property
    def is_stochastic(self) -> bool:
        """Whether the link speaks of distributions, and not only of values."""
        has_limit_law = bool(self.sample_density) and self.sides[-1].is_a("Normal")
        return has_limit_law or any(side.has(*MOMENTS, "O_p", "o_p") for side in self.sides)

    def is_nonnegative(self, tree: Tree) -> bool:
        if self.shape(tree) != "scalar" or (tree.is_a("bars") and self.shape(tree.children[0]) == "matrix"):
            return False
        if tree.kind == "product" or (tree.kind == "sum" and "-" not in tree.value):
            return all(map(self.is_nonnegative, tree.children))
        if tree.kind == "power":
            return tree.children[1] == TWO or self.is_nonnegative(tree.children[0])
        if tree.kind in ("name", "call"):
            is_customary = tree.value in (self.densities if tree.kind == "call" else self.counts)
            return is_customary or self.has(tree.value, "positive")
        return tree.kind == "number" or tree.is_a("bars", "norm", "exp", "sqrt", "P", "Var", "pdf", "Indicator")

    def shape(self, tree: Tree) -> Shape:
        return shape_of(tree, self.usage.shapes)

    def is_symmetric(self, tree: Tree) -> bool:
        return tree.is_symbol and (tree.value in self.usage.symmetric or self.has(tree.value, "symmetric"))

    @cached_property
    def counts(self) -> frozenset[str]:
        return (
            self.usage.counts | self.dimensions | (self.context.space.children[1].free if self.context.space else set())
        )

    @cached_property
    def dimensions(self) -> frozenset[str]:
        """The names that could be sizes of the link's matrices, if the link depends on those sizes."""
        if not self.has_matrices or not (self.listed or any(side.has(*_MEASURES) for side in self.sides)):
            return frozenset()
        stated = (size.free for sizes in self.context.sizes.values() for size in sizes)
        return frozenset("npkdv").union(self.usage.counts, *stated)

    @cached_property
    def has_matrices(self) -> bool:
        heads = (head for side in self.sides for head in side.heads)
        shapes = (
            self.usage.shapes.get(word + "[]" * (kind == "index")) for kind, word in heads if kind in ("name", "index")
        )
        return any(shape not in (None, "scalar") for shape in shapes) or any(
            s.has("Identity", "Ones") for s in self.sides
        )

    @cached_property
    def listed(self) -> frozenset[str]:
        """The vectors that stand in the link both whole and by their entries."""
        heads = frozenset().union(*(side.heads for side in self.sides))
        shapes = self.usage.shapes
        vectors = (word for kind, word in heads if kind == "name" and shapes.get(word) == "vector")
        return frozenset(w for w in vectors if ("index", w) in heads and shapes.get(f"{w}[]", "scalar") == "scalar")

    @cached_property
    def limits(self) -> Mapping[str, str]:
        """The names that tend to "0" or to "oo". Where the text is silent, a bandwidth and a sample size do."""
        stated = {left.value: right.value for left, right in self.context.limits if left.kind == "name"}
        return {"h": "0", "n": "oo"} | stated

    @cached_property
    def densities(self) -> frozenset[str]:
        called = {value for side in self.sides for kind, value in side.heads if kind == "call"}
        stated = {word for word in self.context.traits if self.has(word, "density")}
        return frozenset(stated | {self.sample_density or ""} | set(filter(_DENSITY.fullmatch, called)))

    @cached_property
    def sample_density(self) -> str | None:
        """Where a kernel is applied to a sample, that sample is drawn from the density of the text."""
        stated = [word for word in self.context.traits if self.has(word, "density") and not self.has(word, "kernel")]
        has_kernel = any(
            kind == "call" and self.has(word, "kernel") for side in self.sides for kind, word in side.heads
        )
        return ("f" if "f" in stated or not stated else stated[0]) if has_kernel else None

    def is_random(self, tree: Tree) -> bool:
        return tree.is_symbol and symbol_key(tree) in self.random

    def has_random(self, tree: Tree) -> bool:
        """Whether its value is random. An expectation's is not, unless it is given a variable."""
        if tree.is_a(*MOMENTS, "P"):
            return is_given_variable(tree)
        return self.is_random(tree) or any(map(self.has_random, tree.children))

    def is_sample(self, word: str) -> bool:
        return word == "X" and bool(self.sample_density)

    @cached_property
    def random(self) -> frozenset[str]:
        """Under an E, a name is random unless the link also has it outside, or the text calls it a constant."""
        if not self.is_stochastic:
            return frozenset()
        inside: set[str] = set()
        outside: set[str] = set()

        def visit(tree: Tree, is_inside: bool) -> None:
            if tree.is_symbol:
                (inside if is_inside else outside).add(symbol_key(tree))
            if tree.kind not in ("index", "keyword") and not tree.is_a("P"):
                for child in tree.children[:1] if tree.bound else tree.children:
                    visit(child, is_inside or tree.is_a(*MOMENTS))

        for side in self.sides:
            visit(side, False)
        observed = {word for word in inside | outside if word.endswith("[]") and (word[0].isupper() or word == "x[]")}
        if self.sample_density and observed - inside:
            return frozenset(word for word in inside | outside if word in observed or word.startswith("epsilon["))
        if not inside:
            return frozenset()
        known = {word for word in self.context.traits if self.has(word, "random")} | self.usage.random
        likely = {word for word in inside - outside if word[0].isupper() or word.endswith("[]")}
        guessed = likely if likely or known & inside else inside - outside - self.limits.keys()
        return frozenset(known | {word for word in guessed - self.counts if not self.has(word, "constant", "positive")})
