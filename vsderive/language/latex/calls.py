"""Functions applied to arguments: whether a bracket after a name is a call, and how far an argument reaches."""

from typing import TYPE_CHECKING

from vsderive.functions import FUNCTIONS
from vsderive.language.builder import FORMS
from vsderive.language.functions import SYNONYMS
from vsderive.language.latex import brackets, dots, series, spelling, unknowns
from vsderive.language.latex.ambiguities import UNSEEN_BRACES
from vsderive.language.latex.policy import Strict
from vsderive.language.latex.tokens import Token
from vsderive.language.latex.vocabulary import ACCENTS, FUNCTION_COMMANDS, RELATIONS, SET_OPERATORS
from vsderive.language.tree import Node, product

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser

# What these letters mean before a bracket, unless they are declared, and with how many arguments.
_CUSTOMARY = {"Gamma": "gamma", "zeta": "zeta", "B": "beta", "Phi": "pnorm", "phi": "dnorm", "O": "O", "o": "o"}
_SURELY_CUSTOMARY = {"Gamma": 1, "B": 2, "Phi": 1, "O": 1, "o": 1}
_INVERSES = {"sin": "asin", "cos": "acos", "tan": "atan", "sinh": "asinh", "cosh": "acosh", "tanh": "atanh"}
_INVERSES |= {"pnorm": "qnorm", "erf": "erfinv", "logit": "expit"}
_ROMAN = {"ii": "2", "iii": "3", "iv": "4", "vi": "6"}
_OPERATOR_WORDS = ("plim", "rank", "vec", "dim", "sup", "inf", "argmax", "argmin", "med", "median", "Bias", "bias")
_SEPARATORS = (",", ";", r"\mid", *RELATIONS, *SET_OPERATORS)


def _stem_of(node: Node) -> str:
    return str(node.children[0].value if node.kind == "index" else node.value)


def shows_call(inside: list[Token]) -> bool:
    """Whether nobody would put this in brackets only to multiply by it: a list, a condition or a single name."""
    outer = [token for token, depth in zip(inside, brackets.depths(inside, set()), strict=True) if not depth]
    if any(token.sign in _SEPARATORS for token in outer) or sum(token.sign in ("|", r"\|") for token in outer) % 2:
        return True
    shape = "".join(
        "x" if token.kind in ("letter", "word") else token.sign or "0" for token in outer if token.sign not in ACCENTS
    )
    return shape in ("x", "{}", "*", "x_x", "x_0", "x_{}", "{}_x", "{}_0", "{}_{}", "x^*") or "||" in shape[1:-1]


def is_matrix_next(parser: "Parser") -> bool:
    """Whether the bracket here is transposed, or is the inverse of a product with a transpose in it."""
    inside = parser.bracketed()
    after = "".join(parser.peek(len(inside) + ahead).value for ahead in range(2, 7)).replace("{", "")
    has_transpose = any(token.value in ("T", r"\top", "'") for token in inside)
    return after.startswith(("^T", r"^\top")) or (after.startswith("^-1") and has_transpose)


def is_called(parser: "Parser", first: Token, node: Node, primes: int) -> bool:
    name, policy = _stem_of(node), parser.policy
    if node.kind not in ("name", "index") or name in parser.indices or (node.kind == "index" and not policy.is_lenient):
        return False
    if name in policy.names:
        is_observation = node.kind == "name" and policy.is_sample(name) and not parser.at_arguments()
        return policy.is_function(name) and not is_observation
    is_builtin = first.kind == "word" and (name in FUNCTIONS or name in SYNONYMS or name in FORMS)
    if name in FUNCTION_COMMANDS or (is_builtin and (parser.at_arguments() or not policy.is_lenient)):
        return True
    if not policy.is_lenient:
        return parser.at_arguments() and ((name in _CUSTOMARY and name not in parser.bound) or first.kind == "word")
    if not parser.at_arguments():
        is_operator = first.written.startswith(r"\operatorname") or name in _OPERATOR_WORDS
        is_taken_at_point = parser.point is not None and (policy.is_function(name) or policy.is_kernel(name))
        return is_taken_at_point or (is_operator and parser.at_factor())
    inside = parser.bracketed(parser.at("{"))
    is_at_zero = [token.value for token in inside] == ["0"] and not parser.at("{")  # nobody multiplies by (0)
    if shows_call(inside) or is_at_zero or (primes and not policy.is_matrix(name)) or name in ("O", "o"):
        return not (policy.is_matrix(name) and len(inside) == 1 and parser.at("^", ahead=3))
    if is_matrix_next(parser):
        return False
    if not policy.is_function(name):
        return first.kind != "letter" and first.sign not in ACCENTS and not policy.has_role(name)
    is_used_bare = any(
        a.value == name and b.sign not in ("(", "[", "_", "'")
        for a, b in zip(inside, [*inside[1:], first], strict=False)
    )
    return not (is_used_bare and node.kind == "name")  # p(1 - p)


