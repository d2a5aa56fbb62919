"""The verdict on one link. A trial yields the questions that it has for the checker, and is sent their answers."""

import re
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from vsderive.errors import InputError
from vsderive.manuscripts.bounds import DIRECTIONS
from vsderive.manuscripts.claims import Question, question_of
from vsderive.manuscripts.dimensions import Misfit
from vsderive.manuscripts.edits import SIGNS
from vsderive.manuscripts.evidence import Claimed, claimed
from vsderive.manuscripts.facts import is_term
from vsderive.manuscripts.links import ALARMS, ASYMPTOTIC, SAME_ORDER, Display, Fact, Finding, Link, Mend, Verdict
from vsderive.manuscripts.names import Names
from vsderive.manuscripts.obligations import obligations, with_constants
from vsderive.manuscripts.proportions import proportion_of
from vsderive.manuscripts.roundings import rounding_of
from vsderive.manuscripts.screen import KNOWN_FUNCTIONS
from vsderive.manuscripts.search import Rewriting, Rulebook, rewritings, written_out
from vsderive.manuscripts.slips import Slip, SlipSearch
from vsderive.manuscripts.trees import MOMENTS, ONE, REMAINDERS, ZERO, Tree, builtin, number, total
from vsderive.manuscripts.worlds import Worlds, bounded_ratios
from vsderive.verify import Relation, Result
from vsderive.verify.proof import Proof

MOST_PROOFS_TRIED = 2
MOST_SLIPS_TRIED = 3
MOST_STATES_EDITED = 9
_Asking = Generator[list[Relation], list[Result | InputError], "Answer"]
_Alarming = Generator[list[Relation], list[Result | InputError], Finding | None]
Trial = Generator[list[Relation], list[Result | InputError], Finding]
SUPPOSED = "The text asks the reader to assume it."
NAMED = "It gives its left side a meaning."
FAILED = "The checker failed on this link"
CHECKED = ("==", *DIRECTIONS, *ASYMPTOTIC)


@dataclass(frozen=True)
class Answer:
    """The checker's word on a link under one rewriting."""

    verdict: str
    reason: str = ""
    assumes: tuple[str, ...] = ()
    readings: tuple[str, ...] = ()
    proofs: tuple[Proof, ...] = ()


