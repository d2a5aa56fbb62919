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


def subscripts(name: str) -> set[str]:
    """The variables that a name may show: the n of Tn, T_n, T_1n and T_nkh, or the j of y_ijk."""
    stem, _, label = name.partition("_")
    is_one_word = stem in GREEK or (stem[0] == "d" and stem != "dn")  # mu, or the differential dt
    words = re.findall(r"[^\d_]+", label) or [stem[1:]] * (not is_one_word)
    return {*words, *"".join(filter(_are_letters, words))} if label else {*words}


def _are_letters(label: str) -> bool:
    """Whether it is variables side by side, as nh, ijk and nkh are, and no word such as min, std or knn."""
    is_beside_n = "n" in label and set(label).isdisjoint("aeiou") and len(set(label)) == len(label)
    return label not in GREEK and (len(label) == 2 or set(label) <= set("ijklt") or is_beside_n)


def may_be_a_label(subscript: str, name: str, is_function: bool = False, is_an_index: bool = False) -> bool:
    """f_x, sigma_u and a_theta may only say whose density or parameter they are."""
    is_parameter = name.partition("_")[0].lower() in GREEK
    if is_function or is_an_index:
        return subscript in ("x", "y", "z") and (is_function or is_parameter)
    return subscript in ("x", "y", "z", *GREEK) or (is_parameter and subscript != "t")
