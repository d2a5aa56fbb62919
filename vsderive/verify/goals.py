"""A claim as a goal for the prover, which holds every variable fixed that a limit does not name."""

from __future__ import annotations

from dataclasses import replace

from vsderive.language import Term, lower
from vsderive.language.terms import INFINITY, variable
from vsderive.verify.prover import Context, Goal
from vsderive.verify.refuter.comparison import Comparison


def goal_of(comparison: Comparison, context: Context) -> Goal | None:
    """None where the assumptions drag other variables along with the limit, in a way that cannot be written out."""
    claim, asymptotics = comparison.claim, comparison.asymptotics
    if asymptotics is None:
        return Goal(claim.lhs, claim.relation, claim.rhs, context)
    paths, sides = asymptotics.paths, comparison.sides
    moving = paths.named | {*paths.movers, *paths.followers}
    dragged = moving - paths.named
    if not paths.can_stay_fixed and not sides.free.isdisjoint(paths.tied):
        return None
    if not dragged.isdisjoint(sides.free):
        # Such as h == n**(-1/5): the claim is then one about n alone.
        equations = [fact.args for fact in claim.scope.facts if fact.kind == "compare" and fact.value == "=="]
        pairs = (pair for each in equations for pair in (each, each[::-1]))
        formulas = {
            name: formula for name, formula in pairs if name.kind == "variable" and not name.free & formula.free
        }
        formulas = {
            name: formula for name, formula in formulas.items() if name.value in moving and formula.free & moving
        }
        sides = _in_one_variable(sides, formulas, moving, paths.named)
        if sides is None:
            return None
        claim = replace(claim, left=sides.args[0], right=sides.args[1])
    return Goal(claim.lhs, claim.relation, claim.rhs, context)


def _in_one_variable(sides: Term, formulas: dict[Term, Term], moving: set, named: set) -> Term | None:
    for name, formula in formulas.items():
        rest = moving - {name.value}
        if name.value not in named and rest <= named:
            return sides.replaced({name: formula})
        (other, *more) = rest
        # A formula in a whole number that has a least value can tend to a limit only as that number grows.
        if not more and other.is_integer and other.is_nonnegative and _is_power_of(formula, other):
            remainders = sides.parts("remainder")
            if all(part.args[1:2] == (name,) for part in remainders):
                renamed = {part: part.with_args(part.args[0], variable(other), INFINITY) for part in remainders}
                return sides.replaced(renamed).replaced({name: formula}) if remainders else None
    return None


def _is_power_of(formula: Term, symbol: object) -> bool:
    return lower(formula).as_independent(symbol, as_Add=False)[1].as_base_exp()[0] == symbol
