"""One spelling for each name: σ is sigma, μ₂ is mu_2, f̂ is fhat."""

import re
import unicodedata

GREEK = (
    *("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa", "lambda", "mu", "nu"),
    *("xi", "omicron", "pi", "rho", "sigma", "tau", "upsilon", "phi", "chi", "psi", "omega"),
)
_LETTERS = dict(zip("αβγδεζηθικλμνξοπρστυφχψω", GREEK, strict=True))
_LETTERS |= {letter.upper(): name.capitalize() for letter, name in _LETTERS.items()}
_ACCENTS = {"\u0302": "hat", "\u0304": "bar", "\u0305": "bar", "\u0303": "tilde", "\u0307": "dot"}
_SPELLINGS = str.maketrans(_LETTERS | _ACCENTS)

SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿⁱᵖᵏᵀ"
_SUBSCRIPTS = "₀₁₂₃₄₅₆₇₈₉ᵢⱼₖₙₕₚ"
NAME = rf"[^\W\d_{SUPERSCRIPTS}{_SUBSCRIPTS}¼-¾⅐-⅞](?:[^\W{SUPERSCRIPTS}]|[{''.join(_ACCENTS)}])*"


def plain_name(written: str) -> str | None:
    """The ASCII spelling of a name, or None if it has none."""
    if not re.fullmatch(NAME, written):
        return None
    lowered = re.sub(f"_?([{_SUBSCRIPTS}]+)", r"_\1", written)
    name = unicodedata.normalize("NFKD", lowered).translate(_SPELLINGS)
    return name if name.isascii() and name.isidentifier() else None
