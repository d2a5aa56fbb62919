"""Symbols that come from nowhere: the text never introduces them, and the other side has no use for them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

from vsderive.language.latex.vocabulary import DOTS, FUNCTION_COMMANDS, ORDERS
from vsderive.manuscripts.links import Display
from vsderive.manuscripts.wording import (
    Doubt,
    Side,
    Spelling,
    Word,
    Wording,
    bound_in,
    group_end,
    parts_of,
    quoted,
)

_VARIABLES = frozenset("xyztsu")
_SIZES = frozenset("kmpq")
_CUSTOMARY = frozenset(("i", "j", "n", "I", "C", "c", "O", "o", "T", "epsilon", "sigma"))
_RAISED_MARKS = [["^(", letter, ")"] for letter in "tHc"]  # a transpose, a conjugate one, or a complement
_EQUATING = ("==", "~=", "propto")


def _letters(words: Iterable[Word]) -> Counter[str]:
    return Counter(letter for word in words for letter in word.letters)


def _bare(words: Iterable[Word]) -> set[str]:
    """The letters that have no accent and no subscript."""
    return {word.stem for word in words if word.spelling == Spelling(word.stem, True) and word.letters}


def _values(side: Side) -> Iterator[Word]:
    """Its symbols, but not the functions, the sets, the lower limits of sums and integrals, and raised marks."""
    end = 0
    for place, word in enumerate(side.words):
        end = max(end, group_end(side.words, place + 1)) if word.stem == "_(" else end
        is_called = side.spelling[place + 1 : place + 2] == (Spelling("("),)
        is_mark = [each.stem for each in side.words[max(place - 1, 0) : place + 2]] in _RAISED_MARKS
        is_set = re.search("cal|bb", word.spelling.dress)
        if place >= end and word.is_symbol and not (is_called or is_mark or is_set):
            yield word


def _starts_word(side: Side, word: Word) -> bool:
    """Whether it may be only the start of a name, as in log, ks and f_1'."""
    return bool(re.match("[A-Za-z']", side.display.formula.text[word.end :]))


def _are_twins(lone: Spelling, usual: Spelling) -> bool:
    """Longer subscripts are labels, or pick entries, as the i of x_i does."""
    is_entry = usual.name.subscript == ("i",) and not lone.subscript
    return lone.stem == usual.stem and max(len(lone.subscript), len(usual.subscript)) < 2 and not is_entry


