"""Cut a link down to what the checker has to prove.

Equal parts of the two sides drop out, and a sum, an expectation or a quadratic form that algebra does not have to open
becomes a single unknown. Each cut only makes the claim stronger, so proving what is left proves the link.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from vsderive.manuscripts.screen import KNOWN_FUNCTIONS, World
from vsderive.manuscripts.trees import (
    INFINITY,
    MOMENTS,
    ONE,
    REMAINDERS,
    TWO,
    ZERO,
    Tree,
    builtin,
    factors_of,
    fresh,
    matches,
    name,
    product,
    terms_of,
    total,
)

# Two sides, and the conditions on the variables that were bound around them.
Obligation = tuple[Tree, Tree, tuple[Tree, ...]]
UNKNOWN = "□"  # starts the name of a part that is taken as one unknown


def obligations(left: Tree, right: Tree, world: World, ranges: tuple[Tree, ...] = ()) -> Iterator[Obligation]:
    if left == right:
        return
    if left.bound and right.bound and left.bound != right.bound and left.bound not in right.free:
        body, bounds = right.children
        variable = name(left.bound)
        right = right.having(body.substituted({right.bound: variable}), bounds.replaced_at((0,), variable))
    if _differ_only_inside(left, right, world):
        for pair in zip(left.children, right.children, strict=True):
            yield from obligations(*pair, world, (*ranges, *_range_of(left)))
        return
    # Only among numbers can a factor be taken out wherever it stands.
    commute = all(world.names.shape(part) == "scalar" for side in (left, right) for _, part in factors_of(side))
    for split, join in ((terms_of, total), (factors_of, product))[: 1 + commute]:
        smaller = _without_common(left, right, split, join)
        if smaller and world.agree(*smaller):
            yield from obligations(*smaller, world, ranges)
            return
    if inside := _pointwise(left, right, world):
        yield from obligations(inside[0], inside[1], world, (*ranges, *inside[2]))
        return
    yield from _with_unknowns(left, right, world, ranges)


def _differ_only_inside(left: Tree, right: Tree, world: World) -> bool:
    if (left.kind, left.value, len(left.children)) != (right.kind, right.value, len(right.children)):
        return False
    if left.bound != right.bound or (left.is_a("diff", "Limit") and left.children[1] != right.children[1]):
        return False
    pairs = zip(left.children, right.children, strict=True)
    return all(a == b or (_differ_only_inside(a, b, world) if _is_frame(a) else world.agree(a, b)) for a, b in pairs)


def _is_frame(tree: Tree) -> bool:
    """Whether it only holds values together, and has none of its own."""
    return tree.kind in ("tuple", "list", "keyword", "compare", "and")


def _range_of(binder: Tree) -> list[Tree]:
    """What is known of a bound variable once it is free. Only a sum's range holds whichever end is the larger."""
    if not binder.bound:
        return []
    variable, *ends = binder.children[1].children
    if len(ends) != 2:
        return [builtin("any", variable)]
    is_sum, (low, high) = binder.is_a("Sum", "Product"), ends
    is_ordered = is_sum or high == INFINITY or (low, high) == (ZERO, ONE)
    pairs = [
        pair for pair in ((low, variable), (variable, high)) if not any(("constant", "oo") in e.heads for e in pair)
    ]
    bounds = [
        Tree("compare", "<=" if is_sum else "<", pair) for pair in pairs if is_ordered and pair[1].kind != "index"
    ]
    return [builtin("whole" if is_sum else "any", variable), *bounds]


Signed = list[tuple[str, Tree]]


def _without_common(
    left: Tree, right: Tree, split: Callable[[Tree], Signed], join: Callable[[Signed], Tree]
) -> tuple[Tree, Tree] | None:
    sides = split(left), split(right)
    common = Counter(sides[0]) & Counter(sides[1])
    # A remainder never cancels.
    common = Counter({part: n for part, n in common.items() if not part[1].has(*REMAINDERS) and part[1].size > 1})
    if not common:
        return None
    rest = [list((Counter(side) - common).elements()) for side in sides]
    return join(rest[0]), join(rest[1])


def _pointwise(left: Tree, right: Tree, world: World) -> Obligation | None:
    """What stands under the sums, integrals or expectations, where each side is a linear combination of like ones."""
    terms = [[(sign, factors_of(term)) for sign, term in terms_of(side)] for side in (left, right)]
    operators = [
        part for side in terms for _, factors in side for sign, part in factors if sign == "*" and _is_linear(part)
    ]
    if not operators:
        return None
    first = max(operators, key=lambda part: part.size)
    taken = left.free | right.free
    variable = name(first.bound if first.bound and first.bound not in taken else fresh(first.bound or "", taken))

    def opened(factors: Signed) -> Tree | None:
        fitting = [part for sign, part in factors if sign == "*" and _is_alike(part, first)]
        chosen = max(fitting, key=lambda part: part.size, default=None)
        others = [part for _, part in factors if part is not chosen]
        if first.is_a("E") and any(map(world.names.has_random, others)):
            return None
        if not chosen:
            return product(factors) if first.is_a("E") or factors == [("*", ZERO)] else None
        body = chosen.children[0].substituted({chosen.bound: variable}) if chosen.bound else chosen.children[0]
        place = next(place for place, (_, part) in enumerate(factors) if part is chosen)
        return product([*factors[:place], ("*", body), *factors[place + 1 :]])

    sides = [[(sign, opened(factors)) for sign, factors in side] for side in terms]
    if any(term is None for side in sides for _, term in side):
        return None
    bodies = [total([(sign, term) for sign, term in side if term]) for side in sides]
    renamed = first.replaced_at((1, 0), variable) if first.bound else first
    return (bodies[0], bodies[1], tuple(_range_of(renamed))) if world.agree(*bodies) else None


