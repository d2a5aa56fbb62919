"""Derivatives in the notation of Leibniz, and primes on a bracket."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from vsderive.language.latex import calls, dots, integrals, spelling, symbols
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
    is_raised = any(token.value == "^" for token in above[1:2])
    # Each sigma^2 is a variance if the order above the line counts it once.
    counts_once = [token.value for token in above[2:5] if token.sign not in ("{", "}")][:1] == [str(len(orders))]
    variances = [each for each in orders if _is_variance(each) and (counts_once if is_raised else not orders[1:])]
    orders = tuple(_by_deviation(parser, each) if each in variances else each for each in orders)
    variable = orders[0].children[0]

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
    is_above = operand is not sign
    node = operand if is_above else _differentiated(parser, orders)
    if not variances:
        return _derivative(parser, sign, node, orders, is_above)
    return _by_variances(parser, sign, node, orders, [each.children[0] for each in variances])


def _by_variances(parser: "Parser", sign: Node, node: Node, orders: tuple[Node, ...], deviations: list[Node]) -> Node:
    """The chain rule divides by 2 sigma, and a bar puts its value into that factor too."""
    if node in _bars_to_apply_last(parser, node, orders):
        body, *place = node.children
        return node.make("builtin", "Subs", _by_variances(parser, sign, body, orders, deviations), *place)
    for each in orders:
        node, by = _derivative(parser, sign, node, (each,)), each.children[0]
        if by in deviations:
            node = product([node, by.make("number", "2"), by], "*//")
    return node


def _bars_to_apply_last(parser: "Parser", operand: Node, orders: tuple[Node, ...]) -> list[Node]:
    """Unless brackets close around it, a value is put in after the derivative is taken."""
    names = {order.children[0].value for order in orders} - {None}
    bars = [part for part in operand.walk() if part.value == "Subs" and part.children[1].value in names]
    return [] if parser.at(")", "]", r"\}", ahead=-1) else bars


def _is_variance(order: Node) -> bool:
    variable, power = order.children
    stem = variable.children[0] if variable.kind == "index" else variable
    return stem.value.startswith("sigma") and power.value == "2"


def _by_deviation(parser: "Parser", order: Node) -> Node:
    variable = order.children[0]
    variable = (
        variable.make("name", f"{variable.value}2") if symbols.is_only_squared(parser, variable.value) else variable
    )
    return order.make("tuple", None, variable, order.make("number", "1"))


def _without_brackets(below: list[Token]) -> list[Token]:
    r"""d(\sigma^2) is d\sigma^2, and d(\sigma^2)^2 is that twice."""
    if below[1].sign == "(" and [token.value for token in below if token.sign not in ("{", "}")][-3:] == [
        ")",
        "^",
        "2",
    ]:
        return 2 * [below[0], *below[2 : max(index for index, token in enumerate(below) if token.sign == ")")]]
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
    is_hessian = sum(token.value == mark for token in parser.tokens) == 2
    while parser.peek().value == mark:
        parser.take()
        variable = symbols.variable(parser, is_hessian)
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


def _differentiated(parser: "Parser", orders: tuple[Node, ...]) -> Node:
    is_later_term = parser.enclosure.is_later_term
    is_bracketed = parser.at("(", "[", r"\{")
    with parser.nested():
        integrals.check_closed(parser, run := parser.run())
    is_logarithm = run[0].value in ("log", "ln")  # a score, times its density
    # The derivative may end with its first call: in the product rule, in the chain rule, or where that is at a point.
    ends_with_call = run[0].kind == "call" and (
        is_later_term
        or parser.at("+", "-")
        or (_is_function_call(parser, run[0]) and bool(_hidden(parser, run[0], orders)))
        or any(dots.same(part, run[0]) for factor in run[1:] for part in factor.walk())
    )
    is_quadratic_form = parser.policy.is_lenient and run[0].value == "Transpose"
    if (
        ((is_bracketed or is_logarithm or ends_with_call) and len(run) > 1 and not is_quadratic_form)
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


def _is_function_call(parser: "Parser", node: Node) -> bool:
    return node.kind == "call" and not parser.policy.is_sequence(node.value)


def _hidden(parser: "Parser", operand: Node, orders: tuple[Node, ...]) -> list[Node]:
    """The variables of a derivative that its operand does not depend on."""
    shown = parser.policy.names_behind(operand)
    variables = {order.children[0].value: order.children[0] for order in orders if order.children[0].kind == "name"}
    return [variable for name, variable in variables.items() if name not in shown]


def _is_value_of(variable: Node, node: Node) -> bool:
    """As theta_0 and thetahat are of theta."""
    marked = rf"{variable.value}(?:{'|'.join(ACCENTS.values())}|0|_.+)+"
    return node.kind == "name" and bool(re.fullmatch(marked, node.value))


def _at_a_point(parser: "Parser", operand: Node, variable: Node, may_be_read: bool) -> tuple[Node, Node | None]:
    """dM(0)/dt is that of M(t), taken at 0. With no point, the operand is a constant."""
    uses = set(operand.free_names())
    called = [use for use in uses if _is_function_call(parser, use) and uses.issuperset(use.free_names())]
    is_value = may_be_read and operand.kind != "number" and (not uses or operand.value in ("pnorm", "dnorm", "qnorm"))
    if not (called or is_value or any(_is_value_of(variable, use) for use in uses)):
        return operand, None
    arguments = list(operand.children) if operand in called and may_be_read else []
    parameters = parser.policy.parameters(operand.value)
    places = [index for index, name in enumerate(parameters) if name == variable.value]
    places = places or [index for index, argument in enumerate(arguments) if _is_value_of(variable, argument)]
    places = places or [0] * (not parameters and [argument.kind for argument in arguments] == ["number"])
    if len(places) != 1 or places[0] >= len(arguments):
        message = f"this does not depend on {variable.value}, so it could be a constant or a derivative at a point"
        raise operand.error(message, rf"For a point, write f'(a) or \left. ... \right|_{{{variable.value}=a}}.")
    point, arguments[places[0]] = arguments[places[0]], variable
    return operand.make("call", operand.value, *arguments), point


def _derivative(parser: "Parser", sign: Node, operand: Node, orders: tuple[Node, ...], is_above: bool = False) -> Node:
    """The operand `is_above` the line, or after a nabla, where nobody puts a constant."""
    names = {order.children[0].value for order in orders} - {None}
    if evaluations := _bars_to_apply_last(parser, operand, orders):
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
    points = []
    for variable in [] if parser.policy.is_lenient else _hidden(parser, operand, orders):
        operand, point = _at_a_point(parser, operand, variable, is_above)
        points += [(variable, point)] if point else []
    node = sign.make("builtin", "diff", operand, *(orders if points else plain))
    for variable, point in points:
        if names & parser.policy.names_behind(point):
            raise point.error("this point depends on a variable of the derivative", r"Write \left. ... \right|_{x=a}.")
        node = sign.make("builtin", "Subs", node, variable, point)
    return node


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
    orders = (sign.make("tuple", None, variable, order),)
    return _derivative(parser, sign, _differentiated(parser, orders), orders, sign.value == r"\nabla")


FORMS: dict[str, Callable[["Parser"], Node]] = dict.fromkeys((r"\partial", r"\nabla"), _partial)