class Symbols:
    def __init__(self, wording: Wording) -> None:
        self.wording = wording
        inline = [word for words in wording.inline.values() for word in words]
        stretches = wording.manuscript.stretches
        self.words = {word for each in stretches for word in re.findall(r"\w+", each.text)} - {"a", "A"}
        self.named = {word.stem for word in inline}
        self.in_prose = self.words.union(_letters(inline), self.named)
        self.uses = _letters(word for words in wording.rows.values() for word in words)
        self.stems = {name.stem for name in wording.uses}
        self.defined = {chain[0].words[0].stem for chain in wording.chains if len(chain[0].words) == 1}
        self.defined |= {word.stem for word, after in pairwise(inline) if after.stem == "=="}
        self.subjects = Counter(chain[0].spelling for chain in wording.chains)
        # A letter is introduced in the prose, on a left side, in a law, in a condition, or as a bound variable.
        rights = (side for chain in wording.chains for side in chain[1:] if side.link.relation in (*_EQUATING, *ORDERS))
        derived = _letters(word for side in rights if len(side.words) > 1 for word in side.words)
        self.introduced = self.in_prose.union(self.uses - derived, *map(bound_in, wording.rows.values()))

    def strays(self) -> Iterator[Doubt]:
        for chain in self.wording.chains:
            yield from self._stranger(chain)
            yield from self._lost_argument(*chain[:2])
            yield from islice((doubt for side in chain[1:] for doubt in self._near_twin(side)), 1)
            for side in chain[1:]:
                yield from self._unknown_size(side)
        for display, words in self.wording.rows.items():
            yield from self._misspelt(display, words)

    def _is_step(self, chain: list[Side]) -> bool:
        """A name's first definition may bring in what it likes."""
        head = chain[0].words
        is_name = len(head) < 2 or (head[1].stem == "(" and not head[0].is_upright and head[0].stem not in ("E", "P"))
        is_known = len(chain) > 2 or self.subjects[chain[0].spelling] > 1 or not is_name
        return is_known and chain[1].link.relation in _EQUATING and not chain[1].link.defines

    def _stranger(self, chain: list[Side]) -> Iterator[Doubt]:
        """The one letter of a chain that the text has nowhere else, in a later step or as an argument."""
        found = [
            (side, word)
            for side in (chain if self._is_step(chain) else ())
            if side.link.relation in _EQUATING and len(side.words) > 1
            for word in _values(side)
            for letter in word.letters[word in chain[0].words[:1] :]
            if self.uses[letter] == 1
            and letter not in self.in_prose
            and letter not in _CUSTOMARY | bound_in(side.words)
        ]
        for side, word in found if len(found) == 1 else ():
            place = side.words.index(word)
            before = side.words[max(place - 2, 0) : place]
            is_argument = len(before) == 2 and before[0].is_symbol and before[1].stem == "("
            if (side.place > 1 or (side.place and is_argument)) and not _starts_word(side, word):
                shown = quoted(side.display, [word])
                yield side.display, word.start, f"the symbol {shown} stands nowhere else in the text"

    def _near_twin(self, side: Side) -> Iterator[Doubt]:
        """A step has x̄ or x_2, which the text has nowhere else, and lacks the x of the step beside it."""
        lone = [word for word in _values(side) if self.wording.is_lone(word.spelling) and not _starts_word(side, word)]
        is_equal = all(each.link.relation in _EQUATING and Spelling(DOTS) not in each.spelling for each in side.chain)
        if len(lone) == 1 and lone[0].letters and self._is_step(side.chain) and is_equal:
            names = {word.name for word in side.spelling}
            for other in (other for other in side.neighbours if other.place):
                for twin in (twin for twin in other.words if not _starts_word(other, twin)):
                    if _are_twins(lone[0].spelling, twin.spelling) and twin.spelling.name not in names:
                        own, usual = quoted(side.display, lone), quoted(other.display, [twin])
                        yield side.display, lone[0].start, f"the text has {own} only here, and {usual} beside it"
                        return

    def _unknown_size(self, side: Side) -> Iterator[Doubt]:
        """A size such as k or K comes in, where the text names its sizes and has no such one."""
        counts = side.display.usage.counts
        is_list = any(Spelling(DOTS) in each.spelling for each in (side, *side.neighbours))
        for word in (word for word in _values(side) if not _starts_word(side, word)):
            for letter in (letter for letter in word.letters if letter not in counts and letter not in self.named):
                if letter not in self.stems and (twin := letter.swapcase()) in counts and is_list:
                    yield side.display, word.start, f"the text counts to {twin}, and does not say what {letter} is"
                elif letter in _bare([word]) & _SIZES and letter not in self.introduced and self.named & {"n", *_SIZES}:
                    yield side.display, word.start, f"the text does not say what {letter} is"

    def _lost_argument(self, left: Side, right: Side) -> Iterator[Doubt]:
        """f(z) = a formula in x."""
        stems = [word.stem for word in left.words]
        is_call = stems[1:2] == ["("] and group_end(left.words, 2) == len(stems) - 1
        is_call = is_call and stems[0] not in (*_VARIABLES, *FUNCTION_COMMANDS, "E", "Var", "Cov")
        if is_call and right.link.relation == "==" and not right.link.conditions:
            lost = (_bare(next(parts_of(left.words, 2, ("|",)))) & _VARIABLES).difference(_letters(right.words))
            new = (_bare(right.words) & _VARIABLES).difference(
                _letters(left.words), bound_in(right.words), self.defined
            )
            # In g(y) = f(x) |dx/dy|, x is a function of y.
            is_change = any(word.letters and after.stem == "(" for word, after in pairwise(right.words))
            if len(lost) == len(new) == 1 and not is_change:
                message = f"the left side is taken at {min(lost)}, but the right side has {min(new)} instead"
                yield left.display, left.words[stems.index(min(lost))].start, message

    def _misspelt(self, display: Display, words: list[Word]) -> Iterator[Doubt]:
        """RSS, used once and never defined, where the text has wRSS."""
        defined = {link.start for link in display.links if not link.previous}
        for word in (word for word in words if word.is_upright and len(word.stem) > 2 and word.stem[-1].isupper()):
            is_known = word.start in defined or word.stem in self.words or any(e.is_asymptotic for e in display.links)
            if self.wording.is_lone(word.spelling) and not is_known:
                for other, count in self.wording.uses.items():
                    if word.stem in (other.stem[1:], other.stem[2:]) and count > 1:
                        yield display, word.start, f"the text has {word.stem} only here, and {other.stem} elsewhere"
