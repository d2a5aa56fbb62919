"""Whether an edit that mends a link shows a slip, or only stands in for something that the text says and we missed."""

import re
from collections.abc import Sequence
from enum import IntEnum

from vsderive.manuscripts.edits import NAMING, Edit
from vsderive.manuscripts.facts import DERIVATIVE, Rule, is_term
from vsderive.manuscripts.links import Display, Fact, Link
from vsderive.manuscripts.screen import KNOWN_FUNCTIONS
from vsderive.manuscripts.search import Rewriting
from vsderive.manuscripts.trees import INFINITY, MOMENTS, REMAINDERS, ZERO, Tree, factors_of, name, product, terms_of

_PLAIN = {*KNOWN_FUNCTIONS, "Transpose", "bars", "Determinant", "Trace", "Identity"}
_ACCENTS = re.compile(r"hat|bar|tilde|bold|_star")
_FAR = 4  # stretches, after which a new formula for a name is most likely for another case
LONG = 9  # parts of a side, beyond which chance hardly lets one small edit mend a link
_NEW_CASE = re.compile(r"\b(?:if|when|case|under|let|assum\w*|suppos\w*|consider|defin\w*|set|setting|instead)\b", re.I)
# A bare "Thus" leads up to a step, but a whole sentence with it may lead up to anything.
_DERIVES = re.compile(
    r"\b(?:substitut|plugg|simplif|rearrang|expanding|solving|equivalently)"
    r"|^\W*(?:and )?(?:thus|hence|therefore|that is)\W*(?:we (?:have|get|obtain|find)(?: that)?)?\W*$",
    re.I,
)
_VARIES = re.compile(
    r"\b(?:re-?defin|instead|modif|generali[sz]|omit|dropp|ignor|neglect|up to"
    r"|exten[ds]|resembl|analog|alternativ|could\b)",
    re.I,
)


class Claimed(IntEnum):
    """How surely a link claims to follow from what a rewriting uses. Many equations only impose a condition."""

    NOT = 0
    IF_ISOLATED = 1  # only an edit that also mends the next link counts
    UNLESS_VARIED = 2  # it may be another case of a formula, so only an edit counts that no such case would need
    PERHAPS = 3  # so does a sign, a number, an exponent or an index, which context seldom changes
    SURELY = 4


def claimed(state: Rewriting, link: Link, display: Display) -> Claimed:
    left, right = link.left, link.right
    assert left and right
    sides = (left, right, state.left, state.right)
    if link.previous:
        level = Claimed.PERHAPS if is_term(left) and is_term(right) and right.size < 4 else Claimed.SURELY
    else:
        level = _claimed_afresh(left, right, state, link, display)
    restated = _claimed_again(right, state, display)
    if any(_is_remote(fact, link, display) for fact in _facts(state)):
        level = min(level, Claimed.PERHAPS if link.previous and not is_term(left) else restated)
    if not link.previous and _may_redefine(state, link, display):
        level = min(level, restated)
    # A posterior may just be set up so. On the log scale, ∝ lets a constant be added.
    is_logarithm = left.has("log") and right.has("log")
    if link.relation == "propto" and (is_logarithm or not (link.previous or _facts(state))):
        return Claimed.NOT
    if None in link.conditions or link.opener.endswith(":") or any(map(_is_opaque, sides)):
        level = min(level, Claimed.PERHAPS if right.size > LONG else Claimed.NOT)
    return max(level, Claimed.IF_ISOLATED) if link.following else level


def _claimed_again(right: Tree, state: Rewriting, display: Display) -> Claimed:
    """Of a second formula that the text does not call a step. A heading most often opens another case."""
    is_apart = any(fact.order < display.stretch.heading - 0.5 for fact in _facts(state))
    is_other_case = is_apart or _VARIES.search(display.lead) or _NEW_CASE.search(display.lead)
    return Claimed.NOT if is_other_case or right.size < 6 else Claimed.UNLESS_VARIED


def _facts(state: Rewriting) -> list[Fact]:
    return [rule.source for rule in state.rules if isinstance(rule.source, Fact)]


def _is_cited(fact: Fact, link: Link) -> bool:
    return bool(fact.display and set(fact.display.labels) & set(link.cites))


def _shares_proof(fact: Fact, display: Display) -> bool:
    """Whether both stand in one theorem or its proof, where a name keeps its meaning."""
    around = ([each for each in start.block.within() if each.role in ("theorem", "proof")] for start in (display, fact))
    own, others = ({*blocks, *(each.proof for each in blocks if each.proof)} for blocks in around)
    return not own.isdisjoint(others)


def _is_remote(fact: Fact, link: Link, display: Display) -> bool:
    """Whether the text may well have left the fact behind."""
    is_elsewhere = fact.display and fact.display.stretch.section != display.stretch.section
    is_far = is_elsewhere or fact.order < display.order - 2 * _FAR
    return bool(is_far) and not (
        _is_cited(fact, link) or _shares_proof(fact, display) or fact.block.role == "definition"
    )


