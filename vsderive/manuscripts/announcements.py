"""A display that is not what the sentence before it announces: "the variance of X is", and then E(X) = ..."""

import re
from collections.abc import Iterator
from itertools import pairwise

from vsderive.language.latex.probability import LAWS
from vsderive.manuscripts.links import Display
from vsderive.manuscripts.wording import Doubt, Side, Word, Wording, quoted

# Each quantity, and the symbols that usually stand for it.
_QUANTITIES = {
    "mean|expected value|expectation": ("E",),
    "variance|covariance": ("Var", "Cov"),
    "correlation": ("Corr",),
    "skewness": ("Skew",),
    "median": ("median",),
    "mode": ("mode",),
    "(?:differential )?entropy": ("H", "h"),
    "(?:probability )?(?:density|mass) function": ("f", "p", "q", "g", "h", "P"),
    "cumulative distribution function": ("F", "G", "H", "P"),
    "quantile function": ("Q", "q", "F"),
    "moment[- ]generating function": ("M",),
    "probability[- ]generating function": ("G", "P"),
}
_TELLING = ("E", "Var", "Cov", "Corr", "Skew", "median", "mode", "f", "F", "M", "Q")  # no other letter has one meaning
_STATEMENT = re.compile(
    rf"(?:^|[,:] |\b(?:and|that|then|thus) )the (?P<quantity>{'|'.join(_QUANTITIES)})(?: or expected value)?"
    r"(?: of (?:⟦(?P<slot>\d+)⟧|(?:(?!\b(?:is|are)\b)[^,]){1,80}))?"
    r" (?:is|becomes|can be \w+ as)(?: given by| defined as| equal to)?\W*$",
    re.I,
)
_LAW = re.compile(r"\bfollow(?:s|ing)? an? (?:\w+variate |standard )?(\w+) distribution\W*$")
_WIDER_LAWS = {"Exponential": "Gamma", "Bernoulli": "Binomial", "Uniform": "Beta"}
_DERIVATIVE = re.compile(r"\bderivative of\b.* with respect to ⟦(\d+)⟧ is\W*$")


def unannounced(wording: Wording) -> Iterator[Doubt]:
    before = {display: earlier for earlier, display in pairwise(wording.rows)}
    for left, right, *_ in wording.chains:
        if left.link is (display := left.display).links[0] and left.words and right.words:
            for word, said in (*_quantity(left, wording), *_law(right), *_variable(left, before.get(display), wording)):
                yield display, word.start, f"the text announces {said}, but the display has {quoted(display, [word])}"


def _slot(display: Display, slot: str, wording: Wording) -> tuple[list[Word], str]:
    text = display.stretch.inline[int(slot)].text
    return wording.inline[text], display.formula.with_macros(text)


def _quantity(left: Side, wording: Wording) -> Iterator[tuple[Word, str]]:
    head, said = left.words[0], _STATEMENT.search(left.display.lead[-200:])
    is_plain = len(left.words) == 4 and left.words[1].stem == "(" and left.words[2].is_symbol  # E(X²) may be a variance
    if said and is_plain and head.stem in _TELLING:
        usual = next(stems for name, stems in _QUANTITIES.items() if re.fullmatch(name, said["quantity"], re.I))
        if head.stem not in usual:
            yield head, f"the {said['quantity']}"
        elif said["slot"] and len((subject := _slot(left.display, said["slot"], wording))[0]) == 1:
            named = [head] if head.spelling.subscript and not head.is_upright else left.words[2:-1] * head.is_upright
            letters = {letter.lower() for word in named for letter in word.letters[word is head :]}
            if len(named) == len(letters) == 1 and subject[0][0].stem.lower() not in letters:
                yield named[0], f"the {said['quantity']} of {subject[1]}"


def _law(right: Side) -> Iterator[tuple[Word, str]]:
    word, said = right.words[0], _LAW.search(right.display.lead[-200:])
    name = word.stem + word.spelling.dress.strip("\\")
    law = LAWS.get(name) if len(name) > 1 and right.link.relation == "~" and len(right.chain[0].words) == 1 else None
    meant = LAWS.get(said[1].capitalize()) if said else None
    if said and law and meant and law not in (meant, _WIDER_LAWS.get(meant)):
        yield word, f"the {said[1]} distribution"


def _variable(left: Side, before: Display | None, wording: Wording) -> Iterator[tuple[Word, str]]:
    """A derivative is in the variable that its sentence names. "This derivative" is the one announced before it."""
    display = before if "this derivative" in left.display.lead else left.display
    if display and (said := _DERIVATIVE.search(display.lead[-200:])) and left.words[0].stem == r"\frac":
        words, text = _slot(display, said[1], wording)
        variables = [word for sign, word in pairwise(left.words) if sign.stem in ("d", r"\partial")]
        meant = {(word.stem, word.spelling.subscript) for word in words}
        if variables and meant and not meant & {(word.stem, word.spelling.subscript) for word in variables}:
            yield variables[-1], f"a derivative in {text}"
