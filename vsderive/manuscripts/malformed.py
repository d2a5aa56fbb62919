"""Slips that show in the writing of a display, whatever its symbols mean.

The parser finds the faults of brackets and operators. Those here are odd but could be meant, so a link that is proved
as it stands is not blamed for them.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

from vsderive.manuscripts.links import Display, Link
from vsderive.manuscripts.phrases import SLOT
from vsderive.manuscripts.trees import MOMENTS, Tree, terms_of
from vsderive.manuscripts.wording import INDICES, Spelling, Word, Wording, group_end, series_in

Fault = tuple[int, str]
_Loose = tuple[int, str, str]  # where an index stands, its letter, and the one that may be meant
_INDICES = frozenset("ij")


def oddities(display: Display, words: Sequence[Word]) -> Iterator[Fault]:
    summed = _summed_loosely(words)
    for link in display.links:
        for side in filter(None, (None if link.previous else link.left, link.right)):
            given = _given_names(link, side)
            yield from _wrong_variable(side, given)
            given = given and given | summed
            for check in (_index_outside, _repeated_term, _count_as_sequence):
                yield from check(side, given) if not link.is_doubtful else ()
    yield from _repeated_member(display.links)


def _summed_loosely(words: Sequence[Word]) -> frozenset[str]:
    """The indices that a sum may run over without saying so: a bare one, or one over i < j."""
    found = set[str]()
    for place, word in enumerate(words[:-1]):
        if word.stem in (r"\sum", r"\prod") and words[place + 1].stem == "_(":
            below = words[place + 2 : group_end(words, place + 2)]
            if not any(each.stem == "==" for each in below) and len(below) > 1 and below[1].stem != "in":
                found.update(*(each.letters for each in below))
        elif word.stem in (r"\sum", r"\prod") or (
            word.spelling == Spelling("Sigma", True) and words[place + 1].letters
        ):
            found.update(INDICES)
    return frozenset(found)


def _given_names(link: Link, side: Tree) -> frozenset[str]:
    """The free names of the chain's other sides and of its conditions. They need no sum to give them a value."""
    others = [each for each in (link.first.left, link.left, link.right, *link.conditions) if each and each is not side]
    return frozenset().union(*(each.free for each in others))


def _free_uses(tree: Tree, bound: frozenset[str] = frozenset()) -> Iterator[Tree]:
    """The free names, but not those under an E or a P, where X_i can stand for any one of the sample."""
    if tree.kind == "name" and tree.value not in bound:
        yield tree
    elif not tree.is_a(*MOMENTS, "P") and tree.kind not in ("unknown", "compare", "and"):
        for child in tree.children:
            yield from _free_uses(child, bound | {tree.bound} if tree.bound else bound)


def _indices(tree: Tree) -> set[str]:
    return {
        index.value for part in tree.walk() if part.kind == "index" for index in part.children if index.kind == "name"
    }


def loose_indices(display: Display, wording: Wording) -> Iterator[Fault]:
    """An index that nothing gives a value, beside one that has. Terms that are all alike can hide it from a proof."""
    for offset, index, meant in list(_loose_in_equations(display, wording)) or _loose_in_words(display, wording):
        yield offset, f"nothing gives the index {index} a value here; it may be meant to be {meant}"


def _loose_in_words(display: Display, wording: Wording) -> Iterator[_Loose]:
    """Where no equation was read: a j that stands once in a sum over i or under an idle "for all i"."""
    words, around = wording.rows[display], wording.manuscript.stretches[display.order : display.order + 2]
    if len(counting := {word.stem for word, after in pairwise(words) if after.stem == "=="} & _INDICES) == 1:
        prose = (wording.inline[each.text] for near in around for each in near.inline)
        uses = Counter(letter for word in chain(words, *prose) for letter in word.letters)
        summed = {word for series in series_in(words) for word in series.term}
        (meant,), (index,) = counting, _INDICES - counting
        for word in (word for word in words if index in word.spelling.subscript):
            if uses[index] == 1 and (word in summed or uses[meant] == 1):
                yield word.start, index, meant


