"""Textbook results of probability in textbook.txt, each with a near miss. They are model-written and model-labelled.

A line is `true claim // the miss | declarations | assumptions`. A miss that starts with a relation keeps the
left side. A miss that is only `?` is the same claim with no assumptions.
"""

import re
from pathlib import Path

DEFAULTS = {
    **dict.fromkeys("XYZ", "random"),
    **dict.fromkeys("ABC", "event"),
    **dict.fromkeys([*"abcx", "mu"], "real"),
    **dict.fromkeys("tshr", "positive"),
    "q": "(0, 1)",
    "n": "integer >= 2",
    "w": "real sequence",
    "g, m": "real function",
    "f": "density on (-oo, oo)",
    "K": "kernel",
}
SHORTHAND = {
    "Xbar": "(Sum(X[j], (j, 1, n))/n)",
    "Ybar": "(Sum(Y[j], (j, 1, n))/n)",
    "S2": "(Sum((X[i] - Sum(X[j], (j, 1, n))/n)**2, (i, 1, n))/(n - 1))",
    "fhat": "(Sum(K((x - X[i])/h), (i, 1, n))/(n*h))",
}
RELATION = "==|~=|<=?|>=?|~|propto|->[pd]?"
LINES = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines()
LINES = [line for line in LINES if line and not line.startswith("#")]


def cases(lines):
    """Each claim with its declarations, its assumptions and its truth."""
    for line in lines:
        line = re.sub("|".join(SHORTHAND), lambda found: SHORTHAND[found[0]], line)
        claims, declared, assumed = (part.strip() for part in [*line.split("|"), "", ""][:3])
        declare = DEFAULTS | dict(map(str.strip, item.split(":")) for item in declared.split(";") if item)
        assume = [item.strip() for item in assumed.split(";") if item]
        claim, miss = (part.strip() for part in claims.split("//"))
        yield claim, declare, assume, True
        if miss == "?":
            yield claim, declare, [], False
        elif miss:
            yield (f"{_left_side(claim)} {miss}" if re.match(RELATION, miss) else miss), declare, assume, False


def _left_side(claim):
    places = (found.start() for found in re.finditer(f" ({RELATION}) ", claim))
    return claim[: next(at for at in places if claim.count("(", 0, at) == claim.count(")", 0, at))]
