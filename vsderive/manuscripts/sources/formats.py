"""Each kind of file as plain LaTeX, line for line, with no comments and no program code."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from vsderive.errors import InputError
from vsderive.text_files import read_text

MOST_MEGABYTES = 5
MOST_NOTEBOOK_MEGABYTES = 100  # a notebook holds its pictures
LATEX_SUFFIXES = (".tex", ".ltx", ".rnw")
MARKDOWN_SUFFIXES = (".md", ".markdown", ".rmd", ".qmd", ".ipynb")
SUFFIXES = (*LATEX_SUFFIXES, *MARKDOWN_SUFFIXES)

# A mark stays in the code as its number between two NULs, so that it moves with the text around it.
MARK_NUMBER = re.compile(r"\0(\d+)\0")
_MARK = re.compile(r"%*\s*vsderive\b\s*(?::|(?=(?:check|expect|declare|define|assume|use)\b))\s*(\w*)\s*(.*)", re.I)
# It stands for a comment: white space, but not such that its line counts as blank.
_GAP = "\f"

# One scan from left to right, so that \%, \\[2pt] and a % in verbatim text are taken for what they are.
_LATEX_HIDDEN = re.compile(
    r"\\begin\{([vV]erbatim\*?|lstlisting|minted|comment|Sinput|Soutput|filecontents\*?)\}.*?(?:\\end\{\1\}|\Z)"
    r"|\\(?:verb\*?|lstinline(?!\{|\[))([^\sA-Za-z])[^\n]*?\2|\\(?:url|href|Sexpr|lstinline)\{[^{}\n]*\}"
    r"|(?P<escape>\\.)|(?P<comment>%[^\n]*)",
    re.S,
)
_SWEAVE_CHUNK = re.compile(r"^[ \t]*<<(?P<options>[^\n]*)>>=.*?(?:^[ \t]*@(?=\s|\Z)|(?=^[ \t]*<<)|\Z)", re.S | re.M)
_CHILD = re.compile(r"child\s*[=:]\s*(c\([^)]*\)|[\"'][^\"'\n]+[\"'])")

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n.*?\n(?:---|\.\.\.)[ \t]*$", re.S | re.M)
_MARKDOWN_HIDDEN = re.compile(
    r"^[ \t>]*(?P<fence>`{3,}|~{3,})(?P<info>[^`\n]*)\n(?P<body>.*?)(?:^[ \t>]*(?P=fence)[`~]*[ \t]*$|\Z)"
    r"|<!--(?P<comment>.*?)(?:-->|\Z)|<(?P<tag>pre|code|script|style)\b.*?(?:</(?P=tag)>|\Z)"
    r"|\$`(?P<math>[^`\n]+)`\$|(?P<escape>\\.)|(?P<ticks>`+)[^`\n]+(?P=ticks)",
    re.S | re.M,
)
_STATEMENTS = "theorem|lemma|corollary|proposition|conjecture|claim|definition|example|exercise|remark|proof|solution"
_QUARTO_KINDS = {"thm": "theorem", "lem": "lemma", "cor": "corollary", "prp": "proposition", "def": "definition"}
_QUARTO_KINDS |= {"cnj": "conjecture", "exm": "example", "exr": "exercise", "rem": "remark"}
_DIVISION = re.compile(r"^[ \t]*:{3,}(.*)$", re.M)
_MARKDOWN_FORMS = [
    (re.compile(pattern, re.M), replacement)
    for pattern, replacement in (
        (r"^[ \t]*(?:>[ \t]?)+(?=\S)(?<=[ \t])", _GAP),
        (r"\(\\#([\w:.-]+)\)", r"\\label{\1}"),
        (r"\$\$[ \t]*\{#([\w:.-]+)[^}\n]*\}", r"\\label{\1}$$"),
        (r"\\@ref\(([\w:.-]+)\)|@(eq-[\w-]+)", r"\\eqref{\1\2}"),
        (r"\[([^\[\]\n]*)\]\((?:https?:|/|\.\.?/|#)[^()\s]*\)", r"\1"),
        (r"\{\{<\s*include\s+\"?([^>\"\n]+?)\"?\s*>\}\}", r"\\input{\1}"),
        (r"^([ \t]*)\\(\\[\[\]][ \t]*)$", r"\1\2"),
        (rf"(?i)^[ \t]*(?:#+ +|\*\*?|__?)({_STATEMENTS})\b", r"\\leadword{\1}"),
        (r"^#[ \t]+([^\n{$]*)", r"\\chapter{\1}"),
        (r"^##[ \t]+([^\n{$]*)", r"\\section{\1}"),
        (r"^#{3,6}[ \t]+([^\n{$]*)", r"\\subsection{\1}"),
    )
]
_JSON_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\n\[\]{}]')


@dataclass
class Code:
    """`lines` gives the file's line for each line of `text`, where the two differ."""

    path: Path
    is_markdown: bool
    text: str = ""
    title: str = ""
    lines: list[int] = field(default_factory=list)
    marks: list[tuple[str, str]] = field(default_factory=list)

    def line(self, index: int) -> int:
        return self.lines[min(index, len(self.lines) - 1)] if self.lines else index + 1

    def commented(self, comment: str) -> str:
        if not (mark := _MARK.match(comment.strip())):
            return _GAP
        self.marks.append((mark[1].lower(), mark[2].strip()))
        return f"\0{len(self.marks) - 1}\0"


