"""Declarations of what is random, and the assumptions that say how it is distributed."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

import sympy as sp

from vsderive.language import declarations, matrices, probability
from vsderive.language.builder import Builder, located
from vsderive.language.declarations import Declaration, DeclaredFunction, DeclaredMatrix, Variable, read_declaration
from vsderive.language.errors import FormulaError
from vsderive.language.expectation import RandomName, Rows
from vsderive.language.families import FAMILIES
from vsderive.language.lifting import applied_to, lift
from vsderive.language.lowering import lower
from vsderive.language.terms import ONE, Term
from vsderive.language.text import parse_text
from vsderive.language.tree import Node

if TYPE_CHECKING:
    from vsderive.language.scope import Scope

_SAMPLE = re.compile(r"\b(iid|i\.i\.d\.?)(?= |$)", re.IGNORECASE)
_RANDOM = re.compile(r"\brandom( variables?)?\b", re.IGNORECASE)
_LAW = re.compile(rf"({'|'.join(FAMILIES)}) ?\(.*\)", re.IGNORECASE)
_DENSITY = re.compile(r"with density (.+)")
_ALIKE = "the rows of a sample share one law, which cannot depend on their index"
_SPELLINGS = {name.lower(): name for name in FAMILIES}


def read_any_declaration(name: str, written: object) -> Declaration:
    """A random name is declared as a fixed one is, with "random" or "iid" among the words, or else by its law."""
    text = " ".join(written[:500].split()) if isinstance(written, str) else ""
    if text.lower() == "event":
        return replace(read_declaration(name, "integer in [0, 1]"), random="event")
    rest = _RANDOM.sub("", _SAMPLE.sub("", text)).strip()
    if rest == text and not _LAW.fullmatch(text):
        return read_declaration(name, written)
    rows: Rows = "iid" if _SAMPLE.search(text) else ""
    if re.search(r"\bsequence\b", rest):
        rows = rows or ("independent" if rest.startswith("independent") else "dependent")
        rest = re.sub(r"^independent\b|\bsequence\b", "", rest)
    rest, law = " ".join(rest.split()), None
    if match := _LAW.fullmatch(rest):
        law = replace(parse_text(rest), kind="builtin", value=_SPELLINGS[match[1].lower()])
    elif match := _DENSITY.fullmatch(rest):
        law = parse_text(match[1])
    if law and rows == "dependent":
        raise FormulaError(f"a law for {name} needs independent terms", text, 0, 'Write "iid" for "random sequence".')
    rows = "iid" if law and rows else rows
    try:
        declaration = read_declaration(name, "real" if law or not rest else rest)
    except FormulaError:
        declaration = Declaration("", "")
    is_number = declaration.noun in ("real", "integer") and declaration.quality != "nonzero"
    if not is_number and (rows or (declaration.noun, declaration.quality) != ("matrix", "general")):
        advice = 'Use "random", "iid random in [0, 1]", "random vector p", "iid with density f" or "Normal(mu, s**2)".'
        raise FormulaError(f"{name} cannot be declared as this", text, 0, advice)
    return replace(declaration, random=rows or "variable", law=law)


def declare_random(scope: "Scope", name: str, declaration: Declaration) -> list[Term]:
    """Enter the name in the scope. The result is what its law needs of its parameters."""
    builder, rows = Builder(scope), "" if declaration.random in ("variable", "event") else declaration.random
    law = _read_law(builder, declaration.law, bool(rows)) if declaration.law else None
    if law is not None and probability.is_vector_law(law):
        covariance = scope.matrices.get(str(law.args[2]))
        if covariance and covariance.kind in ("general", "symmetric", "invertible"):
            kind = "positive definite" if covariance.kind == "invertible" else "positive semidefinite"
            scope.matrices[covariance.symbol.name] = replace(covariance, kind=kind)
        scope.matrices[name] = DeclaredMatrix(sp.MatrixSymbol(name, *matrices.shape(law.args[1])))
    elif declaration.noun == "matrix":
        scope.matrices[name] = declarations.declare_matrix(name, declaration, builder)
    if name in scope.matrices:
        scope.random[name] = RandomName(scope.matrices[name].symbol, law=lower(law) if law else None)
        return []
    is_event = declaration.random == "event"
    if law is not None:
        integer, place = law.args[0].kind == "sum", declaration.parts[0]
        ends = tuple(place.make("ready", end) for end in law.args[0].args[2:])
        declaration = Declaration("integer" if integer else "real", "", ends, "[]" if integer else "()")
    with located(declaration.parts[0]):
        values = declarations.declare_variable(name, declaration, builder)
    head = values.symbol
    if rows:
        if any(symbol.name in scope.random for end in (values.low, values.high) for symbol in end.free_symbols):
            raise declaration.parts[0].error(f"the range of the sequence {name} cannot be random")
        head = sp.Function(name, **{fact: True for fact in _KEPT_FACTS if head.assumptions0.get(fact)})
        signs = bool(values.symbol.is_positive), bool(values.symbol.is_nonnegative)
        scope.functions[name] = DeclaredFunction(head, *signs, sequence=True)
    else:
        scope.variables[name] = values
    support = values.low, values.high, values.low_open, values.high_open, values.integer
    scope.random[name] = RandomName(head, rows, *support, law and lower(law), is_event)  # type: ignore[arg-type]
    return probability.parameter_needs(builder, law) if law else []


_KEPT_FACTS = ("real", "integer", "positive", "nonnegative", "negative", "nonpositive")


def _read_law(builder: Builder, node: Node, is_sample: bool) -> Term:
    scope = builder.scope
    if node.kind != "builtin":
        declared = scope.functions.get(node.value) if node.kind == "name" else None
        if declared is None or declared.density_on is None:
            raise node.error("this is not declared as a density", f'Declare {node.source} = "density on (-oo, oo)".')
        outcome = probability.law_variable(integer=False)
        parts = (applied_to(declared.function, (outcome,)), outcome, *map(lift, declared.density_on))
        return Term("law", "", (Term("integral", None, parts),))
    law = builder.build(node)
    calls = law.parts("declared")
    names = {symbol.name for symbol in law.free} | {call.value[0].__name__ for call in calls}
    if is_sample and any(call.free and scope.takes_subscripts(call.value[0].__name__) for call in calls):
        raise node.error(_ALIKE)
    is_plain = not is_sample and not probability.is_vector_law(law)
    if (not is_plain and names & scope.random.keys()) or (is_sample and probability.is_vector_law(law)):
        raise node.error("the law of a sample is that of a number, and like that of a vector it has fixed parameters")
    return law


def at_every_value(scope: "Scope", fact: Term, facts: list[Term]) -> Term:
    """E(Y, given=X == x) == m(x) defines a function. If x may be any value of X, it says E(Y, given=X) == m(X)."""
    givens = {given for moment in fact.parts("moment") for given in probability.givens(moment)}
    if len(givens) != 1 or (given := givens.pop()).value != "==" or given.args[1].kind != "variable":
        return fact
    subject, place = given.args
    record = scope.random.get(getattr(lower(subject), "name", ""))
    values = None if place.value.name in scope.random else scope.variables.get(place.value.name)
    if not record or not values or values.symbol != place.value or (values.integer and not record.integer):
        return fact
    ends = [(values.low, values.low_open, record.low, record.low_open)]
    ends += [(values.high, values.high_open, record.high, record.high_open)]
    if not all(own.is_infinite or (own == end and is_open <= lacks) for own, is_open, end, lacks in ends):
        return fact
    # The x_0 or the a of E(Y, given=X == a) == mu is one point.
    name, moments = place.value.name, fact.parts("moment")
    is_shown = place.value in fact.replaced(dict.fromkeys(moments, ONE)).free
    if not name.isalpha() or not (is_shown or name == record.head.name.lower()) or _is_particular(scope, place, facts):
        return fact
    if not all(given in probability.givens(moment) for moment in moments if place.value in moment.free):
        return fact
    whole = {part: part.with_args(*probability.operands(part), subject) for part in moments if given in part.args}
    return fact.replaced(whole).replaced({place: subject})


def _is_particular(scope: "Scope", place: Term, facts: list[Term]) -> bool:
    """Whether a law, a range or an assumption singles it out. One such as f(x) > 0 may be meant of every x too."""

    records: list[Variable | RandomName] = [*scope.variables.values(), *scope.random.values()]
    declared = sp.Tuple(*(part for each in records for part in (each.low, each.high, getattr(each, "law", None) or 0)))
    ties = (
        fact
        for fact in facts
        if not any(
            part.value == "==" and part.args[1] is place for m in fact.parts("moment") for part in probability.givens(m)
        )
    )
    pointwise = {call: ONE for fact in facts if fact.value != "==" for call in fact.parts("declared", "derivative")}
    return declared.has(place.value) or any(place.value in fact.replaced(pointwise).free for fact in ties)


def conjuncts(node: Node) -> list[Node]:
    return [each for part in node.children for each in conjuncts(part)] if node.kind == "and" else [node]


def assumed_law(node: Node) -> tuple[Node, Node] | None:
    """The two sides of an assumption such as X ~ Normal(0, 1)."""
    if node.kind == "compare" and node.value == "~" and node.children[1].kind in ("call", "builtin"):
        subject, law = node.children
        return (subject, replace(law, kind="builtin")) if law.value in FAMILIES else None
    return None


def with_law(meanings: dict, subject: Node, law: Node) -> dict:
    """The declarations, after an assumption has given a law to a random name."""
    name = _name_of(subject)
    known = meanings.get(name)
    if not isinstance(known, Declaration) or known.random not in ("variable", "iid") or known.law:
        raise subject.error("only a name that is declared random, and has no law yet, can be given one")
    if known.noun == "integer" or (known.noun == "real" and known.parts[0].source != "(-oo, oo)"):
        raise subject.error(f"{name} is declared with a range, which its law would replace", 'Declare it "random".')
    indices = {use.value for index in subject.children[-1:] for use in index.free_names()}
    if any(use.value in indices for use in law.free_names()):
        raise law.error(_ALIKE)
    return meanings | {name: replace(known, law=law)}


def _name_of(node: Node) -> str:
    """X, for X itself or a row of it."""
    if node.kind == "index" and len(node.children) == 2:
        return _name_of(node.children[0])
    return str(node.value) if node.kind == "name" or (node.kind == "call" and len(node.children) == 1) else ""


def is_independence(node: Node) -> bool:
    return node.kind in ("call", "builtin") and node.value == "independent"


def independence(scope: "Scope", node: Node) -> tuple[frozenset[str], ...]:
    """Groups of names that are mutually independent. Among samples, what holds of one row holds of all."""
    groups = [part.children if part.kind == "tuple" else (part,) for part in node.children]
    members = [member for group in groups for member in group]
    for member in members:
        if _name_of(member) not in scope.random:
            advice = "Write independent(X, Y), or independent((X, Y), Z) for a group."
            raise member.error("expected a name that is declared random", advice)
    rows = [member for member in members if member.kind != "name"]
    indices = {(row.children[-1].kind, row.children[-1].value, row.children[-1].children) for row in rows}
    if rows and (rows != members or len(indices) > 1 or any(scope.random[_name_of(r)].rows != "iid" for r in rows)):
        advice = "Different rows of samples are independent already."
        raise rows[0].error("independence is of whole names, or within one row of samples", advice)
    if len(groups) < 2 or len({*map(_name_of, members)}) < len(members):
        raise node.error("independence is of two or more different names")
    return tuple(frozenset(map(_name_of, group)) for group in groups)
