"""A display as chains of sides and signs. Each side is read alone, so one that cannot be read costs only itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from vsderive.language.cursor import check_source
from vsderive.language.errors import FormulaError
from vsderive.language.latex import brackets, conditions, words
from vsderive.language.latex.ambiguities import ambiguities
from vsderive.language.latex.layout import Layout, flatten
from vsderive.language.latex.parser import Parser
from vsderive.language.latex.policy import Lenient, MalformedError, Policy
from vsderive.language.latex.statements import Statement, statements
from vsderive.language.latex.tokens import Token, tokenize, written
from vsderive.language.latex.vocabulary import DEFINING, DOTS, RELATIONS, ROW
from vsderive.language.tree import Node


@dataclass(frozen=True)
class Side:
    """What stands from `start` to `end`. `spans` has the same for each term, factor and script of the `node`."""

    start: int
    end: int
    node: Node | None = None
    error: str | None = None
    guesses: tuple[str, ...] = ()
    doubtful: bool = False  # one of the guesses could as well have gone the other way
    spans: Mapping[Node, tuple[int, int]] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Sign:
    """A relation. `note` is the text over or under it and beside its row; `conditions` are those on the sign itself."""

    value: str
    offset: int
    defines: bool = False
    note: str = ""
    cites: tuple[str, ...] = ()
    conditions: tuple[Side, ...] = ()


@dataclass(frozen=True)
class Chain:
    """Sides with a sign between each two. A condition with no node is in words that were not understood."""

    sides: tuple[Side, ...]
    signs: tuple[Sign, ...]
    conditions: tuple[Side, ...] = ()
    opener: str = ""


@dataclass(frozen=True)
class Fault:
    offset: int
    message: str


@dataclass(frozen=True)
class Display:
    chains: tuple[Chain, ...]
    faults: tuple[Fault, ...] = ()


def read_display(text: str, roles: Mapping[str, str] | None = None) -> Display:
    """Read a formula that has no declarations. `roles` says which names are a "function", a "matrix" or a "value"."""
    try:
        reader = DisplayReader(text, Lenient(roles or {}))
        return Display(tuple(reader.chains()), tuple(sorted(reader.faults, key=lambda fault: fault.offset)))
    except FormulaError as error:
        faults = (Fault(error.position, error.message),) if "never closed" in error.message else ()
        return Display((Chain((Side(0, len(text), error=error.message),), ()),), faults)


class DisplayReader:
    def __init__(self, source: str, policy: Policy) -> None:
        check_source(source)
        self.source, self.policy = source, policy
        self.layout: Layout = flatten(policy.with_fonts(tokenize(source)))
        self.layout.doubts.update(ambiguities(self.layout.tokens, policy.is_function))
        self.parser = Parser(self.layout.tokens, policy)
        self.faults = [
            Fault(t.position, message) for step in self.layout.unmatched for t, message in brackets.mistakes(step)
        ]
        self.signs: dict[int, Token] = {}

    def chains(self) -> list[Chain]:
        chains: list[Chain] = []
        waiting: list[Side] = []  # conditions that come before their equation
        first, settled = 0, 0  # a condition holds from the chain `first` on; those before `settled` have had theirs
        is_announced = False
        previous: Statement | None = None
        for statement in statements(self.layout):
            is_announced = statement.keyword in ("if", "as") or (
                is_announced and bool(chains) and statement.keyword in ("", "and") and not _is_set_apart(statement)
            )
            if chains and previous and statement.relations[:1] == [0] and not statement.keyword:
                self._check_continues(statement, previous, is_condition=settled == len(chains))
                chains[-1], is_announced = self._continued(chains[-1], statement), False
                continue
            last = chains[-1] if chains else None
            if found := self._conditions(statement, last, is_announced):
                if last and last.conditions and settled == len(chains) and statement.keyword == "if":
                    self._check_second_condition(statement, last)
                is_joined = previous and statement.keyword == "and" and settled == len(chains)
                if previous and is_joined and previous.says_something != statement.says_something:  # x and y positive
                    message = "it is not clear what is said of each name"
                    self.policy.unknown(statement.marks[-1], message, "Part the names by a comma.")
                first = first if settled == len(chains) else settled
                shared = (*(chains[-1].conditions if chains else ()), *found)
                chains[first:] = [replace(chain, conditions=shared) for chain in chains[first:]]
                waiting, settled = [] if chains else waiting + found, len(chains)
            else:
                chains.append(replace(self._chain(statement), conditions=tuple(waiting)))
            previous = statement
        if not chains:
            chains = [Chain((side,), ()) for side in waiting] or [Chain((self._side([], self.parser.sum, 0),), ())]
        return self._with_remarks(list(map(_with_antiderivatives, chains)) if self.policy.is_lenient else chains)

    def _check_second_condition(self, statement: Statement, chain: Chain) -> None:
        """ "And if" opens another case, and "for all t" after a condition belongs to it. Neither narrows the claim."""
        claimed = (token for token in self.layout.tokens if chain.sides[0].start <= token.start < chain.sides[-1].end)
        letters = [token.value for token in statement.tokens if token.kind == "letter"]
        is_on_condition = bool(letters) and letters[0] not in {token.value for token in claimed}
        bounded = (part for side in chain.conditions if side.node for part in side.node.walk() if part.kind == "name")
        is_second_case = bool(letters and statement.relations) and letters[0] in {part.value for part in bounded}
        if is_on_condition or is_second_case or any(mark.sign == "and" for mark in statement.marks):
            message = "it is not clear how this bears on the condition before it"
            self.policy.unknown(statement.marks[-1], message, "Give each case a display, with one list of conditions.")

    def _check_continues(self, statement: Statement, previous: Statement, is_condition: bool) -> None:
        is_beside = previous.is_in_next_column and not previous.keyword and not is_condition
        if is_beside or (
            is_condition and previous.starts_row and previous.signs[:1] and previous.signs[0].value == "=="
        ):
            message, advice = "it is not clear which equation this row continues", "Give each chain a display."
            self.layout.doubts[statement.tokens[min(1, len(statement.tokens) - 1)]] = (
                message,
                advice,
                "a row continues the equation before it",
            )

    def _continued(self, chain: Chain, statement: Statement) -> Chain:
        more = self._chain(statement, skipped=1)
        return replace(chain, sides=chain.sides + more.sides, signs=chain.signs + more.signs)

    def _chain(self, statement: Statement, skipped: int = 0) -> Chain:
        parser, signs = self.parser, statement.signs
        for joint in statement.joints:
            message, advice = "this stands apart, but is no equation", r"To continue a product, start with \times."
            self.layout.doubts[joint] = (message, advice, "what stands after a gap or on the next row multiplies")
        if statement.label or statement.keyword in ("implies", "iff", "or", "words"):
            place = statement.label[0] if statement.label else statement.marks[-1]
            self.policy.unknown(place, "words and connectives cannot be checked here", "Give each claim a display.")
        sides = []
        for before, tokens, after in list(zip([None, *signs], statement.sides, [*signs, None], strict=True))[skipped:]:
            end = after.position if after else before.end if before and not tokens else None
            sides.append(self._side(tokens, partial(conditions.side, parser, before), end))
        opener = f"{written(statement.label)}:" if statement.label else statement.keyword
        return Chain(tuple(sides), tuple(map(self._sign, signs)), (), opener)

    def _side(self, tokens: list[Token], rule: Callable[[], Node], end: int | None = None) -> Side:
        """Under a strict policy, whatever is wrong is raised."""
        parser, guesses = self.parser, self.policy.guesses if isinstance(self.policy, Lenient) else []
        start, stop = (tokens[0].start, max(token.end for token in tokens)) if tokens else (end or 0, end or 0)
        guesses.clear()
        parser.spans = {}
        try:
            for token in filter(self.layout.doubts.__contains__, tokens):
                self.policy.doubt(token, *self.layout.doubts[token])
            if self.policy.is_lenient and (loose := [t for t in tokens if t in self.layout.loose and brackets.step(t)]):
                raise loose[0].error(f"this {loose[0].value} has no partner")
            node = parser.within(tokens, rule, end)
        except FormulaError as error:
            if not self.policy.is_lenient:
                raise FormulaError(error.message, self.source, error.position, error.suggestion) from None
            self.faults += [Fault(error.position, error.message)] * isinstance(error, MalformedError)
            return Side(start, stop, error=error.message)
        messages = tuple(dict.fromkeys(guess.message for guess in guesses))
        return Side(
            start,
            stop,
            node,
            None,
            messages,
            any(guess.is_toss_up for guess in guesses),
            parser.spans | {node: (start, stop)},
        )

    def _sign(self, token: Token) -> Sign:
        self.signs[token.position] = token
        texts = [written(note) for note in token.notes]
        found, defines = [], token.source.startswith(DEFINING, token.position)
        for note, text in zip(token.notes, texts, strict=True):
            if conditions.defines(text):
                defines = True
            elif any(part.sign in RELATIONS or part.kind == "quality" for part in note):
                parts = statements(flatten(list(note)))
                found += [self._side(part.tokens, lambda: conditions.condition(self.parser)) for part in parts]
            elif (
                not conditions.says_nothing(token, text)
                or (token.value != "~" and self._may_matter(text))
                or (conditions.may_change_a_law(token, text) and self._has_random_name())
            ):
                found.append(self._in_words(note[0], note[-1].end))
        text = "; ".join(texts)
        return Sign(token.value, token.position, defines, text, words.cited(text), tuple(found))

    def _has_random_name(self) -> bool:
        letters = (token.value for token in self.layout.tokens if token.kind == "letter")
        return not self.policy.is_lenient and any(map(self.policy.may_be_random, letters))

    def _may_matter(self, remark: str) -> bool:
        """With declarations, what "by symmetry" rests on has been declared. Without them, it may have been missed."""
        return words.cites_assumption(remark) if self.policy.is_lenient else not words.is_surely_idle(remark)

    def _in_words(self, first: Token, end: int) -> Side:
        message = "these words could be a condition, and cannot be checked"
        self.policy.unknown(
            first, message, r"Write a condition as in \text{for } x > 0, or declare it and remove them."
        )
        return Side(first.start, end, error=message)

    def _conditions(self, statement: Statement, last: Chain | None, is_announced: bool) -> list[Side]:
        """The statement as a condition, if it is one."""
        parser, tokens = self.parser, statement.tokens
        if last is None and (not is_announced or not self.policy.is_lenient):
            if is_announced:
                raise statement.marks[0].error("a condition belongs after its equation")
            return []
        if not is_announced and last and not last.signs and not statement.keyword:
            return []
        is_definition = statement.keyword in ("where", "words") and any(
            sign.value in ("==", "~") for sign in statement.signs
        )
        is_definition &= not any(token.sign == DOTS for token in statement.sides[-1][:5])
        if (
            statement.label
            or statement.keyword in ("implies", "iff", "or")
            or (is_definition and self.policy.is_lenient)
        ):
            return []
        if statement.keyword == "words":
            return [self._in_words(statement.marks[-1], tokens[-1].end)]
        if [mark.sign for mark in statement.marks].count("if") > 1:
            return [self._in_words(statement.marks[-1], tokens[-1].end)]  # "if for all x" binds x in the condition
        if is_announced or statement.keyword == "where":
            return [self._side(tokens, lambda: conditions.condition(parser))]
        if not statement.says_something:
            return (
                [self._in_words(tokens[0], tokens[-1].end)]
                if self.policy.is_lenient and not statement.starts_row
                else []
            )
        is_second_claim = statement.keyword == "and" and not (last and last.conditions)
        if is_second_claim or not conditions.could_be_one(parser, statement):
            return []
        side = self._side(tokens, lambda: conditions.condition(parser))
        is_after_equation = bool(last) and any(sign.value == "==" for sign in last.signs)  # type: ignore[union-attr]
        return [side] if side.node and conditions.is_one(parser, side.node, statement, is_after_equation) else []

    def _with_remarks(self, chains: list[Chain]) -> list[Chain]:
        """A remark belongs to the last sign of its row, or else to the sign before it."""
        places = sorted((sign.offset, i, j) for i, chain in enumerate(chains) for j, sign in enumerate(chain.signs))
        assumed = (side.node for chain in chains[-1:] for side in chain.conditions if side.node)
        laws = [part for node in assumed for part in node.walk() if part.value == "~"]
        for remark in self.layout.remarks:
            is_harmless = words.states_nothing(remark.value) and not self._may_matter(remark.value)
            is_harmless &= not (laws[1:] and words.cites_assumption(remark.value))  # they may be independent
            unread = () if is_harmless else (self._in_words(remark, remark.end),)
            row_end = self.source.find(ROW, remark.end) % (len(self.source) + 1)
            if not (earlier := [place for place in places if place[0] < row_end] or places[:1]):
                continue
            _, i, j = earlier[-1]
            sign = chains[i].signs[j]
            note = "; ".join(filter(None, (sign.note, remark.value)))
            sign = replace(sign, note=note, cites=words.cited(note), conditions=sign.conditions + unread)
            chains[i] = replace(chains[i], signs=(*chains[i].signs[:j], sign, *chains[i].signs[j + 1 :]))
        return chains


def _with_antiderivatives(chain: Chain) -> Chain:
    """An integral with no limits may be indefinite, if its variable also stands outside it."""
    free = {use.value for side in chain.sides if side.node for use in side.node.free_names()}
    sides = []
    for side in chain.sides:
        extents = [part.children[1] for part in side.node.walk() if part.value == "Integral"] if side.node else []
        if any(len(extent.children) == 1 and extent.children[0].value in free for extent in extents):
            side = replace(side, guesses=(*side.guesses, "an integral with no limits is definite"), doubtful=True)
        sides.append(side)
    return replace(chain, sides=tuple(sides))


def _is_set_apart(statement: Statement) -> bool:
    return any(mark.sign in (";", ROW, ":") for mark in statement.marks)
