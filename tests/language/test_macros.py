import pytest

from vsderive.language import FormulaError, Scope, expand_macros, read_expression, read_macros

PREAMBLE = r"""
\newcommand{\half}{\frac{1}{2}}   % \newcommand{\half}{3}
\newcommand*\sq[1]{\left(#1\right)^2}
\newcommand{\pow}[2][3]{#2^{#1}}
\def\ratio#1#2{\frac{#1}{#2}}
\def\odd#1.{#1}
\DeclareMathOperator*{\Erf}{erf}
\DeclarePairedDelimiter{\abs}{\lvert}{\rvert}
\newcommand{\al}{\alpha}
\newcommand{\forever}{\forever}
\newcommand{\twice}[1]{#1#1}
"""
MACROS = read_macros(PREAMBLE)


def test_macros_are_written_out():
    scope = Scope({"x, alpha": "real"})
    formula = r"\half\sq{x + \half} + \pow{x} + \pow[4]x + \ratio1{\al}x + \Erf(x) + \abs*{x} + \alpha"
    expected = "(x + 1/2)**2/2 + x**3 + x**4 + x/alpha + erf(x) + Abs(x) + alpha"
    assert read_expression(expand_macros(formula, MACROS), scope, latex=True) == read_expression(expected, scope)


def test_lines_are_kept():
    expanded = expand_macros("\\twice{a\nb} % \\forever\n= c", MACROS)
    assert expanded.count("\n", 0, expanded.index("=")) == 2


@pytest.mark.parametrize("formula", [r"\forever", r"\twice{" * 40 + "x" + "}" * 40])
def test_runaway_expansion_is_refused(formula):
    with pytest.raises(FormulaError, match="limit"):
        expand_macros(formula, MACROS)
