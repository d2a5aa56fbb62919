"""A display cut into statements, and each statement into its sides, before any side is parsed."""

from dataclasses import dataclass, field
from itertools import pairwise

from vsderive.language.latex import brackets
from vsderive.language.latex.layout import KEYWORDS, Layout
from vsderive.language.latex.tokens import Token
from vsderive.language.latex.vocabulary import DOTS, RELATIONS, ROW

_SEPARATORS = (";", ROW, ",", ".", ":", "words", *KEYWORDS)


@dataclass
class Statement:
    """`marks` part it from the statement before. `relations` are the indices of its signs among its `tokens`."""

    marks: list[Token]
    tokens: list[Token] = field(default_factory=list)
    relations: list[int] = field(default_factory=list)
    label: list[Token] = field(default_factory=list)  # the H_0 of "H_0: ..."
    joints: list[Token] = field(default_factory=list)  # where a product seems to go on after a gap or a row

    @property
    def signs(self) -> list[Token]:
        return [self.tokens[index] for index in self.relations]

    @property
    def sides(self) -> list[list[Token]]:
        return [self.tokens[start + 1 : end] for start, end in pairwise([-1, *self.relations, len(self.tokens)])]

    @property
    def keyword(self) -> str:
        """The word that leads to it. "And" says the least."""
        found = [mark.sign for mark in self.marks if mark.sign in (*KEYWORDS, "words")]
        return next((word for word in reversed(found) if word != "and"), "and" if found else "")

    @property
    def starts_row(self) -> bool:
        return any(mark.sign == ROW for mark in self.marks)

    @property
    def is_in_next_column(self) -> bool:
        return any(mark.sign == ";" and "&" in mark.written for mark in self.marks)

    @property
    def says_something(self) -> bool:
        return bool(self.relations) or any(token.kind == "quality" for token in self.tokens)

    def follows(self, *signs: str) -> bool:
        """Whether nothing but these marks comes before it."""
        return bool(self.marks) and all(mark.sign in signs for mark in self.marks)

    def absorb(self, other: "Statement", between: list[Token]) -> None:
        self.relations += [len(self.tokens) + len(between) + index for index in other.relations]
        self.tokens += [*between, *other.tokens]
        self.joints += other.joints


def statements(layout: Layout) -> list[Statement]:
    found: list[Statement] = []
    for piece in _with_labels(_with_lists(_pieces(layout))):
        last = found[-1] if found else None
        if last and piece.keyword == "or" and last.keyword in ("if", "where"):
            last.absorb(piece, [mark for mark in piece.marks if mark.sign == "or"][:1])
        elif last and _goes_on(last, piece):
            last.joints.append(piece.tokens[0])
            last.absorb(piece, [])
        else:
            found.append(piece)
    return found


def _pieces(layout: Layout) -> list[Statement]:
    tokens, pieces = layout.tokens, [Statement([])]
    for index, (token, depth) in enumerate(zip(tokens, brackets.depths(tokens, layout.loose), strict=True)):
        following = tokens[index + 1] if index + 1 < len(tokens) else token
        is_decimal = token.sign == "." and following.kind == "digit" and following.position == token.end
        if token.sign in _SEPARATORS and not depth and not is_decimal:
            if pieces[-1].tokens:
                pieces.append(Statement([]))
            pieces[-1].marks.append(token)
            continue
        if token.sign in RELATIONS and not depth and not (index and tokens[index - 1].sign in ("^", "_")):
            pieces[-1].relations.append(len(pieces[-1].tokens))
        pieces[-1].tokens.append(token)
    return [piece for piece in pieces if piece.tokens]


def _with_labels(pieces: list[Statement]) -> list[Statement]:
    found: list[Statement] = []
    for piece in pieces:
        if found and piece.marks[0].sign == ":" and not found[-1].says_something and found[-1].keyword != "if":
            label = found.pop()
            piece.marks, piece.label = label.marks, label.tokens
        found.append(piece)
    return found


def _with_lists(pieces: list[Statement]) -> list[Statement]:
    """A comma may part two statements, or the items of a list, as in "a, b > 0" and "i = 1, ..., n"."""
    found: list[Statement] = []
    for index, piece in enumerate(pieces):
        last = found[-1] if found else None
        if last and piece.follows(",") and (not last.says_something or _ends_list(last, pieces[index : index + 20])):
            last.absorb(piece, piece.marks[:1])
        else:
            found.append(piece)
    return found


def _ends_list(last: Statement, rest: list[Statement]) -> bool:
    piece = rest[0]
    before, first = last.tokens[-1], piece.tokens[0]
    if before.kind == first.kind == "digit" and before.end + 1 == first.start:  # 1,000
        return True
    if piece.says_something:  # 0 < a, b < 1
        is_between = [sign.value[0] for sign in (*last.signs, *piece.signs)] == ["<", "<"]
        return is_between and [_is_name(side) for side in (*last.sides, *piece.sides)] == [False, True, True, False]
    if piece.tokens[0].kind == "digit" or DOTS in (piece.tokens[0].sign, last.tokens[-1].sign):
        return True
    for later in rest[1:]:
        if not later.follows(",") or later.says_something:
            return not later.follows(",")
    return True


def _is_name(side: list[Token]) -> bool:
    return len(side) == 1 and side[0].kind == "letter"


def _goes_on(last: Statement, piece: Statement) -> bool:
    """Whether only space parts a piece from a statement that it could continue."""
    if piece.label or not piece.follows(";", ROW) or any(mark.written == ";" for mark in piece.marks):
        return False
    if not last.says_something:
        return not piece.starts_row and bool(piece.relations)
    has_list = any(token.sign == "," for token in piece.tokens[:2])
    is_word = len(piece.tokens) == 1 and piece.tokens[0].kind in ("word", "prose")
    is_aligned = piece.starts_row and "&" in piece.marks[-1].written and bool(piece.relations)
    return (not piece.says_something or (is_aligned and _starts_with_bracket(piece))) and not (has_list or is_word)


def _starts_with_bracket(piece: Statement) -> bool:
    return piece.tokens[0].sign in ("(", "[") and piece.marks[-1].written.rstrip().endswith((r"\quad", r"\qquad"))
