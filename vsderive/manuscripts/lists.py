"""A list with dots whose last term was copied from its first, and not changed everywhere."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from vsderive.language.latex.vocabulary import DOTS
from vsderive.manuscripts.links import Display
from vsderive.manuscripts.wording import Doubt, Word, Wording, parts_of, quoted

_SEPARATORS = (("+", ",", "|"), ("+", ",", "|", "==", "~"))


class _Mark(NamedTuple):
    """One part of a word that another term could have otherwise: its stem, or a part of its subscript."""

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


def uneven_lists(wording: Wording) -> Iterator[Doubt]:
    """The ends of a_1 x_1 + ... + a_n x_n differ in their subscripts, and in nothing else."""
    for display, words in wording.rows.items():
        has_dots = any(word.stem == DOTS for word in words)
        lists = [items for signs in _SEPARATORS if has_dots for items in _lists(words, signs)]
        judged: set[Word] = set()  # X_1 = x_1, ..., X_n = x_n is one list, with no x_1, ..., X_n in it
        for items in lists:
            for first, dots, last in zip(items, items[1:], items[2:], strict=False):
                if [word.stem for word in dots] == [DOTS] and _form(first) == _form(last) and dots[0] not in judged:
                    judged.add(dots[0])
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
