"""Which random variables an expression depends on, and which of those are independent of each other.

A source is a random symbol, one row X(i) of a sample, or a `WholeSample`.
"""

from collections.abc import Iterable, Iterator, Mapping, Set

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.language.expectation import EXPECTATIONS, Independence, RandomName, WholeSample
from vsderive.language.lowering import Label
from vsderive.verify.prover.core import NoProof

Sources = frozenset[sp.Basic]
NOTHING: Sources = frozenset()


def is_condition(given: sp.Basic) -> bool:
    return not isinstance(given, sp.Expr)


def quantities(node: sp.Basic) -> frozenset[sp.Basic]:
    """What an expectation is a function of: its givens, without the conditions."""
    return frozenset(given for given in node.given if not is_condition(given))


def outermost(expression: sp.Basic) -> Iterator[sp.Basic]:
    """The expectations that stand inside no other."""
    if isinstance(expression, EXPECTATIONS):
        yield expression
    else:
        for part in expression.args:
            yield from outermost(part)


def closed_nodes(expression: sp.Basic) -> Iterator[sp.Basic]:
    """The expectations that are plain numbers, at any depth."""
    for node in outermost(expression):
        yield from closed_nodes(node.body) if quantities(node) else [node]


class Model:
    def __init__(
        self, random: Mapping[str, RandomName], independence: Iterable[Independence], kernels: Set[str]
    ) -> None:
        self.random, self.independence, self.kernels = random, tuple(independence), kernels
        self._heads = {record.head: record for record in random.values()}
        self._sources: dict[sp.Basic, Sources] = {}

    @property
    def parameters(self) -> set[sp.Basic]:
        """The symbols in the laws and the ranges."""
        parts = (part for each in self.random.values() for part in (each.low, each.high, each.law) if part is not None)
        return sp.Tuple(*parts).free_symbols

    def record(self, source: sp.Basic) -> RandomName:
        return self.random[source.name]

    def is_row(self, expression: sp.Basic) -> bool:
        return isinstance(expression, AppliedUndef) and expression.func in self._heads

    def is_variable(self, expression: sp.Basic) -> bool:
        """A random symbol, or a row of a sample."""
        return self.is_row(expression) or expression in self._heads

    def sources(self, expression: sp.Basic) -> Sources:
        if expression not in self._sources:
            self._sources[expression] = self._find_sources(expression)
        return self._sources[expression]

    def sources_of(self, expressions: Iterable[sp.Basic]) -> Sources:
        return NOTHING.union(*map(self.sources, expressions))

    def _find_sources(self, expression: sp.Basic) -> Sources:
        if isinstance(expression, EXPECTATIONS):
            return self.sources_of(quantities(expression))
        if isinstance(expression, WholeSample) or expression in self._heads:
            return frozenset([expression])
        if isinstance(expression, Label):
            hidden = {part.value[0] for part in expression.term.parts("declared")}
            if expression.term.has("moment") or hidden & self._heads.keys():
                raise NoProof
        found = self.sources_of(expression.args)
        if self.is_row(expression):
            return found | {WholeSample(expression.name) if found else expression}
        bound = set(getattr(expression, "bound_symbols", ())) if found else set()
        if isinstance(expression, sp.Limit):
            bound = {expression.args[1]}
        return frozenset(WholeSample(s.name) if self.is_row(s) and s.free_symbols & bound else s for s in found)

    def is_known(self, expression: sp.Basic, given: Set[sp.Basic]) -> bool:
        """Whether the expression is a function of what is given."""
        if expression in given or not self.sources(expression):
            return True
        if not given:
            return False
        if isinstance(expression, EXPECTATIONS):
            return all(self.is_known(part, given) for part in quantities(expression))
        if self.is_row(expression) and WholeSample(expression.name) not in given:
            return False
        is_symbol = isinstance(expression, sp.Symbol | sp.MatrixSymbol)
        return not is_symbol and all(self.is_known(part, given) for part in expression.args)

    def mentioned(self, expression: sp.Basic) -> Sources:
        """The sources, and also those that a conditional expectation has averaged out."""
        nodes = [node for node in outermost(expression) if quantities(node)]
        hidden = NOTHING.union(*(self.mentioned(node.body) for node in nodes))
        if hidden and expression.has(sp.Sum, sp.Product, sp.Limit):
            free = expression.free_symbols
            hidden = frozenset(WholeSample(s.name) if self.is_row(s) and s.free_symbols - free else s for s in hidden)
        return self.sources(expression) | hidden

    def has_independent_rows(self, source: sp.Basic) -> bool:
        return self.is_row(source) and self.record(source).rows in ("iid", "independent")

    def blocks(self, sources: Sources, distinct_rows: bool = True) -> list[Sources]:
        """The sources in mutually independent sets. With `distinct_rows`, indices that look different are different."""
        if len(sources) < 2:
            return [sources]
        splits = [
            [frozenset(s for s in sources if s.name in group) for group in statement] for statement in self.independence
        ]
        if distinct_rows and all(map(self.has_independent_rows, sources)):
            indices = sp.ordered({row.args for row in sources})
            splits.insert(0, [frozenset(row for row in sources if row.args == index) for index in indices])
        for split in splits:
            parts = [part for part in split if part]
            if len(parts) > 1 and sum(map(len, parts)) == len(sources):
                return [block for part in parts for block in self.blocks(part, distinct_rows)]
        return [sources]

    def are_independent(self, first: Sources, second: Sources, distinct_rows: bool = True) -> bool:
        blocks = self.blocks(first | second, distinct_rows)
        return not any(block & first and block & second for block in blocks)

    def with_indices(self, expression: sp.Basic, indices: Mapping[sp.Expr, sp.Expr]) -> sp.Basic:
        """The same function of other rows. An index keeps its value where it is a plain number."""
        rows = [row for row in self.mentioned(expression) if self.is_row(row) and row.args[0] in indices]
        kept = {node: node for node in closed_nodes(expression)}
        return expression.xreplace(kept | {row: row.func(indices[row.args[0]]) for row in rows})

    def indices(self, *expressions: sp.Basic) -> list[sp.Expr]:
        mentioned = NOTHING.union(*map(self.mentioned, expressions))
        return list(sp.ordered({row.args[0] for row in mentioned if self.has_independent_rows(row)}))