def _may_redefine(state: Rewriting, link: Link, display: Display) -> bool:
    """Papers give a name a new formula for each variant. So a second one is a step only where the text says so."""
    assert link.left
    facts = _facts(state)
    if not (is_term(link.left) or any(fact.left == link.left for fact in facts)) or link.is_set_to_zero:
        return False
    if _VARIES.search(display.lead) and not display.is_conclusion:
        return True
    # These are computed from the formula of something else.
    is_computed = link.left.has("diff") or link.left.value == DERIVATIVE or link.is_asymptotic
    is_derived = bool(_DERIVES.search(display.lead)) and not _NEW_CASE.search(display.lead)
    for rule in state.rules:
        fact = rule.source
        if isinstance(fact, Fact) and not (_is_cited(fact, link) or _shares_proof(fact, display)):
            is_restated = fact.left == link.left or (rule.apply(link.left) != link.left and not is_computed)
            is_solved_here = fact.display is display and rule.is_solved and not is_term(fact.left)
            is_just_above = is_derived and fact.order >= display.order - 2 and not display.stretch.opens
            if is_restated and not (is_solved_here or is_just_above or _gives_optimum(rule, link.left)):
                return True
    return False


def _gives_optimum(rule: Rule, left: Tree) -> bool:
    return bool(rule.assumes) and rule.head == ("name", left.value)


def _is_opaque(tree: Tree) -> bool:
    """Whether it has cases, an unread term, a Δx, arithmetic with infinity, or an integral over the wrong variable."""
    has_infinite_term = any(
        part.kind == "sum" and len(part.children) > 1 and INFINITY in part.children for part in tree.walk()
    )
    integrals = (part for part in tree.walk() if part.is_a("Integral") and part.bound not in part.children[0].free)
    products = (part.children[:-1] for part in tree.walk() if part.kind == "product")
    has_increment = any(name("Delta") in factors for factors in products)
    has_wrong_variable = any(kind == "call" for part in integrals for kind, _ in part.children[0].heads)
    return (
        has_infinite_term
        or has_wrong_variable
        or has_increment
        or tree.has("Piecewise")
        or any(kind == "unknown" and value != "." for kind, value in tree.heads)  # the dot of f(·) hides nothing
    )


def _claimed_afresh(left: Tree, right: Tree, state: Rewriting, link: Link, display: Display) -> Claimed:
    earlier = _facts(state)
    is_own = bool(earlier) and all(fact.display is display for fact in earlier)
    # What makes the case a new one is no longer missing once the rewriting uses it.
    is_used = any(fact.order == display.order - 0.5 for fact in earlier)
    is_new_case = bool(_NEW_CASE.search(display.lead)) and not (display.is_conclusion or is_own or is_used)
    is_far = any(fact.order < display.order - _FAR and fact.block.role == "other" for fact in earlier)
    # An equation that the lines just above it settle is a step, however short it is.
    follows = Claimed.PERHAPS if earlier and not (is_new_case or is_far) else Claimed.NOT
    if is_term(left) and any(rule.is_solved for rule in state.rules[:1]):
        return follows if right.unknowns or is_own else Claimed.NOT
    if ZERO in (left, right):
        return Claimed.PERHAPS if earlier and left.size + right.size > 9 else Claimed.NOT
    if not right.unknowns and left.has("Integral", "Sum") and left.size > LONG and not is_term(left):
        return Claimed.PERHAPS
    if not right.unknowns:
        return follows if is_own or not is_term(left) else Claimed.NOT
    if right.size < 4:
        is_computed = left.is_a(*MOMENTS) or (left.size > 4 and not is_term(left))
        return max(follows, Claimed.PERHAPS if is_computed and not display.is_supposed else Claimed.NOT)
    if (
        not is_term(left)
        or left.is_a("diff")
        or left.value == DERIVATIVE
        or (right.has(*REMAINDERS) and left.value in right.unknowns)
    ):
        is_sure = left.size > 2 and right.size > 4 and not (is_new_case and earlier)
        return Claimed.SURELY if is_sure else Claimed.PERHAPS
    if not state.rules:
        return Claimed.PERHAPS if left.kind == "builtin" else Claimed.NOT
    # A term with a second value may have been given a new meaning, unless the text says that it is the same one.
    is_cited = any(_is_cited(fact, link) for fact in earlier)
    if any(_gives_optimum(rule, left) for rule in state.rules):
        return Claimed.SURELY
    if is_far and not (is_cited or display.is_conclusion):
        return _claimed_again(right, state, display)
    if right.size > 4 and (display.is_conclusion or is_cited or (right.size > 9 and not is_new_case)):
        return Claimed.SURELY
    return Claimed.NOT if is_new_case else Claimed.PERHAPS


