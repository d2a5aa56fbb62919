"""Hölder's inequality for integrals and sums, of which Cauchy-Schwarz is the case of two equal weights."""

from __future__ import annotations

from itertools import combinations

import sympy as sp

from vsderive.verify.prover.algebra.continuity import is_defined
from vsderive.verify.prover.core import Goal, Proof, Search, stand_in
from vsderive.verify.prover.inequalities.means import weights_for
from vsderive.verify.prover.inequalities.termwise import Family, families

Powers = dict[sp.Expr, sp.Expr]


def by_holder(goal: Goal, ask: Search) -> Proof | None:
    """If |g| is a weighted geometric mean of other bodies, its total is a fraction of that mean of their totals."""
    for family in families(goal) if ask.depth > 0 else ():
        known = {total: body for body, total in family.weights().items()}
        totals = {node: body for node, body in family.bodies.items() if family.context.is_nonnegative(body)}
        for node, body in family.bodies.items():
            others = [pair for pair in (*totals.items(), *known.items()) if pair[0] != node]
            for chosen in (c for size in (2, 3, 1) for c in combinations(others[:5], size)):
                if (bound := _bound(body, dict(chosen), family, goal)) is None:
                    continue
                fraction = stand_in(node, "fraction", "nonnegative" if node in totals else "real")
                context = goal.context.with_variable(fraction, 0 if node in totals else -1, 1)
                is_cauchy = all(bound.has(sp.sqrt(total)) or total.is_number for total, _ in chosen)
                name = "the Cauchy-Schwarz inequality" if is_cauchy else "Hölder's inequality"
                if proof := ask.with_value(goal.within(context), node, fraction * bound, name):
                    return proof
    return None


def _bound(body: sp.Expr, others: dict[sp.Expr, sp.Expr], family: Family, goal: Goal) -> sp.Expr | None:
    (scale, target), *parts = (_size(part, family) for part in (body, *others.values()))
    bases = list(dict.fromkeys(base for powers in (target, *(powers for _, powers in parts)) for base in powers))
    points = [tuple(powers.get(base, sp.S.Zero) for base in bases) for _, powers in parts]
    context, wanted = goal.context, tuple(target.get(base, sp.S.Zero) for base in bases)
    weights = weights_for(points, wanted)
    if weights is None and family.kind is sp.Sum:
        # No term exceeds its sum, so for sums the weights may add up to more than 1.
        *weights, spare = weights_for([*points, (sp.S.Zero,) * len(bases)], wanted) or [sp.S.One]
        weights = weights if context.is_nonpositive(spare) else None
    if weights is None or not all(context.is_positive(weight) and is_defined(weight, context) for weight in weights):
        return None
    if not all(context.is_positive(constant) for constant, _ in parts):
        return None
    means = (total**w / constant**w for total, (constant, _), w in zip(others, parts, weights, strict=True))
    return scale * sp.Mul(*means)


def _size(body: sp.Expr, family: Family) -> tuple[sp.Expr, Powers]:
    """|body| as a constant times powers of absolute values."""
    constant, powers = sp.S.One, Powers()
    waiting = [(body, sp.S.One)]
    while waiting:
        part, exponent = waiting.pop()
        if not part.has(*family.variables):
            constant *= sp.Abs(part) ** exponent
        elif part.is_Mul:
            waiting += [(factor, exponent) for factor in part.args]
        elif isinstance(part, sp.Abs):
            waiting.append((part.args[0], exponent))
        elif part.is_Pow and not part.exp.has(*family.variables):
            waiting.append((part.base, exponent * part.exp))
        elif part.is_Add and not (factored := sp.factor(part)).is_Add:
            waiting.append((factored, exponent))
        else:
            base = sp.factor(part) if part.is_Add else part
            powers[base] = powers.get(base, sp.S.Zero) + exponent
    return constant, powers
