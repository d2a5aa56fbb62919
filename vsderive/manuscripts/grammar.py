"""Slips of typing, which leave a display with no meaning or with one that nobody intends."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import pairwise

from vsderive.language.latex.vocabulary import LETTERS
from vsderive.manuscripts.links import Display
from vsderive.manuscripts.wording import Doubt, Side, Wording, series_in

_WORDS = re.compile(
    r"\\(?:text\w*|math(?:rm|it|sf|tt)|operatorname\*?|mbox|label|tag\*?|\w*ref|cite\w*|begin|end|[hv]?phantom)"
    r"\s*\{(?:[^{}]|\{[^{}]*\})*\}|\(\\#.*?\)|(?<!\\)%.*"
)
_COMMANDS = r"alpha|(?:beta|gamma)(?!\s*(?:\\left)?\()|delta|(?:var)?epsilon|theta|kappa|lambda|sigma|omega"
_COMMANDS += r"|(?:sum|prod|int)(?=_)|(?:left|right)(?=[()\[\]])|(?:math[a-z]{2,3}|hat|bar|tilde)(?=\{)|[lc]dots|q?quad"
_COMMANDS += "|Delta|Theta|Lambda|Sigma|Omega|infty|frac|sqrt|cdot|partial"
_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_SCRIPT = rf"\s*(?:{_GROUP}|\w|\\[A-Za-z]+(?![A-Za-z]))"
_TIMES = r"\\(?:cdot|times)(?![A-Za-z])"
_ENDS = r"\s*(?:$|[=}&)]|\\\\|\\right)"
_TYPOS = {
    rf"(?<![\\A-Za-z_])(?<!_\{{)(?:{_COMMANDS})(?![A-Za-z])": "the word {0} has no backslash",
    r"(?<![\\A-Za-z])(?:e\{-|[A-Z)]\{-1\})": "the exponent in {0} has no ^",
    r"(?<![\\A-Za-z])[A-Za-z]\{(?:ij|ijk|ji)\}": "the subscript in {0} has no _",
    r"\\(?:sum|prod)(?:\{\w *=[^{}]*\}|_\{\w *= *\d\}\{\w\})": "a limit of {0} has no _ or ^",
    r"\\(?:sum|prod)_\{[ijk] *[-+] *[01]\}\^": "the lower limit of {0} has no =",
    r"(?<=_)(?:ij|ji)(?![A-Za-z_^(])": "only the first letter of {0} is in the subscript",
    r"(?<=\^)(?:-[0-9]|[1-9][0-9]|\([^()]*\))": "only the first character of {0} is in the superscript",
    rf"(?<!\\)([_^]){_SCRIPT}\s*\1": "in {0}, one script follows another",
    rf"(?<!\\)[_^](?={_ENDS})": "nothing follows this {0}",
    rf"\\frac\s*(?:{_GROUP}(?={_ENDS}|\s*[-+]|\s*\{{\s*\}})|\{{\s*\}})": "the fraction {0} lacks a part",
    rf"(?<=[\w)}}] )(?<!cdot )(?:= +=|\+ +\+|{_TIMES} +{_TIMES}|\+ +{_TIMES}(?! *[-+)]))(?= +(?!{_TIMES})[\w\\(])": (
        "nothing stands between the signs {0}"
    ),
    rf"(?<=[\d)}}]) ?{_TIMES} +\+(?= )": "nothing stands between the signs {0}",
    r"(?<=[\w}])(?<!dots),\s*(?:,|\)|\\right\))": "an entry is missing in {0}",
}
_SPELT_OUT = [command for command in (*LETTERS, r"\frac", r"\infty", r"\partial", r"\mathcal") if len(command) > 4]
_TABLE = re.compile(r"\\begin\{(\w?matrix)\}((?:(?!\\begin).)*?)\\end\{\1\}", re.DOTALL)


def typing_slips(wording: Wording) -> Iterator[Doubt]:
    for display, words in wording.rows.items():
        text = _WORDS.sub(lambda name: "x".center(len(name[0]), "#"), display.formula.text)
        for pattern, message in _TYPOS.items():
            yield from ((display, typo.start(), message.format(typo[0])) for typo in re.finditer(pattern, text))
        for index, top, _ in series_in(words):
            for word in (word for word in top if index in word.spelling.subscript):
                yield display, word.start, f"the sum over {index} has {index} in its own limit"
        yield from _misspelt_commands(display, text)
        yield from _ragged_rows(display)
    for chain in wording.chains:
        yield from _differentials(chain)


def _misspelt_commands(display: Display, text: str) -> Iterator[Doubt]:
    problems = " ".join(doubt for link in display.links for doubt in (link.problem, *link.guesses))
    for command in re.finditer(r"\\[A-Za-z]{4,}", text) if problems else ():
        is_unknown = command[0] not in _SPELT_OUT and command[0] in problems
        for meant in get_close_matches(command[0], _SPELT_OUT, 1, 0.83) if is_unknown else ():
            # An author's \bbeta or \thet may be defined in a file that was not found.
            if meant[1:] not in command[0] and (meant[1], meant[-1]) == (command[0][1], command[0][-1]):
                yield display, command.start(), f"the command {command[0]} may be meant to be {meant}"


def _ragged_rows(display: Display) -> Iterator[Doubt]:
    """One row of a matrix is shorter than all the others, though no entry is left blank and none is elided."""
    for table in _TABLE.finditer(display.formula.text):
        rows = [row.split("&") for row in table[2].split("\\\\") if row.strip()]
        lengths = sorted(map(len, rows))
        is_full = "dots" not in table[2] and all(cell.strip() for row in rows for cell in row)
        if is_full and len(rows) > 1 and lengths[0] < lengths[1] == lengths[-1]:
            yield display, table.start(2), f"one row of this matrix has {lengths[0]} of its {lengths[1]} entries"


def _differentials(chain: Sequence[Side]) -> Iterator[Doubt]:
    """A step that loses a differential and keeps its integral signs."""

    def counts(side: Side) -> tuple[int, int]:
        variables = [after for word, after in pairwise(side.words) if word.stem == "d" and not word.spelling.subscript]
        return sum(word.stem == r"\int" for word in side.words), sum(word.is_symbol for word in variables)

    for pair in pairwise(chain):
        for side, other in (pair, pair[::-1]):
            (signs, differentials), (usual, paired) = counts(side), counts(other)
            is_plain = not any(word.stem in ("...", r"\iint", r"\iiint") for word in side.words)
            is_plain &= differentials > 0 and not any(a.stem == "d" and b.step > 0 for a, b in pairwise(side.words))
            is_plain &= not re.search(r"d\}?\s*[A-Z]\S*\([^()]*,", side.display.formula.text)  # dF(x, y) serves two
            if is_plain and usual == paired == signs == differentials + 1:
                message = f"this side has {signs} of \\int and {differentials} of d, and the next has {usual} of each"
                yield side.display, side.offset_of(0), message
