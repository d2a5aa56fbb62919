"""What every method may import: goals, contexts and proofs."""

from vsderive.verify.context import Bounds, Context
from vsderive.verify.methods.facts import NoProof
from vsderive.verify.proof import Proof
from vsderive.verify.prover.core.goal import Ask, Goal, Method

__all__ = ["Ask", "Bounds", "Context", "Goal", "Method", "NoProof", "Proof"]
