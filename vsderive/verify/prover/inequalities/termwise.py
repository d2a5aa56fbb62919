"""Integrals and sums over one range are compared through their integrands and terms."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp

from vsderive.verify.prover.algebra.continuity import is_defined
from vsderive.verify.prover.calculus.closed_forms import closed_form
from vsderive.verify.prover.calculus.linearity import in_assumed_terms
from vsderive.verify.prover.core import UNDEFINED, Context, Goal, Proof, Search, by_subgoals, stand_in
from vsderive.verify.prover.core.expressions import opaque_parts, slope_in


@dataclass(frozen=True)
class Family:
    """The integrals, or the sums, of a goal that share a range, with their bodies in the same variables."""

    bodies: dict[sp.Expr, sp.Expr]
    limits: tuple[tuple[sp.Symbol, sp.Expr, sp.Expr], ...]
    kind: type
    context: Context
    is_long: bool  # whether the range is shown to hold more than a point

    @property
    def variables(self) -> list[sp.Symbol]:
        return [limit[0] for limit in self.limits]

    def weights(self) -> dict[sp.Expr, sp.Expr]:
        """Nonnegative bodies whose totals are known: 1, on a bounded range; a density, on its support; their sum."""
        found: dict[sp.Expr, sp.Expr] = {}
        lengths = [high - low + int(self.kind is sp.Sum) for _, low, high in self.limits]
        scope, bodies = self.context.scope, sp.Tuple(*self.bodies.values())
        for declared in scope.functions.values() if scope and self.kind is sp.Integral else ():
            if all(declared.density_on == limit[1:] for limit in self.limits):
                calls = (c for c in sp.ordered(bodies.atoms(declared.function)) if {*c.args} == {*self.variables})
                found |= {call: sp.S.One for call in calls if len(call.args) == len(self.limits)}
        if len(found) > 1:
            found[sp.Add(*found)] = sp.Integer(len(found))
        if all(length.is_finite and not length.has(*self.variables) for length in lengths):
            found[sp.S.One] = sp.Mul(*lengths)
        return found


def families(goal: Goal) -> list[Family]:
    found: dict[object, Family] = {}
    for node in opaque_parts(goal.gap):
        if not isinstance(node, sp.Integral | sp.Sum) or any(len(limit) != 3 for limit in node.limits):
            continue
        is_sum, context, limits, is_long = isinstance(node, sp.Sum), goal.context, [], True
        names: dict[sp.Symbol, sp.Symbol] = {}
        for place, (variable, *ends) in enumerate(reversed(node.limits)):
            low, high = (end.xreplace(names) for end in ends)
            if not context.at_most(low, high + int(is_sum)):
                break
            is_long &= low == -sp.oo or high == sp.oo or context.is_positive(high - low + int(is_sum))
            sign = "positive" if low.is_positive or (low.is_nonnegative and not is_sum) else "real"
            # The place among the facts's variables keeps apart the indices of nested sums.
            names[variable] = stand_in(sp.Symbol("t"), f"bound {len(goal.context.ranges) + place}", sign, is_sum)
            context = context.with_variable(names[variable], low, high, is_sum, open=not is_sum)
            limits.append((names[variable], low, high))
        else:
            if not sp.Tuple(goal.gap, *goal.context.facts).has(*names.values()):
                family = found.setdefault((node.func, *limits), Family({}, tuple(limits), node.func, context, is_long))
                family.bodies[node] = node.function.xreplace(names)
    return list(found.values())


def by_integrands(goal: Goal, ask: Search) -> Proof | None:
    """Gather what is linear in a family under one sign. The rest may join it, spread by a known weight."""
    for family in families(goal) if ask.depth > 0 else ():
        names = {node: sp.Dummy() for node in family.bodies}
        named = goal.gap.xreplace(names)
        factors = {node: slope_in(named, name) for node, name in names.items()}
        if any(factor is None or factor.has(*names.values()) for factor in factors.values()):
            continue
        body = sp.Add(*(factor * family.bodies[node] for node, factor in factors.items()))
        rest = named.xreplace(dict.fromkeys(names.values(), sp.S.Zero))
        options: list[tuple[Goal, ...]] = [(Goal.sign(body, False, family.context), goal.about(rest))]
        if family.is_long:
            options.append((Goal.sign(body, goal.strict, family.context), goal.about(rest, False)))
            options += [
                (Goal.sign(body + rest * w / total, goal.strict, family.context),)
                for w, total in family.weights().items()
            ]
        what = "terms" if family.kind is sp.Sum else "integrands"
        for option in dict.fromkeys(options):
            if proof := ask.by(f"comparing {what}", f"It holds for the {what} at each point of the range.", *option):
                return proof
    return None


def by_tangents(goal: Goal, ask: Search) -> Proof | None:
    """Bound a function of densities by its tangent plane at the uniform density, whose integral is known."""
    for family in families(goal) if ask.depth > 0 else ():
        totals = family.weights()
        names = {weight: sp.Dummy(positive=True) for weight in totals if weight.is_Function}
        for node, body in family.bodies.items() if names and family.is_long else ():
            function, level = body.xreplace(names), dict.fromkeys(names.values(), 1 / totals.get(sp.S.One, sp.S.One))
            slopes = {weight: function.diff(name).xreplace(level) for weight, name in names.items()}
            slopes[sp.S.One] = function.xreplace(level) - sum(slopes[w] * level[name] for w, name in names.items())
            if function.has(*family.variables) or (slopes[sp.S.One] != 0 and sp.S.One not in totals):
                continue
            if not all(is_defined(slope, goal.context) and not slope.has(*UNDEFINED) for slope in slopes.values()):
                continue
            excess = body - sum(slope * weight for weight, slope in slopes.items())
            for side in (1, -1):
                slack = side * stand_in(node, "slack", "nonnegative")
                value = sum(slope * totals.get(weight, 0) for weight, slope in slopes.items()) + slack
                tangent = Goal.sign(side * excess, False, family.context)
                if proof := ask.with_value(goal, node, value, "a tangent to the integrand", tangent):
                    return proof
    return None


def by_linearity(goal: Goal, ask: Search) -> Proof | None:
    """Multiply out the bodies, and put in what is assumed of their totals."""
    if ask.depth <= 0 or not goal.gap.has(sp.Integral, sp.Sum):
        return None
    if (expanded := in_assumed_terms(goal.gap, goal.context, closed_form)) == goal.gap:
        return None
    goals = (goal.about(expanded), Goal.exists(expanded, goal.context))
    return by_subgoals(ask.without(by_linearity), goals, "linearity")


def by_completing(goal: Goal, ask: Search) -> Proof | None:
    """A partial sum of nonnegative terms is at most the whole series."""
    for node in opaque_parts(goal.gap) if ask.depth > 0 else ():
        if isinstance(node, sp.Sum) and len(node.limits) == 1 and node.limits[0][2].free_symbols:
            index, low, high = node.limits[0]
            terms = goal.context.with_variable(index, low, sp.oo, integer=True)
            if goal.context.is_nonnegative(high - low + 1) and terms.is_nonnegative(node.function):
                whole = closed_form(sp.Sum(node.function, (index, low, sp.oo)), goal.context)
                shortfall = stand_in(
                    node, "shortfall", "positive" if terms.is_positive(node.function) else "nonnegative"
                )
                is_known = not whole.has(sp.Sum, sp.oo) and is_defined(whole, goal.context)
                if is_known and (proof := ask.with_value(goal, node, whole - shortfall, "the whole series")):
                    return proof
    return None
