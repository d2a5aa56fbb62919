"""A tree in LaTeX: the formula as its author wrote it, before any simplification."""

import re
from collections.abc import Callable, Mapping

import sympy as sp

from vsderive.language.functions import SYNONYMS
from vsderive.language.names import GREEK
from vsderive.language.tree import Node

# How tightly a piece holds together. An operator such as a sum reaches to the end of its term.
_CONDITION, _SUM, _OPERATOR, _PRODUCT, _POWER, _ATOM = range(6)
_CAPITALS = ("Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Upsilon", "Phi", "Psi", "Omega")
_SYMBOLS = {name: "\\" + name for name in (*GREEK, *_CAPITALS, "ell") if name != "omicron"}
_SYMBOLS |= {"oo": r"\infty", "inf": r"\infty", "sigma2": r"{\sigma^2}"}
_RELATIONS = {"==": "=", "<=": r"\le", ">=": r"\ge", "!=": r"\ne", "~=": r"\approx", "~": r"\sim", "->": r"\to"}
_RELATIONS |= {"propto": r"\propto", "->p": r"\overset{p}{\to}", "->d": r"\overset{d}{\to}"}
_STYLES = {name: "\\" + name for name in ("hat", "bar", "tilde", "check", "dot")}
_STYLES |= {"bold": r"\boldsymbol", "cal": r"\mathcal", "bb": r"\mathbb"}
_OPERATORS = {name: "\\" + name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "log")}
_OPERATORS |= {
    "Min": r"\min",
    "Max": r"\max",
    "Determinant": r"\det",
    "Trace": r"\operatorname{tr}",
    "O": "O",
    "o": "o",
}
_OPERATORS |= {"gamma": r"\Gamma", "zeta": r"\zeta", "beta": "B", "pnorm": r"\Phi", "dnorm": r"\phi"}
_OPERATORS |= {"E": r"\mathbb{E}", "P": r"\mathbb{P}", "O_p": "O_p", "o_p": "o_p", "Normal": r"\mathcal{N}"}
_TEMPLATES = {
    ("ChiSquared", 1): r"\chi^2_{#0}",
    ("sqrt", 1): r"\sqrt{#0}",
    ("cbrt", 1): r"\sqrt[3]{#0}",
    ("root", 2): r"\sqrt[#1]{#0}",
    ("Abs", 1): r"\left|#0\right|",
    ("norm", 1): r"\left\|#0\right\|",
    ("floor", 1): r"\left\lfloor #0\right\rfloor",
    ("ceiling", 1): r"\left\lceil #0\right\rceil",
    ("binomial", 2): r"\binom{#0}{#1}",
    ("Identity", 1): "I_{#0}",
    ("Indicator", 1): r"\mathbf{1}\left\{#0\right\}",
}
_POSTFIXES = {"factorial": "!", "factorial2": "!!", "Transpose": r"^{\top}", "Inverse": "^{-1}"}

Piece = tuple[str, int]


def typeset(node: Node, explicit: Mapping[Node, Node], is_declared: Callable[[str], bool]) -> str:
    return _Typesetter(explicit, is_declared).text(node)


def typeset_name(name: str) -> str:
    """T_VS, fhat, h0 and mu_2 as they are printed."""
    if name in _SYMBOLS or len(name) == 1:
        return _SYMBOLS.get(name, name)
    if match := re.fullmatch(r"([^_]+)_(.+)", name) or re.fullmatch(r"([A-Za-z]+)(\d+)", name):
        return f"{typeset_name(match[1])}_{{{','.join(map(typeset_name, match[2].split('_')))}}}"
    if (match := re.fullmatch(f"(.+)({'|'.join(_STYLES)})", name)) and "mathrm" not in (stem := typeset_name(match[1])):
        return f"{_STYLES[match[2]]}{{{stem}}}"
    return name if name.isdigit() else r"\mathrm{" + name.replace("_", r"\_") + "}"


