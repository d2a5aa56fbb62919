"""The marks that declare, assume and define. In a manuscript they take the place of what would be guessed."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from vsderive.errors import InputError
from vsderive.language import expand_macros
from vsderive.language.declarations import read_declaration
from vsderive.language.latex.display import read_display
from vsderive.manuscripts.notation import Notation, from_text
from vsderive.manuscripts.phrases import Context
from vsderive.manuscripts.sources import Mark
from vsderive.manuscripts.trees import Tree

# The two parts of `x, y: real` or `g(t) = t**2`.
_NAMES_AND_TEXT = re.compile(r"([^:=]+?)\s*(?::=|[:=])\s*(.+)")
_TRAITS = {
    "matrix": r"matrix| x |×| by ",
    "vector": "vector",
    "symmetric": "symmetric|definite|diagonal",
    "random": r"random|iid|^[A-Z]\w+\(",
    "kernel": "kernel",
    "density": "^density",
}


def names_and_text(mark: Mark, example: str) -> tuple[str, str]:
    parts = _NAMES_AND_TEXT.fullmatch(expand_macros(mark.argument, mark.macros).replace("$", ""))
    if not parts:
        raise InputError(f"write this as in `vsderive: {mark.word} {example}`")
    return parts[1].strip(), parts[2].strip("\"' ")


def is_latex(text: str) -> bool:
    return bool(re.search(r"[\\${}]", text))


def plain_name(name: str) -> str:
    r"""`\mu_{2}` as mu_2, and `\hat f` as fhat, which is how formulas are read."""
    name = re.sub(r"\\(?:mathbf|boldsymbol|bm)\s*\{?\s*\\?([A-Za-z]+)\s*\}?", r"\1bold", name)
    name = re.sub(r"\\(?:mathrm|text|operatorname)\b", "", name).replace(r"\wide", "\\")
    return re.sub(r"[\\{}$\s]", "", re.sub(r"\\(hat|bar|tilde)\s*\{?\s*\\?([A-Za-z]+)", r"\2\1", name))


def declarations_of(mark: Mark) -> dict[str, str]:
    names, kind = names_and_text(mark, "x, y: real")
    return {plain_name(name): kind for name in names.split(",")}


def declared_roles(marks: Iterable[Mark]) -> dict[str, str]:
    """Whether each declared name is a function, a matrix or a value. The parser needs that before anything else."""
    roles = {}
    for mark in marks:
        with suppress(InputError):  # it is reported when the mark is reached
            for word, kind in declarations_of(mark).items() if mark.word == "declare" else ():
                is_function = re.search("function|^density|kernel", kind)
                roles[word] = (
                    "function" if is_function else "matrix" if re.search("matrix|vector| x ", kind) else "value"
                )
    return roles


def after_mark(
    context: Context, mark: Mark, roles: Mapping[str, str], notation: Notation
) -> tuple[Context, tuple[Tree, Tree] | None]:
    """The context after the mark, and the two sides of the equation that it states, if any."""
    if mark.word == "declare":
        for word, kind in declarations_of(mark).items():
            read_declaration(word, kind)
            traits = {trait for trait, pattern in _TRAITS.items() if re.search(pattern, kind)}
            traits |= {"constant"} if "random" not in traits else set()
            traits |= {"scalar"} if traits.isdisjoint(("matrix", "vector")) else set()
            context = replace(
                context, traits={**context.traits, word: frozenset(traits)}, declared={**context.declared, word: kind}
            )
    if mark.word not in ("assume", "define"):
        return context, None
    text = mark.argument if mark.word == "assume" else " = ".join(names_and_text(mark, "V = sigma2(x)/f(x)"))
    statements = _statements(expand_macros(text, mark.macros), is_latex(mark.argument), roles, notation)
    if statements[0].value == "==":
        return context, (statements[0].children[0], statements[0].children[1])
    limits = tuple((each.children[0], each.children[1]) for each in statements if each.value == "->")
    independent = tuple(each.free for each in statements if each.value == "independent")
    assumed = tuple(each for each in statements if each.value not in ("->", "independent"))
    return replace(
        context,
        limits=context.limits + limits,
        independent=context.independent + independent,
        assumed=context.assumed + assumed,
    ), None


def _statements(text: str, in_latex: bool, roles: Mapping[str, str], notation: Notation) -> list[Tree]:
    if not in_latex:
        return [from_text(text, notation)]
    text, found = text.replace("$", " "), []
    for chain in read_display(text, roles).chains:
        sides = [notation.tree(side, text) for side in chain.sides]
        for sign, left, right in zip(chain.signs, sides, sides[1:], strict=False):
            if not (left and right):
                raise InputError(next((side.error for side in chain.sides if side.error), "a side is missing"))
            found.append(Tree("compare", sign.value, (left, right)))
    if not found:
        raise InputError("this mark needs an equation or an inequality")
    return found
