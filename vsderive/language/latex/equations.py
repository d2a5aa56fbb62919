"""A formula under declarations, as the tree that the text syntax would give. Nothing in it is passed over."""

from contextlib import suppress
from typing import TYPE_CHECKING

from vsderive.language import limits
from vsderive.language.errors import FormulaError
from vsderive.language.latex import integrals, sets, spelling
from vsderive.language.latex.display import Chain, DisplayReader, Side
from vsderive.language.latex.policy import Lenient, Reach, Strict
from vsderive.language.latex.vocabulary import ACCENTS
from vsderive.language.names import plain_name
from vsderive.language.tree import Node, spell

if TYPE_CHECKING:
    from vsderive.language.scope import Scope

_REMAINDERS = ("O", "o", "O_p", "o_p")


def parse_latex(source: str, scope: "Scope", reach: Reach | None = None) -> Node:
    reader = DisplayReader(source, Strict(scope, reach))
    chains = reader.chains()
    if len(chains) > 1 and (loose := [chain.sides[0] for chain in chains if not chain.signs]):
        raise _node(loose[0]).error(
            "this stands apart, but is no equation", r"To continue a product, start with \times."
        )
    shared = [part for chain in chains for side in chain.conditions for part in _parts(_node(side)) if _is_limit(part)]
    parts = [part for chain in chains for part in _steps(reader, chain, shared)]
    if shared and not any(map(_is_asymptotic, parts)):
        raise shared[0].error(
            "nothing here is asymptotic, so this limit has no meaning", r"Write \lim, or a remainder."
        )
    return parts[0] if len(parts) == 1 else parts[0].make("and", None, *parts)


def _node(side: Side) -> Node:
    assert side.node is not None  # a strict reader has raised
    return side.node


def _parts(condition: Node) -> list[Node]:
    """ "For all x" says no more than the declaration does."""
    if condition.kind == "and" and any(_is_limit(part) or part.value == "True" for part in condition.walk()):
        return [part for child in condition.children for part in _parts(child)]
    if condition.kind == "and" and len({id(step.children[-1]) for step in condition.children}) == 1:  # a, b > 0
        return list(condition.children)
    return [] if condition.value == "True" else [condition]


def _is_limit(condition: Node) -> bool:
    return condition.kind == "compare" and condition.value == "->"


def _is_asymptotic(step: Node) -> bool:
    claim = step.children[0] if step.kind == "given" else step
    is_remainder = any(part.kind == "builtin" and part.value in _REMAINDERS for part in claim.walk())
    return is_remainder or claim.value in ("~=", "~", "->", "->p", "->d")


def _steps(reader: DisplayReader, chain: Chain, shared: list[Node]) -> list[Node]:
    """The links of a chain. A condition on a sign holds from there on, and a limit for the whole chain."""
    sides = list(map(_node, chain.sides))
    after = [part for side in chain.conditions for part in _parts(_node(side))]
    for side in sides:
        if side.kind in ("tuple", "side") and chain.signs:
            raise side.error("a claim has one value on each side")
    if not chain.signs:
        integrals.check_definite(reader.parser, sides)
        if others := [part for part in after if not _is_limit(part)]:
            raise others[0].error("a condition belongs after an equation", "For a value with cases, write cases.")
        return [_tending(sides[0], shared)[0]]
    integrals.check_definite(reader.parser, sides)
    on_signs = [[part for side in sign.conditions for part in _parts(_node(side))] for sign in chain.signs]
    own_limits = [part for parts in on_signs for part in parts if _is_limit(part)]
    tending = list({spell(part): part for part in own_limits or [*filter(_is_limit, after)] or shared}.values())
    if len({spell(part.children[0]) for part in tending}) < len(tending):
        raise tending[-1].error("a variable can have only one limit in a chain")
    steps, held = [], list[Node]()
    for left, sign, right, noted in zip(sides, chain.signs, sides[1:], on_signs, strict=False):
        held += noted
        if sign.defines and left.kind == "name" and left.value in reader.policy.variables:
            raise left.error(f"this defines {left.value}, which is declared as a variable", "Give it under define.")
        step = sets.related(reader.parser, left, reader.signs[sign.offset], right)
        if any(map(_is_limit, noted)) and not _is_asymptotic(step):
            raise noted[0].error(
                "nothing here is asymptotic, so this limit has no meaning", r"Write \lim, or a remainder."
            )
        step, unused = _tending(step, tending)
        given = [*(part for part in (*held, *after) if not _is_limit(part)), *unused]
        _check_applies(reader, step, [part for part in given if not _is_limit(part)])
        if len(given) > limits.CONDITIONS:
            raise given[-1].error(limits.past_limit("the number of conditions here", limits.CONDITIONS))
        steps.append(given[0].make("given", None, step, *given) if given else step)
    return steps


def _check_applies(reader: DisplayReader, step: Node, given: list[Node]) -> None:
    """A condition on an index, or on the variable of a limit, would be assumed of another variable of that name."""
    if not given:
        return
    parts = [part for part in step.walk() if part.kind == "builtin"]
    bound = {
        extent.children[0].value for part in parts if part.value in ("Sum", "Product") for extent in part.children[1:]
    }
    bound |= {part.children[1].value for part in parts if part.value == "Limit"}
    bound |= {variable.value for variable in reader.parser.unlimited}
    bound -= {use.value for use in step.free_names()}
    for use in (use for condition in given for use in condition.free_names() if use.value in bound):
        raise use.error(
            f"{use.value} is bound in the equation", "Write the condition under its sum, integral or limit."
        )


def _tending(step: Node, tending: list[Node]) -> tuple[Node, list[Node]]:
    """One variable's limit goes into each O(...) and o(...). Any other is given back, to be assumed."""
    is_plain = step.value not in ("~=", "~", "->", "->p", "->d") and not any(
        part.kind == "builtin" and part.value in ("O_p", "o_p", "E", "Var", "Cov", "P") for part in step.walk()
    )
    if len(tending) != 1 or tending[0].children[0].kind != "name" or not is_plain:
        return step, tending if _is_asymptotic(step) else []

    def with_limit(node: Node) -> Node:
        if node.kind == "builtin" and node.value in ("O", "o") and len(node.children) == 1:
            return node.make("builtin", node.value, *node.children, node.make("tuple", None, *tending[0].children))
        return node.make(node.kind, node.value, *map(with_limit, node.children)) if node.children else node

    return with_limit(step), []


def latex_name(source: str) -> str | None:
    r"""The name that \hat{\boldsymbol\beta}_0 or h^* is read as, if this is one name."""
    with suppress(FormulaError):
        parser = DisplayReader(source, Lenient({})).parser

        def name() -> Node:
            node, below = spelling.stem(parser)
            scripts = parser.scripts()
            for script in filter(None, (scripts.get("^"), below or scripts.get("_"))):
                node = spelling.labelled(parser, node, spelling.label(script) or "?")
            return node

        if parser.everything and (
            parser.everything[0].kind in ("letter", "word") or parser.everything[0].sign in ACCENTS
        ):
            return plain_name(parser.within(parser.everything, name).value)
    return None