def check_is_no_function(parser: "Parser", first: Token, name: Node) -> None:
    """Refuse an advice, or a declaration, that would turn Var(aX) or g(x + y) into a product."""
    if (
        parser.policy.is_lenient
        or not parser.at_arguments()
        or name.value in (*parser.indices, *parser.bound, "e", "pi")
    ):
        return
    if name.value in parser.policy.names:
        if first.written.startswith(r"\operatorname"):
            message = f"{name.value} is written as a function, but declared as a number"
            raise name.error(message, 'Declare it as a "real function".')
    elif not any(token.value == name.value for token in parser.everything if token is not first):
        advice = (
            f'Declare {name.value} = "real function" if it is applied to the bracket, or "real" if it multiplies it.'
        )
        raise name.error(f"{name.value} is not declared", advice)


def check_is_no_family(parser: "Parser", term: Node) -> None:
    r"""The subscript of \rho_\tau(u) or w_i(x) has been taken for the argument, so the bracket would multiply."""
    if term.kind != "call" or not parser.at_arguments():
        return
    inside, policy = parser.bracketed(parser.at("{")), parser.policy
    is_sequence = all(name in tuple("ijkmn") or policy.is_count(name) for name in policy.parameters(term.value))
    if not is_sequence or len(inside) == 1 or shows_call(inside):
        advice = rf"For a function, give {term.value} all its arguments in brackets. For a product, write \cdot."
        raise parser.peek().error(f"this bracket could be an argument of {term.value}, or a factor", advice)


def application(parser: "Parser", first: Token, name: Node, primes: int, script: list[Token]) -> Node:
    """f'(x), f^2(x), f^{(k)}(x), \\sin^{-1} x."""
    order, script = _order(parser, name, primes, script)
    is_inverse = [token.value for token in script] == ["-", "1"]
    if is_inverse and primes:
        message, advice = "this could be an inverse function or a reciprocal", r"Write \frac{d}{dx} or \frac{1}{...}."
        parser.policy.doubt(name, message, advice, "a raised -1 beside a prime is a reciprocal")
        is_inverse = False
    if order and not primes and name.value in ("log", "ln"):
        message, advice = "this could be a derivative or an iterated logarithm", r"Write \log\log x or \frac{d}{dx}."
        parser.policy.doubt(name, message, advice, "a raised bracket on log is the order of a derivative")
    call = called(parser, name)
    if is_inverse and call.kind == "builtin" and call.value in _INVERSES:
        return call.make("builtin", _INVERSES[call.value], *call.children)
    if is_inverse:
        advice = rf"For the reciprocal, write {name.value}(x)^{{-1}}."
        parser.policy.unknown(name, "this could be the inverse function or the reciprocal", advice)
        stem, bracket, rest = str(call.value).partition("(")
        return call.make("call", f"{stem}_inverse{bracket}{rest}", *call.children)
    node = name.make("prime", None, call, order) if order else call
    return parser.raised(node if script else parser.spanned(node, first), name, script) if script else node


def _order(parser: "Parser", name: Node, primes: int, script: list[Token]) -> tuple[Node | None, list[Token]]:
    """The order of the derivative, and what is left of the superscript."""
    values = [token.value for token in script]
    if primes or values[:1] != ["("] or values.count(")") != 1:
        return name.make("number", str(primes)) if primes else None, script
    end = values.index(")")
    roman = _ROMAN.get("".join(values[1:end]).lower()) if "i" not in {*parser.policy.names, *parser.indices} else None
    if end + 1 < len(values) and values[end + 1 :] != ["2"]:
        return None, script
    parser.policy.convention("a raised bracket on a function is the order of a derivative")
    return name.make("number", roman) if roman else parser.within(script[1:end], parser.sum), script[end + 1 :]


def _given_arguments(parser: "Parser", name: Node) -> tuple[list[Node], list[str]]:
    if parser.at_arguments():
        return parser.arguments()
    if parser.point is not None:
        return [parser.point], []
    if parser.policy.is_lenient:
        parser.policy.doubt(name, "", None, f"{_stem_of(name)} takes the rest of its term")
        with parser.nested():
            return [parser.rest_of_term()], []
    example = f"{name.value}_i" if parser.policy.is_sequence(name.value) else f"{name.value}(x)"
    raise name.error(f"{name.value} is a function, and needs an argument", f"Write {example}.")


