"""Whether a refuted claim lacks only an assumption of independence."""

from __future__ import annotations

from dataclasses import replace

from vsderive.verify.probability.meaning import has_a_model
from vsderive.verify.probability.names import Subject, random_names
from vsderive.verify.prover import Context, Goal, prove


def missing_independence(subject: Subject) -> str:
    """One sentence, or "" if independence would not make the claim provable."""
    claim, scope = subject.claim, subject.scope
    names = sorted(random_names(scope, claim.left, claim.right))
    loose = [name for name in names if scope.random[name].rows == "dependent"]
    groups = tuple(frozenset([name]) for name in names)
    if not loose and (len(names) < 2 or groups in scope.independence):
        return ""
    random = scope.random | {name: replace(scope.random[name], rows="independent") for name in loose}
    supposed = scope.restated(scope.facts, random, [*scope.independence, groups])
    if not prove(Goal(claim.lhs, claim.relation, claim.rhs, Context.of(supposed))):
        return ""
    if subject.facts and not has_a_model(Subject(replace(claim, scope=supposed))):
        return ""
    listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    if loose:
        return f"It holds if the terms of {listed} are independent, which is not assumed."
    return f'It holds if {listed} are independent, which is not assumed: add "independent({", ".join(names)})".'
