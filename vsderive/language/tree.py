"""The syntax tree that both front ends produce, and its spelling in the text syntax."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from vsderive.language.errors import FormulaError


@dataclass(frozen=True, eq=False)
class Node:
    """One piece of a formula, with its place in the source.

    kind      value                         children
    number    the digits
    string    the characters
    name      the name
    constant  a built-in constant's name, which no declaration hides
    call      the function's name           arguments
    builtin   the same, never hidden        arguments
    prime                                   a call, and the order of its derivative
    member    the name after a dot          the receiver
    index                                   the base, then the indices
    sum       "+" or "-" for each term      terms
    product   "*" or "/" for each factor    factors
    power                                   base, exponent
    compare   the relation                  both sides
    and, or, not, tuple, list               parts
    given                                   equations, then the conditions under which they are claimed
    keyword   "given"                       what follows given=
    towards                                 the other end of [G]_a^b, as a fourth argument of Subs
    ready     a sympy object, or a term
    apply     a sympy class                 arguments
    """

    kind: str
    value: Any
    children: tuple["Node", ...]
    source: str
    position: int

    def error(self, message: str, suggestion: str | None = None) -> FormulaError:
        return FormulaError(message, self.source, self.position, suggestion)

    def make(self, kind: str, value: Any = None, *children: "Node") -> "Node":
        """Another node at the same place."""
        return replace(self, kind=kind, value=value, children=children)

    def walk(self) -> Iterator["Node"]:
        """This node and those below it, each once, although a chain shares its middle terms."""
        pending, seen = [self], {self}
        while pending:
            yield (node := pending.pop())
            pending += [child for child in node.children if child not in seen]
            seen.update(node.children)

    def free_names(self, bound: frozenset[str] = frozenset()) -> list["Node"]:
        """The uses of names that no integral, sum, limit or substitution binds."""
        found, pending, seen = [], [(self, bound)], set()
        while pending:
            node, bound = pending.pop()
            if node in seen:
                continue
            seen.add(node)
            if node.kind in ("name", "call") and node.value not in bound:
                found.append(node)
            inner = bound | {variable.value for variable in node.binds()}
            pending += [(child, inner) for child in reversed(node.children)]
        return found

    def binds(self) -> list["Node"]:
        name = self.value.lower() if self.kind in ("call", "builtin") else ""
        if name in ("integral", "integrate", "sum", "summation", "product"):
            return [bounds.children[0] for bounds in self.children[1:] if bounds.kind == "tuple" and bounds.children]
        return list(self.children[1:2]) if name in ("limit", "subs") else []


def chain(first: Node, links: list[tuple[Node, Node]]) -> Node:
    """`a = b <= c` as the conjunction of its steps; each link is a relation's node and its right side."""
    lefts = [first, *(right for _, right in links)]
    steps = [sign.make("compare", sign.value, left, right) for left, (sign, right) in zip(lefts, links, strict=False)]
    return first if not steps else steps[0] if len(steps) == 1 else steps[1].make("and", None, *steps)


def less_one(node: Node) -> Node:
    return node.make("sum", "+-", node, node.make("number", "1"))


def product(factors: list[Node], signs: str) -> Node:
    return factors[0] if len(factors) == 1 else factors[0].make("product", signs, *factors)


_BINDING = {"or": 1, "and": 1, "not": 1, "compare": 2, "sum": 3, "product": 4, "power": 5}
_ATOM = 6


def spell(node: Node, explicit: Mapping[Node, Node] | None = None) -> str:
    """The tree in the text syntax. `explicit` replaces nodes by fuller ones that show the defaults taken."""
    explicit = explicit or {}
    node = explicit.get(node, node)

    def part(child: Node, binding: int = 0) -> str:
        text = spell(child, explicit)
        return f"({text})" if _BINDING.get(child.kind, _ATOM) <= binding else text

    def listed(children: tuple[Node, ...]) -> str:
        return ", ".join(map(part, children))

    match node.kind:
        case "builtin" if node.value == "diff" and len(node.children) == 2 and node.children[1].kind == "tuple":
            variable, order = node.children[1].children
            written = () if order.value == "1" else (order,)
            plain = (variable, *written) if order.kind == "number" else node.children[1:]
            return f"diff({listed((node.children[0], *plain))})"
        case "builtin" if node.children and node.children[-1].kind == "towards":
            return f"Subs({listed(node.children[:-1])})"
        case "call" | "builtin" | "apply":
            return f"{node.value}({listed(node.children)})"
        case "prime":
            call, order = node.children
            if order.value in ("1", "2", "3"):
                return call.value + "'" * int(order.value) + f"({listed(call.children)})"
            return f"Subs(diff({call.value}(t_), (t_, {part(order)})), t_, {listed(call.children)})"
        case "member":
            return f"{part(node.children[0], 5)}.{node.value}"
        case "index":
            return f"{part(node.children[0], 5)}[{listed(node.children[1:])}]"
        case "sum":
            text = "".join(f" {sign} {part(term, 3)}" for sign, term in zip(node.value, node.children, strict=True))
            return node.value[0].strip("+") + text[3:]
        case "product":
            rest = zip(node.value[1:], node.children[1:], strict=True)
            return part(node.children[0], 3) + "".join(sign + part(factor, 4) for sign, factor in rest)
        case "power":
            return "**".join(part(child, 5) for child in node.children)
        case "compare":
            return f" {node.value} ".join(part(child, 2) for child in node.children)
        case "and" | "or":
            return (" & " if node.kind == "and" else " or ").join(part(child, 2) for child in node.children)
        case "not":
            return f"~{part(node.children[0], 2)}"
        case "tuple":
            return f"({listed(node.children)})"
        case "list":
            return f"[{listed(node.children)}]"
        case "keyword":
            return f"{node.value}={part(node.children[0])}"
        case "string":
            return repr(node.value)
    return str(node.value)
