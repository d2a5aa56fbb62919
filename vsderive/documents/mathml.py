"""LaTeX as MathML that holds nothing but mathematics: no link, no style and no script."""

import re
from xml.etree.ElementTree import tostring

from latex2mathml.converter import convert_to_element
from markupsafe import Markup

from vsderive.documents.typography import polish

# A longer formula is of no use typeset, and slows the page.
LONGEST_TYPESET = 20_000
_RESPELT = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\(?:label|tag\*?)\s*\{[^{}]*\}|\\(?:nonumber|notag|qedhere|allowbreak|ensuremath|xspace)(?![A-Za-z])", ""),
        (r"\\(?:text)?color\s*\{[^{}]*\}|\\(?:lefteqn|limits|nolimits|mathop|mathclap|smash)(?![A-Za-z])", ""),
        (r"\\mathbb\s*\{V\}\s*\\mathrm\s*\{ar\}", r"\\operatorname{bbVar}"),
        (r"\\mathbb\s*\{C\}\s*\\mathrm\s*\{ov\}", r"\\operatorname{bbCov}"),
        (r"\\arg\s*(?:\\[,!]\s*)?\\(max|min)(?![A-Za-z])|\\arg(max|min)(?![A-Za-z])", r"\\operatorname{arg\1\2}"),
        (r"\\operatorname\s*\*", r"\\operatorname"),
        (r"\\math(?:rm|sf)\s*\{\s*([A-Za-z]{2,})\s*\}", r"\\operatorname{\1}"),
        (r"\\math(?:rm|sf)\s*(?:\{\s*([A-Za-z])\s*\}|([A-Za-z]))", r"{\\rm \1\2}"),
        (r"\\(E|P|R|N)(?![A-Za-z])", r"\\mathbb{\1}"),
        (r"\\([Bb]igg?)[lrm](?![A-Za-z])", r"\\\1"),
        (r"(\\[Bb]igg?\s*(?:\\[A-Za-z]+|\\?[^\s\\]))(?=\s*[_^])", r"{\1}"),
        (r"\\(?:mathbbm|mathds)(?![A-Za-z])", r"\\mathbb"),
        (r"\\bm(?![A-Za-z])", r"\\boldsymbol"),
        (r"\\(begin|end)\{(?:aligned|gathered)\}", r"\\\1{split}"),
        (r"\\wide(hat|tilde)(?=\s*(?:[A-Za-z]|\\[a-z]+|\{\s*(?:[A-Za-z]|\\[A-Za-z]+)\s*\}))", r"\\\1"),
        (r"\\begin\{pmatrix\}", r"\\left(\\begin{matrix}"),
        (r"\\end\{pmatrix\}", r"\\end{matrix}\\right)"),
        (r"\\begin\{bmatrix\}", r"\\left[\\begin{matrix}"),
        (r"\\end\{bmatrix\}", r"\\end{matrix}\\right]"),
        (r"\\begin\{vmatrix\}", r"\\left|\\begin{matrix}"),
        (r"\\end\{vmatrix\}", r"\\end{matrix}\\right|"),
        (":=", r"\\coloneqq "),
    )
]


def aligned(latex: str) -> str:
    """The body of a display, as a formula that can stand alone."""
    return rf"\begin{{split}}{latex}\end{{split}}" if "&" in latex and r"\begin" not in latex else latex


def mathml(latex: str, display: bool = True) -> Markup:
    """What cannot be typeset is shown as it was written."""
    if not latex.strip():
        return Markup()
    text = latex
    for pattern, replacement in _RESPELT:
        text = pattern.sub(replacement, text)
    try:
        if len(text) > LONGEST_TYPESET:
            raise ValueError
        math = convert_to_element(text.strip() or "{}")
        polish(math)
    except Exception:  # the converter has an error class of its own for each fault, with no common base
        return Markup("<code>{}</code>").format(latex[:LONGEST_TYPESET])
    math.attrib = {"displaystyle": "true"} if display else {}
    return Markup(tostring(math, encoding="unicode"))
