"""Why a claim that fails as it was read may still be right as its author meant it.

Each function gives a sentence, or "". `Result.doubted` then makes the refutation a suspicion.
"""

from __future__ import annotations

from collections.abc import Iterator, Set
from itertools import chain

import sympy as sp

from vsderive.language import Claim, Scope, Term, lower
from vsderive.language.probability import (
    givens,
    operands,
    outside_moments,
)
from vsderive.language.terms import ONE, ZERO
from vsderive.verify.probability.meaning import in_context
from vsderive.verify.probability.names import Subject, indices_in, random_names, rows_in
from vsderive.verify.prover import Context
from vsderive.verify.refuter.comparison import Comparison, Outcome, State
from vsderive.verify.sampling.assumptions import names_in


def held_fixed(claim: Claim, comparison: Comparison) -> list[str]:
    """A reader expects a bandwidth and a sample size to move together."""
    if not comparison.asymptotics:
        return []
    fixed = comparison.sides.free - claim.scope.moving_with(comparison.asymptotics.paths.movers)
    return [name for name in ("h", "n") if name in map(str, fixed)]


def about_bandwidth(claim: Claim, comparison: Comparison) -> str:
    """What fails to vanish as n alone grows may do so as h shrinks with it."""
    movers = comparison.asymptotics.paths.movers if comparison.asymptotics else ()
    if "h" not in held_fixed(claim, comparison) or "n" not in map(str, movers):
        return ""
    letters = {part.value[0] for part in comparison.sides.parts("remainder")}
    return "" if letters == {"O"} else "That holds h fixed. If it moves with n, state its limit too."


def about_pole(claim: Claim, context: Context, found: Outcome) -> str:
    """Readers take 0*log(0), or (exp(t) - 1)/t at t = 0, for its limit."""
    divisors = (need for need in claim.requires if (need.need, need.where) == ("nonzero", sp.true))
    poles = (any(r.kind == "sum" for r in n.ranges) or context.signs(n.expression) == {0} for n in divisors)
    is_at_a_pole = found.state is State.UNDEFINED and "no real value" not in found.note and any(poles)
    return "But its limit there may be meant. If so, write a limit." if is_at_a_pole else ""


def about_proportion(claim: Claim) -> str:
    """Why a failure in each variable may still be no slip."""
    if any(side.is_Add or side.has(sp.log) or side.could_extract_minus_sign() for side in (claim.lhs, claim.rhs)):
        return "But an added constant may have been dropped, as from a log-likelihood."
    if not claim.right.free:
        return "But it may be meant as constant in a variable that it does not show."
    is_a_rate = claim.scope.tendings or all(symbol.is_integer for symbol in claim.right.free)
    return "But it may be meant only in the limit." if is_a_rate else ""


def _is_bare_rate(rate: sp.Basic, moving: Set[sp.Symbol]) -> bool:
    """Whether it shows no constant, as h**4 + log(n)/(n*h) does not."""
    if isinstance(rate, sp.Add | sp.Mul | sp.Pow | sp.log | sp.Max | sp.Min | sp.Abs):
        return all(_is_bare_rate(part, moving) for part in (rate.args[:1] if rate.is_Pow else rate.args))
    return rate in (1, -1, *moving) or (isinstance(rate, sp.exp) and rate.has(*moving))


def _rows_beside_a_sum(scope: Scope, term: Term) -> Iterator[tuple[sp.Expr, ...]]:
    """The i of Cov(X[i], Xbar), or of a sum that leaves row i out, with the limits of that sum."""
    for total in (each for each in term.parts("sum", "product") if each.free <= term.free):
        if any(row.args[0] is total.args[1] for row in rows_in(scope, total)):
            tests = (part for part in total.walk() if part.kind == "compare" or part.value == "KroneckerDelta")
            ties = (test.args for test in tests if total.args[1] in test.args)
            places = chain(*ties, (row.args[0] for row in rows_in(scope, term)))
            yield from (tuple(map(lower, (each, *total.args[2:]))) for each in places if each.free <= term.free)


