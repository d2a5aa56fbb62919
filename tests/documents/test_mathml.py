from xml.etree.ElementTree import fromstring

import pytest

from vsderive.documents.mathml import mathml
from vsderive.documents.paper_layout import as_words


def typeset(latex):
    return fromstring(str(mathml(latex)))


@pytest.mark.parametrize(
    ("latex", "printed"),
    [
        (r"X \sim f * g", "X∼f∗g"),
        (r"\Big\{ x \Big\} \big\| y \big\rVert", "{x}‖y‖"),
        (r"\boldsymbol\beta \mathbb{1} \mathbb{V}\mathrm{ar}", "𝜷𝟙𝕍ar"),
        (r"a := \arg\min_h \own(h)", "a≔argminhown(h)"),
    ],
)
def test_signs_print_as_tex_prints_them(latex, printed):
    assert "".join(typeset(latex).itertext()) == printed


@pytest.mark.parametrize(
    ("latex", "stretches"),
    [
        (r"(x) \frac{a}{b}", "false"),
        (r"\left( x^2 \right)", "false"),
        (r"\left( \frac{a}{b} \right)", "true"),
        (r"\begin{pmatrix} a \\ b \end{pmatrix}^{-1}", "true"),
    ],
)
def test_a_bracket_grows_only_around_what_is_tall(latex, stretches):
    assert [sign.get("stretchy") for sign in typeset(latex).iter("mo") if sign.text == "("] == [stretches]


def test_text_in_a_formula_stays_text():
    math = typeset(r"\text{<b>x</b>} \href{javascript:x}{y} \style{color:red}{z}")
    assert "<b>x</b>" in "".join(math.itertext())
    assert not {"href", "style"} & {key for element in math.iter() for key in element.attrib}
    assert all(element.tag.startswith("m") for element in math.iter())


def test_a_title_loses_its_commands():
    assert as_words(r"\bfseries{Kernels}\\ \vskip3pt \large after \cite{Parzen}").split() == [
        "Kernels",
        "after",
        "[Parzen]",
    ]


def test_a_figure_leaves_no_trace_in_the_prose():
    text = r"as shown. [hbt] \centering \includegraphics[width=4cm]{tree.pdf} \caption{A tree} For e.g.\ two items"
    assert as_words(text).split() == ["as", "shown.", "For", "e.g.", "two", "items"]
