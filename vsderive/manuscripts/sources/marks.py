"""The formula that a mark is for. Where that is in doubt the mark is an error, so it never moves to another one."""

import re
from collections.abc import Sequence

from vsderive.errors import InputError
from vsderive.manuscripts.sources.pieces import Boundary, Formula, Mark, Piece, Problem, Prose

CHECKS = ("check", "expect")
RELATION = re.compile(r"[=<>≤≥]|\\(?:[lg]e(?:q|qslant)?|[lg]t|equiv|approx|sim|propto|coloneqq)(?![A-Za-z])")
_PARAGRAPH = re.compile(r"\n[ \t]*\n")
_NOT_MATHEMATICS = re.compile(r"\[[^\]\n]*\]|</?[A-Za-z][^<>\n]*>|\\(?:label|\w*ref|cite\w*)\{[^{}]*\}")
_LONE_COMMAND = re.compile(r"^[ \t\f]*(\\[A-Za-z]+)(?:\{.*|[ \t\f.,]*)$", re.M)
_TEXT_COMMANDS = re.compile(
    r"\\(noindent|indent|item|par|\w*skip|[vh]space|\w*page|\w*break\w*|label|\w*ref|cite\w*|emph|text\w+|footnote\w*"
    r"|centering|small|large|normalsize|maketitle|paragraph|index|color|set\w+|leavevmode|caption|hfill|qedhere)",
    re.I,
)
_ADVICE = "put it just before the display, or at the end of the line that the formula ends"


def marked_formula(pieces: Sequence[Piece], index: int) -> Formula:
    """The formula that the mark at `index` stands in; else the last that ends on its line; else the next."""
    mark = pieces[index]
    assert isinstance(mark, Mark)
    if mark.within:
        return mark.within
    symbols: list[Formula] = []  # named in the sentence that leads up to the formula
    stated: Formula | None = None
    for position in range(index + 1, len(pieces)):
        piece = pieces[position]
        if isinstance(piece, Formula):
            if not piece.inline and stated:
                raise InputError(
                    f"this mark could be for the formula in the text or for the display after it; {_ADVICE}"
                )
            if not piece.inline:
                return piece
            if piece.error or RELATION.search(piece.text):
                stated = stated or piece
            symbols.append(piece)
        elif _ends_search(piece) or (stated and isinstance(piece, Prose) and _PARAGRAPH.search(piece.text)):
            break
        elif not stated and isinstance(piece, Prose) and _may_hold_formula(piece.text):
            raise InputError("no formula follows this mark, or none in an environment or macro that is known here")
    if not symbols:
        raise InputError("no formula follows this mark")
    return stated or symbols[0]


def _ends_search(piece: Piece) -> bool:
    if isinstance(piece, Boundary):
        return not piece.opens
    return isinstance(piece, Problem) or (isinstance(piece, Mark) and piece.word in CHECKS)


def _may_hold_formula(text: str) -> bool:
    """Whether there is an equation in what was taken for prose, or a command that could stand for one."""
    text = _NOT_MATHEMATICS.sub("", text)
    unknown = (command for command in _LONE_COMMAND.findall(text) if not _TEXT_COMMANDS.fullmatch(command))
    return bool(RELATION.search(text)) or any(unknown)
