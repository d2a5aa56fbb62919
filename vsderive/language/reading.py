"""Formulas, claims and chains of claims, from text or LaTeX."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from itertools import product
from math import prod

import sympy as sp

from vsderive.language import matrices, probability
from vsderive.language.builder import Builder, located
from vsderive.language.conditions import COMPARISONS
from vsderive.language.errors import FormulaError
from vsderive.language.latex.equations import parse_latex
from vsderive.language.latex.policy import Reach, Stops
from vsderive.language.lowering import ORDERS, Statement, is_matrix, lower
from vsderive.language.requirements import Requirement, requirements
from vsderive.language.scope import Scope
from vsderive.language.terms import TERMS, ZERO, Term, number
from vsderive.language.text import parse_text
from vsderive.language.tree import Node, spell
from vsderive.language.typesetting import typeset

Conditions = tuple[Node, ...]
_MOST_READINGS = 32
_BRACKET_THE_MEAN = "Add brackets, as in E[(...)^2] or (E[...])^2."
_ROUND_PERCENTAGE = re.compile(r"\d*0(\s|\\[,;! ])*\\?%")


@dataclass(frozen=True)
class Value:
    """A number or a matrix, and how it was read."""

    term: Term
    reading: str
    latex: str

    @property
    def expression(self) -> sp.Expr:
        return lower(self.term)

    @property
    def requires(self) -> tuple[Requirement, ...]:
        return requirements(self.term)


@dataclass(frozen=True)
class Claim:
    """`left relation right`, for all that the scope allows. `offset` is the place of the relation in `text`.

    The terms are the claim. `lhs` and `rhs` are what sympy makes of them, for the prover alone.
    """

    left: Term
    relation: str
    right: Term
    scope: Scope
    reading: str = ""
    text: str = ""
    offset: int = 0
    latex: str = ""
    doubt: str = ""  # a choice made in reading it, for which a failure is only suspect
    is_a_gap: bool = False  # it was ~= a printed number, and now bounds the distance from that
    density_of: str = ""  # the x of a right side pdf(law, x)
    others: tuple["Claim", ...] = ()  # the less usual readings of the same text
    advice: str = ""  # in such a reading, how to say which is meant

    @property
    def lhs(self) -> sp.Expr:
        return lower(self.left)

    @property
    def rhs(self) -> sp.Expr:
        return lower(self.right)

    @property
    def requires(self) -> tuple[Requirement, ...]:
        """The right side of "~" is a divisor, since that says that the ratio tends to 1."""
        is_ratio = self.relation in ("~", "~=") and self.scope.tendings and not self.right.has("law", "remainder")
        if is_ratio and any(part.value[0].__name__ in self.scope.random for part in self.right.parts("declared")):
            is_ratio = self.right.has("moment")  # of a random sum, the prover itself shows that it keeps away from 0
        return requirements(self.left, 1 / self.right if is_ratio and not is_matrix(self.right) else self.right)


def parse(text: str | None = None, *, latex: str | None = None, declare: Mapping[str, str] | None = None) -> sp.Basic:
    """The sympy expression or relation that a formula, in sympy's syntax or in LaTeX, stands for.

    A relation is left unevaluated, and a chain such as `a = b <= c` gives the conjunction of its steps.
    """
    if (text is None) == (latex is None):
        raise FormulaError("give a formula either as text or as latex=")
    scope = Scope(declare)
    tree = _tree(text if latex is None else latex, scope, latex is not None)  # type: ignore[arg-type]
    if not (steps := _steps(tree, scope)):
        return _value(tree, scope).expression
    relations = [_relation(claim_of(step, scope, given), scope) for step, given in steps]
    return relations[0] if len(relations) == 1 else sp.And(*relations, evaluate=False)


def _relation(claim: Claim, scope: Scope) -> sp.Basic:
    if claim.relation in ORDERS:
        relation = sp.Rel(claim.lhs, claim.rhs, claim.relation, evaluate=False)
    else:
        relation = Statement(sp.core.symbol.Str(claim.relation), claim.lhs, claim.rhs)
    conditions = claim.scope.assumptions[len(scope.assumptions) :]
    return sp.Implies(sp.And(*conditions), relation, evaluate=False) if conditions else relation


def read_value(text: str, scope: Scope, latex: bool = False) -> Value:
    return _value(_tree(text, scope, latex), scope)


def read_expression(text: str, scope: Scope, latex: bool = False) -> sp.Expr:
    return lower(Builder(scope).value(_tree(text, scope, latex)))


def read_chain(text: str, scope: Scope, latex: bool = False) -> list[Claim]:
    """Each step of `a = b <= c`, or of the body of an align environment."""
    reach = Reach()
    tree = parse_latex(text, scope, reach) if latex else parse_text(text)
    if not (steps := _steps(tree, scope)):
        Builder(scope).build(tree)
        raise FormulaError("a claim needs a relation", text, len(text.rstrip()), "Use ==, <=, >=, < or >.")
    for step, _ in steps:
        if step.value == "!=":
            raise step.error("a claim cannot say that two sides differ", "Claim Abs(a - b) > 0 instead.")
    claims = [claim_of(step, scope, given) for step, given in steps]
    for place, (step, _) in enumerate(steps if scope.random else ()):
        positions = [part.position for part in step.walk()]
        own = [position for position in reach.met if min(positions) <= position <= max(positions)]
        claims[place] = _with_other_reaches(claims[place], text, scope, place, reach.met, own)
    return claims


def _with_other_reaches(
    claim: Claim, text: str, scope: Scope, place: int, met: Mapping[int, Stops], own: list[int]
) -> Claim:
    """The step at this place in the text, with a reading for each way in which its `own` expectations may end."""
    if prod(len(met[position].possible) for position in own) > _MOST_READINGS:
        return replace(claim, doubt=f"But its expectations may end in too many ways to try. {_BRACKET_THE_MEAN}")
    usual, readings = {position: stops.usual for position, stops in met.items()}, {claim.reading}
    for stops in product(*(met[position].possible for position in own)):
        chosen = usual | dict(zip(own, stops, strict=True))
        if chosen == usual:
            continue
        with suppress(FormulaError):
            step, given = _steps(parse_latex(text, scope, Reach(chosen)), scope)[place]
            other = claim_of(step, scope, given)
            first, second = ({*each.left.parts("moment"), *each.right.parts("moment")} for each in (claim, other))
            # Whoever writes both E(X^2) and E(X)^2 means two things.
            is_merged = second < first and all(chosen[position] >= usual[position] for position in own)
            if other.reading not in readings and not is_merged:
                readings.add(other.reading)
                claim = replace(claim, others=(*claim.others, replace(other, advice=_BRACKET_THE_MEAN)))
    return claim


def read_claim(text: str, scope: Scope, latex: bool = False) -> Claim:
    first, *others = read_chain(text, scope, latex)
    if others:
        raise FormulaError("a claim has one relation", text, others[0].offset, "Check a chain as steps.")
    return first


def _tree(text: str, scope: Scope, latex: bool) -> Node:
    return parse_latex(text, scope) if latex else parse_text(text)


def _steps(tree: Node, scope: Scope, given: Conditions = ()) -> list[tuple[Node, Conditions]]:
    if tree.kind == "given":
        return _steps(tree.children[0], scope, tree.children[1:])
    if tree.kind == "and":
        steps = [_steps(part, scope, given) for part in tree.children]
        return [step for part in steps for step in part] if all(steps) else []
    if tree.kind == "call" and tree.value in COMPARISONS and tree.value not in scope.names and len(tree.children) == 2:
        return [(tree.make("compare", COMPARISONS[tree.value], *tree.children), given)]
    return [(tree, given)] if tree.kind == "compare" else []


def _value(tree: Node, scope: Scope) -> Value:
    builder = Builder(scope)
    term = builder.value(tree)
    with located(tree):
        requirements(term)
        return Value(term, *_shown(tree, builder))


def claim_of(step: Node, scope: Scope, given: Conditions = ()) -> Claim:
    """The claim that a "compare" node makes, under the conditions that follow it."""
    scope = scope.assuming(given) if given else scope
    builder = Builder(scope)
    builder.claimed = step
    with located(step):
        left, right = matrices.alike(builder, step.children)
        left, right = matrices.comparable(left, right, step.value, step)
        if (left.has("remainder") or right.has("remainder")) and (step.value != "==" or is_matrix(left)):
            raise step.error("a remainder belongs in an equation between numbers")
        probability.check_laws(left, step.value, right, step)
        probability.check_parameters(scope, Term("and", None, (left, right)), step)
        requirements(left, right)
        relation = step.value
        _check_sequences_move(scope, left, right, step)
        left_unit, unit = map(_last_place, step.children) if relation == "~=" else (None, None)
        is_left_rough = left_unit is not None and (unit is None or left_unit > unit)
        if left_unit and not (unit or right.free):
            left, right, unit = right, left, left_unit
        if scope.tendings and (left.has("declared") or not left.free.isdisjoint(scope.moving_with(()))):
            unit = None
        if unit and (unit < 1 or not left.free):
            if unit > 1 and abs(lower(right)) == unit:  # to one digit, 1000 stands for 950 to 1500
                right, unit = right * number(Fraction(49, 40)), unit * Fraction(11, 20)
            left, relation, right = TERMS.Abs(left - right), "<=", number(unit / 2)
        elif (
            relation == "~=" and scope.tendings and ZERO in (left, right) and probability.is_random(scope, left + right)
        ):
            left, relation, right = right if left is ZERO else left, "->p", ZERO  # no ratio to 0 tends to 1
        reading, latex = _shown(step, builder)
        if given:
            texts, typesets = zip(*(_shown(condition, builder) for condition in given), strict=True)
            reading, latex = f"{reading} for {', '.join(texts)}", rf"{latex} \quad \text{{for }} {', '.join(typesets)}"
        claim = Claim(left, relation, right, scope, reading, step.source, step.position, latex)
        claim = replace(claim, is_a_gap=(step.value, relation) == ("~=", "<="))
        if step.children[-1].value == "pdf" and step.children[-1].children:
            claim = replace(claim, density_of=spell(step.children[-1].children[-1]))
        has_decimal = any(part.kind == "number" and "." in part.value for part in step.walk())
        if claim.is_a_gap and is_left_rough:
            claim = replace(claim, doubt="But the other side may be the rough one. Put the rounded number last.")
        elif has_decimal and relation in ("~=", "~", "->") and not right.has("law"):
            claim = replace(claim, doubt="That takes the decimals as exact.")
        if claim.is_a_gap and any(_ROUND_PERCENTAGE.match(step.source, side.position) for side in _printed(step)):
            advice = "Write the number as a decimal, with the digits that are meant."
            rough = replace(claim, right=right * number(10), reading=f"{reading} to the nearest 10%", advice=advice)
            claim = replace(claim, others=(rough,))
        claim.lhs  # noqa: B018
        return claim


def _check_sequences_move(scope: Scope, left: Term, right: Term, step: Node) -> None:
    """A variable that is named h_n would stay fixed as n moves."""
    both = Term("and", None, (left, right))
    if step.value in ("~=", "~", "->", "->p", "->d") or both.has("remainder"):
        moving = {*map(str, scope.moving_in(both))}
        scope.check_subscripts(scope.names_behind(step) - moving - scope.random.keys(), moving, step)


def _printed(step: Node) -> list[Node]:
    """The digits of each side that is a printed number."""
    return [part for side in step.children if _last_place(side) for part in side.walk() if part.kind == "number"]


def _last_place(node: Node) -> Fraction | None:
    """The unit of the last digit of a printed number, such as -0.25 or 1.5*10**-3. None for any other formula."""
    if node.kind == "sum" and len(node.children) == 1:
        return _last_place(node.children[0])
    if node.kind == "product" and node.value == "**" and (unit := _last_place(node.children[0])):
        power = re.fullmatch(r"10\*\*\(?(-?\d{1,3})\)?", spell(node.children[1]))
        return power and unit * Fraction(10) ** int(power[1])
    if node.kind != "number":
        return None
    digits = Decimal(node.value) if "." in node.value else Decimal(node.value).normalize()  # 1000 has one digit
    return Fraction(10) ** int(digits.as_tuple().exponent)


def _shown(tree: Node, builder: Builder) -> tuple[str, str]:
    return spell(tree, builder.explicit), typeset(tree, builder.explicit, builder.knows)
