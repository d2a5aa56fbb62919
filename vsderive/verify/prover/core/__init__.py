"""What every method builds on: goals, contexts with their signs, the search, and the notes that a method takes."""

from vsderive.verify.proof import Proof
from vsderive.verify.prover.core.bounds import Bounds
from vsderive.verify.prover.core.context import Context
from vsderive.verify.prover.core.expressions import UNDEFINED, NoProof, is_opaque, outer_operators, outermost, stand_in
from vsderive.verify.prover.core.goal import Ask, Goal, Method, by_subgoals
from vsderive.verify.prover.core.notes import assume, doubt, noting
from vsderive.verify.prover.core.search import Search
from vsderive.verify.prover.core.signs.lines import Line
from vsderive.verify.prover.core.signs.sets import NEGATIVE, NONNEGATIVE, NONPOSITIVE, NONZERO, POSITIVE, ZERO

__all__ = [
    "NEGATIVE",
    "NONNEGATIVE",
    "NONPOSITIVE",
    "NONZERO",
    "POSITIVE",
    "UNDEFINED",
    "ZERO",
    "Ask",
    "Bounds",
    "Context",
    "Goal",
    "Line",
    "Method",
    "NoProof",
    "Proof",
    "Search",
    "assume",
    "by_subgoals",
    "doubt",
    "is_opaque",
    "noting",
    "outer_operators",
    "outermost",
    "stand_in",
]
