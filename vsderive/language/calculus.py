"""The forms that bind a variable: integrals, sums, products, limits, derivatives and substitutions."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import sympy as sp

from vsderive.language import matrices, regression
from vsderive.language.lowering import is_matrix, lower
from vsderive.language.names import may_be_a_label
from vsderive.language.requirements import Range, Requirement, requirements
from vsderive.language.terms import ONE, ZERO, Term, total, variable
from vsderive.language.tree import Node

if TYPE_CHECKING:
    from vsderive.language.builder import Builder

_SUMS = ("Sum", "Product", "summation", "product")
_ORDERS = (sp.Gt, sp.Ge, sp.Lt, sp.Le)


def _variable_name(node: Node) -> str:
    if node.kind != "name":
        raise node.error("expected the name of a variable")
    return str(node.value)


@contextmanager
def _bound(builder: "Builder", name: str, is_seen_by_definitions: bool = True, **facts: bool) -> Iterator[Term]:
    """A new variable, which shares neither the identity nor the assumptions of another with its name."""
    place = builder.place
    facts = {"real": True} | {fact: True for fact, holds in facts.items() if holds}
    if builder.knows(name) or name in place.binders:  # the same index for the same depth makes equal formulas equal
        new = variable(sp.Dummy(name, dummy_index=len(place.binders), **facts))
    else:
        new = variable(sp.Symbol(name, **facts))
    with builder.inside(
        local=place.local | {name: new},
        bound=place.bound | {name: new} if is_seen_by_definitions else place.bound,
        parameters=place.parameters - {name},
        binders=(*place.binders, name),
    ):
        yield new


def _over_ranges(builder: "Builder", node: Node, kind: str) -> Term:
    discrete, ranges = kind != "integral", []
    with ExitStack() as stack:
        for bounds in reversed(node.children[1:]):  # the last range is the outermost
            if bounds.kind not in ("tuple", "list") or len(bounds.children) != 3:
                raise bounds.error("expected a variable with both its limits", "Write (x, low, high).")
            ends = list(map(builder.scalar, bounds.children[1:]))
            low, high = map(lower, ends)
            if discrete:
                _check_counting(bounds, low, high)
            signs = {"positive": low.is_positive, "nonnegative": low.is_nonnegative} if discrete else {}
            index = stack.enter_context(_bound(builder, _variable_name(bounds.children[0]), integer=discrete, **signs))
            extent = Range(index.value, low, high, "sum" if discrete else "integral")
            stack.enter_context(builder.inside(ranges=(*builder.place.ranges, extent)))
            ranges.append((index, *ends))
        term = builder.value(node.children[0])
        for place, bounds in enumerate(node.children[1:], 1):
            _check_implied_ends(bounds, node.make(node.kind, node.value, *node.children[:place]))
            _check_names_stay(builder, bounds.children[0], node.children[0], discrete)
            _check_untied(builder, bounds.children[0], total(term, *(end for _, *ends in ranges for end in ends)))
        is_finite_sum = kind == "sum" and not any(lower(end).is_infinite for _, *ends in ranges for end in ends)
        if discrete:
            _check_entries_end(node, term, ranges)
        if not is_finite_sum or matrices.shape(term) == (1, 1):
            term = matrices.as_scalar(term, node.children[0])
    for parts in reversed(ranges):
        term = Term(kind, None, (term, *parts))
    return term


def _check_entries_end(node: Node, body: Term, ranges: list[tuple[Term, ...]]) -> None:
    places = [place for part in body.parts("matrix") if part.value == "entry" for place in part.args[1:]]
    for index, *ends in ranges:
        if any(lower(end).is_infinite for end in ends) and any(index.value in place.free for place in places):
            raise node.error("this runs on for ever, but a matrix has a last entry", "Give both its limits.")


def _check_implied_ends(bounds: Node, inside: Node) -> None:
    """With y in (0, x), the integral over y cannot stand outside that over x."""
    bound = {name.value for part in inside.walk() for name in part.binds()}
    implied = {str(symbol) for end in bounds.children if end.kind == "ready" for symbol in end.value.free_symbols}
    if name := min(bound & implied, default=None):
        message = f"the range of {bounds.children[0].value} depends on {name}, which is bound inside it"
        raise bounds.error(message, "Give each its limits.")


def _check_names_stay(builder: "Builder", name: Node, body: Node, is_an_index: bool = False) -> None:
    """a_n cannot stay fixed while n changes, nor a sequence x while x_1 does, nor p while q = 1 - p does."""
    scope = builder.scope
    used = scope.names_behind(body, frozenset([*builder.place.local, name.value]))
    indexed = (each for each in used if not may_be_a_label(name.value, each, each in scope.functions, is_an_index))
    scope.check_subscripts(indexed, [name.value], name)
    if (
        (stem := name.value.rpartition("_")[0]) in used
        and scope.takes_subscripts(stem)
        and name.value not in scope.names
    ):
        raise name.error(f"{name.value} is a term of {stem}, but {stem} would be held fixed here", "Rename it.")
    if name.value not in scope.definitions or scope.is_function(name.value):
        return
    sources = scope.names_behind(scope.definitions[name.value].body) & scope.names - scope.definitions.keys()
    if sources > {"mu", "sigma"}:  # in (x - mu)/sigma it is x that moves
        sources -= {"mu", "sigma"}
    if held := min(sources & used, default=None):
        message = f"{name.value} is defined by {held}, but {held} would be held fixed here"
        raise name.error(message, f"Define {held} by {name.value} instead. If this is another variable, rename it.")


def _check_counting(bounds: Node, low: sp.Expr, high: sp.Expr) -> None:
    for end, node in zip((low, high), bounds.children[1:], strict=True):
        if not (end.is_integer or end.is_infinite or isinstance(end, sp.floor | sp.ceiling)):
            raise node.error("this limit is not known to be an integer", 'Declare it an "integer", or use floor(...).')
    if (high - low + 1).is_extended_negative:
        raise bounds.error("these limits are reversed", "Put the lower limit first.")


def _limit(builder: "Builder", node: Node) -> Term:
    body, tending, target = node.children[:3]
    name, end = _variable_name(tending), builder.scalar(target)
    point = lower(end)
    side = _side(builder, node, point)
    builder.explicit[node] = node.make("builtin", "Limit", body, tending, target)
    if not point.is_infinite:
        builder.explicit[node] = node.make("builtin", "Limit", body, tending, target, node.make("string", side))
    declared = builder.scope.variables.get(name)
    integer = bool(point.is_infinite) and (_counts_terms(body, name) or bool(declared and declared.integer))
    positive = point.is_extended_positive or (point.is_zero and side == "+")
    negative = point.is_extended_negative or (point.is_zero and side == "-")
    with (
        _bound(builder, name, integer=integer, positive=positive, negative=negative) as moving,
        builder.inside(ranges=(*builder.place.ranges, Range(moving.value, point, point, "limit"))),
    ):
        term = builder.scalar(body)
    _check_names_stay(builder, tending, body, True)
    _check_declarations_stay(builder, tending, {declared.symbol} if declared else set(), term)
    return Term("limit", side, (term, moving, end))


def _check_declarations_stay(builder: "Builder", name: Node, moving: set[sp.Symbol], body: Term) -> None:
    """A matrix cannot stay fixed while its size changes, nor a density while its support does."""
    if held := builder.scope.shaped_by(moving, body):
        message = f"the declaration of {held} depends on {name.value}, but {held} would be held fixed here"
        raise name.error(message, "If this is another variable, give it another name.")


def _check_untied(builder: "Builder", name: Node, body: Term, may_name_a_point: bool = False) -> None:
    """Other variables stay fixed while this one changes, which "y == x**2" or "p + q == 1" would seem to deny.

    An equation with this variable alone on its left may only say where a derivative is taken.
    """
    if (declared := builder.scope.variables.get(name.value)) is None:
        return
    equations = [fact for fact in builder.scope.facts if fact.value == "=="]
    if may_name_a_point and declared.symbol in body.free:
        equations = [each for each in equations if each.args[0].free != {declared.symbol}]
    moving = {declared.symbol}
    for _ in equations:
        moving |= {symbol for each in equations for symbol in _moved_by(each, moving, body)}
    _check_declarations_stay(builder, name, moving, body)
    if tied := min(map(str, moving & body.free - {declared.symbol}), default=None):
        message = f"{tied} is assumed to move with {name.value}, but would be held fixed here"
        point = f' To say where the derivative is taken, assume "{name.value} == ...".' * may_name_a_point
        raise name.error(message, f"Give {tied} under define.{point}")


def _moved_by(equation: Term, moving: set[sp.Symbol], body: Term) -> frozenset[sp.Symbol]:
    """The variable that it defines; or else the only one outside the body; or else those inside."""
    (left, right), others = equation.args, equation.free - moving
    if left.kind == "variable" and right.free & moving:
        return left.free
    if equation.free.isdisjoint(moving) or left.has("declared", "moment") or right.has("moment"):
        return frozenset()
    if right.kind == "variable" and left.kind != "variable":
        return right.free if left.free & moving else others & body.free
    spare = others - body.free
    return frozenset() if len(spare) > 1 or right.has("declared") else spare or others


def _side(builder: "Builder", node: Node, point: sp.Expr) -> str:
    """As written; else the one side that is declared or assumed; else sympy's default, from above."""
    written = node.children[3] if len(node.children) == 4 else None
    if written and (written.kind != "string" or written.value not in ("+", "-", "+-")):
        raise written.error('the direction of a limit is "+", "-" or "+-"')
    if written and written.value != "+-":
        return str(written.value)
    declared = builder.scope.variables.get(node.children[1].value)
    if declared and point in (declared.low, declared.high):
        return "+" if point == declared.low else "-"
    for fact in (each for each in builder.scope.assumptions if isinstance(each, _ORDERS)):
        if declared and {fact.gts, fact.lts} == {declared.symbol, point}:
            return "+" if fact.lts == point else "-"
    return "+-" if written else "+"