def called(parser: "Parser", name: Node) -> Node:
    """The function with the arguments that follow."""
    stem, policy = _stem_of(name), parser.policy
    is_builtin = stem in FUNCTION_COMMANDS or stem in FUNCTIONS or stem in SYNONYMS or stem in FORMS
    is_builtin = is_builtin and stem not in policy.names and name.kind == "name"
    if policy.is_lenient:
        is_builtin = is_builtin and (stem in FUNCTION_COMMANDS or stem in ("O", "o", "abs", "sqrt", "expit"))
    if is_builtin or (stem in _CUSTOMARY and stem not in policy.names and not policy.is_lenient):
        return _builtin(parser, name)
    items, between = _given_arguments(parser, name)
    if not policy.is_lenient:
        for item in filter(dots.is_dots, items):
            raise item.error("dots among the arguments of a function cannot be checked")
        if set(between) - {","} and isinstance(policy, Strict) and policy.is_density(stem):
            advice = f'Declare {stem} as a "nonnegative function", and assume that its integral is 1.'
            raise name.error(f"{stem} is declared as a density in all its arguments, so it takes no parameter", advice)
        return name.make("call", stem, *items)
    if name.kind == "name" and _SURELY_CUSTOMARY.get(stem) == len(items) and set(between) <= {","}:
        policy.convention(f"{stem} is the function {_CUSTOMARY[stem]}")
        return name.make("builtin", _CUSTOMARY[stem], *items)
    scripts = name.children[1:]
    places = name.value or "_" * len(scripts) if name.kind == "index" else ""
    head = stem + "".join(f"{place}{{{','.join('_' * places.count(place))}}}" for place in "_^" if place in places)
    call = unknowns.call(name, head, items, between)
    return call.make("call", call.value, *scripts, *items)


def _builtin(parser: "Parser", name: Node, *more: Node) -> Node:
    builtin = {"Tr": "Trace"}.get(name.value) or _CUSTOMARY.get(name.value, name.value)
    if not parser.at_arguments():
        return name.make("builtin", builtin, _bare_argument(parser, name), *more)
    arguments = parser.plain_arguments()
    if any(map(dots.is_dots, arguments)):
        parser.policy.unknown(name, "dots among the arguments of a function cannot be checked")
        return name.make("call", builtin, *arguments)
    is_raised = parser.at("^", "!") and SYNONYMS.get(builtin, builtin) in ("log", "Trace")
    if arguments[0].kind == "sum" and len(arguments[0].children) > 1 and not parser.policy.is_lenient:
        is_raised |= builtin == "exp" and parser.at("^")  # \exp(x - 1)^2
        is_raised |= builtin in ("log", "ln") and (_at_letter(parser) or parser.at("("))  # \log(1 - p)(1 - q)
    is_angle = (_at_letter(parser) or parser.at(r"\frac")) and arguments[0].kind == "sum"
    is_angle |= parser.peek(2 * parser.at(r"\frac")).value == "pi"
    is_multiple = is_angle and builtin in ("sin", "cos", "tan")
    if is_raised or (is_multiple and parser.peek().value != "e"):  # \cos(n + 1)x
        is_outside = parser.at("^") and parser.peek(1).value == "2" and builtin != "Trace"
        taken = f"what follows the bracket is {'outside' if is_outside else 'inside'} {name.value}"
        parser.policy.doubt(
            parser.peek(), f"it is not clear whether this is inside {name.value}", "Add brackets.", taken
        )
        if is_multiple:
            arguments = [product([arguments[0], parser.factor()], "**")]
        elif not is_outside:
            arguments = [parser.postfixed(arguments[0], parser.before(arguments[0]))]
    return name.make("builtin", builtin, *arguments, *more)