def _loose_in_equations(display: Display, wording: Wording) -> Iterator[_Loose]:
    explained = _summed_loosely(wording.rows[display]) | _in_lead(display, wording)
    for link in (link for link in display.links if link.left and link.right and link.relation == "=="):
        right = wording.right_of[link]
        for side in filter(None, (None if link.previous else link.left, link.right)):
            words = (right if side is link.right else right.chain[0]).words
            given = link.first.left.free if link.first.left and side is link.right else _given_names(link, side)
            given = given.union(*(each.free for each in link.conditions if each))
            in_sets = {word.stem for word, after in pairwise(words) if after.stem in (":", "|", "in")}
            if link.first.left and side is link.right:  # as the i of X_{iw}, which is read as a label
                given = given.union(*(word.spelling.subscript for word in right.chain[0].words))
            is_unread = any(kind == "unknown" for kind, _ in (link.first.left or side).heads)
            if None not in link.conditions and not is_unread:
                loose = (side.free - given - explained - in_sets) & _INDICES
                yield from _loose_in(side, loose, given & _INDICES if side is link.right else frozenset())


def _in_lead(display: Display, wording: Wording) -> set[str]:
    """The letters that the sentence before it speaks of, as in "for component j"."""
    formulas = (display.stretch.inline[int(place)].text for place in SLOT.findall(display.lead))
    return {word.stem for text in formulas for word in wording.inline[text]}


def _loose_in(tree: Tree, loose: frozenset[str], valued: frozenset[str]) -> Iterator[_Loose]:
    if tree.kind == "index" and len(tree.children) == 1 and (use := tree.children[0]).value in loose and valued:
        yield use.start, use.value, min(valued)
    elif tree.kind not in ("unknown", "keyword") and loose & tree.free:
        for child in tree.children:
            yield from _loose_in(child, loose - {tree.bound}, _INDICES & {tree.bound} or valued)


def _index_outside(side: Tree, given: frozenset[str]) -> Iterator[Fault]:
    sums = [part for part in side.walk() if part.is_a("Sum", "Product") and part.bound]
    indices = _indices(side) - given
    for use in _free_uses(side) if sums else ():
        idle = (each for each in sums if each.bound not in each.children[0].free and use in each.children[0].walk())
        if use.value in indices and (around := next(idle, None)) and {use.value, around.bound} <= set("ijk"):
            yield use.start, f"the sum is over {around.bound}, but its term has the index {use.value} instead"
        elif given and use.value in indices and any(each.bound == use.value for each in sums):
            yield use.start, f"the index {use.value} stands outside its sum"


def _wrong_variable(side: Tree, given: frozenset[str]) -> Iterator[Fault]:
    """dy, where the integrand has only z."""
    for part in side.walk():
        if not part.is_a("Integral") or not part.bound or part.bound in part.children[0].free:
            continue
        variable, calls = (
            part.children[1].children[0],
            [each for each in part.children[0].walk() if each.kind == "call"],
        )
        loose = sorted({name for call in calls for name in call.free} & (side.free - given - INDICES))
        if len(loose) == 1 and given and variable.written:
            yield variable.start, f"the integral is over {variable.written}, but its integrand has {loose[0]} instead"


def _repeated_term(side: Tree, given: frozenset[str]) -> Iterator[Fault]:
    """A + A, where a copied term was not changed. In a long expansion, like terms are usual."""
    terms = terms_of(side)
    if len(terms) == 2 and terms[0] == terms[1] and terms[0][1].size > 6 and terms[0][1].unknowns:
        yield terms[1][1].start, "this term repeats the one before it"


def _count_as_sequence(side: Tree, given: frozenset[str]) -> Iterator[Fault]:
    """The k_j of a sum from j = 1 to k."""
    for part in side.walk():
        if part.is_a("Sum", "Product") and len(ends := part.children[1].children) == 3 and ends[2].kind == "name":
            for term in part.children[0].walk():
                if term.kind == "index" and term.value == ends[2].value and term.children == ends[:1]:
                    yield term.start, f"the number of terms is {ends[2].written}, so {term.written} has no meaning"


def _repeated_member(links: list[Link]) -> Iterator[Fault]:
    """B_1 = ..., B_2 = ..., B_2 = ..., where the last is meant to be B_3."""
    starts = [link for link in links if not link.previous and link.relation == "==" and link.left and not link.opener]
    members = [re.fullmatch(r"(\D*)(\d)(\D*)", "".join(link.left.written.split())) for link in starts if link.left]
    for first, second, third, link in zip(members, members[1:], members[2:], starts[2:], strict=False):
        if not (first and second and third and link.left and link.left.is_symbol) or link.conditions:
            continue
        if first.group(1, 3) == second.group(1, 3) and int(first[2]) + 1 == int(second[2]) and second[0] == third[0]:
            yield link.left.start, f"this defines {third[0]} a second time"
