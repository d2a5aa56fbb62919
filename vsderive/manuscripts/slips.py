"""Search a failing link for the small edit that would make its sides agree."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain, islice
from typing import Literal

from vsderive.manuscripts.edits import KINDS, NAMING, Edit, completions, edits_of
from vsderive.manuscripts.evidence import LONG, Claimed, claimed, is_telling, repeats
from vsderive.manuscripts.facts import Rule, replacing
from vsderive.manuscripts.gaps import gap_edits
from vsderive.manuscripts.links import Display, Fact, Link
from vsderive.manuscripts.rereadings import reread_edits
from vsderive.manuscripts.search import Rewriting, Rulebook, rewritings
from vsderive.manuscripts.trees import MINUS_ONE, MOMENTS, ZERO, Tree, builtin, power, terms_of
from vsderive.manuscripts.worlds import Worlds

MOST_EDITS = 3000
MOST_STATES_RESTORED = 4  # in the others, only the right side is edited, and gets no new term or factor
MOST_EDITS_OF_FACT = 2  # that mend the link, and go to the checker
MOST_STATES = 30  # in the search of a neighbouring link
SEARCH_LENGTHS = (120, 30, 30, 30, 30, 30)  # the states for each edit that gets a search of its own
_RESIZING = ("factor", "term")  # these too easily make the symbols of the sides match
_TWO_CONVENTIONS = ("Normal", "Exponential", "Gamma", "InverseGamma")
Side = Literal["left", "right"]


@dataclass(frozen=True)
class Slip:
    """With this edit of one side, and under the facts of `edited`, the sides agree."""

    edit: Edit
    side: Side
    edited: Rewriting
    fact: Fact | None = None  # if the side is that of an equation which the link uses


class SlipSearch:
    def __init__(self, display: Display, link: Link, rulebook: Rulebook, worlds: Worlds) -> None:
        assert link.left and link.right
        self.display, self.link, self.rulebook, self.worlds = display, link, rulebook, worlds
        self.relation = "propto" if worlds.proportion else "=="
        self.written = Rewriting(link.left, link.right)
        self.sides: dict[Side, Tree] = {"right": link.right, "left": link.left}
        self.shape = cache(worlds.names(link.left, link.right).shape)
        self.rereadings = reread_edits(link, display)
        self.completions = list(completions(link.right, display.usage.longer_sums))

    def slips(self, states: Mapping[Rewriting, Claimed]) -> Iterator[Slip]:
        """`states` are the likeliest rewritings of the link, none of which holds."""
        if Claimed.IF_ISOLATED in states.values() and not self.next_fails:
            states = {state: level for state, level in states.items() if level > Claimed.IF_ISOLATED}
        seen, likely = set[Tree](), self.distinct(states)
        # Where no rewriting is near to holding, the screen's word on another one counts for less.
        most = Claimed.SURELY if states else Claimed.PERHAPS
        is_step = states or self.rereadings or claimed(self.written, self.link, self.display) >= Claimed.PERHAPS
        others = self.under_other_facts(most) if is_step else ()
        for slip in chain(self.under_same_facts(likely), self.by_gap(likely), others):
            if (new := slip.edit.made_in(self.sides[slip.side])) not in seen:
                seen.add(new)
                yield slip

    def distinct(self, states: Mapping[Rewriting, Claimed]) -> dict[Rewriting, Claimed]:
        """Those that an edit could mend. Two lines of one chain give the same value, and so the same edits."""
        left = self.written.left
        kept: dict[object, Rewriting] = {}
        for state, level in states.items():
            # Nothing yet gives a meaning to the name on the left.
            if not self.link.previous and left.is_symbol and state.left == left and left.value in state.one_sided:
                continue
            value = self.worlds.world(state.left, state.right)(state.left)
            key = state if value is None or not value.any() else (f"{value.sum():.9g}", state.right, level)
            kept.setdefault(key, state)
        return {state: states[state] for state in kept.values()}

    def ways_to_prove(self, slip: Slip) -> Iterator[Rewriting]:
        """The one that showed the slip, and then those that would be tried had the author written the edit."""
        yield slip.edited
        sides = self.sides | {slip.side: slip.edit.made_in(self.sides[slip.side])}
        for state in rewritings(sides["left"], sides["right"], self.rulebook) if not self.link.is_asymptotic else ():
            is_new = (state.left, state.right) != (slip.edited.left, slip.edited.right)
            if is_new and self.worlds.holds(state.left, self.relation, state.right):
                yield state

    def edits(self, side: Side, state: Rewriting, restores: bool) -> list[Edit]:
        other = state.left if side == "right" else state.right
        edits = edits_of(self.sides[side], other, _symbols(self.written, state), self.shape, restores)
        return [*self.completions, *edits, *self.rereadings] if side == "right" else edits

    def rank(self, edit: Edit, side: Side) -> tuple[int, ...]:
        """In a chain, the left side has been a right side, and its slips have had their turn."""
        is_late = side == "left" and bool(self.link.previous or self.written.right.kind == "number")
        return (
            is_late,
            edit.places > 1,
            KINDS.index(edit.kind),
            bool(edit.piece),
            side == "left",
            -len(edit.path) * (edit.kind == "order"),
        )

    def under_same_facts(self, states: Mapping[Rewriting, Claimed]) -> Iterator[Slip]:
        candidates = list[tuple[Edit, Side, Rewriting]]()
        for place, (state, level) in enumerate(states.items()):
            if len(candidates) >= MOST_EDITS:
                break
            lacking, is_likely = self.worlds.lacking(state), place < MOST_STATES_RESTORED
            for side in list(self.sides)[: 1 + (is_likely and level >= Claimed.PERHAPS)]:
                edits = self.edits(side, state, restores=is_likely)
                candidates += [(edit, side, state) for edit in _balancing(edits, state, lacking)]
        pinned = {state: self.worlds.pinned(state) for state in states}
        doubtful = []
        for edit, side, state in sorted(candidates[:MOST_EDITS], key=lambda each: self.rank(*each[:2])):
            edited = replace(state, **{side: state.applied_to(edit.made_in(self.sides[side]))})  # type: ignore[arg-type]
            is_mended = pinned[state].is_mended(edited.left, self.link.relation, edited.right)
            if is_mended and self.shows_slip(edit, side, state, states[state]):
                if not self.worlds.needs_square(edited):
                    yield Slip(edit, side, edited)
                elif edit.places == 1:  # several could make the matrix square
                    doubtful.append(Slip(edit, side, edited))
        yield from doubtful

    def by_gap(self, states: Mapping[Rewriting, Claimed]) -> Iterator[Slip]:
        side = self.written.right
        if self.link.is_asymptotic or self.relation != "==" or side.size < LONG:
            return
        for state in [state for state in states if states[state] == Claimed.SURELY and not state.one_sided][:2]:
            for edit in gap_edits(side, state, self.worlds.world(state.left, state.right)):
                edited = replace(state, right=state.applied_to(edit.made_in(side)))
                is_mended = self.worlds.is_mended(edited.left, "==", edited.right)
                if is_mended and self.shows_slip(edit, "right", state, Claimed.SURELY):
                    yield Slip(edit, "right", edited)

    def under_other_facts(self, most: Claimed) -> Iterator[Slip]:
        """A slip can keep a fact from fitting, or lead the search astray. So a few edits get a search of their own."""
        link, written = self.link, self.written
        if link.is_asymptotic or link.relation == "propto":
            return
        hopeful = []
        for edit in self.edits("right", written, restores=False):
            right = edit.made_in(written.right)
            gain = self.familiarity(edit, right) + 2 * (edit in self.rereadings)
            if edit.kind not in _RESIZING:
                gain += len(written.one_sided) - len(Rewriting(written.left, right).one_sided)
            hopeful += [(-gain, self.rank(edit, "right"), edit, right)] * (gain > 0)
        best: dict[Tree, Edit] = {}
        for *_, edit, right in sorted(hopeful, key=lambda each: each[:2]):
            best.setdefault(right, edit)
        for (right, edit), most_states in zip(best.items(), SEARCH_LENGTHS, strict=False):
            for edited in islice(rewritings(written.left, right, self.rulebook), most_states):
                if len(edited.one_sided) < 3 and self.worlds.is_mended(edited.left, "==", edited.right):
                    state = replace(edited, right=edited.applied_to(written.right))
                    fails = not (
                        self.worlds.is_mended(state.left, "==", state.right) or self.worlds.needs_square(edited)
                    )
                    level = min(most, claimed(edited, replace(link, right=right), self.display))
                    if fails and self.shows_slip(edit, "right", state, level):
                        yield Slip(edit, "right", edited)
                    break

    def in_facts(self, states: Mapping[Rewriting, Claimed]) -> Iterator[Slip]:
        """The link may be right, and the slip in a formula that was put into it."""
        if self.link.relation != "==" or self.link.is_asymptotic:
            return
        likely = [state for state in self.distinct(states) if states[state] >= Claimed.PERHAPS]
        tried = set[Fact]()
        for state in [state for state in likely if len(self.worlds.lacking(state)) < 3][:MOST_STATES_RESTORED]:
            for rule in state.rules:
                if not isinstance(fact := rule.source, Fact) or fact in tried or not fact.links:
                    continue
                if fact.right is fact.links[-1].right and rule.rewrite(fact.left) == fact.right:  # as it is written
                    tried.add(fact)
                    yield from islice(self.in_fact(fact, rule, state), MOST_EDITS_OF_FACT)

    def in_fact(self, fact: Fact, rule: Rule, state: Rewriting) -> Iterator[Slip]:
        place, pinned = state.rules.index(rule), self.worlds.pinned(state)
        earlier, later = (replace(state, rules=rules) for rules in (state.rules[:place], state.rules[place + 1 :]))
        sides = [earlier.applied_to(side) for side in (self.written.left, self.written.right)]
        other = state.right if rule.apply(sides[0]) != sides[0] else state.left
        edits = edits_of(fact.right, other, _symbols(Rewriting(fact.left, fact.right), state), self.shape)
        edits = sorted(_balancing(edits, later, self.worlds.lacking(state)), key=lambda edit: self.rank(edit, "right"))
        for edit in edits[: MOST_EDITS // 10]:
            mended = replacing(fact.left, new := edit.made_in(fact.right), fact)
            rest = replace(state, rules=tuple(mended if each is rule else each for each in state.rules[place:]))
            edited = replace(state, left=rest.applied_to(sides[0]), right=rest.applied_to(sides[1]))
            is_mended = pinned.is_mended(edited.left, "==", edited.right) and not self.worlds.needs_square(edited)
            if is_mended and new.unknowns and not self.annihilates(edit, fact.right, new, later):
                yield Slip(edit, "right", edited, fact)

    def familiarity(self, edit: Edit, side: Tree) -> float:
        """How much better the parts around an edit then fit the text: it has them elsewhere, or a fact about them."""
        parts, known, fits = self.display.usage.parts, 0.0, False
        for old, new in zip(self.written.right.along(edit.path), side.along(edit.path), strict=True):
            if new.size > 2 and new in parts and parts.get(old, 0) < 2 and new not in old.walk():
                known = max(known, math.log2(new.size))
            if new is not (edit.whole or edit.new) and edit.kind not in _RESIZING:
                rules = self.rulebook((new.kind, new.value))
                fits = fits or any(rule.rewrite(new) and not rule.rewrite(old) for _, rule in rules)
        return known + 2 * fits

    def shows_slip(self, edit: Edit, side: Side, state: Rewriting, level: Claimed) -> bool:
        """Whether an edit that mends the link is evidence of a slip."""
        new, before = edit.made_in(self.sides[side]), self.link.previous
        # Any short step can be made a copy of its other side.
        if new.size < 5 and (
            new in self.sides.values()
            or (edit.kind in ("factor", "term") and not state.rules and new.size < edit.old.size)
        ):
            return False
        bound = {part.bound for tree in (*self.sides.values(), state.left, state.right) for part in tree.walk()}
        if bound & new.free - self.written.left.free - self.written.right.free:
            return False  # it takes a variable out of its sum
        bare = self.sides | {side: new}
        if state.rules and self.worlds.is_mended(bare["left"], self.link.relation, bare["right"]):
            # The facts play no part, and so are no reason to take the link for a step.
            state, level = self.written, min(level, claimed(self.written, self.link, self.display))
        world = self.worlds.thin(state.left, state.right)
        pair = state.applied_to(new), getattr(state, side)
        if world.agree(*pair) and self.worlds.world(state.left, state.right, seed=1).agree(*pair) is not False:
            return False  # it changes only how the side is written
        old = self.sides[side]
        # Where a term already stands twice, the author may well mean it to cancel.
        may_cancel = edit.kind == "sign" and repeats(edit.old) == repeats(edit.new) > 0
        if (not may_cancel and self.annihilates(edit, old, new, state)) or self.is_reparametrised(old, new, state):
            return False
        # A wrong sign in a left side would have broken the link before.
        if side == "left" and edit.kind in ("sign", "order") and before and self.holds(before, before.left):
            return False
        is_isolated = side == "right" and bool(self.holds(self.link.following, new)) and self.next_fails
        return is_telling(edit, side, state, self.link, self.display, level, is_isolated)

    def is_reparametrised(self, old: Tree, new: Tree, state: Rewriting) -> bool:
        """Whether the author may mean a scale where we take a rate, or a deviation or precision for a variance."""
        parts = (part for side in self.sides.values() for part in side.walk())
        has_moment = any(side.has(*MOMENTS, "P") for side in self.sides.values())
        by_law = has_moment or any(isinstance(rule.source, str) for rule in state.rules)
        world = self.worlds.world(state.left, state.right)
        for law in (*self.display.context.laws.values(), *parts) if by_law else ():
            if law.is_a(*_TWO_CONVENTIONS) and (last := law.children[-1]).kind == "name":
                meant = [power(last, MINUS_ONE), *[builtin("sqrt", last)] * law.is_a("Normal")]
                if any(world.agree(old.substituted({last.value: each}), new) for each in meant):
                    return True
        return False

    def annihilates(self, edit: Edit, old: Tree, new: Tree, state: Rewriting) -> bool:
        """Whether the edit works by making some part 0, as an empty range or x - x does. That mends anything."""
        world = self.worlds.thin(state.left, state.right)
        is_meant = ZERO in (state.left, state.right)  # the whole side is to be 0
        values = [world(state.applied_to(term)) for _, term in terms_of(new)] if is_meant else []
        if len(values) > 1 and all(value is not None and not value.any() for value in values):
            return True
        for place in (*edit.path, None):
            before, after = world(state.applied_to(old)), world(state.applied_to(new))
            if not is_meant and after is not None and abs(after).max() < 1e-9 and (before is None or before.any()):
                return new != ZERO
            if place is not None:
                is_meant = is_meant and old.kind == "product"
                old, new = old.children[place], new.children[place]
        return False

    @cached_property
    def next_fails(self) -> bool:
        return self.holds(self.link.following, self.link.right) is False

    def holds(self, link: Link | None, left: Tree | None) -> bool | None:
        """Whether a neighbouring link holds with this left side. None if there is no such equation."""
        if not (link and link.right and left and link.relation == "=="):
            return None
        states = islice(rewritings(left, link.right, self.rulebook), MOST_STATES)
        return any(self.worlds.holds(state.left, "==", state.right) for state in states)


def _balancing(edits: list[Edit], state: Rewriting, lacking: frozenset[str]) -> Iterator[Edit]:
    """Those after which the sides could have the same symbols. Only one that stands twice can come to cancel."""
    lacking = lacking.difference(MOMENTS)
    counts = Counter(part.value for side in (state.left, state.right) for part in side.walk() if part.is_symbol)
    single = {word for word in lacking if counts[word] == 1}
    unknowns = cache(lambda part: state.applied_to(part).unknowns if part else frozenset())
    for edit in edits:
        left_over = lacking and lacking - unknowns(edit.piece) - unknowns(edit.old if edit.kind in NAMING else None)
        most = 0 if edit.places > 1 or edit.kind == "transpose" else 1 if edit.piece else 5
        if len(left_over) <= most and single.isdisjoint(left_over):
            yield edit


def _symbols(written: Rewriting, state: Rewriting) -> list[Tree]:
    """Those that could be meant where a wrong one stands. One that is missing from a side is the most likely."""
    parts = (part for side in (written.left, written.right, state.left, state.right) for part in side.walk())
    symbols = (part for part in parts if (part.is_symbol or part.kind == "call") and part.written)
    distinct = {(part.value if part.kind == "call" else part): part for part in symbols}
    return sorted(distinct.values(), key=lambda part: part.value not in state.one_sided)[:14]
