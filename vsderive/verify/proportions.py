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
    """One for each variable that may be meant, by its name, the likeliest first.

    There is none if a side is 0 or a matrix, or if a moment would not move with its parameter.
    """
    if any(lower(side) == 0 or lower(side).is_Matrix for side in (claim.left, claim.right)):
        return {}
    if hidden_parameters(claim.scope, claim.left + claim.right) & {*map(str, claim.left.free | claim.right.free)}:
        return {}
    shared = _shared(claim)
    kernel = _in_every_factor(claim, shared)
    possible = [*likeliest(claim), *_narrowed(claim, shared), *(kernel or shared)]
    if set(sp.Mul.make_args(claim.rhs)) <= set(sp.Mul.make_args(claim.lhs)):
        possible += shared  # only a normalising factor is dropped, so the variable need not be in all the others
    return {symbol.name: _in_variable(claim, symbol) for symbol in dict.fromkeys(possible)}


def likeliest(claim: Claim) -> list[sp.Symbol]:
    """The variables in which it may be proved. A slip in one of them leaves it true in many others."""
    shared = _shared(claim)
    kernel = _in_every_factor(claim, shared)
    return [symbol for symbol in _narrowed(claim, shared) if symbol in kernel or not kernel]


def is_joint(claim: Claim, name: str) -> bool:
    """Whether a factor of the right side lacks this variable, so that a slip in another could hide there."""
    if name == claim.density_of:
        return False  # a whole density keeps its constant, and names its variable
    factors = _factors(claim.rhs)
    if not set(factors) <= set(_factors(claim.lhs)):
        powers = (each.as_base_exp() for each in sp.Mul.make_args(sp.expand_power_base(claim.rhs)))
        spread = (sp.exp(sp.expand_mul(power)) if base.is_number else base**power for base, power in powers)
        factors = [factor for each in spread for factor in _factors(each)]
    return any(name not in map(str, factor.free_symbols) for factor in factors)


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


def _shared(claim: Claim) -> list[sp.Symbol]:
    scope, both = claim.scope, claim.left + claim.right
    shared = (claim.left.free & claim.right.free) or both.free
    symbols = [each.symbol for each in scope.variables.values() if each.symbol in shared]
    if both.has("moment"):
        symbols = [symbol for symbol in symbols if symbol.name not in scope.random]
    return [symbol for symbol in symbols if symbol.name in scope.random] or symbols


def _in_every_factor(claim: Claim, symbols: list[sp.Symbol]) -> list[sp.Symbol]:
    """Those of which the right side is a kernel, with no constant left to drop."""
    factors = _factors(claim.rhs)
    return [symbol for symbol in symbols if all(symbol in factor.free_symbols for factor in factors)]


def _factors(side: sp.Expr) -> list[sp.Expr]:
    """Those that hold a variable. An exponential gives the terms of its exponent."""
    factors = (each for each in sp.Mul.make_args(side) if each.free_symbols)
    return [part for each in factors for part in (sp.Add.make_args(each.exp) if isinstance(each, sp.exp) else (each,))]


def _narrowed(claim: Claim, symbols: list[sp.Symbol]) -> list[sp.Symbol]:
    """A real variable before an integer, and a base before an exponent."""
    bases = {symbol for part in claim.right.parts("pow") if part.args[1].free for symbol in part.args[0].free}
    for is_likelier in (lambda s: not s.is_integer, bases.__contains__):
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
