"""E, Var, Cov and P in their usual spellings, and the named distributions."""

from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from vsderive.language.latex import calls, dots, reach, sets, spelling, subscripts, symbols
from vsderive.language.latex.tokens import Token
from vsderive.language.latex.vocabulary import ACCENTS, BRACKETS
from vsderive.language.tree import Node, product

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser


def _spellings(table: dict[str, str]) -> dict[str, str]:
    return {spelt: name for name, spellings in table.items() for spelt in spellings.split()}


_OPERATORS = _spellings(
    {
        "E": reach.MEANS,
        "Var": r"Var var VAR V Vbb \var \V",
        "Cov": r"Cov cov COV \cov",
        "Corr": r"Corr corr Cor cor \Cor \cor \corr",
        "sd": "sd SD",
        "P": r"P Pbb Pbold Pr Prob prob pr \P \PP \bbP \Prob \prob \pr",
    }
)
LAWS = _spellings(
    {
        "Normal": "N Ncal Normal normal Norm Gaussian",
        "Gamma": "Gamma Gam Ga gamma",
        "Exponential": "Exp Expo Exponential",
        "Poisson": "Poisson Poiss Pois Poi Po",
        "Bernoulli": "Bernoulli Bern Ber",
        "Binomial": "Binomial Binom Bin",
        "Uniform": "U Ucal Unif Uniform",
        "Beta": "Beta Bet",
        "ChiSquared": "chi",
        "StudentT": "t",
        "FisherF": "F",
        "Geometric": "Geometric Geom Geo",
        "LogNormal": "LogNormal Lognormal LN",
        "Laplace": "Laplace",
        "Cauchy": "Cauchy",
        "InverseGamma": "InverseGamma InvGamma IG",
        "Weibull": "Weibull",
    }
)
_WITH_ONE_PARAMETER = ("Exponential", "Poisson", "Bernoulli", "ChiSquared", "StudentT", "Geometric")
_CONVENTIONS = {
    "Gamma": "a gamma distribution has a shape and a rate",
    "Exponential": "an exponential distribution has a rate",
}
_CONVENTIONS |= {
    "Normal": "a normal distribution has a mean and a variance",
    "Uniform": "a uniform distribution is continuous",
}


def special(parser: "Parser") -> Node | None:
    start, first = parser.index, parser.peek()
    if first.kind not in ("letter", "word") and first.sign not in _OPERATORS:
        return None
    name = parser.take().value if first.kind != "letter" else _letters(parser)
    node = _law(parser, first, name) if name in LAWS else _operator(parser, first, name) if name in _OPERATORS else None
    parser.index = parser.index if node else start
    is_stray = not (node or parser.policy.is_lenient) and name == "E"
    if is_stray and name not in (*parser.policy.names, *parser.indices, *parser.bound):
        node = symbols.named(parser)  # it may begin a declared name; alone, the text syntax would take it for e
        if any(use.value == name for use in node.free_names()):
            advice = "Write E[X] for a mean, (E[X])^k for a power of one, and e for Euler's number."
            raise first.error("E is not declared, and this is not plainly an expectation", advice)
    return node


def _letters(parser: "Parser") -> str:
    """A letter, or a word that was typed as letters before a bracket, as Var( and Bin( often are."""
    run = [parser.take()]
    while (
        parser.peek(len(run) - 1).kind == "letter" and parser.peek(len(run) - 1).start == run[-1].end and len(run) < 13
    ):
        run.append(parser.peek(len(run) - 1))
    word = "".join(token.value for token in run)
    is_word = (word in _OPERATORS or word in LAWS) and not parser.stems.issuperset(word) and word[0].isalpha()
    if (
        is_word
        and (parser.at(*BRACKETS, "_", ahead=len(run) - 1) or word == "Var")
        and (len(word) > 2 or word == "Pr" or parser.law_at is run[0])
    ):
        parser.index += len(run) - 1
        return word
    return str(run[0].value)


