"""E, Var, Cov and P, named distributions and their densities, as terms.

kind      value                      parts
moment    "E", "Var" or "Cov"        the one operand, or the two of Cov; then what is given
sample    a sample's name            its last row, if only the rows up to that were named
branches                             as for "cases", which is what it is inside a moment
law       a family's name, or ""     the sum or integral of the density over the support, then the parameters
"""

import re
from collections.abc import Iterable, Iterator, Set
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.language import expectation as nodes
from vsderive.language import matrices
from vsderive.language.conditions import condition
from vsderive.language.families import FAMILIES, NORMAL_VECTOR_DENSITY
from vsderive.language.lifting import lift, lifts
from vsderive.language.lowering import is_matrix, lower, lowers
from vsderive.language.requirements import Requirement, requirements, requires
from vsderive.language.terms import BINDERS, INFINITY, ONE, TERMS, TRUE, ZERO, Term, compared, variable
from vsderive.language.text import parse_text
from vsderive.language.tree import Node

if TYPE_CHECKING:
    from vsderive.language.builder import Builder
    from vsderive.language.scope import Scope

_LAW_VARIABLE = 10**6 + 2


def operands(moment: Term) -> tuple[Term, ...]:
    return moment.args[: 1 + (moment.value == "Cov")]


def givens(moment: Term) -> tuple[Term, ...]:
    return moment.args[1 + (moment.value == "Cov") :]


def chance_of(*events: Term) -> Term:
    """The probability that they all happen."""
    event = Term("and", None, events) if events[1:] else events[0]
    return Term("moment", "E", (Term("branches", None, (ONE, event, ZERO, TRUE)),))


def _moment(builder: "Builder", node: Node, name: str) -> Term:
    written = [child for child in node.children if child.kind != "keyword"]
    keywords = [child for child in node.children if child.kind == "keyword"]
    if any(keyword.value != "given" for keyword in keywords) or len(keywords) > 1:
        raise keywords[-1].error(f"{name} takes one given=", "For several, write given=(X, Z).")
    if not written or (len(written) > 1 + (name == "Cov") and name != "P"):
        raise node.error(f"{name} takes {'one or two quantities' if name == 'Cov' else 'one quantity'}")
    if name == "P":
        if node.kind == "call" and any(_has_a_bare_bar(node, event) for event in written):
            raise node.error('a bar inside P may mean "given" or "or"', "Write P(A, given=B), or P(A or B).")
        parts = list(chance_of(*(condition(builder, child) for child in written)).args)
    else:
        parts = [_operand(builder, child, is_centred=name != "E") for child in written]
    if len({is_matrix(part) for part in parts}) > 1:
        raise node.error("this is the covariance of a number with a vector", "Take two numbers, or two vectors.")
    kind = "E" if name in ("E", "P") else "Var" if len(parts) == 1 else "Cov"
    listed = [keyword.children[0] for keyword in keywords]
    listed = list(listed[0].children) if listed and listed[0].kind == "tuple" else listed
    term = Term("moment", kind, (*parts, *(_given(builder, child) for child in listed)))
    _check_random_names(builder, term, node)
    return term.rewritten(lambda part: Term("branches", None, part.args) if part.kind == "cases" else part)


def _has_a_bare_bar(call: Node, event: Node) -> bool:
    """As P(A | B) and P((X > 0) | (Y > 0)) have. The latter is a union only in a second pair of brackets."""
    text = call.source[call.position : event.children[-1].position + 1] if event.kind == "or" else ""
    depths = (text.count("(", 0, at) - text.count(")", 0, at) for at, sign in enumerate(text) if sign == "|")
    return 1 in depths or bool(re.search(r"[^)\s]\s*\||\|\s*[^(\s]", text))


def _operand(builder: "Builder", node: Node, is_centred: bool) -> Term:
    term = builder.value(node)
    if matrices.shape(term) == (1, 1):
        return matrices.as_scalar(term, node)
    if is_centred and is_matrix(term) and matrices.shape(term)[1] != 1:
        raise node.error(f"a variance is of a number or a column, but this is {matrices.describe(term)}")
    return term


def _given(builder: "Builder", node: Node) -> Term:
    record = builder.scope.random.get(node.value) if node.kind == "name" else None
    if record and record.rows and node.value not in builder.place.local:
        return Term("sample", node.value, tuple(map(builder.scalar, node.children)))
    return builder.build(node)


