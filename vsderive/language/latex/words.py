"""Words inside a formula: those that state a condition, and those that only give a reason.

Words that could state a condition, and are not understood, must be refused or reported.
"""

import re

# Words that are operators in any font.
OPERATORS = ("Var", "var", "Cov", "cov", "Corr", "Pr", "tr", "diag", "Bias", "MSE")
_KEYWORDS = {
    "if": "if|for|for all|for any|for every|for each|when|whenever|provided|provided that|since|because|assuming"
    "|given|given that|such that|subject to|as long as|so long as",
    "where": "where|with",
    "otherwise": r"otherwise|else|elsewhere|o\.w\.?|o/w|ow",
    "and": "and|but|while|as well as",
    "or": "or",
    "as": "as",
    "iff": "iff|if and only if|or equivalently|equivalently",
    "implies": r"then|so|so that|hence|thus|therefore|implies|and so|and hence|and thus|and therefore|i\.e\.?"
    "|only if",
}
_MEANINGS = {phrase: keyword for keyword, phrases in _KEYWORDS.items() for phrase in phrases.split("|")}
_PIECE = re.compile(
    r"(?P<space>(?:\s|~|\\[,;:! ]|\\q?quad\b)+)|\$(?P<math>[^$]*)\$|\\\((?P<math_too>.*?)\\\)"
    rf"|(?P<keyword>(?i:{'|'.join(sorted(_MEANINGS, key=len, reverse=True))}))(?![A-Za-z])"
    r"|(?:(?:is|are)\s+)?(?:an?\s+)?(?P<quality>even|odd|(?:non-?)?(?:positive|negative)|non-?zero|integer|real)s?\b"
    r"|(?P<symbol>[A-Za-z](?![A-Za-z.])|[0-9]+(?:\.[0-9]+)?|[<>]=?|[-+=≤≥≠])|(?P<comma>,)|(?P<mark>[().;:])",
    re.DOTALL,
)
_RELATION = re.compile(r"[<>=≤≥≠]|\\(?:[lgn]eq?|[lg]eqslant|[lg]t|in|to|rightarrow)(?![A-Za-z])")
_CITATION = re.compile(r"\\(?:eqref|[cC]?ref|autoref)\s*\{([^{}]*)\}|\\@ref\(([^()]*)\)")
_REFERENCE = re.compile(
    rf"{_CITATION.pattern}|\\cite[pt]?\s*\{{[^{{}}]*\}}|\((?:[A-Za-z]|[ivx]+|[A-Z]?\.?[0-9][0-9.]*[a-z']?)\)"
    r"|\b(?:Theorem|Thm|Lemma|Proposition|Prop|Corollary|Section|Appendix|Step|[Ee]q(?:uation|n)?s?)\b\.?[\s~]*[A-Z]?[0-9.]*"
)
_NUMBER_OF_EQUATION = re.compile(r"[A-Za-z]{0,2}[-.0-9]*[0-9][a-z']?|[A-Za-z]|[ivx]+|[IVX]+")
_DECORATION = re.compile(r"\\(?:text[a-z]*|math(?:rm|it|sf)|mbox|emph|star|ast|dagger|left|right)\b|[{}()\[\]$*.,;:]")
_REASON = re.compile(
    r"(?:(?:and|so|then|hence|thus|therefore|now|finally)\b\s*)+$|(?:(?:and|so|then|hence)\s+)*(?:by|using|use|from|via|see|cf|applying|apply|after)\b",
    re.IGNORECASE,
)
_STEP = re.compile(
    r"\b(?:def(?:n|inition)?|linearity|expan(?:d|ding|sion)|simplif\w+|rearrang\w+|substitut\w+|algebra|cancel\w*|factor\w*"
    r"|rule|parts|inequality|theorem|lemma|identity|formula|law|property|series|square|variables?|above|qed|why"
    r"|taylor|jensen|cauchy|schwarz|bayes|fubini|markov|chebyshev|h.lder|l.h.pital|tower|lotus)\b",
    re.IGNORECASE,
)
_CONDITION = re.compile(
    r"\b(?:if|for|when\w*|where|while|as(?! (?:in|above|before|required|claimed|desired)\b)|at|unless|except|only"
    r"|provided|given|with|under|since|because|not?|some|almost|is|are|be|has|assum(?:e|ing)|suppos\w+|setting"
    r"|even|odd|(?:non-?)?(?:positiv|negativ|zero)\w*|integers?|real|small|large"
    r"|approx\w*|asymptotic\w*|rough\w*|round\w*|mod|modulo|const\w*|neglect\w*|ignor\w+|drop\w*"
    r"|limit|whp|order(?! condition)|leading|base|case|interval|domain|region|(?!(?:app|multip|simp|similar)ly)\w+ly"
    r"|on|to|near|over|within|inside|outside|away|beyond|in(?! [a-z]\b|$)"
    r"|(?<!of )(?<!by )(?<!in )(?<!ing )[b-z])\b|[^\w\s'’–-]",  # a symbol that something is said of, or a formula
    re.IGNORECASE,
)
_ASSUMPTION = re.compile(
    r"assum|hypothes|condition|symmetr|indep|\b(?:ind|iid|sym)\b|uncorrelated|orthogonal|idempoten|normali|unbiased"
    r"|cent(?:er|r)ed|null|convex|concav|monoton|stationar|constraint",
    re.IGNORECASE,
)
# A verb, as in "collecting terms"; people's names; or the name of a quantity.
_IDLE = re.compile(
    r"[A-Za-z]+ing\b.*|(?:[A-Z][^\W\dA-Z]+[ –-]*)+|AM[ –-]*GM"
    r"|(?i:(?:(?:squared?|cross|terms?|bias|variance|mean|risk|error|remainder|a?mi?se|[lr]hs|result|claim)\b\s*)+)"
)

