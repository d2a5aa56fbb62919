"""Traces and determinants, in terms of as few unknown numbers as their identities allow."""

from __future__ import annotations

from itertools import pairwise
from math import prod

import sympy as sp

from vsderive.verify.prover.algebra.ring import Ratio
from vsderive.verify.prover.matrices.letters import MatrixAlgebra
from vsderive.verify.prover.matrices.noncommutative import (
    Terms,
    Word,
    collected,
    difference,
    rank,
    scaled,
    signature,
    times,
)

_MOST_WORDS = 400


class Traces:
    """A word's trace is that of its rotations and its transpose. Those linear equations are solved as they turn up."""

    def __init__(self, algebra: MatrixAlgebra) -> None:
        self._algebra = algebra
        self._seen: set[Word] = set()
        self._solved: dict[Word, Terms] = {}
        self._symbols: dict[Word, sp.Dummy] = {}

    def trace(self, terms: Terms, size: sp.Expr) -> Ratio:
        linear = self._linear(terms, size)
        self._explore([*linear, *self._algebra.relations.rules])
        return self._value(linear)

    def equations(self) -> list[sp.Expr]:
        """Zeros, for the unknowns that were solved for only after they had been handed out."""
        late = [word for word in self._symbols if word in self._solved]
        return [self._symbols[word] - self._value({word: self._algebra.one}).factored() for word in late]

    def _linear(self, terms: Terms, size: sp.Expr) -> Terms:
        """The trace as a combination of the traces of normal words; the empty word stands for the number 1."""
        algebra, found = self._algebra, list[tuple[Word, Ratio]]()
        for word, value in algebra.reduced(terms).items():
            if not word:
                found.append((word, value * algebra.scalars(size)))
            elif cuts := algebra.cuts(word, sp.S.One):
                found += algebra.reduced({word[cuts[0] :] + word[: cuts[0]]: value}).items()
            else:
                found.append((word, value))
        return collected(found)

    def _explore(self, words: list[Word]) -> None:
        algebra = self._algebra
        while words and len(self._seen) < _MOST_WORDS:
            word = words.pop(0)
            if not word or word in self._seen or algebra.letters[word[0]].rows != algebra.letters[word[-1]].columns:
                continue
            self._seen.add(word)
            sizes = [algebra.letters[index].rows for index in word]
            forms = [self._linear({word[j:] + word[:j]: algebra.one}, size) for j, size in enumerate(sizes)]
            forms.append(self._linear(algebra.transposed({word: algebra.one}), sizes[0]))
            for form in forms:
                words += form
                if any(zero := self._eliminated(difference(forms[0], form))):
                    lead, rest = algebra.relations.solved(zero)
                    self._solved[lead] = rest

    def _eliminated(self, linear: Terms) -> Terms:
        while known := [word for word in linear if word in self._solved]:
            word = max(known, key=rank)
            linear = difference(linear, scaled(difference({word: self._algebra.one}, self._solved[word]), linear[word]))
        return linear

    def _value(self, linear: Terms) -> Ratio:
        algebra, total = self._algebra, self._algebra.scalars.ring.zero
        for word, value in self._eliminated(linear).items():
            unknown = self._symbols.setdefault(word, sp.Dummy("trace", **algebra.sign_of(word))) if word else sp.S.One
            total += value * algebra.scalars(unknown)
        return total


