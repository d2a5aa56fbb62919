"""An ordinary question for the checker, with a guessed scope, and the guesses as sentences."""

import re
from dataclasses import dataclass

from vsderive.language import Scope
from vsderive.manuscripts.dimensions import Misfit
from vsderive.manuscripts.links import ASYMPTOTIC
from vsderive.manuscripts.names import Names, needed_positive
from vsderive.manuscripts.obligations import UNKNOWN
from vsderive.manuscripts.shapes import symbol_key
from vsderive.manuscripts.trees import (
    INFINITY,
    ONE,
    REMAINDERS,
    ZERO,
    Tree,
    builtin,
    factors_of,
    name,
    product,
    terms_of,
    total,
)
from vsderive.manuscripts.writing import Declared, Writer
from vsderive.verify import Relation

_POSITIVE_BY_CUSTOM = re.compile(r"(sigma(hat)?|h|s)(_\w)?|n")
_SIGNLESS = ("Sum", "Transpose", "Trace", "exp", "diff", "Subs", "Matrix", "Identity")


@dataclass(frozen=True)
class Question:
    relation: Relation
    guesses: tuple[str, ...]


def question_of(left: Tree, relation: str, right: Tree, names: Names, conditions: tuple[Tree, ...]) -> Question:
    """Raises Misfit or InputError if the checker's language cannot say it."""
    if relation == "~=" and (left.has(*REMAINDERS) or right.has(*REMAINDERS)):
        relation, right = "==", right if right.has(*REMAINDERS) else total([("+", right), ("+", builtin("o", right))])
    left = _without_vanishing(left) if relation == "->d" else left
    try:
        return _Guesser(Writer(names), left, relation, right, conditions).question()
    except Misfit:
        if not names.context.sizes and not left.has("Identity") and not right.has("Identity"):
            raise
        return _Guesser(Writer(names, uses_sizes=False), left, relation, right, conditions).question()


def _without_vanishing(tree: Tree) -> Tree:
    """By Slutsky's theorem, neither a term o_p(1) nor a factor 1 + o_p(1) changes a limit law."""
    vanishing = [builtin("o", ONE), builtin("o_p", ONE)]
    near_one = [total([("+", ONE), ("+", each)]) for each in vanishing]
    terms = [(sign, factors_of(term)) for sign, term in terms_of(tree) if term not in vanishing]
    if len(terms) != 1:
        return total([(sign, product(factors)) for sign, factors in terms])
    return total([(terms[0][0], product([factor for factor in terms[0][1] if factor[1] not in near_one]))])


