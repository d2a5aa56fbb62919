"""The grammar of one side of a formula: lists, conditions, sums of terms, products and scripts."""

from collections.abc import Callable
from itertools import takewhile

from vsderive.errors import nearest
from vsderive.language import limits
from vsderive.language.errors import FormulaError
from vsderive.language.latex import (
    derivatives,
    dots,
    functionals,
    groups,
    integrals,
    numbers,
    probability,
    series,
    sets,
    symbols,
    tables,
    unknowns,
)
from vsderive.language.latex.ambiguities import ONE_SIDED
from vsderive.language.latex.policy import MalformedError
from vsderive.language.latex.reader import Reader
from vsderive.language.latex.tokens import Token
from vsderive.language.latex.vocabulary import (
    BRACKETS,
    DOTS,
    FUNCTION_COMMANDS,
    LETTERS,
    OTHER_OPERATORS,
    RELATIONS,
)
from vsderive.language.tree import Node, product

_FORMS = derivatives.FORMS | groups.FORMS | integrals.FORMS | series.FORMS | symbols.FORMS | tables.FORMS
_EXTREMES = {r"\wedge": "Min", r"\vee": "Max"}
_BARS = ("|", r"\|")
_HINTS = dict.fromkeys((r"\pm", r"\mp"), "State one claim for each sign.")
_HINTS |= {DOTS: r"Write the terms with \sum or \prod.", r"\mid": "A bar belongs in E, Var, Cov, P or a function."}


