"""Numbers, with their digit groups and percent signs."""

import re
from decimal import Decimal
from typing import TYPE_CHECKING

from vsderive.language.latex import sets
from vsderive.language.tree import Node

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser

_EXPONENT = re.compile(r"(?<=[0-9])[eE]([-+]?)[0-9]")


def number(parser: "Parser") -> Node:
    first, digits = parser.peek(), ""
    if first.value == "1" and (parser.at("_", ahead=1) or sets.at_condition(parser, ahead=1)):
        return sets.indicator(parser)
    if first.value == "0" and parser.at("_", ahead=1):  # a matrix of zeros is compared as 0 is, whatever its size
        parser.take()
        parser.scripts()
        return first.make("number", "0")
    while parser.peek().kind == "digit" or (parser.at(".") and parser.peek(1).kind == "digit" and "." not in digits):
        if digits and not (parser.peek(-1).position + 1 == parser.peek().position or _at_digit_group(parser, digits)):
            break
        digits += parser.take().value
    if re.match("0[0-9]", digits) and parser.at("*", ahead=-len(digits) - 1):
        raise first.error("the dot before this could be a raised decimal point", "Write 0.05.")
    exponent = _EXPONENT.match(first.source, parser.peek().position)
    if exponent and exponent[0][0] not in parser.policy.names and (digits == "1" or "." in digits or not exponent[1]):
        raise parser.peek().error("this could be Euler's number or a power of ten", r"Write \times 10^{-3}.")
    if not parser.policy.is_lenient and parser.accept(r"\%"):  # as a decimal, it may be taken as rounded
        return first.make("number", f"{Decimal(f'{digits}e-2'):f}")
    value = first.make("number", digits)
    return first.make("product", "*/", value, first.make("number", "100")) if parser.accept(r"\%") else value


def _at_digit_group(parser: "Parser", digits: str) -> bool:
    r"""Whether the number goes on, as in 10\,000, 1{,}000 or 3.141\,59."""
    group = r"\\,\s*[0-9]" if "." in digits else r"(\\,\s*|\{,\})[0-9]{3}(?![0-9])"
    return digits != "0" and bool(re.compile(group).match(parser.peek().source, parser.peek(-1).position + 1))