def _operator(parser: "Parser", first: Token, name: str) -> Node | None:
    operator, policy = _OPERATORS[name], parser.policy
    is_letter = len(name) == 1 or name.endswith("bold")
    if (name in policy.names and policy.is_function(name)) or name in parser.indices:
        return None
    scripts = parser.scripts()
    label = spelling.label(scripts.get("_", []))
    if f"{name}_{label}" in policy.names or (scripts.get("^") and not _is_a_power(parser, name, scripts["^"])):
        return None
    has_bracket, is_condition = parser.at_arguments(), sets.at_condition(parser, parser.at("{"))
    if is_letter and not (first.font == "upright" and has_bracket):
        if name in policy.names or (not has_bracket and policy.is_lenient and policy.has_role(name)):
            return None
        if operator == "Var" and not _is_variance(parser, name):
            return None
        is_call = is_condition or (has_bracket and calls.shows_call(parser.bracketed()))
        if policy.is_lenient and (operator == "P" or policy.is_matrix(name)) and not (is_call or parser.at("[")):
            return None
    elif name in policy.names and not has_bracket:
        return None
    if not has_bracket and (operator == "P" or not parser.at_factor()):
        return None
    under = []
    if "_" in scripts:
        policy.unknown(first, f"{operator} with a subscript cannot be checked", "Write what is held fixed after a bar.")
        under = [first.make("keyword", "under", *subscripts.guessed_whole(parser, scripts["_"]))]
    arguments, given = _arguments(parser, first, operator) if has_bracket else ([_bare(parser, first, operator)], [])
    node = _applied(parser, first, operator, arguments, [*given, *under])
    return parser.raised(node, first, scripts["^"]) if "^" in scripts else node


def _is_a_power(parser: "Parser", name: str, script: list[Token]) -> bool:
    """A raised letter may name a measure or a starting point, and P^{-1} or V^{-1} may be an inverse."""
    signs = ("{", "}", "/", r"\frac", *("" if parser.policy.is_lenient or _OPERATORS[name] == "P" else "-"))
    is_number = all(token.kind == "digit" or token.sign in signs for token in script)
    return script[0].kind == "digit" or (is_number and len(script) > 1)


def _is_variance(parser: "Parser", name: str) -> bool:
    r"""V[X] and V(\bar X) are, but V(\mu) is some function."""
    if not parser.policy.is_lenient or parser.policy.is_matrix(name) or not parser.at_arguments():
        return False
    has_random = any(
        (token.kind == "letter" and token.value[0].isupper()) or token.sign in ACCENTS for token in parser.bracketed()
    )
    if is_variance := parser.at("[") or (parser.policy.is_function(name) and has_random):
        parser.policy.doubt(parser.peek(), "", None, f"{name} is the variance", not parser.at("["))
    return is_variance


def _as_event(node: Node) -> Node:
    r"""Inside P(...), \cap, \cup and ^c are "and", "or" and "not"."""
    if node.kind == "call" and node.value in (r"_\cap_", r"_\cup_"):
        return node.make("and" if node.value == r"_\cap_" else "or", None, *map(_as_event, node.children))
    if node.kind == "power" and node.children[1].value in ("c", "C"):
        return node.make("not", None, _as_event(node.children[0]))
    return node


def _arguments(parser: "Parser", sign: Token, operator: str) -> tuple[list[Node], list[Node]]:
    opener = parser.peek()
    signs = [parser.peek(ahead).sign for ahead in parser.ahead(r"\cup", r"\cap", ",", "|", r"\mid", start=1)]
    if (r"\cup", r"\cap") in pairwise(signs):
        parser.policy.doubt(opener, "it is not clear which of these comes first", "Add brackets.", "∪ comes before ∩")
    is_braced = any(parser.at(r"\{", ahead=ahead + 1) for ahead in parser.ahead(",", "|", r"\mid", start=1))
    with reach.averaging(parser):
        items, between = parser.arguments()
    if between.count("|") > 1 or set(between) - {",", "|"}:
        raise opener.error(f"the arguments of {operator} are not clear", "Write one bar, and commas.")
    items = list(map(_as_event, items)) if operator == "P" else items
    count = between.index("|") + 1 if "|" in between else len(items)
    arguments, conditions = items[:count], items[count:]
    if whole := dots.sample(conditions):
        conditions = [whole if parser.policy.is_lenient else whole.make("name", whole.value, *conditions[-1].children)]
    if is_braced and any(condition.kind in ("index", "call") for condition in conditions):
        parser.policy.unknown(opener, "these braces may hold one row or all of them", "Write X_i, or X for all.")
    if any(map(dots.is_dots, (*arguments, *conditions))):
        parser.policy.unknown(opener, "the pattern of these dots is not plain")
    if operator in ("E", "Var") and len(items) == 1:
        arguments = [reach.operand(parser, sign, opener, items[0], operator)]
    has_sum = any(part.kind == "sum" for part in items[0].walk())
    if operator == "Var" and has_sum and parser.at("^") and parser.peek(1).value == "2":
        parser.policy.doubt(parser.peek(), *reach.INSIDE, "the variance is squared")
    condition = conditions[0].make("tuple", None, *conditions) if conditions[1:] else next(iter(conditions), None)
    return arguments, [condition.make("keyword", "given", condition)] if condition else []


