"""Symbols that are out of place, judged by how the rest of the manuscript writes them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress

from vsderive.errors import InputError
from vsderive.language.latex.tokens import Token, tokenize
from vsderive.language.latex.vocabulary import DOTS
from vsderive.manuscripts.links import Display, Link
from vsderive.manuscripts.malformed import Fault
from vsderive.manuscripts.reading import Manuscript
from vsderive.manuscripts.trees import MOMENTS, ZERO, Tree

_ARGUMENTS = frozenset("xyztu")
_SIZES = frozenset("kmnpdq")
_NEVER_INTRODUCED = ("e", "pi", "i", "j", "n", "I", "C", "c", "epsilon")


def _tokens(text: str) -> list[Token]:
    with suppress(InputError):
        return tokenize(text)
    return []


def _sides(display: Display) -> list[Tree]:
    return [side for link in display.links for side in (None if link.previous else link.left, link.right) if side]


def _values(tree: Tree) -> Iterator[Tree]:
    """The symbols that stand for values. Those in a range or a subscript only count or label."""
    if tree.is_symbol:
        yield tree
    elif tree.kind not in ("unknown", "keyword") and not tree.is_a("Identity"):
        for child in tree.children[:1] if tree.bound else tree.children:
            yield from (value for value in _values(child) if value.value != tree.bound)


def _point(tree: Tree) -> Tree | None:
    """The argument at which a function or a density is taken."""
    if tree.is_a("pdf"):
        return tree.children[1]
    return tree.children[0] if tree.kind == "call" and tree.children and "{" not in tree.value else None


class Symbols:
    def __init__(self, manuscript: Manuscript) -> None:
        inline = {formula.text for stretch in manuscript.stretches for formula in stretch.inline}
        self.in_prose = {token.value for text in inline for token in _tokens(text)}
        self.named = {letter for text in inline for letter in re.findall(r"(?<![_\\A-Za-z])(?<!_\{)[A-Za-z]", text)}
        self.in_prose |= {word for stretch in manuscript.stretches for word in re.findall(r"\b[A-Z]\b", stretch.text)}
        self.tokens = {display: _tokens(display.formula.text) for display in manuscript.displays}
        self.letters = Counter(token.value for tokens in self.tokens.values() for token in tokens)
        self.words = {word for stretch in manuscript.stretches for word in re.findall(r"\w+", stretch.text)}
        self.introduced: set[str] = set()  # on a left side, in a condition or as a bound variable
        # A letter with a subscript or an argument is another name.
        self.bare = {letter for text in inline for letter in re.findall(r"(?<![\\A-Za-z])[a-z](?![_(])", text)}
        self.names = Counter(
            part.value
            for display in manuscript.displays
            for side in _sides(display)
            for part in side.walk()
            if part.kind == "name"
        )
        self.first_seen: dict[Tree, int] = {}
        self.arities: dict[str, Counter[int]] = defaultdict(Counter)
        for display in manuscript.displays:
            for link in display.links:
                given = (
                    None if link.previous else link.left,
                    *link.conditions,
                    link.right if link.relation != "==" else None,
                )
                self.introduced.update(*(each.unknowns for each in given if each))
                self.introduced.update(part.bound for part in (link.right or ZERO).walk() if part.bound)
            for part in (part for side in _sides(display) for part in side.walk()):
                self.first_seen.setdefault(part, display.order)
                if part.kind == "index":
                    self.arities[part.value][len(part.children)] += 1

    def strays(self, display: Display) -> Iterator[Fault]:
        yield from self._wrong_case(display)
        yield from self._misspelt(display)
        for link in display.links:
            if link.relation == "==" and link.left and link.right and not link.defines:
                yield from self._used_once(display, link, link.left, link.right)
                yield from self._new_argument(link, link.left, link.right)
                yield from self._never_introduced(link.left, link.right)
                yield from self._lost_argument(link, link.left, link.right) if not link.previous else ()
        for side in _sides(display):
            yield from self._lost_indices(side)

    def _used_once(self, display: Display, link: Link, left: Tree, right: Tree) -> Iterator[Fault]:
        """A step brings in a letter that stands nowhere else. A definition may do that, but a step may not."""
        if not (link.previous or link.following or self.first_seen[left] < display.order):
            return
        letters = {token.start: token for token in self.tokens[display] if token.kind == "letter"}
        uses = [(value, letters[value.start].value) for value in _values(right) if value.start in letters]
        new = [(value, letter) for value, letter in uses if self.letters[letter] == 1 and letter not in self.in_prose]
        if len(new) == 1 and new[0][1] not in _NEVER_INTRODUCED and len(uses) > 2 and not link.conditions:
            yield new[0][0].start, f"the symbol {new[0][0].written} stands nowhere else in the text"

    def _new_argument(self, link: Link, left: Tree, right: Tree) -> Iterator[Fault]:
        """A step takes a function or a probability at a letter that has no other use."""
        is_step = link.previous or link.following or left.kind == "builtin"
        for part in right.walk() if is_step and not link.conditions else ():
            is_applied = part.kind == "compare" or (part.kind == "call" and part.value[-1].isalnum())
            for use in (use for use in part.children * is_applied if use.kind == "name" and use.written == use.value):
                word = use.value
                is_new = self.names[word] == 1 and word not in self.bare and word not in _NEVER_INTRODUCED
                if is_new and len(word) == 1 and word.islower() and left.free:
                    yield use.start, f"the variable {word} stands nowhere else in the text"

    def _never_introduced(self, left: Tree, right: Tree) -> Iterator[Fault]:
        """A size such as k comes in, where the text introduces its sizes and has no such one."""
        for value in _values(right) if self.named & _SIZES else ():
            is_size = (
                value.kind == "name" and value.value in _SIZES - left.free - {"n"} and value.written == value.value
            )
            if is_size and value.value not in self.introduced and value.value not in self.in_prose | self.words:
                yield value.start, f"the text does not say what {value.value} is"
                return

    def _misspelt(self, display: Display) -> Iterator[Fault]:
        """RSS, used once and never defined, where the text has wRSS."""
        defined = {link.left.value for link in display.links if link.left and not link.previous}
        for token in (token for token in self.tokens[display] if token.kind == "word" and len(token.value) > 2):
            word = token.value
            if self.letters[word] == 1 and word not in (*defined, *self.in_prose, *self.words) and word[-1].isupper():
                for other in (
                    other for other in self.letters if word in (other[1:], other[2:]) and self.letters[other] > 1
                ):
                    yield token.start, f"the text has {word} only here, and {other} elsewhere"

    def _lost_argument(self, link: Link, left: Tree, right: Tree) -> Iterator[Fault]:
        """f(z) = a formula in x."""
        if not (point := _point(left)) or point.kind != "name" or point.value in right.free or link.conditions:
            return
        if any(kind in ("unknown", "index") for kind, _ in right.heads):
            return
        calls = [part for part in right.walk() if part.kind == "call" or part.is_a("P", "pdf", *MOMENTS)]
        others = (right.free - left.free) & _ARGUMENTS
        if len(others) == 1 and point.value in _ARGUMENTS and not calls:
            yield point.start, f"the left side is taken at {point.value}, but the right side has {min(others)} instead"

    def _lost_indices(self, side: Tree) -> Iterator[Fault]:
        """U_i inside sums over i, j and k, where the text has U_{ijk} elsewhere."""
        for part in side.walk():
            bound, term = list[str](), part
            while term.is_a("Sum") and term.bound:
                bound, term = [*bound, term.bound], term.children[0]
            if len(bound) < 2 or set(bound) <= term.free:
                continue
            for use in (use for use in term.walk() if use.kind == "index" and use.children[0].value == bound[0]):
                arities = self.arities[use.value]
                if 2 * arities[len(use.children)] <= arities[len(bound)]:
                    yield use.start, f"elsewhere the text gives {use.written} {len(bound)} indices"

    def _wrong_case(self, display: Display) -> Iterator[Fault]:
        """The K of x_1, ..., x_K, where the text counts to k."""
        tokens = self.tokens[display]
        for index, token in enumerate(tokens):
            before = [earlier.sign for earlier in tokens[max(index - 12, 0) : index]]
            is_last = token.kind == "letter" and DOTS in before and "_" in before[-2:] and not token.font
            counts, twin = display.usage.counts, token.value.swapcase()
            if is_last and twin in counts and token.value not in (*counts, *self.named):
                yield token.start, f"the text counts to {twin}, and does not say what {token.value} is"
