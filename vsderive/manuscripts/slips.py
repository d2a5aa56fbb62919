"""Search a failing link for the small edit that would make its sides agree."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from vsderive.manuscripts.edits import KINDS, Edit, edits_of
from vsderive.manuscripts.evidence import Claimed, is_telling
from vsderive.manuscripts.links import Link
from vsderive.manuscripts.search import Rewriting, Rulebook, rewritings
from vsderive.manuscripts.trees import MOMENTS, ZERO, Tree
from vsderive.manuscripts.worlds import Worlds

MOST_EDITS = 3000
Side = Literal["left", "right"]


@dataclass(frozen=True)
class Slip:
    """With this edit of one side, the link as `state` rewrites it becomes `edited`."""

    edit: Edit
    side: Side
    state: Rewriting
    edited: Rewriting


def slips(link: Link, states: Mapping[Rewriting, Claimed], rulebook: Rulebook, worlds: Worlds) -> Iterator[Slip]:
    """The more specific kinds of edit come first, and the right side before the left."""
    assert link.left and link.right
    sides: dict[Side, Tree] = {"right": link.right, "left": link.left}
    if min(states.values(), default=Claimed.SURELY) == Claimed.IF_ISOLATED and not _next_fails(link, rulebook, worlds):
        states = {state: level for state, level in states.items() if level > Claimed.IF_ISOLATED}
    lacking = {state: worlds.lacking(state) for state in states}
    candidates = [
        (edit, side, state)
        for state in states
        for side, written in sides.items()
        for edit in edits_of(written, state.left if side == "right" else state.right, _symbols(link, state))
        if (side == "right" or states[state] > Claimed.IF_ISOLATED) and _could_balance(edit, state, lacking[state])
    ]
    first_states = list(states)[:4]
    pinned = {state: worlds.pinned(state) for state in states}
    candidates.sort(key=lambda each: KINDS.index(each[0].kind) >= KINDS.index("symbol") and each[2] not in first_states)
    # In a chain, the left side has been a right side, and its slips have had their turn.
    candidates = sorted(
        candidates[:MOST_EDITS],
        key=lambda each: (each[1] == "left" and bool(link.previous), KINDS.index(each[0].kind), bool(each[0].piece)),
    )
    for edit, side, state in candidates:
        new = sides[side].replaced_at(edit.path, edit.new)
        edited = (
            replace(state, right=state.applied_to(new))
            if side == "right"
            else replace(state, left=state.applied_to(new))
        )
        if (
            (new in (link.left, link.right) and new.size < 7)  # any short step can be made a copy of its other side
            or not pinned[state].is_mended(edited.left, link.relation, edited.right)
            or _annihilates(edit, sides[side], new, state, worlds)
        ):
            continue
        # A wrong sign in a left side would have broken the link before.
        before = link.previous
        if side == "left" and edit.kind == "sign" and before and _holds(before, before.left, rulebook, worlds):
            continue
        is_isolated = side == "right" and _mends_next(link, new, rulebook, worlds)
        if is_telling(edit, side, state, link, states[state], is_isolated):
            yield Slip(edit, side, state, edited)


def _could_balance(edit: Edit, state: Rewriting, lacking: frozenset[str]) -> bool:
    """Of the symbols that one side lacks, the edit must bring or take all but one, which may cancel."""
    touched = [edit.piece, edit.old] if edit.kind in ("symbol", "index") else [edit.piece]
    left_over = lacking.difference(MOMENTS, *(state.applied_to(part).unknowns for part in touched if part))
    return len(left_over) < 2 or (ZERO in (state.left, state.right) and not edit.piece)


def _symbols(link: Link, state: Rewriting) -> list[Tree]:
    """Those that could be meant where a wrong one stands. One that is missing from a side is the most likely."""
    sides = filter(None, (link.left, link.right, state.left, state.right))
    symbols = (
        part for side in sides for part in side.walk() if (part.is_symbol or part.kind == "call") and part.written
    )
    distinct = {(part.value if part.kind == "call" else part): part for part in symbols}
    return sorted(distinct.values(), key=lambda part: part.value not in state.one_sided)[:14]


def _annihilates(edit: Edit, old: Tree, new: Tree, state: Rewriting, worlds: Worlds) -> bool:
    """Whether the edit works by making some part 0, as an empty range or x - x does. That mends anything."""
    world = worlds.world(state.left, state.right)
    is_meant = ZERO in (state.left, state.right)  # the whole side is to be 0
    for place in (*edit.path, None):
        before, after = world(state.applied_to(old)), world(state.applied_to(new))
        if not is_meant and after is not None and abs(after).max() < 1e-9 and (before is None or before.any()):
            return new != ZERO
        if place is not None:
            is_meant = is_meant and old.kind == "product"
            old, new = old.children[place], new.children[place]
    return False


def _next_fails(link: Link, rulebook: Rulebook, worlds: Worlds) -> bool:
    return bool(link.right) and _holds(link.following, link.right, rulebook, worlds) is False


def _mends_next(link: Link, edited: Tree, rulebook: Rulebook, worlds: Worlds) -> bool:
    return bool(_holds(link.following, edited, rulebook, worlds)) and _next_fails(link, rulebook, worlds)


def _holds(link: Link | None, left: Tree | None, rulebook: Rulebook, worlds: Worlds) -> bool | None:
    """Whether a neighbouring link holds with this left side. None if there is no such equation."""
    if not (link and link.right and left and link.relation == "=="):
        return None
    states = islice(rewritings(left, link.right, rulebook), 30)
    return any(worlds.holds(state.left, "==", state.right) for state in states)
