"""The parser's place among the tokens, and what it remembers on the way."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from vsderive.language.cursor import Cursor
from vsderive.language.latex import brackets
from vsderive.language.latex.policy import Policy
from vsderive.language.latex.tokens import Token, end_at
from vsderive.language.latex.vocabulary import ACCENTS, BRACKETS
from vsderive.language.tree import Node

Result = TypeVar("Result")
FactorKind = Literal["random", "fixed", "mean", "sign"]
_ARGUMENT_COUNTS = {r"\frac": 2, r"\sqrt": 1, **dict.fromkeys(ACCENTS, 1)}


@dataclass
class Enclosure:
    """What is waiting to be closed since the last bracket."""

    bar: str = ""
    integrals: int = 0
    is_later_term: bool = False  # a plus or a minus stands before the term that is being read
    differentials: list[Node] = field(default_factory=list)  # met early, in a numerator
    open_ended: list[Node] = field(default_factory=list)  # the variables of sums and limits


def _bound_letters(tokens: list[Token]) -> set[str]:
    r"""The \phi of d\phi or of \phi \to 0 is a variable, whatever it means by custom."""
    return {
        token.value
        for before, token, after in zip(tokens, tokens[1:], [*tokens[2:], *tokens[:1]], strict=False)
        if (before.sign == "{" and after.sign in ("->", r"\downarrow", r"\uparrow"))
        or (before.value in ("d", r"\partial") and after.sign not in (*BRACKETS, "^", "'"))
    }


class Reader(Cursor, ABC):
    tokens: list[Token]  # type: ignore[assignment]

    def __init__(self, everything: list[Token], policy: Policy) -> None:
        """`everything` is the whole display. Its parts are read with `within`."""
        super().__init__([end_at(everything[0].source if everything else "", 0)])
        self.everything, self.policy = everything, policy
        self.stems = {name.partition("_")[0] for name in policy.names}
        self.spans: dict[Node, tuple[int, int]] = {}
        self.enclosure = Enclosure()
        self.indices: dict[str, Node] = {}  # the ranges of the sums that are open
        self.integrated: Node | None = None  # the variable of the latest integral
        self.bare_integrals: set[Node] = set()  # those with no brackets around them
        self.open_integrals: tuple[str, ...] = ()  # their variables; "" where the differential is yet to come
        self.unlimited: list[Node] = []  # the variables of integrals that have no limits
        self.point: Node | None = None  # where a function that is written with no argument is taken
        self.law_at: Token | None = None  # the token after a \sim
        self.open_bars: dict[Node, tuple[Node, dict[str, list[Token]]]] = {}  # what stands before and on each bar
        self.open_end: Token | None = None  # the token after the latest operand whose end no bracket shows
        self.bound = _bound_letters(everything)
        self.labels: dict[str, str] = {}  # whether each sequence has had its index below or above
        self.is_in_moment = False
        self.factors_ahead: dict[Token, list[FactorKind]] = {}  # the rest of the term, from a token after a mean
        self._enclosures = 0

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[min(self.index + ahead, len(self.tokens) - 1)]

    def take(self) -> Token:
        token = self.peek()
        self.index += 1
        return token

    def accept(self, *signs: str) -> Token | None:
        return self.take() if self.at(*signs) else None

    @abstractmethod
    def at_factor(self) -> bool: ...

    @property
    def is_outermost(self) -> bool:
        return self._enclosures <= 1

    def spanned(self, node: Node, start: Token) -> Node:
        """Record that the node was written from `start` to here."""
        self.spans[node] = (start.start, max(self.peek(-1).end, start.end))
        return node

    def before(self, node: Node) -> Token:
        """The token just before a node that has been read."""
        start = self.spans.get(node, (node.position,))[0]
        return next((token for token in reversed(self.tokens[:-1]) if token.start < start), self.tokens[0])

    def argument_tokens(self) -> list[Token]:
        """What TeX takes as one argument: a braced group, or a single token."""
        start = self.index
        if opener := self.accept("{"):
            depth = 1
            while depth:
                if self.peek().kind == "end":
                    self.close(opener, "}")
                depth += self.at("{") - self.at("}")
                self.take()
            return self.tokens[start + 1 : self.index - 1]
        if self.peek().kind == "end" or self.at("}", "^", "_", ";"):
            raise self.unexpected("an argument")
        is_script, token = self.at("^", "_", ahead=-1), self.take()
        if is_script and token.kind == self.peek().kind == "digit" and token.end == self.peek().start:
            raise self.peek().error("only the first digit is in the script", "Add braces, as in x^{10}.")
        is_part = token.value == "+" and (self.peek(-3).value, self.peek(-2).value) in ((")", "_"), ("log", "^"))
        if is_script and token.value in ("+", "-") and self.at_factor() and not is_part:
            message, advice = "only the sign is in the script", "Add braces, as in x^{-1} or x^{+} y."
            self.policy.doubt(token, message, advice, "only the sign is in a script that has no braces")
        for _ in range(_ARGUMENT_COUNTS.get(token.sign, 0)):
            with self.nested():
                self.argument_tokens()
        return self.tokens[start : self.index]

    def scripts(self) -> dict[str, list[Token]]:
        """The subscript and superscript here, in either order."""
        found: dict[str, list[Token]] = {}
        while self.at("_", "^") and self.peek().value not in found:
            sign = self.take()
            found[sign.value] = self.argument_tokens()
        return found

    def ahead(self, *signs: str, start: int = 0) -> Iterator[int]:
        """How far ahead each of `signs` is, within the present bracket and outside any other."""
        depth = 0
        for distance in range(start, len(self.tokens) - self.index):
            token = self.tokens[self.index + distance]
            depth += brackets.step(token)
            if depth < 0:
                return
            if depth == 0 and token.sign in signs:
                yield distance

    def bracketed(self, ahead: int = 0) -> list[Token]:
        """What is inside the bracket that opens here."""
        end = next(self.ahead(*BRACKETS.values(), start=ahead), ahead) if self.at(*BRACKETS, ahead=ahead) else ahead
        return self.tokens[self.index + ahead + 1 : self.index + end]

    def at_arguments(self) -> bool:
        r"""Whether a bracket opens here, or braces with only a bracket in them, as in f{\left(x\right)}."""
        if not (self.at("{") and self.at("(", ahead=1)):
            return self.at(*BRACKETS)
        return self.at("}", ahead=next(self.ahead(")", start=1), 0) + 1)

    def within(self, tokens: list[Token], rule: Callable[[], Result], end: int | None = None) -> Result:
        """Read all of `tokens` by `rule`, then go on from here."""
        outer = self.tokens, self.index
        last = tokens[-1] if tokens else self.peek(-1)
        self.tokens, self.index = [*tokens, end_at(last.source, last.end if end is None else end)], 0
        try:
            with self.enclosed():
                result = rule()
                self.finish()
        finally:
            self.tokens, self.index = outer
        return result

    @contextmanager
    def enclosed(self, bar: str = "") -> Iterator[None]:
        with self.restoring():
            self.enclosure = Enclosure(bar)
            self._enclosures += 1
            yield

    @contextmanager
    def restoring(self) -> Iterator[None]:
        """Leave no sum or bracket open, even where reading fails."""
        outer = self.enclosure, self._enclosures, self._nesting, self.indices, self.open_integrals
        try:
            yield
        finally:
            self.enclosure, self._enclosures, self._nesting, self.indices, self.open_integrals = outer

    def fresh_variable(self, place: Node, letters: str = "uvwtsz") -> Node:
        """A name that nothing in the display, or around this place, uses."""
        used = {token.value for token in self.everything if token.kind == "letter"}
        used |= {*self.indices, *self.policy.in_definitions}
        used |= {use.value for use in self.point.walk() if use.kind == "name"} if self.point else set()
        names = (f"{letter}{'_' * count}" for count in range(len(used) + 1) for letter in letters)
        return place.make("name", next(name for name in names if name not in used))
