import json

import pytest

DECLARATIONS = "% vsderive: declare x, \\mu_2: real\n"


@pytest.fixture
def verdicts(tmp_path, vsderive):
    def run(text):
        (tmp_path / "paper.tex").write_text(DECLARATIONS + text)
        data = json.loads(vsderive("check", tmp_path / "paper.tex", "--json").out)
        claims = [claim for file in data["files"] for claim in file["claims"]]
        return [(claim["line"], claim["label"], claim["verdict"]) for claim in claims], data["errors"]

    return run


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


def test_a_paper_with_no_display_is_an_error(verdicts):
    assert "no displayed equation" in verdicts("$x = x$")[1][0]


def test_a_missing_file_is_an_error_that_names_it(verdicts, tmp_path):
    (tmp_path / "Proofs.tex").write_text("")
    found, errors = verdicts("% vsderive: check\n$x = x$\n\\input{proofs}\\input{glyphtounicode}")
    assert len(found) == len(errors) == 1
    assert "paper.tex:4: the included file proofs.tex is not there" in errors[0]


def test_a_chapter_is_checked_once_through_its_main_file(tmp_path, vsderive):
    (tmp_path / "a.tex").write_text("% vsderive: check\n$x = x$")
    (tmp_path / "main.tex").write_text(DECLARATIONS + "\\input{a}")
    (tmp_path / "ruff.toml").write_text("line-length = 100\n[lint]\nselect = ['E']")
    for paths in ([tmp_path], [tmp_path / "a.tex", tmp_path / "main.tex"]):
        result = vsderive("check", *paths)
        assert (result.status, result.out.splitlines()[-1]) == (0, "1 proved: all as expected.")


@pytest.mark.parametrize("name", ["first.toml", "part.tex", "own.sty", "notes.txt", "included.html"])
def test_a_report_never_replaces_a_source(tmp_path, vsderive, name):
    (tmp_path / name).write_text("mine")
    (tmp_path / "paper.tex").write_text("\\input{included.html}\n% vsderive: check\n$1 = 1$")
    assert vsderive("check", "--report", tmp_path / name, tmp_path / "paper.tex").status == 2
    assert (tmp_path / name).read_text() == "mine"


def test_a_refutation_meets_an_expected_suspicion(tmp_path, vsderive):
    (tmp_path / "paper.md").write_text("<!-- vsderive: expect suspect -->\n$$ 1 = 2 $$")
    assert vsderive("check", tmp_path / "paper.md").status == 0