class Judge:
    def __init__(self, display: Display, link: Link, rulebook: Rulebook, worlds: Worlds) -> None:
        self.display, self.link, self.rulebook, self.worlds = display, link, rulebook, worlds
        self.conditions = tuple(c for c in link.conditions if c and c.value in ("<", "<=", ">", ">=", "!=", ""))
        # Of two distributions in a row, "~" says that they are the same.
        self.relation = (
            "==" if link.relation == "~" and link.previous and link.previous.relation == "~" else link.relation
        )
        self.instead: list[Finding] = []

    def finding(self, verdict: Verdict, reason: str) -> Finding:
        return Finding(self.display, self.link, self.display.formula.place_of(self.link.offset), verdict, reason)

    def trial(self) -> Trial:
        try:
            finding = yield from self.judged()
            return replace(finding, instead=tuple(self.instead))
        except (ArithmeticError, LookupError, RecursionError, ValueError) as error:  # it must cost only this link
            return self.finding("undecided", f"{FAILED}: {type(error).__name__}: {error}.")

    def judged(self) -> Trial:
        link = self.link
        if not (link.left and link.right):
            return self.finding("unread", f"It could not be read: {link.problem}.")
        if link.defines or (
            not link.previous and (self.relation == "~" or (self.display.explains and not self.applies()))
        ):
            return self.finding(
                "definition", "It defines its left side." if link.right != ZERO else "It sets a condition."
            )
        is_bare = {link.left.kind, link.right.kind} == {"constant", "number"}
        if is_bare and link.pi_may_be_probability and not link.previous:  # as the hypothesis π > 0.5 is
            return self.finding("definition", "It sets a condition.")
        if link.introduces:
            return self.finding("definition", f"It says what {link.introduces.written} stands for.")
        if self.display.is_supposed and self.display.context.moments.get(link.left) == link.right:
            return self.finding("definition", SUPPOSED)
        if self.relation == "propto" and (proportion := proportion_of(link.first.left or ONE, link.right)):
            self.worlds = Worlds(self.display.usage, self.display.context, proportion)
        elif self.relation not in CHECKED:
            return self.finding("undecided", "A relation of this kind is not checked without a mark.")
        if self.relation in ("==", "~=") and (rounded := (yield from self.rounded(link.left, link.right))):
            return rounded
        if self.relation in ("==", "~=") and _is_arithmetic(link.left) and _is_arithmetic(link.right):
            return (yield from self.arithmetic(link.left, link.right))
        if self.relation in ("->", "->p"):
            if not (link.left.size > 3 and (self.display.context.limits or self.relation == "->p")):
                return self.finding("undecided", "The text does not say along which limit it holds.")
            rest, self.relation = builtin("o" if self.relation == "->" else "o_p", ONE), "=="
            return (yield from self.searched(link.left, total([("+", link.right), ("+", rest)])))
        return (yield from self.searched(link.left, link.right))

    def searched(self, left: Tree, right: Tree) -> Trial:
        is_naming = not self.link.previous and is_term(left) and not left.has(*MOMENTS, "P", "diff")
        is_naming = is_naming and not self.link.is_set_to_zero
        is_naming = is_naming and not right.has(*REMAINDERS) and not self.applies()
        states: dict[bool | None, list[Rewriting]] = {True: [], False: [], None: []}  # by what the screen says
        unproved, asked = None, 0
        for state in rewritings(left, right, self.rulebook):
            states[holds := self.worlds.holds(state.left, self.relation, state.right)].append(state)
            if holds:
                answer = yield from self.asked(state)
                if answer.verdict == "proved":
                    return self.proved(state, answer)
                if answer.verdict in ALARMS and self.worlds.needs_square(state):
                    states[False].append(states[True].pop())
                else:
                    unproved = unproved or answer
                if (asked := asked + 1) == 2 * MOST_PROOFS_TRIED or len(states[True]) == MOST_PROOFS_TRIED:
                    break
        # A substitution that the checker refutes was a false lead, and says nothing about the link.
        if (
            unproved
            and self.relation == "=="
            and not self.link.is_asymptotic
            and not (unproved.verdict in ALARMS and states[True][0].rules)
        ):
            return replace(self.finding("undecided", _unproved(unproved)), readings=unproved.readings)
        unscreened = _worth_asking(states[None], self.worlds.names(left, right), is_naming, self.link.is_asymptotic)
        whole = written_out(Rewriting(left, right), self.rulebook) if self.link.is_asymptotic else None
        if whole and whole.rules and self.worlds.holds(whole.left, self.relation, whole.right) is not False:
            unscreened = [whole, *(state for state in unscreened[:1] if state.left != whole.left)]
        for state in unscreened:
            answer = yield from self.asked(state)
            if answer.verdict == "proved":
                return self.proved(state, answer)
            states[False] += [state] * (answer.verdict in ALARMS)
        unsure = [state for state in states[None] if state not in states[False]]
        if not (unproved and self.link.is_asymptotic) and (alarm := (yield from self.alarm(states[False], unsure))):
            return alarm
        if self.display.is_supposed and not (self.link.previous or self.link.following or self.link.is_asymptotic):
            return self.finding("definition", NAMED if is_naming and self.relation == "==" else SUPPOSED)
        if is_naming and self.relation == "==" and not self.display.is_conclusion and not self.restates():
            return self.finding("definition", NAMED)
        if unproved and self.link.is_asymptotic:
            return replace(self.finding("undecided", _unproved(unproved)), readings=unproved.readings)
        nearest = min((state for each in states.values() for state in each), key=lambda state: state.distance)
        return self.finding("undecided", self.missing(nearest))

    def arithmetic(self, left: Tree, right: Tree) -> Trial:
        """A link between plain numbers rests on no guess, so it alone can be refuted. A decimal is a rounded number."""
        state = Rewriting(left, right)
        decimals = [
            part.value.partition(".")[2] for side in (left, right) for part in side.walk() if part.kind == "number"
        ]
        if right.kind == "number" and decimals[-1]:
            self.relation = "<"
            state = Rewriting(
                builtin("Abs", total([("+", left), ("-", right)])), number(f"0.{'0' * (len(decimals[-1]) - 1)}1")
            )
        answer = yield from self.asked(state)
        if answer.verdict == "proved":
            return self.proved(state, answer)
        if answer.verdict == "refuted" and self.relation == "==" and self.has_one_reading(left, right):
            return self.finding("refuted", answer.reason)
        if answer.verdict == "refuted" and self.relation == "==" and self.link.previous:
            alarm = yield from self.alarm([state])
            if alarm:
                return alarm
        return self.finding("undecided", answer.reason)

    def rounded(self, left: Tree, right: Tree) -> _Alarming:
        """The verdict, if the right side has a decimal in place of the exact constant factor of the left."""
        if not (rounding := rounding_of(left, right, self.worlds)):
            return None
        relation, self.relation = self.relation, "<"
        answer = yield from self.asked(state := Rewriting(*rounding.claim))
        self.relation = relation
        if answer.verdict != "proved":
            return None
        if rounding.is_right:
            return self.proved(state, answer)
        mend = Mend("number", rounding.written.written, rounding.digits, "right")
        is_doubtful = self.link.is_doubtful or self.link.pi_may_be_probability
        return None if is_doubtful else self.suspect(state, answer, mend, rounding.written.start)

    def reversed(self, failing: list[Rewriting]) -> _Alarming:
        """The alarm on a step of a chain whose inequality holds the other way round."""
        link, relation = self.link, self.relation
        if not (link.previous and link.previous.relation == "==") or link.is_doubtful or self.display.is_supposed:
            return None
        self.relation = relation.translate(str.maketrans("<>", "><"))[0] + "="
        exact = (state for state in failing if not any(rule.is_inexact or rule.is_solved for rule in state.rules))
        for state in _most_promising([state for state in exact if not state.one_sided], 1):
            sides = state.left, state.right
            if self.worlds.holds(sides[0], self.relation, sides[1]) and not self.worlds.world(*sides).agree(*sides):
                answer = yield from self.asked(state)
                if answer.verdict == "proved":
                    mend = Mend("sign", SIGNS[relation], SIGNS[self.relation], "right")
                    return self.suspect(state, answer, mend, link.offset)
        self.relation = relation
        return None

    def suspect(self, state: Rewriting, answer: Answer, mend: Mend, offset: int) -> Finding:
        at = self.display.formula.place_of(offset)
        return replace(self.proved(state, answer), verdict="suspect", reason=_described(mend), mend=mend, at=at)

    def has_one_reading(self, left: Tree, right: Tree) -> bool:
        """Whether a false equation between numbers cannot have been meant in another way."""
        link, text = self.link, self.display.formula.text
        # A letter may be no constant, an angle in degrees, a logarithm to another base, a bracket an integer part,
        # ≡ a congruence, a decimal or a percentage rounded, and 0 = 1 the end of a proof by contradiction.
        is_plain = all(
            kind != "constant" and (kind != "builtin" or value in ("sqrt", "factorial", "binomial"))
            for kind, value in left.heads | right.heads
        )
        is_bare = not (link.is_doubtful or link.guesses or link.explained or link.conditions or link.opener)
        has_other_sense = re.search(r"\d\.\d|%|\[|\\\{|\\equiv|0\^\{?0", text[link.start : link.end])
        values = [self.worlds.world(left, right)(side) for side in (left, right)]
        gap = abs(values[0] - values[1]).max() if values[0] is not None and values[1] is not None else 0
        is_rounded = right.kind == "number" and int(float(right.value)) > 9 and gap < 1
        return is_plain and is_bare and not (has_other_sense or is_rounded) and max(left.size, right.size) > 2

    def applies(self) -> bool:
        """Whether the left side is a function that has a formula, taken at another point or differentiated."""
        left = self.link.left
        assert left
        rules = (rule for _, rule in self.rulebook((left.kind, left.value)) if rule.is_expansion)
        return left.kind == "call" and any(
            isinstance(rule.source, Fact) and rule.source.left != left and rule.rewrite(left) for rule in rules
        )

    def restates(self) -> bool:
        """Whether the left side already has a value."""
        left = self.link.left
        assert left
        rules = self.rulebook((left.kind, left.value))
        return any(isinstance(rule.source, Fact) and rule.source.left == left for _, rule in rules)

    def asked(self, state: Rewriting) -> _Asking:
        relation, assumes = self.relation, []
        if proportion := self.worlds.proportion:
            relation, state = "==", Rewriting(*proportion.as_equation(state.left, state.right))
            assumes.append(f"only {', '.join(sorted(proportion.variables))} may vary")
        world = self.worlds.world(state.left, state.right)
        parts = [(state.left, state.right, tuple[Tree, ...]())]
        if relation in ASYMPTOTIC or state.left.has(*REMAINDERS) or state.right.has(*REMAINDERS):
            named = with_constants(state.left, state.right, world)
            is_algebra = not any(side.has("Integral", *MOMENTS) for side in named[:2])
            parts = [named] if is_algebra and self.worlds.holds(named[0], relation, named[1]) else parts
            parts = [] if state.left == state.right and self.link.right == state.right else parts
            if relation == SAME_ORDER:
                relation = "=="
                parts = [(*claim, ranges) for *sides, ranges in parts for claim in bounded_ratios(*sides)]
        elif "=" in relation and world.agree(state.left, state.right):
            relation, parts = "==", list(dict.fromkeys(obligations(state.left, state.right, world)))
        try:
            questions: list[Question] = [
                question_of(left, relation, right, world.names, (*self.conditions, *ranges))
                for left, right, ranges in parts
            ]
        except (Misfit, InputError) as error:
            return Answer("undecided", f"The checker cannot take it: {getattr(error, 'message', error)}.")
        results = (yield [question.relation for question in questions]) if questions else []
        readings = tuple(question.relation.text for question in questions)
        proofs = []
        assumes += [guess for question in questions for guess in question.guesses]
        for result in results:
            if isinstance(result, InputError):
                return Answer(
                    "undecided", f"The checker cannot take it: {getattr(result, 'message', result)}.", (), readings
                )
            if result.verdict != "proved":
                return Answer(result.verdict, result.reason, tuple(assumes), readings)
            proofs.append(result.proof or Proof(result.method))
            assumes += result.assumes
        return Answer("proved", "", tuple(dict.fromkeys(assumes)), readings, tuple(proofs))

    def proved(self, state: Rewriting, answer: Answer) -> Finding:
        sources = list(dict.fromkeys(rule.source for rule in state.rules))
        divisions = [f"what {rule.source} is divided by, to solve it, is not 0" for rule in state.rules if rule.divides]
        methods = dict.fromkeys(proof.method for proof in answer.proofs)
        reason = f"Proved by {' and '.join(methods) or ('substitution' if sources else 'inspection')}."
        return replace(
            self.finding("proved", reason),
            uses=tuple(source for source in sources if isinstance(source, Fact)),
            assumes=(
                *(source for source in sources if isinstance(source, str)),
                *divisions,
                *dict.fromkeys(rule.assumes for rule in state.rules if rule.assumes),
                *self.link.guesses,
                *answer.assumes,
            ),
            readings=answer.readings,
            proofs=answer.proofs,
        )

    def alarm(self, failing: list[Rewriting], unsure: Sequence[Rewriting] = ()) -> _Alarming:
        if self.relation in DIRECTIONS and not self.link.is_asymptotic:
            return (yield from self.reversed(failing))
        is_lopsided = ZERO in (self.link.left, self.link.right) or self.relation == "propto"
        likely = _most_promising(failing, 16, reach=9 if is_lopsided else 5)
        if not self.link.is_asymptotic:  # more facts may be needed than the search had the steps for
            likely[3:3] = [written_out(state, self.rulebook) for state in likely[:2]]
        distinct = {(state.left, state.right): state for state in reversed(likely)}
        likely = [state for state in dict.fromkeys(likely) if distinct[state.left, state.right] is state]
        levels = {state: claimed(state, self.link, self.display) for state in likely}
        for state in _most_promising(list(unsure), 2):  # these fail only where nothing is independent or alike
            levels[state] = min(claimed(state, self.link, self.display), Claimed.PERHAPS)
        if self.link.relation == "~=":  # an approximation may drop a constant factor on purpose
            levels = {
                state: min(level, Claimed.PERHAPS) for state, level in levels.items() if state.right.free & {*"hn"}
            }
        elif self.relation not in ("==", "propto") or self.link.relation in ASYMPTOTIC:
            return None
        states = {state: levels[state] for state in [each for each in levels if levels[each]][:MOST_STATES_EDITED]}
        states = {state: level for state, level in states.items() if self.worlds.can_judge(state, self.link.relation)}
        search = SlipSearch(self.display, self.link, self.rulebook, self.worlds)
        for slip in islice(search.in_facts(states), 2 * MOST_SLIPS_TRIED):
            if (answer := (yield from self.asked(slip.edited))).verdict == "proved":
                self.instead.append(self.blaming(slip, answer))
        for slip in islice(search.slips(states), MOST_SLIPS_TRIED):
            for edited in islice(search.ways_to_prove(slip), 1 + MOST_PROOFS_TRIED):
                answer = yield from self.asked(edited)
                if answer.verdict == "proved":
                    return self.suspect(edited, answer, _mend_of(slip, self.display), slip.edit.start)
        return None

    def blaming(self, slip: Slip, answer: Answer) -> Finding:
        """The alarm on an equation that this link uses. It is raised only if more speaks for it."""
        assert slip.fact and slip.fact.display
        step, display = self.proved(slip.edited, answer), slip.fact.display
        mend = replace(_mend_of(slip, display), step=step.place.line)
        step = replace(step, display=display, link=slip.fact.links[-1], place=slip.fact.place, mend=mend)
        return replace(
            step,
            verdict="suspect",
            reason=_described(mend),
            at=display.formula.place_of(slip.edit.start),
            uses=tuple(fact for fact in step.uses if fact is not slip.fact),
        )

    def missing(self, state: Rewriting) -> str:
        assert self.link.left and self.link.right
        parts = (part for side in (self.link.left, self.link.right, state.left, state.right) for part in side.walk())
        written = {part.value: part.written for part in reversed(list(parts)) if part.written and part.kind != "number"}
        lacking = sorted(
            self.display.formula.with_macros(written[word])[:60] for word in state.one_sided if word in written
        )
        if lacking:
            listed = ", ".join(lacking[:3]) + " and more" * (len(lacking) > 3)
            return f"Nothing found in the text ties {listed} to the other side."
        return "It does not follow from what was found in the text, and no small edit mends it."