def _has_random_name(scope: "Scope", names: Set[str]) -> bool:
    definitions = (scope.definitions[name] for name in names & scope.definitions.keys())
    uses = ({use.value for use in each.body.free_names(frozenset(each.parameters))} for each in definitions)
    return not names.isdisjoint(scope.random) or any(_has_random_name(scope, each) for each in uses)


def _check_random_names(builder: "Builder", term: Term, node: Node) -> None:
    random = builder.scope.random
    if not random and (term.free or term.has("declared")):
        advice = 'Declare what is random, for example as X = "random" or X = "iid random".'
        raise node.error("nothing is declared to be random", advice)
    arguments = {name: value for name, value in builder.place.local.items() if str(value) != name}
    written = {use.value for use in node.free_names()}
    # In F(x) = P(X <= x), x is a number. In mse(T) = E((T - mu)**2), T must be what is random.
    numbers = {name: arguments[name] for name in written - random.keys() if name in arguments}
    is_mixed = _has_random_name(builder.scope, written - numbers.keys())
    _check_varied(builder.scope, term, arguments, numbers.values() if is_mixed else (), node)
    if term.has("remainder", "law"):
        raise node.error("a remainder or a distribution cannot stand under an expectation")
    for part in term.parts("declared"):
        function, orders = part.value
        if function.__name__ in random and (orders != (0,) or not lower(part.args[0]).is_integer):
            raise node.error(f"the sample {function.__name__} takes one index, which is an integer")


@lowers("moment")
def _lower_moment(term: Term) -> sp.Expr:
    first, last = operands(term)[0], operands(term)[-1]
    if term.value == "E":
        return nodes.expectation(lower(first), map(lower, givens(term)))
    return nodes.covariance(lower(first), lower(last), map(lower, givens(term)))


@lifts(*nodes.EXPECTATIONS)
def _lift_moment(node: Any) -> Term:
    return Term("moment", "E", (lift(node.body), *map(lift, node.given)))


@requires("moment")
def _moment_requires(term: Term) -> Iterable[Requirement]:
    """What its operands require matters only where the given conditions hold."""
    where = sp.And(*(given for given in map(lower, givens(term)) if not isinstance(given, sp.Expr)))
    yield from requirements(*givens(term))
    yield from (replace(item, where=item.where & where) for item in requirements(*operands(term)))
    yield Requirement(lower(term), "finite", term)


@lowers("sample")
def _lower_sample(term: Term) -> sp.Expr:
    return nodes.WholeSample(term.value)


@lifts(nodes.WholeSample)
def _lift_sample(node: nodes.WholeSample) -> Term:
    return Term("sample", node.name)


@lowers("branches")
def _lower_branches(term: Term) -> sp.Expr:
    return nodes.Branches(*map(lower, term.args))


@lifts(nodes.Branches)
def _lift_branches(node: nodes.Branches) -> Term:
    return Term("branches", None, tuple(map(lift, node.args)))


@requires("branches")
def _branches_require(term: Term) -> Iterable[Requirement]:
    return requirements(Term("cases", None, term.args))


@cache
def _formula(text: str) -> Node:
    """A family's formula, in which no declaration hides a built-in name."""

    def fixed(node: Node) -> Node:
        kind = "builtin" if node.kind == "call" else "constant" if node.value in ("pi", "oo") else node.kind
        return replace(node, kind=kind, children=tuple(map(fixed, node.children)))

    return fixed(parse_text(text))


def _written_out(builder: "Builder", law: Term, text: str, **more: Term) -> Term:
    parameters = dict(zip(FAMILIES[law.value].parameters, law.args[1:], strict=True))
    return builder.substituting(parameters | more, _formula(text))


def law_variable(integer: bool) -> Term:
    return variable(sp.Dummy("x", dummy_index=_LAW_VARIABLE, **{"integer" if integer else "real": True}))


def is_vector_law(law: Term) -> bool:
    return bool(law.value) and is_matrix(law.args[1])


def parameter_needs(builder: "Builder", law: Term) -> list[Term]:
    """The condition on its parameters under which a law is one."""
    return [_written_out(builder, law, FAMILIES[law.value].needs)] if law.value and not is_vector_law(law) else []


