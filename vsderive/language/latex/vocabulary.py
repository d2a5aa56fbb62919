"""The commands that the scanner knows, and the one sign that stands for each."""

from vsderive.language.names import GREEK
from vsderive.language.text import PASTED


def commands(names: str) -> list[str]:
    return ["\\" + name for name in names.split()]


ROW = "\\\\"
DOTS = "..."

# Widths in eighteenths of an em. Spaces that add up to `GAP` set two things apart, as \quad does.
GAP = 15
WIDTHS = {r"\,": 3, r"\:": 4, r"\>": 4, r"\;": 5, r"\!": -3, "\\ ": 6, "~": 6, r"\enspace": 9, r"\space": 6}
WIDTHS |= {r"\thinspace": 3, r"\medspace": 4, r"\thickspace": 5, r"\negthinspace": -3}
WIDTHS |= dict.fromkeys(commands("quad qquad hfill"), 18)

# These change the size or the place of what follows, and never its meaning.
LOOKS = {
    *commands(
        "/ displaystyle textstyle scriptstyle scriptscriptstyle limits nolimits nonumber notag allowbreak displaybreak"
        " qedhere qed blacksquare mathstrut strut relax big Big bigg Bigg bigm Bigm biggm Biggm middle mathop mathrel"
        " mathbin mathord mathnormal ensuremath smash boxed lefteqn substack xspace mathclap mathllap mathrlap hline"
        " small footnotesize scriptsize tiny normalsize large Large shoveleft shoveright MoveEqLeft protect rm it sf"
    ),
    *("$", "\\", "\u200b"),
}
WITH_UNSEEN_ARGUMENT = commands("label vspace phantom hphantom vphantom color textcolor cline cssId")
REMARKS = commands("tag intertext shortintertext footnote")
CITATIONS = commands("eqref ref cref Cref autoref cite citep citet")
STACKS = {r"\overset": "^", r"\stackrel": "^", r"\underset": "_"}
LONG_ARROWS = {r"\xrightarrow": "->", r"\xlongrightarrow": "->", r"\xlongequal": "=="}
OPENING = commands("left mleft bigl Bigl biggl Biggl")
CLOSING = commands("right mright bigr Bigr biggr Biggr")

UPRIGHT = commands("mathrm operatorname mathit mathsf mathtt")
TEXT = commands("text textrm textit textup textnormal textsf textsc texttt textbf emph mbox hbox")
FONTS = dict.fromkeys(commands("mathbf boldsymbol bm pmb bold symbf"), "bold")
FONTS |= dict.fromkeys(commands("mathcal mathscr"), "cal") | {r"\mathfrak": "frak"}
FONTS |= dict.fromkeys(commands("mathbb mathbbm mathds Bbb"), "bb")
FONT_SWITCHES = {r"\bf": "bold", r"\boldmath": "bold", r"\cal": "cal"}
STYLED_SIGNS = {("bb", "R"): "ℝ", ("bb", "1"): "𝟙", ("bb", "I"): "𝟙", ("bold", "1"): "𝟙"}

ORDERS = ("==", "<=", ">=", "<", ">", "!=")
CHECKED_RELATIONS = (*ORDERS, "~=", "~", "propto", "->", "->p", "->d")
OTHER_RELATIONS = (
    *("in", "=d", "->as"),
    *commands("notin subset subseteq supset supseteq asymp cong ll gg lesssim gtrsim prec preceq succ succeq"),
    *commands("doteq mapsto leftarrow downarrow uparrow nsim perp ni"),
)
RELATIONS = frozenset((*CHECKED_RELATIONS, *OTHER_RELATIONS))
DEFINING = (":=", "=:", *commands("coloneqq eqqcolon coloneq triangleq defeq"))
SET_OPERATORS = commands("cup cap setminus")
OTHER_OPERATORS = (*SET_OPERATORS, *commands("otimes oplus odot circ bmod"))

SYNONYMS = PASTED | {"<=": "<=", ">=": ">=", "∞": r"\infty", "∫": r"\int", "∑": r"\sum", "∂": r"\partial", "→": "->"}
SYNONYMS |= {"√": r"\sqrt", "≈": "~=", "∼": "~", "∝": "propto", "∈": "in", "…": DOTS, "⋯": DOTS, "{,}": ","}
SYNONYMS |= dict.fromkeys(DEFINING, "==") | {r"\not=": "!=", r"\not\in": r"\notin", r"\perp\!\!\!\perp": r"\perp"}
for _sign, _names in {
    "==": "equiv",
    "<=": "le leq leqslant leqq",
    ">=": "ge geq geqslant geqq",
    "<": "lt",
    ">": "gt",
    "!=": "ne neq",
    "~=": "approx simeq thickapprox approxeq",
    "~": "sim thicksim",
    "propto": "propto varpropto",
    "->": "to rightarrow longrightarrow",
    "->d": "rightsquigarrow leadsto",
    "in": "in",
    "*": "cdot times ast cdotp centerdot",
    "/": "div",
    "|": "vert",
    ":": "colon",
    DOTS: "dots ldots cdots vdots ddots dotsc dotsb dotsm dotso hdots",
    r"\|": "Vert parallel",
    r"\{": "lbrace",
    r"\}": "rbrace",
    "[": "lbrack",
    "]": "rbrack",
    ROW: "cr newline",
    r"\frac": "dfrac tfrac cfrac nicefrac sfrac",
    r"\binom": "dbinom tbinom",
    r"\downarrow": "searrow",
    r"\uparrow": "nearrow",
    r"\leftarrow": "gets",
    r"\setminus": "backslash smallsetminus",
    r"\emptyset": "varnothing",
    r"\top": "intercal",
    r"\hat": "widehat",
    r"\bar": "overline",
    r"\tilde": "widetilde",
    r"\check": "widecheck",
    "d": "dd ud rd dif",
    "if": "forall because",
    "and": "land",
    "or": "lor",
    "implies": "implies Rightarrow Longrightarrow therefore",
    "iff": "iff Leftrightarrow Longleftrightarrow",
}.items():
    SYNONYMS |= dict.fromkeys(commands(_names), _sign)

LETTERS = {"\\" + name: name for greek in GREEK for name in (greek, greek.capitalize())} | {r"\ell": "ell"}
VARIANTS = {r"\var" + name: name for name in ("epsilon", "theta", "phi", "rho", "sigma", "kappa")}
ACCENTS = {"\\" + name: name for name in ("hat", "bar", "tilde", "check", "dot", "ddot", "breve", "vec", "underline")}
BRACKETS = {"(": ")", "[": "]", r"\{": r"\}"}
FUNCTION_COMMANDS = (
    *("sin", "cos", "tan", "cot", "sec", "csc", "sinh", "cosh", "tanh", "coth", "arcsin", "arccos", "arctan"),
    *("exp", "log", "ln", "max", "min", "det", "tr", "Tr", "trace", "erf", "erfc", "sgn", "sign", "diag", "logit"),
)
OPERATOR_COMMANDS = ("sup", "inf", "arg", "argmax", "argmin", "Pr", "Var", "Cov", "Corr", "dim", "gcd")
