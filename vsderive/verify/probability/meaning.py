"""Whether a claim about chance has one plain meaning, and is about anything at all.

The prover's algebra is formal: it would work out the mean of what does not converge, under assumptions that no
distribution meets. So a claim is tried only if it has a shape that is understood, and a proof counts only beside a
model of its assumptions.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from vsderive.evaluation.formulas import holds
from vsderive.language import Scope, Term, lift, lower
from vsderive.language.builder import Builder
from vsderive.language.lowering import OVER_RANGES, is_matrix
from vsderive.language.names import subscripts
from vsderive.language.probability import (
    chance_of,
    fixed_givens,
    givens,
    law_parameters,
    operands,
    outside_moments,
    parameter_needs,
)
from vsderive.language.terms import ONE, TERMS, ZERO, compared, conjuncts, number
from vsderive.verify.probability.choices import own_term
from vsderive.verify.probability.consequences import is_in_probability
from vsderive.verify.probability.names import Subject, indices_in, name_of, random_names, rows_in
from vsderive.verify.probability.space import ChanceSpace
from vsderive.verify.probability.special_cases import may_jump, with_known_laws
from vsderive.verify.prover import Context, Goal, prove
from vsderive.verify.refuter.comparison import is_limiting
from vsderive.verify.refuter.confirmation import has_a_point
from vsderive.verify.refuter.paths import Paths
from vsderive.verify.refuter.remainders import is_asymptotic
from vsderive.verify.refuter.search import has_kinks
from vsderive.verify.sampling.assumptions import names_in
from vsderive.verify.sampling.space import Space

_LEFT_OUT = "{} may mean every row but one, which cannot be checked. Name the rows, and number them from 1."


def _depends_on_outcome(scope: Scope, term: Term) -> bool:
    return bool(random_names(scope, *outside_moments(term)))


def in_context(term: Term, context: Context, kind: str = "moment") -> Iterator[tuple[Term, Context]]:
    """Each part of this kind, with the ranges of the sums and integrals around it."""
    if term.kind == kind:
        yield term, context
    for place, part in enumerate(term.args):
        inner = context
        if place == 0 and term.kind in OVER_RANGES and part.has(kind):
            symbol, low, high = map(lower, term.args[1:])
            inner = context.with_variable(symbol, low, high, integer=term.kind != "integral")
        yield from in_context(part, inner, kind) if part.has(kind) else ()


def _needs_no_later_row(scope: Scope, moment: Term, context: Context, last: sp.Expr) -> bool:
    """Then to be given the rows from 1 to `last` is to be given them all."""
    rows = [
        (lower(row.args[0]), inner) for row, inner in in_context(moment, context, "declared") if name_of(scope, row)
    ]
    kinds = {scope.random[name].rows for name in random_names(scope, moment)}
    is_plain = kinds <= {"iid", "independent"} and all(name_of(scope, row) for row in rows_in(scope, moment))
    return is_plain and all(inner.at_most(sp.S.One, index) and inner.at_most(index, last) for index, inner in rows)


def may_have_an_atom(scope: Scope, quantity: sp.Basic) -> bool:
    """Whether it may be 0 with a positive probability, even if each real variable with no law has a density."""
    defined = random_names(scope, *(fact for fact in scope.facts if fact.value == "==" and not fact.has("moment")))
    for part in outside_moments(lift(quantity)):
        names = random_names(scope, part)
        has_steps = has_kinks(part) if part.has("sum", "product", "integral") else may_jump(part)
        if names and (has_steps or names & defined or any(scope.random[name].integer for name in names)):
            return True
    return False


def _leaves_a_row_out(scope: Scope, term: Term) -> bool:
    """Whether it is written as X[-i], which by custom is every row but the i-th."""
    if term.kind != "declared" or term not in rows_in(scope, term):
        return False
    index = term.args[0]
    terms = index.args if index.kind == "add" else (index,)
    return all(lower(each.args[0] if each.kind == "mul" else each).could_extract_minus_sign() for each in terms)


def _later_rows(subject: Subject, operand: Term, context: Context) -> Iterator[Term]:
    """Those such as X[n + 1], which come after some row that may be the last of the data."""
    whole = Term("and", None, tuple(subject.terms))
    lasts = {lower(total.args[3]) for total in whole.parts("sum", "product")}
    lasts |= {symbol for symbol in whole.free if symbol.is_integer and symbol.name not in subject.scope.random}
    for row, inner in in_context(operand, context, "declared"):
        if name_of(subject.scope, row):
            index = lower(row.args[0])
            is_shifted = index.is_Add and not any(each.could_extract_minus_sign() for each in index.args)
            if is_shifted or any(inner.at_most(last + 1, index) for last in lasts):
                yield row


def _unclear_rows(subject: Subject, moment: Term, given: Term, context: Context) -> Iterator[str]:
    """Where what is given may stand for other rows of a sample than it was read as."""
    scope = subject.scope
    yield from (_LEFT_OUT.format(row) for row in rows_in(scope, given) if _leaves_a_row_out(scope, row))
    for power in (part for part in (given.args if given.value == "==" else [given]) if part.kind == "pow"):
        if power.args[0] in rows_in(scope, power) and not (2 - lower(power.args[1])).is_nonnegative:
            yield f"{power} may be a power of one row, or a run of rows. For a run, write X_1, \\dots, X_n."
    if given.kind == "sample" and not given.args:
        constants = {part: ONE for part in moment.parts("moment") if not givens(part)}
        averaged = Term("and", None, operands(moment)).replaced(constants)
        for row in _later_rows(subject, averaged, context):
            yield (
                f"Given {given.value} is given all its rows, but {row} may be meant as a new observation. "
                "If it is, write its moments apart, with nothing given."
            )
        places = {row.args[0] for row in rows_in(scope, averaged) if scope.random[row.value[0].__name__].rows == "iid"}
        if {ZERO} < places and scope.random[given.value].rows == "iid":
            yield (
                f"Given {given.value} is given all its rows, but a bare name before that is one more observation. "
                f"To be given only that one, write {given.value}[0], or {given.value}_0 in LaTeX."
            )


def _unsquared(given: Term) -> Term:
    return given.args[0] if given.kind == "pow" and given.args[1] is number(2) else given


def _design(scope: Scope, moment: Term) -> frozenset[object]:
    """What it is given that is neither random nor a parameter. Beside row i, x[i] stands for the whole of x."""
    own_rows = {row.args for part in operands(moment) for row in rows_in(scope, part)}
    fixed = (_unsquared(given) for given in fixed_givens(scope, moment))
    points = (given for given in fixed if str(given) not in law_parameters(scope, moment))
    return frozenset(given.value if given.kind == "declared" and given.args in own_rows else given for given in points)


def _fixed_given(subject: Subject, moment: Term, given: Term) -> Iterator[str]:
    """What is not random can be dropped only if it is a parameter, or the one fixed design of the whole claim."""
    scope, plain = subject.scope, _unsquared(given)
    if plain.kind in ("variable", "declared"):
        if (name := re.split(r"[(_\d]", str(plain))[0].capitalize()) in scope.random:
            yield f"{given} is not random. For a value of {name}, write given={name} == {given}."
        if str(plain) in (parameters := law_parameters(scope, moment)):
            return
        whole = Term("and", None, tuple(subject.terms))
        if len({_design(scope, each) for each in whole.parts("moment")} - {frozenset()}) > 1:
            yield f"{given} is not random, and differs from what is given elsewhere. Give each law a name of its own."
        is_design = names_in(plain, None) <= names_in(Term("and", None, (*operands(moment), *subject.facts)), None)
        is_size = any(plain is total.args[3] for total in moment.parts("sum", "product"))
        if plain.kind == "variable" and not is_matrix(plain) and not is_size:
            # A number may be a value of a variable that the operand does not show, or of a parameter, as mu_0 is.
            is_design &= {*scope.random} <= random_names(scope, moment)
            is_design &= parameters <= {str(_unsquared(each)) for each in givens(moment)}
        is_throughout = all(given in givens(each) for each in whole.parts("moment"))
        is_throughout &= all(fact.has("moment") for fact in subject.facts)
        is_throughout &= not any(scope.random[name].law for name in subject.names)
        moving = scope.moving_in(whole)
        if (is_design or is_throughout) and (is_size or plain.free.isdisjoint(moving)):
            return
    advice = "For a value of a random X, write given=X == x. For a value of a parameter, assume it."
    yield f"{given} is given, but is not random. {advice} If it is only a constant, leave it out."


def givens_passed_over(subject: Subject) -> Iterator[str]:
    """What a proof takes for granted where it has dropped a given that no law shows."""
    scope = subject.scope
    for moment in Term("and", None, tuple(subject.terms)).parts("moment"):
        for given in map(_unsquared, fixed_givens(scope, moment)):
            if str(given) not in law_parameters(scope, moment):
                yield f"{given} is fixed, so every expectation is given it."


def _is_plainly_complex(term: Term) -> bool:
    """Whether I passes only through sums, products, exp and means, whose rules hold for complex numbers too."""
    if term is TERMS.I or not holds(term, TERMS.I):
        return True
    is_whole_power = term.kind == "pow" and lower(term.args[1]).is_integer
    is_mean = term.kind == "moment" and term.value == "E" and not any(holds(each, TERMS.I) for each in givens(term))
    is_plain = term.kind in ("add", "mul", "derivative", *OVER_RANGES) or (term.kind, term.value) == ("function", "exp")
    return (is_plain or is_whole_power or is_mean) and all(map(_is_plainly_complex, term.args))


def not_understood(subject: Subject) -> Iterator[str]:
    """Each reason to give no verdict at all, as a sentence."""
    claim, scope = subject.claim, subject.scope
    sides = (claim.left, claim.right)
    if complex_terms := [term for term in subject.terms if holds(term, TERMS.I)]:
        is_exact = claim.relation == "==" and not is_asymptotic(claim)
        if not is_exact or not all(term in sides and _is_plainly_complex(term) for term in complex_terms):
            yield "Random variables are real. I may stand only in an equation between sums, products, exp and means."
    for fact in filter(subject.is_random, scope.tendings):
        yield f"A limit can be assumed only of fixed numbers, and {fact} is about chance."
    supports = [lift(end) for each in scope.functions.values() for end in each.density_on or ()]
    ranges = [each for name, own in scope.variables.items() if name not in scope.random for each in own.conditions]
    sizes = [lift(sp.S(size)) for each in scope.matrices.values() for size in each.symbol.shape]
    for part in (part for part in (*supports, *ranges, *sizes) if _depends_on_outcome(scope, part)):
        yield f"A name that is not declared random has a random range or size: {part}."
    if claim.right.kind == "law" and _depends_on_outcome(scope, claim.right):
        yield "The law on the right has a random parameter, and a conditional law cannot be claimed."
    assumed = {symbol for fact in subject.facts for symbol in fact.free}
    for part in Term("and", None, tuple(subject.terms)).walk():
        if is_limiting(part) and part.kind != "integral" and _depends_on_outcome(scope, part):
            yield f"{part} may converge in one sense and not in another. Claim a limit in probability with ->p."
        if _leaves_a_row_out(scope, part) and scope.random[part.value[0].__name__].rows == "iid":
            yield _LEFT_OUT.format(part)
        by = part.args[1].value if part.kind == "derivative" else None
        if by in assumed and any(by in each.free for each in part.parts("moment")):
            yield f"{part} varies {by}, which an assumption ties to the distribution."
    for moment, context in in_context(Term("and", None, tuple(subject.terms)), Context.of(scope)):
        for given in (part for each in givens(moment) for part in conjuncts(each)):
            if _depends_on_outcome(scope, given):
                yield from _unclear_rows(subject, moment, given, context)
            else:
                yield from _fixed_given(subject, moment, given)
        for given in (each for each in givens(moment) if each.kind == "sample" and each.args):
            if not _needs_no_later_row(scope, moment, context, lower(given.args[0])):
                rows = f"the first {given.args[0]} rows of {given.value}"
                yield f"An expectation given {rows} must hold only independent rows that are shown to be among them."
    moving = scope.moving_in(Term("and", None, (claim.left, claim.right)))
    if is_in_probability(claim) or is_asymptotic(claim):
        for name in subject.names:
            record = scope.random[name]
            if (shown := subscripts(name) & {*map(str, moving)}) and not (record.law or record.head in moving):
                yield f'{name} is one variable, so it does not change with {min(shown)}. Declare a "random sequence".'
        lengths = (total.args[3].free for total in claim.left.parts("sum") if not moving)
        tied = scope.moving_with(moving.union(*lengths))
        if held := scope.shaped_by(tied, Term("and", None, tuple(subject.laws))):
            yield f"The shape of {held} may move with the limit, so {held} is not fixed."
    own = claim.left.free | claim.right.free
    for fact in subject.facts if is_in_probability(claim) or scope.tendings or claim.right.has("remainder") else ():
        is_alike = all(scope.random[name].rows in ("", "iid") for name in random_names(scope, fact))
        if not is_alike and not own.isdisjoint(indices_in(scope, fact)):
            yield f"The claim uses the index of {fact}, so that may be meant of one row or of each."


def ill_formed(subject: Subject) -> Iterator[str]:
    """Each reason why a proof may be about nothing. It completes the sentence "..., but"."""
    claim, scope, context = subject.claim, subject.scope, Context.of(subject.scope)
    is_a_law = claim.right.kind == "law" and claim.right.value != "Normal"  # a normal law may be one point
    for need in conjuncts(*parameter_needs(Builder(scope), claim.right)) if is_a_law else ():
        if not prove(Goal(lower(need.args[0]), need.value, lower(need.args[1]), context)):
            yield f"its law needs {need}, which was not shown"
    sides = Term("and", None, (claim.left, claim.right))
    for moment, inner in in_context(sides, context):
        equations = [part for given in givens(moment) for part in conjuncts(given) if part.value == "=="]
        for quantity, place in (pair for each in equations for pair in (each.args, each.args[::-1])):
            if (name := name_of(scope, quantity)) and not place.free <= sides.free:
                record = scope.random[name]
                if not (inner.at_most(record.low, lower(place)) and inner.at_most(lower(place), record.high)):
                    yield f"{place} was not shown to stay among the values of {name}"


def _almost_surely(scope: Scope, fact: Term) -> Term:
    """Under a density, two sides that are not the same are equal with probability 0."""
    records = [scope.random[name] for name in random_names(scope, fact)]
    has_a_density = len(records) == 1 and records[0].law and not (records[0].integer or records[0].is_matrix)
    if not has_a_density or fact.value not in ("<", ">", "!=") or fact.has("moment"):
        return fact
    gap = lower(fact.args[0] - fact.args[1])
    if may_have_an_atom(scope, gap) or has_kinks(lift(gap)) or sp.expand(gap).is_number:
        return fact
    return compared(ZERO, "==", ZERO) if fact.value == "!=" else compared(fact.args[0], f"{fact.value}=", fact.args[1])


def has_a_model(subject: Subject) -> bool:
    """Whether a distribution is found that meets the assumptions, and under which what is given can happen."""
    claim, scope = subject.claim, subject.scope
    tendings = scope.tendings if is_asymptotic(claim) or is_in_probability(claim) else ()
    weaker = scope.restated([_almost_surely(scope, fact) for fact in scope.facts], scope.random, scope.independence)
    may_be_stuck = any(each.has("declared") for each in tendings)  # as f(0) -> oo is, for a fixed f
    for plain in with_known_laws(Subject(replace(claim, scope=weaker))):
        space, needs = Space(Context.of(plain), [*plain.facts, *tendings]), {*plain.facts} - {*scope.facts}
        paths = Paths([(each.args[0], each.args[1]) for each in tendings], space)
        may_end = any(need.free & {*paths.movers, *paths.followers, *paths.tied} for need in needs)
        is_met = not plain.facts or has_a_point(space, list(plain.facts))
        if is_met and (not (may_end or may_be_stuck) or paths.is_reached()):
            return True
    moving = {symbol for each in tendings for symbol in each.args[0].free}
    if may_be_stuck or any(term.free & moving for term in (*subject.facts, *subject.laws)):
        return False  # a few points at one n say nothing of the way to the limit
    sides = Term("and", None, (claim.left, claim.right))
    events = ([each for each in givens(m) if not isinstance(lower(each), sp.Expr)] for m in sides.parts("moment"))
    chances = [compared(chance_of(*each), ">", ZERO) for each in events if each and chance_of(*each).free <= sides.free]
    names = Term("and", None, tuple(own_term(scope.random[name]) for name in subject.names))
    scope = scope.restated([*scope.facts, *chances], scope.random, scope.independence)
    trivial = replace(claim, left=names, relation="==", right=ZERO, scope=scope)
    return next(ChanceSpace(trivial, Context.of(scope), []).points(8), None) is not None
