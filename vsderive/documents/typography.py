"""MathML made to look in a browser as TeX would print it. Only attributes of shape and spacing are kept."""

import re
import unicodedata
from contextlib import suppress
from xml.etree.ElementTree import Element

_ATTRIBUTES = {"accent", "accentunder", "columnalign", "displaystyle", "fence", "form", "linethickness", "mathvariant"}
_ATTRIBUTES |= {"maxsize", "minsize", "movablelimits", "scriptlevel", "stretchy", "width", "display"}
_REFERENCE = re.compile(r"&#x([0-9A-Fa-f]{1,5});")
_SIGNS = {
    "~": "∼",
    "*": "∗",
    r"\{": "{",
    r"\}": "}",
    r"\lbrace": "{",
    r"\rbrace": "}",
    r"\langle": "⟨",
    r"\rangle": "⟩",
}
_SIGNS |= dict.fromkeys((r"\vert", r"\lvert", r"\rvert", r"\mid"), "|")
_SIGNS |= dict.fromkeys((r"\|", r"\Vert", r"\lVert", r"\rVert"), "‖")
_SIGNS |= {"bbVar": "𝕍ar", "bbCov": "ℂov"}
_OPENERS, _CLOSERS, _BARS = tuple("([{⟨⌊⌈"), tuple(")]}⟩⌋⌉"), tuple("|‖/")
_PRIMES = tuple("′″‴")
_ACCENTS = {"^": "\u0302", "∼": "\u0303", "¯": "\u0304", "˙": "\u0307"}
_WITH_LIMITS = ("∑", "∏", "⋃", "⋂", "lim", "max", "min", "sup", "inf", "argmax", "argmin")
_SCRIPTED = ("msub", "msup", "msubsup", "munder", "mover", "munderover")
# Browsers know no font but "normal". The others are letters of their own in Unicode.
_FONTS = {"bold": "BOLD", "bold-italic": "BOLD ITALIC", "script": "SCRIPT", "double-struck": "DOUBLE-STRUCK"}


def polish(element: Element, is_script: bool = False) -> None:
    element.attrib = {key: value for key, value in element.attrib.items() if key in _ATTRIBUTES}
    if element.text:
        _spell(element, _REFERENCE.sub(lambda code: chr(int(code[1], 16)), element.text), is_script)
    elif element.tag == "mo":  # the empty side of \left.
        _spaced(element, 0, 0)
    for place, child in enumerate(element):
        polish(child, is_script or (place > 0 and element.tag in _SCRIPTED))
    if element.tag in _SCRIPTED and len(element) > 1:
        _place_scripts(element)
    elif element.tag in ("mrow", "mtd", "mstyle", "msqrt"):
        _space_row(element)


def _spaced(element: Element, before: float, after: float) -> None:
    element.attrib |= {"lspace": f"{before}em", "rspace": f"{after}em"}


def _spell(token: Element, text: str, is_script: bool) -> None:
    text = token.text = text if token.tag == "mtext" else _SIGNS.get(text, text.removeprefix("\\") or text)
    if font := _FONTS.get(token.get("mathvariant", "")):
        token.text = "".join(_in_font(letter, font) for letter in text)
    elif token.tag == "mi" and len(text) == 1 and "Α" <= text <= "Ω":
        token.set("mathvariant", "normal")
    if token.tag == "mi" and (text in ("∼", ";", ":", *_PRIMES) or (len(text) > 1 and text.isalpha())):
        token.tag = "mo"
    if token.tag != "mo":
        return
    if text in (*_OPENERS, *_CLOSERS, *_BARS):
        # A browser stretches every bracket to the height of its row. TeX stretches only those after \left or \big.
        token.set("stretchy", str("fence" in token.attrib or "minsize" in token.attrib).lower())
        token.set("symmetric", "true")
        _spaced(token, 0, 0)
    elif text in _PRIMES:
        _spaced(token, 0.1, 0)
    elif is_script or text in ("∞", "…", "∂", "∇"):
        _spaced(token, 0, 0)
    elif text.isalpha():
        _spaced(token, 0.17, 0.17)


def _in_font(letter: str, font: str) -> str:
    name = re.sub("LATIN |GREEK |LETTER ", "", unicodedata.name(letter, ""))
    for full in (f"MATHEMATICAL {font} {name}", f"{font} {name}", f"MATHEMATICAL {font.split()[0]} {name}"):
        with suppress(KeyError):
            return unicodedata.lookup(full)
    return letter


def _alone(element: Element) -> Element:
    """The one thing that is in a group."""
    return _alone(element[0]) if element.tag == "mrow" and len(element) == 1 else element


def _wrapped(tag: str, *children: Element, **attributes: str) -> Element:
    wrapper = Element(tag, attributes)
    wrapper.extend(children)
    return wrapper


def _place_scripts(element: Element) -> None:
    base, last = _alone(element[0]), _alone(element[-1])
    if base.text in _WITH_LIMITS and element.tag in ("msub", "msubsup"):
        element.tag = {"msub": "munder", "msubsup": "munderover"}[element.tag]
        base.set("movablelimits", "true")
    elif element.tag == "mover" and last.tag == "mo" and last.text in _ACCENTS:
        element.set("accent", "true")
        last.text = _ACCENTS[last.text or ""]
        last.set("stretchy", str(len(base.text or "") != 1).lower())
        if len(base.text or "") == 1:  # a combining mark hangs to the left of its place, at the height of an x
            slant = "0.42em" if base.text in ("f", "d", "β", "F") else "0.31em"
            element[-1] = _wrapped(
                "mpadded", last, width="0", height="0.15em", depth="0", voffset="-0.46em", lspace=slant
            )
    elif element.tag in ("msup", "msubsup") and last.text in _PRIMES:  # the prime of a font is raised already
        element[0] = _wrapped("mrow", element[0], last)
        element.remove(element[-1])
        element.tag = "msub" if element.tag == "msubsup" else "mrow"
    if element.tag == "msub" and base.tag in ("mi", "mover"):  # or the tail of a μ would push its subscript down
        element[0] = _wrapped("mpadded", element[0], depth="0")


def _space_row(row: Element) -> None:
    children = list(row)
    for place, child in enumerate(children):
        before, after = children[place - 1] if place else None, children[place + 1 : place + 2]
        follows_operand = before is not None and (before.tag != "mo" or before.text in (*_CLOSERS, *_BARS, "!"))
        if child.text in ("−", "+") and before is not None and not follows_operand:
            _spaced(child, 0, 0)
        elif child.tag == "mo" and (child.text or "").isalpha() and child.get("rspace") != "0em":
            is_called = bool(after) and after[0].text in _OPENERS
            _spaced(child, 0.17 * follows_operand, 0 if is_called or not after else 0.17)
    if children and "fence" in children[0].attrib and not any(map(_is_tall, row.iter())):
        for fence in (children[0], children[-1]):  # TeX lets a bracket fall a little short of a script
            fence.set("stretchy", "false")


def _is_tall(element: Element) -> bool:
    return element.tag in ("mfrac", "mtable", "msqrt") or element.text in ("∑", "∏", "∫") or "minsize" in element.attrib