def _bare_argument(parser: "Parser", name: Node) -> Node:
    r"""\log n, \sin 2x or \cos \pi t. With more after it, where the argument ends is a guess."""
    start, is_braced = parser.peek(), parser.at("{")
    is_greedy = name.value in ("log", "ln", "exp")  # these often take a whole product, such as a density
    with parser.nested():
        factors = [parser.argument() if is_braced else parser.factor()]
        while not is_braced and factors[-1].value in ("pi", *"23456789") and _at_letter(parser):
            if is_greedy and _is_spaced(parser):
                break
            factors.append(parser.factor())
    is_next_function = parser.peek().kind == "word" or parser.at(r"\int", r"\sum")
    is_next_function &= not is_greedy or (parser.peek().value in ("log", "ln") and name.value != "exp")
    is_closed = is_braced and not (factors[0].kind == "number" and _at_letter(parser))  # \ln{2}x is printed as ln 2x
    is_own_divisor = len(factors) == 1 and factors[0].kind == "name" and parser.peek(1).value == factors[0].value
    is_labelled = parser.at("_", ahead=2) or (parser.at("^", ahead=2) and parser.peek(3).kind != "digit")
    is_divided = parser.at("/") and (is_labelled or not is_own_divisor)  # nobody means log(n/n)
    if is_divided or (is_braced and parser.at("^")) or (parser.at_factor() and not (is_next_function or is_closed)):
        message, taken = (
            f"it is not clear whether this is inside {name.value}",
            f"{name.value} ends at a space or a call",
        )
        parser.policy.doubt(parser.peek(), message, "Add brackets.", taken)
        takes_all = SYNONYMS.get(name.value, name.value) in ("Trace", "Determinant")
        while (takes_all and parser.at_factor()) or (
            _at_letter(parser) and factors[-1].kind != "call" and not _is_spaced(parser)
        ):
            factors.append(parser.factor())
    if is_braced and factors[0].kind == "sum" and len(factors[0].children) > 1 and not parser.at(")", ahead=-2):
        parser.policy.doubt(start, *UNSEEN_BRACES, is_toss_up=False)
    parser.open_end = parser.peek()
    return parser.spanned(product(factors, "*" * len(factors)), start)


def _is_spaced(parser: "Parser") -> bool:
    return "\\" in parser.peek().source[parser.peek(-1).end : parser.peek().start]


def _at_letter(parser: "Parser") -> bool:
    is_call = parser.policy.is_function(parser.peek().value) or (parser.policy.is_lenient and parser.at("(", ahead=1))
    return parser.at_factor() and parser.peek().kind == "letter" and not is_call


def with_subscript(parser: "Parser", first: Token, name: Node, below: list[Token], above: list[Token]) -> Node | None:
    r"""\log_2, O_p and \max_x."""
    if name.value == "log":
        node = _builtin(parser, name, parser.within(below, parser.sum))
        return parser.raised(node, name, above) if above else node
    if name.value in ("O", "o") and (spelling.label(below) or "").lower() in ("p", "pbb", "pr") and not above:
        return name.make("builtin", f"{name.value}_p", *parser.plain_arguments()) if parser.at_arguments() else None
    if name.value in series.EXTREMA:
        return series.extremum(parser, name, below, above)
    if name.value in FUNCTION_COMMANDS or name.value in ("O", "o"):
        parser.policy.unknown(name, f"{name.value} with a subscript cannot be checked")
    return None


def scaled_kernel(parser: "Parser", name: Node, below: list[Token], above: list[Token], primes: int) -> Node | None:
    """K_h(u) is K(u/h)/h."""
    policy = parser.policy
    is_defined = name.value == "K" and len(policy.parameters("K")) == 1 and not policy.is_count(below[0].value)
    if not (policy.is_kernel(name.value) or is_defined) or not (parser.at_arguments() or parser.point is not None):
        return None
    if (policy.is_lenient or is_defined) and not any(token.value in ("h", "b", "g", "lambda") for token in below):
        return None
    arguments = parser.bracketed()
    if any(
        token.sign == "," and not depth
        for token, depth in zip(arguments, brackets.depths(arguments, set()), strict=True)
    ):
        return None
    if is_defined and (own := policy.names_behind(name) & {token.value for token in below}):
        message = f"K is defined with {min(own)}, so this subscript could be a parameter or a bandwidth"
        raise name.error(message, "Leave the subscript out, or write the scaling out.")
    if policy.is_lenient and below[0].value == "lambda":  # it may be the parameter of a cumulant function
        policy.doubt(name, "", None, "K_h(u) is K(u/h)/h")
    else:
        policy.convention("K_h(u) is K(u/h)/h")
    width, (order, above) = parser.within(below, parser.sum), _order(parser, name, primes, above)
    (point,), _ = _given_arguments(parser, name)
    value = name.make("call", name.value, product([point, width], "*/"))
    if order:
        power = order.make("sum", "++", order, order.make("number", "1"))
        value, width = name.make("prime", None, value, order), width.make("power", None, width, power)
    value = product([value, width], "*/")
    return parser.raised(value, name, above) if above else value
