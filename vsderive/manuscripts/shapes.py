"""Which symbols are vectors and matrices, judged by how a section uses them.

Taking a matrix for a number would let it commute, and so prove too much. In doubt, a capital among matrices is one.
"""

from collections.abc import Iterable, Mapping
from typing import Literal

from vsderive.manuscripts.trees import MINUS_ONE, Tree, factors_of

Shape = Literal["scalar", "vector", "row", "matrix"]
_TRANSPOSED: dict[Shape, Shape] = {"scalar": "scalar", "vector": "row", "row": "vector", "matrix": "matrix"}
_PRODUCTS: dict[tuple[Shape, Shape], Shape] = {
    ("row", "vector"): "scalar",
    ("row", "matrix"): "row",
    ("matrix", "vector"): "vector",
}
_MATRIX_CALLS = ("diag", r"_\otimes_", r"_\circ_", r"_\odot_", "adj")
_OF_NUMBERS = ("log", "sqrt", "gamma", "factorial", "binomial", "beta", "exp")


def symbol_key(tree: Tree) -> str:
    """x and x_i have shapes of their own."""
    return tree.value + "[]" * (tree.kind == "index")


def is_capital(tree: Tree) -> bool:
    return tree.is_symbol and tree.value[0].isupper()


def shape_of(tree: Tree, shapes: Mapping[str, Shape]) -> Shape:
    parts = tree.children
    if tree.is_symbol:
        return shapes.get(symbol_key(tree), "scalar")
    if tree.kind == "sum":
        return next((shape for part in parts if (shape := shape_of(part, shapes)) != "scalar"), "scalar")
    if tree.kind == "product":
        result: Shape = "scalar"
        for shape in (shape_of(part, shapes) for sign, part in tree.signed() if sign == "*"):
            is_scaling = "scalar" in (result, shape)
            result = (
                (result if shape == "scalar" else shape) if is_scaling else _PRODUCTS.get((result, shape), "matrix")
            )
        return result
    if tree.kind == "power" or tree.is_a("E", "Sum", "Integral", "Limit", "Subs"):
        return shape_of(parts[0], shapes)
    if tree.is_a("Transpose"):
        return _TRANSPOSED[shape_of(parts[0], shapes)]
    if tree.is_a("Var", "Cov"):
        return "scalar" if shape_of(parts[0], shapes) == "scalar" else "matrix"
    if tree.is_a("diff"):
        own = shape_of(parts[0], shapes)
        return shape_of(parts[1].children[0], shapes) if own == "scalar" else own
    if tree.is_a("Matrix"):
        rows = parts[0].children
        cells = {shape_of(cell, shapes) for row in rows for cell in row.children}
        if len(rows[0].children) == 1 and cells <= {"scalar", "vector"}:
            return "vector"
        return "row" if len(rows) == 1 and cells <= {"scalar", "row"} else "matrix"
    if tree.is_a("Ones"):
        return "vector"
    if tree.is_a("Identity") or (tree.kind == "call" and tree.value in _MATRIX_CALLS):
        return "matrix"
    return "vector" if (tree.kind, tree.value) == ("call", "vec") else "scalar"


def infer_shapes(trees: Iterable[Tree], stated: Mapping[str, Shape]) -> dict[str, Shape]:
    """`trees` include each equation, as a comparison. What the text has `stated` overrides every guess."""
    parts = list(dict.fromkeys(part for tree in trees for part in tree.walk() if part.children))
    inference = _Inference(dict(stated))
    for part in parts:
        if part.is_a("Transpose", "Trace", "Determinant"):
            inference.mark(part.children[0])
    if not any(shape != "scalar" for shape in inference.shapes.values()) and not any(p.is_a("Identity") for p in parts):
        return inference.shapes
    for part in parts:
        inference.note_numbers(part)
    for _ in range(4):
        before = dict(inference.shapes)
        for part in parts:
            inference.spread(part)
        if inference.shapes == before:
            break
    return inference.shapes


class _Inference:
    def __init__(self, shapes: dict[str, Shape]) -> None:
        self.shapes, self.stated = shapes, frozenset(shapes)

    def of(self, tree: Tree) -> Shape:
        return shape_of(tree, self.shapes)

    def mark(self, tree: Tree, like: Shape | None = None) -> None:
        """This is no number."""
        if tree.is_symbol:
            key = symbol_key(tree)
            if like and (tree.kind == "index" or tree.value.endswith("bar")) and not is_capital(tree):
                return  # x_i and x̄ stand beside vectors in loose notation, and are numbers unless transposed
            self.shapes.setdefault(key, "matrix" if is_capital(tree) else "row" if like == "row" else "vector")
            if like == "vector" and self.shapes[key] == "matrix" and key not in self.stated:
                self.shapes[key] = "vector"
        elif tree.kind == "sum":
            known = self.of(tree)
            for term in tree.children:
                self.mark(term, like or (known if known != "scalar" else None))
        elif tree.kind == "product":
            factors = [factor for sign, factor in factors_of(tree) if sign == "*"]
            for factor in factors:
                if is_capital(factor) and (factor is not factors[-1] or like != "vector"):
                    self.mark(factor)
            if self.of(tree) == "scalar" or (like == "vector" and self.of(tree) == "matrix"):
                self.mark(factors[-1], like)
        elif tree.is_a("E") or (tree.kind == "power" and tree.children[1] == MINUS_ONE):
            self.mark(tree.children[0], like)

    def note_numbers(self, tree: Tree) -> None:
        numbers: list[Tree] = []
        if tree.kind == "product":
            numbers = [part for sign, child in tree.signed() if sign == "/" for _, part in factors_of(child)]
        elif tree.kind == "power":
            numbers = [tree.children[1], *[tree.children[0]] * (not is_capital(tree.children[0]))]
        elif tree.is_a(*_OF_NUMBERS, "Identity"):
            numbers = list(tree.children)
        for each in numbers:
            if each.is_symbol:
                self.shapes.setdefault(symbol_key(each), "scalar")

    def spread(self, tree: Tree) -> None:
        parts = tree.children
        if tree.kind == "sum" or (tree.kind == "compare" and tree.value == "=="):
            known = [shape for shape in map(self.of, parts) if shape != "scalar"]
            for part in parts if known else ():
                self.mark(part, known[0])
        elif tree.kind == "product":
            self.spread_along([factor for sign, factor in factors_of(tree) if sign == "*"])
        elif tree.is_a("bars") or (tree.kind == "power" and parts[1] == MINUS_ONE):
            if any(is_capital(factor) for _, factor in factors_of(parts[0])):
                self.mark(parts[0])
        elif tree.kind == "call" and tree.value in _MATRIX_CALLS[1:]:
            for part in filter(is_capital, parts):
                self.mark(part)

    def spread_along(self, factors: list[Tree]) -> None:
        so_far: Shape = "scalar"
        for place, factor in enumerate(factors):
            neighbours = factors[max(place - 1, 0) : place + 2]
            is_open = so_far in ("row", "matrix")
            is_among_matrices = is_open or any(self.of(each) != "scalar" for each in neighbours)
            is_last = is_open and place == len(factors) - 1 and not (factor.kind == "power" and so_far == "matrix")
            if is_last or (is_capital(factor) and is_among_matrices):
                self.mark(factor)
            so_far = self.of(Tree("product", "*" * (place + 1), tuple(factors[: place + 1])))
