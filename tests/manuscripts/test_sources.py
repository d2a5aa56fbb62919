import json

import pytest

from vsderive.errors import InputError
from vsderive.manuscripts.sources import Boundary, Formula, Mark, Problem, marked_formula, read_source

CHECK = "\n% vsderive: check\n"


@pytest.fixture
def read(tmp_path):
    def pieces(text, name="paper.tex", kind=None):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return [piece for piece in read_source(tmp_path / name).pieces if not kind or isinstance(piece, kind)]

    return pieces


def marked(pieces):
    (index,) = (index for index, piece in enumerate(pieces) if isinstance(piece, Mark))
    return marked_formula(pieces, index)


@pytest.mark.parametrize(
    "text",
    [
        "$no$\n% vsderive: check\n\\[ yes \\] $no$",
        "% vsderive check\ncosts \\$5, or 5\\% $$yes$$",
        "\\begin{equation*} % vsderive: check\n yes \\end{equation*} $no$",
        "$no$ and \\(yes\\) % vsderive: check\n$no$",
        "% vsderive: check\n% $no$\n\\verb|$| a \\\\[2pt] \\begin{alignat}{2}yes\\end{alignat}",
        "\\newcommand{\\be}{\\begin{equation}}\\begin{document}\n% vsderive: check\n$yes$",
        "% vsderive: check\nFor $h$ small, \\begin{IEEEeqnarray}{rCl}yes\\end{IEEEeqnarray}",
        "\\iffalse\n% vsderive: check\n$no$\n\\fi\n% vsderive: check\n$yes$",
        r"\newenvironment{eq}{\begin{equation}}{\end{equation}}" + CHECK + r"\begin{eq}yes\end{eq} \[no\]",
        r"\newcommand{\eq}[1]{\begin{align}#1\end{align}}" + CHECK + r"\eq{yes} \[no\]",
        r"\def\[#1\]{\begin{align}#1\end{align}}" + CHECK + r"\[yes\] $$no$$",
        r"\NewEnviron{eq}{\[\BODY\]}" + CHECK + r"\begin{eq}yes\end{eq} \[no\]",
        CHECK + r"\begin{empheq}[left={a=[}]{align*}yes\end{empheq} \[no\]",
        CHECK + "\\noindent\n\\begin{subequations}\\label{a=b}\\begin{align}yes\\end{align}\\end{subequations}",
    ],
)
def test_a_mark_finds_its_formula(read, text):
    assert marked(read(text)).text == "yes"


@pytest.mark.parametrize(
    "between", [r"\begin{odd} x \end{odd}", r"\odd{x = 1}", r"\odd", r"For $h$, \odd{x \le 1}", r"\input{absent}"]
)
def test_a_mark_does_not_pass_what_could_be_its_formula(read, between):
    with pytest.raises(InputError, match="no formula follows"):
        marked(read(f"{CHECK}{between}\n\nLater \\[ x = x \\]"))


def test_marks_in_verbatim_text_are_not_marks(read):
    assert read("\\begin{verbatim}\n% vsderive: check\n\\end{verbatim}", kind=Mark) == []


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (r"\begin{proof}\renewcommand{\k}{2}\end{proof}", "1"),
        (r"{\def\k{2}} \begingroup\def\k{3}\endgroup $\def\k{4}$", "1"),
        (r"{\def\k{3}{\gdef\k{2}}}", "2"),
        (r"{\global\def\k{2}}", "2"),
        (r"\newif\ifdraft \ifdraft\def\k{2}\fi", "1"),
        (r"\newif\ifdraft \drafttrue \ifdraft\def\k{2}\else\def\k{3}\fi", "2"),
        (r"\newif\ifdraft {\drafttrue} \ifdraft\ifx ab\fi\def\k{2}\else\def\k{3}\fi", "3"),
        (r"\def\blind{0} \if1\blind\def\k{2}\fi \ifnum\blind<1 \def\k{3}\fi", "3"),
        (r"\newtoggle{a}\toggletrue{a}\iftoggle{a}{\def\k{2}}{\def\k{3}}", "2"),
        (r"\newboolean{a}\ifthenelse{\boolean{a}}{\def\k{2}}{}", "1"),
        (r"\newcommand{\later}{\renewcommand{\k}{2}}", "1"),
        (r"\newcommand{\later}{\renewcommand{\k}{2}}\later", "2"),
        (r"\newenvironment{own}{\def\k{2}}{\def\k{3}}\begin{own}\end{own}", "1"),
        (r"\def\j{2}\edef\k{\j}\def\j{3}", "2"),
        (r"\AtBeginDocument{\def\k{2}}", "2"),
    ],
)
def test_macros_have_the_scope_that_tex_gives_them(read, text, value):
    assert read(rf"\newcommand{{\k}}{{1}}{text} \[\k\]", kind=Formula)[-1].text.strip() == value


