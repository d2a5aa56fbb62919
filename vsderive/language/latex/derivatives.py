"""Derivatives in the notation of Leibniz, and primes on a bracket."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from vsderive.language.latex import calls, dots, spelling, symbols
from vsderive.language.latex.tokens import Token
from vsderive.language.latex.vocabulary import ACCENTS, RELATIONS
from vsderive.language.tree import Node, product

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser


def leibniz(parser: "Parser", sign: Node, above: list[Token], below: list[Token]) -> Node | None:
    r"""The derivative that a fraction such as \frac{d^2}{dx^2} or \frac{\partial f(x, y)}{\partial x} stands for."""
    mark = above[0].value if above else None
    if mark not in ("d", r"\partial") or len(below) < 2 or below[0].value != mark:
        return None
    if below[1].kind != "letter" and below[1].sign not in (*ACCENTS, "("):
        return None
    below = _without_brackets(below)
    orders = parser.within(below, lambda: _variables(parser, mark)).children
    variable, order = orders[0].children
    is_first = not any(token.value == "^" for token in above[1:2])
    is_deviation = (variable.children[0] if variable.kind == "index" else variable).value.startswith("sigma")
    if by_variance := len(orders) == 1 and is_deviation and order.value == "2" and is_first:
        if symbols.is_only_squared(parser, variable.value):
            variable, by_variance = variable.make("name", "sigma2"), False
        orders = (variable.make("tuple", None, variable, order.make("number", "1")),)

    def top() -> Node:
        parser.take()
        total = parser.argument() if parser.accept("^") else sign.make("number", "1")
        if dots.excess(total, *(order.children[1] for order in orders)) != 0:
            raise total.error("the orders above and below the line differ")
        if function := symbols.lone_function(parser):
            return function
        return sign if parser.peek().kind == "end" else parser.product()

    operand = parser.within(above, top)
    is_variable = operand.kind == "name" and operand.value in parser.policy.variables
    if is_variable and operand.value not in [order.children[0].value for order in orders]:
        advice = f'Declare {operand.value} as a "real function", or define it.'
        raise operand.error(f"{operand.value} is declared as a variable, so it depends on no other", advice)
    if mark in parser.policy.variables and above[0].kind == "letter" and operand is not sign:
        by = parser.policy.variables.get(variable.value)
        is_constant = operand.kind != "function" and all(use.value != variable.value for use in operand.free_names())
        if (by and by.integer) or is_constant:
            raise sign.error("d is declared, so this could be a quotient", r"For a derivative, write \mathrm{d}.")
    if operand.kind == "function":
        operand = _with_arguments(parser, operand, orders, mark)
    derivative = _derivative(parser, sign, _differentiated(parser) if operand is sign else operand, orders)
    # By the chain rule, the derivative by sigma**2 is that by sigma over 2 sigma.
    return product([derivative, order, variable], "*//") if by_variance else derivative


def _without_brackets(below: list[Token]) -> list[Token]:
    r"""d(\sigma^2) is d\sigma^2."""
    return [below[0], *below[2:-1]] if (below[1].sign, below[-1].sign) == ("(", ")") else below


def slashed(parser: "Parser") -> Node | None:
    r"""The derivative that df(x)/dx or \partial^2 g(x, y)/\partial x \partial y stands for."""
    sign, start = parser.peek(), parser.index
    is_mark = parser.at(r"\partial", "d") or (sign.value == "d" and "d" not in parser.policy.names)
    if not is_mark or parser.at("_", ahead=1) or (parser.enclosure.integrals and sign.value == "d"):
        return None
    slash = next(parser.ahead("/", "+", "-", sign.value, *RELATIONS, start=1), 0)
    if not (slash and parser.at("/", ahead=slash) and parser.peek(slash + 1).value == sign.value):
        return None
    parser.index += slash + 1
    while parser.peek().value == sign.value and parser.peek(1).kind == "letter":
        parser.index += 2
        parser.scripts()
    above, below = parser.tokens[start : start + slash], parser.tokens[start + slash + 1 : parser.index]
    if derivative := leibniz(parser, sign, above, below):
        return derivative
    raise sign.error("this derivative names no variable", r"Write \frac{\partial f(x)}{\partial x}.")


def primed(parser: "Parser", node: Node, sign: Node) -> Node:
    """(m(x) f(x))' is a derivative, if only one variable could be meant. A prime on a matrix is its transpose."""
    uses = node.free_names()
    terms = [use for use in uses if use.kind == "call" and parser.policy.is_sequence(use.value)]
    called = [use for use in uses if use.kind == "call" and use not in terms]
    indices = {index.value for term in terms for index in term.free_names()}
    arguments = [use for use in uses if use.value not in indices]
    if called:  # a letter outside the calls is a constant only if it looks like one
        inside = {use.value for call in called for use in call.free_names()}
        others = () if parser.policy.is_lenient else {use.value for use in uses} - set("abcChkmnp")
        arguments = [use for use in arguments if use.value in inside or use.value in others]
    variables = {use.value: use for use in arguments if use.kind == "name" and use.value != "pi"}
    may_be_matrix = any(use.kind == "name" and parser.policy.may_be_matrix(use.value) for use in uses)
    if may_be_matrix or any(
        part.value in ("Matrix", "Identity") or part.kind in ("tuple", "list") for part in (node, *node.children)
    ):
        return sign.make("builtin", "Transpose", node)
    if len(variables) != 1 and not called and parser.policy.is_lenient:
        parser.policy.doubt(sign, "", None, "a prime on a bracket with no function in it is a transpose")
        return sign.make("builtin", "Transpose", node)
    if len(variables) != 1:
        raise sign.error("it is not clear which variable this prime differentiates by", r"Write \frac{d}{dx}.")
    return sign.make("builtin", "diff", node, *variables.values())


