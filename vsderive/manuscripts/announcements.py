"""A display that is not what the sentence before it announces: "the variance of X is", and then E(X) = ..."""

import re
from collections.abc import Iterator

from vsderive.language.latex.probability import LAWS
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
_DERIVATIVE = re.compile(r"\bderivative of\b.* with respect to ⟦(\d+)⟧ is\W*$")


def unannounced(wording: Wording) -> Iterator[Doubt]:
    for chain in wording.chains:
        if chain[0].link is chain[0].display.links[0] and all(side.words for side in chain[:2]):
            for word, said in (*_quantity(chain[0], wording), *_law(chain[1]), *_variable(chain[0], wording)):
                shown = quoted(chain[0].display, [word])
                yield chain[0].display, word.start, f"the text announces {said}, but the display has {shown}"


def _slot(side: Side, slot: str, wording: Wording) -> tuple[list[Word], str]:
    text = side.display.stretch.inline[int(slot)].text
    return wording.inline[text], side.display.formula.with_macros(text)


def _quantity(left: Side, wording: Wording) -> Iterator[tuple[Word, str]]:
    head, said = left.words[0], _STATEMENT.search(left.display.lead[-200:])
    if said and left.spelling[1:2] and left.words[1].stem == "(" and head.stem in _TELLING:
        usual = next(stems for name, stems in _QUANTITIES.items() if re.fullmatch(name, said["quantity"], re.I))
        if head.stem not in usual and not any(word.stem in usual[:1] for word in left.words):
            yield head, f"the {said['quantity']}"
        elif said["slot"] and len(subject := _slot(left, said["slot"], wording)) and len(subject[0]) == 1:
            named = [head] if head.spelling.subscript and not head.is_upright else left.words[2:-1] * head.is_upright
            letters = {letter.lower() for word in named for letter in word.letters[word is head :]}
            if len(named) == len(letters) == 1 and subject[0][0].stem.lower() not in letters:
                yield named[0], f"the {said['quantity']} of {subject[1]}"


def _law(right: Side) -> Iterator[tuple[Word, str]]:
    word, said = right.words[0], _LAW.search(right.display.lead[-200:])
    name = word.stem + word.spelling.dress.strip("\\")
    law = LAWS.get(name) if len(name) > 1 and right.link.relation == "~" else None
    if said and law and LAWS.get(said[1].capitalize(), law) != law:
        yield word, f"the {said[1]} distribution"


def _variable(left: Side, wording: Wording) -> Iterator[tuple[Word, str]]:
    """The variable of a derivative that is written as a fraction."""
    if (said := _DERIVATIVE.search(left.display.lead[-200:])) and left.words[0].stem == r"\frac":
        words, text = _slot(left, said[1], wording)
        variables = [
            word for sign, word in zip(left.words, left.words[1:], strict=False) if sign.stem in ("d", r"\partial")
        ]
        if words and variables and not {word.spelling for word in words} & {word.spelling for word in variables}:
            yield variables[-1], f"a derivative in {text}"
