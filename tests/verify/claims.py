"""Claims written one to a line: `claim | declarations | assumptions`, with `;` between the items of each."""

import pytest

from vsderive.language import Scope, read_claim
from vsderive.verify import Relation
from vsderive.verify.answers import decide
from vsderive.verify.prover import Context, Goal, prove
from vsderive.verify.refuter import Refuter

PATIENCE = 120  # seconds; the work is counted in steps, so a slow machine only has to wait


def parts(line):
    text, declared, assumed = (part.strip() for part in [*line.split("|"), "", ""][:3])
    declare = dict(map(str.strip, item.split(":")) for item in declared.split(";") if item)
    return text, Scope(declare, [item for item in assumed.split(";") if item])


def result_of(line):
    return decide(Relation(*parts(line)), PATIENCE)


def refuter_of(line):
    claim = read_claim(*parts(line))
    return Refuter(claim, Context.of(claim.scope))


def each(table):
    return pytest.mark.parametrize("line", [line.strip() for line in table.strip().splitlines()])


def goal_of(line):
    claim = read_claim(*parts(line))
    return Goal(claim.lhs, claim.relation, claim.rhs, Context.of(claim.scope))


def proof_of(line):
    """From the prover alone, with no refuter or numerical guard before it."""
    return prove(goal_of(line))


def is_not_proved(line):
    return proof_of(line) is None
