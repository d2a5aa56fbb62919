import json

import pytest

from vsderive.documents.latex_source import LatexSource

DECLARATIONS = "% vsderive: declare x, \\mu_2: real\n"


@pytest.fixture
def verdicts(tmp_path, vsderive):
    def run(text):
        (tmp_path / "paper.tex").write_text(DECLARATIONS + text)
        data = json.loads(vsderive("check", tmp_path / "paper.tex", "--json").out)
        claims = [claim for file in data["files"] for claim in file["claims"]]
        return [(claim["line"], claim["label"], claim["verdict"]) for claim in claims], data["errors"]

    return run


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
    ],
)
def test_a_mark_finds_its_formula(text):
    source = LatexSource(text)
    (mark,) = source.marks
    formula = source.formula_marked_at(mark.offset)
    assert source.code[formula.start : formula.end].strip() == "yes"


def test_marks_in_verbatim_text_are_not_marks():
    assert LatexSource("\\begin{verbatim}\n% vsderive: check\n\\end{verbatim}").marks == []


def test_a_chain_is_reported_at_the_line_that_breaks(verdicts):
    text = r"""% vsderive: check
\begin{align}
  (x + 1)^2 &= (x + 1)(x + 1) \label{eq:square} \\ % a comment
            &= x^2 + 2x + 1 \\
            &= x^2 + 1 \\
            &\geq 1.
\end{align}"""
    assert verdicts(text) == ([(6, "eq:square", "refuted")], [])


def test_macros_and_marks_are_followed_through_included_files(verdicts, tmp_path):
    (tmp_path / "macros.tex").write_text("\\newcommand{\\sq}[1]{{#1}^2}\n\\input{paper}")
    (tmp_path / "part.tex").write_text("\n\n% vsderive: check square\n$\\sq{\\mu_2} \\ge 0$")
    assert verdicts("\\input{macros}\\include{part}") == ([(4, "square", "proved")], [])


def test_macros_may_come_from_a_package_and_open_a_display(verdicts, tmp_path):
    (tmp_path / "own.sty").write_text(r"\let\m\mu \def\be{\begin{equation}} \def\ee{\end{equation}}")
    text = r"""\usepackage{amsmath,own} \renewcommand{\(}{\left(} \renewcommand{\)}{\right)} \begin{document}
% vsderive: check
\be \(x + \m_2\)^2 \ge 0 \ee"""
    assert verdicts(text) == ([(4, "equation", "proved")], [])


def test_a_condition_after_an_equation_is_assumed(verdicts):
    assert verdicts("% vsderive: check\n\\[ \\sqrt{x^2} = x, \\qquad x \\ge 0. \\]")[0] == [(3, "equation", "proved")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("% vsderive: check\nFor $x > 0$, \\[ x = 1 \\]", "could be for the formula in the text"),
        ("% vsderive: check\n\\begin{odd} x = 1 \\end{odd}\n% vsderive: check\n$x = x$", "no formula follows"),
    ],
)
def test_a_mark_never_settles_on_another_formula(verdicts, text, message):
    assert message in verdicts(text)[1][0]


def test_later_marks_change_the_setting(verdicts):
    root = "$\\sqrt{x^2} = x$\n"
    found, _ = verdicts(f"% vsderive: expect refuted\n{root}% vsderive: assume x > 0\n% vsderive: check\n{root}")
    assert [verdict for *_, verdict in found] == ["refuted", "proved"]


def test_derived_results_can_be_named(verdicts):
    text = r"""% vsderive: use kde = { estimator = "density" }
% vsderive: define B = kde.bias
% vsderive: check bias
\[ B = \frac{h^2}{2} \mu_2 f''(x) \]"""
    assert verdicts(text) == ([(5, "bias", "proved")], [])


def test_mistakes_have_their_lines_and_hide_nothing(verdicts):
    found, errors = verdicts(
        "% vsderive: chek\n% vsderive: check\n\\[ x +\n \\weird x = 1 \\]\n"
        "% vsderive: check\n$x = x$\n% vsderive: check"
    )
    assert found == [(7, "equation", "proved")]
    assert "paper.tex:2: unknown mark 'chek'. Did you mean 'check'?" in errors[0]
    assert "paper.tex:5:" in errors[1]
    assert "paper.tex:8: no formula follows" in errors[2]


def test_a_paper_with_no_marked_equation_is_an_error(verdicts):
    assert "no equation is marked" in verdicts("$x = x$")[1][0]
