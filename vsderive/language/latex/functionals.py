r"""Operations on whole functions, written out as integrals: R(g), \mu_2(K), norms and convolutions."""

import re
from typing import TYPE_CHECKING

from vsderive.language.latex import brackets, integrals, spelling
from vsderive.language.latex.policy import Strict
from vsderive.language.latex.tokens import Token
from vsderive.language.latex.vocabulary import ACCENTS
from vsderive.language.tree import Node, product

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser

_STARS = ("*", r"\ast", r"\star", "∗")


def special(parser: "Parser") -> Node | None:
    return _constant(parser) or _convolution(parser)


def _past_function(parser: "Parser", tokens: list[Token], start: int) -> int:
    """The index after a function's name with its accent, primes and scripts. It is `start` if none is there."""
    outer = parser.tokens, parser.index
    if tokens[start].kind != "letter" and tokens[start].sign not in ACCENTS:
        return start
    parser.tokens, parser.index = tokens, start
    try:
        name = spelling.stem(parser)[0]
        spelling.primes(parser)
        label = spelling.label(parser.scripts().get("_", []))
        spelling.primes(parser)
        names = (name.value, f"{name.value}_{label}")
        is_function = any(map(parser.policy.is_function, names)) or parser.policy.is_kernel(name.value)
        return parser.index if is_function and not parser.policy.is_sequence(name.value) else start
    finally:
        parser.tokens, parser.index = outer


def _bare_functions(parser: "Parser", tokens: list[Token]) -> list[Token]:
    """The functions among the tokens that have no argument."""
    ended = [*tokens, parser.tokens[-1]]
    ends = ((index, _past_function(parser, ended, index)) for index in range(len(tokens)))
    return [ended[index] for index, end in ends if end > index and ended[end].sign not in ("(", "[", r"\{")]


def _constant(parser: "Parser") -> Node | None:
    r"""R(g) is the integral of g**2, and \mu_2(g) that of u**2 g. Of the kernel K, they may be declared constants."""
    start, sign, policy = parser.index, parser.peek(), parser.policy
    if sign.kind != "letter" or sign.value not in ("R", "mu"):
        return None
    parser.take()
    scripts = parser.scripts()
    order = spelling.label(scripts.get("_", [])) or ""
    name, inside = sign.value + (f"_{order}" if "_" in scripts else ""), parser.bracketed()
    functions = _bare_functions(parser, inside) if re.fullmatch("R|mu_[0-9]{1,2}", name) and parser.at("(") else []
    applies = bool(functions)
    if policy.is_lenient:  # R(f) could also be a risk
        applies = applies and any(token.value in ("K", "L", "'", r"\prime", "(") for token in inside)
    elif applies:
        applies = not policy.is_function(name) and not (name in policy.names and [t.value for t in inside] == ["K"])
    if not applies:
        parser.index = start
        return None
    parser.index += len(inside) + 2
    policy.convention("R(g) is the integral of g^2" if name == "R" else f"{name}(g) is the integral of u^{order} g(u)")
    variable = _variable(parser, sign, inside)
    value = parser.applied_at(inside, variable)
    power = sign.make("power", None, variable if order else value, sign.make("number", order or "2"))
    node = _integral(parser, product([power, value], "**") if order else power, variable, functions)
    return parser.raised(node, sign, scripts["^"]) if "^" in scripts else node


def _variable(parser: "Parser", place: Node, inside: list[Token]) -> Node:
    """It is u wherever that captures nothing, so that equal integrals look alike."""
    is_free = parser.point is None and "u" not in {*parser.policy.in_definitions, *(token.value for token in inside)}
    return place.make("name", "u") if is_free else parser.fresh_variable(place, "vwtsz")


def _integral(parser: "Parser", body: Node, variable: Node, functions: list[Token]) -> Node:
    return variable.make(
        "builtin", "Integral", body, variable.make("tuple", None, variable, *_domain(parser, functions))
    )


