"""What the environments and headings of a paper are for."""

import re

from vsderive.manuscripts.sources.pieces import Role

DISPLAYS = re.compile(
    r"(equation|align|x{0,2}alignat|flalign|gather|multline|eqnarray|displaymath|math|dmath|IEEEeqnarray|empheq)\*?"
)
# What follows \begin{...} and is no part of the formula.
DISPLAY_ARGUMENTS = {
    "alignat": re.compile(r"\s*\{[^{}]*\}"),
    "IEEEeqnarray": re.compile(r"\s*(?:\[[^\]]*\]\s*)?\{[^{}]*\}"),
    "empheq": re.compile(r"\s*(?:\[(?:[^\[\]{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\]\s*)?\{[^{}]*\}"),
}
HEADINGS = {r"\part": 1, r"\chapter": 1, r"\section": 2, r"\subsection": 3, r"\subsubsection": 4}
_ROLES: dict[Role, str] = {
    "proof": r"proof.*|pf|ieeeproof|solution|beweis|preuve|d[eé]monstration",
    "theorem": r"theorem.*|thm|theo|lemma|lem|corollary|cor|coro|proposition|prop|conjecture|claim|fact|result|satz",
    "definition": r"definition|defn?|defi|notation|assumption|condition",
    "aside": r"example|exa?m?p?|exercise|problem|remark|rem|rmk|note",
}


def role_of(name: str) -> Role:
    name = name.strip().rstrip("*").lower()
    return next((role for role, names in _ROLES.items() if re.fullmatch(names, name)), "other")
