"""The small edits of a formula that would undo a slip, each in the author's own notation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate

from vsderive.manuscripts.trees import (
    MINUS_ONE,
    ONE,
    REMAINDERS,
    TWO,
    Path,
    Tree,
    builtin,
    factors_of,
    negative,
    number,
    power,
    product,
    quotient,
    total,
)

# The more specific an edit is, the earlier it is tried.
KINDS = ("sign", "exponent", "number", "index", "symbol", "bracket", "function", "factor", "term")
_FLIPPED = {"+": "-", "-": "+", "*": "/", "/": "*"}
_Change = tuple[str, Tree, str, Tree | None]  # its kind, the new part, how that is written, and what came or went


@dataclass(frozen=True)
class Edit:
    """`new` goes in place of `old`, at `path`. `piece` is the term, factor or symbol that it adds or takes away."""

    kind: str
    path: Path
    old: Tree
    new: Tree
    before: str
    after: str
    start: int
    piece: Tree | None = None


def edits_of(side: Tree, other: Tree, symbols: Sequence[Tree]) -> list[Edit]:
    """Parts that the `other` side has too are left alone. `symbols` are those that a wrong one could be put for."""
    shared = {part for part in other.walk() if part.size > 5}
    own = [part for part in side.walk() if part in shared]
    shared = {part for part in shared if own.count(part) == 1}
    edits = _Editor(side, other, symbols, shared).edits(side, (), side, side)
    return sorted(edits, key=lambda edit: KINDS.index(edit.kind))


def _bracketed(tree: Tree) -> str:
    """A sum gets brackets, unless one pair encloses the whole of it already."""
    bare = re.sub(r"\\(?:left|right|[Bb]igg?[lr]?)(?![A-Za-z])|\\(?=[{}])|\s", "", tree.written)
    depths = list(accumulate((character in "([{") - (character in ")]}") for character in bare))
    return f"({tree.written})" if tree.kind == "sum" and not all(depths[:-1]) else tree.written


def _sum_text(terms: list[tuple[str, Tree]]) -> str:
    return " ".join(f"{sign} {_bracketed(term)}" for sign, term in terms).removeprefix("+ ")


class _Editor:
    def __init__(self, side: Tree, other: Tree, symbols: Sequence[Tree], shared: set[Tree]) -> None:
        self.symbols, self.shared = symbols, shared
        here = list(side.walk())
        theirs = list(other.walk())
        missing = [part for part in dict.fromkeys(theirs) if theirs.count(part) > here.count(part) and part.written]
        terms = {term for part in theirs if part.kind == "sum" for term in part.children}
        factors = {factor for part in theirs if part.kind == "product" for factor in part.children}
        lacking = [part for part in missing if part.is_symbol and part not in here and part.value in other.unknowns]
        self.terms = list(dict.fromkeys([*(part for part in missing if part in terms), *lacking[:2]]))[:8]
        self.factors = [part for part in missing if part in factors and part.unknowns and part.size < 12][:5]
        self.numbers = sorted({part.value for part in theirs if part.kind == "number"} | {"1", "2"})[:6]

    def edits(self, tree: Tree, path: Path, parent: Tree, shown: Tree) -> Iterator[Edit]:
        """`shown` is the smallest part around this one that the reader would recognise."""
        if tree.is_a(*REMAINDERS) or tree.kind == "unknown":
            return
        is_exponent = parent.kind == "power" and path[-1:] == (1,)
        if tree.written and tree.kind not in ("tuple", "list", "keyword", "compare"):
            context = shown if tree.size < 3 and shown.size < 25 and _lies_in(tree, shown) else tree
            head = context.written[: tree.start - context.start]
            tail = context.written[tree.start - context.start + len(tree.written) :]
            for kind, new, text, piece in self.changes(tree, parent, is_whole=not path):
                kind = "exponent" if is_exponent and kind in ("number", "sign") else kind
                if is_exponent and len(text) > 1 and head.rstrip().endswith("^"):
                    text = f"{{{text}}}"
                yield Edit(kind, path, tree, new, context.written, head + text + tail, tree.start, piece)
        if tree.kind == "sum":
            yield from self.of_terms(tree, path)
        if tree not in self.shared:
            for place, child in enumerate(tree.children):
                if not (tree.kind == "tuple" and parent.bound and place == 0):
                    yield from self.edits(child, (*path, place), tree, tree if tree.written else shown)

    def changes(self, tree: Tree, parent: Tree, is_whole: bool) -> Iterator[_Change]:
        text = tree.written
        if tree.kind == "number":
            yield from (("number", number(value), value, None) for value in self.near(tree.value))
        elif tree.is_symbol or tree.kind == "call":
            yield from self.of_symbol(tree, parent)
        if parent.kind == "index" or parent.kind == "tuple":
            if tree.kind == "name":
                yield from (("index", total([("+", tree), (sign, ONE)]), f"{{{text} {sign} 1}}", None) for sign in "+-")
            return
        if tree.kind == "power":
            yield "exponent", tree.children[0], _bracketed(tree.children[0]), None
        elif tree.kind != "number" and (parent.kind != "power" or is_whole) and tree.kind != "product":
            yield "exponent", power(tree, TWO), f"{_bracketed(tree)}^2", None
            yield "exponent", power(tree, MINUS_ONE), f"{_bracketed(tree)}^{{-1}}", None
            yield "exponent", builtin("sqrt", tree), rf"\sqrt{{{text}}}", None
        if tree.is_a("log", "sqrt", "exp", "factorial"):
            yield "function", tree.children[0], tree.children[0].written, None
        elif tree.kind == "call":
            yield "function", builtin("log", tree), rf"\log {text}", None
        if tree.kind == "product":
            yield from self.of_factors(tree)
        if is_whole or parent.kind != "product" or tree.kind == "sum" or text.startswith(("(", r"\left(")):
            yield from self.of_term(tree, is_alone=is_whole or parent.kind != "sum")

    def near(self, digits: str) -> list[str]:
        value = Fraction(digits)
        close = (value + 1, value - 1, 2 * value, value / 2, value + 2, value - 2)
        whole = [str(each) for each in close if each.denominator == 1 and each >= 0]
        return [each for each in dict.fromkeys((*whole, *self.numbers)) if each != digits]

    def of_symbol(self, tree: Tree, parent: Tree) -> Iterator[_Change]:
        for symbol in self.symbols:
            if symbol.kind == tree.kind == "call":
                if symbol.value != tree.value and len(symbol.children) == len(tree.children):
                    written = symbol.written.partition("(")[0] + "".join(tree.written.partition("(")[1:])
                    yield "symbol", Tree("call", symbol.value, tree.children), written, symbol
            elif symbol != tree and "call" not in (symbol.kind, tree.kind):
                yield "index" if parent.kind == "index" else "symbol", symbol, symbol.written, symbol

    def of_term(self, tree: Tree, is_alone: bool) -> Iterator[_Change]:
        text = _bracketed(tree)
        if is_alone and tree.kind != "sum":
            yield "sign", negative(tree), f"-{text}", None
        yield "factor", product([("*", TWO), ("*", tree)]), rf"2 \cdot {text}", None
        yield "factor", quotient(tree, TWO), rf"\frac{{1}}{{2}} {text}", None
        for factor in self.factors:
            written = _bracketed(factor)
            yield "factor", product([("*", factor), ("*", tree)]), f"{written} {text}", factor
            yield "factor", quotient(tree, factor), rf"\frac{{{tree.written}}}{{{factor.written}}}", factor
        if is_alone:
            for term in (*self.terms, ONE):
                for sign in "+-":
                    terms = [("+", tree), (sign, term)]
                    yield "term", total(terms), f"{tree.written} {sign} {_bracketed(term)}", term

    def of_factors(self, tree: Tree) -> Iterator[_Change]:
        factors = tree.signed()

        def without(factor: Tree, new: str = "") -> str:
            start = factor.start - tree.start
            return tree.written[:start] + new + tree.written[start + len(factor.written) :]

        if tree.value == "*/":
            above, below = tree.children
            yield "factor", quotient(below, above), rf"\frac{{{below.written}}}{{{above.written}}}", None
        for place, (sign, factor) in enumerate(factors):
            if not _lies_in(factor, tree):
                continue
            before, after = factors[:place], factors[place + 1 :]
            if factor != ONE:
                needs_one = "/" in tree.value or tree.written[: factor.start - tree.start].rstrip().endswith("cdot")
                yield "factor", product(before + after), without(factor, "1" * needs_one), factor
            for extra in self.factors if sign == "*" else ():  # among matrices, its place matters
                new = product([*before, (sign, factor), ("*", extra), *after])
                yield "factor", new, without(factor, f"{factor.written} {_bracketed(extra)}"), extra
            if factor.kind == "sum" and sign == "*" and not after and factor.value[0] == "+":
                first, *rest = factor.signed()
                new = total([("+", product([*before, ("*", first[1])])), *rest])
                yield "bracket", new, without(factor, _sum_text(factor.signed())), None

    def of_terms(self, tree: Tree, path: Path) -> Iterator[Edit]:
        terms = tree.signed()
        for place, (sign, term) in enumerate(terms):
            if not term.written:
                continue
            before, after = terms[:place], terms[place + 1 :]
            shown = f"{sign} {_bracketed(term)}"

            def edit(kind: str, new: list[tuple[str, Tree]], old: str, text: str, piece: Tree | None = None) -> Edit:
                return Edit(kind, path, tree, total(new), old, text, term.start, piece)  # noqa: B023

            yield edit("sign", [*before, (_FLIPPED[sign], term), *after], shown, _FLIPPED[sign] + shown[1:])
            if before or after:
                yield edit("term", before + after, shown, "", term)
            if sign == "-" and term.kind == "sum" and term.value[0] == "+":
                opened = [("-", term.children[0]), *term.signed()[1:]]
                yield edit("bracket", [*before, *opened, *after], shown, _sum_text(opened))
            for length in range(1, min(len(after), 3) + 1):
                *front, (last_sign, last) = factors_of(term)
                if last_sign == "*" and last.written and (front or sign == "-") and _lies_in(last, term):
                    inside = [("+", last), *after[:length]]
                    grouped = (sign, product([*front, ("*", total(inside))]))
                    text = f"{sign} {term.written[: last.start - term.start]}({_sum_text(inside)})"
                    old = " ".join([shown, *(f"{own} {_bracketed(each)}" for own, each in after[:length])])
                    yield edit("bracket", [*before, grouped, *after[length:]], old, text)


def _lies_in(part: Tree, whole: Tree) -> bool:
    return (
        bool(part.written)
        and whole.written.startswith(part.written, part.start - whole.start)
        and part.start >= whole.start
    )
