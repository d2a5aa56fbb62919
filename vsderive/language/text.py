"""sympy's syntax, and what people paste from papers, as a tree. Nothing is ever evaluated."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from vsderive.language.cursor import CLOSERS, Cursor, check_source
from vsderive.language.functions import REWRITINGS
from vsderive.language.names import NAME, SUPERSCRIPTS, plain_name
from vsderive.language.tree import Node, chain, product

RELATIONS = ("==", "<=", ">=", "<", ">", "!=", "~=", "~", "propto", "->", "->p", "->d")
PASTED = {"=": "==", "≠": "!="} | dict.fromkeys("≤⩽≦", "<=") | dict.fromkeys("≥⩾≧", ">=") | dict.fromkeys("′’", "'")
PASTED |= dict.fromkeys("−–‐‑", "-") | dict.fromkeys("·×⋅∗∙", "*") | dict.fromkeys("÷∕⁄", "/")
_SYNONYMS = PASTED | {"^": "**", "@": "*", "and": "&", "or": "|", "not": "~"}
_SYNONYMS |= {"≈": "~=", "∼": "~", "∝": "propto", "propto": "propto", "→": "->"}
_TOKEN = re.compile(
    rf"""(?P<space>[\s\u200b\u2061\ufeff]+)
    |(?P<number>(?:[0-9]+(?:_[0-9]{{3}})*\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)
    |(?P<string>"[-+]+"|'[-+]+'(?=\s*\)))
    |(?P<name>{NAME})
    |(?P<raised>[{SUPERSCRIPTS}]+)
    |(?P<fraction>[¼-¾⅐-⅞])
    |(?P<sign>\*\*|[=<>!~]=|->(?:[pd](?=\s+[^\s+*/^)&|,]))?|.)""",
    re.VERBOSE | re.DOTALL,
)
_SIGNS = {*RELATIONS, "**", *"+-*/()[]{},.'!&|~√"}
_HINTS = {"\\": "For LaTeX, use latex=.", "%": "Write Mod(a, b), or a percentage as a fraction."}
_METHODS = {"diff": "diff", "subs": "Subs", "inv": "Inverse", "inverse": "Inverse", "det": "Determinant"}
_METHODS |= {"trace": "Trace", "transpose": "Transpose"}


@lru_cache(maxsize=1024)
def _parse(source: str) -> Node:
    parser = _Parser([*_tokens(source, source), Node("end", "", (), source, len(source.rstrip()))])
    tree = parser.condition()
    parser.finish()
    return tree


def parse_text(source: str) -> Node:
    check_source(source)
    return _parse(source)


def _tokens(text: str, source: str, place: int | None = None) -> Iterator[Node]:
    for match in _TOKEN.finditer(text):
        kind, written = str(match.lastgroup), match.group()
        token = Node(kind, written, (), source, match.start() if place is None else place)
        if kind in ("raised", "fraction"):
            lowered = unicodedata.normalize("NFKD", written)
            spelt = ".T" if lowered == "T" else f"**({lowered})" if kind == "raised" else f"({lowered})"
            if lowered.startswith("("):
                raise token.error("a raised bracket is ambiguous", "Write diff(m(x), x, 2) or m**2.")
            yield from _tokens(spelt, source, token.position)
        elif written == "·" and re.fullmatch("[0-9]·[0-9]", text[match.start() - 1 : match.end() + 1]):
            raise token.error("this could be a raised decimal point", "Write 1.96 or 1*96.")
        elif written == "∞":
            yield token.make("constant", "oo")
        elif kind == "sign" or written in _SYNONYMS:
            if (sign := _SYNONYMS.get(written, written)) not in _SIGNS:
                raise token.error(f"{written!r} has no meaning in a formula", _HINTS.get(written))
            yield token.make("sign", sign)
        elif kind == "name":
            if (name := plain_name(written)) is None:
                raise token.error("a name may hold only Latin and Greek letters, digits and _")
            yield token.make("name", name)
        elif kind != "space":
            yield token.make(kind, written.strip("'\"").replace("−", "-").replace("_", ""))


class _Parser(Cursor):
    """Python's precedence, except that & and | bind more loosely than a comparison."""

    def condition(self) -> Node:
        return self.joined("or", "|", lambda: self.joined("and", "&", self._comparison))

    def _comparison(self) -> Node:
        if sign := self.accept("~"):
            with self.nested():
                return sign.make("not", None, self._comparison())
        first, links = self._sum(), []
        while sign := self.accept(*RELATIONS):
            links.append((sign, self._sum()))
        return chain(first, links)

    def _sum(self) -> Node:
        return self.sum_of(self._product)

    def _product(self) -> Node:
        factors, signs = [self._signed()], "*"
        while sign := self.accept("*", "/"):
            signs += sign.value
            factors.append(self._signed())
        return product(factors, signs)

    def _signed(self) -> Node:
        with self.nested():
            if sign := self.accept("+", "-"):
                return sign.make("sum", sign.value, self._signed())
            node = self._power()
        if self.peek().kind in ("name", "number", "constant") or self.at("(", "√"):
            raise self.peek().error("an operator is missing here", "Write a product with *, as in 2*x.")
        return node

    def _power(self) -> Node:
        base = self._postfixed()
        if not (sign := self.accept("**")):
            return base
        if base.kind == "name" and (exponent := self._exponent_before_arguments()):
            return sign.make("power", None, self._call(base), exponent)
        return sign.make("power", None, base, self._signed())

    def _exponent_before_arguments(self) -> Node | None:
        """The 2 of sigma^2(x) or of σ²(x)."""
        if self.peek().kind == "number" and self.at("(", ahead=1):
            return self.take()
        raised = self.at("(") and self.peek().position == self.peek(2).position
        if raised and self.peek(1).kind == "number" and self.at("(", ahead=3):
            self.index += 3
            return self.peek(-2)
        return None

    def _postfixed(self) -> Node:
        node = self._atom()
        while sign := self.accept(".", "[", "!"):
            if sign.value == "[":
                node = sign.make("index", None, node, *self._items(sign))
            elif sign.value == "!":
                node = sign.make("builtin", "factorial2" if self.accept("!") else "factorial", node)
            else:
                node = self._member(node)
        return node

    def _member(self, receiver: Node) -> Node:
        if self.peek().kind != "name":
            raise self.unexpected("a name after the dot")
        name = self.take()
        if not (opener := self.accept("(")):
            return name.make("member", name.value, receiver)
        if name.value in REWRITINGS and self.accept(")"):
            return receiver
        if name.value not in _METHODS:
            raise name.error(f"there is no method {name.value}", f"The methods are {', '.join(_METHODS)}.")
        return name.make("builtin", _METHODS[name.value], receiver, *self._items(opener))

    def _atom(self) -> Node:
        token = self.peek()
        if token.kind == "name":
            self.take()
            return self._call(token) if self.at("(", "'") else token
        if token.kind in ("number", "string", "constant"):
            return self.take()
        if self.accept(*CLOSERS):
            items = self._items(token)
            if len(items) == 1 and token.value != "[":
                return items[0]
            return token.make("list" if token.value == "[" else "tuple", None, *items)
        if self.accept("|"):
            inside = self._sum()
            self.close(token, "|")
            return token.make("builtin", "bars", inside)
        if self.accept("√"):
            with self.nested():
                root = token.make("builtin", "sqrt", self._atom())
            if self.at("**") and not self.at(")", ahead=-1):
                raise self.peek().error("it is not clear whether this power is under the root", "Add brackets.")
            return root
        raise self.unexpected("a number, a name or a bracket")

    def _call(self, name: Node) -> Node:
        primes = 0
        while self.accept("'"):
            primes += 1
        if not self.at("("):
            advice = f"Write {name.value}'(x), or {name.value}.T for a transpose."
            raise name.error("a prime needs an argument", advice)
        call = name.make("call", name.value, *self._items(self.take()))
        return name.make("prime", None, call, name.make("number", str(primes))) if primes else call

    def _items(self, opener: Node) -> list[Node]:
        closer, items = CLOSERS[opener.value], []
        while not self.at(closer) and self.peek().kind != "end":
            if self.peek().value == "dir" and self.peek(2).kind == "string":  # Limit(..., dir="-")
                self.index += 2
            if self.peek().value == "given" and self.at("==", ahead=1):
                keyword, _ = self.take(), self.take()
                items.append(keyword.make("keyword", "given", self.condition()))
            else:
                items.append(self.condition())
            if not self.accept(","):
                break
        self.close(opener, closer)
        return items
