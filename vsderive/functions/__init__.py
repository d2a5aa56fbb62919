"""One record for each built-in function: its domain, sign, breaks, derivative, values and convention."""

from vsderive.functions.catalogue import CONSTANTS, FUNCTIONS, SYMPY, record_of
from vsderive.functions.elementary import power_domain
from vsderive.functions.record import Break, Condition, Function
from vsderive.functions.regularity import breaks, own_breaks, regular_where

__all__ = [
    "CONSTANTS",
    "FUNCTIONS",
    "SYMPY",
    "Break",
    "Condition",
    "Function",
    "breaks",
    "own_breaks",
    "power_domain",
    "record_of",
    "regular_where",
]
