"""A paper's printed numbers, held against a computed column."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from vsderive.documents.fields import Fields
from vsderive.errors import InputError
from vsderive.risk.table import Cell, Finding

PRINTED_KEYS = ("printed", "rounding", "expect")
# How far the value may lie from the printed digits, in units of the last, measured away from zero.
_ROUNDINGS = {"rounded": (-0.5, 0.5), "truncated": (0, 1), "either": (-0.5, 1)}
_EXPECTATIONS = ("supported", "refuted")


@dataclass(frozen=True)
class Printed:
    """One number a row, or "" where the paper has none."""

    numbers: tuple[str, ...]
    rounding: str
    expected: tuple[str, ...]

    def findings(self, label: str, names: Sequence[str], cells: Sequence[Cell]) -> list[Finding]:
        """One finding for the numbers expected to hold, and one for those expected to fail."""
        if len(self.numbers) != len(cells):
            raise InputError(f'printed has {len(self.numbers)} numbers for {len(cells)} rows; write "" for a gap')
        findings = []
        for expected in _EXPECTATIONS:
            rows = [k for k, number in enumerate(self.numbers) if number and self.expected[k] == expected]
            verdicts = {k: self._verdict(self.numbers[k], cells[k]) for k in rows}
            surprises = [k for k in rows if verdicts[k] != expected]
            if not rows:
                continue
            k = (surprises or rows)[0]
            reason = f"{names[k]}{': ' * bool(names[k])}printed {self.numbers[k]}, computed {cells[k].text}"
            if len(surprises) > 1:
                reason += f"; {len(surprises) - 1} more are not as expected"
            elif not surprises and len(rows) > 1:
                outcome = f"agree ({self.rounding})" if expected == "supported" else "differ"
                reason = f"all {len(rows)} printed numbers {outcome}; for example, {reason}"
            findings.append(Finding(label, verdicts[k], expected, reason))
        return findings

    def _verdict(self, number: str, cell: Cell) -> str:
        if cell.value is None or math.isnan(cell.value):
            return "undecided"
        printed = Decimal(number)
        unit = Decimal(1).scaleb(int(printed.as_tuple().exponent))
        offset = float((Decimal(cell.value) - printed) / unit) * (-1 if printed.is_signed() else 1)
        error, (low, high) = float(Decimal(cell.error) / unit), _ROUNDINGS[self.rounding]
        if offset + error < low or offset - error > high:
            return "refuted"
        # A value such as exactly 1 lies on the edge of its truncation, so the bound need only be small.
        return "supported" if error < 0.01 or low <= offset - error <= offset + error <= high else "undecided"


def read_printed(fields: Fields) -> Printed | None:
    if "printed" not in fields:
        if "rounding" in fields or "expect" in fields:
            raise fields.error("'rounding' and 'expect' go with 'printed'")
        return None
    numbers = tuple(number.strip().replace("−", "-") for number in fields.texts("printed"))
    for number in filter(None, numbers):
        if not re.fullmatch(r"[-+]?(\d{1,99}\.?\d{0,200}|\.\d{1,200})([eE][-+]?\d{1,3})?", number, re.ASCII):
            raise fields.error(f"printed: {number!r} is not a decimal number")
    expected = fields.texts("expect", ("supported",))
    if len(expected) not in (1, len(numbers)) or not set(expected) <= set(_EXPECTATIONS):
        raise fields.error('\'expect\' must be "supported" or "refuted", or a list of them, one for each row')
    rounding = fields.choice("rounding", _ROUNDINGS, "rounded")
    return Printed(numbers, rounding, expected * len(numbers) if len(expected) == 1 else expected)