def _is_arithmetic(tree: Tree) -> bool:
    known = all(kind != "builtin" or value in KNOWN_FUNCTIONS for kind, value in tree.heads)
    return known and not tree.unknowns and ("constant", "oo") not in tree.heads


def _most_promising(states: list[Rewriting], count: int, reach: int = 3) -> list[Rewriting]:
    return sorted((state for state in states if len(state.one_sided) <= reach), key=lambda state: state.distance)[
        :count
    ]


def _worth_asking(states: list[Rewriting], names: Names, is_naming: bool, is_limit: bool) -> list[Rewriting]:
    """Of those that the screen cannot judge, the few in which the checker could know every term."""

    def is_closed(state: Rewriting) -> bool:
        sides = (state.left, state.right)
        called = {value for side in sides for kind, value in side.heads if kind == "call"}
        if any("hat" in word for word in called) and (is_limit or any(side.has(*MOMENTS) for side in sides)):
            return False
        if any(not names.has(word, "kernel", "density") and word != "f" for word in called & state.one_sided):
            return False
        if any(rule.is_solved for rule in state.rules):
            return False
        return bool(state.rules) or not is_naming

    return _most_promising(list(filter(is_closed, states)), 3, reach=5)


def _unproved(answer: Answer) -> str:
    if answer.verdict in ("refuted", "suspect"):
        return "It holds for some values but not for all, so it needs a condition that was not found in the text."
    return f"The sides agree at sample values, but were not proved equal. {answer.reason}".strip()


def _mend_of(slip: Slip, display: Display) -> Mend:
    before, after = map(display.formula.with_macros, (slip.edit.before, slip.edit.after))
    return Mend(slip.edit.kind, before, after, slip.side)


def _described(mend: Mend) -> str:
    before, after = (" ".join(text.split()) for text in (mend.before, mend.after))
    change = f"with {after} in place of {before}" if after else f"without {before}"
    if mend.step:
        return f"The step at line {mend.step} fails, and is proved {change} here."
    return f"It fails as written, and is proved {change}{' on its left side' * (mend.side == 'left')}."
