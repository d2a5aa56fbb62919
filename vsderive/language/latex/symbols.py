"""Names, with their accents and scripts, and the functions that they call."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from vsderive.functions import FUNCTIONS
from vsderive.language.builder import FORMS as BUILT_FORMS
from vsderive.language.functions import SYNONYMS
from vsderive.language.latex import sets
from vsderive.language.latex.tokens import ACCENTS, BRACKETS, FUNCTION_COMMANDS
from vsderive.language.names import GREEK
from vsderive.language.tree import Node, product

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser

# What these letters mean before a bracket, unless they are declared.
_CUSTOMARY = {"Gamma": "gamma", "zeta": "zeta", "B": "beta", "Phi": "pnorm", "phi": "dnorm", "O": "O", "o": "o"}
_INVERSES = {"sin": "asin", "cos": "acos", "tan": "atan", "sinh": "asinh", "cosh": "acosh", "tanh": "atanh"}
_INVERSES |= {"pnorm": "qnorm", "erf": "erfinv", "logit": "expit"}
_ROMAN = {"ii": "2", "iii": "3", "iv": "4", "vi": "6"}
ADD_BRACKETS = "Put brackets around all that it applies to."
_LABELS = {"*": "star", r"\star": "star", ",": "_"}


def named(parser: "Parser") -> Node:
    is_word = parser.peek().kind == "word"
    name = _stem(parser)
    primes, found = _primes(parser), parser.scripts()
    primes += _primes(parser)
    if not parser.at(*found):  # f_h'^2
        found |= parser.scripts()
    if _label(found.get("^", [])) == "star":
        name = _labelled(parser, name, "star")
        del found["^"]
    node = _subscripted(parser, name, found["_"]) if "_" in found else name
    if _label(found.get("^", [])) == "2" and node.kind == "name" and is_only_squared(parser, node.value):
        node = node.make("name", f"{node.value}2")
        del found["^"]
    if node.kind == "logarithm" or (node.kind == "name" and is_callable(parser, node, is_word)):
        return _application(parser, node, primes, found.get("^"))
    if node.kind == "name" and node.value == "I" and "I" not in parser.scope.names and sets.at_condition(parser):
        return sets.indicator_of(node, parser.arguments())
    node = _constant(parser, node) if node.kind == "name" else node
    for _ in range(primes):
        node = node.make("builtin", "Transpose", node)
    if "^" in found:
        node = parser.raised(node, name, found["^"])
        if parser.at("^"):
            raise parser.peek().error("a second superscript is ambiguous", "Add braces.")
    _skip_kernel(parser, name)
    return node


def is_only_squared(parser: "Parser", name: str) -> bool:
    """Whether this is the sigma of a declared sigma2, as in the derived results."""
    return name in GREEK and name != "pi" and name not in parser.scope.names and f"{name}2" in parser.scope.names


def variable(parser: "Parser") -> Node:
    """A name that is being bound or differentiated by."""
    if parser.peek().kind != "letter":
        raise parser.unexpected("a variable")
    name = parser.take()
    if parser.accept("_"):
        return _labelled(parser, name, _label(parser.argument_tokens()) or "?")
    return name.make("name", name.value)


def lone_function(parser: "Parser") -> Node | None:
    """A declared function, if its name is all that is left."""
    start = parser.index
    if parser.peek().kind in ("letter", "word") or parser.at(*ACCENTS):
        name = _stem(parser)
        if parser.accept("_"):
            name = _labelled(parser, name, _label(parser.argument_tokens()) or "?")
        if parser.peek().kind == "end" and parser.scope.is_function(name.value):
            return name.make("function", name.value)
    parser.index = start
    return None


def _stem(parser: "Parser") -> Node:
    token = parser.take()
    if token.value in ACCENTS:
        inside = parser.argument_tokens()
        stem = parser.within(inside, lambda: _accented(parser, ACCENTS[token.value]))
        return token.make("name", stem.value)
    return token.make("name", token.value if token.kind == "word" else _spelled_out(parser, token))


def _accented(parser: "Parser", accent: str) -> Node:
    if parser.peek().kind not in ("letter", "word"):
        raise parser.unexpected("a letter under the accent")
    stem = _stem(parser)
    name = stem.make("name", stem.value + accent)
    return _labelled(parser, name, _label(parser.argument_tokens()) or "?") if parser.accept("_") else name


def _spelled_out(parser: "Parser", first: Node) -> str:
    """Letters side by side are a product, unless together they are a known name, such as MSE or log."""
    run = [first.value]
    while len(first.value) == 1 and len(run) < 16 and (token := parser.peek(len(run) - 1)).kind == "letter":
        if token.position != first.position + len(run) or len(token.value) > 1:
            break
        run.append(token.value)
    known = parser.stems
    for length in range(len(run), 1, -1):
        word, is_product = "".join(run[:length]), known.issuperset(run[:length])
        if word in known and is_product:
            advice = rf"Write \mathrm{{{word}}} for the name, or put spaces between the factors."
            raise first.error(f"{word} could be one name or a product", advice)
        if word in known or (word in FUNCTION_COMMANDS and not is_product):
            parser.index += length - 1
            return word
    return str(first.value)


def _primes(parser: "Parser") -> int:
    count = 0
    while parser.accept("'"):
        count += 1
    return count


def _label(script: list[Node]) -> str | None:
    """A script as part of a name, if it is only letters and digits."""
    parts = [_LABELS.get(token.value, token.value) for token in script if token.value not in ("{", "}")]
    return "".join(parts) if 0 < len(parts) < 30 and all(part.isalnum() or part == "_" for part in parts) else None


def _labelled(parser: "Parser", name: Node, label: str) -> Node:
    """h_0 is the name h_0, or h0 where only that is declared."""
    usual, joined = f"{name.value}_{label}", name.value + label
    is_joined = usual not in parser.scope.names and joined in parser.scope.names
    return name.make("name", joined if is_joined else usual)


def _subscripted(parser: "Parser", name: Node, script: list[Node]) -> Node:
    scope, label = parser.scope, _label(script)
    whole = _labelled(parser, name, label) if label else None
    if whole and whole.value in scope.names:
        if indices := [token for token in script if token.value in parser.indices]:
            message = f"{whole.value} is declared as one name, so it does not change with {indices[0].value}"
            raise indices[0].error(message, f'Declare {name.value} as a "real sequence" instead.')
        return whole
    if name.value not in scope.names:
        if name.value == "log":
            return name.make("logarithm", "log", parser.within(script, parser.sum))
        if name.value == "I" and (sets.holds_condition(script) or sets.is_interval(script)):
            return sets.subscripted_indicator(parser, name, script)
        if name.value == "I":
            return name.make("builtin", "Identity", parser.within(script, parser.sum))
        if name.value in FUNCTION_COMMANDS or name.value in ("O", "o"):
            raise name.error(f"{name.value} with a subscript cannot be checked")
    if scope.takes_subscripts(name.value):
        if script and (script[0].value, script[-1].value) in BRACKETS.items():
            raise script[0].error("an order statistic cannot be checked", "Declare a sequence of its own for it.")
        return name.make("call", name.value, *parser.within(script, lambda: _indices(parser)).children)
    if [token.value for token in script] == ["+"]:
        return positive_part(name)
    if whole is None or any(token.value in parser.indices for token in script):
        raise name.error(f"{name.value} cannot take this subscript", f'Declare {name.value} as a "real sequence".')
    return whole


def _indices(parser: "Parser") -> Node:
    indices = [parser.sum()]
    while parser.accept(","):
        indices.append(parser.sum())
    if indices[0].kind == "product" and all(factor.kind == "name" for factor in indices[0].children):
        raise indices[0].error("this could be two indices or a product", r"Write i,j or i \cdot j.")
    return indices[0].make("tuple", None, *indices)


def is_callable(parser: "Parser", name: Node, is_word: bool = False) -> bool:
    if name.value in parser.scope.names or name.value in parser.indices:
        return parser.scope.is_function(name.value) and name.value not in parser.indices
    if name.value in _CUSTOMARY:
        return parser.at_arguments()
    is_builtin = name.value in FUNCTIONS or name.value in SYNONYMS or name.value in BUILT_FORMS
    return name.value in FUNCTION_COMMANDS or (is_word and is_builtin)


def _constant(parser: "Parser", name: Node) -> Node:
    """In print e is Euler's number and I the identity; E is an expectation, which has no value here."""
    if name.value in parser.scope.names or name.value in parser.indices:
        return name
    if name.value == "E":
        raise name.error("E is not declared", "Write an expectation as an integral or a sum, and Euler's number as e.")
    if name.value == "I":
        return name.make("builtin", "Identity")
    return name.make("constant", "E") if name.value == "e" else name