def is_telling(
    edit: Edit, side: str, state: Rewriting, link: Link, display: Display, level: Claimed, is_isolated: bool
) -> bool:
    """The wrong line `is_isolated` if the same edit also mends the link after it, which no missing fact would do."""
    old = getattr(link, side)
    if _makes_trivial(edit, old, new := edit.made_in(old), state, link):
        return False
    if edit.kind in NAMING and repeats(new) < repeats(old) and level > Claimed.IF_ISOLATED:
        return True  # no missing fact would explain p(y | y)
    if _changes_meaning(edit, side, state, link):
        return False
    if is_isolated:
        return True
    if level <= Claimed.IF_ISOLATED or (link.is_doubtful and _may_undo_misreading(edit, link)):
        return False
    if level == Claimed.UNLESS_VARIED and (side == "left" or _may_vary(edit, old, state, display)):
        return False
    piece = edit.piece
    if not piece:
        return edit.new != ZERO
    if edit.kind in NAMING:
        is_claimed = level == Claimed.SURELY or edit.kind == "index" or side == "right"
        return is_claimed and not _may_be_equal(edit, piece, state, link, display)
    # A restated equation may have lost a term or a factor, but one with more in it may be a more general case.
    is_restored = side == "right" and bool(state.rules) and edit.new.size > edit.old.size
    if level <= Claimed.PERHAPS and not is_restored:
        return False
    # Sums, integrals and expectations often vanish, or equal 1, for reasons that lie outside the formula.
    is_plain = all(kind != "call" and (kind != "builtin" or value in _PLAIN) for kind, value in piece.heads)
    is_cancelled = (edit.new.size < edit.old.size) == (side == "left")  # the left side has it, and the right does not
    return not is_cancelled or (is_plain and not _has_unused_reason(link, state))


def _may_vary(edit: Edit, side: Tree, state: Rewriting, display: Display) -> bool:
    """Whether two cases of a formula could differ so. They do by a symbol, a term, a power, or a multiple of all."""
    if edit.kind == "symbol":
        return display.usage.mentions.get(edit.old.value) != 1 or _are_namesakes(edit.old, edit.new)
    is_multiple = any(_unscaled(fact.right) == _unscaled(side) for fact in _facts(state))
    is_constant = edit.kind in ("number", "factor") and not (edit.piece and edit.piece.unknowns)
    way = zip(side.along(edit.path), edit.path, strict=False)
    is_raised = any(part.kind == "power" and place == 1 for part, place in way)
    return is_multiple or not (edit.kind == "sign" or (is_constant and side.size > LONG and not is_raised))


def _unscaled(tree: Tree) -> Tree:
    (_, term), *others = terms_of(tree)
    return tree if others else product([each for each in factors_of(term) if each[1].unknowns])


def _makes_trivial(edit: Edit, old: Tree, new: Tree, state: Rewriting, link: Link) -> bool:
    """Whether the step would then say nothing, because a part of it swallows the rest or stands against itself."""
    assert link.left and link.right
    subjects = {link.first.left} if link.first.left and not link.first.left.is_a(*MOMENTS) else set()
    # Nobody states A = A or A^T = A. A chain may copy its last line, but does not come back to its subject.
    is_case = edit.kind == "symbol" and _are_namesakes(edit.old, edit.new) and "_" in edit.old.value + edit.new.value
    copies = subjects | ({link.left, link.right} if is_case or not link.previous else set())
    copies |= {link.left.children[0]} if link.left.is_a("Transpose") and not link.previous else set()
    wholes = subjects | ({link.left, link.right, state.left, state.right} if edit.kind not in NAMING else set())
    swallows = (edit.new == ZERO and edit.kind != "index" and edit.old.value != "1") or edit.old == INFINITY
    if piece := edit.piece:
        swallows |= piece == INFINITY or piece.has(*REMAINDERS) or ("*", ZERO) in factors_of(piece)
    return swallows or new in copies or piece in wholes or repeats(new) > max(repeats(old), repeats(link.left))


def repeats(tree: Tree) -> int:
    """How many parts have one thing twice, as x - x, k = k, P(a | a), p(b, b) and an integral from x to x do."""
    return sum(len(set(each)) < len(each) for each in map(_operands, tree.walk()))


def _operands(part: Tree) -> Sequence[Tree]:
    """Those of its parts that are expected to differ."""
    if part.kind == "sum":
        return [term for _, term in terms_of(part)]
    if part.is_a("P") and len(part.children) == 2:
        return [part.children[0], *set(part.children[1].walk())]
    if part.is_a("Integral") and part.bound:
        return part.children[1].children[1:]
    is_density = part.kind == "call" and ("|" in part.value or part.value == "p")
    return part.children if is_density or part.kind == "compare" else ()