def test_a_macro_that_only_tex_can_choose_is_refused(read):
    (formula,) = read(r"\def\k{1} \ifdim\textwidth>3in \def\k{2}\fi \[\k\]", kind=Formula)
    assert "only TeX can decide" in formula.error


def test_a_macro_that_never_ends_costs_only_itself(read):
    pieces = read(r"\def\a{\a\begingroup} \a \[x\]")
    assert [type(piece) for piece in pieces if isinstance(piece, Problem | Formula)] == [Problem, Formula]


@pytest.mark.parametrize(
    "command",
    [r"\input parts/a", r"\def\dir{parts}\input{\dir/a}", r"\import{parts/}{a.tex}", r"\subfile{parts/a}"],
)
def test_every_way_to_include_a_file_is_followed(read, tmp_path, command):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "a.tex").write_text("\n\\[ yes \\]")
    assert [str(formula.place) for formula in read(command, kind=Formula)] == [f"{tmp_path / 'parts' / 'a.tex'}:2"]


def test_the_rows_of_a_formula_in_a_macro_keep_their_lines(read):
    (formula,) = read("\\def\\eq#1{\\[#1\\]}\n\\eq{a % note\n= b\n= c}", kind=Formula)
    assert formula.place_of(formula.text.rindex("=")).line == 4


MARKDOWN = r"""---
title: "A $note$"
---
It costs $5 or $10, and `a$b` or `c$d`. $\newcommand{\s}{yes}$
```{r}
frame$x + frame$y
```
<!-- $$no$$ -->
```{theorem}
$$ \s (\#eq:one) $$
```
::: {.proof}
$$
yes
$$ {#eq-two}
:::
"""


def test_markdown_has_its_formulas_and_theorems_but_not_its_code(read):
    pieces = read(MARKDOWN, "notes.Rmd")
    formulas = [(piece.place.line, piece.text.split()) for piece in pieces if isinstance(piece, Formula)]
    assert formulas == [(10, ["yes", r"\label{eq:one}"]), (14, ["yes", r"\label{eq-two}"])]
    assert [piece.role for piece in pieces if isinstance(piece, Boundary) and piece.opens] == ["theorem", "proof"]


def test_sweave_chunks_are_passed_over(read):
    (formula,) = read("<<a>>=\nframe$x %in% y\n@\n\\Sexpr{a$b} $yes$", "paper.Rnw", Formula)
    assert (formula.place.line, formula.text) == (4, "yes")


def test_a_notebook_gives_the_lines_of_its_file(read):
    cells = [
        {"cell_type": "code", "outputs": [{"source": "x"}], "source": ["a = '$no$'"]},
        {"cell_type": "markdown", "source": ["Text\n", "$$a\n", "= b$$"]},
    ]
    text = json.dumps({"cells": cells}, indent=1)
    (formula,) = read(text, "book.ipynb", Formula)
    assert "= b$$" in text.split("\n")[formula.place_of(formula.text.index("=")).line - 1]
    with pytest.raises(InputError, match="not a Jupyter notebook"):
        read("{", "book.ipynb")
