"""The other spellings of the built-in functions and constants, whose records are in `vsderive.functions`."""

from vsderive import functions
from vsderive.language.terms import FALSE, INFINITY, TRUE, Term

CONSTANTS = {name: Term("constant", name) for name in functions.CONSTANTS}
CONSTANTS |= {"oo": INFINITY, "inf": INFINITY, "True": TRUE, "False": FALSE}
REWRITINGS = ("doit", "simplify", "expand", "factor")  # they change the form of a value, and not the value

SYNONYMS = {f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "cot", "sinh", "cosh", "tanh")}
SYNONYMS |= {"ln": "log", "abs": "Abs", "sgn": "sign", "ceil": "ceiling", "min": "Min", "max": "Max", "Integer": "S"}
SYNONYMS |= {"Gamma": "gamma", "lgamma": "loggamma", "choose": "binomial", "real_root": "root", "Pow": "pow"}
SYNONYMS |= {"RisingFactorial": "rf", "FallingFactorial": "ff", "Derivative": "diff", "Order": "O"}
SYNONYMS |= {"integrate": "Integral", "summation": "Sum", "product": "Product", "limit": "Limit"}
SYNONYMS |= {"trace": "Trace", "tr": "Trace", "det": "Determinant", "inv": "Inverse", "transpose": "Transpose"}
SYNONYMS |= {"eye": "Identity", "zeros": "ZeroMatrix", "ones": "OneMatrix", "ImmutableMatrix": "Matrix"}
