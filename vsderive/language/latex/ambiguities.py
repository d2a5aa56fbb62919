"""Runs of tokens that readers take in two ways, wherever in a display they stand."""

import re
from collections.abc import Callable, Iterator

from vsderive.language.latex.tokens import Token
from vsderive.language.latex.vocabulary import ACCENTS

Doubt = tuple[str, str, str]  # the message, the advice and the reading that is taken

# A display is spelt with one character for each token: x for a letter, f for a function, 0 for a digit.
_SPELLING = {"<=": "<", ">=": ">", "!=": "#", r"\infty": "0", **dict.fromkeys(ACCENTS, "@")}
_NAME = r"(?:@?x|@\{x\})(?:_[x0]|_\{[^{}]*\})?"
_BOUNDED_LIST = re.compile(rf"(?=(?P<order>[<>])(?P<first>{_NAME}),(?:[^<>#=,;]+,)*?(?P<last>{_NAME})(?P=order))")
ONE_SIDED = (
    "this could be a one-sided limit, or a positive or negative part",
    r"Write \lim, or \max(x, 0).",
    "a raised sign is a positive or negative part",
)
_OTHERS: dict[str, Doubt] = {
    rf"#{_NAME}#(.)": (
        "this could say that all three differ, or only that neighbours do",
        r"Write each pair, as in i \ne j, j \ne k, i \ne k.",
        "in a chain of inequalities only neighbours differ",
    ),
    r"f'*\([^()]*\^\{?([-+])\}?\)": ONE_SIDED,
}
UNSEEN_BRACES = (
    "these braces do not show in print, so what is in them is ambiguous",
    "Use ( and ).",
    "braces that do not show in print make a group",
)
_ON_BOTH = (
    "these bounds could be on one variable each, or on both",
    r"Bound each in turn, and join them by \text{and}.",
    "each bound is on the variable beside it",
)


def ambiguities(tokens: list[Token], is_function: Callable[[str], bool]) -> Iterator[tuple[Token, Doubt]]:
    def character(token: Token) -> str:
        if token.kind == "sign":
            return _SPELLING.get(token.sign) or (token.sign[0] if token.sign == "==" or not token.sign[1:] else "?")
        return "0" if token.kind == "digit" else "f" if is_function(token.value) or token.value == "Phi" else "x"

    spelt = "".join(map(character, tokens))
    for pattern, doubt in _OTHERS.items():
        yield from ((tokens[match.start(1)], doubt) for match in re.finditer(pattern, spelt))
    for match in _BOUNDED_LIST.finditer(spelt):
        first, last = (tokens[spelt.index("x", match.start(name)) : match.end(name)] for name in ("first", "last"))
        is_after_name = re.search(rf"(?:{_NAME}|[)|])$", spelt[max(match.start() - 40, 0) : match.start()])
        if not is_after_name or _are_siblings([each.value for each in first], [each.value for each in last]):
            yield last[0], _ON_BOTH


def _are_siblings(first: list[str], last: list[str]) -> bool:
    """Whether two names could be a list, as in a < x, y < b. Those of x < y, y < z and X < x, Y < y are none."""
    (letter, *_), (other, *_) = first, last
    if letter == other or min(len(letter), len(other)) > 1:
        return first != last
    return len(letter + other) == 2 and 0 < ord(other) - ord(letter) < 3