def _counts_terms(body: Node, name: str) -> bool:
    """Whether it is a limit of a sum, and so a whole number. Under floor(...) it need not be."""
    sums = [node for node in body.walk() if node.kind in ("call", "builtin") and node.value in _SUMS]
    for bounds in (bounds for node in sums for bounds in node.children[1:]):
        rounded = {part for call in bounds.walk() if call.value in ("floor", "ceiling", "ceil") for part in call.walk()}
        if any(use.value == name and use not in rounded for use in bounds.free_names()):
            return True
    return False


def _subs(builder: "Builder", node: Node) -> Term:
    if len(node.children) == 4:
        return _end_of_bar(builder, node)
    body, *pair = node.children
    names, points = (part.children if part.kind in ("tuple", "list") else (part,) for part in pair)
    if len(names) != len(points):
        raise node.error("Subs needs as many values as variables")
    term = builder.substituting(dict(zip(map(_variable_name, names), map(builder.value, points), strict=True)), body)
    for name in names:
        _check_names_stay(builder, name, body)
        _check_untied(builder, name, term)
    return term


def _end_of_bar(builder: "Builder", node: Node) -> Term:
    """In [G]_a^b, the value of G at an end; or, where it has none, its limit from between the ends."""
    body, name, end, towards = node.children
    if towards.kind != "towards":
        raise node.error("Subs takes 3 arguments here, not 4")
    plain = node.make("builtin", "Subs", body, name, end)
    value = _subs(builder, plain)
    if not any(_surely_fails(builder, need) for need in requirements(value)):
        builder.explicit[node] = plain
        return value
    gap = lower(builder.scalar(towards.children[0])) - lower(builder.scalar(end))
    side = "+" if _is_nonnegative(builder, gap) else "-" if _is_nonnegative(builder, -gap) else None
    if side is None:
        message = "there is only a limit at this end, and it is not clear from which side"
        raise end.error(message, r"Assume which end is the lower, as in a < b, or write \lim with its side.")
    limit = node.make("builtin", "Limit", body, name, end, node.make("string", side))
    builder.explicit[node] = limit
    return _limit(builder, limit)


