"""What each name of a text is, judged from how its formulas use it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from vsderive.language.cursor import check_source
from vsderive.language.errors import FormulaError
from vsderive.language.latex import calls, spelling, symbols
from vsderive.language.latex.layout import flatten
from vsderive.language.latex.parser import Parser
from vsderive.language.latex.policy import Lenient
from vsderive.language.latex.tokens import Token, tokenize
from vsderive.language.latex.vocabulary import ACCENTS, BRACKETS, FUNCTION_COMMANDS, RELATIONS
from vsderive.language.tree import Node

_ARITHMETIC = ("+", "-", "*", "/", "!", r"\frac", r"\sqrt")
_USUALLY_FUNCTIONS = frozenset(("f", "g", "K", "F", "G", "fhat", "Fhat", "mhat", "ell", "psi", "Phi", "Gamma"))
_COUNTS = ("n", "N")


def roles_from_use(formulas: Iterable[str]) -> dict[str, str]:
    """ "function", "matrix" (or vector) or "value" for each name whose use in these formulas says which."""
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for formula in formulas:
        with suppress(FormulaError):
            for name, use in _uses(formula):
                uses[name][use] += 1
    roles = {name: role for name, counts in uses.items() if (role := _role(name, counts))}
    for name in list(roles):  # an estimate has the shape of what it estimates
        stem = next((name.removesuffix(accent) for accent in ("hat", "tilde") if name.endswith(accent)), name)
        if {roles[name], roles.get(stem)} == {"matrix", "value"} and "entry" not in uses[stem] + uses[name]:
            roles[name] = roles[stem] = "matrix"
    if "matrix" in roles.values() and "I" in uses and roles.get("I") != "function":
        roles["I"] = "matrix"
    return roles


def _role(name: str, uses: Counter[str]) -> str:
    if name == "e" and not (uses["transposed"] or uses["entry"]):
        return ""
    if uses["transposed"] or uses["matrix"] or (name.endswith("bold") and not uses["call"]):
        return "matrix"
    bare = uses["operand"] + uses["entry"]
    if name in _COUNTS and not uses["call"]:
        return "value"
    if uses["call"] >= max(bare, 1) or (uses["call"] and name in _USUALLY_FUNCTIONS) or (uses["bracket"] and not bare):
        return "function"
    return "value" if bare else ""


def _uses(formula: str) -> Iterator[tuple[str, str]]:
    check_source(formula)
    policy = Lenient({})
    tokens = flatten(policy.with_fonts(tokenize(formula))).tokens
    parser = Parser(tokens, policy)
    parser.tokens = [*tokens, *parser.tokens]
    while parser.peek().kind != "end":
        before, first = parser.peek(-1), parser.peek()
        if first.sign in ("^", "_") and parser.peek(1).value in ("T", "{") and parser.at("}", ahead=3):
            parser.index += 4 if parser.at("{", ahead=1) and parser.peek(2).value == "T" else 1
        elif first.sign in BRACKETS and (names := _transposed_group(parser)):
            yield from ((name, "matrix") for name in names)
            parser.take()
        elif first.value in FUNCTION_COMMANDS or not (first.kind == "word" or symbols.at_variable(parser)):
            parser.take()
        else:
            name, below = spelling.stem(parser)
            use = _use(parser, before, name, below)
            is_label = first.kind == "word" and before.sign == "_"  # the MISE of h_MISE
            yield name.value, "alone" if is_label else "bracket" if first.kind == "word" and not use else use


def _use(parser: Parser, before: Token, name: Node, below: list[Token]) -> str:
    start, primes = parser.index, spelling.primes(parser)
    scripts = parser.scripts()
    primes += spelling.primes(parser)
    above = [token.value for token in scripts.get("^", [])]
    primes += above.count(r"\prime")
    is_transposed = above in (["T"], [r"\top"], ["-", "T"], ["-", r"\top"], ["Tbold"]) and name.value != "e"
    after, inside = parser.peek(), parser.bracketed(parser.at("{"))
    is_bracket = parser.at_arguments() and (calls.shows_call(inside) or not calls.is_matrix_next(parser))
    is_operand_next = parser.at_factor()
    is_declared_matrix = (
        after.sign == "in" and parser.at("ℝ", ahead=1) and parser.at("^", ahead=2) and parser.peek(3).value != "+"
    )
    is_in_trace = before.sign in BRACKETS and parser.tokens[max(start - 3, 0)].value in ("tr", "Tr", "det", "trace")
    parser.index = start  # the scripts have uses of their own
    is_outer = (
        primes == 1
        and not is_bracket
        and ("_" in scripts or before.value == name.value)
        and name.value not in _USUALLY_FUNCTIONS
    )
    if name.value in ("E", "Ebold") and is_operand_next and not is_bracket and not scripts:
        return "alone"
    if (
        is_transposed
        or is_outer
        or (primes == 1 and is_operand_next and not is_bracket and after.sign != "d" and after.value != "d")
    ):
        return "transposed"
    if is_bracket and (calls.shows_call(inside) or primes) and after.sign != "[":
        return "call"
    if is_bracket and above == ["-", "1"] and name.value in ("Sigma", "Lambda", "Omega", "V", "W", "A"):
        return "matrix"
    if is_bracket:
        return (
            "bracket"
            if after.sign == "(" or calls.shows_call(inside)
            else "operand" * (after.sign == "[" and len(name.value) == 1 and name.value not in "EPV")
        )
    if is_declared_matrix or (is_in_trace and name.value[0].isupper()):
        return "matrix"
    is_after_operand = before.kind in ("digit", "letter") or before.sign in (*_ARITHMETIC, *BRACKETS.values())
    is_operand = is_after_operand or is_operand_next or after.sign in _ARITHMETIC or (above and above[0] != "(")
    if primes or after.written in ("*", r"\ast") or before.written in ("*", r"\ast"):
        return "alone"
    if "_" in scripts or below:
        return "entry" if is_operand or after.sign in RELATIONS or name.value == "e" else "alone"
    return (
        "operand"
        if is_operand or (before.sign == "{" and parser.tokens[start - 3].sign in (r"\frac", "}"))
        else "alone"
    )


def _transposed_group(parser: Parser) -> list[str]:
    r"""The names that start the terms of (y - X\beta)^T, or of (y - Xb)' before another factor."""
    inside = parser.bracketed()
    after = [parser.peek(len(inside) + 2 + ahead) for ahead in range(3)]
    is_raised = after[0].sign == "^" and (after[2] if after[1].sign == "{" else after[1]).value in ("T", r"\top")
    is_primed = after[0].sign == "'" and (after[1].kind == "letter" or after[1].sign in ("(", *ACCENTS))
    if (
        not (is_raised or is_primed)
        or any(token.sign in (",", "(") for token in inside)
        or parser.peek(-1).kind == "word"
    ):
        return []
    ends = [index for index, token in enumerate(inside) if token.sign in ("+", "-")] + [len(inside)]
    lasts = [inside[end - 1] for end in ends if end and inside[end - 1].kind == "letter"]
    return [
        token.value
        for token in lasts
        if not any(t.sign in ("_", "^", *ACCENTS) for t in inside[max(inside.index(token) - 2, 0) :][:2])
    ]
