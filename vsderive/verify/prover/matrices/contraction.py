"""A sum over all the rows of a matrix, as a product: that of row(X, i).T*row(X, i) is X.T*X."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from vsderive.language.lowering import MatrixSum
from vsderive.language.regression import Unit
from vsderive.verify.prover.core import Ask, Goal, NoProof, Proof, by_subgoals
from vsderive.verify.prover.core.expressions import MATRICES

Word = list[sp.Expr]
Product = tuple[sp.Expr, list[Word], Word]  # a number, the words under traces, and the word that is left open


def by_contraction(goal: Goal, ask: Ask) -> Proof | None:
    """Over all i, the unit vectors e_i add up to the vector of ones, and e_i*e_i.T to the identity."""
    lhs, rhs = (_contracted(side) for side in (goal.lhs, goal.rhs))
    if (lhs, rhs) == (goal.lhs, goal.rhs):
        return None
    return by_subgoals(ask, [replace(goal, lhs=lhs, rhs=rhs)], "sums over rows", "Each is a product of matrices.")


def _contracted(e: sp.Basic) -> sp.Basic:
    if not e.has(sp.Sum, MatrixSum) or not e.has(*MATRICES):
        return e
    if isinstance(e, sp.Sum):
        *inner, bounds = e.limits
        return _total(_contracted(sp.Sum(e.function, *inner) if inner else e.function), *bounds)
    if isinstance(e, MatrixSum):
        return _total(_contracted(e.args[0]), *e.args[1:])
    return e.func(*map(_contracted, e.args))


def _total(body: sp.Expr, index: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Expr:
    unit = Unit(high - low + 1, index - low)
    terms = [_over_units(product, unit) for product in _products(body, index)]
    if any(index in term.free_symbols for term in terms) or any(term.is_Matrix != body.is_Matrix for term in terms):
        raise NoProof
    return sum(terms[1:], terms[0])


def _products(e: sp.Expr, index: sp.Symbol) -> list[Product]:
    """Multiplied out, as far as it depends on the index."""
    if index not in e.free_symbols or isinstance(e, Unit) or (isinstance(e, sp.Transpose) and isinstance(e.arg, Unit)):
        return [(sp.S.One, [], [e])] if e.is_Matrix else [(e, [], [])]
    if e.is_Add or isinstance(e, sp.MatAdd):
        return [product for part in e.args for product in _products(part, index)]
    if isinstance(e, MatrixElement):
        matrix, row, column = e.args
        ends = (
            sp.Identity(1) if size == 1 else Unit(sp.S(size), at)
            for size, at in zip(matrix.shape, (row, column), strict=True)
        )
        first, last = ends
        return _products(sp.Trace(sp.MatMul(first.T, matrix, last)), index)
    if isinstance(e, sp.Trace):
        return [(number, [*loops, word], []) for number, loops, word in _products(e.arg, index)]
    if isinstance(e, sp.Transpose):
        return [(number, loops, _transposed(word)) for number, loops, word in _products(e.arg, index)]
    factors = [e.base] * 2 if (e.is_Pow or isinstance(e, sp.MatPow)) and e.exp == 2 else e.args
    if factors is e.args and not (e.is_Mul or isinstance(e, sp.MatMul)):
        raise NoProof
    found: list[Product] = [(sp.S.One, [], [])]
    for factor in factors:
        found = [(a * b, [*s, *t], [*v, *w]) for a, s, v in found for b, t, w in _products(factor, index)]
    return found


def _transposed(word: Word) -> Word:
    return [letter.T for letter in reversed(word)]


def _over_units(product: Product, unit: Unit) -> sp.Expr:
    """The sum of a product in which the unit vector stands at most twice."""
    number, loops, word = product

    def places(letters: Word) -> list[int]:
        return [place for place, letter in enumerate(letters) if letter in (unit, unit.T)]

    holders = [letters for letters in (word, *loops) if places(letters)]
    number *= sp.Mul(*(sp.Trace(sp.MatMul(*loop).doit()) for loop in loops if not places(loop)))
    if sum(len(places(letters)) for letters in holders) > 2:
        raise NoProof
    if not holders:
        return unit.rows * number * (sp.MatMul(*word).doit() if word else 1)
    host = holders[0]
    for guest in holders[1:]:
        # Turned to start or end at its unit, a trace is a 1 x 1 matrix, which fits beside the other unit.
        (at,), (beside,) = places(guest), places(host)
        at, beside = at + (guest[at] == unit), beside + (host[beside] == unit)
        host = [*host[:beside], *guest[at:], *guest[:at], *host[beside:]]
    first, *second = places(host)
    if not second:
        middle, last = [sp.OneMatrix(*host[first].shape)], first
    else:
        between, last = host[first + 1 : second[0]], second[0]
        if host[first] == host[last]:
            middle = _transposed(between)
        else:
            number *= sp.Trace(sp.MatMul(*between).doit()) if between else host[first].cols
            middle = [sp.Identity(host[first].rows)]
    matrix = sp.MatMul(*host[:first], *middle, *host[last + 1 :]).doit()
    if holders[0] is word:
        return number * matrix
    return number * sp.Trace(matrix) * (sp.MatMul(*word).doit() if word else 1)