def _law(builder: "Builder", node: Node) -> Term:
    family, parameters = FAMILIES[node.value], list(map(builder.value, node.children))
    if node.value == "Normal" and any(matrices.shape(part) not in ((), (1, 1)) for part in parameters):
        size = matrices.shape(parameters[1])[:1]
        if size and parameters[0] is ZERO:
            parameters[0] = matrices.operation("ZeroMatrix", lift(size[0]), ONE)
        if list(map(matrices.shape, parameters)) != [(*size, 1), size * 2]:
            raise node.error("a normal vector has a column as its mean, and a square covariance matrix of that size")
        return Term("law", node.value, (ZERO, *parameters))
    parameters = [matrices.as_scalar(*pair) for pair in zip(parameters, node.children, strict=True)]
    law, outcome = Term("law", node.value, (ZERO, *parameters)), law_variable(family.integer)
    if lower(parameter_needs(builder, law)[0]) == sp.false:
        raise node.error(f"{node.value}({', '.join(family.parameters)}) needs {family.needs}")
    ends = [_written_out(builder, law, text) for text in (family.low, family.high)]
    if family.integer and not all(lower(end).is_integer or lower(end).is_infinite for end in ends):
        raise node.error(f"the values of {node.value} must end at integers", 'Declare the parameter an "integer".')
    density = _written_out(builder, law, family.density, x=outcome)
    return law.with_args(Term("sum" if family.integer else "integral", None, (density, outcome, *ends)), *parameters)


@lowers("law")
def _lower_law(term: Term) -> sp.Expr:
    total, *parameters = term.args
    parts = (ZERO, law_variable(False), -INFINITY, INFINITY) if total is ZERO else total.args
    density, outcome, low, high = map(lower, parts)
    name = sp.core.symbol.Str(term.value)
    return nodes.Law(name, sp.Tuple(*map(lower, parameters)), sp.Lambda(outcome, density), low, high)


@requires("law")
def _law_requires(term: Term) -> Iterable[Requirement]:
    return requirements(*term.args[1:])


def _pdf(builder: "Builder", node: Node) -> Term:
    law = builder.build(node.children[0])
    if law.kind != "law":
        raise node.children[0].error("expected a distribution", "Write pdf(Normal(mu, v), x).")
    if is_vector_law(law):
        size = lift(matrices.shape(law.args[1])[0])
        return _written_out(builder, law, NORMAL_VECTOR_DENSITY, x=builder.value(node.children[1]), d=size)
    place, (density, outcome, low, high) = builder.scalar(node.children[1]), law.args[0].args
    inside = [compared(place, sign, end) for sign, end in ((">=", low), ("<=", high)) if not lower(end).is_infinite]
    if FAMILIES[law.value].integer and not lower(place).is_integer:
        inside.append(compared(place, "==", TERMS.floor(place)))
    value = density.replaced({outcome: place})
    declared = (
        builder.scope.random.get(getattr(lower(place), "name", "")) if place.kind in ("variable", "declared") else None
    )
    if (
        declared
        and str(place) not in builder.place.local
        and declared.law
        and (declared.low, declared.high, declared.integer) == (lower(low), lower(high), FAMILIES[law.value].integer)
    ):
        return value
    if inside := [part for part in inside if lower(part) != sp.true]:
        return Term("cases", None, (value, Term("and", None, tuple(inside)), ZERO, TRUE))
    return value


def _independent(builder: "Builder", node: Node) -> Term:
    raise node.error("independence can only be assumed", 'Give it alone, as in assume=["independent(X, Y)"].')


def _parameter_names(scope: "Scope", expression: sp.Basic, seen: frozenset[str] = frozenset()) -> set[str]:
    """Those on which the laws and ranges of its random variables depend, however indirectly."""
    names = {part.name for part in expression.atoms(sp.Symbol, sp.MatrixSymbol, AppliedUndef)} & scope.random.keys()
    names -= seen  # a density's own variable may have the name of its sample
    records = (scope.random[name] for name in names)
    laws = sp.Tuple(*(part for record in records for part in (record.low, record.high, record.law) if part is not None))
    return {symbol.name for symbol in laws.free_symbols} | (
        _parameter_names(scope, laws, seen | names) if names else set()
    )


