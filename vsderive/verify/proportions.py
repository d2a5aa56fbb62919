"""`a propto b` as an equation: a(x) b(x') = a(x') b(x), for a variable x that the claim does not name."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from vsderive.language import Claim, lower
from vsderive.language.probability import hidden_parameters
from vsderive.language.terms import variable
from vsderive.verify.probability.names import random_names
from vsderive.verify.prover import Context, simplified

_PLACES = (sp.S.One, sp.S.Half, sp.Integer(2), sp.S.NegativeOne, sp.S.Zero)


def as_equations(claim: Claim) -> dict[str, Claim]:
    """One for each variable that may be meant, by its name.

    There is none if a side is 0 or a matrix, or if a moment would not move with its parameter.
    """
    if any(lower(side) == 0 or lower(side).is_Matrix for side in (claim.left, claim.right)):
        return {}
    if hidden_parameters(claim.scope, claim.left + claim.right) & {*map(str, claim.left.free | claim.right.free)}:
        return {}
    return {symbol.name: _in_variable(claim, symbol) for symbol in _candidates(claim)}


def are_nonzero(claim: Claim, name: str) -> bool:
    """Whether, whatever the other variables are, each side is shown to be nonzero for some value of this one.

    Multiplying across says nothing of a side that is 0 throughout.
    """
    context, symbol = Context.of(claim.scope), claim.scope.variables[name].symbol
    if claim.left.has("moment") or claim.right.has("moment"):
        return False
    conditions = [each for each in context.conditions_around([symbol]) if each.has(symbol)]
    places = [at for at in _PLACES if at.is_integer or not symbol.is_integer]
    allowed = [at for at in places if all(context.holds(each.xreplace({symbol: at})) for each in conditions)]

    def is_nonzero(side: sp.Expr) -> bool:
        values = (simplified(each, context) for each in (side, *(side.subs(symbol, at) for at in allowed)))
        return any(not value.has(sp.nan, sp.zoo) and context.is_nonzero(value) for value in values)

    return is_nonzero(claim.lhs) and is_nonzero(claim.rhs)


def _candidates(claim: Claim) -> list[sp.Symbol]:
    """A random variable, if there is one; else a real one before an integer, and a base before an exponent."""
    scope, both = claim.scope, claim.left + claim.right
    shared = (claim.left.free & claim.right.free) or both.free
    symbols = [each.symbol for each in scope.variables.values() if each.symbol in shared]
    if both.has("moment"):
        symbols = [symbol for symbol in symbols if symbol.name not in scope.random]
    bases = {symbol for part in claim.right.parts("pow") if part.args[1].free for symbol in part.args[0].free}
    for is_likelier in (lambda s: s.name in scope.random, lambda s: not s.is_integer, bases.__contains__):
        symbols = list(filter(is_likelier, symbols)) or symbols
    return symbols


def _in_variable(claim: Claim, symbol: sp.Symbol) -> Claim:
    scope, other = claim.scope, sp.Symbol(f"{symbol.name}'", **symbol.assumptions0)
    change = {variable(symbol): variable(other)}
    ranges = [
        each for declared in scope.variables.values() if declared.symbol != symbol for each in declared.conditions
    ]
    facts = [*scope.facts, *(each.replaced(change) for each in (*scope.facts, *ranges) if symbol in each.free)]
    is_random = any(term.has("moment") for term in (claim.left, claim.right, *facts))
    random = scope.random if is_random or random_names(scope, claim.left, claim.right) - scope.variables.keys() else {}
    wider, declared = scope.restated(facts, random, scope.independence), scope.variables[symbol.name]
    conditions = tuple(each.replaced(change) for each in declared.conditions)
    wider.variables[other.name] = replace(declared, symbol=other, conditions=conditions)
    left, right = claim.left * claim.right.replaced(change), claim.left.replaced(change) * claim.right
    return replace(claim, left=left, relation="==", right=right, scope=wider)