def _surely_fails(builder: "Builder", need: Requirement) -> bool:
    """Whether a divisor, or the like, is 0 for all values of the variables."""
    where = need.where
    applies = _is_nonnegative(builder, where.gts - where.lts) if isinstance(where, _ORDERS) else where == sp.true
    if need.need != "nonzero" or not applies:
        return False
    return bool(sp.expand(sp.numer(sp.together(need.expression)), multinomial=False) == 0)


def _is_nonnegative(builder: "Builder", gap: sp.Expr) -> bool:
    """Whether the signs of its symbols show that, with at most one assumption, declared interval or range."""
    scope = builder.scope
    facts = [
        *scope.assumptions,
        *(lower(each) for declared in scope.variables.values() for each in declared.conditions),
    ]
    margins = [fact.gts - fact.lts for fact in facts if isinstance(fact, _ORDERS)]
    for extent in builder.place.ranges:
        if extent.kind != "limit" and (extent.kind == "sum" or (extent.high - extent.low).is_extended_nonnegative):
            margins += [extent.symbol - extent.low, extent.high - extent.symbol]
    return any((gap - margin).is_extended_nonnegative for margin in (0, *margins))


def _diff(builder: "Builder", node: Node) -> Term:
    body, *rest = node.children
    first = rest[0].children[0] if rest and rest[0].kind == "tuple" and rest[0].children else next(iter(rest), None)
    if first and first.kind == "name" and first.value in builder.scope.matrices and is_matrix(builder.value(first)):
        return _by_matrix(builder, node, first)
    if not (orders := _orders(builder, rest)):
        raise node.error("say which variable to differentiate by", "Write diff(f(x), x).")
    points = {name.value: builder.scalar(name) for name, _ in orders if _needs_stand_in(builder, name)}
    with ExitStack() as stack:
        stand_ins = {}
        for name, point in points.items():
            is_seen = name not in builder.place.local or builder.place.bound.get(name) is point
            stand_ins[stack.enter_context(_bound(builder, name, is_seen, positive=lower(point).is_positive))] = point
        term = builder.scalar(body)
        if term.has("remainder"):
            raise body.error("a remainder says nothing of its derivative", "Claim the derivative's own remainder.")
        for each, order in orders:
            if not (lower(order).is_integer and lower(order).is_nonnegative):
                raise node.error("the order of a derivative must be a nonnegative integer")
            _check_names_stay(builder, each, body)
            _check_untied(builder, each, term, may_name_a_point=True)
            by = _differentiable(builder, each)
            term = Term("derivative", None, (term, by, by, order))
    for stand_in, point in stand_ins.items():
        is_last = term.args[1] is stand_in and term.args[2] is stand_in
        term = term.with_args(
            *((term.args[0], stand_in, point, term.args[3]) if is_last else (term, stand_in, point, ZERO))
        )
    if stand_ins and any(item.need == "smooth" and item.expression == 0 for item in requirements(term)):
        raise node.error("this derivative is taken at a kink, where it may not exist; write it as a Limit")
    return term


