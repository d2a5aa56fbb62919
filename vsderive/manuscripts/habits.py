"""What the text does in one way throughout, and once in another: what arguments f takes, or what index x has."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from vsderive.language.families import FAMILIES
from vsderive.language.latex.probability import LAWS
from vsderive.language.latex.vocabulary import DOTS
from vsderive.manuscripts.links import Display
from vsderive.manuscripts.wording import Doubt, Word, Wording, group_end, line_of, parts_of, quoted, series_in

# These take one argument or several, as the need is.
_VARIADIC = ("p", "q", "f", "P", "E", "H", "h", "Cov", "Corr", "max", "min", "diag", "log", "exp")
# Other laws are written with more parameters or fewer, as are Gamma(a) and Uniform(S).
_FIXED_LAWS = ("Normal", "Binomial", "Beta", "Bernoulli", "Poisson")
_PARAMETERS = {name: len(FAMILIES[law].parameters) for name, law in LAWS.items() if law in _FIXED_LAWS}
_PARAMETERS |= {"Gam": 2, "MN": 3, "MNcal": 3}


class _Use(NamedTuple):
    """One `way` to use a `subject`, which the `words` show."""

    subject: Hashable
    way: Hashable
    words: Sequence[Word]
    is_odd: bool = True  # whether it is a slip, if it is the exception
    size: int = 0  # an exception that is larger than the rule adds something on purpose


def broken_habits(wording: Wording) -> Iterator[Doubt]:
    habits = {
        _arguments: "the number of arguments in {0} is not that elsewhere, as in {1} at {2}",
        _terms: "this sum has {0}, where the others have {1}, as at {2}",
    }
    for habit, message in habits.items():
        uses: dict[Hashable, list[tuple[Display | None, _Use]]] = defaultdict(list)
        for display, words in (*wording.rows.items(), *((None, words) for words in wording.inline.values())):
            for use in habit(words):
                uses[use.subject].append((display, use))
        for found in uses.values():
            ways = Counter(use.way for _, use in found)
            ((usual, count),) = ways.most_common(1)
            model = next(((display, use) for display, use in found if display and use.way == usual), None)
            for display, use in found if model and len(ways) == 2 else ():
                if (
                    display
                    and model
                    and model[0]
                    and use.is_odd
                    and use.size <= model[1].size
                    and ways[use.way] == 1 < count
                ):
                    line = line_of(model[0], model[1].words[0].start, display)
                    shown = quoted(display, use.words), quoted(model[0], model[1].words), line
                    yield display, use.words[0].start, message.format(*shown)
    for display, words in wording.rows.items():
        yield from ((display, *fault) for fault in _parameter_counts(words))


def _call_at(words: Sequence[Word], place: int) -> list[Sequence[Word]]:
    """The arguments of the symbol at this place, without the point in front of a semicolon."""
    if not (words[place].is_symbol and words[place + 1 : place + 2] and words[place + 1].stem == "("):
        return []
    inside = list(parts_of(words, place + 2, (";",)))[-1]
    return [] if any(word.stem == DOTS for word in inside) else list(parts_of(inside, 0, (",",)))


def _arguments(words: Sequence[Word]) -> Iterator[_Use]:
    for place, word in enumerate(words):
        is_function = (word.is_upright or "cal" in word.spelling.dress) and word.stem not in _VARIADIC
        if is_function and (arguments := _call_at(words, place)):
            yield _Use(
                word.spelling, len(arguments), words[place : group_end(words, place + 2) + 1], size=len(arguments)
            )


def _terms(words: Sequence[Word]) -> Iterator[_Use]:
    """Whether a symbol has the index of the innermost sum, or stands in one whose term lacks that index altogether."""
    for index, _, term in series_in(words):
        if not any(word.stem in (r"\sum", r"\prod") for word in term):
            is_idle = not any(index in (word.stem, *word.spelling.subscript) for word in term)
            symbols = {(word.stem, word.spelling.dress): word for word in term if word.is_symbol}
            for symbol, word in symbols.items():
                if (is_idle and len(symbols) == 1) or index in word.spelling.subscript:
                    yield _Use(symbol, is_idle, [word], is_odd=is_idle)


def _parameter_counts(words: Sequence[Word]) -> Iterator[tuple[int, str]]:
    """A named law, after a ∼ or as a density, with too few or too many parameters."""
    for place, word in enumerate(words):
        name = word.stem + word.spelling.dress.strip("\\")
        is_named = len(name) > 1 and (word.is_upright or word.spelling.dress) and not word.spelling.subscript
        if is_named and name in _PARAMETERS and (given := len(_call_at(words, place))):
            inside = {each.stem for each in words[place + 2 : group_end(words, place + 2)]}
            is_law = (words[place - 1].stem == "~") != (";" in inside) and "|" not in inside
            if is_law and given != (needed := _PARAMETERS[name]):
                count = f"{needed} parameter" + "s" * (needed > 1)
                yield word.start, f"this distribution has {count}, and here it is given {given}"
