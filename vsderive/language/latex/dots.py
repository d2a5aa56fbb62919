r"""Dots in a sum or a product: x_1 + \dots + x_n is a Sum, where the pattern leaves no doubt."""

from collections import Counter
from typing import TYPE_CHECKING

from vsderive.language.latex import unknowns
from vsderive.language.latex.vocabulary import DOTS
from vsderive.language.tree import Node, spell

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser

_ADVICE = r"Write the terms with \sum or \prod."


def is_dots(node: Node) -> bool:
    return node.kind == "unknown" and node.value == DOTS


def same(first: Node, second: Node) -> bool:
    is_alike = (first.kind, first.value, len(first.children)) == (second.kind, second.value, len(second.children))
    return is_alike and all(map(same, first.children, second.children))


def excess(node: Node, *others: Node) -> int | None:
    """By how much it exceeds the sum of the others, if that is plainly a whole number."""
    counts = _difference(node, *others)
    return None if any(count for name, count in counts.items() if name) else counts[""]


def _difference(node: Node, *others: Node) -> Counter[str]:
    """The node less the others, as the multiple of each term. The whole number is under ""."""
    counts: Counter[str] = Counter()
    pending = [(1, node), *((-1, other) for other in others)]
    for sign, part in pending:
        if part.kind == "sum":
            pending += [(sign * int(f"{mark}1"), term) for mark, term in zip(part.value, part.children, strict=True)]
        elif part.kind == "number" and part.value.isdigit() and len(part.value) < 9:
            counts[""] += sign * int(part.value)
        elif part.value == "**" and part.children[0].value in tuple("23456789"):
            pending += [(sign * int(part.children[0].value), part.children[1])]
        else:
            counts[spell(part)] += sign
    return counts


def filled(parser: "Parser", node: Node, start: int) -> Node:
    """The sum or product that was read from `start`, with its dots written out."""
    while node.kind in ("sum", "product") and any(map(is_dots, node.children)):
        place = next(index for index, part in enumerate(node.children) if is_dots(part))
        if not (written_out := _written_out(parser, node, place)):
            parser.policy.unknown(node.children[place], "the pattern of these dots is not plain", _ADVICE)
            return unknowns.of_tokens(parser, parser.tokens[start : parser.index])
        node = written_out
    return node


def _written_out(parser: "Parser", node: Node, place: int) -> Node | None:
    parts, signs = node.children, node.value
    if not 0 < place < len(parts) - 1 or len(set(signs[place - 1 : place + 2])) > 1:
        return None
    index, last = parser.fresh_variable(parts[place], "kjil"), parts[place + 1]
    ends: list[tuple[Node, Node]] = []
    pattern = _generalised(parts[place - 1], last, index, ends)
    if not pattern or not ends or not all(same(low, ends[0][0]) and same(high, ends[0][1]) for low, high in ends):
        return None
    (low, high), first = ends[0], place - 1
    if high.kind == "number" and (low.kind != "number" or float(low.value) > float(high.value)):
        is_whole_sum = node.kind == "sum" and len(parts) == 3  # v_n + ... + v_1
        return _written_out(parser, node.make("sum", signs, *reversed(parts)), place) if is_whole_sum else None
    count = int(low.value) if low.kind == "number" and low.value.isdigit() and len(low.value) < 9 else None
    # From n - 1, or from n to another letter, the terms most likely fall.
    is_start = low.kind == "name" and not (low.value in ("n", "N") and high.kind == "name")
    is_start |= low.value == "++" and _counts_by_one(low) and low.children[-1].value == "1"
    if not _counts_by_one(high) or (count is None and not is_start):
        return None
    if count is None and (pattern.kind == "call" or not parser.policy.is_lenient):
        message = "it is not clear whether these dots count up or down"
        parser.policy.doubt(parts[place], message, _ADVICE, "the dots count in steps of 1")
    while count is not None and first and (earlier := _place_in_pattern(parts[first - 1], pattern, index)) is not None:
        if signs[first - 1] != signs[place] and first == 1:
            break  # x_1 - x_2 - ... - x_n
        if earlier != count - 1 or signs[first - 1] != signs[place]:
            return None
        first, count = first - 1, earlier
    if first and count != 1 and pattern.kind == "sum" and same(parts[first - 1], pattern.children[0]):
        return None  # x (x + 2) ... (x + m)
    # One term before the dots does not tell 1/4 + ... + 1/100 from a sum of squares.
    is_subscript = any(part.kind in ("call", "index") and part.children[-1] is index for part in pattern.walk())
    if (
        first == place - 1
        and not is_subscript
        and count is not None
        and (count > 2 or (first and high.kind == "number"))
    ):
        return None
    # In 1 + ... + 7 + 9 the step shows only after the dots. In x_1 + ... + x_{j-1} + x_{j+1} + ... a term is left out.
    later = parts[place + 2 : place + 4]
    if node.kind == "sum" and pattern is index and last.kind == "name" and later and later[0].kind == "number":
        return None  # the last term of 1 + ... + n - 1 could be n - 1
    if first == place - 1 and later and signs[place + 2] == signs[place] and not any(map(is_dots, later)):
        fits: list[tuple[Node, Node]] = []
        if _generalised(parts[first], later[0], index, fits) and any((excess(end, high) or 0) > 1 for _, end in fits):
            return None
    extent = index.make("tuple", None, index, low if count is None else low.make("number", str(count)), high)
    whole = index.make("builtin", "Sum" if node.kind == "sum" else "Product", pattern, extent)
    if parts[first] in parser.spans and last in parser.spans:
        parser.spans[whole] = (parser.spans[parts[first]][0], parser.spans[last][1])
    signs = signs[: first + 1] + signs[place + 2 :]
    return whole if signs in ("+", "*") else node.make(node.kind, signs, *parts[:first], whole, *parts[place + 2 :])


