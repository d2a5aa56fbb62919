"""Read a manuscript's stretches into displays with their links, their context and the facts that they state."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby, pairwise

from vsderive.errors import InputError
from vsderive.language.latex.display import Chain, read_display
from vsderive.language.latex.display import Display as Parsed
from vsderive.language.latex.roles import roles_from_use
from vsderive.manuscripts import overrides
from vsderive.manuscripts.bounds import DIRECTIONS
from vsderive.manuscripts.facts import DERIVATIVE, is_term, leading_factor
from vsderive.manuscripts.links import Display, Fact, Link
from vsderive.manuscripts.names import usage_of
from vsderive.manuscripts.notation import Notation
from vsderive.manuscripts.outline import LABEL, REFERENCE, Block, Stretch, stretches_of
from vsderive.manuscripts.phrases import SLOT, Context, after_formula, after_prose, after_relation, after_supposing
from vsderive.manuscripts.shapes import Shape, infer_shapes
from vsderive.manuscripts.sources import Formula, Problem, Source
from vsderive.manuscripts.trees import WHOLE_LINE, ZERO, Tree, terms_of, total

_SENTENCE_END = re.compile(r"(?<!\b[a-zA-Z])(?<!eq)(?<!Eq)(?<!cf)[.?!](?: |$)")
_EXPLAINS = re.compile(r"\W*(?:where|with|in which|here|whose|for)\b", re.I)
_SUPPOSES = re.compile(
    r"\b(?:let|assum|suppos|consider|given (?:a|an|the|some)|defin|denot|satisf|follow(?:ing|s) an?)", re.I
)
_CONCLUDES = re.compile(r"\b(?:then|thus|hence|therefore)\b", re.I)
# "Assume that", with no "then" or "we get" after it.
_ASKS_TO_ASSUME = re.compile(
    r"\b(?:let(?! us|'s)|assume|suppose|defined (?:as|by))\b"
    r"(?!.*\b(?:then|thus|hence|so|we|gives?|yields?|becomes?)\b)",
    re.I,
)
_NAMES_A_REST = re.compile(r"[A-Z][A-Za-z]{2,}|(?:[Rr]|Delta)_\w+")
_FOR_ALL = re.compile(r"\bfor (?:all|any|every|each)\b|Lipschitz|H.{1,4}lder|\\forall")
_STATES = re.compile(r"(?!\W*and\b).*\b(?:is|are)(?: given by| equal to| as follows)?\W*", re.I)
_ONE_CASE = re.compile(r"\b(?:if|when|case|under|hypothesis|e\.g|example|instance|setting|wlog|without loss)\b", re.I)
_OTHER_CASE = re.compile(r"\b(?:otherwise|conversely|(?:remaining|other|general|second|next|last) cases?)\b", re.I)
_OPENS_CASE = re.compile(r"\W*(?:\w{1,3}\) *)?(?:if(?! we)|case)\b", re.I)


@dataclass
class Manuscript:
    source: Source
    stretches: list[Stretch]
    displays: list[Display] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def read_manuscript(source: Source) -> Manuscript:
    return _Reader(source).read()


def _formulas(stretch: Stretch) -> list[Formula]:
    return [*stretch.inline, *[stretch.display] * bool(stretch.display)]  # type: ignore[list-item]


class _Reader:
    def __init__(self, source: Source) -> None:
        stretches = stretches_of(source.pieces)
        self.manuscript = Manuscript(source, stretches)
        self.sections = [list(group) for _, group in groupby(stretches, key=lambda stretch: stretch.section)]
        self.order = {stretch: order for order, stretch in enumerate(stretches)}
        self.parsed: dict[Formula, Parsed] = {}
        self.section_roles: dict[int, dict[str, str]] = {}
        self.roles = roles_from_use([each.text for stretch in stretches for each in _formulas(stretch)])
        declared = overrides.declared_roles(mark for stretch in stretches for mark in stretch.marks)
        for section in self.sections:
            formulas = [each for stretch in section for each in _formulas(stretch)]
            own = roles_from_use([each.text for each in formulas]) if len(self.sections) > 1 else {}
            roles = {**self.roles, **own, **declared}
            texts = {text: read_display(text, roles) for text in {each.text for each in formulas}}
            self.parsed |= {each: texts[each.text] for each in formulas}
            self.section_roles[section[0].section] = roles
        self.roles = {**self.roles, **declared}
        self.notation = Notation(self.parsed.values())
        self.contexts: dict[Block, Context] = defaultdict(Context)
        self.last_theorem: Block | None = None
        self.has_concluded: set[Block] = set()
        self.trees: list[Tree] = []
        self.seen: set[str] = set()

    def read(self) -> Manuscript:
        for section in self.sections:
            first, first_fact, self.trees = len(self.manuscript.displays), len(self.manuscript.facts), []
            for stretch in section:
                self.read_stretch(stretch)
            displays = self.manuscript.displays[first:]
            shapes = infer_shapes(self.trees, _stated_shapes(displays))
            usage = usage_of(self.trees, shapes)
            for display in displays:
                display.usage = usage
            for fact in self.manuscript.facts[first_fact:]:
                fact.usage = usage
        self.manuscript.facts.sort(key=lambda fact: fact.order)
        return self.manuscript

    def context_at(self, stretch: Stretch) -> Context:
        """A block starts with what is known around it, and a proof with what its theorem supposes."""
        block = stretch.block
        if block not in self.contexts and block.parent:
            is_proof = self.last_theorem and self.last_theorem.proof is block
            self.contexts[block] = self.contexts[self.last_theorem if is_proof and self.last_theorem else block.parent]
            self.last_theorem = block if block.role == "theorem" else self.last_theorem
        context = self.contexts[block]
        if stretch.opens and stretch.opens.level == 1:
            return Context(declared=context.declared, assumed=context.assumed)
        is_section = stretch.opens and stretch.opens.level == 2
        return replace(context, laws={}, independent=(), moments={}, space=None) if is_section else context

    def read_stretch(self, stretch: Stretch) -> None:
        order, displays = self.order[stretch], self.manuscript.displays
        before = displays[-1] if displays and displays[-1].order == order - 1 and not stretch.opens else None
        sentences = _SENTENCE_END.split(stretch.text)
        explained = before if before and _EXPLAINS.match(stretch.text) else None
        context = self.context_at(stretch)
        for number, sentence in enumerate(sentences):
            for fact in self.manuscript.facts[-30:] if _OTHER_CASE.search(sentence) else ():
                fact.until = min(fact.until, order)
            for fact in self.manuscript.facts[-30:] if _OPENS_CASE.match(sentence) else ():
                fact.until = min(fact.until, order) if fact.order < order - 0.5 else fact.until
            context = self.after_sentence(context, sentence, stretch, None if number else explained)
            if explained and not number:
                explained.context = context
        context = self.after_marks(context, stretch)
        if stretch.block.role == "theorem" and _CONCLUDES.search(stretch.text):
            self.has_concluded.add(stretch.block)
        if stretch.display:
            lead = next((sentence for sentence in reversed(sentences) if sentence.strip()), "")
            display = self.display_of(stretch, stretch.display, lead)
            is_joined = before and before.explains and re.fullmatch(r"\W*(and)?\W*", stretch.text)
            display.explains = before.explains if before and is_joined else explained if len(sentences) == 1 else None
            display.explains = display.explains if display.links and all(map(_may_define, display.links)) else None
            if display.explains and _evaluates(display, display.explains):
                display.explains = None
            supposes = stretch.block not in self.has_concluded and (
                _SUPPOSES.search(lead)
                or (before and not before.is_conclusion and len(sentences) == 1 and not _STATES.fullmatch(lead))
            )
            is_named = any(link.opener.endswith(":") for link in display.links)  # as a hypothesis or a model is
            display.is_conclusion = stretch.block.role == "theorem" and not (supposes or display.explains or is_named)
            display.is_supposed = not display.is_conclusion and bool(_ASKS_TO_ASSUME.search(sentences[-1]))
            context = _in_space(context, display.links)
            if not display.is_conclusion:
                context = _after_links(context, display.links, display.is_supposed)
            display.context = context
            displays.append(display)
            self.manuscript.facts += _facts_of(display)
        self.contexts[stretch.block] = context

    def after_sentence(self, context: Context, sentence: str, stretch: Stretch, explained: Display | None) -> Context:
        subjects: dict[int, Tree | None] = {}
        is_concluding = stretch.block.role == "theorem" and not _SUPPOSES.search(sentence) and not explained
        for slot in map(int, SLOT.findall(sentence)):
            formula = stretch.inline[slot]
            chains = self.parsed[formula].chains
            sides = [self.notation.tree(chain.sides[0], formula.text) for chain in chains]
            subjects[slot] = Tree("tuple", "", tuple(filter(None, sides))) if len(sides) != 1 else sides[0]
            self.trees += filter(None, sides)
            links = [link for chain in chains for link in self.links_of(chain, formula, None)]
            self.seen.update(*(side.unknowns for side in (*sides, *(link.right for link in links)) if side))
            is_local = bool(_ONE_CASE.search(sentence))
            # "Then the density of Y = g(X) is" defines Y, though it stands in a conclusion.
            if is_concluding and not re.search(rf"\b(?:of|for|with|variables?|statistic) ⟦{slot}⟧", sentence):
                continue
            context = _in_space(context, links)
            lasting = [link for link in links if not is_local or link.relation == "->" or _is_on_moment(link)]
            context = _after_links(context, lasting, is_supposed=True)
            order = explained.order - 0.5 if explained else self.order[stretch] - 0.5
            for link in links:
                if (first := link.first.left) and link.right and _is_equation(link):
                    local = (
                        is_local
                        or (not link.right.unknowns and first.kind == "name")
                        or (first.kind == "name" and link.right.is_symbol)
                    )
                    fact = Fact(first, link.right, formula.place, order, stretch.block, is_local=local)
                    self.manuscript.facts.append(fact)
                elif link.left and link.right and link.relation in DIRECTIONS and _FOR_ALL.search(sentence):
                    fact = Fact(link.left, link.right, formula.place, order, stretch.block, relation=link.relation)
                    self.manuscript.facts += [replace(fact, is_universal=True)] * (not link.left.is_symbol)
        return after_prose(context, sentence, subjects)

    def after_marks(self, context: Context, stretch: Stretch) -> Context:
        for mark in stretch.marks:
            try:
                context, defined = overrides.after_mark(context, mark, self.roles, self.notation)
            except InputError as error:
                self.manuscript.problems.append(Problem(mark.place, str(error)))
                continue
            if defined:
                order, top = self.order[stretch] - 0.5, stretch.block.within()[-1]
                self.manuscript.facts.append(Fact(*defined, mark.place, order, top))
        return context

    def display_of(self, stretch: Stretch, formula: Formula, lead: str) -> Display:
        parsed, links = self.parsed[formula], list[Link]()
        displays = self.manuscript.displays
        for chain in parsed.chains:
            continued = links[-1:] or (
                displays[-1].links[-1:] if displays and displays[-1].block is stretch.block else []
            )
            links += self.links_of(chain, formula, continued[0] if continued else None)
        for link in links:
            link.introduces = self.new_term(link)
        _set_to_zero(links, lead)
        for link in links:
            link.cites += tuple(
                label.strip() for labels in REFERENCE.findall(stretch.text[-600:]) for label in labels.split(",")
            )
            if formula.error:
                link.left, link.right, link.problem = None, None, formula.error
        faults = [] if formula.error else [(fault.offset, fault.message) for fault in parsed.faults]
        labels = tuple(match[1] or match[2] for match in LABEL.finditer(formula.text))
        read = partial(self.side_of, self.section_roles[stretch.section])
        return Display(formula, self.order[stretch], stretch, links, faults, read, labels, lead)

    def side_of(self, roles: dict[str, str], text: str) -> Tree | None:
        sides = [side for chain in read_display(text, roles).chains for side in chain.sides]
        return self.notation.tree(sides[0], text) if len(sides) == 1 else None

    def new_term(self, link: Link) -> Tree | None:
        """The one name in a step that the text has not had, if it is a whole term and is named as a remainder is."""
        if not (link.left and link.right):
            return None
        new = link.right.unknowns - link.left.unknowns - self.seen
        self.seen |= link.left.unknowns | link.right.unknowns
        terms = [term for _, term in terms_of(link.right) if term.unknowns & new]
        if link.relation != "==" or len(terms) != 1 or terms[0] is link.right or terms[0].kind != "name":
            return None
        return terms[0] if _NAMES_A_REST.fullmatch(terms[0].value) else None

    def links_of(self, chain: Chain, formula: Formula, last: Link | None) -> list[Link]:
        """A chain that opens with its sign goes on from the `last` link."""
        trees = [self.notation.tree(side, formula.text) for side in chain.sides]
        goes_on = last if chain.sides[0].start == chain.sides[0].end else None
        trees[0] = goes_on.right if goes_on else trees[0]
        links: list[Link] = []
        for sign, (left, right), sides in zip(chain.signs, pairwise(trees), pairwise(chain.sides), strict=True):
            link = Link(left, sign.value, right, sign.offset, min(sides[0].start, sign.offset), sides[1].end)
            link.previous = links[-1] if links else goes_on
            if link.previous:
                link.previous.following = link
            link.defines, link.cites, link.opener = sign.defines, tuple(sign.cites), chain.opener
            link.conditions = tuple(
                self.notation.tree(each, formula.text) for each in (*sign.conditions, *chain.conditions)
            )
            if not (left and right):
                link.problem = next((side.error for side in sides if side.error), "a side is missing")
            link.guesses = tuple(guess for side in sides for guess in side.guesses)
            link.explained = bool(sign.note or sign.cites)
            link.is_doubtful = any(side.doubtful for side in sides)
            links.append(link)
        self.trees += [
            Tree("compare", link.relation, (link.left, link.right)) for link in links if link.left and link.right
        ]
        self.trees += filter(None, trees)
        return links


def _set_to_zero(links: list[Link], lead: str) -> None:
    """ "dL/dβ = 0" sets a condition, and a row "0 = ..." after it says what that derivative is."""
    for link, after in zip(links, [*links[1:], None], strict=False):
        is_slope = link.left and leading_factor(link.left).value in ("diff", DERIVATIVE)
        if is_slope and link.right == ZERO and re.search(r"(?i)\bset(?:ting)?\b|\bequating\b", lead):
            link.defines = True
            if after and after.left == ZERO and after.relation == "==" and not after.previous:
                after.left, after.is_set_to_zero = link.left, True


def _evaluates(display: Display, earlier: Display) -> bool:
    """Whether it takes a function at the point that the earlier display names, as in "h* = ..., with R(h*) = ..."."""
    named = {link.left for link in earlier.links if link.left and link.left.kind == "name"}
    return any(link.left and link.left.kind == "call" and named & {*link.left.children} for link in display.links)


def _is_on_moment(link: Link) -> bool:
    return link.relation == "==" and bool(link.left and link.left.is_a("E", "Var"))


def _may_define(link: Link) -> bool:
    return bool(link.previous) or bool(link.left and is_term(link.left) and not link.left.is_a("E", "Var", "Cov", "P"))


def _is_equation(link: Link | None) -> bool:
    """Whether the chain has only equals signs as far as this link."""
    while link and link.relation == "==":
        link = link.previous
    return link is None


def _in_space(context: Context, links: list[Link]) -> Context:
    """Where the kernel is in several dimensions, its integrals are given that range if they show none."""
    for side in (side for link in links for side in (link.left, link.right) if side):
        context = after_formula(context, side)

    def ranged(tree: Tree) -> Tree:
        if not (context.space and tree.has("Integral")):
            return tree
        children = tuple(map(ranged, tree.children))
        if tree.is_a("Integral") and children[1].children[1:] in ((), WHOLE_LINE) and ("call", "K") in tree.heads:
            children = children[0], Tree("tuple", "", (children[1].children[0], context.space))
        return replace(tree, children=children)

    for link in links:
        link.left, link.right = link.left and ranged(link.left), link.right and ranged(link.right)
    return context


def _after_links(context: Context, links: list[Link], is_supposed: bool) -> Context:
    for link in links:
        if is_supposed and link.relation == "==" and link.left and link.right and not (link.previous or link.following):
            context = after_supposing(context, link.left, link.right)
        relations = [(link.left, link.relation, link.right)]
        relations += [(c.children[0], c.value, c.children[1]) for c in link.conditions if c and c.value == "->"]
        for left, relation, right in relations:
            if left and right:
                context = after_relation(context, left, relation, right)
    return context


def _stated_shapes(displays: list[Display]) -> dict[str, Shape]:
    shapes: dict[str, Shape] = {}
    for context in {id(display.context): display.context for display in displays}.values():
        for word, traits in context.traits.items():
            for shape in ("scalar", "matrix", "vector"):
                if shape in traits:
                    shapes.setdefault(word, shape)
    return shapes


def _loose_facts(display: Display, order: float) -> Iterator[Fact]:
    """Its inequalities and approximations, and what its new names stand for."""
    is_universal = bool(_FOR_ALL.search(display.lead + display.formula.text))
    for link in (link for link in display.links if link.left and link.right):
        assert link.left and link.right
        place, links = display.formula.place_of(link.offset), [link]
        fact = Fact(link.left, link.right, place, order, display.block, (link,), display, relation=link.relation)
        if link.is_set_to_zero:
            yield replace(fact, left=ZERO)
        elif link.introduces:
            sign = next(sign for sign, term in terms_of(link.right) if term == link.introduces)
            rest = total([term for term in terms_of(link.right) if term[1] != link.introduces])
            value = total([("+", link.left), ("-", rest)] if sign == "+" else [("+", rest), ("-", link.left)])
            yield replace(fact, left=link.introduces, right=value)
        elif link.relation == "~=" or link.relation in DIRECTIONS:
            fact.is_local = link.opener.endswith(":") or (bool(link.conditions) and not is_universal)
            fact.is_universal = is_universal and not (link.previous or link.following)
            yield fact
            while (earlier := links[0].previous) and earlier.relation in ("==", link.relation):
                links.insert(0, earlier)
            if len(links) > 1 and links[0].left:
                yield replace(fact, left=links[0].left, links=tuple(links))


def _facts_of(display: Display) -> Iterator[Fact]:
    """A chain's first side equals each of the others, and its last equals any term that the chain names."""
    order = display.explains.order - 0.5 if display.explains else display.order
    yield from _loose_facts(display, order)
    runs: list[list[Link]] = []
    for link in display.links:
        if link.relation != "==":
            runs.append([])
        elif runs and runs[-1] and runs[-1][-1] is link.previous:
            runs[-1].append(link)
        else:
            runs.append([link])
    for run in filter(None, runs):
        sides = [run[0].left, *(link.right for link in run)]
        last = len(run)
        pairs = [(0, place) for place in range(1, last + 1) if place < 3 or place > last - 2]
        pairs += [(place, last) for place in range(1, last) if (side := sides[place]) and is_term(side)]
        is_case = any(each is None or each.value not in ("in", "->") for each in run[0].conditions)
        is_case |= run[0].opener.endswith(":")
        # After "If a = 1, then", a constant density is no formula for the other cases.
        is_case |= bool(_OPENS_CASE.match(display.lead)) and any(side and not side.unknowns for side in sides)
        for start, end in pairs:
            if (left := sides[start]) and (right := sides[end]):
                is_local = is_case or (left.kind == "name" and not right.unknowns)
                place = display.formula.place_of(run[end - 1].offset)
                yield Fact(left, right, place, order, display.block, tuple(run[start:end]), display, is_local=is_local)