class Determinants:
    """Products split, and det(A + U V) is det(A) det(I + V A^-1 U), which covers Sylvester's identity."""

    def __init__(self, algebra: MatrixAlgebra) -> None:
        self._algebra = algebra
        self._symbols: dict[object, sp.Dummy] = {}
        self.equations: list[sp.Expr] = []

    def determinant(self, terms: Terms, size: sp.Expr) -> sp.Expr:
        algebra = self._algebra
        if size == 1 or not terms:
            return sp.Add(*(value.factored() for value in algebra.reduced(terms).values()))
        if len(terms) == 1:
            ((word, value),) = terms.items()
            blocks = (self._block(word[start:end], size) for start, end in pairwise(algebra.cuts(word, size)))
            return value.factored() ** size * prod(blocks)
        for side, inner in ((slice(1), slice(1, None)), (slice(-1, None), slice(-1))):
            shared, *others = {word[side] for word in terms}
            if shared and not others and len(algebra.cuts(shared, size)) == 2:
                return self._block(shared, size) * self.determinant({w[inner]: c for w, c in terms.items()}, size)
        for index, letter in enumerate(algebra.letters):
            rest = difference(terms, letter.inverse) if letter.inverse and letter.kind.endswith("inverse") else {}
            if (
                0 < len(rest) < len(terms)
                and letter.rows == size
                and all(algebra.cuts(word, sp.S.One) for word in rest)
            ):
                update = algebra.reduced(times({(index,): algebra.one}, rest))
                return self.determinant(letter.inverse or {}, size) * self._low_rank(update)
        values = [
            self._pivoted(terms, {word: value}, size)
            for word, value in sorted(terms.items(), key=lambda term: rank(term[0]))
            if algebra.is_invertible(word)
            and (algebra.scalars.context.is_nonzero(value.factored()) or self._is_generic(value))
        ]
        self.equations += [other - values[0] for other in values[1:]]
        return values[0] if values else self._unknown("sum", [terms, algebra.transposed(terms)], {"real": True})

    def _is_generic(self, value: Ratio) -> bool:
        return self._algebra.relations.scalars_are_free and bool(value.factored().is_rational_function())

    def _block(self, word: Word, size: sp.Expr) -> sp.Expr:
        algebra, letter = self._algebra, self._algebra.letters[word[0]]
        if len(word) == 1 and letter.kind.endswith("inverse") and letter.inverse is not None:
            return 1 / self.determinant(letter.inverse, size)
        if any(algebra.scalars.context.is_positive(size - algebra.letters[index].columns) for index in word):
            return sp.S.Zero
        sign = {"nonzero": True} if len(word) == 1 and letter.inverse is not None else {}
        single = {word: algebra.one}
        unknown = self._unknown("word", [single, algebra.transposed(single)], sign | algebra.sign_of(word))
        if len(word) == 1 and letter.kind == "orthogonal":
            self.equations.append(unknown**2 - 1)
        return unknown

    def _pivoted(self, terms: Terms, pivot: Terms, size: sp.Expr) -> sp.Expr:
        algebra = self._algebra
        ((word, value),) = pivot.items()
        inverse = scaled(algebra.product([algebra.letters[index].inverse or {} for index in word[::-1]]), value**-1)
        update = algebra.reduced(times(inverse, difference(terms, pivot)))
        forms = self._rotations(update) + self._rotations(algebra.reduced(algebra.transposed(update)))
        nonzero = algebra.scalars.context.is_nonzero(value.factored())
        # A multiple that may vanish stays hidden in an unknown, so that no later case can set it to 0.
        head = self.determinant(pivot, size) if nonzero else self._unknown(("pivot", size), [pivot], {"real": True})
        for form, rows in forms if nonzero else ():
            if rows == 1 or not any(form):
                rest = sp.Add(1, *(each.factored() for each in form.values())) ** (size if rows is None else rows)
                return head * rest
            if all(algebra.cuts(word, sp.S.One) for word in form):
                return head * self._low_rank(form)
            if (cleared := self._cleared(form, size if rows is None else rows)) is not None:
                return head * cleared
        # A multiple of the identity does not show its size, so it cannot name the unknown.
        named = [form for form, _ in forms if any(form)]
        return head * self._unknown("identity plus" if named else size, named or [update], {"real": True})

    def _low_rank(self, update: Terms) -> sp.Expr:
        """det(I + sum of u_i v_i) for columns u_i and rows v_i, from the small matrix of the v_i u_j."""
        algebra = self._algebra
        pairs = [(word, algebra.cuts(word, sp.S.One)[0], value) for word, value in update.items()]
        rows = [
            [algebra.reduced({word[cut:] + other[:place]: value}) for other, place, _ in pairs]
            for word, cut, value in pairs
        ]
        small = sp.Matrix([[sp.Add(*(each.factored() for each in entry.values())) for entry in row] for row in rows])
        return (sp.eye(len(pairs)) + small).det(method="berkowitz")

    def _cleared(self, update: Terms, size: sp.Expr) -> sp.Expr | None:
        """det(I + update), if multiplying by a sum of matrices takes the inverse of that sum out of it."""
        algebra = self._algebra
        whole = collected([((), algebra.one), *update.items()])
        for index in sorted({index for word in update for index in word}):
            letter = algebra.letters[index]
            if letter.inverse and len(letter.inverse) > 1 and letter.rows == size:
                for product in map(algebra.reduced, (times(letter.inverse, whole), times(whole, letter.inverse))):
                    if not any(index in word for word in product):
                        return self.determinant(product, size) / self.determinant(letter.inverse, size)
        return None

    def _rotations(self, update: Terms) -> list[tuple[Terms, sp.Expr | None]]:
        """The matrices V U for update = U V, each with its size (None for the first)."""
        forms: list[tuple[Terms, sp.Expr | None]] = [(update, None)]
        for _ in range(2 * max(map(len, update), default=0)):
            if len(firsts := {word[:1] for word in update}) != 1 or not (first := firsts.pop()):
                break
            update = self._algebra.reduced({word[1:] + first: value for word, value in update.items()})
            forms.append((update, self._algebra.letters[first[0]].columns))
        return forms

    def _unknown(self, label: object, forms: list[Terms], assumptions: dict[str, bool]) -> sp.Dummy:
        """One unknown for all the forms."""
        return self._symbols.setdefault((label, min(map(signature, forms))), sp.Dummy("det", **assumptions))
