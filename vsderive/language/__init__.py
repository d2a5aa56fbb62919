"""Text and LaTeX to sympy, under declarations. A user's text is parsed, and never evaluated.

`text` and `latex` turn a formula into a `tree`; the `builder` gives the tree its meaning in a `scope`.
"""

from vsderive.language.declarations import DeclaredFunction, DeclaredMatrix, Variable
from vsderive.language.doubtful import OPERATORS
from vsderive.language.errors import FormulaError
from vsderive.language.latex.macros import Macro, expand_macros, read_macros
from vsderive.language.reading import Claim, Value, parse, read_chain, read_claim, read_expression, read_value
from vsderive.language.remainders import BigO, LittleO, Remainder
from vsderive.language.requirements import Range, Requirement
from vsderive.language.scope import Scope

__all__ = [
    "OPERATORS",
    "BigO",
    "Claim",
    "DeclaredFunction",
    "DeclaredMatrix",
    "FormulaError",
    "LittleO",
    "Macro",
    "Range",
    "Remainder",
    "Requirement",
    "Scope",
    "Value",
    "Variable",
    "expand_macros",
    "parse",
    "read_chain",
    "read_claim",
    "read_expression",
    "read_macros",
    "read_value",
]
