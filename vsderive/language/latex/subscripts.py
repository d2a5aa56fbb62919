"""What a subscript does to a name: it is a label, an index of a sequence, or picks an entry of a matrix."""

from typing import TYPE_CHECKING

from vsderive.language.errors import FormulaError
from vsderive.language.latex import brackets, spelling, unknowns
from vsderive.language.latex.policy import Strict
from vsderive.language.latex.tokens import Token
from vsderive.language.latex.vocabulary import BRACKETS
from vsderive.language.tree import Node, less_one

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser

_PLACEHOLDERS = ("*", ".", r"\bullet", ":", "+")
_INDEX_LETTERS = frozenset("ijklmnt")
_WORDS = ("min", "lim", "int", "init", "lin", "limit")  # that have only those letters


def is_bracketed(script: list[Token]) -> bool:
    return len(script) > 2 and script[0].sign == "(" and 0 not in brackets.depths(script, set())[1:-1]


def indices(parser: "Parser", script: list[Token]) -> list[Node]:
    """Those of y_{i,j+1} or of y_{ij}. A dot for "all" is an unknown."""
    depths, parts = brackets.depths(script, set()), [list[Token]()]
    for token, depth in zip(script, depths, strict=True):
        parts += [[]] if token.sign == "," and not depth else []
        parts[-1] += [] if token.sign == "," and not depth else [token]
    if len(parts) == 1 and _stand_side_by_side(script):
        parts = [[token] for token in script]
    found = []
    for part in parts:
        is_placeholder = len(part) == 1 and part[0].sign in _PLACEHOLDERS
        found.append(part[0].make("unknown", ".") if is_placeholder else parser.within(part, parser.listed))
    return found


def _stand_side_by_side(script: list[Token]) -> bool:
    is_atoms = all(token.kind in ("letter", "digit") or token.sign in _PLACEHOLDERS for token in script)
    is_sum = any(token.sign == "+" for token in script[:-1]) and script[0].sign != "+" and script[-1].sign != "+"
    return is_atoms and not is_sum


def declared(parser: "Parser", name: Node, script: list[Token]) -> Node:
    """The subscripted name, by what its stem is declared to be."""
    assert isinstance(parser.policy, Strict)
    scope, label = parser.policy.scope, spelling.label(script)
    whole = spelling.labelled(parser, name, label) if label else None
    bound = [token for token in script if token.value in parser.indices]
    if whole and whole.value in scope.names:
        if bound:
            message = f"{whole.value} is declared as one name, so it does not change with {bound[0].value}"
            raise bound[0].error(message, f'Declare {name.value} as a "real sequence" instead.')
        return whole
    if scope.takes_subscripts(name.value):
        if script and (script[0].value, script[-1].value) in BRACKETS.items():
            raise script[0].error("an order statistic cannot be checked", "Declare a sequence of its own for it.")
        check_one_place(parser, name, "_")
        return name.make("call", name.value, *sequence_indices(parser, script))
    for matrix in (name.value, f"{name.value}bold"):
        if matrix in scope.matrices and (matrix == name.value or name.value not in scope.names):
            return _picked(parser, name.make("name", matrix), script, scope.matrices[matrix].symbol.shape[1] == 1)
    if name.value in scope.definitions and len(bound) == len(script) == 2:  # H_{ii} of a defined matrix
        return _picked(parser, name, script, is_vector=False)
    if whole is None or bound:
        raise name.error(f"{name.value} cannot take this subscript", f'Declare {name.value} as a "real sequence".')
    return whole


def check_one_place(parser: "Parser", name: Node, place: str) -> None:
    if parser.labels.setdefault(name.value, place) != place:
        raise name.error(f"{name.value} has its index below in one place and above in another", "Rename one.")


def sequence_indices(parser: "Parser", script: list[Token]) -> list[Node]:
    """Letters side by side are two indices only if each is summed over. Digits are one number."""
    is_apart = all(token.value in parser.indices for token in script)
    if is_apart or any(token.sign == "," for token in script):
        return indices(parser, script)
    for earlier, before, token in zip([None, *script], script, script[1:], strict=False):
        is_name = before.kind == "letter" and not parser.policy.is_function(before.value)
        is_label = before.value in ("0", "1") and (earlier is None or earlier.kind != "digit")  # 2n is a product
        if (is_name and token.kind == "digit") or ((is_name or is_label) and token.kind == "letter"):
            raise token.error("this could be two indices or a product", r"Write i,j or i \cdot j.")
    return [parser.within(script, parser.sum)]