def _domain(parser: "Parser", functions: list[Token]) -> list[Node]:
    place = functions[0]
    if not isinstance(parser.policy, Strict):
        return integrals.real_line(place)
    scope = parser.policy.scope
    names = {function.value for function in functions}
    supports = {scope.functions[name].density_on if name in scope.functions else None for name in names}
    if len(supports) == 1 and (ends := supports.pop()):
        return [place.make("ready", end) for end in ends]
    point, is_kernel = scope.variables.get("x"), all(name == "K" or scope.is_kernel(name) for name in names)
    is_bounded = any(end.is_finite for ends in supports if ends for end in ends)
    if is_bounded or (point and not (point.low.is_infinite and point.high.is_infinite) and not is_kernel):
        raise place.error("this could be over the whole line, or over the range of x", "Write out the integral.")
    return integrals.real_line(place)


def norm(parser: "Parser") -> Node | None:
    r"""\|g\|_p of a function is the p-th root of the integral of |g|**p."""
    opener = parser.peek()
    closer = {r"\|": r"\|", r"\lVert": r"\rVert"}.get(opener.value, "")
    end = next(parser.ahead(closer, start=1), 0) if closer else 0
    inside, start = parser.tokens[parser.index + 1 : parser.index + end], parser.index
    if not (functions := _bare_functions(parser, inside)):
        return None
    parser.index += end + 1
    scripts = parser.scripts()
    below = [token for token in scripts.get("_", []) if token.value not in ("L", "_", "^", "{", "}")]
    if len(below) != 1 or below[0].kind not in ("digit", "letter") or below[0].value in ("n", "Hcal", "H"):
        parser.policy.unknown(opener, "it is not clear which norm of the function this is", r"Write \|g\|_2.")
        parser.index = start
        return None
    power, variable = parser.within(below, parser.sum), _variable(parser, opener, inside)
    value = parser.applied_at(inside, variable)
    size = value if power.value == "2" else opener.make("builtin", "Abs", value)
    whole = _integral(
        parser, size if power.value == "1" else opener.make("power", None, size, power), variable, functions
    )
    above = parser.within(scripts["^"], parser.sum) if "^" in scripts else opener.make("number", "1")
    if above.kind == power.kind and above.value == power.value:
        return whole
    return opener.make("power", None, whole, product([above, power], "*/"))


def _convolved(parser: "Parser", start: int) -> tuple[list[list[Token]], int]:
    """The functions in f * g * ... from `start`, and the index after them."""
    parts = []
    while (end := _past_function(parser, parser.tokens, start)) > start:
        parts.append(parser.tokens[start:end])
        if parser.tokens[end].written not in _STARS:
            return parts, end
        start = end + 1
    return [], start


def _convolution(parser: "Parser") -> Node | None:
    """(f * g)(x), (f * g)^2(x) or f * g(x)."""
    first, start = parser.peek(), parser.index
    if not any(
        token.sign in ("*", r"\star") and token.written in _STARS for token in parser.tokens[start : start + 25]
    ):
        return None
    parts, end = _convolved(parser, start + parser.at("("))
    if len(parts) < 2 or len(parts) > 4 or (first.sign == "(" and brackets.step(parser.tokens[end]) >= 0):
        return None
    parser.index = end + (first.sign == "(")
    power = parser.scripts().get("^") if first.sign == "(" else None
    points = parser.plain_arguments() if parser.at("(") else [parser.point] if parser.point else []
    if len(points) != 1:
        raise first.error("a convolution is a function, and needs one argument", "Write (f * g)(x).")
    node = _convolved_at(parser, parts, points[0])
    return parser.raised(node, first, power) if power else node


def _convolved_at(parser: "Parser", parts: list[list[Token]], point: Node) -> Node:
    if len(parts) == 1:
        return parser.applied_at(parts[0], point)
    outer, parser.point = parser.point, point
    variable, parser.point = parser.fresh_variable(parts[0][0]), outer
    left = parser.applied_at(parts[0], variable.make("sum", "+-", point, variable))
    body = product([left, _convolved_at(parser, parts[1:], variable)], "**")
    return _integral(parser, body, variable, [parts[-1][0]])
