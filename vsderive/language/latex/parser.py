"""The grammar of LaTeX formulas: equations, sums of terms, products and scripts."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from vsderive.errors import nearest
from vsderive.language import limits
from vsderive.language.cursor import Cursor, check_source
from vsderive.language.errors import FormulaError
from vsderive.language.latex import derivatives, groups, integrals, numbers, series, sets, symbols
from vsderive.language.latex.equations import equations
from vsderive.language.latex.layout import flatten
from vsderive.language.latex.tokens import BRACKETS, FUNCTION_COMMANDS, tokenize
from vsderive.language.names import GREEK
from vsderive.language.text import RELATIONS
from vsderive.language.tree import Node, chain, product

if TYPE_CHECKING:
    from vsderive.language.scope import Scope

_FORMS = derivatives.FORMS | groups.FORMS | integrals.FORMS | series.FORMS | symbols.FORMS
_DEPTHS = dict.fromkeys(("{", *BRACKETS), 1) | dict.fromkeys(("}", *BRACKETS.values()), -1)
_EXTREMES = {r"\wedge": "Min", r"\vee": "Max"}
_INEXACT = "A claim is exact. Use =, an inequality, or a remainder O(...)."
_HINTS = dict.fromkeys((r"\approx", r"\sim", r"\simeq", r"\propto", r"\asymp", "≈"), _INEXACT)
_HINTS |= dict.fromkeys((r"\dots", r"\ldots", r"\cdots"), r"Write the terms with \sum or \prod.")
_HINTS |= dict.fromkeys((r"\pm", r"\mp"), "State one claim for each sign.")
_HINTS |= {r"\in": "Put conditions after the equation, or in the declarations."}
_HINTS |= {r"\to": r"Write a limit with \lim.", r"\nabla": r"Write the partial derivatives with \partial."}


def parse_latex(source: str, scope: "Scope") -> Node:
    check_source(source)
    tokens = flatten(tokenize(source))
    parser = Parser(tokens, scope)
    tree = equations(parser)
    # A closing "as h -> 0" belongs to the remainders before it.
    return equations(Parser(tokens, scope, parser.tending)) if parser.tending else tree


@dataclass
class Enclosure:
    """What is waiting to be closed since the last bracket."""

    bar: str = ""
    integrals: int = 0
    differentials: list[Node] = field(default_factory=list)  # met early, in a numerator
    open_ended: list[Node] = field(default_factory=list)  # the variables of sums and limits


class Parser(Cursor):
    def __init__(self, tokens: list[Node], scope: "Scope", tending: Node | None = None) -> None:
        super().__init__(tokens)
        self.scope, self.tending = scope, tending
        self.stems = {name.partition("_")[0] for name in scope.names}
        self.enclosure = Enclosure()
        self.indices: dict[str, Node] = {}  # the ranges of the sums that are open
        self.integrated: Node | None = None  # the variable of the latest integral
        self.unlimited: list[Node] = []  # the variables of integrals that have no limits

    def condition(self) -> Node:
        return self.joined("or", "or", lambda: self.joined("and", "and", self.comparison))

    def comparison(self) -> Node:
        first, links = self.sum(), []
        if sign := self.accept(r"\in"):
            return sets.membership(self, first, sign)
        while sign := self.accept(*RELATIONS):
            links.append((sign, self.sum()))
        return chain(first, links)

    def sum(self) -> Node:
        with self.nested():
            start = len(self.enclosure.open_ended)
            node = self.sum_of(lambda: self._term(start), lambda: bool(self.enclosure.differentials))
            del self.enclosure.open_ended[start:]
            return node

    def rest_of_term(self, *bound: Node) -> Node:
        body = self.peek().make("sum", self.take().value, self.product()) if self.at("-") else self.product()
        self.enclosure.open_ended += bound
        return body

    def _term(self, start: int) -> Node:
        earlier = {variable.value for variable in self.enclosure.open_ended[start:]}
        is_first, term = not self.at("+", "-", ahead=-1), self.product()
        if sign := self.accept(*_EXTREMES):
            is_alone = is_first and term.kind != "product"
            term = sign.make("builtin", _EXTREMES[sign.value], term, self.factor())
            if not is_alone or self.at("+", "-", "*", "/") or self.at_factor():
                raise sign.error(f"it is not clear how far {sign.value} reaches", symbols.ADD_BRACKETS)
        for use in term.free_names():
            if use.value in earlier:
                message = f"it is not clear whether this {use.value} is inside the sum or limit before it"
                raise use.error(message, "Add brackets.")
        return term

    def product(self) -> Node:
        factors = self.run()
        signs = "*" * len(factors)
        while sign := self.accept("*", "/"):
            run = [self.peek().make("sum", self.take().value, self.factor())] if self.at("+", "-") else self.run()
            if sign.value == "/" and len(run) > 1:
                raise run[1].error("it is not clear whether this is in the denominator", r"Use \frac or brackets.")
            factors, signs = factors + run, signs + sign.value * len(run)
        node = product(factors, signs)
        return groups.evaluated(self, node) if self._at_evaluation() and not self.enclosure.bar else node

    def run(self) -> list[Node]:
        """Factors written side by side."""
        factors = [self.factor()]
        while self.at_factor():
            previous, before, token = factors[-1], self.peek(-1), self.peek()
            if before.kind == "digit" and previous.kind == "number" and token.kind == "digit":
                raise token.error("two numbers stand side by side", r"Write \cdot between them.")
            if self.at("|") and self.at("+", "-", ahead=1) and any(f.value == "bars" for f in factors):
                raise token.error("it is not clear how these bars pair up", r"Use \left| and \right|.")
            factors.append(factor := self.factor())
            if previous.value == "Integral" and before.value not in BRACKETS.values():
                integrals.check_closed(previous, factor)
            parts = [previous, *factor.children]
            if token.value == r"\frac" and factor.kind == "product" and all(part.kind == "number" for part in parts):
                raise token.error("this could be a mixed number or a product", r"Write + or \cdot before it.")
        return factors

    def at_factor(self) -> bool:
        if integrals.at_differential(self) or self._at_evaluation() or self.at(self.enclosure.bar):
            return False
        return self.peek().kind in ("digit", "letter", "word") or self.at(*_FORMS)

    def _at_evaluation(self) -> bool:
        return self.at("|", r"\rvert") and self.at("_", "^", ahead=1)

    def factor(self) -> Node:
        token = self.peek()
        if spelt := derivatives.slashed(self) or integrals.functional(self):
            node = spelt
        elif token.kind in ("letter", "word"):
            node = symbols.named(self)
        elif token.kind == "digit" or (self.at(".") and self.peek(1).kind == "digit"):
            node = numbers.number(self)
        elif self.at(*_FORMS):
            with self.nested():
                node = _FORMS[token.value](self)
        else:
            raise self.unexpected("a number, a name or a bracket")
        return self.postfixed(node)

    def postfixed(self, node: Node) -> Node:
        raised, count = False, 0
        while sign := self.accept("^", "_", "!", "'"):
            if (count := count + 1) > limits.NESTING:
                raise sign.error(limits.past_limit("the nesting here", limits.NESTING))
            if sign.value == "!":
                node = sign.make("builtin", "factorial2" if self.accept("!") else "factorial", node)
            elif sign.value == "'":
                node = derivatives.primed(self, node, sign)
            elif sign.value == "_" or self._at_second_script():
                self.index -= 1
                node = groups.subscripted(self, node)
            elif raised:
                raise sign.error("a second superscript is ambiguous", "Add braces.")
            else:
                node, raised = self.raised(node, sign, self.argument_tokens()), True
        return node

    def _at_second_script(self) -> bool:
        """Whether a subscript follows the superscript that starts here."""
        start = self.index
        self.argument_tokens()
        follows, self.index = self.at("_"), start
        return follows

    def raised(self, base: Node, sign: Node, script: list[Node]) -> Node:
        values = [token.value for token in script]
        if values in (["+"], ["-"]):
            return symbols.positive_part(sign.make("sum", values[0], base))
        if values == [r"\prime"]:
            return derivatives.primed(self, base, sign)
        if values in ([r"\top"], ["-", r"\top"]) or (values == ["-", "T"] and "T" not in self.scope.names):
            transposed = sign.make("builtin", "Transpose", base)
            return sign.make("builtin", "Inverse", transposed) if values[0] == "-" else transposed
        if len(values) == 3 and values[::2] == ["(", ")"] and base.kind in ("name", "call"):
            raise sign.error("this could be a power, a derivative or a label", "For a power, leave out the brackets.")
        return sign.make("power", None, base, self.within(script, self.sum))

    def argument_tokens(self) -> list[Node]:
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
        if is_script and token.kind == "digit" and self.peek().kind == "digit" and numbers.touches_previous(self):
            raise self.peek().error("only the first digit is in the script", "Add braces, as in x^{10}.")
        if is_script and token.value in ("+", "-") and self.at_factor():
            raise token.error("only the sign is in the script", "Add braces, as in x^{-1} or x^{+} y.")
        for _ in range({r"\frac": 2, r"\sqrt": 1}.get(token.value, 0) * is_script):
            with self.nested():
                self.argument_tokens()
        return self.tokens[start : self.index]

    def argument(self) -> Node:
        return self.within(self.argument_tokens(), self.sum)

    def scripts(self) -> dict[str, list[Node]]:
        """The subscript and superscript here, in either order."""
        found: dict[str, list[Node]] = {}
        while self.at("_", "^") and self.peek().value not in found:
            sign = self.take()
            found[sign.value] = self.argument_tokens()
        return found

    def arguments(self, parameters: bool = False) -> list[Node]:
        """The items of a list in brackets. With `parameters`, it may be written as in f(x; a) or f(x | a)."""
        brace, opener = self.accept("{"), self.take()
        given = "|" if parameters and len(list(self.ahead("|"))) == 1 else ""
        with self.enclosed(given):
            items = [self.condition()]
            while self.accept(",") or (parameters and self.accept(";", r"\mid", given)):
                items.append(self.condition())
            self.close(opener, BRACKETS[opener.value])
        if brace:
            self.close(brace, "}")
        return items

    def ahead(self, *signs: str, start: int = 0) -> Iterator[int]:
        """How far ahead each of `signs` is, within the present bracket and outside any other."""
        depth = 0
        for distance in range(start, len(self.tokens) - self.index):
            value = self.tokens[self.index + distance].value
            depth += _DEPTHS.get(value, 0)
            if depth < 0:
                return
            if depth == 0 and value in signs:
                yield distance

    def at_arguments(self) -> bool:
        r"""Whether a bracket opens here, or braces with only a bracket in them, as in f{\left(x\right)}."""
        if not (self.at("{") and self.at("(", ahead=1)):
            return self.at(*BRACKETS)
        return self.at("}", ahead=next(self.ahead(")", start=1), 0) + 1)

    def within(self, tokens: list[Node], rule: Callable[[], Node]) -> Node:
        """Read all of `tokens` by `rule`, then go on from here."""
        outer = self.tokens, self.index
        last = tokens[-1] if tokens else self.peek(-1)
        self.tokens, self.index = [*tokens, Node("end", "", (), last.source, last.position + 1)], 0
        with self.enclosed():
            node = rule()
            self.finish()
        self.tokens, self.index = outer
        return node

    @contextmanager
    def enclosed(self, bar: str = "") -> Iterator[None]:
        outer, self.enclosure = self.enclosure, Enclosure(bar)
        yield
        self.enclosure = outer

    def unexpected(self, wanted: str) -> FormulaError:
        token = self.peek()
        if token.kind == "prose" or self.at("if"):
            return token.error("words cannot be checked here", _HINTS[r"\in"])
        if token.value in _HINTS:
            return token.error(f"{token.value} cannot be checked", _HINTS[token.value])
        known = [*_FORMS, *("\\" + name for name in (*GREEK, *FUNCTION_COMMANDS))]
        is_command = token.value[:1] == "\\" and token.value[1:2].isalpha()
        if is_command and token.value not in (*known, *groups.CLOSERS.values()) and not token.value.startswith(r"\end"):
            guess = nearest(token.value[1:], [name[1:] for name in known if name[0] == "\\"])
            advice = (
                rf"Did you mean \{guess}?" if guess else r"Write it out, or define it with \newcommand in a .tex file."
            )
            return token.error(f"{token.value} is not a command that can be read here", advice)
        return super().unexpected(wanted)
