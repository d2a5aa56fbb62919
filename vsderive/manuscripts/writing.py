"""A tree in the checker's text syntax, with a record of the names that it needs declared."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from vsderive.functions import CONSTANTS, FUNCTIONS
from vsderive.manuscripts.dimensions import SCALAR, Dimensions, Misfit, Size
from vsderive.manuscripts.names import Names
from vsderive.manuscripts.obligations import UNKNOWN
from vsderive.manuscripts.trees import INFINITY, ONE, REMAINDERS, ZERO, Tree, factors_of, name, negative

Written = tuple[str, Size]
Bound = Mapping[str, str]  # the text that stands for each bound variable
_RESERVED = {*FUNCTIONS, *CONSTANTS, "O", "o", "P", "diff", "Var", "Cov", "norm", "and", "or", "not", "given", "diag"}
_RESERVED |= {"Sum", "Product", "Integral", "Limit", "Subs", "Trace", "Determinant", "Identity", "Matrix", "in", "pdf"}
_FRAMES = ("tuple", "list", "keyword", "compare", "and", "or", "not")


@dataclass
class Declared:
    """One name of the claim, and the part of the link that it stands for."""

    word: str
    tree: Tree
    arity: int = 0
    size: Size = SCALAR
    is_inverted: bool = False


@dataclass
class Writer:
    names: Names
    uses_sizes: bool = True
    dimensions: Dimensions = field(default_factory=Dimensions)
    declared: dict[object, Declared] = field(default_factory=dict)
    integers: set[str] = field(default_factory=set)
    lengths: list[tuple[str, str]] = field(default_factory=list)  # each index of a vector, with its length
    needs: list[str] = field(default_factory=list)  # that no range is reversed
    words: set[str] = field(default_factory=set)

    def text(self, tree: Tree, bound: Bound | None = None) -> str:
        return self.write(tree, bound or {})[0]

    def write(self, tree: Tree, bound: Bound) -> Written:
        if self.is_beyond_checker(tree, bound):
            return self.unknown(tree, bound)
        if tree.kind == "builtin" and tree.value in (*FUNCTIONS, *REMAINDERS, "Piecewise", "Indicator"):
            is_plain = all(self.names.shape(child) == "scalar" for child in tree.children)
            return self.applied(tree.value, tree, bound) if is_plain else self.unknown(tree, bound)
        return _WRITERS.get(tree.value if tree.kind == "builtin" else f"<{tree.kind}>", Writer.unknown)(
            self, tree, bound
        )

    def is_beyond_checker(self, tree: Tree, bound: Bound) -> bool:
        """A number made of matrices that change with a bound variable, or a sum or integral of matrices."""
        shape = self.names.shape
        if tree.is_a("diff"):
            return shape(tree.children[0]) != "scalar" or shape(tree) == "matrix"
        if tree.bound:
            return shape(tree) != "scalar" or shape(tree.children[0]) != "scalar"
        if not bound or shape(tree) != "scalar" or tree.kind in _FRAMES:
            return False
        matrices = (part for child in tree.children if shape(child) != "scalar" for part in child.walk())
        return any(
            p.kind not in ("sum", "product", "power") and shape(p) != "scalar" and p.free & {*bound} for p in matrices
        )

    def new_word(self, wanted: str) -> str:
        word = re.sub(r"[^A-Za-z0-9]+", "_", wanted)[:24].strip("_")
        word = word if word[:1].isalpha() else f"u{word}"
        while word in self.words or word in _RESERVED:
            word += "_"
        self.words.add(word)
        return word

    def declare(self, key: object, tree: Tree, arity: int = 0) -> Declared:
        if key not in self.declared:
            self.declared[key] = Declared(self.new_word(tree.value.removeprefix(UNKNOWN) or tree.kind), tree, arity)
            self.declared[key].size = self.size_of(tree)
        return self.declared[key]

    def size_of(self, tree: Tree) -> Size:
        shape = self.names.shape(tree)
        if shape == "scalar":
            return SCALAR
        stated = self.names.context.sizes.get(tree.value, ()) if tree.kind == "name" and self.uses_sizes else ()
        fits = len(stated) == 1 + (shape == "matrix")
        rows, columns = (*map(self.count, stated), "1")[:2] if fits else (self.dimensions.new(), self.dimensions.new())
        size = {"vector": (rows, "1"), "row": ("1", rows)}.get(shape, (rows, columns))
        return self.dimensions.square(size) if shape == "matrix" and self.names.is_symmetric(tree) else size

    def count(self, tree: Tree, bound: Bound | None = None) -> str:
        """An end of a sum, a subscript or a dimension. Its names are whole numbers."""
        self.integers |= tree.free
        if tree.kind == "index" and not tree.free & {*(bound or ())}:
            self.integers.add(word := repr(tree))
            return self.text(name(word))
        return self.text(tree, bound)

    def name(self, tree: Tree, bound: Bound) -> Written:
        if tree.value in bound:
            return bound[tree.value], SCALAR
        if self.names.is_random(tree) and self.names.is_sample(tree.value):  # X is one more of the X_i
            return self.index(Tree("index", tree.value, (ONE,)), bound)
        entry = self.declare(tree, tree)
        return entry.word, entry.size

    def index(self, tree: Tree, bound: Bound) -> Written:
        if self.names.shape(tree) != "scalar":
            return self.unknown(tree, bound)
        if tree.value in self.names.counts:
            if not tree.free & {*bound}:
                return self.count(tree), SCALAR
            entry = self.declare(("count", tree.value, len(tree.children)), tree, len(tree.children))
            return f"ceiling({entry.word}({', '.join(self.count(each, bound) for each in tree.children)}))", SCALAR
        places = [self.count(child, bound) for child in tree.children]
        if tree.value in self.names.listed and len(places) == 1:
            return self.entry(Tree("builtin", "entry", (name(tree.value), *tree.children)), bound)
        word = self.declare(("index", tree.value, len(places)), tree, len(places)).word
        return (f"{word}[{places[0]}]" if len(places) == 1 else f"{word}({', '.join(places)})"), SCALAR

    def unknown(self, tree: Tree, bound: Bound) -> Written:
        """It becomes a function of the numbers in it. Two such terms are the same function if all else is alike."""
        holes: list[str] = []

        def skeleton(part: Tree, inner: frozenset[str]) -> Tree:
            is_number = part.kind not in (*_FRAMES, "string") and self.names.shape(part) == "scalar"
            is_hole = part.kind == "name" and part.value in bound and part.value not in inner
            if is_hole or (
                is_number and part is not tree and not part.free & inner and not is_matrix and not is_law(part)
            ):
                holes.append(self.text(part, bound))
                return Tree("hole")
            return part.having(*(skeleton(child, inner | {part.bound or ""}) for child in part.children))

        def is_law(part: Tree) -> bool:
            return tree.is_a("E", "Var", "Cov", "P", "diff") and part.kind != "number" and bool(part.unknowns & hidden)

        is_matrix = self.names.shape(tree) != "scalar"
        # An operator's result is no function of the value that its random or differentiated variable happens to have.
        hidden = (
            tree.unknowns - {*bound}
            if tree.is_a("diff")
            else {w for w in tree.unknowns if w[0].isupper() or {w, f"{w}[]"} & self.names.random}
        )
        key = skeleton(tree, frozenset())
        if is_matrix and holes:
            raise Misfit("the checker takes no matrix that changes inside a sum or an integral")
        entry = self.declare(key, tree, len(holes))
        return (f"{entry.word}({', '.join(holes)})" if holes else entry.word), entry.size

    def applied(self, function: str, tree: Tree, bound: Bound) -> Written:
        return f"{function}({', '.join(self.text(child, bound) for child in tree.children)})", SCALAR

    def joined(self, separator: str, tree: Tree, bound: Bound) -> Written:
        return f"({separator.join(self.text(child, bound) for child in tree.children)})", SCALAR

    def comparison(self, tree: Tree, bound: Bound) -> Written:
        if tree.value in ("==", "!=", "<", "<=", ">", ">="):
            return self.joined(f" {tree.value} ", tree, bound)
        return f"({self.unknown(tree, bound)[0]} > 0)", SCALAR

    def sum(self, tree: Tree, bound: Bound) -> Written:
        signed = [(sign, child) for sign, child in tree.signed() if ("*", ZERO) not in factors_of(child)] or [
            ("+", ZERO)
        ]
        parts = [self.write(child, bound) for _, child in signed]
        for _, size in parts:
            self.dimensions.same(size, parts[0][1])
        text = " ".join(f"{sign} {part}" for (sign, _), (part, _) in zip(signed, parts, strict=True))
        return f"({text.removeprefix('+ ')})", parts[0][1]

    def product(self, tree: Tree, bound: Bound) -> Written:
        text, size = "", SCALAR
        for sign, child in tree.signed():
            part, own = self.write(child, bound)
            was_scalar, size = self.dimensions.is_scalar(size), self.dimensions.product(size, own)
            text += sign + part
            if self.dimensions.is_scalar(size) and not was_scalar:
                text = f"*({text[1:]})"
        return f"({text[1:]})", size

    def power(self, tree: Tree, bound: Bound) -> Written:
        (base, size), exponent = self.write(tree.children[0], bound), self.text(tree.children[1], bound)
        if not self.dimensions.is_scalar(size):
            if ("/" in exponent and not self.names.is_symmetric(tree.children[0])) or tree.children[1].unknowns:
                return self.unknown(tree, bound)
            if tree.children[0] in self.declared:
                self.declared[tree.children[0]].is_inverted |= "-" in exponent
        return f"({base}**{exponent})", self.dimensions.square(size)

    def transpose(self, tree: Tree, bound: Bound) -> Written:
        text, (rows, columns) = self.write(tree.children[0], bound)
        return (text, SCALAR) if self.dimensions.is_scalar((rows, columns)) else (f"{text}.T", (columns, rows))

    def of_matrix(self, tree: Tree, bound: Bound) -> Written:
        (text, size), shape = self.write(tree.children[0], bound), self.names.shape(tree.children[0])
        if shape == "scalar":
            return (f"Abs({text})" if tree.value in ("bars", "norm") else text), SCALAR
        if shape != "matrix":
            return f"norm({text})", SCALAR
        if tree.value == "norm":
            return self.unknown(tree, bound)
        self.dimensions.square(size)
        return f"{'Trace' if tree.value == 'Trace' else 'Determinant'}({text})", SCALAR

    def identity(self, tree: Tree, bound: Bound) -> Written:
        size = self.count(tree.children[0]) if tree.children and self.uses_sizes else self.dimensions.new()
        return f"Identity({size})", (size, size)

    def ones(self, tree: Tree, bound: Bound) -> Written:
        size = self.count(tree.children[0]) if self.uses_sizes else self.dimensions.new()
        return f"OneMatrix({size}, 1)", (size, "1")

    def entry(self, tree: Tree, bound: Bound) -> Written:
        whole, *places = tree.children
        if self.names.shape(whole) != "vector" or len(places) != 1 or whole.free & {*bound}:
            return self.unknown(tree, bound)
        (text, size), place = self.write(whole, bound), self.count(places[0], bound)
        self.lengths.append((place, size[0]))
        return f"{text}[{place} - 1, 0]", SCALAR

    def matrix(self, tree: Tree, bound: Bound) -> Written:
        rows = [row.children for row in tree.children[0].children]
        if any(self.names.shape(cell) != "scalar" or cell.kind == "unknown" for row in rows for cell in row):
            return self.unknown(tree, bound)
        cells = ", ".join(f"[{', '.join(self.text(cell, bound) for cell in row)}]" for row in rows)
        return f"Matrix([{cells}])", (str(len(rows)), str(len(rows[0])))

    def binder(self, tree: Tree, bound: Bound) -> Written:
        if not tree.bound:
            return self.unknown(tree, bound)
        body, (_, *ends) = tree.children[0], tree.children[1].children
        value = variable = self.new_word(tree.bound)
        if tree.value == "Limit":
            rest = [self.text(end, bound) for end in ends]
            return f"Limit({self.text(body, {**bound, tree.bound: variable})}, {variable}, {', '.join(rest)})", SCALAR
        if (
            tree.value == "Integral" and len(ends) == 1
        ):  # any interval stands for the set, as only linearity can be used
            if ends[0].free & {*bound}:
                return self.unknown(tree, bound)
            low, high = (self.text(name(f"{side} end of {ends[0]!r}")) for side in ("lower", "upper"))
            self.needs.append(f"{low} < {high}")
        elif tree.value == "Integral":
            low, high = (self.text(end, bound) for end in ends or (negative(INFINITY), INFINITY))
        elif len(ends) == 2:
            low, high = (self.count(end, bound) for end in ends)
            if (
                not (ends[0].free | ends[1].free) & {*bound}
                and (ends[0].free or ends[1].kind == "sum")
                and high != "oo"
            ):
                self.needs.append(f"{low} <= {high}")
        else:  # a set of unknown size, whose members are listed in some order
            members = ends[0] if ends else name(f"range of {tree.bound}")
            if members.free & {*bound, tree.bound}:
                return self.unknown(tree, bound)
            low, high = "1", self.count(name(f"size of {members!r}"))
            is_subscript = any(part.kind == "index" and tree.bound in part.free for part in body.walk())
            value = variable if is_subscript else f"{self.declare(('in', members), members, 1).word}[{variable}]"
        text = self.text(body, {**bound, tree.bound: value})
        for place, length in self.lengths:
            if place == variable:
                self.dimensions.join(length, high)
        return f"{tree.value}({text}, ({variable}, {low}, {high}))", SCALAR

    def derivative(self, tree: Tree, bound: Bound) -> Written:
        if tree.kind == "prime":
            call, order = tree.children
            body, at = call.replaced_at((len(call.children) - 1,), name("t'")), call.children[-1]
        else:
            at, order = tree.children[1].children
            body = tree.children[0].replaced(at, name("t'"))
            if not at.is_symbol or (at.kind == "index" and ("index", at.value) in body.heads) or "t'" not in body.free:
                return self.unknown(tree, bound)
        if self.names.shape(at) == "vector":
            variable, size = self.write(at, bound)
            return f"diff({self.text(tree.children[0], bound)}, {variable})", size
        variable = self.new_word("t")
        inside, place = self.text(body, {**bound, "t'": variable}), self.text(at, bound)
        if place.isidentifier() and place not in re.findall(r"\w+", inside):
            inside, variable = re.sub(rf"\b{variable}\b", place, inside), place
        text = f"diff({inside}, ({variable}, {self.count(order, bound)}))"
        return (text if variable == place else f"Subs({text}, {variable}, {place})"), SCALAR

    def substitution(self, tree: Tree, bound: Bound) -> Written:
        body, variable, place = tree.children
        word = self.new_word(variable.value)
        return f"Subs({self.text(body, {**bound, variable.value: word})}, {word}, {self.text(place, bound)})", SCALAR

    def moment(self, tree: Tree, bound: Bound) -> Written:
        for child in tree.children if tree.value != "E" else ():
            if child.kind == "call" and not self.names.has_random(child):  # as a constant, it would make this 0
                raise Misfit(f"the text does not show what is random in {child.written or child.value}")
        parts = [self.write(child, bound) for child in tree.children]
        is_plain = all(child.value == "given" for child in tree.children if child.kind == "keyword")
        if not is_plain:
            return self.unknown(tree, bound)
        size = parts[0][1] if tree.value == "E" else (parts[0][1][0], parts[tree.value == "Cov" and -1][1][0])
        return f"{tree.value}({', '.join(text for text, _ in parts)})", size


_WRITERS: dict[str, Callable[[Writer, Tree, Bound], Written]] = {
    "<number>": lambda writer, tree, bound: (tree.value, SCALAR),
    "<constant>": lambda writer, tree, bound: (tree.value, SCALAR),
    "<string>": lambda writer, tree, bound: (repr(tree.value), SCALAR),
    "<name>": Writer.name,
    "<index>": Writer.index,
    "<sum>": Writer.sum,
    "<product>": Writer.product,
    "<power>": Writer.power,
    "<prime>": Writer.derivative,
    "<tuple>": lambda writer, tree, bound: writer.joined(", ", tree, bound),
    "<and>": lambda writer, tree, bound: writer.joined(" & ", tree, bound),
    "<or>": lambda writer, tree, bound: writer.joined(" or ", tree, bound),
    "<compare>": Writer.comparison,
    "<keyword>": lambda writer, tree, bound: (f"{tree.value}={writer.joined(', ', tree, bound)[0]}", SCALAR),
    "diff": Writer.derivative,
    "Subs": Writer.substitution,
    "Transpose": Writer.transpose,
    "Identity": Writer.identity,
    "Matrix": Writer.matrix,
    "Ones": Writer.ones,
    "entry": Writer.entry,
    **dict.fromkeys(("bars", "norm", "Trace", "Determinant"), Writer.of_matrix),
    **dict.fromkeys(("Sum", "Product", "Integral", "Limit"), Writer.binder),
    **dict.fromkeys(("E", "Var", "Cov"), Writer.moment),
}
