"""Whether an edit that mends a link shows a slip, or only stands in for something that the text says and we missed."""

import re

from vsderive.manuscripts.edits import Edit
from vsderive.manuscripts.facts import is_term
from vsderive.manuscripts.links import Display, Fact, Link
from vsderive.manuscripts.screen import KNOWN_FUNCTIONS
from vsderive.manuscripts.search import Rewriting
from vsderive.manuscripts.trees import INFINITY, REMAINDERS, ZERO, Tree

_PLAIN = {*KNOWN_FUNCTIONS, "Transpose", "bars", "Determinant", "Trace", "Identity"}
_ACCENTS = re.compile(r"hat|bar|tilde|bold|_star")
_NEW_CASE = re.compile(r"\b(?:if|when|case|under|let|assum\w*|suppos\w*|consider|defin\w*|set|setting|instead)\b", re.I)


def may_alarm(state: Rewriting, link: Link, display: Display) -> bool:
    """Whether the link claims to follow from what the rewriting uses. Many equations only impose a condition."""
    left, right = link.left, link.right
    assert left and right
    if link.is_doubtful or None in link.conditions or link.opener.endswith(":"):
        return False
    if any(
        side.has("Piecewise") or any(kind == "unknown" for kind, _ in side.heads) for side in (state.left, state.right)
    ):
        return False
    if link.previous:
        return not (is_term(left) and is_term(right))
    if ZERO in (left, right) or not right.unknowns or right.size < 5:
        return False
    if not is_term(left) or left.is_a("diff") or (right.has(*REMAINDERS) and left.value in right.unknowns):
        return left.size > 3
    # A term with a second value may have been given a new meaning, unless the text says that it is the same one.
    earlier = [rule.source for rule in state.rules if isinstance(rule.source, Fact)]
    is_cited = any(fact.display and set(fact.display.labels) & set(link.cites) for fact in earlier)
    is_restated = display.is_conclusion or is_cited or (right.size > 9 and not _NEW_CASE.search(display.lead))
    return bool(state.rules) and is_restated


def is_telling(edit: Edit, side: str, state: Rewriting, link: Link, is_isolated: bool) -> bool:
    """The wrong line `is_isolated` if the same edit also mends the link after it, which no missing fact would do."""
    if (edit.new == ZERO and edit.kind != "index" and edit.old.value != "1") or INFINITY in (edit.piece, edit.old):
        return False
    if is_isolated:
        return True
    piece = edit.piece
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
    return link.explained or (is_renaming and "call" in (wrong.kind, right.kind))