def _skip_kernel(parser: "Parser", name: Node) -> None:
    r"""R(K) and \mu_2(K) are the constants R and mu_2, where K is not a number that they could multiply."""
    is_constant = name.value in ("R", "mu", "nu", "kappa", "sigma")
    has_value = "K" in parser.scope.names and not parser.scope.is_function("K")
    if is_constant and not has_value and [parser.peek(ahead).value for ahead in range(3)] == ["(", "K", ")"]:
        parser.index += 3


def _application(parser: "Parser", name: Node, primes: int, script: list[Node] | None) -> Node:
    """f'(x), f^2(x), f^{(k)}(x), \\sin^{-1} x."""
    script = script or []
    while script and script[0].value in (r"\prime", "'"):
        primes, script = primes + 1, script[1:]
    values = [token.value for token in script]
    order = name.make("number", str(primes)) if primes else None
    if values[:1] == ["("] and values.count(")") == 1 and values[-1] == ")" and not primes:
        roman = _ROMAN.get("".join(values[1:-1]).lower()) if "i" not in {*parser.scope.names, *parser.indices} else None
        order, script = name.make("number", roman) if roman else parser.within(script, parser.sum), []
    call = called(parser, name)
    if values == ["-", "1"] and not primes:
        if call.kind != "builtin" or call.value not in _INVERSES:
            advice = rf"For the reciprocal, write {name.value}(x)^{{-1}}."
            raise name.error("this could be the inverse function or the reciprocal", advice)
        return call.make("builtin", _INVERSES[call.value], *call.children)
    node = name.make("prime", None, call, order) if order else call
    return name.make("power", None, node, parser.within(script, parser.sum)) if script else node