class Parser(Reader):
    def items(self, separators: tuple[str, ...] = (",", ";", ":", "|", "||")) -> tuple[list[Node], list[str]]:
        """A list, and what stands between its items."""
        items, between = [self._item()], list[str]()
        while (separator := self._separator()) in separators:
            self.index += 2 if separator == "||" and self.at("|") else 1
            between.append(separator)
            items.append(self._item())
        return items, between

    def _separator(self) -> str:
        if self.at(r"\|") or (self.at("|") and self.at("|", ahead=1) and self._is_separating_bar(2)):
            return "||" if self.enclosure.bar != self.peek().sign else ""
        return "|" if self.at(r"\mid") or (self.at("|") and not self.enclosure.bar) else self.peek().sign

    def _item(self) -> Node:
        is_alone = self.peek(1).kind == "end" or self.at(",", ";", "|", r"\mid", *BRACKETS.values(), ahead=1)
        if is_alone and self.at(DOTS):
            return self.take().make("unknown", DOTS)
        if is_alone and self.at("*", ".", r"\bullet"):
            self.policy.unknown(self.peek(), "a dot for an argument cannot be checked", "Name the variable.")
            return self.take().make("unknown", ".")
        return self.condition()

    def listed(self) -> Node:
        """One item, or several as a tuple."""
        start = self.peek()
        items, between = self.items()
        if set(between) - {","}:
            self.policy.unknown(items[1], "expected an operator or the end of the formula")
            return self.spanned(unknowns.call(start, "", items, between), start)
        return self.spanned(start.make("tuple", None, *items), start) if between else items[0]

    def condition(self) -> Node:
        return self.joined("or", "or", lambda: self.joined("and", "and", self.comparison))

    def comparison(self) -> Node:
        start = self.peek()
        if start.kind == "quality":
            return sets.qualified(self, self.take(), self.sum())
        left, steps = self.sum(), []
        if self.peek().kind == "quality":
            return sets.qualified(self, self.take(), left)
        while self.peek().sign in RELATIONS:
            sign = self.take()
            if sign.notes:
                self.policy.unknown(sign.notes[0][0], "a note on a relation cannot be checked inside a formula")
            right = self.right_of(sign)
            steps.append(sets.related(self, left, sign, right))
            left = right
        return self.spanned(steps[1].make("and", None, *steps) if steps[1:] else steps[0], start) if steps else left

    def right_of(self, sign: Token) -> Node:
        """A relation says what kind of thing follows it: a set, a law or a limit."""
        if sign.value in ("in", r"\notin"):
            return sets.collection(self)
        if sign.value in series.ARROWS and (point := series.one_sided(self)):
            return point
        self.law_at = self.peek() if sign.value in ("~", "->d", "=d") else None
        return self.sum()

    def sum(self) -> Node:
        with self.nested():
            first, start, opened = self.peek(), self.index, len(self.enclosure.open_ended)
            node = self.sum_of(lambda: self._term(opened), lambda: bool(self.enclosure.differentials))
            del self.enclosure.open_ended[opened:]
            if self.at(r"\pm", r"\mp") and self.policy.is_lenient:
                return unknowns.to_end_of_sum(self, start)
            node = groups.evaluated_sum(self, node)
            return self.spanned(dots.filled(self, node, start), first)

    def rest_of_term(self, *bound: Node) -> Node:
        start, names = self.peek(), {variable.value for variable in bound}
        body = start.make("sum", self.take().value, self.product(names)) if self.at("-") else self.product(names)
        while self.policy.is_lenient and self.at(*OTHER_OPERATORS) and self._operand_uses(names):
            body = self.spanned(sets.operation(self, self.take(), body, self.product(names)), start)
        self.enclosure.open_ended += bound
        self.open_end = self.peek()
        return self.spanned(body, start)

    def _operand_uses(self, names: set[str]) -> bool:
        """Whether what follows the operator here, such as ⊗, has the index of the sum before it."""
        rest = takewhile(lambda token: token.sign not in ("+", "-", r"\sum", *RELATIONS), self.tokens[self.index :])
        return any(token.value in names for token in rest)

    def _term(self, opened: int) -> Node:
        earlier = {variable.value for variable in self.enclosure.open_ended[opened:]}
        self.enclosure.is_later_term = self.at("+", "-", ahead=-1)
        term = unknowns.term(self, self._operation) if self.policy.is_lenient else self._operation()
        for use in term.free_names() if earlier else ():
            if use.value in earlier:
                message = f"it is not clear whether this {use.value} is inside the sum or limit before it"
                self.policy.doubt(use, message, "Add brackets.", "a sum or limit ends with its term")
        return term

    def _operation(self) -> Node:
        """Products joined by an operator that binds more loosely than a product does."""
        start, is_first = self.peek(), not self.at("+", "-", ahead=-1)
        if self.at("+", "-") and not is_first and self.policy.is_lenient:  # a + -b
            return self.spanned(start.make("sum", self.take().value, self.product()), start)
        is_compared, term = self.index > 0 and self.at(*RELATIONS, ahead=-1), self.product()
        if sign := self.accept(*_EXTREMES):
            is_alone = is_first and term.kind != "product" and sign is not self.open_end
            other = self.factor()
            term = sets.connected(sign, term, other) or sign.make("builtin", _EXTREMES[sign.value], term, other)
            is_alone &= not (is_compared and self.at(*RELATIONS))  # it may join two comparisons
            if not is_alone or self.at("+", "-", "*", "/") or self.at_factor():
                raise sign.error(f"it is not clear how far {sign.value} reaches", symbols.ADD_BRACKETS)
        for _ in range(limits.NESTING):
            if not (sign := self.accept(*OTHER_OPERATORS)):
                break
            term = sets.operation(self, sign, term, self.product())
        return self.spanned(term, start)

    def product(self, bound: set[str] | None = None) -> Node:
        """With `bound`, it is the body of a sum or limit. A bar after it takes that whole, unless it has the index."""
        start, index = self.peek(), self.index
        factors = self.run()
        signs = "*" * len(factors)
        while sign := self.accept("*", "/"):
            unary, run = self.accept("+", "-"), self.run()
            run[0] = unary.make("sum", unary.value, run[0]) if unary else run[0]
            factors, signs = factors + run, signs + (self._divisors(run) if sign.value == "/" else "*" * len(run))
        integrals.check_closed(self, factors)
        node = self.spanned(dots.filled(self, product(factors, signs), index), start)
        is_evaluated = self.at_evaluation() and not self.enclosure.bar and (not bound or self._bar_uses(bound))
        return self.spanned(groups.evaluated(self, node, is_open=True), start) if is_evaluated else node

    def _bar_uses(self, names: set[str]) -> bool:
        start, _, scripts = self.index, self.take(), self.scripts()
        self.index = start
        return any(token.value in names for script in scripts.values() for token in script)

    def _divisors(self, run: list[Node]) -> str:
        r"""The signs of the factors after a slash. By custom x/2\sigma^2 divides by both, and 1/n \sum by n only."""
        count = next(
            (i for i, factor in enumerate(run) if i and factor.kind not in ("name", "power", "index")), len(run)
        )
        if count > 1 and run[0].kind == "number" and run[0].source.startswith((" ", r"\,"), self.spans[run[0]][1]):
            count = 1
        if run[-1].value in ("Sum", "Product") and self.peek() is self.open_end:
            series.check_ends_with_index(self, run[-1])
        if len(run) > 1:
            taken = f"after a slash, {count} of {len(run)} factors are in the denominator"
            self.policy.doubt(
                run[1],
                "it is not clear whether this is in the denominator",
                r"Use \frac or brackets.",
                taken,
                run[1].value not in ("Sum", "Integral"),
            )
        return "/" * count + "*" * (len(run) - count)

    def run(self) -> list[Node]:
        """Factors written side by side."""
        factors = [self.factor()]
        while self.at_factor():
            previous, before, token = factors[-1], self.peek(-1), self.peek()
            if before.kind == "digit" and previous.kind == "number" and token.kind == "digit":
                raise token.error("two numbers stand side by side", r"Write \cdot between them.")
            if self.at("|") and self.at("+", "-", ahead=1) and any(f.value == "bars" for f in factors):
                self.policy.doubt(
                    token, "it is not clear how these bars pair up", r"Use \left| and \right|.", "bars pair in turn"
                )
            factors.append(factor := self.factor())
            parts = [previous, *factor.children]
            if token.value in (r"\frac", "{") and factor.value == "*/" and all(part.kind == "number" for part in parts):
                message, advice = "this could be a mixed number or a product", r"Write + or \cdot before it."
                self.policy.doubt(token, message, advice, "a number before a fraction multiplies it")
        return factors

    def at_factor(self) -> bool:
        token = self.peek()
        if integrals.at_differential(self) or self.at_evaluation() or self.at(self.enclosure.bar):
            return False
        if self.at(*_BARS):
            return not (self._is_separating_bar(1) or (self.at("|", ahead=1) and self._is_separating_bar(2)))
        return (
            token.kind in ("digit", "letter", "word") or token.sign in (*_FORMS, DOTS) or unknowns.is_name(self, token)
        )

    def _is_separating_bar(self, width: int) -> bool:
        """Whether the bar here, single or double, is left over when those after it have paired up."""
        count = sum(1 for _ in self.ahead(self.peek().sign))
        return count == 2 if width == 2 else count % 2 == 1

    def at_evaluation(self) -> bool:
        return self.at("|", r"\rvert") and self.at("_", "^", ahead=1)

    def factor(self) -> Node:
        token = self.peek()
        if spelt := derivatives.slashed(self) or functionals.special(self) or probability.special(self):
            node = spelt
        elif token.kind in ("letter", "word") or unknowns.is_name(self, token):
            node = symbols.named(self)
        elif token.kind == "digit" or (self.at(".") and self.peek(1).kind == "digit"):
            node = numbers.number(self)
        elif self.at(DOTS):
            return self.take().make("unknown", DOTS)
        elif token.sign in _FORMS:
            with self.nested():
                node = _FORMS[token.value](self)
            (self.bare_integrals.add if token.sign in integrals.FORMS else self.bare_integrals.discard)(node)
        else:
            raise self.unexpected("a number, a name or a bracket")
        return self.postfixed(self.spanned(node, token), token)

    def postfixed(self, node: Node, start: Token) -> Node:
        raised, count = False, 0
        while self.at("^", "_", "!", "'"):
            if (count := count + 1) > limits.NESTING:
                raise self.peek().error(limits.past_limit("the nesting here", limits.NESTING))
            if self.at("_") or (self.at("^") and self._at_second_script()):
                node = groups.subscripted(self, node)
            elif (sign := self.take()).value == "!":
                node = sign.make("builtin", "factorial2" if self.accept("!") else "factorial", node)
            elif sign.value == "'":
                node = derivatives.primed(self, node, sign)
            elif raised:
                raise sign.error("a second superscript is ambiguous", "Add braces.")
            else:
                node, raised = self.raised(node, sign, self.argument_tokens()), True
            self.spanned(node, start)
        return node

    def _at_second_script(self) -> bool:
        """Whether a subscript follows the superscript that starts here."""
        start = self.index
        self.take()
        self.argument_tokens()
        follows, self.index = self.at("_"), start
        return follows

    def raised(self, base: Node, sign: Node, script: list[Token]) -> Node:
        values = [token.value for token in script]
        if values in (["+"], ["-"]):
            if base.kind == "number":
                self.policy.doubt(sign, *ONE_SIDED)
            return symbols.positive_part(sign.make("sum", values[0], base))
        if values == ["0"] and base.value == "Max":
            self.policy.doubt(sign, "this could be 1, or an indicator", r"Write \mathbb{1}\{x > 0\}.", "a power 0 is 1")
        if values and set(values) <= {r"\prime", "'"}:
            for _ in values[: limits.NESTING]:
                base = derivatives.primed(self, base, sign)
            return base
        if values == ["c"] and (complement := sets.complement(self, sign, base)):
            return complement
        if self._is_transpose(script[values[:1] == ["-"] :], base):
            transposed = sign.make("builtin", "Transpose", base)
            return sign.make("builtin", "Inverse", transposed) if values[0] == "-" else transposed
        if len(values) == 3 and values[::2] == ["(", ")"] and base.kind in ("name", "call", "index"):
            message = "this could be a power, a derivative or a label"
            raise sign.error(message, "For a power, leave out the brackets. For a label, declare a sequence.")
        return sign.make("power", None, base, self.within(script, self.grouped))

    def _is_transpose(self, script: list[Token], base: Node) -> bool:
        if (
            len(script) != 1
            or script[0].value not in (r"\top", "T", "Tbold", "t")
            or base.kind in ("number", "constant")
        ):
            return False
        if script[0].value in (r"\top", "Tbold") or script[0].font == "upright":
            return True
        if not self.policy.is_lenient:
            return script[0].value == "T" and "T" not in self.policy.names
        has_matrix = any(self.policy.is_matrix(use.value) for use in base.free_names())
        if has_matrix and script[0].value == "t":
            self.policy.doubt(script[0], "", None, "a raised t on a matrix is its transpose")
        return has_matrix

    def grouped(self) -> Node:
        r"""All that is in a group, where \over and \choose take what is on each side of them."""
        start, node = self.peek(), self.listed()
        if not (sign := self.accept(r"\over", r"\choose")):
            return node
        below = self.listed()
        if sign.value == r"\over":
            return self.spanned(sign.make("product", "*/", node, below), start)
        return self.spanned(groups.binomial(self, sign, node, below), start)

    def argument(self) -> Node:
        return self.within(self.argument_tokens(), self.grouped)

    def arguments(self) -> tuple[list[Node], list[str]]:
        """The items of a list in brackets, and what stands between them."""
        brace, opener = self.accept("{"), self.take()
        with self.enclosed():
            found = self.items()
            if sign := self.accept(r"\over"):
                found[0][-1] = sign.make("product", "*/", found[0][-1], self.sum())
            self.close(opener, BRACKETS[opener.value])
        if brace:
            self.close(brace, "}")
        return found

    def plain_arguments(self) -> list[Node]:
        items, between = self.arguments()
        for item, separator in zip(items[1:], between, strict=True):
            if separator != ",":
                raise self.before(item).error(f"expected a comma or a bracket, but found {separator}")
        return items

    def applied_at(self, tokens: list[Token], point: Node, rule: Callable[[], Node] | None = None) -> Node:
        """Read a function with no argument, such as f'' or K^2 - L, as its value at a point."""
        outer, self.point = self.point, point
        try:
            return self.within(tokens, rule or self.sum)
        finally:
            self.point = outer

    def unexpected(self, wanted: str) -> FormulaError:
        token, before = self.peek(), self.peek(-1)
        if token.kind in ("prose", "quality", "remark") or self.at("if", "where", "words"):
            return token.error("words cannot be checked here", "Put conditions after the equation, or declare them.")
        if token.value in _HINTS:
            return token.error(f"{token.written} cannot be checked here", _HINTS[token.value])
        if token.kind == "end" and self.index > 1 and before.sign in ("+", "-", "*", "/") and self.is_outermost:
            return MalformedError(f"nothing follows this {before.written}", before.source, before.position)
        known = [*_FORMS, *LETTERS, *("\\" + name for name in FUNCTION_COMMANDS)]
        is_command = token.value[:1] == "\\" and token.value[1:2].isalpha()
        if is_command and token.value not in (*known, *groups.CLOSERS.values()) and not token.value.startswith(r"\end"):
            guess = nearest(token.value[1:], [name[1:] for name in known if name[0] == "\\"])
            advice = (
                rf"Did you mean \{guess}?" if guess else r"Write it out, or define it with \newcommand in a .tex file."
            )
            return token.error(f"{token.value} is not a command that can be read here", advice)
        return super().unexpected(wanted)