class _Guesser:
    def __init__(self, writer: Writer, left: Tree, relation: str, right: Tree, conditions: tuple[Tree, ...]) -> None:
        self.writer, self.names, self.context = writer, writer.names, writer.names.context
        self.sides, self.relation = (left, right), relation
        self.conditions = [each for each in conditions if not each.is_a("whole", "any")]
        # The variables that were bound in the link. Nothing may be guessed of these.
        self.ranging = {each.children[0].value: each.value for each in conditions if each.is_a("whole", "any")}
        self.whole = Tree("compare", relation, self.sides)
        is_rational = all(
            not needed_positive(part) and (part.kind != "builtin" or part.is_a(*_SIGNLESS))
            for part in self.whole.walk()
        )
        self.needs_signs = relation != "==" or not is_rational
        self.guesses: list[str] = []
        self.positive: set[object] = set()

    def question(self) -> Question:
        writer = self.writer
        (left, first), law = writer.write(self.sides[0], {}), self.sides[1]
        is_law = self.relation == "->d" and law.kind == "builtin"
        right, second = writer.applied(law.value, law, {}) if is_law else writer.write(law, {})
        if ZERO in self.sides and not writer.dimensions.is_scalar(size := max(first, second)):
            zero = f"ZeroMatrix({size[0]}, {size[1]})"
            left, right = (zero, right) if self.sides[0] == ZERO else (left, zero)
        else:
            writer.dimensions.same(first, second)
        given = (each for each in (*self.conditions, *self.context.assumed) if each.unknowns & self.whole.unknowns)
        assume = [*map(writer.text, given), *self.signs(), *self.limits(), *writer.needs]
        assume = list(dict.fromkeys(assume))
        self.guesses += [
            f"{each.children[0].written} is positive"
            for each in self.conditions
            if each.children[0].value.startswith(UNKNOWN)
        ]
        assume += self.moments()
        declare: dict[str, str] = {}
        while pending := [entry for entry in writer.declared.values() if entry.word not in declare]:
            declare |= {entry.word: self.declaration(entry) for entry in pending}  # a law brings in its parameters
        assume += self.independence()
        sized = self.with_sizes([f"{left} {self.relation} {right}", *assume, *declare.values()], declare)
        scope = Scope(dict(zip(declare, sized[1 + len(assume) :], strict=True)), sized[1 : 1 + len(assume)])
        return Question(Relation(sized[0], scope, brief=True), tuple(dict.fromkeys(self.guesses)))

    def with_sizes(self, texts: list[str], declare: dict[str, str]) -> list[str]:
        """A lone unnamed dimension is taken for the one letter that could be a dimension, as in |cA| = c^n |A|."""
        dimensions = self.writer.dimensions
        open_sizes = {dimensions.find(size) for text in texts for size in re.findall(r"⟨\d+⟩", text)}
        open_sizes = {size for size in open_sizes if size.startswith("⟨")}
        used = {dimensions.find(size) for entry in self.writer.declared.values() for size in entry.size}
        spare = [
            word for word in sorted(self.names.dimensions) if "integer" in declare.get(word, "") and word not in used
        ]
        measured = (each for each in self.whole.walk() if each.is_a("bars", "Determinant", "Trace"))
        inside = (self.writer.declared.get(part) for each in measured for part in each.walk())
        sizes = {dimensions.find(entry.size[0]) for entry in inside if entry} & open_sizes
        if len(spare) == len(sizes) == 1:
            dimensions.join(spare[0], sizes.pop())
            self.guesses.append(f"the matrix under the determinant or trace is {spare[0]} × {spare[0]}")

        def written(match: re.Match[str]) -> str:
            return dimensions.find(match[0]).replace("⟨", "size").replace("⟩", "")

        return [re.sub(r"⟨\d+⟩", written, text) for text in texts]

    def shown(self, tree: Tree) -> str:
        return (
            self.names.usage.notation.get(tree.value, tree.value) if tree.kind == "name" else tree.written or tree.value
        )

    def signs(self) -> list[str]:
        """What has to be positive for the link to mean anything."""
        assume = []
        bound = {part.bound for part in self.whole.walk()}
        integers = self.writer.integers | self.names.counts
        for part in dict.fromkeys(self.whole.walk()):
            exponent = part.children[1] if part.kind == "power" else None
            if exponent and exponent.free and exponent.unknowns <= integers | bound and "/" not in repr(exponent):
                continue
            for factor in needed_positive(part):
                if self.names.shape(factor) != "scalar":
                    continue
                if factor.is_a("bars", "Determinant") and all(map(self.names.is_symmetric, self.matrices_in(factor))):
                    continue
                if factor.kind in ("name", "index", "call") or factor.is_a("pdf", "P"):
                    self.positive.add((factor.kind, factor.value))
                elif not factor.free & bound and not self.names.has_random(factor) and not factor.has(*REMAINDERS):
                    assume.append(f"{self.writer.text(factor)} > 0")
                    self.guesses.append(f"{factor.written or 'what stands under a logarithm or root'} is positive")
        return assume

    def matrices_in(self, tree: Tree) -> list[Tree]:
        return [part for part in tree.walk() if part.is_symbol and self.names.shape(part) != "scalar"] or [tree]

    def limits(self) -> list[str]:
        if self.relation not in ASYMPTOTIC and not self.whole.has(*REMAINDERS):
            return []
        stated = [(left, right) for left, right in self.context.limits if left.free & self.whole.free]
        bandwidth, size = name("h"), name("n")
        if "h" in self.whole.free and not any("h" in left.free for left, _ in stated):
            stated.append((bandwidth, ZERO))
        if not stated and "n" in self.whole.free:
            stated.append((size, INFINITY))
        if (
            {"h", "n"} <= self.whole.free
            and (bandwidth, ZERO) in stated
            and all(len(left.free) == 1 for left, _ in stated)
        ):
            stated.append((Tree("product", "**", (size, bandwidth), written="nh"), INFINITY))
        if any(len(left.free) > 1 for left, _ in stated):  # nh → ∞ says all that n → ∞ does
            stated = [(left, right) for left, right in stated if len(left.free) > 1 or right == ZERO]
        self.guesses += [
            f"{left.written or left.value} tends to {'0' if right == ZERO else '∞'}" for left, right in stated
        ]
        bound = {part.bound for part in self.whole.walk()}
        calls = (part for part in self.whole.walk() if part.kind == "call" and not part.free & bound)
        heights = [
            part
            for part in dict.fromkeys(calls)
            if part.value == self.names.sample_density or part.value == "f" in self.names.densities
        ]
        heights = [part for part in heights if len(part.children) == 1 and part.children[0].kind == "name"]
        self.guesses += [f"the density {part.written or part.value} is positive" for part in heights]
        limits = [f"{self.writer.text(left)} -> {self.writer.text(right)}" for left, right in stated]
        return [*limits, *(f"{self.writer.text(part)} > 0" for part in heights)]

    def moments(self) -> list[str]:
        """What the text supposes of the means and variances in the link. Of a sample, that is said of its first row."""
        rows = {value for kind, value in self.whole.heads if kind == "index" and f"{value}[]" in self.names.random}
        rows = rows if self.context.samples == "iid" else set()
        known = (rows | (self.whole.free & self.names.random)) - {word.removesuffix("[]") for word in self.context.laws}

        def of_first_row(tree: Tree) -> Tree:
            return (
                Tree("index", tree.value, (ONE,))
                if tree.is_symbol and tree.value in rows
                else tree.mapped(of_first_row)
            )

        assume = {}
        for left, right in self.context.moments.items():
            if left.children[0].value in (rows if left.children[0].kind == "index" else known) & known:
                moment, value = of_first_row(left), of_first_row(right)
                if not value.free & {each.value for row in left.walk() if row.kind == "index" for each in row.children}:
                    (first, size), (second, other) = self.writer.write(moment, {}), self.writer.write(value, {})
                    if self.writer.dimensions.is_scalar(size) != self.writer.dimensions.is_scalar(other):
                        continue
                    self.writer.dimensions.same(size, other)
                    assume[moment] = f"{first} == {second}"
                    self.guesses.append(f"{left.written} = {right.written}")
        return list(assume.values())

    def independence(self) -> list[str]:
        random = {symbol_key(each.tree): each.word for each in self.writer.declared.values() if each.tree.is_symbol}
        groups = [sorted(group & random.keys() & self.names.random) for group in self.context.independent]
        groups = [group for group in groups if len(group) > 1 and self.names.is_stochastic]
        self.guesses += [f"{' and '.join(group).replace('[]', '')} are independent" for group in groups]
        return [f"independent({', '.join(random[word] for word in group)})" for group in groups]

    def declaration(self, entry: Declared) -> str:
        tree = entry.tree
        if tree.value in self.context.declared and tree.kind in ("name", "index", "call"):
            return self.context.declared[tree.value]
        text = self.guessed(entry)
        is_plain = (
            text in ("real", "real function", "real sequence") or not tree.value[:1].isalpha() or " " in tree.value
        )
        if not is_plain:
            kind = re.sub(r" (\S+ x \S+|⟨\d+⟩)$", "", text)
            self.guesses.append(f"{self.shown(tree) if tree.kind == 'name' else tree.value}: {kind}")
        return text

    def guessed(self, entry: Declared) -> str:
        names, tree, word = self.names, entry.tree, entry.tree.value
        is_random = (names.is_random(tree) or (tree.kind == "index" and names.is_sample(word))) and names.is_stochastic
        if not self.writer.dimensions.is_scalar(entry.size):
            rows, columns = entry.size
            if names.shape(tree) == "vector":
                return f"{'random ' * is_random}vector {rows}"
            kinds = [
                ("random matrix", is_random),
                ("positive definite", names.is_symmetric(tree) and self.is_definite(entry)),
            ]
            kinds += [("symmetric", names.is_symmetric(tree)), ("invertible", entry.is_inverted), ("matrix", True)]
            return f"{next(kind for kind, holds in kinds if holds)} {rows} x {columns}"
        if is_random and entry.arity < 2:
            return self.random(entry)
        is_positive = (tree.kind, word) in self.positive or (self.needs_signs and names.has(word, "positive"))
        if tree.kind == "name" and word in self.ranging:
            return (
                "integer"
                if self.ranging[word] == "whole" or word in self.writer.integers
                else "positive"
                if (tree.kind, word) in self.positive
                else "real"
            )
        if not entry.arity:
            if tree.kind == "name" and (word in self.writer.integers or word in names.counts):
                return "positive integer"
            is_likely = (
                word in names.usage.positive or _POSITIVE_BY_CUSTOM.fullmatch(word) or word.startswith(UNKNOWN + "P(")
            )
            if names.has(word, "below 1") and not is_positive and self.whole.has("Sum", "Limit"):
                return "real in (-1, 1)"
            is_positive |= self.needs_signs and bool(is_likely)
            return "positive" if is_positive else "real"
        if tree.kind == "call" and entry.arity == 1 and names.is_on_line:
            if names.has(word, "kernel"):
                return "kernel"
            if word in names.densities and (not is_positive or word == names.sample_density):
                return "density"
        noun = (
            "sequence"
            if entry.arity == 1 and tree.kind != "call" and tree.kind != "builtin" and word not in names.counts
            else "function"
        )
        return f"{'positive' if is_positive or word in names.counts else 'real'} {noun}"

    def is_definite(self, entry: Declared) -> bool:
        """A covariance matrix is, where the link inverts it or takes its determinant."""
        users = (part for part in self.whole.walk() if part.is_a("bars", "Determinant") or part.kind == "power")
        return entry.is_inverted or any(entry.tree.value in part.free for part in users)

    def random(self, entry: Declared) -> str:
        word = entry.tree.value
        law = self.context.laws.get(word + "[]" * entry.arity) or self.context.laws.get(word)
        density = self.names.sample_density
        kind = "random"
        if law and law.kind == "builtin" and not any(part.kind == "index" for part in law.walk()):
            kind = self.writer.applied(law.value, law, {})[0]
        elif density and word[0] in "Xx" and self.names.is_on_line:
            call = Tree("call", density, (ZERO,))
            kind = f"{'random ' * (not entry.arity)}with density {self.writer.text(call).partition('(')[0]}"
        if not entry.arity:
            return kind
        if self.context.samples == "iid" or density or (self.context.samples and kind != "random"):
            return f"iid {kind}"
        return f"{'independent ' * bool(self.context.samples)}random sequence"