def _picked(parser: "Parser", matrix: Node, script: list[Token], is_vector: bool) -> Node:
    found = [parser.within(script, parser.sum)] if is_vector else indices(parser, script)
    if len(found) == 1 and not is_vector:
        advice = rf"Write {matrix.value}_{{i\cdot}} for a row, or {matrix.value}_{{\cdot j}} for a column."
        raise script[0].error("this could be a row, a column or a label", advice)
    return entry(matrix, found)


def entry(matrix: Node, found: list[Node]) -> Node:
    """An entry, a row or a column. Print counts them from 1, and the text syntax from 0."""
    counted = [_one_less(index) for index in found if index.kind != "unknown"]
    if len(found) == 2 and len(counted) == 1:
        return matrix.make("builtin", "col" if found[0].kind == "unknown" else "row", matrix, *counted)
    if len(found) != len(counted) or len(found) > 2:
        raise found[0].error("an entry of a matrix has two indices")
    return matrix.make("index", None, matrix, *counted)


def acts_on_matrix(script: list[Token]) -> bool:
    """Whether a superscript is that of an inverse or a transpose."""
    return [token.value for token in script] in (["-", "1"], ["T"], [r"\top"])


def check_power_of_entry(parser: "Parser", node: Node, scripts: dict[str, list[Token]]) -> None:
    """By custom A_{ij}^2 is the square of an entry. Any other superscript could be the matrix's."""
    is_entry, above = node.kind == "index" and len(node.children) == 3, scripts.get("^")
    if is_entry and above and (next(iter(scripts)) == "^" or not all(token.kind == "digit" for token in above)):
        message, advice = "this could belong to the matrix or to its entry", "Write (A^k)_{ij} or (A_{ij})^k."
        parser.policy.doubt(above[0], message, advice, "a power beside two indices is the entry's")


def _one_less(index: Node) -> Node:
    if index.kind == "number" and index.value.isdigit() and 0 < int(index.value[:9]) < 1000:
        return index.make("number", str(int(index.value) - 1))
    return less_one(index)


def guessed(parser: "Parser", name: Node, script: list[Token]) -> Node:
    """With no declarations, words and capitals label a name, and all else indexes it."""
    if is_bracketed(script):
        name, script = spelling.labelled(parser, name, "ordered"), script[1:-1]
    elif is_label(parser, script):
        return spelling.labelled(parser, name, label_of(script))
    return name.make("index", None, name, *guessed_indices(parser, script))


def guessed_indices(parser: "Parser", script: list[Token]) -> list[Node]:
    try:
        return indices(parser, script)
    except FormulaError:
        return [unknowns.of_tokens(parser, script)]


def is_label(parser: "Parser", script: list[Token]) -> bool:
    letters = [token for token in script if token.kind == "letter"]
    if any(token.value in parser.indices for token in letters):
        return False
    if any(token.kind in ("word", "prose") for token in script) or all(
        token.sign in ("*", r"\star") for token in script
    ):
        return not any(token.value in _INDEX_LETTERS for token in letters)
    spelt = "".join(token.value for token in letters)
    is_word = len(script) == len(letters) > 2 and (spelt in _WORDS or not _INDEX_LETTERS.issuperset(spelt))
    is_capitals = bool(letters) and all(token.value[0].isupper() or token.font == "upright" for token in letters)
    is_word = is_word and all(len(token.value) == 1 for token in letters)
    return is_word or (is_capitals and not any(token.sign in ("+", "-") for token in script))


def label_of(script: list[Token]) -> str:
    """A part of a name for any script. Different scripts give different parts."""
    if plain := spelling.label(script):
        return plain
    names = {"|": "given", r"\mid": "given", "-": "minus", "+": "plus"}
    return "".join(
        spelling.label([token]) or names.get(token.sign) or "".join(f"{ord(letter):x}" for letter in token.value[:8])
        for token in script
        if token.sign not in ("{", "}")
    )


def guessed_whole(parser: "Parser", script: list[Token]) -> list[Node]:
    """A script that says under which distribution, or over which set, as one node."""
    try:
        return [parser.within(script, parser.listed)]
    except FormulaError:
        return [unknowns.of_tokens(parser, script)] if script else []
