"""Whether an edit that mends a link shows a slip, or only stands in for something that the text says and we missed."""

import re
from enum import IntEnum

from vsderive.manuscripts.edits import Edit
from vsderive.manuscripts.facts import DERIVATIVE, is_term
from vsderive.manuscripts.links import Display, Fact, Link
from vsderive.manuscripts.screen import KNOWN_FUNCTIONS
from vsderive.manuscripts.search import Rewriting
from vsderive.manuscripts.trees import INFINITY, MOMENTS, REMAINDERS, ZERO, Tree

_PLAIN = {*KNOWN_FUNCTIONS, "Transpose", "bars", "Determinant", "Trace", "Identity"}
_ACCENTS = re.compile(r"hat|bar|tilde|bold|_star")
_FAR = 4  # stretches, after which a new formula for a name is most likely for another case
_NEW_CASE = re.compile(r"\b(?:if|when|case|under|let|assum\w*|suppos\w*|consider|defin\w*|set|setting|instead)\b", re.I)


class Claimed(IntEnum):
    """How surely a link claims to follow from what a rewriting uses. Many equations only impose a condition."""

    NOT = 0
    IF_ISOLATED = 1  # only an edit that also mends the next link counts
    PERHAPS = 2  # so does a sign, a number, an exponent or an index, which context seldom changes
    SURELY = 3


def claimed(state: Rewriting, link: Link, display: Display) -> Claimed:
    left, right = link.left, link.right
    assert left and right
    sides = (left, right, state.left, state.right)
    is_opaque = any(map(_is_opaque, sides))
    if link.is_doubtful or None in link.conditions or link.opener.endswith(":") or is_opaque:
        level = Claimed.NOT
    elif link.previous:
        level = Claimed.NOT if is_term(left) and is_term(right) and right.size < 4 else Claimed.SURELY
    else:
        level = _claimed_afresh(left, right, state, link, display)
    return max(level, Claimed.IF_ISOLATED) if link.following else level


def _is_opaque(tree: Tree) -> bool:
    """Whether it has cases, an unread term, arithmetic with infinity, or an integral over the wrong variable."""
    has_infinite_term = any(
        part.kind == "sum" and len(part.children) > 1 and INFINITY in part.children for part in tree.walk()
    )
    integrals = (part for part in tree.walk() if part.is_a("Integral") and part.bound not in part.children[0].free)
    has_wrong_variable = any(kind == "call" for part in integrals for kind, _ in part.children[0].heads)
    return (
        has_infinite_term
        or has_wrong_variable
        or tree.has("Piecewise")
        or any(kind == "unknown" and value != "." for kind, value in tree.heads)  # the dot of f(·) hides nothing
    )


def _claimed_afresh(left: Tree, right: Tree, state: Rewriting, link: Link, display: Display) -> Claimed:
    earlier = [rule.source for rule in state.rules if isinstance(rule.source, Fact)]
    is_own = bool(earlier) and all(fact.display is display for fact in earlier)
    is_new_case = bool(_NEW_CASE.search(display.lead)) and not (display.is_conclusion or is_own)
    is_far = any(fact.order < display.order - _FAR and fact.block.role == "other" for fact in earlier)
    # An equation that the lines just above it settle is a step, however short it is.
    follows = Claimed.PERHAPS if earlier and not (is_new_case or is_far) else Claimed.NOT
    if is_term(left) and any(rule.is_solved for rule in state.rules[:1]):
        return follows if right.unknowns else Claimed.NOT
    if ZERO in (left, right):
        return Claimed.PERHAPS if earlier and left.size + right.size > 9 else Claimed.NOT
    if not right.unknowns:
        return follows if not is_term(left) else Claimed.NOT
    if right.size < 4:
        return max(follows, Claimed.PERHAPS if left.size > 6 and not is_term(left) else Claimed.NOT)
    if (
        not is_term(left)
        or left.is_a("diff")
        or left.value == DERIVATIVE
        or (right.has(*REMAINDERS) and left.value in right.unknowns)
    ):
        is_sure = left.size > 2 and right.size > 4 and not (is_new_case and earlier)
        return Claimed.SURELY if is_sure else Claimed.PERHAPS
    if not state.rules:
        return Claimed.PERHAPS if left.kind == "builtin" else Claimed.NOT
    # A term with a second value may have been given a new meaning, unless the text says that it is the same one.
    is_cited = any(fact.display and set(fact.display.labels) & set(link.cites) for fact in earlier)
    if any(rule.assumes and rule.head == (left.kind, left.value) for rule in state.rules):  # it is said to be optimal
        return Claimed.SURELY
    if is_far and not (is_cited or display.is_conclusion):
        return Claimed.NOT
    if right.size > 4 and (display.is_conclusion or is_cited or (right.size > 9 and not is_new_case)):
        return Claimed.SURELY
    return Claimed.NOT if is_new_case else Claimed.PERHAPS


def is_telling(edit: Edit, side: str, state: Rewriting, link: Link, level: Claimed, is_isolated: bool) -> bool:
    """The wrong line `is_isolated` if the same edit also mends the link after it, which no missing fact would do."""
    if (edit.new == ZERO and edit.kind != "index" and edit.old.value != "1") or INFINITY in (edit.piece, edit.old):
        return False
    if edit.piece and (edit.piece.has(*REMAINDERS) or (edit.kind == "term" and edit.piece == link.right)):
        return False
    if (
        link.left
        and is_term(link.left)
        and not link.previous
        and (
            (side == "left" and not edit.path and not edit.old.kind == edit.new.kind == "call")
            or edit.piece == link.left
        )
    ):
        return False
    if is_isolated:
        return True
    piece = edit.piece
    # A restated equation may have lost a term or a factor, but one with more in it may be a more general case.
    is_restored = side == "right" and bool(state.rules) and edit.kind != "symbol" and edit.new.size > edit.old.size
    if level <= Claimed.IF_ISOLATED or (
        level == Claimed.PERHAPS and piece and edit.kind != "index" and not is_restored
    ):
        return False
    if not piece:
        return edit.new != ZERO
    if edit.kind in ("symbol", "index"):
        return not _may_be_equal(edit.old, piece, state, link)
    # Sums, integrals and expectations often vanish, or equal 1, for reasons that lie outside the formula.
    is_plain = all(kind != "call" and (kind != "builtin" or value in _PLAIN) for kind, value in piece.heads)
    is_cancelled = (edit.new.size < edit.old.size) == (side == "left")  # the left side has it, and the right does not
    return (is_plain and not link.explained) or not is_cancelled


def _may_be_equal(wrong: Tree, right: Tree, state: Rewriting, link: Link) -> bool:
    """Whether one symbol could have been put for the other on purpose, as an estimate is for its parameter."""
    is_renaming = {wrong.value, right.value} <= state.one_sided
    is_same_letter = _ACCENTS.sub("", wrong.value).lower() == _ACCENTS.sub("", right.value).lower()
    if is_same_letter and wrong.value != right.value:
        return is_renaming or wrong.kind != right.kind or wrong.value.lower() == right.value.lower()
    # A symbol that only a substitution brought in is a doubtful guess at what was meant.
    is_foreign = not any(side and right.value in side.unknowns for side in (link.left, link.right))
    is_averaged = any(part.is_a(*MOMENTS) and wrong in part.children for part in (link.left or ZERO).walk())
    return (is_renaming and (link.explained or is_averaged or "call" in (wrong.kind, right.kind))) or (
        is_foreign and wrong.value not in state.one_sided
    )
