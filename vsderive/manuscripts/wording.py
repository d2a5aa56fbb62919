r"""A formula as a row of words, such as \hat\beta_0, ^{-1} and +, whether or not it can be parsed."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, pairwise
from string import ascii_letters
from typing import NamedTuple

from vsderive.errors import InputError
from vsderive.language.latex.brackets import step
from vsderive.language.latex.tokens import Token, tokenize
from vsderive.language.latex.vocabulary import ACCENTS, LETTERS, RELATIONS, ROW
from vsderive.manuscripts.links import Display, Link
from vsderive.manuscripts.reading import Manuscript

Doubt = tuple[Display, int, str]  # with an offset in its formula, and what is wrong there
_UNSPOKEN = ("*", "&", ROW, ".", r"\quad", r"\left.", r"\right.", "{", "}")
_ARGUMENTS = {r"\frac": 2, r"\binom": 2, r"\sqrt": 1}
_SYNONYMS = {"ln": "log", "Pr": "P", r"\lvert": "|", r"\rvert": "|", r"\mid": "|", r"\top": "T"}
_LAYOUT = re.compile(r"\\\\|&|\\(?:left|right)\.|\\hphantom\{(?:[^{}]|\{[^{}]*\})*\}")
_TABLE = re.compile(r"\\(?:begin|end)\{\w*(?:matrix|array|cases)")
_LABEL = re.compile(r"\(\d\)|\*|[12][12]")  # a superscript that is no exponent
_LETTERS = frozenset((*ascii_letters, *LETTERS.values())) - {"d", "e", "pi"}
INDICES = frozenset("ijkl")
_OPERATORS = ("E", "P", "Var", "Cov")  # written in any font


class Spelling(NamedTuple):
    """A symbol has a letter or an upright name as its `stem`. Its `dress` is its accents and its font."""

    stem: str
    is_symbol: bool = False
    dress: str = ""
    subscript: tuple[str, ...] = ()

    @property
    def is_value(self) -> bool:
        return self.is_symbol or self.stem.isdigit()

    @property
    def opens_variable(self) -> bool:
        return self.stem in ("d", "_(") and not self.subscript

    @property
    def name(self) -> "Spelling":
        """x_i and x_j are one name."""
        return self._replace(subscript=tuple("i" if each in INDICES else each for each in self.subscript))


@dataclass(frozen=True)
class Word:
    spelling: Spelling
    start: int
    end: int
    is_upright: bool = False

    @property
    def stem(self) -> str:
        return self.spelling.stem

    @property
    def is_symbol(self) -> bool:
        return self.spelling.is_symbol

    @property
    def letters(self) -> list[str]:
        """Those of its stem and its subscript that could be variables."""
        own = [self.stem] * (self.is_symbol and not self.is_upright)
        return [each for each in (*own, *self.spelling.subscript) if each in _LETTERS]

    @property
    def step(self) -> int:
        """1 for what opens a bracket or a script, and -1 for what closes one."""
        return 1 if self.stem in ("(", "^(", "_(") else -(self.stem == ")")


@dataclass(eq=False)
class Side:
    """One side of a `chain`. `link` has it on its right, unless it is the first."""

    words: list[Word]
    display: Display
    link: Link
    chain: list["Side"]
    place: int

    @cached_property
    def spelling(self) -> tuple[Spelling, ...]:
        return tuple(word.spelling for word in self.words)

    @property
    def neighbours(self) -> list["Side"]:
        return [side for side in self.chain[max(self.place - 1, 0) : self.place + 2] if side is not self]

    def offset_of(self, place: int) -> int:
        return self.words[min(place, len(self.words) - 1)].start if self.words else self.link.offset


class Wording:
    """The words of all the formulas of a manuscript."""

    def __init__(self, manuscript: Manuscript) -> None:
        self.manuscript = manuscript
        self.rows = {display: words_of(display.formula.text) for display in manuscript.displays}
        texts = dict.fromkeys(formula.text for stretch in manuscript.stretches for formula in stretch.inline)
        self.inline = {text: words_of(text) for text in texts}
        self.in_prose = {word.spelling.name for words in self.inline.values() for word in words}
        self.uses = Counter(word.spelling.name for words in self.rows.values() for word in words)
        self.chains: list[list[Side]] = []
        self.right_of: dict[Link, Side] = {}
        ending: dict[Link | None, list[Side]] = {}
        for display, words in self.rows.items():
            for link in display.links:
                if (chain := ending.pop(link.previous, None)) is None:
                    self.chains.append(chain := [])
                    left = [word for word in words if link.start <= word.start and word.end <= link.offset]
                    chain.append(Side(left, display, link, chain, 0))
                right = [word for word in words if link.offset < word.start < link.end]
                chain.append(Side(right, display, link, chain, len(chain)))
                ending[link], self.right_of[link] = chain, chain[-1]

    def is_lone(self, symbol: Spelling) -> bool:
        return self.uses[symbol.name] == 1 and symbol.name not in self.in_prose


def words_of(text: str) -> list[Word]:
    """Spacing, layout, signs of multiplication and the shapes of brackets are left out."""
    try:
        return list(_words(list(_with_cells(tokenize(text)))))
    except InputError:
        return []


def quoted(display: Display, words: Sequence[Word]) -> str:
    """These words as the author wrote them, without the layout of rows."""
    text = display.formula.text[words[0].start : max(word.end for word in words)]
    return display.formula.with_macros(_LAYOUT.sub(" ", text))


def line_of(display: Display, offset: int, seen_from: Display) -> str:
    place = display.formula.place_of(offset)
    return f"line {place.line}" + f" of {place.path.name}" * (place.path != seen_from.formula.path)


def group_end(words: Sequence[Word], place: int) -> int:
    """The place of the bracket that closes the group in which this place lies."""
    depth = 0
    for end in range(place, len(words)):
        if (depth := depth + words[end].step) < 0:
            return end
    return len(words)


def parts_of(words: Sequence[Word], place: int, separators: Collection[str]) -> Iterator[Sequence[Word]]:
    """From this place to the end of its group, cut at the separators that are in no further bracket."""
    depth, start = 0, place
    for end in range(place, len(words) + 1):
        depth += words[end].step if end < len(words) else -depth - 1
        if depth < 0 or (depth == 0 and words[end].stem in separators):
            yield words[start:end]
            start = end + 1
        if depth < 0:
            return


def bound_in(words: Sequence[Word]) -> set[str]:
    """The variables of sums, integrals and derivatives, and what stands under an operator such as max."""
    bound = {word.stem for before, word in pairwise(words) if before.spelling.opens_variable}
    return bound.union(*(word.letters for word in words if word.is_upright))


class Series(NamedTuple):
    """A sum or a product over `variable`, as far as `top`."""

    variable: str
    top: Sequence[Word]
    term: Sequence[Word]


def series_in(words: Sequence[Word]) -> Iterator[Series]:
    for place, word in enumerate(words[:-4]):
        if word.stem in (r"\sum", r"\prod") and words[place + 1].stem == "_(" and words[place + 3].stem == "==":
            above = group_end(words, place + 2) + 1
            if above < len(words) and words[above].stem == "^(":
                end = group_end(words, above + 1)
                term = next(parts_of(words, end + 1, {"+", "-", ",", *RELATIONS}), ())
                yield Series(words[place + 2].stem, words[above + 1 : end], term)


def _with_cells(tokens: list[Token]) -> Iterator[Token]:
    """With commas between the cells of a table, and no remarks."""
    tables = 0
    for token in tokens:
        tables += step(token) * bool(_TABLE.match(token.sign))
        if token.kind != "remark":
            yield token.turned("sign", ",") if tables and token.sign in ("&", ROW) else token


def _argument(tokens: list[Token], place: int) -> tuple[list[Token], int]:
    """The token or the group at this place, and the place after it."""
    if place >= len(tokens) or tokens[place].sign != "{":
        return tokens[place : place + 1], min(place + 1, len(tokens))
    depth = 0
    for end in range(place, len(tokens)):
        depth += (tokens[end].sign == "{") - (tokens[end].sign == "}")
        if not depth:
            return tokens[place + 1 : end], end + 1
    return tokens[place + 1 :], len(tokens)


def _symbol(tokens: list[Token], place: int) -> tuple[Word | None, int]:
    """The symbol at this place, with its accents, and the place after it."""
    token = tokens[place]
    if token.kind in ("letter", "word"):
        stem = _SYNONYMS.get(token.value, token.value)
        is_operator = stem in _OPERATORS and token.font == "bb"
        font = "" if token.font in ("", "upright", "var") or is_operator else f"\\{token.font}"
        is_upright = token.kind == "word" or token.font == "upright" or is_operator
        return Word(Spelling(stem, True, font), token.start, token.end, is_upright), place + 1
    if token.sign in ACCENTS:
        inside, after = _argument(tokens, place + 1)
        if len(inside) < 12 and len(words := list(_words(inside))) == 1 and words[0].is_symbol:
            spelling = words[0].spelling._replace(dress=words[0].spelling.dress + token.sign)
            return Word(spelling, token.start, tokens[after - 1].end, words[0].is_upright), after
    return None, place


def _group(opener: str, inside: list[Token], start: int, end: int) -> Iterator[Word]:
    yield Word(Spelling(opener), start, start)
    yield from _words(inside)
    yield Word(Spelling(")"), end - 1, end)


def _script(sign: Token, inside: list[Token], end: int) -> Iterator[Word]:
    """A plain exponent or a transpose is one word."""
    values = "".join(_SYNONYMS.get(each.value, each.value) for each in inside)
    if values == "T" or all(each.kind == "digit" or each.sign in ("-", "/", "*", "(", ")") for each in inside):
        yield Word(Spelling(sign.sign + values), sign.start, end)
    else:
        yield from _group(sign.sign + "(", inside, sign.start, end)


def _words(tokens: list[Token]) -> Iterator[Word]:
    place = 0
    while place < len(tokens):
        token = tokens[place]
        symbol, after = _symbol(tokens, place)
        if symbol:
            above: list[Word] = []
            while after < len(tokens) and (sign := tokens[after]).sign in ("_", "^", "'"):
                inside, after = ([], after + 1) if sign.sign == "'" else _argument(tokens, after + 1)
                if sign.sign == "_":
                    below = tuple(each.value for each in inside if each.sign not in ("{", "}", ","))
                    spelling = symbol.spelling._replace(subscript=below)
                    symbol = replace(symbol, spelling=spelling, end=tokens[after - 1].end)
                elif label := _LABEL.fullmatch("".join(each.value for each in inside)):
                    spelling = symbol.spelling._replace(dress=f"{symbol.spelling.dress}^{label[0]}")
                    symbol = replace(symbol, spelling=spelling, end=tokens[after - 1].end)
                elif sign.sign == "^":
                    above += _script(sign, inside, tokens[after - 1].end)
                else:
                    above.append(Word(Spelling("'"), sign.start, sign.end))
            yield from (symbol, *above)
        elif token.sign in ("^", "_"):
            inside, after = _argument(tokens, place + 1)
            yield from _script(token, inside, tokens[after - 1].end)
        elif token.sign in _ARGUMENTS:
            yield Word(Spelling(token.sign), token.start, token.end)
            after = place + 1
            for _ in range(_ARGUMENTS[token.sign]):
                if after < len(tokens) and tokens[after].sign != "[":
                    start, (inside, after) = tokens[after].start, _argument(tokens, after)
                    yield from _group("(", inside, start, tokens[after - 1].end)
        else:
            after = place + 1
            if token.kind == "digit":
                after = next(end for end in count(place) if end == len(tokens) or tokens[end].kind != "digit")
            stem = "".join(each.value for each in tokens[place:after])
            if stem not in _UNSPOKEN and (_TABLE.match(stem) or not stem.startswith((r"\begin", r"\end"))):
                stem = {1: "(", -1: ")"}.get(step(token), _SYNONYMS.get(stem, stem))
                yield Word(Spelling(stem), token.start, tokens[after - 1].end)
        place = after