def _is_linear(tree: Tree) -> bool:
    return (tree.is_a("Sum", "Integral") and bool(tree.bound)) or (tree.is_a("E") and len(tree.children) == 1)


def _is_alike(tree: Tree, other: Tree) -> bool:
    if not _is_linear(tree) or tree.value != other.value:
        return False
    if not tree.bound:
        return True
    ends = tree.children[1].children[1:]
    return ends == other.children[1].children[1:] and (
        bool(ends) or tree.value == "Integral" or tree.bound == other.bound
    )


def _is_hard(tree: Tree, world: World) -> bool:
    """Whether it is a number that takes more than algebra to open."""
    shape = world.names.shape
    if shape(tree) != "scalar" or tree.is_symbol or tree.is_a(*REMAINDERS):
        return False
    if tree.kind == "builtin" and tree.value not in KNOWN_FUNCTIONS and not tree.is_a("bars", "Piecewise", "Indicator"):
        return True
    return tree.kind in ("call", "prime", "unknown") or any(shape(child) != "scalar" for child in tree.children)


def _is_special(tree: Tree, world: World) -> bool:
    """Whether it is hard, or a function whose domain the checker would ask about."""
    return _is_hard(tree, world) or tree.is_a("log", "gamma", "beta", "binomial", "factorial", "Piecewise")


def _with_unknowns(left: Tree, right: Tree, world: World, ranges: tuple[Tree, ...]) -> Iterator[Obligation]:
    for is_chosen, opens in _CUTS:
        parts: list[list[Tree]] = [[], []]

        def found(side: int, part: Tree, variables: list[Tree]) -> Tree:
            parts[side].append(part)  # noqa: B023
            return part

        for side, tree in enumerate((left, right)):
            _cut(tree, partial(is_chosen, world=world), opens, partial(found, side))
        if left in parts[0] and right in parts[1]:
            continue
        first_equal: dict[Tree, Tree] = {}
        for part in dict.fromkeys(parts[0] + parts[1]):
            alike = (other for other in first_equal.values() if _holes(other) == _holes(part))
            first_equal[part] = next((other for other in alike if world.agree(other, part)), part)
        on_both = {first_equal[part] for part in parts[0]} & {first_equal[part] for part in parts[1]}
        for chosen in (first_equal, {part: first for part, first in first_equal.items() if first in on_both}):
            pair = [
                _cut(side, partial(is_chosen, world=world), opens, partial(_unknown, chosen)) for side in (left, right)
            ]
            if chosen and world.agree(*pair):
                for part, first in chosen.items():
                    yield from obligations(first, part, world, ranges)
                yield pair[0], pair[1], ranges
                return
    yield left, right, ranges


def with_constants(left: Tree, right: Tree, world: World) -> Obligation:
    """For a claim about a limit. Only an integral that has none of the moving names may become one unknown.

    The integral of a square is taken to be positive.
    """
    remainders = (part for side in (left, right) for part in side.walk() if part.is_a(*REMAINDERS))
    moving = frozenset(world.names.limits).union(*(part.free for part in remainders))
    first_equal: dict[Tree, Tree] = {}

    def is_constant(part: Tree) -> bool:
        return part.is_a("Integral") and not part.free & moving and not part.has(*REMAINDERS)

    def constant(part: Tree, variables: list[Tree]) -> Tree | None:
        alike = (other for other in first_equal.values() if matches(other, part, frozenset(), {}))
        first_equal[part] = next(alike, part)
        return None if variables else _unknown(first_equal, part, variables)

    pair = [_cut(side, is_constant, (), constant) for side in (left, right)]
    squares = (part for part in dict.fromkeys(first_equal.values()) if part.children[0].children[1:] == (TWO,))
    unknowns = (_unknown(first_equal, part, []) for part in squares if part.children[0].kind == "power")
    return pair[0], pair[1], tuple(Tree("compare", ">", (each, ZERO)) for each in unknowns if each)


_OPENED = ("Sum", "Product", "Integral")
_CUTS = ((_is_special, ()), (_is_hard, ()), (_is_special, _OPENED), (_is_hard, _OPENED))
_HOLE = "hole "


def _holes(tree: Tree) -> frozenset[str]:
    return frozenset(word for word in tree.free if word.startswith(_HOLE))


def _unknown(chosen: dict[Tree, Tree], part: Tree, variables: list[Tree]) -> Tree | None:
    if part not in chosen:
        return None
    word = f"{UNKNOWN}{chosen[part]!r}"
    return Tree("call" if variables else "name", word, tuple(variables), written=chosen[part].written)


def _cut(
    tree: Tree,
    is_chosen: Callable[[Tree], bool],
    opens: tuple[str, ...],
    replacement: Callable[[Tree, list[Tree]], Tree | None],
    bound: tuple[str, ...] = (),
) -> Tree:
    """The tree with its chosen parts replaced. Each part is given with numbered holes for the variables bound in it."""
    if is_chosen(tree) and not tree.is_a(*opens):
        variables = [
            word for word in dict.fromkeys(part.value for part in tree.walk()) if word in bound and word in tree.free
        ]
        part = tree.substituted({word: name(f"{_HOLE}{place}") for place, word in enumerate(variables)})
        return replacement(part, [name(word) for word in variables]) or tree
    if tree.is_a(*MOMENTS, "diff", "Subs", "P", "Limit", *REMAINDERS) or _is_frame(tree):
        return tree  # there the same text can depend on the operator's own variable
    inner = (*bound, tree.bound) if tree.bound else bound
    return tree.mapped(lambda child: _cut(child, is_chosen, opens, replacement, inner))
