"""The formula checker.

`checks` and `pool` send `questions` to `worker` processes. There `answers` reads each one into claims, and `verdicts`
decides a claim: the `refuter` evaluates its terms at points from `sampling`, and the `prover` argues in sympy.
"""

from vsderive.verify.checks import check, check_minimum, check_printed, check_steps
from vsderive.verify.pool import Desk, decide_all, start_workers
from vsderive.verify.questions import Minimum, Printed, Question, Relation, Steps
from vsderive.verify.result import Result

__all__ = [
    "Desk",
    "Minimum",
    "Printed",
    "Question",
    "Relation",
    "Result",
    "Steps",
    "check",
    "check_minimum",
    "check_printed",
    "check_steps",
    "decide_all",
    "start_workers",
]