def _changes_meaning(edit: Edit, side: str, state: Rewriting, link: Link) -> bool:
    """Whether it makes the link speak of something else, or only makes up for how we read it."""
    old, piece = getattr(link, side), edit.piece
    if side == "left" and not link.previous and is_term(old):  # the name that the equation is about
        is_renamed = not edit.path and not edit.old.kind == edit.new.kind == "call"
        if is_renamed or edit.kind in ("factor", "term", "function"):
            return True
    if edit.kind == "symbol":
        return _takes_mean(edit, old, getattr(link if link.previous else state, "left" if side == "right" else "right"))
    if link.relation == "propto":  # on the log scale constants are added, and a first ∝ may be in another variable
        return (edit.kind == "term" and not edit.path) or (edit.kind == "factor" and not link.previous)
    if edit.kind == "factor":  # the identity, taken for a number
        return bool(piece and piece.is_symbol and re.match("I(_|$)", piece.value))
    return edit.kind == "term" and bool(edit.path and piece and piece.is_symbol) and edit.old.is_a("Matrix")


def _takes_mean(edit: Edit, side: Tree, other: Tree) -> bool:
    """Whether it puts a constant for what is averaged or summed, and so lets that operation drop out."""
    around = side.along(edit.path)
    summed = {part.bound for part in around} - {part.bound for part in other.walk()}
    if summed & edit.old.free - edit.new.free and not any(part.kind == "tuple" for part in around):
        return not summed & edit.new.free
    averaged = {
        child for tree in (side, other) for part in tree.walk() if part.is_a(*MOMENTS) for child in part.children
    }
    is_inside = len(around) > 1 and around[-2].is_a(*MOMENTS)
    return is_inside and edit.new not in averaged and not (edit.new.value[0].isupper() and other.has(*MOMENTS))


def _may_undo_misreading(edit: Edit, link: Link) -> bool:
    """What is in doubt is mostly where a sum, a function or a fraction ends. No symbol or number can move that."""
    if edit.kind == "sign":
        return any("sign" in guess or "minus" in guess for guess in link.guesses)
    if edit.kind == "bracket":
        return any(kind == "builtin" or "/" in value for kind, value in edit.old.heads)
    return edit.kind in ("factor", "term", "function") or (edit.kind == "exponent" and edit.old.kind != "number")


def _has_unused_reason(link: Link, state: Rewriting) -> bool:
    """Whether the sign has a note or a reference that could say what we missed."""
    return link.explained and not any(_is_cited(fact, link) for fact in _facts(state))


def _is_named(side: Tree) -> bool:
    """A term, perhaps with a raised index, as R^{n+1} has."""
    return is_term(side.children[0] if side.kind == "power" else side)


def _are_namesakes(first: Tree, second: Tree) -> bool:
    return first.value.partition("_")[0] == second.value.partition("_")[0]


def _may_be_equal(edit: Edit, right: Tree, state: Rewriting, link: Link, display: Display) -> bool:
    """Whether one symbol could have been put for the other on purpose, as an estimate is for its parameter."""
    assert link.left and link.right
    wrong = edit.old
    is_renaming = {wrong.value, right.value} <= state.one_sided
    # A symbol that only a substitution brought in is a doubtful guess at what was meant.
    is_foreign = (right.kind, right.value) not in link.left.heads | link.right.heads
    is_stranger = display.usage.mentions.get(wrong.value) == 1  # so the text cannot have said what it equals
    is_same_letter = _ACCENTS.sub("", wrong.value).lower() == _ACCENTS.sub("", right.value).lower()
    is_outside_proof = not (link.previous or display.is_conclusion or display.block.role == "proof")
    if is_outside_proof and not (link.following or _facts(state)) and _is_named(link.left):
        return True  # a recursion, or a condition
    if is_same_letter and wrong.value != right.value:
        if is_outside_proof and any(fact.left == link.left for fact in _facts(state)):  # the plug-in version
            return True
        if wrong.value.lower() == right.value.lower():  # a random variable and its value
            return is_foreign and not is_stranger and "call" not in (wrong.kind, right.kind)
        return is_renaming or (wrong.kind != right.kind and is_foreign)
    are_namesakes = _are_namesakes(wrong, right)
    if is_stranger and not are_namesakes:
        return False
    if is_foreign and edit.places > 1:  # a general formula, used for one case
        return True
    if not (edit.path or edit.places > 1 or are_namesakes):  # any step could end in a mere name
        return True
    if is_renaming:
        is_estimate = is_foreign and bool(_ACCENTS.search(wrong.value + right.value))
        return is_estimate or _has_unused_reason(link, state) or "call" in (wrong.kind, right.kind)
    return is_foreign and not are_namesakes and wrong.value not in state.one_sided
