"""Tokens, and the position among them that both parsers keep."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from vsderive.language import limits
from vsderive.language.errors import FormulaError
from vsderive.language.tree import Node

CLOSERS = {"(": ")", "[": "]", "{": "}"}


def check_source(source: object) -> None:
    if not isinstance(source, str):
        raise FormulaError(f"a formula must be text, not {type(source).__name__}")
    if len(source) > limits.LENGTH:
        raise FormulaError(limits.past_limit("the length of this formula", limits.LENGTH), source, limits.LENGTH)
    if not source.strip():
        raise FormulaError("the formula is empty")


class Cursor:
    """Tokens are nodes without children. The last has the kind "end"; punctuation has the kind "sign"."""

    def __init__(self, tokens: list[Node]) -> None:
        self.tokens, self.index, self._nesting = tokens, 0, 0

    def peek(self, ahead: int = 0) -> Node:
        return self.tokens[min(self.index + ahead, len(self.tokens) - 1)]  # before the start, this is the end too

    def take(self) -> Node:
        token = self.peek()
        self.index += 1
        return token

    def at(self, *signs: str, ahead: int = 0) -> bool:
        token = self.peek(ahead)
        return token.kind == "sign" and token.value in signs

    def accept(self, *signs: str) -> Node | None:
        return self.take() if self.at(*signs) else None

    def expect(self, sign: str) -> Node:
        if not self.at(sign):
            raise self.unexpected(sign)
        return self.take()

    def close(self, opener: Node, closer: str) -> None:
        if self.peek().kind == "end":
            raise opener.error(f"this {opener.value} is never closed", f"Add {closer}.")
        self.expect(closer)

    def unexpected(self, wanted: str) -> FormulaError:
        token = self.peek()
        found = "the end of the formula" if token.kind == "end" else token.value
        return token.error(f"expected {wanted}, but found {found}")

    def finish(self) -> None:
        if self.peek().kind != "end":
            raise self.unexpected("an operator or the end of the formula")

    def joined(self, kind: str, sign: str, part: Callable[[], Node]) -> Node:
        parts = [part()]
        while self.accept(sign):
            parts.append(part())
        return parts[0] if len(parts) == 1 else parts[0].make(kind, None, *parts)

    def sum_of(self, term: Callable[[], Node], is_over: Callable[[], bool] = bool) -> Node:
        first = self.peek()
        signs, terms = self.take().value if self.at("+", "-") else "+", [term()]
        while self.at("+", "-") and not is_over():
            signs += self.take().value
            terms.append(term())
        return terms[0] if signs == "+" else first.make("sum", signs, *terms)

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._nesting += 1
        if self._nesting > limits.NESTING:
            raise self.peek().error(limits.past_limit("the nesting here", limits.NESTING))
        yield
        self._nesting -= 1
