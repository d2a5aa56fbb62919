"""A product or a sum of matrices whose sizes do not fit with how the rest of the section uses them.

No size need be stated. Xβ says that X has as many columns as β has rows, and XᵀX that X need not be square.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby, pairwise

from vsderive.manuscripts.dimensions import Dimensions, Size
from vsderive.manuscripts.links import Display, Link
from vsderive.manuscripts.shapes import Shape
from vsderive.manuscripts.trees import MINUS_ONE, ZERO, Tree, factors_of
from vsderive.manuscripts.wording import Doubt

# All are placeholders, so that any two can be joined.
_ONE, _ROWS, _COLUMNS = "⟨1", "⟨rows of ", "⟨columns of "
_NUMBER = (_ONE, _ONE)


class _Needs:
    """The pairs of dimensions that one link needs to be equal, each with the part of it that needs that."""

    def __init__(self, link: Link, shapes: Mapping[str, Shape]) -> None:
        self.shapes = shapes
        self.pairs: dict[Size, Tree] = {}
        self.oblong: set[Size] = set()
        self.square: set[Size] = set()
        left = self.size(link.left) if link.left else None
        if link.previous:  # that link has this side too
            self.pairs.clear()
        if link.right and (right := self.size(link.right)) and link.relation == "==":
            self.same([(left, link.right), (right, link.right)])

    def join(self, first: str, second: str, part: Tree) -> None:
        if first != second:
            self.pairs.setdefault((min(first, second), max(first, second)), part)

    def same(self, parts: list[tuple[Size | None, Tree]]) -> Size | None:
        """A number may stand beside vectors, in loose notation."""
        known = [(size, part) for size, part in parts if size and size != _NUMBER]
        for size, part in known[1:]:
            for first, second in zip(known[0][0], size, strict=True):
                self.join(first, second, part)
        return known[0][0] if known else _NUMBER if all(size for size, _ in parts) else None

    def size(self, tree: Tree) -> Size | None:
        """None if it is not known."""
        if tree.kind == "name":
            key = tree.value.replace("hat", "")  # an estimate has the size of its parameter
            by_shape = {"scalar": _NUMBER, "vector": (_ROWS + key, _ONE), "matrix": (_ROWS + key, _COLUMNS + key)}
            return by_shape.get(self.shapes.get(tree.value, "scalar"))
        if tree.kind == "product":
            return self.product(tree)
        sizes = [self.size(child) for child in tree.children]
        if tree.kind == "sum":
            return self.same(list(zip(sizes, tree.children, strict=True)))
        if tree.is_a("Transpose"):
            return sizes[0] and (sizes[0][1], sizes[0][0])
        if tree.is_a("Trace", "Determinant") or (tree.kind == "power" and tree.children[1] == MINUS_ONE):
            if sizes[0] and _ONE not in sizes[0]:
                self.square.add(sizes[0])
            return sizes[0] if tree.kind == "power" else _NUMBER
        if tree.is_a("E") or (tree.kind == "power" and sizes[0] == _NUMBER):
            return sizes[0]
        return _NUMBER if tree.kind == "number" and tree != ZERO else None

    def product(self, tree: Tree) -> Size | None:
        parts = [(sign, factor, self.size(factor)) for sign, factor in factors_of(tree)]
        if any(sign == "/" and size != _NUMBER for sign, _, size in parts):
            return None
        factors = [(factor, size) for _, factor, size in parts if size != _NUMBER]
        for place, (factor, size) in enumerate(factors):
            later = [each for each, _ in factors[place + 1 : place + 3]]
            if factor.is_a("Transpose") and size and _ONE not in size and factor.children[0] in later:
                self.oblong.add(size)
        sizes = [size for _, size in factors] or [_NUMBER]
        for first, second in pairwise(sizes):
            if first and second:
                self.join(first[1], second[0], tree)
        return (sizes[0][0], sizes[-1][1]) if sizes[0] and sizes[-1] and all(sizes) else None


def misfits(displays: list[Display]) -> Iterator[Doubt]:
    """What two links need is so. What one alone needs must not make a matrix square, or a vector 1 × 1."""
    for _, section in groupby(displays, key=lambda display: display.stretch.section):
        needed: dict[Size, list[tuple[Display, Tree]]] = defaultdict(list)
        apart: set[Size] = set()
        dimensions = Dimensions()
        for display in section:
            # A rule that is quoted with ⇒ has letters of its own.
            is_aside = any(link.is_doubtful or link.opener in ("where", "implies") for link in display.links)
            for link in () if is_aside else display.links:
                needs = _Needs(link, display.usage.shapes)
                apart |= needs.oblong
                for pair in needs.square:
                    dimensions.join(*pair)
                for pair, part in needs.pairs.items():
                    needed[pair].append((display, part))
        usual = [pair for pair, uses in needed.items() if len(uses) > 1]
        for pair in usual:
            dimensions.join(*pair)
        known = {_ONE}.union(*usual)  # a letter that is seldom used may have another meaning each time
        apart |= {(_ONE, each) for each in known if each.startswith(_ROWS)}
        clashes = {frozenset(map(dimensions.find, pair)) for pair in apart}
        for pair, ((display, part), *_) in needed.items():
            ends = frozenset(map(dimensions.find, pair))
            if len(ends) == 2 and ends in clashes and known.issuperset(pair) and part.written:
                shown = display.formula.with_macros(part.written)
                yield display, part.start, f"the sizes in {shown} do not fit with how the text uses these matrices"