def _counts_by_one(end: Node) -> bool:
    """n, n - 1 or n_i, but not 2n or 2^n, which could mean steps of another size."""
    if end.kind == "sum":
        return all(map(_counts_by_one, end.children))
    return end.kind in ("name", "number", "index", "call")


def _generalised(first: Node, last: Node, index: Node, ends: list[tuple[Node, Node]]) -> Node | None:
    """The last term with `index` wherever the first has a number in its place. Those pairs are added to `ends`."""
    if same(first, last):
        return last
    if first.kind == "number":
        ends.append((first, last))
        return index
    if last.kind == "power" and first.kind != "power":
        first = first.make("power", None, first, first.make("number", "1"))
    if first.kind == last.kind == "sum" and len(first.value) == 2 < len(last.value):  # n - 1, ..., n - k + 1
        signs = last.value[1:] if first.value[1] == "+" else last.value[1:].translate(str.maketrans("+-", "-+"))
        last = last.make(
            "sum", last.value[0] + first.value[1], last.children[0], last.make("sum", signs, *last.children[1:])
        )
    if (first.kind, first.value, len(first.children)) != (last.kind, last.value, len(last.children)):
        return None
    children = [_generalised(*pair, index, ends) for pair in zip(first.children, last.children, strict=True)]
    if last.kind in ("call", "index") and children[-1] is None and all(children[:-1]):  # x_{m+1}, ..., x_n
        ends.append((first.children[-1], last.children[-1]))
        children[-1] = index
    return last.make(last.kind, last.value, *filter(None, children)) if all(children) else None


def _place_in_pattern(term: Node, pattern: Node, index: Node) -> int | None:
    """The value of the index at which the pattern is this term. Also, x^0 is 1 and x^1 is x."""
    if pattern.kind == "power" and pattern.children[1] is index and (term.kind, term.value) == ("number", "1"):
        return 0
    ends: list[tuple[Node, Node]] = []
    found = _generalised(term, pattern, index, ends)
    values = {low.value for low, _ in ends}
    fits = (
        found
        and len(values) == 1
        and all(high is index and low.kind == "number" and low.value.isdigit() for low, high in ends)
    )
    return int(values.pop()[:9]) if fits else None


def counted(items: list[Node]) -> tuple[Node, Node] | None:
    """The lower and the upper end of 1, ..., n, of n, ..., 1 or of 0, 1, 2, ... ."""
    place = next((index for index, item in enumerate(items) if is_dots(item)), 0)
    if not place or len(items) - place > 2:
        return None
    if place == 2 < len(items) - 1 and excess(items[0], items[1]) == 1:  # n, n - 1, ..., 1
        return items[-1], items[0]
    values = [item.value for item in items[:place]]
    is_whole = all(item.kind == "number" and item.value.isdigit() and len(item.value) < 9 for item in items[:place])
    if place > 1 and not (is_whole and list(map(int, values)) == list(range(int(values[0]), int(values[0]) + place))):
        return None
    high = items[-1] if place + 1 < len(items) else items[-1].make("constant", "oo")
    low = items[0]
    if not (is_whole or low.kind in ("sum", "name")):
        return None
    if place == 1 and high.value == "**" and low.value != "1" and any(same(low, each) for each in high.children):
        return (
            (low, high) if high.children[0].kind == "number" and not is_whole else None
        )  # n, ..., 2n but not 2, ..., 2n
    if (gap := excess(high, low)) is not None:
        return (low, high) if gap >= 0 else (high, low) if place == 1 else None
    lead = low.children[0] if low.value in ("+-", "++") else low
    if lead.kind == "name" and high.kind == "number":  # T - 1, ..., 1
        is_lag = low.value == "+-" and low.children[1].kind != "number"  # t - q may lie on either side
        return (high, low) if high.value in ("0", "1") and not is_lag else None
    multiples = [count for term, count in _difference(high, low).items() if term and count]
    is_shared = not {use.value for use in low.free_names()}.isdisjoint(use.value for use in high.free_names())
    if (min if is_shared else max)(multiples) < 0:  # t - 1, ..., t - q, or 0, ..., -q
        return None
    may_fall = lead.value in ("n", "N", "T") and low.value != "++" and high.value != "oo"
    return None if may_fall and all(use.value not in (lead.value, "N") for use in high.free_names()) else (low, high)


def sample(items: list[Node]) -> Node | None:
    """The X of X_1, ..., X_n."""
    terms = [item for item in items if not is_dots(item)]
    if len(terms) < 2 or len(terms) != len(items) - 1 or not is_dots(items[-2]):
        return None
    is_one_sequence = all(term.kind == "call" and term.value == terms[0].value for term in terms)
    starts = [[part.value for part in term.children] for term in terms[:-1]] if is_one_sequence else []
    is_whole = starts == [[str(k)] for k in range(1, len(terms))] and [p.kind for p in terms[-1].children] == ["name"]
    return terms[0].make("name", terms[0].value) if is_whole else None
