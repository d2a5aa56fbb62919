"""A row or a term that was copied from the one before it, and not changed everywhere."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from vsderive.language.latex.vocabulary import DOTS
from vsderive.manuscripts.links import Display
from vsderive.manuscripts.wording import Doubt, Word, Wording, parts_of, quoted


class _Mark(NamedTuple):
    """One part of a word that a sibling could have otherwise: its stem, or a part of its subscript."""

    value: str
    is_label: bool
    word: Word


def _marks(words: Sequence[Word]) -> list[_Mark]:
    marks = []
    for word in (word for word in words if word.spelling.is_value):
        dress, *above = word.spelling.dress.split("^")
        marks.append(_Mark(word.stem + dress, False, word))
        marks += [_Mark(label.strip("()"), True, word) for label in (*word.spelling.subscript, *above)]
    return marks


def _form(words: Sequence[Word]) -> Hashable:
    return tuple(len(_marks([word])) or word.stem for word in words)


def _lists(words: Sequence[Word], separators: tuple[str, ...]) -> Iterator[list[Sequence[Word]]]:
    """The whole, and what is in each bracket, cut at the separators."""
    for start in (0, *(place + 1 for place, word in enumerate(words) if word.step > 0)):
        yield list(parts_of(words, start, separators))


def _families(wording: Wording) -> Iterator[list[tuple[Display, Sequence[Word]]]]:
    """Equations of one form in neighbouring displays, and terms of one form in a sum or a list."""
    families: dict[Hashable, list[tuple[Display, Sequence[Word]]]] = defaultdict(list)
    for chain in wording.chains:
        if (display := chain[0].display) is chain[-1].display:
            form = tuple(_form(side.words) for side in chain)
            families[form].append((display, [word for side in chain for word in side.words]))
        for side in chain:
            for number, terms in enumerate(_lists(side.words, ("+", "-", ","))):
                for term in (term for term in terms if len(terms) > 1 and len(term) > 1):
                    families[side, number, _form(term)].append((side.display, term))
    return iter(families.values())


def unchanged_copies(wording: Wording) -> Iterator[Doubt]:
    for family in _families(wording):
        for first, second in pairwise(family):
            if second[0].order - first[0].order <= 2:
                for (display, words), (other, model) in ((second, first), (first, second)):
                    if left := _left_behind(_marks(model), _marks(words)):
                        mark, new = left
                        meant = tuple(new if each == mark.value else each for each in mark.word.spelling.subscript)
                        if not wording.has(mark.word.spelling._replace(subscript=meant)):
                            continue  # both rows may share it
                        shown = quoted(other, model), mark.value, new, quoted(display, [mark.word])
                        yield display, mark.word.start, "this is {} with {} changed to {}, except in {}".format(*shown)
                        break


def uneven_lists(wording: Wording) -> Iterator[Doubt]:
    """The ends of a_1 x_1 + ... + a_n x_n differ in their subscripts, and in nothing else."""
    for display, words in wording.rows.items():
        has_dots = any(word.stem == DOTS for word in words)
        for items in _lists(words, ("+", ",", "==", "~")) if has_dots else ():
            for first, dots, last in zip(items, items[1:], items[2:], strict=False):
                if [word.stem for word in dots] == [DOTS] and _form(first) == _form(last):
                    pairs = list(zip(_marks(first), _marks(last), strict=True))
                    labels = {(old.value, new.value) for old, new in pairs if new.is_label}
                    stems = sum(old.value != new.value for old, new in pairs if not new.is_label and old.word.letters)
                    is_plain = all(len(word.spelling.subscript) < 2 for word in last) and not _is_table(display)
                    is_plain &= len({word.stem for word in last if word.is_symbol}) == sum(w.is_symbol for w in last)
                    is_behind = any(old != new and (old, old) in labels for old, new in labels) and is_plain
                    if labels and (stems == 1 or is_behind):
                        shown = quoted(display, first), quoted(display, last)
                        yield display, last[0].start, "this list starts with {}, but ends with {}".format(*shown)


def _is_table(display: Display) -> bool:
    return "matrix" in display.formula.text or "array" in display.formula.text


def _left_behind(model: list[_Mark], copy: list[_Mark]) -> tuple[_Mark, str] | None:
    """The one label that stays as it is in the model, though it is changed at two places or more."""
    changes = Counter((old.value, new.value, old.is_label) for old, new in zip(model, copy, strict=True))
    for (old, new, is_label), count in changes.items():
        is_plain = is_label or (old.isalpha() and new.isalpha())
        is_one_way = not changes[new, old, is_label] and not changes[new, new, is_label]
        if old != new and count > 1 and is_plain and is_one_way and changes[old, old, is_label] == 1:
            return next(mark for mark in copy if mark[:2] == (old, is_label)), new
    return None