def _by_matrix(builder: "Builder", node: Node, name: Node) -> Term:
    """A gradient, which has the shape of the vector or the matrix; or, by a vector twice, the Hessian."""
    body, *rest = node.children
    written = [part.value for each in rest for part in (each.children if each.kind == "tuple" else (each,))]
    order = {(name.value,): 1, (name.value, "1"): 1, (name.value, "2"): 2, (name.value,) * 2: 2}.get(tuple(written))
    declared, point = builder.scope.matrices[name.value], builder.value(name)
    if order is None or (order == 2 and declared.symbol.cols != 1):
        raise node.error("only a gradient, or the Hessian by one vector, can be taken here")
    if declared.kind not in ("general", "invertible"):
        raise name.error(
            f"conventions differ on a derivative by a matrix that is {declared.kind}", "Declare it general."
        )
    x, place = (
        variable(sp.MatrixSymbol(f"{name.value} {len(builder.place.binders)}", *declared.symbol.shape)),
        builder.place,
    )
    with builder.inside(binders=(*place.binders, name.value)):
        term = builder.substituting({name.value: x}, body)
    if matrices.shape(term) not in ((), (1, 1)):
        raise body.error(
            "conventions differ on the derivative of a vector or a matrix by another", "Take that of a number."
        )
    result = term = matrices.as_scalar(term, body)
    for _ in range(order):
        result = regression.by_matrix(result, x)
    return Term("beside", None, (result, term)).replaced({x: point})


