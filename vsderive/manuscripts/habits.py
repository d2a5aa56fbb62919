"""What the text does in one way throughout, and once in another: how far x_i runs, or what arguments f takes."""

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
        _ranges: "this range ends with {0}, but at {2} the same terms run to {1}",
        _arguments: "the number of arguments in {0} is not that elsewhere, as in {1} at {2}",
        _partners: "this has {0}, where the text usually has {1}, as at {2}",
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


def _ranges(words: Sequence[Word]) -> Iterator[_Use]:
    """The n of a sum of x_i from 1 to n, and of x_1, ..., x_n. An end that has another use may be that of a part."""
    uses = Counter(letter for word in words for letter in word.letters)
    for index, top, term in series_in(words):
        subscripts = {(word.stem, word.spelling.subscript) for word in term if index in word.spelling.subscript}
        for stem, subscript in sorted(subscripts) if len(top) == 1 and top[0].is_symbol else ():
            yield _Use((stem, subscript, index), top[0].stem, top, uses[top[0].stem] == 1)
    for place in (place for place, word in enumerate(words) if word.stem == DOTS):
        first = next((word for word in words[max(place - 2, 0) : place] if word.is_symbol), None)
        last = next((word for word in words[place + 1 : place + 3] if word.is_symbol), None)
        if first and last and first.stem == last.stem and len(end := last.spelling.subscript) == 1 and end[0].isalpha():
            yield _Use((last.stem, ("i",), "i"), end[0], [last], uses[end[0]] == 1)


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


def _partners(words: Sequence[Word]) -> Iterator[_Use]:
    """The capital that goes with a variable, as in f_X(x) and in a sum over x ∈ 𝒳."""
    for place, word in enumerate(words[:-3]):
        _, second, third, fourth = phrase = words[place : place + 4]
        if word.spelling.subscript in tuple(map(tuple, "XYZ")) and (second.stem, fourth.stem) == ("(", ")"):
            (capital,), variable = word.spelling.subscript, third.stem
        elif word.stem == "_(" and third.stem == "in" and fourth.stem in tuple("XYZ"):
            capital, variable, phrase = fourth.stem, second.stem, phrase[1:]
        else:
            continue
        if variable in tuple("xyz"):
            is_transformed = (words[0].stem, words[0].spelling.subscript) == (word.stem, (variable.upper(),))
            yield _Use((word.stem, variable), capital, phrase, capital != variable.upper() and not is_transformed)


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