def primed_name(parser: "Parser", node: Node) -> Node:
    """A' is a transpose. Where nothing says that it is a matrix, x' is another variable."""
    base, *indices = node.children if node.kind == "index" else (node,)
    if not parser.policy.is_lenient or base.kind != "name" or parser.policy.is_matrix(base.value):
        return node.make("builtin", "Transpose", node)
    name = spelling.labelled(parser, base, "prime")
    return node.make("index", node.value, name, *indices) if indices else name


def _variables(parser: "Parser", mark: str) -> Node:
    orders = []
    while parser.peek().value == mark:
        parser.take()
        variable = symbols.variable(parser)
        order = parser.argument() if parser.accept("^") else variable.make("number", "1")
        if order.value == "T":
            raise order.error("a derivative by a row cannot be checked")
        orders.append(variable.make("tuple", None, variable, order))
    return orders[0].make("tuple", None, *orders)


def _with_arguments(parser: "Parser", function: Node, orders: tuple[Node, ...], mark: str) -> Node:
    r"""df/dx is of f(x); \frac{\partial m}{\partial x}(x, y) names its arguments."""
    variables = [order.children[0] for order in orders]
    if parser.at("("):
        call = calls.called(parser, function)
        names = [argument.value for argument in call.children if argument.kind == "name"]
        if len(set(names)) == len(call.children) and all(variable.value in names for variable in variables):
            return call
    elif mark == "d" and len(variables) == 1:
        return function.make("call", function.value, *variables)
    elif parser.policy.is_lenient:
        return function.make("name", function.value)
    raise function.error(
        f"the arguments of {function.value} are not clear", f"Write {function.value}(x) above the line."
    )


def _differentiated(parser: "Parser") -> Node:
    is_bracketed = parser.at("(", "[", r"\{")
    with parser.nested():
        run = parser.run()
    is_logarithm = run[0].value in ("log", "ln")  # a score, times its density
    is_product_rule = run[0].kind == "call" and parser.at("+")  # d/dx f(x) g(x) + f(x) d/dx g(x)
    is_quadratic_form = parser.policy.is_lenient and run[0].value == "Transpose"
    if (
        ((is_bracketed or is_logarithm or is_product_rule) and len(run) > 1 and not is_quadratic_form)
        or parser.at("*", "/")
        or any(f.value == "diff" for f in run[1:])
    ):
        place = run[1] if len(run) > 1 else parser.peek()
        message = "it is not clear whether the derivative reaches this far"
        parser.policy.doubt(
            place, message, symbols.ADD_BRACKETS, "a derivative takes the factors that stand side by side"
        )
    parser.open_end = parser.peek()
    return product(run, "*" * len(run))


def _derivative(parser: "Parser", sign: Node, operand: Node, orders: tuple[Node, ...]) -> Node:
    names = {order.children[0].value for order in orders} - {None}
    evaluations = [part for part in operand.walk() if part.value == "Subs" and part.children[1].value in names]
    if evaluations and not parser.at(")", "]", r"\}", ahead=-1):  # the value is put in after the derivative is taken
        if evaluations[0] is not operand:
            raise evaluations[0].error("it is not clear how far back this bar reaches", r"Put \left. where it starts.")
        body, *place = operand.children
        return operand.make("builtin", "Subs", _derivative(parser, sign, body, orders), *place)
    plain = [order.children[0] if order.children[1].value == "1" else order for order in orders]
    bases = {part.children[0] for part in operand.walk() if part.kind == "index"}
    parts = [part for part in operand.walk() if part not in bases]
    is_shown = all(any(dots.same(part, order.children[0]) for part in parts) for order in orders)
    is_shown &= not any(part.kind == "name" and parser.policy.is_function(part.value) for part in parts)
    if parser.policy.is_lenient and not is_shown and operand.kind != "number":
        # In dy/dx, y depends on x without showing it. Read as a derivative, this would be 0.
        return sign.make("call", "d(_)/d(" + ",".join("_" * len(plain)) + ")", operand, *plain)
    return sign.make("builtin", "diff", operand, *plain)


def _partial(parser: "Parser") -> Node:
    r"""\partial_x^2 f(x), or the gradient \nabla_v g."""
    sign, found = parser.take(), parser.scripts()
    if "_" not in found or (sign.value == r"\nabla" and "^" in found):
        example = r"\nabla_v g(v)" if sign.value == r"\nabla" else r"\frac{\partial f(x)}{\partial x}"
        parser.policy.unknown(sign, "this derivative names no variable", f"Write {example}.")
        scripts = [parser.within(script, parser.sum) for script in found.values()]
        with parser.nested():
            return sign.make(
                "call", sign.value + "".join(f"{place}{{_}}" for place in found) + "(_)", *scripts, parser.factor()
            )
    variable = parser.within(found["_"], lambda: symbols.variable(parser))
    order = parser.within(found["^"], parser.sum) if "^" in found else sign.make("number", "1")
    return _derivative(parser, sign, _differentiated(parser), (sign.make("tuple", None, variable, order),))


FORMS: dict[str, Callable[["Parser"], Node]] = dict.fromkeys((r"\partial", r"\nabla"), _partial)
