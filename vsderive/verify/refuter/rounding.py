"""Statisticians write P(Z <= 1.645) = 0.95. In a claim about chance, such a near miss is no refutation."""

from __future__ import annotations

import re
from decimal import Decimal
from math import isclose

from flint import arb, fmpq

from vsderive.functions.balls import ball
from vsderive.language import Claim
from vsderive.verify.refuter.comparison import Outcome

_ROUND_DIGITS = (*range(1, 10), 15, 25)  # those of the usual levels, as 5% and 2.5%


def is_a_near_miss(claim: Claim, found: Outcome) -> bool:
    """Whether a decimal explains the failure: as rounded, or as a round level within an eighth of its smaller tail."""
    decimals = [Decimal(text) for text in re.findall(r"\d*\.\d+", claim.reading) if float(text)]
    is_numerical = all(type(side) in (fmpq, arb) for side in (found.lhs, found.rhs))
    if not ((decimals or "10**(-" in claim.reading) and is_numerical and (claim.relation == "==" or claim.is_a_gap)):
        return False
    left, right = (float(ball(side)) for side in (found.lhs, found.rhs))
    gap = left if claim.is_a_gap else abs(left - right)
    sides = (each for each in decimals if any(isclose(each, abs(side)) for side in (left, right)))
    if not (printed := decimals[-1:] if claim.is_a_gap else list(sides)):
        # A difference such as 1 - 0.9998 keeps the error of a table's entry, but few of its digits.
        return gap <= abs(right) / 5 or any(gap * _digits(each) < each for each in decimals if _digits(each) >= 100)
    tails = (min(each, 1 - each) for each in printed if each < 1)
    if any(_digits(tail) in _ROUND_DIGITS and 8 * gap <= float(tail) for tail in tails):
        return True
    # A long number may come from two entries of a table, as 0.6826 does, and be off by a whole unit of its last digit.
    digits = max(map(_digits, printed))
    unit = 2 * right if claim.is_a_gap else float(printed[0]) / digits
    return gap < unit if digits >= 100 else gap <= unit / 2


def _digits(decimal: Decimal) -> int:
    """250, for 0.0250."""
    return int("".join(map(str, decimal.as_tuple().digits)))
