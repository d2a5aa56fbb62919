"""The linear systems of local polynomials, solved as straight-line code."""

from collections.abc import Sequence
from itertools import count

import sympy as sp
from sympy import Expr, Symbol

from vsderive.theory.nodes import Solution


class Elimination:
    """Symmetric Gaussian elimination in which every intermediate value has a name, so that each is computed once."""

    def __init__(self) -> None:
        self.steps: list[tuple[Symbol, Expr]] = []
        self._names = (Symbol(f"solved{k}", real=True) for k in count())
        self._known: dict[Expr, Symbol] = {}

    def _named(self, value: Expr) -> Expr:
        if value.is_Atom:
            return value
        if value not in self._known:
            self._known[value] = next(self._names)
            self.steps.append((self._known[value], value))
        return self._known[value]

    def solve(self, rows: Sequence[Sequence[Expr]], vector: Sequence[Expr]) -> tuple[list[Expr], list[Expr]]:
        """The solution and the pivots."""
        size = len(rows)
        upper = [[*row, self._named(entry)] for row, entry in zip(rows, vector, strict=True)]
        for j in range(size):
            for k in range(j + 1, size):
                ratio = self._named(upper[j][k] / upper[j][j])
                upper[k][k:] = [
                    self._named(own - ratio * other) for own, other in zip(upper[k][k:], upper[j][k:], strict=True)
                ]
        solution = [sp.S.Zero] * size
        for j in reversed(range(size)):
            known = sp.Add(*(upper[j][k] * solution[k] for k in range(j + 1, size)))
            solution[j] = self._named((upper[j][size] - known) / upper[j][j])
        return solution, [upper[j][j] for j in range(size)]

    def written_out(self, expr: Expr) -> Expr:
        return expr.replace(Solution, lambda index, rows, vector: self.solve(rows, vector)[0][index])