Piece = tuple[str, str, int, int]


def plain(text: str) -> str:
    """The text without its spacing commands, and without punctuation at its ends."""
    return " ".join(re.sub(r"\\[,;:! ]|\\q?quad\b|~", " ", text).split()).strip(" ,.;")


def has_words(text: str) -> bool:
    return bool(re.search(r"(?<![\\A-Za-z])[A-Za-z]{2}|^o[./]w|^i\.e", text))


def as_name(text: str, is_operator: bool) -> str | None:
    """MSE, ex-Gaussian or arg max as one name."""
    if _REASON.match(text):
        return None
    name = text.replace(" ", "") if is_operator or re.fullmatch("arg (max|min)", text) else text
    return name.replace("-", "") if re.fullmatch(r"[A-Za-z][A-Za-z0-9]+(?:-[A-Za-z]+)*", name) else None


def pieces(source: str, start: int, end: int) -> list[Piece] | None:
    """(kind, value, start, end) for each part of a text, if every word in it is a keyword or a quality."""
    found: list[Piece] = []
    while start < end:
        if not (match := _PIECE.match(source, start, end)):
            return None
        kind, start = str(match.lastgroup), match.end()
        if kind == "keyword":
            said = match[kind]
            keyword = next(value for phrase, value in _MEANINGS.items() if re.fullmatch(phrase, said, re.IGNORECASE))
            found.append(("sign", keyword, *match.span()))
        elif kind == "quality":
            found.append(("quality", match[kind].replace("-", ""), *match.span()))
        elif kind == "comma":
            found.append(("sign", ",", *match.span()))
        elif kind not in ("space", "mark"):
            found.append(("math", "", *match.span(kind)))
    if found and found[0][0] == "math":  # "(n even)" stands for "if n is even"
        found.insert(0, ("sign", "if", found[0][2], found[0][2]))
    return found


def states_condition(source: str, start: int, end: int) -> bool:
    found = pieces(source, start, end)
    return bool(found and (_RELATION.search(source, start, end) or any(kind == "quality" for kind, *_ in found)))


def cited(text: str) -> tuple[str, ...]:
    return tuple(label.strip() for match in _CITATION.finditer(text) for label in (match[1] or match[2]).split(","))


def _bare(text: str) -> str:
    return plain(_DECORATION.sub(" ", _REFERENCE.sub(" ", re.sub(r"['’]s\b", "", text))))


def is_reference(text: str) -> bool:
    """Whether this only names or cites an equation, as (3.1), (*) or (ii) do."""
    return not _bare(text) or bool(_NUMBER_OF_EQUATION.fullmatch(text.strip(" $()")))


def changes_sign(text: str) -> bool:
    """On a sign, a bare letter or a dot changes the relation: to one up to a constant, say, or for large samples."""
    return bool(re.fullmatch(r"[A-Za-z.]?", re.sub(r"\\(?:text|math)[a-z]*|[{}\s]", "", text)))


def states_nothing(text: str) -> bool:
    """Whether these words only name a term, a step or its reason, as "squared bias" and "by symmetry" do."""
    return is_reference(text) or not _CONDITION.search(_bare(text.replace("i.i.d", "iid")))


def is_surely_idle(text: str) -> bool:
    """Beside a claim that could be refuted, only words that are known to state nothing may be passed over."""
    return is_reason(text) or (states_nothing(text) and (cites_assumption(text) or bool(_IDLE.fullmatch(_bare(text)))))


def names_term(text: str) -> bool:
    """Under a brace, "leading term" is a name. Beside an equation, it makes that an approximation."""
    return states_nothing(re.sub(r"(?i)\b(?:leading|order)\b", "", text))


def cites_assumption(text: str) -> bool:
    """Whether a step with this remark rests on something that its formula does not show."""
    return bool(_ASSUMPTION.search(_bare(text.replace("i.i.d", "iid"))))


def is_reason(text: str) -> bool:
    """Whether these words surely say how a step was made, and so are no term of it."""
    bare = _bare(text)
    return is_reference(text) or (states_nothing(text) and bool(_REASON.match(bare) or _STEP.search(bare)))
