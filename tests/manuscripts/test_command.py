import json

import pytest

TEXT = "Then\n$$\n(a + b)^2 = a^2 + b^2 + 2ab\n= a(a + 2b) - b^2\n$$\n"


@pytest.mark.parametrize("name", ["a.tex", "a.Rnw", "a.md", "a.Rmd", "a.qmd"])
def test_each_link_has_an_entry_and_an_alarm_sets_the_status(tmp_path, vsderive, name):
    (tmp_path / name).write_text(TEXT)
    result = vsderive("check", tmp_path / name, "--json")
    claims = json.loads(result.out)["files"][0]["claims"]
    assert (result.status, [(claim["line"], claim["verdict"]) for claim in claims]) == (
        1,
        [(3, "proved"), (4, "suspect")],
    )
    assert claims[1]["edit"] == {"kind": "sign", "before": "- b^2", "after": "+ b^2", "side": "right", "step": None}


def test_the_terminal_has_the_alarms_and_one_line_of_counts(tmp_path, vsderive):
    (tmp_path / "a.md").write_text(TEXT)
    lines = vsderive("check", tmp_path, "--github").out.splitlines()
    assert lines[0].startswith(f"{tmp_path / 'a.md'}:4: suspect")
    assert lines[-2] == "2 links: 1 proved, 1 suspect."
    assert lines[-1].startswith("::error file=") and ",line=4," in lines[-1]


def test_an_undecided_or_unread_link_is_no_failure(tmp_path, vsderive):
    (tmp_path / "a.md").write_text(r"$$ a + b = c d $$ $$ a = \begin{tikzcd} b \arrow[r] & c \end{tikzcd} $$")
    assert vsderive("check", tmp_path / "a.md").status == 0


def test_all_checks_the_unmarked_equations_of_a_marked_paper(tmp_path, vsderive):
    (tmp_path / "a.tex").write_text("% vsderive: declare t: real\n% vsderive: check\n\\[ t + t = 2t \\]\n" + TEXT)
    assert vsderive("check", tmp_path / "a.tex").status == 0
    data = json.loads(vsderive("check", tmp_path / "a.tex", "--all", "--json").out)
    assert [claim["verdict"] for claim in data["files"][0]["claims"]] == ["proved", "proved", "suspect"]


def test_marks_for_a_marked_formula_may_be_in_the_papers_latex(tmp_path, vsderive):
    marks = [r"declare \theta: real", r"assume $\theta \ge 0$", r"define $\hat g(t) = \sqrt{t^2}$", "check"]
    text = "".join(f"<!-- vsderive: {mark} -->\n" for mark in marks) + r"$$ \hat g(\theta) = \theta $$"
    (tmp_path / "a.md").write_text(text)
    assert vsderive("check", tmp_path / "a.md").status == 0


def test_the_example_has_its_two_slips_and_no_other_alarm(tmp_path, vsderive):
    vsderive("examples", tmp_path)
    data = json.loads(vsderive("check", tmp_path / "manuscript.tex", "--json", "--time-limit", 30).out)
    assert [claim["edit"]["after"] for claim in data["files"][0]["claims"] if not claim["as_expected"]] == [
        "h^5",
        "+ V",
    ]


def test_the_report_shows_an_edit_of_the_definition_beside_that_of_the_step(tmp_path, vsderive):
    text = "**Proof.** Write\n$$ w = a^2 + 3 b $$\nThen\n$$ t w + s = t a^2 - 3 t b + s $$"
    (tmp_path / "notes.md").write_text(text)
    vsderive("check", tmp_path / "notes.md", "--report", tmp_path / "notes.html")
    page = (tmp_path / "notes.html").read_text(encoding="utf-8")
    assert "Or the slip is at line 2" in page and page.count(">becomes<") == 2