class _Typesetter:
    def __init__(self, explicit: Mapping[Node, Node], is_declared: Callable[[str], bool]) -> None:
        self._explicit, self._is_declared = explicit, is_declared

    def text(self, node: Node, least: int = _CONDITION) -> str:
        text, binding = self._piece(self._explicit.get(node, node))
        return text if binding >= least else rf"\left({text}\right)"

    def _bracketed(self, nodes: tuple[Node, ...]) -> str:
        given = [node.children[0] for node in nodes if node.kind == "keyword"]
        given = list(given[0].children) if given and given[0].kind == "tuple" else given
        lists = ([node for node in nodes if node.kind != "keyword"], given)
        return r"\left(" + r" \mid ".join(", ".join(map(self.text, items)) for items in lists if items) + r"\right)"

    def _piece(self, node: Node) -> Piece:
        parts = node.children
        match node.kind:
            case "name" | "constant":
                is_euler = node.value == "E" and not (node.kind == "name" and self._is_declared("E"))
                return "e" if is_euler else typeset_name(node.value), _POWER if node.value == "sigma2" else _ATOM
            case "number":
                digits, _, exponent = node.value.lower().partition("e")
                return (rf"{digits} \times 10^{{{int(exponent)}}}", _OPERATOR) if exponent else (digits, _ATOM)
            case "sum":
                text = " ".join(f"{s} {self.text(term, _OPERATOR)}" for s, term in zip(node.value, parts, strict=True))
                return text.removeprefix("+ "), _SUM
            case "product":
                return self._product(node)
            case "power":
                return f"{self.text(parts[0], _ATOM)}^{{{self.text(parts[1])}}}", _POWER
            case "compare":
                return f" {_RELATIONS.get(node.value, node.value)} ".join(map(self.text, parts)), _CONDITION
            case "and" | "or":
                texts = [self.text(part, _CONDITION if part.kind == "compare" else _SUM) for part in parts]
                return rf" \text{{ {node.kind} }} ".join(texts), _CONDITION
            case "not":
                return rf"\neg {self.text(parts[0], _SUM)}", _CONDITION
            case "member" if parts[0].kind == "name" and self._is_declared(f"{parts[0].value}.{node.value}"):
                return r"\mathrm{" + f"{parts[0].value}.{node.value}".replace("_", r"\_") + "}", _ATOM
            case "member":
                return self._builtin("Transpose" if node.value == "T" else "Inverse", parts)
            case "index":
                return f"{{{self.text(parts[0], _ATOM)}}}_{{{', '.join(map(self.text, parts[1:]))}}}", _ATOM
            case "prime":
                return self._primed(*parts)
            case "call" if self._is_declared(node.value):
                return typeset_name(node.value) + self._bracketed(parts), _ATOM
            case "call" | "builtin":
                return self._builtin(SYNONYMS.get(node.value, node.value), parts)
            case "ready":
                return sp.latex(node.value), _ATOM if node.value.is_Atom else _SUM
        return self._bracketed(parts), _ATOM

    def _product(self, node: Node) -> Piece:
        """Each run of factors goes over the divisors after it, so a/b*c stays in that order."""
        pieces: list[str] = []
        for run in re.finditer(r"(\*+)(/*)", node.value):
            above, below = (node.children[slice(*run.span(group))] for group in (1, 2))
            if below:
                top, bottom = (self._side_by_side(side, alone=_CONDITION) for side in (above, below))
                pieces.append(rf"\frac{{{top}}}{{{bottom}}}")
            else:
                pieces.append(self._side_by_side(above, alone=_OPERATOR))
        return _joined(pieces), _OPERATOR if node.value.endswith("*") else _PRODUCT

    def _side_by_side(self, factors: tuple[Node, ...], alone: int) -> str:
        last = self.text(factors[-1], _OPERATOR if factors[1:] else alone)
        return _joined([*(self.text(factor, _PRODUCT) for factor in factors[:-1]), last])

    def _primed(self, call: Node, order: Node) -> Piece:
        marks = "'" * int(order.value) if order.value in ("1", "2", "3") else f"^{{({self.text(order)})}}"
        return typeset_name(call.value) + marks + self._bracketed(call.children), _ATOM

    def _builtin(self, name: str, parts: tuple[Node, ...]) -> Piece:
        if template := _TEMPLATES.get((name, len(parts))):
            return re.sub(r"#(\d)", lambda mark: self.text(parts[int(mark[1])]), template), _ATOM
        if name in _POSTFIXES:
            return self.text(parts[0], _ATOM) + _POSTFIXES[name], _POWER
        match name:
            case "Rational" | "S":
                return self._product(parts[0].make("product", "*/"[: len(parts)], *parts))
            case "Integral" | "Sum" | "Product":
                return self._over_ranges(name, parts), _OPERATOR
            case "Limit":
                side = f"^{parts[3].value}" if parts[3:] and parts[3].value != "+-" else ""
                point = self.text(parts[2], _ATOM if side else _CONDITION)
                return rf"\lim_{{{self.text(parts[1])} \to {point}{side}}} {self.text(parts[0], _OPERATOR)}", _OPERATOR
            case "diff":
                return self._derivative(parts[0], parts[1:])
            case "Subs":
                return rf"\left.{self.text(parts[0])}\right|_{{{self.text(parts[1])} = {self.text(parts[2])}}}", _POWER
            case "pdf" if parts[0].kind in ("call", "builtin"):
                law = _OPERATORS.get(parts[0].value) or rf"\operatorname{{{parts[0].value}}}"
                parameters = ", ".join(map(self.text, parts[0].children))
                return rf"{law}\left({self.text(parts[1])}; {parameters}\right)", _POWER
            case "independent" if len(parts) == 2:
                return rf"{self.text(parts[0])} \perp {self.text(parts[1])}", _CONDITION
            case "kron":
                return rf"{self.text(parts[0], _POWER)} \otimes {self.text(parts[1], _POWER)}", _SUM
            case "Piecewise":
                return self._cases(parts), _PRODUCT
            case "Matrix":
                rows = [row.children if row.kind in ("list", "tuple") else (row,) for row in parts[0].children]
                return _environment("pmatrix", [" & ".join(map(self.text, row)) for row in rows]), _ATOM
        if name == "log" and parts[1:]:
            return rf"\log_{{{self.text(parts[1])}}}{self._bracketed(parts[:1])}", _POWER
        operator = _OPERATORS.get(name) or r"\operatorname{" + name.replace("_", r"\_") + "}"
        return operator + self._bracketed(parts[:1] if name in ("O", "o") else parts), _POWER

    def _over_ranges(self, name: str, parts: tuple[Node, ...]) -> str:
        text = self.text(parts[0], _PRODUCT if name == "Product" else _OPERATOR)
        for variable, low, high in (map(self.text, bounds.children) for bounds in parts[1:]):
            if name == "Integral":
                text = rf"\int_{{{low}}}^{{{high}}} {text} \, d{variable}"
            else:
                text = ("\\sum" if name == "Sum" else "\\prod") + f"_{{{variable} = {low}}}^{{{high}}} {text}"
        return text

    def _derivative(self, body: Node, arguments: tuple[Node, ...]) -> Piece:
        orders: list[tuple[Node, ...]] = []
        for argument in arguments:
            if argument.kind in ("name", "tuple"):
                orders.append(argument.children or (argument, argument.make("number", "1")))
            else:
                orders[-1] = (orders[-1][0], argument)
        variables = [variable.value for variable, _ in orders]
        if (
            body.kind == "call"
            and self._is_declared(body.value)
            and [a.value for a in body.children] == variables[:1] == variables
        ):
            return self._primed(body, orders[0][1])
        counts = [self.text(order) for _, order in orders]
        total = str(sum(map(int, counts))) if all(map(str.isdigit, counts)) else " + ".join(counts)
        below = " ".join(
            rf"\partial {typeset_name(v)}{_raised(count)}" for v, count in zip(variables, counts, strict=True)
        )
        return rf"\frac{{\partial{_raised(total)}}}{{{below}}} {self.text(body, _POWER)}", _OPERATOR

    def _cases(self, branches: tuple[Node, ...]) -> str:
        rows = []
        for value, applies in (branch.children for branch in branches):
            when = r"\text{otherwise}" if applies.value == "True" else rf"\text{{if }} {self.text(applies)}"
            rows.append(f"{self.text(value)} & {when}")
        return _environment("cases", rows)


def _raised(count: str) -> str:
    return "" if count == "1" else f"^{{{count}}}"


def _environment(name: str, rows: list[str]) -> str:
    return rf"\begin{{{name}}} " + r" \\ ".join(rows) + rf" \end{{{name}}}"


def _joined(factors: list[str]) -> str:
    """A dot goes before a number, which would run into what precedes it."""
    marks = [r" \cdot " if re.match(r"[\d.]|\\frac\{\d", factor) else r" \, " for factor in factors[1:]]
    return "".join(mark + factor for mark, factor in zip(["", *marks], factors, strict=True))
