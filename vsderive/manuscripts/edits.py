"""The small edits of a formula that would undo a slip, each in the author's own notation."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import accumulate, combinations, pairwise, takewhile

from vsderive.manuscripts.shapes import Shape
from vsderive.manuscripts.trees import (
    MINUS_ONE,
    MOMENTS,
    ONE,
    REMAINDERS,
    TWO,
    Path,
    Tree,
    builtin,
    negative,
    number,
    power,
    product,
    quotient,
    times,
    total,
)

# The more specific an edit is, the earlier it is tried.
KINDS = ("sign", "exponent", "number", "transpose", "index", "symbol", "bracket", "function", "order", "factor", "term")
MOST_COMPLETIONS = 4  # of one part
NAMING = ("index", "symbol")  # these put one symbol for another
_FLIPPED = {"+": "-", "-": "+", "*": "/", "/": "*"}
_OTHER_OPERATOR = {"Sum": ("Product", r"\sum", r"\prod"), "Product": ("Sum", r"\prod", r"\sum")}
_FUNCTIONS = {"log": r"\log #", "exp": r"\exp#", "sqrt": r"\sqrt{#}", "gamma": r"\Gamma#", "factorial": "#!"}
_FUNCTIONS |= {"E": r"\mathrm{E}#", "Var": r"\mathrm{Var}#"}
SIGNS = {"<": "<", "<=": r"\leq", ">": ">", ">=": r"\geq"}
_Change = tuple[str, Tree, str, Tree | None]  # its kind, the new part, how that is written, and what came or went
_Signed = list[tuple[str, Tree]]


@dataclass(frozen=True)
class Edit:
    """`new` goes in place of `old`. `piece` is the term, factor or symbol that it adds or takes away.

    With several `places`, it is one slip that was made again, or two symbols that were swapped. Then the part at
    `path`, which has them all, becomes `whole`.
    """

    kind: str
    path: Path
    old: Tree
    new: Tree
    before: str
    after: str
    start: int
    piece: Tree | None = None
    places: int = 1
    whole: Tree | None = None

    def made_in(self, side: Tree) -> Tree:
        return side.replaced_at(self.path, self.whole or self.new)


def edits_of(
    side: Tree, other: Tree, symbols: Sequence[Tree], shape: Callable[[Tree], Shape], restores: bool = True
) -> list[Edit]:
    """Parts that the `other` side has too are left alone. `symbols` are those that a wrong one could be put for.

    Unless it `restores`, it takes no term or factor from the other side, which would make most of the edits.
    """
    editor = _Editor(side, other, symbols, shape)
    if not restores:
        editor.terms, editor.factors = [], []
    return [*editor.edits(side, (), Tree("side"), side), *editor.repeated(), *editor.swaps()]


def completions(
    tree: Tree, longer_sums: Mapping[Tree, list[tuple[Tree, int]]], path: Path = (), is_term: bool = False
) -> Iterator[Edit]:
    """The edits that give a part the one more term that it has elsewhere in the text."""
    if tree.written and tree.unknowns and not is_term:
        for whole, place in longer_sums.get(tree, [])[:MOST_COMPLETIONS]:
            if (term := whole.children[place]).written and all(each.written for each in whole.children):
                text = _sum_text(whole.signed())
                yield Edit("term", path, tree, whole, tree.written, f"({text})" if path else text, tree.start, term)
    for place, child in enumerate(() if tree.is_a(*REMAINDERS) or tree.kind in ("unknown", "index") else tree.children):
        yield from completions(child, longer_sums, (*path, place), tree.kind == "sum")


def _is_bracketed(tree: Tree) -> bool:
    """Whether one pair of brackets encloses the whole of it."""
    bare = re.sub(r"\\(?:left|right|[Bb]igg?[lr]?)(?![A-Za-z])|\\(?=[{}])|\s", "", tree.written)
    depths = list(accumulate((character in "([{") - (character in ")]}") for character in bare))
    return len(depths) > 1 and all(depths[:-1])


def bracketed(tree: Tree, kinds: tuple[str, ...] = ("sum",)) -> str:
    return f"({tree.written})" if tree.kind in kinds and not _is_bracketed(tree) else tree.written


def _as_base(tree: Tree) -> str:
    return bracketed(tree, ("sum", "product", "power") + ("builtin",) * tree.written.endswith(("T", "T}", "top")))


def _raised(base: Tree, exponent: Tree) -> str:
    return f"{_as_base(base)}^{{{exponent.written}}}"


def _applied(function: str, argument: Tree) -> str:
    is_bare = _is_bracketed(argument) or (function == "log" and argument.kind not in ("sum", "product"))
    return _FUNCTIONS[function].replace("#", argument.written if is_bare else f"({argument.written})").strip()


def _sum_text(terms: _Signed) -> str:
    return " ".join(f"{sign} {bracketed(term)}" for sign, term in terms).removeprefix("+ ")


def _spliced(whole: Tree, *changes: tuple[Tree, str]) -> str:
    """The text of the `whole`, with other text for some of its parts."""
    text = whole.written
    for part, new in sorted(changes, key=lambda change: -change[0].start):
        start = part.start - whole.start
        text = text[:start] + new + text[start + len(part.written) :]
    return text


def _lies_in(part: Tree, whole: Tree) -> bool:
    return (
        bool(part.written)
        and whole.written.startswith(part.written, part.start - whole.start)
        and part.start >= whole.start
    )


def _untwisted(tree: Tree) -> Tree:
    is_twice = tree.is_a("Transpose") and tree.children[0].is_a("Transpose")
    return tree.children[0].children[0] if is_twice else tree.mapped(_untwisted) if tree.has("Transpose") else tree


def _are_alike(first: Tree, second: Tree) -> bool:
    """Whether two symbols differ only by an accent or a subscript, as those do that get swapped."""
    stems = [re.sub(r"hat|bar|tilde|_.*", "", each.value) for each in (first, second)]
    return stems[0] == stems[1]


def _lost_terms(missing: list[Tree], here: Counter[Tree], theirs: Counter[Tree]) -> list[Tree]:
    """The shortest and the longest of those that are missing. A short one may also still stand at another place."""
    terms = {term for part in theirs if part.kind == "sum" for term in part.children}
    lost = [part for part in missing if part in terms]
    short = (term for part in (*theirs, *here) if part.kind == "sum" for term in part.children if term.size < 4)
    short = (term for term in short if term.unknowns and term.written and term.kind not in ("builtin", "call"))
    return [*lost[:4], *lost[-4:], *short]


def _lost_factors(missing: list[Tree], here: Counter[Tree], theirs: Counter[Tree]) -> list[Tree]:
    """What multiplies a bracket is easily lost from one of its terms, though the others keep it."""
    products = [part for part in theirs if part.kind == "product"]
    factors = {factor for part in products for factor in part.children}
    opened = (part for part in products if any(factor.kind == "sum" for factor in part.children))
    spread = (factor for part in opened for factor in part.children if here[factor] and factor.written)
    lost = (*[part for part in missing if part in factors][:7], *spread)
    return [part for part in lost if part.size < 14 and part not in (ONE, TWO)]


class _Editor:
    def __init__(self, side: Tree, other: Tree, symbols: Sequence[Tree], shape: Callable[[Tree], Shape]) -> None:
        self.side, self.symbols, self.shape = side, symbols, shape
        here, theirs = Counter(side.walk()), Counter(other.walk())
        least = 5 if side.size > 60 else 15  # of a part that both sides have, and that is then left alone
        self.shared = {part for part in theirs if part.size > least and here[part] == 1 >= theirs[part] - 1}
        written = {part: part for part in (*theirs, *here, *symbols) if part.written}
        missing = sorted((written[part] for part in theirs - here if part in written), key=lambda part: part.size)
        absent = [part for part in missing if part.is_symbol and not here[part] and part.value in other.unknowns][:2]
        # A constant that leaves a sum or a product is counted once for each term.
        ends = (part.children[1].children[-1] for part in theirs if part.is_a("Sum", "Product") and part.bound)
        self.counts = [written[end] for end in dict.fromkeys(ends) if end in written and end.value in other.free][:2]
        self.terms = list(dict.fromkeys([*absent, *_lost_terms(missing, here, theirs)]))[:12]
        self.factors = list(dict.fromkeys([*absent, *self.counts, *_lost_factors(missing, here, theirs)]))[:10]
        self.numbers = sorted({part.value for part in theirs if part.kind == "number"} | {"1", "2"})[:6]
        self.lacking = {part.value for part in theirs - here if part.is_a(*_FUNCTIONS)}
        self.functions = [word for word in _FUNCTIONS if word in ("log", *self.lacking)]
        self.sites: dict[Tree, list[tuple[Path, Tree]]] = defaultdict(list)
        self.repeatable: dict[Tree, list[_Change]] = {}

    def edits(self, tree: Tree, path: Path, parent: Tree, shown: Tree) -> Iterator[Edit]:
        """`shown` is the smallest part around this one that the reader would recognise."""
        if tree.is_a(*REMAINDERS) or tree.kind == "unknown":
            return
        is_exponent = parent.kind == "power" and path[-1:] == (1,)
        if tree.written and tree.kind not in ("tuple", "list", "keyword", "compare"):
            context = shown if tree.size < 3 and shown.size < 25 and _lies_in(tree, shown) else tree
            is_script = context.written[: tree.start - context.start].rstrip().endswith("^")
            changes = list(self.changes(tree, parent, is_whole=not path))
            for kind, new, text, piece in (each for each in changes if not (is_exponent and each[1] == ONE)):
                kind = "exponent" if is_exponent and kind in ("number", "sign") else kind
                after = _spliced(context, (tree, f"{{{text}}}" if is_script and len(text) > 1 else text))
                yield Edit(kind, path, tree, new, context.written, after, tree.start, piece)
            if not (is_exponent and tree.kind == "number"):
                self.sites[tree].append((path, tree))
                self.repeatable.setdefault(tree, changes)
        if tree.kind == "sum":
            yield from self.of_terms(tree, path)
        if tree.kind == "compare" and tree.value in SIGNS and all(part.written for part in tree.children):
            first, second = tree.children
            before, *afters = (f"{first.written} {SIGNS[sign]} {second.written}" for sign in (tree.value, *SIGNS))
            for sign, after in zip(SIGNS, afters, strict=True):
                # Whether an end belongs to an event seldom matters, so only its direction is changed.
                if sign[0] != tree.value[0]:
                    yield Edit("sign", path, tree, Tree("compare", sign, tree.children), before, after, first.start)
        if tree not in self.shared:
            for place, child in enumerate(tree.children):
                if not (tree.kind == "tuple" and place == 0 and parent.is_a("Sum", "Product", "Limit")):
                    yield from self.edits(child, (*path, place), tree, tree if tree.written else shown)

    def repeated(self) -> Iterator[Edit]:
        """The same edit of all the copies of a part: in the whole side, or in one term or factor of it."""
        for tree, sites in self.sites.items():
            starts = {path[:length] for path, _ in sites[: 8 * (len(sites) > 1)] for length in range(3)}
            groups = {tuple(site for site in sites if site[0][: len(start)] == start) for start in starts}
            for group in sorted(groups, key=lambda group: [path for path, _ in group]):
                for kind, new, text, piece in self.repeatable[tree] if len(group) > 1 else ():
                    is_undone = kind not in ("factor", "term") and (new.size <= tree.size or new.is_a("log"))
                    if (
                        kind in ("symbol", "index", "transpose")
                        or is_undone
                        or (kind == "factor" and not piece and new.size == tree.size)
                    ):
                        yield from self.joined(kind, [(*site, new, text) for site in group], piece)

    def swaps(self) -> Iterator[Edit]:
        symbols = [tree for tree in self.sites if tree.is_symbol][:12]
        for first, second in (pair for pair in combinations(symbols, 2) if pair[0].kind == pair[1].kind):
            ones = [(*site, second, second.written) for site in self.sites[first]]
            others = [(*site, first, first.written) for site in self.sites[second]]
            if len(ones) == len(others) == 1 or _are_alike(first, second):
                yield from self.joined("order", ones + others, None)
            # Each pair of neighbours too, as in one difference or ratio of many.
            for one in ones if len(ones) + len(others) > 2 else ():
                for other in others:
                    if one[0][:-1] == other[0][:-1] or (one[0][:-2] == other[0][:-2] and _are_alike(first, second)):
                        yield from self.joined("order", [one, other], None)

    def joined(self, kind: str, changes: list[tuple[Path, Tree, Tree, str]], piece: Tree | None) -> Iterator[Edit]:
        """One edit for several changes, each given by its path, its old and new parts, and the new text."""
        steps = zip(*(change[0] for change in changes), strict=False)
        path = tuple(step[0] for step in takewhile(lambda step: len(set(step)) == 1, steps))
        around = self.side.along(path)
        shown = next((tree for tree in around[::-1] if all(_lies_in(change[1], tree) for change in changes)), None)
        spans = sorted((old.start, old.start + len(old.written)) for _, old, _, _ in changes)
        if shown and all(first[1] <= second[0] for first, second in pairwise(spans)):
            whole = around[-1]
            for own, _, new, _ in changes:
                whole = whole.replaced_at(own[len(path) :], new)
            after = _spliced(shown, *((old, text) for _, old, _, text in changes))
            after = re.sub(r"\^\\top\s*\^(?:\\mathrm\{T\}|\\top|T|\{[^{}]*\})", "", after)  # two transposes cancel
            _, old, new, _ = changes[0]
            yield Edit(kind, path, old, new, shown.written, after, old.start, piece, len(changes), _untwisted(whole))

    def changes(self, tree: Tree, parent: Tree, is_whole: bool) -> Iterator[_Change]:
        text, shape = tree.written, self.shape(tree)
        if tree.kind == "number":
            yield from (("number", number(value), value, None) for value in self.near(tree.value))
        if tree.is_symbol or tree.kind == "call" or (tree.kind == "number" and parent.kind in ("index", "tuple")):
            yield from self.of_symbol(tree, parent)
        if parent.kind == "index" or parent.kind == "tuple":
            if tree.kind == "name":
                yield from (("index", total([("+", tree), (sign, ONE)]), f"{{{text} {sign} 1}}", None) for sign in "+-")
            return
        if tree.kind == "power":
            yield "exponent", tree.children[0], bracketed(tree.children[0]), None
        elif tree.kind != "number" and (parent.kind != "power" or is_whole) and shape in ("scalar", "matrix"):
            yield "exponent", power(tree, TWO), f"{_as_base(tree)}^2", None
            yield "exponent", power(tree, MINUS_ONE), f"{_as_base(tree)}^{{-1}}", None
        if tree.unknowns and parent.kind == "product":
            yield from (("factor", power(tree, count), _raised(tree, count), count) for count in self.counts)
        if tree.kind != "number" and parent.kind != "power" and shape == "scalar":
            yield "exponent", builtin("sqrt", tree), rf"\sqrt{{{text}}}", None
        if tree.is_a("Transpose"):
            yield "transpose", tree.children[0], bracketed(tree.children[0]), None
        elif shape != "scalar" and not parent.is_a("Transpose"):
            yield "transpose", builtin("Transpose", tree), rf"{_as_base(tree)}^\top", None
        if tree.is_symbol:  # p for 1 - p, or x for n - x
            for term in (ONE, *(term for term in self.terms if term.is_symbol and term != tree)):
                yield "term", total([("+", term), ("-", tree)]), f"({term.written} - {text})", term
        yield from self.of_function(tree)
        if tree.kind == "product":
            yield from self.of_factors(tree)
        if is_whole or parent.kind != "product" or tree.kind == "sum" or _is_bracketed(tree):
            yield from self.of_term(tree, is_alone=is_whole or parent.kind != "sum")

    def near(self, digits: str) -> list[str]:
        value = Fraction(digits)
        close = (value + 1, value - 1, 2 * value, value / 2, value + 2, value - 2)
        whole = [str(each) for each in close if each.denominator == 1 and each >= 0]
        return [each for each in dict.fromkeys((*whole, *self.numbers)) if each != digits]

    def of_symbol(self, tree: Tree, parent: Tree) -> Iterator[_Change]:
        kinds = ("name",) if parent.kind == "index" else ("name", "index")
        for symbol in self.symbols:
            if symbol.kind == tree.kind == "call":
                if symbol.value != tree.value and len(symbol.children) == len(tree.children):
                    written = symbol.written.partition("(")[0] + "".join(tree.written.partition("(")[1:])
                    yield "symbol", Tree("call", symbol.value, tree.children), written, symbol
            elif symbol != tree and tree.kind != "call" and symbol.kind in kinds:
                yield "index" if parent.kind == "index" else "symbol", symbol, symbol.written, symbol

    def of_function(self, tree: Tree) -> Iterator[_Change]:
        parts = tree.children
        is_applied = tree.is_a(*_FUNCTIONS) and len(parts) == 1
        if is_applied and not tree.is_a(*MOMENTS):
            yield "function", parts[0], bracketed(parts[0]), None
        for word in self.functions if tree.unknowns and self.shape(tree) == "scalar" else ():
            if not tree.is_a(word) and (word in self.lacking or (word == "log" and tree.size > 1)):
                new = builtin(word, tree)
                yield "function", new, _applied(word, tree), new if word in MOMENTS else None
            if is_applied and word != tree.value and word in self.lacking:
                yield "function", builtin(word, *parts), _applied(word, parts[0]), None
        # The square of a mean is easily taken for the mean of a square.
        inner = parts[0] if parts else ONE
        if tree.kind == "power" and inner.is_a(*_FUNCTIONS) and len(inner.children) == 1:
            moved = replace(power(inner.children[0], parts[1]), written=_raised(inner.children[0], parts[1]))
            yield "bracket", inner.having(moved), _applied(inner.value, moved), None
        elif is_applied and inner.kind == "power":
            base, exponent = inner.children
            text = f"({_applied(tree.value, base)})^{{{exponent.written}}}"
            yield "bracket", power(tree.having(base), exponent), text, None
        if tree.is_a(*_OTHER_OPERATOR):
            word, sign, other_sign = _OTHER_OPERATOR[tree.value]
            yield "function", builtin(word, *parts), tree.written.replace(sign, other_sign, 1), None
        if tree.value == "*/" and all(part.is_a("log") and len(part.children) == 1 for part in parts):
            above, below = (part.children[0] for part in parts)
            text = rf"\log \frac{{{above.written}}}{{{below.written}}}"
            yield "function", builtin("log", quotient(above, below)), text, None

    def of_term(self, tree: Tree, is_alone: bool) -> Iterator[_Change]:
        text = bracketed(tree)
        if is_alone and (tree.kind != "sum" or len(tree.children) > 1):
            yield "sign", negative(tree), f"-{text}", None
        yield "factor", product([("*", TWO), ("*", tree)]), rf"2 \cdot {text}", None
        yield "factor", quotient(tree, TWO), rf"\frac{{1}}{{2}} {text}", None
        for factor in self.factors:
            written = bracketed(factor)
            yield "factor", product([("*", factor), ("*", tree)]), f"{written} {text}", factor
            if self.shape(factor) == "scalar":
                yield "factor", quotient(tree, factor), rf"\frac{{{tree.written}}}{{{factor.written}}}", factor
            elif tree.kind != "product":
                yield "factor", product([("*", tree), ("*", factor)]), f"{text} {written}", factor
        if is_alone:
            for term in (*self.terms, ONE):
                for sign in "+-":
                    text = f"{tree.written} {sign} {bracketed(term)}"
                    yield "term", total([("+", tree), (sign, term)]), f"({text})" if _is_bracketed(tree) else text, term

    def of_factors(self, tree: Tree) -> Iterator[_Change]:
        factors = tree.signed()
        if tree.value == "*/":
            above, below = tree.children
            yield "factor", quotient(below, above), rf"\frac{{{below.written}}}{{{above.written}}}", None
        for place, (sign, factor) in enumerate(factors):
            if not _lies_in(factor, tree):
                continue
            before, after = factors[:place], factors[place + 1 :]
            if factor != ONE:
                rest = _spliced(tree, (factor, "#"))
                needs_one = "/" in tree.value or bool(re.search(r"cdot\s*#|#\s*\\cdot\b", rest))
                is_below = tree.value == "*/" and sign == "/"
                text = bracketed(tree.children[0]) if is_below else _spliced(tree, (factor, "1" * needs_one))
                yield "factor", product(before + after), text, factor
            is_matrix = sign == "*" and self.shape(factor) != "scalar"
            for extra in self.factors if is_matrix else ():  # among matrices, its place matters
                new = product([*before, (sign, factor), ("*", extra), *after])
                yield "factor", new, _spliced(tree, (factor, f"{factor.written} {bracketed(extra)}")), extra
            if is_matrix and after and after[0][0] == "*" and _lies_in(following := after[0][1], tree):
                text = _spliced(tree, (factor, following.written), (following, factor.written))
                yield "order", product([*before, after[0], (sign, factor), *after[1:]]), text, None
            if factor.kind == "sum" and sign == "*" and factor.value[0] == "+" and len(factor.children) > 1:
                first, *middle, (last_sign, last) = factor.signed()
                ends = ("+", product([*before, ("*", first[1])])), (last_sign, product([("*", last), *after]))
                text = _spliced(tree, (factor, _sum_text(factor.signed())))
                yield "bracket", total([ends[0], *middle, ends[1]]), text, None

    def of_terms(self, tree: Tree, path: Path) -> Iterator[Edit]:
        terms = tree.signed()
        for place, (sign, term) in enumerate(terms):
            if not term.written:
                continue
            before, after = terms[:place], terms[place + 1 :]
            shown = f"{sign} {bracketed(term)}"
            flipped = total([*before, (_FLIPPED[sign], term), *after])
            edit = Edit("sign", path, tree, flipped, shown, _FLIPPED[sign] + shown[1:], term.start)
            yield edit
            if before or after:
                yield replace(edit, kind="term", new=total(before + after), after="", piece=term)
            if sign == "-" and term.kind == "sum" and term.value[0] == "+":
                opened = [("-", term.children[0]), *term.signed()[1:]]
                yield replace(edit, kind="bracket", new=total([*before, *opened, *after]), after=_sum_text(opened))
            for length in range(1, min(len(after), 3) + 1):
                run = terms[place : place + length + 1]
                old = " ".join(f"{own} {bracketed(each)}" for own, each in run)
                for grouped, text in _groupings(run):
                    new = total([*before, (sign, grouped), *after[length:]])
                    yield replace(edit, kind="bracket", new=new, before=old, after=f"{sign} {text}")


def _groupings(run: _Signed) -> Iterator[tuple[Tree, str]]:
    """Neighbouring terms as one, with a bracket that opens in the first and closes in the last."""
    (sign, first), *middle, (last_sign, last) = run
    between = " ".join([*(f"{own} {bracketed(term)}" for own, term in middle), last_sign])
    for start, head, around in _openings(first):
        for end, tail, exponent, back in _closings(last):
            if sign == "-" or head != first or tail != last:
                group = total([("+", head), *middle, (last_sign, tail)])
                opened, closed = _inserted(first, start, "("), _inserted(last, end, ")")
                yield (
                    around(times(power(group, exponent) if exponent else group, *back)),
                    f"{opened} {between} {closed}",
                )


def _inserted(tree: Tree, offset: int, bracket: str) -> str:
    return tree.written[: offset - tree.start] + bracket + tree.written[offset - tree.start :]


def _in_a_row(term: Tree) -> tuple[Tree, ...]:
    """The factors of a term, if a bracket could stand between them."""
    is_row = term.kind == "product" and "/" not in term.value and not _is_bracketed(term)
    return term.children if is_row and all(_lies_in(factor, term) for factor in term.children) else (term,)


def _openings(term: Tree) -> Iterator[tuple[int, Tree, Callable[[Tree], Tree]]]:
    """Where a bracket could open, what of the term it would hold, and how to put the rest around its contents."""
    factors = _in_a_row(term)
    for place, factor in enumerate(factors):
        yield factor.start, times(*factors[place:]), partial(times, *factors[:place])
    *front, last = factors
    if last.is_a("Sum", "Product", "log") and _lies_in(body := last.children[0], last) and not _is_bracketed(body):
        for start, head, around in _openings(body):
            yield start, head, partial(lambda inner, new: times(*front, last.replaced_at((0,), inner(new))), around)


def _closings(term: Tree) -> Iterator[tuple[int, Tree, Tree | None, tuple[Tree, ...]]]:
    """Where a bracket could close, what of the term it would hold, and the exponent and factors that would follow."""
    factors = _in_a_row(term)
    for place, factor in enumerate(factors):
        front, back = factors[:place], factors[place + 1 :]
        yield factor.start + len(factor.written), times(*front, factor), None, back
        if factor.kind == "power" and _lies_in(base := factor.children[0], factor):
            yield base.start + len(base.written), times(*front, base), factor.children[1], back