def about_chance(subject: Subject, found: Outcome) -> str:
    """The customs of statisticians, and assumptions that have a second reading."""
    claim, scope = subject.claim, subject.scope
    moving = {each.value for each in found.path.places} if found.path else set()
    own, others = (random_names(scope, *outside_moments(side)) for side in (claim.left, claim.right))
    is_a_law = claim.right.kind == "law" or not others <= own
    if claim.relation in ("~", "~=") and is_a_law and scope.tendings:
        return f"Under a limit, {claim.relation} may mean only that the laws are close. Claim that with ->d."
    if claim.relation in ("~", "~=") and own and not others and claim.right.free & moving:
        return f"But {claim.relation} may give only the order of a random quantity. Claim that with O_p(...)."
    sides = Term("and", None, (claim.left, claim.right))
    rates = (lower(side) for side in sides.args if not subject.is_random(side) and (side.free or claim.relation == "~"))
    if claim.relation in ("~", "~=") and moving and any(_is_bare_rate(side, moving) for side in rates):
        return "But a bare rate may give only the order. Claim that with O(...), or give the constant."
    of_right = [part for name in random_names(scope, claim.right) for part in subject.parameters(scope.random[name])]
    if claim.relation in ("->p", "->d") and any(part.free & moving for part in (claim.right, *of_right)):
        return "But the right side moves too, so it may be meant only as an approximation."
    is_normal = all(getattr(scope.random[name].law, "family", "") == "Normal" for name in subject.names)
    if claim.is_a_gap and not is_normal and any(total.args[3].free for total in sides.parts("sum")):
        return 'But it may be meant only for a large sample. Assume a limit, such as "n -> oo".'
    for total, context in in_context(sides, Context.of(scope), "sum"):
        low, high = map(lower, total.args[2:])
        if rows_in(scope, total) and not ((high - low).has(*moving) or context.at_most(low, high + 1)):
            return f"But a sum from {low} to {high} may be meant only where it runs forwards."
    unlike = {name for name, record in scope.random.items() if record.rows not in ("", "iid")}  # their rows differ
    alike = (moment for moment in sides.parts("moment") if not random_names(scope, moment) & unlike)
    unaveraged = sides.replaced(dict.fromkeys(alike, ONE))
    for term, context in ((unaveraged, Context.of(scope)), *in_context(sides, Context.of(scope))):
        for index, low, high in _rows_beside_a_sum(scope, term):
            is_long = high.has(*moving) and not index.has(*moving)
            is_inside = context.at_most(low, index) and (is_long or context.at_most(index, high))
            if not (is_inside or context.at_most(high + 1, index) or (index != 0 and context.at_most(index, low))):
                return (
                    f"But row {index} may be meant as one of those from {low} to {high}. If so, keep its index there."
                )
    for moment in sides.parts("moment"):
        places = [{row.args[0] for part in each(moment) for row in rows_in(scope, part)} for each in (operands, givens)]
        if all(places) and {ZERO} in places and not places[0] & places[1]:
            return "But the bare name of a sample is one more observation, and may be meant as the row beside it."
        plain = [each for each in givens(moment) if isinstance(lower(each), sp.Expr) and each.kind != "sample"]
        has_bound = any(each.kind in ("compare", "and") and each.value != "==" for each in givens(moment))
        if has_bound and random_names(scope, *plain) and "given" not in claim.text:
            return "But a bound after the bar may be meant of each name, as in X, Y > 0. If not, write it with given=."
    fixed = {
        name for term in (*subject.laws, *(each.value for each in subject.targets)) for name in names_in(term, None)
    }
    fixed |= {record.head for record in scope.random.values()}
    fixed |= sp.Tuple(*(each.symbol.shape for each in scope.matrices.values())).free_symbols
    for fact in subject.facts:  # P(X > t) <= exp(-t) may be meant for every t
        moments = fact.parts("moment")
        loose = {name for moment in moments for name in names_in(moment, None)}
        if not (fact.value == "==" and any(side.kind == "variable" for side in fact.args)):
            loose |= {symbol for symbol in fact.free if symbol.is_integer}
        loose -= names_in(sides, None)
        if {*sides.parts("moment")} != {*moments}:
            inner = (part for moment in moments for part in moment.parts("compare", "function", "pow"))
            loose |= {symbol for part in inner for symbol in (part.args[1] if part.kind == "pow" else part).free}
            loose |= {symbol for entry in fact.parts("matrix") for symbol in entry.free if symbol.is_integer}
        if loose := (loose & names_in(fact, None)) - fixed - {*indices_in(scope, fact)}:
            return f"But {fact} may be meant for every {min(map(str, loose))}."
    return ""
