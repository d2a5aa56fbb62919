"""Matrices of any size as words in letters: declared matrices, their transposes, and inverses."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise

import sympy as sp

from vsderive.verify.prover.algebra.normal_form import Field
from vsderive.verify.prover.algebra.ring import Ratio
from vsderive.verify.prover.core import NoProof
from vsderive.verify.prover.matrices.noncommutative import (
    Relations,
    Terms,
    Word,
    collected,
    difference,
    rank,
    scaled,
    signature,
    times,
)

SYMMETRIC = ("symmetric", "diagonal", "positive definite", "positive semidefinite")
_INVERTIBLE = ("invertible", "orthogonal", "positive definite")


@dataclass
class Letter:
    rows: sp.Expr
    columns: sp.Expr
    kind: str
    transpose: Terms = field(default_factory=dict)
    inverse: Terms | None = None


class MatrixAlgebra:
    def __init__(self, scalars: Field) -> None:
        self.scalars, self.one = scalars, scalars.ring.one
        self.relations = Relations(scalars)
        self.letters: list[Letter] = []
        self._named: dict[object, Terms] = {}
        self._loops: dict[Word, sp.Dummy] = {}

    def named(self, key: object, rows: sp.Expr, columns: sp.Expr, kind: str) -> Terms:
        """The letter of a declared matrix, with the relations of its kind."""
        if key not in self._named:
            letter = self._named[key] = self._new(rows, columns, kind)
            symmetric = kind in SYMMETRIC or rows == columns == 1
            self._pair_transposes(letter, letter if symmetric else self._new(columns, rows, kind))
            if kind == "orthogonal":
                self._pair_inverses(letter, self.transposed(letter))
                self._pair_inverses(self.transposed(letter), letter)
            elif kind in _INVERTIBLE:
                self.inverse(letter, rows)
            for index, other in enumerate(self.letters if kind == "diagonal" else ()):
                if (other.kind, other.rows) == (kind, rows):
                    self.relations.add(
                        difference(times(letter, {(index,): self.one}), times({(index,): self.one}, letter))
                    )
        return self._named[key]

    def _new(self, rows: sp.Expr, columns: sp.Expr, kind: str) -> Terms:
        self.letters.append(Letter(rows, columns, kind))
        return {(len(self.letters) - 1,): self.one}

    def _letter(self, single: Terms) -> Letter:
        return self.letters[next(iter(single))[0]]

    def _pair_transposes(self, first: Terms, second: Terms) -> None:
        self._letter(first).transpose, self._letter(second).transpose = second, first

    def _pair_inverses(self, letter: Terms, inverse: Terms) -> None:
        self._letter(letter).inverse = inverse
        for product in (times(letter, inverse), times(inverse, letter)):
            self.relations.add(difference(product, {(): self.one}))

    def product(self, factors: list[Terms]) -> Terms:
        return reduce(times, factors, {(): self.one})

    def transposed(self, terms: Terms) -> Terms:
        flipped = (
            scaled(self.product([self.letters[i].transpose for i in word[::-1]]), c) for word, c in terms.items()
        )
        return collected(term for each in flipped for term in each.items())

    def reduced(self, terms: Terms) -> Terms:
        """The normal form. A stretch of a word that is a 1 x 1 matrix moves into the coefficient."""
        return collected(self._without_loops(word, value) for word, value in self.relations.reduce(terms).items())

    def cuts(self, word: Word, size: sp.Expr) -> list[int]:
        """The places in the word, ends included, at which the dimension is `size`."""
        sizes = [self.letters[index].rows for index in word] + [self.letters[index].columns for index in word[-1:]]
        return [place for place, each in enumerate(sizes) if each == size]

    def _without_loops(self, word: Word, value: Ratio) -> tuple[Word, Ratio]:
        cuts = self.cuts(word, sp.S.One)
        for start, end in pairwise(cuts):
            value *= self._loop(word[start:end])
        return (word[: cuts[0]] + word[cuts[-1] :] if cuts else word), value

    def _loop(self, word: Word) -> Ratio:
        if all(self.letters[index].kind == "ones" for index in word):
            return self.scalars(self.letters[word[0]].columns)
        mirror = self.relations.reduce(self.transposed({word: self.one}))
        if all(rank(other) < rank(word) for other in mirror):
            return self.reduced(mirror).get((), self.scalars.ring.zero)
        return self.scalars(self._loops.setdefault(word, sp.Dummy("form", **self.sign_of(word))))

    def sign_of(self, word: Word) -> dict[str, bool]:
        """The sympy assumption for the trace or determinant of a word: B' A B is semidefinite if A is."""
        middle = self.letters[word[len(word) // 2]].kind if len(word) % 2 else "positive"
        semidefinite = middle.startswith("positive") and self.transposed({word: self.one}).keys() == {word}
        return {
            "positive"
            if len(word) == 1 and middle == "positive definite"
            else "nonnegative"
            if semidefinite
            else "real": True
        }

    def is_invertible(self, word: Word) -> bool:
        return all(self.letters[index].inverse is not None for index in word)

    def inverse(self, terms: Terms, size: sp.Expr) -> Terms:
        """Of a matrix that is known to be invertible, and so are its square factors."""
        if not (terms := self.reduced(terms)):
            raise NoProof
        if len(terms) == 1:
            ((word, coefficient),) = terms.items()
            cuts = self.cuts(word, size)
            blocks = [self._block_inverse(word[a:b], size) for a, b in pairwise(cuts)]
            return scaled(self.product(blocks[::-1]), coefficient**-1)
        full = {word: value for word, value in terms.items() if not self.cuts(word, sp.S.One)}
        if len(terms) == len(full) + 1 and self._has_inverse(full):
            return self._sherman_morrison(self.inverse(full, size), difference(terms, full))
        return self._inverse_letter(terms, size)

    def _has_inverse(self, terms: Terms) -> bool:
        if len(terms) == 1 and self.is_invertible(*terms):
            return self.scalars.context.is_nonzero(next(iter(terms.values())).factored())
        return signature(terms) in self._named

    def _sherman_morrison(self, inverse: Terms, update: Terms) -> Terms:
        ((word, coefficient),) = update.items()
        cut = self.cuts(word, sp.S.One)[0]
        form = self.reduced(self.product([{word[cut:]: coefficient}, inverse, {word[:cut]: self.one}]))
        divisor = sum(form.values(), self.one)
        return difference(inverse, scaled(self.product([inverse, update, inverse]), divisor**-1))

    def _block_inverse(self, word: Word, size: sp.Expr) -> Terms:
        if len(word) > 1:
            return self._inverse_letter({word: self.one}, size)
        letter = self.letters[word[0]]
        if letter.inverse is None:
            letter.inverse = self._inverse_letter({word: self.one}, size, letter.kind)
            self._letter(letter.transpose).inverse = self.transposed(letter.inverse)
        return letter.inverse

    def _inverse_letter(self, terms: Terms, size: sp.Expr, kind: str = "general") -> Terms:
        if signature(terms) not in self._named:
            mirror = self.transposed(terms)
            letter = other = self._named[signature(terms)] = self._new(size, size, f"{kind} inverse")
            if difference(terms, mirror):
                other = self._named[signature(mirror)] = self._new(size, size, f"{kind} inverse")
                self._pair_inverses(other, mirror)
            self._pair_transposes(letter, other)
            self._pair_inverses(letter, terms)
        return self._named[signature(terms)]
