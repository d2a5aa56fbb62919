"""Polynomials in letters that do not commute, reduced by a bounded Groebner basis of their relations.

Dividing by a coefficient proves an identity for generic values of the scalars. Both sides of a claim are continuous
where they are defined, so it holds for the rest too, unless the relations themselves tie the scalars down.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator
from itertools import count

from vsderive.verify.prover.algebra.normal_form import Field
from vsderive.verify.prover.algebra.ring import Ratio
from vsderive.verify.prover.core import NoProof

Word = tuple[int, ...]
Terms = dict[Word, Ratio]
_MOST_RULES, _OVERLAP_ALLOWANCE = 120, 3


def rank(word: Word) -> tuple[int, Word]:
    return len(word), word


def collected(terms: Iterable[tuple[Word, Ratio]]) -> Terms:
    total: Terms = {}
    for word, coefficient in terms:
        total[word] = total[word] + coefficient if word in total else coefficient
    return {word: coefficient for word, coefficient in total.items() if coefficient}


def scaled(terms: Terms, factor: Ratio | int) -> Terms:
    return collected((word, coefficient * factor) for word, coefficient in terms.items())


def difference(first: Terms, second: Terms) -> Terms:
    return collected([*first.items(), *scaled(second, -1).items()])


def times(first: Terms, second: Terms) -> Terms:
    return collected((u + v, a * b) for u, a in first.items() for v, b in second.items())


def signature(terms: Terms) -> tuple:
    return tuple(sorted((rank(word), coefficient.key) for word, coefficient in terms.items()))


class Relations:
    """Rules that rewrite a word as a combination of smaller ones."""

    def __init__(self, field: Field) -> None:
        self._field = field
        self.rules: dict[Word, Terms] = {}
        self.scalars_are_free = True
        self._pending: list[tuple[int, int, Terms]] = []
        self._arrival, self._longest = count(), 2

    def add(self, zero: Terms) -> None:
        self._longest = max([self._longest, *map(len, zero)])
        heapq.heappush(self._pending, (0, next(self._arrival), zero))

    def solved(self, zero: Terms) -> tuple[Word, Terms]:
        """The leading word, and what it equals."""
        lead = max(zero, key=rank)
        divisor = zero[lead].factored()
        generic = self.scalars_are_free and divisor.is_rational_function()
        if not lead or not (generic or self._field.context.is_nonzero(divisor)):
            raise NoProof
        return lead, {word: -coefficient / zero[lead] for word, coefficient in zero.items() if word != lead}

    def reduce(self, terms: Terms) -> Terms:
        reach = max([self._longest, *map(len, terms)]) + _OVERLAP_ALLOWANCE
        while self._pending and self._pending[0][0] <= reach and len(self.rules) < _MOST_RULES:
            if zero := self._rewritten(heapq.heappop(self._pending)[2]):
                self._adopt(*self.solved(zero))
        return self._rewritten(terms)

    def _adopt(self, lead: Word, rest: Terms) -> None:
        one = self._field.ring.one
        for old in [old for old in self.rules if any(_places(lead, old))]:
            heapq.heappush(self._pending, (0, next(self._arrival), difference({old: one}, self.rules.pop(old))))
        self.rules[lead] = rest
        for other in self.rules:
            for first, second in {(lead, other), (other, lead)}:
                for shared in range(1, min(len(first), len(second))):
                    if first[-shared:] == second[:shared]:
                        one_way = {word + second[shared:]: value for word, value in self.rules[first].items()}
                        other_way = {first[:-shared] + word: value for word, value in self.rules[second].items()}
                        length = len(first) + len(second) - shared
                        heapq.heappush(self._pending, (length, next(self._arrival), difference(one_way, other_way)))

    def _rewritten(self, terms: Terms) -> Terms:
        todo, done = dict(terms), Terms()
        while todo:
            word = max(todo, key=rank)
            if not (coefficient := todo.pop(word)):
                continue
            spans = ((start, end) for start in range(len(word)) for end in range(start + 1, len(word) + 1))
            start, end = next((span for span in spans if word[span[0] : span[1]] in self.rules), (0, 0))
            if start == end:
                done[word] = coefficient
            for middle, value in self.rules.get(word[start:end], {}).items():
                new = word[:start] + middle + word[end:]
                todo[new] = todo[new] + coefficient * value if new in todo else coefficient * value
        return done


def _places(part: Word, word: Word) -> Iterator[bool]:
    return (word[start : start + len(part)] == part for start in range(len(word)))
