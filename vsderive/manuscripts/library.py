"""Which facts a link may use: those that it cites, and the latest ones in its own scope."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

from vsderive.manuscripts.bounds import DIRECTIONS, bounds_of, towards
from vsderive.manuscripts.conventions import by_distribution_function, conventions, density_by_law
from vsderive.manuscripts.facts import Head, Rule, approximation, rules_of
from vsderive.manuscripts.kernel_means import KernelMeans
from vsderive.manuscripts.links import Display, Fact, Link
from vsderive.manuscripts.names import Names
from vsderive.manuscripts.optima import SEEKS_OPTIMUM, optimum_rule
from vsderive.manuscripts.search import Rulebook
from vsderive.manuscripts.trees import Tree

# For each kind of term. Both bounds keep the work for a link the same in a thesis as in a note.
MOST_RULES = 8
MOST_CONSIDERED = 60
_NEARBY = 2.6  # stretches, as far as the fact of one case reaches


class Library:
    def __init__(self, facts: list[Fact]) -> None:
        self.by_head: dict[Head, list[tuple[Fact, Rule]]] = defaultdict(list)
        self.by_label: dict[tuple[str, Head], list[tuple[Fact, Rule]]] = defaultdict(list)
        self.facts = facts
        self.directions: dict[Rule, int] = {}  # of the rules that give a bound: 1 for an upper one
        self.beside: dict[Display, list[Fact]] = defaultdict(list)  # the definitions in a display and just after it
        for fact in facts:
            if fact.display and fact.links and fact.left.is_symbol and fact.relation == "==":
                self.beside[fact.display.explains or fact.display].append(fact)
            for rule in self._rules_of(fact):
                self.by_head[rule.head].append((fact, rule))
                for label in fact.display.labels if fact.display else ():
                    self.by_label[label, rule.head].append((fact, rule))

    def _rules_of(self, fact: Fact) -> Iterable[Rule]:
        if fact.relation == "==":
            return *rules_of(fact.left, fact.right, fact, fact.usage), *_extremes(fact)
        if fact.relation == "~=":
            return approximation(fact.left, fact.right, fact)
        bounds = dict(bounds_of(fact))
        self.directions |= bounds
        return bounds

    def rulebook(self, display: Display, link: Link) -> Rulebook:
        view = _View(display, link, self.beside.get(display, []))
        names = Names(display.usage, display.context, tuple(filter(None, (link.left, link.right))))

        def fits(rule: Rule) -> bool:
            if rule in self.directions:
                return link.relation in DIRECTIONS
            return link.is_asymptotic or not rule.is_inexact

        def directed(rule: Rule) -> Rule:
            """A copy, since a rule remembers every tree that it has rewritten, and those should go with the link."""
            direction = self.directions.get(rule)
            return towards(rule, direction, link.relation, names.is_nonnegative) if direction else replace(rule)

        @cache
        def rules_for(head: Head) -> list[tuple[float, Rule]]:
            labelled = (entry for label in link.cites for entry in self.by_label.get((label, head), ()))
            cited = [rule for fact, rule in labelled if fits(rule) and view.sees(fact, is_cited=True)][-MOST_RULES:]
            entries = self.by_head.get(head, [])
            end = bisect_right(entries, view.now, key=lambda entry: entry[0].order)
            latest = reversed(entries[max(0, end - MOST_CONSIDERED) : end])
            others = [
                rule
                for fact, rule in latest
                if rule not in cited and fits(rule) and view.sees(fact) and (not rule.is_solved or view.is_near(fact))
            ]
            # One head, such as E, serves many different terms, of which few will fit.
            others = others[: MOST_RULES if head[0] == "name" else 3 * MOST_RULES]
            ranked = [(0.1, rule) for rule in cited]
            ranked += [(0.3 + 0.02 * rank + 0.3 * rule.is_solved, rule) for rank, rule in enumerate(others)]
            ranked += [(0.1, rule) for rule in self._optimum(head, view)]
            customary = [*conventions(head), *density_by_law(head, display.context.laws)]
            customary += by_distribution_function(head, display.context.traits)
            customary += filter(fits, KernelMeans(names).rules(head)) if display.context.space else ()
            return [(cost, directed(rule)) for cost, rule in ranked] + [(0.6, rule) for rule in customary]

        return rules_for

    def _optimum(self, head: Head, view: "_View") -> list[Rule]:
        if head[0] != "name" or not SEEKS_OPTIMUM.search(view.display.lead):
            return []
        end = bisect_right(self.facts, float(view.display.order), key=lambda fact: fact.order)
        latest = reversed(self.facts[max(0, end - MOST_CONSIDERED) : end])
        rule = optimum_rule(head[1], [fact for fact in latest if view.sees(fact) and view.is_near(fact)])
        return [rule] if rule else []


def _extremes(fact: Fact) -> Iterator[Rule]:
    """Where the text gives h_opt as the best h, a least or greatest value over h is the value there."""
    if fact.left.kind == "name" and fact.display and re.search(r"minimi[sz]|maximi[sz]|optimal", fact.display.lead):

        def at_best(tree: Tree) -> Tree | None:
            is_its_variable = tree.bound and re.match(rf"{re.escape(tree.bound)}(_|hat)", fact.left.value)
            return tree.children[0].substituted({tree.bound or "": fact.right}) if is_its_variable else None

        yield Rule(("builtin", "Maximum" if "maximi" in fact.display.lead else "Minimum"), at_best, fact)


class _View:
    """What one link can see. A theorem's conclusion is checked as if it stood at the end of its proof."""

    def __init__(self, display: Display, link: Link, beside: list[Fact]) -> None:
        self.display, self.link, self.chain = display, link, link.first
        self.proof = display.block.proof if display.is_conclusion else None
        self.now: float = self.proof.end - 1 if self.proof and self.proof.end else display.order
        self.blocks = {*display.block.within(), *filter(None, [self.proof])}
        # Outside a proof, a name that the display defines for itself has lost any earlier meaning.
        is_in_proof = any(block.role in ("proof", "theorem") for block in self.blocks)
        self.renewed = {fact.left for fact in beside if fact.links[0].first is not self.chain and not is_in_proof}

    def sees(self, fact: Fact, is_cited: bool = False) -> bool:
        if fact.links and fact.links[0].first is self.chain:
            return bool(fact.links[0].introduces == fact.left and fact.links[0].offset < self.link.offset)
        if fact.display is self.display:  # an earlier row, or a definition beside it
            first = fact.links[0].first
            return first.offset < self.link.offset or (
                first.opener in ("where", "with") and self.link.opener != first.opener
            )
        if fact.order > self.now or (fact.display and self.display.explains is fact.display):
            return False
        if self._is_of_a_later_part(fact):
            return False
        if fact.left in self.renewed and fact.order < self.display.order - 0.5 and not is_cited:
            return False
        # A formula for the kernel or the density is an example, and the text goes on with any.
        traits = self.display.context.traits
        is_example = fact.left.kind == "call" and "kernel" in traits.get("K", ())
        is_example = is_example and not {"kernel", "density"}.isdisjoint(traits.get(fact.left.value, ()))
        if is_example and not (is_cited or fact.order > self.display.order - _NEARBY):
            return False
        is_current = self.display.order - _NEARBY < fact.order and self.display.order < fact.until
        if fact.is_local and not (is_cited or self.proof or is_current):
            return False
        if fact.display and fact.display.is_conclusion:
            return self.sees_theorem(fact, is_cited)
        return is_cited or fact.block.role == "definition" or not self.blocks.isdisjoint((fact.block, fact.block.proof))

    def _is_of_a_later_part(self, fact: Fact) -> bool:
        """The proof of part 2 may assume more than part 1 does."""
        own, other = self.display.stretch.part, fact.display.stretch.part if fact.display else ""
        return fact.block is self.proof and "" < own < other and own.isdigit() == other.isdigit()

    def is_near(self, fact: Fact) -> bool:
        """Whether a reader would still have the equation in mind to solve it."""
        is_in_proof = fact.block.role != "other" and not self.blocks.isdisjoint((fact.block, fact.block.proof))
        return is_in_proof or fact.order > self.display.order - 3 * _NEARBY

    def sees_theorem(self, fact: Fact, is_cited: bool) -> bool:
        own = fact.block.proof
        if fact.block is self.display.block:
            return fact.order < self.display.order
        if own in self.blocks:
            return False
        if own and own.end is not None and own.end <= self.now:
            return True
        # Its proof is still to come, or was not recognised. It could be the one that this link is in.
        return not any(block.role == "proof" for block in self.blocks) or (is_cited and own is not None)