def called(parser: "Parser", name: Node) -> Node:
    """The function with the arguments that follow."""
    is_declared = parser.scope.is_function(name.value)
    if is_declared and not parser.at_arguments():
        example = f"{name.value}_i" if parser.scope.takes_subscripts(name.value) else f"{name.value}(x)"
        raise name.error(f"{name.value} is a function, and needs an argument", f"Write {example}.")
    if is_declared:
        return name.make("call", name.value, *parser.arguments(parameters=True))
    builtin = {"Tr": "Trace"}.get(name.value) or _CUSTOMARY.get(name.value, name.value)
    if parser.at_arguments():
        arguments = parser.arguments()
        is_raised = parser.at("^", "!") and SYNONYMS.get(builtin, builtin) in ("log", "Trace")
        is_multiple = builtin in ("sin", "cos", "tan") and arguments[0].kind == "sum" and _at_letter(parser)
        if is_raised or (is_multiple and parser.peek().value != "e"):  # \cos(n + 1)x
            raise parser.peek().error(f"it is not clear whether this is inside {name.value}", "Add brackets.")
    else:
        arguments = [_bare_argument(parser, name)]
    if builtin in ("O", "o") and parser.tending and len(arguments) == 1:
        arguments.append(parser.tending)
    return name.make("builtin", builtin, *arguments, *name.children)


def _bare_argument(parser: "Parser", name: Node) -> Node:
    r"""\log n, \sin 2x or \cos \pi t. With more after it, where the argument ends is a guess."""
    is_braced = parser.at("{")
    with parser.nested():
        factors = [parser.argument() if is_braced else parser.factor()]
        while not is_braced and factors[-1].value in ("pi", *"23456789") and _at_letter(parser):
            factors.append(parser.factor())
    is_next_function = parser.peek().kind == "word" or parser.at(r"\int", r"\sum")
    is_own_divisor = len(factors) == 1 and factors[0].kind == "name" and parser.peek(1).value == factors[0].value
    is_labelled = parser.at("_", ahead=2) or (parser.at("^", ahead=2) and parser.peek(3).kind != "digit")
    is_divided = parser.at("/") and (is_labelled or not is_own_divisor)  # nobody means log(n/n)
    if is_divided or (is_braced and parser.at("^")) or (parser.at_factor() and not (is_next_function or is_braced)):
        raise parser.peek().error(f"it is not clear whether this is inside {name.value}", "Add brackets.")
    return product(factors, "*" * len(factors))


def _at_letter(parser: "Parser") -> bool:
    return parser.at_factor() and parser.peek().kind == "letter" and not parser.scope.is_function(parser.peek().value)


def positive_part(node: Node) -> Node:
    return node.make("builtin", "Max", node, node.make("number", "0"))


FORMS: dict[str, Callable[["Parser"], Node]] = {**dict.fromkeys(ACCENTS, named), "𝟙": sets.indicator}