def law_parameters(scope: "Scope", term: Term) -> set[str]:
    """The names on which the declarations and assumptions make the laws in its moments depend."""
    parameters = set[str]()
    for moment in term.parts("moment"):
        parameters |= _parameter_names(scope, lower(moment))
        for fact in (fact for fact in scope.facts if fact.has("moment") or is_random(scope, fact)):
            # A symbol inside an assumed moment is a parameter too, unless it is an index or this moment shows it.
            inside = {symbol for each in fact.parts("moment", "declared") for symbol in each.free}
            shown = {symbol for symbol in inside if symbol.is_integer or symbol in moment.free}
            given = {symbol for each in fact.parts("moment") for part in givens(each) for symbol in part.free}
            parameters |= {symbol.name for symbol in fact.free - shown - given}
    parameters -= scope.random.keys()
    ties = [
        {symbol.name for symbol in fact.free} for fact in scope.facts if fact.value == "==" and not fact.has("moment")
    ]
    while wider := set[str]().union(*(tie for tie in ties if tie & parameters)) - parameters - scope.random.keys():
        parameters |= wider
    return parameters


def fixed_givens(scope: "Scope", moment: Term) -> list[Term]:
    return [given for given in givens(moment) if not is_random(scope, given)]


def hidden_parameters(scope: "Scope", term: Term) -> set[str]:
    """The names on which its moments depend without showing them. To put values for these would miss the moments."""
    parameters = law_parameters(scope, term)
    for moment in Term("and", None, (term, *scope.facts)).parts("moment") if term.has("moment") else ():
        # To be given x says that the law depends on x. The i of a design point x[i] only numbers the row.
        calls = Term("and", None, operands(moment)).parts("declared")
        indices = {symbol for call in calls if call.value[0].__name__ in scope.random for symbol in call.free}
        for given in fixed_givens(scope, moment):
            parameters |= {symbol.name for symbol in (given.free - indices if given.kind == "declared" else given.free)}
    return parameters


def outside_moments(term: Term) -> Iterator[Term]:
    """The parts through which the term depends on the outcome."""
    if term.kind == "moment":
        yield from (part for part in givens(term) if isinstance(lower(part), sp.Expr))
    elif not term.has("moment"):
        yield term
    else:
        for part in term.args:
            yield from outside_moments(part)


def is_random(scope: "Scope", term: Term) -> bool:
    parts = (
        each for part in outside_moments(term) for each in (*part.free, *map(lower, part.parts("declared", "sample")))
    )
    return any(getattr(part, "name", "") in scope.random for part in parts)


def cannot_vary(scope: "Scope", term: Term, names: Iterable[str], values: Iterable[Term]) -> str:
    """Why these values cannot be put for these names in the moments of the term, or ""."""
    if hidden := hidden_parameters(scope, term).intersection(names):
        return f"{min(hidden)} is a parameter of a law, and cannot vary around an expectation"
    captured = (value for value in values if term.has("moment") and is_random(scope, value))
    return next(
        (f"{value} is random, so an expectation that it is put into would average it too" for value in captured), ""
    )


def _check_varied(scope: "Scope", moment: Term, names: Iterable[str], values: Iterable[Term], node: Node) -> None:
    if reason := cannot_vary(scope, moment, names, values):
        advice = 'Write an integral or a sum with pdf(...), or given=X == x. For a limit, assume "n -> oo".'
        raise node.error(reason, advice)


def check_parameters(scope: "Scope", term: Term, node: Node) -> None:
    for binder in term.parts(*BINDERS) if scope.random and term.has("moment") else ():
        body, bound, *ends = binder.args
        for moment in body.parts("moment"):
            if bound.value in moment.free and bound.value.name in scope.random:
                message = f"{bound.value.name} is random inside an expectation, so it cannot vary around one"
                raise node.error(message, "Vary another name, as in E(Y, given=X == x).")
            is_put_in = bound.value in moment.free and binder.kind != "integral"
            _check_varied(scope, moment, [bound.value.name], ends if is_put_in else (), node)


def check_laws(left: Term, relation: str, right: Term, node: Node) -> None:
    is_law = right.kind == "law" and relation in ("~", "->d")
    if is_law and is_vector_law(right) != is_matrix(left):
        raise node.error(f"this is the law of a vector, but the left side is {matrices.describe(left)}")
    if left.has("law") or any(part.has("law") for part in (right.args if is_law else [right])):
        raise node.error("a distribution stands alone, after ~ or ->d", "Its density at x is pdf(Normal(mu, v), x).")


FORMS: dict[str, Any] = {
    **{name: (partial(_moment, name=name), 1, 20) for name in ("E", "Var", "Cov", "P")},
    **{name: (_law, len(family.parameters), len(family.parameters)) for name, family in FAMILIES.items()},
    "pdf": (_pdf, 2, 2),
    "independent": (_independent, 0, 100),
}