def _needs_stand_in(builder: "Builder", name: Node) -> bool:
    """A parameter or an integer is put in after differentiating. So is a variable that another name's value holds."""
    value, place = builder.scalar(name), builder.place
    others = (term for names in (place.local, place.bound) for other, term in names.items() if other != name.value)
    is_held = value.kind == "variable" and any(value.value in term.free for term in others)
    return name.value in place.parameters or bool(lower(value).is_integer) or is_held


def _orders(builder: "Builder", arguments: list[Node]) -> list[tuple[Node, Term]]:
    """The variables and orders of diff(e, x, y), diff(e, x, 2) or diff(e, (x, 2))."""
    orders: list[tuple[Node, Term]] = []
    for previous, argument in zip([None, *arguments], arguments, strict=False):
        if argument.kind == "tuple" and len(argument.children) == 2:
            _variable_name(argument.children[0])
            orders.append((argument.children[0], builder.scalar(argument.children[1])))
        elif previous and previous.kind == "name" and _is_order(builder, argument):
            orders.append((orders.pop()[0], builder.scalar(argument)))
        else:
            _variable_name(argument)
            orders.append((argument, ONE))
    return orders


def _is_order(builder: "Builder", argument: Node) -> bool:
    if argument.kind != "name":
        return True
    value = lower(builder.scalar(argument))
    if value.is_integer and not (value.is_number and argument.value not in builder.place.parameters):
        advice = f"Write diff(f, (x, {argument.value})) for an order, or one diff inside another."
        raise argument.error("this could be an order or a second variable", advice)
    return bool(value.is_Integer)


def _differentiable(builder: "Builder", name: Node) -> Term:
    term = builder.build(name)
    is_defined = name.value in builder.scope.definitions and name.value not in builder.place.local
    if term.kind != "variable" or is_defined:
        raise name.error(f"{name.value} is not a variable, so nothing can be differentiated by it")
    return term


def prime(builder: "Builder", node: Node) -> Term:
    """f''(g): the derivative of f, taken at g."""
    call, order = node.children
    if len(call.children) != 1:
        raise node.error("a prime needs a function of one argument", "Write diff(f(x, y), x).")
    stand_in = node.make("name", "_t")  # no user can write this name, so it captures nothing
    at_stand_in = call.make(call.kind, call.value, stand_in)
    derivative = node.make("builtin", "diff", at_stand_in, node.make("tuple", None, stand_in, order))
    point = builder.scalar(call.children[0])
    if point.kind == "variable" and call.children[0].kind == "name":
        builder.explicit[node] = node.make("builtin", "diff", call, node.make("tuple", None, call.children[0], order))
    return builder.substituting({stand_in.value: point}, derivative)


FORMS: dict[str, Any] = {
    "Integral": (partial(_over_ranges, kind="integral"), 2, 9),
    "Sum": (partial(_over_ranges, kind="sum"), 2, 9),
    "Product": (partial(_over_ranges, kind="product"), 2, 9),
    "Limit": (_limit, 3, 4),
    "diff": (_diff, 1, 20),
    "Subs": (_subs, 3, 4),
}
