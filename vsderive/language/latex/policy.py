"""What the parser knows about names, and what it does when a formula is not plain.

There is one grammar. `Strict` reads a claim under declarations, and refuses whatever readers could take in two ways.
`Lenient` reads a manuscript that has no declarations: it takes the usual reading, and records that it did.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from vsderive.language.errors import FormulaError
from vsderive.language.latex.tokens import Token
from vsderive.language.latex.vocabulary import ACCENTS
from vsderive.language.tree import Node

if TYPE_CHECKING:
    from vsderive.language.scope import Scope

# Letters whose font is a matter of taste: the identity, a remainder, a transpose.
_IN_ANY_FONT = {("I", "bold"), ("O", "cal"), ("o", "cal")}


@dataclass(frozen=True)
class Stops:
    """Where one E may end: 0 is at its bracket, 1 is after its scripts, and each factor after those adds 1."""

    usual: int
    possible: tuple[int, ...]


@dataclass(frozen=True)
class Reach:
    """For a reader that tries each place at which an E may end. Each E is known by its position in the source."""

    chosen: Mapping[int, int] | None = None  # without a choice, the usual stops are taken
    met: dict[int, Stops] = field(default_factory=dict)


class MalformedError(FormulaError):
    """Mathematics that is wrong in any notation, such as a missing dx, and not merely hard to read."""


@dataclass(frozen=True)
class Guess:
    message: str
    is_toss_up: bool


def styled_name(token: Token) -> str:
    """xbold, Xcal, Ebb or varphi."""
    if token.font == "var":
        return f"var{token.value}"
    return str(token.value) + (token.font if token.font in ("bold", "cal", "bb", "frak") else "")


class Policy(ABC):
    is_lenient: bool
    reach: Reach | None = None
    names: frozenset[str] = frozenset()  # those that are declared
    variables: Mapping[str, Any] = {}
    in_definitions: frozenset[str] = frozenset()  # a variable of such a name would be seen by a defined name

    @abstractmethod
    def doubt(self, place: Node, message: str, advice: str | None, taken: str, is_toss_up: bool = True) -> None:
        """There are two readings here. If this returns, the caller goes on with the one that `taken` describes."""

    @abstractmethod
    def unknown(self, place: Node, message: str, advice: str | None = None) -> None:
        """The checker has no meaning for this. If this returns, the caller keeps it as an unknown term."""

    def convention(self, taken: str) -> None:
        """A custom was followed that declarations would have settled."""
        return

    @abstractmethod
    def is_function(self, name: str) -> bool: ...

    @abstractmethod
    def is_matrix(self, name: str) -> bool: ...

    @abstractmethod
    def is_kernel(self, name: str) -> bool: ...

    def may_be_matrix(self, name: str) -> bool:
        return self.is_matrix(name)

    def may_be_random(self, name: str) -> bool:
        return name[:1].isupper()

    def is_random(self, name: str) -> bool:
        """The same for a whole name, where `may_be_random` has only its first letter."""
        return self.may_be_random(name)

    def is_sequence(self, name: str) -> bool:
        return False

    def is_sample(self, name: str) -> bool:
        """Whether its bare name is one more observation."""
        return False

    def has_role(self, name: str) -> bool:
        return name in self.names

    def is_count(self, name: str) -> bool:
        return self.variables[name].integer if name in self.variables else self.is_lenient and name in tuple("nNT")

    def parameters(self, name: str) -> tuple[str, ...]:
        """Those of a defined function."""
        return ()

    def names_behind(self, node: Node) -> set[str]:
        return {use.value for use in node.free_names()}

    @abstractmethod
    def _name_of(self, token: Token, others: list[tuple[Token, bool]]) -> str:
        """The name of a letter in a font. `others` has the letter in other fonts, and whether it has a subscript."""

    def with_fonts(self, tokens: list[Token]) -> list[Token]:
        """The tokens, with each letter's font made part of its name where that tells it from another."""
        styles: dict[str, dict[tuple[str, bool], Token]] = {}
        everything = [*tokens, *(token for relation in tokens for note in relation.notes for token in note)]
        for token, after in zip(everything, [*everything[1:], *everything[:1]], strict=True):
            if token.kind == "letter":
                styles.setdefault(token.value, {}).setdefault((styled_name(token), after.sign == "_"), token)

        def named(token: Token) -> Token:
            if token.notes:
                return replace(token, notes=tuple(tuple(map(named, note)) for note in token.notes))
            if token.kind != "letter" or (own := styled_name(token)) == token.value:
                return token
            others = [(other, is_entry) for (name, is_entry), other in styles[token.value].items() if name != own]
            return replace(token, value=self._name_of(token, others))

        return list(map(named, tokens))


