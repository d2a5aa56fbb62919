"""The value of a term, exactly or in Arb's balls, with no sympy in the way.

A `program` runs the `operations` that each module here registers. `germs` bound tails and limits. Where they cannot,
`estimates` extrapolates, and the `Setting` then says that the value is not rigorous.
"""

from vsderive.evaluation import integrals, limits, matrices, moments, operations, series  # noqa: F401 - they register
from vsderive.evaluation.operations import truth
from vsderive.evaluation.program import Operation, Program, Setting, Values, compiled, evaluates, whole

__all__ = ["Operation", "Program", "Setting", "Values", "compiled", "evaluates", "truth", "whole"]
