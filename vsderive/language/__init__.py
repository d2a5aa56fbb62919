"""Text and LaTeX to terms, under declarations. A user's text is parsed, and never evaluated.

`text` and `latex` turn a formula into a `tree`; the `builder` gives the tree its meaning in a `scope`, as one of
the `terms`. `lowering` turns a term into sympy for the prover, and `lifting` is the way back.
"""

from vsderive.language.declarations import DeclaredFunction, DeclaredMatrix, Variable
from vsderive.language.doubtful import OPERATORS
from vsderive.language.errors import FormulaError
from vsderive.language.latex.macros import Macro, expand_macros, read_macros
from vsderive.language.lifting import lift
from vsderive.language.lowering import Opaque, lower
from vsderive.language.reading import Claim, Value, claim_of, parse, read_chain, read_claim, read_expression, read_value
from vsderive.language.remainders import BigO, BigOp, LittleO, LittleOp, Remainder
from vsderive.language.requirements import Range, Requirement
from vsderive.language.scope import Scope
from vsderive.language.terms import Term

__all__ = [
    "OPERATORS",
    "BigO",
    "BigOp",
    "Claim",
    "DeclaredFunction",
    "DeclaredMatrix",
    "FormulaError",
    "LittleO",
    "LittleOp",
    "Macro",
    "Opaque",
    "Range",
    "Remainder",
    "Requirement",
    "Scope",
    "Term",
    "Value",
    "Variable",
    "claim_of",
    "expand_macros",
    "lift",
    "lower",
    "parse",
    "read_chain",
    "read_claim",
    "read_expression",
    "read_macros",
    "read_value",
]