class Strict(Policy):
    is_lenient = False

    def __init__(self, scope: "Scope", reach: Reach | None = None) -> None:
        self.scope, self.names, self.variables, self.reach = scope, scope.names, scope.variables, reach
        uses = (use for definition in scope.definitions.values() for use in definition.body.free_names())
        self.in_definitions = scope.names & {use.value for use in uses} | (scope.names if scope.values else frozenset())

    def doubt(self, place: Node, message: str, advice: str | None, taken: str, is_toss_up: bool = True) -> None:
        raise place.error(message, advice)

    def unknown(self, place: Node, message: str, advice: str | None = None) -> None:
        raise place.error(message, advice)

    def is_function(self, name: str) -> bool:
        return self.scope.is_function(name)

    def is_matrix(self, name: str) -> bool:
        return name in self.scope.matrices

    def is_kernel(self, name: str) -> bool:
        return self.scope.is_kernel(name)

    def parameters(self, name: str) -> tuple[str, ...]:
        return self.scope.definitions[name].parameters if name in self.scope.definitions else ()

    def names_behind(self, node: Node) -> set[str]:
        return self.scope.names_behind(node)

    def is_density(self, name: str) -> bool:
        return self.is_kernel(name) or (name in self.scope.functions and bool(self.scope.functions[name].density_on))

    def is_sequence(self, name: str) -> bool:
        return name in self.scope.functions and self.scope.takes_subscripts(name)

    def is_sample(self, name: str) -> bool:
        return self.is_sequence(name) and name in self.scope.random

    def may_be_matrix(self, name: str) -> bool:
        return name in self.scope.matrices or name in self.scope.definitions

    def may_be_random(self, name: str) -> bool:
        return any(each.startswith(name) for each in (*self.scope.random, *self.scope.definitions))

    def is_random(self, name: str) -> bool:
        return not self.scope.random.keys().isdisjoint(self.names_behind(Node("name", name, (), name, 0)))

    def _declares(self, stem: str) -> bool:
        pattern = re.compile(rf"{stem}(?:{'|'.join(ACCENTS.values())})*[0-9]*(?:_.*)?")
        return any(map(pattern.fullmatch, self.names))

    def _name_of(self, token: Token, others: list[tuple[Token, bool]]) -> str:
        own, plain = styled_name(token), str(token.value)
        if self._declares(own) or own in ("Ebb", "Pbb", "Vbb", "Ncal", "Nbb", "Zbb"):
            return own
        if not self._declares(plain) and token.font != "var":
            return plain if (plain, token.font) in _IN_ANY_FONT else own
        for other, is_entry in others:
            if not (self._declares(styled_name(other)) and other.font) and not (is_entry and self.is_matrix(plain)):
                later = max(token, other, key=lambda use: use.position)
                raise later.error(f"{plain} appears in two styles, but only one is declared", f"Declare {own} too.")
        return plain


class Lenient(Policy):
    is_lenient = True

    def __init__(self, roles: Mapping[str, str]) -> None:
        self.roles = roles
        self.guesses: list[Guess] = []

    def doubt(self, place: Node, message: str, advice: str | None, taken: str, is_toss_up: bool = True) -> None:
        self.guesses.append(Guess(taken, is_toss_up))

    def unknown(self, place: Node, message: str, advice: str | None = None) -> None:
        return

    def convention(self, taken: str) -> None:
        self.guesses.append(Guess(taken, False))

    def role(self, name: str) -> str:
        return self.roles.get(name) or self.roles.get(name.partition("_")[0], "")

    def is_function(self, name: str) -> bool:
        return self.role(name) == "function"

    def is_matrix(self, name: str) -> bool:
        return self.role(name) == "matrix"

    def is_kernel(self, name: str) -> bool:
        return name == "K" and self.role(name) in ("function", "")

    def has_role(self, name: str) -> bool:
        return bool(self.role(name))

    def _name_of(self, token: Token, others: list[tuple[Token, bool]]) -> str:
        is_taste = (token.value, token.font) in _IN_ANY_FONT and token.value != "I"
        return str(token.value) if is_taste or (token.font == "var" and not others) else styled_name(token)
