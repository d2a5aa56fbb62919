"""A concave function, or one that only rises and then falls, is least at an end. Two-point Jensen is a case."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

from vsderive.verify.prover.core import Goal, NoProof, Proof, Search
from vsderive.verify.prover.core.search import is_plausible
from vsderive.verify.prover.core.signs.factors import sign_core
from vsderive.verify.prover.inequalities.curves import Curve, smooth_lines


def by_convexity(goal: Goal, ask: Search) -> Proof | None:
    for line in smooth_lines(goal, ask):
        # The derivative changes sign at most once, from + to -, if it or a factor with its sign decreases.
        for factor in dict.fromkeys((line.slope().gap, sign_core(line.slope()))):
            signed = line.interior.about(factor)
            with suppress(NoProof):
                if is_plausible(signed.slope(-1)) and signed.is_smooth() and (proof := _at_ends(line, signed, ask)):
                    return proof
    return None


def _at_ends(line: Curve, signed: Curve, ask: Search) -> Proof | None:
    step = partial(ask.by, "convexity", f"In {line.variable.name}, the gap is least at an end.")
    ends = {side: line.end(side) for side in (-1, 1)}
    if (proof := step(*ends.values(), signed.slope(-1))) or not line.goal.strict:
        return proof
    weakened = [end.about(end.gap, not line.is_open(side)) for side, end in ends.items()]
    return step(*weakened, signed.slope(-1, strict=True))