def _is_operator(parser: "Parser", token: Token) -> bool:
    return token.value in _OPERATORS and token.value not in parser.policy.names


def _bare(parser: "Parser", sign: Token, operator: str) -> Node:
    """E X^2, or the X Y of E X Y. It ends at the next such operator."""
    start, index = parser.peek(), parser.index
    with parser.nested(), reach.averaging(parser):
        factors = [parser.factor()]
        while parser.at_factor() and not _is_operator(parser, parser.peek()):
            factors.append(parser.factor())
        inside = dots.filled(parser, product(factors, "*" * len(factors)), index)
    # A constant may stand on either side of E, but not of Var.
    is_open = (len(factors) > 1 and operator != "E") or (parser.at_factor() and reach.is_before_chance(parser))
    # The braces of \E{X}^2 may hold the whole argument of a macro.
    text = start.source[start.start : parser.peek(-1).end] if sign.value.startswith("\\") else ""
    is_open |= text[:1] == "{" and 0 in accumulate((each == "{") - (each == "}") for each in text[:-1])
    parser.open_end = parser.peek()
    if is_open or parser.at("/") or (parser.at("*") and parser.peek(1).value not in _OPERATORS):
        message = f"it is not clear whether this is inside {sign.written}"
        parser.policy.doubt(
            parser.peek(), message, "Add brackets.", f"{sign.written} ends at a dot, a slash or the next such operator"
        )
    return parser.spanned(inside, start)


def _applied(parser: "Parser", sign: Token, operator: str, arguments: list[Node], keywords: list[Node]) -> Node:
    def spread(value: Node) -> Node:
        return sign.make("builtin", "sqrt", sign.make("builtin", "Var", value, *keywords))

    if operator == "P" and arguments[1:]:
        arguments = [sign.make("and", None, *arguments)]
    if len(arguments) not in {"Cov": (1, 2), "Corr": (1, 2) if parser.policy.is_lenient else (2,)}.get(operator, (1,)):
        raise sign.error(f"{operator} cannot take {len(arguments)} arguments")
    if operator == "sd":
        return spread(*arguments)
    if operator != "Corr":
        return sign.make("builtin", operator, *arguments, *keywords)
    if parser.policy.is_lenient:
        return sign.make("call", "Corr", *arguments, *keywords)
    return product([sign.make("builtin", "Cov", *arguments, *keywords), *map(spread, arguments)], "*//")


def _is_a_size(subscript: list[Token]) -> bool:
    """As the p + 1 of a normal vector is, and the [0, 1] of a truncated law is not."""
    return subscript[0].kind != "sign" and all(each.kind != "sign" or each.sign in "+-" for each in subscript)


def _law(parser: "Parser", first: Token, name: str) -> Node | None:
    r"""\mathcal{N}(m, v), \chi^2_n or t_n; and \mathcal{N}(x; m, v), the density at x."""
    law, policy, scripts = LAWS[name], parser.policy, parser.scripts()
    is_expected = parser.law_at is first or parser.peek(-1) is parser.law_at
    is_word = name == "Ncal" or name == "Ucal" or (len(name) > 2 and first.written[1:] != name and name != "gamma")
    if policy.is_function(name) and name in policy.names:
        return None
    if [token.value for token in scripts.get("^", [])] != (["2"] if law == "ChiSquared" else []):
        return None
    if law in ("ChiSquared", "StudentT", "FisherF") and "_" in scripts and not parser.at_arguments():
        if not (is_expected or law == "ChiSquared") or name in policy.names:
            return None
        items, between = parser.within(scripts["_"], lambda: parser.items((",",)))
    elif (
        parser.at_arguments()
        and ("_" not in scripts or (law == "Normal" and _is_a_size(scripts["_"])))
        and not parser.at(r"\{")
    ):
        is_density = first.font == "upright" or name == "N"
        is_density &= any(token.sign in (";", "|", r"\mid") for token in parser.bracketed())
        if not (is_word or is_expected or is_density) or (name in policy.names and law in _WITH_ONE_PARAMETER):
            return None
        items, between = parser.arguments()
    else:
        return None
    point = items.pop(0) if between[:1] in ([";"], ["|"]) else None
    if set(between[bool(point) :]) - {","} or len(items) != (1 if law in _WITH_ONE_PARAMETER else 2):
        return None
    if law in _CONVENTIONS:
        policy.convention(_CONVENTIONS[law])
    node = first.make("builtin", law, *items)
    return first.make("builtin", "pdf", node, point) if point else node