def read_code(path: Path) -> Code:
    suffix = path.suffix.lower()
    code = Code(path, suffix in MARKDOWN_SUFFIXES)
    text = read_text(path, MOST_NOTEBOOK_MEGABYTES if suffix == ".ipynb" else MOST_MEGABYTES).replace("\0", " ")
    if suffix == ".ipynb":
        text, code.lines = _markdown_cells(text, path)
    if suffix == ".rnw":
        text = _replaced(_SWEAVE_CHUNK, lambda chunk: _children(chunk["options"]), text)
    code.text = _from_markdown(text, code) if code.is_markdown else _from_latex(text, code)
    return code


def _replaced(pattern: re.Pattern[str], replacement: Callable[[re.Match[str]], str], text: str) -> str:
    """As `pattern.sub`, but what follows each match stays on its line."""

    def padded(match: re.Match[str]) -> str:
        new = replacement(match)
        return new + "\n" * (match[0].count("\n") - new.count("\n"))

    return pattern.sub(padded, text)


def _children(options: str) -> str:
    names = re.findall(r"[\"']([^\"']+)[\"']", child[1]) if (child := _CHILD.search(options)) else []
    return "".join(rf"\input{{{name}}}" for name in names)


def _from_latex(text: str, code: Code) -> str:
    return _replaced(
        _LATEX_HIDDEN, lambda part: part["escape"] or (code.commented(part[0]) if part["comment"] else " "), text
    )


def _from_markdown(text: str, code: Code) -> str:
    def front_matter(match: re.Match[str]) -> str:
        if title := re.search(r"^title:[ \t]*(.+)", match[0], re.M):
            code.title = title[1].strip("\"' ")
        return " ".join(re.findall(r"\\(?:(?:re)?newcommand|def|DeclareMathOperator)\b.*\}", match[0]))

    def hidden(part: re.Match[str]) -> str:
        if part["fence"]:
            return _fenced(part["info"].strip(), _replaced(_MARKDOWN_HIDDEN, hidden, part["body"]), part["body"])
        if part["comment"]:
            return "\n".join(map(code.commented, part["comment"].split("\n")))
        return part["escape"] or (f"${part['math']}$" if part["math"] else " ")

    text = _replaced(_MARKDOWN_HIDDEN, hidden, _replaced(_FRONT_MATTER, front_matter, text))
    text = re.sub(r"(?i)(?<!\\)%+[ \t]*vsderive\b.*", lambda comment: code.commented(comment[0]), text)
    for pattern, replacement in _MARKDOWN_FORMS:
        text = pattern.sub(replacement, text)
    return _with_divisions(text)


def _fenced(info: str, prose: str, body: str) -> str:
    """A fenced block is program code, unless its first line says that it holds mathematics or a theorem."""
    if info in ("math", "{math}"):
        return f"$$\n{prose}$$"
    if info in ("{=latex}", "{=tex}"):
        return f"\n{prose}"
    if kind := re.match(rf"\{{(?:prf:)?({_STATEMENTS})\b", info):
        return f"\\begin{{{kind[1]}}}\n{prose}\\end{{{kind[1]}}}"
    return _children(" ".join([info, *re.findall(r"^#\|.*", body, re.M)]))


def _with_divisions(text: str) -> str:
    """Pandoc's `::: {.proof}` and Quarto's `::: {#thm-name}`, as environments."""
    opened: list[str] = []

    def environment(match: re.Match[str]) -> str:
        if not match[1].strip():
            return rf"\end{{{opened.pop()}}}" if opened else ""
        short = re.search(r"#(\w{3})-", match[1])
        kind = re.search(_STATEMENTS, _QUARTO_KINDS.get(short[1], match[1]) if short else match[1])
        opened.append(kind[0] if kind else "center")
        return rf"\begin{{{opened[-1]}}}"

    return _DIVISION.sub(environment, text)


def _markdown_cells(text: str, path: Path) -> tuple[str, list[int]]:
    """A notebook's Markdown, and the line of the file that each of its lines is on."""
    rows: list[str] = []
    lines: list[int] = []
    try:
        for cell, places in zip(json.loads(text)["cells"], _source_lines(text), strict=True):
            if cell["cell_type"] == "markdown":
                parts = [cell["source"]] if isinstance(cell["source"], str) else cell["source"]
                rows += [*"".join(parts).removesuffix("\n").split("\n"), ""]
                lines += [line for part, line in zip(parts, places, strict=True) for _ in range(part.count("\n"))]
                lines += (places[-1:] or lines[-1:] or [1]) * (len(rows) - len(lines))
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path}: this is not a Jupyter notebook of format 4") from error
    return "\n".join(rows).replace("\0", " "), lines


def _source_lines(text: str) -> list[list[int]]:
    """For each cell, the lines of the strings in its source. The JSON reader does not give positions."""
    cells: list[list[int]] = []
    line, depth, section, is_source = 1, 0, "", False
    for token in _JSON_TOKEN.finditer(text):
        line += token[0] == "\n"
        depth += (token[0] in "[{") - (token[0] in "]}")
        if token[0][0] != '"':
            continue
        if not text[token.end() : token.end() + 9].lstrip().startswith(":"):
            if is_source:
                cells[-1].append(line)
            continue
        section = token[0] if depth == 1 else section
        if is_source := (section, depth, token[0]) == ('"cells"', 3, '"source"'):
            cells.append([])
    return cells
